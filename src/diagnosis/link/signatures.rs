//! Links that follow from what two signatures mean, where their findings meet.

use super::{Located, Reason, same_line};
use crate::{
    diagnosis::{assessment::Source, unrecognized, wording},
    model::*,
    signature::Signature,
};

pub(super) fn reason(cause: &Located, effect: &Located) -> Option<Reason> {
    if ends_program(effect, cause) {
        return None;
    }
    declared(cause, effect)
        .or_else(|| refined(cause, effect))
        .or_else(|| same_line::reason(cause, effect))
        .or_else(|| implied(cause, effect))
}

/// A probe fails because the program has exited by itself, and not the other way round.
fn ends_program(message: &Located, probe: &Located) -> bool {
    message.signature.fatal
        && message.signature.role == Role::Cause
        && message.finding.witness == Witness::ContainerLog
        && message.finding.is_alarm()
        && probe.signature.effect == Effect::Unready
        && probe.finding.evidence.iter().any(|line| wording::is_failed_probe(&line.text))
        && !probe.signature.is_comparison()
        && probe.finding.subject.pod().is_some()
        && probe.finding.subject.pod() == message.finding.subject.pod()
}

/// A link that the cause's signature states.
fn declared(cause: &Located, effect: &Located) -> Option<Reason> {
    let kind = effect.signature.effect;
    // A specific cause is not explained away by its kind alone, unless all it says is that something else didn't answer.
    let is_by_kind = effect.is_vague()
        || (matches!(kind, Effect::Dns | Effect::Connection | Effect::ApiDown)
            && kind != cause.signature.effect);
    let is_strong_enough = cause.finding.severity >= Severity::Error
        || effect.finding.severity < Severity::Error
        || effect.is_vague();
    let names_it =
        |name: &str| name == effect.finding.id || (is_by_kind && name.parse() == Ok(kind));
    let mut entries =
        cause.signature.explains.entries().filter(|&(_, name)| is_strong_enough && names_it(name));
    entries.find_map(|(reach, _)| cause.meets(effect, reach)).map(Reason::KnownEffect)
}

/// What gives way on the same line also folds under it on the lines around.
fn refined(cause: &Located, effect: &Located) -> Option<Reason> {
    let is_exacter = cause.signature.role == Role::Cause
        && !cause.signature.generic
        && !effect.signature.generic
        && cause.finding.severity >= effect.finding.severity
        && cause.signature.supersedes.contains(&effect.finding.id);
    is_exacter.then(|| cause.meets(effect, Scope::Workload))?.map(Reason::MoreExact)
}

/// A symptom beside a cause that could have led to it.
fn implied(cause: &Located, effect: &Located) -> Option<Reason> {
    if cause.signature.role != Role::Cause || same_line::is_stray_guess(cause, effect) {
        return None;
    }
    // A comparison tells why, where a message with the same effect tells only what.
    let is_refined =
        cause.signature.is_comparison() && !cause.signature.generic && effect.signature.generic;
    let gives_way = effect.signature.is_last_resort()
        && cause.finding.is_alarm()
        && cause.finding.id != unrecognized::ID
        && cause.assessment.source != Source::Deviation
        && declared(effect, cause).is_none();
    let is_symptom = effect.signature.role == Role::Symptom
        || effect.finding.id == unrecognized::ID
        || ends_program(cause, effect)
        || gives_way;
    // Whatever a program's work is, it goes undone when the program can't run.
    let is_its_pod = gives_way
        && effect.finding.subject.pod().is_some()
        && effect.finding.subject.pod() == cause.finding.subject.pod();
    let can_follow = is_its_pod || could_follow(cause.signature, effect.signature.effect);
    if !(is_symptom || is_refined) || !can_follow {
        return None;
    }
    let is_wide =
        cause.finding.severity >= Severity::Error && cause.finding.scope != Scope::Workload;
    // A node's fault stops pods from starting, but one that starts and then crashes has reasons of its own.
    let is_own_fault =
        matches!(effect.signature.effect, Effect::Crash | Effect::AppError | Effect::Image)
            && effect.signature.effect != cause.signature.effect;
    let reach = if is_wide && !is_own_fault { cause.finding.scope } else { Scope::Workload };
    // Where the objects are known, the ties say whom a fault of the cluster has hurt.
    let reach = if reach == Scope::Cluster && effect.assessment.is_placed {
        Scope::Workload
    } else {
        reach
    };
    cause.meets(effect, reach).map(Reason::CanFollow)
}

fn could_follow(cause: &Signature, effect: Effect) -> bool {
    use Effect::*;
    let follows: &[Effect] = match cause.effect {
        None => &[],
        Scheduling | Image | Admission | Eviction => &[Unready, Routing, Controller],
        Sandbox => &[Unready, Routing, Controller, Teardown, NodeDown],
        Volume => &[Unready, Routing, Controller, Scheduling, ContainerStart, Teardown],
        Teardown => &[Sandbox, Volume],
        ContainerStart | Crash | Unready | AppError | Routing | Controller | Dns | Connection => {
            &[Crash, Unready, Routing, Controller, AppError]
        }
        Auth | Tls | ApiDown | Etcd => &[
            Crash,
            Unready,
            Routing,
            Controller,
            AppError,
            ApiDown,
            Connection,
            NodeDown,
            KubeletExit,
        ],
        NodeDown | KubeletExit | RuntimeDown | Resources => &[
            Crash,
            Unready,
            Routing,
            Controller,
            NodeDown,
            KubeletExit,
            RuntimeDown,
            Sandbox,
            ContainerStart,
            Teardown,
            Eviction,
            ApiDown,
        ],
    };
    effect == cause.effect
        || follows.contains(&effect)
        || (cause.fatal && matches!(effect, Crash | Unready))
}
