//! Judges whether a sighting still stands. Only later evidence of health resolves one, never silence.

mod access;
mod missing;
mod pods;

use jiff::SignedDuration;

use super::{
    Scene, own_pod,
    sighting::{Basis, Sighting},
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

pub(super) fn judge(scene: Scene, sighting: &mut Sighting) {
    if matches!(sighting.basis, Basis::Connection { .. }) {
        // What is a hiccup in another program's log here means that nothing could be read.
        sighting.severity = sighting.severity.max(Severity::Error);
    }
    sighting.time_to_failure = own_pod::time_to_failure(scene, sighting);
    sighting.recovery = recovery(scene, sighting);
}

/// Of one finding's sightings: if the latest run has the fault too, the earlier runs are the same outage.
pub(super) fn rejoin_earlier_runs(sightings: &mut [Sighting]) {
    if sightings.iter().any(Sighting::is_active) {
        for sighting in sightings {
            sighting.recovery.take_if(|reason| reason == LATER_RUN_DIFFERS);
        }
    }
}

fn recovery(scene: Scene, sighting: &Sighting) -> Option<String> {
    match &sighting.basis {
        Basis::Status | Basis::Comparison => return None,
        Basis::Connection { is_latest: false } => {
            return Some("later tries ended differently".into());
        }
        Basis::Connection { .. } => {
            return scene.is_connected.then(|| "the server answers again".into());
        }
        Basis::Log(log) if log.is_cleared => {
            return Some("a later line shows that it recovered".into());
        }
        _ => {}
    }
    if access::is_allowed_now(scene, sighting) {
        return Some("the API now allows it".into());
    }
    if let Some(id) = missing::created_since(scene, sighting) {
        return Some(format!("{} exists now", id.kind_and_name()));
    }
    if sighting.signature.lingers && !scene.is_older(sighting.last, None, STALE) {
        return None;
    }
    let node = sighting.subject.node.as_deref().map(ObjectRef::node);
    // A pod's events repeat its node's fault, and a pod that was never unready can't show that it is over.
    let ready = node.as_ref().and_then(|id| scene.state.get(id)?.condition("Ready"));
    if sighting.signature.scope == Scope::Node
        && matches!(sighting.basis, Basis::Event)
        && ready
            .is_some_and(|ready| ready.is_true() && is_after(ready.last_transition_time, sighting))
    {
        return Some("its node has become ready since".into());
    }
    let id = sighting.subject.object.as_ref().or(node.as_ref())?;
    match scene.state.get(id) {
        _ if id.kind == Kind::Pod => pods::recovery(scene, sighting, id),
        Some(object) => is_sound(scene, sighting, object)
            .then(|| format!("{} is healthy now", id.kind_and_name())),
        None => (sighting.subject.object.is_some() && scene.state.is_absent(id))
            .then(|| format!("{} is gone", id.kind_and_name())),
    }
}

fn is_after(time: Option<Time>, sighting: &Sighting) -> bool {
    time.zip(sighting.last).is_some_and(|(time, last)| last.duration_since(time) < SLACK)
}

fn is_sound(scene: Scene, sighting: &Sighting, object: &Object) -> bool {
    let is_quiet = scene.is_older(sighting.last, None, QUIET);
    let turned_good = |kind| {
        object.condition(kind).is_some_and(|it| {
            it.is_true() && (is_quiet || is_after(it.last_transition_time, sighting))
        })
    };
    match &object.body {
        Body::Claim(claim) => {
            claim.status.phase == "Bound"
                && (is_quiet || sighting.signature.effect == Effect::Volume)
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
