//! Findings about custom resources, and the files that describe their kinds.

use std::fs;

use serde_json::{Value, json};

use crate::{
    binary::Home,
    findings::{Finding, Scan},
    redaction::replayed,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn ago(minutes: i64) -> String {
    let now: jiff::Timestamp = "2026-03-20T12:00:00Z".parse().unwrap();
    (now - jiff::SignedDuration::from_mins(minutes)).to_string()
}

/// `kind` is `Kind.group`. It is in the namespace `shop`, and was made that many minutes ago.
fn object(kind: &str, name: &str, minutes: i64, status: Value) -> Value {
    let (kind, version) = kind
        .split_once('.')
        .map_or((kind, "v1".into()), |(kind, group)| (kind, format!("{group}/v1")));
    let metadata = json!({ "name": name, "namespace": "shop", "creationTimestamp": ago(minutes) });
    json!({ "apiVersion": version, "kind": kind, "metadata": metadata, "status": status })
}

fn not_ready(kind: &str, name: &str, minutes: i64, reason: &str, message: &str) -> Value {
    let condition = json!({
        "type": "Ready", "status": "False", "reason": reason, "message": message,
        "lastTransitionTime": ago(minutes),
    });
    object(kind, name, minutes, json!({ "conditions": [condition] }))
}

fn owned(mut object: Value, owner: &Value) -> Value {
    object["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"],
        "controller": true,
    }]);
    object
}

fn pod_without_image(name: &str) -> Value {
    let waiting = json!({ "reason": "ErrImagePull", "message": "failed to pull image \"shop/db:9\": manifest unknown" });
    let statuses = json!([{ "name": "db", "state": { "waiting": waiting } }]);
    let mut pod =
        object("Pod", name, 5, json!({ "phase": "Pending", "containerStatuses": statuses }));
    pod["spec"] =
        json!({ "nodeName": "worker-1", "containers": [{ "name": "db", "image": "shop/db:9" }] });
    pod
}

/// With an object that was made just now, which sets the clock.
fn list(objects: &[Value]) -> String {
    let items = [objects, &[object("ServiceAccount", "clock", 0, json!({}))]].concat();
    serde_json::to_string_pretty(&json!({ "apiVersion": "v1", "items": items, "kind": "List" }))
        .unwrap()
}

fn scan(objects: &[Value]) -> Scan {
    Scan::of_files(&[("objects.json", &list(objects))])
}

/// What is shown as a problem of its own.
fn roots(scan: &Scan) -> Vec<&Finding> {
    scan.findings.iter().filter(|it| it.severity != "info" && it.explained_by.is_empty()).collect()
}

fn summary(scan: &Scan) -> Vec<String> {
    roots(scan).iter().map(|it| format!("{} {} {}", it.severity, it.id, it.objects[0])).collect()
}

#[test]
fn a_failed_resource_is_named_with_its_controllers_message_also_in_a_recording() {
    let message = "the mould cracked, password=sesame";
    let widgets = [not_ready("Widget.example.com", "blue", 1, "Cracked", message)];
    for scan in [scan(&widgets), replayed(&list(&widgets))] {
        assert_eq!(summary(&scan), ["error resource-failed widget.example.com/shop/blue"]);
        let finding = &scan.findings[0];
        assert_eq!(finding.title, "Widget blue has failed: Ready=False (Cracked)");
        assert!(finding.cites("Ready=False Cracked: the mould cracked, password=REDACTED"));
        assert_eq!(finding.checks, ["kubectl -n shop describe widget.example.com/blue"]);
    }
}

#[test]
fn a_spec_an_annotation_and_a_schema_are_no_messages() {
    let words =
        "kustomize build failed: accumulating resources: open a.yaml: no such file or directory";
    let mut widget = object("Widget.example.com", "blue", 9, json!({ "phase": "Ready" }));
    widget["metadata"]["annotations"] = json!({ "message": words });
    widget["spec"] = json!({ "message": words, "schema": { "description": words } });
    assert_eq!(scan(&[widget]).findings.len(), 0);
}

