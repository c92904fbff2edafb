//! What a caller knows of an input, and how reading it can fail.

use std::{
    io,
    path::Path,
    sync::{Arc, atomic::AtomicUsize},
};

use encoding_rs::Encoding;
use jiff::tz::TimeZone;

use crate::model::{Kind, Listing, Origin, Problem, SharedTime, Stream, Time};

/// All but the name may be left at its default.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The file or archive member, as the user would name it.
    pub name: String,
    /// Set when the reader gives this file's bytes unchanged from its start, so that lines can stay there.
    pub path: Option<Arc<Path>>,
    /// Whose log this is. A container's log is never searched for tables or objects.
    pub origin: Option<Origin>,
    pub node: Option<String>,
    /// The number of the first line; 0 counts as 1.
    pub first_number: u64,
    /// Report lines as they arrive, without waiting for a full block.
    pub follow: bool,
    /// For a table or a list that doesn't name its kind.
    pub kind: Option<Kind>,
    /// For a table that doesn't name its namespace.
    pub namespace: Option<String>,
    /// The caller vouches that this holds every such object. It is reported if all of it could be read.
    pub complete: Option<Listing>,
    pub settings: Settings,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// For times that name no zone. Without it they are read as UTC, and marked as guessed.
    pub timezone: Option<TimeZone>,
    pub encoding: Option<&'static Encoding>,
    /// The file's date, for missing years and for ages if nothing else dates it. The default is now.
    pub reference: Option<Time>,
    /// The reference is when a bundle was collected, so it counts for more than the input's own times.
    pub reference_is_exact: bool,
    /// What this input's objects, and the rest of its bundle, say of the date.
    pub latest: SharedTime,
    /// When the container began the run that this is the log of.
    pub run_started: Option<Time>,
    /// A log's lines are wanted as they were written, colour codes and all, and not for matching.
    pub verbatim: bool,
    pub drops_originals: bool,
    /// How much of objects' own text has been kept. Clones share it, so one budget covers a bundle.
    pub original_bytes: Arc<AtomicUsize>,
}

impl Input {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(super) fn stream(&self, origin: Origin) -> Arc<Stream> {
        Arc::new(Stream { origin, file: Some(self.name.clone()) })
    }

    pub(super) fn own_origin(&self) -> Origin {
        self.origin.clone().unwrap_or(Origin::Text)
    }

    pub(super) fn is_container_log(&self) -> bool {
        matches!(self.origin, Some(Origin::Container { .. }))
    }
}

/// Whatever could be read before the error has been reported.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is empty")]
    Empty,
    #[error("it is binary data, not a log or Kubernetes objects")]
    Binary,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it is over {} MiB, the limit for {what}", limit >> 20)]
    TooLarge { what: &'static str, limit: usize },
    #[error("reading it failed: {0}")]
    Io(#[from] io::Error),
}

impl Error {
    pub fn problem(&self, name: &str) -> Problem {
        let next_step = match self {
            Error::Empty => "Check the command that wrote it: its output may have gone to stderr.",
            Error::Binary => "If it is text, name its encoding with --encoding.",
            Error::Damaged(_) | Error::Io(_) => "Copy or export it again.",
            Error::TooLarge { .. } => "Export a shorter span of time.",
        };
        Problem::new(format!("Can't read {name}: {self}."), next_step)
    }
}
