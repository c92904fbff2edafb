//! Which account of an object to keep when a bundle holds it twice, say described and as a row.

use std::sync::Arc;

use crate::model::*;

/// The later one, unless it only says less.
pub(super) fn fuller(earlier: Option<&Arc<Object>>, later: &Arc<Object>) -> Arc<Object> {
    let Some(earlier) = earlier else { return later.clone() };
    let says_less = later.detail < earlier.detail && agree(earlier, later);
    let (kept, other) = if says_less { (earlier, later) } else { (later, earlier) };
    // Most descriptions give no age, and every row does.
    match (kept.meta.creation_timestamp, other.meta.creation_timestamp) {
        (None, created @ Some(_)) if kept.detail == Detail::Described => {
            let mut dated = Object::clone(kept);
            dated.meta.creation_timestamp = created;
            Arc::new(dated)
        }
        _ => kept.clone(),
    }
}

/// Whether the two could be of the same moment. If not, the object has changed, and the later counts.
fn agree(fuller: &Object, thinner: &Object) -> bool {
    let is_ready = |it: &Object| it.condition("Ready").is_some_and(Condition::is_true);
    match (&fuller.body, &thinner.body) {
        (Body::Pod(_), Body::Pod(_)) => {
            // Between two crashes a pod looks well.
            let is_well = |it: &Object| it.pod_health() >= Some(Health::Healthy);
            let has_restarted = |it: &Object| it.pod_columns().is_some_and(|row| row.restarts > 0);
            let is_flapping = has_restarted(fuller) && has_restarted(thinner);
            is_well(fuller) == is_well(thinner) || is_flapping
        }
        (Body::Node(one), Body::Node(other)) => {
            is_ready(fuller) == is_ready(thinner)
                && one.spec.unschedulable == other.spec.unschedulable
        }
        (Body::Workload(one), Body::Workload(other)) => one.spec.replicas == other.spec.replicas,
        (Body::Claim(one), Body::Claim(other)) => one.status.phase == other.status.phase,
        (Body::Volume(one), Body::Volume(other)) => one.status.phase == other.status.phase,
        (Body::Service(one), Body::Service(other)) => {
            other.spec.selector.is_empty() || one.spec.selector == other.spec.selector
        }
        (Body::Endpoints(_), _) | (Body::EndpointSlice(_), _) | (Body::Quota(_), _) => false,
        (Body::Other(_), Body::Other(_)) if !fuller.id.kind.is_built_in() => {
            let (said, row) = (fuller.resource_health(), thinner.resource_health());
            row == ResourceHealth::Unknown || row.needs_attention() == said.needs_attention()
        }
        _ => fuller.conditions().is_empty(),
    }
}
