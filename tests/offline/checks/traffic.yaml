- finds: error cause service-selector-mismatch@service/shop/web
  cites: "Labels: app=web"
  fault: {Service/shop/web: {spec.selector: {app: storefront}}}
  # Its pods are elsewhere, and simply weren't shown.
  lookalike: {Endpoints/shop/web: {subsets: [{addresses: [{ip: 10.0.0.9}]}]}}
- finds: error cause service-selector-mismatch@service/shop/reports
  cites: "Labels: app=client"
  fault:
    Pod/shop/client: {metadata.labels: {app: client}}
    Service/shop/reports: {spec: {selector: {app: cleint}, ports: [{port: 80}]}}
  lookalike: {Service/shop/reports: {spec.selector: {app: unrelated}}}
- finds: error cause service-target-port-mismatch@service/shop/web
  cites: "TargetPort: 8081/TCP"
  fault: {Service/shop/web: {spec.ports.0.targetPort: 8081}}
  lookalike: {Pod/shop/web-2-a: {spec.containers.0.args: ["--also-listen=:8081"]}}
- finds: error cause service-target-port-mismatch@service/shop/web
  cites: "TargetPort: http/TCP"
  fault: {Service/shop/web: {spec.ports.0.targetPort: http}}
  lookalike: {Pod/shop/web-2-a: {spec.containers.0.ports.0.name: http}}
- finds: error cause service-target-port-mismatch@service/shop/web
  cites: connection refused
  log: "dial tcp 10.96.0.20:80: connect: connection refused"
  fault:
    Service/shop/web: {spec.ports.0.targetPort: 8081}
    Pod/shop/web-2-a: {spec.containers.0.readinessProbe: null}
  # A pod that isn't ready refuses callers whatever the port.
  lookalike: {Pod/shop/web-2-a: {status.containerStatuses.0.ready: false}}
- finds: error cause service-protocol-mismatch@service/shop/web
  cites: 80/UDP
  fault: {Service/shop/web: {spec.ports.0.protocol: UDP}}
  lookalike:
    Service/shop/web: {spec.ports: [{port: 80, targetPort: 8080}, {port: 80, targetPort: 8080, protocol: UDP}]}
- finds: error cause workload-scaled-to-zero@deployment/shop/web
  cites: "Replicas: 0"
  fault: {Pod/shop/web-2-a: null, Deployment/shop/web: {spec.replicas: 0, status: {}}}
  lookalike: {HorizontalPodAutoscaler/shop/keda-hpa-web: {}}
- finds: error cause workload-scaled-to-zero@deployment/shop/web
  cites: Scaled down
  fault:
    Ingress/shop/site: null
    Pod/shop/web-2-a: null
    Deployment/shop/web: {spec.replicas: 0, status: {}}
    Event/shop/scaled:
      involvedObject: {kind: Deployment, namespace: shop, name: web}
      reason: ScalingReplicaSet
      message: Scaled down replica set web-2 from 3 to 0
    Service/shop/web: {spec.type: NodePort}
  lookalike: {Service/shop/web: {spec.type: ClusterIP}}
- finds: error symptom workload-down@deployment/shop/web
  cites: 0/1 Running
  fault: {Service/shop/web-metrics: null, Pod/shop/web-2-a: {status.containerStatuses.0.ready: false}}
  lookalike: {Pod/shop/web-2-a: {status.containerStatuses.0.state.running.startedAt: "2026-04-02T11:59:50Z"}}

- finds: error cause env-service-not-found@pod/shop/client
  cites: there is web
  fault: {Pod/shop/client: {spec.containers.0.env: [{name: WEB_ADDR, value: "wbe:80"}]}}
  lookalike: {Pod/shop/client: {spec.containers.0.env.0.value: "wbe.example.test:80"}}
- finds: error cause env-service-not-found@pod/shop/client
  cites: no such host
  log: "dial tcp: lookup archive on 10.96.0.10:53: no such host"
  fault: {Pod/shop/client: {spec.containers.0.env: [{name: DSN, value: "postgres://app:pw@archive/db"}]}}
  lookalike: {Service/shop/archive: {spec.ports: [{port: 5432}]}}
- finds: error cause env-port-mismatch@pod/shop/client
  cites: "WEB_PORT: 8080"
  fault:
    Pod/shop/client:
      spec.containers.0.env: [{name: WEB_HOST, value: web.shop.svc}, {name: WEB_PORT, value: "8080"}]
  lookalike: {Service/shop/web: {spec.clusterIP: None}}
