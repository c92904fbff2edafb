//! Where and when a finding is, and whether two findings meet.

use std::{collections::BTreeSet, fmt};

use jiff::SignedDuration;

use super::{Assessed, Context};
use crate::{
    diagnosis::assessment::{Assessment, Harm},
    model::*,
    signature::Signature,
};

/// A caller logs a failure at once, while a probe or the node controller takes up to this long to notice.
const NOTICED_WITHIN: SignedDuration = SignedDuration::from_mins(2);

pub(super) struct Located<'a> {
    pub finding: &'a Finding,
    pub signature: &'a Signature,
    pub assessment: &'a Assessment,
    /// Its objects, their workloads, and what it is tied to. Nodes are apart.
    pub owners: BTreeSet<ObjectRef>,
    pub nodes: BTreeSet<&'a str>,
    /// A log holds only the last runs, so the impact may show an earlier start than the lines do.
    pub began: Option<Time>,
    has_true_times: bool,
}

/// The path between two findings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meeting {
    Object(ObjectRef),
    Node(String),
    /// The cause is in something that every pod depends on.
    Cluster,
    /// One of them is from text that names no object.
    Text,
}

impl fmt::Display for Meeting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Object(id) => write!(f, "both concern {}", id.kind_and_name()),
            Self::Node(name) => write!(f, "both are on node {name}"),
            Self::Cluster => f.write_str("the whole cluster depends on what failed"),
            Self::Text => f.write_str("the text tells of both as one failure"),
        }
    }
}

impl<'a> Located<'a> {
    pub fn new(
        context: Context<'_, 'a>,
        assessed: &'a Assessed,
        finding: &'a Finding,
        has_true_times: bool,
    ) -> Option<Self> {
        let (state, assessment) = (context.input.state, assessed.get(&finding.key)?);
        let impacts = || assessment.impacts.iter().map(|&at| &context.impacts.all()[at]);
        let (nodes, others): (Vec<_>, Vec<_>) =
            finding.objects.iter().partition(|id| id.kind == Kind::Node);
        let pods = others.iter().filter_map(|id| state.last_known(id)?.pod());
        let nodes = nodes
            .iter()
            .map(|id| id.name.as_str())
            .chain(pods.map(|pod| pod.spec.node_name.as_str()));
        let hurt = impacts()
            .map(|it| it.object.clone())
            .filter(|it| it.kind != Kind::Node && !assessment.is_seen_from_callers);
        let own = impacts().filter(|it| finding.objects.contains(&it.object));
        Some(Self {
            finding,
            signature: context.input.catalogue.get(&finding.id).filter(|it| !it.noise)?,
            assessment,
            owners: others
                .iter()
                .flat_map(|&id| [id.clone(), state.workload_of(id)])
                .chain(hurt)
                .collect(),
            nodes: nodes
                .chain(finding.subject.node.as_deref())
                .filter(|name| !name.is_empty())
                .collect(),
            began: own.filter_map(|it| it.since).chain(finding.first_seen).min(),
            has_true_times,
        })
    }

    /// The workload or other object that it is on.
    pub fn home(&self) -> Option<&'a ObjectRef> {
        self.finding.subject.workload.as_ref().or(self.finding.subject.object.as_ref())
    }

    /// It says that something fails, and at most what kind of error that ends in.
    pub fn is_vague(&self) -> bool {
        self.signature.generic || self.signature.role == Role::Symptom
    }

    /// Whether the times allow this to be the cause of the other.
    pub fn comes_before(&self, effect: &Located) -> bool {
        let times = self.began.zip(effect.began).filter(|_| self.has_true_times);
        times.is_none_or(|(cause, effect)| cause.duration_since(effect) <= NOTICED_WITHIN)
    }

    /// Whether the two are known to have begun together.
    pub fn began_with(&self, effect: &Located) -> bool {
        let times = self.began.zip(effect.began);
        times.is_some_and(|(cause, effect)| cause.duration_since(effect).abs() <= NOTICED_WITHIN)
    }

    /// Where this cause meets an effect, if it reaches that far.
    pub fn meets(&self, effect: &Located, reach: Scope) -> Option<Meeting> {
        let shared = self.owners.intersection(&effect.owners).min_by_key(|id| id.kind == Kind::Pod);
        if let Some(shared) = shared {
            return Some(Meeting::Object(shared.clone()));
        }
        let reach = if self.reaches_far() { reach } else { Scope::Workload };
        let are_both_placed = !self.owners.is_empty() && !effect.owners.is_empty();
        if !self.comes_before(effect) || (reach == Scope::Workload && are_both_placed) {
            return None;
        }
        // Text that doesn't say where it is from may be from anywhere, unless the objects show otherwise.
        let is_unplaced = |it: &Located| {
            let may_be_anywhere = it.finding.witness != Witness::Api
                || it.finding.subject.object.is_none()
                || reach == Scope::Node;
            it.nodes.is_empty() && may_be_anywhere && !(it.has_true_times && it.home().is_some())
        };
        match self.nodes.intersection(&effect.nodes).next() {
            Some(node) if reach != Scope::Cluster => Some(Meeting::Node((*node).to_owned())),
            _ if reach == Scope::Cluster => Some(Meeting::Cluster),
            _ if is_unplaced(self)
                || (is_unplaced(effect) && effect.signature.effect != Effect::Scheduling) =>
            {
                Some(Meeting::Text)
            }
            _ => None,
        }
    }

    /// Only the cluster's own parts reach beyond what they are tied to, and what any tenant could
    /// have written must not explain away the rest. These are more namespaces than
    /// `is_system_namespace` has, on purpose: a wrong link only folds a row, while a wrong fix changes a node.
    pub fn reaches_far(&self) -> bool {
        let object = self.finding.subject.object.as_ref();
        let is_system = |id: &ObjectRef| {
            ["-system", "kube-", "openshift-", "calico", "cilium", "tigera"]
                .iter()
                .any(|it| id.namespace.contains(it))
        };
        object.is_none_or(|id| id.kind.is_built_in())
            && self.assessment.harm != Harm::None
            && (self.finding.trust == Trust::Cluster || object.is_some_and(is_system))
    }
}
