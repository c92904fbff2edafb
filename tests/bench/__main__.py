"""Runs klaxon beside its peers, and prints each figure with its target.

    cargo build --release
    apt-get install ripgrep
    micromamba create -y -p ~/.cache/klaxon-peers -c conda-forge k9s stern lnav
    python3 tests/bench               # every row but the soak
    python3 tests/bench scan flood    # only these
    python3 tests/bench soak          # 20 minutes
    python3 tests/bench must-gather --real-bundle FOLDER

It needs Linux and Python 3.11. The rows pods, crds, causes, flood and soak start the lab, so they need
root. Generated inputs take 3 GB, and are kept for the next run in ~/.cache/klaxon-bench.
It exits 1 if a target is missed, and 2 if a row could not be measured.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cluster_rows
import crd_rows
import file_rows
import incident_rows
import long_line_rows
import must_gather_rows
from harness import CACHE, ROOT, Bench, Figure, Unmeasured, hardware

ROWS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "demo": file_rows.demo,
    "scan": file_rows.scan,
    "must-gather": must_gather_rows.must_gather,
    "long-line": long_line_rows.long_line,
    "bundle": file_rows.bundle,
    "incidents": incident_rows.incidents,
    "pods": cluster_rows.pods,
    "crds": crd_rows.crds,
    "causes": cluster_rows.causes,
    "flood": cluster_rows.flood,
    "soak": cluster_rows.soak,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python3 tests/bench",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--klaxon", type=Path, default=ROOT / "target/release/klaxon")
    parser.add_argument(
        "--peers", type=Path, default=CACHE / "klaxon-peers/bin", help="searched before PATH"
    )
    parser.add_argument("--soak-minutes", type=float, default=20)
    parser.add_argument(
        "--real-bundle",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="an unpacked bundle for the row must-gather to scan too; may be repeated",
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {', '.join(unknown)}; there are {', '.join(ROWS)}")
    if not options.klaxon.exists():
        parser.error(f"{options.klaxon} is missing; run `cargo build --release`")

    print(f"{hardware()}; load average {os.getloadavg()[0]:.1f} at the start\n")
    print(
        "| Work | klaxon | Peer | Ratio | Target | |\n| --- | --- | --- | --- | --- | --- |",
        flush=True,
    )
    code = 0
    for name in options.rows or [row for row in ROWS if row != "soak"]:
        with tempfile.TemporaryDirectory(prefix="klaxon-bench-") as scratch:
            bench = Bench(
                options.klaxon.resolve(),
                options.peers,
                Path(scratch),
                options.soak_minutes,
                [path.resolve() for path in options.real_bundle],
            )
            try:
                for figure in ROWS[name](bench):
                    print(figure.row(), flush=True)
                    code = max(code, int(figure.is_met() is False))
            except Unmeasured as reason:
                print(f"| {name} | | | | | NOT MEASURED |", flush=True)
                print(f"{name}: {reason}", file=sys.stderr)
                code = 2
    return code


sys.exit(main())
