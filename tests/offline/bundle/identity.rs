//! A node, a pod or an event is one, whatever it is called and however often it was saved.

use serde_json::{Value, json};

use super::{Scan, build::*, clock::ready_node, layouts::each_form};

const BACK_OFF: &str = "Back-off restarting failed container";

/// With each file first in turn, by name.
fn either_order(one: (&str, &str), other: (&str, &str), check: impl Fn(&Scan)) {
    for [a, b] in [["a", "b"], ["b", "a"]] {
        let files = Files::default()
            .with(&format!("{a}-{}", one.0), one.1)
            .with(&format!("{b}-{}", other.0), other.1);
        each_form("ticket", &files, &check);
    }
}

fn counts(scan: &Scan) -> [u64; 2] {
    ["pods", "events"].map(|what| scan.0["coverage"][what].as_u64().unwrap())
}

fn is_crashing(scan: &Scan) -> bool {
    scan.0["findings"].to_string().contains("CrashLoopBackOff")
}

fn event(uid: &str, pod: &str, count: u32) -> Value {
    json!({
        "metadata": { "namespace": "shop", "name": uid, "uid": uid },
        "involvedObject": { "kind": "Pod", "namespace": "shop", "name": pod },
        "type": "Warning", "reason": "BackOff", "message": BACK_OFF,
        "count": count, "lastTimestamp": format!("2026-03-01T08:00:{count:02}Z"),
    })
}

#[test]
fn a_journals_host_is_its_node_unless_two_nodes_fit() {
    for (host, names, blamed) in [
        ("worker-a", &["worker-a.east.test", "worker-b.east.test"][..], "worker-a.east.test"),
        ("worker-a.east.test", &["worker-a"], "worker-a"),
        ("worker-a", &["worker-a.east.test", "worker-a.west.test"], "worker-a"),
    ] {
        let nodes: Vec<_> = names.iter().map(|it| ready_node(it, "2026-03-01T08:00:30Z")).collect();
        let files = Files::default()
            .with("nodes.json", list("Node", &nodes))
            .with("kubelet.log", journal(1, host, "kubelet", NO_CONFIG));
        each_form("ticket", &files, |scan| {
            assert_eq!(
                scan.finding("kubelet-config-missing")["objects"],
                json!([format!("node/{blamed}")])
            );
        });
    }
}

#[test]
fn localhost_is_none_of_the_nodes() {
    let files = Files::default()
        .with("nodes.json", list("Node", &[ready_node("worker-a", "2026-03-01T08:00:30Z")]))
        .with("kubelet.log", journal(1, "localhost", "kubelet", NO_CONFIG));
    each_form("ticket", &files, |scan| {
        assert_eq!(scan.finding("kubelet-config-missing")["objects"], json!([]));
    });
}

#[test]
fn the_newer_copy_of_a_pod_wins() {
    let copy = |uid: &str, created: &str, version: &str, is_crashing: bool| {
        let mut pod = crashing_pod("shop", "web-a", "app");
        pod["metadata"]["uid"] = json!(uid);
        pod["metadata"]["creationTimestamp"] = json!(format!("2026-03-01T{created}:00Z"));
        pod["metadata"]["resourceVersion"] = json!(version);
        if !is_crashing {
            pod["status"]["containerStatuses"] =
                json!([{ "name": "app", "ready": true, "state": { "running": {} } }]);
        }
        pod
    };
    for newer_crashes in [true, false] {
        for (uid, created, version) in [("u1", "07:00", "10"), ("u2", "07:30", "")] {
            let older = list("Pod", &[copy("u1", "07:00", "9", !newer_crashes)]);
            let newer = copy(uid, created, version, newer_crashes).to_string();
            either_order(("pods.json", &older), ("web.json", &newer), |scan| {
                assert_eq!(
                    (counts(scan), is_crashing(scan)),
                    ([1, 0], newer_crashes),
                    "{:#}",
                    scan.0
                );
            });
        }
    }
}

#[test]
fn a_row_from_before_the_crashes_is_the_same_pod_and_hides_nothing() {
    let mut pod = crashing_pod("shop", "web-a", "app");
    pod["metadata"]["ownerReferences"] = json!([{ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": true }]);
    let table =
        "NAME    READY   STATUS    RESTARTS   AGE\nweb-a   1/1     Running   0          2m\n";
    either_order(("pods.txt", table), ("pod.json", &pod.to_string()), |scan| {
        assert_eq!((counts(scan), is_crashing(scan)), ([1, 0], true), "{:#}", scan.0);
    });
}

#[test]
fn an_event_in_both_apis_counts_once_with_its_later_count() {
    let newer = json!({
        "apiVersion": "events.k8s.io/v1", "kind": "Event",
        "metadata": { "namespace": "shop", "name": "e1", "uid": "e1" },
        "regarding": { "kind": "Pod", "namespace": "shop", "name": "web-a" },
        "type": "Warning", "reason": "BackOff", "note": BACK_OFF,
        "deprecatedCount": 9, "deprecatedLastTimestamp": "2026-03-01T08:00:09Z",
    });
    let older = list("Event", &[event("e1", "web-a", 4)]);
    either_order(("core.json", &older), ("new.json", &newer.to_string()), |scan| {
        assert_eq!(
            (counts(scan), &scan.0["findings"][0]["count"]),
            ([0, 1], &json!(9)),
            "{:#}",
            scan.0
        );
    });
}

#[test]
fn each_row_stands_for_one_event_with_its_words() {
    let row = |pod| format!("1m          Warning   BackOff   pod/{pod}   {BACK_OFF}\n");
    let table = "LAST SEEN   TYPE      REASON    OBJECT      MESSAGE\n".to_owned()
        + &["web-a", "web-a", "web-a", "web-b"].map(row).concat();
    let objects =
        list("Event", &[event("e1", "web-a", 4), event("e2", "web-a", 2), event("e3", "web-c", 1)]);
    either_order(("events.txt", &table), ("events.json", &objects), |scan| {
        assert_eq!(counts(scan), [0, 5])
    });
    either_order(("events.txt", &table), ("again.txt", &table), |scan| {
        assert_eq!(counts(scan), [0, 4])
    });
}
