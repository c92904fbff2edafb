//! What the findings on releases, webhooks and APIServices fold under, and what they leave alone.

use super::{cluster_with, scan, summary};
use crate::findings::Scan;

const NO_IMAGE: &str = "
Pod/shop/web-2-a:
  status.phase: Pending
  status.conditions: []
  status.containerStatuses.0: {name: app}
  status.containerStatuses.0.state.waiting: {reason: ErrImagePull, message: 'failed to resolve reference \"example.test/app:1\": example.test/app:1: not found'}
ReplicaSet/shop/web-1: null
";

#[test]
fn a_failed_release_folds_under_the_fault_of_its_own_workload() {
    let scan = scan(
        &cluster_with(&format!(
            "{NO_IMAGE}
Deployment/shop/web: {{metadata.annotations: {{meta.helm.sh/release-name: site}}}}
Secret/shop/sh.helm.release.v1.site.v1:
  metadata.labels: {{owner: helm, name: site, version: '1', status: deployed}}
Secret/shop/sh.helm.release.v1.site.v2:
  metadata.labels: {{owner: helm, name: site, version: '2', status: failed}}
Secret/shop/sh.helm.release.v1.other.v1:
  metadata.labels: {{owner: helm, name: other, version: '1', status: failed}}"
        )),
        None,
    );
    let release = |name| scan.findings.iter().find(|it| it.title.contains(name)).unwrap();
    let site = release("Helm release site");
    assert_eq!(site.explained_by, ["image-not-found@deployment/shop/web"]);
    assert!(site.objects.contains(&"deployment/shop/web".into()), "{site:#?}");
    let rollback = site.fixes.iter().find(|it| it.name == "roll-back-release").unwrap();
    assert!(rollback.command.as_ref().unwrap().contains("helm rollback site 1 --namespace shop"));

    let other = release("Helm release other");
    assert!(other.explained_by.is_empty(), "{other:#?}");
    assert!(other.fixes.iter().all(|it| it.name != "roll-back-release"), "{other:#?}");
}

#[test]
fn a_dead_webhook_or_api_folds_under_the_fault_of_its_pods() {
    let scan = scan(
        &cluster_with(&format!(
            "{NO_IMAGE}
APIService//v1.sales.example.test:
  spec.service: {{namespace: shop, name: web, port: 80}}
  status.conditions: [{{type: Available, status: 'False', reason: MissingEndpoints}}]
ValidatingWebhookConfiguration//guard:
  webhooks:
    - name: pods.guard.example.test
      clientConfig: {{service: {{namespace: shop, name: web, port: 80}}}}
      rules: [{{apiGroups: [''], resources: [pods]}}]"
        )),
        None,
    );
    assert_eq!(scan.causes(), ["image-not-found"], "{:?}", summary(&scan));
    for id in ["apiservice-unavailable", "webhook-no-endpoints"] {
        assert_eq!(scan.get(id).explained_by, ["image-not-found@deployment/shop/web"]);
    }
}

#[test]
fn a_dead_webhook_or_api_does_not_explain_other_symptoms() {
    let scan = scan(
        &cluster_with(
            "
Pod/shop/web-2-a: {status.conditions: [], status.containerStatuses.0.ready: false}
ReplicaSet/shop/web-1: null
APIService//v1.sales.example.test:
  status.conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]
ValidatingWebhookConfiguration//guard:
  webhooks:
    - name: pods.guard.example.test
      clientConfig: {service: {namespace: shop, name: guard}}
      rules: [{apiGroups: [''], resources: [pods]}]",
        ),
        None,
    );
    assert_eq!(scan.causes().len(), 2, "{:?}", summary(&scan));
    assert_eq!(
        scan.get("service-no-ready-endpoints").explained_by,
        ["workload-down@deployment/shop/web"]
    );
}

