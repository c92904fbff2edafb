//! A log's templates, levels, status codes and durations over time, as a weighted sample of its lines.
//!
//! The latest lines are all kept. Each time a line's distance from the end doubles, its chance of
//! being kept halves and its weight doubles, so a million lines take some 1,800 points. Which lines
//! are kept depends only on their positions: a log that was followed and one that is read at once
//! give the same digest.

use std::ops::Range;

use super::{Logs, StreamSummary};
use crate::model::{Level, Line, LineFacts, Stream, Time};

/// How many of the latest lines are all kept.
const WHOLE_LINES: u64 = 256;
/// Where stack frames and probes crowd out the rest, up to this many times as many are.
const MOST_STRETCH: u64 = 16;
const FEWEST_WHOLE_POINTS: usize = 48;
/// Lines are halved this many times. After that whole runs are, so that few blocks need be read.
const LINE_HALVINGS: u32 = 4;
const RUN_LINES: u64 = 1_024;

/// One line of a log.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub position: u64,
    /// Seconds since 1970. In a log without times, order stands in: a second for each line.
    pub time: f64,
    pub template: u32,
    pub route: u32,
    /// 0 if the line gives none.
    pub millis: f32,
    /// 0 if the line gives none.
    pub status: u16,
    pub backlog: Option<u32>,
    pub tone: Tone,
    pub is_notable: bool,
    halvings: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    #[default]
    Plain,
    /// It tells of a failure, and calls itself a warning.
    Warning,
    Error,
}

impl Point {
    /// `None` for a line that counts for nothing: a stack frame, a probe, klaxon's own notice.
    pub fn of(line: &Line, position: u64) -> Option<Self> {
        let facts = LineFacts::of(&line.text);
        let tone = match facts.level {
            _ if !facts.is_error => Tone::Plain,
            Some(Level::Warning) => Tone::Warning,
            _ => Tone::Error,
        };
        (!line.is_notice && !facts.is_continuation && !facts.is_probe).then(|| Self {
            position,
            time: line.time.map_or(f64::NAN, seconds),
            template: facts.template as u32,
            route: facts.route as u32,
            millis: facts.duration.map_or(0.0, |it| (it.as_secs_f32() * 1e3).max(1e-3)),
            status: facts.status.unwrap_or(0),
            backlog: facts.backlog,
            tone,
            is_notable: facts.is_notable(),
            halvings: 0,
        })
    }

    /// How many lines it stands for.
    pub fn weight(&self) -> f64 {
        (1_u64 << self.halvings) as f64
    }
}

pub fn seconds(time: Time) -> f64 {
    time.as_millisecond() as f64 / 1e3
}

#[derive(Default)]
pub struct Digest {
    points: Vec<Point>,
    end: u64,
    /// How many times `WHOLE_LINES` has been made four times as many.
    stretches: u32,
}

impl Digest {
    /// Takes in the lines before `end` that it has not seen yet.
    pub fn update(&mut self, logs: &Logs, log: &StreamSummary, end: u64) {
        if end < self.end {
            *self = Self::default();
        }
        while self.end != end {
            let whole = WHOLE_LINES << (2 * self.stretches);
            self.extend(logs, log, end, whole);
            let is_crowded_out =
                self.points.iter().filter(|it| it.halvings == 0).count() < FEWEST_WHOLE_POINTS;
            if is_crowded_out && end > whole && whole < WHOLE_LINES * MOST_STRETCH {
                // What the store has given up can't be read again.
                self.points.retain(|it| it.position < log.positions.start);
                (self.end, self.stretches) = (0, self.stretches + 1);
            }
        }
    }

    fn extend(&mut self, logs: &Logs, log: &StreamSummary, end: u64, whole: u64) {
        let halvings = |position: u64| u64::BITS - ((end - 1 - position) / whole).leading_zeros();
        self.points.retain_mut(|point| {
            point.halvings = point.halvings.max(halvings(point.position) as u8);
            is_kept(point.position, point.halvings.into())
        });
        let new = self.end.max(log.positions.start)..end;
        let runs = (new.start / RUN_LINES..new.end.div_ceil(RUN_LINES))
            .map(|run| (run * RUN_LINES).max(new.start)..((run + 1) * RUN_LINES).min(new.end))
            .filter(|run| !run.is_empty() && is_run_kept(run.start, halvings(run.end - 1)));
        let wanted = runs.flatten().filter(|&position| is_kept(position, halvings(position)));
        logs.visit(&log.stream, wanted, |position, line| {
            let halvings = halvings(position) as u8;
            self.points.extend(Point::of(&line, position).map(|it| Point { halvings, ..it }));
        });
        self.end = end;
    }

