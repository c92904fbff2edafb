# cause: the namespace was labelled to enforce the restricted Pod Security level; when tracker's pod was deleted, its replacement was refused
# object: (deployment/$NS/tracker|replicaset/$NS/tracker-.*|namespace/(.*/)?$NS)
# words: (?i)pod.?security|restricted|security (standard|level|polic)
# wait: 30
python_service tracker <<'END'
from service import route, serve
route("GET /parcels/")(lambda number: "in transit")
serve()
END
web s/api:8080/tracker:8080/; ready; traffic http://web:8080 'GET /parcels/*,GET /parcels/*,GET /static/van.png' 2; steady 20
kubectl label namespace "$NS" pod-security.kubernetes.io/enforce=restricted
config holidays NEXT=Easter
k delete pod -l app=tracker
expect_event 'violates PodSecurity'
