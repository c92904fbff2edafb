//! The level that a line gives itself.

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
    Fatal,
}

/// Levels come early in a line. Further on, the same words are part of the message.
const HEAD_BYTES: usize = 160;

impl Level {
    pub fn from_word(word: &str) -> Option<Level> {
        const WORDS: &[(Level, &[&str])] = &[
            (Level::Debug, &["debug", "trace", "dbg", "ndebug"]),
            (Level::Info, &["info", "notice", "inf", "information", "ninfo"]),
            (Level::Warning, &["warn", "warning", "wrn", "nwarn"]),
            (Level::Error, &["error", "err", "severe", "eror"]),
            (Level::Fatal, &["fatal", "panic", "critical", "crit", "emerg", "fata", "ftl"]),
        ];
        let found = WORDS
            .iter()
            .find(|(_, words)| words.iter().any(|known| known.eq_ignore_ascii_case(word)));
        found.map(|&(level, _)| level)
    }

    /// A journal's `PRIORITY`. Whatever a service prints has 6, so only a worse one says anything.
    pub fn from_priority(priority: &str) -> Option<Level> {
        match priority {
            "0" | "1" | "2" => Some(Level::Fatal),
            "3" => Some(Level::Error),
            "4" => Some(Level::Warning),
            _ => None,
        }
    }

    /// Reads a klog header, a `level` field, or a marker such as `[ERROR]`, `WARN` or `panic:`.
    pub fn of(text: &str) -> Option<Level> {
        let bytes = text.as_bytes();
        let is_structured = text.starts_with('{');
        let end = if is_structured { bytes.len() } else { bytes.len().min(HEAD_BYTES) };
        let (mut start, mut previous) = (0, "");
        while start < end {
            let length =
                bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            if length == 0 {
                start += 1;
                continue;
            }
            let (word, before, after) =
                (&text[start..start + length], &bytes[..start], &bytes[start + length..]);
            let is_field = ["level", "lvl", "severity", "levelname"]
                .iter()
                .any(|key| key.eq_ignore_ascii_case(previous));
            let level = match () {
                _ if is_field => Level::from_word(word),
                _ if is_structured => None,
                _ if word == "crit" && is_of_one_connection(after) => Some(Level::Error),
                _ if is_marker(word, before, after) => {
                    klog_level(word, after).or_else(|| Level::from_word(word))
                }
                _ => None,
            };
            // glog prefixes every line with `ERROR: logging before flag.Parse`, whatever its level.
            if level.is_some() && !after.starts_with(b": logging before flag.Parse") {
                return level;
            }
            (start, previous) = (start + length, word);
        }
        None
    }
}

fn is_marker(word: &str, before: &[u8], after: &[u8]) -> bool {
    let is_shouted = !word.bytes().any(|byte| byte.is_ascii_lowercase());
    let is_part_of_name = before.ends_with(b"_") || matches!(after.first(), Some(b'_' | b'='));
    let is_fenced = matches!(
        (before.last(), after.first()),
        (Some(b'['), Some(b']')) | (Some(b'<'), Some(b'>')) | (Some(b'\t'), Some(b'\t'))
    );
    let opens_message =
        after.starts_with(b":") && (before.trim_ascii().is_empty() || before.ends_with(b"]: "));
    (is_shouted && !is_part_of_name) || is_fenced || opens_message
}

/// nginx numbers the connection that failed, as in `[crit] 31#31: *7`, and serves the others.
fn is_of_one_connection(after: &[u8]) -> bool {
    let mut words = after.split(|&byte| byte == b' ').skip(1);
    words.next().is_some_and(|process| process.contains(&b'#'))
        && words.next().is_some_and(|connection| connection.starts_with(b"*"))
}

/// `E1022 20:13:08.519080`
fn klog_level(word: &str, after: &[u8]) -> Option<Level> {
    let (letter, date) = word.split_at(1);
    if date.len() != 4
        || !date.bytes().all(|byte| byte.is_ascii_digit())
        || after.get(3) != Some(&b':')
    {
        return None;
    }
    match letter {
        "I" => Some(Level::Info),
        "W" => Some(Level::Warning),
        "E" => Some(Level::Error),
        "F" => Some(Level::Fatal),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Level::*, *};

    #[test]
    fn reads_the_level_a_line_gives_itself() {
        for (text, level) in [
            (
                "Oct 22 20:13:08 n1 kubelet[7]: E1022 20:13:08.519080 7 run.go:74] failed",
                Some(Error),
            ),
            (r#"{"msg":"ERROR budget is fine","level":"info"}"#, Some(Info)),
            (r#"time="2026-01-01T00:00:00Z" level=fatal msg="no token""#, Some(Fatal)),
            ("[WARNING] plugin/kubernetes: ERROR ahead", Some(Warning)),
            ("panic: runtime error", Some(Fatal)),
            (
                "ERROR: logging before flag.Parse: W1217 10:37:25.707719 13 a.go:5] fine",
                Some(Warning),
            ),
            ("conmon 4f1c <ndebug>: failed to write: Permission denied", Some(Debug)),
            ("NetworkManager[7]: <warn>  [1712.3] device (eth0): ERROR", Some(Warning)),
            ("2026/03/01 08:00:01 [crit] 31#31: *7 open() failed", Some(Error)),
            ("2026/03/01 08:00:01 [crit] 1#1: pread() failed", Some(Fatal)),
            ("retried after an error: all is well", None),
            ("ON_ERROR=continue", None),
        ] {
            assert_eq!(Level::of(text), level, "{text}");
        }
    }
}
