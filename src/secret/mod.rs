//! Finds passwords, tokens and keys in text. `docs/redaction.md` lists the forms.
//!
//! The time is linear in the text's length. Each finder moves forward only: it looks at a bounded
//! stretch to decide whether a value is a secret, and goes on from the end of one that is.

mod commands;
mod decode;
mod known;
mod lines;
mod looks;
mod named;
mod names;
mod pairs;
mod positions;
#[cfg(test)]
mod tests;
mod tokens;
mod urls;
mod value;

use std::ops::Range;

pub use known::Known;
pub use lines::Scanner;
pub use named::is_secret_setting;
use regex::Regex;
pub use value::Value;

/// A plain word, so that a URL or a command around it keeps its shape.
pub const REDACTED: &str = "REDACTED";

/// How many bytes a finder reads, in either direction, before it decides.
const LOOK: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub range: Range<usize>,
    /// False if it may well be a word or an object's name, as in `secret=registry`.
    pub is_certain: bool,
}

impl Secret {
    pub fn certain(range: Range<usize>) -> Self {
        Self { range, is_certain: true }
    }

    fn moved(self, by: usize) -> Self {
        Self { range: self.range.start + by..self.range.end + by, ..self }
    }
}

/// In order, and not overlapping.
pub fn find(text: &str) -> Vec<Secret> {
    Scanner::default().scan(text, &Known::default())
}

pub fn redact(text: &str) -> String {
    replace(text, &find(text), REDACTED)
}

pub fn replace(text: &str, secrets: &[Secret], with: &str) -> String {
    let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
    for Secret { range, .. } in secrets {
        out.extend([&text[copied..range.start], with]);
        copied = range.end;
    }
    out + &text[copied..]
}

/// What `part` of `text` holds of `secrets`, and would not give away as secret if it stood alone:
/// a password whose key is outside the part, say. The ranges count from the part's start.
pub fn exposed(text: &str, secrets: &[Secret], part: Range<usize>) -> Vec<Secret> {
    let mut inside = within(secrets, part.clone());
    if !inside.is_empty() {
        let alone = find(&text[part]);
        inside.retain(|Secret { range, .. }| {
            let next = alone.get(alone.partition_point(|it| it.range.end < range.end));
            next.is_none_or(|it| it.range.start > range.start)
        });
    }
    inside
}

/// The pieces of `secrets` that lie in `part`, counted from its start.
pub fn within(secrets: &[Secret], part: Range<usize>) -> Vec<Secret> {
    let from = secrets.partition_point(|it| it.range.end <= part.start);
    let clipped = |it: &Secret| Secret {
        range: it.range.start.max(part.start) - part.start..it.range.end.min(part.end) - part.start,
        ..*it
    };
    secrets[from..].iter().take_while(|it| it.range.start < part.end).map(clipped).collect()
}

fn merged(mut found: Vec<Secret>) -> Vec<Secret> {
    found.retain(|secret| !secret.range.is_empty());
    found.sort_by_key(|secret| secret.range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.range.start <= earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(later.range.end);
            earlier.is_certain |= later.is_certain;
        }
        overlaps
    });
    found
}

/// Plain strings compile in a fraction of a millisecond, which patterns would not.
fn any_of(words: impl IntoIterator<Item = impl AsRef<str>>) -> Regex {
    let words: Vec<_> = words.into_iter().map(|word| regex::escape(word.as_ref())).collect();
    Regex::new(&words.join("|")).expect("escaped words are a valid pattern")
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(LOOK)]
}

fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(LOOK))..]
}

/// The start of `text`, for as long as `is_part` holds.
fn run(text: &str, is_part: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !is_part(c)).unwrap_or(text.len())]
}

/// The end of `text`, for as long as `is_part` holds.
fn run_back(text: &str, is_part: impl Fn(char) -> bool) -> &str {
    &text[text.trim_end_matches(is_part).len()..]
}

/// Where `part`, which is a slice of `text`, lies in it.
pub fn range_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Whether a list of words with spaces between them has this one, in any case.
fn lists(words: &str, word: &str) -> bool {
    let (words, word) = (words.as_bytes(), word.as_bytes());
    let Some(first) = word.first().filter(|_| !word.contains(&b' ')) else { return false };
    let is_at = |start: usize| {
        let end = start + word.len();
        (start == 0 || words[start - 1] == b' ')
            && words.get(end).is_none_or(|&next| next == b' ')
            && words.get(start..end).is_some_and(|listed| listed.eq_ignore_ascii_case(word))
    };
    memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), words).any(is_at)
}

/// `text.find(part)`, which is many times slower than `contains` at saying that there is none.
fn position(text: &str, part: &str) -> Option<usize> {
    text.contains(part).then(|| text.find(part))?
}
