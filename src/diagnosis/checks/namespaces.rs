//! A namespace whose deletion does not finish, and the objects that hold it up.

use std::{cell::LazyCell, collections::HashMap};

use super::{
    ClusterIndex, Flaw, Inspection,
    terminating::{self, STUCK_SECONDS},
    words,
};
use crate::model::*;

/// An ordinary deletion takes this long once its pods have stopped.
const ORDINARY_SECONDS: i64 = 20;
/// These finalizers only wait for other objects to go.
const WAITING: &[&str] = &["kubernetes.io/pvc-protection", "foregroundDeletion"];

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let deleted = LazyCell::new(|| {
        let mut deleted = HashMap::<&str, Vec<&Object>>::new();
        for object in cluster.state.objects().filter(|it| it.meta.deletion_timestamp.is_some()) {
            deleted.entry(&object.id.namespace).or_default().push(object);
        }
        deleted
    });
    for namespace in cluster.state.of_kind(Kind::Namespace) {
        let is_remaining = |it: &&Condition| it.is_remaining_content() && it.is_true();
        let remaining: Vec<_> = namespace.conditions().iter().filter(is_remaining).collect();
        if namespace.meta.deletion_timestamp.is_some() || !remaining.is_empty() {
            let content = deleted.get(&*namespace.id.name).map_or(&[][..], Vec::as_slice);
            report(cluster, namespace, &remaining, content, inspection);
        }
    }
}

/// `content` is what has been deleted in the namespace, and is still there.
fn report(
    cluster: &ClusterIndex,
    namespace: &Object,
    remaining: &[&Condition],
    content: &[&Object],
    inspection: &mut Inspection,
) {
    let deleted = namespace.meta.deletion_timestamp;
    let changes = namespace.conditions().iter().map(|it| it.last_transition_time);
    let changed = changes.chain([deleted]).max().flatten();
    // A pod's deletion time is the end of its grace period.
    let pods = content.iter().filter(|it| it.id.kind == Kind::Pod);
    let due = pods.map(|pod| pod.meta.deletion_timestamp).chain([deleted]).max().flatten();
    if cluster.is_known_within(ORDINARY_SECONDS, due, changed) {
        return;
    }
    // A cloud's load balancer or disk takes minutes to go.
    let may_finish = cluster.is_known_within(STUCK_SECONDS, due, changed);
    let severity = Some(if may_finish { Severity::Warning } else { Severity::Error });

    let lasts = deleted.map(|it| format!(" (lasts {})", age(it, cluster.now))).unwrap_or_default();
    let status = Evidence::about(&namespace.id, format!("Status: Terminating{lasts}"));
    let mut holders = holders(content);
    if holders.is_empty() && remaining.is_empty() && !namespace.meta.finalizers.is_empty() {
        let flaw = terminating::flaw(cluster, namespace);
        return inspection.report(Flaw { severity, ..flaw });
    }
    holders.sort_by_key(|it| &it.id);
    for holder in &holders {
        let mut flaw = terminating::flaw(cluster, holder);
        let text = format!("it can't be deleted until {} is gone", holder.id.kind_and_name());
        flaw.evidence.push(Evidence::about(&namespace.id, text));
        inspection.report(Flaw { affects: vec![namespace.id.clone()], severity, ..flaw });
    }
    if !holders.is_empty() || !remaining.is_empty() {
        let conditions = remaining.iter().map(|it| words::condition(&namespace.id, it));
        inspection.report(Flaw {
            id: "namespace-stuck-terminating",
            object: Some(namespace.id.clone()),
            // It keeps nothing outside the namespace from working.
            scope: Some(Scope::Workload),
            values: vec![("terminating", namespace.id.name.clone())],
            evidence: [status].into_iter().chain(conditions).collect(),
            since: deleted,
            severity,
            ..Flaw::default()
        });
    }
}

fn holders<'a>(content: &[&'a Object]) -> Vec<&'a Object> {
    let held = content.iter().copied();
    let held = held.filter(|it| it.id.kind == Kind::Pod || !it.meta.finalizers.is_empty());
    let (waiting, holding): (Vec<_>, Vec<_>) = held.partition(|it| {
        let finalizers = &it.meta.finalizers;
        !finalizers.is_empty() && finalizers.iter().all(|name| WAITING.contains(&name.as_str()))
    });
    if holding.is_empty() { waiting } else { holding }
}
