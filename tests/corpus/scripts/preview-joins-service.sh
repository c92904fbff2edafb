# cause: Deployment profiles-preview carries the label that Service profiles selects, so it gets half of the real traffic and fails it
# object: (deployment/$NS/profiles-preview|pod/$NS/profiles-preview-.*|service/$NS/profiles)
# words: (?i)select|label|preview.*(5\d\d|5xx|fail|error|traffic|new|fixture)|(two|another|other|second|different) (workload|deployment)
# wait: 45
python_service profiles DATASET=live ACCESS_LOG=common LOG_FORMAT=text <<'END'
from service import *
@route("GET /people/")
def person(n):
    if setting("DATASET") != "live":
        raise LookupError(f"tenant {n} is not in the preview fixtures")
serve()
END
web s/api:8080/profiles:8080/; ready; traffic http://web:8080 'GET /people/*,GET /people/*,GET /people/*,GET /favicon.ico' 3; steady 45
k apply -f - <<END
apiVersion: apps/v1
kind: Deployment
metadata: {name: profiles-preview}
spec:
  selector: {matchLabels: {app: profiles, track: preview}}
  template:
    metadata: {labels: {app: profiles, track: preview}}
    spec:
      containers:
        - name: profiles
          image: lab.test/$NS/profiles:1.0.0
          command: [python3, -u, /app/main.py]
          env: [{name: DATASET, value: fixtures}, {name: ACCESS_LOG, value: common}, {name: LOG_FORMAT, value: text}]
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, timeoutSeconds: 5, periodSeconds: 5}
END
ready; expect_log web '" 500 '
