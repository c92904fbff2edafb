//! Bundles, pipes and recordings, built here and opened by the real binary.

mod archives;
mod bad_input;
pub mod build;
mod clock;
mod collectors;
mod follow;
mod identity;
mod layouts;
mod logs;
mod node;
mod node_configs;
mod properties;
mod recording;
mod report;

use serde_json::Value;

use crate::binary::Home;

/// What `scan` made of a bundle.
struct Scan(Value);

impl Scan {
    #[track_caller]
    fn of(home: &Home, path: &str) -> Scan {
        Scan(home.run(&["scan", path, "--format", "json"]).json())
    }

    #[track_caller]
    fn finding(&self, id: &str) -> &Value {
        let mut findings = self.0["findings"].as_array().unwrap().iter();
        findings
            .find(|finding| finding["id"] == id)
            .unwrap_or_else(|| panic!("no {id} in {:#}", self.0))
    }

    fn lines(&self) -> u64 {
        self.0["coverage"]["lines"].as_u64().unwrap()
    }

    /// Each as `source: reason`.
    fn skipped(&self) -> Vec<String> {
        let line = |it: &Value| {
            format!("{}: {}", it["source"].as_str().unwrap(), it["reason"].as_str().unwrap())
        };
        self.0["coverage"]["skipped"].as_array().unwrap().iter().map(line).collect()
    }

    #[track_caller]
    fn assert_skipped(&self, source: &str, reason: &str) {
        let skipped = self.skipped();
        assert!(
            skipped.iter().any(|it| it.contains(source) && it.contains(reason)),
            "{skipped:#?}"
        );
    }
}

/// The lines that `klaxon logs` prints, which must succeed.
#[track_caller]
fn logs(home: &Home, arguments: &[&str]) -> Vec<String> {
    let ran = home.run(&[&["logs"], arguments].concat());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.stdout.lines().map(str::to_owned).collect()
}
