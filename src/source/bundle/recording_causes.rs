//! Recordings of klaxon 0.1 say what was skipped, but give no `cause`. Where the source shows that
//! the skip was harmless, it gets one. Any other stays a gap.

use std::collections::{BTreeMap, BTreeSet};

use super::{Flow, sink::Sink};
use crate::model::{Kind, ObjectRef, Observation, SkipCause, Skipped, Status, UnreadLogs};

#[derive(Default)]
pub struct MissingCauses {
    denied: BTreeSet<Kind>,
    /// Skipped lists whose `denied` record may still follow, by their source.
    lists: BTreeMap<String, Skipped>,
}

impl MissingCauses {
    pub fn emit(&mut self, mut observation: Observation, sink: &Sink) -> Flow {
        match &mut observation {
            Observation::Skipped(skipped) if skipped.cause == SkipCause::Unknown => {
                match Kind::BUILT_IN.iter().find(|kind| kind.plural() == skipped.source) {
                    Some(kind) if self.denied.contains(kind) => {
                        skipped.cause = SkipCause::of_list(*kind, Some(403));
                    }
                    Some(_) => drop(self.lists.insert(skipped.source.clone(), skipped.clone())),
                    None if is_optional(&skipped.source) => skipped.cause = SkipCause::Optional,
                    None => {}
                }
            }
            Observation::Recovered { source } => drop(self.lists.remove(source)),
            Observation::Status(Status::Denied(kind)) => {
                self.denied.insert(*kind);
                if let Some(skipped) = self.lists.remove(kind.plural()) {
                    sink.emit(Observation::Recovered { source: skipped.source.clone() })?;
                    self.emit(Observation::Skipped(skipped), sink)?;
                }
            }
            _ => {}
        }
        sink.emit(observation)
    }
}

/// What a diagnosis asks for beside pods, events and their logs.
fn is_optional(source: &str) -> bool {
    let is_looked_up =
        |id: ObjectRef| matches!(id.kind, Kind::ConfigMap | Kind::Secret | Kind::ServiceAccount);
    source == "access reviews"
        || matches!(source.parse(), Ok(UnreadLogs::Unit { .. }))
        || source.parse().is_ok_and(is_looked_up)
}
