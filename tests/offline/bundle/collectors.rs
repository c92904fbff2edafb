//! The layouts of OpenShift, Talos, Istio and MicroK8s.

use serde_json::{Value, json};

use super::{
    Scan,
    build::*,
    clock::ready_node,
    layouts::{DNS_LOG, assert_one_loop, assert_one_missing_config, each_form},
    logs,
};
use crate::binary::Home;

const NOW: &str = "2026-03-01T08:00:30Z";
const STARTED: &str = "2026-03-01T08:00:01Z";

fn dns_pod() -> Value {
    crashing_pod("kube-system", "coredns-a", "coredns")
}

fn without_kind(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    object
}

#[track_caller]
fn assert_whole(scan: &Scan, pods: u64, events: u64) {
    let coverage = &scan.0["coverage"];
    let seen = [&coverage["pods"], &coverage["events"], &coverage["complete"]];
    assert_eq!(seen, [&json!(pods), &json!(events), &json!(true)], "{coverage:#}");
}

#[test]
fn insights() {
    let event = json!({
        "namespace": "kube-system", "lastTimestamp": "2026-03-01T09:00:05+01:00", "type": "Warning",
        "reason": "BackOff", "message": "Back-off restarting failed container",
    });
    let files = Files::default()
        .with("config/id", "a-cluster")
        .with("config/alerts.json", json!([{ "annotations": { "description": LOOP } }]).to_string())
        .with(
            "config/node/worker-a.test.json",
            without_kind(ready_node("worker-a.test", NOW)).to_string(),
        )
        .with(
            "config/node/logs/worker-a.test.log",
            journal(1, "worker-a", "kubenswrapper", NO_CONFIG),
        )
        .with("config/pod/kube-system/coredns-a.json", without_kind(dns_pod()).to_string())
        .with("config/pod/kube-system/logs/coredns-a/coredns_previous.log", LOOP)
        .with("conditional/namespaces/shop/pods/web-a/containers/app/logs/last-9-lines.log", "up\n")
        .with("events/kube-system.json", json!({ "items": [event, event] }).to_string());
    each_form("insights", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        assert_one_missing_config(scan, "worker-a.test", STARTED);
        assert_whole(scan, 1, 2);
        assert_eq!(scan.lines(), 3);
        scan.assert_skipped("alerts.json and 1 more file", "not logs or objects");
    });
}

#[test]
fn must_gather_with_its_scripts() {
    let mut master = ready_node("master-a.test", NOW);
    master["metadata"]["labels"] = json!({ "node-role.kubernetes.io/master": "" });
    let failure = journal(1, "master-a", "kubenswrapper", NO_CONFIG);
    let earlier = Files::default()
        .with("config/pod/shop/gone.json", crashing_pod("shop", "gone", "app").to_string());
    let files = Files::default()
        .with("timestamp", "2026-03-01 08:10:00.5 +0000 UTC m=+0.1\n")
        .with("version", "openshift/must-gather\n")
        .with("cluster-scoped-resources/core/nodes/master-a.test.yaml", master.to_string())
        .with("host_service_logs/masters/kubelet_service.log", &failure)
        .with("nodes/master-a.test/master-a.test_logs_kubelet.gz", gzip(&failure))
        .with(
            "nodes/worker-b/worker-b_logs_kubelet.gz",
            gzip(journal(2, "worker-b", "kubenswrapper", "up")),
        )
        .with("monitoring/prometheus/rules.json", json!({ "description": LOOP }).to_string())
        .with("etcd_info/member_list.json", "{\n  \"members\": []\n}\n")
        .with(
            "namespaces/shop/pods/web-a/app/app/logs/previous.log",
            "unable to retrieve container logs for cri-o://0a1b",
        )
        .with("insights-data/insights-operator/insights-1.tar.gz", gzip(earlier.tar()));
    each_form("gather", &files, |scan| {
        assert_one_missing_config(scan, "master-a.test", STARTED);
        assert_whole(scan, 0, 0);
        assert_eq!(scan.lines(), 5, "{:#}", scan.0);
        scan.assert_skipped("insights-1.tar.gz", "earlier snapshots");
        scan.assert_skipped("rules.json", "not logs or objects");
        scan.assert_skipped("member_list.json", "read as plain lines");
        scan.assert_skipped("previous.log", "unable to retrieve");
    });
}

