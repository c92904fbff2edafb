//! A pasted session gives the same findings however it was saved.

use crate::{binary::Home, findings::Scan};

const SESSION: &str = include_str!("../samples/session.txt");

fn findings(content: &[u8]) -> Vec<String> {
    let home = Home::new();
    home.write("pasted.txt", content);
    let scan = Scan::of(&home, &["pasted.txt"]);
    scan.findings
        .iter()
        .map(|it| format!("{} {} {} {:?}", it.key, it.role, it.state, it.objects))
        .collect()
}

fn each_line(change: impl Fn(&str) -> String) -> Vec<u8> {
    SESSION.lines().map(|line| change(line) + "\n").collect::<String>().into()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn wrapped(line: &str, width: usize) -> String {
    let characters: Vec<_> = line.chars().collect();
    characters.chunks(width).map(String::from_iter).collect::<Vec<_>>().join("\n")
}

fn curly(line: &str) -> String {
    let mut quotes = ['“', '”'].into_iter().cycle();
    line.chars().map(|c| if c == '"' { quotes.next().unwrap() } else { c }).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_findings() {
    let clean = findings(SESSION.as_bytes());
    assert!(
        clean.iter().any(|it| it.starts_with("coredns-loop@")) && clean.len() >= 4,
        "{clean:#?}"
    );
    let variants: [(&str, Vec<u8>); _] = [
        ("CRLF", SESSION.replace('\n', "\r\n").into()),
        ("CR", SESSION.replace('\n', "\r").into()),
        ("BOM", format!("\u{feff}{SESSION}").into()),
        ("UTF-16LE", utf16(&format!("\u{feff}{SESSION}"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(&format!("\u{feff}{SESSION}"), u16::to_be_bytes)),
        ("UTF-16BE without a mark", utf16(SESSION, u16::to_be_bytes)),
        ("UTF-16LE without a mark", utf16(SESSION, u16::to_le_bytes)),
        ("a stray byte", [&b"caf\xe9 \xff\n"[..], &each_line(curly)[..]].concat()),
        ("GBK", encoding_rs::GBK.encode(SESSION).0.into()),
        ("lost spacing", each_line(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))),
        ("indented", each_line(|line| format!("    {line}"))),
        ("blank lines", each_line(|line| format!("{line}\n"))),
        ("no-break spaces", SESSION.replace("  ", " \u{a0}").into()),
        ("curly quotes", each_line(curly)),
        (
            "colours",
            each_line(|line| format!("\x1b[32m{}\x1b[0m", line.replace(": ", "\x1b[1m: "))),
        ),
        ("wrapped at 80", each_line(|line| wrapped(line, 80))),
        ("wrapped at 113", each_line(|line| wrapped(line, 113))),
        (
            "fences",
            each_line(|line| {
                if line.is_ascii() { line.into() } else { format!("```\n{line}\n```console") }
            }),
        ),
        ("localized months", SESSION.replace("Oct ", "10月 ").into()),
    ];
    for (name, content) in variants {
        assert_eq!(findings(&content), clean, "{name}");
    }
}

#[test]
fn a_guessed_time_is_marked_until_the_zone_is_given() {
    let home = Home::new();
    home.write("app.log", "2025-03-04 13:06:07 FATAL: sorry, too many clients already\n");
    let evidence = |more: &[&str]| {
        let scan = home.run(&[&["scan", "--format", "json", "app.log"], more].concat()).json();
        let line = &scan["findings"][0]["evidence"][0];
        (line["time"].as_str().map(str::to_owned), line["time_guessed"] == true)
    };
    assert_eq!(evidence(&[]), (Some("2025-03-04T13:06:07Z".into()), true));
    assert_eq!(evidence(&["--timezone", "+08:00"]), (Some("2025-03-04T05:06:07Z".into()), false));
}

#[test]
fn an_encoding_can_be_named() {
    let home = Home::new();
    home.write("pasted.txt", utf16(SESSION, u16::to_be_bytes));
    let named = Scan::of(&home, &["pasted.txt", "--encoding", "utf-16be"]);
    assert_eq!(named.findings.len(), findings(SESSION.as_bytes()).len());
}
