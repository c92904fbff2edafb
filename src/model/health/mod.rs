//! The health of an object of any kind: by the API conventions, and by the kind's description where
//! it departs from them. `docs/kinds.md` states the rules. Nothing here depends on the time.

mod conditions;
mod description;
mod field_path;
mod fields;
mod words;

use std::cmp::Reverse;

pub use description::*;
pub use field_path::FieldPath;
use jiff::SignedDuration;
use serde::Deserialize;
pub(super) use words::{is_about_the_past, is_about_the_whole, is_failed_state};

use super::{Body, Kind, Meta, Object, ObjectRef, Other, Time, one_line};

/// A status that was written this long after the spec was written in answer to it.
const ANSWER_DELAY: SignedDuration = SignedDuration::from_secs(30);

/// Where a status says several things, the one that is later in this list counts.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ResourceHealth {
    /// The status says nothing that can be read.
    #[default]
    Unknown,
    Healthy,
    Progressing,
    /// The status is about an earlier spec.
    Stale,
    /// Something is wrong, and it still does its job.
    Degraded,
    Failed,
    Paused,
    /// Out of use, like a replaced revision, so the rest of its status no longer matters.
    Inactive,
    /// Deleted, and held by a finalizer.
    Deleting,
}

impl ResourceHealth {
    pub fn needs_attention(self) -> bool {
        !matches!(self, Self::Unknown | Self::Healthy | Self::Inactive)
    }
}

/// One thing that an object says about its health.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HealthSignal {
    pub health: ResourceHealth,
    /// The condition's type, or the field's path.
    pub name: String,
    pub value: String,
    pub reason: String,
    /// The controller's own words.
    pub message: String,
    pub since: Option<Time>,
    /// It says only that the object is not ready, as a new one would.
    pub may_be_starting: bool,
}

impl HealthSignal {
    fn new(health: ResourceHealth, name: &str, value: impl ToString) -> Self {
        Self { health, name: name.to_owned(), value: value.to_string(), ..Self::default() }
    }

    /// `Ready=False`, or `phase=Failed`.
    pub fn state(&self) -> String {
        format!("{}={}", self.name.strip_prefix("status.").unwrap_or(&self.name), self.value)
    }

    /// `Ready=False REASON: MESSAGE`, which is how signatures expect a status.
    pub fn line(&self) -> String {
        let head = format!("{} {}", self.state(), self.reason).trim_end().to_owned();
        if self.message.is_empty() { head } else { format!("{head}: {}", one_line(&self.message)) }
    }
}

/// What health is read from.
#[derive(Clone, Copy)]
pub(super) struct Resource<'a> {
    kind: Kind,
    meta: &'a Meta,
    body: &'a Other,
    description: &'static KindDescription,
}

impl<'a> Resource<'a> {
    pub(super) fn new(kind: Kind, meta: &'a Meta, body: &'a Other) -> Self {
        Self { kind, meta, body, description: kind.description() }
    }

