#!/usr/bin/env python3
"""Saves a namespace of the lab as a bundle that holds only what the API server said.

The layout is that of a troubleshoot support bundle, so any version of klaxon can read it."""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import urllib.error
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Files = dict[str, bytes]

# A cluster-scoped object with this label is saved only with the namespace that it names.
OWNER_LABEL = "lab.test/namespace"
CLUSTER_RESOURCES = {
    "apiservices",
    "csidrivers",
    "customresourcedefinitions",
    "ingressclasses",
    "mutatingwebhookconfigurations",
    "namespaces",
    "nodes",
    "persistentvolumes",
    "priorityclasses",
    "runtimeclasses",
    "storageclasses",
    "validatingadmissionpolicies",
    "validatingadmissionpolicybindings",
    "validatingwebhookconfigurations",
    "volumeattachments",
}
METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    plural: str
    is_namespaced: bool

    def url(self, namespace: str | None = None) -> str:
        root = f"/apis/{self.group}/{self.version}" if self.group else f"/api/{self.version}"
        return root + (f"/namespaces/{namespace}" if namespace else "") + f"/{self.plural}"

    @property
    def name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


class Api:
    def __init__(self, address: str) -> None:
        self.address = address
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def read(self, path: str, accept: str = "*/*") -> bytes:
        request = urllib.request.Request(self.address + path, headers={"Accept": accept})
        with self.opener.open(request, timeout=60) as reply:
            return bytes(reply.read())

    def get(self, path: str, accept: str = "application/json") -> Json:
        return dict(json.loads(self.read(path, accept)))

    def resources(self) -> Iterator[Resource]:
        """Every kind that can be listed, in its preferred version."""
        for group in self.get("/api", DISCOVERY)["items"] + self.get("/apis", DISCOVERY)["items"]:
            name, seen = group["metadata"].get("name", ""), set()
            if name == "events.k8s.io":  # The core group has the same events.
                continue
            for version in group["versions"]:
                for found in version.get("resources", []):
                    plural = found["resource"]
                    if "list" in found["verbs"] and plural not in seen:
                        seen.add(plural)
                        is_namespaced = found["scope"] == "Namespaced"
                        yield Resource(name, version["version"], plural, is_namespaced)


@contextmanager
def connect() -> Iterator[Api]:
    """One proxy serves all requests, because a kubectl for each would take many seconds."""
    command = ["kubectl", "proxy", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            assert proxy.stdout
            words = proxy.stdout.readline().split()
            if not words:
                raise OSError("kubectl proxy did not start: is the lab's KUBECONFIG set?")
            yield Api(f"http://{words[-1]}")
        finally:
            proxy.terminate()


def owners(item: Json) -> set[str]:
    """The namespaces that a cluster-scoped object is there for. Empty, if it is for all."""
    if owner := item["metadata"].get("labels", {}).get(OWNER_LABEL):
        return {owner}
    spec = item.get("spec", {})
    references = [hook["clientConfig"].get("service") for hook in item.get("webhooks", [])]
    references += [spec.get("claimRef"), spec.get("service")]
    return {to["namespace"] for to in references if isinstance(to, dict) and "namespace" in to}


def is_for(item: Json, namespaces: list[str]) -> bool:
    found = owners(item)
    return not found or not found.isdisjoint(namespaces)


def belongs(resource: Resource, item: Json, namespaces: list[str]) -> bool:
    """Keeps the estates that run side by side out of each other's bundles."""
    if resource.plural == "namespaces":
        return item["metadata"]["name"] in namespaces
    if resource.plural == "apiservices" and not item["spec"].get("service"):
        return False
    return is_for(item, namespaces)


def secrets(api: Api, url: str) -> Json:
    items = [{"metadata": item["metadata"]} for item in api.get(url, METADATA_ONLY)["items"] or []]
    for item in items:  # `kubectl apply` copies the values into this annotation.
        annotations = item["metadata"].get("annotations", {})
        annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return {"kind": "SecretList", "apiVersion": "v1", "metadata": {}, "items": items}


def cluster_events(api: Api, lists: dict[str, Json], since: str) -> Json:
    """The events of the saved cluster-scoped objects, less those from before this estate."""
    saved = {
        (found["kind"].removesuffix("List"), item["metadata"]["name"])
        for found in lists.values()
        for item in found["items"]
        if "namespace" not in item["metadata"]
    }
    events = api.get("/api/v1/namespaces/default/events")
    events["items"] = [
        event
        for event in events["items"]
        if (event["involvedObject"].get("kind"), event["involvedObject"].get("name")) in saved
        and (event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]) >= since
    ]
    return events


