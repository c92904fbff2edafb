//! A bundle's date comes from what it holds. Every file here is written today.

use serde_json::{Value, json};

use super::{Scan, build::*, layouts::each_form};
use crate::binary::Home;

const KLOG_LOOP: &str = "E1231 23:50:00.000000 1 loop.go:9]";

pub fn ready_node(name: &str, heartbeat: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "uid": name },
        "status": { "conditions": [{
            "type": "Ready", "status": "True",
            "lastTransitionTime": "2018-01-01T00:00:00Z", "lastHeartbeatTime": heartbeat,
        }] },
    })
}

fn running_since(started: &str) -> Value {
    let mut pod = crashing_pod("kube-system", "coredns-a", "coredns");
    pod["metadata"]["creationTimestamp"] = json!(started);
    pod["status"]["containerStatuses"][0] = json!({ "name": "coredns", "ready": true, "state": { "running": { "startedAt": started } } });
    pod
}

#[track_caller]
fn assert_seen_at(scan: &Scan, id: &str, time: &str) {
    assert_eq!(scan.finding(id)["last_seen"], time, "{:#}", scan.finding(id));
}

#[test]
fn objects_give_the_year_wherever_they_are_in_the_bundle() {
    let nodes = list("Node", &[ready_node("worker-a", "2020-01-01T00:10:00Z")]);
    let log = format!("{KLOG_LOOP} {LOOP}\n");
    for name in ["nodes.json", "z-saved-without-an-extension"] {
        let files = Files::default().with(name, &nodes).with("dns.log", &log);
        each_form("ticket", &files, |scan| {
            assert_seen_at(scan, "coredns-loop", "2019-12-31T23:50:00Z")
        });
    }
    let whose = "logs for container coredns of pod kube-system/coredns-a ====\n";
    let dump = Files::default()
        .with("dump.txt", format!("{nodes}==== START {whose}{log}==== END {whose}"));
    each_form("dump", &dump, |scan| assert_seen_at(scan, "coredns-loop", "2019-12-31T23:50:00Z"));
}

#[test]
fn a_log_waits_for_objects_that_come_much_later_in_a_stream() {
    let home = Home::new();
    let files = Files::default()
        .with("dns.log", format!("{KLOG_LOOP} {LOOP}\n"))
        .with("cluster-resources/resources.json", vec![b' '; 33 << 20])
        .with("nodes.json", list("Node", &[ready_node("worker-a", "2020-01-01T00:10:00Z")]));
    home.write("big.tar.zst", zstd(files.tar()));
    assert_seen_at(&Scan::of(&home, "big.tar.zst"), "coredns-loop", "2019-12-31T23:50:00Z");
}

#[test]
fn without_objects_the_other_logs_give_the_year() {
    let files = Files::default()
        .with("kubelet.log", journal(1, "worker-a", "kubelet", NO_CONFIG))
        .with("pods/shop_web-a_u1/app/0.log", "2019-03-01T08:05:00.5Z stdout F up\n");
    each_form("node", &files, |scan| {
        assert_seen_at(scan, "kubelet-config-missing", "2019-03-01T08:00:01Z")
    });
}

#[test]
fn a_line_is_not_older_than_its_containers_run() {
    let files = Files::default()
        .with("pods.json", list("Pod", &[running_since("2019-02-10T00:00:00Z")]))
        .with("coredns-a.log", format!("ERROR: logging before flag.Parse: {KLOG_LOOP} {LOOP}\n"));
    each_form("ticket", &files, |scan| {
        assert_seen_at(scan, "coredns-loop", "2019-12-31T23:50:00Z")
    });
}

#[test]
fn ages_count_from_the_bundles_date() {
    let table = "NAMESPACE   LAST SEEN   TYPE      REASON    OBJECT      MESSAGE\n\
        shop        5m          Warning   BackOff   pod/web-a   Back-off restarting failed container\n";
    let nodes = list("Node", &[ready_node("worker-a", "2020-01-01T00:10:00Z")]);
    each_form(
        "ticket",
        &Files::default().with("events.txt", table).with("nodes.json", nodes),
        |scan| {
            assert_eq!(scan.0["findings"][0]["last_seen"], "2020-01-01T00:05:00Z", "{:#}", scan.0);
        },
    );
}

#[test]
fn a_date_to_come_does_not_make_a_fault_look_old() {
    let files = |other_log: &str| {
        Files::default()
            .with("nodes.json", list("Node", &[ready_node("worker-a", "2020-03-01T08:00:30Z")]))
            .with("kubelet.log", journal(1, "worker-a", "kubelet", NO_CONFIG))
            .with("other.log", other_log)
    };
    for (other_log, state) in [
        ("2021-03-01T00:00:00Z the certificate expires\n", "active"),
        ("2020-03-01 16:00:30 written in a zone that is ahead\n", "active"),
        ("2020-03-01T10:00:00Z the collector was slow\n", "resolved"),
    ] {
        each_form("ticket", &files(other_log), |scan| {
            assert_eq!(scan.finding("kubelet-config-missing")["state"], state, "{other_log}");
        });
    }
}

#[test]
fn an_undated_line_of_a_previous_run_is_from_that_runs_end() {
    let pods = list("Pod", &[crashing_pod("kube-system", "coredns-a", "coredns")]);
    let files =
        Files::default().with("pods.json", pods).with("coredns-a/coredns-previous.log", LOOP);
    each_form("ticket", &files, |scan| {
        assert_seen_at(scan, "coredns-loop", "2026-03-01T08:00:05Z");
        assert_eq!(scan.finding("coredns-loop")["evidence"][0]["time_guessed"], true);
    });
}

#[test]
fn a_cron_job_owes_no_run_from_before_its_spec_was_written() {
    let finds = |written: &str| {
        let home = Home::new();
        let objects = format!(
            "apiVersion: batch/v1\nkind: CronJob\nmetadata:\n  name: report\n  namespace: shop\n  uid: a1\n  \
             managedFields: [{{time: '{written}', fieldsV1: {{'f:spec': {{}}}}}}]\n\
             spec: {{schedule: '@hourly'}}\nstatus: {{lastScheduleTime: '2026-03-01T08:00:00Z'}}\n---\n\
             apiVersion: v1\nkind: ConfigMap\n\
             metadata: {{name: new, namespace: shop, uid: b2, creationTimestamp: '2026-03-01T15:45:00Z'}}\n"
        );
        home.write("objects.yaml", objects);
        home.run(&["scan", "objects.yaml"]).stdout.contains("cronjob-missed-schedule")
    };
    assert!(!finds("2026-03-01T15:10:00Z") && finds("2026-03-01T10:10:00Z"));
}

#[test]
fn a_log_that_was_saved_later_makes_no_cron_job_overdue() {
    let finds = |created: &str| {
        let home = Home::new();
        let objects = format!(
            "apiVersion: batch/v1\nkind: CronJob\nmetadata: {{name: report, namespace: shop, uid: a1}}\n\
             spec: {{schedule: '@hourly'}}\nstatus: {{lastScheduleTime: '2026-03-01T08:00:00Z'}}\n---\n\
             apiVersion: v1\nkind: ConfigMap\n\
             metadata: {{name: new, namespace: shop, uid: b2, creationTimestamp: '{created}'}}\n"
        );
        home.write("saved/objects.yaml", objects);
        home.write("saved/web.log", "2026-03-01T16:00:00Z all is well\n");
        home.run(&["scan", "saved"]).stdout.contains("cronjob-missed-schedule")
    };
    assert!(!finds("2026-03-01T08:10:00Z") && finds("2026-03-01T15:00:00Z"));
}
