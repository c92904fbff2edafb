//! Who reported the fault, and whom it is about.

use super::*;

#[test]
fn a_server_is_not_changed_for_its_client_and_a_client_is() {
    let scan = |image: &str, line: &str| {
        let more = merged(
            owned_by("StatefulSet", "web"),
            json!({ "spec": spec(json!({ "image": image })) }),
        );
        Bundle::default().logging(&pod("shop/web-0", true, more), line).scan()
    };
    let refused =
        r#"no pg_hba.conf entry for host "10.8.0.4", user "till", database "sales", no encryption"#;
    let requires_tls =
        |image, line| scan(image, line).get("postgres-hba-refused").offers("PGSSLMODE");
    assert!(requires_tls("registry.example/till:3", refused));
    assert!(requires_tls("registry.example/kafka-consumer:3", refused));
    assert!(!requires_tls("registry.example/postgres:17", refused));
    let from_server = format!("UTC [91] till@sales FATAL:  {refused}");
    assert!(!requires_tls("registry.example/own-build:17", &from_server));
    assert!(!requires_tls("registry.example/till:3", "pq: SSL is not enabled on the server"));
}

#[test]
fn a_controller_is_not_changed_for_the_pod_or_node_that_it_names() {
    let restart = "steps = [{ do = 'restart', target = '{workload}' }]";
    let names_of = |line: &str, fix: &str| {
        let speaker = pod("kube-system/agent-x7k2p", false, owned_by("DaemonSet", "agent"));
        let others =
            [pod("shop/db-0", true, json!({})), node("w1", json!({})), node("w2", json!({}))];
        let scan = Bundle::default()
            .with(others)
            .logging(&speaker, line)
            .with_fix("app-error", fix)
            .scan();
        scan.get("jammed").fixes[0].name.clone()
    };
    assert_eq!(names_of("widget jammed", restart), "mine");
    assert_eq!(names_of(r#"widget jammed pod="shop/db-0""#, restart), "investigate");
    assert_eq!(names_of(r#"widget jammed {"name":"db-0"}"#, restart), "investigate");
    let on_node = "steps = [{ do = 'restart-unit', unit = 'widgetd' }]";
    assert_eq!(names_of("widget jammed node=w1", on_node), "mine");
    assert_eq!(names_of("widget jammed node=w2", on_node), "investigate");
}

const PANIC: &str = "Kernel panic - not syncing: Fatal exception";

#[test]
fn a_tenants_event_earns_nothing_outside_its_namespace() {
    let scan = |namespace, about| {
        let cluster =
            [node("w1", json!({})), node("w2", json!({})), pod("shop/web", true, json!({}))];
        Bundle::default().with(cluster).with([event(namespace, about, "KernelOops", PANIC)]).scan()
    };
    let the_node = json!({ "kind": "Node", "name": "w1" });
    for about in [
        the_node.clone(),
        json!({ "kind": "Pod", "namespace": "kube-system", "name": "etcd-w1" }),
        json!({ "kind": "Pod", "namespace": "shop", "name": "web" }),
    ] {
        let scan = scan("shop", about);
        let finding = scan.get("kernel-crash");
        assert_eq!(finding.fix_names(), ["investigate"]);
        assert!(finding.objects.iter().all(|it| it.contains("shop")), "{finding:#?}");
        assert!(
            finding.severity != "critical"
                && finding.evidence[0].event_namespace.as_deref() == Some("shop")
        );
    }
    let full =
        json!({ "status": { "conditions": [{ "type": "DiskPressure", "status": "True" }] } });
    let unrelated = [node("w1", full), event("default", the_node.clone(), "KernelOops", PANIC)];
    assert!(!Bundle::default().with(unrelated).scan().get("kernel-crash").offers("cordon"));
    assert!(!scan("default", the_node.clone()).get("kernel-crash").offers("cordon"));
    assert!(scan("kube-system", the_node).get("kernel-crash").offers("kubectl cordon w1"));
}

#[test]
fn a_pods_own_line_is_not_critical_and_not_about_its_node() {
    let scan = Bundle::default()
        .with([node("w1", json!({}))])
        .logging(&pod("shop/web", false, json!({})), PANIC)
        .scan();
    let finding = scan.get("kernel-crash");
    assert_eq!(
        (&*finding.severity, &finding.objects[..]),
        ("error", &["pod/shop/web".to_owned()][..])
    );
    assert!(!finding.offers("kubectl cordon"));
}

#[test]
fn a_log_shipper_does_not_speak_for_its_node() {
    let severity = |mount: &str| {
        let mounts = spec(json!({ "volumeMounts": [{ "mountPath": mount }] }));
        let agent = merged(owned_by("DaemonSet", "agent"), json!({ "spec": mounts }));
        let bundle =
            Bundle::default().logging(&pod("kube-system/agent-x7k2p", false, agent), PANIC);
        bundle.scan().get("kernel-crash").severity.clone()
    };
    assert_eq!([severity("/dev/kmsg"), severity("/var/log")], ["critical", "error"]);
}