#[test]
fn a_signature_that_matches_the_message_is_the_cause() {
    let message = "accumulating resources: open base/cart.yaml: no such file or directory";
    let scan = scan(&[not_ready("Widget.example.com", "blue", 1, "BuildFailed", message)]);
    assert_eq!(summary(&scan), ["error kustomize-file-missing widget.example.com/shop/blue"]);
    assert_eq!(scan.get("resource-failed").explained_by, [&*scan.findings[0].key]);
}

#[test]
fn a_message_that_quotes_a_nodes_fault_stays_with_its_resource() {
    let message =
        "failed to run Kubelet: running with swap on is not supported, please disable swap";
    let scan = scan(&[
        not_ready("Widget.example.com", "blue", 1, "Failed", message),
        pod_without_image("db-0"),
    ]);
    let quoted = scan.findings.iter().find(|it| it.id.contains("swap")).unwrap();
    assert_eq!((&*quoted.severity, &*quoted.objects[0]), ("error", "widget.example.com/shop/blue"));
    assert!(quoted.fixes.iter().all(|fix| fix.name == "investigate"), "{quoted:#?}");
    assert_eq!(roots(&scan).len(), 2, "{scan:#?}");
}

#[test]
fn owned_resources_that_all_fail_are_one_finding() {
    let certificate = not_ready("Certificate.cert-manager.io", "tls", 9, "Pending", "");
    let request = not_ready("CertificateRequest.cert-manager.io", "tls-1", 9, "Pending", "");
    let status = json!({ "state": "invalid", "reason": "the issuer said no" });
    let order = owned(object("Order.acme.cert-manager.io", "tls-1-77", 9, status), &request);
    let scan = scan(&[order, owned(request, &certificate), certificate]);
    assert_eq!(scan.findings.len(), 1, "{scan:#?}");
    let finding = &scan.findings[0];
    assert_eq!(finding.title, "Certificate tls has failed: its Order tls-1-77 has state=invalid");
    assert_eq!(
        (&*finding.objects[0], finding.objects.len()),
        ("certificate.cert-manager.io/shop/tls", 3)
    );
    assert!(finding.evidence[0].text.ends_with("the issuer said no"));
}

#[test]
fn a_resource_is_explained_by_its_own_pods_and_by_no_others() {
    let database = not_ready("Database.example.com", "orders", 5, "NotAllUp", "");
    let mut set = object("StatefulSet.apps", "orders", 5, json!({ "replicas": 1 }));
    set["spec"] = json!({ "replicas": 1 });
    let pod = owned(pod_without_image("orders-0"), &set);
    let other = not_ready("Database.example.com", "stock", 5, "NotAllUp", "");
    let scan = scan(&[pod, owned(set, &database), database, other]);
    let objects: Vec<_> = roots(&scan).iter().map(|it| &it.objects[0]).collect();
    assert_eq!(objects, ["statefulset/shop/orders", "database.example.com/shop/stock"]);
    assert_eq!(scan.get("resource-failed").objects, ["database.example.com/shop/stock"]);
}

#[test]
fn what_flux_applied_explains_a_failed_health_check_and_no_failed_build() {
    let mut pod = pod_without_image("db");
    pod["metadata"]["labels"] = json!({
        "kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "shop",
    });
    for (reason, count) in [("HealthCheckFailed", 1), ("BuildFailed", 2)] {
        let apps = not_ready("Kustomization.kustomize.toolkit.fluxcd.io", "apps", 5, reason, "");
        assert_eq!(roots(&scan(&[apps, pod.clone()])).len(), count, "{reason}");
    }
}

