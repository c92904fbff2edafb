//! What logs, events and statuses have already said, for a comparison to lean on.

use std::collections::HashMap;

use super::Suspect;
use crate::{
    diagnosis::{suspect::LAST_LINES, wording},
    model::*,
    timeline::State,
};

/// How long a new Service or endpoint takes to reach every node.
const SETTLING_SECONDS: i64 = 10;

#[derive(Default)]
pub struct SuspectIndex<'a> {
    all: Vec<&'a Suspect<'a>>,
    /// Under their object, its workload, and their node if that is their scope.
    by_place: HashMap<ObjectRef, Vec<&'a Suspect<'a>>>,
    /// Failures to reach something, under each name and IP address in their lines.
    complaints: HashMap<&'a str, Vec<Complaint<'a>>>,
    events: HashMap<&'a ObjectRef, Vec<&'a Event>>,
}

/// A client's line that says it could not reach something.
#[derive(Clone, Copy)]
pub struct Complaint<'a> {
    pub suspect: &'a Suspect<'a>,
    pub line: &'a Evidence,
}

impl Complaint<'_> {
    /// Whether it is more than a client that started before its server.
    pub fn has_gone_on_since(&self, time: Option<Time>) -> bool {
        let is_late = match self.suspect.last {
            Some(last) => {
                time.is_none_or(|it| last.duration_since(it).as_secs() > SETTLING_SECONDS)
            }
            None => self.suspect.log().is_some_and(|log| log.lines_after <= LAST_LINES),
        };
        is_late && self.suspect.severity >= Severity::Error
    }

    pub fn is_refused(&self) -> bool {
        wording::says(&self.line.text, &["refused"])
    }

    /// Whether it got a connection, and then no answer.
    pub fn is_unanswered(&self) -> bool {
        let phrases = [
            "while reading response",
            "read timed out",
            "readtimeout",
            "awaiting response headers",
        ];
        wording::says(&self.line.text, &phrases)
            && wording::says(&self.line.text, &["timed out", "timeout"])
    }

    pub fn is_dropped(&self) -> bool {
        wording::says(
            &self.line.text,
            &["i/o timeout", "timed out", "etimedout", "no route to host"],
        )
    }
}

impl<'a> SuspectIndex<'a> {
    pub fn new(state: &'a State, suspects: &'a [Suspect<'a>]) -> Self {
        let mut index = Self::default();
        for suspect in suspects.iter().filter(|it| it.is_active() && !it.signature.noise) {
            index.all.push(suspect);
            let Subject { object, workload, node, .. } = &suspect.subject;
            let node = node.as_deref().filter(|_| suspect.scope == Scope::Node);
            let workload = workload.iter().filter(|&id| Some(id) != object.as_ref());
            for place in object.iter().chain(workload).cloned().chain(node.map(ObjectRef::node)) {
                index.by_place.entry(place).or_default().push(suspect);
            }
            if is_complaint(suspect) {
                for line in &suspect.evidence {
                    for host in hosts(&line.text) {
                        index.complaints.entry(host).or_default().push(Complaint { suspect, line });
                    }
                }
            }
        }
        for event in state.events() {
            if let Some(about) = &event.about {
                index.events.entry(about).or_default().push(event);
            }
        }
        index
    }

    pub fn all(&self) -> impl Iterator<Item = &'a Suspect<'a>> + use<'_, 'a> {
        self.all.iter().copied()
    }

    pub fn about(&self, id: &ObjectRef) -> impl Iterator<Item = &'a Suspect<'a>> + use<'_, 'a> {
        self.by_place.get(id).into_iter().flatten().copied()
    }

    /// Whether a message already says why it fails.
    pub fn has_cause(&self, id: &ObjectRef) -> bool {
        self.about(id).any(|it| it.signature.role == Role::Cause && it.severity >= Severity::Error)
    }

    pub fn events(&self, id: &ObjectRef) -> impl Iterator<Item = &'a Event> + use<'_, 'a> {
        self.events.get(id).into_iter().flatten().copied()
    }

    /// A workload's own complaints.
    pub fn complaints_by(
        &self,
        workload: &ObjectRef,
    ) -> impl Iterator<Item = Complaint<'a>> + use<'_, 'a> {
        let own = self.about(workload).filter(|it| is_complaint(it));
        own.filter_map(|suspect| Some(Complaint { suspect, line: suspect.evidence.first()? }))
    }

    pub fn has_complaints(&self) -> bool {
        !self.complaints.is_empty()
    }

    /// `host` is an IP address, or the first label of a name.
    pub fn naming(&self, host: &str) -> impl Iterator<Item = Complaint<'a>> + use<'_, 'a> {
        self.complaints.get(host).into_iter().flatten().copied()
    }

    /// From the Service's own namespace a bare name means it. From any other, the line must say where.
    pub fn complaints_of(&self, service: &Object) -> Vec<Complaint<'a>> {
        let ObjectRef { name, namespace, .. } = &service.id;
        let (qualified, with_port) = (format!("{name}.{namespace}"), format!("{name}:"));
        let means_it = |it: &Complaint| {
            let is_neighbour =
                it.suspect.subject.object.as_ref().is_none_or(|id| id.namespace == *namespace);
            let is_captured = it.suspect.values.get("host").is_some_and(|host| host.text == *name);
            // A short name such as `api` is also an everyday word.
            let is_host = is_captured || it.line.text.contains(&with_port) || name.contains('-');
            it.line.text.contains(&qualified) || (is_neighbour && is_host)
        };
        let address = service.service().map_or("", |it| &it.spec.cluster_ip);
        let by_address = self.naming(address).filter(|_| address.contains(['.', ':']));
        self.naming(name).filter(means_it).chain(by_address).collect()
    }
}

/// The workloads that complain.
pub fn complainers(complaints: &[Complaint]) -> Vec<ObjectRef> {
    complaints.iter().filter_map(|it| it.suspect.subject.workload.clone()).collect()
}

pub fn first_line(complaints: &[Complaint]) -> Option<Evidence> {
    complaints.first().map(|it| it.line.clone())
}

fn is_complaint(suspect: &Suspect) -> bool {
    suspect.log().is_some()
        && matches!(suspect.signature.effect, Effect::Connection | Effect::Dns | Effect::Routing)
}

fn hosts(line: &str) -> Vec<&str> {
    let words = line.split(|c: char| !(c.is_ascii_alphanumeric() || "-._".contains(c)));
    let mut hosts: Vec<_> = words
        .map(|word| word.trim_end_matches('.'))
        .filter_map(|word| match word.parse::<std::net::Ipv4Addr>() {
            Ok(_) => Some(word),
            Err(_) => word.split('.').next().filter(|label| !label.is_empty()),
        })
        .collect();
    hosts.sort_unstable();
    hosts.dedup();
    hosts
}
