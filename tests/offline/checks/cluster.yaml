# A sound cluster, oddities included. The other files are lists of cases, each with
#   fault      edits to this cluster: by object, then by dotted path. `like` copies another
#              object first, or applies other edits, and `null` deletes one
#   finds      the first finding after that, as severity, role and key
#   cites      text in its evidence
#   lookalike  further edits, after which that finding must be gone
#   log        a line that the pod `client` keeps printing
Node//master:
  metadata.labels: {kubernetes.io/hostname: master}
  spec.taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
  status.allocatable: {cpu: "4", memory: 8Gi, pods: "110"}
  status.conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-04-02T12:00:00Z"}]
Node//worker:
  like: Node//master
  metadata.labels: {kubernetes.io/hostname: worker, disk: hdd}
  spec.taints: []
Lease/kube-system/kube-scheduler: {spec.renewTime: "2026-04-02T11:59:59Z"}
Lease/kube-system/kube-controller-manager: {like: Lease/kube-system/kube-scheduler}

Namespace//shop: {}
Pod/shop/client:
  metadata.creationTimestamp: "2026-04-02T09:00:00Z"
  spec: {nodeName: worker, containers: [{name: app, image: "example.test/app:1"}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-04-02T09:00:05Z"}]
    containerStatuses: [{name: app, ready: true, state: {running: {startedAt: "2026-04-02T09:00:03Z"}}}]
Pod/kube-system/kube-apiserver-master: {like: Pod/shop/client, spec.nodeName: master}
Pod/kube-system/kube-scheduler-master: {like: Pod/kube-system/kube-apiserver-master}
Pod/kube-system/kube-controller-manager-master: {like: Pod/kube-system/kube-apiserver-master}
Pod/kube-system/kube-proxy-b4x7q: {like: Pod/kube-system/kube-apiserver-master}
Pod/kube-system/kube-proxy-w2k9z: {like: Pod/shop/client}

Deployment/shop/web:
  metadata.creationTimestamp: "2026-04-02T09:00:00Z"
  spec:
    replicas: 1
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: app, image: "example.test/app:1", resources: {requests: {cpu: "1"}}}]}
  status: {replicas: 1, readyReplicas: 1, updatedReplicas: 1}
ReplicaSet/shop/web-2:
  like: Deployment/shop/web
  metadata.ownerReferences: [{kind: Deployment, name: web, controller: true}]
  metadata.annotations: {deployment.kubernetes.io/revision: "2"}
ReplicaSet/shop/web-1:
  like: ReplicaSet/shop/web-2
  metadata.annotations: {deployment.kubernetes.io/revision: "1"}
  spec.replicas: 0
  status: {}
Pod/shop/web-2-a:
  like: Pod/shop/client
  metadata.labels: {app: web, pod-template-hash: "2"}
  metadata.ownerReferences: [{kind: ReplicaSet, name: web-2, controller: true}]
  spec.containers.0.resources: {requests: {cpu: "1"}}
  spec.containers.0.ports: [{containerPort: 8080}]
  spec.containers.0.readinessProbe: {httpGet: {port: 8080, path: /ready}}
  # The address of a part that isn't installed.
  spec.containers.0.env: [{name: TRACING_ADDR, value: "collector:4317"}]
  spec.containers.0.envFrom: [{configMapRef: {name: shared}}]
# Wrong addresses that no pod is heard to use.
ConfigMap/shop/shared: {data: {MAIL_ADDR: "mial:25", MAINFRAME_ADDR: "mainframe:24"}}
Service/shop/web:
  spec: {clusterIP: 10.96.0.20, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}

# An undeclared port, no selector, an outside name, and a role that no pod has.
Service/shop/web-metrics: {spec: {clusterIP: None, selector: {app: web}, ports: [{port: 9100}]}}
Service/shop/mainframe: {spec.ports: [{port: 23}]}
Service/shop/mail: {spec: {type: ExternalName, externalName: mail.example.test}}
Service/shop/web-standby:
  metadata.ownerReferences: [{kind: Cluster, name: web}]
  spec: {selector: {app: web, role: standby}, ports: [{port: 80, targetPort: 8080}]}
Service/kube-system/monitored-etcd: {spec: {clusterIP: None, selector: {component: etcd}}}
Deployment/shop/parked:
  spec: {replicas: 0, template: {metadata: {labels: {app: parked}}}}
Pod/shop/migrated:
  spec: {nodeName: worker, restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: "4"}}}]}
  status: {phase: Succeeded, containerStatuses: [{name: app, state: {terminated: {reason: Completed}}}]}
NetworkPolicy/shop/default-deny: {spec: {podSelector: {}, policyTypes: [Ingress]}}
NetworkPolicy/shop/web: {spec: {podSelector: {matchLabels: {app: web}}, ingress: [{}]}}
IngressClass//edge: {}
Ingress/shop/site:
  spec: {ingressClassName: edge, defaultBackend: {service: {name: web, port: {number: 80}}}}
StorageClass//local: {provisioner: kubernetes.io/no-provisioner}
StorageClass//late: {provisioner: disks.example.test, volumeBindingMode: WaitForFirstConsumer}
PersistentVolumeClaim/shop/unused:
  metadata.creationTimestamp: "2026-04-02T09:00:00Z"
  spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  status.phase: Pending
PersistentVolume//disk:
  spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}
  status.phase: Available
ResourceQuota/shop/budget:
  status:
    hard: {requests.cpu: "2", services.nodeports: "0"}
    used: {requests.cpu: "1", services.nodeports: "0"}
