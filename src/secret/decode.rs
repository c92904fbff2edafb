//! Undoes the escapes that can hide a name or a separator, and remembers where each byte came from.

use std::ops::Range;

use super::{head, run};

pub struct Decoded {
    pub text: String,
    /// For each byte of `text`, where its character lies in the original.
    origins: Vec<Range<u32>>,
}

impl Decoded {
    /// `None` if there is nothing to undo.
    pub fn of(original: &str) -> Option<Decoded> {
        u32::try_from(original.len()).ok()?;
        let escape_at = |at: usize, c: char| {
            let may_escape = matches!(c, '\x1b' | '[' | '%' | '&' | '\\') || !c.is_ascii();
            may_escape.then(|| escape(c, &original[at..]))?
        };
        original.char_indices().find_map(|(at, c)| escape_at(at, c))?;
        let length = original.len();
        let mut decoded =
            Decoded { text: String::with_capacity(length), origins: Vec::with_capacity(length) };
        let mut at = 0;
        while let Some(c) = original[at..].chars().next() {
            let (meant, length) = escape_at(at, c).unwrap_or((Some(c), c.len_utf8()));
            decoded.text.extend(meant);
            decoded.origins.resize(decoded.text.len(), at as u32..(at + length) as u32);
            at += length;
        }
        Some(decoded)
    }

    /// `range` must not be empty.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start].start as usize..self.origins[range.end - 1].end as usize
    }
}

const ENTITIES: &[(&str, char)] = &[
    ("&quot;", '"'),
    ("&#34;", '"'),
    ("&apos;", '\''),
    ("&#39;", '\''),
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
];

/// What the start of `text`, whose first character is `first`, stands for, and its length.
fn escape(first: char, text: &str) -> Option<(Option<char>, usize)> {
    let hex = |range: Range<usize>| char::from_u32(u32::from_str_radix(text.get(range)?, 16).ok()?);
    let same_length = |meant: char| Some((Some(meant), first.len_utf8()));
    match first {
        '\x1b' => Some((None, 1 + colour(&text[1..])?)),
        // A colour code that has lost its escape character on the way.
        '[' => Some((None, colour(text).filter(|&length| length > 2)?)),
        '%' => Some((Some(hex(1..3).filter(char::is_ascii)?), 3)),
        '&' => ENTITIES.iter().find(|it| text.starts_with(it.0)).map(|it| (Some(it.1), it.0.len())),
        '\\' => {
            let count = text.bytes().take(16).take_while(|&byte| byte == b'\\').count();
            match text.as_bytes().get(count)? {
                b'n' => Some((Some('\n'), count + 1)),
                b'r' | b't' => Some((Some(' '), count + 1)),
                b'/' => Some((Some('/'), count + 1)),
                b'u' => Some((Some(hex(count + 1..count + 5)?), count + 5)),
                b'x' => Some((Some(hex(count + 1..count + 3).filter(char::is_ascii)?), count + 3)),
                _ => None,
            }
        }
        // A full-width comma or semicolon ends a value even with no space after it.
        '，' | '；' | '\u{3000}' | '\u{a0}' => same_length(' '),
        '！'..='～' => same_length(char::from_u32(u32::from(first) - 0xfee0)?),
        '“' | '”' | '「' | '」' | '«' | '»' | '【' | '】' => same_length('"'),
        '‘' | '’' => same_length('\''),
        _ => None,
    }
}

/// The length of `[1;31m`.
fn colour(text: &str) -> Option<usize> {
    let numbers = run(head(text).strip_prefix('[')?, |c| c.is_ascii_digit() || c == ';');
    text[1 + numbers.len()..].starts_with(['m', 'K']).then_some(numbers.len() + 2)
}
