//! What changed just before a finding began: a rollout, an image, a node's condition.

use jiff::SignedDuration;

use super::DiagnosisInput;
use crate::model::*;

const JUST_BEFORE: SignedDuration = SignedDuration::from_mins(15);

pub(super) fn before(
    input: DiagnosisInput,
    subject: &Subject,
    began: Option<Time>,
) -> Vec<RecentChange> {
    let Some(began) = began else { return Vec::new() };
    let mut changes = Vec::new();
    if let Some(workload) = &subject.workload {
        changes.extend(rollout(input, workload));
    }
    if let Some(node) =
        subject.node.as_deref().and_then(|name| input.state.get(&ObjectRef::node(name)))
    {
        changes
            .extend(node.conditions().iter().filter_map(|condition| transition(node, condition)));
    }
    changes.retain(|change| {
        (SignedDuration::from_secs(-2)..=JUST_BEFORE).contains(&began.duration_since(change.time))
    });
    changes.sort_by_key(|change| change.time);
    changes
}

fn rollout(input: DiagnosisInput, workload: &ObjectRef) -> Option<RecentChange> {
    let revision = |set: &Object| {
        set.meta.annotations.get("deployment.kubernetes.io/revision")?.parse::<u64>().ok()
    };
    let own = input
        .state
        .named_like(workload.sibling(Kind::ReplicaSet, &workload.name))
        .filter(|set| set.owner().as_ref() == Some(workload));
    let mut sets: Vec<_> = own.filter_map(|set| Some((revision(set)?, set))).collect();
    sets.sort_by_key(|&(revision, _)| revision);
    let [.., (_, old), (revision, new)] = sets[..] else { return None };
    let (old_spec, new_spec) =
        (&old.workload()?.spec.template.spec, &new.workload()?.spec.template.spec);
    let images = new_spec.all_containers().filter_map(|container| {
        let old = old_spec.container(&container.name).filter(|old| old.image != container.image)?;
        Some(format!(
            "; the image of {} went from {} to {}",
            container.name, old.image, container.image
        ))
    });
    let text = format!(
        "{} rolled out revision {revision}{}",
        workload.kind_and_name(),
        images.collect::<String>()
    );
    Some(RecentChange { time: new.meta.creation_timestamp?, text })
}

fn transition(node: &Object, condition: &Condition) -> Option<RecentChange> {
    let time = condition.last_transition_time?;
    // Every condition is first set when the node joins, which is no change.
    let is_initial = node
        .meta
        .creation_timestamp
        .is_some_and(|joined| time.duration_since(joined).as_secs() < 60);
    let is_good = condition.is_true() == (condition.kind == "Ready");
    let text = format!("node {} turned {}={}", node.id.name, condition.kind, condition.status);
    (!is_good || (!is_initial && condition.kind == "Ready")).then_some(RecentChange { time, text })
}
