"""What the Python services share: settings, a log, an HTTP server and an HTTP client."""

import http.client
import json
import os
import secrets
import signal
import threading
import time
import traceback
import urllib.parse
from collections.abc import Callable
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

Handler = Callable[[str], object]
ROUTES: dict[str, Handler] = {}
LEVELS = ["debug", "info", "warning", "error", "fatal"]


def setting(name: str, default: str | None = None) -> str:
    """Read again at each call: from this container's own file, the ConfigMap or the environment."""
    for folder in ("/tmp", "/etc/config"):
        try:
            return Path(folder, name).read_text().strip()
        except FileNotFoundError:
            continue
    return os.environ[name] if default is None else os.environ.get(name, default)


def emit(line: str) -> None:
    os.write(1, f"{line}\n".encode())  # One write, so that threads don't mix their lines.


def log(level: str, message: str, **fields: object) -> None:
    if LEVELS.index(level) < LEVELS.index(setting("LOG_LEVEL", "info")):
        return
    now, style = datetime.now(UTC), setting("LOG_FORMAT", "json")
    stamp = now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    record = {"time": stamp, "level": level, "msg": message, **fields}
    if style == "json":
        emit(json.dumps(record, separators=(",", ":"), default=str))
    elif style == "logfmt":
        emit(pairs(record))
    else:
        stamp = f"{now:%Y-%m-%d %H:%M:%S,%f}"[:-3]
        emit(f"{stamp} {level.upper()} {message} {pairs(fields)}".rstrip())


def pairs(fields: dict[str, object]) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text) if len(text.split()) != 1 or '"' in text else text

    return " ".join(f"{name}={quoted(str(value))}" for name, value in fields.items())


def log_exception(message: str, error: Exception, **fields: object) -> None:
    log("error", message, **fields, error=f"{type(error).__name__}: {str(error).strip()}")
    if setting("TRACEBACKS", ""):
        emit("".join(traceback.format_exception(error)).rstrip())


class Reply(Exception):
    """Ends a request with this status. No error is logged."""

    def __init__(self, status: int) -> None:
        self.status = status


class UpstreamError(Exception):
    """Ends a request with 502, or with 504 after a timeout."""


def call(url: str, method: str = "GET") -> bytes:
    parts = urllib.parse.urlsplit(url)
    timeout = float(setting("UPSTREAM_TIMEOUT", "5"))
    connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    try:
        connection.request(method, parts.path or "/")
        reply = connection.getresponse()
        body = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise UpstreamError(f"{method} {url}: {error}") from error
    finally:
        connection.close()
    if reply.status >= 400:
        raise UpstreamError(f"{method} {url}: {reply.status} {reply.reason}")
    return body


def route(start: str) -> Callable[[Handler], Handler]:
    """For requests that begin like `GET /orders/`. The handler gets the rest of the path."""

    def register(handler: Handler) -> Handler:
        ROUTES[start] = handler
        return handler

    return register


def every(seconds: float) -> Callable[[Callable[[], object]], None]:
    """Runs a function again and again in a thread of its own, and logs what it raises."""

    def repeat(task: Callable[[], object]) -> None:
        while True:
            time.sleep(seconds)
            try:
                task()
            except Exception as error:  # noqa: BLE001 - the task must run again
                log_exception(f"{task.__name__.replace('_', ' ')} failed", error)

    return lambda task: threading.Thread(target=repeat, args=[task], daemon=True).start()


def answer(method: str, path: str) -> tuple[int, object]:
    request = f"{method} {path}"
    start = max((start for start in ROUTES if request.startswith(start)), key=len, default=None)
    if start is None:
        return (200 if path == "/healthz" else 404), None
    try:
        return 200, ROUTES[start](request.removeprefix(start))
    except Reply as reply:
        return reply.status, None
    except UpstreamError as error:
        log_exception("upstream request failed", error, path=path)
        return (504 if isinstance(error.__cause__, TimeoutError) else 502), None
    except Exception as error:  # noqa: BLE001 - any failure is a 500
        log_exception("unhandled exception", error, path=path)
        return 500, None


class Requests(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        began = time.monotonic()
        status, result = answer(self.command, self.path)
        body = json.dumps(result, default=str).encode()
        if self.path != "/healthz":
            self.log_access(status, len(body), time.monotonic() - began)
        try:
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            log("warning", "client closed the connection", path=self.path)

    do_POST = do_GET

    def log_access(self, status: int, size: int, seconds: float) -> None:
        style = setting("ACCESS_LOG", "fields")
        if style == "common":
            stamp = f"{datetime.now(UTC):%d/%b/%Y:%H:%M:%S %z}"
            request = f'"{self.requestline}" {status} {size} {seconds:.3f}'
            emit(f"{self.client_address[0]} - - [{stamp}] {request}")
        elif style == "fields":
            fields = {"method": self.command, "path": self.path, "status": status}
            took = round(seconds * 1000)
            log("info", "request", **fields, duration_ms=took, request_id=secrets.token_hex(3))


def serve() -> None:
    # PID 1 ignores a signal that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    port = int(setting("PORT", "8080"))
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer((setting("BIND", "0.0.0.0"), port), Requests)
    log("info", "listening", port=port)
    server.serve_forever(poll_interval=60)
