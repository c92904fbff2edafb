//! One fault behind more harmless objects than any check used to look at.

use super::*;

/// Names that are not alike to one another.
fn word(number: usize) -> String {
    format!("{:08x}", (number as u32 + 1).wrapping_mul(0x9e37_79b9))
}

fn pods(count: usize) -> Vec<Value> {
    (0..count).map(|n| pod(&format!("pod{}", word(n)), &word(n))).collect()
}

fn service(name: &str, app: &str) -> Value {
    let mut service = object("v1", "Service", name);
    service["spec"] = json!({ "selector": { "app": app }, "ports": [{ "port": 80 }] });
    service
}

fn policy(name: &str, spec: Value) -> Value {
    let mut policy = object("networking.k8s.io/v1", "NetworkPolicy", name);
    policy["spec"] = spec;
    policy
}

fn scan_of(objects: &[Value]) -> Scan {
    Scan::of_files(&[("objects.json", &list(objects).1)])
}

#[test]
fn a_selectors_typo_is_found_behind_idle_services() {
    let mut objects = pods(1_500);
    objects.extend((0..150).map(|n| service(&format!("idle-{n}"), &format!("retired-{n}"))));
    objects.extend([pod("zz-7", "payments"), service("till", "paymnets")]);
    let scan = scan_of(&objects);
    let blamed: Vec<_> = scan.alarms().map(|it| (&*it.id, &*it.objects[0])).collect();
    assert_eq!(blamed, [("service-selector-mismatch", "service/shop/till")]);
    assert!(scan.coverage.complete && scan.cites("app=payments"), "{scan:#?}");
}

#[test]
fn a_misspelt_address_is_found_behind_those_of_optional_parts() {
    let calling = |name: &str, host: &str| {
        let mut pod = pod(name, name);
        let variable = json!({ "name": "PEER_URL", "value": format!("http://{host}:80") });
        pod["spec"]["containers"][0]["env"] = json!([variable]);
        pod
    };
    let mut objects = pods(500);
    objects.extend((0..500).map(|n| service(&format!("s{}", word(n)), &word(n))));
    objects.extend((0..250).map(|n| calling(&format!("caller{n}"), &format!("absent-{n}"))));
    objects.extend([service("warehouse", &word(0)), calling("zz", "warehuose")]);
    let scan = scan_of(&objects);
    let blamed: Vec<_> = scan.alarms().map(|it| (&*it.id, &*it.objects[0])).collect();
    assert_eq!(blamed, [("env-service-not-found", "pod/shop/zz")]);
}

/// Services that each have a pod and a policy that admits everyone, with this selector for its app.
fn guarded_services(count: usize, selector: impl Fn(&str) -> Value) -> Vec<Value> {
    let mut objects = pods(count);
    for app in (0..count).map(word) {
        let spec = json!({ "podSelector": selector(&app), "ingress": [{}] });
        objects.extend([service(&format!("s{app}"), &app), policy(&app, spec)]);
    }
    objects
}

#[test]
fn a_policy_that_denies_all_is_found_behind_hundreds() {
    let selector = |app: &str| json!({ "matchLabels": { "app": app } });
    let mut objects = guarded_services(400, selector);
    let sealed = json!({ "podSelector": selector("vault"), "policyTypes": ["Ingress"] });
    objects.extend([pod("zz", "vault"), service("zz", "vault"), policy("zz", sealed)]);
    let scan = scan_of(&objects);
    assert_eq!(scan.get("network-policy-denies-all").objects[0], "networkpolicy/shop/zz");
    assert!(scan.coverage.complete);
}

#[test]
fn a_check_that_runs_out_of_comparisons_is_a_gap() {
    let unindexed =
        |app: &str| json!({ "matchExpressions": [{ "key": app, "operator": "Exists" }] });
    assert_gap(&scan_of(&guarded_services(600, unindexed)), "network policies", "limit");
}