#[test]
fn a_custom_resource_is_named_as_what_holds_its_namespace() {
    let scan = Scan::of_text(
        "\
apiVersion: v1
kind: Namespace
metadata: {name: attic, uid: a1, deletionTimestamp: '2026-04-02T11:00:00Z'}
status: {phase: Terminating}
---
apiVersion: queues.example.test/v1
kind: Topic
metadata:
  name: orders
  namespace: attic
  uid: b2
  deletionTimestamp: '2026-04-02T11:00:05Z'
  finalizers: [queues.example.test/drain]
",
    );
    let holder = &scan.findings[0];
    assert_eq!(holder.objects, ["topic.queues.example.test/attic/orders", "namespace/attic"]);
    assert!(holder.title.contains("queues.example.test/drain"), "{holder:#?}");
    assert_eq!(scan.get("namespace-stuck-terminating").explained_by, [holder.key.as_str()]);
}

#[test]
fn a_pending_release_a_late_cron_job_or_a_full_autoscaler_is_no_reason_for_a_crash() {
    let scan = scan(
        &cluster_with(
            "
ReplicaSet/shop/web-1: null
Deployment/shop/web: {metadata.annotations: {meta.helm.sh/release-name: site}}
Pod/shop/web-2-a:
  status.conditions: []
  status.containerStatuses.0: {name: app, restartCount: 6, state: {waiting: {reason: CrashLoopBackOff}}}
Secret/shop/sh.helm.release.v1.site.v2:
  metadata.creationTimestamp: '2026-04-02T10:00:00Z'
  metadata.labels: {owner: helm, name: site, version: '2', status: pending-upgrade}
HorizontalPodAutoscaler/shop/web:
  spec: {maxReplicas: 2, targetCPUUtilizationPercentage: 50, scaleTargetRef: {kind: Deployment, name: web}}
  status: {currentReplicas: 2, currentCPUUtilizationPercentage: 95}
CronJob/shop/report: {spec.schedule: '@hourly', status.lastScheduleTime: '2026-04-02T06:00:00Z'}
Job/shop/report-1: {metadata.ownerReferences: [{kind: CronJob, name: report, controller: true}]}
Pod/shop/report-1-a:
  like: Pod/shop/web-2-a
  metadata: {ownerReferences: [{kind: Job, name: report-1, controller: true}]}",
        ),
        None,
    );
    assert!(scan.get("helm-operation-in-progress").cites("web-2-a 0/1 CrashLoopBackOff"));
    let bystanders = ["helm-operation-in-progress", "hpa-at-maximum", "cronjob-missed-schedule"];
    let bystanders = bystanders.map(|id| &scan.get(id).key);
    let crashes: Vec<_> = scan.findings.iter().filter(|it| it.id == "crash-loop").collect();
    assert_eq!(crashes.len(), 2);
    let mut causes = crashes.iter().flat_map(|it| &it.explained_by);
    assert!(causes.all(|key| !bystanders.contains(&key)), "{crashes:#?}");
}

#[test]
fn a_webhook_that_would_refuse_its_own_pods_is_not_scaled_up() {
    let first_fix = |resource: &str| {
        let objects = cluster_with(&format!(
            "
Service/shop/guard: {{spec: {{selector: {{app: parked}}, ports: [{{port: 443}}]}}}}
ValidatingWebhookConfiguration//guard:
  webhooks:
    - name: all.guard.example.test
      clientConfig: {{service: {{namespace: shop, name: guard}}}}
      rules: [{{operations: [CREATE], apiGroups: [''], resources: [{resource}]}}]"
        ));
        scan(&objects, None).get("webhook-scaled-to-zero").fixes[0].name.clone()
    };
    assert_eq!(first_fix("secrets"), "scale-up");
    assert_eq!(first_fix("pods"), "exempt-own-pods");
}

#[test]
fn a_condition_that_a_check_has_cleared_is_not_matched_as_a_message() {
    let fixed_size = serde_json::json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
        "metadata": { "name": "web", "namespace": "shop", "uid": "a1" },
        "spec": { "minReplicas": 2, "maxReplicas": 2 },
        "status": { "currentReplicas": 2, "conditions": [{
            "type": "ScalingLimited", "status": "True", "reason": "TooManyReplicas",
            "message": "the desired replica count is more than the maximum replica count",
        }] },
    });
    assert_eq!(summary(&Scan::of_files(&[("hpa.json", &fixed_size.to_string())])), [""; 0]);
}
