//! `microk8s inspect`: one node's services and settings, and a dump of its cluster.

use super::{NO_LOG_OR_OBJECT, Place, Role};

pub fn role(place: &Place) -> Option<Role> {
    if let [.., service, "journal.log" | "systemctl.log" | "snapctl.log"] = place.parts[..] {
        // Only a snap with classic confinement has the prefix.
        let unit = service.strip_prefix("snap.").unwrap_or(service);
        return unit.starts_with("microk8s.daemon-").then(|| Role::unit(unit));
    }
    let markers =
        ["snap.microk8s.daemon-containerd/journal.log", "microk8s.daemon-containerd/journal.log"];
    Some(match *place.below(&markers, 4)? {
        ["apparmor", "dmesg"] => Role::unit("kernel"),
        // These two tell the cgroup drivers.
        ["args", "kubelet" | "containerd.toml"] => return None,
        ["args" | "apparmor" | "sys" | "network" | "dqlite", _, ..] | ["bom.json"] => {
            Role::Unread(NO_LOG_OR_OBJECT)
        }
        _ => return None,
    })
}
