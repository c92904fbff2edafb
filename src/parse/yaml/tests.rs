use fastrand::Rng;
use serde_json::Value as Json;

use super::*;

/// Each form that Go's emitter writes.
const EMITTED: &str = r#"apiVersion: v1
data:
  "8080": web
  empty: ""
  folded: a long message that the emitter
    broke at a space - twice

    - and kept a line break
  indented: |2
      two spaces first
    none here
  kept: |+
    text

  quoted: 'it''s: "quoted"
    over two lines

    '
  script: |-
    if [ "$1" = a\b ]; then # no comment
      exit 1

    fi
  tabs: "a\tb \"c\" \x1B[0m caf\u00E9 \U0001F525 long\
    \ line \\
    end"
  whole: |
    naïve 错误
kind: ConfigMap
metadata:
  creationTimestamp: null
  generation: 12
  managedFields:
  - fieldsV1:
      .: {}
      k:{"type":"Ready"}:
        f:status: {}
    manager: kubelet
  uid: 0b1e5a52-77c1-4e0e-9d3a-5f2f6a1c9e10
spec:
  args:
  - --level=2
  - -v
  - |
    echo hello
  - - 10.0.0.1
    - 500m
  - 'a: b'
  none:
  paused: false
  ports:
      - port: 80
        weight: -0.5
  volumes: []
"#;

/// What gives YAML its structure, and scalars on the edge between two types.
const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n ",
    "\n  ",
    "\n   ",
    "\n    ",
    "\n\n",
    " ",
    "  ",
    "\t",
    "\r\n",
    "\r",
    ":",
    ": ",
    ":\n",
    "-",
    "- ",
    "? ",
    "#",
    " #",
    "'",
    "''",
    "\"",
    "\\",
    "\\\n",
    "|",
    "|-",
    "|+",
    "|1",
    "|2-",
    ">",
    "{}",
    "[]",
    "{",
    "]",
    ",",
    "&a ",
    "*a",
    "!",
    "%",
    "@",
    "<<",
    "---",
    "...",
    "a",
    "kind",
    "é",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{feff}",
    "\u{7f}",
    "~",
    "null",
    "Null",
    "true",
    "TRUE",
    "no",
    "0",
    "7",
    "010",
    "1_0",
    "0x1f",
    "0o7",
    "0b1",
    "1e3",
    "e",
    ".",
    "+",
    ".inf",
    ".NaN",
    "inf",
    "1e999",
    "99999999999999999999",
    "\\x41",
    "\\ud83d",
    "\\0",
];

/// True if the converter took it.
fn agrees(yaml: &str) -> bool {
    let Some(json) = block::to_json(yaml) else { return false };
    // Comparing text also compares the order of keys.
    let tidy = |json: &[u8]| serde_json::from_slice::<Json>(json).expect(yaml).to_string();
    let parsed = parse(yaml).map(|json| tidy(json.to_string().as_bytes()));
    assert_eq!(Ok(tidy(&json)), parsed, "{yaml:?}");
    true
}

fn pieces(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(0..=most)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

/// One entry of the sample, or a few, with some stretches replaced.
fn mangled(rng: &mut Rng) -> String {
    let lines: Vec<_> = EMITTED.split_inclusive('\n').collect();
    let first = rng.usize(..lines.len());
    let mut yaml = lines[first..lines.len().min(first + rng.usize(1..9))].concat();
    if yaml.starts_with(' ') {
        yaml.insert_str(0, "top:\n");
    }
    for _ in 0..rng.usize(1..3) {
        let start = yaml.floor_char_boundary(rng.usize(..yaml.len().max(1)));
        let end = yaml.floor_char_boundary(start + rng.usize(..3));
        yaml.replace_range(start..end, &pieces(rng, 2));
    }
    yaml
}

fn assembled(rng: &mut Rng) -> String {
    let (open, close) = [
        ("a: ", ""),
        ("a:\n- ", ""),
        ("a:\n  - b: ", ""),
        ("a: 1\n", ": 2"),
        ("a: x", ""),
        ("a: '", "'"),
        ("a: \"", "\""),
        ("a: |\n  x", ""),
        ("a:\n- |2+\n  ", "\nb: 1"),
        ("a:\n  b: |1", ""),
    ][rng.usize(..10)];
    format!("{open}{}{close}\n", pieces(rng, 4))
}

#[test]
fn what_the_emitter_writes_is_converted_without_the_library() {
    assert!(agrees(EMITTED));
    assert!(agrees(&EMITTED.replace('\n', "\r\n")));
    assert!(agrees("a: |\n  one\ttab\n"));
}

#[test]
fn whatever_is_converted_is_what_the_library_reads() {
    let (mut rng, cases) = (Rng::with_seed(1), 20_000);
    for make in [mangled, assembled] {
        let taken = (0..cases).filter(|_| agrees(&make(&mut rng))).count();
        assert!(taken > cases / 5, "only {taken} documents were compared");
    }
}

#[test]
fn the_rest_of_the_language_and_every_fault_go_to_the_library() {
    let json = |yaml: &str| to_json(yaml.as_bytes()).map(|json| String::from_utf8(json).unwrap());
    assert_eq!(json("a: &x [1] # note\nb: *x\n").unwrap(), r#"{"a":[1],"b":[1]}"#);
    let deep: String = (0..5_000).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    for faulty in ["b: 1\na: 2\n\"b\": 3\n", "a:\n    b: 1\n  c: 2\n", "a: b: c\n", &deep] {
        assert!(json(faulty).is_err(), "{faulty:.40}");
    }
}
