//! Each change that is to blame, beside the lookalikes that are not.

use serde_json::{Value, json};

use super::estate::{Pods::*, *};
use crate::findings::{Finding, Scan};

const IDS: &[&str] =
    &["config-changed", "secret-newer-than-pods", "object-changed", "scaled-down", "bad-rollout"];

/// The keys of the findings that blame a change. Something must be hurt, or no lookalike could fail.
#[track_caller]
fn blamed(estate: Estate) -> Vec<String> {
    let scan = estate.scan();
    assert_eq!(scan.code, Some(1), "{scan:#?}");
    scan.findings.iter().filter(|it| IDS.contains(&&*it.id)).map(|it| it.key.clone()).collect()
}

#[track_caller]
fn first<'a>(scan: &'a Scan, key: &str) -> &'a Finding {
    assert_eq!(scan.findings.first().map(|it| &*it.key), Some(key), "{scan:#?}");
    &scan.findings[0]
}

fn command<'a>(finding: &'a Finding, fix: &str) -> Option<&'a str> {
    finding.fixes.iter().find(|it| it.name == fix)?.command.as_deref()
}

const NONE: [&str; 0] = [];
const PRICES: &str = "config-changed@configmap/shop/prices";

fn prices() -> Value {
    config_map("prices", json!({ "rule": "flat", "tax": "7" }))
}

fn taking(app: &str, source: &str, name: &str, key: &str) -> Value {
    template(
        app,
        json!({ "env": [{ "name": "SETTING", "valueFrom": { source: { "name": name, "key": key } } }] }),
    )
}

/// Its pods reload `prices`, and have not been ready for 200 seconds.
fn reloading(map: Value) -> Estate {
    Estate::new()
        .and(map)
        .deployment("pricing", &[(&mounting("pricing", "prices"), INSTALLED, UnreadySince(200))])
}

#[test]
fn an_edit_is_blamed_only_if_the_trouble_follows_at_once() {
    let scan = reloading(patched(prices(), "rule", 240)).scan();
    let finding = first(&scan, PRICES);
    assert_eq!(
        finding.title,
        "ConfigMap prices was edited 40 s before the pods of pricing began to fail"
    );
    assert_eq!(finding.objects[0], "configmap/shop/prices");
    assert!(
        finding.cites("by kubectl-patch, in data.rule") && command(finding, "restore").is_none()
    );

    let labelled =
        written(prices(), "kubectl-label", 240, json!({ "f:metadata": { "f:labels": {} } }));
    for innocent in
        [patched(prices(), "rule", 190), patched(prices(), "rule", 3000), labelled, prices()]
    {
        assert_eq!(blamed(reloading(innocent)), NONE);
    }
}

#[test]
fn what_is_installed_with_its_workload_or_by_kubernetes_is_not_blamed() {
    let new = object("v1", "ConfigMap", "prices", 100, json!({}));
    assert_eq!(
        blamed(
            Estate::new()
                .and(new)
                .deployment("pricing", &[(&mounting("pricing", "prices"), 101, Crashing)])
        ),
        NONE
    );
    let authority = patched(config_map("kube-root-ca.crt", json!({})), "ca.crt", 240);
    let pods = mounting("pricing", "kube-root-ca.crt");
    assert_eq!(
        blamed(
            Estate::new()
                .and(authority)
                .deployment("pricing", &[(&pods, INSTALLED, UnreadySince(200))])
        ),
        NONE
    );
}

#[test]
fn a_shared_config_map_is_cleared_by_a_healthy_workload_that_reads_it_in_the_same_way() {
    let beside = |other: Value| {
        reloading(patched(prices(), "rule", 240))
            .deployment("quotes", &[(&other, INSTALLED, Ready)])
    };
    assert_eq!(blamed(beside(mounting("quotes", "prices"))), NONE);
    assert_eq!(blamed(beside(taking("quotes", "configMapKeyRef", "prices", "tax"))), [PRICES]);
}

