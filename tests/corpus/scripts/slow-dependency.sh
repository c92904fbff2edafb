# cause: tax began to take 3 s for each answer; pricing, the API and nginx wait for it, and nothing fails
# object: deployment/$NS/tax
# words: (?i)slow|latency|takes|took|duration
python_service tax LOG_FORMAT=logfmt <<'END'
import time

from service import route, serve, setting


@route("GET /rate")
def rate(_):
    time.sleep(float(setting("LOOKUP_SECONDS", "0.02")))
    return {"percent": 19}


serve()
END
pricing TAX_URL=http://tax:8080/rate
postgres; redis; ready
api PRICING_URL=http://pricing:8080; web; ready
traffic http://web:8080 'GET /orders,POST /orders' 2; steady
set_in_pod "$(pod tax)" LOOKUP_SECONDS=3
expect_log web '" 200 .* rt=3\.'
