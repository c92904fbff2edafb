//! An edit of a ConfigMap or a Secret that pods took in, at once or at their next start.

use jiff::SignedDuration;

use super::{
    CONFIG_CHANGED, Candidate, Context, OBJECT_CHANGED, Reading,
    readers::changed_keys,
    rollout::is_first_run,
    span, started,
    trouble::{Trouble, WARM_UP},
};
use crate::{
    diagnosis::{
        changes::{Action, CLOCK_SKEW, INSTALL, ObjectChange},
        graph::words,
    },
    model::*,
};

/// The kubelet takes up to a minute and a half to refresh a volume, and the program must then notice.
pub const REFRESH: SignedDuration = SignedDuration::from_secs(150);
/// With nothing but the order of events to go by, an older edit is not blamed.
const LONGEST_UNPROVEN: SignedDuration = SignedDuration::from_hours(24);
const LONGEST_UNQUOTED: SignedDuration = SignedDuration::from_hours(7 * 24);
/// One command writes its objects, in any order, within this time.
const SAME_COMMAND: SignedDuration = SignedDuration::from_secs(10);
/// A rollout this soon after an edit is part of the same release.
const SAME_RELEASE: SignedDuration = SignedDuration::from_secs(30);
/// A shorter key or value turns up in any line.
const SHORTEST_QUOTE: usize = 4;

pub(super) fn own(
    context: &Context,
    trouble: &Trouble,
    source: &ObjectRef,
    reading: &Reading,
) -> Option<Candidate> {
    let (workload, changes) = (&trouble.impact.object, context.log.of(source));
    let change = last_edit(context, trouble, workload, reading, &changes)?;
    let quote = quotation(context, trouble, change);
    if quote.is_none() && works_for_others(context, workload, reading, change) {
        return None;
    }
    let was_running = |pod: &&Object| pod.meta.creation_timestamp < Some(change.time);
    let is_reload = reading.is_mounted
        && trouble.follows(change.time, REFRESH)
        && trouble.hurt.iter().any(was_running)
        && trouble.hurts_most(|_| true);
    let (when, is_proven) = match is_reload {
        true => (trouble.delay_after(change.time), trouble.is_well_dated() && is_certain(change)),
        false => exposure(context, trouble, change, quote.is_some())?,
    };
    let mut candidate = candidate(change, when, is_proven || quote.is_some());
    candidate.evidence.extend(quote.cloned());
    // An error that quotes the edit clears the rollout that only brought it to light.
    if let Some(onset) = trouble.onset.filter(|_| quote.is_some() && is_certain(change)) {
        candidate = Candidate { standing: onset, ..candidate }.moved(SAME_RELEASE);
    }
    Some(candidate)
}

/// For a workload that calls the hurt one or is called by it, and shows no harm itself.
pub(super) fn of_other(context: &Context, trouble: &Trouble, other: &ObjectRef) -> Vec<Candidate> {
    let pods = || context.input.state.pods_of(other).map(|it| &**it);
    let blame = |(source, reading): (ObjectRef, Reading)| {
        let changes = context.log.of(&source);
        let change = last_edit(context, trouble, other, &reading, &changes)?;
        let restarted = pods().filter_map(started).filter(|&time| time >= change.time).min();
        let is_felt = (reading.is_mounted && trouble.follows(change.time, REFRESH))
            || restarted.is_some_and(|time| {
                trouble.follows(time, SAME_RELEASE)
                    && time.duration_since(change.time) <= LONGEST_UNPROVEN
            });
        (is_felt && !works_for_others(context, other, &reading, change)).then(|| Candidate {
            affects: vec![other.clone()],
            ..candidate(change, trouble.delay_after(change.time), false)
        })
    };
    Reading::of_pods(pods()).into_iter().filter_map(blame).collect()
}

fn candidate(change: &ObjectChange, when: String, is_well_founded: bool) -> Candidate {
    let id = if change.object.kind == Kind::ConfigMap { CONFIG_CHANGED } else { OBJECT_CHANGED };
    let values = super::dependencies::words_of(change, when);
    let candidate = Candidate { values, ..Candidate::new(id, change, is_well_founded) };
    // Helm and operators rewrite the labels of all that they own, whatever else they change.
    candidate.moved(if is_certain(change) { SignedDuration::ZERO } else { -SAME_RELEASE })
}

