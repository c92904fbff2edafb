use std::path::Path;

use super::*;

fn of_container() -> Input {
    Input {
        origin: Some(crate::parse::log::container("orchard", "press-0", "mill", Run::Current)),
        ..input()
    }
}

#[test]
fn cri_fragments_are_joined_for_each_channel_even_inside_a_character() {
    let log = b"2026-01-02T03:04:05.1Z stdout P caf\xc3\n2026-01-02T03:04:05.2Z stderr F warning\n\
        2026-01-02T03:04:05.3Z stdout F \xa9 open\n2026-01-02T05:04:06+02:00 stdout F\n2026-01-02T03:04:07Z stdout P last words\n";
    let found = found_in(of_container(), &log[..]);
    assert_eq!(found.texts(), ["warning", "café open", "", "last words"]);
    assert_eq!(heading(&found.lines()[2]), "2026-01-02T03:04:06Z - -");
}

#[test]
fn docker_json_is_unescaped_and_joined() {
    let log = r#"{"log":"say \"a","stream":"stdout","time":"2026-01-02T03:04:05Z"}
{"log":"b\" \u001b[31mred\u001b[0m\r\n","stream":"stdout","time":"2026-01-02T03:04:06Z"}"#;
    assert_eq!(found(log).texts(), ["say \"ab\" red"]);
}

#[test]
fn a_large_log_stays_in_its_file_but_for_the_blocks_that_need_work() {
    let line = "2026-01-02T03:04:05.123456789Z stdout F pressed 40 apples in 3 ms\n";
    let log = format!(
        "\u{feff}{}2026-01-02T03:04:06Z stdout P a\n{}",
        line.repeat(9000),
        line.repeat(9000)
    );
    let found =
        found_in(Input { path: Some(Path::new("0.log").into()), ..input() }, log.as_bytes());
    let stored: Vec<_> =
        found.blocks.iter().filter_map(|block| Some((block, block.stored.as_ref()?))).collect();
    assert!(stored.len() >= 4 && stored.len() < found.blocks.len());
    assert!(
        stored
            .iter()
            .all(|(block, span)| log.as_bytes()[span.offset as usize..].starts_with(&block.bytes))
    );
    let lines = found.lines();
    assert_eq!((lines.len(), lines[17_999].number), (18_000, 18_001));
    assert_eq!(lines[9000].text, "apressed 40 apples in 3 ms");
}

#[test]
fn a_long_plain_log_is_not_rewritten_but_a_session_after_one_is_still_read() {
    let log = "GET /apples 200 in 3 ms\n".repeat(20_000);
    let in_file = Input { path: Some(Path::new("a.log").into()), ..input() };
    for input in [in_file.clone(), Input { follow: true, ..in_file }] {
        let blocks = found_in(input, Trickle(log.as_bytes(), 60_000)).blocks;
        assert!(
            blocks
                .iter()
                .all(|block| block.stored.is_some() && block.bytes.len() <= LogBlock::TARGET_BYTES)
        );
        assert_eq!(blocks.iter().map(|block| block.line_count).sum::<u32>(), 20_000);
    }
    assert_eq!(found(log[..48_000].to_owned() + sample!("session.txt")).objects.len(), 3);
}

