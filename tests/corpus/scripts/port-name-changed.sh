# cause: Deployment profiles renamed its container port from "http" to "web"; Service profiles still targets "http", so it has no endpoints though the pod is Ready, and the gateway's readiness fails
# object: (service|deployment)/$NS/profiles
# words: (?i)(\b|target)port|no (ready )?endpoints
# wait: 35
PATCH='spec: {template: {spec: {containers: [{name: profiles, ports: [{containerPort: 8080, name: http}]}]}}}' python_service profiles <<'END'
from service import route, serve
route("GET /profiles/")(lambda number: {"name": "Sam"})
serve()
END
k patch service profiles --type json -p '[{"op": "replace", "path": "/spec/ports/0/targetPort", "value": "http"}]'; ready
python_service gateway UPSTREAM_TIMEOUT=2 <<'END'
from service import call, every, log, route, serve
route("GET /healthz")(lambda _: call("http://profiles:8080/healthz"))
route("GET /me/")(lambda number: call(f"http://profiles:8080/profiles/{number}"))
every(12)(lambda: log("warning", "request has no trace header"))
serve()
END
ready; traffic http://gateway:8080 'GET /me/*' 2; steady 30
k patch deploy profiles --type json -p '[{"op": "replace", "path": "/spec/template/spec/containers/0/ports/0/name", "value": "web"}]'
ready deploy/profiles
expect_log gateway '502|504|upstream request failed'