def hide_machine(node: Json) -> None:
    """The lab's nodes report the identity of the machine that they run on."""
    info, uid = node["status"]["nodeInfo"], node["metadata"]["uid"]
    kernel = info["kernelVersion"].split("-")[0]
    info.update(machineID=uid.replace("-", ""), systemUUID=uid, bootID=uid, kernelVersion=kernel)


def read_list(api: Api, resource: Resource, namespace: str | None) -> Json:
    if resource.name == "secrets":
        return secrets(api, resource.url(namespace))
    return api.get(resource.url(namespace))


def objects(api: Api, namespaces: list[str]) -> tuple[dict[str, Json], dict[str, str]]:
    """Each list by its path in the bundle, and why each of the others could not be read."""
    born = api.get(f"/api/v1/namespaces/{namespaces[0]}")["metadata"]["creationTimestamp"]
    resources = list(api.resources())
    definitions = api.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")["items"]
    custom = {it["metadata"]["name"]: is_for(it, namespaces) for it in definitions}
    lists: dict[str, Json] = {}
    errors: dict[str, str] = {}
    # Pods and events change fastest, so they are read just before the logs.
    for resource in sorted(resources, key=lambda it: it.name in ("pods", "events")):
        is_wanted = resource.is_namespaced or resource.plural in CLUSTER_RESOURCES
        if not custom.get(resource.name, is_wanted):
            continue
        # These can have the name of a built-in kind, which their place must not suggest.
        is_custom = resource.name in custom or resource.group == "metrics.k8s.io"
        folder = f"custom-resources/{resource.name}" if is_custom else resource.plural
        for namespace in namespaces if resource.is_namespaced else [None]:
            path = f"{folder}/{namespace}" if namespace else folder
            try:
                found = lists[path] = read_list(api, resource, namespace)
            except urllib.error.HTTPError as error:
                if resource.name in ("pods", "events", "nodes"):
                    raise
                if error.code != 404:  # Else its definition has just been deleted.
                    errors[path] = f"{error.code} {error.reason}"
                continue
            if not namespace:
                found["items"] = [it for it in found["items"] if belongs(resource, it, namespaces)]
    for node in lists["nodes"]["items"]:
        hide_machine(node)
    leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
    lists["leases/kube-node-lease"] = api.get(leases)
    lists.setdefault("events/default", cluster_events(api, lists, born))
    return lists, errors


def runs(pod: Json) -> Iterator[tuple[str, bool]]:
    """Each container that has a log, and whether that is of its previous run."""
    for field in ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"):
        for status in pod["status"].get(field, []):
            # While a container waits, the kubelet gives its last run for both.
            if "waiting" not in status["state"]:
                yield status["name"], False
            if "terminated" in status.get("lastState", {}):
                yield status["name"], True


def log(api: Api, pod: Json, container: str, is_previous: bool) -> tuple[str, bytes]:
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    path = f"pods/logs/{namespace}/{name}/{container}{'-previous' if is_previous else ''}"
    query = f"container={container}&timestamps=true&previous={str(is_previous).lower()}"
    try:
        return f"{path}.log", api.read(f"/api/v1/namespaces/{namespace}/pods/{name}/log?{query}")
    except urllib.error.HTTPError as error:  # The pod's node is down, or the pod has just gone.
        return f"{path}-logs-errors.log", json.load(error)["message"].encode()


def collect(namespaces: list[str]) -> Files:
    """The first namespace is the estate's own."""
    with connect() as api, ThreadPoolExecutor(16) as pool:
        lists, errors = objects(api, namespaces)
        pods = [pod for namespace in namespaces for pod in lists[f"pods/{namespace}"]["items"]]
        logs = [pool.submit(log, api, pod, *run) for pod in pods for run in runs(pod)]
        files = {f"{path}.json": json.dumps(found).encode() for path, found in lists.items()}
        for path, error in errors.items():
            files[f"{path}-errors.json"] = json.dumps([error]).encode()
        files.update(task.result() for task in logs)
    lab = os.environ.get("LAB_DIR", "").encode() or b"/var/lib/lab"
    return {
        f"cluster-resources/{path}": content.replace(lab, b"/var/lib/lab")
        for path, content in files.items()
    }


def write(files: Files, target: Path) -> None:
    if not target.name.endswith(".tar.xz"):
        target.mkdir(parents=True)
        for path, content in files.items():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_bytes(content)
        return
    with tarfile.open(target, "w:xz") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(f"bundle/{path}")  # The name must not give the cause away.
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace")
    parser.add_argument("target", type=Path, help="a new folder, or a file that ends in .tar.xz")
    parser.add_argument(
        "--also", action="append", default=[], metavar="NAMESPACE", help="such as kube-system"
    )
    arguments = parser.parse_args()
    try:
        write(collect([arguments.namespace, *arguments.also]), arguments.target)
    except OSError as error:
        sys.exit(f"cannot save {arguments.namespace}: {error}")


if __name__ == "__main__":
    main()
