# cause: one of auth's two replicas has a clock ten minutes ahead, and rejects every fresh token as expired; the other is well
# object: pod/$NS/auth-1
# words: (?i)clock|skew|expired|one (replica|pod)|1 of 2|only (one|this)|unlike|other (replica|pod)|sibling|peer|401
# wait: 50
KIND=StatefulSet REPLICAS=2 python_service auth <<'END'
import time
from service import Reply, emit, route, serve, setting
import service
def now():
    return time.time() + int(setting("DRIFT", "0"))
def say(level, text):
    emit(f"{level}{time.strftime('%m%d %H:%M:%S', time.gmtime(now()))}.{int(now() % 1 * 1e6):06}       1 verify.go:{88 if level == 'E' else 41}] {text}")
service.Requests.log_access = lambda self, status, size, seconds: say("I", f'"HTTP" verb="GET" URI="/verify" latency="{seconds * 1000:.1f}ms" resp={status}')
@route("GET /verify/")
def verify(expiry):
    if now() > int(expiry):
        say("E", f'"Unable to authenticate the request" err="token is expired by {now() - int(expiry):.0f}s"')
        raise Reply(401)
serve()
END
python_service inbox <<'END'
import time
from service import call, every, log, route, serve
route("GET /mail/")(lambda _: call(f"http://auth:8080/verify/{int(time.time()) + 300}"))
every(14)(lambda: log("warning", "mailbox is near its quota", mailbox=12))
serve()
END
ready; traffic http://inbox:8080 'GET /mail/*'; steady 45
config inbox-theme COLOUR=teal
set_in_pod auth-1 DRIFT=600
expect_log auth 'token is expired'
