//! A scheduler or controller manager that has stopped: its lease, its pod, and the work left undone.

use super::{ClusterIndex, Flaw, Inspection, scheduling};
use crate::model::*;

const SYSTEM: &str = "kube-system";
/// How long a lease lasts unless it says otherwise, and how much longer a new leader may take.
const LEASE_SECONDS: i64 = 15;
const SYNC_SECONDS: i64 = 60;

/// What shows that a component is up or down.
enum Sign {
    Alive,
    /// An old lease. It may be left from before leader election was turned off.
    Lapsed(Evidence),
    Down(Evidence),
    Unknown,
}

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let mut unanswered = scheduling::unanswered(cluster);
    let names = ["", scheduling::DEFAULT_SCHEDULER];
    let mut waiting: Vec<_> =
        names.iter().filter_map(|name| unanswered.remove(name)).flatten().collect();
    let scheduler = sign(cluster, "kube-scheduler");
    let nodes = || cluster.state.of_kind(Kind::Node);
    let has_no_ready_node = nodes().next().is_some() && !nodes().any(|node| node.is_ready());
    if matches!(scheduler, Sign::Down(_)) && !has_no_ready_node {
        // A table doesn't say why a pod is Pending, but with no scheduler it has reason enough.
        let is_pending = |pod: &Pod| {
            pod.spec.node_name.is_empty()
                && pod.printed.as_ref().is_some_and(|row| row.status == "Pending")
        };
        waiting.extend(cluster.troubled.iter().filter(|it| it.pod().is_some_and(is_pending)));
    }
    let has_answered = || {
        cluster.troubled.iter().any(|pod| {
            scheduling::is_turned_down(cluster, pod)
                && pod.pod().is_some_and(|it| it.spec.node_name.is_empty())
        })
    };
    let seems_alive = matches!(scheduler, Sign::Alive)
        || (matches!(scheduler, Sign::Unknown) && !waiting.is_empty() && has_answered());
    let undone = scheduling::waiting_flaw(
        "scheduler-not-running",
        &waiting,
        "no scheduler has answered for it",
    );
    let flaw = match undone {
        // A description doesn't say which scheduler a pod names.
        Some(undone) if seems_alive && waiting.iter().all(|it| it.detail < Detail::Whole) => {
            Some(Flaw {
                id: "scheduler-not-found",
                confidence: Some(Confidence::Possible),
                ..undone
            })
        }
        undone => verdict(cluster, "scheduler-not-running", "kube-scheduler", scheduler, undone),
    };
    flaw.into_iter().for_each(|flaw| inspection.report(flaw));

    let name = "kube-controller-manager";
    let flaw = verdict(
        cluster,
        "controller-manager-not-running",
        name,
        sign(cluster, name),
        unobserved(cluster),
    );
    flaw.into_iter().for_each(|flaw| inspection.report(flaw));
}

fn verdict(
    cluster: &ClusterIndex,
    id: &'static str,
    name: &str,
    sign: Sign,
    undone: Option<Flaw>,
) -> Option<Flaw> {
    let (line, confidence) = match (sign, &undone) {
        (Sign::Down(line) | Sign::Lapsed(line), Some(_)) => (Some(line), Confidence::Confirmed),
        (Sign::Down(line), None) => (Some(line), Confidence::Likely),
        (Sign::Unknown, Some(_)) => (None, Confidence::Possible),
        _ => return None,
    };
    // People cut rows out of a table before they paste it.
    let may_be_cut = pods(cluster, name).next().is_none()
        && pods(cluster, "kube-apiserver").any(|it| it.detail == Detail::Row);
    let (severity, confidence) = match (may_be_cut, undone.is_some()) {
        (true, false) => (Some(Severity::Warning), Confidence::Possible),
        (true, true) => (None, Confidence::Likely),
        _ => ((confidence == Confidence::Possible).then_some(Severity::Error), confidence),
    };
    let mut flaw = undone.unwrap_or_default();
    flaw.evidence.splice(0..0, line);
    let pod = pods(cluster, name).next().map(|pod| pod.id.clone());
    let object = pod.unwrap_or_else(|| ObjectRef::new(Kind::Lease, SYSTEM, name));
    Some(Flaw { id, object: Some(object), severity, confidence: Some(confidence), ..flaw })
}

