//! Gives a matched line that has no time the one that its neighbours and its container's run imply.
//!
//! Where they leave a range, its end is taken: an error must not look older than it may be.

use jiff::SignedDuration;

use crate::model::{Line, LogBlock, Origin, RunTimes, Time};

/// Lines this close in time are one burst, such as a message and its stack trace.
const BURST: SignedDuration = SignedDuration::from_mins(1);
/// How many lines are tried on each side.
const REACH: usize = 200;

/// Dates lines of one block, which must be asked for in order.
pub(super) struct Neighbours<'a> {
    block: &'a LogBlock,
    /// When the run ended, if it has.
    finished: Option<Time>,
    records: Vec<&'a [u8]>,
    /// The dated lines among those that have been decoded, by index.
    dated: Vec<(usize, Time)>,
    /// No record is decoded twice, however many lines match.
    next: usize,
}

impl<'a> Neighbours<'a> {
    pub fn new(block: &'a LogBlock, run: Option<RunTimes>) -> Self {
        let finished = run.and_then(|run| run.finished);
        Self { block, finished, records: Vec::new(), dated: Vec::new(), next: 0 }
    }

    pub fn date(&mut self, line: &mut Line, index: u32) {
        if line.time.is_none() {
            line.time = self.time_of(line, index as usize);
            line.time_guessed = line.time.is_some();
        }
    }

    fn time_of(&mut self, line: &Line, index: usize) -> Option<Time> {
        let (before, after) = self.around(index);
        let is_burst = before.zip(after).is_some_and(|(before, after)| {
            (SignedDuration::ZERO..=BURST).contains(&after.duration_since(before))
        });
        match self.block.stream.origin {
            _ if is_burst => before,
            // Pasted text may go on with anything, from any time.
            Origin::Text | Origin::Connection => None,
            _ if before.is_some() && line.text.starts_with([' ', '\t']) => before,
            // A log that is still being written may have got this line a moment ago.
            _ => after.or(self.finished).map(|end| before.map_or(end, |before| end.max(before))),
        }
    }

    fn around(&mut self, index: usize) -> (Option<Time>, Option<Time>) {
        if self.records.is_empty() {
            self.records.extend(self.block.records());
        }
        let (start, end) = (index.saturating_sub(REACH), self.records.len().min(index + REACH));
        self.next = self.next.max(start);
        while self.next < end && self.dated.last().is_none_or(|&(last, _)| last < index) {
            let time = self.block.decode_start(self.records[self.next], self.next as u32).time;
            self.dated.extend(time.map(|time| (self.next, time)));
            self.next += 1;
        }
        let (before, after) = self.dated.split_at(self.dated.partition_point(|it| it.0 < index));
        (before.last().filter(|it| it.0 >= start).map(|it| it.1), after.first().map(|it| it.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stream;

    /// A number is a line at that second. The others are dated, and their seconds returned.
    fn dates(origin: Origin, finished: Option<i64>, texts: &[&str]) -> Vec<Option<i64>> {
        let at = |second| Time::from_second(second).unwrap();
        let line = |text: &&str| Line {
            time: text.parse().ok().map(at),
            text: text.to_string(),
            ..Line::default()
        };
        let lines: Vec<_> = texts.iter().map(line).collect();
        let block = LogBlock::from_lines(Stream { origin, file: None }.into(), &lines);
        let run = RunTimes { started: None, finished: finished.map(at) };
        let mut neighbours = Neighbours::new(&block, Some(run));
        let undated = lines.into_iter().zip(0..).filter(|(line, _)| line.time.is_none());
        let dated = undated.map(|(mut line, index)| {
            neighbours.date(&mut line, index);
            line.time.map(|time| time.as_second())
        });
        dated.collect()
    }

    #[test]
    fn a_line_is_as_late_as_its_neighbours_and_its_run_allow() {
        let texts = ["banner", "10", "burst", "20", "\tat frame", "lull", "900", "last words"];
        let log = || Origin::Node { node: None, unit: None };
        assert_eq!(dates(log(), None, &texts), [Some(10), Some(10), Some(20), Some(900), None]);
        assert_eq!(dates(log(), Some(950), &texts)[4], Some(950));
        assert_eq!(dates(Origin::Text, None, &texts), [None, Some(10), None, None, None]);
    }
}
