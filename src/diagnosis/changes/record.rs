//! One change, and its words.

use serde::Serialize;

use super::{Difference, Secrets, difference::Part};
use crate::model::*;

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectChange {
    pub time: Time,
    /// The time is that of something that followed, so the change may be older.
    pub is_time_inferred: bool,
    pub object: ObjectRef,
    /// The program that wrote it, such as `kubectl-edit`, or the autoscaler.
    pub by: Option<String>,
    pub action: Action,
    /// Empty unless both sides are known.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Created,
    Deleted,
    Edited(Edited),
    RolledOut(Rollout),
    Scaled { from: Option<u32>, to: u32 },
    Released { release: String, revision: u64, status: HelmStatus },
    Node(NodeChange),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edited {
    /// What the writer owns. The edit was of one or more of these.
    pub fields: Vec<String>,
    /// It may instead have been of a label or an annotation.
    pub may_be_metadata: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rollout {
    pub revision: Option<u64>,
    /// It went back to a template that was used before.
    pub is_rollback: bool,
    /// The template is as it was, but for the mark that a restart leaves.
    pub is_restart: bool,
    /// The ReplicaSet or ControllerRevision, or the hash that its pods are labelled with.
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeChange {
    Joined,
    Cordoned,
    Uncordoned,
    Tainted(Vec<String>),
    Untainted(Vec<String>),
    Rebooted,
    Turned { condition: String, status: String },
}

/// `kind` in the JSON of `klaxon changes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Created,
    Deleted,
    Edited,
    Rollout,
    Rollback,
    Restart,
    Scaled,
    HelmRelease,
    Node,
}

impl ObjectChange {
    pub(super) fn new(object: &ObjectRef, time: Time, action: Action) -> Self {
        let (object, differences) = (object.clone(), Vec::new());
        Self { time, is_time_inferred: false, object, by: None, action, differences }
    }

    pub(super) fn by(self, writer: Option<&str>) -> Self {
        Self { by: writer.filter(|it| !it.is_empty()).map(str::to_owned), ..self }
    }

    pub(super) fn is_near(&self, time: Time, seconds: i64) -> bool {
        self.time.duration_since(time).as_secs().abs() <= seconds
    }

    pub(super) fn rollout(&self) -> Option<&Rollout> {
        match &self.action {
            Action::RolledOut(rollout) => Some(rollout),
            _ => None,
        }
    }

    /// A rollout whose pods run what the old ones ran. They only read their configuration anew.
    pub(super) fn only_renews_pods(&self) -> bool {
        let is_mark = |it: &Difference| matches!(it.part, Part::Labels | Part::Annotations);
        let is_stamp = |it: &Difference| it.part == Part::Checksum;
        self.rollout().is_some_and(|rollout| {
            rollout.is_restart
                || (!self.differences.is_empty()
                    && self.differences.iter().all(|it| is_mark(it) || is_stamp(it)))
        })
    }

    pub fn kind(&self) -> ChangeKind {
        match &self.action {
            Action::Created => ChangeKind::Created,
            Action::Deleted => ChangeKind::Deleted,
            Action::Edited(_) => ChangeKind::Edited,
            Action::RolledOut(it) if it.is_restart => ChangeKind::Restart,
            Action::RolledOut(it) if it.is_rollback => ChangeKind::Rollback,
            Action::RolledOut(_) => ChangeKind::Rollout,
            Action::Scaled { .. } => ChangeKind::Scaled,
            Action::Released { .. } => ChangeKind::HelmRelease,
            Action::Node(_) => ChangeKind::Node,
        }
    }

    /// One line that names the object, without the differences.
    pub fn summary(&self) -> String {
        let by = self.by.as_ref().map(|it| format!(" by {it}")).unwrap_or_default();
        let object = match self.object.kind {
            Kind::Node => format!("node {}", self.object.name),
            _ => self.object.kind_and_name(),
        };
        match &self.action {
            Action::Created => format!("{object} was created{by}"),
            Action::Deleted => format!("{object} was deleted"),
            Action::Edited(Edited { fields, may_be_metadata }) => {
                let mut places = fields.clone();
                places.extend(may_be_metadata.then(|| "its metadata".into()));
                match places.is_empty() || !self.differences.is_empty() {
                    true => format!("{object} was edited{by}"),
                    false => format!("{object} was edited{by}, in {}", list(&places, "or")),
                }
            }
            Action::RolledOut(rollout) => {
                let number = rollout.revision.map(|it| format!("revision {it}"));
                let noted = number.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
                match () {
                    _ if rollout.is_restart => format!("{object} was restarted{by}{noted}"),
                    _ if rollout.is_rollback => format!("{object} was rolled back{by}{noted}"),
                    _ => {
                        let what = number.unwrap_or("a new pod template".into());
                        let by = self.by.as_ref().map(|it| format!(", written by {it}"));
                        format!("{object} rolled out {what}{}", by.unwrap_or_default())
                    }
                }
            }
            Action::Scaled { from, to } => {
                let from = from.map(|it| format!(" from {it}")).unwrap_or_default();
                format!("{object} was scaled{from} to {to}{by}")
            }
            Action::Released { release, revision, status } => {
                format!("Helm release {release} got revision {revision}, which is now {status}")
            }
            Action::Node(change) => match change {
                NodeChange::Joined => format!("{object} joined"),
                NodeChange::Cordoned => format!("{object} was cordoned{by}"),
                NodeChange::Uncordoned => format!("{object} was uncordoned{by}"),
                NodeChange::Tainted(all) => format!("{object} was tainted{by}: {}", all.join(", ")),
                NodeChange::Untainted(all) => format!("{object} lost the taint {}", all.join(", ")),
                NodeChange::Rebooted => format!("{object} was rebooted"),
                NodeChange::Turned { condition, status } => {
                    format!("{object} turned {condition}={status}")
                }
            },
        }
    }

    /// The summary and the first differences, on one line and without secrets.
    pub(super) fn text(&self) -> String {
        const SHOWN: usize = 3;
        let lines = self.differences.iter().take(SHOWN).map(|it| it.text(Secrets::Hidden));
        let more = self.differences.len().checked_sub(SHOWN).filter(|&it| it > 0);
        let parts = [self.summary()].into_iter().chain(lines);
        parts.chain(more.map(|it| format!("and {it} more"))).collect::<Vec<_>>().join("; ")
    }
}

/// `a, b and c`
pub(super) fn list(items: &[String], joint: &str) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} {joint} {last}", first.join(", ")),
        _ => items.concat(),
    }
}
