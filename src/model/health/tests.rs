use serde_json::{Value as Json, json};

use super::{ResourceHealth::*, *};

fn widget(json: Json) -> Object {
    read("Widget", json)
}

fn read(kind: &str, json: Json) -> Object {
    let kind = Kind::new("example.com", kind).unwrap();
    let object = Object::from_json(kind, &json).unwrap();
    assert_eq!(Object::from_json(kind, &object.to_json()).unwrap(), object);
    object
}

/// Each is `TYPE=STATUS[:REASON[:SEVERITY]]`.
fn conditions(text: &str) -> Json {
    let condition = |text: &str| {
        let parts: Vec<_> = text.split(['=', ':']).collect();
        json!({ "type": parts[0], "status": parts[1], "reason": parts.get(2), "severity": parts.get(3) })
    };
    text.split(' ').map(condition).collect()
}

#[test]
fn conditions_are_read_by_the_conventions() {
    for (text, expected) in [
        ("Ready=True", Healthy),
        ("Ready=True Degraded=False Stalled=False Drifted=True Upgradeable=False", Healthy),
        ("Available=True Progressing=True:NewReplicaSetAvailable", Healthy),
        ("Available=True Progressing=False:AsExpected", Healthy),
        ("Ready=True BackupReady=False", Healthy),
        ("Ready=True Active=False:Failed:Info", Healthy),
        ("Ready=True Warning=True", Healthy),
        ("Ready=False:ScaledToZero", Healthy),
        ("Ready=False Ready=True", Healthy),
        ("Ready=False Stopped=True", Healthy),
        ("Ready=False:Stopping Hibernating=True Unreachable=True:ConnectError", Healthy),
        ("Ready=True NoDiskPressure=True Waiting=True Pending=True", Healthy),
        ("Ready=False:BuildFailed Stopped=True", Failed),
        ("Ready=False Stopped=True:Crashed", Failed),
        ("Ready=False BackupDisabled=True", Failed),
        ("ACK.Terminal=True", Failed),
        ("Initialized=True Irreconcilable=True", Failed),
        ("Ready=False:Creating LastAsyncOperation=False:AsyncCreateFailure", Failed),
        ("Ready=True LastAsyncOperation=False:AsyncUpdateFailure", Degraded),
        ("Failover=True UpdateAvailable=False", Unknown),
        ("Ready=Unknown", Progressing),
        ("Ready=False:Creating", Progressing),
        ("Ready=False Reconciling=True", Progressing),
        ("Ready=False:Failed:Info", Progressing),
        ("NotReady=True:Creating", Progressing),
        ("DatabaseReady=False", Progressing),
        ("Ready=False:Failed:Warning", Degraded),
        ("Ready=True RenewalError=True", Degraded),
        ("Available=True Progressing=False:ProgressDeadlineExceeded", Degraded),
        ("Ready=False", Failed),
        ("Ready=False:BuildFailed Reconciling=True", Failed),
        ("Ready=True Synced=False", Failed),
        ("Available=True Degraded=True", Failed),
        ("Stalled=True", Failed),
        ("NotReady=True", Failed),
        ("ResolutionFailed=True", Failed),
        ("Ready=False:Failed Paused=True", Paused),
        ("Synced=False:ReconcilePaused", Paused),
    ] {
        let object = widget(json!({ "status": { "conditions": conditions(text) } }));
        assert_eq!(object.resource_health(), expected, "{text}");
    }
}

