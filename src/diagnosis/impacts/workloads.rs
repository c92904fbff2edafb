//! Workloads whose pods are down, keep restarting, or are missing.

use std::collections::{BTreeMap, HashSet};

use jiff::SignedDuration;

use super::{
    DiagnosisInput, full_name,
    pods::{NEWS, PodState, PodStates},
};
use crate::model::*;

/// A controller makes its pods within moments of a change.
const REACTION: SignedDuration = SignedDuration::from_secs(30);

type Hurt<'a> = Vec<(&'a Object, Option<Time>)>;

#[derive(Default)]
struct Trouble<'a> {
    down: Hurt<'a>,
    restarting: Hurt<'a>,
    /// Pods that ended in failure. These matter only where nothing has taken their place.
    failed: Hurt<'a>,
    is_starting: bool,
}

pub(super) fn find(input: DiagnosisInput, pods: &PodStates) -> Vec<Impact> {
    let mut workloads = BTreeMap::<ObjectRef, Trouble>::new();
    let matters = |&&(pod, state): &&(&Object, PodState)| match state {
        PodState::Over => false,
        // A starting pod matters only as the reason why its workload is below its count.
        PodState::Starting | PodState::AwaitingNode => input.state.workload_of(&pod.id) != pod.id,
        _ => true,
    };
    for &(pod, state) in pods.troubled.iter().filter(matters) {
        let trouble = workloads.entry(input.state.workload_of(&pod.id)).or_default();
        match state {
            PodState::Down { since } => trouble.down.push((pod, since)),
            PodState::Restarting { since } => trouble.restarting.push((pod, since)),
            PodState::Failed { .. } if pod.owner().is_some_and(|it| it.kind == Kind::Job) => {}
            // Someone ran it by hand with `kubectl run`, and saw how it ended.
            PodState::Failed { .. }
                if pod.owner().is_none() && pod.meta.labels.get("run") == Some(&pod.id.name) => {}
            PodState::Failed { at } => trouble.failed.push((pod, at)),
            _ => trouble.is_starting = true,
        }
    }
    let mut impacts: Vec<_> = workloads
        .iter()
        .flat_map(|(id, trouble)| of_pods(input, pods, id, trouble))
        .flatten()
        .collect();
    let kinds = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].into_iter();
    for object in kinds.flat_map(|kind| input.state.of_kind(kind)) {
        let trouble = workloads.get(&object.id);
        if trouble.is_none_or(|it| it.down.is_empty() && !it.is_starting) {
            impacts.extend(of_count(input, object, trouble.map_or(&[], |it| &it.failed)));
        }
    }
    impacts
}

