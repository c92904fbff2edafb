"""Connections to PostgreSQL and Redis. Their settings are read once, at the start."""

import queue
from typing import Any

import psycopg2
import redis
from service import setting

DSN = psycopg2.extensions.make_dsn(
    host=setting("DB_HOST"),
    port=setting("DB_PORT", "5432"),
    dbname=setting("DB_NAME", "shop"),
    user=setting("DB_USER", "shop"),
    password=setting("DB_PASSWORD"),
    connect_timeout=3,
    tcp_user_timeout=5000,
    options=f"-c statement_timeout={int(setting('DB_TIMEOUT_MS', '4000'))}",
)
POOL_SIZE = int(setting("DB_POOL_SIZE", "4"))
# A free place in the pool holds None until a connection is needed.
pool: queue.LifoQueue[psycopg2.extensions.connection | None] = queue.LifoQueue()
for _ in range(POOL_SIZE):
    pool.put(None)

cache = redis.Redis.from_url(setting("REDIS_URL"), socket_timeout=4, socket_connect_timeout=2)


def query(statement: str, *values: object) -> list[tuple[Any, ...]]:
    try:
        connection = pool.get(timeout=3)
    except queue.Empty:
        raise TimeoutError(f"all {POOL_SIZE} database connections are in use") from None
    try:
        if connection is None or connection.closed:
            connection = psycopg2.connect(DSN)
            connection.autocommit = True
        with connection.cursor() as cursor:
            cursor.execute(statement, values)
            return cursor.fetchall() if cursor.description else []
    finally:
        pool.put(connection)
