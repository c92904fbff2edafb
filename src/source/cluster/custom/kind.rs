//! Keeps the objects of one custom kind up to date, with a watch if there is one to spare.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Report;
use crate::source::cluster::{
    Shared,
    connection::Error,
    discovery::ANSWER_WITHIN,
    pacing::{back_off, no_sooner_than, spread},
    resource::Resource,
    watch::Watch,
    watcher::Events,
};

/// The least time between two lists of one kind.
const POLL_EVERY: Duration = Duration::from_secs(10);
const POLL_EMPTY_EVERY: Duration = Duration::from_secs(60);
/// Each refusal is a line in the cluster's audit log.
const RETRY_DENIED_AFTER: Duration = Duration::from_secs(900);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub struct KindReader {
    shared: Arc<Shared>,
    watch: Watch,
    reporter: mpsc::UnboundedSender<Report>,
}

impl KindReader {
    pub fn new(
        shared: &Arc<Shared>,
        resource: Resource,
        reporter: mpsc::UnboundedSender<Report>,
    ) -> Self {
        Self { shared: shared.clone(), watch: Watch::new(shared, resource), reporter }
    }

    /// `stop` says that the server no longer has the kind, so its objects are gone too.
    pub async fn run(mut self, stop: CancellationToken, _stopped: DropGuard) {
        if stop.run_until_cancelled(self.keep_up()).await.is_none() {
            self.watch.remove_all().await;
        }
    }

    async fn keep_up(&mut self) {
        let (shared, kind) = (self.shared.clone(), self.watch.kind());
        let (budget, connection, mut failures) = (&shared.custom, &shared.connection, 0);
        let waker = budget.waker(kind);
        loop {
            connection.until_up().await;
            let epoch = connection.epoch();
            let listed = self.list().await;
            _ = self.reporter.send((kind, listed.as_ref().map(drop).map_err(Error::clone)));
            if shared.options.once {
                return;
            }
            let is_empty = self.watch.is_empty();
            failures = if listed.is_ok() { 0 } else { failures + 1 };
            match listed.map(|events| budget.try_watch(is_empty).map(|permit| (events, permit))) {
                Ok(Some((events, _permit))) => {
                    let follow = no_sooner_than(POLL_EVERY, self.watch.follow(events, epoch));
                    tokio::select! {
                        () = follow => {}
                        () = budget.until_watches_are_scarce(), if is_empty => {}
                    }
                }
                Ok(None) => {
                    sleep(POLL_EVERY).await;
                    let in_turn = async {
                        if is_empty {
                            sleep(POLL_EMPTY_EVERY - POLL_EVERY).await;
                        }
                        budget.poll_turn().await;
                    };
                    tokio::select! {
                        () = in_turn => {}
                        () = waker.notified() => {}
                    }
                }
                Err(error) => {
                    let pause = match error.code() {
                        Some(403) => spread(RETRY_DENIED_AFTER),
                        _ => back_off(failures + 4, LONGEST_PAUSE),
                    };
                    connection.pause(pause).await;
                    budget.poll_turn().await;
                }
            }
        }
    }

    async fn list(&mut self) -> Result<Events, Error> {
        let (shared, kind) = (self.shared.clone(), self.watch.kind());
        let _turn = shared.custom.list_turn().await;
        if shared.custom.is_silent(kind) {
            return Err(Error::Timeout(ANSWER_WITHIN));
        }
        let mut listed = self.watch.list().await;
        let is_denied = listed.as_ref().is_err_and(|error| error.code() == Some(403));
        // Only a user who is kept to one namespace is asked for twice.
        if is_denied && shared.is_narrowed.load(Ordering::Relaxed) && self.watch.narrow() {
            listed = self.watch.list().await;
        }
        if matches!(listed, Err(Error::Timeout(_))) {
            shared.custom.note_silence(kind);
        }
        listed
    }
}
