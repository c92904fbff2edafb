# cause: the integer sequence behind orders.id in PostgreSQL reached its maximum, so every new booking fails while reads work
# object: (statefulset/$NS/postgres|pod/$NS/postgres-0)
# words: (?i)sequence|nextval|maximum value|orders_id_seq|(ids?|integer).*(exhaust|overflow|run out)
# wait: 40
postgres; ready
python_service bookings DB_PASSWORD=@db-auth/password DB_HOST=postgres REDIS_URL=redis://unused LOG_FORMAT=text TRACEBACKS=yes <<'END'
from service import every, log, route, serve
from stores import query
route("GET /bookings")(lambda _: query("SELECT id FROM orders ORDER BY id DESC LIMIT 3"))
route("POST /bookings")(lambda _: query("INSERT INTO orders (cents) VALUES (900) RETURNING id"))
every(13)(lambda: log("warning", "client uses a deprecated API version", version="2019-04"))
serve()
END
ready; traffic http://bookings:8080 'GET /bookings,POST /bookings'; steady 40
k label deploy bookings cost-centre=travel
sql "SELECT setval('orders_id_seq', 2147483644)"
expect_log bookings 'maximum value'
