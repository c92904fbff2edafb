//! `kubectl describe` text, whole or cut short.

mod container;
mod custom;
mod declared;
mod fields;
mod hints;
mod network;
mod node;
mod pod;
mod shared;
mod storage;
mod workload;

pub use declared::declared_lines;
use fields::{Field, Fields};
pub use hints::Hints;
use shared::conditions;

use super::{
    log::record::is_fence,
    names::{is_label, split_word},
    printed, table,
    time::{Clock, Stamp},
};
use crate::model::*;

/// The keys that tell a kind's description from the others. The first that is there counts.
const TELLING_KEYS: &[(&str, Kind)] = &[
    ("Schedule", Kind::CronJob),
    ("Parallelism", Kind::Job),
    ("StrategyType", Kind::Deployment),
    ("Desired Number of Nodes Scheduled", Kind::DaemonSet),
    ("Update Strategy", Kind::StatefulSet),
    ("Pods Status", Kind::ReplicaSet),
    ("Taints", Kind::Node),
    ("System Info", Kind::Node),
    ("Node", Kind::Pod),
    ("QoS Class", Kind::Pod),
    ("Restart Count", Kind::Pod),
    ("TargetPort", Kind::Service),
    ("Session Affinity", Kind::Service),
    ("Subsets", Kind::Endpoints),
    ("AddressType", Kind::EndpointSlice),
    ("Default backend", Kind::Ingress),
    ("PodSelector", Kind::NetworkPolicy),
    ("IsDefaultClass", Kind::StorageClass),
    ("Reclaim Policy", Kind::PersistentVolume),
    ("Volume", Kind::PersistentVolumeClaim),
    ("Min replicas", Kind::HorizontalPodAutoscaler),
    ("Mountable secrets", Kind::ServiceAccount),
];

#[derive(Default)]
pub struct Description {
    pub id: Option<ObjectRef>,
    /// The object, unless too little of it is there, and a Service's endpoints.
    pub objects: Vec<Object>,
}

/// How many of these lines are one description, up to its events. Unless it `is_expected`,
/// it must begin with its name.
pub fn length(lines: &[&str], is_expected: bool) -> Option<usize> {
    if !is_expected && !names_object(lines) {
        return None;
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut has_fields, mut is_generic, mut above) = (false, false, "");
    let mut margin = usize::MAX;
    for (index, line) in lines.iter().enumerate() {
        let field = Field::of(line);
        let is_next_object = has_fields
            && !is_generic
            && above != "Volume Claims"
            && indent(line) <= indent(lines[0])
            && names_object(&lines[index..]);
        let is_other_output = has_fields && is_fence(line)
            || table::Header::parse(line).is_some()
            || table::is_event_line(line)
            || Stamp::leading(line).is_some();
        if is_next_object || is_other_output {
            return Some(index).filter(|&count| count > 0);
        }
        // A custom resource's spec may have a field of that name.
        if field.key == "Events" && indent(line) <= margin {
            return Some(index + 1);
        }
        has_fields |= field.is_heading();
        if field.key == "API Version" && !is_generic {
            (is_generic, margin) = (true, indent(line));
        }
        above = if field.text.is_empty() { above } else { field.key };
    }
    Some(lines.len())
}

/// Whether the first line is an object's `Name:`, and not that of a volume's ConfigMap.
fn names_object(lines: &[&str]) -> bool {
    let (key, name) = split_word(lines[0]);
    // A selection made with the mouse often misses the first letters.
    let is_clipped = ["ame:", "me:", "e:"].contains(&key)
        && lines.get(1).is_some_and(|next| split_word(next).0 == "Namespace:");
    (key == "Name:" || is_clipped)
        && name.split_whitespace().count() == 1
        && lines[1..]
            .iter()
            .take(4)
            .map(|line| Field::of(line))
            .find(|next| !next.text.is_empty())
            .is_none_or(|next| next.key != "Optional")
}

