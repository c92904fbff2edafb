//! Nodes that are down or short of something, as opposed to joining or leaving.

use jiff::SignedDuration;

use super::DiagnosisInput;
use crate::{model::*, timeline::State};

/// A new node is not ready until its network plugin has been pulled and has started.
const JOINING: SignedDuration = SignedDuration::from_mins(5);
const SHORTAGES: &[&str] = &["DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable"];

pub(super) fn find(input: DiagnosisInput) -> impl Iterator<Item = Impact> {
    let nodes = input.state.of_kind(Kind::Node);
    nodes.filter_map(move |node| of_node(node).filter(|_| !is_in_transit(input, node)))
}

/// Whether it is joining a cluster that works, or is being taken away on purpose.
pub(super) fn is_in_transit(input: DiagnosisInput, node: &Object) -> bool {
    let created = node.meta.creation_timestamp;
    let is_new = created.is_some() && !input.is_older(created, None, JOINING);
    node.is_leaving() || (is_new && !has_been_up(node) && has_older_node(input.state, node))
}

/// A node that is joining reports that it is not ready, and has never reported anything else.
fn has_been_up(node: &Object) -> bool {
    node.condition("Ready").is_some_and(|ready| {
        let changed = ready.last_transition_time.zip(node.meta.creation_timestamp);
        let has_changed =
            changed.is_some_and(|(at, created)| at.duration_since(created).as_secs() > 5);
        ready.status == "Unknown" || (!ready.is_true() && has_changed)
    })
}

fn has_older_node(state: &State, node: &Object) -> bool {
    let joined = node.meta.creation_timestamp.and_then(|it| it.checked_sub(JOINING).ok());
    state.of_kind(Kind::Node).any(|it| it.is_ready() && it.meta.creation_timestamp < joined)
}

fn of_node(node: &Object) -> Option<Impact> {
    let down = node.condition("Ready").filter(|it| !it.is_true());
    let short =
        || node.conditions().iter().find(|it| it.is_true() && SHORTAGES.contains(&&*it.kind));
    let (condition, extent, state) = match down {
        Some(ready) => (ready, Extent::Total, "is not ready".to_owned()),
        None => short().map(|it| (it, Extent::Partial, format!("has {}", it.kind)))?,
    };
    Some(Impact {
        kind: ImpactKind::NodeDown,
        object: node.id.clone(),
        since: condition.last_transition_time,
        text: format!("Node {} {state}", node.id.name),
        extent,
        pods: Vec::new(),
    })
}
