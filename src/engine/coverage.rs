//! How much was read, and whether that is enough to say "Nothing found".

use std::collections::BTreeSet;

use super::intake::Intake;
use crate::{
    model::{SkipCause, Skipped},
    source::SourceKind,
};

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Coverage {
    pub lines: u64,
    pub pods: usize,
    pub events: usize,
    /// All that was asked for has been read and checked: the first diagnosis is in, and there is no gap.
    pub complete: bool,
    pub skipped: Vec<Skipped>,
}

impl Coverage {
    /// The source of the gap in a view that was wanted before the reading had ended.
    pub const STILL_READING: &str = "whatever was still being read";

    /// `limits` are those that the last diagnosis ran into.
    pub(super) fn of(
        intake: &Intake,
        kind: SourceKind,
        limits: &[Skipped],
        is_diagnosed: bool,
    ) -> Self {
        let state = intake.history.current();
        let mut skipped: Vec<_> = intake.skipped.values().chain(limits).cloned().collect();
        if !skipped.iter().any(Skipped::is_gap) {
            skipped.extend(unreported_gap(intake, kind));
        }
        Self {
            lines: intake.lines,
            pods: state.pod_count(),
            events: state.events().len(),
            complete: is_diagnosed && !skipped.iter().any(Skipped::is_gap),
            skipped,
        }
    }

    /// It replaces an entry of the same source.
    pub fn add(&mut self, skipped: Skipped) {
        self.complete &= !skipped.is_gap();
        self.skipped.retain(|other| other.source != skipped.source);
        self.skipped.push(skipped);
    }

    pub fn gaps(&self) -> impl Iterator<Item = &Skipped> {
        self.skipped.iter().filter(|it| it.is_gap())
    }

    pub fn has_crashed(&self) -> bool {
        self.skipped.iter().any(|it| it.cause == SkipCause::Crashed)
    }

    /// `events, and 2 more`. `None` if there is no gap.
    pub fn gap_summary(&self) -> Option<String> {
        let first = &self.gaps().min_by_key(|it| it.cause)?.source;
        Some(match self.gaps().count() - 1 {
            0 => first.clone(),
            more => format!("{first}, and {more} more"),
        })
    }

    /// What would close the gaps, one step for each cause.
    pub fn next_steps(&self) -> impl Iterator<Item = &'static str> {
        let causes: BTreeSet<_> = self.gaps().map(|it| it.cause).collect();
        causes.into_iter().filter_map(SkipCause::next_step)
    }
}

/// A gap that shows in the source's state, though the source named none.
fn unreported_gap(intake: &Intake, kind: SourceKind) -> Option<Skipped> {
    if let Some(reason) = intake.status.link.failure() {
        return Some(Skipped::new("cluster", SkipCause::Failed, reason));
    }
    let state = intake.history.current();
    let has_state =
        || state.events().len() > 0 || state.facts().next().is_some() || state.object_count() > 0;
    let is_empty = match kind {
        SourceKind::Node => intake.lines == 0,
        SourceKind::Bundle => intake.lines == 0 && !has_state(),
        SourceKind::Cluster | SourceKind::Simulation => false,
    };
    (is_empty && intake.status.caught_up)
        .then(|| Skipped::new("logs", SkipCause::NoMatch, "there are none to read"))
}
