//! Puts a deviation into a sentence.

use super::{
    episode::Count,
    measure::{self, Measure, median},
    series::{Deviation, Source},
};
use crate::{model::*, timeline::Point};

/// `fails 100% of requests since 14:51:45 UTC; it failed none before`
pub(super) fn predicate(deviation: &Deviation, share: f64, since: Option<Time>) -> String {
    let Deviation { measure, during, baseline, .. } = *deviation;
    let since = match since.map(clock) {
        // The log was read from the middle of it.
        Some(time) if deviation.before.is_empty() && baseline.is_none() => {
            format!(" since {time} or earlier")
        }
        Some(time) => format!(" since {time}"),
        None => String::new(),
    };
    let requests = if measure.route().is_some() { "the requests to one path" } else { "requests" };
    let compared = |[before, beside]: [&str; 2], value: &dyn Fn(&[Point]) -> Option<String>| {
        let clause =
            baseline.and_then(|baseline| match (baseline.source, value(baseline.points)?) {
                (Source::Sibling, value) => Some(format!("; another replica {beside} {value}")),
                (_, value) => Some(format!("; it {before} {value} before")),
            });
        clause.unwrap_or_default()
    };
    let usual_share = |points: &[Point]| {
        let usual = Count::of(&measure.marks(points));
        Some(if usual.bad_points == 0 { "none".into() } else { percent(usual.share()) })
    };
    match measure {
        Measure::Failing { .. } => {
            format!(
                "fails {} of {requests}{since}{}",
                percent(share),
                compared(["failed", "fails"], &usual_share)
            )
        }
        Measure::Refused => {
            let statuses = measure::commonest(measure.bad(during).map(|it| it.status));
            let status = statuses.first().map_or(0, |it| it.0);
            let usual = compared(["refused", "refuses"], &usual_share);
            format!("refuses {} of requests with {status}{since}{usual}", percent(share))
        }
        Measure::Slow { .. } => {
            let slow =
                median(measure.bad(measure::recent(during)).map(|it| it.millis)).unwrap_or(0.0);
            let usual = |points: &[Point]| {
                median(points.iter().filter(|it| measure.is_bad(it).is_some()).map(|it| it.millis))
                    .map(duration)
            };
            let part = match share >= 0.95 && measure.route().is_none() {
                true => String::new(),
                false => format!(" for {} of {requests}", percent(share)),
            };
            format!("takes {}{part}{since}{}", duration(slow), compared(["took", "takes"], &usual))
        }
        Measure::Error { .. } => format!("logs errors in place of its work{since}"),
    }
}

/// `a new error, 40 times a minute`
pub(super) fn error(deviation: &Deviation, per_minute: Option<f64>) -> String {
    let was_seen = |points: &[Point]| deviation.measure.bad(points).next().is_some();
    let which = match deviation.baseline {
        Some(baseline) if was_seen(baseline.points) => "an error far more often than before",
        Some(_) => "a new error",
        None => "nothing but errors since its rollout",
    };
    match per_minute.map(|it| rounded(it).max(1.0) as u64) {
        Some(1) => format!("{which}, once a minute"),
        Some(times) => format!("{which}, {times} times a minute"),
        None => which.into(),
    }
}

/// `One of three replicas`
pub(super) fn one_of(replicas: usize) -> String {
    const NUMBERS: [&str; 8] = ["two", "three", "four", "five", "six", "seven", "eight", "nine"];
    let word = replicas.checked_sub(2).and_then(|at| NUMBERS.get(at));
    format!("One of {} replicas", word.map_or(replicas.to_string(), |it| it.to_string()))
}

pub(super) fn clock(time: Time) -> String {
    time.strftime("%H:%M:%S UTC").to_string()
}

fn percent(share: f64) -> String {
    if share < 0.005 { "under 1%".into() } else { format!("{:.0}%", share * 100.0) }
}

/// To two figures, so that a title does not change with each line.
pub(super) fn rounded(value: f64) -> f64 {
    let scale = 10_f64.powi(value.max(10.0).log10() as i32 - 1);
    (value / scale).round() * scale
}

fn duration(millis: f32) -> String {
    match rounded(millis.into()) {
        millis if millis >= 1_000.0 => format!("{} s", millis / 1_000.0),
        millis if millis >= 1.0 => format!("{millis} ms"),
        _ => "under 1 ms".into(),
    }
}
