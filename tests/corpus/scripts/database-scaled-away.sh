# cause: StatefulSet postgres was scaled to zero; the API and the worker can't connect
# object: statefulset/$NS/postgres
# words: (?i)scaled|zero|no (pods|replicas|endpoints)
shop; steady
k scale statefulset postgres --replicas 0
expect_log api 'Connection refused'
