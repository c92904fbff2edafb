use super::*;

/// The status and the milliseconds.
fn request(text: &str) -> (Option<u16>, Option<u128>) {
    let facts = LineFacts::of(text);
    (facts.status, facts.duration.map(|it| (it.as_micros() + 500) / 1_000))
}

#[test]
fn reads_the_status_and_duration_of_each_kind_of_access_log() {
    let clf = r#"10.1.2.3 - - [04/Mar/2026:10:00:01 +0000] "GET /a/7 HTTP/1.1""#;
    let envoy = r#"[2026-03-04T10:00:01.120Z] "GET /a HTTP/1.1""#;
    for (text, status, millis) in [
        (r#"{"level":"info","path":"/a","status":200,"duration_ms":27}"#, 200, Some(27)),
        (r#"{"level":30,"res":{"statusCode":503},"responseTime":12}"#, 503, Some(12)),
        (r#"{"upstream":{"status":500},"upstream_status":500,"status": "502"}"#, 502, None),
        (r#"{"DownstreamStatus":502,"Duration":4000000,"OriginStatus":200}"#, 502, Some(4)),
        (r#"{"duration":31,"response_code":504,"response_flags":"UT"}"#, 504, Some(31)),
        (
            r#"{"level":30,"req":{"method":"GET","url":"/a"},"res":{"statusCode":500},"err":{"type":"Error","message":"no"},"responseTime":9,"msg":"request errored"}"#,
            500,
            Some(9),
        ),
        (
            r#"{"logger":"http.log.access.log0","request":{"method":"GET","uri":"/a"},"duration":0.25,"status":502}"#,
            502,
            Some(250),
        ),
        (
            "10.1.2.3 - - [04/Mar/2026 10:00:01] \"\x1b[35m\x1b[1mGET /a HTTP/1.1\x1b[0m\" 500 -",
            500,
            None,
        ),
        (r#"{"status":200,"duration":31}"#, 200, None),
        (r#"{"grpc.code":"Unavailable","grpc.time_ms":8.2}"#, 503, Some(8)),
        (r#"{"message":"GET /a 500 14ms"}"#, 500, Some(14)),
        ("level=info method=/shop.Cart/Add code=DEADLINE_EXCEEDED took=2s", 504, Some(2_000)),
        ("level=info method=GET path=/a status=404 latency=1m4.5s", 404, Some(64_500)),
        (
            r#"I0304 10:00:01.1 1 httplog.go:1] "HTTP" verb="GET" latency="3ms" resp=200"#,
            200,
            Some(3),
        ),
        (&format!("{clf} 200 512"), 200, None),
        (&format!("{clf} 500 -"), 500, None),
        (
            &format!(
                r#"{clf} 200 503 "-" "Agent 1.234 (x)" 88 0.250 [a-b-80] [] 10.0.0.2:80 5 0.249 502"#
            ),
            200,
            Some(250),
        ),
        (&format!(r#"{clf} 502 5 "-" "curl/8" rt=1.500 urt=1.400"#), 502, Some(1_500)),
        (&format!(r#"{envoy} 503 UH 0 19 7 - "-" "curl/8""#), 503, Some(7)),
        (&format!(r#"{envoy} 200 - via_upstream - "-" 0 135 44 43 "-" "curl/8""#), 200, Some(44)),
        (
            r#"[GIN] 2026/03/04 - 10:00:01 | 500 |   2.1ms |   10.1.2.3 | POST     "/a""#,
            500,
            Some(2),
        ),
        (r#"INFO:     10.1.2.3:5100 - "GET /a HTTP/1.1" 500 Internal Server Error"#, 500, None),
        ("GET /a 304 3.912 ms - 120", 304, Some(4)),
        ("HTTP GET /a responded 500 in 20.1000 ms", 500, Some(20)),
        (
            "DEBUG 1 --- [exec-6] o.s.w.DispatcherServlet : Completed 500 INTERNAL_SERVER_ERROR",
            500,
            None,
        ),
        ("Completed 500 Internal Server Error in 61ms (ActiveRecord: 4.7ms)", 500, Some(61)),
        (
            r#"10.1.2.3:5100 [04/Mar/2026:10:00:01.1] in be/s1 0/0/1/8/9 503 212 - - ---- 1/1/0/0/0 0/0 "GET /a HTTP/1.1""#,
            503,
            Some(9),
        ),
    ] {
        assert_eq!(request(text), (Some(status), millis), "{text}");
    }
}

#[test]
fn another_servers_status_and_other_numbers_are_no_status() {
    for text in [
        r#"{"level":"error","msg":"call failed","upstream_status":500}"#,
        r#"{"level":"error","msg":"call failed","err":"got status=500"}"#,
        r#"{"level":"error","err":{"status":500,"message":"no"}}"#,
        r#"{"level":"warn","msg":"delivery failed","url":"https://a.example/x","status":500}"#,
        r#"{"logger":"http.log.error.log0","request":{"method":"GET","uri":"/a"},"duration":0.25,"status":502}"#,
        r#"{"span.kind":"client","grpc.code":"Internal"}"#,
        r#"INFO:httpx:HTTP Request: GET http://tax/a "HTTP/1.1 500 Internal Server Error""#,
        r#"DEBUG:urllib3:http://tax:80 "GET /a HTTP/1.1" 500 12"#,
        r#"[error] 7#7: *9 connect() failed (111: refused), request: "GET /a HTTP/1.1", host: "a""#,
        "rpc error: code = Unavailable desc = closed",
        "child exited status=137",
        "Completed 500 jobs in 3s",
        "error code=500",
    ] {
        assert_eq!(request(text), (None, None), "{text}");
    }
}

#[test]
fn knows_probes_by_path_and_by_agent() {
    for (text, is_probe) in [
        ("GET /healthz 200 1ms", true),
        ("GET /actuator/health/readiness?full=1 503 1ms", true),
        (r#"a - - [x] "GET / HTTP/1.1" 200 5 "-" "kube-probe/1.34""#, true),
        (r#"{"grpc.service":"grpc.health.v1.Health","grpc.code":"OK"}"#, true),
        ("GET /live/matches 200 1ms", false),
        ("GET /orders 200 1ms", false),
    ] {
        assert_eq!(LineFacts::of(text).is_probe, is_probe, "{text}");
    }
}

#[test]
fn values_make_no_new_template_and_words_do() {
    let template = |text| LineFacts::of(text).template;
    for (one, same, other) in [
        (
            "Mar  4 10:00:01 ERROR job 17 of 'ann lee' failed at /srv/a",
            "Apr 11 11:30:00 ERROR job 9f3c-beef of 'bo' failed at /srv/b/c",
            "Mar  4 10:00:01 ERROR job 17 of 'ann lee' expired at /srv/a",
        ),
        (
            r#"{"msg":"query failed","user":"ann","err":"no table \"carts\""}"#,
            r#"{"msg":"query failed","user":"bo","err":"no table \"old orders\""}"#,
            r#"{"msg":"query failed","user":"ann","err":"too many clients"}"#,
        ),
        (
            r#"E0304 10:00:01.1 1 a.go:5] "Sync failed" pod="a/b""#,
            r#"E0305 11:00:01.1 1 a.go:5] "Sync failed" pod="c/d""#,
            r#"E0304 10:00:01.1 1 a.go:5] "Mount failed" pod="a/b""#,
        ),
    ] {
        assert_eq!(template(one), template(same), "{same}");
        assert_ne!(template(one), template(other), "{other}");
    }
    let route = |text| LineFacts::of(text).route;
    assert_eq!(route("GET /v1/carts/17?a=b 200"), route("GET /v1/carts/9f3c 200"));
    assert_ne!(route("GET /v1/carts 200"), route("POST /v1/carts 200"));
    assert_ne!(route("GET /v1/carts/17 200"), route("GET /v1/export/17 200"));
}

#[test]
fn a_stack_trace_is_one_error() {
    let python =
        "Traceback (most recent call last):\n  File \"a.py\", line 3\n    go()\nKeyError: 'id'";
    let java =
        "java.lang.IllegalStateException: shut\n\tat a.B.c(B.java:8)\nCaused by: a.CException";
    for trace in [python, java] {
        let facts: Vec<_> =
            trace.lines().map(LineFacts::of).filter(|it| !it.is_continuation).collect();
        assert!(matches!(facts[..], [LineFacts { is_error: true, .. }]), "{trace}");
    }
    for (text, is_error) in [
        ("2026/03/04 10:00:01 failed to take a job", true),
        ("WARN retrying: connection refused", true),
        ("INFO the last try failed", false),
        ("batch done: 40 sent, 0 failed", false),
        (r#"{"level":50,"msg":"no"}"#, true),
    ] {
        assert_eq!(LineFacts::of(text).is_error, is_error, "{text}");
    }
}

#[test]
fn the_gist_is_the_message() {
    for (text, gist) in [
        (r#"{"level":"error","msg":"query failed","err":"no \"x\""}"#, r#"query failed: no "x""#),
        ("2026-03-04 10:00:01.5 ERROR 1 --- [main] c.s.Cart : No rate for EUR", "No rate for EUR"),
        ("ERROR:root:no rate", "no rate"),
        ("java.io.IOException: shut", "java.io.IOException: shut"),
    ] {
        assert_eq!(LineFacts::gist(text), gist);
    }
}

#[test]
fn no_mixture_of_pieces_panics() {
    let pieces = [
        "\"",
        "\\",
        "{",
        "}",
        ":",
        "=",
        " ",
        "é",
        "GET",
        "/a",
        "500",
        "status",
        "1m",
        "s",
        "|",
        "HTTP/1.1",
        "from",
        "Completed",
        "1/1/1/1/1",
        "duration",
        "'",
        "1e999",
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    let mut statuses = 0;
    for _ in 0..20_000 {
        let gap = ["", " "][rng.usize(..2)];
        let line: Vec<_> =
            (0..rng.usize(..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        statuses += usize::from(LineFacts::of(&line.join(gap)).status.is_some());
        assert!(LineFacts::gist(&line.join(gap)).len() <= line.join(gap).len() + 2);
    }
    assert!(statuses > 0);
}