pub fn is_certain(change: &ObjectChange) -> bool {
    !matches!(&change.action, Action::Edited(edited) if edited.may_be_metadata)
}

/// The last change before the trouble that could have reached the workload.
fn last_edit<'c>(
    context: &Context,
    trouble: &Trouble,
    workload: &ObjectRef,
    reading: &Reading,
    changes: &'c [ObjectChange],
) -> Option<&'c ObjectChange> {
    let change = trouble.last_before(changes.iter().filter(|it| reading.may_see(it)))?;
    (is_after_install(context, workload, change) && !is_always_rewritten(context, &change.object))
        .then_some(change)
}

/// A workload that has never run without the change can't have been broken by it.
pub(super) fn is_after_install(
    context: &Context,
    workload: &ObjectRef,
    change: &ObjectChange,
) -> bool {
    let state = context.input.state;
    let own = state.get(workload).and_then(|it| it.meta.creation_timestamp);
    let created =
        own.or_else(|| state.pods_of(workload).filter_map(|it| it.meta.creation_timestamp).min());
    let margin = if change.action == Action::Created { INSTALL } else { INSTALL / 4 };
    context.input.is_older(created, Some(change.time), margin)
}

/// Something is always just before any trouble, if it is written every few minutes.
pub(super) fn is_always_rewritten(context: &Context, id: &ObjectRef) -> bool {
    const OFTEN: usize = 5;
    const USUAL_GAP_SECONDS: i64 = 600;
    let state = context.input.state;
    let edits = state.edits().of(id);
    let was_seen_to_be = edits.len() >= OFTEN
        && !context.input.is_older(
            Some(edits[edits.len() - OFTEN].seen),
            None,
            SignedDuration::from_mins(30),
        );
    let is_by_its_count = state.get(id).is_some_and(|it| {
        let age =
            it.meta.creation_timestamp.map(|it| context.input.now.duration_since(it).as_secs());
        it.meta.generation > 20
            && age.is_some_and(|age| age / it.meta.generation < USUAL_GAP_SECONDS)
    });
    let is_a_lock = state.get(id).is_some_and(|it| {
        it.meta.annotations.contains_key("control-plane.alpha.kubernetes.io/leader")
    });
    was_seen_to_be || is_by_its_count || is_a_lock
}

/// Whether another workload reads it in the same way, has the new values, and is not hurt.
fn works_for_others(
    context: &Context,
    workload: &ObjectRef,
    reading: &Reading,
    change: &ObjectChange,
) -> bool {
    context.readers.of(&change.object, context.impacts).iter().any(|other| {
        other.workload != *workload && other.reading == *reading && other.has_taken_in(change.time)
    })
}

/// An error that names the one entry that was changed, or gives its new value.
fn quotation<'b>(
    context: &Context,
    trouble: &Trouble<'_, 'b>,
    change: &ObjectChange,
) -> Option<&'b Evidence> {
    let keys = changed_keys(change).filter(|it| it.len() == 1).unwrap_or_default();
    let data = context.input.state.get(&change.object).and_then(|it| it.config_map());
    let present = keys.first().and_then(|&key| Some(data?.data.get(key)?.trim()));
    let values = change.differences.iter().filter_map(|it| it.after.as_deref()).chain(present);
    let quotes: Vec<_> =
        keys.into_iter().chain(values).filter(|it| it.len() >= SHORTEST_QUOTE).collect();
    let is_quoted =
        |line: &str, quote: &str| match quote.contains(|c: char| !c.is_ascii_alphanumeric()) {
            true => line.contains(quote),
            // A field's name in a structured line is not part of the message.
            false => words(line)
                .any(|(at, word)| word == quote && !line[at + word.len()..].starts_with("\":")),
        };
    trouble.lines().find(|line| quotes.iter().any(|quote| is_quoted(&line.text, quote)))
}

