//! Pods that an operator's resource makes, and kinds that share a built-in kind's name.

use super::*;

fn made_by(version: &str, kind: &str, name: &str) -> Value {
    let owner = json!({ "apiVersion": version, "kind": kind, "name": name, "controller": true });
    json!({ "metadata": { "ownerReferences": [owner] } })
}

/// Two failing pods of `shop/db`, whose names don't start with their owner's.
fn operated(kind: &str, steps: &str) -> Finding {
    let pods = ["shop/primary-a", "shop/replica-b"];
    let pods = pods.map(|id| pod(id, false, made_by("db.example.com/v1", kind, "db")));
    let bundle = pods.iter().fold(Bundle::default(), |all, it| all.logging(it, "widget jammed"));
    let scan = bundle.with_fix("app-error", &format!("steps = [{steps}]")).scan();
    let mut findings: Vec<_> = scan.findings.into_iter().filter(|it| it.id == "jammed").collect();
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

#[test]
fn an_operators_pods_are_one_workload_and_its_resource_is_not_patched_blind() {
    let patch = "{ do = 'patch-container', merge = { args = ['--slow'] } }";
    for kind in ["Cluster", "StatefulSet"] {
        let finding = operated(kind, patch);
        let owner = format!("{}.db.example.com/shop/db", kind.to_lowercase());
        for object in [&owner, "pod/shop/primary-a", "pod/shop/replica-b"] {
            assert!(finding.objects.iter().any(|it| it == object), "{finding:#?}");
        }
        assert!(finding.offers(&format!("Make this change in {owner}")), "{finding:#?}");
        assert!(!finding.offers("kubectl"), "{finding:#?}");
    }
}

#[test]
fn no_step_for_any_workload_runs_on_an_operators_resource() {
    for verb in ["'delete'", "'restart'", "'rollback'", "'scale', replicas = 0"] {
        let finding = operated("Cluster", &format!("{{ target = '{{workload}}', do = {verb} }}"));
        assert!(!finding.offers("kubectl -n shop"), "{verb}: {finding:#?}");
    }
}

#[test]
fn a_fix_that_names_a_custom_kind_gets_a_patch_that_such_kinds_take() {
    let step = |merge| {
        format!("{{ do = 'patch', target = 'cluster.db.example.com/db', merge = {merge} }}")
    };
    let finding = operated("Cluster", &step("{ spec = { paused = false } }"));
    assert!(finding.offers("patch cluster.db.example.com/db --type merge"), "{finding:#?}");
    // That kind of patch would replace the whole list.
    let finding = operated("Cluster", &step("{ spec = { users = [{ name = 'audit' }] } }"));
    assert!(finding.offers("edit cluster.db.example.com/db"), "{finding:#?}");
}

#[test]
fn an_event_about_a_namesake_is_not_about_the_built_in_object() {
    let about = json!({ "apiVersion": "serving.example.com/v1", "kind": "Service", "namespace": "shop", "name": "web" });
    let objects =
        [object("Service", "shop/web", json!({})), event("shop", about, "Jam", "widget jammed")];
    let steps = "steps = [{ do = 'manual', text = 'Look.' }]";
    let scan = Bundle::default().with(objects).with_fix("app-error", steps).scan();
    assert_eq!(scan.get("jammed").objects, ["service.serving.example.com/shop/web"]);
}

#[test]
fn what_an_operator_controls_is_changed_in_its_resource() {
    let scaler = made_by("scaling.example.com/v1", "Scaler", "web");
    let about = json!({ "kind": "HorizontalPodAutoscaler", "namespace": "shop", "name": "web" });
    let steps =
        "steps = [{ do = 'patch', target = '{object}', merge = { spec = { maxReplicas = 9 } } }]";
    let offers_patch = |more| {
        let objects = [
            object("HorizontalPodAutoscaler", "shop/web", more),
            event("shop", about.clone(), "Jam", "widget jammed"),
        ];
        Bundle::default()
            .with(objects)
            .with_fix("app-error", steps)
            .scan()
            .get("jammed")
            .offers(" patch ")
    };
    assert!(offers_patch(json!({})) && !offers_patch(scaler));
}

#[test]
fn a_pod_with_another_controllers_hash_is_not_taken_for_a_deployments() {
    let workload = |label: &str| {
        let labels = json!({ "metadata": { "labels": { label: "5d8f7c9b6" } } });
        let more = merged(owned_by("ReplicaSet", "web-5d8f7c9b6"), labels);
        let bundle = Bundle::default()
            .logging(&pod("shop/web-5d8f7c9b6-x2k4q", false, more), "widget jammed");
        let steps = "steps = [{ do = 'manual', text = 'Look.' }]";
        bundle.with_fix("app-error", steps).scan().get("jammed").objects[0].clone()
    };
    assert_eq!(workload("pod-template-hash"), "deployment/shop/web");
    assert_eq!(workload("rollouts-pod-template-hash"), "replicaset/shop/web-5d8f7c9b6");
}
