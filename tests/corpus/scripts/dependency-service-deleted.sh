# cause: Service redis was deleted; both replicas of seats fail their readiness check, which pings it
# object: service/$NS/redis|deployment/$NS/(redis|seats)
# words: (?i)(service|host|name).*redis.*(missing|delet|gone|exist|found|resolv)|redis.*(no service|missing|delet|gone|not exist|not found|resolv|not known)|(resolv|missing|no service|no such|dns).*redis
# wait: 40
redis; ready
REPLICAS=2 python_service seats REDIS_URL=redis://redis:6379 LOG_FORMAT=logfmt <<'END'
import redis
from service import *
def store():
    return redis.Redis.from_url(setting("REDIS_URL"), socket_connect_timeout=2)
route("GET /healthz")(lambda _: store().ping())
route("GET /seats/")(lambda n: store().incr(n))
serve()
END
ready; traffic http://seats:8080 'GET /seats/*' 1; steady 25
k annotate deploy seats contact=box-office
k delete service redis
expect_event 'statuscode: 500'
