//! Bundles and recordings with a member that can't be read.

use super::*;
use crate::bundle::build::{Files, filler, gzip};

const BINARY: &[u8] = b"\x7fELF\x02\x01\x01\0\x03\x04\x05\x06\x01\x02\x03\x04";

/// Scans a folder with a sound log and this file.
fn beside_a_log(name: &str, content: impl AsRef<[u8]>) -> Scan {
    let home = Home::new();
    Files::default().with("sound.log", "ready\n").with(name, content).write(&home, "bundle");
    Scan::of(&home, &["bundle"])
}

fn first_half(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() / 2);
    bytes
}

#[test]
fn what_is_truncated_is_a_gap() {
    let files = Files::default().with("app.log", filler(2_000));
    let objects = list(&[pod("a", "web"), pod("b", "web"), pod("c", "web")]).1;
    for (name, whole) in [
        ("app.log.gz", gzip(filler(2_000))),
        ("logs.tar", files.tar()),
        ("logs.tgz", gzip(files.tar())),
        ("logs.zip", files.zip()),
        ("pods.json", objects.into_bytes()),
    ] {
        assert_clear(&beside_a_log(name, &whole));
        assert_gap(&beside_a_log(name, first_half(whole)), name, "damaged");
    }
}

#[test]
fn what_klaxon_cannot_unpack_is_a_gap() {
    for magic in [&b"\x04\x22\x4d\x18"[..], b"7z\xbc\xaf\x27\x1c"] {
        assert_gap(&beside_a_log("packed", [magic, BINARY].concat()), "packed", "unsupported");
    }
    // Brotli has no magic number, so only the name tells it from a program.
    assert_gap(&beside_a_log("app.log.br", BINARY), "app.log.br", "unsupported");
}

#[test]
fn damage_is_not_forgotten_when_the_rest_turns_out_to_be_binary() {
    let body = [BINARY.repeat(4_000), filler(4_000).into_bytes()].concat();
    let archive = Files::default().with("core", body).zip();
    assert_gap(&beside_a_log("logs.zip", first_half(archive)), "logs.zip/core", "damaged");
}

#[test]
fn what_is_no_log_or_was_never_collected_is_only_listed() {
    let dump = "==== START logs for container app of pod shop/web ====\n\
                Request log error: the server rejected our request\n\
                ==== END logs for container app of pod shop/web ====\n";
    for (name, content, source, cause) in [
        ("core", BINARY, "core", "irrelevant"),
        ("empty.tar", &[0; 1024], "empty.tar", "irrelevant"),
        ("cluster-resources/pods-errors.json", b"[\"timed out\"]", "pods-errors", "not-collected"),
        ("dump.txt", dump.as_bytes(), "pod/shop/web/app", "not-collected"),
    ] {
        let scan = beside_a_log(name, content);
        assert_clear(&scan);
        assert_listed(&scan, source, cause);
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_a_gap_only_if_there_is_something_behind_it() {
    let home = Home::new();
    home.write("bundle/sound.log", "ready\n");
    std::os::unix::fs::symlink("../outside.log", home.path().join("bundle/app.log")).unwrap();
    assert_clear(&Scan::of(&home, &["bundle"]));
    home.write("outside.log", "ready\n");
    assert_gap(&Scan::of(&home, &["bundle"]), "app.log", "unsupported");
}

#[test]
fn an_error_beside_a_gap_still_exits_1() {
    let home = Home::new();
    let files = Files::default().with("dns.log", crate::bundle::build::LOOP);
    files.with("app.log.xz", b"\xfd7zXZ\0\x01").write(&home, "bundle");
    let scan = Scan::of(&home, &["bundle"]);
    assert!(scan.code == Some(1) && !scan.coverage.complete, "{scan:#?}");
}

/// A recording as klaxon 0.1 wrote them, with one pod and these records.
fn recording(records: &[Value]) -> String {
    let header = r#"{"klaxon":"recording","version":1,"source":"staging","written":"2026-03-01T08:00:00Z","redacted":true}"#;
    let fields = pod("web", "web");
    let web =
        json!({ "object": { "at": STARTED, "kind": "Pod", "detail": "whole", "fields": fields } });
    let end = json!({ "end": { "at": STARTED } });
    let records = [&web].into_iter().chain(records).chain([&end]).map(|it| format!("{it}\n"));
    format!("{header}\n{}", records.collect::<String>())
}

#[test]
fn a_recording_that_was_cut_short_is_a_gap() {
    let whole = recording(&[]);
    assert_clear(&Scan::of_text(&whole));
    assert_gap(&Scan::of_text(&whole[..whole.len() - 12]), "pasted.txt", "damaged");
}

#[test]
fn a_released_recording_is_judged_by_what_was_skipped() {
    let skipped = |source| json!({ "skipped": { "source": source, "reason": "no" } });
    let (nodes, events) = (json!({ "denied": "Node" }), json!({ "denied": "Event" }));
    let recovered = json!({ "recovered": { "source": "events" } });
    for (records, is_complete) in [
        (vec![nodes.clone(), skipped("nodes")], true),
        (vec![skipped("nodes"), nodes], true),
        (vec![skipped("secret/shop/tls"), skipped("node/worker-a/configz")], true),
        (vec![skipped("events"), recovered], true),
        (vec![skipped("nodes")], false),
        (vec![events, skipped("events")], false),
        (vec![skipped("logs in namespace/shop")], false),
        (vec![skipped("pod/shop/web/app")], false),
    ] {
        let scan = Scan::of_text(&recording(&records));
        let expected = (is_complete, Some(if is_complete { 0 } else { 2 }));
        assert_eq!((scan.coverage.complete, scan.code), expected, "{records:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_node_is_complete_only_if_its_logs_were_read() {
    use kubeklaxon::for_tests::{Catalogue, EngineOptions, Session, node};

    let home = Home::new();
    let catalogue = std::sync::Arc::new(Catalogue::load(None).0);
    let gaps = || {
        let (root, programs) = (home.path().to_owned(), home.path().join("bin").into());
        let machine = node::Machine { name: "worker-a".into(), root, programs };
        let source = node::open(machine, Default::default()).unwrap();
        let session = Session::start(source, catalogue.clone(), EngineOptions::default()).unwrap();
        let view = tokio::runtime::Runtime::new().unwrap().block_on(session.settled(None));
        let gaps: Vec<_> = view.coverage.gaps().map(|gap| gap.source.clone()).collect();
        assert_eq!(view.coverage.complete, gaps.is_empty());
        gaps
    };
    home.write("var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n");
    assert_eq!(gaps(), ["logs"]);
    home.write("var/log/kubelet.log", "Started kubelet\n");
    assert_eq!(gaps(), [""; 0]);
    home.write("run/systemd/system/unit", "");
    assert_eq!(gaps(), ["journal"]);
}
