//! Ready pods that go silent, each beside a silence that is no fault. Times are in tenths of a
//! second before the bundle was saved.

use serde_json::json;

use crate::{
    changes::estate::{Pods::Ready, *},
    findings::{Finding, Scan},
};

const STOP: i64 = 1_200;

fn ready(estate: Estate, name: &str) -> Estate {
    estate.deployment(name, &[(&mounting(name, name), INSTALLED, Ready)]).and(service(name))
}

/// `orders` adds two jobs a second to a queue, and logs its length.
fn mailer(length: impl Fn(i64) -> i64, line: impl Fn(i64) -> Option<&'static str>) -> Estate {
    let queued = |at: i64| {
        let line = json!({ "level": "info", "msg": "receipt queued", "backlog": length(at) });
        (at % 5 == 0).then(|| line.to_string())
    };
    let estate = ready(ready(Estate::new(), "orders"), "mailer").log("orders-r1-a", 600, queued);
    let of_pod = |turn| {
        let line = &line;
        move |at: i64| line(at + turn).map(|text| format!("INFO {text} {at}"))
    };
    estate.log("mailer-r1-a", 600, of_pod(0)).log("mailer-r1-b", 600, of_pod(5))
}

fn growing(at: i64) -> i64 {
    (STOP - at).max(0) / 5
}

fn works_until_the_stop(at: i64) -> Option<&'static str> {
    (at % 10 == 0 && at > STOP).then_some("sent receipt")
}

#[track_caller]
fn assert_quiet(estate: Estate) {
    let scan = estate.scan();
    assert!(scan.code == Some(0) && scan.findings.is_empty(), "{scan:#?}");
}

#[track_caller]
fn only_cause<'a>(scan: &'a Scan, key: &str) -> &'a Finding {
    let causes: Vec<_> = scan.alarms().filter(|it| it.explained_by.is_empty()).collect();
    assert!(matches!(causes[..], [it] if it.key == key), "{scan:#?}");
    causes[0]
}

const STALLED: &str = "queue-stalled@deployment/shop/mailer";

