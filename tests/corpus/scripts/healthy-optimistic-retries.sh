# cause: none: two writers collide in PostgreSQL all the time, which logs serialization errors; each transaction passes on a retry
# object: none
# wait: 40
postgres; ready
python_service wallet DB_PASSWORD=@db-auth/password LOG_FORMAT=text TRACEBACKS=yes <<'END'
import random, threading, psycopg2
from service import log, log_exception, route, serve, setting
one, two = (psycopg2.connect(host="postgres", dbname="shop", user="shop", password=setting("DB_PASSWORD")) for _ in "ab")
one.set_session(isolation_level="REPEATABLE READ")
two.autocommit = True
lock = threading.Lock()
@route("POST /credit/")
def credit(number):
    update = "UPDATE products SET cents = cents + 1 WHERE id = 1"
    with lock:
        for attempt in (1, 2):
            try:
                with one, one.cursor() as cursor:
                    cursor.execute("SELECT cents FROM products WHERE id = 1")
                    if attempt == 1 and random.random() < 0.15:
                        two.cursor().execute(update)
                    cursor.execute(update)
                return log("info", "credited", wallet=number, attempt=attempt)
            except psycopg2.errors.SerializationFailure as error:
                log_exception("transaction aborted, retrying", error, attempt=attempt)
serve()
END
ready; traffic http://wallet:8080 'POST /credit/*'; steady 45
