"""The console's memory on a log that has one line of 15 MB."""

import json
from collections.abc import Callable, Iterator

from harness import MEGABYTE, Bench, Figure, megabytes
from log_data import KNOWN_FAILURES
from terminal import Terminal, terminal

LINE_BYTES = 15 * MEGABYTE
SOUGHT = "marzipan"


def around(filler: str) -> str:
    """A known failure a third of the way along, and the word to search for at two thirds."""
    third = filler * (LINE_BYTES // 3 // len(filler))
    return f"{third} {KNOWN_FAILURES[1]} {third} {SOUGHT} {third}"


FORMS: dict[str, Callable[[], str]] = {
    "plain": lambda: around("order 4711 was placed "),
    "JSON": lambda: json.dumps({"level": "error", "msg": around("order 4711 was placed, ")}),
    "colour-coded": lambda: around("\x1b[32morder 4711\x1b[0m was placed and paid for in full "),
}


def press(console: Terminal, keys: str, shown: str) -> None:
    console.press(keys)
    console.seconds_until(f"`{shown}`", lambda screen: shown in screen)


def long_line(bench: Bench) -> Iterator[Figure]:
    for form, line in FORMS.items():
        path = bench.scratch / "long.log"
        path.write_text(f"starting\n{line()}\nstopping\n")
        with terminal(bench, bench.klaxon, "replay", path) as console:
            press(console, "", "too many clients")
            press(console, "2w", "wrap")
            press(console, f"/{SOUGHT[:-2]}\r", SOUGHT)
            press(console, "\r", "not shown")
            work = f"One {form} line of 15 MB, wrapped, searched and opened: peak memory"
            yield Figure(work, megabytes(console.pid, "VmHWM"), "MB", at_most=100)
