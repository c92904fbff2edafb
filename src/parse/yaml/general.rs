//! The library's parser, which reads all of the language.

use serde_json::Value as Json;
use serde_saphyr::DuplicateKeyPolicy;

/// troubleshoot writes this over addresses and secrets, with no regard for the syntax.
const REDACTED: &str = "***HIDDEN***";

pub fn parse(yaml: &str) -> Result<Json, String> {
    read(yaml, DuplicateKeyPolicy::Error).or_else(|error| match yaml.contains(REDACTED) {
        // A value that starts with `*` reads as an alias, and two hidden keys are the same.
        true => read(&yaml.replace(REDACTED, "<hidden>"), DuplicateKeyPolicy::FirstWins),
        false => Err(error),
    })
}

fn read(yaml: &str, policy: DuplicateKeyPolicy) -> Result<Json, String> {
    // `y` and `no` are names more often than they are booleans.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false, duplicate_keys: policy };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| error.to_string())
}
