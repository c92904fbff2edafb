//! What one line says with no signature: its level, the request that it records, and its template.

mod access;
mod fields;
mod request;
#[cfg(test)]
mod tests;
mod units;
mod words;

use std::time::Duration;

use super::{Level, without_colour};
use fields::Fields;
use words::Words;

/// All that is looked for comes early, and a line can be megabytes long.
const HEAD_BYTES: usize = 4_096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineFacts {
    pub level: Option<Level>,
    /// The HTTP status that the program answered with, never one that it got from another.
    /// A gRPC code is given as the HTTP status that stands for it.
    pub status: Option<u16>,
    /// How long a request took. `None` if the line leaves the unit open.
    pub duration: Option<Duration>,
    /// How many items wait in a queue.
    pub backlog: Option<u32>,
    /// The request is a health check or a scrape of metrics.
    pub is_probe: bool,
    /// The same for requests of one method whose paths differ only in ids. 0 if the line has no path.
    pub route: u64,
    /// The same for lines that differ only in numbers, ids, paths and quoted values.
    pub template: u64,
    /// It has the level of an error, or names an exception, or tells of a failure and is no mere
    /// information.
    pub is_error: bool,
    /// It goes on from the line before, as a stack frame does, and counts for nothing by itself.
    pub is_continuation: bool,
}

impl LineFacts {
    /// A request that takes less is not slow, whatever it took before.
    pub const SLOW: Duration = Duration::from_millis(250);
    /// The statuses that stand for a failure only when nearly every request suddenly gets them.
    pub const REFUSALS: [u16; 4] = [401, 403, 404, 429];

    pub fn of(text: &str) -> Self {
        let text = &*without_colour(&text[..text.floor_char_boundary(HEAD_BYTES)]);
        if is_continuation(text) {
            return Self { is_continuation: true, ..Self::default() };
        }
        let fields = Fields::of(text);
        let level = fields.level.or_else(|| Level::of(text));
        let words = Words::of_line(text, &fields);
        let request = request::read(text, &fields);
        let is_error = match level {
            Some(Level::Error | Level::Fatal) => true,
            Some(Level::Info | Level::Debug) => false,
            Some(Level::Warning) | None => {
                request.status.is_none() && (words.tell_of_failure || names_exception(text))
            }
        };
        Self {
            level,
            status: request.status,
            duration: request.duration,
            backlog: fields.backlog,
            is_probe: request.is_probe,
            route: request.route,
            template: words.hash,
            is_error,
            is_continuation: false,
        }
    }

    /// Whether many lines like it could mean trouble.
    pub fn is_notable(&self) -> bool {
        let is_failure = |status| status >= 500 || Self::REFUSALS.contains(&status);
        !self.is_probe
            && (self.is_error
                || self.status.is_some_and(is_failure)
                || self.duration >= Some(Self::SLOW))
    }

    /// What a line says, without its time, level and other fields: for a title.
    pub fn gist(text: &str) -> String {
        let text = &*without_colour(&text[..text.floor_char_boundary(HEAD_BYTES)]);
        let fields = Fields::of(text);
        let parts: Vec<_> = [fields.message, fields.error].into_iter().flatten().collect();
        match parts.is_empty() {
            true => words::after_header(text).trim().to_owned(),
            // A stack trace in a field is cut to its first line.
            false => {
                let joined = parts.join(": ").replace("\\\"", "\"");
                joined.split("\\n").next().unwrap_or_default().trim().to_owned()
            }
        }
    }

    /// Whether it is the line of a stack trace that says what was thrown.
    pub fn names_exception(text: &str) -> bool {
        names_exception(text.strip_prefix("Caused by: ").unwrap_or(text))
    }
}

fn is_continuation(text: &str) -> bool {
    const OPENINGS: [&str; 5] = [
        "Caused by: ",
        "Traceback (most recent call last)",
        "During handling of the above exception",
        "The above exception was the direct cause",
        "goroutine ",
    ];
    let body = text.trim_ascii_start();
    // Some programs pad their level or their time on the left.
    let is_indented = (text.starts_with('\t') || text.starts_with("  "))
        && !body.starts_with(|c: char| c.is_ascii_digit())
        && !["INFO ", "WARN ", "GET ", "POST "].iter().any(|it| body.starts_with(it));
    body.len() < 2 || is_indented || OPENINGS.iter().any(|it| text.starts_with(it))
}

/// `java.io.IOException: closed`, `KeyError: 'id'`, `psycopg2.errors.UndefinedTable: …`
fn names_exception(text: &str) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'$');
    let (name, rest) = text.split_at(text.bytes().take_while(is_in_name).count());
    let is_whole = rest.is_empty() || rest.starts_with(": ") || rest.starts_with(" (");
    let is_known = name.ends_with("Exception")
        || name.ends_with("Error")
        || [".errors.", ".exceptions.", ".exc."].iter().any(|module| name.contains(module));
    (is_whole && is_known) || text.starts_with("Exception in thread ")
}
