//! Builds the saved objects and logs of one namespace, as `--show-managed-fields` gives them.

use serde_json::{Value, json};

use crate::{binary::Home, findings::Scan};

pub const DAY: i64 = 86_400;
/// When everything was installed.
pub const INSTALLED: i64 = 3 * DAY;

pub fn ago(seconds: i64) -> String {
    let now: jiff::Timestamp = "2026-04-02T12:00:00Z".parse().unwrap();
    (now - jiff::SignedDuration::from_secs(seconds)).to_string()
}

pub fn object(api_version: &str, kind: &str, name: &str, age: i64, rest: Value) -> Value {
    let metadata =
        json!({ "name": name, "namespace": "shop", "uid": name, "creationTimestamp": ago(age) });
    with(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata }), rest)
}

pub fn with(mut whole: Value, part: Value) -> Value {
    json_patch::merge(&mut whole, &part);
    whole
}

/// The object with one more entry in its `managedFields`.
pub fn written(mut object: Value, manager: &str, age: i64, fields: Value) -> Value {
    let mut entries = object["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    entries.push(
        json!({ "manager": manager, "operation": "Update", "time": ago(age), "fieldsV1": fields }),
    );
    object["metadata"]["managedFields"] = entries.into();
    object
}

pub fn config_map(name: &str, data: Value) -> Value {
    let map = object("v1", "ConfigMap", name, INSTALLED, json!({ "data": data }));
    written(map, "kubectl-create", INSTALLED, json!({ "f:data": { ".": {} } }))
}

pub fn patched(object: Value, key: &str, age: i64) -> Value {
    written(object, "kubectl-patch", age, json!({ "f:data": { format!("f:{key}"): {} } }))
}

pub fn secret(name: &str) -> Value {
    object("v1", "Secret", name, INSTALLED, json!({ "data": { "password": "dHVsaXAtNzc=" } }))
}

pub fn service(name: &str) -> Value {
    let spec = json!({ "selector": { "app": name }, "ports": [{ "port": 8080 }] });
    object("v1", "Service", name, INSTALLED, json!({ "spec": spec, "status": {} }))
}

pub fn event(kind: &str, name: &str, reason: &str, message: &str, age: i64) -> Value {
    let about = json!({ "kind": kind, "namespace": "shop", "name": name });
    let rest = json!({ "involvedObject": about, "reason": reason, "message": message, "lastTimestamp": ago(age) });
    object("v1", "Event", &format!("{name}.{reason}.{age}"), age, rest)
}

/// A pod template with one container, `app`.
pub fn template(app: &str, container: Value) -> Value {
    let container = with(json!({ "name": "app", "image": "example.test/app:1" }), container);
    json!({ "metadata": { "labels": { "app": app } }, "spec": { "containers": [container] } })
}

pub fn mounting(app: &str, config_map: &str) -> Value {
    let volumes = json!([{ "name": "conf", "configMap": { "name": config_map } }]);
    with(template(app, json!({})), json!({ "spec": { "volumes": volumes } }))
}

pub fn restarted(template: &Value, age: i64) -> Value {
    let annotations = json!({ "kubectl.kubernetes.io/restartedAt": ago(age) });
    with(template.clone(), json!({ "metadata": { "annotations": annotations } }))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pods {
    Gone,
    Ready,
    /// From their start.
    Crashing,
    /// They ran until then, and have not been ready since.
    UnreadySince(i64),
}

/// One revision of a workload: its template, when that was rolled out, and its two pods.
pub type Revision<'a> = (&'a Value, i64, Pods);

pub struct Estate {
    pub items: Vec<Value>,
    logs: Vec<(String, String)>,
}

impl Estate {
    /// The node's heartbeat makes the bundle's "now".
    pub fn new() -> Self {
        let ready = json!({ "type": "Ready", "status": "True", "lastHeartbeatTime": ago(0) });
        let node = object(
            "v1",
            "Node",
            "node-a",
            30 * DAY,
            json!({ "metadata": { "namespace": null }, "status": { "conditions": [ready] } }),
        );
        Self { items: vec![node], logs: Vec::new() }
    }

    pub fn and(mut self, item: Value) -> Self {
        self.items.push(item);
        self
    }

    pub fn without(mut self, kind: &str) -> Self {
        self.items.retain(|it| it["kind"] != kind);
        self
    }

    pub fn change(mut self, name: &str, kind: &str, change: impl Fn(Value) -> Value) -> Self {
        let is_it = |it: &&mut Value| it["metadata"]["name"] == name && it["kind"] == kind;
        let item = self.items.iter_mut().find(is_it).unwrap();
        *item = change(item.take());
        self
    }

    pub fn deployment(self, name: &str, revisions: &[Revision]) -> Self {
        self.workload("apps/v1", "Deployment", name, revisions)
    }

