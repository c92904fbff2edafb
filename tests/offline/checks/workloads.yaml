- finds: error cause probe-port-mismatch@deployment/shop/web
  cites: "Ports: 8080/TCP"
  fault:
    Pod/shop/web-2-a: {spec.containers.0.readinessProbe.httpGet.port: 8081, status.containerStatuses.0.ready: false}
    Event/shop/probe: &refused
      involvedObject: {kind: Pod, namespace: shop, name: web-2-a}
      type: Warning
      reason: Unhealthy
      count: 30
      lastTimestamp: "2026-04-02T11:59:55Z"
      message: 'Readiness probe failed: Get "http://10.0.0.9:8081/ready": dial tcp 10.0.0.9:8081: connect: connection refused'
  # The port is undeclared, and open.
  lookalike: {Event/shop/probe: {message: "Readiness probe failed: HTTP probe failed with statuscode: 503"}}
- finds: error cause probe-port-mismatch@deployment/shop/web
  cites: "http://:www/ready"
  fault:
    Pod/shop/web-2-a: {spec.containers.0.readinessProbe.httpGet.port: www, status.containerStatuses.0.ready: false}
    Event/shop/probe:
      <<: *refused
      message: 'Readiness probe errored: strconv.Atoi: parsing "www": invalid syntax'
  lookalike: {Pod/shop/web-2-a: {spec.containers.0.ports.0.name: www}}
- finds: error cause probe-port-mismatch@deployment/shop/web
  cites: "Liveness: tcp-socket :9090"
  fault:
    Pod/shop/web-2-a: &killed
      spec.containers.0.livenessProbe: {tcpSocket: {port: 9090}, periodSeconds: 5}
      status.containerStatuses:
        - name: app
          restartCount: 5
          state: {waiting: {reason: CrashLoopBackOff}}
          lastState:
            terminated: {reason: Error, exitCode: 143, startedAt: "2026-04-02T11:59:00Z", finishedAt: "2026-04-02T11:59:15Z"}
    Event/shop/probe:
      <<: *refused
      message: "Liveness probe failed: dial tcp 10.0.0.9:9090: connect: connection refused"
  # It dies of its own accord.
  lookalike: {Pod/shop/web-2-a: {status.containerStatuses.0.lastState.terminated.exitCode: 1}}
- finds: error cause probe-too-early@deployment/shop/web
  cites: ended after 15s
  fault:
    Pod/shop/web-2-a:
      <<: *killed
      spec.containers.0.livenessProbe: {tcpSocket: {port: 8080}, periodSeconds: 5}
    Event/shop/probe:
      <<: *refused
      message: "Liveness probe failed: dial tcp 10.0.0.9:8080: connect: connection refused"
  lookalike:
    Pod/shop/web-2-a: {status.containerStatuses.0.lastState.terminated.startedAt: "2026-04-02T10:00:00Z"}
- finds: error cause probe-protocol-mismatch@deployment/shop/web
  cites: http-get http://:8080/ready
  fault:
    Pod/shop/web-2-a: {status.containerStatuses.0.ready: false}
    Event/shop/probe: {<<: *refused, message: 'Readiness probe failed: malformed HTTP response "\x00\x00\x06\x04"'}
  lookalike: {Event/shop/probe: {message: 'Readiness probe failed: malformed HTTP response "\x15\x03\x01"'}}
- finds: error cause probe-path-not-found@deployment/shop/web
  cites: http-get http://:8080/ready
  fault:
    Pod/shop/web-2-a: {status.containerStatuses.0.ready: false}
    Event/shop/probe: {<<: *refused, message: "Readiness probe failed: HTTP probe failed with statuscode: 404"}
  lookalike: {Event/shop/probe: {message: "Readiness probe failed: HTTP probe failed with statuscode: 503"}}

