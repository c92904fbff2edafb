# cause: thumbnails never closes the files that it opens, and has reached its limit of open files; it answers 500 behind gallery
# object: (deployment/$NS/thumbnails|pod/$NS/thumbnails-.*)
# words: (?i)open files|descriptor|EMFILE|Errno 24|\bfds?\b|ulimit
# wait: 35
python_service thumbnails <<'END'
import os, resource, time
import service
from service import emit, route, serve
service.setting = lambda name, default=None: {"ACCESS_LOG": "common", "LOG_FORMAT": "text"}.get(name, default)
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
@route("GET /thumb/")
def thumb(number):
    with open("/app/service.py"), open("/app/stores.py"), open("/app/main.py"), open("/app/main.py"):
        os.open(f"/tmp/thumb-{number}.jpg", os.O_CREAT | os.O_WRONLY)
    return {"bytes": 4096}
serve()
END
python_service gallery <<'END'
from service import call, every, log, route, serve
route("GET /photos/")(lambda number: call(f"http://thumbnails:8080/thumb/{number}"))
every(19)(lambda: log("error", "usage report was not accepted", endpoint="stats.example", retry_in="19s"))
serve()
END
ready; traffic http://gallery:8080 'GET /photos/*' 2; steady 45
expect_log thumbnails 'Too many open files'