#[test]
fn fields_are_read_by_the_conventions() {
    let ready = conditions("Ready=True");
    for (json, expected) in [
        (json!({ "status": { "phase": "Running" } }), Healthy),
        (json!({ "status": { "phase": "Blue" } }), Unknown),
        (
            json!({ "status": { "phase": "Stopped", "conditions": conditions("Ready=False") } }),
            Healthy,
        ),
        (json!({ "status": { "error": "None" } }), Unknown),
        (json!({ "status": { "widgetState": { "state": "FAILED" } } }), Failed),
        (json!({ "status": { "backupStatus": "Failed", "widgetStatus": "Failed" } }), Failed),
        (json!({ "status": { "state": { "phase": "Failed" } } }), Failed),
        (json!({ "status": { "updateStatus": "failed" } }), Failed),
        (json!({ "status": { "healthStatus": "red" } }), Failed),
        (json!({ "status": { "widgetStatus": "PartiallyFailed" } }), Degraded),
        (json!({ "status": { "backupStatus": "Failed" } }), Degraded),
        (json!({ "status": { "lastBackupStatus": "Failed" } }), Unknown),
        (json!({ "status": { "job": { "runState": "FAILED", "message": "no input" } } }), Degraded),
        (json!({ "status": { "lastRun": { "state": "Failed" }, "mode": "FailFast" } }), Unknown),
        (json!({ "status": { "syncStatus": "Failed", "conditions": ready } }), Healthy),
        (
            json!({ "status": { "ancestors": [{ "conditions": conditions("Accepted=False") }, { "conditions": conditions("Accepted=True") }] } }),
            Failed,
        ),
        (json!({ "status": { "state": "CREATE_FAILED" } }), Failed),
        (
            json!({ "status": { "phase": "Pending", "conditions": conditions("Ready=False") } }),
            Progressing,
        ),
        (json!({ "status": { "error": { "message": "no quota" } } }), Failed),
        (json!({ "status": { "error": "once", "conditions": ready } }), Healthy),
        (json!({ "spec": { "replicas": 3 }, "status": { "readyReplicas": 1 } }), Progressing),
        (json!({ "spec": { "replicas": 3 }, "status": { "availableReplicas": 3 } }), Healthy),
        (json!({ "spec": { "replicas": 3 }, "status": { "replicas": 3 } }), Unknown),
        (
            json!({ "spec": { "replicas": 0 }, "status": { "conditions": conditions("Ready=False") } }),
            Healthy,
        ),
        (json!({ "spec": { "suspend": true }, "status": { "conditions": ready } }), Paused),
        (
            json!({ "metadata": { "deletionTimestamp": "2026-03-01T08:00:00Z", "finalizers": ["a"] } }),
            Deleting,
        ),
    ] {
        assert_eq!(widget(json.clone()).resource_health(), expected, "{json}");
    }
}

#[test]
fn a_failure_counts_only_if_it_is_about_the_present_spec() {
    let health = |of_status: Json, of_condition: Json, status_written: &str| {
        let writer = |part: &str, time| json!({ "time": time, "fieldsV1": { part: {} } });
        let writers =
            [writer("f:spec", "2026-03-01T08:00:00Z"), writer("f:status", status_written)];
        let failed =
            json!({ "type": "Ready", "status": "False", "observedGeneration": of_condition });
        let object = widget(json!({
            "metadata": { "generation": 5, "managedFields": writers },
            "status": { "observedGeneration": of_status, "conditions": [failed] },
        }));
        object.resource_health()
    };
    let (before, after) = ("2026-03-01T07:00:00Z", "2026-03-01T09:00:00Z");
    assert_eq!(health(json!(5), json!(null), before), Failed);
    assert_eq!(health(json!(4), json!(null), before), Stale);
    assert_eq!(health(json!("4"), json!(null), before), Stale);
    assert_eq!(health(json!(null), json!(4), before), Stale);
    assert_eq!(health(json!(4), json!(5), before), Failed);
    assert_eq!(health(json!(4), json!(null), after), Failed);
    assert_eq!(health(json!(-1), json!(null), before), Failed);
    assert_eq!(health(json!("6f9c7d"), json!(null), before), Failed);
}

