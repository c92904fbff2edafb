//! Each collector's layout, as a folder and as an archive in the opposite order.

use serde_json::json;

use super::{Scan, build::*};
use crate::binary::Home;

pub const DNS_LOG: &str = "pod/kube-system/coredns-a/coredns";

pub fn each_form(name: &str, files: &Files, check: impl Fn(&Scan)) {
    let home = Home::new();
    files.write(&home, name);
    check(&Scan::of(&home, name));
    let archive = format!("{name}.tar.gz");
    home.write(&archive, gzip(Files(files.0.iter().rev().cloned().collect()).tar()));
    check(&Scan::of(&home, &archive));
}

#[track_caller]
pub fn assert_one_loop(scan: &Scan, source: &str) {
    let finding = scan.finding("coredns-loop");
    assert_eq!(
        (&finding["count"], &finding["evidence"][0]["source"]),
        (&json!(1), &json!(source)),
        "{finding:#}"
    );
}

#[track_caller]
pub fn assert_one_missing_config(scan: &Scan, node: &str, time: &str) {
    let finding = scan.finding("kubelet-config-missing");
    let seen = [&finding["count"], &finding["objects"][0], &finding["first_seen"]];
    assert_eq!(seen, [&json!(1), &json!(format!("node/{node}")), &json!(time)], "{finding:#}");
}

fn pods() -> String {
    list("Pod", &[crashing_pod("kube-system", "coredns-a", "coredns")])
}

fn dumped_log() -> String {
    let whose = "logs for container coredns of pod kube-system/coredns-a ====\n";
    format!("==== START {whose}{LOOP}\n==== END {whose}")
}

#[test]
fn cluster_info_dump_as_a_folder() {
    let files = Files::default()
        .with("nodes.json", list("Node", &[]))
        .with("kube-system/replication-controllers.json", list("ReplicationController", &[]))
        .with("kube-system/pods.json", pods())
        .with("kube-system/coredns-a/logs.txt", dumped_log());
    each_form("dump", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        assert_eq!((&scan.0["coverage"]["pods"], scan.skipped()), (&json!(1), Vec::new()));
    });
}

#[test]
fn cluster_info_dump_of_one_namespace_twice() {
    let dump = list("Node", &[]) + &(pods() + &dumped_log()).repeat(2);
    each_form("ticket", &Files::default().with("dump.txt", dump), |scan| {
        assert_one_loop(scan, DNS_LOG)
    });
}

#[test]
fn troubleshoot() {
    let logs = "cluster-resources/pods/logs/kube-system/coredns-a";
    let files = Files::default()
        .with("version.yaml", "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n")
        .with("analysis.json", json!([{ "insight": { "detail": NO_CONFIG } }]).to_string())
        .with("cluster-resources/pods/kube-system.json", pods())
        .with(
            "cluster-resources/pvcs-errors.json",
            r#"["the server is currently unable to handle the request"]"#,
        )
        .with(&format!("{logs}/coredns-previous.log"), LOOP)
        .with(&format!("{logs}/coredns.log"), "starting\n")
        .with("redis/cache.json", r#"{"isConnected":false,"error":"dial tcp 192.0.2.9:6379: connect: connection refused"}"#)
        .with("dns/coredns-a/coredns-previous.log", LOOP);
    each_form("support-bundle-2026-03-01T08_10_00", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        scan.assert_skipped("pvcs-errors.json", "unable to handle the request");
        scan.assert_skipped("analysis.json", "conclusions");
        scan.assert_skipped("redis/cache.json", "connection refused");
        assert!(!scan.0["findings"].to_string().contains("192.0.2.9"));
    });
}

#[test]
fn troubleshoot_with_yaml_that_its_redaction_broke() {
    let pod = "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: web-a\n    labels:\n      \
        to-***HIDDEN***: a\n      to-***HIDDEN***: b\n  status:\n    podIP: ***HIDDEN***\n";
    each_form("bundle", &Files::default().with("saved/shop.yaml", pod), |scan| {
        assert_eq!((&scan.0["coverage"]["pods"], scan.skipped()), (&json!(1), Vec::new()));
    });
}

#[test]
fn json_files_without_objects_are_listed_together() {
    let report = "{\n  \"members\": []\n}\n";
    let files =
        Files::default().with("a.json", report).with("b.json", report).with("pods.json", pods());
    each_form("ticket", &files, |scan| {
        scan.assert_skipped("a.json and 1 more file", "read as plain lines");
        assert_eq!(scan.skipped().len(), 1);
    });
}

