//! When an error is new, and when it has taken the place of a program's work.

use std::collections::HashMap;

use super::{
    episode::{Count, SIGNIFICANT},
    measure::{self, Measure, is_error, span},
    series::{Baseline, Candidate, Deviation, Series, Source},
};
use crate::{
    model::Extent,
    timeline::{Point, Tone},
};

/// What a program prints as it starts takes less, and shows nothing of its habits. In seconds.
const SHORTEST_PAST: f64 = 15.0;
/// A known error must come this many times as often as it did.
const MORE_OFTEN: f64 = 3.0;
/// An error that does no harm is news for this many seconds.
const NEWS: f64 = 3_600.0;
/// How much of the past shows what work is usual: so many points, or so many seconds if that is more.
pub(super) const PAST: (usize, f64) = (300, 60.0);
/// A usual line comes in all but one of this many slices of the past.
const SLICES: u32 = 4;

/// The errors that are new or far more frequent, the commonest first.
pub(super) fn find<'a>(series: &Series<'a>) -> Vec<Deviation<'a>> {
    let judge = |measure| {
        let it = series.candidate(measure)?;
        // An everyday error makes up all of a log once the program has nothing else to do.
        let was_rarer = |past: &[Point]| {
            let usual = measure.bad(past).map(Point::weight).sum::<f64>() / span(past);
            MORE_OFTEN * usual <= it.count.bad_lines / it.seconds.max(1.0)
        };
        let is_fair =
            |past: &Baseline| span(past.points) >= SHORTEST_PAST && was_rarer(past.points);
        let harm = |baseline: &Baseline| harm(series, &it, baseline);
        // A leader logs errors that its followers never do, and a standby none of the leader's work.
        let is_own = |baseline: &Baseline| baseline.source != Source::Sibling && is_fair(baseline);
        if let Some(baseline) = it.unlike(SIGNIFICANT / 2.0, |it| is_own(it) && harm(it).is_some())
        {
            return Some(it.deviation(Some(baseline), harm(&baseline)));
        }
        if has_never_worked(series, &it) {
            return Some(it.deviation(None, Some(Extent::Total)));
        }
        let baseline = it.unlike(SIGNIFICANT, is_own).or_else(|| after_silence(series, &it))?;
        (it.seconds < NEWS).then(|| it.deviation(Some(baseline), None))
    };
    Measure::of_errors(series.points).into_iter().filter_map(judge).collect()
}

/// A quiet program has too few lines to compare shares. There the time without the error counts.
fn after_silence<'a>(series: &Series<'a>, it: &Candidate<'a>) -> Option<Baseline<'a>> {
    let is_whole = it.before.iter().all(|point| point.weight() == 1.0);
    let quiet = it.during[0].time - it.before.first()?.time;
    let score = it.count.bad_points as f64 * (1.0 + quiet / it.seconds.max(1.0)).ln();
    (series.is_dated
        && is_whole
        && score >= SIGNIFICANT
        && quiet >= 4.0 * SHORTEST_PAST
        && it.measure.bad(it.before).next().is_none())
    .then_some(Baseline { source: Source::OwnPast, points: it.before })
}

/// A rollout takes the old pods' logs with it. What is left is a pod that logs only errors.
fn has_never_worked(series: &Series, it: &Candidate) -> bool {
    let errors = it.during.iter().filter(|it| it.tone == Tone::Error && is_error(it)).count();
    series.is_rolled_out
        && it.is_from_start
        && it.baselines.iter().all(|it| it.source == Source::OwnPast)
        && it.seconds >= SHORTEST_PAST
        && it.count.bad_lines / it.seconds >= 0.1
        && errors * 10 >= it.during.len() * 9
}

/// Whether the program's usual lines have gone on for a while beside the error.
pub(super) fn keeps_working(error: &Deviation) -> bool {
    let was_busy = |it: Baseline| !usual_lines(measure::last(it.points, PAST.0, PAST.1)).is_empty();
    error.extent.is_none()
        && span(error.during) >= 2.0 * SHORTEST_PAST
        && error.baseline.is_some_and(was_busy)
}

pub(super) fn is_work(point: &Point) -> bool {
    !is_error(point) && point.status < 500
}

fn harm(series: &Series, it: &Candidate, baseline: &Baseline) -> Option<Extent> {
    let past = measure::last(baseline.points, PAST.0, PAST.1);
    let usual = usual_lines(past);
    let (seconds, lines) = (span(it.during), |points: &[Point], is_it: &dyn Fn(&Point) -> bool| {
        points.iter().filter(|it| is_it(it)).map(Point::weight).sum::<f64>()
    });
    if usual.is_empty() || seconds < SHORTEST_PAST {
        return None;
    }
    // How much is left of some kind of line, if it has fallen by more than chance would make it.
    let left = |is_it: &dyn Fn(&Point) -> bool| {
        let (expected, seen) = (lines(past, is_it) / span(past) * seconds, lines(it.during, is_it));
        let weight = it.count.lines / it.count.points as f64;
        if expected - seen >= 2.2 * (expected * weight).sqrt() { seen / expected } else { 1.0 }
    };
    let is_usual = |template: u32| move |it: &Point| is_work(it) && it.template == template;
    let least = usual.iter().map(|&template| left(&is_usual(template))).fold(1.0, f64::min);
    let (errors, work) = (lines(it.during, &is_error), lines(it.during, &is_work));
    let lost = lines(past, &is_work) / span(past) * seconds - work;
    // A program that retries with a back-off logs far fewer errors than it did work.
    let has_stopped = least <= 0.2 && lost >= work / 3.0;
    let is_displaced = least <= 0.7 && lost >= work / 5.0 && errors >= lost / 2.0;
    let is_serving = |it: &Point| (1..400).contains(&it.status);
    let is_mostly_errors = series.is_dated
        && seconds >= 2.0 * SHORTEST_PAST
        && lines(it.during, &|it| it.tone == Tone::Error && is_error(it)) >= 2.0 * work
        && Count::of(&it.measure.marks(past)).bad_points == 0
        && lines(it.during, &is_serving) == 0.0;
    match () {
        _ if has_stopped => Some(Extent::Total),
        _ => (is_displaced || is_mostly_errors).then_some(Extent::Partial),
    }
}

/// The templates of the work that a program did steadily.
pub(super) fn usual_lines(past: &[Point]) -> Vec<u32> {
    let (Some(first), span) = (past.first(), span(past)) else { return Vec::new() };
    let mut templates = HashMap::<u32, (usize, u32)>::new();
    for point in past.iter().filter(|it| is_work(it)) {
        let slice = ((point.time - first.time) / span * f64::from(SLICES)) as u32;
        let (count, slices) = templates.entry(point.template).or_default();
        (*count, *slices) = (*count + 1, *slices | 1 << slice.min(SLICES - 1));
    }
    let is_usual = |&(count, slices): &(usize, u32)| {
        count >= 5 && count * 10 >= past.len() && slices.count_ones() >= SLICES - 1
    };
    templates.into_iter().filter(|it| is_usual(&it.1)).map(|it| it.0).collect()
}
