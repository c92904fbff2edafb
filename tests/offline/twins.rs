//! Two signatures that are one failure make one finding, and both ids keep working.

use serde_json::json;

use crate::{binary::Home, findings::Scan};

const MESSAGE: &str = "ingress-ignored-for-class";
const COMPARISON: &str = "ingress-class-mismatch";

fn ignoring(ingress: &str) -> String {
    format!(
        "I0402 11:58:00.000000 7 store.go:436] \"Ignoring ingress because of error while validating \
         ingress class\" ingress=\"{ingress}\" error=\"ingress does not contain a valid IngressClass\"\n"
    )
}

/// The Ingress shop/site names a class that does not exist, and the controller logs these lines.
fn with_controller_log(log: &str) -> Home {
    let home = Home::new();
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": "site", "namespace": "shop", "creationTimestamp": "2026-04-02T09:00:00Z"},
        "spec": {"ingressClassName": "egde"},
    });
    home.write("input/ingress.json", ingress.to_string());
    home.write(
        "input/classes.txt",
        "$ kubectl get ingressclasses\n\
         NAME   CONTROLLER             PARAMETERS   AGE\n\
         edge   k8s.io/ingress-nginx   <none>       40d\n",
    );
    home.write("input/controller.log", log);
    home
}

fn ids(scan: &Scan) -> Vec<&str> {
    let mut ids: Vec<_> = scan.findings.iter().map(|it| it.id.as_str()).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn a_message_joins_the_comparison_of_the_object_that_it_names() {
    let home = with_controller_log(&ignoring("shop/site"));
    let scan = Scan::of(&home, &["input"]);
    assert_eq!(ids(&scan), [COMPARISON]);
    assert!(scan.get(COMPARISON).cites("Ignoring ingress") && scan.get(COMPARISON).cites("edge"));
    let report = home.run(&["scan", "--format", "json", "input"]).json();
    assert_eq!(report["findings"][0]["joined"], json!([MESSAGE]));
}

#[test]
fn a_line_about_another_object_keeps_its_own_finding() {
    for other in ["blog/site", "shop/site-old"] {
        let home = with_controller_log(&(ignoring("shop/site") + &ignoring(other)));
        let scan = Scan::of(&home, &["input"]);
        assert_eq!(ids(&scan), [COMPARISON, MESSAGE]);
        assert!(scan.get(MESSAGE).cites(other) && !scan.get(COMPARISON).cites(other), "{scan:#?}");
    }
}

#[test]
fn muting_either_leaves_the_other() {
    for (muted, left) in [(COMPARISON, MESSAGE), (MESSAGE, COMPARISON)] {
        let home = with_controller_log(&ignoring("shop/site"));
        home.write(&format!("config/klaxon/signatures/{muted}.toml"), "version = 1\nmute = true\n");
        assert_eq!(ids(&Scan::of(&home, &["input"])), [left]);
    }
}

const CRD: &str = "no matches for kind \"Invoice\" in version \"billing.example.com/v1\"\n";
const WATCH: &str =
    "failed to list *v1.Invoice: the server could not find the requested resource\n";

#[test]
fn two_messages_are_one_finding_only_in_one_place() {
    let together = Scan::of_text(&[CRD, WATCH].concat().repeat(5));
    assert_eq!(ids(&together), ["crd-missing"]);
    assert!(together.get("crd-missing").cites("failed to list"));
    let apart = Scan::of_files(&[("a.log", &CRD.repeat(5)), ("b.log", &WATCH.repeat(5))]);
    assert_eq!(ids(&apart), ["crd-missing", "watched-resource-missing"]);
}

fn own_signature(more: &str) -> String {
    format!(
        r#"version = 1
title = "The billing chart is not installed"
label = "NO BILLING"
severity = "error"
effect = "controller"
explanation = "It holds the CRDs."
checks = ["helm list"]
examples = ["billing chart absent"]
lookalikes = ["billing chart present"]
{more}
[[match]]
regex = "billing chart absent"
[[fix]]
name = "install"
title = "Install it"
risk = "safe"
steps = [{{ do = "manual", text = "Install the billing chart." }}]
"#
    )
}

#[test]
fn a_signature_that_explains_one_twin_explains_the_finding_that_it_joined() {
    let home = Home::new();
    let explains = r#"explains = { cluster = ["watched-resource-missing"] }"#;
    home.write("config/klaxon/signatures/no-billing.toml", own_signature(explains));
    home.write("app.log", "billing chart absent\n".to_owned() + &[CRD, WATCH].concat().repeat(5));
    let scan = Scan::of(&home, &["app.log"]);
    assert_eq!(scan.get("crd-missing").explained_by, [scan.get("no-billing").key.clone()]);
}

#[test]
fn same_as_must_name_a_signature_that_joins_no_other() {
    for (id, expected) in [("crd-mising", "no signature has the id"), (MESSAGE, "of its own")] {
        let home = Home::new();
        home.write("mine/no-billing.toml", own_signature(&format!("same_as = [\"{id}\"]")));
        let ran = home.run(&["signatures", "check", "mine"]);
        assert!(ran.code == Some(1) && ran.stdout.contains(expected), "{ran:#?}");
    }
}
