//! Secrets that were seen with their names, so that they can be told where they stand without.

use std::collections::HashSet;

use super::{
    Secret,
    looks::{is_placeholder, is_random},
    merged, range_of, tail,
    value::{Context, Value},
};

/// Quoting and escaping change a secret's punctuation, so it is known by the pieces in between.
#[derive(Clone, Default)]
pub struct Known {
    /// These are secret wherever they stand.
    unmistakable: HashSet<String>,
    /// A password may be `postgres`, so these count only at the start of a whole value.
    ordinary: HashSet<String>,
}

impl Known {
    pub fn learn(&mut self, secret: &str) {
        for line in secret.lines().filter(|line| !is_placeholder(line)) {
            self.ordinary.extend(pieces(line).next().map(str::to_owned));
            self.learn_unmistakable(line);
        }
    }

    /// Whether a whole value begins as a known secret does.
    pub fn has(&self, value: &str) -> bool {
        pieces(value).next().is_some_and(|piece| self.ordinary.contains(piece))
    }

    /// In order and not overlapping.
    pub fn secrets_in(&self, text: &str) -> Vec<Secret> {
        let mut found = Vec::new();
        self.find(text, &mut found);
        merged(found)
    }

    pub(super) fn learn_unmistakable(&mut self, secret: &str) {
        self.unmistakable.extend(pieces(secret).filter(|it| is_random(it, 8)).map(str::to_owned));
    }

    pub(super) fn find(&self, text: &str, found: &mut Vec<Secret>) {
        if self.unmistakable.is_empty() && self.ordinary.is_empty() {
            return;
        }
        let mut taken_to = 0;
        for piece in pieces(text) {
            let range = range_of(text, piece);
            if range.start >= taken_to
                && self.ordinary.contains(piece)
                && let Some(value) = whole_value(text, range.start)
            {
                taken_to = range_of(text, value).end;
                found.push(Secret::certain(range_of(text, value)));
            } else if self.unmistakable.contains(piece) {
                found.push(Secret::certain(range));
            }
        }
    }
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| {
        c.is_ascii_alphanumeric()
            || matches!(c, '_' | '-' | '+' | '.' | '~' | '!' | '#' | '$' | '%' | '*' | '^')
    };
    let pieces = text.split(move |c| !is_part(c)).map(|piece| piece.trim_end_matches('.'));
    pieces.filter(|piece| !piece.is_empty())
}

/// The value that begins at `start`, if it is a `value` field, a list's item or a line of a diff.
fn whole_value(text: &str, start: usize) -> Option<&str> {
    let before = tail(&text[..start]).rsplit('\n').next()?;
    let unquoted = before.trim_end_matches(['"', '\'', '\\']);
    let is_field = unquoted.trim_end_matches([' ', ':', '"', '\\']).ends_with("value");
    let is_item =
        unquoted.contains(['-', '+']) && unquoted.trim_matches([' ', '-', '+']).is_empty();
    match before.len() - unquoted.len() {
        _ if !is_field && !is_item => None,
        0 => text[start..].lines().next(),
        quote => Some(Value::read(&text[start - quote..], Context::Plain).text),
    }
}