#[test]
fn each_form_of_line_gives_its_time_host_and_unit() {
    for (line, expected) in [
        ("Jan 02 03:04:05 w-1 kubelet[7]: up", "2026-01-02T03:04:05Z? w-1 kubelet"),
        ("Jan  2 03:04:05.250000 w-1 kernel: up", "2026-01-02T03:04:05.25Z? w-1 kernel"),
        ("1月 02 03:04:05 w-1 containerd: up", "2026-01-02T03:04:05Z? w-1 containerd"),
        (
            "Ιαν 02 03:04:05 w-1 kubelet[7]: I0102 03:04:05.0 7 a.go:1] up",
            "2026-01-02T03:04:05Z? w-1 kubelet",
        ),
        (
            r#"Jul 02 03:04:05 w-1 k3s[7]: time="2021-07-02T03:04:05Z" msg=up"#,
            "2021-07-02T03:04:05Z? w-1 k3s",
        ),
        ("2026-01-02T03:04:05+0100 w-1 systemd[1]: up", "2026-01-02T02:04:05Z w-1 systemd"),
        ("2026-01-02T03:04:05.5+01:00 w-1 kernel: up", "2026-01-02T02:04:05.5Z w-1 kernel"),
        ("[   12.345678] eth0: up", "- - kernel"),
        ("[Fri Jan  2 03:04:05 2026] eth0: up", "2026-01-02T03:04:05Z? - kernel"),
        ("W0102 03:04:05.000007       1 a.go:1] up", "2026-01-02T03:04:05.000007Z? - -"),
        (r#"{"level":"info","ts":1767323045.5,"msg":"up"}"#, "2026-01-02T03:04:05.5Z - -"),
        (r#"{"ts":1767323045500.0,"msg":"up"}"#, "2026-01-02T03:04:05.5Z - -"),
        (r#"level=info ts=2026-01-02T03:04:05Z msg=up"#, "2026-01-02T03:04:05Z - -"),
        ("2026-01-02T03:04:05Z INFO mill: up", "2026-01-02T03:04:05Z - -"),
        ("[INFO] 2026-01-02 03:04:05,250 up", "2026-01-02T03:04:05.25Z? - -"),
        ("expires 2036-01-02T03:04:05Z", "- - -"),
    ] {
        let lines = found(line).lines();
        assert_eq!((heading(&lines[0]).as_str(), lines[0].text.as_str()), (expected, line));
    }
}

#[test]
fn kubectl_timestamps_are_an_envelope() {
    let lines =
        found_in(of_container(), &b"2026-01-02T03:04:05.000000001Z panic: no apples\n"[..]).lines();
    assert_eq!(lines[0].text, "panic: no apples");
    assert_eq!(heading(&lines[0]), "2026-01-02T03:04:05.000000001Z - -");
}

#[test]
fn journal_json_gives_its_message_in_any_of_its_types() {
    let entry = |message| {
        format!(
            r#"{{"__REALTIME_TIMESTAMP":"1767323045000000","_HOSTNAME":"w-1","SYSLOG_IDENTIFIER":"kubelet","PRIORITY":"3","MESSAGE":{message}}}"#
        )
    };
    let lines =
        found([r#""a \"b\"""#, "[104,105]", r#"["x","y"]"#, "null"].map(entry).join("\n")).lines();
    assert_eq!(
        lines[..3].iter().map(|line| &line.text).collect::<Vec<_>>(),
        ["a \"b\"", "hi", "x y"]
    );
    assert_eq!(heading(&lines[0]), "2026-01-02T03:04:05Z w-1 kubelet");
    assert_eq!((lines[0].level(), lines[3].is_notice), (Some(Level::Error), true));
    let pretty =
        entry(r#""up""#).replace(",\"", ",\n\t\"").replace('{', "{\n\t").replace('}', "\n}\n");
    assert_eq!(found(pretty.repeat(2)).texts(), ["up", "up"]);
}

#[test]
fn systemctl_status_keeps_its_head_and_lends_its_year_to_the_lines() {
    let text = "● kubelet.service - kubelet\n     Active: failed (Result: exit-code) since Thu 2023-11-02 23:38:04 UTC; 1min ago\n\n\
        Nov 02 23:38:04 w-1 systemd[1]: kubelet.service: Failed with result 'exit-code'.\n";
    let lines = found(text).lines();
    assert_eq!(lines.len(), 4);
    assert_eq!(heading(&lines[3]), "2023-11-02T23:38:04Z? w-1 systemd");
}

#[test]
fn prefixed_lines_go_to_their_containers() {
    let kubectl = found(
        "$ kubectl logs -n orchard -l app=press --prefix\n[pod/press-0/mill] a\n[pod/press-1/mill] b\n[pod/press-0/mill] c\n",
    );
    assert_eq!(kubectl.texts_of("pod/orchard/press-0/mill"), ["a", "c"]);
    let stern = found(
        "\x1b[32morchard\x1b[0m press-0 mill a\norchard press-1 mill b\norchard press-0 mill  c\n",
    );
    assert_eq!(stern.texts_of("pod/orchard/press-0/mill"), ["a", " c"]);
    assert_eq!(found("+ etcd-cp › etcd\netcd-cp etcd a\n").texts_of("pod/etcd-cp/etcd"), ["a"]);
    let json = r#"{"message":"a","nodeName":"w-1","namespace":"orchard","podName":"press-0","containerName":"mill"}"#;
    assert_eq!(found(json).texts_of("pod/orchard/press-0/mill"), ["a"]);
    assert_eq!(found("press-0 is down\npress-1 was fine\n").texts_of("in").len(), 2);
}

#[test]
fn a_legacy_encoding_far_into_a_log_is_decoded() {
    let mut log = "plain line\n".repeat(60_000).into_bytes();
    log.extend(encoding_rs::GBK.encode("错误：无法连接到数据库服务器，请检查网络配置\n").0.iter());
    assert_eq!(
        found_in(of_container(), &log[..]).texts().pop().unwrap(),
        "错误：无法连接到数据库服务器，请检查网络配置"
    );
}

#[test]
fn a_stray_byte_changes_no_line_but_its_own() {
    for input in [input(), of_container()] {
        let log =
            ["满了\n".as_bytes(), b"cut \xe6\xbb\xa1\xe6\xbb\n", "größer\n".as_bytes()].concat();
        let texts = found_in(input, &log[..]).texts();
        assert!(
            texts[0] == "满了" && texts[1] == "cut 满\u{fffd}" && texts[2] == "größer",
            "{texts:?}"
        );
    }
}

#[test]
fn a_containers_log_in_unmarked_utf16_is_read() {
    let log: Vec<u8> = "no room\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(found_in(of_container(), &log[..]).texts(), ["no room"]);
}

#[test]
fn a_named_encoding_settles_a_doubtful_one() {
    let mut input = input();
    input.settings.encoding = Some(encoding_rs::KOI8_R);
    assert_eq!(found_in(input, &*encoding_rs::KOI8_R.encode("да").0).texts(), ["да"]);
}

#[test]
fn a_followed_line_is_reported_before_the_next_is_asked_for() {
    struct Stall<'a>(&'a [u8]);
    impl std::io::Read for Stall<'_> {
        fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
            assert!(!self.0.is_empty(), "it would wait here");
            self.0.read(out)
        }
    }
    for (input, line) in [
        (input(), "up\n"),
        (input(), "{\"msg\":\"up\"}\n"),
        (input(), "# up\n"),
        (of_container(), "up\n"),
    ] {
        let mut blocks = 0;
        let mut stop = |_| {
            blocks += 1;
            ControlFlow::Break(())
        };
        read(Input { follow: true, ..input }, Stall(line.as_bytes()), &mut stop).unwrap();
        assert_eq!(blocks, 1);
    }
}
