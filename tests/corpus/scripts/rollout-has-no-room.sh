# cause: edge has one replica on each node, a required anti-affinity and maxUnavailable 0, so its rollout can never place a new pod
# object: deployment/$NS/edge|pod/$NS/edge-.*
# words: (?i)anti.?affinity
# severity: warning
# wait: 75
REPLICAS=3 PATCH='spec: {progressDeadlineSeconds: 60, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, template: {spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: edge}}}]}}}}}' \
  PORT=9000 workload edge lab.test/busybox:1 '[sh, -c, "httpd -p 9000; while sleep 7; do echo [info] routes reloaded: 14; done"]' ROUTES_VERSION=41
steady 15
k set env deploy/edge ROUTES_VERSION=42
expect_event FailedScheduling
