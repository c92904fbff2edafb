//! Saving a session, and opening what was saved.

use std::{fs, sync::Arc};

use kubeklaxon::for_tests::{
    Catalogue, EngineOptions, ExportOptions, Problem, Session, bundle, save_recording,
};
use serde_json::{Value, json};

use super::{Scan, build::*, logs};
use crate::binary::Home;

const SAMPLE: &str = include_str!("../../formats/recording-v1.klaxon");
const SECRETS: [&str; 3] = ["env-hunter2", "url-hunter2", "event-hunter2"];

fn incident() -> Home {
    let mut pod = crashing_pod("kube-system", "coredns-a", "coredns");
    pod["spec"]["containers"][0]["env"] = json!([{ "name": "API_TOKEN", "value": SECRETS[0] }]);
    let event = json!({
        "metadata": { "name": "e", "namespace": "kube-system" }, "type": "Warning", "reason": "Unhealthy",
        "involvedObject": { "kind": "Pod", "namespace": "kube-system", "name": "coredns-a" },
        "message": format!("Readiness probe failed: password={}", SECRETS[2]), "lastTimestamp": "2026-03-01T08:00:03Z",
    });
    let log =
        cri(1, "F", &format!("using etcd://dns:{}@store.test", SECRETS[1])) + &cri(4, "F", LOOP);
    let home = Home::new();
    Files::default()
        .with("pods.json", list("Pod", &[pod]))
        .with("events.json", list("Event", &[event]))
        .with("kube-system_coredns-a_u1/coredns/4.log", log)
        .write(&home, "incident");
    home
}

fn save(home: &Home, name: &str, options: ExportOptions) -> Result<String, Problem> {
    let source = bundle::open(&[home.path().join("incident")], bundle::Options::default()).unwrap();
    let session =
        Session::start(source, Arc::new(Catalogue::load(None).0), EngineOptions::default())
            .unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        session.settled(None).await;
        save_recording(&session, &home.path().join(name), options).await
    })
}

fn verdicts(scan: &Scan) -> Vec<[Value; 5]> {
    let verdict = |finding: &Value| {
        ["key", "state", "role", "count", "first_seen"].map(|field| finding[field].clone())
    };
    scan.0["findings"].as_array().unwrap().iter().map(verdict).collect()
}

#[test]
fn a_saved_session_replays_to_the_same_findings_without_its_secrets() {
    let home = incident();
    let before = Scan::of(&home, "incident");
    before.finding("coredns-loop");
    for name in ["saved", "saved.gz", "saved.zst"] {
        let summary = save(&home, name, ExportOptions::default()).unwrap();
        assert!(summary.starts_with("Saved 1 pod, 1 event and 2 lines"), "{summary}");
        let after = Scan::of(&home, name);
        assert_eq!((verdicts(&after), after.skipped()), (verdicts(&before), Vec::new()), "{name}");
    }
    let path = home.path().join("saved");
    assert!(!fs::read_to_string(&path).unwrap().contains("hunter2"));
    assert_eq!(logs(&home, &["--raw", "saved"]), ["using etcd://dns:REDACTED@store.test", LOOP]);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn a_file_is_replaced_and_secrets_are_kept_only_when_asked() {
    let home = incident();
    let path = home.write("taken", "precious");
    assert!(save(&home, "taken", ExportOptions::default()).unwrap_err().cause.contains("exists"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "precious");
    save(&home, "taken", ExportOptions { redact: false, overwrite: true }).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    assert!(SECRETS.iter().all(|secret| text.contains(secret)));
}

#[test]
fn a_recording_of_version_1_opens() {
    let home = Home::new();
    home.write("v1", SAMPLE);
    let scan = Scan::of(&home, "v1");
    assert_eq!(
        scan.finding("coredns-loop")["evidence"][0]["source"],
        "pod/kube-system/coredns-a/coredns"
    );
    assert_eq!(
        scan.0["coverage"],
        json!({ "lines": 3, "pods": 1, "events": 1, "complete": true, "skipped": [{ "source": "leases", "reason": "access denied", "cause": "optional" }] })
    );
}

#[test]
fn version_1_names_a_certificate_without_its_group() {
    let records = r#"{"listed":{"kind":"Certificate","namespace":null}}
{"event":{"key":"e2","about":"certificate/shop/tls","about_text":"certificate/tls","namespace":"shop","warning":true,"reason":"Failed","message":"x509: certificate has expired or is not yet valid","count":30,"first":"2026-03-01T07:00:00Z","last":"2026-03-01T08:00:02Z"}}
{"denied""#;
    let home = Home::new();
    home.write("v1", SAMPLE.replacen(r#"{"denied""#, records, 1));
    let scan = Scan::of(&home, "v1");
    assert_eq!(scan.0["coverage"]["complete"], true);
    assert!(scan.0["findings"].to_string().contains("\"certificate.cert-manager.io/shop/tls\""));
}

#[test]
fn a_recording_of_version_2_opens() {
    let home = Home::new();
    home.write("v2", include_str!("../../formats/recording-v2.klaxon"));
    let scan = Scan::of(&home, "v2");
    let first = &scan.0["findings"][0];
    assert_eq!(first["objects"][0], "shelf.depot.example.com/depot/north");
    assert!(first["evidence"].to_string().contains("the aisle is blocked"));
    assert_eq!(scan.0["coverage"]["complete"], true);
}

#[test]
fn a_newer_recording_asks_for_a_newer_klaxon() {
    let home = Home::new();
    home.write("v3", SAMPLE.replacen(r#""version":1"#, r#""version":3"#, 1));
    let ran = home.run(&["scan", "v3"]);
    assert!(
        ran.code == Some(2)
            && ran.stderr.contains("format 3")
            && ran.stderr.contains("newer klaxon"),
        "{ran:?}"
    );
}

#[test]
fn a_recording_that_was_cut_or_damaged_opens_and_says_so() {
    let home = Home::new();
    home.write("cut", &SAMPLE[..SAMPLE.len() - 12]);
    home.write("damaged", SAMPLE.replacen(r#"{"event""#, "{garbage", 1));
    for (name, reason) in [("cut", "cut short"), ("damaged", "1 damaged record")] {
        let scan = Scan::of(&home, name);
        scan.finding("coredns-loop");
        scan.assert_skipped(name, reason);
    }
}
