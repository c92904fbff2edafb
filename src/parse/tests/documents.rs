//! Objects that don't state their kind, lists that are complete or damaged, and text that is neither.

use serde_json::{Value as Json, json};

use super::*;

fn pod(name: &str) -> Json {
    json!({
        "metadata": { "name": name, "namespace": "orchard", "uid": name },
        "spec": { "containers": [{ "name": "mill", "image": "mill:1" }] },
        "status": { "phase": "Running" }
    })
}

fn pod_yaml(name: &str) -> String {
    format!(
        "- metadata:\n    name: {name}\n    namespace: orchard\n  spec:\n    containers:\n    - name: mill\n  status:\n    phase: Running\n"
    )
}

fn pretty(json: &Json) -> String {
    serde_json::to_string_pretty(json).unwrap()
}

fn fenced(text: &str) -> String {
    format!("It looks like this:\n```\n{}\n```\n", text.trim_end())
}

#[test]
fn pods_without_a_kind_are_read_in_every_form() {
    let items = pod_yaml("a") + &pod_yaml("b");
    let unlisted = |name| pod_yaml(name).replace("\n  ", "\n").replacen("- ", "", 1);
    for text in [
        format!("items:\n{items}metadata:\n  resourceVersion: \"4\"\n"),
        format!("items:\n{items}metadata: {{}}\n").replace('\n', "\r"),
        items.clone(),
        format!("{}---\n{}", unlisted("a"), unlisted("b")),
        format!("items: [{}, {}]\nmetadata: {{}}\n", pod("a"), pod("b")),
        pretty(&json!({ "metadata": {}, "items": [pod("a"), pod("b")] })),
        pretty(&json!([pod("a"), pod("b")])),
        json!([pod("a"), pod("b")]).to_string(),
        format!("{}\n{}\n", pretty(&pod("a")), pretty(&pod("b"))),
        format!("{}\n{}\n", pod("a"), pod("b")),
    ] {
        let (alone, pasted) = (found(&text), found(fenced(&text.replace('\r', "\n"))));
        for found in [&alone, &pasted] {
            assert_eq!(found.ids(), ["pod/orchard/a", "pod/orchard/b"], "{text}");
            assert_eq!(found.skipped, [""; 0], "{text}");
            assert!(!found.texts().concat().contains("mill"), "{text}");
        }
    }
}

#[test]
fn each_kind_is_told_by_its_fields() {
    let list: Json = serde_json::from_str(sample!("lab-objects.json")).unwrap();
    for item in list["items"].as_array().unwrap() {
        let mut bare = item.clone();
        bare.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
        let (bare, stated) = (found(pretty(&bare)), found(pretty(item)));
        // Endpoints with no address have nothing but metadata.
        if item["kind"] == "Endpoints" && item["subsets"].is_null() {
            assert_eq!(bare.skipped, ["the kind of 1 object can't be told, from line 1"]);
        } else {
            assert_eq!(bare.ids(), stated.ids());
        }
    }
}

#[test]
fn a_link_or_a_list_names_the_kind_with_its_group() {
    for (link, id) in [
        ("/api/v1/namespaces/orchard/configmaps/a", "configmap/orchard/a"),
        ("/apis/extensions/v1beta1/namespaces/orchard/ingresses/a", "ingress/orchard/a"),
        (
            "/apis/net.example.test/v1/namespaces/orchard/ingresses/a",
            "ingress.net.example.test/orchard/a",
        ),
        (
            "/apis/net.example.test/v1/namespaces/orchard/proxies/a/status",
            "proxy.net.example.test/orchard/a",
        ),
    ] {
        let object =
            json!({ "metadata": { "name": "a", "namespace": "orchard", "selfLink": link } });
        let hinted = Input { kind: Some(Kind::Pod), ..input() };
        assert_eq!(found_in(hinted, object.to_string().as_bytes()).ids(), [id]);
    }
    let list = format!(
        "apiVersion: serving.example.test/v1\nitems:\n{}kind: ServiceList\n",
        pod_yaml("a")
    );
    assert_eq!(found(list).ids(), ["service.serving.example.test/orchard/a"]);
}

