//! What klaxon asks of a server, above all of one that tells it to wait.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use kubeklaxon::for_tests::{Change, Mode, ObjectRef, cluster};
use serde_json::{Value, json};

use crate::{
    binary::Home,
    findings::Scan,
    server::{Reply, Request, Server, kubeconfig, running_pod},
};

/// Only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(90);
const TIME: &str = "2026-03-01T08:00:00.000000000Z";

fn home_for(cluster: Value) -> Home {
    let home = Home::new();
    home.write(".kube/config", kubeconfig(cluster, json!({})).to_string());
    home
}

fn scan(server: &Server) -> Scan {
    Scan::of(&home_for(json!({ "server": server.url() })), &["--deadline", "120s"])
}

/// `klaxon logs -f`, until it is dropped.
pub struct Following(Child);

impl Following {
    pub fn start(home: &Home) -> Self {
        Self(home.command(&["logs", "-f", "--raw"]).stdout(Stdio::piped()).spawn().unwrap())
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

fn first_lines(server: &Server, count: usize) -> Vec<String> {
    let home = home_for(json!({ "server": server.url() }));
    let (mut logs, (sender, lines)) = (Following::start(&home), mpsc::channel());
    let output = BufReader::new(logs.0.stdout.take().unwrap());
    thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it)));
    (0..count).map(|_| lines.recv_timeout(PATIENCE).unwrap()).collect()
}

fn count(requests: &[Request], is_wanted: impl Fn(&Request) -> bool) -> usize {
    requests.iter().filter(|it| is_wanted(it)).count()
}

#[track_caller]
fn assert_apart(requests: &[Request], seconds: u64) {
    let gaps: Vec<_> = requests.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
    let least = Duration::from_secs(seconds);
    assert!(!gaps.is_empty() && gaps.iter().all(|gap| *gap >= least), "{gaps:?}");
}

fn notification(change: &str, object: Value) -> String {
    format!("{}\n", json!({ "type": change, "object": object }))
}

#[test]
fn a_throttled_page_and_a_throttled_log_are_asked_for_again_after_the_wait() {
    let is_last_page = |request: &Request| request.parameter("continue").is_some();
    let server = Server::start(move |request, earlier| match () {
        _ if is_last_page(request) && count(earlier, is_last_page) < 3 => Reply::throttled(2),
        _ if is_last_page(request) => Reply::list(&[running_pod("db")], None),
        _ if request.lists_pods() => Reply::list(&[], Some("two")),
        _ if !request.is_for_a_log() => Reply::of_cluster(request, &[running_pod("db")]),
        _ if count(earlier, Request::is_for_a_log) == 0 => Reply::throttled(2),
        _ => Reply::new(200, format!("{TIME} FATAL: sorry, too many clients already\n")),
    });
    let scan = scan(&server);
    assert!(scan.cites("too many clients") && scan.coverage.skipped.is_empty(), "{scan:#?}");
    let pages = server.requests(Request::lists_pods);
    let limits: Vec<_> = pages.iter().filter_map(|page| page.parameter("limit")).collect();
    assert_eq!(limits, ["100", "500", "500", "500", "500"]);
    assert_apart(&pages[1..], 2);
    assert_apart(&server.requests(Request::is_for_a_log)[..2], 2);
}

#[test]
fn a_log_that_stays_throttled_is_reported_after_ten_retries() {
    let server = Server::start(|request, _| match request.is_for_a_log() {
        true => Reply::throttled(1),
        false => Reply::of_cluster(request, &[running_pod("web")]),
    });
    let scan = scan(&server);
    assert!(scan.code == Some(2) && scan.skipped("pod/shop/web/app").is_some(), "{scan:#?}");
    let tries = server.requests(Request::is_for_a_log);
    assert!((11..22).contains(&tries.len()), "{} requests", tries.len());
    assert_apart(&tries, 1);
}

#[test]
fn a_throttled_watch_is_never_a_reason_to_list_again() {
    let is_watch = |request: &Request| request.is_for_pods() && request.is_watch();
    let server = Server::start(move |request, earlier| match count(earlier, is_watch) {
        _ if request.is_for_a_log() => Reply::stream(format!("{TIME} hello\n")),
        _ if !is_watch(request) => {
            Reply::of_cluster(request, &[json!({ "metadata": { "name": "idle" } })])
        }
        0..11 => Reply::throttled(1),
        11 => Reply::new(200, notification("ERROR", json!({ "code": 429, "message": "busy" }))),
        _ => Reply::stream(notification("ADDED", running_pod("web"))),
    });
    assert_eq!(first_lines(&server, 1), ["hello"]);
    assert_eq!(server.requests(Request::lists_pods).len(), 1);
    let watches = server.requests(is_watch);
    assert!(watches.iter().all(|it| it.parameter("resourceVersion").unwrap() == "7"));
    assert_apart(&watches, 1);
}

#[test]
fn a_watch_that_has_expired_or_keeps_ending_leads_to_a_new_list() {
    let replies: [fn() -> Reply; 3] = [
        || Reply::new(200, notification("ERROR", json!({ "code": 410, "message": "too old" }))),
        || Reply::new(410, "too old"),
        || Reply::new(200, ""),
    ];
    for reply in replies {
        let server = Server::start(move |request, earlier| match () {
            _ if request.is_for_a_log() => Reply::stream(format!("{TIME} hello\n")),
            _ if request.is_watch() => reply(),
            _ if count(earlier, Request::lists_pods) == 0 => Reply::list(&[], None),
            _ => Reply::of_cluster(request, &[running_pod("web")]),
        });
        assert_eq!(first_lines(&server, 1), ["hello"]);
        let requests = server.requests(Request::is_for_pods);
        let watches = requests[1..].iter().take_while(|request| request.is_watch()).count();
        assert!((1..=4).contains(&watches), "{requests:#?}");
    }
}

