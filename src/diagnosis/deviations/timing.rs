//! A call that no setting and no error names still shows in the times of two access logs.

use super::DiagnosisInput;
use crate::{
    model::{Object, Time},
    timeline::{Point, seconds},
};

const MOST_PODS: usize = 4;
const MOST_LINES: u64 = 2_000;
const FEWEST_REQUESTS: usize = 15;
/// In seconds: a line is stamped a little after it is written.
const TIMESTAMP_DELAY: f64 = 0.003;
/// Moved by these many seconds, requests show how often they would hold an answer by chance.
const SHIFTS: [f64; 3] = [-0.137, -0.311, -1.193];

/// Whether the server has answered a request within nearly every one of the client's since then.
pub(in crate::diagnosis) fn answers_during_requests(
    input: DiagnosisInput,
    server: &[&Object],
    client: &[&Object],
    since: Time,
) -> bool {
    let answers: Vec<_> = requests(input, server, since).iter().map(|it| it.time).collect();
    let Some((first, last)) = answers.first().zip(answers.last()) else { return false };
    let mut requests = requests(input, client, since);
    requests.retain(|it| it.millis > 0.0 && (first..=last).contains(&&it.time));
    let share = |shift: f64| {
        let holds_answer = |it: &&Point| {
            let end = it.time + shift;
            let start = end - f64::from(it.millis) / 1e3 - TIMESTAMP_DELAY;
            let next = answers.get(answers.partition_point(|&time| time < start));
            next.is_some_and(|&time| time <= end + TIMESTAMP_DELAY)
        };
        requests.iter().filter(holds_answer).count() as f64 / requests.len() as f64
    };
    requests.len() >= FEWEST_REQUESTS
        && share(0.0) >= 0.8
        && SHIFTS.into_iter().all(|shift| share(shift) <= 0.3)
}

/// The pods' latest requests, in order of time.
fn requests(input: DiagnosisInput, pods: &[&Object], since: Time) -> Vec<Point> {
    let mut points = Vec::new();
    for log in pods.iter().take(MOST_PODS).flat_map(|pod| input.logs.streams_of(&pod.id)) {
        let end = input.end_of(&log);
        input.logs.visit_back(&log.stream, end.saturating_sub(MOST_LINES)..end, |at, line| {
            let point = Point::of(&line, at);
            points.extend(point.filter(|it| it.status > 0 && it.time >= seconds(since)));
            line.time.is_none_or(|time| time >= since)
        });
    }
    points.sort_by(|a, b| a.time.total_cmp(&b.time));
    points
}
