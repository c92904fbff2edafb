"""Figures, and the measuring of processes."""

import multiprocessing
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
MEGABYTE = 1_000_000


class Unmeasured(Exception):
    """Something kept a row from being measured."""


@dataclass(frozen=True)
class Figure:
    """With a peer, the limits bound the ratio of the two values. Without one, klaxon's own value."""

    work: str
    value: float
    unit: str
    peer: tuple[str, float] | None = None
    at_most: float | None = None
    at_least: float | None = None

    def judged(self) -> float:
        return self.value / self.peer[1] if self.peer else self.value

    def is_met(self) -> bool | None:
        if self.at_most is not None:
            return self.judged() <= self.at_most
        return None if self.at_least is None else self.judged() >= self.at_least

    def amount(self, value: float) -> str:
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"

    def row(self) -> str:
        peer = f"{self.peer[0]} {self.amount(self.peer[1])}" if self.peer else ""
        ratio = f"{self.judged():.2f}" if self.peer else ""
        sign, limit = ("≥", self.at_least) if self.at_most is None else ("≤", self.at_most)
        target = (
            "" if limit is None else f"{sign} {f'{limit:.2f}' if self.peer else self.amount(limit)}"
        )
        verdict = {True: "met", False: "MISSED", None: ""}[self.is_met()]
        return (
            f"| {self.work} | {self.amount(self.value)} | {peer} | {ratio} | {target} | {verdict} |"
        )


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_megabytes: float
    stdout: bytes


@dataclass(frozen=True)
class Bench:
    klaxon: Path
    peers: Path
    scratch: Path
    soak_minutes: float
    real_bundles: list[Path]

    def peer(self, name: str) -> str:
        found = shutil.which(name, path=f"{self.peers}:{os.environ['PATH']}")
        if found is None:
            raise Unmeasured(f"{name} is not installed; --help says how to get it")
        return found

    def environment(self) -> dict[str, str]:
        """An empty home, so that nobody's settings count, and only the lab's kubeconfig."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch),
            "TMPDIR": str(self.scratch),
            "KUBECONFIG": str(self.scratch / "lab/kubeconfig"),
            "USER": "bench",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
        }

    def run(self, *argv: str | Path) -> Finished:
        """Runs a program to its end. Exit code 1 is how klaxon and ripgrep report what they found."""
        started = time.perf_counter()
        with subprocess.Popen(
            argv, env=self.environment(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as child:
            assert child.stdout is not None
            stdout = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            raise Unmeasured(f"{argv[0]} exited with {child.returncode}")
        return Finished(time.perf_counter() - started, usage.ru_maxrss * 1024 / MEGABYTE, stdout)


def median_seconds(runs: Iterable[Finished]) -> float:
    return statistics.median(run.seconds for run in runs)


def megabytes(pid: int, field: str) -> float:
    """`VmRSS` is a process's memory now, and `VmHWM` its peak."""
    found = re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    if found is None:
        raise Unmeasured("the program ended early")
    return int(found[1]) * 1024 / MEGABYTE


def cpu_percent(pid: int, seconds: float) -> float:
    """Of one core, over the coming seconds."""

    def used() -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(seconds)
    return 100 * (used() - before) / seconds


def wait_until(what: str, holds: Callable[[], bool], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise Unmeasured(f"timed out waiting until {what}")
        time.sleep(0.5)


def generated(name: str, write: Callable[[Path], None]) -> Path:
    """A generated input, made in a child process so that this one stays small: a program's peak
    memory, as the kernel reports it, starts from its parent's."""
    path = CACHE / "klaxon-bench" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        child = multiprocessing.Process(target=write, args=(unfinished,))
        child.start()
        child.join()
        if child.exitcode != 0:
            raise Unmeasured(f"{path} could not be written")
        unfinished.rename(path)
    return path


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}, {memory:.0f} GiB"
