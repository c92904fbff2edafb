//! The score on the staged incidents of `tests/corpus` may only rise.

use std::{fs, path::Path, process::Command};

use crate::binary::PROGRAM;

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus");

/// Whether exactly the listed cases are wrong, and what the scorer printed.
fn score(bundles: &Path, known_misses: &Path) -> (bool, String) {
    // An empty home keeps the developer's own settings and signatures out of the score.
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new("python3");
    command.arg("-B").arg(Path::new(CORPUS).join("score.py")).arg(PROGRAM).arg(bundles);
    command.arg("--known-misses").arg(known_misses).env("XDG_CONFIG_HOME", home.path());
    let output = command.output().expect("the scorer needs python3");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), printed)
}

#[test]
fn only_the_known_misses_are_wrong() {
    let corpus = Path::new(CORPUS);
    let (passed, printed) = score(&corpus.join("bundles"), &corpus.join("known-misses.txt"));
    assert!(passed, "{printed}");
}

#[test]
fn a_new_miss_fails_and_so_does_a_listed_case_that_is_right() {
    let folder = tempfile::tempdir().unwrap();
    let (bundles, known_misses) = (folder.path(), folder.path().join("known-misses.txt"));
    let saved = Path::new(CORPUS).join("bundles");
    let label = fs::read_to_string(saved.join("request-too-large.json")).unwrap();
    let mislabel = label.replace("/worker", "/bystander");
    for (name, label) in [("labelled", label), ("mislabelled", mislabel)] {
        let bundle = bundles.join(format!("{name}.tar.xz"));
        fs::copy(saved.join("request-too-large.tar.xz"), bundle).unwrap();
        fs::write(bundles.join(format!("{name}.json")), label).unwrap();
    }

    fs::write(&known_misses, "labelled\n").unwrap();
    let (passed, printed) = score(bundles, &known_misses);
    assert!(!passed, "{printed}");
    assert!(printed.contains("\nmislabelled is wrong"), "{printed}");
    assert!(printed.contains("\nlabelled is not a miss"), "{printed}");
}

#[test]
fn each_script_has_its_bundle_and_label() {
    let corpus = Path::new(CORPUS);
    for script in fs::read_dir(corpus.join("scripts")).unwrap() {
        let path = corpus.join("bundles").join(script.unwrap().file_name());
        for saved in [path.with_extension("tar.xz"), path.with_extension("json")] {
            assert!(saved.exists(), "{} is missing: stage its script", saved.display());
        }
    }
}
