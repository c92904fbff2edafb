# cause: one of the three geocoder replicas spends seconds in garbage collection on each request; the other two are quick
# object: pod/$NS/geocoder-1
# words: (?i)slow|latenc|garbage|\bgc\b|pause|takes|longer
# wait: 55
KIND=StatefulSet REPLICAS=3 PATCH='spec: {podManagementPolicy: Parallel}' python_service geocoder ACCESS_LOG=off <<'END'
import random, time
from service import *
@route("GET /places/")
def place(n):
    took = random.uniform(.01, .04) + float(setting("PAUSE", "0")) * random.uniform(.8, 1.3)
    time.sleep(took)
    if took > 1 and random.random() < .4:
        emit(f"[info][gc] Pause Full (Allocation Failure) 505M->498M(512M) {took * 950:.1f}ms")
    status = 404 if int(n) > 39 else 200
    emit(f"GET /places/{n} {status} {took * 1000:.3f} ms - 214")
    raise Reply(status)
serve()
END
ready; traffic http://geocoder:8080 'GET /places/*' 4; steady 50
k create configmap dashboard-links --from-literal=runbook=https://wiki.example/geocoder
set_in_pod geocoder-1 PAUSE=3
