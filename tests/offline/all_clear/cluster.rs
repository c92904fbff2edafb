//! Servers that refuse, fail or stall, and recordings of them.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
};

use super::*;

#[test]
fn denied_pods_events_or_logs_are_a_gap() {
    for (part, source) in [("/pods?", "pods"), ("/events?", "events"), ("/log?", "logs in")] {
        assert_gap(&scan(&refusing(part, 403), &[]), source, "denied");
    }
}

#[test]
fn pods_of_one_namespace_are_complete_only_if_that_one_was_asked_for() {
    let home = refusing("/api/v1/pods?", 403);
    assert_gap(&scan(&home, &[]), "pods", "denied");
    assert_clear(&scan(&home, &["-n", "shop"]));
}

#[test]
fn another_kind_that_is_denied_or_not_served_is_only_listed() {
    for code in [403, 404] {
        let scan = scan(&refusing("/ingresses?", code), &[]);
        assert_clear(&scan);
        assert_listed(&scan, "ingresses", "optional");
    }
}

#[test]
fn a_request_that_keeps_failing_is_a_gap() {
    let cases = [("/events?", 429, "events"), ("/services?", 500, "services"), ("/log?", 429, "")];
    thread::scope(|scope| {
        for (part, code, source) in cases {
            scope.spawn(move || {
                let scan = Scan::of(&refusing(part, code), &["--deadline", "20s"]);
                assert!(scan.code == Some(2) && !scan.coverage.complete, "{scan:#?}");
                assert!(source.is_empty() || scan.skipped(source).is_some(), "{scan:#?}");
            });
        }
    });
}

#[test]
fn pods_that_are_listed_late_are_not_cleared_without_their_logs() {
    let lists = AtomicUsize::new(0);
    let home = cluster(&[pod("web", "web")], move |path| {
        // This keeps the scan going until the pods are in.
        while path.contains("/services?") && lists.load(SeqCst) < 5 {
            thread::sleep(std::time::Duration::from_millis(20));
        }
        if path.contains("/log?") {
            return Some((200, LINE.replace("listening", crate::bundle::build::LOOP)));
        }
        (path.contains("/pods?") && lists.fetch_add(1, SeqCst) < 4).then(|| refusal(500))
    });
    let scan = scan(&home, &[]);
    assert!(scan.cites("plugin/loop") || !scan.coverage.complete, "{scan:#?}");
}

#[test]
fn a_deadline_is_a_gap() {
    let home = cluster(&[pod("web", "web")], |path| {
        while path.contains("/log?") {
            thread::park();
        }
        None
    });
    assert_gap(&Scan::of(&home, &["--deadline", "2s"]), "", "unfinished");
}

#[test]
fn a_selector_or_namespace_without_pods_is_a_gap() {
    let home = cluster(&[], |_| None);
    for flags in [["-l", "app=wbe"], ["-n", "empty"]] {
        assert_gap(&scan(&home, &flags), "pods", "no-match");
    }
    assert_clear(&scan(&home, &[]));
}

#[test]
fn one_log_that_is_read_does_not_clear_its_neighbours_denial() {
    let is_denied = AtomicBool::new(false);
    let home = cluster(&[pod("open", "a"), pod("shut", "b")], move |path| {
        if path.contains("/shut/log?") {
            is_denied.store(true, SeqCst);
            return Some(refusal(403));
        }
        while path.contains("/open/log?") && !is_denied.load(SeqCst) {
            thread::sleep(std::time::Duration::from_millis(20));
        }
        None
    });
    assert_gap(&scan(&home, &[]), "logs in namespace/shop", "denied");
}

#[test]
fn a_container_that_has_not_started_leaves_no_gap() {
    let mut young = pod("young", "web");
    young["metadata"]["creationTimestamp"] = jiff::Timestamp::now().to_string().into();
    let waiting = json!({ "waiting": { "reason": "ContainerCreating" } });
    young["status"] =
        json!({ "phase": "Pending", "containerStatuses": [{ "name": "app", "state": waiting }] });
    let home = cluster(&[young], |path| path.contains("/log?").then(|| refusal(400)));
    assert!(scan(&home, &[]).coverage.complete);
}

