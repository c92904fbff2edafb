# cause: none: exports always take seconds and long polls end in a timeout by design; PostgreSQL logs the slow statements
# object: none
postgres "log_min_duration_statement = 1000"; ready
python_service insights "${DB_ENV[@]}" DB_POOL_SIZE=12 DB_TIMEOUT_MS=20000 LOG_FORMAT=logfmt <<'END'
import random, time
from service import *
from stores import query
route("GET /tiles/")(lambda _: query("SELECT count(*) FROM products"))
@route("GET /export")
def export(_):
    query("SELECT sum(cents), (SELECT pg_sleep(%s)) FROM products", round(random.uniform(2, 4), 1))
    log("warning", "slow request", path="/export")
@route("GET /updates")
def updates(_):
    time.sleep(8)
    log("info", "long poll timed out with no updates")
serve()
END
ready; traffic http://insights:8080 'GET /tiles/*,GET /tiles/*,GET /tiles/*,GET /tiles/*,GET /export,GET /updates' 2; steady 55
