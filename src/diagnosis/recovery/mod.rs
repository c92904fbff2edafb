//! Judges whether a suspect still stands. Only later evidence of health resolves one, never silence.

mod access;
mod missing;
mod pods;

use jiff::SignedDuration;

use super::{
    DiagnosisInput, own_pod,
    suspect::{Basis, Suspect},
};
use crate::model::*;
pub(super) use access::review_wanted;
pub(super) use missing::MISSING;

/// How long something must be seen healthy without the message before the message counts as past.
const QUIET: SignedDuration = SignedDuration::from_mins(5);
/// After this, a failure that was survived is only a warning.
pub(super) const STALE: SignedDuration = SignedDuration::from_hours(1);
/// The API's times are whole seconds, and a node's clock is not quite the server's.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

const LATER_RUN_DIFFERS: &str = "a later run ended without it";

pub(super) fn judge(input: DiagnosisInput, suspect: &mut Suspect) {
    if matches!(suspect.basis, Basis::Connection { .. }) {
        // What is a hiccup in another program's log here means that nothing could be read.
        suspect.severity = suspect.severity.max(Severity::Error);
    }
    suspect.time_to_failure = own_pod::time_to_failure(input, suspect);
    suspect.recovery = recovery(input, suspect);
}

/// Of one finding's suspects: if the latest run has the fault too, the earlier runs are the same outage.
pub(super) fn rejoin_earlier_runs(suspects: &mut [Suspect]) {
    if suspects.iter().any(Suspect::is_active) {
        for suspect in suspects {
            suspect.recovery.take_if(|reason| reason == LATER_RUN_DIFFERS);
        }
    }
}

fn recovery(input: DiagnosisInput, suspect: &Suspect) -> Option<String> {
    match &suspect.basis {
        Basis::Status | Basis::Comparison | Basis::Deviation | Basis::Change => return None,
        Basis::Connection { is_latest: false } => {
            return Some("later tries ended differently".into());
        }
        Basis::Connection { .. } => {
            return input.is_connected.then(|| "the server answers again".into());
        }
        Basis::Log(log) if log.is_cleared => {
            return Some("a later line shows that it recovered".into());
        }
        _ => {}
    }
    if access::is_allowed_now(input, suspect) {
        return Some("the API now allows it".into());
    }
    if let Some(id) = missing::created_since(input, suspect) {
        return Some(format!("{} exists now", id.kind_and_name()));
    }
    if suspect.signature.lingers && !input.is_older(suspect.last, None, STALE) {
        return None;
    }
    let node = suspect.subject.node.as_deref().map(ObjectRef::node);
    // A pod's events repeat its node's fault, and a pod that was never unready can't show that it is over.
    let ready = node.as_ref().and_then(|id| input.state.get(id)?.condition("Ready"));
    if suspect.signature.scope == Scope::Node
        && matches!(suspect.basis, Basis::Event)
        && ready
            .is_some_and(|ready| ready.is_true() && is_after(ready.last_transition_time, suspect))
    {
        return Some("its node has become ready since".into());
    }
    let id = suspect.subject.object.as_ref().or(node.as_ref())?;
    match input.state.get(id) {
        _ if id.kind == Kind::Pod => pods::recovery(input, suspect, id),
        Some(object) => is_sound(input, suspect, object)
            .then(|| format!("{} is healthy now", id.kind_and_name())),
        None => (suspect.subject.object.is_some() && input.state.is_absent(id))
            .then(|| format!("{} is gone", id.kind_and_name())),
    }
}

fn is_after(time: Option<Time>, suspect: &Suspect) -> bool {
    time.zip(suspect.last).is_some_and(|(time, last)| last.duration_since(time) < SLACK)
}

fn is_sound(input: DiagnosisInput, suspect: &Suspect, object: &Object) -> bool {
    let is_quiet = input.is_older(suspect.last, None, QUIET);
    let turned_good = |kind| {
        object.condition(kind).is_some_and(|it| {
            it.is_true() && (is_quiet || is_after(it.last_transition_time, suspect))
        })
    };
    match &object.body {
        Body::Claim(claim) => {
            claim.status.phase == "Bound"
                && (is_quiet || suspect.signature.effect == Effect::Volume)
        }
        Body::Service(service) => !service.status.load_balancer.ingress.is_empty() && is_quiet,
        Body::Ingress(ingress) => !ingress.status.load_balancer.ingress.is_empty() && is_quiet,
        Body::Workload(workload) if !matches!(object.id.kind, Kind::Job | Kind::CronJob) => {
            let (status, wanted) =
                (&workload.status, workload.spec.replicas.unwrap_or(workload.status.replicas));
            // A DaemonSet that wants no pods, or text that doesn't give the numbers, proves nothing.
            (wanted > 0 || workload.spec.replicas.is_some())
                && status.ready_replicas >= wanted
                && status.replicas <= wanted
        }
        _ if object.resource_health().needs_attention() => false,
        _ if object.resource_health() != ResourceHealth::Unknown && is_quiet => true,
        _ => ["Ready", "Available", "Complete", "ScalingActive"].into_iter().any(turned_good),
    }
}
