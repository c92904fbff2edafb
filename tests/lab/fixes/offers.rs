//! Which fixes real objects earn.

use super::*;
use crate::lab::NODE;

#[test]
fn a_tenants_event_earns_nothing_outside_its_namespace() {
    let lab = Lab::start();
    let desk = Desk::new(&lab, "tenant");
    let spare = json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": "spare" } });
    lab.apply(&spare.to_string());
    lab.run_pod("tenant", "web", "sleep 1d");
    desk.kubectl("wait --for=condition=Ready pod/web --timeout=240s");
    // Times are in whole seconds, and a pod that became ready since an Event has recovered from it.
    let ready = jiff::Timestamp::now().as_second();
    wait_until("the next second", || jiff::Timestamp::now().as_second() > ready);
    let rules = "[{apiGroups: [''], resources: [events], verbs: [create]}]";
    let tenant = lab.restricted_user("writer", Some("tenant"), rules);
    let dns = lab.kubectl(&[
        "-n",
        "kube-system",
        "get",
        "pods",
        "-o",
        "jsonpath={.items[0].metadata.name}",
    ]);

    for (name, about, message, id) in [
        (
            "node",
            json!({ "kind": "Node", "name": NODE, "namespace": "tenant" }),
            "Kernel panic - not syncing: oops",
            "kernel-crash",
        ),
        (
            "own",
            json!({ "kind": "Pod", "name": "web", "namespace": "tenant" }),
            "watchdog: BUG: soft lockup - CPU#1 stuck for 22s",
            "cpu-soft-lockup",
        ),
        (
            "dns",
            json!({ "kind": "Pod", "name": dns, "namespace": "kube-system" }),
            "Container coredns was OOMKilled",
            "oom-killed",
        ),
    ] {
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": { "name": name, "namespace": "tenant" },
            "involvedObject": about, "type": "Warning", "reason": "Trouble", "message": message, "count": 9,
            "eventTime": jiff::Timestamp::now().strftime("%FT%T.000000Z").to_string(), "action": "Report",
            "source": { "component": "kubelet", "host": NODE },
            "reportingComponent": "kubelet", "reportingInstance": NODE,
        });
        let file = desk.home.write("event.json", event.to_string());
        let as_tenant = format!("--kubeconfig {} --validate=false", tenant.display());
        desk.kubectl(&format!("create -f {} {as_tenant}", file.display()));

        let scan = Scan::of(&desk.home, &["-A"]);
        let finding = scan.get(id);
        assert!(finding.objects.iter().all(|it| it.contains("/tenant")), "{finding:#?}");
        assert_eq!(finding.evidence[0].event_namespace.as_deref(), Some("tenant"));
        assert_eq!(finding.fixes.iter().map(|fix| &fix.name).collect::<Vec<_>>(), ["investigate"]);
        assert_ne!(finding.severity, "critical");
        desk.expect(&format!("fix {id} --yes"), 2, &["nothing was run"]);
    }
    desk.expect("scan", 0, &["(event in tenant)"]);
    desk.expect("fix kernel-crash --fix cordon --yes", 2, &["has no fix cordon"]);
    assert_eq!(desk.get(&format!("node/{NODE}"))["spec"]["unschedulable"], Value::Null);
    assert_eq!(desk.journal_files().len(), 0);
}

const ROLL_BACK: &str = r#"
    [[fix]]
    name = "back"
    title = "Roll back"
    risk = "safe"
    steps = [{ do = "rollback", target = "{workload}" }]
    [[fix]]
    name = "oil"
    title = "Oil it"
    risk = "safe"
    steps = [{ do = "patch-container", merge = { env = [{ name = "OIL", value = "fresh" }] } }]
"#;
const JAMS: &str = "while :; do echo widget jammed; sleep 2; done";

#[test]
fn rollbacks_and_rollouts_follow_the_real_revisions() {
    let cases = [
        a_rollback_skips_a_failed_revision_and_restores_the_annotations,
        a_restart_is_no_rollout,
        a_stateful_set_goes_back_and_keeps_its_partition,
    ];
    side_by_side(&Lab::start(), &cases);
}

/// A pod that is ready only if it does not jam.
fn version(text: &str, mark: &str) -> Value {
    let mut spec = script(text);
    let probe = if text == JAMS { "false" } else { "true" };
    spec["containers"][0]["readinessProbe"] =
        json!({ "exec": { "command": [probe] }, "periodSeconds": 1 });
    spec["containers"][0]["env"] = json!([{ "name": "MARK", "value": mark }]);
    let mut workload = deployment(spec);
    workload["metadata"]["annotations"] = json!({ "kubernetes.io/change-cause": mark });
    workload
}

fn a_rollback_skips_a_failed_revision_and_restores_the_annotations(lab: &Lab) {
    let desk = Desk::new(lab, "twice");
    desk.add_signature(ROLL_BACK);
    desk.apply(version("sleep 1d", "good"));
    desk.kubectl("rollout status deployment/web --timeout=240s");
    for mark in ["bad", "worse"] {
        desk.apply(version(JAMS, mark));
        wait_until("only the good pod and the newest are left", || {
            let marks = desk.kubectl("get pods -o jsonpath={..env[0].value}");
            marks.split(' ').count() == 2 && marks.contains(mark)
        });
    }
    wait_until("the rollback is offered", || desk.klaxon("fix jammed --dry-run").code == Some(0));
    desk.expect("fix jammed --yes", 0, &["back to revision 1", "disruptive"]);
    let cause = || {
        desk.get("deployment/web")["metadata"]["annotations"]["kubernetes.io/change-cause"].clone()
    };
    assert_eq!(cause(), "good");
    desk.expect("undo --yes", 0, &["Undone"]);
    assert_eq!(cause(), "worse");
}

fn a_restart_is_no_rollout(lab: &Lab) {
    let desk = Desk::new(lab, "restarted");
    desk.add_signature(ROLL_BACK);
    desk.apply(deployment(script(JAMS)));
    desk.kubectl("rollout restart deployment/web");
    desk.kubectl("rollout status deployment/web --timeout=240s");
    desk.wait_for_finding("jammed");
    desk.expect("fix jammed --dry-run", 2, &["differ only by a restart"]);
}

fn a_stateful_set_goes_back_and_keeps_its_partition(lab: &Lab) {
    let desk = Desk::new(lab, "partition");
    desk.add_signature(ROLL_BACK);
    let apply = |text: &str, partition: u32| {
        let mut set = version(text, "set");
        set["kind"] = "StatefulSet".into();
        set["spec"]["replicas"] = 2.into();
        set["spec"]["updateStrategy"] = json!({ "rollingUpdate": { "partition": partition } });
        desk.apply(set);
    };
    apply("sleep 1d", 0);
    desk.kubectl("rollout status statefulset/web --timeout=240s");
    let first = || desk.get("pod/web-0")["metadata"]["uid"].clone();
    let kept = first();
    apply(JAMS, 1);
    desk.wait_for_finding("jammed");

    apply(JAMS, 2);
    desk.expect("fix jammed --fix oil --dry-run", 2, &["partition", "old template"]);
    apply(JAMS, 1);
    desk.expect("fix jammed --yes", 0, &["back to revision 1", "Delete pod/partition/web-1"]);
    assert_eq!(first(), kept);
}