- finds: error cause bad-rollout@deployment/shop/web
  cites: the image of app went from example.test/app:1 to example.test/app:2
  fault: &rolled
    ReplicaSet/shop/web-3:
      like: ReplicaSet/shop/web-2
      metadata.annotations: {deployment.kubernetes.io/revision: "3"}
      spec.template.spec.containers.0.image: example.test/app:2
      status: {replicas: 1}
    Pod/shop/web-3-a:
      like: Pod/shop/web-2-a
      metadata.ownerReferences.0.name: web-3
      status.containerStatuses: [{name: app, restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}}]
  # The revision before fails too.
  lookalike: {ReplicaSet/shop/web-2: {status: {replicas: 1}}}
- finds: error cause image-not-found@deployment/shop/web
  cites: not found
  fault:
    <<: *rolled
    Pod/shop/web-3-a:
      like: Pod/shop/web-2-a
      metadata.ownerReferences.0.name: web-3
      status.containerStatuses:
        - name: app
          state:
            waiting:
              reason: ErrImagePull
              message: 'failed to resolve reference "example.test/app:2": example.test/app:2: not found'
  lookalike: {Pod/shop/web-3-a: null}
- finds: warning cause rollout-paused@deployment/shop/web
  cites: 0 updated
  fault: {Deployment/shop/web: {spec.paused: true, status.updatedReplicas: 0}}
  lookalike: {Deployment/shop/web: {status.updatedReplicas: 1}}

- finds: error cause container-exits-at-once@deployment/shop/web
  cites: "Exit Code: 0 after 1s"
  fault:
    Pod/shop/web-2-a:
      status.containerStatuses:
        - name: app
          restartCount: 4
          state: {waiting: {reason: CrashLoopBackOff}}
          lastState: {terminated: {reason: Completed, startedAt: "2026-04-02T11:59:00Z", finishedAt: "2026-04-02T11:59:01Z"}}
  lookalike: {Event/shop/stop: {<<: *refused, type: Normal, reason: Killing, message: Stopping container app}}
- finds: error cause container-port-clash@deployment/shop/web
  cites: "container proxy: Ports: 8080/TCP"
  fault:
    Pod/shop/web-2-a:
      spec.containers: [{name: app, ports: [{containerPort: 8080}]}, {name: proxy, ports: [{containerPort: 8080}]}]
      status.containerStatuses:
        - {name: app, restartCount: 2, state: {terminated: {reason: Error, exitCode: 1}}}
        - {name: proxy, ready: true, state: {running: {}}}
  lookalike: {Pod/shop/web-2-a: {spec.containers.1.ports.0.protocol: UDP}}

- finds: error cause secret-not-found@pod/shop/client
  cites: Secret login
  fault:
    Pod/shop/client: {status: {phase: Pending}, spec.volumes: [{name: a, secret: {secretName: login}}]}
  lookalike: {Pod/shop/client: {spec.volumes.0.secret.optional: true}}
- finds: error cause configmap-not-found@pod/shop/client
  cites: ConfigMap settings
  fault:
    Pod/shop/client: {status: {phase: Pending}, spec.containers.0.envFrom: [{configMapRef: {name: settings}}]}
  lookalike: {ConfigMap/shop/settings: {}}
- finds: error cause service-account-not-found@deployment/shop/web
  cites: ServiceAccount robot
  fault: {Deployment/shop/web: {spec.replicas: 2, spec.template.spec.serviceAccountName: robot}}
  lookalike: {ServiceAccount/shop/robot: {}}
- finds: error cause quota-exceeded@deployment/shop/web
  cites: "Used: 1   Hard: 1500m"
  fault: {Deployment/shop/web: {spec.replicas: 2}, ResourceQuota/shop/budget: {status.hard: {requests.cpu: 1500m}}}
  lookalike: {Deployment/shop/web: {spec.replicas: 1}}
