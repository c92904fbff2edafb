//! The ways in which a line can be bad.

use std::{cmp::Reverse, collections::BTreeMap};

use super::episode::{FEWEST_BAD, Mark};
use crate::{
    model::{LineFacts, Time},
    timeline::{Point, Tone},
};

const SLOW_MILLIS: f32 = LineFacts::SLOW.as_millis() as f32;

/// The end of a log, from which the measures worth trying are chosen: this many points at least,
const RECENT_POINTS: usize = 24;
/// and this many seconds.
const RECENT_SECONDS: f64 = 60.0;
const MOST_ERRORS_TRIED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Measure {
    /// Of all requests or those of one route, the ones answered with 5xx.
    Failing { route: Option<u32> },
    /// Of all requests, the ones answered with 401, 403, 404 or 429.
    Refused,
    /// Of all requests or those of one route, the ones that took this long.
    Slow { route: Option<u32>, millis: f32 },
    /// Of all lines, one error.
    Error { template: u32 },
}

impl Measure {
    /// `None` for a line that it does not count.
    pub fn is_bad(self, point: &Point) -> Option<bool> {
        let is_of = |route: Option<u32>| route.is_none_or(|route| route == point.route);
        match self {
            Self::Failing { route } => {
                (point.status > 0 && is_of(route)).then_some(point.status >= 500)
            }
            Self::Refused => {
                (point.status > 0).then_some(LineFacts::REFUSALS.contains(&point.status))
            }
            Self::Slow { route, millis } => {
                (point.millis > 0.0 && is_of(route)).then_some(point.millis >= millis)
            }
            Self::Error { template } => Some(is_error(point) && point.template == template),
        }
    }

    pub fn marks(self, points: &[Point]) -> Vec<Mark> {
        let mark = |(index, point): (usize, &Point)| {
            Some(Mark {
                index,
                time: point.time,
                weight: point.weight(),
                is_bad: self.is_bad(point)?,
            })
        };
        points.iter().enumerate().filter_map(mark).collect()
    }

    pub fn bad(self, points: &[Point]) -> impl DoubleEndedIterator<Item = &Point> {
        points.iter().filter(move |point| self.is_bad(point) == Some(true))
    }

    pub fn route(self) -> Option<u32> {
        match self {
            Self::Failing { route } | Self::Slow { route, .. } => route,
            Self::Refused | Self::Error { .. } => None,
        }
    }

    /// The worst first: slow requests matter only if they don't fail.
    pub fn of_requests(points: &[Point]) -> Vec<Self> {
        let (recent, mut measures) = (recent(points), Vec::new());
        let route = |measure: Self| {
            commonest(measure.bad(recent).map(|it| it.route)).first().map(|it| it.0)
        };
        let failing = Self::Failing { route: None };
        if let Some(route) = route(failing) {
            measures.extend([failing, Self::Failing { route: Some(route) }]);
        }
        measures.extend(route(Self::Refused).map(|_| Self::Refused));
        if let Some(usual) =
            median(recent.iter().map(|it| it.millis).filter(|&it| it >= SLOW_MILLIS))
        {
            let millis = (usual / 3.0).max(SLOW_MILLIS * 0.6);
            let slow = Self::Slow { route: None, millis };
            measures.extend([slow, Self::Slow { route: route(slow), millis }]);
        }
        measures
    }

    pub fn of_errors(points: &[Point]) -> Vec<Self> {
        let often = |&(template, _): &(u32, usize)| {
            Self::Error { template }.bad(points).count() >= FEWEST_BAD
        };
        let errors =
            commonest(recent(points).iter().filter(|it| is_error(it)).map(|it| it.template));
        errors
            .into_iter()
            .take(MOST_ERRORS_TRIED)
            .filter(often)
            .map(|(template, _)| Self::Error { template })
            .collect()
    }
}

/// A client's mistake is no error of the program, at whatever level it is logged.
pub(super) fn is_error(point: &Point) -> bool {
    point.tone > Tone::Plain && !(400..500).contains(&point.status)
}

pub(super) fn recent(points: &[Point]) -> &[Point] {
    last(points, RECENT_POINTS, RECENT_SECONDS)
}

/// The last so many points, or those of the last so many seconds if they are more.
pub(super) fn last(points: &[Point], count: usize, seconds: f64) -> &[Point] {
    let end = points.last().map_or(0.0, |it| it.time);
    let timely = points.iter().rev().take_while(|it| end - it.time <= seconds).count();
    &points[points.len().saturating_sub(timely.max(count))..]
}

pub(super) fn since(points: &[Point], time: f64) -> &[Point] {
    &points[points.iter().rposition(|it| it.time < time).map_or(0, |at| at + 1)..]
}

pub(super) fn time(seconds: f64) -> Option<Time> {
    Time::from_millisecond((seconds * 1e3).round() as i64).ok()
}

pub(super) fn span(points: &[Point]) -> f64 {
    points.first().zip(points.last()).map_or(0.0, |(first, last)| last.time - first.time)
}

pub(super) fn median(values: impl Iterator<Item = f32>) -> Option<f32> {
    let mut values: Vec<_> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f32::total_cmp).1)
}

/// Each value with its count, the commonest first.
pub(super) fn commonest<T: Ord>(values: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|it| Reverse(it.1));
    counts
}