#[test]
fn a_worker_that_stops_while_its_queue_grows() {
    let scan = mailer(growing, works_until_the_stop).scan();
    let finding = only_cause(&scan, STALLED);
    assert_eq!(
        finding.title,
        "mailer has logged no work since 11:57:59 UTC, and the queue in the log of orders has grown to 240"
    );
    assert!(finding.cites("sent receipt") && finding.cites(r#""backlog":240"#));
    assert!(finding.impact.iter().all(|it| it.kind == "stalled-work") && finding.impact.len() == 2);

    let with_one_dip = |at| if at == 3_000 { 0 } else { 1 + growing(at) };
    only_cause(&mailer(with_one_dip, works_until_the_stop).scan(), STALLED);
    only_cause(&mailer(|at| 150 + growing(at), works_until_the_stop).scan(), STALLED);
    let with_heartbeat = |at| works_until_the_stop(at).or((at % 150 == 3).then_some("still here"));
    only_cause(&mailer(growing, with_heartbeat).scan(), STALLED);
}

#[test]
fn a_silence_or_a_queue_alone_is_no_fault() {
    assert_quiet(mailer(|_| 0, works_until_the_stop));
    assert_quiet(mailer(|_| 400, works_until_the_stop));
    assert_quiet(mailer(growing, |at| (at % 10 == 0).then_some("sent receipt")));
    // It stopped minutes before the queue began to grow.
    assert_quiet(mailer(growing, |at| (at % 10 == 0 && at > 3_600).then_some("sent receipt")));
}

#[test]
fn a_worker_that_runs_in_batches_has_not_stalled() {
    let since_batch = |at: i64| (STOP - at).rem_euclid(2_400);
    let in_batches = |at| (since_batch(at) > 2_000 && at % 10 == 0).then_some("sent receipt");
    assert_quiet(mailer(growing, in_batches));
    assert_quiet(mailer(|at| since_batch(at) / 5, works_until_the_stop));
    // Only its last batch is in the log, but it ran far faster than the jobs come.
    assert_quiet(mailer(growing, |at| (STOP..STOP + 400).contains(&at).then_some("sent receipt")));
}

#[test]
fn a_recorded_log_is_silent_only_up_to_when_it_was_read() {
    let stream = |pod: &str| {
        let run = json!({ "numbered": 0 });
        let container = json!({ "pod": format!("pod/shop/{pod}"), "pod_uid": pod, "container": "app", "run": run });
        json!({ "origin": { "container": container }, "file": null })
    };
    let log = |pod, end: i64, text: &dyn Fn(i64) -> String| {
        let line = |age| json!({ "number": 400 - age, "time": ago(age), "text": text(age) });
        let lines: Vec<_> = (end..400).rev().map(line).collect();
        (0, json!({ "log": { "stream": stream(pod), "lines": lines } }))
    };
    let scan = |read: i64| {
        let queued = |age| format!("msg=queued backlog={}", growing(10 * age));
        let mut records = vec![log("orders-r1-a", 0, &queued)];
        for pod in ["mailer-r1-a", "mailer-r1-b"] {
            records.push(log(pod, STOP / 10, &|_| "INFO sent receipt".into()));
            records.push((0, json!({ "log-read": { "stream": stream(pod), "at": ago(read) } })));
        }
        let estate = ready(ready(Estate::new(), "orders"), "mailer");
        Scan::of(&estate.record(&records), &["recording.jsonl"])
    };
    only_cause(&scan(5), STALLED);
    assert_eq!(scan(110).code, Some(0));
}

#[test]
fn an_edit_that_sends_the_work_elsewhere_is_the_cause_of_a_stall() {
    let edited = patched(config_map("orders", json!({ "QUEUE": "receipts-2" })), "QUEUE", 124);
    let scan = mailer(growing, works_until_the_stop).and(edited).scan();
    only_cause(&scan, "config-changed@configmap/shop/orders");
    assert_eq!(scan.get("queue-stalled").role, "symptom");
}

fn request(status: u16) -> String {
    json!({ "level": "info", "msg": "request", "path": "/stock", "status": status }).to_string()
}

const TIMED_OUT: &str = "ERROR call failed: dial tcp stock:8080: i/o timeout";

/// `stock-r1-b` is on `node-b`, and answers nothing from `STOP` on.
fn one_replica_stops(do_calls_fail: bool) -> Estate {
    let calls = |at: i64| match at % 10 {
        0 if at < STOP && do_calls_fail => Some(TIMED_OUT.to_owned()),
        1 if at < STOP && do_calls_fail => Some(request(504)),
        1 | 6 => Some(request(200)),
        _ => None,
    };
    let estate = ready(ready(Estate::new(), "front"), "stock");
    let node = with(estate.items[0].clone(), json!({ "metadata": { "name": "node-b" } }));
    on_node_b(estate.and(node), "stock-r1-b")
        .log("front-r1-a", 400, calls)
        .log("front-r1-b", 400, calls)
        .log("stock-r1-a", 400, |at| (at % 5 == 0).then(|| request(200)))
        .log("stock-r1-b", 400, |at| (at % 5 == 0 && at > STOP).then(|| request(200)))
}

fn on_node_b(estate: Estate, pod: &str) -> Estate {
    estate.change(pod, "Pod", |it| with(it, json!({ "spec": { "nodeName": "node-b" } })))
}

const IDLE: &str = "replica-differs@deployment/shop/stock";

#[test]
fn a_replica_that_stops_answering_is_named_only_if_its_callers_fail() {
    let scan = one_replica_stops(true).scan();
    let finding = only_cause(&scan, IDLE);
    assert!(finding.title.contains("stock-r1-b, has answered no requests since 11:57:59 UTC"));
    assert!(finding.fixes[0].command.as_ref().unwrap().contains("delete pod/stock-r1-b"));
    assert_quiet(one_replica_stops(false));
}

#[test]
fn a_node_is_cut_off_if_a_second_workload_loses_its_traffic_there_and_nowhere_else() {
    let with_errors = |pods: &[&str], error: &str| {
        let mut estate = ready(one_replica_stops(true), "audit");
        for pod in pods {
            let line = |at| (at % 100 == 0 && at < STOP).then(|| error.to_owned());
            estate = estate.log(pod, 400, line);
        }
        on_node_b(estate, "audit-r1-b").scan()
    };
    let lost = "ERROR upload failed: dial tcp 10.99.3.4:9000: i/o timeout";
    let scan = with_errors(&["audit-r1-b"], lost);
    let finding = only_cause(&scan, "node-traffic-lost@node/node-b");
    assert_eq!(finding.objects[0], "node/node-b");
    assert!(finding.cites("10.99.3.4") && !finding.impact.is_empty());

    let refused = "ERROR upload failed: dial tcp 10.99.3.4:9000: connect: connection refused";
    for scan in [
        with_errors(&["audit-r1-a", "audit-r1-b"], lost),
        with_errors(&["audit-r1-b"], refused),
        with_errors(&["audit-r1-b"], TIMED_OUT),
    ] {
        assert!(scan.findings.iter().all(|it| it.id != "node-traffic-lost"), "{scan:#?}");
        assert_eq!(scan.get("replica-differs").role, "cause");
    }
}
