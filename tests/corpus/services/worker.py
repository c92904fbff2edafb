"""Takes orders off the queue, tells NOTIFY_URL of each, and marks it as shipped."""

import time

from service import call, every, log, serve, setting
from stores import cache, query


@every(0.5)
def process_orders() -> None:
    name = setting("QUEUE", "orders")
    while job := cache.brpop(name, timeout=2):
        began, order = time.monotonic(), int(job[1])
        if url := setting("NOTIFY_URL", ""):
            call(url, "POST")
        query("UPDATE orders SET state = 'shipped' WHERE id = %s", order)
        took = round((time.monotonic() - began) * 1000)
        log("info", "order shipped", order=order, duration_ms=took, backlog=cache.llen(name))


serve()
