# cause: Job migrate adds a NOT NULL column to a table that has rows, and has used up its retries
# object: job/$NS/migrate
# words: (?i)fail|back.?off|null
# wait: 15
shop; steady 30
k apply -f - <<'END'
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: lab.test/postgres:1
          command: [psql, -h, postgres, -U, shop, -c, ALTER TABLE orders ADD COLUMN customer integer NOT NULL]
          env: [{name: PGPASSWORD, valueFrom: {secretKeyRef: {name: db-auth, key: password}}}]
END
k wait job/migrate --for condition=Failed --timeout=240s
k logs job/migrate | grep 'contains null values'
