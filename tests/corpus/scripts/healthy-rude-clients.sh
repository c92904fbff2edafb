# cause: none: scanners and careless clients make nginx and PostgreSQL log errors all the time
# object: none
# wait: 90
shop
python_service importer "${DB_ENV[@]}" LOG_FORMAT=logfmt <<'END'
import contextlib
import socket

import psycopg2
from service import UpstreamError, call, every, log, serve
from stores import query


@every(3)
def import_order():
    try:
        query("INSERT INTO orders (id, cents) VALUES (-1, 100)")
    except psycopg2.IntegrityError:
        log("info", "order is already there")


@every(4)
def scan():
    for path in ("/static/wp-login.php", "/static/.env"):
        with contextlib.suppress(UpstreamError):
            call("http://web:8080" + path)
    for address in (("web", 8080), ("postgres", 5432)):
        with socket.create_connection(address) as connection:
            connection.sendall(b"\x16\x03\x01\x02\x00\x01\x00\x01")


serve()
END
ready
expect_log postgres 'duplicate key value'
expect_log web '\[error\].*wp-login'
