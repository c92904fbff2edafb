//! One incident is one finding, and two are two.

use super::*;

/// `web` calls `api`, which calls `db`. The database has been down for that long.
pub fn three_tiers(down_for: i64) -> Estate {
    let estate = Estate::new().app(pod("web")).app(pod("api")).app(out_of_memory("db", down_for));
    estate.logs("api", [600, 0], &refused("db")).logs(
        "web",
        [600, 0],
        r#"level=error msg="call to api:7000 failed" method=GET path=/cart status=502"#,
    )
}

fn roots(scan: &Scan) -> Vec<&str> {
    scan.alarms().filter(|it| it.explained_by.is_empty()).map(|it| it.key.as_str()).collect()
}

#[test]
fn calls_are_followed_to_the_deepest_thing_that_is_hurt() {
    let scan = three_tiers(600).scan();
    assert_eq!(roots(&scan), ["oom-killed@deployment/shop/db"], "{scan:#?}");
    let first = &scan.findings[0];
    assert_eq!(first.chain, ["web", "api", "db"].map(|it| format!("deployment/shop/{it}")));
    assert_eq!(first.objects[0], "deployment/shop/db");
    assert!(first.chain.iter().all(|it| first.objects.contains(it)), "{first:#?}");
}

#[test]
fn what_failed_later_is_not_the_cause() {
    let scan = three_tiers(30).scan();
    assert!(
        scan.findings
            .iter()
            .any(|it| it.key == "connection-refused@deployment/shop/api" && it.role == "cause")
    );
    assert!(scan.get("oom-killed").impact.iter().all(|it| it.object.ends_with("/db")), "{scan:#?}");
}

#[test]
fn thirty_clients_of_one_database_are_one_finding() {
    let add = |estate: Estate, number| {
        let name = format!("client{number}");
        estate.app(pod(&name)).logs(&name, [60, 0], &refused("db"))
    };
    let scan = (0..30).fold(Estate::new().app(out_of_memory("db", 60)), add).scan();
    assert_eq!(roots(&scan), ["oom-killed@deployment/shop/db"]);
    assert_eq!(
        scan.findings[0].impact.iter().filter(|it| it.object.contains("client")).count(),
        30
    );
}

#[test]
fn a_server_that_stays_ready_is_blamed_for_what_its_clients_suffer() {
    let scan = |began| {
        let estate = Estate::new().app(unready(pod("api"), 50)).app(pod("db"));
        let estate = estate.logs("api", [60, 0], "ERROR dial tcp db:7000: i/o timeout");
        estate.logs("db", [began, 0], "ERROR write /data/1: no space left on device").scan()
    };
    assert_eq!(roots(&scan(60)), ["no-space-left@deployment/shop/db"]);
    assert_eq!(scan(3_000).get("no-space-left").severity, "warning");
}

#[test]
fn a_server_only_reports_its_client_s_wrong_password() {
    let line = r#"FATAL:  password authentication failed for user "orders""#;
    let estate =
        Estate::new().app(unready(pod("orders"), 50)).app(pod("db")).logs("db", [60, 0], line);
    let scan = estate.logs("orders", [60, 0], &format!("ERROR connect to db:7000: {line}")).scan();
    assert_eq!(roots(&scan), ["postgres-auth-failed@deployment/shop/orders"]);
    let echo = scan
        .findings
        .iter()
        .find(|it| it.key == "postgres-auth-failed@deployment/shop/db")
        .unwrap();
    assert_eq!((&*echo.severity, &*echo.role), ("warning", "symptom"));
}

#[test]
fn an_outage_comes_before_a_stuck_rollout_and_the_two_stay_apart() {
    let mut new = unready(pod("cart"), 300);
    new["metadata"]["name"] = "cart-7c9d4b5f6c-b7n2m".into();
    new["metadata"]["ownerReferences"][0]["name"] = "cart-7c9d4b5f6c".into();
    new["status"]["containerStatuses"][0]["state"] = json!({ "waiting": {
        "reason": "ErrImageNeverPull", "message": r#"Container image "example.test/app:2" is not present with pull policy of Never"#,
    } });
    let scan = Estate::new().app(pod("cart")).with(new).app(unready(pod("pay"), 200)).scan();
    let first: Vec<_> =
        scan.findings.iter().take(2).map(|it| (&*it.objects[0], &*it.impact[0].kind)).collect();
    assert_eq!(
        first,
        [("deployment/shop/pay", "pods-down"), ("deployment/shop/cart", "stuck-rollout")]
    );
    assert_eq!(roots(&scan).len(), 2, "{scan:#?}");
}

