# cause: Deployment shipping was edited to call rates at carrier-rate, a name that doesn't exist; gateway answers 502
# object: deployment/$NS/shipping
# words: (?i)RATES_URL|carrier-rate\b|resolv|dns|no such (host|service)|not exist|name or service|(env|variable|setting).*(chang|edit)|(chang|edit).*(env|variable)
# wait: 40
python_service carrier-rates ACCESS_LOG=common <<'END'
from service import *
route("GET /rates")(lambda _: {"cents": 495})
serve()
END
python_service shipping RATES_URL=http://carrier-rates:8080 <<'END'
from service import *
route("GET /options/")(lambda _: len(call(setting("RATES_URL") + "/rates")))
serve()
END
python_service gateway LOG_FORMAT=logfmt <<'END'
from service import *
@route("GET /delivery/")
def delivery(n):
    if n == "7":
        log("error", "postcode is not valid", customer=n)
        raise Reply(400)
    call("http://shipping:8080/options/" + n)
serve()
END
ready; traffic http://gateway:8080 'GET /delivery/*' 2; steady 45
k set env deploy/shipping RATES_URL=http://carrier-rate:8080; ready
k label service gateway cost-centre=retail
expect_log gateway '502'
