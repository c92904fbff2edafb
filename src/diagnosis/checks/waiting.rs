//! Pods that wait in silence: for a node that isn't there, an init container, or a readiness gate.

use super::{ClusterIndex, Flaw, Inspection, cluster_index::is_in_play, words};
use crate::model::*;

const BINDING_SECONDS: i64 = 5;
const PATIENCE_SECONDS: i64 = 60;
/// A load balancer takes minutes to register a target.
const GATE_SECONDS: i64 = 300;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    for object in cluster.state.of_kind(Kind::Pod).filter(|it| is_in_play(it)) {
        let Some(pod) = object.pod().filter(|it| !it.spec.node_name.is_empty()) else { continue };
        let flaw = missing_node(cluster, object, pod)
            .or_else(|| init_container(cluster, object, pod))
            .or_else(|| readiness_gate(cluster, object, pod));
        if let Some(flaw) = flaw {
            inspection.report(Flaw { object: Some(object.id.clone()), ..flaw });
        }
    }
}

fn missing_node(cluster: &ClusterIndex, object: &Object, pod: &Pod) -> Option<Flaw> {
    let name = &pod.spec.node_name;
    let is_pending = pod.status.phase == "Pending"
        || pod.printed.as_ref().is_some_and(|row| row.status == "Pending");
    if !is_pending
        || !cluster.state.is_absent(&ObjectRef::node(name))
        || cluster.is_within(BINDING_SECONDS, object.meta.creation_timestamp)
    {
        return None;
    }
    let line = format!("Status: Pending   Node: {name}, and the cluster has no node of that name");
    Some(Flaw {
        id: "assigned-node-missing",
        evidence: vec![Evidence::about(&object.id, line)],
        since: object.meta.creation_timestamp,
        ..Flaw::default()
    })
}

fn init_container(cluster: &ClusterIndex, object: &Object, pod: &Pod) -> Option<Flaw> {
    let (status, started) = pod.status.init_container_statuses.iter().find_map(|status| {
        let is_sidecar = pod.spec.container(&status.name)?.is_sidecar();
        Some((status, status.state.running.as_ref().filter(|_| !is_sidecar)?.started_at?))
    })?;
    // A bundle may end at the very moment that the container started, so there failing calls must show the wait.
    let is_missed =
        !cluster.is_within(PATIENCE_SECONDS, Some(started)) && cluster.suspects.has_complaints();
    let is_overdue = pod.status.phase == "Pending"
        && (is_missed || cluster.is_past(PATIENCE_SECONDS, Some(started)));
    let line = || format!("init container {}: Running, started {started}", status.name);
    let is_batch = object.owner().is_none_or(|it| it.kind == Kind::Job || !it.kind.is_built_in());
    (is_overdue && !cluster.suspects.has_cause(&object.id)).then(|| Flaw {
        id: "init-container-unfinished",
        container: Some(status.name.clone()),
        evidence: vec![Evidence::about(&object.id, line())],
        since: Some(started),
        severity: (is_batch || has_ready_replica(cluster, object)).then_some(Severity::Warning),
        ..Flaw::default()
    })
}

fn readiness_gate(cluster: &ClusterIndex, object: &Object, pod: &Pod) -> Option<Flaw> {
    let ready = object.condition("Ready").filter(|it| !it.is_true())?;
    let containers = object.condition("ContainersReady").filter(|it| it.is_true())?;
    // A description gives no reason, and a node that goes down leaves its pods looking the same.
    let node = cluster.state.get(&ObjectRef::node(&pod.spec.node_name));
    let is_node_ready = node.and_then(|it| it.condition("Ready")).is_some_and(Condition::is_true);
    let is_gated = ready.reason == "ReadinessGatesNotReady"
        || (object.detail < Detail::Whole && is_node_ready);
    let since = containers.last_transition_time.or(object.meta.creation_timestamp);
    if !is_gated || cluster.is_within(PATIENCE_SECONDS, since) {
        return None;
    }
    let is_served = has_ready_replica(cluster, object);
    Some(Flaw {
        id: "readiness-gate-unmet",
        evidence: [ready, containers].map(|it| words::condition(&object.id, it)).into(),
        since,
        severity: (is_served && !cluster.is_past(GATE_SECONDS, since)).then_some(Severity::Warning),
        ..Flaw::default()
    })
}

fn has_ready_replica(cluster: &ClusterIndex, pod: &Object) -> bool {
    let workload = cluster.state.get(&cluster.state.workload_of(&pod.id));
    workload.and_then(|it| it.workload()).is_some_and(|it| it.status.ready_replicas > 0)
}
