# cause: thumbnailer hung in the middle of a job and has logged nothing since; it stays Ready while the queue grows
# object: (deployment/$NS/thumbnailer|pod/$NS/thumbnailer-.*)
# words: (?i)\bstall|stuck|hung|\bhang|silent|quiet|stopp|no longer|backlog|queue|not (process|consum|logg)|nothing
# wait: 80
redis; ready
python_service uploads <<'END'
import itertools, redis
from service import *
queue, ids = redis.Redis("redis"), itertools.count(7001)
@every(0.6)
def accept():
    log("info", "upload accepted", image=(n := next(ids)), queue_depth=queue.lpush("thumbnails", n))
@every(10)
def watch():
    if (depth := queue.llen("thumbnails")) > 40:
        log("warning", "thumbnails are late", queue="thumbnails", depth=depth)
serve()
END
python_service thumbnailer <<'END'
import random, redis, time
from service import *
queue = redis.Redis("redis")
def say(text):
    emit(time.strftime("[%Y-%m-%d %H:%M:%S,000: INFO/MainProcess] ") + text)
@every(0.1)
def work():
    image = int(queue.brpop("thumbnails")[1])
    say(f"Task media.resize[{image}] received")
    if setting("HANG", ""):
        time.sleep(9999)
    say(f"Task media.resize[{image}] succeeded in {random.uniform(.02, .09):.3f}s")
serve()
END
steady 55
k label service uploads tier=public
set_in_pod "$(pod thumbnailer)" HANG=1
