//! Impact decides severity, and links follow the graph. Each fault stands beside its innocent lookalike.

mod incidents;
mod severity;
mod text;
mod why;

use serde_json::{Value, json};

use crate::{binary::Home, findings::Scan};

const NOW: &str = "2026-04-02T12:00:00Z";
const DAY: i64 = 86_400;

fn ago(seconds: i64) -> String {
    (NOW.parse::<jiff::Timestamp>().unwrap() - jiff::SignedDuration::from_secs(seconds)).to_string()
}

/// A saved cluster with one namespace, `shop`, and a ready node whose heartbeat makes "now".
struct Estate {
    items: Vec<Value>,
    logs: Vec<(String, String)>,
}

impl Estate {
    fn new() -> Self {
        Self { items: Vec::new(), logs: Vec::new() }.with(node("node-a", DAY, "True", DAY))
    }

    fn with(mut self, item: Value) -> Self {
        self.items.push(item);
        self
    }

    /// A Deployment of one replica, with its Service and this pod.
    fn app(self, pod: Value) -> Self {
        let name = pod["metadata"]["labels"]["app"].clone();
        let ready = u32::from(pod["status"]["conditions"][0]["status"] == "True");
        let metadata = json!({ "name": name, "namespace": "shop", "generation": 1, "creationTimestamp": ago(DAY) });
        self.with(json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
            "spec": { "replicas": 1, "template": { "metadata": { "labels": { "app": name } }, "spec": pod["spec"] } },
            "status": { "observedGeneration": 1, "replicas": 1, "readyReplicas": ready, "updatedReplicas": 1 },
        }))
        .with(json!({
            "apiVersion": "v1", "kind": "Service", "metadata": metadata,
            "spec": { "selector": { "app": name }, "clusterIP": "10.96.4.4", "ports": [{ "port": 7000 }] },
        }))
        .with(pod)
    }

    /// The line every five seconds, from so long ago until so long ago.
    fn logs(mut self, app: &str, [from, until]: [i64; 2], line: &str) -> Self {
        let lines = (until..=from).rev().step_by(5);
        self.logs
            .extend(lines.map(|age| (app.to_owned(), format!("{} stderr F {line}\n", ago(age)))));
        self
    }

    fn save(mut self) -> Home {
        let home = Home::new();
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": self.items });
        home.write("input/objects.json", list.to_string());
        self.logs.sort();
        for lines in self.logs.chunk_by(|one, next| one.0 == next.0) {
            let (pod, text) = (pod_name(&lines[0].0), lines.iter().map(|it| it.1.as_str()));
            home.write(&format!("input/pods/shop_{pod}_{pod}/app/0.log"), text.collect::<String>());
        }
        home
    }

    fn scan(self) -> Scan {
        Scan::of(&self.save(), &["input"])
    }
}

fn node(name: &str, age: i64, ready: &str, changed: i64) -> Value {
    let (reason, message) = match ready {
        "False" => {
            ("KubeletNotReady", "container runtime network not ready: cni plugin not initialized")
        }
        "Unknown" => ("NodeStatusUnknown", "Kubelet stopped posting node status."),
        _ => ("KubeletReady", ""),
    };
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "creationTimestamp": ago(age) },
        "status": { "conditions": [{
            "type": "Ready", "status": ready, "reason": reason, "message": message,
            "lastTransitionTime": ago(changed), "lastHeartbeatTime": NOW,
        }] },
    })
}

fn pod_name(app: &str) -> String {
    format!("{app}-5d8f7c6b9d-x2k4q")
}

/// Ready for a day.
fn pod(app: &str) -> Value {
    let name = pod_name(app);
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "name": name, "namespace": "shop", "uid": name, "creationTimestamp": ago(DAY - 60), "labels": { "app": app },
            "ownerReferences": [{ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{app}-5d8f7c6b9d"), "controller": true }],
        },
        "spec": { "nodeName": "node-a", "containers": [{ "name": "app", "image": "example.test/app:1" }] },
        "status": {
            "phase": "Running",
            "conditions": [{ "type": "Ready", "status": "True", "lastTransitionTime": ago(DAY - 60) }],
            "containerStatuses": [{ "name": "app", "ready": true, "state": { "running": { "startedAt": ago(DAY - 60) } } }],
        },
    })
}

fn unready(mut pod: Value, since: i64) -> Value {
    pod["status"]["conditions"][0] =
        json!({ "type": "Ready", "status": "False", "lastTransitionTime": ago(since) });
    pod["status"]["containerStatuses"][0]["ready"] = false.into();
    pod
}

/// It last ended that long ago, after a run of that length, and has been ready since.
fn restarted(mut pod: Value, reason: &str, restarts: u32, [lifetime, ended]: [i64; 2]) -> Value {
    let status = &mut pod["status"]["containerStatuses"][0];
    status["restartCount"] = restarts.into();
    status["state"] = json!({ "running": { "startedAt": ago(ended) } });
    status["lastState"] = json!({ "terminated": {
        "reason": reason, "exitCode": 137, "startedAt": ago(ended + lifetime), "finishedAt": ago(ended),
    } });
    pod
}

fn out_of_memory(app: &str, since: i64) -> Value {
    let mut pod = unready(restarted(pod(app), "OOMKilled", 4, [3, 10]), since);
    pod["status"]["containerStatuses"][0]["state"] =
        json!({ "waiting": { "reason": "CrashLoopBackOff" } });
    pod
}

fn event([kind, name]: [&str; 2], reason: &str, message: &str, age: i64) -> Value {
    let is_normal = ["TriggeredScaleUp", "Completed"].contains(&reason);
    json!({
        "apiVersion": "v1", "kind": "Event", "metadata": { "name": format!("{name}.{reason}"), "namespace": "shop" },
        "involvedObject": { "kind": kind, "namespace": "shop", "name": name },
        "type": if is_normal { "Normal" } else { "Warning" },
        "reason": reason, "message": message, "count": 4, "firstTimestamp": ago(age), "lastTimestamp": ago(age),
    })
}

fn refused(host: &str) -> String {
    format!("ERROR dial tcp {host}:7000: connect: connection refused")
}

fn is_quiet(scan: &Scan) -> bool {
    scan.alarms().next().is_none()
}
