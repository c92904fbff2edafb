//! For a suspect that is tied to no impact: whether what it is about is known to work.

use super::{Context, DiagnosisInput, Harm};
use crate::{
    diagnosis::{
        impacts::PodState,
        own_pod,
        suspect::{Basis, LAST_LINES, Suspect},
    },
    model::{self, *},
};

/// Whether the input shows a cluster as it is, as opposed to a few things that someone picked.
pub(in crate::diagnosis) fn is_snapshot(input: DiagnosisInput) -> bool {
    let is_whole = |kind| input.state.of_kind(kind).any(|it| it.detail == Detail::Whole);
    is_whole(Kind::Pod) || (input.is_live && is_whole(Kind::Node))
}

/// A tool such as `kind export logs` saves every log, so nobody brought any one line for a reason.
fn has_every_log(input: DiagnosisInput) -> bool {
    let logs = input.logs.streams();
    let has =
        |name| logs.iter().any(|it| it.stream.pod().is_some_and(|pod| pod.name.starts_with(name)));
    ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"].into_iter().all(has)
}

/// Whether its log went on without it for much longer than it had ever paused. Order stands in for time.
fn has_stopped(suspect: &Suspect) -> bool {
    suspect.log().is_some_and(|log| {
        let spacing = log.lines_since_first.saturating_sub(log.lines_after) / suspect.count.max(1);
        let times = suspect.first.zip(suspect.last).zip(log.reached);
        let is_long = times.is_some_and(|((first, last), end)| {
            end.duration_since(last).as_secs() > last.duration_since(first).as_secs().max(60)
        });
        log.lines_after > LAST_LINES.max(4 * spacing) || (is_long && log.lines_after > 0)
    })
}

pub(super) struct Health<'a, 'b> {
    context: Context<'a, 'b>,
    pub is_snapshot: bool,
    /// The nodes are known too, so nothing that a stray log tells of can be out of sight.
    is_whole_cluster: bool,
    has_every_log: bool,
    /// That tool also listed a ready node and its pods, and each of them runs.
    runs_every_pod: bool,
}

impl<'a, 'b> Health<'a, 'b> {
    pub fn new(context: Context<'a, 'b>) -> Self {
        let is_snapshot = is_snapshot(context.input);
        let has_nodes =
            context.input.state.of_kind(Kind::Node).any(|it| it.detail == Detail::Whole);
        let (state, has_every_log) =
            (context.input.state, !is_snapshot && has_every_log(context.input));
        let runs_every_pod = has_every_log
            && state.pod_count() > 0
            && state.of_kind(Kind::Node).any(|it| it.is_ready())
            && state.of_kind(Kind::Pod).all(|it| it.pod_health() >= Some(model::Health::Healthy));
        Self {
            context,
            is_snapshot,
            is_whole_cluster: is_snapshot && has_nodes,
            has_every_log,
            runs_every_pod,
        }
    }

    pub fn harm(&self, suspect: &Suspect) -> Harm {
        let works = match (&suspect.subject.object, &suspect.subject.node) {
            _ if matches!(suspect.basis, Basis::Connection { .. }) => false,
            _ if self.runs_every_pod
                || (self.has_every_log
                    && has_stopped(suspect)
                    && !self.is_of_failing_pod(suspect)) =>
            {
                true
            }
            (Some(id), _) if id.kind == Kind::Pod => self.pod_works(suspect, id),
            (Some(id), _) => self.object_works(id),
            (None, Some(node)) => self.object_works(&ObjectRef::node(node)),
            (None, None) => self.is_whole_cluster,
        };
        if works { Harm::None } else { Harm::Presumed }
    }

    fn is_of_failing_pod(&self, suspect: &Suspect) -> bool {
        let pod = own_pod::find(self.context.input, suspect);
        suspect.signature.fatal
            && pod.is_none_or(|(pod, _)| pod.pod_health() < Some(model::Health::Healthy))
            && suspect.subject.pod().is_some()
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
