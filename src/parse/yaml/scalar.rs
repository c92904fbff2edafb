//! Plain, quoted and literal scalars, written as JSON.

use memchr::{memchr2, memchr2_iter, memchr3};

use super::{general, lines::Lines};

/// Writes a key, which is one line with its quotes if it has any.
pub fn key(text: &str, json: &mut Vec<u8>) -> Option<()> {
    let start = json.len();
    json.push(b'"');
    match *text.as_bytes().first()? {
        quote @ (b'"' | b'\'') => _ = quoted_line(&text[1..], quote, json)?,
        _ if is_plain_start(text) && is_plain_line(text) && !may_be_typed(text) => {
            // `...` ends a document, and a space before the colon is no part of the key.
            (!text.starts_with("...") && !text.starts_with("---") && !text.ends_with(' '))
                .then_some(())?;
            escape(text, json);
        }
        _ => return None,
    }
    json.push(b'"');
    (&json[start..] != b"\"<<\"").then_some(())
}

/// Writes the scalar that begins with the line's text, and goes to the line after it. `parent` is
/// the column of its key or dash.
pub fn value(lines: &mut Lines, parent: usize, json: &mut Vec<u8>) -> Option<()> {
    match *lines.text.as_bytes().first()? {
        quote @ (b'"' | b'\'') => quoted(lines, parent, quote, json),
        b'|' => literal(lines, parent, json),
        _ if matches!(lines.text, "{}" | "[]") => {
            json.extend_from_slice(lines.text.as_bytes());
            lines.advance().map(drop)
        }
        _ => plain(lines, parent, json),
    }
}

fn plain(lines: &mut Lines, parent: usize, json: &mut Vec<u8>) -> Option<()> {
    let first = lines.text;
    (is_plain_start(first) && is_plain_line(first)).then_some(())?;
    let mut blanks = lines.advance()?;
    if lines.column <= parent && may_be_typed(first) {
        return typed(first, json);
    }
    json.push(b'"');
    escape(first, json);
    while lines.column > parent {
        is_plain_line(lines.text).then_some(())?;
        fold(blanks, json);
        escape(lines.text, json);
        blanks = lines.advance()?;
    }
    json.push(b'"');
    Some(())
}

fn is_plain_start(text: &str) -> bool {
    match text.as_bytes() {
        [b'-' | b'?' | b':', rest @ ..] => rest.first().is_some_and(|&next| next != b' '),
        [b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>', ..]
        | [b'\'' | b'"' | b'%' | b'@' | b'`', ..]
        | [] => false,
        _ => true,
    }
}

/// False if a key ends or a comment begins in it.
fn is_plain_line(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr2_iter(b':', b'#', bytes).all(|at| match bytes[at] {
        b':' => bytes.get(at + 1).is_some_and(|&next| next != b' '),
        _ => at > 0 && bytes[at - 1] != b' ',
    })
}

/// False only for what can be nothing but a string. Names, addresses, ids and amounts are.
fn may_be_typed(text: &str) -> bool {
    let is_any = |words: &[&str], text: &str| words.iter().any(|it| it.eq_ignore_ascii_case(text));
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return is_any(&["true", "false", "null", "~"], text);
    }
    let count = |wanted: u8| text.bytes().filter(|&byte| byte == wanted).count();
    let is_of_number = |byte: u8| byte.is_ascii_hexdigit() || b"xXoO_.+-".contains(&byte);
    let is_like_number = text.bytes().all(is_of_number)
        && text.bytes().any(|byte| byte.is_ascii_digit())
        && count(b'.') <= 1
        && count(b'-') <= 2;
    is_like_number || is_any(&[".inf", ".nan"], text.trim_start_matches(['+', '-']))
}

fn typed(text: &str, json: &mut Vec<u8>) -> Option<()> {
    let is_integer =
        text.len() < 19 && !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_integer || matches!(text, "0" | "true" | "false" | "null") {
        json.extend_from_slice(text.as_bytes());
        return Some(());
    }
    // The other spellings are many and rare, and mean the same on their own as in the document.
    serde_json::to_writer(json, &general::parse(text).ok()?).ok()
}

/// What a line break inside a scalar stands for.
fn fold(blanks: usize, json: &mut Vec<u8>) {
    match blanks {
        0 => json.push(b' '),
        _ => line_breaks(blanks, json),
    }
}

fn line_breaks(count: usize, json: &mut Vec<u8>) {
    (0..count).for_each(|_| json.extend_from_slice(b"\\n"));
}

