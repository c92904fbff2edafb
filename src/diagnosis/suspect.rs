//! One signature seen in one log, event, status or comparison.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::{DiagnosisInput, assessment::Assessment, recovery::Recovery};
use crate::{model::*, signature::Signature};

/// In a log without times, a line this near the end counts as recent.
pub(super) const LAST_LINES: u64 = 30;
const SHORTEST_SILENCE: SignedDuration = SignedDuration::from_secs(30);
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_mins(5);

pub(super) struct Suspect<'a> {
    pub signature: &'a Signature,
    pub basis: Basis,
    pub subject: Subject,
    /// The workload at fault, where the subject only repeats what that one told it.
    pub about: Option<ObjectRef>,
    /// Empty if unknown, or if the subject is not a pod.
    pub pod_uid: String,
    pub witness: Witness,
    pub trust: Trust,
    /// The signature's, unless the evidence is not trusted that far.
    pub scope: Scope,
    pub severity: Severity,
    pub confidence: Confidence,
    pub count: u64,
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub values: Values,
    pub evidence: Vec<Evidence>,
    /// The ids of the signatures whose lines joined its evidence, as the same failure.
    pub joined: BTreeSet<&'a str>,
    /// Other objects that suffer from it.
    pub affects: Vec<ObjectRef>,
    /// The names of the signature's fixes that don't suit this case.
    pub withheld_fixes: Vec<&'a str>,
    pub time_to_failure: Option<SignedDuration>,
    /// The evidence of health that resolves it.
    pub recovery: Option<Recovery>,
    pub assessment: Assessment,
}

pub(super) enum Basis {
    Log(LogContext),
    Event,
    /// What an object's status says now.
    Status,
    /// How an earlier run, or a pod that is finished or gone, ended.
    PastStatus,
    Comparison,
    /// A log differs from its own past, its previous revision or its siblings.
    Deviation,
    /// An object was changed shortly before something that depends on it was hurt.
    Change,
    /// klaxon's own failure to connect.
    Connection {
        is_latest: bool,
    },
}

pub(super) struct LogContext {
    pub run: Option<Run>,
    pub lines_after: u64,
    /// The first match and all lines after it.
    pub lines_since_first: u64,
    /// The time of the log's last line.
    pub reached: Option<Time>,
    pub level: Option<Level>,
    /// A later line shows recovery.
    pub is_cleared: bool,
}

impl<'a> Suspect<'a> {
    pub fn new(signature: &'a Signature, basis: Basis, subject: Subject, witness: Witness) -> Self {
        Self {
            signature,
            basis,
            subject,
            about: None,
            pod_uid: String::new(),
            witness,
            trust: Trust::Cluster,
            scope: signature.scope,
            severity: signature.severity,
            confidence: signature.confidence,
            count: 1,
            first: None,
            last: None,
            values: Values::new(),
            evidence: Vec::new(),
            joined: BTreeSet::new(),
            affects: Vec::new(),
            withheld_fixes: Vec::new(),
            time_to_failure: None,
            recovery: None,
            assessment: Assessment::default(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.recovery.is_none()
    }

    /// Whether it is still happening, to judge by how often it came.
    pub fn is_ongoing(&self, input: DiagnosisInput) -> bool {
        let is_near_end = self.log().is_none_or(|log| log.lines_after <= LAST_LINES);
        let is_message = matches!(self.basis, Basis::Log(_) | Basis::Event | Basis::PastStatus);
        let Some(last) = self.last.filter(|_| is_message) else { return is_near_end };
        let gaps = i32::try_from(self.count.saturating_sub(1)).ok().filter(|&gaps| gaps > 0);
        let gap = self.first.zip(gaps).map(|(first, gaps)| last.duration_since(first) / gaps);
        // A bundle's logs are saved one by one, and Kubernetes writes a repeated event only now and then.
        let silence = match gap {
            Some(gap) if self.log().is_some() && (input.is_live || !is_near_end) => {
                (gap.min(LONGEST_SILENCE) * 4).clamp(SHORTEST_SILENCE, LONGEST_SILENCE)
            }
            _ => LONGEST_SILENCE,
        };
        !input.is_older(self.last, None, silence)
    }

    pub fn log(&self) -> Option<&LogContext> {
        match &self.basis {
            Basis::Log(log) => Some(log),
            _ => None,
        }
    }
}

/// The subject that an object stands for: with its workload, and the node that it is on.
pub(super) fn subject_of(
    input: DiagnosisInput,
    id: &ObjectRef,
    container: Option<&str>,
) -> Subject {
    let node = match id.kind {
        Kind::Node => Some(id.name.clone()),
        _ => input
            .state
            .last_known(id)
            .and_then(|object| object.pod())
            .map(|pod| pod.spec.node_name.clone()),
    };
    Subject {
        object: Some(id.clone()),
        container: container.filter(|name| !name.is_empty()).map(str::to_owned),
        workload: (id.kind == Kind::Pod || id.kind.is_workload())
            .then(|| input.state.workload_of(id)),
        node: node.filter(|name| !name.is_empty()),
    }
}
