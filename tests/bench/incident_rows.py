"""How the diagnosis grows with the findings, the calls between them, and the kinds of line."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from harness import Bench, Figure, Finished, Unmeasured, generated, median_seconds

NOW = datetime(2026, 4, 2, 12, tzinfo=UTC)
SIZES = (300, 3_000)
TIERS = 3
RUNS = 3


def ago(seconds: int) -> str:
    return f"{NOW - timedelta(seconds=seconds):%FT%TZ}"


def word(number: int) -> str:
    """Letters only, since numbers are left out of a line's template."""
    return "".join(chr(ord("a") + int(digit)) for digit in f"{number:04}")


def objects(name: str) -> list[dict[str, object]]:
    labels, started = {"app": name}, ago(9_000)
    meta = {"name": name, "namespace": "shop", "uid": name, "labels": labels}
    container = {"name": "app", "ready": True, "state": {"running": {"startedAt": started}}}
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": started}
    pod = {
        "spec": {"nodeName": "node-a", "containers": [{"name": "app", "image": "app:1"}]},
        "status": {"phase": "Running", "conditions": [ready], "containerStatuses": [container]},
    }
    service = {"spec": {"selector": labels, "ports": [{"port": 7000}]}}
    return [
        {"apiVersion": "v1", "kind": "Pod", "metadata": meta, **pod},
        {"apiVersion": "v1", "kind": "Service", "metadata": meta, **service},
    ]


def write_estate(workloads: int, folder: Path) -> None:
    """Chains of three services. The last of each fails in words of its own, and its callers too."""
    items = []
    for number in range(workloads):
        name, is_last = f"app-{word(number)}", number % TIERS == TIERS - 1
        error = f"the {word(number)} jammed" if is_last else f"app-{word(number + 1)}:7000 failed"
        good, bad = "level=info status=200", f'level=error status=500 msg="{error}"'
        lines = (f"{ago(age)} stdout F path=/ {bad if age < 60 else good}\n" for age in range(180))
        log = folder / f"pods/shop_{name}_{name}/app/0.log"
        log.parent.mkdir(parents=True)
        log.write_text("".join(reversed(list(lines))))
        items += objects(name)
    listing = {"apiVersion": "v1", "kind": "List", "items": items}
    (folder / "objects.json").write_text(json.dumps(listing))


def scan(bench: Bench, workloads: int) -> Finished:
    """A scan counts only if it made one incident of each chain."""
    folder = generated(f"incidents-{workloads}", partial(write_estate, workloads))
    finished = bench.run(bench.klaxon, "scan", "--format", "json", folder)
    findings = json.loads(finished.stdout)["findings"]
    causes = sum(it["severity"] == "error" and not it["explained_by"] for it in findings)
    if causes != workloads // TIERS:
        raise Unmeasured(f"{workloads // TIERS} incidents gave {causes} causes")
    return finished


def incidents(bench: Bench) -> Iterator[Figure]:
    few, many = (median_seconds(scan(bench, size) for _ in range(RUNS)) for size in SIZES)
    work = f"`scan` of {SIZES[1]:,} failing services, in chains of {TIERS}"
    yield Figure(work, many, "s", (f"{SIZES[0]} services", few), at_most=10)
