//! An error means that something is hurt now.

use super::*;

const EXPIRED: &str = "ERROR x509: certificate has expired or is not yet valid";

#[test]
fn a_line_is_an_error_only_while_its_pod_is_hurt() {
    let scan = |pod| Estate::new().app(pod).logs("cart", [60, 0], EXPIRED).scan();
    let well = scan(pod("cart"));
    assert!(is_quiet(&well) && well.get("tls-certificate-expired").impact.is_empty(), "{well:#?}");

    let hurt = scan(unready(pod("cart"), 45));
    let first = &hurt.findings[0];
    assert_eq!((&*first.id, &*first.severity), ("tls-certificate-expired", "error"));
    assert!(first.title.starts_with("cart: "), "{}", first.title);
    let impact = &first.impact[0];
    assert_eq!((&*impact.kind, &*impact.object), ("pods-down", "deployment/shop/cart"));
    assert_eq!(impact.since, Some(ago(45)));
}

#[test]
fn an_error_that_was_always_logged_is_not_why_a_pod_failed_later() {
    let estate = Estate::new().app(unready(pod("cart"), 45)).logs("cart", [3_000, 30], EXPIRED);
    let scan = estate.logs("cart", [40, 0], "ERROR write /data/1: no space left on device").scan();
    assert_eq!(scan.causes(), ["no-space-left"]);
    assert_eq!(scan.get("tls-certificate-expired").severity, "warning");
}

#[test]
fn a_restart_is_an_impact_only_if_it_keeps_coming() {
    let quiet = |reason, restarts, run| {
        is_quiet(&Estate::new().app(restarted(pod("cart"), reason, restarts, run)).scan())
    };
    assert!(quiet("Error", 1, [900, 300]));
    assert!(quiet("Error", 3, [900, 300]));
    assert!(quiet("Error", 5, [20, 300]));
    assert!(!quiet("Error", 5, [20, 10]));
    assert!(!quiet("OOMKilled", 3, [900, 300]));
    assert!(!quiet("Error", 80, [900, 300]));
}

#[test]
fn a_node_may_take_minutes_to_join() {
    let quiet = |age, changed| {
        is_quiet(&Estate::new().app(pod("cart")).with(node("node-b", age, "False", changed)).scan())
    };
    assert!(quiet(40, 40));
    assert!(!quiet(900, 900));
    assert!(!quiet(200, 20), "it was ready, and is not any more");
}

#[test]
fn a_pod_may_wait_for_the_node_that_an_autoscaler_has_promised() {
    let quiet = |age, reason| {
        let mut pod = unready(pod("cart"), age);
        let message = "0/1 nodes are available: 1 Insufficient cpu.";
        pod["metadata"]["creationTimestamp"] = ago(age).into();
        pod["spec"]["nodeName"] = "".into();
        pod["status"] = json!({ "phase": "Pending", "conditions": [
            { "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message },
        ] });
        let answer = event(["Pod", &pod_name("cart")], reason, "the autoscaler's answer", age);
        is_quiet(&Estate::new().app(pod).with(answer).scan())
    };
    assert!(quiet(90, "TriggeredScaleUp"));
    assert!(!quiet(90, "NotTriggerScaleUp"));
    assert!(!quiet(1_200, "TriggeredScaleUp"));
}

#[test]
fn a_pod_that_has_ended_matters_only_where_none_took_its_place() {
    let mut ended = unready(pod("cart"), 60);
    ended["metadata"]["name"] = "cart-5d8f7c6b9d-b7n2m".into();
    (ended["status"]["phase"], ended["status"]["reason"]) = ("Failed".into(), "Terminated".into());
    assert!(is_quiet(&Estate::new().app(pod("cart")).with(ended.clone()).scan()));
    assert!(!is_quiet(&Estate::new().app(ended).scan()));
}

#[test]
fn a_sidecar_that_is_stopped_with_its_job_has_not_failed() {
    let mut pod = unready(pod("report"), 30);
    let end = |name, code| json!({ "name": name, "state": { "terminated": { "reason": "Error", "exitCode": code, "finishedAt": ago(30) } } });
    pod["spec"]["initContainers"] = json!([{ "name": "proxy", "restartPolicy": "Always" }]);
    pod["status"] = json!({ "phase": "Succeeded", "initContainerStatuses": [end("proxy", 137)], "containerStatuses": [end("app", 0)] });
    assert!(Estate::new().with(pod).scan().findings.is_empty());
}

#[test]
fn a_failed_job_is_not_resolved_by_being_deleted() {
    let scan = |later: Option<Value>| {
        let failed = event(
            ["Job", "report"],
            "BackoffLimitExceeded",
            "Job has reached the specified backoff limit",
            600,
        );
        let home = later
            .into_iter()
            .fold(Estate::new().app(pod("cart")).with(failed), Estate::with)
            .save();
        home.write(
            "input/jobs.txt",
            "$ kubectl get jobs -n shop\nNo resources found in shop namespace.\n",
        );
        Scan::of(&home, &["input"])
    };
    let deleted = scan(None);
    assert_eq!(deleted.alarms().map(|it| &*it.impact[0].kind).collect::<Vec<_>>(), ["job-failed"]);
    assert!(is_quiet(&scan(Some(event(["Job", "report"], "Completed", "Job completed", 60)))));
}

#[test]
fn calls_that_fail_hurt_only_if_they_are_to_the_cluster_and_still_fail() {
    let quiet = |host, span| {
        is_quiet(
            &Estate::new()
                .app(pod("cart"))
                .app(pod("ledger"))
                .logs("cart", span, &refused(host))
                .scan(),
        )
    };
    assert!(!quiet("ledger", [100, 0]));
    assert!(quiet("ledger", [900, 700]));
    assert!(quiet("hooks.example.test", [100, 0]));
}

#[test]
fn a_pod_that_someone_ran_by_hand_hurts_nothing_when_it_fails() {
    let quiet = |labels: Value| {
        let mut pod = unready(pod("shell"), 30);
        pod["metadata"] = json!({ "name": "shell", "namespace": "shop", "labels": labels });
        pod["status"]["phase"] = "Failed".into();
        pod["status"]["containerStatuses"][0]["state"] =
            json!({ "terminated": { "reason": "Error", "exitCode": 1, "finishedAt": ago(30) } });
        is_quiet(&Estate::new().with(pod).scan())
    };
    assert_eq!([json!({ "run": "shell" }), json!({ "app": "shell" })].map(quiet), [true, false]);
}
