//! A HorizontalPodAutoscaler that wants more replicas than it may have.

use super::{ClusterIndex, Flaw, Inspection, words};
use crate::model::*;

/// Twice the kubelet's longest back-off.
const CRASHING_SECONDS: i64 = 600;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let autoscalers = cluster.state.of_kind(Kind::HorizontalPodAutoscaler);
    autoscalers.filter_map(|it| at_maximum(cluster, it)).for_each(|flaw| inspection.report(flaw));
}

fn at_maximum(cluster: &ClusterIndex, object: &Object) -> Option<Flaw> {
    let autoscaler @ Autoscaler { spec, status } = object.autoscaler()?;
    let (least, most, usage) =
        (spec.min_replicas.unwrap_or(1), spec.max_replicas, autoscaler.usage());
    let limited = object.condition("ScalingLimited");
    let wants_more = match limited {
        Some(condition) => condition.is_true() && condition.reason == "TooManyReplicas",
        // A table and autoscaling/v1 have no conditions. The controller tolerates a tenth too much.
        None => usage.iter().any(|it| u64::from(it.current) * 10 > u64::from(it.target) * 11),
    };
    // Without metrics the controller leaves the condition as it last was.
    let is_stale = object.condition("ScalingActive").is_some_and(|it| !it.is_true());
    if !wants_more || is_stale || least >= most || status.current_replicas < most {
        return None;
    }
    let mut line = format!(
        "Replicas: {}   Min replicas: {least}   Max replicas: {most}",
        status.current_replicas
    );
    for Usage { resource, current, target } in usage {
        line += &format!("   {resource}: {current}%/{target}%");
    }
    let mut evidence = vec![Evidence::about(&object.id, line)];
    evidence.extend(limited.map(|condition| words::condition(&object.id, condition)));
    Some(Flaw {
        id: "hpa-at-maximum",
        object: Some(object.id.clone()),
        evidence,
        since: limited.and_then(|condition| condition.last_transition_time),
        affects: overloaded(cluster, object, &spec.scale_target_ref).into_iter().collect(),
        ..Flaw::default()
    })
}

/// The scaled workload, unless its pods crash: that drives the load up, and is no result of it.
fn overloaded(cluster: &ClusterIndex, autoscaler: &Object, target: &Owner) -> Option<ObjectRef> {
    let kind = Kind::from_api(&target.api_version, &target.kind).or(Kind::parse(&target.kind))?;
    let id = autoscaler.id.sibling(kind, &target.name);
    // Between two crashes a pod looks well.
    let crashes = |row: PodColumns| {
        row.health() == Health::Broken
            || (row.restarts > 0 && !cluster.is_past(CRASHING_SECONDS, row.last_restart))
    };
    let is_crashing = cluster.state.pods_of(&id).filter_map(|pod| pod.pod_columns()).any(crashes);
    (!is_crashing).then_some(id)
}