- finds: error cause quota-full@resourcequota/shop/budget
  cites: "services   Used: 4   Hard: 4"
  fault: {Service/shop/web: null, ResourceQuota/shop/budget: {status: {hard: {services: "4"}, used: {services: "4"}}}}
  lookalike: {Ingress/shop/site: null}

- finds: warning cause finalizer-blocks-deletion@pod/shop/client
  cites: lasts 60m
  fault: {Pod/shop/client: {metadata.deletionTimestamp: "2026-04-02T11:00:00Z", metadata.finalizers: [example.test/drain]}}
  lookalike: {Pod/shop/client: {metadata.deletionTimestamp: "2026-04-02T11:59:30Z"}}
- finds: warning symptom pod-stuck-terminating@pod/shop/client
  cites: lasts 60m
  fault: {Pod/shop/client: {metadata.deletionTimestamp: "2026-04-02T11:00:00Z"}}
  lookalike: {Pod/shop/client: {metadata.deletionTimestamp: "2026-04-02T11:59:30Z"}}

- finds: error cause assigned-node-missing@pod/shop/client
  cites: "Node: retired"
  fault: {Pod/shop/client: {spec.nodeName: retired, status: {phase: Pending}}}
  lookalike: {Pod/shop/client: {spec.nodeName: worker}}
- finds: error cause init-container-unfinished@deployment/shop/web
  cites: "init container wait: Running"
  fault:
    Deployment/shop/web: {status.readyReplicas: 0}
    Pod/shop/web-2-a:
      spec.initContainers: [{name: wait}]
      status: {phase: Pending, initContainerStatuses: [{name: wait, state: {running: {startedAt: "2026-04-02T11:50:00Z"}}}]}
  lookalike: {Pod/shop/web-2-a: {spec.initContainers.0.restartPolicy: Always}}
- finds: error cause readiness-gate-unmet@deployment/shop/web
  cites: ReadinessGatesNotReady
  fault:
    Pod/shop/web-2-a:
      status.conditions:
        - {type: Ready, status: "False", reason: ReadinessGatesNotReady}
        - {type: ContainersReady, status: "True"}
  # Its node went down.
  lookalike: {Pod/shop/web-2-a: {status.conditions.0.reason: ""}}

- finds: error cause mount-hides-program@pod/shop/client
  cites: "Mounts: /app"
  log: "/venv/bin/python3: can't open file '/app/main.py': [Errno 2] No such file or directory"
  fault:
    Pod/shop/client: &failing
      spec.containers.0.volumeMounts: [{name: settings, mountPath: /app/}]
      status.containerStatuses:
        - name: app
          restartCount: 5
          state: {waiting: {reason: CrashLoopBackOff}}
          lastState:
            terminated: {reason: Error, exitCode: 2, startedAt: "2026-04-02T11:59:57Z", finishedAt: "2026-04-02T11:59:58Z"}
  lookalike: {Pod/shop/client: {spec.containers.0.volumeMounts: [{mountPath: /venv}, {mountPath: /ap}]}}
- finds: error cause variable-not-expanded@pod/shop/client
  cites: "bad port '$(PORT)'"
  log: "server: bad port '$(PORT)'"
  fault: {Pod/shop/client: {<<: *failing, spec.containers.0.args: ["--port=$(PORT)"]}}
  lookalike: {Pod/shop/client: {spec.containers.0.args: ["--port=$$(PORT)", "--host=$(HOST)"]}}
- finds: error cause variable-not-expanded@pod/shop/client
  cites: "$(DB_HOST)"
  log: "dial tcp: lookup $(DB_HOST): no such host"
  fault:
    Pod/shop/client:
      spec.containers.0.env: [{name: DSN, value: "postgres://$(DB_HOST)/shop"}, {name: DB_HOST, value: db.example.test}]
  lookalike:
    Pod/shop/client:
      spec.containers.0.env: [{name: DB_HOST, value: db.example.test}, {name: DSN, value: "postgres://$(DB_HOST)/shop"}]
