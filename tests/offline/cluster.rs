//! Bad kubeconfigs, and servers that misbehave in ways that the lab can't.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use serde_json::{Value, json};

use crate::binary::{Home, Ran};

pub fn kubeconfig(cluster: Value, user: Value) -> String {
    json!({
        "current-context": "staging",
        "clusters": [{ "name": "staging", "cluster": cluster }],
        "users": [{ "name": "me", "user": user }],
        "contexts": [{ "name": "staging", "context": { "cluster": "staging", "user": "me" } }],
    })
    .to_string()
}

pub fn home_with(kubeconfig: impl AsRef<[u8]>) -> Home {
    let home = Home::new();
    home.write(".kube/config", kubeconfig);
    home
}

#[track_caller]
fn assert_refuses(ran: &Ran, cause: &str, next_step: &str) {
    let lines: Vec<_> = ran.stderr.lines().collect();
    assert!(
        matches!(lines[..], [first, second] if first.contains(cause) && second.contains(next_step)),
        "{ran:#?}"
    );
    assert_eq!((ran.code, &*ran.stdout), (Some(2), ""));
}

/// Answers each request with the status and body that `answer` gives for its path.
pub fn serve(answer: impl Fn(&str) -> (u16, String) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, answer) = (listener.local_addr().unwrap(), Arc::new(answer));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || respond(&stream, &*answer));
        }
    });
    format!("http://{address}")
}

fn respond(mut stream: &TcpStream, answer: &dyn Fn(&str) -> (u16, String)) -> Option<()> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    let path = head.first()?.split(' ').nth(1)?;
    if path.contains("watch=true") {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        return lines.next().map(drop);
    }
    let (status, body) = answer(path);
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    )
    .ok()
}

/// A cluster of running pods, each on the node of its own name, whose logs `log` serves.
fn cluster_of(
    pods: Vec<String>,
    log: impl Fn(&str) -> (u16, String) + Send + Sync + 'static,
) -> Home {
    let pod = |name: &String| {
        let state = json!({ "running": { "startedAt": "2020-01-01T00:00:00Z" } });
        let status = json!({ "name": "app", "ready": !name.contains("sick"), "state": state });
        json!({
            "metadata": { "namespace": "shop", "name": name, "uid": name },
            "spec": { "nodeName": name, "containers": [{ "name": "app" }] },
            "status": { "phase": "Running", "containerStatuses": [status] },
        })
    };
    let list =
        |items| json!({ "metadata": { "resourceVersion": "1" }, "items": items }).to_string();
    let (pods, nothing) = (list(Vec::from_iter(pods.iter().map(pod))), list(Vec::new()));
    let server = serve(move |path| match path {
        _ if path.contains("/log?") => log(path),
        _ if path.contains("/pods?") => (200, pods.clone()),
        _ => (200, nothing.clone()),
    });
    home_with(kubeconfig(json!({ "server": server }), json!({})))
}

fn scan(home: &Home) -> Value {
    home.run(&["scan", "--format", "json", "--deadline", "120s"]).json()
}

fn reason_for<'a>(report: &'a Value, source: &str) -> &'a str {
    let skipped = report["coverage"]["skipped"].as_array().unwrap();
    let entry = skipped.iter().find(|entry| entry["source"] == source);
    entry.unwrap_or_else(|| panic!("{source} is not among {skipped:#?}"))["reason"]
        .as_str()
        .unwrap()
}

#[test]
fn no_kubeconfig_says_where_it_looked() {
    assert_refuses(&Home::new().run(&["scan"]), ".kube/config", "klaxon demo");
    assert_refuses(&home_with("").run(&["scan"]), "No kubeconfig", "--kubeconfig");
    let ran = Home::new().run(&["scan", "--kubeconfig", "elsewhere.yaml"]);
    assert_refuses(&ran, "Cannot read the kubeconfig elsewhere.yaml", "Check the path");
}

#[test]
fn a_broken_kubeconfig_is_named_and_not_quoted() {
    let ran = home_with("users:\n- name: me\n  user: {token: open-sesame, [\n").run(&["scan"]);
    assert_refuses(&ran, ".kube/config is broken", "Mend it");
    assert!(!ran.stderr.contains("open-sesame"), "{ran:#?}");
    assert_refuses(&home_with(b"\x00\xff\xfe").run(&["scan"]), ".kube/config", "--kubeconfig");
}

#[test]
fn an_unknown_name_gets_the_known_ones() {
    let home =
        home_with(kubeconfig(json!({ "server": serve(|_| (500, String::new())) }), json!({})));
    let ran = home.run(&["scan", "--context", "prod\x1b[2J"]);
    assert_refuses(&ran, "no context `prod␛[2J`", "one of: staging");
    assert_refuses(&home.run(&["--cluster", "prod", "scan"]), "no cluster `prod`", "staging");
    assert_refuses(&home.run(&["scan", "--user", "you"]), "no user `you`", "one of: me");
}