#[test]
fn waiting_is_a_warning_once_it_has_lasted() {
    let waiting = |minutes| not_ready("Widget.example.com", "blue", minutes, "Creating", "");
    let stale = |minutes| {
        let mut widget = not_ready("Widget.example.com", "blue", 99, "Failed", "");
        widget["metadata"]["generation"] = 3.into();
        widget["metadata"]["managedFields"] =
            json!([{ "time": ago(minutes), "fieldsV1": { "f:spec": {} } }]);
        widget["status"]["observedGeneration"] = 2.into();
        widget
    };
    let deleted = |minutes| {
        let mut widget = not_ready("Widget.example.com", "blue", 99, "Failed", "");
        widget["metadata"]["deletionTimestamp"] = ago(minutes).into();
        widget["metadata"]["finalizers"] = json!(["example.com/melt"]);
        widget
    };
    for (state, id) in [
        (&waiting as &dyn Fn(i64) -> Value, "resource-progressing"),
        (&stale, "resource-not-reconciled"),
        (&deleted, "finalizer-blocks-deletion"),
    ] {
        assert_eq!(summary(&scan(&[state(1)])), [""; 0], "{id}");
        assert_eq!(
            summary(&scan(&[state(30)])),
            [format!("warning {id} widget.example.com/shop/blue")]
        );
    }
}

#[test]
fn a_paused_resource_is_a_warning_whatever_it_last_said() {
    let mut widget =
        not_ready("Widget.example.com", "blue", 9, "Failed", "connect: connection refused");
    widget["spec"] = json!({ "suspend": true });
    assert_eq!(summary(&scan(&[widget])), ["warning resource-paused widget.example.com/shop/blue"]);
}

#[test]
fn a_failed_run_fades_and_a_later_run_replaces_it() {
    let backup = |name: &str, minutes, phase: &str| {
        let status = json!({ "phase": phase, "failureReason": "no space left on device" });
        object("Backup.velero.io", name, minutes, status)
    };
    let worst = |backups: &[Value]| roots(&scan(backups)).first().map(|it| it.severity.clone());
    let failed = |minutes| backup("nightly-20260319", minutes, "Failed");
    assert_eq!(worst(&[failed(10)]).unwrap(), "error");
    assert_eq!(worst(&[failed(600)]).unwrap(), "warning");
    assert_eq!(worst(&[failed(20_000)]), None);
    assert_eq!(worst(&[failed(10), backup("nightly-20260320", 5, "Completed")]), None);
    assert_eq!(worst(&[failed(10), backup("nightly-20260320", 5, "InProgress")]).unwrap(), "error");
    assert_eq!(worst(&[failed(10), backup("weekly-20260320", 5, "Completed")]).unwrap(), "error");
}

#[test]
fn a_replaced_revision_and_what_it_owns_are_left_alone() {
    let mut revision =
        not_ready("Revision.serving.knative.dev", "web-00001", 99, "ContainerMissing", "");
    revision["metadata"]["labels"] = json!({ "serving.knative.dev/routingState": "reserve" });
    let part = owned(not_ready("Widget.example.com", "web-00001", 99, "Failed", ""), &revision);
    assert_eq!(scan(&[revision, part]).findings.len(), 0);
}

#[test]
fn owners_that_form_a_circle_are_still_reported() {
    let [one, two] =
        ["one", "two"].map(|name| not_ready("Widget.example.com", name, 9, "Failed", ""));
    assert_eq!(scan(&[owned(one.clone(), &two), owned(two, &one)]).code, Some(1));
}

#[test]
fn every_built_in_description_has_a_source_and_its_examples_hold() {
    let folder = format!("{ROOT}/assets/kinds");
    let ran = Home::new().run(&["kinds", "check", &folder]);
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        assert!(fs::read_to_string(&path).unwrap().contains("\nsource = \"https://"), "{path:?}");
    }
}

fn sample_description() -> String {
    fs::read_to_string(format!("{ROOT}/tests/formats/kind-v1/ledgers.toml")).unwrap()
}

#[test]
fn a_version_1_file_describes_a_kind() {
    let home = Home::new();
    let audit = json!({ "audit": { "result": "Short", "note": "it is 7 short" } });
    home.write("ledger.json", list(&[object("Ledger.books.example.com", "east", 9, audit)]));
    assert_eq!(Scan::of(&home, &["ledger.json"]).findings.len(), 0);

    home.write("config/klaxon/kinds/ledgers.toml", sample_description());
    assert_eq!(home.run(&["kinds", "check", "config/klaxon/kinds"]).code, Some(0));
    let scan = Scan::of(&home, &["ledger.json"]);
    assert_eq!(scan.findings[0].title, "Ledger east has failed: audit.result=Short");
    assert!(scan.cites("it is 7 short"));
    assert_eq!(scan.findings[0].checks[1], "ledgerctl -n shop audit east");
}

