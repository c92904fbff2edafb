# cause: none: about one call in seventy to the weather feed has always failed; trips retries and all its users get an answer
# object: none
python_service weather ACCESS_LOG=common LOG_FORMAT=logfmt <<'END'
import itertools
from service import *
count = itertools.count()
@route("GET /forecast")
def forecast(_):
    if next(count) % 70 == 9:
        log("error", "station read failed", error="connection reset by peer")
        raise Reply(503)
serve()
END
config trips UNITS=metric
python_service trips <<'END'
from service import *
@route("GET /trips/")
def trip(_):
    try:
        call("http://weather:8080/forecast")
    except UpstreamError as error:
        log("warning", "retrying", attempt=1, error=str(error))
        call("http://weather:8080/forecast")
serve()
END
ready; traffic http://trips:8080 'GET /trips/*' 4; steady 55
config trips SUPPORT_EMAIL=help@trips.example
