//! Narrows a diagnosis to one object and what it depends on.

use std::collections::{HashMap, HashSet};

use super::graph::{Edge, Graph};
use crate::{model::*, timeline::State};

/// The findings on the object, on what it depends on, and their causes, in the same order.
pub fn findings_about(state: &State, findings: &[Finding], object: &ObjectRef) -> Vec<Finding> {
    let mut graph = Graph::new(state);
    for finding in findings.iter().filter(|it| it.is_active()) {
        finding.subject.workload.iter().for_each(|it| graph.note_errors(it, &finding.evidence));
    }
    let workload = state.workload_of(object);
    let mut near: HashSet<_> =
        graph.closure(&workload).into_iter().chain([object.clone()]).collect();
    if object.kind == Kind::Pod {
        // A pod depends on its own node, and not on its siblings'.
        let own = graph.needs(object);
        let is_elsewhere = |id: &ObjectRef| own.iter().all(|it| it.object != *id);
        let nodes = graph.needs(&workload);
        for node in nodes.iter().filter(|it| it.edge == Edge::RunsOn && is_elsewhere(&it.object)) {
            near.remove(&node.object);
        }
    }
    let concerns = |finding: &&Finding| {
        // A finding on a node lists the pods that showed it, and those may be anyone's.
        let is_on_near = finding.objects.first().is_some_and(|id| near.contains(id));
        let hurts_it = |id: &ObjectRef| *id == workload || id == object;
        is_on_near
            || is_cluster_down(finding)
            || finding
                .objects
                .iter()
                .chain(finding.impact.iter().map(|it| &it.object))
                .any(hurts_it)
    };
    let shown = with_causes(findings, findings.iter().filter(concerns).collect());
    findings.iter().filter(|it| shown.contains(&it.key)).cloned().collect()
}

/// The keys of some findings, and of all that explain them.
pub(super) fn with_causes<'a>(
    all: &'a [Finding],
    mut unvisited: Vec<&'a Finding>,
) -> HashSet<String> {
    let by_key: HashMap<_, _> = all.iter().map(|it| (&it.key, it)).collect();
    let mut keys = HashSet::new();
    while let Some(finding) = unvisited.pop() {
        if keys.insert(finding.key.clone()) {
            unvisited.extend(finding.explained_by.iter().filter_map(|it| by_key.get(&it.key)));
        }
    }
    keys
}

/// Everything needs the control plane and DNS. `Critical` is kept for trusted evidence.
pub(super) fn is_cluster_down(finding: &Finding) -> bool {
    finding.scope != Scope::Node && finding.severity == Severity::Critical
}
