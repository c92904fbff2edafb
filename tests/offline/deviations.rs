//! Logs that go bad while every pod is ready, each beside an innocent lookalike.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::findings::{Finding, Scan};

const IDS: [&str; 4] = ["requests-failing", "requests-slow", "replica-differs", "new-error"];
/// Each log has a line a second, up to this one.
const END: i64 = 300;
/// 14:51:45
const ONSET: i64 = 225;

fn at(second: i64) -> Timestamp {
    "2026-05-04T14:48:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(second)
}

/// What `text` gives for each second, as `kubectl logs --timestamps` prints it.
fn log(text: impl Fn(i64) -> String) -> String {
    let stamped = |second| {
        let lines = text(second);
        lines.lines().map(|line| format!("{:.9} {line}\n", at(second))).collect::<String>()
    };
    (0..END).map(stamped).collect()
}

fn request(path: &str, status: u16, millis: i64) -> String {
    json!({ "msg": "request", "path": path, "status": status, "duration_ms": millis }).to_string()
}

fn statuses(status: impl Fn(i64) -> u16) -> String {
    log(|second| request("/price", status(second), 20))
}

fn from_onset(status: u16) -> String {
    statuses(|second| if second < ONSET { 200 } else { status })
}

fn pod_name(replica: usize) -> String {
    format!("pricing-6c9d7b8f5-x7k2{}", ["b", "c", "d"][replica])
}

fn object(kind: &str, name: &str, owner: (&str, &str), made: i64) -> Value {
    let owners =
        [json!({ "apiVersion": "apps/v1", "kind": owner.0, "name": owner.1, "controller": true })];
    let metadata = json!({
        "namespace": "shop", "name": name, "uid": name, "ownerReferences": owners, "creationTimestamp": at(made),
    });
    json!({ "apiVersion": if kind == "Pod" { "v1" } else { "apps/v1" }, "kind": kind, "metadata": metadata })
}

/// A bundle with a ready pod for each log, and these other files.
fn scan_with(logs: &[String], others: &[(&str, &str)]) -> Scan {
    let pod = |replica| {
        let mut pod = object("Pod", &pod_name(replica), ("ReplicaSet", "pricing-6c9d7b8f5"), 0);
        let status =
            json!({ "name": "app", "ready": true, "state": { "running": { "startedAt": at(0) } } });
        pod["spec"] = json!({ "containers": [{ "name": "app", "image": "pricing:2" }] });
        let conditions = [json!({ "type": "Ready", "status": "True" })];
        pod["status"] =
            json!({ "phase": "Running", "conditions": conditions, "containerStatuses": [status] });
        pod
    };
    let pods = json!({ "kind": "PodList", "items": (0..logs.len()).map(pod).collect::<Vec<_>>() })
        .to_string();
    let names: Vec<_> = (0..logs.len()).map(|replica| log_file(&pod_name(replica))).collect();
    let logs = names.iter().zip(logs).map(|(name, log)| (name.as_str(), log.as_str()));
    let files: Vec<_> = logs
        .chain([("cluster-resources/pods/shop.json", &*pods)])
        .chain(others.iter().copied())
        .collect();
    Scan::of_files(&files)
}

fn log_file(pod: &str) -> String {
    format!("cluster-resources/pods/logs/shop/{pod}/app.log")
}

fn scan(logs: &[String]) -> Scan {
    scan_with(logs, &[])
}

#[track_caller]
fn alarm<'a>(scan: &'a Scan, id: &str) -> &'a Finding {
    scan.alarms().find(|it| it.id == id).unwrap_or_else(|| panic!("no alarm {id} in {scan:#?}"))
}

#[track_caller]
fn assert_quiet(scan: &Scan) {
    let is_found = scan.findings.iter().any(|it| IDS.contains(&&*it.id));
    assert!(scan.code == Some(0) && !is_found, "{scan:#?}");
}

