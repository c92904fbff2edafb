//! Nodes on which no kube-proxy runs, in a cluster that relies on it.

use std::collections::HashSet;

use super::{ClusterIndex, Flaw, Inspection, control_plane, words};
use crate::model::*;

const SYSTEM: &str = "kube-system";
const JOINING_SECONDS: i64 = 120;
/// Network plugins that can route Services themselves.
const REPLACEMENTS: &[&str] =
    &["cilium", "anetd", "kube-router", "antrea", "ovnkube", "kube-ovn", "loxilb"];

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let id = ObjectRef::new(Kind::DaemonSet, SYSTEM, "kube-proxy");
    let proxies: Vec<_> = cluster.state.named_like(id.sibling(Kind::Pod, "kube-proxy-")).collect();
    let is_placed = |pod: &Object| {
        pod.pod().is_some_and(|it| !it.spec.node_name.is_empty() || pod.detail > Detail::Row)
    };
    if !cluster.state.is_listed(Kind::Pod, SYSTEM) || !proxies.iter().all(|pod| is_placed(pod)) {
        return;
    }
    let is_kubeadm = control_plane::pods(cluster, "kube-apiserver").next().is_some();
    let set = cluster.state.get(&id).and_then(|it| it.workload());
    let daemons =
        cluster.state.of_kind(Kind::DaemonSet).chain(cluster.state.in_namespace(Kind::Pod, SYSTEM));
    let is_replaced =
        daemons.into_iter().any(|it| REPLACEMENTS.iter().any(|name| it.id.name.starts_with(name)));
    if is_replaced || (proxies.is_empty() && set.is_none() && !is_kubeadm) {
        return;
    }
    let is_starting =
        |pod: &Object| cluster.is_within(JOINING_SECONDS, pod.meta.creation_timestamp);
    let working = proxies.iter().filter(|pod| match pod.pod_health() {
        Some(Health::Unready) => is_starting(pod) || pod.meta.deletion_timestamp.is_some(),
        health => health == Some(Health::Healthy),
    });
    let covered: HashSet<_> =
        working.filter_map(|it| it.pod()).map(|pod| &pod.spec.node_name).collect();
    let bare = cluster
        .state
        .of_kind(Kind::Node)
        .filter(|node| needs_one(cluster, node) && !covered.contains(&node.id.name));
    let bare: Vec<_> = bare.collect();
    let Some(first) = bare.first() else { return };

    let is_on_it = |pod: &&&std::sync::Arc<Object>| {
        pod.pod().is_some_and(|it| it.spec.node_name == first.id.name)
    };
    let broken = proxies.iter().find(is_on_it);
    let mut evidence: Vec<_> = bare
        .iter()
        .take(4)
        .map(|it| Evidence::about(&it.id, "no kube-proxy pod is running on it"))
        .collect();
    evidence.extend(set.map(|Workload { spec, status }| {
        let selector = words::labels(&spec.template.spec.node_selector);
        Evidence::about(
            &id,
            format!(
                "DESIRED {}   READY {}   NODE SELECTOR {selector}",
                status.replicas, status.ready_replicas
            ),
        )
    }));
    // With none anywhere, something that klaxon doesn't know may be doing its job.
    let is_certain = !proxies.is_empty()
        || set.is_some_and(|it| it.status.replicas > 0)
        || cluster.suspects.has_complaints();
    inspection.report(Flaw {
        id: "kube-proxy-not-running",
        object: Some(broken.map_or(id, |pod| pod.id.clone())),
        node: Some(first.id.name.clone()),
        values: vec![(
            "nodes",
            if bare.len() == 1 {
                format!("node {}", first.id.name)
            } else {
                counted(bare.len(), "node")
            },
        )],
        evidence,
        affects: bare.iter().map(|it| it.id.clone()).collect(),
        severity: (!is_certain).then_some(Severity::Warning),
        confidence: (!is_certain).then_some(Confidence::Possible),
        ..Flaw::default()
    });
}

/// Windows nodes run it as a service, and serverless nodes don't run it at all.
fn needs_one(cluster: &ClusterIndex, node: &Object) -> bool {
    let has = |key: &str, values: &[&str]| {
        node.meta.labels.get(key).is_some_and(|it| values.contains(&&**it))
    };
    let is_special = has("kubernetes.io/os", &["windows"])
        || has("type", &["virtual-kubelet"])
        || has("eks.amazonaws.com/compute-type", &["fargate", "auto"])
        || node.node().is_some_and(|it| it.status.node_info.os_image.contains("Windows"))
        || ["fargate-", "virtual-"].iter().any(|start| node.id.name.starts_with(start));
    !is_special
        && node.condition("Ready").is_some_and(Condition::is_true)
        && !cluster.is_within(JOINING_SECONDS, node.meta.creation_timestamp)
}
