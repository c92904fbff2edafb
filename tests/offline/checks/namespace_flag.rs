//! `-n` on a bundle keeps what bears on that namespace.

use super::{cluster_with, transcript};
use crate::{binary::Home, findings::Scan, pty::Terminal};

/// `mail` runs on `spare`, `shop` on `worker`, and `idle` has no pods.
const FAULTS: &str = "
Namespace//shop: {metadata.labels: {guarded: 'yes'}}
Namespace//mail: {}
Namespace//idle: {}
Namespace//attic:
  metadata: {deletionTimestamp: '2026-04-02T11:00:00Z', finalizers: [example.test/project]}
Node//spare:
  like: Node//worker
  status.conditions: [{type: Ready, status: 'True'}, {type: DiskPressure, status: 'True'}]
Pod/kube-system/kube-proxy-s7m4d: {like: Pod/shop/client, spec.nodeName: spare}
Pod/mail/relay: {like: Pod/shop/client, spec.nodeName: spare}
PersistentVolume//letters:
  metadata: {deletionTimestamp: '2026-04-02T11:00:00Z', finalizers: [example.test/wipe]}
  spec.claimRef: {namespace: mail, name: letters}
HorizontalPodAutoscaler/shop/web: {spec.maxReplicas: 4}
APIService//v1beta1.metrics.k8s.io:
  status.conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]
ValidatingWebhookConfiguration//guard:
  webhooks:
    - name: pods.guard.example.test
      clientConfig: {service: {namespace: policy, name: guard}}
      namespaceSelector: {matchLabels: {guarded: 'yes'}}
      rules: [{apiGroups: [''], resources: [pods]}]
    - name: nodes.guard.example.test
      failurePolicy: Ignore
      clientConfig: {service: {namespace: policy, name: guard}}
      rules: [{apiGroups: [''], resources: [nodes]}]
";

fn home(edits: &str) -> Home {
    let home = Home::new();
    home.write("cluster.txt", transcript(&cluster_with(edits), None));
    home
}

fn keys(home: &Home, namespace: &str) -> Vec<String> {
    let findings = Scan::of(home, &["cluster.txt", "-n", namespace]).findings.into_iter();
    let mut keys: Vec<_> = findings.filter(|it| it.severity != "info").map(|it| it.key).collect();
    keys.sort();
    keys
}

#[test]
fn a_cluster_scoped_object_is_shown_only_where_it_matters() {
    let home = home(FAULTS);
    let metrics = "apiservice-unavailable@apiservice/v1beta1.metrics.k8s.io";
    assert_eq!(
        keys(&home, "shop"),
        [metrics, "webhook-service-missing@validatingwebhookconfiguration/guard"]
    );
    assert_eq!(
        keys(&home, "mail"),
        ["finalizer-blocks-deletion@persistentvolume/letters", "node-disk-pressure@node/spare"]
    );
    assert_eq!(keys(&home, "attic"), [metrics, "finalizer-blocks-deletion@namespace/attic"]);
    assert_eq!(keys(&home, "idle"), [""; 0]);
    assert_eq!(Scan::of(&home, &["cluster.txt", "-n", "idle"]).code, Some(0));
}

#[test]
fn a_control_plane_that_is_down_is_shown_everywhere() {
    let home = home(
        "{Lease/kube-system/kube-scheduler: null, Pod/kube-system/kube-scheduler-master: null}",
    );
    assert!(keys(&home, "shop").concat().starts_with("scheduler-not-running"));
}

#[test]
fn a_cause_in_another_namespace_is_shown_with_its_symptom() {
    let home = Home::new();
    let database = "
Service/data/db: {spec: {selector: {app: db}, ports: [{port: 5432}]}}
Deployment/data/db: {spec: {replicas: 0, template: {metadata: {labels: {app: db}}}}}
Deployment/data/stalled: {spec: {replicas: 1, paused: true}}
Namespace//mail: {}";
    let refused = "error: dial tcp db.data.svc:5432: connect: connection refused";
    home.write("cluster.txt", transcript(&cluster_with(database), Some(refused)));
    let shop = keys(&home, "shop");
    assert!(shop.contains(&"workload-scaled-to-zero@deployment/data/db".into()), "{shop:?}");
    let stalled = "rollout-paused@deployment/data/stalled".to_owned();
    assert!(!shop.contains(&stalled) && keys(&home, "data").contains(&stalled));
    assert_eq!(keys(&home, "mail"), [""; 0]);
}

