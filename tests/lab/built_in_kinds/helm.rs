//! Real releases, made by helm.

use std::{fs, process::Command};

use super::found;
use crate::{binary::Home, findings::Scan, lab::Lab};

const CHART: &str = "{apiVersion: v2, name: site, version: 1.0.0}";
const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: '{{ .Release.Name }}-web'}
spec:
  selector: {matchLabels: {app: '{{ .Release.Name }}'}}
  template:
    metadata: {labels: {app: '{{ .Release.Name }}'}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: 'lab.test/busybox:1', command: ['{{ .Values.program }}', 1d]}]
";

/// Whether helm succeeded.
fn helm(lab: &Lab, driver: &str, line: &str) -> bool {
    let mut helm = Command::new(Lab::tools().join("helm"));
    helm.current_dir(lab.scratch()).env("HOME", lab.scratch()).env("KUBECONFIG", lab.kubeconfig());
    helm.env("HELM_DRIVER", driver).args(line.split(' ')).args(["--namespace", "shop"]);
    helm.status().unwrap().success()
}

#[test]
fn a_failed_release_is_named_with_its_workload_until_it_is_rolled_back() {
    let lab = Lab::start();
    lab.create_namespace("shop");
    let chart = lab.scratch().join("chart");
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::write(chart.join("Chart.yaml"), CHART).unwrap();
    fs::write(chart.join("templates/web.yaml"), DEPLOYMENT).unwrap();
    let home = Home::new().with_env("KUBECONFIG", lab.kubeconfig());

    assert!(helm(&lab, "secret", "install till ./chart --set program=sleep --wait"));
    assert!(!helm(&lab, "secret", "upgrade till ./chart --set program=slepe --wait --timeout 3s"));
    let till = found(&home, "shop", "helm-release-failed", |it| !it.explained_by.is_empty());
    assert!(till.title.contains("release till") && till.severity == "error", "{till:#?}");
    assert_eq!(
        till.objects[..2],
        ["secret/shop/sh.helm.release.v1.till.v2", "deployment/shop/till-web"]
    );
    assert!(till.explained_by.iter().all(|key| key.ends_with("@deployment/shop/till-web")));

    let saved = lab.kubectl(&["-n", "shop", "get", "secrets", "-o", "yaml"]);
    assert!(Scan::of_text(&saved).get("helm-release-failed").cites("Revision: 2"));

    let rules =
        "[{apiGroups: [''], resources: [pods, pods/log, events], verbs: [get, list, watch]}]";
    let reader = Home::new().with_env("KUBECONFIG", lab.restricted_user("reader", None, rules));
    let scan = Scan::of(&reader, &["-n", "shop"]);
    assert!(scan.skipped("Helm releases in secrets").unwrap().contains("forbidden"));
    assert!(scan.skipped("poddisruptionbudgets").is_some() && scan.coverage.complete, "{scan:#?}");

    let fix = till.fixes.iter().find(|it| it.name == "roll-back-release").unwrap();
    assert!(fix.command.as_ref().unwrap().contains("helm rollback till 1 --namespace shop"));
    assert!(helm(&lab, "secret", "rollback till 1"));
    assert!(!helm(
        &lab,
        "configmap",
        "install cart ./chart --set program=slepe --wait --timeout 3s"
    ));
    found(&home, "shop", "helm-release-failed", |it| it.title.contains("release cart"));
    assert!(!Scan::of(&home, &["-n", "shop"]).cites("Release: till"));
}
