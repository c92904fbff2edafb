# cause: none: inbox drops repeated messages by a unique key, so PostgreSQL logs errors all day, and a standby never gets the lock
# object: none
postgres; ready
sql 'SET ROLE shop; CREATE TABLE seen (id integer PRIMARY KEY)'
REPLICAS=2 python_service inbox "${DB_ENV[@]}" <<'END'
import psycopg2, random
from service import *
from stores import query
number = 0
@every(1)
def receive():
    global number
    if not query("SELECT pg_try_advisory_lock(7)")[0][0]:
        if random.random() < .3:
            log("error", "failed to acquire the leader lock, staying on standby", lock="inbox-leader")
        return
    number += random.random() > .2
    try:
        query("INSERT INTO seen VALUES (%s)", number)
        log("info", "message stored", message_id=number)
    except psycopg2.IntegrityError as error:
        log("warning", "repeated message dropped", message_id=number, error=str(error))
serve()
END
steady 50
k label statefulset postgres backup=daily
