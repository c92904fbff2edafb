//! Links a client that cannot reach a Service to the fault behind that Service.

use std::collections::BTreeSet;

use super::{DiagnosisInput, Located};
use crate::model::*;

/// A Service that a finding's message says it could not reach, and the workloads behind it.
pub struct Dependency {
    service: ObjectRef,
    pub owners: BTreeSet<ObjectRef>,
}

pub fn of(input: DiagnosisInput, finding: &Finding) -> Option<Dependency> {
    if !matches!(
        finding.effect,
        Effect::Connection | Effect::Dns | Effect::Routing | Effect::Admission | Effect::Controller
    ) {
        return None;
    }
    let value = finding.values.get("host").or(finding.values.get("address"))?;
    let host =
        if value.kind == ValueType::Address { value.text.rsplit_once(':')?.0 } else { &value.text };
    let mut labels = host.split('.');
    let (name, namespace) = (
        labels.next()?,
        labels.next().or(finding.subject.object.as_ref().map(|id| id.namespace.as_str())),
    );
    let by_name = namespace
        .and_then(|namespace| input.state.get(&ObjectRef::new(Kind::Service, namespace, name)));
    let by_address = || {
        input
            .state
            .of_kind(Kind::Service)
            .find(|it| it.service().is_some_and(|it| it.spec.cluster_ip == host))
    };
    let service = by_name.or_else(by_address)?;
    let selector =
        Selector { match_labels: service.service()?.spec.selector.clone(), ..Selector::default() };
    let pods = input.state.in_namespace(Kind::Pod, &service.id.namespace);
    let behind =
        pods.filter(|pod| !selector.match_labels.is_empty() && selector.matches(&pod.meta.labels));
    let owners =
        behind.map(|pod| input.state.workload_of(&pod.id)).chain([service.id.clone()]).collect();
    Some(Dependency { service: service.id.clone(), owners })
}

/// A client that fails because what it calls is down.
pub(super) fn upstream(
    cause: &Located,
    effect: &Located,
    dependency: &Dependency,
) -> Option<String> {
    let is_its_own = cause.finding.subject.workload.is_some()
        && cause.finding.subject.workload == effect.finding.subject.workload;
    let is_down =
        cause.finding.severity >= Severity::Error && !cause.owners.is_disjoint(&dependency.owners);
    (is_down && !is_its_own)
        .then(|| format!("it calls {}, which that has broken", dependency.service.kind_and_name()))
}
