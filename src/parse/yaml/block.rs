//! Block mappings and sequences, written straight to JSON.
//!
//! `None` always means that the document is left to the library. That covers comments, anchors,
//! tags, flow collections that aren't empty, folded scalars, `?` keys and keys that aren't strings.

use std::ops::Range;

use super::{lines::Lines, scalar};

/// A little under the library's limit.
const MAX_DEPTH: usize = 60;
/// YAML allows a key 1,024 characters.
const MAX_KEY_BYTES: usize = 1_000;
/// A key that is out of order is compared with each one before it.
const MAX_UNSORTED_KEYS: usize = 1_000;

pub fn to_json(yaml: &str) -> Option<Vec<u8>> {
    if yaml.contains('\r') {
        // YAML reads both line endings alike. A lone `\r` is a third, which `Lines` declines.
        return convert(&yaml.replace("\r\n", "\n"));
    }
    convert(yaml)
}

fn convert(yaml: &str) -> Option<Vec<u8>> {
    let json = Vec::with_capacity(yaml.len());
    let mut converter = Converter { lines: Lines::new(yaml)?, json, keys: Vec::new() };
    (converter.lines.column == 1).then_some(())?;
    converter.mapping(0)?;
    // A line that no collection took was indented wrongly.
    (converter.lines.column == 0).then_some(converter.json)
}

struct Converter<'a> {
    lines: Lines<'a>,
    json: Vec<u8>,
    /// Where the keys of the open mappings are in `json`, since a repeated key is an error.
    keys: Vec<Range<usize>>,
}

impl Converter<'_> {
    fn mapping(&mut self, depth: usize) -> Option<()> {
        (depth < MAX_DEPTH).then_some(())?;
        let (column, first_key) = (self.lines.column, self.keys.len());
        let mut greatest = 0..0;
        self.json.push(b'{');
        while self.lines.column == column {
            let start = self.json.len();
            self.key()?;
            let key = start..self.json.len();
            let text = |range: &Range<usize>| &self.json[range.clone()];
            let earlier = &self.keys[first_key..];
            if text(&key) > text(&greatest) {
                greatest = key.clone();
            } else if earlier.len() > MAX_UNSORTED_KEYS
                || earlier.iter().any(|other| text(other) == text(&key))
            {
                return None;
            }
            self.keys.push(key);
            self.json.push(b':');
            self.value(column, depth)?;
            self.json.push(b',');
        }
        self.keys.truncate(first_key);
        self.close(b'}')
    }

    /// Leaves what follows the colon as the line's text.
    fn key(&mut self) -> Option<()> {
        let text = self.lines.text;
        let length = key_length(text).filter(|&length| length < MAX_KEY_BYTES)?;
        scalar::key(&text[..length], &mut self.json)?;
        self.lines.text = text[length + 1..].trim_start_matches(' ');
        Some(())
    }

    /// The value of a key that stands in this column.
    fn value(&mut self, column: usize, depth: usize) -> Option<()> {
        if !self.lines.text.is_empty() {
            return scalar::value(&mut self.lines, column, &mut self.json);
        }
        self.lines.advance()?;
        if self.lines.column >= column && self.lines.text.starts_with("- ") {
            self.sequence(depth + 1)
        } else if self.lines.column > column {
            self.mapping(depth + 1)
        } else {
            self.json.extend_from_slice(b"null");
            Some(())
        }
    }

    fn sequence(&mut self, depth: usize) -> Option<()> {
        (depth < MAX_DEPTH).then_some(())?;
        let column = self.lines.column;
        self.json.push(b'[');
        while self.lines.column == column && self.lines.take_dash() {
            if self.lines.text.starts_with("- ") {
                self.sequence(depth + 1)?;
            } else if key_length(self.lines.text).is_some() {
                self.mapping(depth + 1)?;
            } else {
                scalar::value(&mut self.lines, column, &mut self.json)?;
            }
            self.json.push(b',');
        }
        self.close(b']')
    }

    /// The bracket takes the place of the last comma. No block collection is empty.
    fn close(&mut self, bracket: u8) -> Option<()> {
        *self.json.last_mut()? = bracket;
        Some(())
    }
}

/// Where the colon after a key is, if the text begins with one.
fn key_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let ends_key =
        |&at: &usize| bytes[at] == b':' && bytes.get(at + 1).is_none_or(|&it| it == b' ');
    match bytes.first()? {
        b'"' | b'\'' => scalar::quoted_length(text).filter(|&at| at < bytes.len() && ends_key(&at)),
        _ => (0..bytes.len()).find(ends_key),
    }
}