    pub fn workload(
        mut self,
        api_version: &str,
        kind: &str,
        name: &str,
        revisions: &[Revision],
    ) -> Self {
        let owned_by = |api_version: &str, kind: &str, name: &str| json!([{ "apiVersion": api_version, "kind": kind, "name": name, "controller": true }]);
        let status = |pods: &[Pods]| {
            let count = |is_it: fn(&&Pods) -> bool| 2 * pods.iter().filter(is_it).count();
            json!({ "replicas": count(|it| **it != Pods::Gone), "readyReplicas": count(|it| **it == Pods::Ready) })
        };
        let has_sets = !["StatefulSet", "DaemonSet"].contains(&kind);
        for (number, &(template, age, pods)) in (1..).zip(revisions) {
            let (holder, owners) = (format!("{name}-r{number}"), owned_by(api_version, kind, name));
            self.items.push(match has_sets {
                true => object("apps/v1", "ReplicaSet", &holder, age, json!({
                    "metadata": { "ownerReferences": owners, "annotations": { "deployment.kubernetes.io/revision": number.to_string() } },
                    "spec": { "template": template }, "status": status(&[pods]),
                })),
                false => object("apps/v1", "ControllerRevision", &holder, age, json!({
                    "metadata": { "ownerReferences": owners }, "revision": number, "data": { "spec": { "template": template } },
                })),
            });
            let metadata = match has_sets {
                true => json!({ "ownerReferences": owned_by("apps/v1", "ReplicaSet", &holder) }),
                false => {
                    json!({ "ownerReferences": owners, "labels": { "controller-revision-hash": holder } })
                }
            };
            for letter in ["a", "b"].iter().filter(|_| pods != Pods::Gone) {
                let pod = object("v1", "Pod", &format!("{holder}-{letter}"), age, template.clone());
                let rest = json!({ "metadata": metadata, "spec": { "nodeName": "node-a" }, "status": pod_status(pods, age) });
                self.items.push(with(pod, rest));
            }
        }
        let all: Vec<_> = revisions.iter().map(|it| it.2).collect();
        let spec = json!({ "replicas": 2, "template": revisions.last().unwrap().0 });
        self.and(object(
            api_version,
            kind,
            name,
            revisions[0].1,
            json!({ "spec": spec, "status": status(&all) }),
        ))
    }

    /// Each pod of the revision logs a request every two seconds. From `failing` on, it logs that error.
    pub fn requests(mut self, holder: &str, from: i64, failing: Option<(i64, &str)>) -> Self {
        let line = |age: i64| {
            let text = match failing {
                Some((since, error)) if age <= since => {
                    json!({ "level": "error", "msg": "request failed", "status": 500, "err": error })
                }
                _ => json!({ "level": "info", "msg": "request", "status": 200, "duration_ms": 12 }),
            };
            format!("{} stdout F {text}\n", ago(age))
        };
        for pod in ["a", "b"].map(|letter| format!("{holder}-{letter}")) {
            let lines = (0..=from / 2).rev().map(|it| line(2 * it)).collect();
            self.logs.push((format!("pods/shop_{pod}_{pod}/app/0.log"), lines));
        }
        self
    }

    /// The pod logs what `text` gives for each tenth of a second, from `from` seconds ago.
    pub fn log(mut self, pod: &str, from: i64, text: impl Fn(i64) -> Option<String>) -> Self {
        let line = |tenths: i64| {
            let time = ago(0).parse::<jiff::Timestamp>().unwrap();
            let time = time - jiff::SignedDuration::from_millis(100 * tenths);
            Some(format!("{time:.9} stdout F {}\n", text(tenths)?))
        };
        let lines = (0..=10 * from).rev().filter_map(line).collect();
        self.logs.push((format!("pods/shop_{pod}_{pod}/app/0.log"), lines));
        self
    }

    /// In the folder `input`.
    pub fn save(&self) -> Home {
        let home = Home::new();
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": self.items });
        home.write("input/objects.json", list.to_string());
        self.logs.iter().for_each(|(name, text)| drop(home.write(&format!("input/{name}"), text)));
        home
    }

    /// As `recording.jsonl`, in which klaxon then sees each of these objects at its time.
    /// Any other record is written as it is.
    pub fn record(&self, later: &[(i64, Value)]) -> Home {
        let header = json!({ "klaxon": "recording", "version": 2, "source": "test", "written": ago(0), "redacted": false });
        let seen = |age, it: &Value| json!({ "object": { "at": ago(age), "kind": it["kind"], "detail": "whole", "fields": it } });
        let records =
            (self.items.iter().map(|it| seen(900, it))).chain(later.iter().map(|(age, it)| {
                if it.get("kind").is_some() { seen(*age, it) } else { it.clone() }
            }));
        let records =
            [header].into_iter().chain(records).chain([json!({ "end": { "at": ago(0) } })]);
        let home = Home::new();
        home.write("recording.jsonl", records.map(|it| format!("{it}\n")).collect::<String>());
        home
    }

    pub fn scan(&self) -> Scan {
        Scan::of(&self.save(), &["input"])
    }
}

fn pod_status(pods: Pods, age: i64) -> Value {
    let running = json!({ "name": "app", "ready": pods == Pods::Ready, "state": { "running": { "startedAt": ago(age) } } });
    let exit =
        json!({ "exitCode": 1, "reason": "Error", "startedAt": ago(22), "finishedAt": ago(20) });
    let (container, since) = match pods {
        Pods::Crashing => {
            let waiting = json!({ "waiting": { "reason": "CrashLoopBackOff" } });
            (
                json!({ "name": "app", "restartCount": 3, "state": waiting, "lastState": { "terminated": exit } }),
                age,
            )
        }
        Pods::UnreadySince(since) => (running, since),
        Pods::Ready | Pods::Gone => (running, age),
    };
    let status = if pods == Pods::Ready { "True" } else { "False" };
    let ready = json!({ "type": "Ready", "status": status, "lastTransitionTime": ago(since) });
    json!({ "phase": "Running", "conditions": [ready], "containerStatuses": [container] })
}
