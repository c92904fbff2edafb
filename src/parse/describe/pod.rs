//! A described pod, and the pod template of a workload.

use super::{
    container,
    fields::Fields,
    hints::Hints,
    shared::{conditions, taint},
};
use crate::{model::*, parse::time::Clock};

const CONTAINER_LISTS: [&str; 3] = ["Init Containers", "Containers", "Ephemeral Containers"];
const AFTER_CONTAINERS: &[&str] = &[
    "Init Containers",
    "Containers",
    "Ephemeral Containers",
    "Readiness Gates",
    "Conditions",
    "Volumes",
    "QoS Class",
    "Node-Selectors",
    "Tolerations",
    "Events",
];

/// The init, main and ephemeral containers, each with its name.
fn containers<'a>(fields: Fields<'a>) -> [Vec<(&'a str, Fields<'a>)>; 3] {
    let named = |fields: Fields<'a>| {
        fields.until(AFTER_CONTAINERS).named_groups(&["Container ID", "Image"])
    };
    let mut lists = CONTAINER_LISTS.map(|list| named(fields.after(list)));
    // An excerpt may begin below the heading, or below the container's name.
    if lists.iter().all(Vec::is_empty) {
        lists[1] = named(fields);
    }
    if lists.iter().all(Vec::is_empty) && (fields.has("State") || fields.has("Last State")) {
        lists[1].push(("", fields));
    }
    lists
}

pub fn pod(fields: Fields, meta: &Meta, hints: &Hints, clock: &Clock) -> Pod {
    let head = fields.until(&["Init Containers", "Containers", "State", "Last State"]);
    let [init, main, ephemeral] = containers(fields).map(|list| {
        list.into_iter()
            .map(|(name, fields)| container::status(name, fields, clock))
            .collect::<Vec<_>>()
    });
    let mut pod = Pod { spec: spec(fields), ..Pod::default() };
    let own = head.after("Resources");
    pod.spec.resources = head.has("Resources").then(|| {
        Resources { requests: own.quantities("Requests"), limits: own.quantities("Limits") }.into()
    });
    pod.spec.node_name = head.get("Node").split('/').next().unwrap_or_default().into();
    let phase = head.get("Status").split(' ').next().filter(|phase| *phase != "Terminating");
    let known = |list: Vec<Option<ContainerStatus>>| list.into_iter().flatten().collect();
    pod.status = PodStatus {
        phase: phase.unwrap_or_default().into(),
        reason: head.get("Reason").into(),
        message: head.list("Message").collect::<Vec<_>>().join(" "),
        pod_ip: head.get("IP").into(),
        start_time: meta.creation_timestamp,
        conditions: conditions(fields, clock),
        init_container_statuses: known(init),
        container_statuses: known(main),
        ephemeral_container_statuses: known(ephemeral),
    };
    add_what_is_implied(&mut pod, hints);
    pod
}

/// Describe text leaves out why a pod isn't scheduled, and which init containers are sidecars.
fn add_what_is_implied(pod: &mut Pod, hints: &Hints) {
    let mut is_initialized = false;
    for condition in &mut pod.status.conditions {
        is_initialized |= condition.kind == "Initialized" && condition.is_true();
        if condition.kind == "PodScheduled" && !condition.is_true() && hints.is_unschedulable {
            condition.reason = "Unschedulable".into();
        }
    }
    for status in &mut pod.status.init_container_statuses {
        let container = pod.spec.init_containers.iter_mut().find(|known| known.name == status.name);
        if let Some(container) =
            container.filter(|_| is_initialized && status.state.running.is_some())
        {
            container.restart_policy = "Always".into();
            status.started = Some(true);
        }
    }
}

pub fn spec(fields: Fields) -> PodSpec {
    let [init_containers, containers, ephemeral_containers]: [Vec<_>; 3] = containers(fields)
        .map(|list| list.into_iter().map(|(name, fields)| container::spec(name, fields)).collect());
    let volumes = fields.after("Volumes").until(&[
        "QoS Class",
        "Node-Selectors",
        "Tolerations",
        "Volume Claims",
    ]);
    PodSpec {
        service_account_name: fields.get("Service Account").into(),
        priority_class_name: fields.get("Priority Class Name").into(),
        init_containers,
        containers: containers.into(),
        ephemeral_containers,
        volumes: volumes
            .named_groups(&["Type"])
            .into_iter()
            .map(|(name, fields)| volume(name, fields))
            .collect(),
        node_selector: fields.labels("Node-Selectors"),
        tolerations: fields.list("Tolerations").filter_map(toleration).collect(),
        ..PodSpec::default()
    }
}

fn volume(name: &str, fields: Fields) -> Volume {
    let optional = fields.get("Optional") == "true";
    let reference = |key| {
        Some(Box::new(Reference { name: fields.get(key).into(), optional, key: String::new() }))
    };
    let mut volume = Volume { name: name.into(), ..Volume::default() };
    match fields.get("Type").split(' ').next() {
        Some("ConfigMap") => volume.config_map = reference("Name"),
        Some("Secret") => volume.secret = reference("SecretName"),
        Some("PersistentVolumeClaim") => {
            volume.persistent_volume_claim =
                Some(ClaimUse { claim_name: fields.get("ClaimName").into() });
        }
        _ => {}
    }
    volume
}

/// `key=value:Effect op=Exists for 300s`, of which any part may be missing.
fn toleration(text: &str) -> Option<Toleration> {
    let mut words = text.split_ascii_whitespace();
    let first = words.next()?;
    let Taint { key, value, effect } = taint(if first == "op=Exists" { "" } else { first });
    // Older versions leave the operator out.
    let operator = if text.contains("op=Exists") || value.is_empty() { "Exists" } else { "Equal" };
    words.next().is_none_or(|word| word == "op=Exists" || word == "for").then(|| Toleration {
        key,
        operator: operator.into(),
        value,
        effect,
    })
}
