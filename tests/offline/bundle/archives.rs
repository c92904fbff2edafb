//! Every form of packing gives what the plain folder gives.

use serde_json::json;

use super::{Scan, build::*, logs};
use crate::binary::Home;

const JOURNAL: &[u8] = include_bytes!("../../samples/system.journal.xz");

fn incident() -> Files {
    let log = "pods/kube-system_coredns-a_u1/coredns/0.log";
    Files::default()
        .with(log, cri(3, "F", "half") + &cri(4, "F", LOOP))
        .with(&format!("{log}.20260301-080002"), cri(2, "P", "second "))
        .with(&format!("{log}.20260301-080001.gz"), gzip(cri(1, "F", "first")))
}

#[test]
fn every_form_opens_whatever_it_is_called() {
    let (home, files) = (Home::new(), incident());
    files.write(&home, "folder");
    let forms = [
        ("tar", files.tar()),
        ("tar-gz", gzip(files.tar())),
        ("tar-zst", zstd(files.tar())),
        ("tar-xz", xz(files.tar())),
        ("tar-bz2", bzip2(files.tar())),
        ("txz-in-tbz", bzip2(Files::default().with("inner", xz(files.tar())).tar())),
        ("zip", files.zip()),
        ("zip-gz", gzip(files.zip())),
        ("tgz-in-zip", Files::default().with("inner", gzip(files.tar())).zip()),
        ("zip-in-tar", Files::default().with("inner", files.zip()).tar()),
        ("tar-in-tar", Files::default().with("inner", files.tar()).tar()),
        ("twice", files.clone().with("again.tgz", gzip(files.tar())).zip()),
    ];
    let expected = ["first", "second half", LOOP];
    assert_eq!(logs(&home, &["--raw", "folder"]), expected);
    for (name, bytes) in forms {
        home.write(name, &bytes);
        assert_eq!(logs(&home, &["--raw", name]), expected, "{name}");
        let scan = Scan(home.run_with_input(&["scan", "-", "--format", "json"], &bytes).json());
        assert_eq!(scan.finding("coredns-loop")["count"], 1, "{name}");
        assert_eq!((scan.lines(), scan.skipped()), (3, Vec::new()), "{name}");
    }
    assert_eq!(home.path().join("tmp").read_dir().unwrap().count(), 0, "nothing is left behind");
}

#[test]
fn lines_are_read_back_from_their_place_in_a_plain_tar() {
    let (home, text) = (Home::new(), filler(30_000));
    home.write("plain.tar", Files::default().with("a.log", "before\n").with("b.log", &text).tar());
    assert_eq!(logs(&home, &["--raw", "plain.tar"]).join("\n") + "\n", format!("before\n{text}"));
}

#[test]
fn a_member_too_large_to_put_aside_is_read_as_it_passes() {
    let (home, line) = (Home::new(), format!("{}\n", "steady ".repeat(1_000)));
    let mut files = incident();
    files.0.insert(
        1,
        ("pods/kube-system_coredns-a_u1/coredns/huge".into(), line.repeat(5_000).into_bytes()),
    );
    home.write("big.tar.zst", zstd(files.tar()));
    let scan = Scan::of(&home, "big.tar.zst");
    assert_eq!((scan.lines(), scan.skipped()), (5_003, Vec::new()));
    assert_eq!(scan.finding("coredns-loop")["count"], 1);
}

#[test]
fn a_truncated_archive_gives_what_it_has_and_says_so() {
    let (home, files) = (Home::new(), incident().with("z.log", filler(40_000)));
    for (name, bytes) in [
        ("tar", files.tar()),
        ("tgz", gzip(files.tar())),
        ("zst", zstd(files.tar())),
        ("txz", xz(files.tar())),
        ("tbz", bzip2(files.tar())),
        ("zip", files.zip()),
    ] {
        home.write(name, &bytes[..bytes.len() * 3 / 4]);
        let scan = Scan::of(&home, name);
        scan.finding("coredns-loop");
        scan.assert_skipped(name, "truncated");
        assert!((10_000..40_000).contains(&scan.lines()), "{name}: {}", scan.lines());
    }
}