/// A component's own pods. A static pod is named after its program and its node, so a word between
/// the two makes it another program, such as HyperShift's `kube-apiserver-proxy` on each worker.
pub fn pods<'a>(
    cluster: &ClusterIndex<'a>,
    name: &str,
) -> impl Iterator<Item = &'a Object> + use<'a> {
    let prefix = format!("{name}-");
    let named = cluster.state.named_like(ObjectRef::pod(SYSTEM, &prefix)).map(|pod| &**pod);
    named.filter(move |pod| {
        let rest = pod.id.name.strip_prefix(&prefix).unwrap_or_default();
        match pod.pod().map_or("", |it| &it.spec.node_name) {
            "" => !rest.starts_with("proxy-"),
            node => !rest.strip_suffix(node).is_some_and(|between| between.ends_with('-')),
        }
    })
}

fn sign(cluster: &ClusterIndex, name: &str) -> Sign {
    let id = ObjectRef::new(Kind::Lease, SYSTEM, name);
    let renewal = |lease: &Object| lease.lease()?.spec.renew_time;
    // The other leases are the cluster's own clock, which klaxon's may not agree with.
    let clock = cluster
        .state
        .in_namespace(Kind::Lease, SYSTEM)
        .filter(|it| it.id != id)
        .filter_map(|it| renewal(it))
        .max();
    let renewed = cluster.state.get(&id).and_then(|it| renewal(it)).zip(clock);
    let stated = cluster.state.get(&id).and_then(|it| it.lease());
    let lasts = stated.map_or(0, |it| it.spec.lease_duration_seconds).max(LEASE_SECONDS);
    let lapse = renewed.filter(|&(renewed, clock)| {
        clock.duration_since(renewed).as_secs() > lasts.saturating_add(LEASE_SECONDS)
    });
    let lapse = lapse.map(|(renewed, clock)| {
        Evidence::about(
            &id,
            format!(
                "RenewTime: {renewed}, {} before the newest lease beside it",
                age(renewed, clock)
            ),
        )
    });
    if renewed.is_some() && lapse.is_none() {
        return Sign::Alive;
    }
    let has_static_pods = pods(cluster, "kube-apiserver").next().is_some()
        && cluster.state.is_listed(Kind::Pod, SYSTEM);
    let is_broken = |pod: &Object| pod.pod_health() == Some(Health::Broken);
    match (pods(cluster, name).next().and_then(|pod| Some((pod, pod.pod_columns()?))), lapse) {
        (None, _) if has_static_pods => Sign::Down(Evidence::about(
            &id,
            format!("{SYSTEM} has a kube-apiserver pod, and no {name} pod"),
        )),
        (Some((pod, row)), _) if pods(cluster, name).all(is_broken) => Sign::Down(Evidence::about(
            &pod.id,
            format!("{} {}/{} {}", pod.id.name, row.ready, row.containers, row.status),
        )),
        (_, Some(lapse)) => Sign::Lapsed(lapse),
        (Some(_), None)
            if pods(cluster, name).any(|pod| pod.pod_health() == Some(Health::Healthy)) =>
        {
            Sign::Alive
        }
        _ => Sign::Unknown,
    }
}

/// A workload whose latest change no controller has looked at.
fn unobserved(cluster: &ClusterIndex) -> Option<Flaw> {
    let kinds = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].into_iter();
    let has_lease = cluster
        .state
        .get(&ObjectRef::new(Kind::Lease, SYSTEM, "kube-controller-manager"))
        .is_some();
    kinds.flat_map(|kind| cluster.state.of_kind(kind)).find_map(|object| {
        let (observed, generation) =
            (object.workload()?.status.observed_generation, object.meta.generation);
        // A change has no date, so without a lease to go by only a workload that was never seen counts.
        let is_overdue = has_lease
            || (observed == 0 && cluster.is_past(SYNC_SECONDS, object.meta.creation_timestamp));
        (observed < generation && is_overdue).then(|| Flaw {
            evidence: vec![Evidence::about(
                &object.id,
                format!("generation: {generation}   observedGeneration: {observed}"),
            )],
            affects: vec![object.id.clone()],
            ..Flaw::default()
        })
    })
}
