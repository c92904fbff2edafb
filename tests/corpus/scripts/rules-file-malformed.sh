# cause: ConfigMap promos-config got a rules.json with a trailing comma; promos crashes on parsing it after a restart
# object: (configmap/$NS/promos-config|deployment/$NS/promos)
# words: (?i)json|pars(e|ing)|syntax|malformed|invalid config|(config|setting).*(chang|edit|updat)|(chang|edit|updat).*config
# wait: 35
config promos 'rules.json={"winter": 10}'; config till LOG_FORMAT=logfmt
python_service promos <<'END'
import json
from service import log, route, serve
log("warning", "no tracing collector is set")
with open("/etc/config/rules.json") as file:
    rules = json.load(file)
route("GET /promos")(lambda _: rules)
serve()
END
python_service till <<'END'
from service import call, route, serve
route("GET /total/")(lambda _: call("http://promos:8080/promos"))
serve()
END
ready; traffic http://till:8080 'GET /total/*' 2; steady 20
config promos 'rules.json={"winter": 10, "spring": 15,}'; config till RECEIPT_WIDTH=42
sleep 10; k delete pod -l app=promos
expect_log promos JSONDecodeError
