"""What hundreds of CRDs cost the console: the same lab, before and after they are installed."""

import json
import statistics
import time
from collections.abc import Iterator

import pod_data
from harness import Bench, Figure, Unmeasured, cpu_percent, megabytes, wait_until
from lab import PODS, Lab, lab
from pod_data import Json
from terminal import terminal

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
KINDS = 500
GROUPS = 50
# As on real clusters, most kinds have no objects.
KINDS_IN_USE = 100
OBJECTS_OF_EACH = 50
STARTS = 21
# Long enough for every kind to be listed.
SETTLE_SECONDS = 20
IDLE_SECONDS = 15


def group(number: int) -> str:
    return f"operator{number % GROUPS}.example.com"


def definition(number: int) -> Json:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "metadata": {"name": f"part{number}s.{group(number)}"},
        "spec": {
            "group": group(number),
            "scope": "Namespaced",
            "names": {"kind": f"Part{number}", "plural": f"part{number}s"},
            "versions": [version],
        },
    }


def resource(kind: int, number: int, is_ready: bool = True) -> Json:
    def condition(name: str, holds: bool) -> Json:
        return {
            "type": name,
            "status": str(holds),
            "reason": "Succeeded" if holds else "SyncFailed",
            "message": f"Applied revision main@sha1:{number:040x}" if holds else "no such gear",
            "lastTransitionTime": "2020-01-01T00:00:00Z",
        }

    return {
        "apiVersion": f"{group(kind)}/v1",
        "kind": f"Part{kind}",
        "metadata": {
            "name": f"part-{number}",
            "labels": {f"example.com/label-{n}": f"value-{number}" for n in range(6)},
            "annotations": {"example.com/notes": "note " * 100},
        },
        "spec": {f"setting{n}": f"value of setting {n} " * 3 for n in range(30)},
        "status": {"conditions": [condition("Ready", is_ready), condition("Synced", True)]},
    }


def install(cluster: Lab) -> None:
    def path(kind: int) -> str:
        return f"/apis/{group(kind)}/v1/namespaces/default/part{kind}s"

    def is_served(kind: int) -> bool:
        try:
            return "items" in cluster.call("GET", path(kind))
        except Unmeasured:
            return False

    cluster.create(CRDS, map(definition, range(KINDS)))
    wait_until("the CRDs are served", lambda: all(map(is_served, range(KINDS))))
    for kind in range(KINDS_IN_USE):
        cluster.create(path(kind), (resource(kind, n) for n in range(OBJECTS_OF_EACH)))
    cluster.create(path(KINDS - 1), [resource(KINDS - 1, 0, is_ready=False)])
    # The controller manager starts a watch of each new kind, which would be counted against klaxon.
    time.sleep(60)


def first_rows(bench: Bench) -> float:
    def once() -> float:
        with terminal(bench, bench.klaxon) as console:
            seconds = console.seconds_until("a pod", lambda screen: "load-" in screen)
        time.sleep(0.5)
        return seconds

    return statistics.median(once() for _ in range(STARTS))


def memory_and_cpu(bench: Bench) -> tuple[float, float]:
    with terminal(bench, bench.klaxon) as console:
        console.seconds_until("a pod", lambda screen: "load-" in screen)
        time.sleep(SETTLE_SECONDS)
        idle = cpu_percent(console.pid, IDLE_SECONDS)
        return megabytes(console.pid, "VmHWM"), idle


def crds(bench: Bench) -> Iterator[Figure]:
    with lab(bench) as cluster:
        cluster.create(PODS, (pod_data.unscheduled("default", number) for number in range(500)))
        rows_before, (memory_before, _) = first_rows(bench), memory_and_cpu(bench)
        install(cluster)
        rows, (memory, idle) = first_rows(bench), memory_and_cpu(bench)
        scan = bench.run(bench.klaxon, "scan", "--format", "json")
    failed = f"part{KINDS - 1}.{group(KINDS - 1)}/default/part-0"
    if not any(failed in finding["objects"] for finding in json.loads(scan.stdout)["findings"]):
        raise Unmeasured(f"the scan did not name {failed}")
    yield Figure("500 CRDs in the lab: first rows", rows, "s", ("none", rows_before), at_most=1.1)
    yield Figure("The same: peak memory added", memory - memory_before, "MB", at_most=30)
    yield Figure("The same: CPU when idle", idle, "%", at_most=1)
    yield Figure("The same: `scan`", scan.seconds, "s")
