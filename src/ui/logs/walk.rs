//! Goes through several logs at once in order of time, either way, a block at a time.

use std::{
    collections::{BinaryHeap, VecDeque},
    io,
    ops::Range,
};

use jiff::SignedDuration;

use crate::{
    model::{Line, Time},
    timeline::{Logs, StreamSummary},
    ui::pattern::Pattern,
};

/// How far back a line without a time looks for the one that it continues.
const LONGEST_TRACE: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    On,
    Back,
}

/// A line, and where it is: in which of the logs, at which position.
#[derive(Debug)]
pub struct Step {
    pub track: usize,
    pub position: u64,
    /// Its own time, or that of the line that it continues.
    pub order: Option<Time>,
    pub line: Line,
}

/// The logs being merged. Lines of equal time keep the order of their logs, and logs without
/// times come first, one after the other.
pub struct Tracks<'a> {
    pub logs: &'a Logs,
    pub all: &'a [StreamSummary],
    pub is_wanted: &'a dyn Fn() -> bool,
}

struct Reader {
    left: Range<u64>,
    ready: VecDeque<Step>,
    /// No line that is left comes before this, in the direction of the walk.
    bound: Option<Time>,
}

impl Tracks<'_> {
    pub fn starts(&self) -> Vec<u64> {
        self.all.iter().map(|track| track.positions.start).collect()
    }

    pub fn ends(&self) -> Vec<u64> {
        self.all.iter().map(|track| track.positions.end).collect()
    }

    pub fn time_at(&self, track: usize, position: u64) -> io::Result<Option<Time>> {
        let StreamSummary { stream, positions, first_time, .. } = &self.all[track];
        let from = position.saturating_sub(LONGEST_TRACE).max(positions.start);
        let lines = self.logs.read(stream, from..position + 1)?;
        Ok(lines.iter().rev().find_map(|line| line.time).or(*first_time))
    }

    /// The position in each log that parts what comes before that line from the rest.
    pub fn cut_at(&self, own: usize, position: u64) -> io::Result<Vec<u64>> {
        let time = if self.all.len() > 1 { self.time_at(own, position)? } else { None };
        let cut = |(index, track): (usize, &StreamSummary)| {
            let Range { start, end } = track.positions;
            let position = match time {
                _ if index == own => position,
                _ if (track.last_time, index) < (time, own) => end,
                Some(time) if (track.first_time, index) < (Some(time), own) => {
                    let tie = SignedDuration::from_nanos(i64::from(index > own));
                    self.logs.position_at(&track.stream, time.checked_sub(tie).unwrap_or(time))?
                }
                _ => start,
            };
            Ok(position.clamp(start, end))
        };
        self.all.iter().enumerate().map(cut).collect()
    }

    /// The first `count` lines from `from` towards `to` that match every pattern, nearest first.
    pub fn walk(
        &self,
        direction: Direction,
        (from, to): (&[u64], &[u64]),
        patterns: &[&Pattern],
        count: usize,
    ) -> io::Result<Vec<Step>> {
        let reader = |((track, &from), &to): ((&StreamSummary, &u64), &u64)| match direction {
            Direction::On => {
                Reader { left: from..to, ready: VecDeque::new(), bound: track.first_time }
            }
            Direction::Back => {
                Reader { left: to..from, ready: VecDeque::new(), bound: track.last_time }
            }
        };
        let mut readers: Vec<Reader> = self.all.iter().zip(from).zip(to).map(reader).collect();
        let rank = |track: usize, reader: &Reader| {
            let time = reader.ready.front().map_or(reader.bound, |step| step.order);
            let sign = if direction == Direction::On { -1 } else { 1 };
            (sign * time.map_or(i128::MIN / 2, Time::as_nanosecond), sign * track as i128)
        };
        let mut nearest: BinaryHeap<_> =
            readers.iter().enumerate().map(|(track, it)| rank(track, it)).collect();
        let (mut steps, batch) = (Vec::new(), (count / readers.len().max(1)).max(count.min(32)));
        while steps.len() < count
            && let Some((_, track)) = nearest.pop()
        {
            let track = track.unsigned_abs() as usize;
            let reader = &mut readers[track];
            match reader.ready.pop_front() {
                Some(step) => steps.push(step),
                None if reader.left.is_empty() => continue,
                None if (self.is_wanted)() => {
                    self.read(track, reader, direction, patterns, batch)?
                }
                None => return Err(io::ErrorKind::Interrupted.into()),
            }
            nearest.push(rank(track, reader));
        }
        Ok(steps)
    }

    /// Takes up to `batch` lines from the reader's next block.
    fn read(
        &self,
        track: usize,
        reader: &mut Reader,
        direction: Direction,
        patterns: &[&Pattern],
        batch: usize,
    ) -> io::Result<()> {
        let is_on = direction == Direction::On;
        let next = if is_on { reader.left.start } else { reader.left.end - 1 };
        let Some((start, block)) = self.logs.block_at(&self.all[track].stream, next)? else {
            // The store gave these lines up since the walk began.
            reader.left = 0..0;
            return Ok(());
        };
        let span =
            reader.left.start.max(start)..reader.left.end.min(start + u64::from(block.line_count));
        let may_match = |bytes: &[u8]| patterns.iter().all(|pattern| pattern.may_match(bytes));
        let mut last = if is_on { span.end - 1 } else { span.start };
        if may_match(&block.bytes) {
            let records: Vec<&[u8]> = block.records().collect();
            let decode = |position: u64| {
                block.decode_start(records[(position - start) as usize], (position - start) as u32)
            };
            for offset in 0..span.end - span.start {
                let position = if is_on { span.start + offset } else { span.end - 1 - offset };
                let record = records[(position - start) as usize];
                let matches = |line: &Line| {
                    patterns.iter().all(|pattern| match line.omitted_bytes {
                        0 => pattern.matches(&line.text),
                        _ => pattern.matches(&block.text_in(record).1),
                    })
                };
                let Some(line) = may_match(record).then(|| decode(position)).filter(matches) else {
                    continue;
                };
                let mut earlier =
                    (position.saturating_sub(LONGEST_TRACE).max(start)..position).rev();
                let order = match reader.bound {
                    Some(bound) if line.time.is_none() => {
                        earlier.find_map(|it| decode(it).time).or(Some(bound))
                    }
                    _ => line.time,
                };
                reader.bound = order.or(reader.bound);
                reader.ready.push_back(Step { track, position, order, line });
                if reader.ready.len() >= batch {
                    last = position;
                    break;
                }
            }
        } else {
            let edge = if is_on { block.records().next_back() } else { block.records().next() };
            reader.bound =
                edge.and_then(|record| block.decode_start(record, 0).time).or(reader.bound);
        }
        reader.left = if is_on { last + 1..reader.left.end } else { reader.left.start..last };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::model::{LogBlock, Origin, Stream};

    /// A log for each list of gaps in seconds. Each line's text is its log and its position.
    fn store(gaps: &[Vec<i64>]) -> (Logs, Vec<(i64, usize, u64)>) {
        let (logs, mut all) = (Logs::new(None), Vec::new());
        for (track, gaps) in gaps.iter().enumerate() {
            let stream = Arc::new(Stream { origin: Origin::Text, file: Some(track.to_string()) });
            let mut second = 0;
            for (gap, position) in gaps.iter().zip(0..) {
                second += gap;
                let time = Time::from_second(second).unwrap();
                let text = format!("{track} at {position}. {}", "x".repeat(3000));
                let block = LogBlock::from_lines(
                    stream.clone(),
                    &[Line { time: Some(time), text, ..Line::default() }],
                );
                logs.append(&block, Some((time, time)), &[]).unwrap();
                all.push((second, track, position));
            }
        }
        all.sort();
        (logs, all)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn from_any_line_both_ways_give_every_line_once_in_order(
            gaps in prop::collection::vec(prop::collection::vec(0i64..3, 1..25), 1..4),
            from in any::<prop::sample::Index>(),
        ) {
            let (logs, sorted) = store(&gaps);
            let all = logs.streams();
            let tracks = Tracks { logs: &logs, all: &all, is_wanted: &|| true };
            let &(_, track, position) = from.get(&sorted);
            let cut = tracks.cut_at(track, position).unwrap();
            let odd = Pattern::search(r"[13579]\.").unwrap();
            for patterns in [&[][..], &[&odd]] {
                let back = tracks.walk(Direction::Back, (&cut, &tracks.starts()), patterns, 99).unwrap();
                let on = tracks.walk(Direction::On, (&cut, &tracks.ends()), patterns, 99).unwrap();
                let walked: Vec<_> = back.iter().rev().chain(&on).map(|step| (step.track, step.position)).collect();
                let expected = sorted.iter().map(|&(_, track, position)| (track, position));
                let expected: Vec<_> = expected.filter(|(_, position)| patterns.is_empty() || position % 2 == 1).collect();
                prop_assert_eq!(walked, expected);
            }
        }
    }
}