#[test]
fn past_the_cap_only_a_broken_pods_log_is_a_gap() {
    let mut pods: Vec<_> = (0..305).map(|n| pod(&format!("web-{n}"), "web")).collect();
    let last_refused = |path: &str| path.contains("/web-304/log?").then(|| refusal(500));
    let healthy = scan(&cluster(&pods, last_refused), &[]);
    assert_clear(&healthy);
    assert_listed(&healthy, "other containers", "sampled");
    let reason = healthy.skipped("other containers' logs").unwrap();
    assert!(reason.starts_with("1 of 305 were not read"), "{reason}");

    pods.iter_mut().for_each(|pod| pod["status"]["containerStatuses"][0]["ready"] = false.into());
    let broken = scan(&cluster(&pods, |_| None), &[]);
    assert!(broken.code != Some(0) && !broken.coverage.complete, "{broken:#?}");
    assert_listed(&broken, "other containers", "limit");
}

/// Ten minutes of requests, 20 a second, of which those of the last two minutes are slow.
fn slowed_down(path: &str) -> Reply {
    let tail = path.split("tailLines=").nth(1).and_then(|it| it.split('&').next()?.parse().ok());
    let now = jiff::Timestamp::now();
    let line = |age: i64| {
        let time = now - jiff::SignedDuration::from_millis(age * 50);
        format!("{time:.9} GET /rate 200 {}ms\n", if age < 2_400 { 4_000 } else { 20 })
    };
    (200, (0..tail.unwrap_or(i64::MAX).min(12_000)).rev().map(line).collect())
}

#[test]
fn a_log_that_looks_bad_is_read_far_enough_back_even_past_the_cap() {
    let pods: Vec<_> = (0..305).map(|n| pod(&format!("web-{n}"), "web")).collect();
    for name in ["web-3", "web-304"] {
        let log = format!("/{name}/log?");
        let home = cluster(&pods, move |path| path.contains(&log).then(|| slowed_down(path)));
        let scan = scan(&home, &[]);
        let title = &scan.get("requests-slow").title;
        assert!(title.contains(&format!("{name} takes 4 s")) && title.contains("20 ms"), "{title}");
        assert_eq!(scan.skipped("other containers' logs"), None);
    }
}

#[test]
fn the_reports_say_what_was_not_read_and_what_to_do() {
    let home = refusing("/log?", 403);
    for format in ["text", "markdown"] {
        let ran = home.run(&["scan", "--deadline", "300s", "--format", format]);
        let says = |words| ran.stdout.contains(words);
        assert!(ran.code == Some(2) && !says("Nothing"), "{ran:#?}");
        assert!(says("could not read logs in namespace/shop") && says("auth can-i"), "{ran:#?}");
    }
}

#[test]
fn a_recording_replays_as_complete_as_it_was_made() {
    let replay = |home: Home| {
        let ran = home.run(&["record", "-o", "made.klaxon", "--duration", "1s"]);
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        Scan::of(&home, &["made.klaxon"])
    };
    assert_gap(&replay(refusing("/log?", 403)), "logs in namespace/shop", "denied");
    assert_clear(&replay(refusing("/ingresses?", 403)));
}

#[cfg(unix)]
#[test]
fn a_recording_that_is_stopped_before_the_logs_are_in_has_a_gap() {
    let (asked, is_asked) = std::sync::mpsc::channel();
    let home = cluster(&[pod("web", "web")], move |path| {
        while path.contains("/log?") {
            asked.send(()).ok();
            thread::park();
        }
        None
    });
    let mut recorder = crate::pty::Terminal::open(&home, &["record", "-o", "made"], (100, 20));
    is_asked.recv().unwrap();
    recorder.wait_for("Recording");
    let has_pod = || std::fs::read_to_string(home.path().join("made")).unwrap().contains("web");
    while !has_pod() {
        thread::sleep(std::time::Duration::from_millis(50));
    }
    recorder.press("\x03");
    assert_eq!(recorder.wait_for_exit(), 0);
    let scan = Scan::of(&home, &["made"]);
    assert!(scan.code == Some(2) && !scan.coverage.complete, "{scan:#?}");
}
