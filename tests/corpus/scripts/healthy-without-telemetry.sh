# cause: none: the trace collector and the statsd agent were never installed; the services complain all the time and serve everything
# object: none
python_service recipes OTEL_EXPORTER_OTLP_ENDPOINT=http://otel-collector:4318 LOG_FORMAT=text TRACEBACKS=yes <<'END'
from service import *
route("GET /recipes/")(lambda _: [])
@every(5)
def export_spans():
    call(setting("OTEL_EXPORTER_OTLP_ENDPOINT") + "/v1/traces", "POST")
serve()
END
python_service menu <<'END'
from service import *
route("GET /menu/")(lambda n: len(call("http://recipes:8080/recipes/" + n)))
@every(4)
def flush():
    log("error", "statsd flush failed", error="dial tcp 127.0.0.1:8125: connect: connection refused")
serve()
END
ready; traffic http://menu:8080 'GET /menu/*' 2; steady 45
k scale deploy recipes --replicas 2; ready
