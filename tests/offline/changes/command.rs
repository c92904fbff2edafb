//! `klaxon changes` on saved objects.

use serde_json::{Value, json};

use super::estate::{Pods::*, *};
use crate::binary::Home;

/// Each change of the last day, with its differences.
fn listed(home: &Home, path: &str) -> Vec<String> {
    let report = home.run(&["changes", path, "--since", "24h", "--format", "json"]).json();
    let text = |it: &Value| it.as_str().unwrap_or("-").to_owned();
    let line = |change: &Value| {
        let differences = change["differences"].as_array().unwrap().iter();
        let differences = differences.map(|it| {
            format!(" [{}: {} > {}]", text(&it["field"]), text(&it["before"]), text(&it["after"]))
        });
        format!(
            "{}: {}{}",
            text(&change["kind"]),
            text(&change["text"]),
            differences.collect::<String>()
        )
    };
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

fn changes(estate: Estate) -> Vec<String> {
    listed(&estate.save(), "input")
}

fn versions(app: &str) -> [Value; 2] {
    [template(app, json!({})), template(app, json!({ "image": "example.test/app:2" }))]
}

const NEW_IMAGE: &str = "[the image of app: example.test/app:1 > example.test/app:2]";

#[test]
fn every_kind_of_workload_has_its_rollouts_and_a_restart_is_none() {
    let [old, new] = versions("web");
    let revisions =
        [(&old, INSTALLED, Gone), (&new, 900, Gone), (&restarted(&new, 300), 300, Ready)];
    for (version, kind, name) in [
        ("apps/v1", "Deployment", "deployment"),
        ("apps/v1", "StatefulSet", "statefulset"),
        ("apps/v1", "DaemonSet", "daemonset"),
        ("fleet.example.test/v1", "Canary", "canary.fleet.example.test"),
    ] {
        assert_eq!(
            changes(Estate::new().workload(version, kind, "web", &revisions)),
            [
                format!("restart: {name}/web was restarted (revision 3)"),
                format!("rollout: {name}/web rolled out revision 2 {NEW_IMAGE}"),
            ]
        );
    }
}

#[test]
fn without_its_revisions_a_rollout_is_told_from_the_pods() {
    let [old, new] = versions("db");
    let estate = Estate::new().workload(
        "apps/v1",
        "StatefulSet",
        "db",
        &[(&old, INSTALLED, Ready), (&new, 300, Crashing)],
    );
    let estate = estate.without("ControllerRevision").change("db", "StatefulSet", |it| {
        written(it, "helm", 305, json!({ "f:spec": { "f:template": {} } }))
    });
    assert_eq!(
        changes(estate),
        [format!(
            "rollout: statefulset/db rolled out a new pod template, written by helm {NEW_IMAGE}"
        )]
    );
}

#[test]
fn a_rollback_is_dated_by_when_it_reused_the_old_replica_set() {
    let [old, new] = versions("web");
    let estate = Estate::new().deployment("web", &[(&old, INSTALLED, Ready), (&new, 900, Gone)]);
    let annotations = json!({ "deployment.kubernetes.io/revision": "3", "deployment.kubernetes.io/revision-history": "1" });
    let estate = estate
        .change("web-r1", "ReplicaSet", |it| {
            with(it, json!({ "metadata": { "annotations": annotations } }))
        })
        .change("web", "Deployment", |it| {
            written(it, "kubectl", 200, json!({ "f:spec": { "f:template": {} } }))
        });
    let first = &estate.save().run(&["changes", "input", "--format", "json"]).json()["changes"][0];
    assert_eq!([&first["kind"], &first["time"]], [&json!("rollback"), &json!(ago(200))]);
    assert_eq!(first["differences"][0]["after"], "example.test/app:1");
}

#[test]
fn a_cron_job_s_rollout_shows_in_its_jobs() {
    let job = |age: i64, template: &Value| {
        let owners = json!([{ "apiVersion": "batch/v1", "kind": "CronJob", "name": "report", "controller": true }]);
        let rest = json!({ "metadata": { "ownerReferences": owners }, "spec": { "template": template }, "status": {} });
        object("batch/v1", "Job", &format!("report-{age}"), age, rest)
    };
    let [old, new] = versions("report");
    let cron_job = object("batch/v1", "CronJob", "report", INSTALLED, json!({ "status": {} }));
    let cron_job =
        written(cron_job, "kubectl-set", 500, json!({ "f:spec": { "f:jobTemplate": {} } }));
    assert_eq!(
        changes(
            Estate::new()
                .and(cron_job)
                .and(job(1500, &old))
                .and(job(900, &old))
                .and(job(300, &new))
        ),
        [format!(
            "rollout: cronjob/report rolled out a new pod template, written by kubectl-set {NEW_IMAGE}"
        )]
    );
}

#[test]
fn scaling_is_told_from_the_steps_of_a_rollout() {
    let [old, new] = versions("web");
    let step = |text: &str, age| {
        event("Deployment", "web", "ScalingReplicaSet", &format!("Scaled {text}"), age)
    };
    let target = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web" });
    let estate = Estate::new()
        .deployment("web", &[(&old, INSTALLED, Gone), (&new, 900, Ready)])
        .and(object(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            "web",
            INSTALLED,
            json!({ "spec": { "scaleTargetRef": target } }),
        ))
        .and(step("up replica set web-r2 from 0 to 1", 900))
        .and(step("down replica set web-r1 from 2 to 1", 880))
        .and(step("up replica set web-r2 from 1 to 2", 879))
        .and(step("down replica set web-r1 from 1 to 0", 860))
        .and(event(
            "HorizontalPodAutoscaler",
            "web",
            "SuccessfulRescale",
            "New size: 5; reason: cpu above target",
            400,
        ))
        .and(step("up replica set web-r2 to 5 from 2", 400))
        .and(step("down replica set web-r2 to 2", 100));
    assert_eq!(
        changes(estate)[..],
        [
            "scaled: deployment/web was scaled to 2".to_owned(),
            "scaled: deployment/web was scaled from 2 to 5 by horizontalpodautoscaler/web".into(),
            format!("rollout: deployment/web rolled out revision 2 {NEW_IMAGE}"),
        ]
    );
}

#[test]
fn edits_releases_and_node_events_come_newest_first_and_status_and_labels_are_no_change() {
    let labels = json!({ "owner": "helm", "name": "shop", "version": "7", "status": "deployed" });
    let widget = object("parts.example.test/v1", "Widget", "w", INSTALLED, json!({}));
    let widget = written(widget, "argocd-controller", 200, json!({ "f:spec": { "f:size": {} } }));
    let binding =
        object("rbac.authorization.k8s.io/v1", "RoleBinding", "readers", INSTALLED, json!({}));
    let estate = Estate::new()
        .and(patched(config_map("prices", json!({})), "rule", 100))
        .and(written(widget, "widget-operator", 50, json!({ "f:status": { "f:phase": {} } })))
        .and(patched(secret("login"), "password", 300))
        .and(written(binding, "kubectl-edit", 350, json!({ "f:subjects": {} })))
        .and(object(
            "v1",
            "Secret",
            "sh.helm.release.v1.shop.v7",
            400,
            json!({ "metadata": { "labels": labels } }),
        ))
        .and(written(
            service("web"),
            "kubectl-label",
            60,
            json!({ "f:metadata": { "f:labels": { "f:team": {} } } }),
        ))
        .and(object("v1", "ConfigMap", "kube-root-ca.crt", 70, json!({})))
        .and(event("Node", "node-a", "Rebooted", "Node node-a has been rebooted, boot id: 1f", 600))
        .and(event(
            "Node",
            "node-a",
            "NodeNotSchedulable",
            "Node node-a status is now: NodeNotSchedulable",
            497,
        ))
        .change("node-a", "Node", |it| {
            let cordoned = with(it, json!({ "spec": { "unschedulable": true } }));
            written(cordoned, "kubectl", 500, json!({ "f:spec": { "f:unschedulable": {} } }))
        });
    assert_eq!(
        changes(estate),
        [
            "edited: configmap/prices was edited by kubectl-patch, in data.rule",
            "edited: widget.parts.example.test/w was edited by argocd-controller, in spec.size",
            "edited: secret/login was edited by kubectl-patch, in data",
            "edited: rolebinding/readers was edited by kubectl-edit, in subjects",
            "helm-release: Helm release shop got revision 7, which is now deployed",
            "node: node node-a was cordoned by kubectl",
            "node: node node-a was rebooted",
        ]
    );
}

#[test]
fn what_klaxon_saw_on_both_sides_has_a_diff_without_its_secrets() {
    let before = config_map("prices", json!({ "rule": "flat", "db_password": "tulip-77" }));
    let after = patched(
        with(before.clone(), json!({ "data": { "rule": "tiered", "db_password": "aster-12" } })),
        "rule",
        310,
    );
    let moved = with(service("web"), json!({ "spec": { "selector": { "app": "www" } } }));
    let gone = json!({ "gone": { "at": ago(100), "id": "service/shop/old" } });
    let estate = Estate::new().and(before).and(service("web")).and(service("old"));
    let home = estate.record(&[(300, after), (200, moved), (100, gone)]);
    assert_eq!(
        listed(&home, "recording.jsonl"),
        [
            "deleted: service/old was deleted",
            "edited: service/web was edited [spec.selector.app: web > www]",
            "edited: configmap/prices was edited by kubectl-patch [the entry db_password: REDACTED > REDACTED] [the entry rule: flat > tiered]",
        ]
    );
    let text = home.run(&["changes", "recording.jsonl"]).stdout;
    assert!(
        text.contains("the entry rule went from flat to tiered") && !text.contains("tulip"),
        "{text}"
    );
    assert!(
        home.run(&["changes", "recording.jsonl", "--no-redact"])
            .stdout
            .contains("from tulip-77 to aster-12")
    );
}

#[test]
fn it_says_what_the_files_lack() {
    let home = Estate::new().and(service("web")).save();
    let ran = home.run(&["changes", "input", "--since", "1h"]);
    assert!(
        ran.stdout.starts_with("No changes found.") && ran.stdout.contains("--show-managed-fields"),
        "{ran:#?}"
    );
    assert_eq!(ran.code, Some(0));
    home.write("app.log", "2026-04-02T11:00:00Z started\n");
    let ran = home.run(&["changes", "app.log"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("holds no objects or events"), "{ran:#?}");
}