#[test]
fn must_gather() {
    let pod = crashing_pod("kube-system", "coredns-a", "coredns");
    let (root, line) =
        ("registry-test-image/namespaces/kube-system", format!("2026-03-01T08:00:04.5Z {LOOP}\n"));
    let files = Files::default()
        .with("timestamp", "2024-03-01 08:10:00.5 +0000 UTC m=+0.1\n")
        .with(
            &format!("{root}/core/pods.yaml"),
            serde_saphyr::to_string(
                &json!({ "apiVersion": "v1", "kind": "PodList", "items": [pod] }),
            )
            .unwrap(),
        )
        .with(
            &format!("{root}/pods/coredns-a/coredns-a.yaml"),
            serde_saphyr::to_string(&pod).unwrap(),
        )
        .with(&format!("{root}/pods/coredns-a/coredns/coredns/logs/current.log"), &line)
        .with(&format!("{root}/pods/coredns-a/coredns/coredns/logs/current.insecure.log"), &line)
        .with(
            "registry-test-image/host_service_logs/masters/kubelet_service.log",
            journal(1, "master-b", "kubenswrapper", NO_CONFIG),
        );
    each_form("must-gather.local.17", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        assert_one_missing_config(scan, "master-b", "2024-03-01T08:00:01Z");
        assert_eq!(scan.0["coverage"]["pods"], 1);
    });
}

#[test]
fn kind() {
    let (kubelet, dns) = (journal(1, "demo-worker", "kubelet", NO_CONFIG), cri(4, "F", LOOP));
    let files = Files::default()
        .with("kind-version.txt", "kind v0.30.0\n")
        .with("demo-worker/kubernetes-version.txt", "v1.34.0\n")
        .with(
            "demo-worker/journal.log",
            journal(0, "demo-worker", "systemd", "Started kubelet.") + &kubelet,
        )
        .with("demo-worker/kubelet.log", &kubelet)
        .with("demo-worker/pods/kube-system_coredns-a_u1/coredns/4.log", &dns)
        .with(
            &format!("demo-worker/containers/coredns-a_kube-system_coredns-{CONTAINER_ID}.log"),
            &dns,
        );
    each_form("export", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        let finding = scan.finding("kubelet-config-missing");
        assert_eq!(
            (&finding["count"], &finding["objects"][0]),
            (&json!(1), &json!("node/demo-worker"))
        );
    });
}

#[test]
fn eks_on_linux() {
    let dns = cri(4, "F", LOOP);
    let files = Files::default()
        .with("system/instance-id.txt", "i-0abc\n")
        .with("kubelet/kubelet.log", journal(1, "ip-10-0-0-7.test", "kubelet", NO_CONFIG))
        .with("var_log/kube-system_coredns-a_u1/coredns/0.log", &dns)
        .with(
            &format!("var_log/coredns-a_kube-system_coredns-{CONTAINER_ID}.log"),
            dns + &cri(5, "F", "written between the two copies"),
        );
    each_form("eks_i-0abc_2023-03-02_0900-UTC_0.7.9", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        assert_one_missing_config(scan, "ip-10-0-0-7.test", "2023-03-01T08:00:01Z");
        assert_eq!(scan.lines(), 4, "the longer copy is the one that is read");
    });
}

#[test]
fn eks_on_windows() {
    let rows = format!(
        "\"TimeCreated\",\"LevelDisplayName\",\"ProviderName\",\"Message\"\r\n\"3/1/2026 8:00:01 AM\",\"Error\",\"kubelet\",\"{}\"\r\n",
        NO_CONFIG.replace('"', "\"\"")
    );
    each_form(
        "eks_i-0abc_20260301T0810",
        &Files::default().with("kubelet/kubelet-service.csv", rows),
        |scan| {
            assert_eq!(scan.finding("kubelet-config-missing")["objects"][0], "node/i-0abc");
        },
    );
}

#[test]
fn rancher_on_linux() {
    let table = "NAMESPACE   NAME        READY   STATUS             RESTARTS   AGE\ndns-eu-1    coredns-a   0/1     CrashLoopBackOff   4          1h\n";
    let files = Files::default()
        .with("systeminfo/date", "Fri Mar  1 09:10:00 CET 2024\n")
        .with("journald/kubelet", journal(1, "edge-3", "kubelet", NO_CONFIG))
        .with("rke2/kubectl/pods", table)
        .with("rke2/podlogs/kube-system-fine-previous", "Error from server (BadRequest): previous terminated container \"app\" in pod \"fine\" not found\n")
        .with("rke2/podlogs/kube-system-far", "Error from server: error dialing backend: i/o timeout\n")
        .with("rke2/podlogs/dns-eu-1-coredns-a-previous", LOOP);
    each_form("edge-3-2024-03-01_09_10_00", &files, |scan| {
        assert_one_loop(scan, "pod/dns-eu-1/coredns-a");
        scan.assert_skipped("kube-system-far", "error dialing backend");
        assert!(
            !scan.0.to_string().contains("kube-system-fine")
                && !scan.0.to_string().contains("kube-system/fine")
        );
        assert_one_missing_config(scan, "edge-3", "2024-03-01T07:00:01Z");
    });
}

