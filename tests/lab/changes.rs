//! Changes on a real cluster, as the documented role may read them.

use std::{
    fs,
    process::{Child, Stdio},
};

use crate::{
    binary::Home,
    findings::Scan,
    lab::{BUSYBOX, Lab, documented_rules, wait_for, wait_until},
};

const BLAMED: &str = "config-changed@configmap/mill/gears";

struct Recorder(Child);

impl Drop for Recorder {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn grinder() -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: grinder, namespace: mill}}
spec:
  selector: {{matchLabels: {{app: grinder}}}}
  template:
    metadata: {{labels: {{app: grinder}}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: {BUSYBOX}
          command: [sh, -c, '[ $GEAR = low ] || exit 1; sleep 1d']
          readinessProbe: {{exec: {{command: [sh, -c, '[ $GEAR = low ]']}}, periodSeconds: 2}}
          envFrom: [{{configMapRef: {{name: gears}}}}, {{secretRef: {{name: login}}}}]"
    )
}

#[test]
fn an_edit_that_a_restart_exposes_is_listed_blamed_and_restored() {
    let lab = Lab::start();
    lab.create_namespace("mill");
    let kubectl = |line: &str| {
        let words = shlex::split(line).unwrap();
        lab.kubectl(
            &["-n", "mill"].into_iter().chain(words.iter().map(String::as_str)).collect::<Vec<_>>(),
        )
    };
    kubectl("create configmap gears --from-literal GEAR=low");
    kubectl("create secret generic login --from-literal PASSWORD=tulip-77");
    lab.apply(&grinder());
    let installed = jiff::Timestamp::now();
    kubectl("rollout status deployment/grinder --timeout=240s");

    let reader = Home::new()
        .with_env("KUBECONFIG", lab.restricted_user("miller", None, &documented_rules(1)));
    let mut record = reader.command(&["record", "-n", "mill", "-o", "seen.jsonl", "--no-redact"]);
    let _recorder = Recorder(record.stderr(Stdio::null()).spawn().unwrap());
    wait_until("the ConfigMap is recorded, and the install is over", || {
        let recorded = fs::read_to_string(reader.path().join("seen.jsonl")).unwrap_or_default();
        recorded.contains(r#""GEAR":"low""#)
            && jiff::Timestamp::now().duration_since(installed).as_secs() > 8
    });
    kubectl(r#"patch configmap gears -p '{"data":{"GEAR":"reverse"}}'"#);
    kubectl("rollout restart deployment/grinder");

    let blamed = |path: &[&str]| {
        let scan = Scan::of(&reader, &[&["-n", "mill"], path].concat());
        scan.findings.into_iter().find(|it| it.key == BLAMED && it.explained_by.is_empty())
    };
    let after_the_fact = wait_for("a scan blames the edit", || blamed(&[]));
    assert!(after_the_fact.cites("by kubectl-patch, in data.GEAR"), "{after_the_fact:#?}");
    let seen = wait_for("the recording blames the edit", || blamed(&["seen.jsonl"]));
    assert!(seen.cites("the entry GEAR went from low to reverse"), "{seen:#?}");

    kubectl(r#"patch secret login -p '{"stringData":{"PASSWORD":"aster-12"}}'"#);
    let ran = reader.run(&["changes", "-n", "mill"]);
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    for text in [
        "deployment/grinder was restarted by kubectl-rollout",
        "configmap/gears was edited by kubectl-patch",
        "Not read: configmaps: only those that pods use were read",
        "Not read: secrets",
    ] {
        assert!(ran.stdout.contains(text), "{text}: {ran:#?}");
    }
    let all = Home::new()
        .with_env("KUBECONFIG", lab.kubeconfig())
        .run(&["changes", "-n", "mill", "--no-redact"])
        .stdout;
    assert!(
        all.contains("secret/login was edited by kubectl-patch") && !all.contains("PASSWORD"),
        "{all}"
    );

    // A redacted recording keeps a revision's variables no more than a pod's.
    let set = grinder().replace("Deployment", "StatefulSet").replace("grinder", "store");
    lab.apply(&format!(
        "{set}\n          env: [{{name: GREETING, value: open-sesame}}]\n  replicas: 0"
    ));
    wait_until("it has a revision", || {
        kubectl("get controllerrevisions -o name").contains("store")
    });
    let admin = Home::new().with_env("KUBECONFIG", lab.kubeconfig());
    admin.run(&["record", "-n", "mill", "-o", "short.jsonl", "--duration", "2s"]);
    let recorded = fs::read_to_string(admin.path().join("short.jsonl")).unwrap();
    let mut revisions = recorded.lines().filter(|it| it.contains(r#""kind":"ControllerRevision""#));
    assert!(revisions.any(|it| it.contains("GREETING")) && !recorded.contains("open-sesame"));

    assert_eq!(seen.fixes[0].name, "restore");
    for line in seen.fixes[0].command.as_ref().unwrap().lines() {
        kubectl(line.strip_prefix("kubectl -n mill ").unwrap());
    }
    kubectl("rollout status deployment/grinder --timeout=240s");
}
