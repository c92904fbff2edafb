//! The ConfigMaps, Secrets, claims and service accounts that pods name and that don't exist.

use super::{ClusterIndex, Flaw, Inspection};
use crate::{diagnosis::recovery::MISSING, model::*};

/// A pod that has waited this long for its containers is worth a question to the API.
const STARTING_SECONDS: i64 = 10;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    for &object in &cluster.troubled {
        let Some(Pod { spec, status, .. }) =
            object.pod().filter(|pod| pod.status.phase == "Pending")
        else {
            continue;
        };
        let is_young = cluster.is_within(STARTING_SECONDS, object.meta.creation_timestamp);
        let has_cause = || cluster.suspects.has_cause(&object.id);
        if is_young && !has_cause() {
            continue;
        }
        if spec.node_name.is_empty() {
            for claim in spec.volumes.iter().filter_map(|it| it.persistent_volume_claim.as_ref()) {
                report(cluster, object, Kind::PersistentVolumeClaim, &claim.claim_name, inspection);
            }
        } else if status.all_containers().all(|it| it.state.running.is_none()) {
            for (kind, reference) in
                spec.configuration().filter(|(_, it)| !it.optional && !it.name.is_empty())
            {
                if !has_cause() {
                    inspection.want(Request::Object(object.id.sibling(kind, &reference.name)));
                }
                report(cluster, object, kind, &reference.name, inspection);
            }
        }
    }
    for (object, workload) in cluster.short_of_pods() {
        let account = &workload.spec.template.spec.service_account_name;
        if !account.is_empty() {
            inspection.want(Request::Object(object.id.sibling(Kind::ServiceAccount, account)));
            report(cluster, object, Kind::ServiceAccount, account, inspection);
        }
    }
}

fn report(
    cluster: &ClusterIndex,
    user: &Object,
    kind: Kind,
    name: &str,
    inspection: &mut Inspection,
) {
    if !cluster.state.is_absent(&user.id.sibling(kind, name)) {
        return;
    }
    let Some(&(_, id, capture)) = MISSING.iter().find(|(it, ..)| *it == kind) else { return };
    let line =
        format!("it needs the {} {name}, and its namespace has none of that name", kind.name());
    inspection.report(Flaw {
        id,
        object: Some(user.id.clone()),
        values: vec![(capture, name.into())],
        evidence: vec![Evidence::about(&user.id, line)],
        ..Flaw::default()
    });
}
