//! The edits and deletions of which klaxon saw both sides.

use std::sync::Arc;

use imbl::OrdMap;

use super::state::evict;
use crate::model::*;

const MOST_OBJECTS: usize = 300;
const MOST_FOR_ONE: usize = 6;

#[derive(Clone, Debug)]
pub struct Edit {
    pub before: Arc<Object>,
    /// `None` if it was deleted.
    pub after: Option<Arc<Object>>,
    /// When klaxon saw it. Of an object that is not watched, that can be well after the write.
    pub seen: Time,
}

#[derive(Clone, Default)]
pub struct Edits(OrdMap<ObjectRef, Vec<Edit>>);

impl Edits {
    /// The oldest first.
    pub fn of(&self, id: &ObjectRef) -> &[Edit] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        self.0.keys()
    }

    pub(super) fn note(&mut self, before: &Arc<Object>, after: Option<&Arc<Object>>, seen: Time) {
        let is_whole = |it: &Arc<Object>| it.detail == Detail::Whole;
        let counts = before.id.kind.is_edited_by_people()
            && is_whole(before)
            && before.helm_revision().is_none()
            && after.is_none_or(|after| is_whole(after) && differs(before, after));
        if !counts {
            return;
        }
        let edits = self.0.entry(before.id.clone()).or_default();
        edits.push(Edit { before: before.clone(), after: after.cloned(), seen });
        edits.drain(..edits.len().saturating_sub(MOST_FOR_ONE));
        evict(&mut self.0, MOST_OBJECTS, |edits| edits.last().map(|edit| edit.seen));
    }

    /// Observations that would note these edits again.
    pub(super) fn observations(&self) -> impl Iterator<Item = Observation> {
        self.0.values().flatten().flat_map(|Edit { before, after, seen }| {
            let at = Some(*seen);
            let after = match after {
                Some(after) => Observation::Object { object: after.clone(), at },
                None => Observation::Gone { id: before.id.clone(), at },
            };
            [Observation::Object { object: before.clone(), at }, after]
        })
    }
}

/// Whether more has changed than its status and its metadata.
fn differs(before: &Object, after: &Object) -> bool {
    let written = |it: &Object| it.edits().next_back().map(|(time, _)| time);
    match (&before.body, &after.body) {
        (Body::ConfigMap(old), Body::ConfigMap(new)) => old != new,
        (Body::Workload(old), Body::Workload(new)) => old.spec != new.spec,
        (Body::Service(old), Body::Service(new)) => old.spec != new.spec,
        (Body::Ingress(old), Body::Ingress(new)) => old.spec != new.spec,
        (Body::NetworkPolicy(old), Body::NetworkPolicy(new)) => old != new,
        (Body::Webhooks(old), Body::Webhooks(new)) => old != new,
        (Body::Quota(old), Body::Quota(new)) => {
            old.status.hard != new.status.hard && !old.status.hard.is_empty()
        }
        (Body::Autoscaler(old), Body::Autoscaler(new)) => old.spec != new.spec,
        (Body::DisruptionBudget(old), Body::DisruptionBudget(new)) => old.spec != new.spec,
        (Body::Node(old), Body::Node(new)) => old.spec != new.spec,
        (Body::Other(_), Body::Other(_)) => {
            // A kind without a status subresource counts every write as a generation.
            let is_undated = after.writes.is_empty();
            let is_newer = after.meta.generation > before.meta.generation;
            (written(after) > written(before) && (is_newer || after.meta.generation == 0))
                || (is_newer && is_undated)
        }
        _ => false,
    }
}
