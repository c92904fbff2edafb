//! `klaxon logs` on files.

use serde_json::json;

use super::{Scan, build::*, logs};
use crate::{binary::Home, pty::Terminal};

fn two_pods() -> Home {
    let home = Home::new();
    Files::default()
        .with("shop_web-a_u1/app/0.log", cri(1, "F", "a1") + &cri(4, "F", "a4"))
        .with("shop_web-a_u1/proxy/0.log", cri(3, "F", "p3"))
        .with("kube-system_coredns-a_u2/coredns/0.log", cri(2, "F", "c2") + &cri(5, "F", LOOP))
        .write(&home, "pods");
    home
}

#[test]
fn lines_are_merged_by_time_and_matches_are_marked_without_colour() {
    let lines = logs(&two_pods(), &["pods"]);
    assert_eq!(
        lines[..4],
        [
            "shop/web-a/app a1",
            "kube-system/coredns-a/coredns c2",
            "shop/web-a/proxy p3",
            "shop/web-a/app a4"
        ]
    );
    assert!(
        lines[4].contains(LOOP)
            && lines[4].ends_with("(coredns-loop)")
            && !lines[4].contains('\x1b'),
        "{lines:?}"
    );
}

#[test]
fn filters_narrow_the_logs() {
    let home = two_pods();
    for (flags, expected) in [
        (&["--pod", "^web"][..], &["a1", "p3", "a4"][..]),
        (&["--container", "pro.y"], &["p3"]),
        (&["-n", "shop", "--tail", "1"], &["p3", "a4"]),
        (&["--tail", "-1", "--since-time", "2026-03-01T08:00:04Z"], &["a4", LOOP]),
    ] {
        assert_eq!(logs(&home, &[&["--raw", "pods"], flags].concat()), expected, "{flags:?}");
    }
    assert!(home.run(&["logs", "pods", "--pod", "nobody"]).stderr.contains("no log lines"));
}

#[test]
fn a_stack_trace_stays_behind_its_first_line() {
    let home = Home::new();
    home.write(
        "a.log",
        "2026-03-01T08:00:01Z boom\n  at one\n  at two\n2026-03-01T08:00:03Z after\n",
    );
    home.write("b.log", "2026-03-01T08:00:02Z between\n");
    let words: Vec<_> = logs(&home, &["--raw", "b.log", "a.log"])
        .iter()
        .map(|line| line.rsplit(' ').next().unwrap().to_owned())
        .collect();
    assert_eq!(words, ["boom", "one", "two", "between", "after"]);
}

#[test]
fn raw_is_exact_on_a_pipe_and_harmless_on_a_terminal() {
    let (home, text) = (Home::new(), "  tab\there \x1b]0;title\x07 \x1b[31mred\x1b[0m 错误 ");
    home.write(
        "pods/shop_web-a_u1/app/0.log",
        cri(1, "F", text) + &cri(2, "F", "") + &cri(3, "F", LOOP),
    );
    assert_eq!(logs(&home, &["--raw", "pods"]), [text, "", LOOP]);
    home.write("plain.log", format!("{text}\n\nlast\n"));
    assert_eq!(logs(&home, &["--raw", "plain.log"]), [text, "", "last"]);
    assert!(!logs(&home, &["pods"]).concat().contains('\x1b'));
    for arguments in [&["logs", "--raw", "pods"][..], &["logs", "pods"]] {
        let terminal = Terminal::open(&home, arguments, (250, 20));
        terminal.wait_for("HINFO");
        assert!(!terminal.written().contains("\x1b]0;"));
        assert_eq!(
            terminal.cell("plugin/loop").bold(),
            arguments.len() == 2,
            "only a marked match is bold"
        );
    }
}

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
