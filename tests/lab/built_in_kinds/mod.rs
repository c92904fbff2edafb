//! Faults that print no error: budgets, CronJobs, webhooks, APIServices, autoscalers, deleted
//! namespaces and Helm releases.

mod helm;

use std::{fs, process::Stdio};

use crate::{
    binary::Home,
    findings::{Finding, Scan},
    lab::{Lab, NODE, wait_for, wait_until},
};

/// The first active finding with this id under `-n`, once it satisfies `holds`.
fn found(home: &Home, namespace: &str, id: &str, holds: impl Fn(&Finding) -> bool) -> Finding {
    wait_for(&format!("{id} is found in {namespace}"), || {
        let mut findings = Scan::of(home, &["-n", namespace]).findings.into_iter();
        findings.find(|it| it.id == id && it.state == "active" && holds(it))
    })
}

#[track_caller]
fn run_fix(home: &Home, line: &str) -> String {
    let ran = home.run(&[&["fix", "--yes"], &line.split(' ').collect::<Vec<_>>()[..]].concat());
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran.stdout
}

#[test]
fn each_fault_is_named_in_its_own_namespace_and_its_fix_works() {
    let lab = Lab::start();
    let kubectl = |line: &str| {
        lab.kubectl(&shlex::split(line).unwrap().iter().map(String::as_str).collect::<Vec<_>>())
    };
    for namespace in ["attic", "batch", "busy", "guarded", "policy", "quiet"] {
        lab.create_namespace(namespace);
    }
    // The lab has no metrics-server, so a script on the node serves one metric.
    let script = lab.scratch().join("metrics.sh");
    fs::write(&script, include_str!("metrics.sh")).unwrap();
    let mut server = lab.node_command(&["sh", script.to_str().unwrap()]);
    let mut server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    lab.apply(include_str!("definition.yaml"));
    kubectl("wait --for condition=Established crd/topics.queues.example.test");
    lab.apply(include_str!("faults.yaml"));
    let home = Home::new().with_env("KUBECONFIG", lab.kubeconfig());

    let hpa = found(&home, "busy", "hpa-at-maximum", |_| true);
    assert_eq!(hpa.objects, ["horizontalpodautoscaler/busy/web", "deployment/busy/web"]);
    run_fix(&home, "hpa-at-maximum -n busy");
    assert_eq!(kubectl("-n busy get hpa web -o jsonpath={.spec.maxReplicas}"), "4");

    kubectl("delete namespace attic --wait=false");
    for holder in ["configmap/attic/ledger", "topic.queues.example.test/attic/orders"] {
        let is_holder = |it: &Finding| it.objects == [holder, "namespace/attic"];
        let finding = found(&home, "attic", "finalizer-blocks-deletion", is_holder);
        assert!(finding.title.contains("example.test/archive"), "{finding:#?}");
    }

    // As if the controller had been down for their last runs. Runs count only from the last write
    // of the spec, so the record of that is cleared.
    for name in ["late", "paused"] {
        let no_writes = r#"{"metadata":{"managedFields":[{}]}}"#;
        kubectl(&format!("-n batch patch cronjob {name} --type merge -p '{no_writes}'"));
        let status = r#"{"status":{"lastScheduleTime":"2020-01-01T00:00:00Z"}}"#;
        kubectl(&format!(
            "-n batch patch cronjob {name} --subresource status --type merge -p '{status}'"
        ));
    }
    found(&home, "batch", "cronjob-missed-schedule", |it| it.cites("Starting deadline: 1s"));
    found(&home, "batch", "cronjob-still-running", |it| it.cites("it has been running for"));
    found(&home, "batch", "cronjob-suspended", |it| it.severity == "warning");
    run_fix(&home, "cronjob-suspended -n batch --fix resume --target cronjob/batch/paused");

    // Nothing has called the webhook, and its Service is in another namespace.
    found(&home, "guarded", "webhook-no-endpoints", |it| it.severity == "error");
    found(&home, "policy", "webhook-scaled-to-zero", |it| it.explained_by.is_empty());
    run_fix(&home, "webhook-scaled-to-zero -n policy");

    kubectl("-n busy delete endpointslice metrics");
    found(&home, "busy", "apiservice-unavailable", |_| true);
    kubectl("-n busy rollout status deployment/web");
    assert!(!Scan::of(&home, &["-n", "busy"]).cites("Allowed disruptions"));
    kubectl(&format!("cordon {NODE}"));
    let budget = found(&home, "busy", "disruption-budget-blocks-drain", |_| true);
    assert_eq!(budget.objects, ["poddisruptionbudget/busy/web", "deployment/busy/web"]);
    let drain = ["drain", NODE, "--pod-selector", "app=web", "--timeout", "1s"];
    assert_eq!(lab.try_kubectl(&drain), None);

    let quiet = Scan::of(&home, &["-n", "quiet"]);
    assert!(
        quiet.code == Some(0) && quiet.findings.iter().all(|it| it.severity == "info"),
        "{quiet:#?}"
    );

    kubectl("-n busy delete service metrics");
    found(&home, "busy", "apiservice-orphaned", |_| true);
    let api = "apiservice/v1beta1.external.metrics.k8s.io";
    run_fix(&home, &format!("apiservice-orphaned -n busy --fix delete-apiservice --target {api}"));
    wait_until("the APIService is gone", || lab.try_kubectl(&["get", api]).is_none());

    // The script ends with the lab.
    drop(lab);
    server.wait().unwrap();
}