    /// The points, oldest first, and whether their times are real ones.
    pub fn points(&self) -> (Vec<Point>, bool) {
        let mut points = self.points.clone();
        let latest = &points[points.len().saturating_sub(FEWEST_WHOLE_POINTS)..];
        let is_dated = latest.iter().filter(|it| !it.time.is_nan()).count() * 4 >= latest.len();
        let mut time = points.iter().map(|it| it.time).find(|it| !it.is_nan()).unwrap_or(0.0);
        for point in &mut points {
            match is_dated {
                true if point.time.is_nan() => {}
                true => time = point.time,
                false => time += point.weight(),
            }
            point.time = time;
        }
        (points, is_dated)
    }
}

fn is_run_kept(position: u64, halvings: u32) -> bool {
    (position / RUN_LINES).trailing_zeros() >= halvings.saturating_sub(LINE_HALVINGS)
}

fn is_kept(position: u64, halvings: u32) -> bool {
    // Every second line would miss all the errors of a log in which every second line is one.
    let mixed = position.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    mixed.leading_zeros() >= halvings.min(LINE_HALVINGS) && is_run_kept(position, halvings)
}

impl Logs {
    /// Decodes the lines at those positions, which must rise. Those that aren't held are left out.
    pub fn visit(
        &self,
        stream: &Stream,
        positions: impl Iterator<Item = u64>,
        mut visit: impl FnMut(u64, Line),
    ) {
        let mut positions = positions.peekable();
        while let Some(&first) = positions.peek() {
            let Ok(Some((start, block))) = self.block_at(stream, first) else { return };
            let (mut records, mut next) = (block.records(), start);
            let end = start + u64::from(block.line_count);
            while let Some(position) = positions.next_if(|&position| position < end) {
                let Some(record) = records.nth((position - next) as usize) else { return };
                visit(position, block.decode_start(record, (position - start) as u32));
                next = position + 1;
            }
        }
    }

    /// Decodes those lines, the last first, for as long as `visit` returns true.
    pub fn visit_back(
        &self,
        stream: &Stream,
        mut positions: Range<u64>,
        mut visit: impl FnMut(u64, Line) -> bool,
    ) {
        while !positions.is_empty()
            && let Ok(Some((start, block))) = self.block_at(stream, positions.end - 1)
        {
            let later = start + u64::from(block.line_count) - positions.end;
            let wanted = (start.max(positions.start)..positions.end).rev();
            for (position, record) in wanted.zip(block.records().rev().skip(later as usize)) {
                if !visit(position, block.decode_start(record, (position - start) as u32)) {
                    return;
                }
            }
            positions.end = start;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{LogBlock, Origin};

    /// Appends lines in blocks of 500, and updates the digest after each if asked to.
    fn digest(lines: u64, is_followed: bool, text: impl Fn(u64) -> &'static str) -> Vec<Point> {
        let (logs, mut digest) = (Logs::new(None), Digest::default());
        let stream = Arc::new(Stream { origin: Origin::Text, file: None });
        for start in (0..lines).step_by(500) {
            let line = |at| Line { text: text(at).into(), ..Line::default() };
            let block: Vec<_> = (start..start + 500).map(line).collect();
            logs.append(&LogBlock::from_lines(stream.clone(), &block), None, &[]).unwrap();
            if is_followed || start + 500 == lines {
                digest.update(&logs, &logs.summary(&stream).unwrap(), start + 500);
            }
        }
        digest.points().0
    }

    #[test]
    fn a_long_log_takes_few_points_and_keeps_its_proportions() {
        let text = |at: u64| ["GET /a 200", "GET /a 500"][at as usize % 2];
        let points = digest(40_000, false, text);
        assert!(points.len() < 1_500, "{}", points.len());
        let lines =
            |status| points.iter().filter(|it| it.status == status).map(Point::weight).sum();
        for lines in [200, 500].map::<_, f64>(lines) {
            assert!((14_000.0..28_000.0).contains(&lines), "{lines}");
        }
        assert_eq!(points, digest(40_000, true, text));
    }

    #[test]
    fn stack_frames_do_not_crowd_out_their_errors() {
        let text = |at: u64| if at.is_multiple_of(50) { "a.BException: no" } else { "\tat a.B.c" };
        let points = digest(5_000, true, text);
        assert!(points.iter().filter(|it| it.weight() == 1.0).count() >= FEWEST_WHOLE_POINTS);
    }
}
