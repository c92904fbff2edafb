//! A replica that stopped answering just as calls to its Service began to fail, while its siblings
//! go on. It hangs, or the calls don't reach it.

use std::collections::HashMap;

use super::{
    DiagnosisInput,
    cache::Cache,
    groups::{Groups, Log},
    measure::time,
    report::withheld_from_replica,
    silence::{SHORTEST_SILENCE, Silence},
    wording::{clock, one_of, rounded},
};
use crate::{
    diagnosis::{
        graph::{Edge, Graph},
        impacts::Impacts,
        suspect::Suspect,
    },
    model::*,
    timeline::seconds,
};

/// A caller logs a failure only once its call has timed out. In seconds.
const LONGEST_TIMEOUT: f64 = 65.0;
/// The last answer may come this long after another call's failure.
const OVERLAP: f64 = 10.0;

pub(super) fn find<'a>(
    input: DiagnosisInput<'a>,
    groups: &Groups,
    graph: &Graph,
    impacts: &Impacts,
    cache: &mut Cache,
) -> Vec<Suspect<'a>> {
    let callers = hurt_callers(input, graph, impacts);
    let last_request = |log: &Log| match cache.tails.get(log) {
        Some(tail) => tail.last_request,
        None => log.summary.last_time.map(seconds),
    };
    let mut candidates = Vec::new();
    for ((id, _), group) in groups {
        let Some((id, callers)) = id.as_ref().and_then(|id| callers.get_key_value(id)) else {
            continue;
        };
        let latest = group.current.iter().filter_map(last_request).fold(0.0, f64::max);
        let is_behind =
            |log: &&Log| last_request(log).is_some_and(|it| latest - it >= SHORTEST_SILENCE);
        let size = group.running().count();
        candidates.extend(group.running().filter(is_behind).map(|log| (log, id, size, callers)));
    }
    cache.replicas.digest(input, candidates.iter().map(|it| it.0));

    let suspects = candidates.into_iter().filter_map(|(log, id, size, callers)| {
        let points = cache.replicas.dated_points(log);
        let (silence, caller) = callers.iter().find_map(|caller| {
            let onset = seconds(caller.since?);
            let start = onset - LONGEST_TIMEOUT..=onset + OVERLAP;
            let silence = Silence::of(&points, &start, log.known_until)?;
            (silence.last.status > 0).then_some((silence, caller))
        })?;
        let (since, pod) = (time(silence.last.time)?, log.summary.stream.pod()?);
        let summary = format!(
            "{} of {}, {}, has answered no requests since {}; it answered {} a minute before",
            one_of(size),
            id.name,
            pod.name,
            clock(since),
            rounded(60.0 * silence.pace),
        );
        Some(Suspect {
            first: Some(since),
            evidence: log.cite(input, &silence.last).into_iter().collect(),
            affects: vec![caller.object.clone()],
            withheld_fixes: withheld_from_replica(Some(id)),
            ..log.suspect(input, "replica-differs", &summary)?
        })
    });
    suspects.collect()
}

/// For each workload, the impacts of those whose calls to it fail or are slow.
fn hurt_callers<'i>(
    input: DiagnosisInput,
    graph: &Graph,
    impacts: &'i Impacts,
) -> HashMap<ObjectRef, Vec<&'i Impact>> {
    // A caller's replica that is at fault itself leaves the replica that it was connected to idle.
    let hurts_all = |it: &&Impact| {
        let ready = || input.state.pods_of(&it.object).filter(|pod| pod.is_ready()).count();
        it.kind.is_seen_in_logs() && it.pods.len() >= ready().max(1)
    };
    let mut callers = HashMap::<_, Vec<_>>::new();
    for impact in impacts.all().iter().map(AsRef::as_ref).filter(hurts_all) {
        let is_slow = impact.kind == ImpactKind::SlowRequests;
        for need in graph.needs(&impact.object).iter() {
            if need.edge == Edge::Calls || (need.edge == Edge::MayCall && is_slow) {
                let called = graph.reached_by_call(&need.object).into_iter();
                called.for_each(|id| callers.entry(id).or_default().push(impact));
            }
        }
    }
    callers
}
