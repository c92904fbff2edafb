//! Which lines of a manifest that could not be read are still worth matching.

use crate::parse::{table, time::Stamp};

/// What is under these keys was written by a person or is a schema, and reports nothing.
const DECLARING_KEYS: &[&str] = &["metadata", "spec", "data", "openAPIV3Schema"];

/// For each line, whether it is inside such a block. If the indentation was lost, none is.
pub fn declared_lines(texts: &[&str]) -> Vec<bool> {
    let indent = |text: &str| text.len() - text.trim_start_matches([' ', '-']).len();
    let mut block: Option<usize> = None;
    let is_declared = |text: &&str| {
        let is_report =
            || table::is_event_line(text) || Stamp::leading(text.trim_start()).is_some();
        if block.is_some_and(|depth| text.trim().is_empty() || indent(text) > depth && !is_report())
        {
            return true;
        }
        let key = text[indent(text)..].trim_end().trim_end_matches([' ', '{']).strip_suffix(':');
        block =
            key.filter(|key| DECLARING_KEYS.contains(&key.trim_matches('"'))).map(|_| indent(text));
        false
    };
    texts.iter().map(is_declared).collect()
}
