//! Whether an object is seen to be healthy. To have no impact is not enough: a pod that is starting has none.

use jiff::SignedDuration;

use crate::{model::*, timeline::State};

/// A pod stands for its workload.
pub fn unit_of(state: &State, id: &ObjectRef) -> ObjectRef {
    if id.kind == Kind::Pod { state.workload_of(id) } else { id.clone() }
}

/// Any resource of an operator's may have pods.
pub fn may_have_pods(id: &ObjectRef) -> bool {
    id.kind == Kind::Pod || id.kind.is_workload() || !id.kind.is_built_in()
}

/// Its pods, less those that have failed or are being deleted.
pub fn pods<'a>(state: &'a State, id: &ObjectRef) -> Vec<&'a Object> {
    let all = may_have_pods(id).then(|| state.pods_of(id)).into_iter().flatten();
    let is_in_service = |pod: &&Object| {
        pod.meta.deletion_timestamp.is_none()
            && pod.pod().is_some_and(|pod| pod.status.phase != "Failed")
    };
    all.map(AsRef::as_ref).filter(is_in_service).collect()
}

/// A lost node's pods keep their containers' last states, and only the condition changes.
pub fn is_healthy(pod: &Object) -> bool {
    match pod.pod_health() {
        Some(Health::Healthy) => pod.condition("Ready").is_none_or(Condition::is_true),
        health => health == Some(Health::Completed),
    }
}

/// What must still happen for the object to be healthy, to follow "waiting for".
pub fn unmet(state: &State, id: &ObjectRef) -> Option<String> {
    let object = state.get(id);
    let name = id.kind_and_name();
    if let Some(node) = object.filter(|_| id.kind == Kind::Node) {
        return (!node.is_ready()).then(|| format!("{name} to be ready"));
    }
    if let Some(service) = object.and_then(|it| it.service()) {
        let selector =
            Selector { match_labels: service.spec.selector.clone(), ..Selector::default() };
        let mut pods = state.in_namespace(Kind::Pod, &id.namespace);
        let is_served = selector.match_labels.is_empty()
            || pods.any(|pod| selector.matches(&pod.meta.labels) && pod.is_ready());
        return (!is_served).then(|| format!("{name} to have a ready pod"));
    }
    let pods = pods(state, id);
    if let Some(pod) = pods.iter().find(|pod| !is_healthy(pod)) {
        return Some(format!("{} to be ready", pod.id.kind_and_name()));
    }
    let (object, Workload { spec, status }) = object.and_then(|it| Some((it, it.workload()?)))?;
    let wanted = if id.kind == Kind::DaemonSet { status.replicas } else { spec.replicas? };
    let has_controller = status.observed_generation != 0;
    let is_unseen = has_controller && status.observed_generation < object.meta.generation;
    // The old pods are healthy too, and say nothing of the new template.
    let is_rolling_out = has_controller
        && id.kind == Kind::Deployment
        && !spec.paused
        && status.updated_replicas < wanted.max(status.replicas);
    let was_refused = object.condition("ReplicaFailure").is_some_and(Condition::is_true);
    let note =
        if was_refused { " (after a refusal, the next try can be minutes away)" } else { "" };
    (is_unseen || is_rolling_out || pods.len() < wanted as usize)
        .then(|| format!("the pods of {name} to be created{note}"))
}

/// How long the container ran, if the finding's fault is one that ends it.
pub fn time_to_crash(finding: &Finding) -> Option<SignedDuration> {
    finding.time_to_failure.filter(|_| finding.fatal || finding.effect == Effect::Crash)
}

/// Whether the finding's container has yet to run for longer than it did when it failed.
pub fn too_young(finding: &Finding, state: &State, now: Time) -> Option<String> {
    let lifetime = time_to_crash(finding)?;
    let needed = lifetime + SignedDuration::from_secs(2);
    let pods = pods(state, finding.subject.workload.as_ref()?);
    let statuses =
        pods.iter().filter_map(|pod| pod.pod()).flat_map(|pod| pod.status.all_containers());
    let mut own = statuses.filter(|status| {
        finding.subject.container.as_ref().is_none_or(|name| status.name == *name)
    });
    let has_outlived =
        |status: &ContainerStatus| match (&status.state.running, &status.state.terminated) {
            (Some(running), _) => {
                running.started_at.is_some_and(|start| now.duration_since(start) > needed)
            }
            (None, exit) => exit.as_ref().is_some_and(|exit| !exit.failed()),
        };
    (!own.all(has_outlived)).then(|| {
        format!("the container to outlive the {} s in which it used to fail", lifetime.as_secs())
    })
}

pub fn keeps_failing(pod: &Object) -> bool {
    let stuck =
        ["ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"];
    pod.pod().into_iter().flat_map(|pod| pod.status.all_containers()).any(|status| {
        let is_stuck =
            status.state.waiting.as_ref().is_some_and(|waiting| stuck.contains(&&*waiting.reason));
        is_stuck || (status.restart_count >= 2 && !status.ready)
    })
}

/// What shows that an object is healthy, for one that `unmet` has nothing to say of.
pub fn proof(state: &State, id: &ObjectRef) -> Option<String> {
    let name = id.kind_and_name();
    let ready = pods(state, id).iter().filter(|pod| pod.is_ready()).count();
    match state.get(id).map(|it| it.id.kind) {
        Some(Kind::Node | Kind::Pod) if state.get(id)?.is_ready() => {
            Some(format!("{name} is ready"))
        }
        Some(Kind::Service) => {
            let selects = !state.get(id)?.service()?.spec.selector.is_empty();
            selects.then(|| format!("{name} has a ready pod"))
        }
        _ => (ready > 0).then(|| format!("{name} has {}", counted(ready, "ready pod"))),
    }
}