#[test]
fn a_failure_of_an_earlier_generation_is_left_over_once_another_condition_is_current() {
    let object = widget(json!({ "metadata": { "generation": 5 }, "status": { "conditions": [
        { "type": "Accepted", "status": "False", "observedGeneration": 4 },
        { "type": "Ready", "status": "True", "observedGeneration": 5 },
    ] } }));
    assert_eq!(object.resource_health(), Healthy);
}

#[test]
fn a_label_that_a_rule_reads_is_kept_when_the_labels_are_dropped() {
    let kind = Kind::new("serving.knative.dev", "Revision").unwrap();
    let json = json!({
        "metadata": { "labels": { "serving.knative.dev/routingState": "reserve" } },
        "status": { "conditions": conditions("Ready=False") },
    });
    let mut object = Object::from_json(kind, &json).unwrap();
    object.meta.labels = Default::default();
    assert_eq!(Object::from_json(kind, &object.to_json()).unwrap().resource_health(), Inactive);
}

#[test]
fn a_field_of_any_odd_type_loses_only_itself() {
    let whole = json!({
        "metadata": { "name": "w", "generation": 2, "labels": { "a": "b" }, "finalizers": [] },
        "spec": { "replicas": 1, "suspend": false },
        "status": {
            "phase": "Failed", "state": "", "message": "", "observedGeneration": 2, "replicas": 1,
            "conditions": [{ "type": "Ready", "status": "False", "reason": "Failed", "message": "", "lastTransitionTime": "", "severity": "" }],
        },
    });
    let places = "/metadata/generation /metadata/labels /metadata/labels/a /metadata/finalizers /spec \
        /spec/replicas /spec/suspend /status/phase /status/state /status/message /status/replicas \
        /status/observedGeneration /status/conditions /status/conditions/0 /status/conditions/0/type \
        /status/conditions/0/status /status/conditions/0/reason /status/conditions/0/message \
        /status/conditions/0/lastTransitionTime /status/conditions/0/severity";
    for place in places.split_whitespace() {
        for odd in [json!(null), json!(1.5), json!("odd"), json!([[1]]), json!({ "odd": [] })] {
            let mut json = whole.clone();
            *json.pointer_mut(place).unwrap() = odd.clone();
            let object = widget(json);
            assert_eq!(
                (&*object.id.name, object.resource_health()),
                ("w", Failed),
                "{place} {odd}"
            );
        }
    }
    assert_eq!(widget(json!({ "status": "Failed" })).resource_health(), Unknown);
}

#[test]
fn only_what_health_needs_is_kept() {
    let long = "word ".repeat(5_000);
    let kept = |status: &str| {
        let condition = json!({ "type": "Ready", "status": status, "message": long });
        let object = widget(json!({
            "metadata": { "annotations": { "notes": long } },
            "spec": { "password": "sesame", "message": "sesame" },
            "status": { "token": "sesame", "conditions": [condition] },
        }));
        object.to_json().to_string()
    };
    assert!(kept("True").len() < 200, "{}", kept("True"));
    assert!((4_000..4_400).contains(&kept("False").len()) && !kept("False").contains("sesame"));
}

#[test]
fn a_run_is_told_by_its_kind_or_by_its_end() {
    let ended = json!({ "status": { "completionTime": "2026-03-01T08:00:00Z" } });
    assert!(read("VolumeBackup", json!({})).is_one_off() && widget(ended.clone()).is_one_off());
    assert!(!read("ScheduledBackup", ended).is_one_off());
    assert!(!read("BackupTarget", json!({})).is_one_off());
}

#[test]
fn reports_and_records_of_each_pod_are_not_listed() {
    let is_listed = |group, name| Kind::new(group, name).unwrap().is_listed_on_live_clusters();
    assert!(
        !is_listed("wgpolicyk8s.io", "PolicyReport") && !is_listed("cilium.io", "CiliumEndpoint")
    );
    assert!(
        is_listed("cilium.io", "CiliumNetworkPolicy") && is_listed("notwgpolicyk8s.io", "Report")
    );
}
