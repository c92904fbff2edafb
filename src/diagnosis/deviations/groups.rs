//! Sorts logs into those that can be compared: one container of one workload.

use std::collections::{BTreeMap, HashMap};

use super::DiagnosisInput;
use crate::{
    model::*,
    timeline::{StreamSummary, seconds},
};

/// In seconds. A polled log is this far behind, and its silence says nothing until then.
const LIVE_LAG: f64 = 35.0;
/// A namespace's logs are saved within this time of each other,
const NAMESPACE_LAG: f64 = 90.0;
/// and a whole bundle within this time.
const BUNDLE_LAG: f64 = 900.0;
/// A collector that has little to save is quicker: it takes this long, a second for each log,
const SHORTEST_LAG: f64 = 10.0;
/// and a second for so many lines.
const LINES_IN_A_SECOND: f64 = 20_000.0;
/// A log that has been silent for longer has no episode that goes on.
const LONGEST_SILENCE: f64 = 400.0;

pub(super) struct Log {
    pub summary: StreamSummary,
    /// Where it ends as of now.
    pub end: u64,
    /// The time up to which all that it wrote has been read.
    pub read_until: f64,
    /// The same where that is known and not just likely, so that silence until then means something.
    pub known_until: f64,
    pub started: Option<Time>,
    /// The same for pods that were made from one template.
    pub revision: Option<String>,
}

/// The workload and the container, or else the file of a log that belongs to no pod.
pub(super) type GroupKey = (Option<ObjectRef>, String);

#[derive(Default)]
pub(super) struct Group {
    /// Of the containers that run in ready pods.
    pub current: Vec<Log>,
    /// The same, if they have long been silent.
    pub idle: Vec<Log>,
    /// Of earlier runs and of pods that are gone, the latest first.
    pub earlier: Vec<Log>,
}

impl Group {
    pub fn running(&self) -> impl Iterator<Item = &Log> + Clone {
        self.current.iter().chain(&self.idle)
    }
}

pub(super) type Groups = BTreeMap<GroupKey, Group>;

/// How the logs of one namespace were saved.
#[derive(Default)]
struct Collection {
    last_line: Option<Time>,
    seconds: f64,
}

pub(super) fn sort(input: DiagnosisInput) -> Groups {
    let logs = input.logs.streams();
    let namespace = |log: &StreamSummary| log.stream.pod().map(|it| it.namespace.clone());
    let mut collections = HashMap::<Option<String>, Collection>::new();
    for log in logs.iter().filter(|_| !input.is_live) {
        let collection = collections.entry(namespace(log)).or_default();
        collection.last_line = log.last_time.map(|it| it.min(input.now)).max(collection.last_line);
        collection.seconds += 1.0 + log.positions.end as f64 / LINES_IN_A_SECOND;
    }
    // A recording, like a cluster, says when each silent log was read.
    let has_read_times = input.is_live || logs.iter().any(|it| it.read_at.is_some());
    // This machine's clock may be ahead of the nodes'.
    let last_line = logs.iter().filter_map(|it| it.last_time).max().min(Some(input.now));
    let mut groups = Groups::new();
    for summary in
        logs.into_iter().filter(|it| !input.is_rewound || it.first_time <= Some(input.now))
    {
        let collection = collections.get(&namespace(&summary));
        let saved = collection.and_then(|it| Some((seconds(it.last_line?), it.seconds)));
        let read_until = match saved {
            Some((saved, _)) => (saved - NAMESPACE_LAG).max(seconds(input.now) - BUNDLE_LAG),
            None => seconds(input.now) - LIVE_LAG,
        };
        let known = summary.last_time.max(summary.read_at).min(last_line).map_or(0.0, seconds);
        let known_until = match saved.filter(|_| !has_read_times) {
            Some((saved, taken)) => known.max(saved - SHORTEST_LAG - taken),
            None => known,
        };
        let last = summary.last_time.map(seconds);
        let Some((key, is_current)) = place(input, &summary) else { continue };
        let is_idle = last.is_some_and(|last| read_until - last > LONGEST_SILENCE);
        let pod = summary.stream.pod().and_then(|id| input.state.last_known(id));
        let log = Log {
            end: summary.positions.end,
            read_until: last
                .filter(|_| !input.is_rewound)
                .map_or(read_until, |last| last.min(seconds(input.now)).max(read_until)),
            known_until,
            started: pod.and_then(|pod| RunTimes::of(&summary.stream.origin, pod)?.started),
            revision: summary.stream.pod().map(|id| revision(id, pod.map(AsRef::as_ref))),
            summary,
        };
        let group = groups.entry(key).or_default();
        match group
            .current
            .last_mut()
            .filter(|last| last.summary.stream.pod() == log.summary.stream.pod())
        {
            _ if !is_current => group.earlier.push(log),
            _ if is_idle => group.idle.push(log),
            // Several runs or files of one container, and no status to tell which is the latest.
            Some(last) if last.summary.last_time > log.summary.last_time => group.earlier.push(log),
            Some(last) => group.earlier.push(std::mem::replace(last, log)),
            None => group.current.push(log),
        }
    }
    groups.retain(|_, group| group.running().next().is_some());
    for group in groups.values_mut() {
        group.earlier.sort_by_key(|it| std::cmp::Reverse(it.summary.last_time));
    }
    groups
}

/// A log's group, and whether it is still being written. `None` if it is not to be compared.
fn place(input: DiagnosisInput, log: &StreamSummary) -> Option<(GroupKey, bool)> {
    let (id, container, run) = match &log.stream.origin {
        Origin::Container { pod, container, run, .. } => (pod, container, *run),
        // Among a cluster's objects, a loose file could be of anything, from any time.
        Origin::Text if input.state.pod_count() == 0 || log.last_time.is_some() => {
            return Some(((None, log.stream.to_string()), true));
        }
        _ => return None,
    };
    let is_current = match input.state.get(id) {
        Some(pod) => {
            let is_running = match pod.detail {
                Detail::Whole => {
                    RunTimes::of(&log.stream.origin, pod).is_some_and(|it| it.finished.is_none())
                }
                _ => true,
            };
            let is_staying = pod.meta.deletion_timestamp.is_none();
            // The objects already show that such a pod is hurt.
            if is_running && is_staying && pod.pod_health() < Some(Health::Healthy) {
                return None;
            }
            is_running && is_staying && pod.pod_health() == Some(Health::Healthy)
        }
        None => input.state.last_known(id).is_none() && !input.state.is_absent(id),
    };
    Some((
        (Some(input.state.workload_of(id)), container.clone()),
        is_current && run != Run::Previous,
    ))
}

fn revision(id: &ObjectRef, pod: Option<&Object>) -> String {
    let label = pod.and_then(|pod| pod.meta.labels.get("controller-revision-hash"));
    let owner = pod.and_then(Object::controller).map(|it| &it.name);
    let stem = || id.name.rsplit_once('-').map_or(&*id.name, |it| it.0).to_owned();
    label.or(owner).cloned().unwrap_or_else(stem)
}
