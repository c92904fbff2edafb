//! Containers that finish and are started again, and containers that want the same port.

use super::{ClusterIndex, Flaw, Inspection, words};
use crate::model::*;

/// A run longer than this was doing its work, and may be meant to end.
const BRIEF_SECONDS: i64 = 60;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    for &object in &cluster.troubled {
        let Some(pod) = object.pod() else { continue };
        for status in pod.status.container_statuses.iter().filter(|it| it.restart_count > 0) {
            let flaw = port_clash(object, pod, status)
                .or_else(|| clean_exits(cluster, object, pod, status));
            flaw.into_iter().for_each(|flaw| {
                inspection.report(Flaw {
                    object: Some(object.id.clone()),
                    container: Some(status.name.clone()),
                    ..flaw
                })
            });
        }
    }
}

fn clean_exits(
    cluster: &ClusterIndex,
    object: &Object,
    pod: &Pod,
    status: &ContainerStatus,
) -> Option<Flaw> {
    let exit = status.last_exit().filter(|exit| !exit.failed() && exit.reason == "Completed")?;
    let lived = exit.lifetime()?.as_secs();
    let has_outlived =
        cluster.is_past(2 * lived + 5, status.state.running.as_ref().and_then(|it| it.started_at));
    let is_looping = status.restart_count > 1 || status.state.waiting.is_some();
    // A well-behaved program also exits with 0 when it is told to stop.
    let was_stopped = cluster
        .suspects
        .events(&object.id)
        .any(|it| ["Killing", "SandboxChanged"].contains(&&*it.reason));
    let container = pod.spec.container(&status.name)?;
    let may_be_probed =
        lived > 5 && (container.liveness_probe.is_some() || container.startup_probe.is_some());
    let is_restarted = matches!(&*pod.spec.restart_policy, "" | "Always");
    if !is_looping
        || !is_restarted
        || lived > BRIEF_SECONDS
        || has_outlived
        || was_stopped
        || may_be_probed
    {
        return None;
    }
    let line = format!(
        "Last State: Terminated, Completed, Exit Code: 0 after {lived}s   Restart Count: {}",
        status.restart_count
    );
    Some(Flaw {
        id: "container-exits-at-once",
        evidence: vec![Evidence { time: exit.finished_at, ..Evidence::about(&object.id, line) }],
        confidence: (lived > 5).then_some(Confidence::Possible),
        ..Flaw::default()
    })
}

fn port_clash(object: &Object, pod: &Pod, status: &ContainerStatus) -> Option<Flaw> {
    status.last_exit().filter(|exit| exit.failed() && !status.ready && exit.reason == "Error")?;
    let own = pod.spec.container(&status.name)?;
    let mut others = pod.spec.containers.iter().filter(|it| it.name != own.name);
    let key = |it: &ContainerPort| (it.container_port, words::protocol(&it.protocol).to_owned());
    let (other, port) = others.find_map(|other| {
        let shared =
            own.ports.iter().find(|port| other.ports.iter().any(|it| key(it) == key(port)))?;
        pod.status
            .container(&other.name)?
            .state
            .running
            .as_ref()
            .map(|_| (other, shared.container_port))
    })?;
    Some(Flaw {
        id: "container-port-clash",
        values: vec![("port", port.to_string()), ("other", other.name.clone())],
        evidence: [own, other]
            .map(|it| Evidence::about(&object.id, words::container_ports(it)))
            .into(),
        ..Flaw::default()
    })
}
