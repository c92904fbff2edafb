# cause: none: a staging workload is scaled to zero, a CronJob is suspended, a quota is nearly used, an unused Secret is rotated, and a slow starter was restarted
# object: none
# wait: 60
k create quota team --hard=pods=4
k create secret generic old-ftp-login --from-literal=password=one
k create cronjob year-end --image lab.test/busybox:1 --schedule '0 3 2 1 *' -- true
k patch cronjob year-end -p 'spec: {suspend: true}'
REPLICAS=0 workload maps-staging lab.test/busybox:1 '[httpd, -f, -p, "8080"]'
config maps LOG_LEVEL=info
REPLICAS=2 PATCH='spec: {template: {spec: {volumes: [{name: extra, configMap: {name: maps-overrides, optional: true}}]}}}' python_service maps <<'END'
import time
from service import *
log("warning", "no overrides found, using the defaults")
time.sleep(10)
route("GET /tiles/")(lambda _: "tile")
@every(5)
def report():
    log("info", "health summary", errors=0, failed=0, timeouts=0, panics=0)
    log("debug", "circuit breaker is closed", failure_threshold=5, last_error=None)
serve()
END
ready; traffic http://maps:8080 'GET /tiles/*' 2; steady 15
k patch secret old-ftp-login -p '{"stringData": {"password": "two"}}'
config maps LOG_LEVEL=debug
k rollout restart deploy/maps; ready