#[test]
fn a_dead_node_explains_its_pods_and_their_callers() {
    let mut lost = pod("db");
    lost["spec"]["nodeName"] = "node-b".into();
    lost["status"]["conditions"][0] =
        json!({ "type": "Ready", "status": "False", "lastTransitionTime": ago(60) });
    let estate = Estate::new().with(node("node-b", DAY, "Unknown", 60)).app(lost).app(pod("api"));
    let scan = estate.logs("api", [100, 0], &refused("db")).app(out_of_memory("mail", 90)).scan();
    assert_eq!(
        roots(&scan),
        ["kubelet-stopped@node/node-b", "oom-killed@deployment/shop/mail"],
        "{scan:#?}"
    );
    assert!(scan.findings[0].objects.contains(&"deployment/shop/api".to_owned()));
}

#[test]
fn what_clients_repeat_of_their_server_is_one_finding_on_the_server() {
    let mut redis = pod("cache");
    redis["spec"]["containers"][0]["image"] = "example.test/redis:7".into();
    let line = "ERROR OOM command not allowed when used memory > 'maxmemory'";
    let estate =
        Estate::new().app(redis).app(unready(pod("api"), 50)).app(unready(pod("mail"), 50));
    let scan = estate.logs("api", [60, 0], line).logs("mail", [60, 0], line).scan();
    assert_eq!(roots(&scan), ["redis-out-of-memory@deployment/shop/cache"], "{scan:#?}");
    assert_eq!(scan.findings[0].objects[0], "deployment/shop/cache");
}

#[test]
fn a_server_that_takes_calls_and_never_answers_is_blamed() {
    let scan = |stage: &str| {
        let line = format!(
            r#"[error] 7#7: *91 upstream timed out (110: Connection timed out) while {stage} upstream, upstream: "http://10.96.4.4:7000/""#
        );
        let mut estate = Estate::new().with(unready(pod("web"), 50)).app(pod("seats"));
        estate = estate.logs("web", [60, 0], &line);
        estate.scan()
    };
    let hung = scan("reading response header from");
    assert_eq!(roots(&hung), ["service-not-answering@service/shop/seats"], "{hung:#?}");
    assert!(scan("connecting to").findings.iter().all(|it| it.id != "service-not-answering"));
}

#[test]
fn a_program_that_exits_by_itself_is_why_its_probe_fails() {
    let probe = event(
        ["Pod", &pod_name("cart")],
        "Unhealthy",
        "Readiness probe failed: HTTP probe failed with statuscode: 404",
        10,
    );
    let estate = Estate::new().app(unready(pod("cart"), 50)).with(probe);
    let scan = estate
        .logs("cart", [10, 10], "FATAL listen tcp :7000: bind: address already in use")
        .scan();
    assert_eq!(roots(&scan), ["address-in-use@deployment/shop/cart"], "{scan:#?}");
}

#[test]
fn only_the_scheduler_s_latest_reason_stands() {
    let mut pod = pod("cart");
    let message = "0/1 nodes are available: 1 Insufficient memory.";
    pod["spec"]["nodeName"] = "".into();
    pod["status"] = json!({ "phase": "Pending", "conditions": [
        { "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message },
    ] });
    let earlier = event(
        ["Pod", &pod_name("cart")],
        "FailedScheduling",
        "0/1 nodes are available: 1 Insufficient cpu.",
        90,
    );
    let scan = Estate::new().app(pod).with(earlier).scan();
    assert_eq!(scan.causes(), ["insufficient-memory"]);
    assert_eq!(scan.get("insufficient-cpu").state, "resolved");
}
