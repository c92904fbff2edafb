//! Containers that still hold the variables that a Secret or a ConfigMap had when they started.

use jiff::SignedDuration;

use super::{
    Candidate, Context, Reading, STALE,
    configuration::{is_always_rewritten, is_certain},
    has_stale_variables,
    readers::has_taken_in,
    span, started,
    trouble::Trouble,
};
use crate::{diagnosis::changes::Action, model::*};

/// The other side takes up a new value within this time, if it does so by itself.
const SOON: SignedDuration = SignedDuration::from_mins(10);
/// How programs say that a credential was refused, in lower case.
const REFUSALS: &[&str] = &[
    "password",
    "authenticat",
    "unauthorized",
    "credential",
    "access denied",
    "wrongpass",
    "api key",
    "api_key",
    "invalid token",
    "invalid signature",
    "status 401",
    "status\":401",
    "status=401",
];

/// An old value breaks nothing by itself, so something must show that the other side has moved on.
pub(super) fn candidate(
    context: &Context,
    trouble: &Trouble,
    source: &ObjectRef,
    reading: &Reading,
) -> Option<Candidate> {
    let (workload, changes) = (&trouble.impact.object, context.log.of(source));
    let change = changes.iter().rfind(|it| it.action != Action::Deleted && reading.may_see(it))?;
    let is_stale = |pod: &Object| has_stale_variables(pod, source, change.time);
    if !trouble.hurt.iter().all(|pod| is_stale(pod))
        || !trouble.hurts_most(is_stale)
        || is_always_rewritten(context, source)
    {
        return None;
    }
    let is_soon = trouble.follows(change.time, SOON);
    let refusal = trouble.lines().find(|line| {
        let line = line.text.to_ascii_lowercase();
        REFUSALS.iter().any(|it| line.contains(it))
    });
    // A password is often changed on the server first, so here the edit may come after the errors.
    let is_refused = source.kind == Kind::Secret
        && (refusal.is_some() || trouble.shows(&[Effect::Auth, Effect::Tls]))
        && (is_certain(change)
            || trouble.onset.is_some_and(|it| it.duration_since(change.time).abs() <= SOON));
    let fresh = trouble.well.iter().find(|pod| !is_stale(pod));
    let are_fresh_ones_well = fresh.is_some() && trouble.follows(change.time, SignedDuration::MAX);
    let mut ahead: Vec<_> = trouble.callees(context).into_iter().map(|it| it.workload).collect();
    ahead.retain(|id| {
        context.input.state.pods_of(id).any(|pod| has_taken_in(pod, source, change.time))
    });
    let cannot_connect = trouble.shows(&[Effect::Connection, Effect::Dns]);
    if !(is_refused || are_fresh_ones_well || (is_soon && (cannot_connect || !ahead.is_empty()))) {
        return None;
    }
    let mut candidate = Candidate::new(STALE, change, is_refused || are_fresh_ones_well);
    let (pod, start) = trouble.hurt.iter().find_map(|pod| Some((pod, started(pod)?)))?;
    let text =
        format!("it started {} before that, and takes variables from it", span(start, change.time));
    candidate.evidence.push(Evidence { time: Some(start), ..Evidence::about(&pod.id, text) });
    candidate
        .evidence
        .extend(fresh.map(|it| Evidence::about(&it.id, "it started after that, and is not hurt")));
    candidate.evidence.extend(refusal.filter(|_| is_refused).cloned());
    // The server logs the refusals too.
    candidate.affects.extend(ahead);
    candidate.values =
        vec![("kind", source.kind.name().into()), ("reader", workload.kind_and_name())];
    // Its own evidence outweighs a later change that has only its time.
    if is_refused || are_fresh_ones_well {
        candidate.standing = trouble.onset.unwrap_or(change.time).max(change.time);
    }
    Some(candidate)
}
