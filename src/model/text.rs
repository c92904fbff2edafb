//! Makes outside text safe to show.

use std::borrow::Cow;

/// Text that a terminal will only print. Colour codes are removed, a tab becomes spaces, and any
/// other control character becomes a visible symbol, so that nothing is hidden and nothing acts.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for c in without_colour(text).chars() {
        match c {
            '\t' => out.push_str("    "),
            '\0'..='\x1f' => out.extend(char::from_u32(0x2400 + c as u32)),
            c if is_unprintable(c) => out.push(char::REPLACEMENT_CHARACTER),
            c => out.push(c),
        }
    }
    Cow::Owned(out)
}

/// Control characters, and the overrides that reorder the text around them.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Removes colour and erase-line codes, which programs write in earnest.
pub fn without_colour(text: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    let mut pieces = text.split("\x1b[");
    let mut out = Cow::Borrowed(pieces.next().unwrap_or_default());
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';' || c == ':');
        match rest.strip_prefix(['m', 'K']) {
            Some(rest) => out.to_mut().push_str(rest),
            None => out.to_mut().extend(["\x1b[", piece]),
        }
    }
    out
}

/// `String::from_utf8_lossy`, which is several times slower on valid text.
pub fn lossy_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Joins the lines of a message with spaces.
pub fn one_line(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `1 pod`, `2 pods`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_go_and_other_escapes_become_visible() {
        assert_eq!(printable("\x1b[1;31mred\x1b[0m\tx"), "red    x");
        assert_eq!(printable("\x1b]52;c;aGk=\x07\x1b[2J\u{9b}1m\u{202e}"), "␛]52;c;aGk=␇␛[2J�1m�");
    }
}
