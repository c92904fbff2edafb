use super::*;

const POD: &str = r#"{"metadata":{"name":"a","namespace":"n","uid":"1","labels":null},"status":{"qosClass":"Burstable"}}"#;

fn vouched() -> Input {
    Input { complete: Some(Listing { kind: Kind::Pod, namespace: None }), ..input() }
}

#[test]
fn both_forms_of_a_dump_give_the_same_objects_and_logs() {
    let (json, yaml) = (found(sample!("lab-dump-json.txt")), found(sample!("lab-dump-yaml.txt")));
    assert_eq!((json.objects.len(), &json.skipped, &yaml.skipped), (10, &vec![], &vec![]));
    assert_eq!(json.ids(), yaml.ids());
    assert!(
        json.objects
            .values()
            .zip(yaml.objects.values())
            .all(|(a, b)| a.body == b.body && a.detail == Detail::Whole)
    );
    assert_eq!(json.events.len(), yaml.events.len());
    for dump in [&json, &yaml] {
        assert_eq!(dump.texts(), ["pressing", "out of apples"]);
        assert_eq!(dump.texts_of("pod/orchard/press-7b6fb8c4d5-vqf6b/press").len(), 2);
    }
    assert!(
        yaml.get("node/lab-node")
            .original
            .as_ref()
            .unwrap()
            .starts_with("metadata:\n  annotations:")
    );
}

#[test]
fn a_dump_reads_the_same_after_a_prompt_through_a_pipe_and_twice_over() {
    for dump in [sample!("lab-dump-json.txt"), sample!("lab-dump-yaml.txt")] {
        let piped = found_in(Input { follow: true, ..input() }, Trickle(dump.as_bytes(), 700));
        let pasted = found(format!("$ kubectl cluster-info dump\n{dump}"));
        for other in [
            piped,
            pasted,
            found(dump.repeat(2)),
            found(format!("Warning: old\n{}", dump.repeat(6))),
        ] {
            assert_eq!(other.ids(), found(dump).ids());
            assert_eq!(
                other.texts_of("pod/orchard/press-7b6fb8c4d5-vqf6b/press"),
                ["pressing", "out of apples"]
            );
        }
    }
}

#[test]
fn a_log_that_the_dump_could_not_fetch_is_listed() {
    let found = found(
        "==== START logs for container c of pod n/p ====\nRequest log error: no such host\n==== END logs for container c of pod n/p ====\n",
    );
    assert_eq!(
        (found.texts().len(), found.skipped),
        (0, vec!["Request log error: no such host".to_owned()])
    );
}

#[test]
fn a_list_is_complete_only_if_vouched_for_and_whole() {
    let list = format!(r#"{{"items":[{POD},{}],"kind":"PodList"}}"#, POD.replace("\"a\"", "\"b\""));
    assert!(found(&list).listed.is_empty());
    let whole = found_in(vouched(), list.as_bytes());
    assert_eq!((whole.ids(), whole.listed.len()), (vec!["pod/n/a", "pod/n/b"], 1));
    let cut = found_in(vouched(), &list.as_bytes()[..list.len() - 40]);
    assert_eq!((cut.ids(), cut.listed.len(), cut.skipped.len()), (vec!["pod/n/a"], 0, 1));
    assert!(
        found_in(vouched(), &b"Error from server (Forbidden): pods is forbidden\n"[..])
            .listed
            .is_empty()
    );
    let bad_item =
        found_in(vouched(), list.replacen("\"Burstable\"", "1,\"phase\":7", 1).as_bytes());
    assert_eq!(
        (bad_item.ids(), bad_item.listed.len(), bad_item.skipped.len()),
        (vec!["pod/n/b"], 0, 1)
    );
}

#[test]
fn a_bare_array_takes_its_kind_from_the_caller() {
    let found = found_in(Input { kind: Some(Kind::Pod), ..input() }, format!("[{POD}]").as_bytes());
    assert_eq!(found.ids(), ["pod/n/a"]);
}

#[test]
fn a_list_that_was_edited_loses_no_item() {
    let yaml = "apiVersion: v1\nitems:\n- apiVersion: v1\n\tkind: pod\n  metadata:\n    name: a\nkind: List\n";
    assert_eq!(found(yaml).ids(), ["pod/a"]);
}

#[test]
fn a_custom_kind_is_an_object_of_its_own_group() {
    let yaml = "apiVersion: serving.example.test/v1\nkind: Service\nmetadata:\n  name: cider\nspec:\n  note: an error here is just a word\nstatus:\n  conditions:\n  - type: Ready\n    status: \"False\"\n    reason: NoRoute\n    message: no route\n      to host\n";
    let found = found(yaml);
    assert_eq!(found.ids(), ["service.serving.example.test/cider"]);
    assert!(found.texts().is_empty());
}

#[test]
fn json_that_is_no_object_stays_text() {
    for text in [
        "{\n  \"cniVersion\": \"1.0.0\"\n}",
        "[\n  \"pods is forbidden\"\n]",
        r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","verb":"get"}"#,
    ] {
        assert_eq!(found(text).texts().join("\n"), text);
    }
}

#[test]
fn a_secrets_values_are_never_kept() {
    let applied = r#"{"apiVersion":"v1","data":{"pass":"aHVudGVyMg=="},"kind":"Secret"}"#;
    let yaml = format!(
        "apiVersion: v1\ndata:\n  pass: aHVudGVyMg==\n  long: |\n    aHVudGVyMg==\nkind: Secret\nmetadata:\n  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: |\n      {applied}\n  name: gate\n"
    );
    let json =
        serde_json::to_string_pretty(&serde_saphyr::from_str::<serde_json::Value>(&yaml).unwrap())
            .unwrap();
    let key = "-----BEGIN EC PRIVATE KEY-----\naHVudGVyMg==\n-----END EC PRIVATE KEY-----\n";
    let pasted = |text: &str| format!("$ kubectl get secret gate\n{text}");
    for (text, is_readable) in [
        (yaml.clone(), true),
        (json.clone(), true),
        (pasted(&yaml), true),
        (pasted(&json), true),
        (flattened(&yaml), false),
        (key.into(), false),
    ] {
        let found = found(&text);
        assert!(!is_readable || found.ids() == ["secret/gate"], "{text}");
        let kept = format!("{:?} {:?} {:?}", found.objects, found.texts(), found.skipped);
        assert!(!kept.contains("aHVudGVy"), "{kept}");
    }
    let open = found(pasted(&yaml.replace("Secret", "ConfigMap")));
    assert_eq!(open.get("configmap/gate").config_map().unwrap().data["pass"], "aHVudGVyMg==");
}
