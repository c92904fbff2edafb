//! Which findings have had new evidence since the fix. It goes by what changes from one look to the
//! next, so the cluster's clock need not agree with klaxon's.

use std::{collections::HashMap, time::Duration};

use crate::model::{Finding, Time};

const SHORTEST_QUIET: Duration = Duration::from_secs(5);
const LONGEST_QUIET: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Recurrences {
    /// By key: the time of the latest evidence, and how long after the fix it arrived.
    seen: HashMap<String, (Option<Time>, Option<Duration>)>,
    has_looked: bool,
}

impl Recurrences {
    pub fn note(&mut self, findings: &[Finding], started: Time, elapsed: Duration) {
        for finding in findings.iter().filter(|it| it.is_active()) {
            let (last, arrived) = self.seen.entry(finding.key.clone()).or_default();
            if finding.last_seen > *last {
                // Old lines can make a new finding, and the first look has those from during the fix.
                let is_later = self.has_looked && finding.last_seen > Some(started);
                (*last, *arrived) = (finding.last_seen, is_later.then_some(elapsed));
            }
        }
        self.has_looked = true;
    }

    /// How long after the fix its latest evidence arrived, if any has.
    pub fn last(&self, finding: &Finding) -> Option<Duration> {
        self.seen.get(&finding.key)?.1
    }

    /// Whether it has stayed away for three times as long as it used to.
    pub fn has_stopped(&self, finding: &Finding, elapsed: Duration) -> bool {
        let span = finding.last_seen.zip(finding.first_seen);
        let span = span.map(|(last, first)| last.duration_since(first).unsigned_abs());
        let gaps = u32::try_from(finding.count.saturating_sub(1)).unwrap_or(u32::MAX);
        let gap = span.and_then(|span| span.checked_div(gaps)).unwrap_or_default();
        let quiet = elapsed.saturating_sub(self.last(finding).unwrap_or_default());
        quiet >= gap.saturating_mul(3).clamp(SHORTEST_QUIET, LONGEST_QUIET)
    }
}
