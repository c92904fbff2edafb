//! What the user typed to search or filter by.

use std::ops::Range;

use regex::{Regex, RegexBuilder, bytes};

/// Matches as a regex and as plain text, so that `[FATAL]` and `a|b` both do what was meant.
/// Case counts only if there is a capital. A leading `!` turns a filter around.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub typed: String,
    regex: Regex,
    /// Rules out a whole block of raw records. An anchor would mean something else there.
    in_records: Option<bytes::Regex>,
    is_inverted: bool,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.typed == other.typed
    }
}

impl Pattern {
    /// `None` if there is nothing to look for.
    pub fn search(typed: &str) -> Option<Self> {
        Self::build(typed, typed, false)
    }

    pub fn filter(typed: &str) -> Option<Self> {
        let rest = typed.strip_prefix('!');
        Self::build(typed, rest.unwrap_or(typed), rest.is_some())
    }

    fn build(typed: &str, text: &str, is_inverted: bool) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let literal = regex::escape(text);
        let source = match literal == text || is_log_marker(text) || Regex::new(text).is_err() {
            true => literal,
            false => format!("{literal}|(?:{text})"),
        };
        let any_case = !text.contains(char::is_uppercase);
        let regex = RegexBuilder::new(&source).case_insensitive(any_case).build().ok()?;
        let is_anchored =
            regex_syntax::parse(&source).is_ok_and(|it| !it.properties().look_set().is_empty());
        let in_records = (!is_inverted && !is_anchored)
            .then(|| bytes::RegexBuilder::new(&source).case_insensitive(any_case).build().ok());
        Some(Self { typed: typed.into(), regex, in_records: in_records.flatten(), is_inverted })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text) != self.is_inverted
    }

    /// For a row of several fields.
    pub fn matches_any<'a>(&self, fields: impl IntoIterator<Item = &'a str>) -> bool {
        fields.into_iter().any(|field| self.regex.is_match(field)) != self.is_inverted
    }

    /// `false` only if no line that is a plain part of these bytes can match.
    pub fn may_match(&self, records: &[u8]) -> bool {
        self.in_records.as_ref().is_none_or(|regex| regex.is_match(records))
    }

    pub fn first_hit(&self, text: &str) -> Option<usize> {
        self.regex.find(text).filter(|_| !self.is_inverted).map(|hit| hit.start())
    }

    pub fn hits(&self, text: &str) -> Vec<Range<usize>> {
        let hits = self.regex.find_iter(text).map(|hit| hit.range());
        hits.filter(|hit| !self.is_inverted && !hit.is_empty()).take(64).collect()
    }
}

/// `[ERROR]` is a valid regex, which no one means: it would match any line with an E.
fn is_log_marker(text: &str) -> bool {
    let inside = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    inside.is_some_and(|(word, _)| word.len() > 3 && word.chars().all(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_regexes_and_plain_text_alike() {
        for (typed, text, expected) in [
            ("time(out|d out)", "read TIMEOUT", true),
            ("Timeout", "read timeout", false),
            ("run(", "at run(Main.java)", true),
            ("f(x)", "in f(x)", true),
            ("[ERROR]", "[INFO] Ready", false),
            ("[ERROR]", "[ERROR] no", true),
            ("!health", "GET /healthz", false),
            ("!health", "GET /cart", true),
        ] {
            assert_eq!(Pattern::filter(typed).unwrap().matches(text), expected, "{typed} {text}");
        }
    }

    #[test]
    fn an_anchored_pattern_never_rules_out_a_block() {
        let records = b"2026-03-01T08:00:00Z stdout F ready\n";
        assert!(Pattern::search("^ready$").unwrap().may_match(records));
        assert!(!Pattern::search("failed").unwrap().may_match(records));
    }
}
