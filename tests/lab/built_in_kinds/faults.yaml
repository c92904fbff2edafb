apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: attic, name: ledger, finalizers: [example.test/archive]}}
  - {apiVersion: queues.example.test/v1, kind: Topic, metadata: {namespace: attic, name: orders, finalizers: [example.test/archive]}}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: busy, name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: &sleeper
          terminationGracePeriodSeconds: 1
          containers: [{name: app, image: "lab.test/busybox:1", command: [sleep, 1d]}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {namespace: busy, name: web}
    spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {namespace: busy, name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      maxReplicas: 2
      metrics: [{type: External, external: {metric: {name: backlog}, target: {type: AverageValue, averageValue: "1"}}}]
  - {apiVersion: v1, kind: Service, metadata: {namespace: busy, name: metrics}, spec: {ports: [{port: 443}]}}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {namespace: busy, name: metrics, labels: {kubernetes.io/service-name: metrics}}
    addressType: IPv4
    endpoints: [{addresses: [10.200.0.1], conditions: {ready: true}}]
    ports: [{name: "", port: 8443}]
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1beta1.external.metrics.k8s.io}
    spec:
      group: external.metrics.k8s.io
      version: v1beta1
      groupPriorityMinimum: 100
      versionPriority: 100
      insecureSkipTLSVerify: true
      service: {namespace: busy, name: metrics}

  - apiVersion: batch/v1
    kind: CronJob
    metadata: {namespace: batch, name: hung}
    spec:
      schedule: "@every 5s"
      concurrencyPolicy: Forbid
      jobTemplate: &job {spec: {template: {spec: {<<: *sleeper, restartPolicy: Never}}}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {namespace: batch, name: late}
    spec: {schedule: "@yearly", timeZone: Asia/Tokyo, startingDeadlineSeconds: 1, jobTemplate: *job}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {namespace: batch, name: paused}
    spec: {schedule: "@yearly", suspend: true, jobTemplate: *job}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: policy, name: guard}
    spec:
      replicas: 0
      selector: {matchLabels: {app: guard}}
      template: {metadata: {labels: {app: guard}}, spec: *sleeper}
  - {apiVersion: v1, kind: Service, metadata: {namespace: policy, name: guard}, spec: {selector: {app: guard}, ports: [{port: 443}]}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: guard}
    webhooks:
      - name: secrets.guard.example.test
        admissionReviewVersions: [v1]
        sideEffects: None
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: guarded}}
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
        clientConfig: {service: {namespace: policy, name: guard}}

  - {apiVersion: v1, kind: Pod, metadata: {namespace: quiet, name: idle}, spec: *sleeper}
