//! Takes Secrets' values and private keys out of text before anything keeps it.

use super::log::record::{Record, is_fence};

const HIDDEN: &str = "<hidden>";

pub fn hide(records: &mut [Record]) {
    let names_secret = records.iter().any(|record| record.text.contains("Secret"));
    let mut index = 0;
    while index < records.len() {
        let text = records[index].text.trim();
        let (key, value) = entry(text);
        let values = if text.starts_with("-----BEGIN") && text.ends_with("PRIVATE KEY-----") {
            let is_body = |record: &&Record| {
                let text = record.text.trim();
                !text.contains(' ') && !is_fence(text)
            };
            records[index + 1..].iter().take_while(is_body).count()
        } else if matches!(key, "data" | "stringData")
            && names_secret
            && is_of_secret(records, index)
        {
            let is_inline = !matches!(value, "" | "{");
            let count = block_length(records, index);
            if is_inline {
                hide_value(&mut records[index].text);
            }
            count
        } else {
            if key == "client-key-data" || key == "token" && value.starts_with("eyJ") {
                hide_value(&mut records[index].text);
            }
            hide_in_json(&mut records[index].text);
            0
        };
        records[index + 1..][..values].iter_mut().for_each(|record| hide_value(&mut record.text));
        index += 1 + values;
    }
}

/// The key and value of a line of YAML or JSON.
fn entry(text: &str) -> (&str, &str) {
    let (key, value) = text.split_once(':').unwrap_or_default();
    (key.trim_matches([' ', '\t', '"', '-', '>']), value.trim_matches([' ', '"', '\'', ',']))
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start_matches([' ', '\t', '-']).len()
}

/// Looks for the `kind` beside a `data`: after it, as kubectl prints it, or else before it.
fn is_of_secret(records: &[Record], data: usize) -> bool {
    let depth = indent(&records[data].text);
    let kind = |record: &Record| {
        let (key, value) = entry(&record.text);
        (key == "kind" && indent(&record.text) <= depth).then(|| value.starts_with("Secret"))
    };
    let is_same_object = |record: &&Record| {
        let is_start = entry(&record.text).0 == "apiVersion" && indent(&record.text) <= depth;
        !is_start && !record.text.starts_with("---")
    };
    let after = records[data..].iter().take(5000).take_while(is_same_object).find_map(kind);
    after.or_else(|| records[..data].iter().rev().take(500).find_map(kind)).unwrap_or(false)
}

/// The lines under a key, even if their indentation was lost.
fn block_length(records: &[Record], key: usize) -> usize {
    let depth = indent(&records[key].text);
    let body = &records[key + 1..];
    let is_indented = body
        .iter()
        .find(|record| !record.text.trim().is_empty())
        .is_some_and(|record| indent(&record.text) > depth);
    let is_inside = |record: &&Record| {
        let (text, key) = (record.text.trim(), entry(&record.text).0);
        let is_sibling =
            ["kind", "metadata", "type", "apiVersion", "immutable", "data", "stringData"]
                .contains(&key);
        let is_one_word = !if key.is_empty() { text } else { key }.contains(' ');
        let is_flat_entry =
            !is_indented && is_one_word && !is_sibling && !text.starts_with(['}', '`']);
        text.is_empty() || text != "---" && (indent(&record.text) > depth || is_flat_entry)
    };
    body.iter().take_while(is_inside).count()
}

/// Keeps the line's key, if it has one, and keeps JSON valid.
fn hide_value(text: &mut String) {
    let start = text.len() - text.trim_start().len();
    let is_key = |(key, _): &(&str, &str)| !key.trim().contains(' ');
    *text = match text.split_once(": ").filter(is_key) {
        _ if start == text.len() => return,
        Some((key, value)) if key.ends_with('"') => {
            format!("{key}: \"{HIDDEN}\"{}", if value.trim_end().ends_with(',') { "," } else { "" })
        }
        Some((key, value)) if !value.starts_with(['|', '>']) => format!("{key}: {HIDDEN}"),
        Some(_) => return,
        None => format!("{}{HIDDEN}", &text[..start]),
    };
}

/// A Secret on one line, as in kubectl's copy of the applied manifest.
fn hide_in_json(text: &mut String) {
    if !text.contains("\"Secret")
        || !(text.contains("\"kind\":\"Secret") || text.contains("kind\\\":\\\"Secret"))
    {
        return;
    }
    for key in ["\"data\":{", "\"stringData\":{", "\"data\\\":{", "\"stringData\\\":{"] {
        let mut from = 0;
        while let Some(found) = text[from..].find(key) {
            from += found + key.len();
            let ends = ["\"},", "\"}}"].iter().filter_map(|end| text[from..].find(end)).min();
            text.replace_range(from..ends.map_or(text.len(), |end| from + end + 1), "");
        }
    }
}
