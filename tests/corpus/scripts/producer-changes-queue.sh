# cause: ConfigMap intake-config was edited to put work on the queue "uploads-v2", which nobody reads; the encoder sits idle and uploads are never processed
# object: configmap/$NS/intake-config
# words: (?i)queue|uploads-v2|(config|setting).*(chang|edit|updat)|(chang|edit|updat).*config
# wait: 60
redis; ready
config intake QUEUE=uploads MAX_MB=200
python_service intake <<'END'
import time, redis
from service import every, log, route, serve, setting
store = redis.Redis("redis")
@route("POST /uploads")
def upload(_):
    store.lpush(setting("QUEUE"), time.time())
@every(8)
def watch_backlog():
    name = setting("QUEUE")
    oldest = store.lindex(name, -1)
    age = round(time.time() - float(oldest)) if oldest else 0
    if age > 20:
        log("error", "uploads are not being processed", queue=name, waiting=store.llen(name), oldest_s=age)
serve()
END
python_service encoder QUEUE=uploads LOG_FORMAT=text <<'END'
import random, redis
from service import every, log, serve, setting
store = redis.Redis("redis")
@every(0.1)
def encode():
    if store.brpop(setting("QUEUE"), timeout=10):
        log("info", "encoded", queue=setting("QUEUE"), frames=random.randint(100, 900))
        if random.random() < 0.05:
            log("warning", "audio track missing")
serve()
END
ready; traffic http://intake:8080 'POST /uploads' 2; steady 45
config intake QUEUE=uploads-v2; refresh intake
expect_log intake 'not being processed'
