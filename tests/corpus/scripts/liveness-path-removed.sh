# cause: wishlist 3.0.0 no longer serves /ping, which its liveness probe asks for; the kubelet keeps killing it
# object: deployment/$NS/wishlist|pod/$NS/wishlist-.*
# words: (?i)liveness|/ping
# wait: 60
PATCH='spec: {template: {spec: {containers: [{name: wishlist, livenessProbe: {httpGet: {path: /ping, port: 8080}, initialDelaySeconds: 12, periodSeconds: 3, timeoutSeconds: 5}}]}}}' \
  python_service wishlist ACCESS_LOG=common <<'END'
from service import *
route("GET /ping")(lambda _: "ok")
route("GET /lists/")(lambda _: [])
@every(8)
def sync():
    log("error", "feature flags are unavailable, using the defaults", error="lookup flags.example: no such host")
serve()
END
ready; traffic http://wishlist:8080 'GET /lists/*' 1; steady 25
release wishlist 3.0.0 's|GET /ping|GET /live|'
expect_event 'failed liveness probe'