#[test]
fn an_object_whose_kind_cannot_be_told_is_listed() {
    let object = json!({ "metadata": { "name": "a" }, "spec": { "note": "no such host" } });
    for text in [
        pretty(&object),
        pretty(&json!([object])),
        "metadata:\n  name: a\nspec:\n  note: no such host\n".into(),
    ] {
        let vouched =
            Input { complete: Some(Listing { kind: Kind::Pod, namespace: None }), ..input() };
        let found = found_in(vouched, text.as_bytes());
        assert!(found.skipped[0].starts_with("the kind of 1 object can't be told"), "{text}");
        assert!(found.objects.is_empty() && found.listed.is_empty(), "{text}");
        assert!(!found.texts().concat().contains("no such host"), "{text}");
    }
}

#[test]
fn a_secret_without_a_kind_keeps_no_value() {
    let secret = json!({ "metadata": { "name": "gate", "uid": "1" }, "data": { "pass": "aHVudGVyMg==" }, "type": "Opaque" });
    let yaml = "data:\n  pass: aHVudGVyMg==\nmetadata:\n  name: gate\n  uid: \"1\"\ntype: Opaque\n";
    for text in [pretty(&secret), fenced(&pretty(&secret)), yaml.into()] {
        let found = found(&text);
        assert_eq!(found.ids(), ["secret/gate"]);
        assert!(!format!("{:?} {:?}", found.objects, found.texts()).contains("aHVudGVy"));
    }
}

#[test]
fn a_dump_of_internal_types_gives_its_objects() {
    let found = found(pretty(&json!({
        "selfLink": "/api/v1/namespaces/orchard/pods",
        "Items": [{
            "name": "press-0", "namespace": "orchard", "uid": "1", "labels": { "Tier": "back" },
            "Spec": {
                "NodeName": "barn", "NodeSelector": { "Disk": "ssd" }, "Volumes": null,
                "SecurityContext": { "HostNetwork": true },
                "Containers": [{ "Name": "mill", "LivenessProbe": { "HTTPGet": { "Port": 80 } } }]
            },
            "Status": { "Phase": "Running", "PodIP": "192.0.2.7", "ContainerStatuses": [{
                "Name": "mill", "RestartCount": 4,
                "State": { "Waiting": { "Reason": "CrashLoopBackOff" }, "Running": null },
                "LastTerminationState": { "Terminated": { "ExitCode": 3 } }
            }] }
        }]
    })));
    assert_eq!(found.row("pod/orchard/press-0"), "0/1 CrashLoopBackOff 4");
    let object = found.get("pod/orchard/press-0");
    let Pod { spec, status, .. } = object.pod().unwrap();
    assert_eq!((&*object.meta.labels["Tier"], &*spec.node_selector["Disk"]), ("back", "ssd"));
    assert!(
        spec.host_network && spec.containers[0].liveness_probe.as_ref().unwrap().http_get.is_some()
    );
    assert_eq!(status.pod_ip, "192.0.2.7");
    assert_eq!(status.container_statuses[0].last_state.terminated.as_ref().unwrap().exit_code, 3);
}

#[test]
fn the_lists_of_a_dump_on_stdout_are_complete_for_their_namespace() {
    let listed = |text: &str| -> Vec<String> {
        let name = |it: &Listing| format!("{}/{}", it.kind, it.namespace.as_deref().unwrap_or("*"));
        found(text).listed.iter().map(name).collect()
    };
    let kinds = [
        "event",
        "replicationcontroller",
        "service",
        "daemonset",
        "deployment",
        "replicaset",
        "pod",
    ];
    let all =
        [vec!["node/*".to_owned()], kinds.map(|kind| format!("{kind}/orchard")).into()].concat();
    for dump in [sample!("lab-dump-json.txt"), sample!("lab-dump-yaml.txt")] {
        assert_eq!(listed(dump), all);
        assert_eq!(listed(&format!("$ kubectl cluster-info dump\n{dump}")), all);
        // Alone, a list may have been asked for with a selector.
        assert_eq!(listed(&dump.replace("ServiceList", "List")), [""; 0]);
    }
    let damaged =
        sample!("lab-dump-json.txt").replacen("\"restartCount\": ", "\"restartCount\": x", 1);
    assert_eq!(listed(&damaged), all[..all.len() - 1]);
}

