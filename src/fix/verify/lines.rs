//! What a workload's log says of its requests and its work, before a fix and after it.

use std::time::Duration;

use crate::model::*;

/// The least time that lines must cover, and the time that counts as now.
const SHORTEST_WINDOW: Duration = Duration::from_secs(5);
const RECENT: Duration = Duration::from_secs(15);
/// An error that came too seldom to be missed sooner is taken to have stopped after this long.
const LONGEST_WINDOW: Duration = Duration::from_secs(90);
const FEWEST_LINES: u32 = 3;
/// The chance that so many requests in a row succeed although nothing has changed.
const LUCK: f64 = 0.001;

/// The impacts that only a log shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    FailingRequests,
    SlowRequests,
    FailingWork,
}

impl Symptom {
    pub fn of(impact: &Impact) -> Option<Self> {
        match impact.kind {
            ImpactKind::FailingRequests => Some(Self::FailingRequests),
            ImpactKind::SlowRequests => Some(Self::SlowRequests),
            ImpactKind::FailingWork => Some(Self::FailingWork),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Requests, by their status.
    pub succeeded: u32,
    pub failed: u32,
    /// Lines with a duration, by whether it is like the slow ones before the fix.
    pub fast: u32,
    pub slow: u32,
    /// Other lines, by their level.
    pub errors: u32,
    pub ordinary: u32,
    /// Lines that the finding's signature names as the end of its fault.
    pub clears: u32,
}

impl Counts {
    pub fn add(&mut self, other: Counts) {
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.fast += other.fast;
        self.slow += other.slow;
        self.errors += other.errors;
        self.ordinary += other.ordinary;
        self.clears += other.clears;
    }
}

#[derive(Debug, Default)]
pub struct Lines {
    /// During the incident, and how long that was.
    pub before: Counts,
    pub span: Duration,
    /// By the time since the fix at which they were read.
    pub after: Vec<(Duration, Counts)>,
    pub last_failure: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Reading {
    Good(String),
    Bad(Failure),
    /// Too little has been logged to tell.
    Silent,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub text: String,
    /// It fails now, and about as often as before or more.
    pub goes_on: bool,
    /// A clearly larger share of requests fails than before.
    pub has_grown: bool,
    /// At least half of the requests have failed, however few there were.
    pub is_most: bool,
}

impl Lines {
    /// Judges the lines read after `start`. `is_reported` is whether the diagnosis still has the impact.
    pub fn read(
        &self,
        symptom: Symptom,
        name: &str,
        [start, now]: [Duration; 2],
        is_reported: bool,
    ) -> Reading {
        let is_bad = |counts: &Counts| self.split(symptom, *counts).1 > 0;
        let last_bad = self.after.iter().rev().find(|(_, counts)| is_bad(counts)).map(|it| it.0);
        // Callers may take a while to notice a fix, so what came after their last failure counts too.
        let starts = [start, last_bad.unwrap_or_default().max(start)];
        let good = |from| self.good(symptom, name, [from, now], is_reported);
        match starts.into_iter().find_map(good) {
            Some(text) => Reading::Good(text),
            None if last_bad > Some(start) => {
                Reading::Bad(self.failure(symptom, name, [start, now]))
            }
            None => Reading::Silent,
        }
    }

    fn since(&self, start: Duration) -> Counts {
        let mut sum = Counts::default();
        self.after.iter().filter(|(at, _)| *at > start).for_each(|(_, counts)| sum.add(*counts));
        sum
    }

    /// How many lines show success, and how many show the symptom.
    fn split(&self, symptom: Symptom, counts: Counts) -> (u32, u32) {
        let Counts { succeeded, failed, errors, .. } = counts;
        match symptom {
            // A request that fails at once is no better than a slow one.
            Symptom::SlowRequests => (counts.fast, counts.slow + failed),
            Symptom::FailingRequests if self.before.failed == 0 && failed == 0 => {
                (succeeded, errors)
            }
            Symptom::FailingRequests => (succeeded, failed),
            // Where requests are logged, a line about anything else shows no work.
            Symptom::FailingWork if self.before.failed > 0 => (succeeded, failed + errors),
            Symptom::FailingWork => (succeeded + counts.ordinary, failed + errors),
        }
    }

    /// The share of lines that had the symptom. If none were seen, it is taken to be half.
    fn share_before(&self, symptom: Symptom) -> f64 {
        match self.split(symptom, self.before) {
            (_, 0) => 0.5,
            (good, bad) => f64::from(bad) / f64::from(good + bad),
        }
    }

    /// How many bad lines there would be if the fix had changed nothing.
    fn expected(&self, symptom: Symptom, counts: Counts, window: Duration) -> f64 {
        let (good, bad) = self.split(symptom, counts);
        match (symptom, self.split(symptom, self.before).1) {
            (Symptom::FailingWork, before @ 1..) => {
                f64::from(before) * window.as_secs_f64() / self.span.as_secs_f64().max(1.0)
            }
            _ => self.share_before(symptom) * f64::from(good + bad),
        }
    }

    fn good(
        &self,
        symptom: Symptom,
        name: &str,
        [start, now]: [Duration; 2],
        is_reported: bool,
    ) -> Option<String> {
        let window = Some(now.saturating_sub(start)).filter(|it| *it >= SHORTEST_WINDOW)?;
        let counts = self.since(start);
        let (good, bad) = self.split(symptom, counts);
        let (expected, seconds) = (self.expected(symptom, counts, window), window.as_secs());
        if symptom == Symptom::FailingWork {
            // A program may say that it works while it starts, before it is ready.
            if bad == 0 && self.since(Duration::ZERO).clears > 0 {
                return Some(format!("{name} has logged that it works again"));
            }
            // Many programs log some errors all the time, and the diagnosis knows how many.
            let usual =
                if is_reported || counts.failed > 0 { expected / 10.0 } else { expected / 3.0 };
            let is_long_enough = expected >= f64::from(FEWEST_LINES) || window >= LONGEST_WINDOW;
            let (lines, errors) = (counted(good, "ordinary line"), counted(bad, "error"));
            return (good >= FEWEST_LINES && is_long_enough && f64::from(bad) <= usual)
                .then(|| format!("{name} has logged {lines} and {errors} in {seconds} s"));
        }
        let by_luck = (1.0 - self.share_before(symptom)).powf(f64::from(good));
        let verb = if symptom == Symptom::SlowRequests { "were fast" } else { "succeeded" };
        (good >= FEWEST_LINES && by_luck <= LUCK && f64::from(bad) <= expected / 10.0)
            .then(|| format!("{good} of {} requests of {name} {verb} in {seconds} s", good + bad))
    }

    fn failure(&self, symptom: Symptom, name: &str, [start, now]: [Duration; 2]) -> Failure {
        let from = start.max(now.saturating_sub(RECENT));
        let (recent, all) = (self.since(from), self.since(start));
        let bad = self.split(symptom, recent).1;
        let expected = self.expected(symptom, recent, now.saturating_sub(from));
        let share = |counts: Counts| {
            let (good, bad) = self.split(Symptom::FailingRequests, counts);
            (good + bad >= FEWEST_LINES).then(|| f64::from(bad) / f64::from(good + bad))
        };
        let failing = share(recent).filter(|_| recent.failed >= FEWEST_LINES);
        let requests = all.failed + all.succeeded;
        let text = match symptom {
            Symptom::SlowRequests if all.slow > all.failed => {
                format!(
                    "{} of {} requests of {name} were slow since the fix",
                    all.slow,
                    all.slow + all.fast
                )
            }
            _ if all.failed > 0 => {
                format!("{} of {requests} requests of {name} failed since the fix", all.failed)
            }
            _ => format!("{name} has logged {} since the fix", counted(all.errors, "error")),
        };
        let quote = self.last_failure.as_ref().filter(|_| all.failed + all.errors > all.slow);
        Failure {
            text: text + &quote.map(|line| format!(", such as `{line}`")).unwrap_or_default(),
            goes_on: bad >= FEWEST_LINES && f64::from(bad) >= expected / 2.0,
            has_grown: failing.zip(share(self.before)).is_some_and(|(now, was)| now >= was + 0.4),
            is_most: all.failed > 0 && all.failed >= all.succeeded,
        }
    }
}
