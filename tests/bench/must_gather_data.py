"""A must-gather of a small cluster: thousands of files, and over a third of its bytes in YAML."""

import base64
import gzip
import random
from pathlib import Path

import must_gather_logs
import yaml_text
from log_data import KNOWN_FAILURES, START, hex_id
from pod_data import CREATED, Json, letters, saved_pod

NAMESPACES, PODS_A_NAMESPACE, NODES = 64, 5, 6
EVENTS_A_NAMESPACE, CONFIG_MAPS_A_NAMESPACE = 145, 16
DEFINITIONS, RESOURCES_A_DEFINITION = 120, 20
WORDS = ["the", "a", "of", "field", "value", "must", "be", "set", "when", "this", "is", "cluster"]


def prose(dice: random.Random, words: int) -> str:
    return " ".join(dice.choices(WORDS, k=words))


def fields_of(value: object) -> Json:
    if isinstance(value, dict):
        return {f"f:{key}": fields_of(item) for key, item in value.items()}
    if isinstance(value, list):
        return {f'k:{{"name":"{n}"}}': {".": {}} | fields_of(it) for n, it in enumerate(value)}
    return {}


def stored(dice: random.Random, version: str, kind: str, names: Json, body: Json) -> Json:
    """With what the API server adds, of which the record of who wrote each field is the most."""
    written: Json = {"spec": {}} if kind == "CustomResourceDefinition" else body
    manager = {"manager": "operator", "operation": "Update", "time": CREATED}
    metadata = names | {
        "uid": "-".join(hex_id(dice, digits) for digits in (8, 4, 4, 4, 12)),
        "resourceVersion": str(dice.randrange(10**5)),
        "creationTimestamp": CREATED,
        "managedFields": [manager | {"fieldsType": "FieldsV1", "fieldsV1": fields_of(written)}],
    }
    return body | {"apiVersion": version, "kind": kind, "metadata": metadata}


def pod(dice: random.Random, namespace: str, number: int) -> Json:
    saved = saved_pod(namespace, number)
    first = saved["spec"]["containers"][0]
    first["env"] += [
        {"name": f"IMAGE_{n}", "value": f"r.test/{hex_id(dice, 64)}"} for n in range(12)
    ]
    spec = saved["spec"] | {
        "containers": [first | {"name": name} for name in ("app", "proxy", "sync")],
        "nodeName": f"node-{letters(number % NODES)}",
    }
    return stored(dice, "v1", "Pod", saved["metadata"], {"spec": spec, "status": saved["status"]})


def event(dice: random.Random, about: Json) -> Json:
    is_warning = dice.random() < 0.15
    probe = f'Readiness probe failed: Get "https://10.244.1.{dice.randrange(250)}:8443/readyz": EOF'
    names = {"namespace": about["namespace"], "name": f"{about['name']}.{hex_id(dice, 16)}"}
    body: Json = {
        "involvedObject": {"kind": "Pod"} | {k: about[k] for k in ("namespace", "name", "uid")},
        "type": "Warning" if is_warning else "Normal",
        "reason": "Unhealthy" if is_warning else "Updated",
        "message": probe if is_warning else f"Updated {hex_id(dice, 8)}: {prose(dice, 50)}",
        "count": dice.randrange(1, 4),
        "firstTimestamp": CREATED,
        "lastTimestamp": f"{START + must_gather_logs.SPAN * dice.random():%Y-%m-%dT%H:%M:%SZ}",
        "source": {"component": "kubelet", "host": f"node-{letters(0)}"},
    }
    return stored(dice, "v1", "Event", names, body)


def config_map(dice: random.Random, namespace: str, number: int) -> Json:
    certificates = base64.encodebytes(dice.randbytes(6_500)).decode().strip()
    names = {"namespace": namespace, "name": f"trusted-{letters(number)}"}
    return stored(dice, "v1", "ConfigMap", names, {"data": {"bundle.crt": certificates}})


def schema(dice: random.Random, depth: int) -> Json:
    described: Json = {"description": prose(dice, 30), "type": "object" if depth else "string"}
    if depth:
        described["properties"] = {f"field{n}": schema(dice, depth - 1) for n in range(5)}
    return described


def custom_resource(dice: random.Random, kind: str, number: int) -> Json:
    conditions = [
        {"type": name, "status": "True", "message": prose(dice, 12), "lastTransitionTime": CREATED}
        for name in ("Available", "Ready")
    ]
    spec = {f"rule{n}": {"action": prose(dice, 9), "limit": n} for n in range(14)}
    body = {"spec": spec, "status": {"conditions": conditions}}
    return stored(dice, "operator.test/v1", kind, {"name": f"item-{letters(number)}"}, body)


def save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def save_list(path: Path, kind: str, items: list[Json]) -> None:
    listing = {"apiVersion": "v1", "kind": f"{kind}List", "items": items}
    save(path, yaml_text.document(listing))


def save_namespace(dice: random.Random, folder: Path, pods: list[Json]) -> None:
    save_list(folder / "core/pods.yaml", "Pod", pods)
    events = [event(dice, dice.choice(pods)["metadata"]) for _ in range(EVENTS_A_NAMESPACE)]
    save_list(folder / "core/events.yaml", "Event", events)
    maps = [config_map(dice, folder.name, n) for n in range(CONFIG_MAPS_A_NAMESPACE)]
    save_list(folder / "core/configmaps.yaml", "ConfigMap", maps)
    for saved in pods:
        name = saved["metadata"]["name"]
        save(folder / f"pods/{name}/{name}.yaml", yaml_text.document(saved))
        for log in ("app/app", "proxy/proxy"):
            for run in ("current", "previous"):
                # Most are empty or short, and a few hold most of the bytes.
                size = min(int(dice.lognormvariate(9.9, 2.1)), 3_500_000) * (dice.random() < 0.45)
                text = must_gather_logs.container_log(dice, size, folder.name, name)
                save(folder / f"pods/{name}/{log}/logs/{run}.log", text)


def write(root: Path) -> None:
    dice, names = random.Random(4), []
    for index in range(NAMESPACES):
        namespace = f"platform-{letters(index)}"
        pods = [pod(dice, namespace, index * 10 + n) for n in range(PODS_A_NAMESPACE)]
        save_namespace(dice, root / "namespaces" / namespace, pods)
        names += [(namespace, saved["metadata"]["name"]) for saved in pods]

    cluster = root / "cluster-scoped-resources"
    for index in range(DEFINITIONS):
        kind = f"Setting{letters(index)}"
        name = f"{kind.lower()}s.operator.test"
        spec = {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": schema(dice, 3)}}]}
        definition = stored(
            dice,
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            {"name": name},
            {"spec": spec},
        )
        path = cluster / f"apiextensions.k8s.io/customresourcedefinitions/{name}.yaml"
        save(path, yaml_text.document(definition))
        for number in range(RESOURCES_A_DEFINITION):
            path = cluster / f"operator.test/{kind.lower()}s/item-{letters(number)}.yaml"
            save(path, yaml_text.document(custom_resource(dice, kind, number)))

    for index in range(NODES):
        node = f"node-{letters(index)}"
        journal = must_gather_logs.journal(dice, 4_000_000, node, names)
        save(root / f"nodes/{node}/{node}_logs_kubelet.gz", journal)

    namespace, name = names[0]
    end = f"{START + must_gather_logs.SPAN:%Y-%m-%dT%H:%M:%S}.000000000Z"
    planted = "".join(f"{end} {failure}\n" for failure in KNOWN_FAILURES * 5)
    save(root / f"namespaces/{namespace}/pods/{name}/sync/sync/logs/current.log", planted)