#[test]
fn talos() {
    let mut node = ready_node("worker-a", NOW);
    node["status"]["addresses"] = json!([{ "type": "InternalIP", "address": "192.0.2.7" }]);
    let mut elsewhere = crashing_pod("kube-system", "coredns-b", "coredns");
    elsewhere["spec"]["nodeName"] = json!("worker-b");
    let yaml = |items: &[Value]| {
        let items: Vec<_> = items.iter().cloned().map(without_kind).collect();
        serde_saphyr::to_string(&json!({ "items": items, "metadata": {} })).unwrap()
    };
    let files = Files::default()
        .with("kubernetesResources/nodes.yaml", yaml(&[node]))
        .with("kubernetesResources/systemPods.yaml", yaml(&[dns_pod(), elsewhere]))
        .with("192.0.2.7/dmesg.log", "kern:    info: [2026-03-01T07:59:00.5Z]: eth0: link is up\n")
        .with("192.0.2.7/service-logs/machined.log", "2026/03/01 07:59:01.000000 [talos] started\n")
        .with("192.0.2.7/service-logs/kubelet.log", NO_CONFIG)
        .with("192.0.2.7/kubernetes-logs/kube-system/coredns-exited.log", cri(4, "F", LOOP))
        .with("192.0.2.7/resources/a.talos.dev.yaml", "metadata:\n    id: a\n")
        .with("192.0.2.7/resources/b.talos.dev.yaml", "metadata:\n    id: b\n");
    each_form("support", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        assert_one_missing_config(scan, "worker-a", STARTED);
        assert_whole(scan, 2, 0);
        scan.assert_skipped("a.talos.dev.yaml and 1 more file", "Talos's own resources");
    });
    let home = Home::new();
    files.write(&home, "support");
    let first = &logs(&home, &["support", "--timestamps"])[0];
    assert!(first.contains("link is up") && first.matches("07:59:00").count() == 2, "{first}");
}

#[test]
fn istio() {
    let log = "========= Previous log present (appended at the end) =========\n\nsecond run\n\n\n\
        ========= Previous log =========\n\nfirst run\n";
    let objects = json!({ "apiVersion": "v1", "items": [dns_pod()], "kind": "List" });
    let files = Files::default()
        .with("versions", "CLI version: 1.0\n")
        .with("bug-report.log", LOOP)
        .with("cluster/k8s-resources", serde_saphyr::to_string(&objects).unwrap())
        .with("istio/mesh/istiod-a/discovery.log", "serving\n")
        .with("proxies/shop/web-a/config_dump?include_eds", LOOP)
        .with("proxies/shop/web-a/istio-proxy.log", log);
    each_form("bug-report", &files, |scan| {
        assert_whole(scan, 1, 0);
        assert!(!scan.0["findings"].to_string().contains("coredns-loop"));
        scan.assert_skipped("config_dump", "not logs or objects");
    });
    let home = Home::new();
    files.write(&home, "bug-report");
    let lines = logs(&home, &["bug-report"]);
    let of = |text| {
        lines.iter().find(|line| line.ends_with(text)).unwrap_or_else(|| panic!("{lines:#?}"))
    };
    assert!(of("serving").contains("istiod-a/discovery"), "{lines:#?}");
    assert!(of("first run").contains("web-a/istio-proxy(previous)"), "{lines:#?}");
    assert!(of("second run").contains("web-a/istio-proxy "), "{lines:#?}");
    assert!(lines.iter().all(|line| !line.contains("=====")), "{lines:#?}");
}

#[test]
fn microk8s() {
    let failure = journal(1, "Desk-PC", "microk8s.daemon-kubelite", NO_CONFIG);
    let dump = list("Node", &[ready_node("desk-pc", "2019-03-01T08:00:30Z")]);
    let table = "NAMESPACE   NAME        READY   STATUS    RESTARTS   AGE\nshop        pod/web-a   1/1     Running   0          2m\n";
    for prefix in ["snap.", ""] {
        let service =
            |name, file| format!("inspection-report/{prefix}microk8s.daemon-{name}/{file}");
        let files = Files::default()
            .with(
                &service("containerd", "journal.log"),
                journal(0, "Desk-PC", "systemd", "Started."),
            )
            .with(&service("kubelite", "journal.log"), &failure)
            .with(
                &service("kubelite", "systemctl.log"),
                format!("     Loaded: loaded\n\n{failure}"),
            )
            .with("inspection-report/k8s/cluster-info-dump", &dump)
            .with("inspection-report/k8s/get-all", table)
            .with("inspection-report/sys/ps", "root 1 /sbin/init\n");
        each_form("report", &files, |scan| {
            assert_one_missing_config(scan, "desk-pc", "2019-03-01T08:00:01Z");
            assert_whole(scan, 1, 0);
            scan.assert_skipped("sys/ps", "not logs or objects");
        });
    }
}