#[test]
fn failing_requests_are_an_error_and_everyday_failures_are_not() {
    let failing = scan(&[from_onset(500), from_onset(500)]);
    let finding = alarm(&failing, "requests-failing");
    assert_eq!(
        finding.title,
        "pricing fails 100% of requests since 14:51:45 UTC; it failed none before"
    );
    assert!(finding.cites(r#""status":500"#) && finding.objects[0] == "deployment/shop/pricing");
    alarm(&scan(&[statuses(|_| 503)]), "requests-failing");

    assert_quiet(&scan(&[statuses(|second| if second % 20 == 19 { 500 } else { 200 })]));
    assert_quiet(&scan(&[statuses(|second| if (200..260).contains(&second) { 500 } else { 200 })]));
    assert_quiet(&scan(&[statuses(|second| if second > END - 8 { 500 } else { 200 })]));
    assert_quiet(&scan(&[log(|second| {
        request("/readyz", if second < ONSET { 200 } else { 503 }, 1)
    })]));
}

#[test]
fn one_path_that_fails_among_many_is_found() {
    let text = |second: i64| {
        let checkout = request("/checkout", if second < ONSET { 200 } else { 500 }, 20);
        let others = format!("{}\n", request("/price", 200, 20)).repeat(5);
        others + if second % 3 == 0 { &checkout } else { "" }
    };
    let scan = scan(&[log(text)]);
    let finding = alarm(&scan, "requests-failing");
    assert!(finding.title.contains("to one path") && finding.cites("/checkout"), "{finding:#?}");
}

#[test]
fn refusals_count_only_in_place_of_answers() {
    assert!(alarm(&scan(&[from_onset(401)]), "requests-failing").title.contains("with 401"));
    assert_quiet(&scan(&[statuses(|_| 404)]));
    let scanner = format!("{}\n", request("/wp-admin", 404, 1)).repeat(9);
    assert_quiet(&scan(&[log(|second| {
        scanner.repeat((second >= ONSET).into()) + &request("/price", 200, 20)
    })]));
}

#[test]
fn a_slowdown_is_an_error_and_a_slow_endpoint_is_not() {
    let slow =
        scan(&[log(|second| request("/price", 200, if second < ONSET { 20 } else { 4_000 }))]);
    assert_eq!(
        alarm(&slow, "requests-slow").title,
        "pricing takes 4 s since 14:51:45 UTC; it took 20 ms before"
    );

    let is_export = |second| second % 30 == 0 || (second >= ONSET && second % 4 > 0);
    let exports = |second| {
        if is_export(second) { request("/export", 200, 4_000) } else { request("/price", 200, 20) }
    };
    assert_quiet(&scan(&[log(exports)]));
    assert_quiet(&scan(&[log(|_| request("/price", 200, 4_000))]));
    assert_quiet(&scan(&[log(|second| {
        request("/price", 200, if second < ONSET { 20 } else { 90 })
    })]));
}

#[test]
fn the_odd_replica_is_named_and_only_it_is_deleted() {
    let slow = log(|_| request("/price", 200, 4_000));
    for odd in [from_onset(500), slow] {
        let scan = scan(&[from_onset(200), odd, from_onset(200)]);
        let finding = alarm(&scan, "replica-differs");
        assert!(finding.title.starts_with("One of three replicas of pricing"), "{finding:#?}");
        assert_eq!(finding.objects[1..], [format!("pod/shop/{}", pod_name(1))]);
        let command = finding.fixes[0].command.as_deref().unwrap();
        assert!(command.contains("delete") && command.contains(&pod_name(1)), "{command}");
        assert_eq!(scan.alarms().count(), 1);
    }
    // The others have only just begun to fail too.
    let late = statuses(|second| if second < END - 30 { 200 } else { 500 });
    let spreading = scan(&[from_onset(500), late.clone(), late]);
    assert_eq!(spreading.alarms().map(|it| &*it.id).collect::<Vec<_>>(), ["requests-failing"]);
}

#[test]
fn a_new_error_is_an_alarm_only_if_the_work_stops() {
    let trace = "ERROR job went wrong\nTraceback (most recent call last):\n  File \"w.py\", line 9, in run\nledger.errors.Frozen: books are shut";
    let stopped =
        scan(&[log(
            |second| if second < ONSET { format!("INFO job {second} done") } else { trace.into() },
        )]);
    let finding = alarm(&stopped, "new-error");
    assert_eq!(
        finding.title,
        "pricing logs a new error, 60 times a minute: ledger.errors.Frozen: books are shut"
    );

    let beside = |second: i64| {
        if second >= ONSET && second % 2 == 0 { "\nERROR the cache is cold" } else { "" }
    };
    let working = scan(&[log(|second| format!("INFO job {second} done{}", beside(second)))]);
    assert_eq!((working.code, &*working.get("new-error").severity), (Some(0), "warning"));
    assert_quiet(&scan(&[log(|second| {
        format!("INFO job {second} done\nERROR the cache is cold")
    })]));
}

#[test]
fn going_idle_is_no_failure_whatever_was_logged_last() {
    let routine = |second: i64| {
        let work = "INFO route added\n".repeat(if second < ONSET { 3 } else { 0 });
        work + if second % 3 == 0 { "ERROR skipping an empty address" } else { "" }
    };
    assert_quiet(&scan(&[log(routine)]));
    let only_probes = |second| match second {
        0..100 => request("/price", 200, 20),
        100..160 => request("/price", 500, 20),
        _ => request("/healthz", 200, 1),
    };
    assert_quiet(&scan(&[log(only_probes)]));
}

#[test]
fn a_new_pod_is_compared_with_the_one_that_it_replaced() {
    let with_old = |millis| {
        let line = |second| format!("{:.9} {}\n", at(second), request("/price", 200, millis));
        let (file, old) =
            (log_file("pricing-7d5b9c6f8-m4n5p"), (-100..0).map(line).collect::<String>());
        scan_with(&[log(|_| request("/price", 200, 2_000))], &[(&file, &old)])
    };
    assert!(alarm(&with_old(20), "requests-slow").title.ends_with("it took 20 ms before"));
    assert_quiet(&with_old(1_900));
}

#[test]
fn replicas_that_share_little_traffic_are_counted_together() {
    let turns = |status| {
        let replica = |turn: i64| {
            let line = |second| request("/price", if second < END - 36 { 200 } else { status }, 20);
            log(|second| if second % 12 == 4 * turn + 3 { line(second) } else { String::new() })
        };
        scan(&[0, 1, 2].map(replica))
    };
    assert_eq!(alarm(&turns(500), "requests-failing").objects.len(), 4);
    assert_quiet(&turns(200));
}

#[test]
fn a_secret_in_a_new_error_stays_out_of_the_title() {
    let error =
        r#"{"level":"error","msg":"ledger shut","err":"postgres://app:Zk81qpLm4x@ledger/a"}"#;
    let scan = scan(&[log(|second| if second < ONSET { "INFO job done" } else { error }.into())]);
    let title = &alarm(&scan, "new-error").title;
    assert!(title.contains("ledger shut") && !title.contains("Zk81qpLm4x"), "{title}");
}

#[test]
fn a_line_that_a_signature_names_is_no_new_error() {
    let error = "ERROR FATAL:  sorry, too many clients already";
    let scan = scan(&[log(|second| if second < ONSET { "INFO job done" } else { error }.into())]);
    assert!(
        scan.cites("too many clients") && scan.findings.iter().all(|it| it.id != "new-error"),
        "{scan:#?}"
    );
}

#[test]
fn a_pod_that_logs_only_errors_is_hurt_only_after_a_rollout() {
    let errors = [log(|_| "ERROR the tariff table has no rows".into())];
    assert_quiet(&scan(&errors));
    let set = |name, made| object("ReplicaSet", name, ("Deployment", "pricing"), made);
    let sets = json!({ "kind": "ReplicaSetList", "items": [set("pricing-6c9d7b8f5", 0), set("pricing-7d5b9c6f8", -9_000)] });
    let scan =
        scan_with(&errors, &[("cluster-resources/replicasets/shop.json", &sets.to_string())]);
    assert!(alarm(&scan, "new-error").title.contains("nothing but errors"));
}

#[test]
fn a_log_may_be_saved_minutes_before_the_rest_and_not_hours() {
    let with_later = |seconds| {
        let line = format!("{:.9} ready\n", at(END + seconds));
        scan_with(&[from_onset(500)], &[("cluster-resources/pods/logs/mail/smtp-0/app.log", &line)])
    };
    alarm(&with_later(400), "requests-failing");
    assert_quiet(&with_later(7_200));

    let went_on = format!("{}{:.9} idle\n", from_onset(500), at(END + 12));
    let later = format!("{:.9} ready\n", at(END + 400));
    assert_quiet(&scan_with(
        &[went_on],
        &[("cluster-resources/pods/logs/mail/smtp-0/app.log", &later)],
    ));
}

#[test]
fn logs_without_objects_get_a_finding_too() {
    let unknown = Scan::of_files(&[(&log_file(&pod_name(0)), &from_onset(500))]);
    assert!(alarm(&unknown, "requests-failing").title.starts_with("pricing fails 100%"));

    let pasted = |status: u16, is_dated: bool| {
        let line = |second| {
            let time =
                at(second).strftime("[%d/%b/%Y:%T +0000] ").to_string().repeat(is_dated.into());
            format!(
                "10.4.0.7 - - {time}\"GET /cart HTTP/1.1\" {} 612\n",
                if second < ONSET { 200 } else { status }
            )
        };
        Scan::of_text(&(0..END).map(line).collect::<String>())
    };
    assert!(alarm(&pasted(502, true), "requests-failing").title.contains("since 14:51:45"));
    assert!(!alarm(&pasted(502, false), "requests-failing").title.contains("since"));
    assert_quiet(&pasted(200, true));
}

#[test]
fn the_onset_is_exact_in_a_log_that_is_only_sampled() {
    let busy = log(|second| {
        format!("{}\n", request("/price", if second < 100 { 200 } else { 500 }, 20)).repeat(120)
    });
    assert!(alarm(&scan(&[busy]), "requests-failing").title.contains("since 14:49:40"));
}
