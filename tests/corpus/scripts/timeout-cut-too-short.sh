# cause: ConfigMap checkout-config had UPSTREAM_TIMEOUT cut from 5 to 0.2 s; fraud always took 0.4 s and is well, so every checkout times out
# object: configmap/$NS/checkout-config
# words: (?i)UPSTREAM_TIMEOUT|timeout.*(lower|short|cut|reduc|0\.2)|(config|setting).*(chang|edit|updat)|(chang|edit|updat).*config
# wait: 40
python_service fraud LOG_FORMAT=logfmt <<'END'
import random, time
from service import log, route, serve
@route("POST /score")
def score(_):
    time.sleep(random.uniform(0.35, 0.45))
    if random.random() < 0.06:
        log("error", "device fingerprint missing, scoring without it")
    return {"risk": 0.1}
serve()
END
config checkout UPSTREAM_TIMEOUT=5 BASKET_LIMIT=50; config banners TEXT=Welcome
python_service checkout <<'END'
from service import call, route, serve
route("POST /pay")(lambda _: call("http://fraud:8080/score", "POST"))
route("GET /basket/")(lambda number: {"basket": number})
serve()
END
ready; traffic http://checkout:8080 'POST /pay,POST /pay,GET /basket/*'; steady 45
config checkout UPSTREAM_TIMEOUT=0.2; refresh checkout
config banners 'TEXT=Winter sale'
expect_log checkout '"status":504'
