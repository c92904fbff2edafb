"""The users: a steady load that doesn't slow down when the answers do. It logs none of them."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

from service import UpstreamError, call, every, serve, setting

users = ThreadPoolExecutor(48)


def visit(request: str) -> None:
    method, path = request.split()
    with contextlib.suppress(UpstreamError):
        call(setting("TARGET") + path.replace("*", str(random.randint(1, 42))), method)


@every(1 / float(setting("RATE", "3")))
def send_request() -> None:
    users.submit(visit, random.choice(setting("REQUESTS").split(",")))


serve()