#[test]
fn the_link_check_waits_as_asked_too() {
    let is_check = |request: &Request| request.path == "/version";
    let server = Server::start(move |request, earlier| match () {
        _ if is_check(request) => Reply::throttled(6),
        _ if request.is_for_a_log() && count(earlier, is_check) > 1 => {
            Reply::stream(format!("{TIME} hello\n"))
        }
        _ if request.is_for_a_log() => Reply::throttled(1),
        _ => Reply::of_cluster(request, &[running_pod("web")]),
    });
    assert_eq!(first_lines(&server, 1), ["hello"]);
    assert_apart(&server.requests(is_check), 6);
}

#[tokio::test]
async fn a_write_is_repeated_after_429_and_after_nothing_else() {
    let is_write = |request: &Request| request.method == "DELETE";
    let server = Server::start(move |request, earlier| match count(earlier, is_write) {
        _ if !is_write(request) => Reply::of_cluster(request, &[]),
        0 => Reply::throttled(1),
        1 => Reply::json(200, running_pod("web")),
        _ => Reply::new(504, "timeout").with("retry-after", 1),
    });
    let home = home_for(json!({ "server": server.url() }));
    let kubeconfig = Some(home.path().join(".kube/config"));
    let mut source = cluster::open(cluster::Options { kubeconfig, ..Default::default() }).unwrap();
    let api = source.api.clone().unwrap();
    tokio::spawn(async move { while source.observations.recv().await.is_some() {} });
    let delete = Change::Delete { target: ObjectRef::pod("shop", "web"), uid: None };
    api.apply(&delete, Mode::DryRun).await.unwrap();
    api.apply(&delete, Mode::DryRun).await.unwrap_err();
    let writes = server.requests(is_write);
    assert!(writes.len() == 3 && writes[0].body == writes[1].body, "{writes:#?}");
}

#[tokio::test]
async fn a_read_that_is_cut_off_is_sent_again_and_a_write_is_not() {
    let is_for = |name: &'static str| move |request: &Request| request.path.contains(name);
    let server = Server::start(move |request, earlier| match () {
        _ if is_for("/web")(request) && count(earlier, is_for("/web")) == 2 => {
            Reply::json(200, running_pod("web"))
        }
        _ if request.path.contains("/pods/") => Reply::hang_up(),
        _ => Reply::of_cluster(request, &[]),
    });
    let home = home_for(json!({ "server": server.url() }));
    let kubeconfig = Some(home.path().join(".kube/config"));
    let mut source = cluster::open(cluster::Options { kubeconfig, ..Default::default() }).unwrap();
    let api = source.api.clone().unwrap();
    tokio::spawn(async move { while source.observations.recv().await.is_some() {} });
    assert!(api.get(&ObjectRef::pod("shop", "web")).await.unwrap().is_some());
    api.get(&ObjectRef::pod("shop", "cart")).await.unwrap_err();
    let delete = Change::Delete { target: ObjectRef::pod("shop", "till"), uid: None };
    api.apply(&delete, Mode::DryRun).await.unwrap_err();
    assert_eq!(["/web", "/cart", "/till"].map(|it| server.requests(is_for(it)).len()), [3, 4, 1]);
}

#[test]
fn lists_come_compressed_unless_the_kubeconfig_says_otherwise() {
    let takes_gzip = |request: &Request| request.header("accept-encoding").contains("gzip");
    for is_disabled in [false, true] {
        let server = Server::start(move |request, _| {
            let reply = Reply::of_cluster(request, &[running_pod("web")]);
            if takes_gzip(request) { reply.gzipped() } else { reply }
        });
        let home = home_for(json!({ "server": server.url(), "disable-compression": is_disabled }));
        let scan = Scan::of(&home, &["--deadline", "120s"]);
        assert_eq!((scan.code, scan.coverage.pods), (Some(0), 1), "{scan:#?}");
        assert_eq!(takes_gzip(&server.requests(Request::lists_pods)[0]), !is_disabled);
    }
}

#[test]
fn a_poll_asks_for_the_last_lines_and_for_all_only_if_those_fall_short() {
    let is_poll =
        |request: &Request| request.is_for_a_log() && request.parameter("follow").is_none();
    let server = Server::start(move |request, earlier| {
        if !request.is_for_a_log() {
            return Reply::of_cluster(request, &[running_pod("web")]);
        } else if !is_poll(request) {
            return Reply::new(200, "failed to create fsnotify watcher: too many open files");
        }
        let written: usize = [3, 6, 3000][count(earlier, is_poll).min(2)];
        let tail = request.parameter("tailLines").map_or(written, |lines| lines.parse().unwrap());
        let lines = written.saturating_sub(tail)..written;
        let line = |n| format!("2026-03-01T08:00:00.{n:09}Z line {n}\n");
        Reply::new(200, lines.map(line).collect::<String>())
    });
    let all: Vec<_> = (0..3000).map(|n| format!("line {n}")).collect();
    assert_eq!(first_lines(&server, all.len()), all);
    let polls = server.requests(is_poll);
    let has_tail = polls[1..4].iter().map(|poll| poll.parameter("tailLines").is_some());
    assert_eq!(Vec::from_iter(has_tail), [true, true, false]);
}
