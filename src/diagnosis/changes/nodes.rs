//! What has happened to a node.

use super::{
    ChangeLog,
    edits::{CONTROLLERS, time_and_write},
    record::{Action, NodeChange, ObjectChange},
};
use crate::{model::*, timeline::Edit};

/// Every condition is first set within this many seconds of the node's joining, which is no change.
const JOINING: i64 = 120;
/// The kubelet and the node controller each report one change, up to this many seconds apart.
const SAME_CHANGE: i64 = 45;

pub(super) fn of(log: &ChangeLog, id: &ObjectRef) -> Vec<ObjectChange> {
    let node = log.state.get(id);
    let joined = node.and_then(|it| it.meta.creation_timestamp);
    let reports = (joined.map(|time| (time, NodeChange::Joined, None)).into_iter())
        .chain(log.state.edits().of(id).iter().flat_map(witnessed))
        .chain(node.into_iter().flat_map(|it| written(it)))
        .chain(node.into_iter().flat_map(|it| it.conditions()).filter_map(transition))
        .chain(log.events(id).into_iter().filter_map(reported));
    let mut found = Vec::<ObjectChange>::new();
    for (time, change, by) in reports {
        let is_initial = joined.is_some_and(|it| time.duration_since(it).as_secs() < JOINING);
        let is_routine = is_initial && change == turned("Ready", "True");
        let change = ObjectChange::new(id, time, Action::Node(change)).by(by);
        let repeats = |it: &ObjectChange| {
            is_alike(&it.action, &change.action) && it.is_near(time, SAME_CHANGE)
        };
        if !is_routine && !found.iter().any(repeats) {
            found.push(change);
        }
    }
    let deletions = log.state.edits().of(id).iter().filter(|it| it.after.is_none());
    found.extend(deletions.map(|it| ObjectChange::new(id, it.seen, Action::Deleted)));
    found
}

type Report<'a> = (Time, NodeChange, Option<&'a str>);

/// An event says only that the node is not ready, where its condition says `False` or `Unknown`.
fn is_alike(one: &Action, other: &Action) -> bool {
    let unready = |it: &Action| {
        ["False", "Unknown"].iter().any(|status| *it == Action::Node(turned("Ready", status)))
    };
    let taints = |it: &Action| matches!(it, Action::Node(NodeChange::Tainted(_)));
    one == other || (unready(one) && unready(other)) || (taints(one) && taints(other))
}

fn turned(condition: &str, status: &str) -> NodeChange {
    NodeChange::Turned { condition: condition.into(), status: status.into() }
}

fn transition(condition: &Condition) -> Option<Report<'_>> {
    let is_news = condition.kind == "Ready" || condition.is_true();
    let change = turned(&condition.kind, &condition.status);
    is_news.then_some((condition.last_transition_time?, change, None))
}

fn reported(event: &Event) -> Option<Report<'_>> {
    let change = match &*event.reason {
        "Rebooted" => NodeChange::Rebooted,
        "NodeNotSchedulable" => NodeChange::Cordoned,
        "NodeSchedulable" => NodeChange::Uncordoned,
        "NodeNotReady" => turned("Ready", "False"),
        "NodeReady" => turned("Ready", "True"),
        _ => return None,
    };
    Some((event.last?, change, None))
}

/// Kubernetes' own taints only repeat the node's conditions and its cordon.
fn taints(node: &Node) -> Vec<String> {
    let own = node.spec.taints.iter().filter(|it| !it.key.starts_with("node.kubernetes.io/"));
    let text = |it: &Taint| match it.value.as_str() {
        "" => format!("{}:{}", it.key, it.effect),
        value => format!("{}={value}:{}", it.key, it.effect),
    };
    own.map(text).collect()
}

fn written(object: &Object) -> Vec<Report<'_>> {
    let Some(node) = object.node() else { return Vec::new() };
    let mut reports = Vec::new();
    for (time, write) in
        object.edits().filter(|(_, it)| ![CONTROLLERS, "kubelet"].contains(&&*it.manager))
    {
        let by = Some(&*write.manager);
        if node.spec.unschedulable && write.covers("spec.unschedulable") {
            reports.push((time, NodeChange::Cordoned, by));
        } else if write.covers("spec.taints") && !taints(node).is_empty() {
            reports.push((time, NodeChange::Tainted(taints(node)), by));
        }
    }
    reports
}

fn witnessed(edit: &Edit) -> Vec<Report<'_>> {
    let nodes = edit.before.node().zip(edit.after.as_ref().and_then(|it| it.node()));
    let Some((old, new)) = nodes else { return Vec::new() };
    let (time, write) = time_and_write(edit);
    let only_in = |one: &Node, other: &Node| {
        let (mut own, others) = (taints(one), taints(other));
        own.retain(|it| !others.contains(it));
        Some(own).filter(|it| !it.is_empty())
    };
    let changes = [
        (new.spec.unschedulable && !old.spec.unschedulable).then_some(NodeChange::Cordoned),
        (old.spec.unschedulable && !new.spec.unschedulable).then_some(NodeChange::Uncordoned),
        only_in(new, old).map(NodeChange::Tainted),
        only_in(old, new).map(NodeChange::Untainted),
    ];
    changes.into_iter().flatten().map(|it| (time, it, write.map(|it| &*it.manager))).collect()
}
