# cause: none: the notifier always fails to reach a few customers' endpoints, and says so with tracebacks
# object: none
# wait: 90
python_service notifier TRACEBACKS=yes LOG_FORMAT=text <<'END'
import random

from service import UpstreamError, call, log, log_exception, route, serve

GONE = ["http://hooks.closed-down.example/in", "http://crm.outside.test:81/in"]


@route("POST /events")
def deliver(_):
    if random.random() > 0.15:
        log("info", "webhook delivered", customer=random.randint(1, 90))
        return
    try:
        call(random.choice(GONE), "POST")
    except UpstreamError as error:
        log_exception("webhook not delivered, will retry in an hour", error)


serve()
END
postgres; redis; ready
api; worker NOTIFY_URL=http://notifier:8080/events; web; ready
traffic http://web:8080 'GET /orders,POST /orders' 2; ready
expect_log notifier 'webhook not delivered'
