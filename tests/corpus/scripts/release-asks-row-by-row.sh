# cause: listings 2.4.0 asks photos once for each row, so a page takes 2 s and not 60 ms; nothing fails
# object: deployment/$NS/listings
# words: (?i)2\.4\.0|release|rollout|rolled|new (image|version|revision)|slow|latenc
# wait: 50
python_service photos ACCESS_LOG=off <<'END'
import time
from service import *
route("GET /photos")(lambda _: time.sleep(.05))
@every(10)
def stats():
    log("info", "cache swept", kept=812)
serve()
END
python_service listings PHOTOS_URL=http://photos:8080/photos LOG_FORMAT=logfmt <<'END'
from service import *
@route("GET /homes/")
def homes(n):
    if n == "13":
        log("error", "listing has no address", listing=n)
    for _ in range(1):
        call(setting("PHOTOS_URL"))
serve()
END
web s/api:8080/listings:8080/; ready; traffic http://web:8080 'GET /homes/*' 1; steady 55
release listings 2.4.0 's/range\(1\)/range(36)/'; ready
