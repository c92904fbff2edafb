//! What changed: found after the fact from revisions, events and `managedFields`, and with a diff
//! where klaxon saw both sides.

mod difference;
mod edits;
mod fixes;
mod log;
mod nodes;
mod record;
mod rollouts;
mod scaling;
mod suspects;
mod template;

use std::collections::BTreeSet;

use jiff::SignedDuration;

pub use difference::{Difference, Secrets};
pub use log::ChangeLog;
use record::Action;
pub use record::{ChangeKind, ObjectChange};
pub(super) use suspects::suspects;

use super::graph::{Edge, Graph};
use crate::model::*;

const JUST_BEFORE: SignedDuration = SignedDuration::from_mins(15);
/// Objects are dated in whole seconds, and by another clock than a log's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(2);
/// The objects of one install are created within this time of each other.
const INSTALL: SignedDuration = SignedDuration::from_secs(20);
const MOST_FOR_A_FINDING: usize = 5;

/// Gives each active finding the changes that came just before it, the oldest first: those of its
/// object, and of what that depends on. A finding that blames a change also gets the fixes for it.
pub(super) fn note_recent(log: &ChangeLog, graph: &Graph, findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|it| it.is_active() && !it.noise) {
        fixes::add(log.state, finding);
        let Some(began) = finding.first_seen else { continue };
        let Subject { object, workload, node, .. } = &finding.subject;
        let own = workload.as_ref().or(object.as_ref());
        let mut ids: BTreeSet<_> = own.into_iter().flat_map(|id| surroundings(graph, id)).collect();
        ids.extend(node.as_deref().map(ObjectRef::node));
        let lists: Vec<_> = ids.iter().map(|id| log.of(id)).collect();
        let created = own.and_then(|id| log.state.get(id)?.meta.creation_timestamp);
        let is_recent = |it: &&ObjectChange| {
            let is_of_install = it.action == Action::Created
                && created.is_none_or(|created| it.time.duration_since(created) <= INSTALL);
            (-CLOCK_SKEW..=JUST_BEFORE).contains(&began.duration_since(it.time)) && !is_of_install
        };
        let mut recent: Vec<_> = lists.iter().flat_map(|it| it.iter()).filter(is_recent).collect();
        recent.sort_by_key(|it| it.time);
        let latest = &recent[recent.len().saturating_sub(MOST_FOR_A_FINDING)..];
        finding.changes =
            latest.iter().map(|it| RecentChange { time: it.time, text: it.text() }).collect();
    }
}

/// The object, what it needs, and the workloads that answer its calls. Of its nodes, a finding
/// names the one that matters.
fn surroundings(graph: &Graph, id: &ObjectRef) -> Vec<ObjectRef> {
    let needs = graph.needs(id);
    let near = needs.iter().filter(|it| it.edge != Edge::RunsOn).map(|it| &it.object);
    let behind = near.clone().flat_map(|it| graph.behind(it));
    behind.chain(near.chain([id]).cloned()).collect()
}
