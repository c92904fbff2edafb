//! `talosctl support`: two lists of objects, and a folder for each node.

use super::{NO_LOG_OR_OBJECT, Place, Role, objects};

pub fn role(place: &Place) -> Option<Role> {
    match place.parts[..] {
        [.., "kubernetesResources", "nodes.yaml"] => return Some(objects("nodes", None)),
        [.., "kubernetesResources", "systemPods.yaml"] => {
            return Some(objects("pods", Some("kube-system")));
        }
        _ => {}
    }
    Some(match *place.below(&["service-logs/machined.log"], 3)? {
        ["dmesg.log"] => Role::unit("kernel"),
        // The containerd that runs pods. The service of that name runs Talos's own programs.
        ["service-logs", "cri.log"] => Role::unit("containerd"),
        ["service-logs", file] | [file @ ("controller-runtime.log" | "dns-resolve-cache.log")]
            if let Some(service) = file.strip_suffix(".log") =>
        {
            Role::unit(service)
        }
        ["service-logs", _] => Role::Unread("services' histories, which dmesg.log has with dates"),
        ["kubernetes-logs", namespace, file] => {
            let stem = file.strip_suffix(".log")?;
            let exited = stem.strip_suffix("-exited");
            Role::ContainerOnNode {
                namespace: namespace.to_owned(),
                container: exited.unwrap_or(stem).to_owned(),
                has_exited: exited.is_some(),
            }
        }
        ["resources", _] => Role::Unread("Talos's own resources, not Kubernetes objects"),
        ["dependencies.dot" | "mounts" | "devices" | "io" | "processes" | "summary"] => {
            Role::Unread(NO_LOG_OR_OBJECT)
        }
        _ => return None,
    })
}
