//! `istioctl bug-report`.

use super::{NO_LOG_OR_OBJECT, NOT_EVIDENCE, Place, Role, container};
use crate::model::Run;

pub fn role(place: &Place) -> Option<Role> {
    let log =
        |namespace, pod, name| Role::TwoRuns(container(namespace, pod, "", name, Run::Current));
    match place.parts[..] {
        [.., "proxies", namespace, pod, "istio-proxy.log"] => {
            return Some(log(namespace, pod, "istio-proxy"));
        }
        [.., "istio", namespace, pod, "discovery.log"] => {
            return Some(log(namespace, pod, "discovery"));
        }
        _ => {}
    }
    let path = place.below(&["bug-report.log", "cluster/k8s-resources"], 6)?;
    if !place.has(path.len(), "versions") {
        return None;
    }
    Some(match *path {
        [_, namespace, pod, "operator.log"] => log(namespace, pod, "istio-operator"),
        [_, pod, "cni.log"] => log("", pod, ""),
        ["proxies" | "istio", _, _, _, ..] => Role::Unread(NO_LOG_OR_OBJECT),
        ["bug-report.log"] | ["cluster", "cluster-context"] => Role::Unread(NOT_EVIDENCE),
        ["cluster", "k8s-resources" | "crs"] => Role::Objects(None),
        _ => return None,
    })
}