fn of_pods(
    input: DiagnosisInput,
    pods: &PodStates,
    id: &ObjectRef,
    trouble: &Trouble,
) -> [Option<Impact>; 2] {
    let workload = input.state.get(id).and_then(|it| it.workload());
    let is_quiet = trouble.down.is_empty() && trouble.restarting.is_empty();
    if is_quiet && (trouble.failed.is_empty() || workload.is_some()) {
        return [None, None];
    }
    let siblings = (id.kind != Kind::Pod).then(|| input.state.pods_of(id)).into_iter().flatten();
    let serving: Vec<_> = siblings.filter(|it| pods.of(&it.id) == PodState::Serving).collect();
    let mut down = trouble.down.clone();
    if workload.is_none() && serving.is_empty() && !trouble.is_starting {
        down.extend(trouble.failed.iter().filter(|(_, at)| !input.is_older(*at, None, NEWS)));
    }
    let impact = |kind, hurt: &[(&Object, Option<Time>)], [one, many]: [&str; 2]| {
        let (count, name) = (hurt.len(), full_name(id));
        let reported = workload.map_or(0, |it| it.status.ready_replicas as usize);
        // A file may hold the workload and only the pod that someone looked at.
        let is_whole =
            input.state.is_listed(Kind::Pod, &id.namespace) || kind == ImpactKind::Restarts;
        let well = if is_whole { serving.len() } else { serving.len().max(reported) };
        let old: HashSet<_> = serving.iter().map(|it| it.controller().map(|it| &it.name)).collect();
        let are_new =
            hurt.iter().all(|(pod, _)| !old.contains(&pod.controller().map(|it| &it.name)));
        // By default a rollout may take a quarter of the pods out of service.
        let wanted = workload.and_then(|it| it.spec.replicas).map_or(1, |it| it as usize);
        let is_batch = matches!(id.kind, Kind::Job | Kind::CronJob);
        let verb = if count == 1 { one } else { many };
        let (kind, extent, text) = match () {
            _ if id.kind == Kind::Pod => (kind, Extent::Total, format!("{name} {one}")),
            _ if is_batch => {
                (kind, Extent::HeldUp, format!("{} of {name} {verb}", counted(count, "pod")))
            }
            _ if are_new && !serving.is_empty() && 4 * serving.len() >= 3 * wanted => {
                let text = format!(
                    "{} of {name} {verb}, and the old ones still serve",
                    counted(count, "new pod")
                );
                (ImpactKind::StuckRollout, Extent::HeldUp, text)
            }
            _ if count + well == 1 => {
                (kind, Extent::Total, format!("The only pod of {name} {verb}"))
            }
            _ => {
                let extent = if well == 0 { Extent::Total } else { Extent::Partial };
                (
                    kind,
                    extent,
                    format!("{count} of {} of {name} {verb}", counted(count + well, "pod")),
                )
            }
        };
        let pods = hurt.iter().map(|(pod, _)| pod.id.clone()).collect();
        let since = hurt.iter().filter_map(|(_, since)| *since).min();
        (count > 0).then(|| Impact { kind, object: id.clone(), since, text, extent, pods })
    };
    // Pods in one crash loop are down and up by turns, and that is one impact.
    match down.is_empty() {
        true => [
            None,
            impact(
                ImpactKind::Restarts,
                &trouble.restarting,
                ["keeps restarting", "keep restarting"],
            ),
        ],
        false => {
            down.extend(&trouble.restarting);
            [impact(ImpactKind::PodsDown, &down, ["is down", "are down"]), None]
        }
    }
}

/// For a workload none of whose pods is down or starting.
fn of_count(
    input: DiagnosisInput,
    object: &Object,
    failed: &[(&Object, Option<Time>)],
) -> Option<Impact> {
    let Workload { spec, status } = object.workload()?;
    let wanted = if object.id.kind == Kind::DaemonSet { status.replicas } else { spec.replicas? };
    let refusal = object.condition("ReplicaFailure").filter(|it| it.is_true());
    let overdue =
        object.condition("Progressing").filter(|it| it.reason == "ProgressDeadlineExceeded");
    let stalled = refusal.or(overdue.filter(|_| status.updated_replicas < wanted));
    if (status.ready_replicas >= wanted && stalled.is_none())
        || object.meta.deletion_timestamp.is_some()
    {
        return None;
    }
    // The pods are more up to date than the status, and a bundle's files are saved one by one.
    let is_up = |pod: &&std::sync::Arc<Object>| pod.pod_health() == Some(Health::Healthy);
    let ready =
        (input.state.pods_of(&object.id).filter(is_up).count() as u32).max(status.ready_replicas);
    let changes = object.conditions().iter().filter_map(|it| it.last_transition_time);
    let changed = changes.max().or(object.meta.creation_timestamp);
    let has_settled = object.detail == Detail::Whole
        && status.observed_generation >= object.meta.generation.max(1)
        && input.is_older(changed, None, REACTION);
    let name = full_name(&object.id);
    let (kind, extent, text) = match () {
        _ if stalled.is_none() && (ready >= wanted || !has_settled) => return None,
        _ if ready >= wanted || (status.updated_replicas < ready && 4 * ready >= 3 * wanted) => {
            let text = format!("{name} can't finish its rollout, and the old pods still serve");
            (ImpactKind::StuckRollout, Extent::HeldUp, text)
        }
        _ => {
            let extent = if ready == 0 { Extent::Total } else { Extent::Partial };
            (
                ImpactKind::MissingPods,
                extent,
                format!("{name} has {ready} of {}", counted(wanted as usize, "pod")),
            )
        }
    };
    let unavailable = object.condition("Available").filter(|it| !it.is_true());
    Some(Impact {
        kind,
        object: object.id.clone(),
        since: stalled.or(unavailable).and_then(|it| it.last_transition_time),
        text,
        extent,
        pods: failed.iter().map(|(pod, _)| pod.id.clone()).collect(),
    })
}
