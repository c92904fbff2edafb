//! Where observations come from: a cluster, a node, a bundle or a simulation.

mod api;
pub mod bundle;
pub mod cluster;
pub mod node;
pub mod simulation;

use std::sync::Arc;

pub use api::*;
use tokio::sync::mpsc;

use crate::model::{Observation, Request};

/// With blocks of the target size this holds a few megabytes. A source that is ahead waits.
const QUEUE_LENGTH: usize = 64;
/// Files are read faster than they are matched, so their queue is always full.
const BUNDLE_QUEUE_LENGTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Cluster,
    Node,
    Bundle,
    Simulation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceInfo {
    pub kind: SourceKind,
    /// For the header: the context, the host or the file's name.
    pub name: String,
    /// The namespace that `-n` names. Only the findings that bear on it are shown.
    pub namespace: Option<String>,
}

/// The engine's end of a running source. Dropping it stops the source.
pub struct Source {
    pub info: SourceInfo,
    pub observations: mpsc::Receiver<Observation>,
    pub requests: mpsc::UnboundedSender<Request>,
    /// How fixes reach it. A bundle has none.
    pub api: Option<Arc<dyn Api>>,
}

/// The source's own end.
pub struct Feed {
    /// Closed when the engine is gone, which is the sign to stop.
    pub observations: mpsc::Sender<Observation>,
    /// Each request is owed an `Observation::Answered`. A source that serves none drops this.
    pub requests: mpsc::UnboundedReceiver<Request>,
}

impl Source {
    pub fn channel(kind: SourceKind, name: impl Into<String>) -> (Source, Feed) {
        let length = if kind == SourceKind::Bundle { BUNDLE_QUEUE_LENGTH } else { QUEUE_LENGTH };
        let (observation_sender, observations) = mpsc::channel(length);
        let (requests, request_receiver) = mpsc::unbounded_channel();
        let source = Source {
            info: SourceInfo { kind, name: name.into(), namespace: None },
            observations,
            requests,
            api: None,
        };
        (source, Feed { observations: observation_sender, requests: request_receiver })
    }
}

/// Lets the tests see what a bug would lead to: a debug build panics here if `KLAXON_PANIC_IN`
/// names this place. A release build has no such switch.
pub fn panic_if_asked(place: &str) {
    if cfg!(debug_assertions) && std::env::var_os("KLAXON_PANIC_IN").is_some_and(|it| it == place) {
        panic!("KLAXON_PANIC_IN={place}");
    }
}
