# cause: Deployment render was scaled from three replicas to one, which can't keep up: requests queue and are shed with 503
# object: deployment/$NS/render
# words: (?i)scal(ed|e|ing)|replicas|overload|capacity|saturat|queue.*full|\bshed
# wait: 45
REPLICAS=3 python_service render <<'END'
import threading, time
from service import Reply, log, route, serve
workers = threading.Semaphore(2)
@route("GET /pdf/")
def pdf(number):
    if not workers.acquire(timeout=3):
        log("warning", "no free render slot, request shed", slots=2)
        raise Reply(503)
    time.sleep(0.8)
    workers.release()
    return {"pages": 2}
serve()
END
ready; traffic http://render:8080 'GET /pdf/*' 4; steady 45
config templates FOOTER=Thanks
k scale deploy render --replicas 1
expect_log render 'request shed'
