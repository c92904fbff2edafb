//! How far evidence is trusted. Any pod can print any line, and any user of a namespace can write
//! an Event there that names any object.

use super::{
    DiagnosisInput,
    suspect::{Suspect, subject_of},
};
use crate::model::*;

/// A pod that mounts one of these reads other pods' logs, as a log shipper does.
const POD_LOGS: &[&str] =
    &["/var/log", "/var/log/pods", "/var/log/containers", "/var/lib/docker/containers"];

/// For text that a container wrote: its log, its probe's output or its termination message.
fn of_container(input: DiagnosisInput, subject: &Subject) -> Trust {
    let Some(id) = subject.pod() else { return Trust::Cluster };
    let is_system = match input.state.last_known(id).filter(|pod| pod.detail == Detail::Whole) {
        Some(pod) => is_system_component(pod),
        // Pasted text often names no namespace, and the user who brought it vouches for it.
        None => id.namespace.is_empty() || is_system_namespace(&id.namespace),
    };
    if is_system { Trust::Cluster } else { Trust::Pod }
}

/// The cluster's DNS, or a static pod or an agent that no tenant could have started.
fn is_system_component(pod: &Object) -> bool {
    let Some(spec) = pod.pod().map(|pod| &pod.spec) else { return false };
    let owner = pod.owner().map(|owner| owner.kind);
    let is_agent = matches!(owner, Some(Kind::DaemonSet | Kind::Node));
    let is_critical = spec.priority_class_name.starts_with("system-");
    let mut mounts = spec.containers.iter().flat_map(|it| &it.volume_mounts);
    let may_repeat_tenants =
        mounts.any(|it| POD_LOGS.contains(&it.mount_path.trim_end_matches('/')));
    pod.is_cluster_dns()
        || (is_system_namespace(&pod.id.namespace)
            && (is_agent || is_critical || spec.host_network)
            && !may_repeat_tenants)
}

/// What an Event is taken to be about, and how far it is trusted.
pub(super) struct EventClaim {
    pub subject: Subject,
    pub trust: Trust,
    /// It names an object outside the namespace that it was written in.
    pub is_foreign: bool,
}

pub(super) fn of_event(input: DiagnosisInput, event: &Event) -> EventClaim {
    let about = event.about.as_ref();
    let mut subject =
        about.map(|id| subject_of(input, id, event.container.as_deref())).unwrap_or_default();
    let namespace = &event.namespace;
    // Kubernetes files the events of nodes and volumes in `default`, where users may write too.
    let is_in_place = about.is_none_or(|id| {
        id.namespace == *namespace || (id.is_cluster_scoped() && namespace == "default")
    });
    if namespace.is_empty() || is_system_namespace(namespace) {
        subject.node = subject.node.or_else(|| event.node.clone());
        return EventClaim { subject, trust: Trust::Cluster, is_foreign: false };
    }
    if !is_in_place {
        let object = Some(ObjectRef::new(Kind::Namespace, "", namespace));
        subject = Subject { object, ..Subject::default() };
    } else if subject.pod().is_some_and(|pod| input.state.last_known(pod).is_none()) {
        subject.node.clone_from(&event.node);
    }
    EventClaim { subject, trust: Trust::Namespace(namespace.clone()), is_foreign: !is_in_place }
}

/// Keeps evidence of limited trust from claiming that a node or the cluster is down.
pub(super) fn limit(input: DiagnosisInput, suspect: &mut Suspect) {
    // An Event that quotes a container is trusted no further than either of the two.
    if suspect.witness == Witness::ContainerLog && suspect.trust == Trust::Cluster {
        suspect.trust = of_container(input, &suspect.subject);
    }
    let signature = suspect.signature;
    let is_wide = signature.scope != Scope::Workload;
    let explains_far = signature.explains.entries().any(|(reach, _)| reach != Scope::Workload);
    if suspect.trust == Trust::Cluster || !(is_wide || explains_far) {
        return;
    }
    suspect.severity = suspect.severity.min(Severity::Error);
    if suspect.trust == Trust::Pod {
        suspect.scope = Scope::Workload;
        return;
    }
    // The kubelet reports a node's faults in the events of the pods that they stop.
    let pod = suspect.subject.pod().and_then(|id| input.state.last_known(id));
    if is_wide && pod.is_some_and(|pod| pod.pod_health() >= Some(Health::Healthy)) {
        confine(suspect);
    }
}

/// For a claim that nothing supports: it stays on its own object, and none of its fixes is offered.
pub(super) fn confine(suspect: &mut Suspect) {
    suspect.scope = Scope::Workload;
    suspect.withheld_fixes = suspect.signature.fixes.iter().map(|fix| &*fix.name).collect();
}
