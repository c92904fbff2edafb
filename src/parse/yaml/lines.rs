//! The lines of a YAML document, each split into its indentation and its text.

use memchr::memchr;

pub struct Lines<'a> {
    /// What follows the current line.
    rest: &'a str,
    has_tabs: bool,
    /// The current line, less its indentation. It is empty only at the end of the document.
    pub text: &'a str,
    /// The column of `text`, counted from 1. It is 0 at the end, which closes every collection.
    pub column: usize,
}

impl<'a> Lines<'a> {
    /// At the first line. `None` if the text has a character that parsers treat in a special way.
    pub fn new(yaml: &'a str) -> Option<Self> {
        // With no early exit, the compiler checks many bytes at a time.
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n');
        let is_plain = yaml.bytes().fold(true, |all, byte| all & is_plain(byte));
        let is_special = |c: char| {
            c.is_control() && !matches!(c, '\n' | '\t')
                || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        };
        if !yaml.ends_with('\n') || !is_plain && yaml.contains(is_special) {
            return None;
        }
        let mut lines = Self { rest: yaml, has_tabs: !is_plain, text: "", column: 0 };
        lines.advance()?;
        Some(lines)
    }

    /// Goes to the next line that isn't blank, and returns how many were. `None` at a tab or a
    /// trailing space, which mean different things in different places.
    pub fn advance(&mut self) -> Option<usize> {
        let mut blanks = 0;
        while let Some((indent, text)) = self.peek() {
            self.skip(indent + text.len());
            if !text.is_empty() {
                (self.column, self.text) = (indent + 1, text);
                let is_odd = text.ends_with(' ') || self.has_tabs && text.contains('\t');
                return (!is_odd).then_some(blanks);
            }
            blanks += 1;
        }
        (self.column, self.text) = (0, "");
        Some(blanks)
    }

    /// The number of spaces that begin the line after the current one, and the rest of it.
    pub fn peek(&self) -> Option<(usize, &'a str)> {
        let indent = leading_spaces(self.rest.as_bytes());
        let rest = &self.rest[indent..];
        Some((indent, &rest[..memchr(b'\n', rest.as_bytes())?]))
    }

    /// Takes the line that `peek` showed, which is that long without its ending.
    pub fn skip(&mut self, length: usize) {
        self.rest = &self.rest[length + 1..];
    }

    /// Steps over the dash of a sequence's item, if one comes next.
    pub fn take_dash(&mut self) -> bool {
        let Some(item) = self.text.strip_prefix("- ") else { return false };
        let item = item.trim_start_matches(' ');
        self.column += self.text.len() - item.len();
        self.text = item;
        true
    }
}

/// Eight at a time: a schema's lines are more indentation than text.
fn leading_spaces(bytes: &[u8]) -> usize {
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
        if others != 0 {
            return index * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&byte| byte == b' ').count()
}
