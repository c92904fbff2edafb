//! Findings about custom resources, from the health that the model reads in their statuses.

mod chains;
mod links;
mod severity;

use std::collections::HashMap;

use super::{
    DiagnosisInput,
    suspect::{Basis, Suspect, subject_of},
    trust,
};
use crate::model::*;
use chains::{Chain, Troubled};
pub(super) use links::link;

const FAILED: &str = "resource-failed";
const DEGRADED: &str = "resource-degraded";
const PROGRESSING: &str = "resource-progressing";
const PAUSED: &str = "resource-paused";
const STALE: &str = "resource-not-reconciled";
const DELETING: &str = "finalizer-blocks-deletion";

/// How many of one object's signals are quoted and matched.
pub(super) const MOST_SIGNALS: usize = 4;

/// Adds one suspect for each chain of troubled resources, and fits those that are about its
/// members to it.
pub(super) fn add<'a>(input: DiagnosisInput<'a>, suspects: &mut Vec<Suspect<'a>>) {
    let chains = chains::find(input);
    let members = chains.iter().flat_map(|chain| chain.members.iter().map(move |it| (chain, it)));
    let members: HashMap<_, _> = members.map(|(chain, it)| (&it.object.id, (chain, it))).collect();
    suspects.retain_mut(|suspect| {
        let id = suspect.subject.object.as_ref().filter(|id| !id.kind.is_built_in());
        let is_from_status = id.is_some() && matches!(suspect.basis, Basis::Status);
        let Some(&(chain, member)) = id.and_then(|id| members.get(id)) else {
            return !is_from_status;
        };
        // Each owner repeats the message from below, and that is one finding.
        if chain.members.len() > 1 {
            suspect.subject.workload = Some(chain.top().object.id.clone());
        }
        !is_from_status || limit(input, member, suspect)
    });
    suspects.extend(chains.iter().filter_map(|chain| of_chain(input, chain)));
}

fn of_chain<'a>(input: DiagnosisInput<'a>, chain: &Chain) -> Option<Suspect<'a>> {
    let (top, worst) = (chain.top(), chain.worst());
    let (severity, signal) = (worst.severity?, worst.signals.first()?);
    let signature = input.catalogue.get(match signal.health {
        ResourceHealth::Failed => FAILED,
        ResourceHealth::Degraded => DEGRADED,
        ResourceHealth::Progressing => PROGRESSING,
        ResourceHealth::Paused => PAUSED,
        ResourceHealth::Stale => STALE,
        ResourceHealth::Deleting => DELETING,
        ResourceHealth::Unknown | ResourceHealth::Healthy | ResourceHealth::Inactive => {
            return None;
        }
    })?;
    let mut state = signal.state();
    if !signal.reason.is_empty() {
        state += &format!(" ({})", signal.reason);
    }
    if worst.object.id != top.object.id {
        state = format!("its {} has {state}", full_name(worst.object));
    }
    let values = [
        ("resource", full_name(top.object)),
        ("state", state),
        ("finalizer", signal.value.clone()),
    ];
    let typed = |(name, text): (&str, String)| {
        let value = Value::checked(&text, *signature.captures.get(name)?, Provenance::Object)?;
        Some((name.to_owned(), value))
    };
    let others = chain.members.iter().filter(|it| it.object.id != worst.object.id);
    let subject = subject_of(input, &top.object.id, None);
    Some(Suspect {
        severity,
        first: signal.since,
        values: values.into_iter().filter_map(typed).collect(),
        evidence: [worst].into_iter().chain(others).flat_map(evidence).collect(),
        affects: chain.members.iter().map(|member| member.object.id.clone()).collect(),
        ..Suspect::new(signature, Basis::Comparison, subject, Witness::Api)
    })
}

fn full_name(object: &Object) -> String {
    format!("{} {}", object.id.kind.name(), object.id.name)
}

fn evidence(member: &Troubled) -> Vec<Evidence> {
    let cite = |signal: &HealthSignal| Evidence {
        time: signal.since,
        ..Evidence::about(&member.object.id, signal.line())
    };
    member.signals.iter().take(MOST_SIGNALS).map(cite).collect()
}

/// A controller's message is about its resource, whatever it quotes, and whoever may write the
/// spec has a say in it. So it proves nothing about a node or the cluster.
/// False if the match is no news.
fn limit(input: DiagnosisInput, member: &Troubled, suspect: &mut Suspect) -> bool {
    let Some(most) = severity::of_match(input, member, suspect.signature) else { return false };
    suspect.severity = suspect.severity.min(most);
    suspect.values.values_mut().for_each(|value| value.provenance = Provenance::Line);
    let namespace = &member.object.id.namespace;
    if !namespace.is_empty() && !is_system_namespace(namespace) {
        suspect.trust = Trust::Namespace(namespace.clone());
    }
    if suspect.scope != Scope::Workload {
        trust::confine(suspect);
    }
    true
}
