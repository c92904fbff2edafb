//! The console's green all-clear.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use super::*;
use crate::{
    pty::Terminal,
    server::{Reply, Server, kubeconfig, running_pod},
};

const SIZE: (u16, u16) = (140, 36);
const ALL_CLEAR: &str = "✔ Nothing found";

#[test]
fn a_gap_is_named_in_place_of_the_all_clear() {
    let home = refusing("/log?", 403);
    let console = Terminal::open(&home, &[], SIZE);
    console.wait_for("▲ Incomplete").wait_for("logs in namespace/shop");
    console.press("i").wait_for("kubectl auth can-i").wait_for("Optional, and skipped (1)");
    assert!(!console.written().contains(ALL_CLEAR));
}

#[test]
fn the_all_clear_goes_with_the_connection() {
    let is_down = Arc::new(AtomicBool::new(false));
    let seen = is_down.clone();
    let home = cluster(&[pod("web", "web")], move |_| seen.load(SeqCst).then(|| refusal(502)));
    let console = Terminal::open(&home, &[], SIZE);
    console.wait_for(ALL_CLEAR);
    is_down.store(true, SeqCst);
    console.wait_until("it is stale", |screen| {
        assert!(!(screen.contains("STALE") && screen.contains(ALL_CLEAR)), "{screen}");
        screen.contains("STALE")
    });
}

#[test]
fn an_acknowledged_warning_is_not_nothing() {
    let home = Home::new();
    home.write("app.log", "level=error msg=\"the gizmo is sulking\"\nlevel=info msg=served\n");
    assert_eq!(Scan::of(&home, &["app.log"]).get("unrecognized-error").severity, "warning");
    let console = Terminal::open(&home, &["replay", "app.log"], SIZE);
    console.wait_until("the warning", |it| it.contains("sulking") && !it.contains("Nothing found"));
    console.press("4").press("a").wait_for("Nothing new");
    assert!(!console.text().contains("Nothing found"));
}

/// The lab's node has no room for this many pods.
#[test]
fn a_console_samples_the_logs_beyond_its_cap() {
    let pods: Vec<_> = (0..305).map(|n| running_pod(&format!("app-{n:03}"))).collect();
    let now = jiff::Timestamp::now();
    let line = |ago| {
        let time = now - jiff::SignedDuration::from_secs(ago);
        format!("{time:.9} GET /basket {} 9ms\n", if ago < 90 { 500 } else { 200 })
    };
    let failing: String = (0..300).rev().map(line).collect();
    let server = Server::start(move |request, _| match request.path.contains("/app-304/log?") {
        true => Reply::new(200, failing.clone()),
        false => Reply::of_cluster(request, &pods),
    });
    let home = Home::new();
    let config = kubeconfig(json!({ "server": server.url() }), json!({}));
    let path = home.write("kubeconfig", config.to_string());
    let home = home.with_env("KUBECONFIG", path);
    let console = Terminal::open(&home, &["-A"], SIZE);
    console.wait_for("app-304 fails 100% of requests");
    console.press("i").wait_for("5 of 305, all of healthy pods, are sampled in turn");
}
