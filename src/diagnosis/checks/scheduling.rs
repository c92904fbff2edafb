//! Pods without a node: held by a gate, left to a scheduler that nobody runs, or turned down.

use std::collections::{BTreeMap, HashSet};

use super::{ClusterIndex, Flaw, Inspection, budget::Search, placement::Placement};
use crate::model::*;

/// A scheduler answers within seconds, if only to say no.
const ANSWER_SECONDS: i64 = 15;
const GATE_SECONDS: i64 = 300;
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

fn unplaced<'a>(cluster: &ClusterIndex<'a>) -> impl Iterator<Item = (&'a Object, &'a Pod)> {
    let pods = cluster.troubled.iter().filter_map(|&object| Some((object, object.pod()?)));
    pods.filter(|(object, pod)| {
        object.detail > Detail::Row
            && pod.status.phase == "Pending"
            && pod.spec.node_name.is_empty()
    })
}

pub fn is_turned_down(cluster: &ClusterIndex, pod: &Object) -> bool {
    pod.condition("PodScheduled").is_some_and(|it| it.reason != "SchedulingGated")
        || cluster.suspects.events(&pod.id).any(|event| event.reason == "FailedScheduling")
}

/// The pods that no scheduler has answered for, by the scheduler that they name.
pub fn unanswered<'a>(cluster: &ClusterIndex<'a>) -> BTreeMap<&'a str, Vec<&'a Object>> {
    let mut waiting = BTreeMap::<_, Vec<_>>::new();
    for (object, pod) in unplaced(cluster) {
        // Tolerations come last in a description, so one that has them wasn't cut short.
        let is_complete = object.detail == Detail::Whole || !pod.spec.tolerations.is_empty();
        if is_complete
            && pod.status.conditions.is_empty()
            && pod.spec.scheduling_gates.is_empty()
            && !cluster.is_within(ANSWER_SECONDS, object.meta.creation_timestamp)
            && !is_turned_down(cluster, object)
        {
            waiting.entry(&*pod.spec.scheduler_name).or_default().push(object);
        }
    }
    waiting
}

/// One finding for all the pods that wait for the same thing, told through the first.
pub fn waiting_flaw(id: &'static str, pods: &[&Object], why: &str) -> Option<Flaw> {
    let first = pods.first()?;
    let line =
        format!("{why}   Status: Pending   Node: <none>   ({} in all)", counted(pods.len(), "pod"));
    Some(Flaw {
        id,
        object: Some(first.id.clone()),
        evidence: vec![Evidence::about(&first.id, line)],
        since: pods.iter().filter_map(|pod| pod.meta.creation_timestamp).min(),
        affects: pods.iter().map(|pod| pod.id.clone()).collect(),
        ..Flaw::default()
    })
}

pub(super) fn check<'a>(cluster: &'a ClusterIndex<'a>, inspection: &mut Inspection) {
    for (name, pods) in
        unanswered(cluster).iter().filter(|(name, _)| !["", DEFAULT_SCHEDULER].contains(name))
    {
        if let Some(flaw) =
            waiting_flaw("scheduler-not-found", pods, &format!("schedulerName: {name}"))
        {
            inspection.report(Flaw { values: vec![("scheduler", (*name).into())], ..flaw });
        }
    }

    let mut gated = BTreeMap::<_, Vec<_>>::new();
    for (object, pod) in unplaced(cluster)
        .filter(|(it, _)| !cluster.is_within(GATE_SECONDS, it.meta.creation_timestamp))
    {
        if let Some(gate) = pod.spec.scheduling_gates.first() {
            gated.entry(&gate.name).or_default().push(object);
        }
    }
    for (gate, pods) in gated {
        if let Some(flaw) =
            waiting_flaw("scheduling-gated", &pods, &format!("schedulingGates: {gate}"))
        {
            inspection.report(Flaw { values: vec![("gate", gate.clone())], ..flaw });
        }
    }

    let (placement, mut seen) = (Placement::new(cluster), HashSet::new());
    let refused = unplaced(cluster).filter(|(object, _)| is_turned_down(cluster, object));
    let refused = refused
        .filter(|(object, _)| seen.insert(object.owner().unwrap_or_else(|| object.id.clone())));
    let nodes = cluster.state.of_kind(Kind::Node).count();
    for (object, pod) in refused.filter(|_| cluster.budget.allows(Search::Nodes, nodes)) {
        placement.explain(object, &pod.spec, inspection);
    }
}
