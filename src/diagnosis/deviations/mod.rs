//! Notices when logs go bad, with no signature: docs/deviations.md has the rules.
//!
//! Only the end of a healthy log is read. One with errors or slow requests at its end is sampled
//! into a digest, and compared with its own past, the workload's earlier pods and its siblings.
//! Silence counts only beside other trouble, so it is looked for once the graph and the impacts are known.

mod backlog;
mod cache;
mod episode;
mod errors;
mod groups;
mod idle_replicas;
mod lines;
mod measure;
mod report;
mod requests;
mod series;
mod silence;
mod stalls;
#[cfg(test)]
mod tests;
mod timing;
mod wording;
mod workload;

use std::collections::HashSet;

use jiff::SignedDuration;

use super::{DiagnosisInput, graph::Graph, impacts::Impacts, suspect::Suspect};
use crate::model::{Impact, ObjectRef};
pub(super) use cache::DeviationCache;
use groups::{Group, Groups, Log};
pub(super) use timing::answers_during_requests;
use workload::Workload;

/// A log with fewer notable lines at its end is not looked at, unless a sibling is.
const FEWEST_NOTABLE: u32 = 4;
/// The same, for each of several replicas that share little traffic.
const FEWEST_NOTABLE_IN_EACH: u32 = 2;
const MOST_QUIET_SIBLINGS: usize = 4;
const MOST_EARLIER_LOGS: usize = 3;
/// An impact that comes back within this time never ended: its pods were only being replaced.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub(super) struct Deviations<'a> {
    pub impacts: Vec<Impact>,
    pub suspects: Vec<Suspect<'a>>,
    serving: HashSet<ObjectRef>,
    groups: Groups,
}

impl Deviations<'_> {
    /// Whether a workload that logs errors is seen to go on with its work all the same.
    pub fn is_serving(&self, workload: &ObjectRef) -> bool {
        self.serving.contains(workload)
    }

    /// Workloads that have stopped while their queue grows.
    pub fn stalls<'a>(
        &self,
        input: DiagnosisInput<'a>,
        graph: &Graph,
        impacts: &mut Impacts,
        cache: &mut DeviationCache,
    ) -> Vec<Suspect<'a>> {
        stalls::find(input, &self.groups, graph, impacts, cache.of(input))
    }

    /// Replicas that have stopped answering while their callers fail.
    pub fn idle_replicas<'a>(
        &self,
        input: DiagnosisInput<'a>,
        graph: &Graph,
        impacts: &Impacts,
        cache: &mut DeviationCache,
    ) -> Vec<Suspect<'a>> {
        idle_replicas::find(input, &self.groups, graph, impacts, cache.of(input))
    }
}

pub(super) fn find<'a>(input: DiagnosisInput<'a>, cache: &mut DeviationCache) -> Deviations<'a> {
    let cache = cache.of(input);
    cache.onsets.retain(|_, onsets| {
        onsets.retain(|it| input.now.duration_since(it.last_seen) < LONGEST_PAUSE);
        !onsets.is_empty() && !input.is_rewound
    });
    let mut groups = groups::sort(input);
    for group in groups.values_mut().filter(|_| input.is_rewound) {
        let running = group.current.iter_mut().chain(&mut group.idle);
        let logs = running.chain(group.earlier.iter_mut().take(MOST_EARLIER_LOGS));
        logs.for_each(|log| log.end = input.end_of(&log.summary));
    }
    let current = groups.values().flat_map(|group| &group.current);
    cache.tails.update(input, current, |tail, log| tail.update(input.logs, &log.summary, log.end));

    let notable = |log: &Log| cache.tails.get(log).map_or(0, |tail| tail.notable());
    let worth_a_look =
        groups.iter().filter(|it| !it.1.current.is_empty()).filter_map(|(key, group)| {
            // A moment of good lines can fill a busy log's tail, and does not end an episode.
            let as_before = || {
                let is_of_it = |log: &&Log| cache.digests.get(log).is_some() || notable(log) > 0;
                group.current.iter().filter(is_of_it).collect()
            };
            let logs = choose(group, notable)
                .or_else(|| cache.onsets.contains_key(key).then(as_before))?;
            Some((key, group, logs))
        });
    let chosen: Vec<_> = worth_a_look.collect();
    let wanted = chosen.iter().flat_map(|(_, group, logs)| {
        logs.iter().copied().chain(group.earlier.iter().take(MOST_EARLIER_LOGS))
    });
    cache.digests.digest(input, wanted);

    let mut found = Deviations::default();
    for (key, group, logs) in chosen {
        let mut onsets = cache.onsets.remove(key).unwrap_or_default();
        let workload = Workload::new(input, key, group, &logs, &cache.digests, &onsets);
        report::report(&workload, &mut onsets, &mut found);
        cache.onsets.insert(key.clone(), onsets);
    }
    Deviations { groups, ..found }
}

/// The current logs to digest: those with notable lines, and a few to compare them with.
fn choose(group: &Group, notable: impl Fn(&Log) -> u32) -> Option<Vec<&Log>> {
    let is_notable = |log: &&Log| notable(log) >= FEWEST_NOTABLE_IN_EACH;
    let logs = || group.current.iter().filter(is_notable);
    let is_worth_it = logs().any(|log| notable(log) >= FEWEST_NOTABLE)
        || logs().count() >= group.current.len().max(3);
    let quiet = group.current.iter().filter(|log| !is_notable(log)).take(MOST_QUIET_SIBLINGS);
    is_worth_it.then(|| logs().chain(quiet).collect())
}
