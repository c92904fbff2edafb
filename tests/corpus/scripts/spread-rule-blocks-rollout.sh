# cause: edge has one replica on each of the three nodes, required anti-affinity and maxUnavailable 0, so its rollout's new pod fits nowhere and the rollout has passed its deadline
# object: deployment/$NS/edge
# words: (?i)anti.?affinity|affinity
# wait: 20
REPLICAS=3 PATCH='spec: {progressDeadlineSeconds: 60, strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}, template: {spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: edge}}}]}}}}}' \
python_service edge <<'END'
from service import every, log, route, serve
route("GET /p/")(lambda number: "v1")
every(15)(lambda: log("error", "TLS handshake error from client: EOF"))
serve()
END
ready; traffic http://edge:8080 'GET /p/*' 2; steady 10
release edge 1.0.1 s/v1/v2/
eventually k wait deploy/edge --for condition=Progressing=False --timeout=5s
