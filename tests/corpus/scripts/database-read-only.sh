# cause: PostgreSQL was switched to read-only, so writes fail in the API, behind a gateway and nginx
# object: statefulset/$NS/postgres
# words: (?i)read.?only
postgres; redis; ready
REPLICAS=2 api
python_service gateway API_URL=http://api:8080 LOG_FORMAT=logfmt <<'END'
from service import call, route, serve, setting

for method in ("GET", "POST"):
    route(f"{method} /orders")(lambda _, method=method: len(call(setting("API_URL") + "/orders", method)))
serve()
END
web 's/api:8080/gateway:8080/'; ready
traffic http://web:8080 'GET /orders,POST /orders' 2; steady
sql 'ALTER SYSTEM SET default_transaction_read_only = on'
sql 'SELECT pg_reload_conf()'
expect_log postgres 'cannot execute INSERT in a read-only transaction'
expect_log web '" 502 '
