//! Finds where a program's usual lines stopped. That alone is no fault: it may have nothing to do.

use std::ops::RangeInclusive;

use super::{
    episode::SIGNIFICANT,
    errors::{PAST, is_work, usual_lines},
    measure::{self, span},
};
use crate::timeline::Point;

/// In seconds.
pub(super) const SHORTEST_SILENCE: f64 = 20.0;
const SHORTEST_PAST: f64 = 30.0;
/// A silence must be this many times as long as any before it.
const LONGER: f64 = 3.0;
/// Where a digest is thinner, it leaves out whole runs of lines, and its gaps are not the log's.
const DENSE_WEIGHT: f64 = 16.0;

pub(super) struct Silence {
    /// The last of the usual lines.
    pub last: Point,
    /// How often the rarest of them came, in a second.
    pub pace: f64,
}

impl Silence {
    /// A silence that began within `start`, and has lasted up to `until`.
    pub fn of(points: &[Point], start: &RangeInclusive<f64>, until: f64) -> Option<Self> {
        let (before, after) = points.split_at(points.partition_point(|it| it.time <= *start.end()));
        let past = measure::last(before, PAST.0, PAST.1);
        let mut stopped = usual_lines(past);
        stopped.retain(|&template| !after.iter().any(|it| is_work(it) && it.template == template));
        let is_stopped = |it: &&Point| is_work(it) && stopped.contains(&it.template);
        let last = *past.iter().rfind(is_stopped).filter(|it| start.contains(&it.time))?;

        let lines = |is_it: &dyn Fn(&&Point) -> bool| {
            past.iter().filter(|it| is_work(it) && is_it(it)).map(Point::weight).sum::<f64>()
        };
        let each = stopped.iter().map(|&template| lines(&|it| it.template == template));
        let pace = each.reduce(f64::min)? / span(past);
        let dense: Vec<_> =
            before.iter().filter(is_stopped).filter(|it| it.weight() <= DENSE_WEIGHT).collect();
        let pauses = dense.windows(2).map(|pair| (pair[1].time - pair[0].time) / pair[0].weight());
        let seconds = until - last.time;
        (span(past) >= SHORTEST_PAST
            && 2.0 * lines(&is_stopped) >= lines(&|_| true)
            && seconds >= (LONGER * pauses.fold(0.0, f64::max)).max(SHORTEST_SILENCE)
            && pace * seconds >= 2.0 * SIGNIFICANT)
            .then_some(Self { last, pace })
    }
}
