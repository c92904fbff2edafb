//! Custom resources on a live cluster: found, followed, denied and fixed.

use serde_json::{Value, json};

use crate::{
    binary::Home,
    findings::Scan,
    lab::{BUSYBOX, Lab, documented_rules, wait_for, wait_until},
    pty::Terminal,
};

const GROUP: &str = "depot.example.com";
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

#[test]
fn custom_resources_on_a_live_cluster() {
    let lab = Lab::start();
    lab.create_namespace("depot");
    lab.run_pod("depot", "idler", "sleep 1d");
    let home = Home::new().with_env("KUBECONFIG", lab.kubeconfig());

    kinds_that_come_and_go_are_followed(&lab, &home);
    a_failed_resource_is_named_beside_a_dead_api(&lab, &home);
    the_roles_in_the_manual_work(&lab);
    an_operators_pods_are_one_workload(&lab, &home);
    a_fix_on_a_custom_resource_is_run_and_undone(&lab, &home);
    kinds_without_a_watch_are_still_followed(&lab, &home);
}

fn define(lab: &Lab, kinds: &[(&str, &str)]) {
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    let version = json!({ "name": "v1beta2", "served": true, "storage": true, "schema": schema });
    let definition = |(kind, plural): &(&str, &str)| {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.{GROUP}") },
            "spec": { "group": GROUP, "scope": "Namespaced", "names": { "kind": kind, "plural": plural }, "versions": [version] },
        })
    };
    lab.apply(&list(kinds.iter().map(definition)));
    lab.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]);
}

fn list(items: impl Iterator<Item = Value>) -> String {
    json!({ "apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items) }).to_string()
}

/// Healthy, or failed with that message.
fn resource(kind: &str, name: &str, failure: Option<&str>) -> Value {
    let (status, reason) =
        if failure.is_some() { ("False", "SyncFailed") } else { ("True", "Synced") };
    let ready = json!({ "type": "Ready", "status": status, "reason": reason, "message": failure, "lastTransitionTime": LONG_AGO });
    json!({
        "apiVersion": format!("{GROUP}/v1beta2"), "kind": kind,
        "metadata": { "namespace": "depot", "name": name },
        "spec": { "speed": 1 }, "status": { "conditions": [ready] },
    })
}

fn kinds_that_come_and_go_are_followed(lab: &Lab, home: &Home) {
    let console = Terminal::open(home, &["-n", "depot"], (170, 44));
    console.wait_for("idler").wait_for("Nothing found");
    define(lab, &[("Crane", "cranes")]);
    lab.apply(&resource("Crane", "dockside", Some("the cable has snapped")).to_string());
    console.wait_for("dockside").wait_until_gone("Nothing found");
    lab.kubectl(&["delete", "crd", &format!("cranes.{GROUP}")]);
    console.wait_for("resolved");
}

fn a_failed_resource_is_named_beside_a_dead_api(lab: &Lab, home: &Home) {
    // The plural is one that only discovery can know.
    define(lab, &[("Shelf", "shelves")]);
    let shelves = [("north", Some("widget jammed in aisle 4")), ("south", None)];
    lab.apply(&list(shelves.into_iter().map(|(name, failure)| resource("Shelf", name, failure))));
    lab.apply(
        &json!({
            "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
            "metadata": { "name": "v1.gone.example.com" },
            "spec": {
                "group": "gone.example.com", "version": "v1", "insecureSkipTLSVerify": true,
                "groupPriorityMinimum": 100, "versionPriority": 100,
                "service": { "namespace": "default", "name": "gone" },
            },
        })
        .to_string(),
    );
    let scan = wait_for("the dead API is listed", || {
        Some(Scan::of(home, &["-n", "depot"])).filter(|it| it.skipped("gone.example.com").is_some())
    });
    let named = Vec::from_iter(scan.alarms().map(|it| it.objects[0].as_str()));
    assert_eq!(named, ["shelf.depot.example.com/depot/north"], "{scan:#?}");
    assert!(scan.cites("widget jammed in aisle 4") && scan.coverage.complete, "{scan:#?}");
    lab.kubectl(&["delete", "apiservice", "v1.gone.example.com"]);
}

fn the_roles_in_the_manual_work(lab: &Lab) {
    let scan_as = |name: &str, rules: &str| {
        let home = Home::new().with_env("KUBECONFIG", lab.restricted_user(name, None, rules));
        Scan::of(&home, &["-n", "depot"])
    };
    let scan = scan_as("narrow", &documented_rules(1));
    assert_eq!(scan.code, Some(0), "{scan:#?}");
    assert!(scan.skipped("custom resources").unwrap().contains("shelves.depot.example.com"));

    let wider = documented_rules(1) + &documented_rules(2).replace("cert-manager.io", GROUP);
    let scan = scan_as("wide", &wider);
    assert!(scan.cites("aisle 4") && scan.skipped("custom resources").is_none(), "{scan:#?}");
}

fn an_operators_pods_are_one_workload(lab: &Lab, home: &Home) {
    let uid =
        lab.kubectl(&["-n", "depot", "get", "shelves", "south", "-o", "jsonpath={.metadata.uid}"]);
    let owner = json!({ "apiVersion": format!("{GROUP}/v1beta2"), "kind": "Shelf", "name": "south", "uid": uid, "controller": true });
    let pod = |name| {
        json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": { "namespace": "depot", "name": name, "ownerReferences": [owner] },
            "spec": { "containers": [{ "name": "app", "image": BUSYBOX, "command": ["/no/such/program"] }] },
        })
    };
    lab.apply(&list(["left", "right"].into_iter().map(pod)));
    let wanted = ["shelf.depot.example.com/depot/south", "pod/depot/left", "pod/depot/right"];
    wait_until("one finding has the resource and both pods", || {
        let scan = Scan::of(home, &["-n", "depot"]);
        scan.alarms().any(|it| wanted.iter().all(|id| it.objects.iter().any(|it| it == id)))
    });
    lab.kubectl(&["-n", "depot", "delete", "pod", "left", "right", "--force"]);
}

