# cause: none: one run of a CronJob failed and the later ones passed, and an import passed on its third pod
# object: none
# wait: 70
redis; ready
k apply -f - <<'END'
apiVersion: batch/v1
kind: CronJob
metadata: {name: exchange-rates}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata: {labels: {app: exchange-rates}}
        spec:
          restartPolicy: Never
          containers:
            - name: fetch
              image: lab.test/redis:1
              command: [sh, -c, "[ $(redis-cli -h redis incr runs) -gt 1 ] || { echo 'ERROR: the bank answered 503 Service Unavailable'; exit 22; }; echo stored 31 rates"]
---
apiVersion: batch/v1
kind: Job
metadata: {name: import-stores}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: import
          image: lab.test/redis:1
          command: [sh, -c, "[ $(redis-cli -h redis incr tries) -gt 2 ] || { echo 'FATAL: the source file is still being written'; exit 1; }; echo imported 212 stores"]
END
k wait job/import-stores --for condition=Complete --timeout=240s
expect_log exchange-rates 'stored 31'
sleep $(((80 - 10#$(date +%S)) % 60))
