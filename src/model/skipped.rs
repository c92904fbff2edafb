//! What was not read, and whether "Nothing found" can be said without it.

use serde::{Deserialize, Serialize};

use super::Kind;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// A file, a stream, or a kind's plural such as `events`.
    pub source: String,
    /// For people. Code looks at `cause`.
    pub reason: String,
    #[serde(default)]
    pub cause: SkipCause,
}

impl Skipped {
    pub fn new(source: impl Into<String>, cause: SkipCause, reason: impl Into<String>) -> Self {
        Self { source: source.into(), reason: reason.into(), cause }
    }

    /// A fault could be in what was not read.
    pub fn is_gap(&self) -> bool {
        self.cause.is_gap()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipCause {
    /// A part of klaxon panicked.
    Crashed,
    /// The user may not read these pods, events or logs.
    Denied,
    /// The server answered 429.
    Throttled,
    /// A request or a read failed in another way.
    Failed,
    /// Time ran out, or the reading was stopped.
    Unfinished,
    /// The selector or namespace matches no pod, or the files hold nothing to read.
    NoMatch,
    /// Truncated, corrupt, or not decodable.
    Damaged,
    /// Compressed, encrypted or linked in a way that klaxon does not open.
    Unsupported,
    /// One of klaxon's own limits was reached.
    Limit,

    /// The bundle's collector did not get it.
    NotCollected,
    /// It is no log or object, or it repeats one that was read.
    Irrelevant,
    /// It only adds to pods, events and logs, and is denied or not served.
    Optional,
    /// The container has not started.
    NoLog,
    /// Logs of healthy containers, past the number that klaxon sets out to read.
    Sampled,
    /// It was read, but as plain lines.
    ReadAsText,
    /// An object that does not state its kind. Pods and events are known by their fields, so it is neither.
    UnknownKind,

    /// A recording gives no cause, or one that this version does not know.
    #[default]
    #[serde(other)]
    Unknown,
}

impl SkipCause {
    /// The harmless causes are the ones listed, so that a new cause can't give an all-clear by accident.
    pub fn is_gap(self) -> bool {
        use SkipCause::*;
        !matches!(
            self,
            NotCollected | Irrelevant | Optional | NoLog | Sampled | ReadAsText | UnknownKind
        )
    }

    /// What would close such a gap.
    pub fn next_step(self) -> Option<&'static str> {
        use SkipCause::*;
        Some(match self {
            Crashed => "Run it again, and please report the bug with its message.",
            Denied => {
                "See what you may read with `kubectl auth can-i --list`. Ask for the rest, or name your own namespace with -n."
            }
            Throttled => "The API server is busy. Try again later, or ask for less with -n or -l.",
            Failed | Unknown => "Fix what kept it from being read, and try again.",
            Unfinished => "Allow more time with `scan --deadline`, or ask for less with -n or -l.",
            NoMatch => "Check the namespace, selector or path that you gave.",
            Damaged => "Copy or export it again.",
            Unsupported => "Unpack or convert it, and give klaxon the result by name.",
            Limit => "Give klaxon less at a time: narrow it with -n or -l, or name fewer files.",
            NotCollected | Irrelevant | Optional | NoLog | Sampled | ReadAsText | UnknownKind => {
                return None;
            }
        })
    }

    /// For a request for pods, events or logs. `code` is the HTTP status, if there was an answer.
    pub fn of_request(code: Option<u16>) -> Self {
        match code {
            Some(403) => Self::Denied,
            Some(429) => Self::Throttled,
            _ => Self::Failed,
        }
    }

    /// For a list of that kind that failed.
    pub fn of_list(kind: Kind, code: Option<u16>) -> Self {
        match code {
            Some(403 | 404) if !matches!(kind, Kind::Pod | Kind::Event) => Self::Optional,
            _ => Self::of_request(code),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_unknown_cause_is_a_gap() {
        for cause in ["", r#","cause":"from-a-later-version""#] {
            let json = format!(r#"{{"source":"nodes","reason":"no"{cause}}}"#);
            assert!(serde_json::from_str::<Skipped>(&json).unwrap().is_gap(), "{json}");
        }
    }

    #[test]
    fn only_a_denied_or_unserved_extra_kind_is_no_gap() {
        for &kind in Kind::BUILT_IN {
            for code in [None, Some(400), Some(429), Some(500), Some(503)] {
                assert!(SkipCause::of_list(kind, code).is_gap(), "{kind:?} {code:?}");
            }
        }
        for code in [Some(403), Some(404)] {
            assert!(SkipCause::of_list(Kind::Pod, code).is_gap());
            assert!(SkipCause::of_list(Kind::Event, code).is_gap());
            assert!(!SkipCause::of_list(Kind::Node, code).is_gap());
        }
    }
}