/// For pods that read the edit when they next started, and have failed since. Returns the words for
/// that, and whether more than the order of events speaks for it.
fn exposure(
    context: &Context,
    trouble: &Trouble,
    change: &ObjectChange,
    is_quoted: bool,
) -> Option<(String, bool)> {
    let (input, workload, onset) = (context.input, &trouble.impact.object, trouble.onset?);
    let has_it = |pod: &&Object| {
        started(pod).is_some_and(|it| change.time.duration_since(it) <= CLOCK_SKEW / 2)
    };
    if !trouble.hurt.iter().all(has_it) || trouble.well.iter().any(has_it) {
        return None;
    }
    // A pod from before the edit first read it when it restarted, which in a crash loop is undated.
    let first_start = |pod: &&Object| match pod.meta.creation_timestamp {
        Some(created) if change.time.duration_since(created) <= SAME_COMMAND => Some(created),
        _ => started(pod).map(|it| it.min(onset)),
    };
    let start = trouble.hurt.iter().filter_map(first_start).min()?;
    let fails_at_once = match workload.kind {
        Kind::CronJob => is_first_run(context, workload, change),
        _ => trouble.follows(start.min(onset), WARM_UP),
    };
    if !fails_at_once || has_run_on_it(context, trouble, change.time, start) {
        return None;
    }
    let changes = context.log.of(workload);
    let renewal = changes.iter().rfind(|it| {
        it.only_renews_pods()
            && it.time >= change.time
            && !input.is_older(Some(it.time), Some(start), WARM_UP)
    });
    let delay = start.duration_since(change.time);
    let is_close = is_quoted || delay <= WARM_UP;
    if !is_close && (delay > LONGEST_UNQUOTED || fails_for_another_reason(trouble)) {
        return None;
    }
    let is_proven =
        is_close || !trouble.well.is_empty() || renewal.is_some() || workload.kind == Kind::CronJob;
    // A pod from before the edit first crashed without it, and a call that fails would explain that.
    let has_other_trigger = trouble.shows(&[Effect::Connection, Effect::Dns])
        && trouble.hurt.iter().all(|pod| pod.meta.creation_timestamp < Some(change.time));
    let is_plausible = !has_other_trigger && is_certain(change) && delay <= LONGEST_UNPROVEN;
    let when = format!(
        "{} before {} started on it and failed",
        span(change.time, start),
        workload.kind_and_name()
    );
    (is_proven || is_plausible).then_some((when, is_proven && is_certain(change)))
}

/// Whether it lacks memory, a disk or a network, whatever its configuration.
fn fails_for_another_reason(trouble: &Trouble) -> bool {
    let mut statuses =
        trouble.hurt.iter().filter_map(|it| it.pod()).flat_map(|it| it.status.all_containers());
    statuses.any(|it| it.last_exit().is_some_and(|end| end.reason == "OOMKilled"))
        || trouble.shows(&[Effect::Resources, Effect::Volume, Effect::Sandbox, Effect::Eviction])
}

/// Whether earlier pods of the workload started after the edit, and worked.
fn has_run_on_it(context: &Context, trouble: &Trouble, edited: Time, start: Time) -> bool {
    let (input, workload) = (context.input, &trouble.impact.object);
    let onset = trouble.onset.map_or(start, |it| it.min(start));
    let is_between = |time: Option<Time>| {
        !input.is_older(time, Some(edited), SAME_COMMAND)
            && input.is_older(time, Some(onset), WARM_UP)
    };
    let changes = context.log.of(workload);
    let mut rollouts = changes.iter().filter(|it| it.rollout().is_some());
    let is_own = |pod: &&Object| input.state.workload_of(&pod.id) == *workload;
    let named = |pod: &&Object| {
        pod.id.namespace == workload.namespace && pod.id.name.starts_with(&workload.name)
    };
    let mut departed = input.state.departed().map(|it| &*it.object).filter(named).filter(is_own);
    let has_worked = |pod: &Object| pod.pod_columns().is_some_and(|it| it.restarts == 0);
    let has_completed = |pod: &Object| {
        pod.pod_health() == Some(Health::Completed) && pod.meta.creation_timestamp >= Some(edited)
    };
    // Pods from before the edit that still serve show that no rollout has got through since.
    (trouble.well.is_empty() && rollouts.any(|it| is_between(Some(it.time))))
        || departed.any(|pod| is_between(started(pod)) && has_worked(pod))
        || input.state.pods_of(workload).any(|pod| has_completed(pod))
        || trouble.hurt.iter().any(|pod| {
            // Its run before this one started on the edit, and lasted.
            let mut ends = pod
                .pod()
                .into_iter()
                .flat_map(|it| it.status.all_containers())
                .filter_map(|it| it.last_exit());
            ends.any(|end| end.started_at >= Some(edited) && end.lifetime() > Some(WARM_UP))
        })
}
