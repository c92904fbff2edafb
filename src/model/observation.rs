//! What a source reports, and what it can be asked for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug)]
pub enum Observation {
    Log(LogBlock),
    /// The log had no further lines at that time. Without this, a silent log may just be unread.
    LogRead {
        stream: Arc<Stream>,
        at: Time,
    },
    /// An object as it was at that time. A snapshot of unknown date has no time.
    Object {
        object: Arc<Object>,
        at: Option<Time>,
    },
    /// The object was deleted, or was looked for and is not there.
    Gone {
        id: ObjectRef,
        at: Option<Time>,
    },
    /// Every object of the kind has been reported, so one that wasn't does not exist.
    Listed(Listing),
    Event(Arc<Event>),
    NodeFact(Box<NodeFact>),
    /// The API's answer to an access review.
    Access {
        access: Access,
        allowed: bool,
        at: Time,
    },
    /// Something could not be read. It stands until a `Recovered` names the same source.
    Skipped(Skipped),
    Recovered {
        source: String,
    },
    Status(Status),
    /// The source has done what it could for a request, whether or not that worked.
    Answered(Request),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Listing {
    pub kind: Kind,
    /// `None` for all namespaces.
    pub namespace: Option<String>,
}

/// How the source itself is doing.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Link(Link),
    /// How many containers' logs are being read, of how many.
    Reading {
        followed: usize,
        containers: usize,
    },
    /// Bytes of a bundle.
    Progress {
        done: u64,
        total: u64,
    },
    /// The user may not list this kind.
    Denied(Kind),
    /// What is being watched, if it is one namespace.
    Namespace(Option<String>),
    /// A bundle was still being recorded at this time, or its ages count from it, so its "now" is no earlier.
    Clock(Time),
    /// All that existed at the start has been reported, or has failed to be.
    CaughtUp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Connecting,
    Up,
    /// `heard` is the last time that the server answered.
    Down {
        heard: Option<Time>,
        reason: String,
    },
    /// The credential plugin wants the terminal.
    NeedsLogin {
        reason: String,
    },
}

impl Link {
    /// Why nothing is coming from the server, if that is known to be so.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Link::Down { reason, .. } | Link::NeedsLogin { reason } => Some(reason),
            Link::Connecting | Link::Up => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Request {
    /// The pods on screen, whose logs come before any others. It replaces the last such request.
    Focus(Vec<ObjectRef>),
    /// A pod's logs, previous runs included, read once if they aren't being followed.
    Logs(ObjectRef),
    /// One object of a kind that isn't watched. Of a Secret, only the metadata.
    Object(ObjectRef),
    Access(Access),
    /// The log of a node's `kubelet` or `containerd`.
    NodeLog {
        node: String,
        unit: String,
    },
    /// What the API can tell of a node's configuration.
    NodeFacts {
        node: String,
    },
}

/// A question for an access review.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Access {
    /// `None` asks about klaxon's own user.
    pub user: Option<String>,
    pub verb: String,
    pub group: String,
    /// With its subresource, if any: `pods/log`.
    pub resource: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fix is judged only while there is no failure, since the findings are stale during one.
    #[test]
    fn a_lost_login_is_a_failure_as_an_outage_is() {
        let down = Link::Down { heard: None, reason: "connection refused".into() };
        let logged_out = Link::NeedsLogin { reason: "enter the code".into() };
        assert_eq!(down.failure(), Some("connection refused"));
        assert_eq!(logged_out.failure(), Some("enter the code"));
        assert_eq!(Link::Up.failure(), None);
    }
}
