//! What a value looks like by itself: a word, a name, a path, or something generated.

use super::{REDACTED, lists, run};

/// What programs print in a secret's place.
const PLACEHOLDERS: &str = "yes no true false null nil none undefined unset set empty hidden \
    masked filtered omitted sensitive scrubbed obfuscated on off n/a data+omitted";

/// Words that go on with a sentence, as in `cannot read password: permission denied`.
const COMMON_WORDS: &str = "a access after all an and any are argument as at auth bad basic be \
    because before both but by call can cannot can't change check client code command config \
    connect connection context could couldn't default delete dial do does either end eof error \
    exec exit failure fetch field file flag for forbidden found from get got has have http if \
    illegal in incorrect input instead internal invalid io is it its key ldap length lookup may \
    mismatch mode must name needs net network new no not object of oidc old one only open \
    operation option or out parameter parse password patch permission please policy post put read \
    request requires reset resource response rpc secret secrets see server service should stat \
    status string such that the there this time timeout tls to token too try type unable \
    unavailable unknown use user value via was were when which will with without write wrong you \
    your";

/// Nothing, a mask such as `***`, or a reference such as `$(PASSWORD)` or `<token>`.
pub fn is_placeholder(value: &str) -> bool {
    let word = value.trim_matches(|c: char| !c.is_alphanumeric());
    let is_variable = value.starts_with(['$', '%'])
        && word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let blank = value.strip_prefix('<').and_then(|it| it.split_once('>'));
    let is_blank = blank.is_some_and(|(name, _)| !name.contains(char::is_numeric));
    let is_mask = value.chars().all(|c| "xX*•●#.…-_?<>[](){}'\"\\ ".contains(c));
    is_mask
        || is_variable
        || is_blank
        || is_reference(value)
        || word.starts_with(REDACTED)
        || word.eq_ignore_ascii_case(REDACTED)
        || lists(PLACEHOLDERS, word)
}

/// A reference and nothing else. Text after it, or a default in it, may be the secret itself.
fn is_reference(value: &str) -> bool {
    let after = value.rsplit_once([')', '}']).map_or("", |(_, after)| after);
    let default = value.strip_prefix("${").and_then(|it| it.split_once(':')).map_or("", |it| it.1);
    ["${", "$(", "{{"].iter().any(|start| value.starts_with(start))
        && ![after, default].iter().any(|text| text.contains(char::is_alphanumeric))
}

/// Letters as a sentence or an error's name has them: `denied`, `Failed`, `AccessDenied`, `EOF`.
pub fn is_word(value: &str) -> bool {
    let is_part = |c: char| c.is_alphabetic() || "'.".contains(c);
    !value.is_empty() && value.chars().all(is_part) && !has_random_case(value)
}

pub fn is_common_word(value: &str) -> bool {
    let word = value.trim_end_matches('.');
    let is_inflected =
        ["ed", "ing", "tion", "Exception", "Error"].iter().any(|it| word.ends_with(it));
    is_word(word) && (is_inflected || !word.is_ascii() || lists(COMMON_WORDS, word))
}

/// Lower-case parts with a word among them, as objects and hosts are named: `shop/db-login-2`.
pub fn is_name(value: &str) -> bool {
    const JOINERS: [char; 6] = ['-', '.', '/', '_', ':', ','];
    let is_part = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || JOINERS.contains(&c);
    // A part of a UUID may be all letters too, but only from a to f.
    let is_word = |part: &str| {
        part.len() > 1
            && part.bytes().all(|it| it.is_ascii_lowercase())
            && !part.bytes().all(|it| it.is_ascii_hexdigit())
    };
    value.contains(JOINERS) && value.chars().all(is_part) && value.split(JOINERS).any(is_word)
}

pub fn is_path(value: &str) -> bool {
    let is_windows = value.get(1..3) == Some(":\\");
    let rest = value.trim_start_matches(['.', '~']).strip_prefix('/');
    let first = rest.map(|rest| run(rest, |c| c != '/'));
    is_windows
        || first.is_some_and(|it| it.chars().all(|c| c.is_ascii_lowercase() || "-._".contains(c)))
}

/// Whether it looks generated, or made up to be hard to guess.
pub fn is_random(value: &str, least_length: usize) -> bool {
    let has = |kind: fn(&u8) -> bool| value.as_bytes().iter().any(kind);
    let is_date = value.starts_with("20") && value.get(4..5) == Some("-");
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    let is_pointer = value.starts_with("0x") && value.len() <= 18;
    let is_constant = value.contains('_') && !has(u8::is_ascii_lowercase);
    value.len() >= least_length
        && !is_constant
        && !is_pointer
        && (is_mixed || has_random_case(value))
        && !(is_name(value) || is_path(value) || is_date || value.contains([' ', '\n']))
        && !value.contains("://")
}

/// Random letters change case at about every other step, and words in camel case far less often.
fn has_random_case(value: &str) -> bool {
    let is_rise = |pair: &&[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let rises = value.as_bytes().windows(2).filter(is_rise).count();
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    rises >= 3 && capitals * 3 > value.len()
}

pub fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=')
}