#[test]
fn a_users_description_replaces_the_built_in_one() {
    let home = Home::new();
    home.write(
        "apps.json",
        list(&[not_ready("Kustomization.kustomize.toolkit.fluxcd.io", "apps", 9, "Failed", "")]),
    );
    assert_eq!(Scan::of(&home, &["apps.json"]).code, Some(1));
    let text = "version = 1\n[[kind]]\nnames = [\"*.fluxcd.io\"]\nnever_fails = true\n";
    home.write("config/klaxon/kinds/flux.toml", text);
    assert_eq!(Scan::of(&home, &["apps.json"]).findings[0].id, "resource-degraded");
}

#[test]
fn mistakes_in_a_description_are_reported_with_file_and_line_and_do_not_stop_a_scan() {
    for (from, to, expected, is_left_out) in [
        ("version = 1", "version = 2", "mine.toml:1: this is format 2", true),
        ("Ledger.books.example.com", "Ledger", "mine.toml:5: `Ledger` is neither", true),
        ("one_off", "once", "mine.toml:6: unknown field `once`", true),
        ("branches.conditions", "branches[].conditions", "mine.toml:10: `status.branches[]", true),
        ("status.audit.note", "spec.note", "mine.toml:11: a message comes from the status", true),
        ("audit {name}", "audit {nmae}", "mine.toml:12: `{nmae}` is not one of", true),
        ("means = \"paused\"", "means = \"odd\"", "mine.toml:17: unknown variant `odd`", true),
        ("label = ", "condition = \"Old\", label = ", "give one of `condition`", true),
        (
            "health = \"failed\"",
            "health = \"paused\"",
            "mine.toml:21: as a Ledger, this example is failed",
            false,
        ),
        ("says = \"3", "says = \"4", "mine.toml:21: this example does not say `4 short`", false),
    ] {
        let home = Home::new();
        home.write("config/klaxon/kinds/mine.toml", sample_description().replace(from, to));
        let ran = home.run(&["kinds", "check", "config/klaxon/kinds"]);
        assert!(ran.code == Some(1) && ran.stdout.contains(expected), "{expected}: {ran:#?}");
        let ran = home.run_with_input(&["scan", "-"], b"all is well\n");
        assert_eq!((ran.code, ran.stderr.contains(expected)), (Some(0), is_left_out), "{ran:#?}");
    }
}

const DESCRIBED: &str = "\
Name:         checkout
Namespace:    shop
Labels:       <none>
Annotations:  <none>
API Version:  gateway.networking.k8s.io/v1
Kind:         HTTPRoute
Metadata:
  Creation Timestamp:  2026-03-20T11:00:00Z
  Generation:          2
Spec:
  Hostnames:
    shop.example.com
  Parent Refs:
    Kind:  Gateway
    Name:  edge
Status:
  Parents:
    Conditions:
      Last Transition Time:  2026-03-20T11:30:00Z
      Observed Generation:   2
      Status:                True
      Type:                  ResolvedRefs
      Last Transition Time:  2026-03-20T11:30:00Z
      Message:               the gate is shut
and: it stays so
      Observed Generation:   2
      Reason:                Shut
      Status:                False
      Type:                  Accepted
    Controller Name:         example.com/gates
Events:                      <none>
";

#[test]
fn a_pasted_description_is_read_with_or_without_its_indentation() {
    let flat: String = DESCRIBED.lines().flat_map(|line| [line.trim_start(), "\n"]).collect();
    for text in [DESCRIBED, &flat] {
        let scan = Scan::of_text(text);
        assert_eq!(
            summary(&scan),
            ["error resource-failed httproute.gateway.networking.k8s.io/shop/checkout"]
        );
        assert!(scan.cites("Accepted=False Shut: the gate is shut and: it stays so"), "{scan:#?}");
    }
    let changed = DESCRIBED.replace("Generation:          2", "Generation:          3");
    assert_eq!(Scan::of_text(&changed).findings[0].id, "resource-not-reconciled");
}

