//! OpenShift's must-gather, and the archive of its Insights operator.

use super::{NO_LOG_OR_OBJECT, NOT_EVIDENCE, Place, Role, objects};
use crate::{
    model::{Kind, Run},
    source::bundle::rotation::restart_count,
};

pub fn must_gather(place: &Place) -> Option<Role> {
    Some(match place.parts[..] {
        [.., "namespaces", namespace, "pods", pod, name, _, "logs", "rotated", file] => {
            Role::log(namespace, pod, name, Run::Numbered(restart_count(file)?))
        }
        [.., "namespaces", namespace, "pods", pod, name, _, "logs", file]
            if name != "containers" =>
        {
            Role::log(namespace, pod, name, run(file.starts_with("previous.")))
        }
        [.., "namespaces", _, "pods", _, _, _, "api_priority_and_fairness", _] => {
            Role::Unread(NO_LOG_OR_OBJECT)
        }
        [.., "namespaces", namespace, group, file] => {
            let role = objects(file.strip_suffix(".yaml")?, Some(namespace));
            // Other groups reuse the names: Knative has `services` too.
            let group = if group == "core" { "" } else { group };
            match &role {
                Role::Objects(Some(listing)) if listing.kind.group() == group => role,
                _ => Role::Objects(None),
            }
        }
        [.., "host_service_logs", _, file] => {
            Role::NodeLog { node: None, unit: file.strip_suffix("_service.log").map(str::to_owned) }
        }
        [.., "event-filter.html"] => Role::Unread("the events again, as a web page"),
        [.., "must-gather.logs"] => Role::Unread(NOT_EVIDENCE),
        _ if place
            .parts
            .iter()
            .any(|it| ["namespaces", "cluster-scoped-resources"].contains(it)) =>
        {
            return None;
        }
        _ => return of_script(place.below(&["timestamp"], 5)?, place),
    })
}

/// What the scripts of the default image add to `oc adm inspect`.
fn of_script(path: &[&str], place: &Place) -> Option<Role> {
    if !["version", "event-filter.html"].iter().any(|marker| place.has(path.len(), marker)) {
        return None;
    }
    let on_node = |node: &str, unit: &str| Role::NodeLog {
        node: Some(node.to_owned()),
        unit: Some(unit.to_owned()),
    };
    Some(match *path {
        ["nodes", node, file] if file.ends_with("_logs_kubelet") => on_node(node, "kubelet"),
        ["nodes", node, "dmesg"] => on_node(node, "kernel"),
        ["static-pods", unit, file] => {
            let (node, _) = file.rsplit_once("-termination").or(file.rsplit_once("-startup"))?;
            on_node(node, unit)
        }
        // Their pods may be long gone, and would be shown as if they were still there.
        ["insights-data", ..] => {
            Role::Unread("earlier snapshots of the cluster; name one to read it")
        }
        ["gather.logs" | "timestamp" | "version"] => Role::Unread(NOT_EVIDENCE),
        [file] if file.starts_with("aggregated-discovery-") => Role::Unread(NOT_EVIDENCE),
        ["network_logs", .., file] if file.contains("log") => return None,
        ["nodes" | "monitoring" | "ingress_controllers" | "network_logs", _, ..] => {
            Role::Unread(NO_LOG_OR_OBJECT)
        }
        _ => return None,
    })
}

fn run(is_previous: bool) -> Run {
    if is_previous { Run::Previous } else { Run::Current }
}

pub fn insights(place: &Place) -> Option<Role> {
    let path = place.below(&["config/id", "insights-operator/gathers.json"], 9)?;
    Some(match *path {
        ["config", "pod", namespace, "logs", pod, file] => {
            // `errors.log` and `messages.log` are chosen lines of any of the pod's containers.
            let (name, which) = file.rsplit_once('_').unwrap_or_default();
            Role::log(namespace, pod, name, run(which == "previous.log"))
        }
        [.., "namespaces", namespace, "pods", pod, "containers", name, logs, _] => {
            Role::log(namespace, pod, name, run(logs == "logs-previous"))
        }
        [
            ..,
            "namespaces",
            namespace,
            "pods",
            pod,
            name,
            file @ ("current.log" | "previous.log"),
        ] => Role::log(namespace, pod, name, run(file == "previous.log")),
        ["namespaces", namespace, "pods", pod, "virt-launcher.json"] => {
            Role::log(namespace, pod, "", Run::Current)
        }
        ["config", "node" | "nodes", "logs", file] => Role::NodeLog {
            node: file.strip_suffix(".log").map(str::to_owned),
            unit: Some("kubelet".to_owned()),
        },
        ["config", "pod", _, _] | ["conditional", "namespaces", _, "pods", _, _] => {
            Role::ObjectsOf(Kind::Pod)
        }
        ["events", _] => Role::InsightsEvents,
        ["config", "configmaps" | "secrets", ..] => Role::Unread(NO_LOG_OR_OBJECT),
        // An operator's settings, cut down to their name and spec.
        ["config", "clusteroperator", _, _, ..] => Role::Unread(NO_LOG_OR_OBJECT),
        ["insights-operator", ..] => Role::Unread(NOT_EVIDENCE),
        // A file that someone put beside the archive's own.
        [_] => return None,
        [.., file] if file.ends_with(".log") => return None,
        _ => kind_in_insights(path).map_or(Role::ObjectsIfAny, Role::ObjectsOf),
    })
}

/// The operator saves what its typed clients fetch, and they leave `kind` out.
fn kind_in_insights(path: &[&str]) -> Option<Kind> {
    let (group, name) = match *path {
        ["config", "node", _] => return Some(Kind::Node),
        ["config", "storage", resource, _]
        | ["config", resource, _]
        | ["config", resource @ "pdbs", _, _]
        | ["cluster-scoped-resources", "rbac.authorization.k8s.io", resource, _]
            if let Some(kind) = Kind::parse(if resource == "pdbs" { "pdb" } else { resource }) =>
        {
            return Some(kind);
        }
        ["config", "crd", _] => ("apiextensions.k8s.io", "CustomResourceDefinition"),
        ["config", "securitycontextconstraint", _] => {
            ("security.openshift.io", "SecurityContextConstraints")
        }
        ["conditional", "namespaces", _, "imagestreams", _] => {
            ("image.openshift.io", "ImageStream")
        }
        ["config", "clusteroperator", _] => ("config.openshift.io", "ClusterOperator"),
        ["config", "version.json"] => ("config.openshift.io", "ClusterVersion"),
        ["config", file] => {
            let kinds = [
                "APIServer",
                "Authentication",
                "FeatureGate",
                "Image",
                "Infrastructure",
                "Ingress",
                "Network",
                "OAuth",
                "Proxy",
            ];
            let stem = file.strip_suffix(".json")?;
            ("config.openshift.io", kinds.into_iter().find(|it| it.eq_ignore_ascii_case(stem))?)
        }
        _ => return None,
    };
    Kind::new(group, name)
}
