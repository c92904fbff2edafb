# cause: none: Redis was away for twenty seconds of maintenance; counter crashed and came back, and all has been well since
# object: none
# wait: 125
redis; ready
python_service counter LOG_FORMAT=logfmt <<'END'
import os, redis
from service import *
store = redis.Redis("redis", socket_timeout=5, socket_connect_timeout=2)
store.ping()
@every(1)
def count():
    try:
        log("info", "visits counted", total=store.incr("visits"))
    except redis.RedisError as error:
        log("fatal", "lost the connection to redis", error=str(error))
        os._exit(1)
serve()
END
steady 15
k scale deploy redis --replicas 0; sleep 20; k scale deploy redis --replicas 1; ready deploy/redis
ready; expect_log counter 'total=3'
