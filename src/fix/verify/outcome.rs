//! What verification concludes.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Recovered(String),
    /// It cleared, and these other findings stand: each one's key and title.
    Blocked(Vec<(String, String)>),
    Failed(String),
    /// More is hurt than before the fix.
    Worse(String),
    Unverified(String),
}

impl Outcome {
    pub fn has_cleared(&self) -> bool {
        matches!(self, Outcome::Recovered(_) | Outcome::Blocked(_))
    }

    /// For the journal.
    pub fn word(&self) -> &'static str {
        match self {
            Outcome::Recovered(_) => "recovered",
            Outcome::Blocked(_) => "cleared, still blocked",
            Outcome::Failed(_) => "failed",
            Outcome::Worse(_) => "got worse",
            Outcome::Unverified(_) => "unverified",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Outcome::Recovered(why) => write!(f, "Recovered: {why}."),
            Outcome::Blocked(others) => {
                let id = |key: &str| key.split('@').next().unwrap_or_default().to_owned();
                let named: Vec<_> =
                    others.iter().map(|(key, title)| format!("{title} ({})", id(key))).collect();
                write!(f, "Cleared, but the workload is still blocked: {}.", named.join("; "))
            }
            Outcome::Failed(why) => write!(f, "Failed: {why}."),
            Outcome::Worse(why) => write!(f, "It got worse: {why}."),
            Outcome::Unverified(why) => write!(f, "Unverified: {why}."),
        }
    }
}