    fn rules(self) -> impl Iterator<Item = &'static HealthRule> {
        self.description.rules.iter().filter(move |rule| !rule.is_set_aside(self.body))
    }

    /// The weightiest first.
    pub(super) fn signals(self) -> Vec<HealthSignal> {
        let phases = fields::phases(self);
        let is_busy = phases.iter().any(|it| it.health == ResourceHealth::Progressing);
        let mut signals = conditions::signals(self, is_busy);
        signals.extend(phases);
        if signals.is_empty() {
            signals.extend(fields::by_last_resort(self));
        }
        signals.extend(fields::suspension(self));
        for signal in signals.iter_mut().filter(|it| it.health == ResourceHealth::Failed) {
            if self.description.never_fails {
                signal.health = ResourceHealth::Degraded;
            }
        }
        signals.extend(self.staleness());
        signals.extend(self.deletion());
        signals.sort_by_key(|signal| Reverse(signal.health));
        signals
    }

    /// Whether what was written at that generation, or with none, is about an earlier spec.
    fn is_outdated(self, observed: Option<i64>) -> bool {
        let Other { status, kept, .. } = self.body;
        // Some controllers record a generation only once they have succeeded with it.
        let has_answered = kept.spec_written.zip(kept.status_written);
        let has_answered =
            has_answered.is_some_and(|(spec, status)| status.duration_since(spec) > ANSWER_DELAY);
        let is_behind = |observed| observed < self.meta.generation;
        self.description.follows(Convention::Generation)
            && match observed.max(status.observed_generation) {
                Some(latest) => is_behind(latest) && (observed.is_some() || !has_answered),
                None => false,
            }
            && !self.is_one_off()
    }

    /// The latest that any condition is about.
    fn generation(self) -> Option<i64> {
        self.body.status.conditions.iter().filter_map(|it| it.generation()).max()
    }

    fn staleness(self) -> Option<HealthSignal> {
        let observed = self.generation().max(self.body.status.observed_generation)?;
        self.is_outdated(self.generation()).then(|| HealthSignal {
            reason: format!("generation={}", self.meta.generation),
            since: self.body.kept.spec_written,
            ..HealthSignal::new(ResourceHealth::Stale, "status.observedGeneration", observed)
        })
    }

    fn deletion(self) -> Option<HealthSignal> {
        let Meta { deletion_timestamp, finalizers, .. } = self.meta;
        (deletion_timestamp.is_some() && !finalizers.is_empty()).then(|| HealthSignal {
            since: *deletion_timestamp,
            ..HealthSignal::new(ResourceHealth::Deleting, "finalizers", finalizers.join(","))
        })
    }

    /// Whether it runs once and then stays as a record, as a backup does.
    fn is_one_off(self) -> bool {
        const RUNS: &[&str] = &[
            "Backup",
            "Build",
            "Experiment",
            "Job",
            "Migration",
            "Operation",
            "Restore",
            "Run",
            "Snapshot",
            "Workflow",
        ];
        const REPEATS: &[&str] = &["Cron", "Scaled", "Scheduled"];
        self.description.one_off.unwrap_or_else(|| {
            let (name, status) = (self.kind.name(), &self.body.status);
            let has = |types: &[&str]| {
                status.conditions.iter().any(|it| words::is_one_of(&it.kind, types))
            };
            let ends = status.completion_time.is_some() || has(&["Succeeded", "Complete"]);
            let is_named_so = words::words(name).last().is_some_and(|it| RUNS.contains(&it));
            !words::words(name).any(|word| REPEATS.contains(&word))
                && (is_named_so || (ends && !has(&["Ready", "Available"])))
        })
    }
}

impl Object {
    fn resource(&self) -> Option<Resource<'_>> {
        match &self.body {
            Body::Other(body) if !self.id.kind.is_built_in() => {
                Some(Resource::new(self.id.kind, &self.meta, body))
            }
            _ => None,
        }
    }

    /// `Unknown` for the built-in kinds, which have checks of their own.
    pub fn resource_health(&self) -> ResourceHealth {
        self.resource().map(|it| it.body.health).unwrap_or_default()
    }

    /// What needs attention, the weightiest first.
    pub fn health_signals(&self) -> Vec<HealthSignal> {
        let mut signals = self.resource().map(Resource::signals).unwrap_or_default();
        signals.retain(|signal| signal.health.needs_attention());
        signals
    }

    /// The objects that a custom resource's spec refers to, as its description says.
    pub fn uses(&self) -> &[ObjectRef] {
        self.resource().map_or(&[], |it| &it.body.kept.uses)
    }

    pub fn applies_to(&self, namespace: &str) -> bool {
        self.resource().is_some_and(|it| it.body.kept.applies_to.iter().any(|it| it == namespace))
    }

    pub fn is_one_off(&self) -> bool {
        self.resource().is_some_and(Resource::is_one_off)
    }
}

#[cfg(test)]
mod tests;
