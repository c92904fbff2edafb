//! Access logs in plain text, where a value is known by its place.

use std::time::Duration;

use super::units::{self, Unit};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
/// What may stand between a path and its status.
const FILLERS: [&str; 8] = ["", "-", "->", "=>", "→", "responded", "status", "from"];
const MOST_WORDS: usize = 48;

pub(super) struct Access<'a> {
    pub status: u16,
    pub method: Option<&'a str>,
    pub path: Option<&'a str>,
    pub duration: Option<Duration>,
}

pub(super) fn read(text: &str) -> Option<Access<'_>> {
    // Most lines are none, and this tells without splitting them.
    let has_status = text
        .as_bytes()
        .windows(4)
        .any(|it| matches!(it, [b' ' | b'[' | b'(' | b'|', b'1'..=b'5', b'0'..=b'9', b'0'..=b'9']));
    if !has_status {
        return None;
    }
    let words: Vec<_> =
        text.split_ascii_whitespace().filter(|&it| it != "|").take(MOST_WORDS).collect();
    let method = words.iter().position(|word| METHODS.contains(&bare(word)));
    method.and_then(|method| with_method(&words, method)).or_else(|| completed(&words))
}

fn bare(word: &str) -> &str {
    word.trim_matches(['"', '\\', '[', ']', '(', ')', ',', ':', '|'])
}

fn with_method<'a>(words: &[&'a str], method: usize) -> Option<Access<'a>> {
    let (before, path, after) =
        (&words[..method], bare(words.get(method + 1)?), &words[method + 2..]);
    let has_protocol = after.first().is_some_and(|it| it.starts_with("HTTP/"));
    // A client logs the whole address that it called. So do ASP.NET and chi, in forms of their own.
    let is_own = match path.starts_with('/') {
        true => !before.last().is_some_and(|it| it.contains("://")),
        false => path.contains("://") && (has_protocol || before.contains(&"finished")),
    };
    if !is_own {
        return None;
    }
    let after = &after[usize::from(has_protocol)..];
    let is_address = |at: usize| at > 0 && after[at - 1] == "from";
    let next = (0..after.len()).find(|&at| !FILLERS.contains(&bare(after[at])) && !is_address(at));
    let found = next.and_then(|at| Some((units::http_status(bare(after[at]))?, &after[at + 1..])));
    if let Some((status, rest)) = found {
        let is_envoy = words[0].starts_with('[') && has_protocol;
        let duration = is_envoy.then(|| of_envoy(rest)).flatten().or_else(|| duration_in(rest));
        return Some(Access {
            status,
            method: Some(bare(words[method])),
            path: Some(path),
            duration,
        });
    }
    // gin and Tornado put the status first. HAProxy puts it after its timers, the total last.
    let is_timers = |word: &str| word.bytes().filter(|&it| it == b'/').count() == 4;
    let timers = before.iter().position(|word| is_timers(word));
    let near = before.len().saturating_sub(3);
    let at = timers.map(|at| at + 1).or_else(|| {
        (near..before.len())
            .find(|&at| units::http_status(bare(before[at])).is_some())
            .filter(|&at| at + 1 == before.len() || units::duration(bare(before[at + 1])).is_some())
    })?;
    let total = timers.and_then(|at| Unit::Milliseconds.times(before[at].rsplit('/').next()?));
    Some(Access {
        status: units::http_status(bare(before.get(at)?))?,
        method: Some(bare(words[method])),
        path: Some(path),
        duration: total.or_else(|| duration_in(&words[at + 1..])),
    })
}

/// Rails and Spring: `Completed 500 Internal Server Error in 6ms`. Phoenix: `Sent 200 in 3ms`.
fn completed<'a>(words: &[&'a str]) -> Option<Access<'a>> {
    let at = words.iter().position(|&word| word == "Completed" || word == "Sent")?;
    let status = units::http_status(words.get(at + 1)?)?;
    // `Completed 500 jobs` counts something.
    let next = words.get(at + 2)?;
    (*next == "in" || next.starts_with(|c: char| c.is_ascii_uppercase())).then(|| Access {
        status,
        method: None,
        path: None,
        duration: duration_in(&words[at + 2..]),
    })
}

/// After the flags come the bytes received, the bytes sent and the milliseconds.
fn of_envoy(words: &[&str]) -> Option<Duration> {
    let is_number = |word: &&str| word.bytes().all(|it| it.is_ascii_digit());
    words.first().filter(|flags| !is_number(flags))?;
    Unit::Milliseconds.times(words.windows(3).find(|three| three.iter().all(is_number))?[2])
}

/// The first number outside quotes that has a unit, or the form of nginx's `$request_time`.
fn duration_in(words: &[&str]) -> Option<Duration> {
    let mut is_quoted = false;
    words.iter().enumerate().find_map(|(at, word)| {
        let was_quoted = is_quoted;
        is_quoted ^= word.bytes().filter(|&it| it == b'"').count() % 2 == 1;
        let word = Some(bare(word)).filter(|_| !was_quoted && !word.starts_with('"'))?;
        word.bytes().next().filter(u8::is_ascii_digit)?;
        let unit = words.get(at + 1).and_then(|next| Unit::named(bare(next).as_bytes()));
        let is_seconds = word.split_once('.').is_some_and(|(_, fraction)| fraction.len() >= 3);
        units::duration(word).or_else(|| unit.or(is_seconds.then_some(Unit::Seconds))?.times(word))
    })
}
