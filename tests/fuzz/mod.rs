//! A seeded mutation fuzzer for the parsers. `cargo test` runs a few rounds. For a real run:
//!
//! ```sh
//! FUZZ_ROUNDS=200000 FUZZ_SEED=2 cargo test --test offline fuzz
//! ```
//!
//! An input that fails is saved, and its path is printed.

use std::{env, fs, ops::ControlFlow, panic, path::Path};

use kubeklaxon::for_tests::{Observation, parse};

/// The formats that have no file under tests/samples.
const SEEDS: &[&str] = &[
    "2026-01-02T03:04:05.1Z stdout P caf\n2026-01-02T03:04:05.2+02:00 stderr F:x é\n",
    "{\"log\":\"a\\n\",\"stream\":\"stdout\",\"time\":\"2026-01-02T03:04:05Z\"}\n",
    "{\"__REALTIME_TIMESTAMP\":\"1767323045000000\",\"MESSAGE\":[104,105],\"PRIORITY\":\"3\"}\n",
    "[pod/press-0/mill] time=\"2026-01-02T03:04:05Z\" msg=a\n+ press-0 › mill\npress-0 mill {\"ts\":1767323045.5,\"msg\":\"b\"}\n",
    "[   12.345678] up\n[Fri Jan  2 03:04:05 2026] up\n10月 02 03:04:05 w-1 kubelet[7]: E1002 03:04:05.1 7 a.go:1] \"a\" b=\"c\"\n",
    "Error\t3/14/2025 1:05:00 PM\trke2\t1\tNone\t\"rke2 1\n\na\n\nb:\n\nc \"\"d\"\"\n\"\n错误 2025/3/14 下午 1:05:00 rke2 1 无 e\n",
    "TimeCreated Id Message\n3/14/2025 1:05:00 PM 1 a\n     b\nIndex : 1\nTimeWritten : 3/14/2025 1:05:00 PM\nMessage : c\n     d\n",
    "Level,Date and Time,Source,Event ID,Task Category\nError,14.03.2025 13:05:00,rke2,1,None,\"a\nb\"\n",
    "[{\"Id\":1,\"Level\":2,\"ProviderName\":\"rke2\",\"TimeCreated\":\"\\/Date(1741957501000)\\/\",\"Message\":\"a\"}]",
    "<Event><System><Provider Name='a'/><TimeCreated SystemTime='2025-03-14T13:05:00Z'/></System><EventData><Data>&amp;</Data></EventData></Event>",
    "$ kubectl get secret a -o yaml\napiVersion: v1\ndata:\n  a: YQ==\nkind: Secret\nmetadata:\n  name: a\n{\"data\":{\"a\":\"b\"},\"kind\":\"Secret\"}\n",
    "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc]\nSystemdCgroup = true\ncgroupDriver: systemd\nnameserver ::1\nca Mar 04, 2025 05:06 UTC 1d\n",
    r#"{"data":{"resultType":"streams","result":[{"stream":{"pod":"a-0"},"values":[["1767323045000000000","{\"log\":\"é\",\"stream\":\"stdout\"}"]]}]}}"#,
    r#"[{"jsonPayload":{"message":"a"},"resource":{"labels":{"pod_name":"a-0"}},"timestamp":"2026-01-02T03:04:05Z"},[{"field":"@message","value":"b"}]]"#,
    "@timestamp,labels,jsonPayload.a.b,message\n\"Jan 2, 2026 @ 03:04:05.000\",\"{pod=\"\"a-0\"\"}\",c,\"d\né\"\n",
    "Common labels: {\"pod\":\"a-0\"}\n1767323045000\t2026-01-02T03:04:05Z\ta\n2026-01-02T03:04:05Z {b=\"é\\\"\"} c\nk.containers.a-0_b_c-d.log: [1767323045.5, {\"log\":\"e\"}]\n",
];

const INSERTIONS: &[&str] = &[
    "\n",
    " ",
    "  ",
    "\t",
    "\r",
    "\"",
    "\\",
    ":",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "/",
    "-",
    "- ",
    "=",
    ",",
    "0",
    "99",
    "4294967295",
    "99999999999999999999",
    "é",
    "错",
    "\u{3000}",
    "😀",
    "\x1b[",
    "\0",
    "```\n",
    "$ kubectl describe po a\n",
    "$ kubectl logs a\n",
    "Name: a\n",
    "items:\n",
    "<none>",
    "> ",
];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % limit
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Up to a few thousand bytes, from the start of a file or of one of its parts.
    fn excerpt(&mut self, corpus: &[Vec<u8>]) -> Vec<u8> {
        let file = self.pick(corpus);
        let from = self.below(file.len()) * self.below(4).min(1);
        let is_start = |pair: &[u8]| pair[0] == b'\n' && b"${a=".contains(&pair[1]);
        let start = file[..from].windows(2).rposition(is_start).map_or(0, |at| at + 1);
        file[start..file.len().min(start + 200 + self.below(3000))].to_vec()
    }

    fn mutate(&mut self, bytes: &mut Vec<u8>, corpus: &[Vec<u8>]) {
        let start = self.below(bytes.len() + 1);
        let (replaced, with) = match self.below(8) {
            0 => (1, vec![self.below(256) as u8]),
            1 => (self.below(8), Vec::new()),
            2 => (self.below(200), Vec::new()),
            3 => (0, self.excerpt(corpus).into_iter().take(300).collect()),
            _ => (self.below(2), self.pick(INSERTIONS).as_bytes().to_vec()),
        };
        bytes.splice(start..bytes.len().min(start + replaced), with);
    }
}

/// Whatever the input, reading must end without a panic, and every block must be sound.
fn target(bytes: &[u8], follow: bool) {
    let input =
        parse::Input { follow, path: Some(Path::new("in").into()), ..parse::Input::named("in") };
    let mut check = |observation| {
        if let Observation::Log(block) = observation {
            assert!(block.bytes.ends_with(b"\n"));
            assert!(
                block
                    .stored
                    .as_ref()
                    .is_none_or(|span| bytes[span.offset as usize..].starts_with(&block.bytes))
            );
            let lines = block.lines().map(|line| parse::pretty(&line.text)).collect::<Vec<_>>();
            assert_eq!(lines.len(), block.line_count as usize);
        }
        ControlFlow::Continue(())
    };
    drop(parse::read(input, bytes, &mut check));
}

#[test]
fn mutated_inputs_are_read_or_refused() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let samples =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")).unwrap();
    let mut corpus: Vec<_> =
        samples.filter_map(|entry| fs::read(entry.unwrap().path()).ok()).collect();
    corpus.sort();
    corpus.extend(SEEDS.iter().map(|seed| seed.as_bytes().to_vec()));
    let mut random = Random(setting("FUZZ_SEED", 1));
    let mut failures = Vec::new();
    for round in 0..setting("FUZZ_ROUNDS", 500) {
        let mut bytes = random.excerpt(&corpus);
        (0..=random.below(12)).for_each(|_| random.mutate(&mut bytes, &corpus));
        if panic::catch_unwind(|| target(&bytes, round % 4 == 0)).is_err() {
            failures.push(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{round}")));
            fs::write(&failures[failures.len() - 1], bytes).unwrap();
        }
        if failures.len() >= 20 {
            break;
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