/// The length of the quoted text that begins this line, with its quotes, if it ends in the line.
pub fn quoted_length(text: &str) -> Option<usize> {
    match quoted_line(&text[1..], text.as_bytes()[0], &mut Vec::new())? {
        Quoted::Closed { rest } => Some(text.len() - rest),
        Quoted::Open | Quoted::Joined => None,
    }
}

fn quoted(lines: &mut Lines, parent: usize, quote: u8, json: &mut Vec<u8>) -> Option<()> {
    json.push(b'"');
    let mut text = &lines.text[1..];
    loop {
        let end = quoted_line(text, quote, json)?;
        let blanks = lines.advance()?;
        match end {
            Quoted::Closed { rest } => {
                json.push(b'"');
                return (rest == 0).then_some(());
            }
            Quoted::Open => fold(blanks, json),
            Quoted::Joined => (blanks == 0).then_some(())?,
        }
        (lines.column > parent).then_some(())?;
        text = lines.text;
    }
}

/// How a line of quoted text ends.
enum Quoted {
    /// With this many bytes after the closing quote.
    Closed {
        rest: usize,
    },
    Open,
    /// With a backslash, so the line break stands for nothing.
    Joined,
}

fn quoted_line(mut text: &str, quote: u8, json: &mut Vec<u8>) -> Option<Quoted> {
    let escape_mark = if quote == b'"' { b'\\' } else { quote };
    while let Some(at) = memchr2(quote, escape_mark, text.as_bytes()) {
        escape(&text[..at], json);
        let rest = &text[at + 1..];
        text = match (text.as_bytes()[at], rest.as_bytes().first()) {
            (b'\\', None) => return Some(Quoted::Joined),
            (b'\\', Some(_)) => unescape(rest, json)?,
            (b'\'', Some(b'\'')) => {
                json.push(b'\'');
                &rest[1..]
            }
            _ => return Some(Quoted::Closed { rest: rest.len() }),
        };
    }
    escape(text, json);
    Some(Quoted::Open)
}

/// Writes the escape that follows a backslash, and returns the text after it.
fn unescape<'a>(text: &'a str, json: &mut Vec<u8>) -> Option<&'a str> {
    let letter = text.as_bytes()[0];
    let digits = match letter {
        b'"' | b'\\' | b'n' | b't' | b'r' | b'b' | b'f' => {
            json.extend_from_slice(&[b'\\', letter]);
            return Some(&text[1..]);
        }
        b' ' => {
            json.push(b' ');
            return Some(&text[1..]);
        }
        b'x' => 2,
        b'u' => 4,
        b'U' => 8,
        _ => return None,
    };
    let hex = text.get(1..=digits).filter(|hex| hex.bytes().all(|it| it.is_ascii_hexdigit()))?;
    let character = char::from_u32(u32::from_str_radix(hex, 16).ok()?)?;
    let quoted = serde_json::to_vec(&character).ok()?;
    json.extend_from_slice(&quoted[1..quoted.len() - 1]);
    Some(&text[1 + digits..])
}

/// `|`, with the text's indentation and what becomes of its last line breaks after it.
fn literal(lines: &mut Lines, parent: usize, json: &mut Vec<u8>) -> Option<()> {
    let (margin, chomping) = match lines.text.as_bytes()[1..] {
        [digit @ b'1'..=b'9', ref rest @ ..] => (parent - 1 + usize::from(digit - b'0'), rest),
        ref rest => (lines.peek().filter(|(_, text)| !text.is_empty())?.0, rest),
    };
    let most_last_breaks = match chomping {
        b"-" => 0,
        b"" => 1,
        b"+" => usize::MAX,
        _ => return None,
    };
    (margin >= parent).then_some(())?;
    json.push(b'"');
    let (start, mut breaks) = (json.len(), 0);
    while let Some((indent, text)) = lines.peek() {
        if indent < margin && !text.is_empty() {
            break;
        }
        if indent > margin || !text.is_empty() {
            line_breaks(std::mem::take(&mut breaks), json);
            json.resize(json.len() + indent - margin, b' ');
            escape(text, json);
        }
        breaks += 1;
        lines.skip(indent + text.len());
    }
    (json.len() > start).then_some(())?;
    line_breaks(breaks.min(most_last_breaks), json);
    json.push(b'"');
    lines.advance().map(drop)
}

/// Of what JSON must escape, `Lines` lets only these three through.
fn escape(text: &str, json: &mut Vec<u8>) {
    let mut rest = text.as_bytes();
    while let Some(at) = memchr3(b'"', b'\\', b'\t', rest) {
        json.extend_from_slice(&rest[..at]);
        json.extend_from_slice(&[b'\\', if rest[at] == b'\t' { b't' } else { rest[at] }]);
        rest = &rest[at + 1..];
    }
    json.extend_from_slice(rest);
}
