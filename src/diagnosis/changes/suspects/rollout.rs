//! A rollout whose pods fail, where nothing shows that the pods before them did.

use jiff::SignedDuration;

use super::{Candidate, Context, configuration::is_after_install, trouble::Trouble};
use crate::{
    diagnosis::changes::{
        CLOCK_SKEW, ObjectChange, Secrets,
        difference::Part,
        record::list,
        rollouts::{is_made_from, revisions},
    },
    model::*,
};

const ID: &str = "bad-rollout";
/// Pods that work for longer than this after they are made have shown that they can.
const FROM_THE_START: SignedDuration = SignedDuration::from_mins(5);
/// A large workload takes this long to replace its pods.
const LONGEST_ROLLOUT: SignedDuration = SignedDuration::from_mins(30);
/// A release writes its objects in no set order, and of those its rollout changes the most.
const SAME_RELEASE: SignedDuration = SignedDuration::from_secs(20);

pub(super) fn own(context: &Context, trouble: &Trouble) -> Option<Candidate> {
    let (id, changes) = (&trouble.impact.object, context.log.of(&trouble.impact.object));
    let (change, since) = latest(&changes)?;
    let is_new = |pod: &Object| is_from(since, pod);
    if !trouble.hurt.iter().all(|pod| is_new(pod))
        || !trouble.hurts_most(is_new)
        || !could_cause(change, trouble)
    {
        return None;
    }
    let past = Past::of(context, trouble, since);
    let first_pod = trouble.hurt.iter().filter_map(|it| it.meta.creation_timestamp).min();
    let is_prompt =
        first_pod.is_some_and(|time| trouble.follows(time.max(change.time), FROM_THE_START));
    let is_first_use = match id.kind {
        Kind::CronJob => is_first_run(context, id, change),
        _ => trouble.follows(change.time, LONGEST_ROLLOUT) && is_prompt,
    };
    // With no diff it may be a restart, or the first revision under another number.
    let is_known = !change.differences.is_empty()
        || (!change.is_time_inferred
            && context.input.state.get(id).is_some_and(|it| it.detail == Detail::Whole)
            && is_after_install(context, id, change));
    // One ready pod of the new revision clears it of keeping pods from running.
    let has_good_pod = !trouble.is_from_logs() && trouble.well.iter().any(|pod| is_new(pod));
    let is_blamed = match past {
        Past::Fails => false,
        Past::Serves => !trouble.is_from_logs() || is_first_use || trouble.onset.is_none(),
        Past::Replaced => is_first_use && is_known && !has_good_pod,
    };
    if !is_blamed || (has_good_pod && past == Past::Serves && trouble.hurt.len() < 2) {
        return None;
    }
    let outcome = match trouble.impact.kind {
        ImpactKind::FailingRequests => "its requests have failed since",
        ImpactKind::SlowRequests => "its requests have been slow since",
        ImpactKind::FailingWork => "it has logged errors since",
        ImpactKind::StalledWork => "work has piled up since",
        _ => "the new revision fails",
    };
    let is_well_founded =
        past == Past::Serves || (trouble.is_from_logs() && trouble.is_well_dated());
    Some(candidate(change, outcome.into(), is_well_founded))
}

/// For a workload that shows no harm itself, while its callers do.
pub(super) fn of_callee(
    context: &Context,
    trouble: &Trouble,
    callee: &ObjectRef,
) -> Option<Candidate> {
    let outcome = format!("calls from {} have failed since", trouble.impact.object.kind_and_name());
    of_other(context, trouble, callee, outcome)
}

/// For a workload whose requests the hurt one refuses.
pub(super) fn of_caller(
    context: &Context,
    trouble: &Trouble,
    caller: &ObjectRef,
) -> Option<Candidate> {
    let outcome = format!("{} has refused requests since", trouble.impact.object.kind_and_name());
    of_other(context, trouble, caller, outcome)
}

fn of_other(
    context: &Context,
    trouble: &Trouble,
    other: &ObjectRef,
    outcome: String,
) -> Option<Candidate> {
    let changes = context.log.of(other);
    let (change, _) =
        latest(&changes).filter(|(it, _)| !it.is_time_inferred && !it.only_renews_pods())?;
    trouble.follows(change.time, FROM_THE_START / 2).then(|| candidate(change, outcome, false))
}

/// The last rollout that was no mere restart, and all changes from it on.
fn latest(changes: &[ObjectChange]) -> Option<(&ObjectChange, &[ObjectChange])> {
    let at = changes.iter().rposition(|it| it.rollout().is_some_and(|it| !it.is_restart))?;
    Some((&changes[at], &changes[at..]))
}

