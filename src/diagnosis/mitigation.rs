//! Lowers a suspect to a warning where there is reason to doubt that it does harm.
//! Doubt costs severity and never the finding, which may still come first.

use std::{ops::Range, sync::Arc};

use jiff::SignedDuration;

use super::{
    DiagnosisInput,
    late_starts::LateStarts,
    memo::Memo,
    own_pod,
    suspect::{Basis, LogContext, Suspect},
    wording::{self, Aftermath},
};
use crate::model::*;

/// A catch-all match this near the end of a log may be why the log ends.
const LAST_LINES: u64 = 30;
/// How far after a match its outcome is looked for.
const AFTERMATH_LINES: u64 = 50;
/// How far before a match the start of its entry is looked for.
const ENTRY_LINES: u64 = 100;
const STARTING: SignedDuration = SignedDuration::from_secs(20);
/// A race between parts that start together is over by then.
const PASSING: SignedDuration = SignedDuration::from_mins(1);

const UNPROVEN: &str = "healthy programs log this too, and nothing shows that it did harm";
const WENT_ON: &str = "the program reported success after it";
const STARTED: &str = "a container has started since";
const BRIEF: &str = "this often passes by itself, and nothing shows that it lasted";

pub(super) type SurroundingsCache = Memo<(Arc<Stream>, Range<u64>), Surroundings>;

/// What the lines around a match add to it.
#[derive(Clone, Default)]
pub(super) struct Surroundings {
    /// The first line of the entry that it is a later line of.
    opening: Option<Arc<str>>,
    aftermath: Aftermath,
}

pub(super) fn apply(
    input: DiagnosisInput,
    suspects: &mut [Suspect],
    cache: &mut SurroundingsCache,
) {
    cache.next_round();
    let (starts, mut shows_harm) = (LateStarts::new(input), false);
    for suspect in suspects.iter_mut().filter(|it| it.severity > Severity::Warning) {
        suspect.mitigation = doubt(input, suspect, &starts, cache);
        shows_harm |= suspect.mitigation.is_none() && suspect.is_active();
    }
    for suspect in suspects {
        // What comes from no known object may belong to whatever else is seen failing.
        let object = suspect.subject.object.as_ref();
        suspect.mitigation.take_if(|reason| match *reason {
            UNPROVEN => shows_harm && object.is_none(),
            BRIEF => shows_harm && object.is_none_or(|id| input.state.last_known(id).is_none()),
            _ => false,
        });
        if suspect.mitigation.is_some() {
            suspect.severity = Severity::Warning;
        }
    }
}

/// Whether it was logged as a failure, and is a warning only for want of proof of harm.
pub(super) fn lacks_only_proof(finding: &Finding) -> bool {
    finding.reasons.iter().any(|reason| [UNPROVEN, WENT_ON, STARTED, BRIEF].contains(&&**reason))
}

fn doubt(
    input: DiagnosisInput,
    suspect: &Suspect,
    starts: &LateStarts,
    cache: &mut SurroundingsCache,
) -> Option<&'static str> {
    let signature = suspect.signature;
    let pod = own_pod::find(input, suspect).map(|(pod, _)| &**pod);
    let is_healthy = pod.map(|pod| {
        pod.pod_health() >= Some(Health::Healthy) && !own_pod::has_restarted_lately(input, pod)
    });
    let doubt = match &suspect.basis {
        Basis::Status
        | Basis::Comparison
        | Basis::Deviation
        | Basis::Change
        | Basis::Connection { .. } => None,
        Basis::Log(_)
            if suspect.witness == Witness::Text
                && suspect.evidence.iter().all(|line| wording::is_prose(&line.text)) =>
        {
            Some("it is only quoted, in text that a person wrote")
        }
        Basis::Log(log) if signature.generic && is_healthy != Some(false) => {
            of_catch_all(input, suspect, log, pod, cache)
        }
        Basis::Log(_)
            if pod.is_none()
                && !signature.fatal
                && matches!(
                    signature.effect,
                    Effect::Connection | Effect::Dns | Effect::ApiDown
                ) =>
        {
            (surroundings(input, suspect, cache).aftermath == Aftermath::WentOn).then_some(WENT_ON)
        }
        Basis::Event if is_healthy != Some(false) && starts.follow(suspect) => Some(STARTED),
        Basis::Event if pod.is_none() && !repeats(suspect) && starts.excuse(suspect) => {
            Some("it failed only in the container's first seconds")
        }
        Basis::PastStatus if is_healthy == Some(true) => {
            Some("the container has run for over an hour since")
        }
        Basis::Event
            if signature.effect == Effect::Unready
                && pod.is_some_and(|pod| is_starting(input, pod)) =>
        {
            Some("the pod has only just started")
        }
        _ if is_healthy == Some(true)
            && !repeats(suspect)
            && pod.is_some_and(|pod| pod.detail == Detail::Whole) =>
        {
            Some("the pod is ready, and it has not kept happening")
        }
        Basis::Event if is_healthy == Some(true) && signature.role == Role::Symptom => {
            Some("the pod is ready now")
        }
        _ => None,
    };
    doubt
        .or_else(|| (is_healthy != Some(false) && may_pass(input, suspect, cache)).then_some(BRIEF))
}

