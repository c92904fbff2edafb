//! What the engine publishes.

use std::{collections::BTreeSet, sync::Arc};

use super::Coverage;
use crate::{
    model::{Finding, Impact, Kind, Link, ObjectRef, Time},
    timeline::State,
};

/// Everything but log lines, at one moment.
#[derive(Clone, Default)]
pub struct View {
    pub state: State,
    /// Ranked. The same allocation from one view to the next, until the next diagnosis.
    pub findings: Arc<[Finding]>,
    /// What is hurt now, whether or not a finding says why.
    pub impacts: Arc<[Arc<Impact>]>,
    /// The clock; in a bundle, its last observation; when rewound, the cursor.
    pub now: Time,
    /// Set while rewound.
    pub cursor: Option<Time>,
    /// What the cursor can reach.
    pub span: Option<(Time, Time)>,
    /// Lines and events in equal slices of the span.
    pub activity: Vec<u32>,
    pub coverage: Coverage,
    pub status: SourceStatus,
    /// The source has caught up, no request is open, and the findings take in all of it.
    pub settled: bool,
}

impl View {
    /// The object and all that it depends on, as far as the objects show it.
    pub fn dependencies(&self, id: &ObjectRef) -> Vec<ObjectRef> {
        crate::diagnosis::dependencies(&self.state, id)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceStatus {
    pub link: Link,
    /// Containers whose logs are being read, and containers in all.
    pub reading: Option<(usize, usize)>,
    /// Bytes done, and bytes in all.
    pub progress: Option<(u64, u64)>,
    pub denied: BTreeSet<Kind>,
    pub namespace: Option<String>,
    pub caught_up: bool,
}
