//! A Deployment's newest revision against the one before it, and rollouts that were left paused.

use std::collections::BTreeMap;

use super::{ClusterIndex, Flaw, Inspection, words};
use crate::model::*;

const REVISION: &str = "deployment.kubernetes.io/revision";
/// How long a new pod may be unready before that counts as failing.
const STARTING_SECONDS: i64 = 120;
/// A revision older than this that has replaced the last one has shown that it can work.
const RECENT_SECONDS: i64 = 1800;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let mut failing = BTreeMap::<ObjectRef, Vec<&Object>>::new();
    for &pod in cluster.troubled.iter().filter(|pod| is_failing(cluster, pod)) {
        let by_name = || Some(pod.id.sibling(Kind::ReplicaSet, pod.id.name.rsplit_once('-')?.0));
        if let Some(set) = pod.owner().or_else(by_name).filter(|id| id.kind == Kind::ReplicaSet) {
            failing.entry(set).or_default().push(pod);
        }
    }
    let bad = failing
        .iter()
        .filter_map(|(set, pods)| bad_rollout(cluster, cluster.state.get(set)?, pods));
    let paused = cluster.state.of_kind(Kind::Deployment).filter_map(|it| paused(it));
    bad.chain(paused).for_each(|flaw| inspection.report(flaw));
}

fn is_failing(cluster: &ClusterIndex, object: &Object) -> bool {
    let Some(pod) = object.pod() else { return false };
    if object.meta.owner_references.is_empty() && object.detail > Detail::Row {
        return false;
    }
    // Between two crashes a container without a probe is ready.
    let keeps_dying = |status: &ContainerStatus| {
        let started = status.state.running.as_ref().and_then(|it| it.started_at);
        let lived = status.last_exit().and_then(Terminated::lifetime).map_or(0, |it| it.as_secs());
        status.restart_count > 1
            && lived < STARTING_SECONDS
            && !cluster.is_past(2 * lived + 5, started)
    };
    match object.pod_health() {
        Some(Health::Broken) => true,
        Some(Health::Unready)
            if cluster.is_past(STARTING_SECONDS, object.meta.creation_timestamp) =>
        {
            !pod.spec.node_name.is_empty()
        }
        _ => pod.status.container_statuses.iter().any(keeps_dying),
    }
}

fn revision(set: &Object) -> Option<u64> {
    set.meta.annotations.get(REVISION)?.parse().ok()
}

fn bad_rollout(cluster: &ClusterIndex, set: &Object, failing: &[&Object]) -> Option<Flaw> {
    let deployment = cluster.state.workload_of(&set.id);
    let sets = cluster.state.named_like(deployment.sibling(Kind::ReplicaSet, &deployment.name));
    let mut sets: Vec<_> =
        sets.filter(|it| cluster.state.workload_of(&it.id) == deployment).collect();
    let are_numbered = sets.iter().all(|it| revision(it).is_some());
    sets.sort_by_key(|it| (revision(it).filter(|_| are_numbered), it.meta.creation_timestamp));
    let [.., before, newest] = sets[..] else { return None };
    let (new, old) = (set.workload()?, before.workload()?);
    let all_fail = failing.len() >= new.status.replicas as usize || new.status.ready_replicas == 0;
    let still_works = old.status.ready_replicas > 0;
    // Had the one before failed too, an older one would still be serving, or its own pods be unready.
    let is_replaced = sets
        .iter()
        .all(|it| it.id == set.id || it.workload().is_some_and(|it| it.status.replicas == 0));
    let is_recent = set.meta.creation_timestamp.is_some()
        && !cluster.is_past(RECENT_SECONDS, set.meta.creation_timestamp);
    let changes = changes(&old.spec.template.spec, &new.spec.template.spec);
    if newest.id != set.id
        || !all_fail
        || !(still_works || (is_replaced && is_recent && !changes.is_empty()))
    {
        return None;
    }
    let summary = |object: &Object, it: &Workload| {
        let revision = revision(object).map(|it| format!("revision {it}: ")).unwrap_or_default();
        let text =
            format!("{revision}{} of {} ready", it.status.ready_replicas, it.status.replicas);
        Evidence::about(&object.id, text)
    };
    let mut evidence: Vec<_> =
        changes.iter().map(|(_, line)| Evidence::about(&deployment, line)).collect();
    evidence.extend([summary(set, new), summary(before, old)]);
    let mut parts: Vec<_> = changes.iter().map(|(part, _)| *part).collect();
    parts.dedup();
    Some(Flaw {
        id: "bad-rollout",
        object: Some(deployment),
        values: vec![("changed", parts.join(" and "))],
        evidence,
        since: failing.iter().filter_map(|pod| pod.meta.creation_timestamp).min(),
        affects: failing.iter().map(|pod| pod.id.clone()).collect(),
        confidence: (!still_works).then_some(Confidence::Possible),
        ..Flaw::default()
    })
}