/// Whether the pod is of one of these rollouts.
fn is_from(changes: &[ObjectChange], pod: &Object) -> bool {
    changes.iter().any(|change| match change.rollout().map(|it| &it.name) {
        Some(Some(name)) => is_made_from(pod, name),
        Some(None) => pod
            .meta
            .creation_timestamp
            .is_some_and(|it| change.time.duration_since(it) <= CLOCK_SKEW),
        None => false,
    })
}

/// A pod that gets no node has not run its image, its command or its variables.
fn could_cause(change: &ObjectChange, trouble: &Trouble) -> bool {
    let is_unscheduled = |pod: &&Object| {
        pod.detail > Detail::Row && pod.pod().is_some_and(|it| it.spec.node_name.is_empty())
    };
    let bears_on_placement =
        |part| matches!(part, Part::Resources | Part::Placement | Part::Volumes | Part::Containers);
    !trouble.hurt.iter().all(is_unscheduled)
        || change.differences.iter().any(|it| bears_on_placement(it.part))
}

/// What has become of the pods from before a rollout.
#[derive(PartialEq)]
enum Past {
    Serves,
    Replaced,
    Fails,
}

impl Past {
    fn of(context: &Context, trouble: &Trouble, since: &[ObjectChange]) -> Self {
        let is_current = |set: &Object| {
            since.iter().filter_map(|it| it.rollout()?.name.as_ref()).any(|it| *it == set.id.name)
        };
        let sets = revisions(context.input.state, &trouble.impact.object)
            .into_iter()
            .filter(|it| !is_current(it));
        let statuses: Vec<_> = sets.filter_map(|it| Some(&it.workload()?.status)).collect();
        match () {
            _ if statuses.iter().any(|it| it.replicas > 0 && it.ready_replicas == 0)
                && !trouble.is_from_logs() =>
            {
                Self::Fails
            }
            _ if statuses.iter().any(|it| it.ready_replicas > 0) => Self::Serves,
            _ if trouble.well.iter().any(|pod| !is_from(since, pod)) => Self::Serves,
            _ => Self::Replaced,
        }
    }
}

/// Whether a CronJob's Jobs completed before the change, and none has since.
pub(super) fn is_first_run(context: &Context, id: &ObjectRef, change: &ObjectChange) -> bool {
    let jobs = context.input.state.named_like(id.sibling(Kind::Job, &id.name));
    let jobs = jobs.filter(|it| it.owner().as_ref() == Some(id));
    let holds = |job: &Object, kind| job.condition(kind).is_some_and(Condition::is_true);
    let (later, earlier): (Vec<_>, Vec<_>) =
        jobs.partition(|it| it.meta.creation_timestamp >= Some(change.time));
    let last = earlier.into_iter().max_by_key(|it| it.meta.creation_timestamp);
    last.is_some_and(|it| holds(it, "Complete")) && !later.iter().any(|it| holds(it, "Complete"))
}

fn candidate(change: &ObjectChange, outcome: String, is_well_founded: bool) -> Candidate {
    let mut candidate = Candidate::new(ID, change, is_well_founded);
    candidate.values = vec![("changed", what_changed(change)), ("outcome", outcome)];
    if !change.only_renews_pods() {
        return candidate.moved(SAME_RELEASE);
    }
    // The old template would read the same configuration.
    let is_for_configuration = change.differences.iter().any(|it| it.part == Part::Checksum);
    candidate.withheld_fixes.extend(is_for_configuration.then_some("roll-back"));
    Candidate { standing: Time::MIN, ..candidate }
}

/// `image to web:2`, `variable MODE`, `command and probes`
fn what_changed(change: &ObjectChange) -> String {
    let is_real = |part| {
        change.only_renews_pods()
            || !matches!(part, Part::Labels | Part::Annotations | Part::Checksum)
    };
    let differences: Vec<_> = change.differences.iter().filter(|it| is_real(it.part)).collect();
    match differences[..] {
        [it] if it.part == Part::Image => {
            let [_, image] = it.values(Secrets::Hidden);
            format!("image to {}", image.unwrap_or_default().rsplit('/').next().unwrap_or_default())
        }
        [it] if it.part == Part::Environment && !it.key.is_empty() => {
            format!("variable {}", it.key)
        }
        _ => {
            let parts: std::collections::BTreeSet<_> =
                differences.iter().map(|it| it.part).collect();
            list(&parts.iter().map(Part::to_string).collect::<Vec<_>>(), "and")
        }
    }
}
