# cause: Redis can no longer write its snapshot, and so refuses all writes with MISCONF; logins fail in sessions
# object: (deployment/$NS/redis|pod/$NS/redis-.*)
# words: (?i)MISCONF|snapshot|\bRDB\b|persist|background sav|bgsave|(refus|reject)\w* .*writes
# wait: 40
redis 'save 20 1'; ready
python_service sessions LOG_FORMAT=logfmt <<'END'
import random, redis
from service import Reply, log, route, serve
store = redis.Redis("redis", socket_timeout=4)
@route("POST /login/")
def login(user):
    if random.random() < 0.08:
        log("warning", "wrong password", user=user)
        raise Reply(401)
    return store.set(f"session:{user}", "yes", ex=600)
route("GET /whoami/")(lambda user: store.get(f"session:{user}"))
serve()
END
ready; traffic http://sessions:8080 'POST /login/*,GET /whoami/*'; steady 40
k exec deploy/redis -- sh -c 'rm -f /tmp/dump.rdb; mkdir /tmp/dump.rdb'
redis_cli bgsave
expect_log sessions MISCONF
