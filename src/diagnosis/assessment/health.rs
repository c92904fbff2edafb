//! For a suspect that is tied to no impact: whether what it is about is known to work.

use super::{Context, DiagnosisInput, Harm};
use crate::{
    diagnosis::{
        impacts::PodState,
        own_pod,
        suspect::{Basis, Suspect},
    },
    model::{self, *},
};

/// Whether the input shows a cluster as it is, as opposed to a few things that someone picked.
pub(in crate::diagnosis) fn is_snapshot(input: DiagnosisInput) -> bool {
    let is_whole = |kind| input.state.of_kind(kind).any(|it| it.detail == Detail::Whole);
    is_whole(Kind::Pod) || (input.is_live && is_whole(Kind::Node))
}

pub(super) struct Health<'a, 'b> {
    context: Context<'a, 'b>,
    pub is_snapshot: bool,
    /// The nodes are known too, so nothing that a stray log tells of can be out of sight.
    is_whole_cluster: bool,
}

impl<'a, 'b> Health<'a, 'b> {
    pub fn new(context: Context<'a, 'b>) -> Self {
        let is_snapshot = is_snapshot(context.input);
        let has_nodes =
            context.input.state.of_kind(Kind::Node).any(|it| it.detail == Detail::Whole);
        Self { context, is_snapshot, is_whole_cluster: is_snapshot && has_nodes }
    }

    pub fn harm(&self, suspect: &Suspect) -> Harm {
        let works = match (&suspect.subject.object, &suspect.subject.node) {
            _ if matches!(suspect.basis, Basis::Connection { .. }) => false,
            (Some(id), _) if id.kind == Kind::Pod => self.pod_works(suspect, id),
            (Some(id), _) => self.object_works(id),
            (None, Some(node)) => self.object_works(&ObjectRef::node(node)),
            (None, None) => self.is_whole_cluster,
        };
        if works { Harm::None } else { Harm::Presumed }
    }

    fn pod_works(&self, suspect: &Suspect, id: &ObjectRef) -> bool {
        let Context { input, pods, .. } = self.context;
        let Some((pod, true)) = own_pod::find(input, suspect) else {
            return self.is_snapshot && (input.state.is_absent(id) || self.is_whole_cluster);
        };
        let is_only_symptom = suspect.signature.role == Role::Symptom
            || (suspect.signature.effect == Effect::Unready && suspect.signature.generic);
        match (pods.of(id), pod.detail) {
            (PodState::AwaitingNode, _) => true,
            // Probes fail while a container starts, and that is what they are for.
            (PodState::Starting, Detail::Whole) => is_only_symptom,
            (PodState::Over, _) if pod.meta.deletion_timestamp.is_some() => {
                pod.detail == Detail::Whole && suspect.signature.effect != Effect::Teardown
            }
            (PodState::Starting | PodState::Down { .. } | PodState::Restarting { .. }, _) => false,
            (_, Detail::Whole) => true,
            // Someone brought this pod's log, and being ready doesn't show that its calls work.
            _ => {
                let is_past = matches!(suspect.basis, Basis::PastStatus)
                    || (matches!(suspect.basis, Basis::Event) && is_only_symptom);
                is_past
                    && pod.pod_health() >= Some(model::Health::Healthy)
                    && !own_pod::has_restarted_lately(input, pod)
            }
        }
    }

    fn object_works(&self, id: &ObjectRef) -> bool {
        let Context { input, pods, .. } = self.context;
        let Some(object) = input.state.get(id).filter(|it| it.detail == Detail::Whole) else {
            // Were it in trouble, the pods that depend on it would show that.
            return self.is_snapshot && (id.kind.is_built_in() || self.is_whole_cluster);
        };
        match &object.body {
            Body::Node(_) => {
                pods.is_node_in_transit(&id.name) || (self.is_snapshot && object.is_ready())
            }
            Body::Workload(workload) => match id.kind {
                Kind::Job | Kind::CronJob => self.is_snapshot && !is_unstarted(input, object),
                Kind::ReplicaSet if input.state.workload_of(id) != *id => {
                    self.object_works(&input.state.workload_of(id))
                }
                _ => workload.spec.replicas.is_none_or(|wanted| workload.status.replicas >= wanted),
            },
            Body::Claim(claim) => claim.status.phase == "Bound",
            Body::Volume(volume) => volume.status.phase != "Failed",
            Body::Service(it) => {
                it.spec.kind != "LoadBalancer" || !it.status.load_balancer.ingress.is_empty()
            }
            Body::Ingress(ingress) => !ingress.status.load_balancer.ingress.is_empty(),
            _ if !id.kind.is_built_in() => {
                matches!(
                    object.resource_health(),
                    ResourceHealth::Healthy | ResourceHealth::Inactive
                )
            }
            _ => self.is_snapshot && object.meta.deletion_timestamp.is_none(),
        }
    }
}

/// A Job that has no pod and has not ended.
fn is_unstarted(input: DiagnosisInput, job: &Object) -> bool {
    job.id.kind == Kind::Job
        && !job.conditions().iter().any(Condition::is_true)
        && input.state.pods_of(&job.id).next().is_none()
}
