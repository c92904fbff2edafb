//! What all custom kinds share: a few watches, a few lists at a time, and room for healthy objects.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use tokio::{
    sync::{Notify, Semaphore, SemaphorePermit, watch},
    time::{Instant, sleep},
};

use crate::{
    model::{Kind, Object},
    source::cluster::discovery::{ANSWER_WITHIN, AT_ONCE},
};

/// Each holds a connection.
const MOST_WATCHES: usize = 32;
/// Five lists a second, however many kinds are not watched.
const BETWEEN_POLLS: Duration = Duration::from_millis(200);
/// Past this, only objects with something wrong are kept.
const MOST_OBJECTS: usize = 5_000;

pub struct Budget {
    watches: Semaphore,
    lists: Semaphore,
    polls: Semaphore,
    kind_count: watch::Sender<usize>,
    objects: AtomicUsize,
    wakers: Mutex<HashMap<Kind, Arc<Notify>>>,
    /// When a list in each of these groups last got no answer.
    silent_groups: Mutex<HashMap<&'static str, Instant>>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            watches: Semaphore::new(MOST_WATCHES),
            lists: Semaphore::new(AT_ONCE),
            polls: Semaphore::new(1),
            kind_count: watch::Sender::default(),
            objects: AtomicUsize::new(0),
            wakers: Mutex::default(),
            silent_groups: Mutex::default(),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Budget {
    pub(super) fn set_kind_count(&self, count: usize) {
        self.kind_count.send_replace(count);
    }

    pub(super) async fn list_turn(&self) -> Option<SemaphorePermit<'_>> {
        self.lists.acquire().await.ok()
    }

    pub(super) async fn poll_turn(&self) {
        let _turn = self.polls.acquire().await;
        sleep(BETWEEN_POLLS).await;
    }

    /// A kind without objects gets a watch only if there is one for every kind.
    pub(super) fn try_watch(&self, is_empty: bool) -> Option<SemaphorePermit<'_>> {
        let may = !is_empty || *self.kind_count.borrow() <= MOST_WATCHES;
        may.then(|| self.watches.try_acquire().ok()).flatten()
    }

    pub(super) async fn until_watches_are_scarce(&self) {
        _ = self.kind_count.subscribe().wait_for(|count| *count > MOST_WATCHES).await;
    }

    pub(super) fn waker(&self, kind: Kind) -> Arc<Notify> {
        lock(&self.wakers).entry(kind).or_default().clone()
    }

    /// Something suggests that an object of this kind has changed, so it is listed out of turn.
    pub fn wake(&self, kind: Kind) {
        if let Some(waker) = lock(&self.wakers).get(&kind) {
            waker.notify_one();
        }
    }

    pub(super) fn note_silence(&self, kind: Kind) {
        lock(&self.silent_groups).insert(kind.group(), Instant::now());
    }

    /// One server stands behind all kinds of a group, so the rest need not each wait for it.
    pub(super) fn is_silent(&self, kind: Kind) -> bool {
        lock(&self.silent_groups).get(kind.group()).is_some_and(|at| at.elapsed() < ANSWER_WITHIN)
    }

    /// Whether there is room for this new object. There always is for one of a built-in kind, or
    /// with something wrong.
    pub fn admit(&self, object: &Object) -> bool {
        if object.id.kind.is_built_in() {
            return true;
        }
        let is_needed = object.resource_health().needs_attention();
        let one_more = |count| (is_needed || count < MOST_OBJECTS).then_some(count + 1);
        self.objects.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok()
    }

    /// An object that was admitted is gone.
    pub fn release(&self, kind: Kind) {
        self.objects.fetch_sub(usize::from(!kind.is_built_in()), Ordering::Relaxed);
    }
}