#[test]
fn a_tar_cut_between_two_members_is_truncated_too() {
    let (home, tar) = (Home::new(), incident().tar());
    home.write("cut.tar", &tar[..1024]);
    Scan::of(&home, "cut.tar").assert_skipped("cut.tar", "truncated");
}

#[test]
fn a_damaged_header_costs_only_its_own_member() {
    let home = Home::new();
    let mut tar = Files::default()
        .with("a.log", "one\n")
        .with("b.log", "two\n")
        .with("c.log", "three\n")
        .tar();
    tar[1024..1536].fill(b'?');
    for (name, bytes) in [("tgz", gzip(&tar)), ("tar", tar)] {
        home.write(name, bytes);
        assert_eq!(logs(&home, &["--raw", name]), ["one", "three"], "{name}");
        Scan::of(&home, name).assert_skipped(name, "header is damaged");
    }
}

#[test]
fn damaged_and_unknown_members_are_listed_and_the_rest_opens() {
    let (home, mut broken) = (Home::new(), gzip(filler(500)));
    broken[40..200].fill(0xff);
    let files = incident()
        .with("old.log.gz", broken)
        .with("core", [0, 1, 2, 0xff].repeat(500))
        .with("x.lz4", b"\x04\x22\x4d\x18\0");
    home.write("mixed.zip", files.zip());
    let scan = Scan::of(&home, "mixed.zip");
    scan.finding("coredns-loop");
    scan.assert_skipped("mixed.zip/old.log.gz", "damaged");
    scan.assert_skipped("mixed.zip/core", "binary");
    scan.assert_skipped("mixed.zip/x.lz4", "lz4 -d");
}

#[test]
fn a_wrong_checksum_is_reported() {
    let (home, mut bytes) = (Home::new(), gzip(incident().tar()));
    let checksum = bytes.len() - 8;
    bytes[checksum] ^= 1;
    home.write("flipped.tgz", bytes);
    Scan::of(&home, "flipped.tgz").assert_skipped("flipped.tgz", "damaged");
}

#[test]
fn every_stream_of_a_compressed_file_is_read() {
    let home = Home::new();
    home.write("xz", [xz("one\n"), vec![0; 4], xz(""), xz("two\n")].concat());
    home.write("bz2", [bzip2(""), bzip2("one\n"), bzip2("two\n")].concat());
    for name in ["xz", "bz2"] {
        assert_eq!(logs(&home, &["--raw", name]), ["one", "two"], "{name}");
    }
    home.write("text", "BZh9 is how this line begins\n");
    assert_eq!(logs(&home, &["--raw", "text"]), ["BZh9 is how this line begins"]);
}

#[test]
fn a_file_cut_before_its_first_line_is_refused_as_truncated() {
    let home = Home::new();
    for (name, bytes) in [("xz", xz(filler(100))), ("bz2", bzip2(filler(100)))] {
        home.write(name, &bytes[..20]);
        let ran = home.run(&["scan", name]);
        assert!(ran.code == Some(2) && ran.stderr.contains("it is truncated"), "{ran:?}");
    }
}

#[test]
fn an_xz_file_that_asks_for_a_huge_dictionary_is_refused() {
    let (home, mut bytes) = (Home::new(), xz("one\n"));
    // The block's header is bytes 12 to 19 and their checksum. 40 stands for 4 GiB.
    bytes[16] = 40;
    let mut checksum = flate2::Crc::new();
    checksum.update(&bytes[12..20]);
    bytes[20..24].copy_from_slice(&checksum.sum().to_le_bytes());
    home.write("greedy.xz", bytes);
    let ran = home.run(&["scan", "greedy.xz"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("256 MiB of memory"), "{ran:?}");
}

#[test]
fn a_binary_journal_is_its_nodes_log() {
    let home = Home::new();
    home.write(
        "node.tar",
        Files::default().with("var/log/journal/0a/system.journal", JOURNAL).tar(),
    );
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
