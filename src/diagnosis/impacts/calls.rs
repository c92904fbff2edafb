//! Workloads that log little else than failed calls to something in the cluster. A call to the
//! outside that fails is everyday, and so is one that fails beside work that goes on.

use std::collections::BTreeMap;

use super::{DiagnosisInput, Impacts, full_name, pods::earliest};
use crate::{
    diagnosis::{
        graph::{Edge, Graph},
        suspect::Suspect,
    },
    model::*,
};

const FEWEST: u64 = 3;

pub(in crate::diagnosis) fn failing_calls(
    input: DiagnosisInput,
    graph: &Graph,
    known: &Impacts,
    suspects: &[Suspect],
) -> Vec<Impact> {
    let mut impacts = BTreeMap::<&ObjectRef, Impact>::new();
    for suspect in suspects.iter().filter(|it| is_most_of_its_log(input, it)) {
        let Some((pod, workload)) = suspect.subject.pod().zip(suspect.subject.workload.as_ref())
        else {
            continue;
        };
        if input.state.get(pod).is_none() || known.on(pod).next().is_some() {
            continue;
        }
        let named =
            suspect.evidence.iter().rev().flat_map(|line| graph.named_in(&line.text, workload));
        let called =
            named.filter(|it| it.edge == Edge::Calls).map(|it| full_name(&it.object)).next();
        let Some(called) = called.or_else(|| unknown_service(input, suspect)) else { continue };
        let impact = impacts.entry(workload).or_insert_with(|| Impact {
            kind: ImpactKind::FailingWork,
            object: workload.clone(),
            since: None,
            text: format!("{} keeps failing to call {called}", full_name(workload)),
            extent: Extent::Partial,
            pods: Vec::new(),
        });
        impact.since = earliest(impact.since, suspect.first);
        if impact.pods.last() != Some(pod) {
            impact.pods.push(pod.clone());
        }
    }
    impacts.into_values().collect()
}

fn is_most_of_its_log(input: DiagnosisInput, suspect: &Suspect) -> bool {
    let is_call = matches!(
        suspect.signature.effect,
        Effect::Connection
            | Effect::Dns
            | Effect::Routing
            | Effect::Tls
            | Effect::Auth
            | Effect::ApiDown
    );
    is_call
        && suspect.is_active()
        && suspect.severity >= Severity::Error
        && suspect.count >= FEWEST
        && suspect.log().is_some_and(|log| 2 * suspect.count >= log.lines_since_first)
        && suspect.is_ongoing(input)
}

/// A name that only the cluster's DNS could answer.
fn unknown_service(input: DiagnosisInput, suspect: &Suspect) -> Option<String> {
    let host =
        &suspect.values.get("host").filter(|_| suspect.signature.effect == Effect::Dns)?.text;
    let is_domain = |last: &str| {
        last.bytes().all(|it| it.is_ascii_alphabetic())
            && input.state.in_namespace(Kind::Service, last).next().is_none()
    };
    let is_outside =
        !host.contains(".svc") && host.rsplit_once('.').is_some_and(|(_, last)| is_domain(last));
    (!is_outside).then(|| host.clone())
}
