//! One assessment for each suspect, and the one table that turns it into a severity.

mod health;
mod late_starts;
mod related;
mod text;

use super::{
    DiagnosisInput,
    graph::Graph,
    impacts::{Impacts, PodStates},
    suspect::{Basis, Suspect},
    unrecognized,
};
use crate::{model::*, signature::Signature};
pub(super) use health::is_snapshot;
use related::Related;
pub(super) use text::SurroundingsCache;

#[derive(Clone, Debug, Default)]
pub(super) struct Assessment {
    pub harm: Harm,
    /// The impacts that it is tied to, by their places in the list.
    pub impacts: Vec<usize>,
    /// It is tied only to its callers' impacts, and nothing of its own is seen to be hurt.
    pub is_seen_from_callers: bool,
    pub timing: Timing,
    pub specificity: Specificity,
    pub persistence: Persistence,
    pub position: Position,
    pub outcome: Outcome,
    pub source: Source,
    /// The input shows a cluster as it is.
    pub is_in_snapshot: bool,
    /// That, and it is about one of the objects.
    pub is_placed: bool,
    /// Why it is only a warning.
    pub doubt: Option<Doubt>,
    /// Its severity before that.
    stated: Option<Severity>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Harm {
    /// What it is about is known to work.
    None,
    /// Nothing tells of its health, and someone brought the text for a reason.
    #[default]
    Presumed,
    /// The same, and the text shows some failure that it may belong to.
    InSameText,
    /// It is tied to a live impact.
    Seen,
}

/// What kind of evidence it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Source {
    #[default]
    Message,
    Comparison,
    Deviation,
    Change,
}

/// How a message's times compare with those of the impacts on its object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timing {
    #[default]
    Fits,
    /// It was already being logged while all was well.
    Background,
    /// It had stopped before the impact began.
    Over,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Specificity {
    /// No signature knows the lines.
    Unknown,
    /// A catch-all for a failed call, lookup or login, or a missing file. Healthy programs log these.
    Everyday,
    /// Any other catch-all. A full disk or a panic is never routine.
    CatchAll,
    #[default]
    Specific,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Persistence {
    /// Of a kind that often passes by itself, and not seen to last.
    Passing,
    /// Once or twice.
    Rare,
    #[default]
    Repeated,
}

/// Where a line stands in its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Position {
    /// In a sentence that a person wrote.
    Quoted,
    /// Logged as a warning or less.
    BelowError,
    /// The log goes on long after it.
    Early,
    #[default]
    Last,
}

/// What the text says came of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Outcome {
    /// It is a fatal line, or a state and not a message.
    #[default]
    Final,
    /// The program gave up after it, or it is a command's bare last line.
    GaveUp,
    /// The line says that the program carries on.
    CarriesOn,
    /// The program reported success later.
    WentOn,
    /// A later event shows that the pod got past it.
    GotPast,
    /// A probe failed only while its container was warming up.
    WarmUp,
    /// A program that it should have ended wrote routine lines after it.
    Survived,
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(super) enum Doubt {
    #[strum(to_string = "nothing that it concerns is hurt now")]
    NothingHurt,
    #[strum(to_string = "it was logged while all was well, too")]
    Background,
    #[strum(to_string = "it had stopped before the trouble began")]
    Over,
    #[strum(to_string = "it is only quoted, in text that a person wrote")]
    Quoted,
    #[strum(to_string = "the message is common, and nothing shows that it did harm")]
    Common,
    #[strum(to_string = "the program says that it carries on without it")]
    CarriesOn,
    #[strum(to_string = "the program reported success after it")]
    WentOn,
    #[strum(to_string = "a later event shows that it got past that")]
    GotPast,
    #[strum(to_string = "it failed only in the container's first seconds")]
    WarmUp,
    #[strum(to_string = "healthy programs log this too, and nothing shows that it did harm")]
    Unproven,
    #[strum(to_string = "this often passes by itself, and nothing shows that it lasted")]
    Passing,
    #[strum(to_string = "it is said of nodes that the pod would not get anyway")]
    OtherNodes,
    #[strum(to_string = "something that it depends on explains the trouble")]
    Coincidence,
}

impl Doubt {
    /// Whether it was logged as a failure, and only proof of harm is lacking.
    pub fn lacks_only_proof(self) -> bool {
        matches!(self, Self::Unproven | Self::WentOn | Self::GotPast | Self::Passing)
    }
}

impl Assessment {
    /// A finding is assessed as its best suspect is, and tied to all that any of them is.
    pub fn with_impacts(&self, impacts: impl IntoIterator<Item = usize>) -> Self {
        Self { impacts: impacts.into_iter().collect(), ..self.clone() }
    }

