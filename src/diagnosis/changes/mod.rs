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

use std::collections::{BTreeSet, HashMap};

use jiff::SignedDuration;

pub use difference::{Difference, Secrets};
pub use log::ChangeLog;
use record::Action;
pub use record::{ChangeKind, ObjectChange};
pub(super) use suspects::suspects;
use suspects::{CONFIG_CHANGED, OBJECT_CHANGED};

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
    name_edited_settings(findings);
    for finding in findings.iter_mut().filter(|it| it.is_active() && !it.noise) {
        fixes::add(log.state, finding);
        let Some(began) = finding.first_seen else { continue };
        let Subject { object, workload, node, .. } = &finding.subject;
        let own = workload.as_ref().or(object.as_ref());
        let mut ids: BTreeSet<_> = own.into_iter().flat_map(|id| surroundings(graph, id)).collect();
        ids.extend(own.into_iter().flat_map(|id| releases(log, id)));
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

/// Where a finding says just what an edit of a ConfigMap or a Secret broke, it lists that object too.
fn name_edited_settings(findings: &mut [Finding]) {
    let mut edited = HashMap::new();
    for finding in findings.iter().filter(|it| [CONFIG_CHANGED, OBJECT_CHANGED].contains(&&*it.id))
    {
        let source = finding
            .subject
            .object
            .as_ref()
            .filter(|it| matches!(it.kind, Kind::ConfigMap | Kind::Secret));
        let fault = finding.explained_by.first().filter(|_| finding.is_alarm());
        edited.extend(fault.map(|it| it.key.clone()).zip(source.cloned()));
    }
    for finding in findings {
        if let Some(source) = edited.remove(&finding.key).filter(|it| !finding.objects.contains(it))
        {
            finding.objects.push(source);
        }
    }
}

/// The revisions of the Helm release that the object is part of.
fn releases(log: &ChangeLog, id: &ObjectRef) -> Vec<ObjectRef> {
    let release = log.state.get(id).and_then(|it| it.meta.annotations.get(HELM_RELEASE_NAME));
    let Some(prefix) = release.map(|it| format!("sh.helm.release.v1.{it}.v")) else {
        return Vec::new();
    };
    let stored =
        [Kind::Secret, Kind::ConfigMap].map(|kind| log.state.named_like(id.sibling(kind, &prefix)));
    stored.into_iter().flatten().map(|it| it.id.clone()).collect()
}

/// The object, what it needs, and the workloads that answer its calls. Of its nodes, a finding
/// names the one that matters.
fn surroundings(graph: &Graph, id: &ObjectRef) -> Vec<ObjectRef> {
    let needs = graph.needs(id);
    let near = needs.iter().filter(|it| it.edge != Edge::RunsOn).map(|it| &it.object);
    let behind = near.clone().flat_map(|it| graph.behind(it));
    behind.chain(near.chain([id]).cloned()).collect()
}
