# cause: none: ledger crashed and the worker logged errors until the database came up; all has been well since
# object: none
# wait: 120
k create secret generic db-auth --from-literal=password=first-password
python_service ledger "${DB_ENV[@]}" <<'END'
from service import every, log, serve
from stores import query

query("SELECT 1")


@every(3)
def add_up():
    log("info", "ledger balanced", cents=query("SELECT sum(cents) FROM orders")[0][0])


serve()
END
worker
expect_event 'BackOff.*ledger'
expect_log worker 'process orders failed'
postgres; redis; api; web; ready
traffic; ready