pub fn read(lines: &[&str], hints: &Hints, clock: &Clock) -> Description {
    let start = lines.iter().position(|line| !line.trim().is_empty() && !is_fence(line));
    let lines = &lines[start.unwrap_or(lines.len())..];
    let all: Vec<_> =
        lines.iter().map(|line| Field::of(line)).filter(|field| !field.text.is_empty()).collect();
    let fields = Fields(&all);
    let is_named = !lines.is_empty() && names_object(lines);
    let Some(kind) = kind(fields, hints) else { return Description::default() };
    let head = fields.until(&["Pod Template", "Containers", "Init Containers", "Spec"]);
    let name = if is_named {
        Some(split_word(lines[0]).1.trim())
    } else {
        hints.named.map(|id| id.name.as_str())
    };
    let Some(name) = name else { return Description::default() };
    // For a custom resource without a namespace, kubectl leaves the line empty.
    let stated =
        head.raw("Namespace").filter(|it| is_label(it) || (it.is_empty() && !kind.is_built_in()));
    let namespace = stated.unwrap_or(hints.namespace);
    let id = ObjectRef::new(kind, namespace, name);
    let mut meta = meta(&id, head, clock);
    if let Some(object) =
        (!kind.is_built_in()).then(|| custom::object(kind, &meta, lines)).flatten()
    {
        return Description { id: Some(id), objects: vec![object] };
    }
    let mut objects = Vec::new();
    let body = match kind {
        Kind::Pod => Body::Pod(pod::pod(fields, &meta, hints, clock).into()),
        Kind::Node => Body::Node(node::node(fields, clock).into()),
        Kind::Service => {
            let of_endpoints =
                Meta { name: id.name.clone(), namespace: id.namespace.clone(), ..Meta::default() };
            let endpoints = network::service_endpoints(fields).map(Body::Endpoints);
            objects.extend(
                endpoints.map(|body| Object::new(Kind::Endpoints, of_endpoints, body, Detail::Row)),
            );
            Body::Service(network::service(fields).into())
        }
        Kind::Endpoints => Body::Endpoints(network::endpoints(fields)),
        Kind::EndpointSlice => Body::EndpointSlice(network::slice(fields)),
        Kind::Ingress => Body::Ingress(network::ingress(fields).into()),
        Kind::NetworkPolicy if fields.has("Policy Types") => {
            Body::NetworkPolicy(network::policy(fields).into())
        }
        Kind::PersistentVolumeClaim => Body::Claim(storage::claim(fields, clock).into()),
        Kind::PersistentVolume => Body::Volume(storage::volume(fields).into()),
        Kind::StorageClass => Body::StorageClass(storage::class(fields, &mut meta)),
        Kind::ResourceQuota => Body::Quota(workload::quota(fields)),
        Kind::ConfigMap => Body::ConfigMap(storage::config_map(lines)),
        Kind::Lease => Body::Lease(node::lease(fields, clock)),
        Kind::Event => return Description::default(),
        kind if kind.is_workload() => {
            Body::Workload(workload::workload(kind, fields, clock).into())
        }
        _ => Body::Other(Other::with_conditions(conditions(fields, clock))),
    };
    // A few lines picked from the middle say no more than a row does.
    let is_from_the_top = is_named
        && (head.has("Labels") || matches!(kind, Kind::StorageClass | Kind::ResourceQuota));
    let says_something = match &body {
        Body::Pod(pod) => {
            pod.status.all_containers().next().is_some() || !pod.status.phase.is_empty()
        }
        Body::Node(node) => **node != Node::default(),
        _ => is_named,
    };
    if says_something {
        objects.push(Object::new(
            kind,
            meta,
            body,
            if is_from_the_top { Detail::Described } else { Detail::Row },
        ));
    }
    Description { id: Some(id), objects }
}

fn kind(fields: Fields, hints: &Hints) -> Option<Kind> {
    if let Some(version) = fields.raw("API Version") {
        return Kind::from_api(version, fields.get("Kind"));
    }
    let by_key = || TELLING_KEYS.iter().find(|(key, _)| fields.has(key)).map(|(_, kind)| *kind);
    let has_line = |words: &[&str]| fields.0.iter().any(|field| field.words() == words);
    let by_line = || match () {
        _ if has_line(&["Resource", "Used", "Hard"]) && !fields.has("Status") => {
            Some(Kind::ResourceQuota)
        }
        _ if has_line(&["Data"]) => {
            Some(if fields.until(&["Events"]).after("Annotations").get("Type").is_empty() {
                Kind::ConfigMap
            } else {
                Kind::Secret
            })
        }
        _ => None,
    };
    hints.kind.or_else(by_key).or_else(by_line).filter(|_| !hints.is_unknown_kind)
}

fn meta(id: &ObjectRef, head: Fields, clock: &Clock) -> Meta {
    let annotation = |text: &str| {
        let (key, value) = text.split_once(": ").or_else(|| text.split_once('='))?;
        let is_kept =
            !key.contains([' ', '{', '"']) && !key.ends_with("last-applied-configuration");
        is_kept.then(|| (key.to_owned(), value.trim().to_owned()))
    };
    let owner =
        ["Controlled By", "Controllers"].iter().find_map(|key| head.get(key).split_once('/'));
    let created = ["CreationTimestamp", "Creation Timestamp", "Start Time"]
        .iter()
        .find_map(|key| clock.read(head.get(key)));
    let lasts = head
        .get("Status")
        .strip_prefix("Terminating")
        .map(|rest| rest.trim_start_matches(" (lasts ").trim_end_matches(')'));
    Meta {
        name: id.name.clone(),
        namespace: id.namespace.clone(),
        creation_timestamp: created.map(|moment| moment.time),
        deletion_timestamp: lasts.and_then(|age| clock.ago(age).or_else(|| clock.ago("0s"))),
        labels: head.labels("Labels").into(),
        annotations: head.list("Annotations").filter_map(annotation).collect(),
        owner_references: owner
            .iter()
            .map(|&(kind, name)| Owner {
                kind: Kind::parse(kind).map_or(kind, |kind| kind.name()).into(),
                name: name.into(),
                controller: true,
                api_version: Kind::parse(kind)
                    .and_then(Kind::api_version)
                    .unwrap_or_default()
                    .into(),
            })
            .collect(),
        finalizers: printed::items(
            &head.get("Finalizers").trim_matches(['[', ']']).replace(' ', ","),
        )
        .map(str::to_owned)
        .collect(),
        ..Meta::default()
    }
}
