# cause: ConfigMap routing-config was pruned; the replacement of routing's pod can't mount it and never starts
# object: (configmap/$NS/routing-config|deployment/$NS/routing)
# words: (?i)config ?map.*(not found|missing|delet|exist|absent)|(missing|delet).*config ?map|routing-config
# wait: 30
config routing REGION=north; config dispatch LOG_FORMAT=logfmt
python_service routing <<'END'
from service import route, serve
route("GET /route/")(lambda number: {"minutes": 12})
serve()
END
python_service dispatch <<'END'
from service import call, every, log, route, serve
route("POST /rides/")(lambda number: call(f"http://routing:8080/route/{number}"))
every(11)(lambda: log("error", "driver position is stale, skipping", driver=381))
serve()
END
ready; traffic http://dispatch:8080 'POST /rides/*' 2; steady 20
config dispatch SURGE_CAP=3
k delete configmap routing-config; k delete pod -l app=routing
expect_event 'FailedMount.*routing-config'
