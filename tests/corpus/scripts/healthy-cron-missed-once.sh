# cause: none: one run of a CronJob failed and its pod is kept; the next run passed. Someone's debug pod also ended with an error
# object: none
# wait: 15
config sync SOURCE=down
python_service prices <<'END'
from service import route, serve
route("GET /prices/")(lambda number: 199)
serve()
END
ready; traffic http://prices:8080 'GET /prices/*' 1
k run tmp-shell --image lab.test/busybox:1 --restart Never -- sh -c 'curl prices:8080'
k apply -f - <<'END'
apiVersion: batch/v1
kind: CronJob
metadata: {name: sync}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          volumes: [{name: source, configMap: {name: sync-config}}]
          containers:
            - name: sync
              image: lab.test/busybox:1
              volumeMounts: [{name: source, mountPath: /source}]
              command: [sh, -c, 'grep -q up /source/SOURCE || { echo "ERROR supplier feed answered 503"; exit 1; }; echo "synced 412 prices"']
END
expect_event BackoffLimitExceeded
config sync SOURCE=up
expect_event 'Job completed'