- finds: error cause env-service-not-found@pod/shop/client
  cites: "WEB_ADDR: wbe:80   from ConfigMap settings"
  log: "dial tcp: lookup wbe on 10.96.0.10:53: no such host"
  fault:
    ConfigMap/shop/settings: {data: {ADDR: "wbe:80"}}
    Pod/shop/client: {spec.containers.0.envFrom: [{prefix: WEB_, configMapRef: {name: settings}}]}
  lookalike:
    Pod/shop/client:
      spec.containers.0.env: [{name: WEB_ADDR, valueFrom: {secretKeyRef: {name: keys, key: web}}}]
    Secret/shop/keys: {}
- finds: error cause env-port-mismatch@pod/shop/client
  cites: "WEB_PORT: 8080   from ConfigMap settings"
  log: "dial tcp 10.96.0.20:8080: i/o timeout"
  fault:
    ConfigMap/shop/settings: {data: {port: "8080"}}
    Pod/shop/client:
      spec.containers.0.env:
        - {name: WEB_HOST, value: web}
        - {name: WEB_PORT, valueFrom: {configMapKeyRef: {name: settings, key: port}}}
  # The pod doesn't call that port, so it has another value than the map has now.
  lookalike: {ConfigMap/shop/settings: {data.port: "81"}}
- finds: error cause env-address-bypasses-service@pod/shop/client
  cites: "WEB_ADDR: 192.0.2.7:80   from ConfigMap settings"
  log: "dial tcp 192.0.2.7:80: connect: connection refused"
  fault:
    ConfigMap/shop/settings: {data: {WEB_ADDR: "192.0.2.7:80"}}
    Pod/shop/client: {spec.containers.0.envFrom: [{configMapRef: {name: settings}}]}
  lookalike: {ConfigMap/shop/settings: {data.WEB_ADDR: "localhost:80"}}
- finds: error cause dns-policy-skips-cluster@pod/shop/client
  cites: "dnsPolicy: None"
  log: "dial tcp: lookup web on 192.0.2.53:53: no such host"
  fault: {Pod/shop/client: {spec.dnsPolicy: None, spec.dnsConfig: {nameservers: [192.0.2.53]}}}
  lookalike: {Pod/shop/client: {spec.dnsConfig: {nameservers: [169.254.20.10]}}}
- finds: error cause network-policy-denies-all@networkpolicy/shop/default-deny
  cites: "Allowing ingress traffic: <none>"
  log: "dial tcp 10.96.0.20:80: i/o timeout"
  fault: {NetworkPolicy/shop/web: null}
  lookalike: {NetworkPolicy/shop/open: {spec: {podSelector: {}, ingress: [{}]}}}
- finds: error cause network-policy-denies-all@networkpolicy/shop/default-deny
  cites: "Allowing egress traffic: <none>"
  log: "dial tcp 192.0.2.7:443: i/o timeout"
  fault: {NetworkPolicy/shop/default-deny: {spec.policyTypes: [Egress]}}
  lookalike: {Pod/shop/client: {spec.hostNetwork: true}}

- finds: error cause ingress-service-not-found@ingress/shop/site
  cites: web:8080
  fault: {Ingress/shop/site: {spec.defaultBackend.service.port.number: 8080}}
  lookalike: {Ingress/shop/site: {spec.defaultBackend.service: {name: redirect, port: {name: use-annotation}}}}
- finds: error cause ingress-class-mismatch@ingress/shop/site
  cites: "classes: edge"
  fault: {Ingress/shop/site: {spec.ingressClassName: nginx}}
  lookalike: {Ingress/shop/site: {status.loadBalancer.ingress: [{ip: 192.0.2.1}]}}
- finds: warning cause ingress-tls-secret-missing@ingress/shop/site
  cites: site-tls
  fault: {Ingress/shop/site: {spec.tls: [{secretName: site-tls}]}}
  lookalike: {Secret/shop/site-tls: {}}
- finds: info symptom load-balancer-pending@service/shop/web
  cites: <pending>
  fault:
    Pod/shop/web-2-a: {spec.containers.0.env: []}
    Service/shop/web: {spec.type: LoadBalancer, metadata.creationTimestamp: "2026-04-02T09:00:00Z"}
  lookalike: {Service/shop/web: {metadata.creationTimestamp: "2026-04-02T11:59:00Z"}}