#[test]
fn an_unusable_context_says_which_part_is_wrong() {
    let server = serve(|_| (500, String::new()));
    for (cluster, user, cause) in [
        (json!({}), json!({}), "names no server"),
        (json!({ "server": "not a url" }), json!({}), "not an http or https URL"),
        (json!({ "server": server, "certificate-authority": "gone.crt" }), json!({}), "gone.crt"),
        (json!({ "server": server, "certificate-authority-data": "%" }), json!({}), "not base64"),
        (json!({ "server": server }), json!({ "client-certificate-data": "aGk=" }), "no PEM"),
    ] {
        assert_refuses(&home_with(kubeconfig(cluster, user)).run(&["scan"]), cause, "--context");
    }
}

#[test]
fn credentials_that_cannot_be_had_are_a_finding() {
    let server = serve(|_| (200, "{}".into()));
    let missing = json!({ "command": "no-such-plugin", "installHint": "Install it\nfirst" });
    for (user, words) in [
        (json!({ "exec": missing }), "executable no-such-plugin not found: Install it first"),
        (json!({ "exec": { "command": "echo", "args": ["hello"] } }), "echo printed no credential"),
        (json!({ "token": "two\nlines" }), "the token holds a line break"),
        (json!({ "tokenFile": "gone.token" }), "gone.token"),
    ] {
        let id = if user.get("exec").is_some() {
            "credential-plugin-failed"
        } else {
            "api-connection-failed"
        };
        let report = scan(&home_with(kubeconfig(json!({ "server": server }), user)));
        assert_eq!(report["findings"][0]["id"], id, "{report:#}");
        assert!(report["findings"][0]["evidence"].to_string().contains(words), "{report:#}");
    }
}

#[test]
fn a_server_that_cannot_be_reached_is_never_a_clean_scan() {
    let gateway = serve(|_| (502, "<html>Bad Gateway</html>".into()));
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let hanging_up = format!("https://{}", hangs_up.local_addr().unwrap());
    thread::spawn(move || hangs_up.incoming().for_each(drop));
    for server in [gateway, hanging_up] {
        let cluster = json!({ "server": server, "insecure-skip-tls-verify": true });
        let ran = home_with(kubeconfig(cluster, json!({}))).run(&["scan", "--format", "json"]);
        assert_eq!(ran.code, Some(1), "{ran:#?}");
        assert!(
            reason_for(&ran.json(), "cluster").starts_with(&format!("Get \"{server}/version\""))
        );
    }
}

#[test]
fn the_kubelets_own_errors_are_not_taken_for_a_programs_output() {
    let home = cluster_of(
        vec!["lost".into(), "cut-off".into(), "fine".into()],
        |path| {
            match path {
        _ if path.contains("/lost/") => (200, "unable to retrieve container logs for containerd://4f".into()),
        _ if path.contains("/cut-off/") => (500, json!({ "message": "error dialing backend: EOF" }).to_string()),
        _ => (200, "2026-03-01T08:00:00.000000000Z hello\n2026-03-01T08:00:01.000000000Z no line break".into()),
    }
        },
    );
    let report = scan(&home);
    assert_eq!(report["coverage"]["lines"], 2, "{report:#}");
    assert!(reason_for(&report, "pod/shop/lost/app").contains("unable to retrieve"));
    assert!(reason_for(&report, "logs on node/cut-off").contains("error dialing backend"));
}

#[test]
fn a_scan_reads_the_broken_and_goes_on_past_its_cap() {
    let pods = (0..310).map(|n| format!("web-{n}")).chain(["zz-sick".into()]).collect();
    let home = cluster_of(pods, |path| {
        let text =
            if path.contains("sick") { "FATAL: sorry, too many clients already" } else { "ok" };
        (200, format!("2026-03-01T08:00:00.000000000Z {text}\n"))
    });
    let report = scan(&home);
    assert!(report["findings"].to_string().contains("too many clients"), "{report:#}");
    assert_eq!(
        (&report["coverage"]["lines"], &report["coverage"]["skipped"]),
        (&json!(311), &json!([]))
    );
}

#[test]
fn a_node_without_inotify_instances_is_polled() {
    let polls = AtomicUsize::new(0);
    let home = cluster_of(vec!["web".into()], move |path| {
        if path.contains("follow=true") {
            return (200, "failed to create fsnotify watcher: too many open files".into());
        }
        let lines = 0..=polls.fetch_add(1, Ordering::Relaxed);
        (200, lines.map(|n| format!("2026-03-01T08:00:00.{n:09}Z line {n}\n")).collect())
    });
    let mut logs = home.command(&["logs", "-f", "--raw"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap);
    let lines: Vec<_> = lines.take(3).collect();
    logs.kill().ok();
    logs.wait().unwrap();
    assert_eq!(lines, ["line 0", "line 1", "line 2"]);
}
