//! Cheap signs that a log is worth a closer look, so that a healthy one costs next to nothing.

use std::{collections::HashMap, sync::Arc};

use super::{Logs, Point, StreamSummary};
use crate::model::{LogBlock, Stream};

/// What a log's last 128 points show.
#[derive(Clone, Copy, Default)]
pub struct Tail {
    /// Which of them are notable. The latest is the lowest bit.
    notable: u128,
    /// The latest length of a queue that it gives.
    pub backlog: Option<u32>,
    /// The time of its latest request.
    pub last_request: Option<f64>,
    end: u64,
}

impl Tail {
    /// Stack frames and probes are no points, and a log may hold nothing else.
    const MOST_LINES: u64 = 1_024;
    /// In seconds. Earlier lines say nothing of how the log ends.
    const REACH: f64 = 300.0;

    pub fn update(&mut self, logs: &Logs, log: &StreamSummary, end: u64) {
        if end < self.end {
            *self = Self::default();
        }
        let start = self.end.max(end.saturating_sub(Self::MOST_LINES)).max(log.positions.start);
        let (mut notable, mut count, mut latest) = (0, 0, f64::NAN);
        let (mut backlog, mut last_request) = (None, None);
        logs.visit_back(&log.stream, start..end, |position, line| {
            let Some(point) = Point::of(&line, position) else { return true };
            latest = latest.max(point.time);
            backlog = backlog.or(point.backlog);
            last_request = last_request.or((point.status > 0).then_some(point.time));
            notable |= u128::from(point.is_notable) << count;
            count += 1;
            let is_old = latest - point.time > Self::REACH;
            count < u128::BITS && !is_old
        });
        (self.backlog, self.last_request) =
            (backlog.or(self.backlog), last_request.or(self.last_request));
        (self.notable, self.end) = (self.notable.checked_shl(count).unwrap_or(0) | notable, end);
    }

    pub fn notable(&self) -> u32 {
        self.notable.count_ones()
    }
}

/// The share of notable lines in each live log: lately, and as a rule.
#[derive(Default)]
pub struct Pulses(HashMap<Arc<Stream>, [f32; 2]>);

impl Pulses {
    const LINES_OF_A_BLOCK: usize = 4;

    /// Whether the log is turning bad, or good again. One that always has its errors is not.
    pub fn is_turning(&mut self, block: &LogBlock) -> bool {
        let [lately, as_a_rule] = self.0.entry(block.stream.clone()).or_default();
        for record in block.records().rev().take(Self::LINES_OF_A_BLOCK) {
            let Some(point) = Point::of(&block.decode_start(record, 0), 0) else { continue };
            let value = f32::from(point.is_notable);
            *lately += (value - *lately) / 12.0;
            *as_a_rule += (value - *as_a_rule) / 600.0;
        }
        (*lately - *as_a_rule).abs() > 0.25
    }

    pub fn forget(&mut self, stream: &Stream) {
        self.0.remove(stream);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Line, Origin};

    #[test]
    fn a_log_turns_when_it_goes_bad_and_not_for_its_usual_errors() {
        let stream = Arc::new(Stream { origin: Origin::Text, file: None });
        let (mut pulses, mut rng) = (Pulses::default(), fastrand::Rng::with_seed(2));
        let mut turns = |lines: usize, share: f32| {
            let turn = |_: &usize| {
                let text = if rng.f32() < share { "GET /a 500" } else { "GET /a 200" };
                let line = Line { text: text.into(), ..Line::default() };
                pulses.is_turning(&LogBlock::from_lines(stream.clone(), [&line]))
            };
            (0..lines).filter(turn).count()
        };
        assert!(turns(2_000, 0.03) < 4);
        assert!(turns(10, 1.0) >= 5);
    }
}
