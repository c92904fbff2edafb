- finds: error cause insufficient-cpu@pod/shop/client
  cites: "Allocatable cpu: 4, of which at most 3 is free"
  fault:
    Pod/shop/client:
      <<: &refused
        spec.nodeName: ""
        status:
          phase: Pending
          conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]
      spec.containers.0.resources: {requests: {cpu: 3500m}}
  # It just fits: a finished pod reserves nothing.
  lookalike: {Pod/shop/client: {spec.containers.0.resources.requests.cpu: "3"}}
- finds: error cause insufficient-gpu@pod/shop/client
  cites: "Allocatable nvidia.com/gpu: 0"
  fault: {Pod/shop/client: {<<: *refused, spec.containers.0.resources: {limits: {nvidia.com/gpu: 1}}}}
  lookalike: {Node//worker: {status.allocatable: {nvidia.com/gpu: "1", pods: "110"}}}
# The scheduler mentions a cordon, on a node that the pod doesn't want either.
- finds: error cause node-selector-mismatch@pod/shop/client
  cites: "values of disk on the 2 nodes: hdd"
  fault:
    Node//master: {spec.unschedulable: true}
    Pod/shop/client:
      spec.nodeName: ""
      spec.nodeSelector: {disk: ssd}
      status:
        phase: Pending
        conditions:
          - type: PodScheduled
            status: "False"
            reason: Unschedulable
            message: "0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) were unschedulable."
  lookalike: {Node//master: {metadata.labels.disk: ssd, spec.taints: []}}
- finds: error cause node-selector-mismatch@pod/shop/client
  cites: "Required node affinity: disk in (ssd,nvme)"
  fault:
    Pod/shop/client:
      <<: *refused
      spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms:
        - matchExpressions: [{key: disk, operator: In, values: [ssd, nvme]}]
  lookalike: {Node//worker: {metadata.labels.disk: nvme}}
- finds: error cause untolerated-taint@pod/shop/client
  cites: "Taints: team=data:NoSchedule"
  fault: {Pod/shop/client: *refused, Node//worker: {spec.taints: [{key: team, value: data, effect: NoSchedule}]}}
  lookalike: {Pod/shop/client: {spec.tolerations: [{key: team, operator: Exists}]}}
- finds: error cause node-cordoned@pod/shop/client
  cites: "Unschedulable: true"
  fault: {Pod/shop/client: *refused, Node//worker: {spec.unschedulable: true}}
  lookalike: {Node//master: {spec.taints: []}}
# Another node is open, and the pod's volume is not there.
- finds: error cause node-cordoned@pod/shop/client
  cites: "Unschedulable: true"
  fault:
    Node//master: {spec.taints: []}
    Node//worker: {spec.unschedulable: true}
    Pod/shop/client:
      <<: *refused
      spec.volumes: [{name: scans, persistentVolumeClaim: {claimName: scans}}]
    PersistentVolumeClaim/shop/scans: {spec: {volumeName: scans}, status: {phase: Bound}}
    PersistentVolume//scans:
      status: {phase: Bound}
      spec.nodeAffinity.required.nodeSelectorTerms:
        - matchFields: [{key: metadata.name, operator: In, values: [worker]}]
  lookalike: {PersistentVolume//scans: {spec.nodeAffinity.required.nodeSelectorTerms: []}}
- finds: error cause pod-anti-affinity-unsatisfied@pod/shop/client
  cites: app=web by kubernetes.io/hostname
  fault:
    Pod/shop/client:
      <<: *refused
      spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution:
        - {labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}
  lookalike: {Pod/shop/web-2-a: {spec.nodeName: master}}
- finds: error cause pod-affinity-unsatisfied@pod/shop/client
  cites: matches 0 placed pods
  fault:
    Pod/shop/client:
      <<: *refused
      spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution:
        - {labelSelector: {matchLabels: {app: cache}}, topologyKey: kubernetes.io/hostname}
  lookalike: {Pod/shop/client: {metadata.labels: {app: cache}}}
- finds: error cause scheduler-not-found@pod/shop/client
  cites: "schedulerName: batch"
  fault: {Pod/shop/client: {spec.nodeName: "", spec.schedulerName: batch, status: {phase: Pending}}}
  lookalike: {Pod/shop/client: *refused}
- finds: warning cause scheduling-gated@pod/shop/client
  cites: example.test/queue
  fault: {Pod/shop/client: {spec.nodeName: "", spec.schedulingGates: [{name: example.test/queue}], status: {phase: Pending}}}
  lookalike: {Pod/shop/client: {spec.schedulingGates: []}}

- finds: error cause daemonset-matches-no-node@daemonset/shop/agent
  cites: "values of disk on the nodes: hdd"
  fault:
    DaemonSet/shop/agent:
      spec.template: {metadata: {labels: {app: agent}}, spec: {nodeSelector: {disk: HDD}}}
      status: {observedGeneration: 1, desiredNumberScheduled: 0}
  # It is for hardware that this cluster lacks.
  lookalike: {DaemonSet/shop/agent: {spec.template.spec.nodeSelector.disk: ssd}}
- finds: error cause daemonset-matches-no-node@daemonset/shop/agent
  cites: connection refused
  log: "dial tcp 10.96.0.30:8126: connect: connection refused"
  fault:
    DaemonSet/shop/agent:
      spec.template: {metadata: {labels: {app: agent}}, spec: {nodeSelector: {traced: "true"}}}
      status: {observedGeneration: 1, desiredNumberScheduled: 0}
    Service/shop/agent: {spec: {clusterIP: 10.96.0.30, selector: {app: agent}, ports: [{port: 8126}]}}
  lookalike: {DaemonSet/shop/agent: {status: {}}}

# What the API means by its newer fields
- finds: error cause untolerated-taint@pod/shop/client
  cites: "Taints: uptime=950:NoSchedule"
  fault:
    Pod/shop/client: {<<: *refused, spec.tolerations: [{key: uptime, operator: Gt, value: "950"}]}
    Node//worker: {spec.taints: [{key: uptime, value: "950", effect: NoSchedule}]}
  lookalike: {Pod/shop/client: {spec.tolerations.0.value: "900"}}
- finds: error cause untolerated-taint@pod/shop/client
  cites: "Taints: cost=30:NoSchedule"
  fault:
    Pod/shop/client: {<<: *refused, spec.tolerations: [{key: cost, operator: Lt, value: "20"}]}
    Node//worker: {spec.taints: [{key: cost, value: "30", effect: NoSchedule}]}
  lookalike: {Pod/shop/client: {spec.tolerations.0.value: "100"}}
- finds: error cause insufficient-cpu@pod/shop/client
  cites: "Requests: cpu: 3500m"
  fault: {Pod/shop/client: {<<: *refused, spec.resources: {requests: {cpu: 3500m}}}}
  lookalike: {Pod/shop/client: {spec.resources.requests.cpu: "3"}}
- finds: error cause pod-affinity-unsatisfied@pod/shop/client
  cites: matches 0 placed pods
  fault:
    Namespace//data: {}
    Pod/data/cache: {like: Pod/shop/web-2-a, metadata.labels: {app: cache}, metadata.ownerReferences: []}
    Pod/shop/client:
      <<: *refused
      spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector: {matchLabels: {app: cache}}
          namespaceSelector: {matchLabels: {tier: data}}
          topologyKey: kubernetes.io/hostname
  lookalike: {Namespace//data: {metadata.labels: {tier: data}}}
- finds: error cause pod-anti-affinity-unsatisfied@pod/shop/client
  cites: matches 1 placed pod
  fault:
    Pod/data/cache: {like: Pod/shop/web-2-a, metadata.labels: {app: cache}, metadata.ownerReferences: []}
    Pod/shop/client:
      <<: *refused
      spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution:
        - {labelSelector: {matchLabels: {app: cache}}, namespaceSelector: {}, topologyKey: kubernetes.io/hostname}
  lookalike:
    Pod/shop/client: {spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0.namespaceSelector: null}
