//! Compares the replicas of one workload with their past and with each other.

use std::sync::Arc;

use super::{
    DiagnosisInput,
    cache::{Onset, PerLog},
    episode::{Count, FEWEST_BAD, SIGNIFICANT},
    errors,
    groups::{Group, GroupKey, Log},
    measure::{self, Measure},
    requests,
    series::{Baseline, Deviation, Series, Source},
};
use crate::{
    model::*,
    timeline::{Digest, Point, seconds},
};

/// Each replica is compared with only so many others, or the cost would grow with their square.
const MOST_COMPARED: usize = 3;
/// In seconds.
const RECENT_ROLLOUT: f64 = 3_600.0;

pub(super) struct Replica<'w> {
    pub log: &'w Log,
    pub points: Vec<Point>,
    pub is_dated: bool,
}

pub(super) struct Workload<'a, 'w> {
    pub input: DiagnosisInput<'a>,
    /// `None` for a log that belongs to no pod.
    pub id: Option<&'w ObjectRef>,
    /// Those with notable lines first.
    pub replicas: Vec<Replica<'w>>,
    /// How many more there are, with nothing notable at the end of their logs.
    pub unread: usize,
    /// The points of all replicas in order of time, if there are several.
    pooled: Vec<Point>,
    earlier: Vec<Arc<[Point]>>,
}

/// One deviation, and the replicas that have it.
pub(super) struct Hurt<'r> {
    /// The one that began first.
    pub deviation: Deviation<'r>,
    /// When the last of the replicas joined in.
    pub all_since: f64,
    /// The first is the one whose `deviation` it is.
    pub replicas: Vec<&'r Replica<'r>>,
    /// It was found in the lines of all replicas together.
    pub is_pooled: bool,
}

impl<'a, 'w> Workload<'a, 'w> {
    pub fn new(
        input: DiagnosisInput<'a>,
        (id, _): &'w GroupKey,
        group: &'w Group,
        logs: &[&'w Log],
        digests: &PerLog<Digest>,
        onsets: &[Onset],
    ) -> Self {
        let replica = |log: &'w Log| {
            let (points, is_dated) = digests.get(log)?.points();
            Some(Replica { log, points, is_dated })
        };
        let replicas: Vec<_> = logs.iter().copied().filter_map(replica).collect();
        let can_pool = replicas.len() > 1 && replicas.iter().all(|it| it.is_dated);
        let mut pooled: Vec<_> =
            replicas.iter().filter(|_| can_pool).flat_map(|it| it.points.iter().copied()).collect();
        pooled.sort_by(|a, b| a.time.total_cmp(&b.time));
        let earlier = group.earlier.iter().map_while(replica).map(|it| it.points.into());
        let earlier = onsets.iter().map(|it| it.before.clone()).chain(earlier).collect();
        Self {
            input,
            id: id.as_ref(),
            unread: group.current.len() - replicas.len(),
            replicas,
            pooled,
            earlier,
        }
    }

    pub fn size(&self) -> usize {
        self.replicas.len() + self.unread
    }

