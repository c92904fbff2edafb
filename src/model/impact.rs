//! What is hurt: the part of a diagnosis that decides how much a finding matters.

use serde::Serialize;

use super::{ObjectRef, Time};

/// Something that is hurt now.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Impact {
    pub kind: ImpactKind,
    /// A workload, Service, node or other object. A pod only if it has no workload.
    pub object: ObjectRef,
    pub since: Option<Time>,
    /// One sentence that names the object and gives the size, with no full stop.
    pub text: String,
    #[serde(skip)]
    pub extent: Extent,
    /// The pods that are hurt, if `object` is a workload.
    #[serde(skip)]
    pub pods: Vec<ObjectRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ImpactKind {
    /// Pods can't run, or run and aren't ready.
    PodsDown,
    /// Containers are ready between failures.
    Restarts,
    /// A workload has fewer pods than it wants.
    MissingPods,
    /// New pods fail, and the old ones still serve.
    StuckRollout,
    /// A Service, an Ingress, a webhook or an aggregated API has nothing that answers.
    Unreachable,
    FailingRequests,
    SlowRequests,
    /// A program's work ends in errors: its calls, or the jobs that it takes from a queue.
    FailingWork,
    /// Work piles up in a queue, and the workload that did it has stopped.
    StalledWork,
    /// A node is down, or can't run pods.
    NodeDown,
    /// The API server, or another part of the control plane.
    ControlPlaneDown,
    /// A controller can't bring a resource to the state that it asks for.
    NotReconciled,
    JobFailed,
    MissedSchedule,
    /// A drain or a deletion can't finish.
    Blocked,
}

impl ImpactKind {
    /// Whether logs show it, as opposed to the objects' statuses.
    pub fn is_seen_in_logs(self) -> bool {
        matches!(
            self,
            Self::FailingRequests | Self::SlowRequests | Self::FailingWork | Self::StalledWork
        )
    }
}

/// How large an impact is, the smallest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// What served before still serves, and some work or change is held up.
    HeldUp,
    /// Some replicas or requests fail.
    Partial,
    /// All of them do, or nearly all.
    Total,
}
