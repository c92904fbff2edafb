//! Inputs that are empty, binary, cut short or mangled.

use std::io::{self, Read};

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;
use crate::parse::buffer::MAX_LINE_BYTES;

#[test]
fn empty_and_binary_files_are_refused() {
    assert!(
        ["", " \r\n\n", "\u{feff}"]
            .iter()
            .all(|text| matches!(found(text).error, Some(Error::Empty)))
    );
    let noise: Vec<u8> =
        (0..4000_u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    assert!(
        [noise, vec![0; 5000]]
            .iter()
            .all(|bytes| matches!(found(bytes).error, Some(Error::Binary)))
    );
    assert!(matches!(found(b"ElfFile\0 and no more").error, Some(Error::Damaged(_))));
}

#[test]
fn a_hole_left_by_a_crash_does_not_make_a_log_binary() {
    let log = [
        b"the last line before the crash\n".as_slice(),
        &[0; 3000],
        b"\nthe first line after it\n",
    ]
    .concat();
    assert_eq!(found(log).texts()[2], "the first line after it");
}

#[test]
fn what_came_before_a_failed_read_is_kept() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
    let found = found_in(
        input(),
        b"$ kubectl get po -A\nNAME READY STATUS RESTARTS AGE\nhalf a".chain(Broken),
    );
    assert!(matches!(found.error, Some(Error::Io(_))));
    assert_eq!((found.lines().len(), found.listed.len()), (3, 0));
}

#[test]
fn an_endless_line_is_cut_and_the_next_is_read() {
    let found =
        found_in(input(), io::repeat(b'a').take(MAX_LINE_BYTES as u64 + 9).chain(&b"\nnext\n"[..]));
    let lengths: Vec<_> = found.lines().iter().map(|line| (line.number, line.text.len())).collect();
    assert_eq!(lengths, [(1, MAX_LINE_BYTES), (2, 4)]);
    assert_eq!(found.skipped, ["1 line cut at 16 MiB, the first at line 1"]);
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn cri_and_docker_lines_survive_any_splitting(lines in prop::collection::vec("[ -~é错]{0,30}", 1..8), size in 1..12_usize) {
        let (mut cri, mut docker) = (Vec::new(), String::new());
        for line in &lines {
            for piece in line.as_bytes().chunks(size) {
                cri.extend([b"2026-01-02T03:04:05Z stdout P ", piece, b"\n"].concat());
            }
            cri.extend(b"2026-01-02T03:04:05Z stdout F \n");
            for piece in format!("{line}\n").chars().collect::<Vec<_>>().chunks(size) {
                let record = serde_json::json!({ "log": String::from_iter(piece), "stream": "stdout", "time": "2026-01-02T03:04:05Z" });
                docker += &format!("{record}\n");
            }
        }
        prop_assert_eq!(&found(cri).texts(), &lines);
        prop_assert_eq!(&found(docker).texts(), &lines);
    }

    #[test]
    fn rejoining_loses_no_text(lines in prop::collection::vec("[a-e ]{76,80}|[a-e ]{0,40}", 1..20)) {
        let letters = |lines: &[String]| lines.concat().replace(' ', "");
        prop_assert_eq!(letters(&found(lines.join("\n")).texts()), letters(&lines));
    }

    #[test]
    fn utf16_reads_the_same_in_pieces_of_any_size(text in "start of it\n[a-z错😀]{1,4}\n", size in 4..9_usize) {
        let bytes: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        let found = found_in(Input { follow: true, ..input() }, Trickle(&bytes, size));
        prop_assert_eq!(found.texts().join("\n") + "\n", text);
    }

    #[test]
    fn a_written_time_reads_back(seconds in 1_000_000_000..4_000_000_000_i64, form in prop::sample::select(&["%FT%T%:z", "%a, %d %b %Y %T %z", "%Y/%-m/%-d %T", "[%a %b %e %T %Y]", "{\"ts\":%s}"][..])) {
        let time = Time::from_second(seconds).unwrap();
        prop_assert_eq!(found(format!("{} up", time.strftime(form))).lines()[0].time, Some(time));
    }

    #[test]
    fn a_pod_row_reads_back(name in "[a-w]{1,9}-[0-9]", ready in 0..9_u32, restarts in 0..999_u32, status in "(Init:)?[A-Z][a-z]{3,9}", gap in " {1,4}|\t", ago in "( \\(5m ago\\))?") {
        let row = [name.as_str(), &format!("{ready}/9"), &status, &format!("{restarts}{ago}"), "2d"].join(&gap);
        prop_assert_eq!(found(row).row(&format!("pod/{name}")), format!("{ready}/9 {status} {restarts}"));
    }

    #[test]
    fn a_json_list_gives_each_item_whatever_its_strings_hold(notes in prop::collection::vec(r#"[\\"{}\[\], a\n]{0,12}"#, 0..6)) {
        let item = |(index, note)| serde_json::json!({ "metadata": { "name": format!("p{index}"), "annotations": { "note": note } } });
        let list = serde_json::json!({ "kind": "PodList", "items": notes.iter().enumerate().map(item).collect::<Vec<_>>() });
        for text in [list.to_string(), serde_saphyr::to_string(&list).unwrap()] {
            let read: Vec<_> = found(&text).objects.values().map(|pod| pod.meta.annotations["note"].clone()).collect();
            prop_assert_eq!(&read, &notes, "{}", text);
        }
    }

    #[test]
    fn a_mangled_sample_is_read_or_refused_and_its_blocks_are_sound(which: Index, start: Index, edits in prop::collection::vec((any::<Index>(), any::<u8>()), 0..12)) {
        let events = [super::windows::exports(), vec![super::evtx::file()]].concat();
        let samples = [sample!("session.txt"), sample!("lab-get.txt"), sample!("lab-describe.txt"), sample!("lab-events.txt"), sample!("lab-dump-json.txt"), sample!("lab-dump-yaml.txt"), sample!("lab-k9s.txt"), sample!("minikube.txt")];
        let samples: Vec<&[u8]> = samples.iter().map(|text| text.as_bytes()).chain(events.iter().map(Vec::as_slice)).collect();
        let mut bytes = which.get(&samples).to_vec();
        bytes.truncate(start.index(bytes.len().min(20_000)) + 1);
        for (place, byte) in edits {
            *place.get_mut(&mut bytes) = byte;
        }
        for block in found(bytes).blocks {
            prop_assert_eq!(block.lines().count(), block.line_count as usize);
        }
    }
}
