"""`scan` of whole bundles: a generated must-gather, and any real ones that were named."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import log_data
import must_gather_data
from file_rows import scan_of
from harness import MEGABYTE, Bench, Figure, Finished, Unmeasured, generated, median_seconds

RUNS = 5


def beside_ripgrep(
    bench: Bench, name: str, path: Path, scan: Callable[[Bench, Path], Finished]
) -> Iterator[Figure]:
    literals = bench.scratch / "literals"
    literals.write_text("\n".join(log_data.literals(160)))
    ripgrep = partial(bench.run, bench.peer("rg"), "-c", "-F", "-f", literals, path)
    ripgrep()  # Brings the input into the page cache.
    ours, theirs = zip(*[(scan(bench, path), ripgrep()) for _ in range(RUNS)], strict=True)
    sizes = [file.stat().st_size for file in path.rglob("*") if file.is_file()]
    yield Figure(
        f"`scan` of {name}, {sum(sizes) / MEGABYTE:,.0f} MB in {len(sizes):,} files",
        median_seconds(ours),
        "s",
        ("ripgrep", median_seconds(theirs)),
        at_most=8,
    )
    peak = max(run.peak_megabytes for run in ours)
    yield Figure("The same: peak memory", peak, "MB", at_most=150)


def scan_of_real(bench: Bench, path: Path) -> Finished:
    """Nothing was planted in it, so a scan counts if it read pods and lines."""
    finished = bench.run(bench.klaxon, "scan", "--format", "json", path)
    coverage = json.loads(finished.stdout)["coverage"]
    if not (coverage["pods"] and coverage["lines"]):
        raise Unmeasured(f"the scan of {path} read no pods or no lines")
    return finished


def must_gather(bench: Bench) -> Iterator[Figure]:
    folder = generated("must-gather", must_gather_data.write)
    yield from beside_ripgrep(bench, "a generated must-gather", folder, scan_of)
    for path in bench.real_bundles:
        if not path.is_dir():
            raise Unmeasured(f"{path} is no folder; unpack it, so that ripgrep reads it too")
        yield from beside_ripgrep(bench, path.name, path, scan_of_real)
