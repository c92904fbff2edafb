//! What is kept from one diagnosis to the next, so that each line is read once.

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

use super::{
    DiagnosisInput,
    groups::{GroupKey, Log},
    measure::Measure,
};
use crate::{
    model::{Evidence, Impact, ImpactKind, Stream, Time},
    timeline::{Digest, Point, Tail},
};

/// Fewer logs are not worth waking other threads for.
const LOGS_FOR_A_THREAD: usize = 8;

#[derive(Default)]
pub(in crate::diagnosis) struct DeviationCache {
    present: Cache,
    rewound: Cache,
}

impl DeviationCache {
    pub(super) fn of(&mut self, input: DiagnosisInput) -> &mut Cache {
        if input.is_rewound { &mut self.rewound } else { &mut self.present }
    }
}

#[derive(Default)]
pub(super) struct Cache {
    pub tails: PerLog<Tail>,
    pub digests: PerLog<Digest>,
    /// Of the logs that show a long queue, of those beside one that grows, and of the replicas that a
    /// hurt workload calls.
    pub queues: PerLog<Digest>,
    pub workers: PerLog<Digest>,
    pub replicas: PerLog<Digest>,
    pub onsets: HashMap<GroupKey, Vec<Onset>>,
}

/// How an impact began. Its pods may be replaced and its first lines given up while it lasts.
pub(super) struct Onset {
    pub kind: ImpactKind,
    pub since: Option<Time>,
    /// The end of the log before it.
    pub before: Arc<[Point]>,
    pub last_seen: Time,
    pub report: Option<Report>,
}

/// What was last said of failing or slow requests.
pub(super) struct Report {
    pub id: &'static str,
    pub measure: Measure,
    pub impact: Impact,
    pub evidence: Vec<Evidence>,
}

#[derive(Default)]
pub(super) struct PerLog<T>(HashMap<Arc<Stream>, (u64, T)>);

impl<T: Default + Send> PerLog<T> {
    /// Brings the values of these logs up to date, and forgets all others.
    pub fn update<'a>(
        &mut self,
        input: DiagnosisInput,
        logs: impl Iterator<Item = &'a Log>,
        update: impl Fn(&mut T, &Log) + Sync,
    ) {
        let known = |log: &'a Log| (log, self.0.remove(&log.summary.stream).unwrap_or_default());
        let mut all: Vec<_> = logs.map(known).collect();
        let mut stale: Vec<_> = all.iter_mut().filter(|(log, (end, _))| *end != log.end).collect();
        let refresh = |(log, (end, value)): &mut (&Log, (u64, T))| {
            update(value, log);
            *end = log.end;
        };
        match input.is_live || stale.len() < LOGS_FOR_A_THREAD {
            true => stale.iter_mut().for_each(|it| refresh(it)),
            false => stale.par_iter_mut().for_each(|it| refresh(it)),
        }
        self.0 = all.into_iter().map(|(log, value)| (log.summary.stream.clone(), value)).collect();
    }

    pub fn get(&self, log: &Log) -> Option<&T> {
        self.0.get(&log.summary.stream).map(|it| &it.1)
    }
}

impl PerLog<Digest> {
    pub fn digest<'a>(&mut self, input: DiagnosisInput, logs: impl Iterator<Item = &'a Log>) {
        self.update(input, logs, |digest, log| digest.update(input.logs, &log.summary, log.end));
    }

    /// Empty for a log without times.
    pub fn dated_points(&self, log: &Log) -> Vec<Point> {
        let points = self.get(log).map(Digest::points);
        points.filter(|&(_, is_dated)| is_dated).map(|it| it.0).unwrap_or_default()
    }
}
