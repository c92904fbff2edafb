//! A queue that grows in one workload's log, from the moment that another's work stopped.

use std::collections::BTreeMap;

use super::{
    DiagnosisInput, MOST_EARLIER_LOGS,
    backlog::{self, Backlog},
    cache::{Cache, PerLog},
    groups::{Group, Groups, Log},
    measure::time,
    silence::Silence,
    wording::{clock, rounded},
};
use crate::{
    diagnosis::{graph::Graph, impacts::Impacts, suspect::Suspect},
    model::*,
    timeline::Digest,
};

/// Each of a namespace's workloads is compared with this many of its queues.
const MOST_QUEUES: usize = 5;
/// A worker that keeps up works at the pace that its queue then grows at. A faster one ran a batch.
const FASTEST_PACE: f64 = 3.0;

struct Queue<'g> {
    producer: &'g ObjectRef,
    log: &'g Log,
    backlog: Backlog,
    /// The workloads that stopped when it began to grow.
    stopped: Vec<Worker<'g>>,
}

struct Worker<'g> {
    id: &'g ObjectRef,
    group: &'g Group,
    /// The log that has its last line of work.
    log: &'g Log,
    silence: Silence,
}

pub(super) fn find<'a>(
    input: DiagnosisInput<'a>,
    groups: &Groups,
    graph: &Graph,
    impacts: &mut Impacts,
    cache: &mut Cache,
) -> Vec<Suspect<'a>> {
    let mut queues = growing_queues(input, groups, cache);
    let workers = groups.iter().filter_map(|((id, _), group)| Some((id.as_ref()?, group)));
    // The finding on a workload that is hurt in another way says more. A Job is meant to end.
    let workers: Vec<_> = workers
        .filter(|(id, _)| queues.contains_key(&*id.namespace) && impacts.on(id).next().is_none())
        .filter(|(id, _)| !matches!(id.kind, Kind::Job | Kind::CronJob))
        .filter(|(id, group)| {
            input.state.pods_of(id).filter(|it| it.is_ready()).count() <= group.running().count()
        })
        .collect();
    cache.workers.digest(input, workers.iter().flat_map(|(_, group)| logs_of(group)));
    for (id, group) in workers {
        for queue in queues.get_mut(&*id.namespace).into_iter().flatten() {
            let stopped = stopped_with(&queue.backlog, id, group, &cache.workers);
            queue.stopped.extend(stopped.filter(|_| id != queue.producer));
        }
    }
    let mut suspects = Vec::new();
    for queue in queues.values().flatten() {
        let servers = graph.callees(queue.producer);
        // What comes after a stalled worker goes idle too, a moment later.
        let worker = queue.stopped.iter().min_by_key(|it| {
            let shares_server = graph.callees(it.id).iter().any(|it| servers.contains(it));
            (!shares_server, time(it.silence.last.time))
        });
        suspects.extend(worker.and_then(|worker| report(input, queue, worker, impacts)));
    }
    suspects
}

/// By namespace.
fn growing_queues<'g>(
    input: DiagnosisInput,
    groups: &'g Groups,
    cache: &mut Cache,
) -> BTreeMap<&'g str, Vec<Queue<'g>>> {
    let length = |log: &&Log| cache.tails.get(log).and_then(|it| it.backlog);
    let long = groups.iter().filter_map(|((id, _), group)| {
        let log = group.current.iter().max_by_key(length);
        id.as_ref().zip(log.filter(|log| length(log) >= Some(backlog::LONG)))
    });
    let long: Vec<_> = long.collect();
    cache.queues.digest(input, long.iter().map(|it| it.1));
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for (producer, log) in long {
        if let Some(backlog) = Backlog::of(&cache.queues.dated_points(log), log.read_until) {
            let beside = queues.entry(&*producer.namespace).or_default();
            beside.push(Queue { producer, log, backlog, stopped: Vec::new() });
            beside.truncate(MOST_QUEUES);
        }
    }
    queues
}

/// A pod that replaces a stalled one may do no work either.
fn logs_of(group: &Group) -> impl Iterator<Item = &Log> {
    group.running().chain(group.earlier.iter().take(MOST_EARLIER_LOGS))
}

fn stopped_with<'g>(
    backlog: &Backlog,
    id: &'g ObjectRef,
    group: &'g Group,
    digests: &PerLog<Digest>,
) -> Option<Worker<'g>> {
    let logs: Vec<_> = logs_of(group).map(|log| (log, digests.dated_points(log))).collect();
    let mut points: Vec<_> = logs.iter().flat_map(|it| it.1.iter().copied()).collect();
    points.sort_by(|a, b| a.time.total_cmp(&b.time));
    let until = group.running().map(|it| it.known_until).reduce(f64::min)?;
    let silence = backlog.starts.iter().find_map(|start| Silence::of(&points, start, until))?;
    let (log, _) = logs.iter().find(|it| it.1.contains(&silence.last))?;
    (silence.pace <= FASTEST_PACE * backlog.growth).then_some(Worker { id, group, log, silence })
}

/// Both sides are hurt, so that a change to either can be blamed.
fn report<'a>(
    input: DiagnosisInput<'a>,
    Queue { producer, log, backlog, .. }: &Queue,
    worker: &Worker,
    impacts: &mut Impacts,
) -> Option<Suspect<'a>> {
    let since = time(worker.silence.last.time)?;
    let stopped = format!("{} has logged no work since {}", worker.id.name, clock(since));
    let length = rounded(backlog.length.into());
    let grown = format!("queue in the log of {} has grown to {length}", producer.name);
    let summary = format!("{stopped}, and the {grown}");
    let mut suspect = worker.group.running().next()?.suspect(input, "queue-stalled", &summary)?;
    let lines = [(worker.log, &worker.silence.last), (*log, &backlog.first), (*log, &backlog.last)];
    suspect.evidence = lines.into_iter().filter_map(|(log, it)| log.cite(input, it)).collect();
    (suspect.first, suspect.last) = (Some(since), time(backlog.last.time));
    suspect.affects = vec![(*producer).clone()];
    let impact = |object: &ObjectRef, text, extent| Impact {
        kind: ImpactKind::StalledWork,
        object: object.clone(),
        since: Some(since),
        text,
        extent,
        pods: Vec::new(),
    };
    impacts.extend([
        impact(worker.id, stopped, Extent::Total),
        impact(producer, format!("The {grown}"), Extent::HeldUp),
    ]);
    Some(suspect)
}
