//! The impacts that a comparison of objects shows by itself: a Service that leads nowhere hurts
//! whoever calls it, though no pod fails.

use super::{Impacts, full_name};
use crate::{
    diagnosis::suspect::{Basis, Suspect},
    model::*,
};

pub(in crate::diagnosis) fn shown_by_comparisons(
    known: &Impacts,
    suspects: &[Suspect],
    is_serving: impl Fn(&ObjectRef) -> bool,
) -> Vec<Impact> {
    // What its callers do their work without, such as a trace collector, is optional.
    let is_optional = |suspect: &&Suspect| {
        let own = suspect.subject.workload.iter().filter(|_| suspect.subject.pod().is_some());
        let mut callers =
            own.chain(suspect.affects.iter().filter(|it| it.kind.is_workload())).peekable();
        matches!(suspect.signature.effect, Effect::Routing | Effect::Dns | Effect::Connection)
            && callers.peek().is_some()
            && callers.all(|it| is_serving(it) && known.on(it).next().is_none())
    };
    suspects.iter().filter(|it| !is_optional(it)).filter_map(|suspect| of(known, suspect)).collect()
}

fn of(known: &Impacts, suspect: &Suspect) -> Option<Impact> {
    let subject = suspect.subject.object.as_ref()?;
    let is_custom = !subject.kind.is_built_in();
    if !(matches!(suspect.basis, Basis::Comparison)
        || (is_custom && matches!(suspect.basis, Basis::Status)))
    {
        return None;
    }
    let is_error = suspect.severity >= Severity::Error;
    let is_hurt = |id: &ObjectRef| known.on(id).next().is_some();
    let concerned = || [subject].into_iter().chain(&suspect.affects);
    let entry = concerned().find(|it| matches!(it.kind, Kind::Service | Kind::Ingress));
    let own = suspect.subject.workload.as_ref().unwrap_or(subject);
    let held_up = |kind, text| (kind, own, Extent::HeldUp, text);
    let (kind, object, extent, text) = match (suspect.signature.effect, subject.kind) {
        _ if suspect.severity == Severity::Info => return None,
        (Effect::Teardown, Kind::PodDisruptionBudget) => {
            held_up(ImpactKind::Blocked, "blocks a drain")
        }
        (Effect::Teardown, _) => {
            (ImpactKind::Blocked, subject, Extent::HeldUp, "can't finish being deleted")
        }
        (Effect::Controller, Kind::CronJob) => {
            held_up(ImpactKind::MissedSchedule, "has missed a run")
        }
        (Effect::Routing, Kind::Service) if suspect.affects.iter().any(is_hurt) => {
            (ImpactKind::Unreachable, subject, Extent::Total, "can't be reached")
        }
        _ if !is_error => return None,
        _ if is_custom => {
            held_up(ImpactKind::NotReconciled, "is not in the state that it asks for")
        }
        (Effect::Scheduling | Effect::Controller, Kind::Lease | Kind::Pod)
            if suspect.signature.severity == Severity::Critical =>
        {
            (ImpactKind::ControlPlaneDown, subject, Extent::Total, "is not doing its work")
        }
        (Effect::Controller, Kind::APIService) => {
            (ImpactKind::Unreachable, subject, Extent::Partial, "does not answer")
        }
        (Effect::Admission, _) if suspect.signature.scope == Scope::Cluster => {
            let is_webhook = |it: &&ObjectRef| {
                matches!(
                    it.kind,
                    Kind::MutatingWebhookConfiguration | Kind::ValidatingWebhookConfiguration
                )
            };
            (
                ImpactKind::Unreachable,
                concerned().find(is_webhook)?,
                Extent::Partial,
                "fails the requests that it checks",
            )
        }
        (Effect::Routing | Effect::Dns | Effect::Connection, _) => match entry {
            Some(entry) => (ImpactKind::Unreachable, entry, Extent::Total, "can't be reached"),
            None if concerned().chain([own]).any(is_hurt) => return None,
            None => {
                (ImpactKind::Unreachable, own, Extent::Partial, "has calls that don't get through")
            }
        },
        _ if concerned().chain([own]).any(is_hurt) => return None,
        (Effect::AppError, Kind::Pod)
            if suspect.evidence.iter().any(|line| line.place.is_some()) =>
        {
            (ImpactKind::FailingWork, own, Extent::Partial, "logs failures that its settings cause")
        }
        (_, Kind::Pod | Kind::Node) => return None,
        _ => held_up(ImpactKind::NotReconciled, "is not in the state that it asks for"),
    };
    let text = format!("{} {text}", full_name(object));
    Some(Impact {
        kind,
        object: object.clone(),
        since: suspect.first,
        text,
        extent,
        pods: Vec::new(),
    })
}
