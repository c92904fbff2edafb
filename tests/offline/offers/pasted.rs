//! Pasted text: the offer goes by all that it shows, and by nothing that it only seems to.

use serde_json::json;

use super::{Bundle, owned_by, pod, workload};
use crate::findings::Scan;

fn fixes(text: &str, id: &str) -> Vec<String> {
    Scan::of_text(text).get(id).fixes.iter().map(|fix| fix.name.clone()).collect()
}

fn ids(text: &str) -> Vec<String> {
    Scan::of_text(text).findings.into_iter().map(|finding| finding.id).collect()
}

#[test]
fn a_pod_with_an_ordinal_gets_no_fix_for_a_deployment() {
    let event = |pod: &str| {
        format!(
            "2m   Warning   FailedAttachVolume   pod/{pod}   Multi-Attach error for volume \"pvc-7\"\n"
        )
    };
    assert_eq!(fixes(&event("ledger-1"), "volume-multi-attach")[0], "find-old-node");
    assert_eq!(
        fixes(&event("ledger-6f7d8c9b5-tz4wn"), "volume-multi-attach")[0],
        "replace-in-place"
    );
}

#[test]
fn dockers_words_rule_out_containerds_config() {
    let line = "Failed create pod sandbox: failed pulling image \"registry.example/pause:3.2\": ";
    let first =
        |rest: &str| fixes(&format!("{line}{rest}\n"), "sandbox-image-unavailable").remove(0);
    assert_eq!(first("Error response from daemon: i/o timeout"), "tag-mirrored-image");
    assert_eq!(first("i/o timeout"), "set-image");
}

#[test]
fn images_are_not_pruned_where_the_kubelet_found_none_to_remove() {
    let prunes = |node: &str, bytes: u32| {
        let text = format!(
            "9m   Normal    NodeHasDiskPressure   node/barn   Node barn status is now: NodeHasDiskPressure\n\
             4m   Warning   FreeDiskSpaceFailed   node/{node}   Failed to garbage collect required amount of images. \
             Attempted to free 9000000 bytes, but only found {bytes} bytes eligible to free.\n"
        );
        fixes(&text, "node-disk-pressure").contains(&"prune-images".into())
    };
    assert_eq!([prunes("barn", 0), prunes("barn", 500), prunes("shed", 0)], [false, true, true]);
}

#[test]
fn no_add_on_is_installed_beside_one_that_runs() {
    let first = |row: &str| {
        let text = format!(
            "Mar 03 08:00:01 barn kubelet[7]: Network plugin returns error: cni plugin not initialized\n\
             $ kubectl -n kube-system get pods\nNAME READY STATUS RESTARTS AGE\ncilium-x7k2p {row} 0 9m\n"
        );
        fixes(&text, "cni-not-initialized").remove(0)
    };
    assert_eq!([first("1/1 Running"), first("0/1 Init:0/4")], ["reload-runtime", "install-cni"]);
}

#[test]
fn flannels_own_file_shows_a_range_outside_its_network() {
    let text = |subnet: &str| {
        format!(
            "$ kubectl -n kube-system logs coredns-5d78c9869d-x7k2p\n\
             Failed to list *v1.Service: Get https://10.96.0.1:443/api/v1/services: dial tcp 10.96.0.1:443: i/o timeout\n\
             $ cat /run/flannel/subnet.env\nFLANNEL_NETWORK=10.244.0.0/16\nFLANNEL_SUBNET={subnet}\n"
        )
    };
    let (outside, inside) = (text("172.20.3.1/24"), text("10.244.3.1/24"));
    assert_eq!(ids(&outside)[0], "flannel-cidr-mismatch");
    assert_eq!(fixes(&outside, "service-network-unreachable"), ["open-pod-network"]);
    assert_eq!(ids(&inside), ["service-network-unreachable"]);
}

#[test]
fn a_request_of_the_pod_is_not_changed_on_its_container() {
    let is_offered = |requests: serde_json::Value| {
        let mut pod = pod("shop/web-0", false, owned_by("StatefulSet", "web"));
        pod["spec"]["resources"] = json!({ "requests": requests });
        let fix = "steps = [{ do = 'patch-container', merge = { resources = { requests = { cpu = '2' } } } }]";
        let bundle = Bundle::default()
            .with([workload("StatefulSet", "shop/web", 0, json!({}))])
            .logging(&pod, "widget jammed");
        bundle.with_fix("app-error", fix).scan().get("jammed").fix_names().contains(&"mine")
    };
    assert!(is_offered(json!({ "memory": "1Gi" })));
    assert!(!is_offered(json!({ "cpu": "1" })));
}

#[test]
fn a_kill_that_a_watch_showed_stays_with_its_pod() {
    let scan = Scan::of_text(
        "$ kubectl -n orchard get pods -w\nNAME READY STATUS RESTARTS AGE\n\
         press-0 0/1 OOMKilled 4 9m\npress-0 0/1 CrashLoopBackOff 4 9m\n",
    );
    assert_eq!(scan.causes(), ["oom-killed"]);
    assert_eq!(scan.findings[0].objects, ["pod/orchard/press-0"]);
}
