//! Rollouts that were left paused.

use super::{ClusterIndex, Flaw, Inspection};
use crate::model::*;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let paused = cluster.state.of_kind(Kind::Deployment).filter_map(|it| paused(it));
    paused.for_each(|flaw| inspection.report(flaw));
}

fn paused(object: &Object) -> Option<Flaw> {
    let Workload { spec, status } = object.workload()?;
    let condition = object.condition("Progressing").filter(|it| it.reason == "DeploymentPaused");
    let wanted = spec.replicas?;
    if !(spec.paused || condition.is_some()) || status.updated_replicas >= wanted {
        return None;
    }
    let (updated, ready) = (status.updated_replicas, status.ready_replicas);
    let line =
        format!("Paused: true   Replicas: {wanted} desired | {updated} updated | {ready} ready");
    Some(Flaw {
        id: "rollout-paused",
        object: Some(object.id.clone()),
        evidence: vec![Evidence::about(&object.id, line)],
        since: condition.and_then(|it| it.last_transition_time),
        severity: (status.replicas == 0).then_some(Severity::Error),
        ..Flaw::default()
    })
}
