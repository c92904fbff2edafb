//! The library's parser, which reads all of the language.

use serde_json::Value as Json;

pub fn parse(yaml: &str) -> Result<Json, String> {
    // `y` and `no` are names more often than they are booleans.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| error.to_string())
}
