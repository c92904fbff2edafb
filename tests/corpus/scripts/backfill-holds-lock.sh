# cause: Job backfill took an exclusive lock on the orders table and keeps it; the API's statements wait and time out
# object: (job/$NS/backfill|pod/$NS/backfill-.*|statefulset/$NS/postgres|pod/$NS/postgres-0)
# words: (?i)\block|\bblock|statement.timeout|(quer|statement).*(time.?out|timed out|cancel)
# wait: 40
postgres "log_lock_waits = on" "log_line_prefix = '%m [%p] %u@%d app=%a '"; ready
config billing LOG_FORMAT=logfmt
python_service billing "${DB_ENV[@]}" <<'END'
from service import *
from stores import query
route("GET /invoices")(lambda _: query("SELECT id, cents FROM orders ORDER BY id DESC LIMIT 5"))
route("GET /plans/")(lambda n: query("SELECT name FROM products WHERE id = %s", int(n)))
@every(17)
def warn():
    log("warning", "the v1 invoice format is deprecated", client="old-portal")
serve()
END
ready; traffic http://billing:8080 'GET /invoices,GET /plans/*' 1.5; steady 25
k annotate deploy billing owner=payments-team; sleep 20
k apply -f - <<END
apiVersion: batch/v1
kind: Job
metadata: {name: backfill}
spec:
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: backfill
          image: lab.test/postgres:1
          command: [psql, -e, -h, postgres, -U, shop, -c, BEGIN, -c, "ALTER TABLE orders ADD COLUMN region text", -c, "SELECT pg_sleep(1800)"]
          env: [{name: PGAPPNAME, value: backfill}, {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: db-auth, key: password}}}]
END
expect_log postgres 'still waiting for'
