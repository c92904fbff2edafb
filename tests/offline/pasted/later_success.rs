//! What a session shows to be over.

use super::*;

const APPLY: &str = "$ kubectl apply -f kiln.yaml";
const CREATED: &str = "deployment.apps/kiln created";
const CHANGE: &str = "$ kubectl delete secret kiln-tls\nsecret \"kiln-tls\" deleted\n";

#[test]
fn a_rejected_change_is_over_once_the_same_command_succeeds() {
    let rejected = r#"Error from server (NotFound): error when creating "kiln.yaml": namespaces "pottery" not found"#;
    let session = |later: &str| format!("{APPLY}\n{rejected}\n{later}\n");
    let scan = Scan::of_text(&session(&format!("{APPLY}\n{CREATED}")));
    assert_eq!(scan.get("namespace-not-found").state, "resolved");
    for later in [
        format!("{APPLY}\n{CREATED}\n{rejected}"),
        format!("{APPLY}\n{CREATED}\n{APPLY}\n{rejected}"),
        format!("{APPLY} --dry-run=client\n{CREATED} (dry run)"),
        format!("{APPLY} -n default\n{CREATED}"),
        format!("$ kubectl apply -f wheel.yaml\n{CREATED}"),
        APPLY.to_owned(),
    ] {
        assert!(!is_quiet(&session(&later)), "{later}");
    }
}

#[test]
fn a_call_that_fails_now_and_then_is_over_only_after_a_change() {
    let failed = "Unable to connect to the server: dial tcp 192.0.2.9:6443: i/o timeout";
    let quiet = |between| is_quiet(&format!("{APPLY}\n{failed}\n{between}{APPLY}\n{CREATED}\n"));
    assert_eq!([CHANGE, ""].map(quiet), [true, false]);
}

#[test]
fn curl_s_failure_is_over_once_the_same_address_answers() {
    let quiet = |later: &str| {
        is_quiet(&format!(
            "$ curl -H 'Accept: */*'\\\n  https://kiln.example.test/\n\
             curl: (60) SSL certificate problem: certificate has expired\n\
             {CHANGE}$ curl {later}\n{{\"fired\":3}}\n"
        ))
    };
    assert!(quiet("2>/dev/null https://kiln.example.test/"));
    assert!(!quiet("-k https://kiln.example.test/"));
    assert!(!quiet("https://wheel.example.test/"));
}

#[test]
fn kubeadm_s_success_ends_the_errors_on_its_way_and_not_its_warnings() {
    let scan = |end: &str| {
        Scan::of_text(&format!(
            "$ kubeadm upgrade apply v1.33.2\n\
             \t[WARNING SystemVerification]: missing required cgroups: memory\n\
             [apiclient] Error getting Pods [pods is forbidden: User \"potter\" cannot list resource \"pods\" in API group \"\" in the namespace \"kube-system\"]\n{end}\n"
        ))
    };
    let finished = scan("[upgrade/successful] SUCCESS! Your cluster was upgraded.");
    assert_eq!(finished.get("rbac-forbidden").state, "resolved");
    assert_eq!(finished.get("memory-cgroup-disabled").state, "active");
    assert_eq!(scan("[upgrade/etcd] Waiting").get("rbac-forbidden").state, "active");
}

#[test]
fn a_failing_pod_s_log_is_history_once_a_new_pod_of_its_name_works() {
    let quiet = |[before, deletion, after]: [&str; 3]| {
        let log = "$ kubectl logs kiln-0\nFATAL x509: certificate signed by unknown authority\n";
        is_quiet(&[&pods(before), log, deletion, &pods(after)].concat())
    };
    let (failing, running) = ("kiln-0  0/1  Error  4  6m", "kiln-0  1/1  Running  0  40s");
    let deletion = "$ kubectl delete pod kiln-0\npod \"kiln-0\" deleted\n";
    assert!(quiet([failing, deletion, running]));
    assert!(!quiet([failing, deletion, "kiln-0  1/1  Running  2  40s"]));
    // It ran before too, so running proves nothing.
    assert!(!quiet([running, deletion, running]));
}

#[test]
fn a_normal_event_is_no_unknown_error() {
    let findings = |kind| {
        let text = format!("  {kind}  Fired  9s  kiln-operator  Batch done: 4 pots, 0 failed\n");
        Scan::of_text(&text).findings.len()
    };
    assert_eq!(["Normal", "Warning"].map(findings), [0, 1]);
}
