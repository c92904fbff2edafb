# cause: none: a log shipper and an alert router quote other systems' errors, crashes and timeouts in their own routine lines
# object: none
# wait: 40
KIND=DaemonSet NODE=lab-node-2 python_service shipper <<'END'
import random
from service import every, log, serve
SAMPLES = ["FATAL: password authentication failed for user \"kiosk\"", "java.lang.OutOfMemoryError: Java heap space", "dial tcp 192.0.2.7:5432: connect: connection refused", "panic: runtime error: index out of range"]
every(2)(lambda: log("info", "forwarded record", source=f"store-{random.randint(1, 90)}", sample=random.choice(SAMPLES), errors=0, failed=0))
serve()
END
python_service alerts LOG_FORMAT=logfmt <<'END'
import random
from service import log, route, serve
@route("POST /alerts/")
def alert(_):
    log("info", "notification sent", alert=random.choice(["DiskFull", "CrashLoopBackOff", "HighErrorRate", "CertificateExpired"]), severity="critical", tenant=random.randint(1, 30))
route("GET /errors/")(lambda number: {"count": 500})
serve()
END
ready; traffic http://alerts:8080 'POST /alerts/*,GET /errors/500,GET /errors/503' 2; steady 40
