//! What conditions say about health.

use super::{
    Convention, HealthSignal, Resource,
    ResourceHealth::{self, *},
    words::{self, Polarity, Tone},
};
use crate::model::{Condition, ConditionSeverity, Time};

/// When one of these is true, the object does its job.
const WORKING: &[&str] = &["Ready", "Available", "Healthy"];
/// With those, these speak for the whole object. Any other condition is about a part of it.
const SUMMARIES: &[&str] = &[
    "Accepted",
    "Admitted",
    "Established",
    "Programmed",
    "Reconciled",
    "ResolvedRefs",
    "Succeeded",
    "Synced",
    "Valid",
    "Degraded",
    "Denied",
    "Error",
    "Errored",
    "Failed",
    "Failing",
    "Failure",
    "Invalid",
    "Irreconcilable",
    "NotReady",
    "Stalled",
    "Terminal",
    "Unhealthy",
];

impl Condition {
    /// Whether its status is the one to look into. Never, if its polarity is unknown.
    pub fn is_troubled(&self) -> bool {
        match words::polarity(&self.kind) {
            Some(Polarity::Good) => !self.is_true(),
            Some(Polarity::Bad | Polarity::Warns) => self.is_true(),
            Some(Polarity::Busy) => self.has_given_up(),
            Some(Polarity::Paused) | None => false,
        }
    }

    pub(super) fn generation(&self) -> Option<i64> {
        (self.observed_generation > 0).then_some(self.observed_generation.into())
    }

    fn is_false(&self) -> bool {
        self.status == "False"
    }

    /// As `Progressing=False ProgressDeadlineExceeded` has.
    fn has_given_up(&self) -> bool {
        self.is_false() && self.names_failure()
    }

    /// `Progressing=True NewReplicaSetAvailable` is at rest.
    fn is_busy(&self) -> bool {
        self.is_true()
            && words::polarity(&self.kind) == Some(Polarity::Busy)
            && !matches!(words::tone(&self.reason), Some(Tone::Good | Tone::Done))
    }

    fn names_failure(&self) -> bool {
        words::tone(&self.reason) == Some(Tone::Bad)
    }

    fn says_off(&self) -> bool {
        self.is_true() && words::is_off(words::bare_type(&self.kind)) && !self.names_failure()
    }

    fn is_merely_not_ready(&self) -> bool {
        let last_word = words::words(&self.kind).last().unwrap_or_default();
        let names_no_failure = match self.reason.is_empty() {
            true => words::tone(&self.message) != Some(Tone::Bad),
            false => words::is_only_a_lack(&self.reason),
        };
        words::is_one_of(last_word, WORKING)
            && self.severity != ConditionSeverity::Error
            && names_no_failure
    }

    /// Rancher sets `Waiting` and `Pending` to true, without a word, once those steps are over.
    fn is_passed_step(&self) -> bool {
        self.is_one_of(&["Pending", "Waiting"]) && self.reason.is_empty() && self.message.is_empty()
    }

    fn is_one_of(&self, types: &[&str]) -> bool {
        words::is_one_of(words::bare_type(&self.kind), types)
    }

    fn is_summary(&self) -> bool {
        self.is_one_of(WORKING) || self.is_one_of(SUMMARIES)
    }
}

/// What the other conditions add to the meaning of one.
struct Context {
    is_working: bool,
    working_since: Option<Time>,
    is_busy: bool,
    is_scaled_to_zero: bool,
    /// Stopped on purpose, so its parts are down too.
    is_off: bool,
    /// A summary is neither good nor absent, so the parts may say why.
    is_unsettled: bool,
    has_summary: bool,
}

