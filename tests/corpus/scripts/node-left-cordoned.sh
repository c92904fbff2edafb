# cause: lab-node-2 was cordoned for maintenance and emptied, and never uncordoned; the archive's volume is on that node, so its pod can't come back
# object: node/lab-node-2
# words: (?i)cordon|drain|scheduling ?disabled|node\S* (\S+ )?(is |was |marked )+unschedulable|node-unschedulable
# wait: 35
# alone: it cordons a node
volume archive lab-node-2
KIND=StatefulSet python_service archive LOG_FORMAT=logfmt <<'END'
from service import route, serve
route("GET /scans/")(lambda number: {"scan": number})
serve()
END
ready
NODE=lab-node web s/api:8080/archive:8080/; ready
traffic http://web:8080 'GET /scans/*,GET /scans/*,GET /scans/*,GET /scans/*,GET /static/logo.png' 2; steady 35
kubectl cordon lab-node-2
k delete pod archive-0
expect_event 'FailedScheduling.*unschedulable'
