//! When failing or slow requests are an incident.

use std::collections::HashMap;

use super::{
    episode::SIGNIFICANT,
    measure::{self, Measure, median},
    series::{Baseline, Candidate, Deviation, Series, Source},
};
use crate::{model::Extent, timeline::Point};

/// Healthy services fail up to this share of their requests.
const ORDINARY_FAILURES: f64 = 0.05;
pub(super) const NEARLY_ALL: f64 = 0.8;
/// How many times its usual duration makes a request slow.
const SLOWDOWN: f32 = 4.0;
/// In seconds: how long a program that has just started may fail, and be slow.
const WARM_UP: (f64, f64) = (18.0, 90.0);
/// A minority of failures that has gone on for longer, with no better past, is how the service is.
const CHRONIC: f64 = 3_600.0;

pub(super) fn find<'a>(series: &Series<'a>) -> Option<Deviation<'a>> {
    Measure::of_requests(series.points).into_iter().find_map(|measure| {
        let it = series.candidate(measure)?;
        let share = it.count.share();
        // One route among many is tried because it looks bad, so it must be plainly so.
        if measure.route().is_some() && share < NEARLY_ALL {
            return None;
        }
        let baseline = match measure {
            _ if it.is_from_start && it.seconds < WARM_UP.0 => return None,
            Measure::Failing { .. } => failing(&it)?,
            Measure::Refused => Some(refused(&it)?),
            _ => Some(slow(&it)?),
        };
        let is_total = share >= NEARLY_ALL && measure.route().is_none();
        Some(it.deviation(baseline, Some(if is_total { Extent::Total } else { Extent::Partial })))
    })
}

/// The baseline to quote, if there is one. `None` if the failures are no incident.
fn failing<'a>(it: &Candidate<'a>) -> Option<Option<Baseline<'a>>> {
    let share = it.count.share();
    let excess = it.count.exceeds(ORDINARY_FAILURES);
    if it.sustained.share() < 2.0 * ORDINARY_FAILURES
        || it.sustained.exceeds(ORDINARY_FAILURES) < SIGNIFICANT / 2.0
    {
        return None;
    }
    let is_plain = excess >= 1.5 * SIGNIFICANT && it.measure.route().is_none();
    // Where the share alone settles it, a short past is enough to quote.
    if let Some(baseline) = it.unlike(if is_plain { 0.0 } else { SIGNIFICANT }, |_| true) {
        return Some(Some(baseline));
    }
    let is_most = share >= 0.5 || (share >= 0.25 && it.seconds < CHRONIC);
    (is_most && is_plain).then_some(None)
}

/// A scanner or a greedy client is refused too, but the other requests then go on as before.
fn refused<'a>(it: &Candidate<'a>) -> Option<Baseline<'a>> {
    let served = |points: &[Point]| {
        let good = points.iter().filter(|it| (1..400).contains(&it.status));
        good.map(Point::weight).sum::<f64>() / measure::span(points).max(1.0)
    };
    let has_fallen = |baseline: &Baseline| served(it.during) <= served(baseline.points) / 2.0;
    it.unlike(SIGNIFICANT, has_fallen).filter(|_| it.count.share() >= NEARLY_ALL)
}

fn slow<'a>(it: &Candidate<'a>) -> Option<Baseline<'a>> {
    let slow: Vec<_> = it.measure.bad(it.during).collect();
    let is_warming_up = it.is_from_start && it.seconds < WARM_UP.1 && {
        // Warming up gets better as it goes, and takes no more than moments for each request.
        let (early, late) = slow.split_at(slow.len() / 2);
        let [early, late] =
            [early, late].map(|half| median(half.iter().map(|it| it.millis)).unwrap_or(0.0));
        it.seconds < WARM_UP.1 / 2.0 || late < 0.8 * early || late < 1_000.0
    };
    if it.count.share() < 0.25 || is_warming_up {
        return None;
    }
    // More calls to an endpoint that was always slow are no slowdown, nor are calls to a new one.
    let were_quick = |baseline: &Baseline| {
        let mut routes = HashMap::<u32, Vec<f32>>::new();
        let timed = || baseline.points.iter().filter(|it| it.millis > 0.0);
        timed().for_each(|it| routes.entry(it.route).or_default().push(it.millis));
        // Paths that hold names make a route of each request.
        let are_all_new = measure::commonest(slow.iter().map(|it| it.route)).len() * 2 > slow.len();
        let overall = median(timed().map(|it| it.millis))
            .filter(|_| are_all_new && routes.len() * 4 > timed().count());
        let usual: HashMap<_, _> =
            routes.into_iter().map(|(route, all)| (route, median(all.into_iter()))).collect();
        let is_slower = |it: &&&Point| {
            usual
                .get(&it.route)
                .copied()
                .flatten()
                .or(overall)
                .is_some_and(|usual| it.millis >= SLOWDOWN * usual)
        };
        slow.iter().filter(is_slower).count() * 2 > slow.len()
    };
    // A sibling is only a fair match if the log has no past that says otherwise.
    let has_own_past = it
        .baselines
        .iter()
        .any(|it| it.source == Source::OwnPast && measure::span(it.points) >= WARM_UP.1);
    it.unlike(SIGNIFICANT, |baseline| {
        (baseline.source != Source::Sibling || !has_own_past) && were_quick(baseline)
    })
}
