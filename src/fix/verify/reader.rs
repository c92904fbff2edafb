//! Reads and counts the lines of the workloads that a verdict depends on, new pods included.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::SignedDuration;

use super::{
    Verifier, health,
    lines::{Counts, Lines},
};
use crate::{
    engine::View,
    model::*,
    signature::Signature,
    timeline::{Logs, State},
};

const MOST_PODS: usize = 10;
/// Of one log at one look. Under a flood, the latest lines stand for the rest.
const MOST_LINES: u64 = 1000;
const REFUSALS: [u16; 4] = [401, 403, 404, 429];
const LOOK_BACK: SignedDuration = SignedDuration::from_mins(5);
/// A log that is not followed is asked for this often.
const ASKING_GAP: Duration = Duration::from_secs(5);
/// A longer line is not quoted: cutting it could part a secret from what marks it as one.
const LONGEST_QUOTE: usize = 300;

pub struct Reader<'a> {
    logs: &'a Logs,
    signature: Option<&'a Signature>,
    /// When the fix began.
    started: Time,
    positions: HashMap<Arc<Stream>, u64>,
    /// By workload: a duration from this up is like the slow ones before the fix.
    slow: HashMap<ObjectRef, Duration>,
    /// The workloads that refused most of their requests before the fix. For them a refusal is a failure.
    refusing: HashSet<ObjectRef>,
    /// By pod: when a line last came, or was asked for.
    heard: HashMap<ObjectRef, Duration>,
    pub lines: BTreeMap<ObjectRef, Lines>,
}

impl<'a> Reader<'a> {
    pub fn new(logs: &'a Logs, signature: Option<&'a Signature>, started: Time) -> Self {
        let (positions, slow, refusing, heard, lines) = Default::default();
        Self { logs, signature, started, positions, slow, refusing, heard, lines }
    }

    /// Returns what to ask the source for.
    pub fn read(&mut self, verifier: &Verifier, view: &View, elapsed: Duration) -> Vec<Request> {
        let mut requests = Vec::new();
        for (workload, since) in verifier.logs_wanted() {
            if !self.lines.contains_key(&workload) {
                self.read_before(&workload, verifier.state_before(), since);
            }
            for pod in health::pods(&view.state, &workload).into_iter().take(MOST_PODS) {
                let has_spoken = self.read_after(&workload, pod, elapsed);
                let heard = self.heard.entry(pod.id.clone()).or_default();
                let is_due = elapsed >= *heard + ASKING_GAP;
                requests.extend((is_due && !has_spoken).then(|| Request::Logs(pod.id.clone())));
                *heard = if is_due || has_spoken { elapsed } else { *heard };
            }
        }
        requests
    }

    /// A StatefulSet's new pod has the name of the old one.
    fn streams(&self, pod: &Object) -> impl Iterator<Item = Arc<Stream>> + use<> {
        let uid = pod.meta.uid.clone();
        let streams = self.logs.streams_of(&pod.id).into_iter().map(|it| it.stream);
        streams.filter(move |stream| {
            matches!(&stream.origin, Origin::Container { pod_uid, .. } if pod_uid.is_empty() || *pod_uid == uid)
        })
    }

    /// A log that can't be read counts as silent, and silence proves nothing.
    fn tail(&self, stream: &Stream, start: u64, end: u64) -> Vec<Line> {
        let held = self.logs.summary(stream).map_or(0, |it| it.positions.start);
        let start = start.max(held).max(end.saturating_sub(MOST_LINES));
        let mut lines = self.logs.read(stream, start..end).unwrap_or_default();
        lines.retain(|line| !line.is_notice);
        lines
    }

    fn read_before(&mut self, workload: &ObjectRef, state: &State, since: Option<Time>) {
        let from = since.max(self.started.checked_sub(LOOK_BACK).ok());
        let pods = health::pods(state, workload).into_iter().take(MOST_PODS);
        let mut lines = Vec::new();
        for stream in pods.flat_map(|pod| self.streams(pod)) {
            let end = self.logs.position_at(&stream, self.started).unwrap_or_default();
            lines.extend(self.tail(&stream, 0, end).into_iter().filter(|line| line.time >= from));
        }
        let facts = lines.iter().map(|line| LineFacts::of(&line.text));
        let facts: Vec<_> = facts.filter(|it| !it.is_probe).collect();
        let statuses = || facts.iter().filter_map(|it| it.status);
        if 2 * statuses().filter(|it| REFUSALS.contains(it)).count() > statuses().count() {
            self.refusing.insert(workload.clone());
        }
        let mut durations: Vec<_> = facts.iter().filter_map(|it| it.duration).collect();
        durations.sort();
        let slowest_tenth = durations.get(durations.len() * 9 / 10);
        self.slow.extend(slowest_tenth.map(|duration| (workload.clone(), *duration / 2)));
        let first = lines.iter().filter_map(|line| line.time).min().unwrap_or(self.started);
        let mut before = Counts::default();
        lines.iter().for_each(|line| before.add(self.count(workload, line)));
        let span = self.started.duration_since(first).unsigned_abs();
        self.lines.insert(workload.clone(), Lines { before, span, ..Lines::default() });
    }

    /// Returns whether there were new lines.
    fn read_after(&mut self, workload: &ObjectRef, pod: &Object, elapsed: Duration) -> bool {
        let mut lines = Vec::new();
        for stream in self.streams(pod) {
            let end = self.logs.end(&stream);
            let start = self.positions.insert(stream.clone(), end);
            let is_new = pod
                .meta
                .creation_timestamp
                .is_some_and(|it| it.as_second() >= self.started.as_second());
            // What an older pod has logged by now may be from before the fix, whatever its clock says.
            lines.extend(self.tail(&stream, start.unwrap_or(if is_new { 0 } else { end }), end));
        }
        // A log that was not followed arrives with its past.
        lines.retain(|line| line.time.is_none_or(|time| time > self.started));
        let (mut counts, mut last_failure) = (Counts::default(), None);
        for line in &lines {
            let one = self.count(workload, line);
            if one.failed + one.errors > 0 && line.text.len() <= LONGEST_QUOTE {
                last_failure = Some(line.text.trim());
            }
            counts.add(one);
        }
        if let Some(known) = self.lines.get_mut(workload).filter(|_| !lines.is_empty()) {
            known.after.push((elapsed, counts));
            known.last_failure = last_failure.map(str::to_owned).or(known.last_failure.take());
        }
        !lines.is_empty()
    }

    fn count(&self, workload: &ObjectRef, line: &Line) -> Counts {
        let facts @ LineFacts { status, duration, is_error, .. } = LineFacts::of(&line.text);
        let mut counts = Counts::default();
        match status {
            // The kubelet's probe passes while every real request fails.
            _ if facts.is_probe || facts.is_continuation => return counts,
            Some(500..) => counts.failed = 1,
            Some(status) if REFUSALS.contains(&status) && self.refusing.contains(workload) => {
                counts.failed = 1
            }
            _ if is_error || self.signature.is_some_and(|it| it.is_shown_by(&line.text)) => {
                counts.errors = 1
            }
            Some(..400) => counts.succeeded = 1,
            None if facts.level < Some(Level::Warning) => counts.ordinary = 1,
            _ => {}
        }
        match duration.zip(self.slow.get(workload)) {
            Some((took, slow)) if took >= *slow => counts.slow = 1,
            Some(_) if counts.failed + counts.errors == 0 => counts.fast = 1,
            _ => {}
        }
        counts.clears = self.signature.is_some_and(|it| it.is_cleared_by(&line.text)).into();
        counts
    }
}