/// Each part that differs, and a line that shows how. Variables are only named: they may hold secrets.
fn changes(old: &PodSpec, new: &PodSpec) -> Vec<(&'static str, String)> {
    let mut changes = Vec::new();
    for after in new.all_containers() {
        let name = &after.name;
        let Some(before) = old.container(name) else {
            changes.extend(
                (!old.containers.is_empty())
                    .then(|| ("containers", format!("container {name} is new"))),
            );
            continue;
        };
        let mut compare = |part, show: fn(&Container) -> String| {
            let (before, after) = (show(before), show(after));
            changes.extend(
                (before != after)
                    .then(|| (part, format!("container {name}: {part} was {before}, is {after}"))),
            );
        };
        compare("image", |it| it.image.clone());
        compare("command", |it| {
            one_line(&words::or_none(it.command.iter().chain(&it.args).cloned(), " "))
        });
        compare("resources", |it| {
            let list = |amounts: &Quantities| {
                words::or_none(amounts.iter().map(|(name, it)| format!("{name}={it}")), ",")
            };
            format!(
                "requests {} limits {}",
                list(&it.resources.requests),
                list(&it.resources.limits)
            )
        });
        let gained = after.env.iter().filter(|it| !before.env.contains(it));
        let lost = before.env.iter().filter(|it| after.env.iter().all(|kept| kept.name != it.name));
        let variables: Vec<_> = gained.chain(lost).map(|it| it.name.as_str()).collect();
        if !variables.is_empty() {
            changes.push((
                "environment",
                format!("container {name}: changed {}", variables.join(", ")),
            ));
        }
        let probes = |it: &Container| {
            [it.startup_probe.clone(), it.liveness_probe.clone(), it.readiness_probe.clone()]
        };
        if probes(before) != probes(after) {
            changes.push(("probes", format!("container {name}: its probes changed")));
        }
    }
    if changes.is_empty() && old != new && !old.containers.is_empty() && !new.containers.is_empty()
    {
        changes.push(("pod spec", "the pod's spec changed".into()));
    }
    changes
}

fn paused(object: &Object) -> Option<Flaw> {
    let Workload { spec, status } = object.workload()?;
    let condition = object.condition("Progressing").filter(|it| it.reason == "DeploymentPaused");
    let wanted = spec.replicas?;
    if !(spec.paused || condition.is_some()) || status.updated_replicas >= wanted {
        return None;
    }
    let (updated, ready) = (status.updated_replicas, status.ready_replicas);
    let line =
        format!("Paused: true   Replicas: {wanted} desired | {updated} updated | {ready} ready");
    Some(Flaw {
        id: "rollout-paused",
        object: Some(object.id.clone()),
        evidence: vec![Evidence::about(&object.id, line)],
        since: condition.and_then(|it| it.last_transition_time),
        severity: (status.replicas == 0).then_some(Severity::Error),
        ..Flaw::default()
    })
}
