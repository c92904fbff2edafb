//! The fixed words of a line: what the programmer wrote, less what the program filled in.

use super::fields::Fields;
use crate::model::Level;

pub(super) const EMPTY: u64 = 0xcbf2_9ce4_8422_2325;
/// The end of a long message is mostly data.
const MOST_WORDS: usize = 14;

/// FNV-1a
pub(super) fn add(hash: u64, word: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    step(word.bytes().fold(hash, step), b' ')
}

pub(super) struct Words {
    pub hash: u64,
    pub tell_of_failure: bool,
}

impl Words {
    pub fn of_line(text: &str, fields: &Fields) -> Self {
        let mut words = Self { hash: EMPTY, tell_of_failure: false };
        match fields.message {
            Some(message) => words.read(message),
            None if text.starts_with('{') => {}
            None => words.read(text),
        }
        // One message, such as `request failed`, is used for errors that have nothing in common.
        if let Some(error) = fields.error.filter(|it| !["nil", "<nil>", "false", "0"].contains(it))
        {
            words.read(error);
            words.tell_of_failure = true;
        }
        words
    }

    fn read(&mut self, text: &str) {
        let (mut open_quote, mut count, mut previous) = (None, 0, "");
        for token in text.split_ascii_whitespace() {
            let (was_quoted, mut is_value) = (open_quote.is_some(), false);
            for (at, byte) in token.bytes().enumerate() {
                // An apostrophe inside a word opens nothing.
                let is_quote = byte == b'"'
                    || (matches!(byte, b'\'' | b'`') && (at == 0 || was_quoted || is_value));
                match open_quote {
                    Some(open) if open == byte => open_quote = None,
                    None if is_quote => open_quote = Some(byte),
                    _ => {}
                }
                is_value |= is_quote || matches!(byte, b'0'..=b'9' | b'/' | b'@' | b'=');
            }
            let word = token.trim_matches(|c: char| c.is_ascii_punctuation());
            if !was_quoted && !is_value && !word.is_empty() && !is_date(word) {
                self.hash = add(self.hash, word);
                self.tell_of_failure |=
                    is_failure(word) && !["0", "no", "without"].contains(&previous);
                count += 1;
            }
            previous = word;
            if count == MOST_WORDS {
                break;
            }
        }
    }
}

fn is_failure(word: &str) -> bool {
    const WORDS: [&str; 12] = [
        "error",
        "failed",
        "failure",
        "exception",
        "refused",
        "denied",
        "cannot",
        "can't",
        "unable",
        "unreachable",
        "timed",
        "couldn't",
    ];
    WORDS.iter().any(|it| it.eq_ignore_ascii_case(word))
}

fn is_date(word: &str) -> bool {
    const NAMES: &str = "JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSunUTC";
    word.len() == 3 && NAMES.as_bytes().chunks(3).any(|name| name == word.as_bytes())
}

/// A plain line without the time, the level, the thread and the logger that it begins with.
pub(super) fn after_header(text: &str) -> &str {
    let mut rest = text.trim_ascii_start();
    loop {
        let (token, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
        let word = token.trim_matches(|c: char| c.is_ascii_punctuation());
        // Python's default form, `ERROR:root:message`.
        if let [level, _, _] = token.splitn(3, ':').collect::<Vec<_>>()[..]
            && Level::from_word(level).is_some()
        {
            return rest.splitn(3, ':').last().unwrap_or(rest);
        }
        let is_logger = word.contains('.') && !super::names_exception(rest) && !word.contains('/');
        let is_header = word.is_empty()
            || token.bytes().any(|it| it.is_ascii_digit()) && !super::names_exception(rest)
            || token.starts_with('[')
            || token.ends_with(']')
            || is_logger
            || is_date(word)
            || Level::from_word(word).is_some();
        if !is_header || after.trim_ascii().is_empty() {
            return rest;
        }
        rest = after.trim_ascii_start();
    }
}
