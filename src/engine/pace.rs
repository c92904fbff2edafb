//! Decides when to diagnose and when to publish, so that neither crowds out reading.

use std::time::Duration;

use tokio::time::Instant;

const PUBLISH_GAP: Duration = Duration::from_millis(30);

/// What an observation calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// Nothing before the next routine diagnosis.
    Slight,
    /// A new view, with the same findings.
    Shown,
    /// A diagnosis before long: a log is turning bad or good, which takes seconds to be sure of.
    Gradual,
    /// A new diagnosis.
    Telling,
}

pub(super) struct Pace {
    /// Findings change with time alone, as when a container outlives its time to failure.
    has_clock: bool,
    pub is_stale: bool,
    is_turning: bool,
    pub is_unpublished: bool,
    diagnosed: Instant,
    cost: Duration,
    published: Instant,
}

impl Pace {
    pub fn new(has_clock: bool) -> Self {
        let now = Instant::now();
        Self {
            has_clock,
            is_stale: false,
            is_turning: false,
            is_unpublished: false,
            diagnosed: now,
            cost: Duration::ZERO,
            published: now,
        }
    }

    pub fn note(&mut self, change: Change) {
        self.is_stale |= change == Change::Telling;
        self.is_turning |= change == Change::Gradual;
        self.is_unpublished |= change >= Change::Shown;
    }

    /// Busy, diagnosing takes at most a tenth of the time; idle, a three-hundredth; and while a log
    /// turns, a hundredth.
    pub fn next_diagnosis(&self, is_urgent: bool) -> Option<Instant> {
        let gap = match () {
            _ if self.is_stale && is_urgent => Duration::ZERO,
            _ if self.is_stale => (self.cost * 9).max(Duration::from_millis(40)),
            _ if self.has_clock => {
                let share = if self.is_turning { 100 } else { 300 };
                (self.cost * share).clamp(Duration::from_secs(1), Duration::from_secs(20))
            }
            _ => return None,
        };
        Some(self.diagnosed + gap)
    }

    pub fn next_view(&self) -> Option<Instant> {
        self.is_unpublished.then(|| self.published + PUBLISH_GAP)
    }

    pub fn diagnosed_since(&mut self, start: Instant) {
        (self.diagnosed, self.cost, self.is_stale) = (Instant::now(), start.elapsed(), false);
        self.is_turning = false;
    }

    pub fn published(&mut self) {
        (self.published, self.is_unpublished) = (Instant::now(), false);
    }
}
