//! A ready node whose pods are cut off: several workloads lose their traffic there, and nowhere else.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::SignedDuration;

use super::{
    DiagnosisInput,
    graph::{Edge, Graph},
    suspect::{Basis, Suspect, subject_of},
    wording,
};
use crate::model::*;

/// Programs notice at their next call, and after their own timeouts.
const TOGETHER: SignedDuration = SignedDuration::from_secs(90);
/// How a call fails whose packets are dropped. A refusal or an unknown name is an answer.
const DROPPED: &[&str] = &[
    "timeout",
    "timed out",
    "etimedout",
    "no route to host",
    "host is unreachable",
    "temporary failure in name resolution",
    "eai_again",
];

/// A pod that has lost its traffic.
struct Sign<'s, 'a> {
    suspect: &'s Suspect<'a>,
    workload: &'s ObjectRef,
    node: &'s str,
    since: Time,
    /// The workloads that its errors name.
    called: Vec<ObjectRef>,
}

/// `idle` are the replicas that have stopped answering while their siblings go on.
pub(super) fn find<'a>(
    input: DiagnosisInput<'a>,
    graph: &Graph,
    suspects: &[Suspect<'a>],
    idle: &[Suspect<'a>],
) -> Vec<Suspect<'a>> {
    let dropped = suspects.iter().filter(|it| is_dropped_call(input, it));
    let signs: Vec<_> = idle.iter().chain(dropped).filter_map(|it| Sign::of(graph, it)).collect();
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    signs.iter().for_each(|sign| by_node.entry(sign.node).or_default().push(sign));
    by_node.into_iter().filter_map(|(node, own)| of_node(input, node, own, &signs)).collect()
}

fn is_dropped_call(input: DiagnosisInput, suspect: &Suspect) -> bool {
    matches!(suspect.signature.effect, Effect::Connection | Effect::Dns | Effect::Routing)
        && suspect.log().is_some()
        && suspect.is_active()
        && suspect.is_ongoing(input)
        && suspect.evidence.iter().any(|line| wording::says(&line.text, DROPPED))
}

impl<'s, 'a> Sign<'s, 'a> {
    fn of(graph: &Graph, suspect: &'s Suspect<'a>) -> Option<Self> {
        let (workload, node) = (suspect.subject.workload.as_ref()?, suspect.subject.node.as_ref()?);
        let lines = suspect.evidence.iter().filter(|_| suspect.log().is_some());
        let named = lines.flat_map(|line| graph.named_in(&line.text, workload));
        let called = named
            .filter(|it| it.edge == Edge::Calls)
            .flat_map(|it| graph.reached_by_call(&it.object));
        Some(Self { suspect, workload, node, since: suspect.first?, called: called.collect() })
    }

    /// Whether a replica on another node has gone on since.
    fn has_working_sibling(&self, input: DiagnosisInput) -> bool {
        input.state.pods_of(self.workload).any(|pod| {
            pod.is_ready()
                && pod.pod().is_some_and(|it| it.spec.node_name != self.node)
                && input.logs.streams_of(&pod.id).iter().any(|it| it.last_time > Some(self.since))
        })
    }
}

fn of_node<'a>(
    input: DiagnosisInput<'a>,
    name: &str,
    mut own: Vec<&Sign<'_, 'a>>,
    all: &[Sign<'_, 'a>],
) -> Option<Suspect<'a>> {
    let node = input.state.get(&ObjectRef::node(name)).filter(|it| it.is_ready())?;
    let anchor = own.iter().find(|it| it.has_working_sibling(input))?.since;
    let is_with_it = |it: &&Sign| it.since.duration_since(anchor).abs() <= TOGETHER;
    own.retain(is_with_it);
    // A pod that calls a hung one on the same node is no second witness.
    let here: HashSet<_> = own.iter().map(|it| it.workload).collect();
    let is_independent = |it: &&&Sign| !it.called.iter().any(|id| here.contains(id));
    let witnesses: BTreeSet<_> = own.iter().filter(is_independent).map(|it| it.workload).collect();
    let runs_here = |id: &ObjectRef| {
        input.state.pods_of(id).any(|it| it.pod().is_some_and(|it| it.spec.node_name == name))
    };
    let elsewhere = || all.iter().filter(is_with_it).filter(|it| it.node != name);
    if witnesses.len() < 2 || !elsewhere().all(|it| it.called.iter().any(runs_here)) {
        return None;
    }
    let names: Vec<_> = witnesses.iter().take(2).map(|it| it.name.as_str()).collect();
    let names = Value::checked(&names.join(" and "), ValueType::Text, Provenance::Object);
    let signs = || own.iter().copied().chain(elsewhere());
    let affects = signs().flat_map(|it| it.suspect.affects.iter().chain([it.workload]));
    let signature = input.catalogue.get("node-traffic-lost")?;
    let subject = subject_of(input, &node.id, None);
    Some(Suspect {
        // Pods wrote the lines, so they are no ground for a fix that changes the node.
        trust: Trust::Pod,
        first: own.iter().map(|it| it.since).min(),
        values: names.map(|it| ("workloads".to_owned(), it)).into_iter().collect(),
        evidence: signs().filter_map(|it| it.suspect.evidence.first().cloned()).collect(),
        affects: affects.cloned().collect(),
        ..Suspect::new(signature, Basis::Deviation, subject, Witness::ContainerLog)
    })
}
