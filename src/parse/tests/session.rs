use super::*;

const COREDNS: &str = "pod/kube-system/coredns-7c5d9f6b48-m2xqk";
const TABLE: &str = "NAME READY STATUS RESTARTS AGE\npress-0 0/1 Error 1 5m\n";

#[test]
fn a_session_gives_pods_logs_and_events_and_keeps_every_line() {
    let text = sample!("session.txt");
    let found = found(text);
    assert_eq!((found.objects.len(), found.row(COREDNS).as_str()), (3, "0/1 CrashLoopBackOff 7"));
    assert_eq!(found.texts_of(COREDNS).len(), 4);
    assert_eq!(found.listed, [Listing { kind: Kind::Pod, namespace: None }]);
    assert!(
        found
            .events
            .iter()
            .all(|event| event.about == Some(ObjectRef::pod("orchard", "press-6f7d8c9b5-tz4wn")))
    );
    assert_eq!(found.events[2].last.unwrap().to_string(), "2025-10-14T09:28:01Z");
    assert_eq!(found.now.unwrap().to_string(), "2025-10-14T09:30:01Z");
    let mut lines = found.lines();
    lines.sort_by_key(|line| line.number);
    assert!(lines.iter().map(|line| (line.text.as_str(), line.number)).eq(text.lines().zip(1..)));
}

#[test]
fn a_description_that_lost_its_first_letters_is_still_an_object() {
    let text = "Name:  press-0\nNamespace:  orchard\nNode:  worker-1/10.0.0.4\nStatus:  Running\n\
                Containers:\n  app:\n    Image:  press:1\n";
    for lost in 0..4 {
        let names: Vec<_> = found(&text[lost..]).objects.into_keys().collect();
        assert_eq!(names, ["pod/orchard/press-0"], "{lost}");
    }
}

#[test]
fn a_session_that_trickles_in_gives_the_same_objects() {
    for text in [sample!("session.txt"), sample!("lab-get.txt"), sample!("lab-describe.txt")] {
        let (piped, whole) = (
            found_in(Input { follow: true, ..input() }, Trickle(text.as_bytes(), 90)),
            found(text),
        );
        assert_eq!((piped.ids(), &piped.listed), (whole.ids(), &whole.listed));
        let about = |found: &Found| {
            found.events.iter().map(|event| event.about.clone()).collect::<Vec<_>>()
        };
        assert_eq!(about(&piped), about(&whole));
    }
}

#[test]
fn kubectl_names_the_container_and_its_own_errors_are_not_the_pods() {
    let found = found(
        "$ kubectl logs deploy/press\nFound 2 pods, using pod/press-0\nDefaulted container \"mill\" out of: mill, sieve\nup\n\
        $ kubectl logs press-1 -p\nError from server (BadRequest): previous terminated container not found\n$ kubectl logs <pod>\nwho knows\n",
    );
    assert_eq!(found.texts_of("pod/press-0/mill"), ["up"]);
    assert_eq!(found.texts_of("in").len(), 7);
}

#[test]
fn an_error_of_kubectl_s_within_a_log_is_the_pod_s() {
    let log = ["applying", "Error from server (NotFound): no such barrel", "giving up"];
    let found = found(format!("$ kubectl logs press-0 -n orchard\n{}\n", log.join("\n")));
    assert_eq!(found.texts_of("pod/orchard/press-0"), log);
}

#[test]
fn sightings_of_one_pod_merge() {
    let watched = found(format!(
        "$ kubectl get po -w\n{TABLE}press-0 0/1 CrashLoopBackOff 2 (3s ago) 6m\n$ kubectl logs press-0\nup\n\
        $ kubectl describe po press-0\nName: press-0\nNamespace: orchard\n...\nLast State: Terminated\nReason: OOMKilled\nExit Code: 137\n"
    ));
    assert_eq!(watched.ids(), ["pod/orchard/press-0"]);
    assert_eq!(watched.row("pod/orchard/press-0"), "0/1 CrashLoopBackOff 2");
    assert_eq!(
        watched.get("pod/orchard/press-0").pod().unwrap().status.container_statuses[0]
            .last_exit()
            .unwrap()
            .exit_code,
        137
    );
    assert_eq!(watched.texts_of("pod/orchard/press-0"), ["up"]);
}

#[test]
fn only_a_whole_unfiltered_table_is_a_complete_list() {
    let listed = |text: String| found(text).listed.len();
    assert_eq!(listed(format!("$ kubectl -n orchard get po\n{TABLE}Any ideas?\n")), 1);
    assert_eq!(
        listed("$ kubectl -n orchard get svc\nNo resources found in orchard namespace.\n".into()),
        1
    );
    assert_eq!(listed(format!("$ kubectl -n orchard get po\n{TABLE}...\n")), 0);
    assert_eq!(listed(format!("$ kubectl -n orchard get po | head\n{TABLE}")), 0);
    assert_eq!(listed(format!("$ kubectl get po\n{TABLE}")), 0);
    assert_eq!(listed("$ kubectl -n orchard get po\nUnable to connect to the server\n".into()), 0);
}

#[test]
fn advice_is_not_an_observation() {
    let advice = "You should see:\nNAME READY STATUS RESTARTS AGE\npress-xxxxx 1/1 Running 0 9s\n\
        kubectl apply -f - <<EOF\napiVersion: v1\nkind: Service\nmetadata:\n  name: press\nEOF\n";
    assert_eq!(found(format!("{TABLE}{advice}")).ids(), ["pod/press-0"]);
}

