//! Objects that were deleted long ago and are still there.

use super::{ClusterIndex, Flaw, Inspection};
use crate::model::*;

pub const STUCK_SECONDS: i64 = 300;
const KINDS: &[Kind] = &[
    Kind::Pod,
    Kind::PersistentVolumeClaim,
    Kind::PersistentVolume,
    Kind::Service,
    Kind::Ingress,
    Kind::Deployment,
    Kind::StatefulSet,
    Kind::Job,
    Kind::Node,
];

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    for object in KINDS.iter().flat_map(|&kind| cluster.state.of_kind(kind)) {
        let is_held = object.id.kind == Kind::Pod || !object.meta.finalizers.is_empty();
        if is_held && cluster.is_past(STUCK_SECONDS, object.meta.deletion_timestamp) {
            inspection.report(flaw(cluster, object));
        }
    }
}

/// For a deleted pod, or a deleted object that has finalizers.
pub fn flaw(cluster: &ClusterIndex, object: &Object) -> Flaw {
    let Meta { deletion_timestamp: deleted, finalizers, .. } = &object.meta;
    let mut line = "Status: Terminating".to_owned();
    line.extend(deleted.map(|deleted| format!(" (lasts {})", age(deleted, cluster.now))));
    if !finalizers.is_empty() {
        line += &format!("   Finalizers: [{}]", finalizers.join(" "));
    }
    // These go by themselves once nothing uses the storage, and removing them loses data.
    let is_in_use = finalizers.iter().any(|it| it.ends_with("-protection"));
    Flaw {
        id: if finalizers.is_empty() {
            "pod-stuck-terminating"
        } else {
            "finalizer-blocks-deletion"
        },
        object: Some(object.id.clone()),
        values: vec![("finalizer", finalizers.join(","))],
        evidence: vec![Evidence::about(&object.id, line)],
        since: *deleted,
        withheld_fixes: if is_in_use { vec!["remove-finalizers"] } else { Vec::new() },
        ..Flaw::default()
    }
}
