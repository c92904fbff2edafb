# cause: Job settle has an activeDeadlineSeconds of 30, far too short for its 200 batches, and was killed part of the way
# object: job/$NS/settle
# words: (?i)deadline|ran (too long|out of time)|time limit|timed out
# wait: 15
python_service statements LOG_FORMAT=logfmt <<'END'
from service import every, log, route, serve
route("GET /statements/")(lambda number: [])
every(8)(lambda: log("error", "font not found, using the default", font="Ledger Sans"))
serve()
END
ready; traffic http://statements:8080 'GET /statements/*' 1
k create job fetch-rates --image lab.test/busybox:1 -- echo 'fetched 31 rates'
k apply -f - <<'END'
apiVersion: batch/v1
kind: Job
metadata: {name: settle}
spec:
  activeDeadlineSeconds: 30
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 2
      containers: [{name: settle, image: lab.test/busybox:1, command: [sh, -c, 'for n in $(seq 200); do echo "settled batch $n of 200"; sleep 2; done']}]
END
expect_event DeadlineExceeded
