# cause: a metrics sidecar that listens on 8080 was added to Deployment reviews, whose own container now crashes with "Address already in use"
# object: deployment/$NS/reviews
# words: (?i)already in use|EADDRINUSE|port.*(in use|conflict|taken|clash|collid)|(address|bind).*(use|fail)
# wait: 40
PATCH='spec: {strategy: {type: Recreate}}' python_service reviews <<'END'
import time
from service import log, route, serve
log("info", "loading word list")
time.sleep(4)
route("GET /reviews/")(lambda number: [5, 4])
serve()
END
web s/api:8080/reviews:8080/; ready; traffic http://web:8080 'GET /reviews/*' 2; steady 15
k patch deploy reviews -p 'spec: {template: {spec: {containers: [{name: metrics, image: "lab.test/busybox:1", command: [sh, -c, "echo serving metrics on :8080; exec httpd -f -p 8080 -h /tmp"]}]}}}'
expect_log reviews 'Address already in use'
