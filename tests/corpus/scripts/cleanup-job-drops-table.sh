# cause: Job tidy-tables completed, but its pattern also matched the live table products, which it dropped; menu now fails on every read
# object: (job/$NS/tidy-tables|pod/$NS/tidy-tables-.*|statefulset/$NS/postgres|pod/$NS/postgres-0)
# words: (?i)drop|does ?n.t exist|does not exist|undefined ?table|missing (table|relation)|(table|relation).*(missing|gone)|schema|tidy-tables
# wait: 40
postgres; ready
sql 'CREATE TABLE products_old (id int)'
python_service menu DB_PASSWORD=@db-auth/password DB_HOST=postgres REDIS_URL=redis://unused <<'END'
from service import every, log, route, serve
from stores import query
route("GET /dishes/")(lambda number: query("SELECT name FROM products WHERE id = %s", number))
every(16)(lambda: log("warning", "allergen list is incomplete", dish=7))
serve()
END
ready; traffic http://menu:8080 'GET /dishes/*' 2; steady 40
k apply -f - <<'END'
apiVersion: batch/v1
kind: Job
metadata: {name: tidy-tables}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: tidy
          image: lab.test/python:1
          env: [{name: PGPASSWORD, valueFrom: {secretKeyRef: {name: db-auth, key: password}}}]
          command:
            - python3
            - -c
            - |
              import psycopg2
              db = psycopg2.connect(host="postgres", dbname="shop", user="shop"); db.autocommit = True
              cursor = db.cursor()
              cursor.execute("SELECT tablename FROM pg_tables WHERE tablename LIKE 'products%'")
              for (table,) in cursor.fetchall():
                  cursor.execute(f"DROP TABLE {table}")
                  print("dropped table", table)
END
expect_log menu 'does not exist'