    fn predecessors(&self) -> impl Iterator<Item = Baseline<'_>> {
        self.earlier.iter().map(|points| Baseline { source: Source::Predecessor, points })
    }

    fn series<'r>(&'r self, replica: &'r Replica) -> Series<'r> {
        let is_other = |it: &&Replica| {
            !std::ptr::eq(it.log, replica.log) && self.id.is_some_and(has_like_replicas)
        };
        let siblings = self.replicas.iter().rev().filter(is_other).take(MOST_COMPARED);
        let siblings = siblings.map(|it| Baseline { source: Source::Sibling, points: &it.points });
        let started = replica.log.started.map(seconds);
        let is_young = started.is_some_and(|it| seconds(self.input.now) - it < RECENT_ROLLOUT);
        Series {
            points: &replica.points,
            is_dated: replica.is_dated,
            started,
            is_rolled_out: is_young && self.has_replaced_others(replica.log).is_some(),
            is_pasted: self.id.is_none() && self.input.state.pod_count() == 0,
            read_until: replica.log.read_until,
            now: seconds(self.input.now),
            others: self.predecessors().chain(siblings).collect(),
        }
    }

    /// Whether the pod's ReplicaSet is a recent one, and not its Deployment's first.
    fn has_replaced_others(&self, log: &Log) -> Option<()> {
        let state = self.input.state;
        let own = state.get(&state.get(log.summary.stream.pod()?)?.owner()?)?;
        let made = own.meta.creation_timestamp.filter(|_| own.id.kind == Kind::ReplicaSet)?;
        let mut sets = state.named_like(own.id.sibling(Kind::ReplicaSet, &self.id?.name));
        let is_older =
            |it: &Arc<Object>| it.owner() == own.owner() && it.meta.creation_timestamp < Some(made);
        (seconds(self.input.now) - seconds(made) < RECENT_ROLLOUT && sets.any(is_older))
            .then_some(())
    }

    /// Failing requests if any replica has them, or else slow ones.
    pub fn requests(&self) -> Option<Hurt<'_>> {
        let found =
            self.replicas.iter().filter_map(|it| Some((it, requests::find(&self.series(it))?)));
        let mut found: Vec<_> = found.collect();
        let is_slow = |it: &Deviation| matches!(it.measure, Measure::Slow { .. });
        if !found.iter().all(|it| is_slow(&it.1)) {
            found.retain(|it| !is_slow(&it.1));
        }
        self.gather(found).or_else(|| self.pooled_requests())
    }

    /// Each replica may get too few requests to tell by itself.
    fn pooled_requests(&self) -> Option<Hurt<'_>> {
        let logs = || self.replicas.iter().map(|it| it.log);
        let deviation = requests::find(&Series {
            points: &self.pooled,
            is_dated: true,
            started: logs().filter_map(|it| it.started).max().map(seconds),
            is_rolled_out: false,
            is_pasted: false,
            read_until: logs().map(|it| it.read_until).reduce(f64::min)?,
            now: seconds(self.input.now),
            others: self.predecessors().collect(),
        })?;
        let has_part =
            |it: &&Replica| count(deviation.measure, it, deviation.since()).bad_points > 0;
        let replicas: Vec<_> = self.replicas.iter().filter(has_part).collect();
        // What one replica does alone has been judged already, and with its own start.
        (replicas.len() > 1).then(|| Hurt {
            deviation,
            all_since: deviation.since(),
            replicas,
            is_pooled: true,
        })
    }

    /// The new error that does most harm, of those that `is_wanted` lets through.
    pub fn error(&self, mut is_wanted: impl FnMut(&Replica, Measure) -> bool) -> Option<Hurt<'_>> {
        let found = self.replicas.iter().filter_map(|replica| {
            let errors = errors::find(&self.series(replica)).into_iter().rev();
            Some((
                replica,
                errors.filter(|it| is_wanted(replica, it.measure)).max_by_key(|it| it.extent)?,
            ))
        });
        let mut found: Vec<_> = found.collect();
        if found.iter().any(|it| it.1.extent.is_some()) {
            found.retain(|it| it.1.extent.is_some());
        }
        self.gather(found)
    }

    fn gather<'r>(&'r self, mut found: Vec<(&'r Replica<'r>, Deviation<'r>)>) -> Option<Hurt<'r>> {
        found.sort_by(|a, b| a.1.since().total_cmp(&b.1.since()));
        let (&(first, deviation), all_since) = (found.first()?, found.last()?.1.since());
        let mut replicas: Vec<_> = found.iter().map(|it| it.0).collect();
        // A replica with a few bad lines so far proves nothing alone, but it is not a healthy one.
        let share = count(deviation.measure, first, deviation.since()).share();
        let known: std::collections::HashSet<_> =
            replicas.iter().map(|it| &it.log.summary.stream).collect();
        let is_alike = |it: &&Replica| {
            let count = count(deviation.measure, it, deviation.since());
            !known.contains(&it.log.summary.stream)
                && count.bad_points >= 2
                && 3.0 * count.share() >= share
        };
        replicas.extend(self.replicas.iter().filter(is_alike));
        Some(Hurt { deviation, all_since, replicas, is_pooled: false })
    }

    /// Whether one replica alone is hurt, while others of its revision do the same work well.
    pub fn is_odd_one_out(&self, hurt: &Hurt) -> bool {
        let ([odd], deviation) = (&hurt.replicas[..], hurt.deviation) else { return false };
        let is_twin =
            |it: &&Replica| !std::ptr::eq(it.log, odd.log) && it.log.revision == odd.log.revision;
        let marks = |it: &Replica| deviation.measure.marks(latest(it, deviation.since()));
        let twins: Vec<_> = self.replicas.iter().filter(is_twin).flat_map(marks).collect();
        let (own, twins) = (count(deviation.measure, odd, deviation.since()), Count::of(&twins));
        deviation.extent.is_some()
            && 4.0 * twins.share() <= own.share()
            && own.differs_from(twins) >= SIGNIFICANT * 0.6
    }

    /// Whether nearly all of the latest requests were answered, and came among the latest lines.
    pub fn answers_well(&self) -> bool {
        let latest =
            self.replicas.iter().flat_map(|it| measure::last(&it.points, FEWEST_BAD, 15.0));
        let marks = Measure::Failing { route: None }.marks(&latest.copied().collect::<Vec<_>>());
        marks.len() >= 2 && Count::of(&marks).share() <= 1.0 - requests::NEARLY_ALL
    }

    /// The bad lines of all replicas in the episode's last minute.
    pub fn share(&self, hurt: &Hurt) -> f64 {
        let measure = hurt.deviation.measure;
        let counts = self
            .replicas
            .iter()
            .map(|it| Count::of(&measure.marks(measure::recent(latest(it, hurt.all_since)))));
        let counts: Vec<_> = counts.collect();
        let (bad, all) =
            counts.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.bad_lines, sum.1 + it.lines));
        let unread = counts.last().map_or(0.0, |quiet| quiet.lines) * self.unread as f64;
        bad / (all + unread).max(1.0)
    }
}

/// A replica's points since a time. Logs without times have only their ends in common.
pub(super) fn latest<'r>(replica: &'r Replica, since: f64) -> &'r [Point] {
    let points = measure::since(&replica.points, since);
    if replica.is_dated || !points.is_empty() { points } else { measure::recent(&replica.points) }
}

fn count(measure: Measure, replica: &Replica, since: f64) -> Count {
    Count::of(&measure.marks(latest(replica, since)))
}

/// The pods of a StatefulSet or a DaemonSet have their own roles, data or nodes.
pub(super) fn has_like_replicas(id: &ObjectRef) -> bool {
    matches!(id.kind, Kind::Deployment | Kind::ReplicaSet) || id.kind.name() == "Rollout"
}
