//! Where a bundle's observations go.

use std::{
    collections::BTreeMap,
    io, mem,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use tokio::sync::mpsc;

use super::{
    Flow, Options,
    limits::Meter,
    packing::{cause_of, reason_for},
    seen::Seen,
};
use crate::model::{Observation, SharedTime, SkipCause, Skipped, Status, counted};

const PROGRESS_STEPS: u64 = 200;

/// Every call breaks once nobody is listening, which is the sign to stop reading.
#[derive(Clone)]
pub struct Sink {
    sender: mpsc::Sender<Observation>,
    pub options: Arc<Options>,
    pub meter: Meter,
    /// The budget for objects' own text, which all members share.
    pub original_bytes: Arc<AtomicUsize>,
    /// The date that the members read so far give the bundle.
    pub latest: SharedTime,
    seen: Arc<Mutex<Seen>>,
    /// The first file and the number of others, for each reason that is given once.
    grouped: Arc<Mutex<BTreeMap<Reason, (String, usize)>>>,
    progress: Arc<Progress>,
}

type Reason = (SkipCause, &'static str);

#[derive(Default)]
struct Progress {
    total: AtomicU64,
    reported: AtomicU64,
}

impl Sink {
    pub fn new(sender: mpsc::Sender<Observation>, options: Options) -> Sink {
        Sink {
            sender,
            options: options.into(),
            meter: Meter::default(),
            original_bytes: Arc::default(),
            latest: SharedTime::default(),
            seen: Arc::default(),
            grouped: Arc::default(),
            progress: Arc::default(),
        }
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    fn send(&self, observation: Observation) -> Flow {
        self.sender.blocking_send(observation).map_or(Flow::Break(()), Flow::Continue)
    }

    pub fn emit(&self, observation: Observation) -> Flow {
        let total = self.progress.total.load(Relaxed);
        // Headers are read twice, so the count can run ahead of the truth.
        let done = self.meter.bytes_read().min(total.saturating_sub(1));
        if done > self.progress.reported.load(Relaxed) + total / PROGRESS_STEPS {
            self.progress.reported.store(done, Relaxed);
            self.send(Observation::Status(Status::Progress { done, total }))?;
        }
        self.send(observation)
    }

    pub fn skip(&self, source: &str, cause: SkipCause, reason: impl Into<String>) -> Flow {
        self.emit(Observation::Skipped(Skipped::new(source, cause, reason)))
    }

    /// For a reason that hundreds of files may have. `report_grouped` lists them as one.
    pub fn skip_grouped(&self, source: &str, cause: SkipCause, reason: &'static str) {
        let mut grouped = self.grouped.lock().unwrap_or_else(PoisonError::into_inner);
        let group = grouped.entry((cause, reason)).and_modify(|(_, others)| *others += 1);
        group.or_insert_with(|| (source.to_owned(), 0));
    }

    pub fn report_grouped(&self) -> Flow {
        let grouped = mem::take(&mut *self.grouped.lock().unwrap_or_else(PoisonError::into_inner));
        grouped.into_iter().try_for_each(|((cause, reason), (first, others))| match others {
            0 => self.skip(&first, cause, reason),
            _ => self.skip(&format!("{first} and {}", counted(others, "more file")), cause, reason),
        })
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Skips what could not be read to its end.
    pub fn fail(&self, source: &str, error: &io::Error) -> Flow {
        self.skip(source, cause_of(error), reason_for(error))
    }

    pub fn expect_bytes(&self, total: u64) -> Flow {
        self.progress.total.store(total, Relaxed);
        match total {
            0 => Flow::Continue(()),
            _ => self.send(Observation::Status(Status::Progress { done: 0, total })),
        }
    }

    pub fn caught_up(&self) -> Flow {
        self.report_grouped()?;
        if let total @ 1.. = self.progress.total.swap(0, Relaxed) {
            self.send(Observation::Status(Status::Progress { done: total, total }))?;
        }
        self.send(Observation::Status(Status::CaughtUp))
    }
}
