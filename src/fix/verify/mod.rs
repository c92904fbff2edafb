//! Watches the cluster after a fix, until it shows what the fix achieved.

mod harm;
mod health;
mod lines;
mod outcome;
mod reader;
mod recurrence;
#[cfg(test)]
mod tests;
mod verdict;

use std::time::Duration;

use tokio::time::Instant;

use super::{
    journal::Entry,
    site::{Observer, Progress, Site},
};
use crate::{engine::Session, model::ObjectRef};
pub use outcome::Outcome;
use reader::Reader;
pub use verdict::Verifier;
use verdict::{Moment, Verdict};

const PACE: Duration = Duration::from_millis(500);

/// Also notes the outcome in the fix's journal entry.
pub async fn verify(
    session: &Session,
    mut verifier: Verifier,
    site: &Site,
    entry: &Entry,
    observer: &Observer,
) -> Outcome {
    let objects = entry.ran().filter_map(|record| record.step.action.target().cloned());
    let node = entry.changed_node().map(|link| ObjectRef::node(&link.name));
    verifier.note_changes(objects.chain(node), entry.started);
    let signature = session.catalogue().get(verifier.signature());
    let mut reader = Reader::new(session.logs(), signature, entry.started);
    let (begun, mut said) = (Instant::now(), String::new());
    let outcome = loop {
        if observer.pause(PACE).await.is_err() {
            break Outcome::Unverified("you stopped watching".into());
        }
        let view = session.present().await;
        if view.coverage.has_crashed() {
            break Outcome::Unverified("a bug in klaxon stopped the diagnosis".into());
        }
        if session.is_closed() {
            break Outcome::Unverified("you stopped watching".into());
        }
        let is_connected = site.api.is_none() || view.status.link.failure().is_none();
        let elapsed = begun.elapsed();
        reader.read(&verifier, &view, elapsed).into_iter().for_each(|it| session.request(it));
        match verifier.judge(Moment { view: &view, lines: &reader.lines, is_connected, elapsed }) {
            Verdict::Final(outcome) => break outcome,
            Verdict::Pending(what) if what != said => {
                observer.tell(Progress::Waiting(format!("for {what}")));
                said = what;
            }
            Verdict::Pending(_) => {}
        }
    };
    if let Err(problem) = site.journal.note_outcome(entry, outcome.word()) {
        observer.tell(Progress::Output(problem.cause));
    }
    outcome
}
