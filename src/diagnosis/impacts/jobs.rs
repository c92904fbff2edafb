//! Jobs that have failed, and whose work no later run has done.

use std::collections::{BTreeMap, HashMap};

use super::{
    DiagnosisInput, full_name,
    pods::{NEWS, PodState, PodStates, earliest},
};
use crate::model::*;

#[derive(Default)]
struct Failure {
    /// When the Job gave up, if it is known to have.
    end: Option<Option<Time>>,
    pods: Vec<(ObjectRef, Option<Time>)>,
}

pub(super) fn find(input: DiagnosisInput, pods: &PodStates) -> Vec<Impact> {
    let state = input.state;
    let mut failures = BTreeMap::<ObjectRef, Failure>::new();
    let mut successes = HashMap::<ObjectRef, Option<Time>>::new();
    let mut succeed = |job: &ObjectRef, time: Option<Time>| {
        let latest = successes.entry(state.workload_of(job)).or_default();
        *latest = time.or(Some(Time::MAX)).max(*latest);
    };
    for job in state.of_kind(Kind::Job) {
        let holding = |kind| job.condition(kind).filter(|it| it.is_true());
        if let Some(failed) = holding("Failed").or(holding("FailureTarget")) {
            failures.entry(job.id.clone()).or_default().end = Some(failed.last_transition_time);
        } else if let Some(complete) = holding("Complete") {
            succeed(&job.id, complete.last_transition_time);
        }
    }
    // A Job may be deleted as soon as it ends. Its work is no more done for that.
    for event in state.events() {
        let Some(job) = event.about.as_ref().filter(|it| it.kind == Kind::Job) else { continue };
        match &*event.reason {
            "BackoffLimitExceeded" | "DeadlineExceeded" if state.is_absent(job) => {
                failures.entry(job.clone()).or_default().end = Some(event.last);
            }
            "Completed" => succeed(job, event.last),
            _ => {}
        }
    }
    let departed = state.departed().map(|it| &*it.object);
    let departed = departed.filter(|it| it.pod().is_some_and(|pod| pod.status.phase == "Failed"));
    for pod in departed {
        let failure = pod.owner().and_then(|job| failures.get_mut(&job));
        failure.into_iter().for_each(|it| it.pods.push((pod.id.clone(), None)));
    }
    for &(pod, pod_state) in &pods.troubled {
        let Some(job) = pod.owner().filter(|it| it.kind == Kind::Job) else { continue };
        match pod_state {
            PodState::Failed { at } => {
                failures.entry(job).or_default().pods.push((pod.id.clone(), at))
            }
            _ if state.get(&job).is_none() && pod.pod_health() == Some(Health::Completed) => {
                let ends = pod.pod().into_iter().flat_map(|it| it.status.all_containers());
                succeed(&job, ends.filter_map(|it| it.last_exit()?.finished_at).max());
            }
            _ => {}
        }
    }

    let mut impacts = BTreeMap::<ObjectRef, Impact>::new();
    for (job, failure) in failures {
        let Some(impact) = of_job(input, &job, failure, &successes) else { continue };
        match impacts.get_mut(&impact.object) {
            Some(earlier) => {
                (earlier.since, earlier.text) =
                    (earliest(earlier.since, impact.since), impact.text);
                earlier.pods.extend(impact.pods);
            }
            None => drop(impacts.insert(impact.object.clone(), impact)),
        }
    }
    impacts.into_values().collect()
}

fn of_job(
    input: DiagnosisInput,
    job: &ObjectRef,
    Failure { end, pods }: Failure,
    successes: &HashMap<ObjectRef, Option<Time>>,
) -> Option<Impact> {
    let workload = input.state.workload_of(job);
    let times = || pods.iter().map(|(_, at)| *at).chain(end).flatten();
    let is_made_good = successes.get(&workload).is_some_and(|&success| success >= times().max());
    // A Job is there to try again, so one failed try is no failure.
    let may_yet_succeed = end.is_none() && input.state.get(job).is_some() && pods.len() < 2;
    let schedule = input.state.get(&workload).filter(|it| it.id.kind == Kind::CronJob);
    let is_still_wanted = schedule.and_then(|it| it.workload()).is_some_and(|it| !it.spec.suspend);
    if is_made_good
        || may_yet_succeed
        || (!is_still_wanted && input.is_older(times().max(), None, NEWS))
    {
        return None;
    }
    let verb = if end.is_some() || pods.len() < 2 { "has failed" } else { "keeps failing" };
    Some(Impact {
        kind: ImpactKind::JobFailed,
        since: times().min(),
        text: format!("{} {verb}", full_name(job)),
        extent: Extent::HeldUp,
        object: workload,
        pods: pods.into_iter().map(|(pod, _)| pod).collect(),
    })
}
