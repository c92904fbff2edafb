//! Exports from log stores and binary journals, through the real binary.

use serde_json::json;

use super::{Scan, build::*, logs};
use crate::binary::Home;

const JOURNAL: &[u8] = include_bytes!("../../samples/system.journal.xz");

#[test]
fn an_export_is_diagnosed_and_printed_pod_by_pod() {
    let home = Home::new();
    let stream = |pod: &str, values| json!({ "stream": { "namespace": "kube-system", "pod": pod, "container": "dns" }, "values": values });
    let reply = json!({ "data": { "result": [
        stream("coredns-a", json!([["1772352003000000000", LOOP], ["1772352001000000000", "first"]])),
        stream("coredns-b", json!([["1772352002000000000", "second"]])),
    ] } });
    home.write("loki.json.gz", gzip(reply.to_string()));
    let scan = Scan::of(&home, "loki.json.gz");
    assert_eq!(scan.finding("coredns-loop")["objects"], json!(["pod/kube-system/coredns-a"]));
    assert_eq!(logs(&home, &["--raw", "loki.json.gz"]), ["first", "second", LOOP]);
    assert_eq!(logs(&home, &["--raw", "--pod", "coredns-b", "loki.json.gz"]), ["second"]);
}

#[test]
fn a_binary_journal_is_its_nodes_log() {
    let home = Home::new();
    home.write("node.tar", Files::default().with("var/log/journal/0a/system.journal", JOURNAL).tar());
    let scan = Scan::of(&home, "node.tar");
    let finding = &scan.0["findings"][0];
    assert_eq!(finding["objects"], json!(["node/worker-a"]), "{finding:#}");
    assert_eq!(finding["evidence"][0]["time"], "2026-03-01T08:00:02.25Z");
    assert_eq!((scan.lines(), scan.skipped()), (4, Vec::new()));
    let compressed = format!("a long message is stored compressed:{}", " again".repeat(200));
    assert_eq!(logs(&home, &["--raw", "node.tar"])[1], compressed);
    assert_eq!(home.path().join("tmp").read_dir().unwrap().count(), 0, "nothing is left behind");
}

#[test]
fn a_damaged_journal_says_so() {
    let (home, journal) = (Home::new(), liblzma::decode_all(JOURNAL).unwrap());
    let mut future = journal.clone();
    // The last of the header's flags for features that a reader must know.
    future[15] = 0x80;
    let files = Files::default().with("cut.journal", &journal[..4_000_000]);
    files.with("future.journal", future).write(&home, "node");
    let scan = Scan::of(&home, "node");
    assert_eq!(scan.lines(), 4);
    scan.assert_skipped("cut.journal", "truncated");
    scan.assert_skipped("future.journal", "journalctl --file");
}
