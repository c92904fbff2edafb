//! Which cluster to open, as whom, and how much of it to read.

use std::{path::PathBuf, time::Duration};

use regex::Regex;

use crate::model::Time;

#[derive(Clone, Default)]
pub struct Options {
    /// `None` reads `KUBECONFIG`, or else `~/.kube/config`.
    pub kubeconfig: Option<PathBuf>,
    /// `None` is the kubeconfig's current context.
    pub context: Option<String>,
    pub overrides: Overrides,
    /// `None` is every namespace, or the context's own if that is all the user may read.
    pub namespace: Option<String>,
    /// A label selector. It narrows the pods and their events.
    pub selector: Option<String>,
    pub since: Option<Time>,
    pub tail: Tail,
    pub logs: LogScope,
    /// Read what is there, and follow nothing.
    pub once: bool,
    /// Read no logs, and all that dates a change.
    pub only_changes: bool,
    /// How long a diagnosis waits for the first reads, once the server has answered.
    pub patience: Option<Duration>,
}

/// kubectl's flags that replace parts of the kubeconfig.
#[derive(Clone, Default)]
pub struct Overrides {
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub server: Option<String>,
    pub tls_server_name: Option<String>,
    pub certificate_authority: Option<PathBuf>,
    pub insecure_skip_tls_verify: bool,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub token: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Vec<String>,
    pub request_timeout: Option<Duration>,
}

/// How much to read of a log that began before klaxon did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    /// Enough for a diagnosis, or everything after `since` if that is given.
    #[default]
    Recent,
    Lines(u64),
    All,
}

#[derive(Clone, Debug, Default)]
pub enum LogScope {
    /// For a diagnosis: the logs that matter most, within caps.
    #[default]
    Triage,
    /// The latest run of every container that matches. Of the objects, only pods are read.
    Matching { pod: Option<Regex>, container: Option<Regex> },
    /// For a recording: every container, previous runs too.
    Everything,
}

impl Options {
    /// kubectl takes `--token ""` for no flag, and scripts count on that.
    pub(super) fn without_empty_flags(mut self) -> Self {
        let flags = &mut self.overrides;
        for flag in [
            &mut self.context,
            &mut flags.cluster,
            &mut flags.user,
            &mut flags.server,
            &mut flags.tls_server_name,
            &mut flags.token,
            &mut flags.username,
            &mut flags.password,
            &mut flags.as_user,
            &mut flags.as_uid,
        ] {
            flag.take_if(|text| text.is_empty());
        }
        self
    }

    pub(super) fn tail_lines(&self) -> Option<u64> {
        const RECENT_LINES: u64 = 500;
        match self.tail {
            Tail::Recent => self.since.is_none().then_some(RECENT_LINES),
            Tail::Lines(lines) => Some(lines),
            Tail::All => None,
        }
    }
}