#[test]
fn a_namespace_that_the_files_lack_is_not_a_healthy_one() {
    let scan = Scan::of(&home("{}"), &["cluster.txt", "-n", "shpo"]);
    assert_eq!(scan.code, Some(2));
    assert!(scan.skipped("namespace/shpo").is_some(), "{scan:#?}");
}

#[test]
fn the_console_lists_only_its_pods() {
    let home = home(FAULTS);
    let console = Terminal::open(&home, &["replay", "cluster.txt", "-n", "mail"], (120, 30));
    console.wait_until("only the pod of mail is listed", |screen| {
        screen.contains("· mail") && screen.contains("relay") && !screen.contains("web-2-a")
    });
}

#[test]
fn a_cluster_scoped_custom_resource_is_shown_where_it_owns_or_is_named() {
    let home = Home::new();
    let failed = |message: &str| {
        format!(
            "status: {{conditions: [{{type: Ready, status: 'False', reason: Failed, message: '{message}'}}]}}"
        )
    };
    let (sealed, unready) = (failed("it is sealed"), failed("Vault central is not ready"));
    let manifests = format!(
        "\
apiVersion: keys.example.test/v1
kind: Vault
metadata: {{name: central, uid: a1}}
{sealed}
---
apiVersion: keys.example.test/v1
kind: Key
metadata: {{name: signing, namespace: shop, uid: b2}}
{unready}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: vault-address
  namespace: mail
  uid: c3
  ownerReferences: [{{apiVersion: keys.example.test/v1, kind: Vault, name: central}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: settings, namespace: idle, uid: d4}}
"
    );
    home.write("cluster.txt", manifests);
    for (namespace, is_shown) in [("shop", true), ("mail", true), ("idle", false)] {
        let scan = Scan::of(&home, &["cluster.txt", "-n", namespace]);
        assert_eq!(scan.cites("it is sealed"), is_shown, "{namespace}: {scan:#?}");
    }
}

#[test]
fn a_resource_that_applies_objects_is_shown_where_they_go() {
    let home = Home::new();
    let manifests = "\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system, uid: a1}
status: {conditions: [{type: Ready, status: 'False', reason: ReconciliationFailed, message: 'Service/shop/web was refused'}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: shop, uid: b2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b, namespace: idle, uid: c3}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: c
  namespace: mail
  uid: d4
  labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}
";
    home.write("cluster.txt", manifests);
    for (namespace, is_shown) in [("shop", true), ("mail", true), ("idle", false)] {
        let scan = Scan::of(&home, &["cluster.txt", "-n", namespace]);
        assert_eq!(scan.cites("was refused"), is_shown, "{namespace}: {scan:#?}");
    }
}

#[test]
fn a_resource_elsewhere_is_shown_where_a_spec_ties_it() {
    let home = Home::new();
    let manifests = "\
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: front, namespace: edge, uid: a1}
status: {conditions: [{type: Programmed, status: 'False', reason: Invalid, message: it has no address}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: shop, uid: b2}
spec: {parentRefs: [{name: front, namespace: edge}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: mail, uid: c3}
spec: {parentRefs: [{name: front}, {kind: Service, name: front, namespace: edge}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: post, namespace: delivery, uid: d4}
spec: {destination: {namespace: mail}}
status: {conditions: [{type: ComparisonError, message: the branch is gone}]}
";
    home.write("cluster.txt", manifests);
    for (namespace, shown) in [("shop", [true, false]), ("mail", [false, true])] {
        let scan = Scan::of(&home, &["cluster.txt", "-n", namespace]);
        let cited = ["it has no address", "the branch is gone"].map(|text| scan.cites(text));
        assert_eq!(cited, shown, "{namespace}: {scan:#?}");
    }
}