fn a_fix_on_a_custom_resource_is_run_and_undone(lab: &Lab, home: &Home) {
    let signature = home.write(
        "config/klaxon/signatures/jammed.toml",
        "version = 1\ntitle = 'Jammed'\nlabel = 'JAM'\nseverity = 'error'\neffect = 'app-error'\n\
         explanation = 'It says so.'\n[[match]]\nregex = 'widget jammed'\n\
         [[fix]]\nname = 'slow'\ntitle = 'Slow down'\nrisk = 'safe'\n\
         steps = [{ do = 'patch', target = '{object}', merge = { spec = { speed = 0 } } }]\n",
    );
    let speed =
        || lab.kubectl(&["-n", "depot", "get", "shelves", "north", "-o", "jsonpath={.spec.speed}"]);
    let ran = home.run(&["fix", "jammed", "-n", "depot", "--yes", "--timeout", "1s"]);
    assert_eq!(speed(), "0", "{ran:#?}");
    let ran = home.run(&["undo", "--yes"]);
    assert_eq!(speed(), "1", "{ran:#?}");
    std::fs::remove_file(signature).unwrap();
}

fn kinds_without_a_watch_are_still_followed(lab: &Lab, home: &Home) {
    let names = Vec::from_iter((0..40).map(|n| (format!("Bay{n}"), format!("bay{n}s"))));
    define(lab, &Vec::from_iter(names.iter().map(|(kind, plural)| (&**kind, &**plural))));
    lab.apply(&list(names.iter().map(|(kind, _)| resource(kind, "only", None))));
    lab.kubectl(&["-n", "depot", "delete", "shelves", "--all"]);
    let before = watches(lab);
    let recording = lab.scratch().join("bays.klaxon");
    let mut recorder = home
        .command(&["record", "-n", "depot", "-o", recording.to_str().unwrap()])
        .spawn()
        .unwrap();
    let recorded =
        |text: &str| std::fs::read_to_string(&recording).unwrap_or_default().matches(text).count();
    wait_until("every kind is recorded", || recorded("\"Synced\"") >= names.len());
    lab.apply(&list(
        names.iter().map(|(kind, _)| resource(kind, "only", Some("the door is stuck"))),
    ));
    wait_until("every change is recorded", || recorded("the door is stuck") >= names.len());
    let held = watches(lab).saturating_sub(before);
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    assert!((1..names.len()).contains(&held), "{held} watches");

    let scan = Scan::of(home, &[recording.to_str().unwrap()]);
    let named = scan.alarms().flat_map(|it| &it.objects).filter(|id| id.starts_with("bay"));
    assert_eq!(named.count(), names.len(), "{scan:#?}");
}

/// The API server's own count of open watches of one namespace in the test's group.
fn watches(lab: &Lab) -> usize {
    let metrics = lab.kubectl(&["get", "--raw", "/metrics"]);
    let parts = ["apiserver_longrunning_requests{", GROUP, "scope=\"namespace\"", "verb=\"WATCH\""];
    let lines = metrics.lines().filter(|line| parts.iter().all(|part| line.contains(part)));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}