#[test]
fn a_volume_that_is_too_small_is_found_behind_those_in_use() {
    let volume = |name: &str, class: &str| {
        let spec = json!({ "storageClassName": class, "capacity": { "storage": "1Gi" } });
        let metadata = json!({ "name": name, "uid": name });
        json!({ "apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec })
    };
    let mut objects = vec![volume("zz", "")];
    for name in (0..1_000).map(word) {
        let mut used = volume(&name, "fast");
        used["spec"]["claimRef"] = json!({ "namespace": "other", "name": name });
        used["status"] = json!({ "phase": "Bound" });
        objects.push(used);
    }
    for name in (0..120).map(word) {
        let mut claim = object("v1", "PersistentVolumeClaim", &name);
        claim["spec"] = json!({ "resources": { "requests": { "storage": "2Gi" } } });
        claim["status"] = json!({ "phase": "Pending" });
        objects.push(claim);
    }
    let scan = scan_of(&objects);
    let found = scan.findings.iter().filter(|it| it.id == "volume-too-small");
    let claims =
        found.flat_map(|it| &it.objects).filter(|it| it.starts_with("persistentvolumeclaim/"));
    assert_eq!((claims.count(), scan.coverage.complete), (120, true));
}

#[test]
fn an_unknown_crash_is_found_in_the_last_of_many_logs() {
    let home = Home::new();
    (0..150).for_each(|n| drop(home.write(&format!("logs/app{}.log", word(n)), "ready\n")));
    home.write("logs/zz.log", "starting\nFATAL the gizmo is sulking\n");
    let scan = Scan::of(&home, &["logs"]);
    assert!(scan.code == Some(1) && scan.cites("sulking"), "{scan:#?}");
}

/// A cluster of 150 Ingresses, each with a TLS Secret that `secret` answers for.
fn with_ingresses(secret: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Home {
    let ingress = |n| {
        let mut ingress = object("networking.k8s.io/v1", "Ingress", &format!("site-{n:03}"));
        ingress["spec"] = json!({ "tls": [{ "secretName": format!("tls-{n:03}") }] });
        ingress
    };
    let ingresses = list(&Vec::from_iter((0..150).map(ingress)));
    cluster(&[pod("web", "web")], move |path| match path.split_once("/secrets/") {
        Some((_, name)) => Some(secret(name.trim_end_matches('?'))),
        None if path.contains("/ingressclasses?") => Some(refusal(403)),
        None => path.contains("/ingresses?").then(|| ingresses.clone()),
    })
}

#[test]
fn the_last_of_many_tls_secrets_is_looked_for() {
    let home = with_ingresses(|name| match name {
        "tls-149" => refusal(404),
        _ => (200, object("v1", "Secret", name).to_string()),
    });
    let scan = scan(&home, &[]);
    assert_eq!(scan.get("ingress-tls-secret-missing").objects[0], "ingress/shop/site-149");
}

#[test]
fn secrets_that_are_all_denied_are_not_all_asked_for() {
    let home = with_ingresses(|_| refusal(403));
    let scan = scan(&home, &[]);
    assert_clear(&scan);
    assert_eq!(
        scan.coverage.skipped.iter().filter(|it| it.source.starts_with("secret/")).count(),
        100
    );
}

#[test]
fn one_cause_explains_every_pod_that_it_stops() {
    let mut objects = pods(300);
    for pod in &mut objects {
        pod["metadata"]["creationTimestamp"] = STARTED.into();
        pod["spec"] = json!({ "schedulerName": "absent", "containers": [{ "name": "app" }] });
        pod["status"] = json!({ "phase": "Pending" });
    }
    let mut later = pod("web", "web");
    later["metadata"]["creationTimestamp"] = "2026-03-01T09:00:00Z".into();
    objects.push(later);
    let scan = scan_of(&objects);
    let found: Vec<_> = scan.findings.iter().map(|it| (&*it.id, it.impact.len())).collect();
    assert_eq!(found, [("scheduler-not-found", 300)]);
}
