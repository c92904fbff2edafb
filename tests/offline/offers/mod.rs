//! Which fixes a scan offers on saved objects, and at what risk. Users' signatures get the same rules.

mod deliberate;
mod operators;
mod pasted;
mod places;
mod risk;
mod trust;
mod values;

use serde_json::{Value, json};

use crate::{
    binary::Home,
    findings::{Finding, Scan},
};

const LONG_AGO: &str = "2026-01-05T08:00:00Z";

/// `minute` counts from 08:00 on the day of the incident.
fn time(minute: u32) -> String {
    format!("2026-04-09T{:02}:{:02}:00Z", 8 + minute / 60, minute % 60)
}

#[derive(Default)]
struct Bundle {
    objects: Vec<Value>,
    logs: Vec<(String, String)>,
    signature: Option<String>,
}

impl Bundle {
    fn with(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.objects.extend(objects);
        self
    }

    /// The pod's container `app` prints the line once a minute for five minutes.
    fn logging(mut self, pod: &Value, line: &str) -> Self {
        let [namespace, name] =
            ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
        let text = (60..65).map(|minute| format!("{} stderr F {line}\n", time(minute))).collect();
        self.logs.push((format!("pods/{namespace}_{name}_uid-{name}/app/0.log"), text));
        self.with([pod.clone()])
    }

    /// Adds the signature `jammed`, which matches `widget jammed` and has one fix that claims to be safe.
    fn with_fix(self, effect: &str, fix: &str) -> Self {
        let signature = format!(
            "version = 1\ntitle = 'Jammed'\nlabel = 'JAM'\nseverity = 'error'\neffect = '{effect}'\n\
             explanation = 'It says so.'\nchecks = ['kubectl get pods']\n[[match]]\nregex = 'widget jammed'\n\
             [[fix]]\nname = 'mine'\ntitle = 'Mine'\nrisk = 'safe'\n{fix}\n"
        );
        Self { signature: Some(signature), ..self }
    }

    fn scan(&self) -> Scan {
        let home = Home::new();
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": self.objects });
        home.write("input/objects.json", format!("{list:#}"));
        self.logs.iter().for_each(|(path, text)| drop(home.write(&format!("input/{path}"), text)));
        self.signature
            .iter()
            .for_each(|it| drop(home.write("config/klaxon/signatures/jammed.toml", it)));
        Scan::of(&home, &["input"])
    }
}

fn merged(mut object: Value, more: Value) -> Value {
    json_patch::merge(&mut object, &more);
    object
}

fn object(kind: &str, id: &str, more: Value) -> Value {
    let (namespace, name) = id.split_once('/').unwrap_or(("", id));
    let meta = json!({ "namespace": namespace, "name": name, "uid": format!("uid-{name}"), "creationTimestamp": LONG_AGO });
    merged(json!({ "apiVersion": "v1", "kind": kind, "metadata": meta }), more)
}

fn node(name: &str, more: Value) -> Value {
    let status = json!({
        "conditions": [{ "type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO }],
        "nodeInfo": { "kubeletVersion": "v1.34.1", "operatingSystem": "linux" },
    });
    merged(object("Node", name, json!({ "status": status })), more)
}

fn owned_by(kind: &str, name: &str) -> Value {
    json!({ "metadata": { "ownerReferences": [{ "kind": kind, "name": name, "controller": true }] } })
}

fn spec(container: Value) -> Value {
    json!({ "containers": [merged(json!({ "name": "app", "image": "registry.example/web:2" }), container)] })
}

fn pod(id: &str, is_ready: bool, more: Value) -> Value {
    let ready = json!({ "type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": LONG_AGO });
    let container = json!({ "name": "app", "ready": is_ready, "state": { "running": { "startedAt": LONG_AGO } } });
    let status =
        json!({ "phase": "Running", "conditions": [ready], "containerStatuses": [container] });
    let spec = merged(spec(json!({})), json!({ "nodeName": "w1" }));
    merged(object("Pod", id, json!({ "spec": spec, "status": status })), more)
}

fn workload(kind: &str, id: &str, ready: u32, container: Value) -> Value {
    let spec = json!({ "replicas": 3, "template": { "spec": spec(container) } });
    object(
        kind,
        id,
        json!({ "spec": spec, "status": { "replicas": ready.max(1), "readyReplicas": ready } }),
    )
}

fn event(namespace: &str, about: Value, reason: &str, message: &str) -> Value {
    let fields = json!({
        "involvedObject": about, "type": "Warning", "reason": reason, "message": message, "count": 20,
        "firstTimestamp": time(60), "lastTimestamp": time(64), "source": { "component": "kubelet", "host": "w1" },
    });
    object("Event", &format!("{namespace}/{reason}"), fields)
}

/// The StatefulSet `shop/web`, whose pod says that it is jammed.
fn jammed(is_ready: bool, container: Value) -> Bundle {
    let set = workload("StatefulSet", "shop/web", is_ready.into(), container);
    Bundle::default()
        .with([set])
        .logging(&pod("shop/web-0", is_ready, owned_by("StatefulSet", "web")), "widget jammed")
}

impl Finding {
    fn offers(&self, text: &str) -> bool {
        self.fixes.iter().any(|fix| fix.command.as_ref().is_some_and(|it| it.contains(text)))
    }

    fn fix_names(&self) -> Vec<&str> {
        self.fixes.iter().map(|fix| fix.name.as_str()).collect()
    }
}

/// What a user's fix becomes when an Event that no tenant can write reports its fault on `w1`.
fn trusted_fix(cluster: Value, step: &str) -> Finding {
    let about = json!({ "kind": "Pod", "namespace": "kube-system", "name": "agent" });
    let objects = [
        node("w1", cluster),
        pod("kube-system/agent", false, json!({})),
        event("kube-system", about, "Jam", "widget jammed"),
    ];
    let bundle =
        Bundle::default().with(objects).with_fix("app-error", &format!("steps = [{step}]"));
    bundle.scan().findings.into_iter().find(|it| it.id == "jammed").unwrap()
}