#[test]
fn rancher_on_windows() {
    let files =
        Files::default().with("k8s/components/kubelet.log", format!("\u{feff}{NO_CONFIG}\r\n"));
    each_form("rancher_rke2_WIN-7_20260301", &files, |scan| {
        assert_eq!(scan.finding("kubelet-config-missing")["objects"][0], "node/win-7");
    });
}

#[test]
fn pod_logs_with_their_rotations() {
    let (log, older) = (
        "pods/kube-system_coredns-a_u1/coredns/0.log",
        cri(1, "F", "first") + &cri(2, "P", &LOOP[..30]),
    );
    let files = Files::default()
        .with(&format!("{log}.20260301-080002"), &older)
        .with(&format!("{log}.20260301-080002.gz"), gzip(&older))
        .with(&format!("{log}.20260301-080002.tmp"), &gzip(&older)[..20])
        .with(log, cri(3, "F", &LOOP[30..]))
        .with("pods/shop_web-a_u2/app/0.log", cri(1, "F", "same words"))
        .with("pods/shop_web-a_u2/app/1.log", cri(1, "F", "same words"));
    each_form("var-log", &files, |scan| {
        assert_one_loop(scan, DNS_LOG);
        assert_eq!((scan.lines(), scan.skipped()), (4, Vec::new()));
    });
}

#[test]
fn docker_logs_with_their_rotations() {
    let record = |text: &str| {
        json!({ "log": text, "stream": "stdout", "time": "2026-03-01T08:00:04.5Z" }).to_string()
            + "\n"
    };
    let log = format!("{CONTAINER_ID}-json.log");
    let files = Files::default()
        .with(&format!("{log}.2.gz"), gzip(record(&LOOP[..10])))
        .with(&format!("{log}.1"), record(&LOOP[10..30]))
        .with(&log, record(&format!("{}\n", &LOOP[30..])));
    each_form("docker", &files, |scan| {
        assert_eq!(scan.finding("coredns-loop")["evidence"][0]["text"], LOOP)
    });
}

#[test]
fn a_loose_log_named_after_a_pod_is_that_pods() {
    let files = Files::default().with("pods.json", pods()).with("coredns-a.log", LOOP);
    each_form("attachments", &files, |scan| assert_one_loop(scan, "pod/kube-system/coredns-a"));
}

#[test]
fn only_a_collectors_list_vouches_that_nothing_else_exists() {
    use kubeklaxon::for_tests::{Observation, bundle};
    let home = Home::new();
    Files::default()
        .with("cluster-resources/pods/shop.json", pods())
        .with("cluster-resources/pvcs/shop.json", list("PersistentVolumeClaim", &[]))
        .with("cluster-resources/services/shop.json", "error: the server could not be reached\n")
        .with("picked/pods.json", pods())
        .write(&home, "bundle");
    let mut source =
        bundle::open(&[home.path().join("bundle")], bundle::Options::default()).unwrap();
    let listed =
        std::iter::from_fn(|| source.observations.blocking_recv()).filter_map(|seen| match seen {
            Observation::Listed(listing) => {
                Some(format!("{} in {:?}", listing.kind, listing.namespace))
            }
            _ => None,
        });
    assert_eq!(
        listed.collect::<Vec<_>>(),
        [r#"pod in Some("shop")"#, r#"persistentvolumeclaim in Some("shop")"#]
    );
}

#[test]
fn a_line_in_both_syslog_and_the_journal_counts_once() {
    let failure = |second| journal(second, "worker-a", "kubelet", NO_CONFIG);
    let forwarded = |second: u32| {
        format!(
            "2026-03-01T08:00:{second:02}.250000+00:00 worker-a.test kubelet[71]: {NO_CONFIG}\n"
        )
    };
    // Only syslog has second 1, a second line in second 2, and the other node's line.
    let syslog = [1, 2, 2, 3].map(forwarded).concat() + &journal(3, "worker-b", "kubelet", "up");
    let files = Files::default().with("systemlogs/syslog", syslog).with(
        "journald/kubelet",
        [2, 3, 4].map(failure).concat() + &journal(3, "worker-a", "kubelet", "up"),
    );
    each_form("node", &files, |scan| assert_eq!(scan.lines(), 7, "{:#}", scan.0));
}
