//! Where no object tells of health: what a message's own text says came of it.

use std::{ops::Range, sync::Arc};

use jiff::SignedDuration;

use super::{
    Assessment, DiagnosisInput, Outcome, Persistence, Position, Specificity,
    late_starts::LateStarts,
};
use crate::{
    diagnosis::{
        memo::Memo,
        own_pod,
        suspect::{LAST_LINES, LogContext, Suspect},
        wording::{self, Aftermath},
    },
    model::*,
};

/// How far after a match its outcome is looked for.
const AFTERMATH_LINES: u64 = 50;
/// How far before a match the start of its entry is looked for.
const ENTRY_LINES: u64 = 100;
/// A race between parts that start together is over by then.
const PASSING: SignedDuration = SignedDuration::from_mins(1);

pub(in crate::diagnosis) type SurroundingsCache = Memo<(Arc<Stream>, Range<u64>), Surroundings>;

/// What the lines around a match add to it.
#[derive(Clone, Default)]
pub(in crate::diagnosis) struct Surroundings {
    /// The first line of the entry that it is a later line of.
    opening: Option<Arc<str>>,
    aftermath: Aftermath,
}

pub(super) struct Reader<'a, 'b> {
    input: DiagnosisInput<'a>,
    starts: LateStarts<'a>,
    cache: &'b mut SurroundingsCache,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub fn new(input: DiagnosisInput<'a>, cache: &'b mut SurroundingsCache) -> Self {
        Self { input, starts: LateStarts::new(input), cache }
    }

    /// For a log line or an event.
    pub fn read(&mut self, suspect: &Suspect, assessment: &mut Assessment) {
        let lines = || suspect.evidence.iter().map(|line| line.text.as_str());
        let is_probe = suspect.signature.generic && lines().all(wording::is_failed_probe);
        let is_final = lines().any(wording::is_final);
        assessment.persistence = match () {
            _ if (suspect.signature.transient || is_probe)
                && !is_final
                && !has_lasted(suspect)
                && self.starts.span(suspect) < Some(PASSING) =>
            {
                Persistence::Passing
            }
            _ if suspect.count < 3 => Persistence::Rare,
            _ => Persistence::Repeated,
        };
        let Some(log) = suspect.log() else {
            // An event is Kubernetes' own report, however broad the signature.
            assessment.specificity = assessment.specificity.max(Specificity::CatchAll);
            assessment.outcome = match () {
                _ if self.starts.follow(suspect) => Outcome::GotPast,
                _ if suspect.count < 3 && self.starts.excuse(suspect) => Outcome::WarmUp,
                _ => Outcome::Unclear,
            };
            return;
        };
        let pod = own_pod::find(self.input, suspect);
        let goes_on = pod.is_some_and(|(pod, _)| pod.pod_health() >= Some(Health::Healthy));
        assessment.position = match () {
            _ if suspect.witness == Witness::Text && lines().all(wording::is_prose) => {
                Position::Quoted
            }
            _ if log.level.is_some_and(|level| level <= Level::Warning) => Position::BelowError,
            _ if goes_on || log.lines_after > LAST_LINES => Position::Early,
            _ => Position::Last,
        };
        assessment.outcome = self.outcome(suspect, log, assessment.persistence);
    }

    fn outcome(
        &mut self,
        suspect: &Suspect,
        log: &LogContext,
        persistence: Persistence,
    ) -> Outcome {
        let signature = suspect.signature;
        let is_call =
            matches!(signature.effect, Effect::Connection | Effect::Dns | Effect::ApiDown);
        // Later success shows that a retry worked. It undoes no other fault that is known by name.
        let may_be_retried = signature.generic || (is_call && !signature.fatal);
        let Some(line) = suspect.evidence.last().map(|it| it.text.as_str()) else {
            return Outcome::Final;
        };
        if signature.generic && log.level == Some(Level::Fatal) {
            return Outcome::Final;
        }
        if !may_be_retried && persistence != Persistence::Passing {
            return Outcome::Unclear;
        }
        let Surroundings { opening, aftermath } = self.surroundings(suspect);
        let opening = opening.as_deref().unwrap_or(line);
        let is_bare = persistence != Persistence::Passing && !wording::is_log_entry(opening);
        match aftermath {
            _ if !signature.fatal
                && [line, opening].into_iter().any(wording::says_it_carries_on) =>
            {
                Outcome::CarriesOn
            }
            Aftermath::WentOn if may_be_retried => Outcome::WentOn,
            Aftermath::GaveUp => Outcome::GaveUp,
            Aftermath::Nothing if is_bare => Outcome::GaveUp,
            Aftermath::KeptLogging if signature.fatal => Outcome::Survived,
            _ if wording::says_it_gives_up(line) => Outcome::GaveUp,
            _ => Outcome::Unclear,
        }
    }

    fn surroundings(&mut self, suspect: &Suspect) -> Surroundings {
        let input = self.input;
        let place = suspect.evidence.last().and_then(|line| line.place.as_ref());
        let Some((place, log)) = place.and_then(|it| Some((it, input.logs.summary(&it.stream)?)))
        else {
            return Surroundings::default();
        };
        let next = place.position + 1;
        let so_far = next.saturating_sub(ENTRY_LINES).max(log.positions.start).min(next)..next;
        let later = next..input.end_of(&log).min(next + AFTERMATH_LINES);
        self.cache.get((log.stream, later.clone()), || Surroundings {
            opening: wording::opening(&input.lines(&place.stream, so_far)).map(Arc::from),
            aftermath: Aftermath::of(&input.lines(&place.stream, later)),
        })
    }
}

/// Quick retries can fill a few seconds, so where the times are known it takes more of them.
fn has_lasted(suspect: &Suspect) -> bool {
    match suspect.first.zip(suspect.last).map(|(first, last)| last.duration_since(first)) {
        Some(span) if span.is_positive() => span >= PASSING || suspect.count >= 10,
        _ => suspect.count >= 3,
    }
}