#[test]
fn damage_in_a_list_is_listed_and_costs_no_other_item() {
    let [a, b, c] = ["a", "b", "c"].map(pod_yaml);
    let yaml = |items: String| format!("apiVersion: v1\nkind: PodList\nitems:\n{items}");
    let json = pretty(&json!([pod("a"), pod("b"), pod("c")]));
    for (text, reason) in [
        (yaml(a.replace("name: a", "name: [a") + &b + &c), "at line 4 is not valid YAML"),
        (yaml(format!("{a}...\n{b}{c}")), "a stray line, line 12"),
        (yaml(a.replace("  status:", "status:") + &b + &c), "a stray line, line 10"),
        (yaml(format!("{a}{b}{}", c.replace("  status:", "status:"))), "breaks off at line 26"),
        (yaml(format!("- spec: {{}}\n{b}{c}")), "at line 4 has no metadata.name"),
        (json.replacen("\"Running\"", "NaN", 1), "at line 2 is not valid JSON"),
        (format!("items:\n{a}{b}{c}metadata:\n  continue: abc\n"), "one page of a longer one"),
    ] {
        let vouched =
            Input { complete: Some(Listing { kind: Kind::Pod, namespace: None }), ..input() };
        let found = found_in(vouched, text.as_bytes());
        assert!(matches!(&found.skipped[..], [one] if one.contains(reason)), "{:?}", found.skipped);
        assert!(found.ids().ends_with(&["pod/orchard/b", "pod/orchard/c"]), "{text}");
        assert!(found.listed.is_empty() && found.texts().is_empty(), "{text}");
    }
}

#[test]
fn of_a_manifest_that_cannot_be_read_only_the_status_is_matched() {
    let yaml = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: [a\nspec:\n  help: field is immutable\nstatus:\n  message: out of apples\n";
    let json = "{\n  \"metadata\": {},\n  \"spec\": {\n    \"help\": \"field is immutable\"\n  },\n  \"status\": {\n    \"message\": \"out of apples\",\n";
    for text in [yaml.into(), json.into(), fenced(yaml), fenced(json)] {
        let found = found(&text);
        let lines = found.texts().concat();
        assert!(found.skipped[0].contains("is not valid"), "{:?}", found.skipped);
        assert!(lines.contains("out of apples") && !lines.contains("immutable"), "{lines}");
    }
}

#[test]
fn a_schema_is_listed_and_never_matched() {
    let schema = json!({ "swagger": "2.0", "definitions": { "a": { "description": "field is immutable" } } });
    for text in [pretty(&schema), fenced(&pretty(&schema))] {
        let found = found(text);
        assert!(found.skipped[0].ends_with("is a schema"));
        assert!(!found.texts().concat().contains("immutable"));
    }
}

#[test]
fn a_definition_without_a_kind_is_an_object_and_gives_no_lines() {
    let spec =
        json!({ "group": "a.test", "names": { "plural": "mills" }, "description": "is immutable" });
    let found = found(pretty(&json!({ "metadata": { "name": "mills.a.test" }, "spec": spec })));
    assert_eq!(found.ids(), ["customresourcedefinition.apiextensions.k8s.io/mills.a.test"]);
    assert!(found.texts().is_empty());
}

#[test]
fn an_error_right_after_a_manifest_is_not_part_of_it() {
    let found = found("apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nerror: out of apples\n");
    assert_eq!((found.ids(), found.texts()), (vec!["pod/a"], vec!["error: out of apples".into()]));
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let json = sample!("lab-objects.json");
    let yaml = format!("apiVersion: v1\nitems:\n{}{}kind: List\n", pod_yaml("a"), pod_yaml("b"));
    let bodies = |text: &str| {
        let found = found(text);
        assert!(found.skipped.is_empty() && found.texts().len() < 4, "{:?}", found.skipped);
        found.objects.into_values().map(|it| (it.id.clone(), it.body.clone())).collect::<Vec<_>>()
    };
    for text in [json, &yaml] {
        for saved in [
            fenced(text),
            format!("// from the orchard\n{text}"),
            text.replace('\n', "\r"),
            text.replace('\n', "\r\n"),
            text.replace(": ", ":\u{a0}"),
            text.replace("  ", "\u{a0}\u{a0}"),
            text.replace("\"replicas\": 1", "\"replicas\": 1.0"),
            text.replacen("\"kind\": \"Pod\"", "\"kind\": \"Pod.\"", 1),
        ] {
            assert_eq!(bodies(&saved), bodies(text));
        }
    }
}
