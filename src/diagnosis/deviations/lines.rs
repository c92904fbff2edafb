//! Goes back from points to the lines that they stand for.

use super::{
    DiagnosisInput,
    episode::Count,
    groups::Log,
    measure::{self, Measure},
    series::Deviation,
    workload::Replica,
};
use crate::{
    diagnosis::{
        gather::{cite, speaker_of},
        suspect::{Basis, Suspect},
        trust,
    },
    model::*,
    signature::{Signature, Speaker},
    timeline::Point,
};

/// How far a stack trace is followed.
const LONGEST_TRACE: u64 = 300;
/// How many lines are read at each step of the search for an onset.
const STEP_LINES: u64 = 64;

impl Log {
    pub(super) fn cite(&self, input: DiagnosisInput, point: &Point) -> Option<Evidence> {
        let (stream, at) = (&self.summary.stream, point.position);
        Some(cite(stream, at, input.lines(stream, at..at + 1).first()?, None))
    }

    /// A deviation of this log. `None` if the user has muted the signature.
    pub(super) fn suspect<'a>(
        &self,
        input: DiagnosisInput<'a>,
        id: &str,
        summary: &str,
    ) -> Option<Suspect<'a>> {
        let stream = &self.summary.stream;
        let (subject, witness) = speaker_of(input, stream, None);
        let mut suspect =
            Suspect::new(input.catalogue.get(id)?, Basis::Deviation, subject, witness);
        if let Origin::Container { pod_uid, .. } = &stream.origin {
            suspect.pod_uid.clone_from(pod_uid);
        }
        let summary = Value::checked(summary, ValueType::Text, Provenance::Line);
        suspect.values.extend(summary.map(|it| ("summary".to_owned(), it)));
        trust::limit(input, &mut suspect);
        Some(suspect)
    }
}

/// The latest of the commonest kind of bad line. After an error come the exceptions of its stack trace.
pub(super) fn telling(input: DiagnosisInput, replica: &Replica, measure: Measure) -> Vec<Evidence> {
    let bad: Vec<_> = measure.bad(&replica.points).rev().take(STEP_LINES as usize).collect();
    let kind = |it: &Point| (it.template, it.status);
    let commonest = measure::commonest(bad.iter().map(|it| kind(it))).first().map(|it| it.0);
    // The very last trace may be only half written.
    let mut points = bad.iter().filter(|it| Some(kind(it)) == commonest).take(2);
    let is_error = matches!(measure, Measure::Error { .. });
    let point = if is_error { points.last() } else { points.next() };
    let Some(first) = point.map(|it| it.position) else { return Vec::new() };
    let (stream, end) = (&replica.log.summary.stream, replica.log.end);
    let lines =
        input.lines(stream, first..end.min(first + if is_error { LONGEST_TRACE } else { 1 }));
    let (mut evidence, mut is_named) = (Vec::new(), false);
    for (line, position) in lines.iter().zip(first..) {
        let (facts, is_exception) =
            (LineFacts::of(&line.text), LineFacts::names_exception(&line.text));
        if position > first && !facts.is_continuation && (is_named || !is_exception) {
            break;
        }
        is_named |= is_exception;
        if position == first || is_exception {
            // Of a chain of causes, the last is the root.
            evidence.truncate(2);
            evidence.push(cite(stream, position, line, None));
        }
    }
    evidence
}

/// The signatures that claim any of these lines.
pub(super) fn signatures<'a>(
    input: DiagnosisInput<'a>,
    log: &Log,
    lines: &[Evidence],
) -> Vec<&'a Signature> {
    let stream = &log.summary.stream;
    let speaker =
        Speaker::of_stream(stream, stream.pod().and_then(|id| input.state.last_known(id)?.pod()));
    lines
        .iter()
        .flat_map(|line| input.catalogue.match_line(&line.text, &speaker))
        .map(|it| it.signature)
        .collect()
}

/// The time of an episode's first bad line, which may lie between two points of the sample.
pub(super) fn onset(input: DiagnosisInput, log: &Log, deviation: &Deviation) -> f64 {
    let (measure, mut first) = (deviation.measure, deviation.during[0]);
    let share = Count::of(&measure.marks(deviation.during)).share();
    let last_good = deviation.before.iter().rev().find(|it| measure.is_bad(it).is_some());
    let mut gap =
        last_good.map_or(0, |it| it.position + 1).max(log.summary.positions.start)..first.position;
    while first.weight() > 1.0 && !gap.is_empty() {
        let start = gap.start + (gap.end - gap.start).saturating_sub(STEP_LINES) / 2;
        let (step, mut points) = (start..gap.end.min(start + STEP_LINES), Vec::new());
        input.logs.visit(&log.summary.stream, step.clone(), |at, line| {
            points.extend(Point::of(&line, at))
        });
        match measure.bad(&points).next() {
            Some(bad)
                if 2.0 * Count::of(&measure.marks(&points)).share() >= share || step == gap =>
            {
                first.time = first.time.min(bad.time);
                gap.end = start;
            }
            _ if step == gap => break,
            // The turn may lie in this very step, so half of it is looked at again.
            _ => gap.start = start + (step.end - start) / 2,
        }
    }
    first.time
}