#[test]
fn a_restart_that_exposes_an_old_edit_is_not_the_cause_and_is_not_rolled_back() {
    let pods = taking("pricing", "configMapKeyRef", "prices", "rule");
    let (second, third) = (restarted(&pods, 7000), restarted(&pods, 100));
    let edited = |key| Estate::new().and(patched(prices(), key, 4 * 3600));
    for kind in ["Deployment", "StatefulSet"] {
        let estate = edited("rule").workload(
            "apps/v1",
            kind,
            "pricing",
            &[(&pods, INSTALLED, Ready), (&third, 100, Crashing)],
        );
        let estate = estate.change("pricing", kind, |it| {
            with(it, json!({ "status": { "currentRevision": "pricing-r1" } }))
        });
        let scan = estate.scan();
        assert!(first(&scan, PRICES).title.starts_with("ConfigMap prices was edited 3 h before"));
        let mut commands = scan.findings.iter().flat_map(|it| &it.fixes).flat_map(|it| &it.command);
        assert!(!commands.any(|it| it.contains("rollout undo")), "{scan:#?}");
        assert_eq!(blamed(estate), [PRICES]);
    }
    // It reads another entry.
    assert_eq!(
        blamed(
            edited("tax")
                .deployment("pricing", &[(&pods, INSTALLED, Ready), (&third, 100, Crashing)])
        ),
        NONE
    );
    // Pods have started on the edit before, and served.
    for between in [Ready, Gone] {
        let revisions =
            [(&pods, INSTALLED, Gone), (&second, 7000, between), (&third, 100, Crashing)];
        assert_eq!(blamed(edited("rule").deployment("pricing", &revisions)), NONE);
    }
}

#[test]
fn pods_that_were_deleted_hours_after_an_edit_expose_it_unless_they_lack_memory() {
    let pods = mounting("pricing", "prices");
    let recreated = |edited, reason: &str| {
        let estate = Estate::new().and(patched(prices(), "rule", edited));
        let mut estate = estate.deployment("pricing", &[(&pods, INSTALLED, Crashing)]);
        for pod in estate.items.iter_mut().filter(|it| it["kind"] == "Pod") {
            pod["metadata"]["creationTimestamp"] = ago(100).into();
            pod["status"]["conditions"][0]["lastTransitionTime"] = ago(100).into();
            pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["reason"] =
                reason.into();
        }
        estate
    };
    assert_eq!(blamed(recreated(5 * 3600, "Error")), [PRICES]);
    assert_eq!(blamed(recreated(5 * 3600, "OOMKilled")), NONE);
    assert_eq!(blamed(recreated(2 * DAY, "Error")), NONE);
}

#[test]
fn a_release_of_a_new_image_and_a_config_map_is_blamed_on_its_rollout() {
    let old = mounting("pricing", "prices");
    let new = with(
        old.clone(),
        json!({ "spec": { "containers": [{ "name": "app", "image": "example.test/app:2" }] } }),
    );
    let summed =
        with(old.clone(), json!({ "metadata": { "annotations": { "checksum/config": "9f2c" } } }));
    let released = |new: &Value| {
        Estate::new()
            .and(patched(prices(), "rule", 101))
            .deployment("pricing", &[(&old, INSTALLED, Ready), (new, 100, Crashing)])
    };
    assert_eq!(blamed(released(&new)), ["bad-rollout@deployment/shop/pricing"]);
    assert_eq!(blamed(released(&summed)), [PRICES]);
}

