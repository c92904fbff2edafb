//! The values that say where a finding is. They come from objects, never from a line.

use super::DiagnosisInput;
use crate::model::*;

/// The reserved names. A pod with one container settles which container is meant.
pub(super) fn values(input: DiagnosisInput, subject: &mut Subject) -> Values {
    let object = subject.object.as_ref();
    let known = object.and_then(|id| input.state.last_known(id));
    let spec = known.and_then(|it| {
        it.pod().map(|pod| &pod.spec).or(it.workload().map(|workload| &workload.spec.template.spec))
    });
    if subject.container.is_none() {
        let pod = known.and_then(|it| it.pod());
        let is_stuck =
            |status: &&ContainerStatus| {
                status.state.waiting.as_ref().is_some_and(|it| {
                    !matches!(&*it.reason, "PodInitializing" | "ContainerCreating")
                })
            };
        let stuck = pod
            .and_then(|pod| pod.status.all_containers().find(is_stuck))
            .map(|status| &status.name);
        let only =
            spec.filter(|spec| spec.containers.len() == 1).map(|spec| &spec.containers[0].name);
        subject.container = stuck.or(only).cloned();
    }
    let container =
        spec.zip(subject.container.as_ref()).and_then(|(spec, name)| spec.container(name));
    let texts = [
        ("namespace", ValueType::Name, object.map(|id| id.namespace.clone())),
        ("pod", ValueType::Name, subject.pod().map(|id| id.name.clone())),
        ("container", ValueType::Name, subject.container.clone()),
        ("image", ValueType::Image, container.map(|container| container.image.clone())),
        ("node", ValueType::Host, subject.node.clone()),
        ("workload", ValueType::Word, subject.workload.as_ref().map(ObjectRef::kind_and_name)),
        ("object", ValueType::Word, object.map(ObjectRef::kind_and_name)),
        ("name", ValueType::Name, object.map(|id| id.name.clone())),
        ("serviceaccount", ValueType::Name, spec.map(|spec| spec.service_account_name.clone())),
    ];
    let typed = |(name, kind, text): (&str, _, Option<String>)| {
        Some((name.to_owned(), Value::checked(&text?, kind, Provenance::Object)?))
    };
    texts.into_iter().filter_map(typed).collect()
}
