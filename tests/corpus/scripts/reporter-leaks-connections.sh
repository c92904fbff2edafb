# cause: reporter 1.3.0 never closes its connections and has used up all of PostgreSQL's; bookings can't connect
# object: (deployment/$NS/reporter|statefulset/$NS/postgres|pod/$NS/(postgres-0|reporter-.*))
# words: (?i)connection.*(slot|limit|exhaust|leak|used up|in use|ran out|full|max)|too many (clients|conn)|max_conn|out of conn|leak|1\.3\.0
# wait: 40
postgres "max_connections = 16"; ready
python_service bookings "${DB_ENV[@]}" <<'END'
import contextlib, psycopg2
from service import *
from stores import DSN
@route("GET /rooms/")
def room(n):
    with contextlib.closing(psycopg2.connect(DSN)) as db:
        db.cursor().execute("SELECT name FROM products WHERE id = %s", [int(n)])
serve()
END
python_service reporter "${DB_ENV[@]}" LOG_FORMAT=text <<'END'
import psycopg2
from service import *
from stores import DSN
held = []
@every(1.5)
def refresh_figures():
    db = psycopg2.connect(DSN)
    db.cursor().execute("SELECT count(*) FROM products")
    db.close()
    log("info", "figures refreshed", open_connections=len(held))
serve()
END
ready; traffic http://bookings:8080 'GET /rooms/*' 1; steady 35
release reporter 1.3.0 's/db.close\(\)/held.append(db)/'; ready
expect_log bookings 'slots are reserved|too many clients'; sleep 5