#[test]
fn values_that_klaxon_saw_can_be_restored() {
    let edit = |rule: &str, age| {
        (age, patched(with(prices(), json!({ "data": { "rule": rule } })), "rule", age))
    };
    let scan = Scan::of(&reloading(prices()).record(&[edit("tiered", 240)]), &["recording.jsonl"]);
    let finding = first(&scan, PRICES);
    assert!(finding.cites("the entry rule went from flat to tiered"));
    assert!(
        command(finding, "restore").is_some_and(|it| it.contains(r#"{"data":{"rule":"flat"}}"#)),
        "{finding:#?}"
    );

    let every_minute: Vec<_> =
        (4..10).rev().map(|it| edit(&format!("tick-{it}"), 60 * it)).collect();
    let scan = Scan::of(&reloading(prices()).record(&every_minute), &["recording.jsonl"]);
    assert!(scan.code == Some(1) && scan.findings.iter().all(|it| it.key != PRICES), "{scan:#?}");
}

#[test]
fn any_workload_s_rollout_is_blamed_if_its_pods_never_worked() {
    let (old, new) =
        (template("db", json!({})), template("db", json!({ "image": "example.test/app:2" })));
    for (version, kind, name) in [
        ("apps/v1", "StatefulSet", "statefulset"),
        ("apps/v1", "DaemonSet", "daemonset"),
        ("fleet.example.test/v1", "Canary", "canary.fleet.example.test"),
    ] {
        let rolled = |age, pods| {
            Estate::new().workload(
                version,
                kind,
                "db",
                &[(&old, INSTALLED, Gone), (&new, age, pods)],
            )
        };
        let scan = rolled(100, Crashing).scan();
        let finding = first(&scan, &format!("bad-rollout@{name}/shop/db"));
        assert!(finding.title.contains("changed its image to app:2"), "{finding:#?}");
        assert_eq!(
            command(finding, "roll-back").is_some_and(|it| it.contains("rollout undo")),
            kind != "Canary"
        );
        assert_eq!(blamed(rolled(1200, UnreadySince(200))), NONE);
    }
    let failed_before =
        event("Pod", "db-r1-x7k2p", "BackOff", "Back-off restarting failed container", 110);
    let estate = Estate::new().deployment("db", &[(&old, INSTALLED, Gone), (&new, 100, Crashing)]);
    let estate = estate.and(with(failed_before, json!({ "firstTimestamp": ago(3000) })));
    assert_eq!(blamed(estate), NONE);
}

#[test]
fn a_rollout_whose_ready_pods_fail_their_requests_is_blamed() {
    let version = |it| template("cart", json!({ "env": [{ "name": "ENGINE", "value": it }] }));
    let (old, new) = (version("classic"), version("next"));
    let rolled = |age, failing| {
        let estate =
            Estate::new().deployment("cart", &[(&old, INSTALLED, Gone), (&new, age, Ready)]);
        estate.requests("cart-r2", age - 2, Some((failing, "coupon is null")))
    };
    let scan = rolled(200, 200).scan();
    let finding = first(&scan, "bad-rollout@deployment/shop/cart");
    assert!(
        finding.title.ends_with("changed its variable ENGINE, and its requests have failed since")
    );
    assert!(command(finding, "roll-back").is_some(), "{finding:#?}");
    assert_eq!(blamed(rolled(900, 200)), NONE);
}

#[test]
fn ready_pods_that_reload_an_edit_and_fail_their_requests() {
    let estate = Estate::new().and(patched(prices(), "rule", 204));
    let estate =
        estate.deployment("pricing", &[(&mounting("pricing", "prices"), INSTALLED, Ready)]);
    let scan = estate.requests("pricing-r1", 600, Some((200, "no such plan"))).scan();
    assert_eq!(
        first(&scan, PRICES).title,
        "ConfigMap prices was edited 4 s before the errors began"
    );
}

#[test]
fn a_secret_that_is_newer_than_its_readers_needs_a_sign_that_the_old_value_is_refused() {
    const STALE: &str = "secret-newer-than-pods@secret/shop/login";
    const REFUSED: &str = "password authentication failed for user orders";
    let pods = taking("orders", "secretKeyRef", "login", "password");
    let failing = |login: Value, started, error| {
        let estate = Estate::new().and(login).deployment("orders", &[(&pods, started, Ready)]);
        estate.requests("orders-r1", 600, Some((200, error)))
    };
    let rotated = |age| patched(secret("login"), "password", age);
    let scan = failing(rotated(7200), INSTALLED, REFUSED).scan();
    let finding = first(&scan, STALE);
    assert!(finding.title.starts_with("Secret login is newer than the pods that read it"));
    assert_eq!(
        command(finding, "restart-readers"),
        Some("kubectl -n shop rollout restart deployment/orders")
    );
    let replaced = object("v1", "Secret", "login", 230, json!({}));
    assert_eq!(blamed(failing(replaced, INSTALLED, REFUSED)), [STALE]);

    assert_eq!(blamed(failing(rotated(230), INSTALLED, "coupon is null")), NONE);
    assert_eq!(blamed(failing(rotated(7200), 3600, REFUSED)), NONE);
}

/// `web` has failed to call `stock` for 200 seconds.
fn calling(error: &str) -> Estate {
    let web =
        template("web", json!({ "env": [{ "name": "STOCK_URL", "value": "http://stock:8080" }] }));
    (Estate::new().and(service("stock")))
        .deployment("stock", &[(&template("stock", json!({})), INSTALLED, Ready)])
        .deployment("web", &[(&web, INSTALLED, Ready)])
        .requests("web-r1", 600, Some((200, error)))
}

const TIMEOUT: &str = "Get http://stock:8080/items: dial tcp 10.96.4.4:8080: i/o timeout";

#[test]
fn an_edit_of_the_service_or_the_policy_on_a_failing_call_s_path() {
    let edited = |name, age| {
        let estate = calling(TIMEOUT).and(service("mail"));
        estate.change(name, "Service", |it| {
            written(it, "kubectl-edit", age, json!({ "f:spec": { "f:ports": {} } }))
        })
    };
    assert_eq!(blamed(edited("stock", 205)), ["object-changed@service/shop/stock"]);
    assert_eq!(blamed(edited("stock", 500)), NONE);
    assert_eq!(blamed(edited("mail", 205)), NONE);

    let guarded = |app: &str| {
        let ingress = json!([{ "from": [{ "ipBlock": { "cidr": "192.0.2.0/24" } }] }]);
        let spec = json!({ "podSelector": { "matchLabels": { "app": app } }, "policyTypes": ["Ingress"], "ingress": ingress });
        calling(TIMEOUT).and(object(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "office",
            205,
            json!({ "spec": spec }),
        ))
    };
    assert_eq!(blamed(guarded("stock")), ["object-changed@networkpolicy/shop/office"]);
    assert_eq!(blamed(guarded("web")), NONE);
}

#[test]
fn an_edit_of_an_operator_s_resource_is_blamed_before_the_rollout_that_it_led_to() {
    let (old, new) = (template("db", json!({})), template("db", json!({ "args": ["--fast"] })));
    let owners = json!([{ "apiVersion": "data.example.test/v1", "kind": "Database", "name": "main", "controller": true }]);
    let operated = |edited| {
        let resource = object("data.example.test/v1", "Database", "main", INSTALLED, json!({}));
        (Estate::new().and(written(
            resource,
            "kubectl-edit",
            edited,
            json!({ "f:spec": { "f:flags": {} } }),
        )))
        .deployment("db", &[(&old, INSTALLED, Ready), (&new, 100, Crashing)])
        .change("db", "Deployment", |it| {
            with(it, json!({ "metadata": { "ownerReferences": owners } }))
        })
    };
    assert_eq!(blamed(operated(103)), ["object-changed@database.data.example.test/shop/main"]);
    assert_eq!(blamed(operated(9000)), ["bad-rollout@deployment/shop/db"]);
}

#[test]
fn a_dependency_that_was_scaled_down_by_hand() {
    let scaled = |from: u32, age| {
        let text = format!("Scaled down replica set stock-r1 from {from} to 2");
        calling(TIMEOUT).and(event("Deployment", "stock", "ScalingReplicaSet", &text, age))
    };
    let scan = scaled(8, 230).scan();
    let finding = first(&scan, "scaled-down@deployment/shop/stock");
    assert_eq!(
        finding.title,
        "deployment/stock was scaled from 8 to 2, 30 s before the errors began"
    );
    assert_eq!(
        command(finding, "scale-back"),
        Some("kubectl -n shop scale deployment/stock --replicas 8")
    );

    let spec = json!({ "scaleTargetRef": { "apiVersion": "apps/v1", "kind": "Deployment", "name": "stock" } });
    let by_autoscaler = scaled(8, 230)
        .and(object(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            "stock",
            INSTALLED,
            json!({ "spec": spec }),
        ))
        .and(event(
            "HorizontalPodAutoscaler",
            "stock",
            "SuccessfulRescale",
            "New size: 2; reason: All metrics below target",
            230,
        ));
    assert_eq!(blamed(by_autoscaler), NONE);
    assert_eq!(blamed(scaled(8, 100)), NONE);
    assert_eq!(blamed(scaled(8, 3000)), NONE);
}
