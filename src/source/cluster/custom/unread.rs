//! Which custom kinds could not be read, in a few lines of coverage however many they are.

use std::collections::{BTreeMap, BTreeSet};

use super::{SOURCE, cause_of};
use crate::{
    model::{Kind, SkipCause, Skipped, counted},
    source::cluster::{connection::Error, resource::Resource, sink::Sink},
};

const DISCOVERY: &str = "the list of custom kinds";
/// More kinds of one group than this are counted, not named.
const MOST_NAMED: usize = 3;

#[derive(Default)]
pub struct Unread {
    names: BTreeMap<Kind, String>,
    waiting: BTreeSet<Kind>,
    failed: BTreeMap<Kind, Error>,
    unavailable: BTreeMap<String, String>,
    discovery: Option<Error>,
    reported: Vec<String>,
}

impl Unread {
    pub fn expect(&mut self, resource: &Resource) {
        self.names.insert(resource.kind, resource.name());
        self.waiting.insert(resource.kind);
    }

    pub fn forget(&mut self, kind: Kind) {
        self.names.remove(&kind);
        self.listed(kind, Ok(()));
    }

    pub fn listed(&mut self, kind: Kind, outcome: Result<(), Error>) {
        self.waiting.remove(&kind);
        match outcome.err().filter(|_| self.names.contains_key(&kind)) {
            Some(error) => self.failed.insert(kind, error),
            None => self.failed.remove(&kind),
        };
    }

    pub fn discovered(&mut self, unavailable: BTreeMap<String, String>) {
        (self.unavailable, self.discovery) = (unavailable, None);
    }

    pub fn discovery_failed(&mut self, error: Error) {
        self.discovery = Some(error);
    }

    /// Whether some kind has yet to be listed for the first time.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub async fn report(&mut self, sink: &Sink) {
        let entries = self.entries();
        let sources = entries.iter().map(|it| it.source.clone()).collect();
        for source in std::mem::replace(&mut self.reported, sources) {
            if !self.reported.contains(&source) {
                sink.recovered(&source).await;
            }
        }
        if !self.reported.iter().any(|source| source == SOURCE) {
            // The first lists may have been reported as overdue.
            sink.recovered(SOURCE).await;
        }
        for Skipped { source, cause, reason } in entries {
            sink.skipped(source, cause, reason).await;
        }
    }

    fn entries(&self) -> Vec<Skipped> {
        let mut entries: Vec<_> = (self.unavailable.iter())
            .map(|(group, reason)| Skipped::new(group, SkipCause::Optional, reason))
            .collect();
        let failure =
            |source: &str, error| Skipped::new(source, cause_of(error), error.to_string());
        entries.extend(self.discovery.iter().map(|error| failure(DISCOVERY, error)));

        let mut denied = BTreeMap::<_, Vec<_>>::new();
        let mut broken = BTreeMap::<_, Vec<_>>::new();
        for (kind, error) in &self.failed {
            let Some(name) = self.names.get(kind) else { continue };
            match error.code() {
                Some(403) => denied.entry(kind.group()).or_default().push(name.as_str()),
                // Its CRD was deleted a moment ago.
                Some(404) => {}
                _ if self.unavailable.contains_key(kind.group()) => {}
                _ => broken.entry((kind.group(), cause_of(error))).or_default().push((name, error)),
            }
        }
        for ((group, _), kinds) in broken {
            let names = Vec::from_iter(kinds.iter().map(|(name, _)| name.as_str()));
            entries.push(failure(&named(group, &names), kinds[0].1));
        }
        if !denied.is_empty() {
            let groups = Vec::from_iter(denied.iter().map(|(group, names)| named(group, names)));
            let reason = format!("forbidden to list {}", groups.join(", "));
            entries.push(Skipped::new(SOURCE, SkipCause::Optional, reason));
        }
        entries
    }
}

fn named(group: &str, names: &[&str]) -> String {
    match names.len() {
        ..=MOST_NAMED => names.join(", "),
        count => format!("{} of {group}", counted(count, "kind")),
    }
}