#[track_caller]
fn assert_same_lines(wrapped: &[u8], text: &str, width: usize) {
    let (rejoined, lines) = (found(wrapped).texts(), found(text).texts());
    rejoined.iter().zip(&lines).for_each(|(rejoined, line)| assert_eq!(rejoined, line, "{width}"));
    assert_eq!(rejoined.len(), lines.len());
}

#[test]
fn lines_wrapped_at_a_column_or_at_spaces_come_back_whole() {
    let text: String =
        sample!("session.txt").split_inclusive('\n').filter(|line| line.is_ascii()).collect();
    for width in [72, 80, 100, 120, 137] {
        let at_column = text
            .lines()
            .flat_map(|line| line.as_bytes().chunks(width))
            .collect::<Vec<_>>()
            .join(&b'\n');
        assert_same_lines(&at_column, &text, width);
        let mut at_spaces = String::new();
        for line in flattened(&text).lines() {
            let mut used = 0;
            for word in line.split(' ') {
                let gap = if used == 0 {
                    ""
                } else if used + 1 + word.len() > width {
                    "\n"
                } else {
                    " "
                };
                used = if gap == " " { used + 1 } else { 0 } + word.len();
                at_spaces.extend([gap, word]);
            }
            at_spaces.push('\n');
        }
        assert_same_lines(at_spaces.as_bytes(), &flattened(&text), width);
    }
}

#[test]
fn a_single_wrapped_message_comes_back_whole() {
    let line = "E0102 03:04:05.000001 1 a.go:1] the press stopped because the cellar would not take one more barrel of cider before the end of the week";
    for (head, tail) in
        [line.split_at(80), line.split_at(120), line.split_at(line.find("of cider").unwrap())]
    {
        assert_eq!(found(format!("{head}\n{tail}\n")).texts(), [line]);
    }
    let row = found("3m   Warning   Evicted   pod/press-0\n      The node was low on memory.\n");
    assert_eq!(row.events[0].message, "The node was low on memory.");
}

#[test]
fn a_message_that_yaml_folded_comes_back_whole() {
    for (text, lines) in [
        (
            "  - message: 'the press has stopped:\n      no cellar takes\n      more cider'\n    reason: Full\n",
            &[
                "  - message: 'the press has stopped: no cellar takes more cider'",
                "    reason: Full",
            ][..],
        ),
        (
            "message: no more\n  cider\nfailureMessage: no more\n  perry\n",
            &["message: no more cider", "failureMessage: no more perry"],
        ),
        ("message: |- # a log\n  one\n  two\n", &["message: |- # a log", "  one", "  two"]),
        ("error: no cider\n  at press.js:4\n", &["error: no cider", "  at press.js:4"]),
    ] {
        assert_eq!(found(text).texts(), lines);
    }
}

#[test]
fn a_backslash_that_marks_a_break_goes() {
    let line = r#"E0102 03:04:05.000001 1 a.go:1] "Press failed" err="the cellar would not take one more barrel of \"cider\" before the end of the week, and so the whole harvest is waiting in the yard""#;
    for width in [59, 79, 99] {
        let pieces: Vec<_> = line.as_bytes().chunks(width).collect();
        assert_eq!(found(pieces.join(&b"\\\n"[..])).texts(), [line], "{width}");
    }
    let in_manual = line.replace("err=", "\\\n    err=").replace("before", "\\\n    before");
    assert_eq!(found(in_manual).texts(), [line]);
    let typed = found("$ kubectl logs press-0 \\\n    -n orchard\nup\n");
    assert_eq!(typed.texts_of("pod/orchard/press-0"), ["up"]);
}

#[test]
fn a_backslash_of_the_text_stays() {
    let line = format!(
        r#"E0102 03:04:05.000001 1 a.go:1] the press found no {} \"cider\""#,
        "x".repeat(27)
    );
    let (head, tail) = line.split_at(80);
    assert!(head.ends_with('\\'));
    assert_eq!(found(format!("{head}\n{tail}\n")).texts(), [line.as_str()]);
    for text in ["cannot list the folder C:\\press\\\nretrying\n", " /\\ / __ _ \\ \\\n( ( ) ) )\n"]
    {
        assert_eq!(found(text).texts(), text.lines().collect::<Vec<_>>());
    }
}

#[test]
fn a_word_longer_than_a_line_does_not_hide_the_width() {
    let pieces = [
        "E0102 03:04:05.000001 1 a.go:1] the press has stopped, as it cannot read",
        "/var/lib/orchard/cellars/north/barrels/0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f/label.yaml:",
        "the file is not there, and none of the other cellars has a copy, says",
        "[cellarman] who looked twice",
    ];
    assert_eq!(found(pieces.join("\n")).texts(), [pieces.join(" ")]);
}

#[test]
fn text_that_was_never_wrapped_is_left_alone() {
    let repeated = format!(
        "E0102 03:04:05.000001 1 a.go:1] {}\nmodprobe: no such module\n",
        "flush failed ".repeat(5)
    )
    .repeat(3);
    let frame = |offset| {
        format!(
            "    /home/miller/src/orchard.test/press/internal/cellar/barrel.go:71 +0x{offset}\nmain.fill(0x1, 0x2)\n"
        )
    };
    let trace = ["1af", "2bc", "3de"].map(frame).concat();
    // Annotations are left out of the text's lines.
    let described = sample!("lab-describe.txt").replace("Annotations:", "Other Notes:");
    for text in [&repeated, &trace, sample!("lab-get.txt"), &described, &flattened(&described)] {
        assert_eq!(found(text).lines().len(), text.lines().count());
    }
}
