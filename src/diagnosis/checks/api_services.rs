//! An aggregated API that the API server can't pass requests on to.

use super::{ClusterIndex, Flaw, Inspection, words};
use crate::model::*;

/// It is unavailable for a moment when it is installed, and when its only pod is replaced.
const STARTING_SECONDS: i64 = 20;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let services = cluster.state.of_kind(Kind::APIService);
    services.filter_map(|it| unavailable(cluster, it)).for_each(|flaw| inspection.report(flaw));
}

fn unavailable(cluster: &ClusterIndex, object: &Object) -> Option<Flaw> {
    let condition = object.condition("Available").filter(|it| !it.is_true())?;
    if cluster.is_within(STARTING_SECONDS, condition.last_transition_time) {
        return None;
    }
    let service = object.api_service().and_then(|it| it.spec.service.as_ref());
    let mut values = vec![("api", object.id.name.clone())];
    // By this a fault of the Service's pods is linked as the cause.
    values.extend(service.map(|it| ("host", format!("{}.{}.svc", it.name, it.namespace))));
    Some(Flaw {
        id: match &*condition.reason {
            "ServiceNotFound" => "apiservice-orphaned",
            _ => "apiservice-unavailable",
        },
        object: Some(object.id.clone()),
        // What it does break is listed in the signatures. It is no reason for any other symptom.
        scope: Some(Scope::Workload),
        values,
        evidence: vec![words::condition(&object.id, condition)],
        since: condition.last_transition_time,
        ..Flaw::default()
    })
}