- finds: error cause service-selects-wrong-pods@service/shop/web
  cites: selects pod/client
  log: "dial tcp 10.96.0.20:80: connect: connection refused"
  fault:
    Pod/shop/client: {metadata.labels: {app: client}}
    Service/shop/client: {spec: {selector: {app: client}, ports: [{port: 80}]}}
    Service/shop/web: {spec.selector: {app: client}}
    Service/shop/web-metrics: null
    Service/shop/web-standby: null
    NetworkPolicy/shop/default-deny: null
  # It is the only Service of those pods, so they may be the ones that are meant.
  lookalike: {Service/shop/client: null}
- finds: error cause env-address-bypasses-service@pod/shop/client
  cites: "WEB_ADDR: localhost:80"
  log: "dial tcp 127.0.0.1:80: connect: connection refused"
  fault:
    Pod/shop/client:
      spec.containers.0.env: [{name: WEB_ADDR, value: "web:80"}, {name: WEB_ADDR, value: "localhost:80"}]
  lookalike: {Pod/shop/client: {spec.containers.0.env.1.value: "www.example.test:80"}}
- finds: error cause service-external-name-unresolved@service/shop/mail
  cites: mail.example.test
  log: "dial tcp: lookup mail on 10.96.0.10:53: no such host"
  fault: {}
  lookalike: {Service/shop/mail: {metadata.creationTimestamp: "2026-04-02T11:59:59Z"}}
- finds: error cause service-name-unresolved@service/shop/web
  cites: "IP: 10.96.0.20"
  log: "dial tcp: lookup web.shop.svc on 10.96.0.10:53: no such host"
  fault: {}
  lookalike: {Service/shop/web: {spec.clusterIP: None}}
- finds: error cause service-pods-not-listening@service/shop/web
  cites: not probed on that port
  log: "dial tcp 10.96.0.20:80: connect: connection refused"
  fault: {Pod/shop/web-2-a: {spec.containers.0.readinessProbe: null}}
  # The calls were made before the server was up.
  lookalike: {Pod/shop/web-2-a: {status.conditions.0.lastTransitionTime: "2026-04-02T11:59:59Z"}}
- finds: error cause service-traffic-lost@service/shop/web
  cites: 1 ready pod
  log: "dial tcp 10.96.0.20:80: i/o timeout"
  fault: {NetworkPolicy/shop/default-deny: null, NetworkPolicy/shop/web: null}
  lookalike: {Pod/shop/web-2-a: {status.containerStatuses.0.ready: false}}
# The calls failed before the Service was put right, or before a pod joined it.
- finds: error cause service-traffic-lost@service/shop/web
  cites: 1 ready pod
  log: "dial tcp 10.96.0.20:80: connect: connection refused"
  fault: &open {NetworkPolicy/shop/default-deny: null, NetworkPolicy/shop/web: null}
  lookalike:
    Service/shop/web:
      metadata.managedFields:
        - {manager: klaxon, time: "2026-04-02T11:59:59Z", fieldsV1: {"f:spec": {"f:selector": {}}}}
- finds: error cause service-traffic-lost@service/shop/web
  cites: 1 ready pod
  log: "dial tcp 10.96.0.20:80: connect: connection refused"
  fault: *open
  lookalike:
    Pod/shop/web-2-b: {like: Pod/shop/web-2-a, status.conditions.0.lastTransitionTime: "2026-04-02T11:59:59Z"}
- finds: error cause network-policy-drops-calls@networkpolicy/shop/web
  cites: "PodSelector: app=web"
  log: "dial tcp 10.96.0.20:80: i/o timeout"
  fault: {NetworkPolicy/shop/web: {spec.ingress: [{ports: [{port: 80}]}]}}
  lookalike: {NetworkPolicy/shop/default-deny: null, NetworkPolicy/shop/web: {spec.podSelector.matchLabels.app: till}}
- finds: error cause network-policy-drops-calls@networkpolicy/shop/web
  cites: "ingress traffic: pods app=till in its namespace on any port"
  log: "dial tcp 10.96.0.20:80: i/o timeout"
  fault:
    Pod/shop/client: {metadata.labels: {app: client}}
    NetworkPolicy/shop/web: {spec.ingress: [{from: [{podSelector: {matchLabels: {app: till}}}]}]}
  lookalike: {Pod/shop/client: {metadata.labels: {app: till}}}