#[test]
fn pasted_tables_are_read_where_the_kind_can_be_told() {
    let scan = Scan::of_text(
        "\
$ kubectl get ks -n shop
NAME    AGE   READY   STATUS
apps    12d   False   the mould cracked
infra   12d   True    Applied revision: main
$ oc get co
NAME      VERSION   AVAILABLE   PROGRESSING   DEGRADED   SINCE   MESSAGE
console   4.19.0    True        False         True       3h      the route is shut
dns       4.19.0    True        False         False      9d
so that is the Degraded one
$ kubectl get applications -n shop
NAME   SYNC STATUS   HEALTH STATUS
cart   Unknown       Degraded
web    OutOfSync     Healthy
$ kubectl get widgets.example.com,gadgets.example.com -n shop
NAME                      SYNCED   READY   AGE
widget.example.com/blue   False    True    4d
",
    );
    let mut titles: Vec<_> = scan.findings.iter().map(|it| &it.title).collect();
    titles.sort();
    assert_eq!(
        titles,
        [
            "Application cart has failed: health.status=Degraded",
            "ClusterOperator console has failed: Degraded=True",
            "Kustomization apps has failed: Ready=False",
            "widget blue has failed: Synced=False",
        ]
    );
    assert!(scan.cites("Ready=False: the mould cracked") && scan.cites("True: the route is shut"));
}

#[test]
fn a_later_row_replaces_a_description_only_if_it_disagrees() {
    let described = DESCRIBED
        .replace("gateway.networking.k8s.io", "cert-manager.io")
        .replace("HTTPRoute", "Issuer");
    let described = described.replace("  Parents:\n", "");
    let with_row = |ready| {
        Scan::of_text(&format!(
            "{described}$ kubectl get issuers -n shop\nNAME       READY   AGE\ncheckout   {ready:5}   1h\n"
        ))
    };
    assert!(with_row("False").cites("the gate is shut"));
    assert_eq!(with_row("True").findings.len(), 0);
}

#[test]
fn a_new_resource_that_is_merely_not_ready_is_no_error() {
    let found = |minutes, reason| {
        summary(&scan(&[not_ready("Widget.example.com", "blue", minutes, reason, "")]))
    };
    let failed = ["error resource-failed widget.example.com/shop/blue"];
    for reason in ["", "StatefulSetNotReady", "NoPodReady", "MinimumReplicasUnavailable"] {
        assert_eq!(found(1, reason), [""; 0], "{reason}");
        assert_eq!(found(30, reason), failed, "{reason}");
    }
    for reason in ["BuildFailed", "Expired"] {
        assert_eq!(found(0, reason), failed, "{reason}");
    }
}

#[test]
fn a_described_spec_and_annotations_are_no_messages() {
    let words = "x509: certificate signed by unknown authority";
    let text = DESCRIBED
        .replace("Annotations:  <none>", &format!("Annotations:  note: {words}"))
        .replace("Spec:\n", &format!("Spec:\n  Events:\n    push\n  Hint:  {words}\n{words}\n"));
    let ids = |text: &str| -> Vec<String> {
        Scan::of_text(text).findings.iter().map(|it| it.id.clone()).collect()
    };
    assert_eq!(ids(&text), ["resource-failed"]);
    let (head, _) = text.split_once("Status:\n").unwrap();
    assert_eq!(ids(&format!("{head}Events:  <none>\n")), [""; 0]);
    let (head, _) = DESCRIBED.split_once("Status:\n").unwrap();
    assert_eq!(ids(&format!("{head}  Hint:  {words}\n")), [""; 0]);
    assert_eq!(ids(&format!("{head}{words}\n")), ["tls-unknown-authority"]);
}