/// Summaries come before parts. `is_busy` is whether the phase says that work is under way.
pub(super) fn signals(resource: Resource, is_busy: bool) -> Vec<HealthSignal> {
    let (all, description) = (&resource.body.status.conditions, resource.description);
    let status = &resource.body.status;
    let working = || all.iter().filter(|it| it.is_one_of(WORKING));
    let summaries = || all.iter().filter(|it| it.is_summary());
    let context = Context {
        is_working: working().next().is_some() && working().all(Condition::is_true),
        working_since: working().filter_map(|it| it.last_transition_time).max(),
        is_busy: is_busy || all.iter().any(Condition::is_busy),
        is_scaled_to_zero: resource.body.spec.replicas == Some(0),
        is_off: all.iter().any(Condition::says_off)
            || description.follows(Convention::Phase)
                && (words::is_off(&status.phase) || words::is_off(&status.state)),
        is_unsettled: summaries().any(Condition::is_troubled),
        has_summary: summaries().next().is_some(),
    };
    let mut conditions: Vec<_> = all.iter().collect();
    conditions.sort_by_key(|it| (!it.is_one_of(WORKING), !it.is_summary()));
    let signal = |condition: &Condition| {
        let by_rule = resource.rules().find(|rule| rule.matches_condition(condition));
        let health = match by_rule {
            Some(rule) => rule.means,
            None if description.follows(Convention::Conditions) => meaning(condition, &context),
            None => Unknown,
        };
        let generation = condition.generation().or(resource.generation());
        let is_outdated = matches!(health, Degraded | Failed) && resource.is_outdated(generation);
        // An outdated failure is worth quoting while the whole status is stale. Otherwise it is left
        // over, as from a parent that a route no longer has.
        let is_left_over = is_outdated && !resource.is_outdated(resource.generation());
        (health != Unknown && !is_left_over).then(|| HealthSignal {
            reason: condition.reason.clone(),
            message: condition.message.clone(),
            since: condition.last_transition_time,
            may_be_starting: condition.is_merely_not_ready()
                && by_rule.is_none_or(|rule| rule.reasons.is_empty()),
            ..HealthSignal::new(
                if is_outdated { Progressing } else { health },
                &condition.kind,
                &condition.status,
            )
        })
    };
    conditions.into_iter().filter_map(signal).collect()
}

fn meaning(condition: &Condition, context: &Context) -> ResourceHealth {
    let part_failed = if context.is_working { Degraded } else { Failed };
    let health = match words::polarity(&condition.kind) {
        Some(Polarity::Paused) if condition.is_true() => Paused,
        _ if context.is_off && !condition.is_summary() => Unknown,
        Some(Polarity::Good) if condition.is_summary() => of_summary(condition, context),
        Some(Polarity::Good) => of_part(condition, context, part_failed),
        Some(Polarity::Bad) if condition.is_true() => {
            // Some controllers never take a failure back, and only add that all is well again.
            let times = condition.last_transition_time.zip(context.working_since);
            let is_overtaken = context.is_working && times.is_some_and(|(bad, good)| bad < good);
            match words::tone(&condition.reason) {
                _ if context.is_off && condition.is_merely_not_ready() => Healthy,
                Some(Tone::Busy) if condition.is_one_of(&["NotReady"]) => Progressing,
                _ if condition.is_summary() && !is_overtaken => Failed,
                _ => part_failed,
            }
        }
        Some(Polarity::Busy) if condition.has_given_up() => part_failed,
        Some(Polarity::Busy) if context.is_working && condition.is_passed_step() => Unknown,
        Some(Polarity::Busy) if condition.is_busy() => Progressing,
        _ => Unknown,
    };
    match (health, condition.severity) {
        (Failed | Degraded, ConditionSeverity::Info) if condition.is_summary() => Progressing,
        (Failed | Degraded | Progressing, ConditionSeverity::Info) if !condition.is_summary() => {
            Unknown
        }
        (Failed, ConditionSeverity::Warning) => Degraded,
        _ => health,
    }
}

fn of_summary(condition: &Condition, context: &Context) -> ResourceHealth {
    match words::tone(&condition.reason) {
        _ if condition.is_true() => Healthy,
        Some(Tone::Paused) => Paused,
        _ if context.is_off && (!condition.names_failure() || condition.is_merely_not_ready()) => {
            Healthy
        }
        _ if !condition.is_false() => Progressing,
        _ if condition.severity == ConditionSeverity::Error => Failed,
        Some(Tone::Bad) => Failed,
        Some(Tone::Idle) => Healthy,
        _ if context.is_scaled_to_zero => Healthy,
        Some(Tone::Busy) => Progressing,
        _ if context.is_busy => Progressing,
        _ => Failed,
    }
}

/// Many parts are false on a healthy object: a feature is off, or a step has not been needed.
fn of_part(condition: &Condition, context: &Context, failed: ResourceHealth) -> ResourceHealth {
    let last_word = words::words(&condition.kind).last().unwrap_or_default();
    let is_vital = words::is_one_of(last_word, &["Ready", "Healthy"]);
    match words::tone(&condition.reason) {
        _ if condition.is_true() && (is_vital || condition.is_one_of(&["Complete"])) => Healthy,
        _ if condition.is_true() => Unknown,
        Some(Tone::Bad) if condition.is_false() => failed,
        Some(Tone::Idle) => Unknown,
        _ if context.is_scaled_to_zero || context.is_working => Unknown,
        _ if context.is_unsettled && !condition.message.is_empty() => Progressing,
        _ if !context.has_summary && is_vital => Progressing,
        _ => Unknown,
    }
}
