"""The console's memory on a log that has one line of 15 MB."""

import json
from collections.abc import Callable, Iterator
from functools import partial

from harness import MEGABYTE, Bench, Figure, megabytes
from log_data import KNOWN_FAILURES
from terminal import Terminal, terminal

LINE_BYTES = 15 * MEGABYTE
SOUGHT = "marzipan"


def around(filler: str, message: str) -> str:
    """The message a third of the way along, and the word to search for at two thirds."""
    third = filler * (LINE_BYTES // 3 // len(filler))
    return f"{third} {message} {third} {SOUGHT} {third}"


FORMS: dict[str, Callable[[str], str]] = {
    "plain": partial(around, "order 4711 was placed "),
    "JSON": lambda message: json.dumps({"level": "info", "msg": around("order, ", message)}),
    "colour-coded": partial(around, "\x1b[32morder 4711\x1b[0m was placed and paid for in full "),
}


def press(console: Terminal, keys: str, shown: str) -> None:
    console.press(keys)
    console.seconds_until(f"`{shown}`", lambda screen: shown in screen)


def peak(bench: Bench, line: str, finding: str, page: str) -> float:
    path = bench.scratch / "long.log"
    path.write_text(f"starting\n{line}\nstopping\n")
    with terminal(bench, bench.klaxon, "replay", path) as console:
        press(console, "", finding)
        press(console, "2w", "wrap")
        press(console, f"/{SOUGHT[:-2]}\r", SOUGHT)
        press(console, "\r", page)
        return megabytes(console.pid, "VmHWM")


def long_line(bench: Bench) -> Iterator[Figure]:
    for form, line in FORMS.items():
        # Enter opens the finding of a line that has one, and else the line itself.
        peaks = [
            peak(bench, line(KNOWN_FAILURES[1]), "too many clients", "Why it ranks"),
            peak(bench, line("all is well"), "stopping", "not shown"),
        ]
        work = f"One {form} line of 15 MB, wrapped, searched and opened: peak memory"
        yield Figure(work, max(peaks), "MB", at_most=100)
