//! How much a resource's state matters, given how long it has lasted.

use std::cmp::Reverse;

use jiff::SignedDuration;

use super::{DiagnosisInput, chains::Troubled};
use crate::{model::*, signature::Signature};

/// How long progress may take, unless the kind's description says.
const PATIENCE: SignedDuration = SignedDuration::from_mins(15);
const PATIENCE_WITH_RUNS: SignedDuration = SignedDuration::from_hours(4);
/// How long a controller may take to see a change, or to let a deleted object go.
const REACTION: SignedDuration = SignedDuration::from_mins(5);
/// A failed run stays on record for good. It is an error this long, and then a warning for a while.
const RUN_IS_NEWS: SignedDuration = SignedDuration::from_hours(1);
const RUN_IS_RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// How long a new object may take to become ready.
const START: SignedDuration = SignedDuration::from_mins(10);

/// The object's signals, the weightiest first. Not being ready yet is progress while it is new.
pub(super) fn signals(input: DiagnosisInput, object: &Object) -> Vec<HealthSignal> {
    let (mut signals, created) = (object.health_signals(), object.meta.creation_timestamp);
    if created.is_some() && !input.is_older(created, None, START) {
        for signal in signals.iter_mut().filter(|it| it.may_be_starting) {
            if matches!(signal.health, ResourceHealth::Failed | ResourceHealth::Degraded) {
                signal.health = ResourceHealth::Progressing;
            }
        }
        signals.sort_by_key(|signal| Reverse(signal.health));
    }
    signals
}

/// `lineage` is the object and its owners.
pub(super) fn of(
    input: DiagnosisInput,
    lineage: &[&Object],
    signals: &[HealthSignal],
) -> Option<Severity> {
    let (object, signal) = (*lineage.first()?, signals.first()?);
    // Whoever brings a file wants to hear what is in it. On a cluster, this is everyday.
    let everyday = (!input.is_live).then_some(Severity::Info);
    let since = signal.since.or(object.meta.creation_timestamp);
    let has_lasted = |span| input.is_older(since, None, span);
    let warning_after = |span| if has_lasted(span) { Some(Severity::Warning) } else { everyday };
    let is_run = lineage.iter().any(|it| it.is_one_off());
    let has_healthy_owner =
        || lineage.iter().any(|it| it.resource_health() == ResourceHealth::Healthy);
    match signal.health {
        ResourceHealth::Deleting => has_lasted(REACTION).then_some(Severity::Warning),
        _ if is_run && has_lasted(RUN_IS_RECENT) && signal.health > ResourceHealth::Progressing => {
            everyday
        }
        ResourceHealth::Failed if is_run && (has_lasted(RUN_IS_NEWS) || has_healthy_owner()) => {
            Some(Severity::Warning)
        }
        ResourceHealth::Failed => Some(Severity::Error),
        ResourceHealth::Degraded | ResourceHealth::Paused => Some(Severity::Warning),
        ResourceHealth::Stale => warning_after(REACTION),
        ResourceHealth::Progressing => {
            let usual = if is_run { PATIENCE_WITH_RUNS } else { PATIENCE };
            warning_after(object.id.kind.description().patience.unwrap_or(usual))
        }
        ResourceHealth::Unknown | ResourceHealth::Healthy | ResourceHealth::Inactive => None,
    }
}

/// The most that a signature's match on one of the resource's messages may be.
pub(super) fn of_match(
    input: DiagnosisInput,
    member: &Troubled,
    signature: &Signature,
) -> Option<Severity> {
    // Many controllers never give up, so a known cause in a message is the only sign of failure.
    let may_be_retrying = member.health() == ResourceHealth::Progressing
        && !member.object.id.kind.description().never_fails;
    if !may_be_retrying || signature.generic || signature.transient {
        return member.severity;
    }
    let is_early = input.is_live && member.severity.is_none();
    Some(if is_early { Severity::Warning } else { Severity::Error })
}
