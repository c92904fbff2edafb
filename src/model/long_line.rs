//! A line can be megabytes long. Its bytes are kept whole, but only parts of it are decoded.

use std::{borrow::Cow, ops::Range};

use super::{Line, LogBlock, lossy_text};

const GAP: &str = " … ";

impl LogBlock {
    /// A longer record is decoded in part, wherever its line is only looked at.
    pub const LONG_RECORD_BYTES: usize = 100_000;
    /// How much of such a record is decoded at its start, and on each side of the place of interest.
    pub const CONTEXT_BYTES: usize = 12_000;

    /// Like `decode`, but of a long record it keeps only the start and what lies around `focus`,
    /// which is a range of the record's bytes.
    pub fn decode_around(&self, record: &[u8], index: u32, focus: Range<usize>) -> Line {
        if record.len() <= Self::LONG_RECORD_BYTES {
            return self.decode(record, index);
        }
        let record = record.strip_suffix(b"\r").unwrap_or(record);
        let start = cut_near(record, focus.start.saturating_sub(Self::CONTEXT_BYTES));
        let end = cut_near(record, focus.end + Self::CONTEXT_BYTES);
        let head = cut_near(record, Self::CONTEXT_BYTES);
        let mut line = self.decode(&record[..if start <= head { end } else { head }], index);
        if start > head {
            line.text.extend([GAP, &String::from_utf8_lossy(&record[start..end])]);
        }
        if end < record.len() {
            line.text.push_str(GAP.trim_end());
        }
        line.omitted_bytes = start.saturating_sub(head) + record.len() - end;
        line
    }

    /// Decodes a record, or only the start of a long one.
    pub fn decode_start(&self, record: &[u8], index: u32) -> Line {
        self.decode_around(record, index, 0..0)
    }

    /// Where in a record its line's text starts, and all of that text, with no copy made.
    pub fn text_in<'a>(&self, record: &'a [u8]) -> (usize, Cow<'a, str>) {
        let record = record.strip_suffix(b"\r").unwrap_or(record);
        let head = &record[..cut_near(record, Self::CONTEXT_BYTES)];
        let start = memchr::memmem::rfind(head, self.decode(head, 0).text.as_bytes()).unwrap_or(0);
        (start, lossy_text(&record[start..]))
    }
}

/// A place to cut at or a little before this one. It is between words if it can be, since half a
/// token would not be known for a secret.
fn cut_near(record: &[u8], at: usize) -> usize {
    if at >= record.len() {
        return record.len();
    }
    let near = || (at.saturating_sub(LogBlock::CONTEXT_BYTES / 4)..=at).rev();
    let between_words = near().find(|&at| matches!(record[at], b' ' | b',' | b'\t'));
    let begins_character = |&at: &usize| record[at] & 0xc0 != 0x80;
    between_words.or_else(|| near().find(begins_character)).unwrap_or(at)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Origin, Stream};

    #[test]
    fn a_long_line_keeps_its_start_and_its_focus_and_counts_the_rest() {
        for filler in ["word ", "错", "x"] {
            for before in [0, 3_000, 5_000, 30_000, 120_000] {
                let text = format!(
                    "first{}needle{}",
                    filler.repeat(before),
                    filler.repeat(120_000 - before)
                );
                let whole = Line { number: 7, text, ..Line::default() };
                let stream = Arc::new(Stream { origin: Origin::Text, file: None });
                let block = LogBlock::from_lines(stream, [&whole]);
                let record = block.records().next().unwrap();
                let (start, text) = block.text_in(record);
                assert_eq!(text, whole.text);

                let at = start + text.find("needle").unwrap();
                let line = block.decode_around(record, 0, at..at);
                assert!(line.number == 7 && line.text.len() < 4 * LogBlock::CONTEXT_BYTES);
                assert!(line.text.starts_with("first") && line.text.contains("needle"));
                let kept = line.text.replace(GAP, "").replace(GAP.trim_end(), "");
                assert_eq!(kept.len() + line.omitted_bytes, whole.text.len(), "{filler} {before}");
            }
        }
    }
}
