//! Custom kinds on servers that the lab can't be: an old one, and one whose extension hangs.

use std::{sync::Mutex, sync::mpsc};

use serde_json::{Value, json};

use crate::{
    binary::Home,
    findings::Scan,
    server::{Reply, Request, Server, kubeconfig, running_pod},
};

fn scan(server: &Server) -> Scan {
    let home = Home::new();
    home.write(
        ".kube/config",
        kubeconfig(json!({ "server": server.url() }), json!({})).to_string(),
    );
    Scan::of(&home, &["--deadline", "120s"])
}

fn failed_widget() -> Value {
    let ready = json!({ "type": "Ready", "status": "False", "reason": "BuildFailed", "message": "no gears", "lastTransitionTime": "2020-01-01T00:00:00Z" });
    json!({
        "metadata": { "namespace": "shop", "name": "gearbox", "uid": "1", "resourceVersion": "8" },
        "status": { "conditions": [ready] },
    })
}

fn path(request: &Request) -> &str {
    request.path.split('?').next().unwrap()
}

fn names_the_widget(scan: &Scan) -> bool {
    scan.alarms()
        .any(|it| it.objects[0] == "widget.parts.example.com/shop/gearbox" && it.cites("no gears"))
}

#[test]
fn a_server_without_aggregated_discovery_is_asked_about_each_group() {
    let server = Server::start(|request, _| {
        let group =
            |name| json!({ "name": name, "versions": [{ "version": "v2" }, { "version": "v1" }] });
        let served = |name, kind| json!({ "name": name, "kind": kind, "namespaced": true, "verbs": ["list", "watch"] });
        let of = |resources: Value| Reply::json(200, json!({ "resources": resources }));
        match path(request) {
            "/apis" => Reply::json(
                200,
                json!({ "groups": [group("parts.example.com"), group("down.example.com")] }),
            ),
            "/apis/parts.example.com/v2" => of(json!([served("cogs", "Cog")])),
            "/apis/parts.example.com/v1" => of(json!([
                served("cogs", "Cog"),
                served("widgetry/status", "Widget"),
                served("widgetry", "Widget"),
            ])),
            "/apis/parts.example.com/v1/widgetry" => Reply::list(&[failed_widget()], None),
            path if path.starts_with("/apis/down.") => Reply::new(503, "service unavailable"),
            _ => Reply::of_cluster(request, &[running_pod("web")]),
        }
    });
    let scan = scan(&server);
    assert!(names_the_widget(&scan) && scan.coverage.complete, "{scan:#?}");
    assert!(scan.skipped("down.example.com").unwrap().contains("service unavailable"));
    let cogs = server.requests(|it| path(it).ends_with("/cogs"));
    assert_eq!(Vec::from_iter(cogs.iter().map(path)), ["/apis/parts.example.com/v2/cogs"]);
}

#[test]
fn a_group_that_never_answers_is_listed_and_is_not_asked_for_each_of_its_kinds() {
    const HUNG_KINDS: usize = 60;
    let (_release, never) = mpsc::channel::<()>();
    let never = Mutex::new(never);
    let server = Server::start(move |request, _| {
        let served = |kind: String| {
            json!({
                "resource": kind.to_lowercase() + "s", "responseKind": { "kind": kind },
                "scope": "Namespaced", "verbs": ["list", "watch"],
            })
        };
        let group = |name, resources: Vec<Value>| json!({ "metadata": { "name": name }, "versions": [{ "version": "v1", "resources": resources }] });
        match path(request) {
            "/apis" => Reply::list(
                &[
                    group(
                        "hung.example.com",
                        (0..HUNG_KINDS).map(|n| served(format!("Kind{n}"))).collect(),
                    ),
                    group("parts.example.com", vec![served("Widget".into())]),
                ],
                None,
            ),
            "/apis/parts.example.com/v1/widgets" => Reply::list(&[failed_widget()], None),
            path if path.starts_with("/apis/hung.") => {
                drop(never.lock().map(|it| it.recv()));
                Reply::new(504, "")
            }
            _ => Reply::of_cluster(request, &[running_pod("web")]),
        }
    });
    let scan = scan(&server);
    assert!(names_the_widget(&scan) && scan.coverage.complete, "{scan:#?}");
    assert!(scan.skipped("60 kinds of hung.example.com").unwrap().starts_with("no answer"));
    assert!(server.requests(|it| it.path.starts_with("/apis/hung.")).len() < HUNG_KINDS / 2);
}
