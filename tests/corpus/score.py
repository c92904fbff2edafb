#!/usr/bin/env python3
"""Scores `klaxon scan` on a folder of labelled bundles. It prints each miss, and the totals."""

import argparse
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from label import Blame, Label


@dataclass(frozen=True)
class Finding:
    id: str
    title: str
    severity: str
    objects: list[str]
    is_cause: bool

    def __str__(self) -> str:
        return f"{self.severity} {self.id} {' '.join(self.objects[:1])}: {self.title}"


@dataclass(frozen=True)
class Result:
    name: str
    label: Label
    is_right: bool
    shown: list[str]


def active_findings(report: str) -> list[Finding]:
    return [
        Finding(it["id"], it["title"], it["severity"], it["objects"], not it["explained_by"])
        for it in json.loads(report)["findings"]
        if it["state"] == "active" and it["severity"] != "info"
    ]


def names(finding: Finding, blame: Blame, severity: str) -> bool:
    kind, place = blame.object.split("/", 1)
    return (
        finding.id != "unrecognized-error"
        and re.search(blame.words, f"{finding.id} {finding.title}") is not None
        # A kind that is not built in is followed by its group.
        and any(re.fullmatch(rf"{kind}(\.[^/]+)?/{place}", name) for name in finding.objects)
        and (finding.severity != "warning" or severity == "warning")
    )


def judge(klaxon: str, path: Path) -> Result:
    label, bundle = Label.read(path), path.with_suffix(".tar.xz")
    command = [klaxon, "scan", "--format", "json", str(bundle)]
    scan = subprocess.run(command, capture_output=True, text=True, check=False)
    if scan.returncode not in (0, 1, 2) or not scan.stdout:
        # Not a miss, or a crash could hide among the known ones.
        raise OSError(f"klaxon exited with {scan.returncode} on {bundle}: {scan.stderr}")
    causes = [finding for finding in active_findings(scan.stdout) if finding.is_cause]
    if label.blame:
        first = causes[: label.among]
        is_right = all(any(names(it, want, label.severity) for it in first) for want in label.blame)
    else:
        is_right = scan.returncode == 0  # No error, and nothing left unread.
    shown = [str(finding) for finding in causes[: label.among + 2]] or ["nothing"]
    if scan.returncode == 2:
        shown.append("the scan was not complete")
    return Result(path.stem, label, is_right, shown)


def show(result: Result) -> None:
    print(f"{result.name}: {'right' if result.is_right else 'WRONG'}")
    print(f"  cause: {result.label.cause}")
    for line in result.shown:
        print(f"  found: {line}")


def show_totals(results: list[Result]) -> None:
    incidents = [result for result in results if result.label.blame]
    groups = {
        "incidents right": incidents,
        "  with every pod Ready": [it for it in incidents if it.label.ready_pods == it.label.pods],
        "healthy and quiet": [result for result in results if not result.label.blame],
    }
    for title, group in groups.items():
        print(f"{title}: {sum(result.is_right for result in group)}/{len(group)}")


def surprises(results: list[Result], known_misses: Path) -> list[str]:
    known = {line.split("#")[0].strip() for line in known_misses.read_text().splitlines()} - {""}
    missed = {result.name for result in results if not result.is_right}
    return [f"{name} is wrong, and is not a known miss" for name in sorted(missed - known)] + [
        f"{name} is not a miss: take it out of {known_misses}" for name in sorted(known - missed)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("klaxon", help="the binary")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true", help="also print the cases that are right")
    parser.add_argument(
        "--known-misses", type=Path, metavar="FILE", help="exit 1 unless exactly these are wrong"
    )
    arguments = parser.parse_args()
    labels = sorted(arguments.folder.glob("*.json"))
    if not labels:
        sys.exit(f"{arguments.folder} has no labels: stage.py writes them")
    try:
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(lambda path: judge(arguments.klaxon, path), labels))
        problems = surprises(results, arguments.known_misses) if arguments.known_misses else []
    except OSError as error:
        sys.exit(str(error))
    for result in results:
        if arguments.all or not result.is_right:
            show(result)
    show_totals(results)
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