- finds: error cause network-policy-drops-calls@networkpolicy/shop/web
  cites: "namespaces kubernetes.io/metadata.name=edge on 8000-8999/TCP"
  log: "dial tcp 10.96.0.20:80: i/o timeout"
  fault:
    NetworkPolicy/shop/web:
      spec.ingress:
        - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: edge}}}]
          ports: [{port: 8000, endPort: 8999}]
  lookalike: {NetworkPolicy/shop/web: {spec.ingress.0.from.0.namespaceSelector: {}}}
- finds: error cause network-policy-drops-calls@networkpolicy/shop/out
  cites: "egress traffic: anyone on 80/TCP"
  log: "dial tcp 10.96.0.20:80: i/o timeout"
  fault: {NetworkPolicy/shop/out: {spec: {podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 80}]}]}}}
  lookalike: {NetworkPolicy/shop/out: {spec.egress.0.ports.0.port: 8080}}
- finds: error cause network-policy-blocks-dns@networkpolicy/shop/out
  cites: "egress traffic: anyone on 53/TCP"
  log: "dial tcp: lookup web on 10.96.0.10:53: read udp 10.244.0.7:40112->10.96.0.10:53: i/o timeout"
  fault: {NetworkPolicy/shop/out: {spec: {podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 53}]}]}}}
  lookalike: {NetworkPolicy/shop/out: {spec.egress.0.ports.0.protocol: UDP}}
- finds: error cause network-policy-blocks-dns@networkpolicy/shop/out
  cites: "all pods in its namespace on any port"
  log: "dial tcp: lookup web on 10.96.0.10:53: read udp 10.244.0.7:40112->10.96.0.10:53: i/o timeout"
  fault: {NetworkPolicy/shop/out: {spec: {podSelector: {}, policyTypes: [Egress], egress: [{to: [{podSelector: {}}]}]}}}
  lookalike: {NetworkPolicy/shop/out: {spec.egress.0.to.0.namespaceSelector: {}}}

- finds: error cause service-has-no-selector@service/shop/web
  cites: "Labels: app=web"
  fault:
    Service/shop/web: {spec.selector: {}}
    Endpoints/shop/web: {}
  lookalike: {Endpoints/shop/web: {subsets: [{addresses: [{ip: 192.0.2.8}]}]}}
- finds: error cause service-has-no-selector@service/shop/mainframe
  cites: connection refused
  log: "dial tcp 10.96.0.23:23: connect: connection refused"
  fault:
    Service/shop/mainframe: {spec.clusterIP: 10.96.0.23}
    Endpoints/shop/mainframe: {}
  # Nothing shows that it has no endpoints.
  lookalike: {Endpoints/shop/mainframe: null}

- finds: error cause statefulset-service-mismatch@statefulset/shop/store
  cites: its serviceName is store-peers
  log: "dial tcp: lookup store-0.store.shop.svc.cluster.local on 10.96.0.10:53: no such host"
  fault: &store
    StatefulSet/shop/store:
      like: Deployment/shop/web
      spec.serviceName: store-peers
      spec.selector.matchLabels: {app: store}
      spec.template.metadata.labels: {app: store}
    Pod/shop/store-0:
      like: Pod/shop/client
      metadata.labels: {app: store}
      metadata.ownerReferences: [{kind: StatefulSet, name: store, controller: true}]
    Service/shop/store: {spec: {clusterIP: None, selector: {app: store}}}
  lookalike: {StatefulSet/shop/store: {spec.serviceName: store}}
- finds: error cause statefulset-service-mismatch@statefulset/shop/store
  cites: there is no such Service
  log: "dial tcp: lookup store-0.store-peers on 10.96.0.10:53: no such host"
  fault: *store
  lookalike: {Service/shop/store-peers: {like: Service/shop/store}}

- finds: error cause service-selects-extra-pods@service/shop/web
  cites: "Ports: <none>"
  log: "dial tcp 10.96.0.20:80: connect: connection refused"
  fault: {Pod/shop/worker: {like: Pod/shop/client, metadata.labels: {app: web}}}
  lookalike: {Pod/shop/worker: {spec.containers.0.args: ["--listen=:8080"]}}

# Flagger keeps its target at zero between two tests.
- finds: warning cause workload-scaled-to-zero@deployment/shop/parked
  cites: "Replicas: 0"
  fault: {Service/shop/parked-canary: {spec: {selector: {app: parked}, ports: [{port: 80}]}}}
  lookalike:
    Service/shop/parked-canary:
      metadata.ownerReferences: [{apiVersion: flagger.app/v1beta1, kind: Canary, name: parked, controller: true}]
