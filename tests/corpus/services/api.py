"""The shop's API: products through the cache, and orders in the database and on the queue."""

import json

from service import Reply, call, route, serve, setting
from stores import cache, query


@route("GET /products/")
def product(number: str) -> object:
    if cached := cache.get(f"product:{number}"):
        return json.loads(cached)
    rows = query("SELECT name, cents FROM products WHERE id = %s", int(number))
    if not rows:
        raise Reply(404)
    cache.set(f"product:{number}", json.dumps(rows[0]), ex=int(setting("CACHE_SECONDS", "20")))
    return rows[0]


@route("GET /orders")
def recent_orders(_: str) -> object:
    return query("SELECT id, cents, state FROM orders ORDER BY id DESC LIMIT 5")


@route("POST /orders")
def place_order(_: str) -> object:
    pricing = setting("PRICING_URL", "")
    cents = json.loads(call(f"{pricing}/quote"))["cents"] if pricing else 1000
    [(order,)] = query("INSERT INTO orders (cents) VALUES (%s) RETURNING id", cents)
    cache.lpush(setting("QUEUE", "orders"), order)
    return {"order": order}


serve()