    /// The table. The first row that fits decides, and with no doubt a suspect keeps its severity.
    fn find_doubt(&self) -> Option<Doubt> {
        use {Outcome::*, Persistence::*, Position::*, Specificity::*};
        let Self { harm, timing, specificity, persistence, position, outcome, .. } = *self;
        let is_alone = harm == Harm::Presumed;
        match (harm, specificity, persistence, position, outcome) {
            (Harm::Seen, ..) => None,
            (Harm::None, ..) if timing == Timing::Background => Some(Doubt::Background),
            (Harm::None, ..) if timing == Timing::Over => Some(Doubt::Over),
            (Harm::None, ..) => Some(Doubt::NothingHurt),
            (_, _, _, Quoted, _) => Some(Doubt::Quoted),
            (_, Unknown, ..) | (.., Final) => None,
            (_, Everyday | CatchAll, Rare, BelowError | Early, _) => Some(Doubt::Common),
            (_, Everyday, _, _, CarriesOn) => Some(Doubt::CarriesOn),
            (.., WentOn) => Some(Doubt::WentOn),
            (.., GotPast) => Some(Doubt::GotPast),
            (.., WarmUp) => Some(Doubt::WarmUp),
            (.., GaveUp) => None,
            (_, Everyday, ..) | (_, CatchAll, _, BelowError, _) | (_, CatchAll, _, _, Survived) => {
                is_alone.then_some(Doubt::Unproven)
            }
            (_, _, Passing, ..) => is_alone.then_some(Doubt::Passing),
            _ => None,
        }
    }
}

impl Specificity {
    fn of(suspect: &Suspect) -> Self {
        let Signature { id, generic, fatal, effect, .. } = suspect.signature;
        let is_everyday =
            matches!(effect, Effect::Connection | Effect::Dns | Effect::Auth | Effect::AppError);
        match () {
            _ if **id == *unrecognized::ID => Self::Unknown,
            _ if !generic => Self::Specific,
            _ if is_everyday && !fatal => Self::Everyday,
            _ => Self::CatchAll,
        }
    }
}

/// What the suspects are held against.
#[derive(Clone, Copy)]
pub(super) struct Context<'a, 'b> {
    pub input: DiagnosisInput<'a>,
    pub pods: &'b PodStates<'a>,
    pub impacts: &'b Impacts,
    pub graph: &'b Graph<'a>,
}

/// It may be called again once more is known.
pub(super) fn assess(context: Context, suspects: &mut [Suspect], cache: &mut SurroundingsCache) {
    let (input, health) = (context.input, health::Health::new(context));
    let (related, mut reader) = (related::find(context, suspects), text::Reader::new(input, cache));
    for (suspect, Related { own, of_callers, timing }) in suspects.iter_mut().zip(related) {
        let stated = suspect.assessment.stated.unwrap_or(suspect.severity);
        let is_seen_from_callers = own.is_empty() && !of_callers.is_empty();
        let impacts = if is_seen_from_callers { of_callers } else { own };
        let harm = match (impacts.is_empty(), timing) {
            (false, _) => Harm::Seen,
            (true, Timing::Fits) => health.harm(suspect),
            (true, _) => Harm::None,
        };
        let doubt = suspect.assessment.doubt.filter(|_| stated <= Severity::Warning);
        let specificity = Specificity::of(suspect);
        let source = match suspect.basis {
            Basis::Comparison => Source::Comparison,
            Basis::Deviation => Source::Deviation,
            Basis::Change => Source::Change,
            _ => Source::Message,
        };
        let is_placed = health.is_snapshot && suspect.subject.object.is_some();
        let mut assessment = Assessment {
            harm,
            impacts,
            is_seen_from_callers,
            timing,
            specificity,
            source,
            is_in_snapshot: health.is_snapshot,
            is_placed,
            doubt,
            stated: Some(stated),
            ..Default::default()
        };
        if stated > Severity::Warning {
            if harm == Harm::Presumed && matches!(suspect.basis, Basis::Log(_) | Basis::Event) {
                reader.read(suspect, &mut assessment);
            }
            assessment.doubt = assessment.find_doubt();
        }
        suspect.assessment = assessment;
    }
    // Text that doesn't say where it is from may belong to whatever else it shows failing.
    let is_failure = |it: &Suspect| {
        it.is_active()
            && it.assessment.stated > Some(Severity::Warning)
            && it.assessment.doubt.is_none()
    };
    let shows_failure = suspects.iter().any(is_failure);
    for Suspect { assessment, subject, severity, .. } in suspects {
        let stated = assessment.stated.unwrap_or(*severity);
        let is_unplaced = subject.object.as_ref().is_none_or(|id| {
            assessment.persistence == Persistence::Passing && input.state.last_known(id).is_none()
        });
        if shows_failure
            && is_unplaced
            && assessment.harm == Harm::Presumed
            && stated > Severity::Warning
        {
            assessment.harm = Harm::InSameText;
            assessment.doubt = assessment.find_doubt();
        }
        *severity = if assessment.doubt.is_some() { stated.min(Severity::Warning) } else { stated };
    }
}

impl Suspect<'_> {
    /// For a check that knows better than the message.
    pub fn lower(&mut self, severity: Severity, doubt: Doubt) {
        self.severity = severity;
        (self.assessment.stated, self.assessment.doubt) = (Some(severity), Some(doubt));
    }
}
