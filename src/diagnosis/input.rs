//! What a diagnosis is given.

use std::ops::Range;

use jiff::SignedDuration;

use crate::{
    model::{Line, ObjectRef, Origin, Stream, Time},
    signature::Catalogue,
    timeline::{Logs, State, StreamSummary, Tallies},
};

/// Everything that a diagnosis rests on.
#[derive(Clone, Copy)]
pub struct DiagnosisInput<'a> {
    pub catalogue: &'a Catalogue,
    pub state: &'a State,
    pub tallies: &'a Tallies,
    pub logs: &'a Logs,
    /// The clock; in a bundle, its last observation; when rewound, the cursor.
    pub now: Time,
    pub is_rewound: bool,
    /// Whether `now` is a clock's. A bundle's may be no more than the date of its newest object.
    pub is_live: bool,
    /// Whether the source can reach its cluster.
    pub is_connected: bool,
    /// The namespace that `-n` names.
    pub namespace: Option<&'a str>,
}

impl DiagnosisInput<'_> {
    /// Whether a time is known to lie more than `by` before another, or else before now.
    pub(super) fn is_older(
        self,
        time: Option<Time>,
        than: Option<Time>,
        by: SignedDuration,
    ) -> bool {
        time.is_some_and(|time| than.unwrap_or(self.now).duration_since(time) > by)
    }

    /// Where a log ends as of `now`.
    pub(super) fn end_of(self, log: &StreamSummary) -> u64 {
        let rewound = self.is_rewound.then(|| self.logs.position_at(&log.stream, self.now).ok());
        rewound.flatten().unwrap_or(log.positions.end)
    }

    /// A container's last two logs, or any container's, the older first. The latest run may only
    /// just have started, and then the one before says more.
    pub(super) fn last_runs(self, pod: &ObjectRef, name: Option<&str>) -> Vec<StreamSummary> {
        let mut logs = self.logs.streams_of(pod);
        logs.retain(|log| match &log.stream.origin {
            Origin::Container { container, .. } => {
                container.is_empty() || name.is_none_or(|name| name == container)
            }
            _ => false,
        });
        logs.split_off(logs.len().saturating_sub(2))
    }

    /// A log that can't be read back is reported by whatever shows it.
    pub(super) fn lines(self, stream: &Stream, positions: Range<u64>) -> Vec<Line> {
        self.logs.read(stream, positions).unwrap_or_default()
    }
}
