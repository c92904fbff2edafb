//! A step that goes through the API, reduced to the object that it writes and what it writes there.

use serde_json::{Value as Json, json};

use super::Case;
use crate::{
    fix::{
        document::{self, Lists, items},
        fill::Filler,
        text::{nest, pod_spec_pointer},
    },
    model::*,
};

pub struct Write {
    /// `None` if even its kind is unknown. An unknown name reads `<name>`.
    pub target: Option<ObjectRef>,
    /// Where the target's name comes from.
    pub template: Template,
    pub verb: Verb,
}

pub enum Verb {
    /// The fields that it sets, from the root of the object. `null` removes one.
    Patch(Json),
    Create(Json),
    Delete,
    Restart,
    Rollback,
}

/// One value that a patch sets.
pub struct Field<'a> {
    /// The keys from the root of the object, without the places in lists.
    pub path: Vec<&'a str>,
    pub now: Option<&'a Json>,
    pub new: &'a Json,
}

impl Case<'_> {
    pub(super) fn writes(&self, fix: &Fix, values: &Values) -> Vec<Write> {
        let fill = self.filler(values);
        fix.steps.iter().filter_map(|step| Write::of(step, &fill)).collect()
    }
}

impl Write {
    fn of(step: &Step, fill: &Filler) -> Option<Self> {
        let write = |template: &Template, verb| {
            Some(Self { target: fill.target(template).ok(), template: template.clone(), verb })
        };
        let (workload, node) = (Template::from("{workload}"), Template::from("node/{node}"));
        let in_pod_spec = |part| {
            let kind = fill.workload().map_or(Kind::Deployment, |it| it.kind);
            Verb::Patch(nest(pod_spec_pointer(kind), part))
        };
        match step {
            Step::Patch { target, merge, remove } => {
                write(target, Verb::Patch(part(merge, remove, fill)?))
            }
            Step::PatchPod { merge, remove } => {
                write(&workload, in_pod_spec(part(merge, remove, fill)?))
            }
            Step::PatchContainer { merge, remove } => {
                write(&workload, in_pod_spec(fill.in_container(part(merge, remove, fill)?).ok()?))
            }
            Step::EditText { target, key, replace, .. } => {
                write(target, Verb::Patch(json!({ "data": { key: replace.0 } })))
            }
            Step::Scale { target, replicas } => {
                let spec = json!({ "spec": { "replicas": fill.json(replicas).ok()? } });
                write(target, Verb::Patch(spec))
            }
            Step::Cordon | Step::Uncordon => {
                let spec = json!({ "spec": { "unschedulable": *step == Step::Cordon } });
                write(&node, Verb::Patch(spec))
            }
            Step::Create { manifest } => {
                let text = |json: &Json| json.as_str().unwrap_or("{namespace}").to_owned();
                let meta = &manifest["metadata"];
                let kind = Kind::of_manifest(manifest).map(String::from).into();
                let parts = [&kind, &meta["namespace"], &meta["name"]].map(text);
                write(&Template(parts.join("/")), Verb::Create(fill.json(manifest).ok()?))
            }
            Step::Delete { target } => write(target, Verb::Delete),
            Step::Restart { target } => write(target, Verb::Restart),
            Step::Rollback { target } => write(target, Verb::Rollback),
            _ => None,
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.target.as_ref().map(|target| target.kind)
    }

    /// What it patches in, or creates.
    pub fn body(&self) -> &Json {
        match &self.verb {
            Verb::Patch(body) | Verb::Create(body) => body,
            _ => &Json::Null,
        }
    }

    /// Whether it changes the spec of a pod, or the template that pods are made from.
    pub fn changes_pods(&self) -> bool {
        let pointer = match self.kind() {
            Some(Kind::Pod) => "/spec",
            Some(Kind::CronJob) => "/spec/jobTemplate",
            _ => "/spec/template",
        };
        match &self.verb {
            Verb::Patch(part) => part.pointer(pointer).is_some(),
            verb => matches!(verb, Verb::Rollback),
        }
    }

    /// Each value that it sets, beside the one that `object` has there.
    pub fn fields<'a>(&'a self, object: Option<&'a Json>) -> Vec<Field<'a>> {
        let mut fields = Vec::new();
        collect(&mut Vec::new(), object, self.body(), &mut fields);
        fields
    }
}

impl Field<'_> {
    pub fn key(&self) -> &str {
        self.path.last().unwrap_or(&"")
    }

    /// The key of the table or list that holds it.
    pub fn parent(&self) -> &str {
        self.path.iter().rev().nth(1).unwrap_or(&"")
    }

    /// The new value without quotes.
    pub fn text(&self) -> String {
        plain(self.new)
    }
}

pub fn plain(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

fn part(merge: &Option<Json>, remove: &[Template], fill: &Filler) -> Option<Json> {
    let mut part = json!({});
    for pointer in fill.texts(remove).ok()? {
        let keys = pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let place = keys.fold(&mut part, |table, key| &mut table[key]);
        *place = Json::Null;
    }
    if let Some(merge) = merge {
        document::merge(&mut part, &fill.json(merge).ok()?, Lists::Extend);
    }
    Some(part)
}

fn collect<'a>(
    path: &mut Vec<&'a str>,
    now: Option<&'a Json>,
    new: &'a Json,
    fields: &mut Vec<Field<'a>>,
) {
    match new {
        Json::Object(table) if !table.is_empty() => {
            for (key, value) in table {
                path.push(key);
                collect(path, now.and_then(|now| now.get(key)), value, fields);
                path.pop();
            }
        }
        Json::Array(list) => {
            for item in list {
                let is_same =
                    |other: &&Json| item["name"].is_string() && other["name"] == item["name"];
                collect(path, now.and_then(|now| items(now).iter().find(is_same)), item, fields);
            }
        }
        _ => fields.push(Field { path: path.clone(), now, new }),
    }
}
