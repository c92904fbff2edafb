//! A queue that only grows, by the lengths that a log gives for it.

use std::ops::RangeInclusive;

use crate::timeline::Point;

/// A shorter queue is no sign of anything.
pub(super) const LONG: u32 = 20;
const FEWEST_RISES: usize = 4;
/// In seconds.
const SHORTEST_GROWTH: f64 = 30.0;
/// How far from a queue's first growth the work may have stopped, in seconds.
const SLACK: f64 = 15.0;

pub(super) struct Backlog {
    pub first: Point,
    pub last: Point,
    pub length: u32,
    /// By how many it grows in a second.
    pub growth: f64,
    /// The times at which it may have begun to grow.
    pub starts: Vec<RangeInclusive<f64>>,
}

impl Backlog {
    /// The log has no further points up to `read_until`.
    pub fn of(points: &[Point], read_until: f64) -> Option<Self> {
        let template = points.iter().rfind(|it| it.backlog.is_some())?.template;
        let own = points.iter().filter(|it| it.template == template);
        let lengths: Vec<_> = own.filter_map(|it| Some((*it, it.backlog?))).collect();
        let fall = lengths.windows(2).rposition(|pair| pair[1].1 < pair[0].1);
        let (earlier, since_last_fall) = lengths.split_at(fall.map_or(0, |at| at + 1));
        let (lowest, &(last, length)) = (since_last_fall.first()?.1, since_last_fall.last()?);
        // A queue that is being worked on may stand just above its lowest for a long time.
        let usual = lowest.saturating_add(((length - lowest) / 20).max(2));
        let level = since_last_fall.iter().rposition(|it| it.1 <= usual)?;
        let (rising, (first, start)) = (&since_last_fall[level..], since_last_fall[level]);
        let seconds = last.time - first.time;
        let gap = seconds / rising.len() as f64;
        let rises = rising.windows(2).filter(|pair| pair[1].1 > pair[0].1).count();
        // The queue of a worker that runs in batches has been about as long before.
        let is_habit = earlier.iter().any(|it| it.1 > length / 2);
        if rises < FEWEST_RISES
            || seconds < SHORTEST_GROWTH
            || length - start < LONG
            || is_habit
            || read_until - last.time > SHORTEST_GROWTH + 4.0 * gap
        {
            return None;
        }
        // A program may log its queue only once that is long, and a log may be read from its middle.
        let growth = f64::from(length - start) / seconds;
        let grown_from = |base: u32| {
            let earlier = f64::from(start - base) / growth;
            let (time, slack) = (first.time - earlier, SLACK + gap + earlier / 4.0);
            time - slack..=time + slack
        };
        let mut starts = vec![grown_from(0)];
        starts.extend((!earlier.is_empty() || level > 0).then(|| grown_from(lowest)));
        Some(Self { first, last, length, growth, starts })
    }
}
