- finds: critical cause kubelet-stopped@node/worker
  cites: stopped posting
  fault:
    Node//worker:
      status.conditions:
        - {type: Ready, status: Unknown, reason: NodeStatusUnknown, message: Kubelet stopped posting node status.}
  lookalike: {Node//worker: {spec.taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}
- finds: critical cause runtime-not-running@node/worker
  cites: container runtime is down
  fault:
    Node//worker:
      status.conditions: [{type: Ready, status: "False", reason: KubeletNotReady, message: container runtime is down}]
  lookalike: {Node//worker: {status.conditions.0.message: node is shutting down}}
- finds: error cause node-pids-exhausted@node/worker
  cites: PIDPressure=True
  fault: {Node//worker: {status.conditions: [{type: Ready, status: "True"}, {type: PIDPressure, status: "True"}]}}
  lookalike: {Node//worker: {status.conditions.1.status: "False"}}
- finds: critical cause scheduler-not-running@lease/kube-system/kube-scheduler
  cites: no kube-scheduler pod
  fault:
    Pod/kube-system/kube-scheduler-master: null
    Lease/kube-system/kube-scheduler: {spec.renewTime: "2026-04-02T11:50:00Z"}
  # It runs outside the cluster.
  lookalike: {Lease/kube-system/kube-scheduler: {spec.renewTime: "2026-04-02T11:59:58Z"}}
- finds: critical cause scheduler-not-running@pod/kube-system/kube-scheduler-master
  cites: RenewTime
  fault:
    Lease/kube-system/kube-scheduler: {spec.renewTime: "2026-04-02T11:50:00Z"}
    Pod/shop/client: {spec.nodeName: "", status: {phase: Pending}}
  # The lease is left from before leader election was turned off.
  lookalike: {Pod/shop/client: null}
- finds: critical cause controller-manager-not-running@pod/kube-system/kube-controller-manager-master
  cites: "observedGeneration: 4"
  fault:
    Lease/kube-system/kube-controller-manager: {spec.renewTime: "2026-04-02T11:50:00Z"}
    Deployment/shop/web: {metadata.generation: 5, status.observedGeneration: 4}
  lookalike: {Lease/kube-system/kube-controller-manager: {spec.renewTime: "2026-04-02T11:59:58Z"}}
- finds: error cause kube-proxy-not-running@daemonset/kube-system/kube-proxy
  cites: no kube-proxy pod
  log: "dial tcp 10.96.0.20:80: i/o timeout"
  fault: {Pod/kube-system/kube-proxy-w2k9z: null}
  lookalike: {DaemonSet/kube-system/cilium: {}}
- finds: error cause kube-proxy-not-running@daemonset/kube-system/kube-proxy
  cites: no kube-proxy pod
  fault: {Pod/kube-system/kube-proxy-w2k9z: null}
  lookalike: {Node//worker: {metadata.labels: {kubernetes.io/os: windows}}}
- finds: error cause node-disk-pressure@node/worker
  cites: DiskPressure=True
  fault: {Node//worker: {status.conditions: [{type: Ready, status: "True"}, {type: DiskPressure, status: "True"}]}}
  lookalike: {Node//worker: {status.conditions.1.status: "False"}}
- finds: error cause node-memory-pressure@node/worker
  cites: MemoryPressure=True
  fault: {Node//worker: {status.conditions: [{type: Ready, status: "True"}, {type: MemoryPressure, status: "True"}]}}
  lookalike: {Node//worker: {status.conditions.1.status: "False"}}

# A hosted control plane: its leases last longer, and each worker runs a proxy to it.
- finds: critical cause controller-manager-not-running@pod/kube-system/kube-controller-manager-master
  cites: RenewTime
  fault:
    Lease/kube-system/kube-controller-manager: {spec.renewTime: "2026-04-02T11:59:00Z"}
    Deployment/shop/web: {metadata.generation: 5, status.observedGeneration: 4}
  lookalike: {Lease/kube-system/kube-controller-manager: {spec.leaseDurationSeconds: 137}}
- finds: critical cause scheduler-not-running@lease/kube-system/kube-scheduler
  cites: no kube-scheduler pod
  fault:
    Pod/kube-system/kube-scheduler-master: null
    Lease/kube-system/kube-scheduler: null
    Pod/kube-system/kube-apiserver-proxy-worker: {like: Pod/shop/client}
  lookalike: {Pod/kube-system/kube-apiserver-master: null}
