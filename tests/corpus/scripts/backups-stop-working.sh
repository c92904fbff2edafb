# cause: CronJob backup dumps as a role that may not read the new table payouts, so every run now fails
# object: cronjob/$NS/backup|job/$NS/backup-.*
# words: (?i)permission|denied|privilege|payouts|grant
# severity: warning
# wait: 65
postgres; ready
k apply -f - <<'END'
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata: {labels: {app: backup}}
        spec:
          restartPolicy: Never
          containers:
            - name: dump
              image: lab.test/postgres:1
              command: [sh, -ec, "echo starting the backup; /usr/lib/postgresql/15/bin/pg_dump -h postgres -U shop -f /tmp/dump shop; echo backup complete"]
              env: [{name: PGPASSWORD, valueFrom: {secretKeyRef: {name: db-auth, key: password}}}]
END
expect_log backup 'backup complete'
sql 'CREATE TABLE payouts (id integer)'
expect_log backup 'permission denied'