/// Whether a healthy cluster says this in passing, and it was not seen to last or to end anything.
fn may_pass(input: DiagnosisInput, suspect: &Suspect, cache: &mut SurroundingsCache) -> bool {
    let mut lines = suspect.evidence.iter().map(|line| line.text.as_str());
    let is_probe = suspect.signature.generic && lines.clone().all(wording::is_failed_probe);
    let is_message = matches!(suspect.basis, Basis::Log(_) | Basis::Event);
    is_message
        && (suspect.signature.transient || is_probe)
        && !has_lasted(suspect)
        && !lines.any(wording::is_final)
        && surroundings(input, suspect, cache).aftermath != Aftermath::GaveUp
}

/// Quick retries can fill a few seconds, so where the times are known it takes more of them.
fn has_lasted(suspect: &Suspect) -> bool {
    match suspect.first.zip(suspect.last).map(|(first, last)| last.duration_since(first)) {
        Some(span) if span.is_positive() => span >= PASSING || suspect.count >= 10,
        _ => repeats(suspect),
    }
}

/// `pod` is healthy, if it is known.
fn of_catch_all(
    input: DiagnosisInput,
    suspect: &Suspect,
    log: &LogContext,
    pod: Option<&Object>,
    cache: &mut SurroundingsCache,
) -> Option<&'static str> {
    let (signature, line) = (suspect.signature, &suspect.evidence.last()?.text);
    if log.level == Some(Level::Fatal) {
        return None;
    }
    let is_played_down = log.level.is_some_and(|level| level <= Level::Warning);
    let may_have_ended_it = pod.is_none() && log.lines_after <= LAST_LINES && !is_played_down;
    if !repeats(suspect) && !may_have_ended_it {
        return Some("the message is common, and nothing shows that it did harm");
    }
    // Calls fail and files are missing in every healthy cluster. A full disk or a panic is never routine.
    let is_everyday = !signature.fatal
        && matches!(
            signature.effect,
            Effect::Connection | Effect::Dns | Effect::Auth | Effect::AppError
        );
    let Surroundings { opening, aftermath } = surroundings(input, suspect, cache);
    let opening = opening.as_deref().unwrap_or(line);
    if is_everyday && [line, opening].into_iter().any(wording::says_it_makes_do) {
        return Some("the program says that it carries on without it");
    }
    if pod.is_some_and(|pod| pod.detail > Detail::Row) {
        // Readiness shows that the program works, but not that its calls do.
        return (is_everyday && signature.effect == Effect::AppError).then_some(UNPROVEN);
    }
    match aftermath {
        Aftermath::WentOn => Some(WENT_ON),
        Aftermath::GaveUp => None,
        Aftermath::Nothing if !wording::is_log_entry(opening) => None,
        Aftermath::KeptLogging if signature.fatal => Some(UNPROVEN),
        _ => ((is_everyday || is_played_down) && !wording::says_it_gives_up(line))
            .then_some(UNPROVEN),
    }
}

fn repeats(suspect: &Suspect) -> bool {
    suspect.count >= 3
}

fn surroundings(
    input: DiagnosisInput,
    suspect: &Suspect,
    cache: &mut SurroundingsCache,
) -> Surroundings {
    let place = suspect.evidence.last().and_then(|line| line.place.as_ref());
    let Some((place, log)) = place.and_then(|it| Some((it, input.logs.summary(&it.stream)?)))
    else {
        return Surroundings::default();
    };
    let next = place.position + 1;
    let so_far = next.saturating_sub(ENTRY_LINES).max(log.positions.start).min(next)..next;
    let later = next..input.end_of(&log).min(next + AFTERMATH_LINES);
    cache.get((log.stream, later.clone()), || Surroundings {
        opening: wording::opening(&input.lines(&place.stream, so_far)).map(Arc::from),
        aftermath: Aftermath::of(&input.lines(&place.stream, later)),
    })
}

/// Probes fail while a container starts, and that is what they are for.
fn is_starting(input: DiagnosisInput, pod: &Object) -> bool {
    let created = pod.meta.creation_timestamp;
    created.is_some()
        && !input.is_older(created, None, STARTING)
        && pod.detail == Detail::Whole
        && pod.pod_columns().is_some_and(|row| row.restarts == 0)
}
