//! What fields other than conditions say about health.

use super::{
    Convention, HealthRule, HealthSignal, Resource,
    ResourceHealth::{self, *},
    RuleSubject,
    words::{self, Tone},
};
use crate::model::Other;

/// How many of a list's messages one signal quotes.
const MOST_MESSAGES: usize = 5;

/// What the description's rules and the phase say.
pub(super) fn phases(resource: Resource) -> Vec<HealthSignal> {
    let (status, description) = (&resource.body.status, resource.description);
    let mut signals: Vec<HealthSignal> = Vec::new();
    for signal in resource.rules().flat_map(|rule| by_rule(resource, rule)) {
        if !signals.iter().any(|it| (&it.name, &it.value) == (&signal.name, &signal.value)) {
            signals.push(signal);
        }
    }
    let phases = [
        ("status.phase", &status.phase),
        ("status.state", &status.state),
        ("status.health", &status.health),
    ];
    for (path, value) in phases.into_iter().filter(|_| description.follows(Convention::Phase)) {
        let health = of_phase(resource, value);
        if health != Unknown && !signals.iter().any(|it| it.name == path) {
            signals.push(HealthSignal::new(health, path, value));
        }
    }
    signals.into_iter().map(|signal| completed(resource, signal)).collect()
}

pub(super) fn suspension(resource: Resource) -> Option<HealthSignal> {
    let Other { spec, kept, .. } = resource.body;
    let switches = [("spec.suspend", spec.suspend), ("spec.paused", spec.paused)];
    let (path, _) = switches.into_iter().find(|(_, is_on)| *is_on)?;
    let signal = HealthSignal { since: kept.spec_written, ..HealthSignal::new(Paused, path, true) };
    resource.description.follows(Convention::Suspension).then_some(signal)
}

/// A field has no message, time or generation of its own, so it gets those of the whole status.
fn completed(resource: Resource, mut signal: HealthSignal) -> HealthSignal {
    let (body, paths) = (resource.body, &resource.description.messages);
    if signal.message.is_empty() {
        signal.message = match paths.is_empty() {
            true => joined([&*body.status.message, &*body.status.error].into_iter()),
            false => joined(paths.iter().flat_map(|path| body.field(path.as_str()))),
        };
    }
    let transitions = body.status.conditions.iter().filter_map(|it| it.last_transition_time);
    let written = body.status.completion_time.or(body.kept.status_written).or(transitions.max());
    signal.since = signal.since.or(written);
    if matches!(signal.health, Failed | Degraded) && resource.is_outdated(resource.generation()) {
        signal.health = Progressing;
    }
    signal
}

fn by_rule(resource: Resource, rule: &HealthRule) -> Vec<HealthSignal> {
    let body = resource.body;
    let name = match &rule.subject {
        RuleSubject::Condition(_) => return Vec::new(),
        RuleSubject::Field(path) => path.as_str(),
        RuleSubject::Label(key) => key,
    };
    let signal = |value: &str| {
        // A rule for any value is about a field that holds an error's text.
        let is_message = rule.values.is_empty() && value.contains(' ');
        let messages = rule.messages.iter().flat_map(|path| body.field(path.as_str()));
        HealthSignal {
            message: joined(is_message.then_some(value).into_iter().chain(messages)),
            since: rule
                .since
                .iter()
                .flat_map(|path| body.field(path.as_str()))
                .find_map(|it| it.parse().ok()),
            ..HealthSignal::new(rule.means, name, if is_message { "set" } else { value })
        }
    };
    body.field(name).filter(|value| rule.matches_value(value)).map(signal).collect()
}

fn of_phase(resource: Resource, phase: &str) -> ResourceHealth {
    match words::tone(phase) {
        Some(Tone::Good) if phase.eq_ignore_ascii_case("running") && resource.is_one_off() => {
            Progressing
        }
        Some(Tone::Good | Tone::Done | Tone::Idle) => Healthy,
        Some(Tone::Busy) => Progressing,
        Some(Tone::Paused) => Paused,
        Some(Tone::Warning | Tone::Lacking) => Degraded,
        Some(Tone::Bad) => Failed,
        None => Unknown,
    }
}

/// These are often left as they were, so they count only where nothing else speaks.
pub(super) fn by_last_resort(resource: Resource) -> Option<HealthSignal> {
    let (Other { spec, status, kept, .. }, description) = (resource.body, resource.description);
    let of = |is_good| if is_good { Healthy } else { Progressing };
    let by_flags = || match status.ready {
        Some(true) => Some(HealthSignal::new(Healthy, "status.ready", true)),
        _ if !status.error.is_empty() => Some(HealthSignal::new(Failed, "status.error", "set")),
        _ if let Some(state) = &kept.failure => {
            // Any other may be about a part of no importance.
            let is_whole = words::is_about_the_whole(&state.path, resource.kind.name())
                && !words::is_partial(&state.text);
            Some(HealthSignal::new(
                if is_whole { Failed } else { Degraded },
                &state.path,
                &state.text,
            ))
        }
        ready => ready.map(|ready| HealthSignal::new(Progressing, "status.ready", ready)),
    };
    let by_count = || {
        let (ready, wanted) = status.ready_replicas.zip(spec.replicas.or(status.replicas))?;
        Some(HealthSignal::new(of(ready >= wanted), "ready", format!("{ready}/{wanted}")))
    };
    let by_flags = description.follows(Convention::Phase).then(by_flags).flatten();
    let signal =
        by_flags.or_else(|| description.follows(Convention::Replicas).then(by_count)?)?;
    Some(completed(resource, signal))
}

fn joined<'a>(messages: impl Iterator<Item = &'a str>) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for message in messages.filter(|it| !it.is_empty()) {
        if kept.len() < MOST_MESSAGES && !kept.contains(&message) {
            kept.push(message);
        }
    }
    kept.join("; ")
}
