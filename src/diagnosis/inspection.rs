//! What a comparison of objects is given, and how it reports.

use std::collections::BTreeSet;

use super::{
    DiagnosisInput,
    assessment::Doubt,
    gather::cite,
    own_pod,
    suspect::{Basis, Suspect, subject_of},
};
use crate::{model::*, timeline::State};

const LAST_LINES: u64 = 50;

pub(super) struct Inspection<'a> {
    pub state: &'a State,
    pub now: Time,
    pub is_live: bool,
    /// The namespace that `-n` names.
    pub namespace: Option<&'a str>,
    input: DiagnosisInput<'a>,
    suspects: Vec<Suspect<'a>>,
    blamed: BTreeSet<ObjectRef>,
    wants: BTreeSet<Request>,
    /// Signatures that a comparison has shown to be beside the point for a workload.
    set_aside: BTreeSet<(ObjectRef, &'static str)>,
}

/// What a comparison found. Its words and fixes are in the signature of that id.
#[derive(Default)]
pub(super) struct Flaw {
    pub id: &'static str,
    /// The object that is wrong. `None` for a fault of a node's files.
    pub object: Option<ObjectRef>,
    pub container: Option<String>,
    pub node: Option<String>,
    /// For the signature's `captures`.
    pub values: Vec<(&'static str, String)>,
    pub evidence: Vec<Evidence>,
    pub since: Option<Time>,
    /// Pods, workloads and Services whose symptoms it explains.
    pub affects: Vec<ObjectRef>,
    /// These replace the signature's.
    pub severity: Option<Severity>,
    pub confidence: Option<Confidence>,
    pub scope: Option<Scope>,
    /// The names of the signature's fixes that don't suit this case.
    pub withheld_fixes: Vec<&'static str>,
}

impl<'a> Inspection<'a> {
    pub fn new(input: DiagnosisInput<'a>) -> Self {
        Self {
            state: input.state,
            now: input.now,
            is_live: input.is_live,
            namespace: input.namespace,
            input,
            suspects: Vec::new(),
            blamed: BTreeSet::new(),
            wants: BTreeSet::new(),
            set_aside: BTreeSet::new(),
        }
    }

    /// Nothing comes of it if the user has muted the signature.
    pub fn report(&mut self, flaw: Flaw) {
        let Some(signature) = self.input.catalogue.get(flaw.id) else { return };
        let mut subject = flaw
            .object
            .map(|id| subject_of(self.input, &id, flaw.container.as_deref()))
            .unwrap_or_default();
        subject.node = flaw.node.or(subject.node);
        let typed = |(name, text): (&str, String)| {
            Some((
                name.to_owned(),
                Value::checked(&text, *signature.captures.get(name)?, Provenance::Object)?,
            ))
        };
        let severity = flaw.severity.unwrap_or(signature.severity);
        if severity >= Severity::Error {
            self.blamed.extend(
                subject.object.iter().chain(&subject.workload).chain(&flaw.affects).cloned(),
            );
        }
        self.suspects.push(Suspect {
            severity,
            confidence: flaw.confidence.unwrap_or(signature.confidence),
            scope: flaw.scope.unwrap_or(signature.scope),
            first: flaw.since,
            values: flaw.values.into_iter().filter_map(typed).collect(),
            evidence: flaw.evidence,
            affects: flaw.affects,
            withheld_fixes: flaw.withheld_fixes,
            ..Suspect::new(signature, Basis::Comparison, subject, Witness::Api)
        });
    }

    /// Makes mere advice of what the scheduler says about a workload.
    pub fn set_aside(&mut self, workload: &ObjectRef, id: &'static str) {
        self.set_aside.insert((workload.clone(), id));
    }

    /// The objects that an error of this id has been reported about.
    pub fn reported(&self, id: &str) -> impl Iterator<Item = &ObjectRef> {
        let is_it = move |it: &&Suspect| *it.signature.id == *id && it.severity >= Severity::Error;
        self.suspects.iter().filter(is_it).filter_map(|it| it.subject.object.as_ref())
    }

    /// Whether an error has been reported about it or one of its pods, or as affecting it.
    pub fn blames(&self, id: &ObjectRef) -> bool {
        self.blamed.contains(id)
    }

    /// The end of a container's last runs.
    pub fn last_lines(&self, pod: &ObjectRef, container: &str) -> Vec<Evidence> {
        let mut cited = Vec::new();
        for log in &self.input.last_runs(pod, Some(container)) {
            let end = self.input.end_of(log);
            let start = end.saturating_sub(LAST_LINES).max(log.positions.start).min(end);
            let lines = self.input.lines(&log.stream, start..end);
            cited.extend((start..).zip(&lines).map(|(at, line)| cite(&log.stream, at, line, None)));
        }
        cited
    }

    /// Asks the source for something that isn't watched. It is asked again now and then for as long as it is wanted.
    pub fn want(&mut self, request: Request) {
        self.wants.insert(request);
    }

    /// Adds what was found to what the messages showed, and returns what is wanted.
    pub fn finish(mut self, suspects: &mut Vec<Suspect<'a>>) -> BTreeSet<Request> {
        for suspect in &mut self.suspects {
            suspect.time_to_failure = own_pod::time_to_failure(self.input, suspect);
        }
        for suspect in suspects.iter_mut().filter(|it| it.signature.effect == Effect::Scheduling) {
            let workload = suspect.subject.workload.clone();
            if workload.is_some_and(|it| self.set_aside.contains(&(it, &*suspect.signature.id))) {
                suspect.lower(Severity::Info, Doubt::OtherNodes);
            }
        }
        suspects.append(&mut self.suspects);
        self.wants
    }
}
