# cause: Deployment quotes-canary joined Service quotes with a build that divides by zero; about half of the requests fail while the stable pod is well
# object: (deployment/$NS/quotes-canary|pod/$NS/quotes-canary-.*)
# words: (?i)canary|division|ZeroDivision|1\.1\.0
# wait: 45
python_service quotes LOG_FORMAT=text TRACEBACKS=yes ACCESS_LOG=common <<'END'
from service import every, log, route, serve
INSTALMENTS = 12
route("GET /quotes/")(lambda number: {"monthly": int(number) * 100 / INSTALMENTS})
every(15)(lambda: log("error", "postcode table is out of date, using last good copy"))
serve()
END
web s/api:8080/quotes:8080/; ready; traffic http://web:8080 'GET /quotes/*'; steady 40
sed -i 's/INSTALMENTS = 12/INSTALMENTS = 0/' "$WORK/quotes/app/main.py"; build quotes 1.1.0
k apply -f - <<END
apiVersion: apps/v1
kind: Deployment
metadata: {name: quotes-canary}
spec:
  selector: {matchLabels: {app: quotes, track: canary}}
  template:
    metadata: {labels: {app: quotes, track: canary}}
    spec:
      terminationGracePeriodSeconds: 3
      enableServiceLinks: false
      containers:
        - name: quotes
          image: lab.test/$NS/quotes:1.1.0
          command: [python3, -u, /app/main.py]
          env: [{name: LOG_FORMAT, value: text}, {name: TRACEBACKS, value: "yes"}, {name: ACCESS_LOG, value: common}]
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, timeoutSeconds: 5, periodSeconds: 5}
END
expect_log quotes ZeroDivision
