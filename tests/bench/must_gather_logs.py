"""The logs of a control plane's operators and kubelets, on a cluster that is being updated.

They differ from an application's: lines are longer, they use the words of the signatures, and about
one in ten is a known failure.
"""

import random
from datetime import datetime, timedelta

from log_data import START, address, hex_id

SPAN = timedelta(minutes=90)
FAILURE_SHARE = 0.1
KINDS = ["ConfigMap", "Secret", "Service", "Deployment", "EndpointSlice", "Lease", "Node", "Pod"]
ROUTINE = [
    'sync.go:{n}] "Finished syncing" kind="{kind}" key="{namespace}/{pod}" duration="{n}µs"',
    "reflector.go:{n}] Caches populated for *v1.{kind} from informers/factory.go:160",
    "reflector.go:{n}] informers/factory.go:160: watch of *v1.{kind} closed after {n} items",
    (
        'event.go:{n}] Event(v1.ObjectReference{{Kind:"Deployment", Namespace:"{namespace}", '
        'Name:"{pod}", UID:"{id}", APIVersion:"apps/v1", ResourceVersion:"", FieldPath:""}}): '
        "type: 'Normal' reason: '{kind}Updated' Updated {kind}/{pod} -n {namespace} because it changed"
    ),
    (
        'status.go:{n}] Status of {pod} is now {{"conditions":[{{"message":"all members are ready",'
        '"reason":"AsExpected","status":"False","type":"Degraded"}},{{"message":"2 of 3 nodes are at '
        'revision {n}","reason":"NodeInstaller","status":"True","type":"Progressing"}}]}}'
    ),
    (
        'volumes.go:{n}] "MountVolume.SetUp succeeded for volume \\"serving-cert\\" (UniqueName: '
        '\\"kubernetes.io/secret/{id}-serving-cert\\") pod \\"{pod}\\"" pod="{namespace}/{pod}"'
    ),
    (
        'kubelet.go:{n}] "SyncLoop (PLEG): event for pod" pod="{namespace}/{pod}" '
        'event={{"ID":"{id}","Type":"ContainerStarted","Data":"{id}{id}"}}'
    ),
    (
        'network.go:{n}] Set up the sandbox of {namespace}/{pod}: interface "eth0", address {address}, '
        "network namespace /var/run/netns/{id}"
    ),
    "request.go:{n}] Waited for 1.{n}s before sending GET /api/v1/namespaces/{namespace}/pods/{pod}",
    'health.go:{n}] "Checking that the plugin still responds" socket="/registration/disk.sock"',
]
FAILURES = [
    (
        "reflector.go:{n}] failed to list *v1.{kind}: Get "
        '"https://10.96.0.1:443/api/v1/namespaces/{namespace}/pods?limit=500&resourceVersion={n}": '
        "dial tcp 10.96.0.1:443: connect: connection refused"
    ),
    "server.go:{n}] http: TLS handshake error from {address}:4{n}: read: connection reset by peer",
    (
        'controller.go:{n}] "Reconciler error" err="Operation cannot be fulfilled on deployments.apps '
        '\\"{pod}\\": the object has been modified; please apply your changes to the latest version '
        'and try again"'
    ),
    (
        'client.go:{n}] "Request failed" err="rpc error: code = DeadlineExceeded desc = context '
        'deadline exceeded" endpoint="{address}:2379"'
    ),
    (
        'prober.go:{n}] "Probe failed" probeType="Readiness" pod="{namespace}/{pod}" '
        'output="Get \\"https://{address}:8443/readyz\\": dial tcp {address}:8443: i/o timeout"'
    ),
    'sync.go:{n}] "Sync failed" err="secret \\"serving-cert\\" not found" pod="{namespace}/{pod}"',
]


def klog_line(dice: random.Random, at: datetime, namespace: str, pod: str) -> str:
    has_failed = dice.random() < FAILURE_SHARE
    message = dice.choice(FAILURES if has_failed else ROUTINE).format(
        n=dice.randrange(100, 999),
        kind=dice.choice(KINDS),
        namespace=namespace,
        pod=pod,
        id=hex_id(dice, 32),
        address=address(dice),
    )
    return f"{'E' if has_failed else 'I'}{at:%m%d %H:%M:%S.%f}       1 {message}"


def moments(size: int) -> list[datetime]:
    """The times of about as many lines as fill that many bytes."""
    count = size // 260
    return [START + SPAN * (index / count) for index in range(count)]


def container_log(dice: random.Random, size: int, namespace: str, pod: str) -> str:
    return "".join(
        f"{at:%Y-%m-%dT%H:%M:%S.%f}000Z {klog_line(dice, at, namespace, pod)}\n"
        for at in moments(size)
    )


def journal(dice: random.Random, size: int, node: str, pods: list[tuple[str, str]]) -> str:
    return "".join(
        f"{at:%b %d %H:%M:%S.%f} {node} kubelet[2101]: {klog_line(dice, at, *dice.choice(pods))}\n"
        for at in moments(size)
    )
