//! Links symptoms to their causes, and says why.

mod dependency;
mod same_line;

use std::collections::{BTreeSet, HashMap};

use super::{DiagnosisInput, rank, unrecognized};
use crate::{model::*, signature::Signature};
use dependency::{Dependency, upstream};
pub(super) use same_line::name_inner_errors;

/// More links than this would tell the reader nothing new.
const MOST_CAUSES: usize = 3;

/// A finding, and where it is.
struct Located<'a> {
    finding: &'a Finding,
    signature: &'a Signature,
    /// Its objects and their workloads, nodes aside.
    owners: BTreeSet<ObjectRef>,
    nodes: BTreeSet<&'a str>,
}

pub(super) fn link(input: DiagnosisInput, findings: &mut [Finding]) {
    let located: Vec<_> = findings.iter().map(|finding| locate(input, finding)).collect();
    let mut causes: Vec<_> = (0..findings.len())
        .filter(|&at| located[at].as_ref().is_some_and(Located::can_explain))
        .collect();
    // The strongest claims are linked first, so that it is the weakest that a cycle leaves out.
    causes.sort_by_cached_key(|&at| std::cmp::Reverse(rank::weight(input, &findings[at], 0).0));
    let index = Index::new(&located, &causes);

    let mut links: Vec<Vec<(usize, String)>> = vec![Vec::new(); findings.len()];
    let mut proposals = Vec::new();
    for (at, effect) in located.iter().enumerate() {
        let Some(effect) = effect else { continue };
        let dependency = dependency::of(input, effect.finding);
        let reasons = index.candidates(effect, dependency.as_ref()).filter_map(|strength| {
            let cause = located[causes[strength]].as_ref()?;
            let is_possible = cause.finding.key != effect.finding.key
                && cause.finding.state == effect.finding.state;
            let reason = || {
                declared(cause, effect)
                    .or_else(|| refined(cause, effect))
                    .or_else(|| same_line::reason(cause, effect))
                    .or_else(|| implied(cause, effect))
                    .or_else(|| upstream(cause, effect, dependency.as_ref()?))
            };
            Some((strength, at, is_possible.then(reason)??))
        });
        proposals.extend(reasons.take(MOST_CAUSES));
    }
    proposals.sort();
    for (strength, effect, reason) in proposals {
        if !is_behind(&links, effect, causes[strength]) {
            links[effect].push((causes[strength], reason));
        }
    }

    let roles: Vec<_> = located.iter().map(|it| it.as_ref().map(|it| it.signature.role)).collect();
    for (at, links) in links.into_iter().enumerate() {
        let links: Vec<_> = links
            .into_iter()
            .map(|(cause, reason)| CauseLink { key: findings[cause].key.clone(), reason })
            .collect();
        findings[at].role = roles[at].filter(|_| links.is_empty()).unwrap_or(Role::Symptom);
        findings[at].explained_by = links;
    }
}

/// Finds the causes worth comparing with a finding, so that thousands of findings stay cheap.
struct Index<'a> {
    /// Causes that may reach beyond their own objects.
    far: Vec<usize>,
    by_owner: HashMap<&'a ObjectRef, Vec<usize>>,
    count: usize,
}

impl<'a> Index<'a> {
    fn new(located: &'a [Option<Located>], causes: &[usize]) -> Self {
        let mut index = Self { far: Vec::new(), by_owner: HashMap::new(), count: causes.len() };
        for (strength, cause) in causes
            .iter()
            .enumerate()
            .filter_map(|(strength, &at)| Some((strength, located[at].as_ref()?)))
        {
            let declares_far =
                cause.signature.explains.entries().any(|(reach, _)| reach != Scope::Workload);
            if declares_far || cause.finding.scope != Scope::Workload || cause.owners.is_empty() {
                index.far.push(strength);
            }
            cause
                .owners
                .iter()
                .for_each(|owner| index.by_owner.entry(owner).or_default().push(strength));
        }
        index
    }

    /// The strongest first.
    fn candidates(
        &self,
        effect: &Located,
        dependency: Option<&Dependency>,
    ) -> impl Iterator<Item = usize> + use<> {
        let owners = effect.owners.iter().chain(dependency.into_iter().flat_map(|it| &it.owners));
        let near = owners.filter_map(|owner| self.by_owner.get(owner)).flatten();
        let all = if effect.owners.is_empty() { 0..self.count } else { 0..0 };
        near.chain(&self.far).copied().chain(all).collect::<BTreeSet<_>>().into_iter()
    }
}

fn locate<'a>(input: DiagnosisInput<'a>, finding: &'a Finding) -> Option<Located<'a>> {
    let (nodes, others): (Vec<_>, Vec<_>) =
        finding.objects.iter().partition(|id| id.kind == Kind::Node);
    let pods = others.iter().filter_map(|id| input.state.last_known(id)?.pod());
    let nodes =
        nodes.iter().map(|id| id.name.as_str()).chain(pods.map(|pod| pod.spec.node_name.as_str()));
    Some(Located {
        finding,
        signature: input.catalogue.get(&finding.id).filter(|signature| !signature.noise)?,
        owners: others.iter().flat_map(|&id| [id.clone(), input.state.workload_of(id)]).collect(),
        nodes: nodes
            .chain(finding.subject.node.as_deref())
            .filter(|name| !name.is_empty())
            .collect(),
    })
}

/// Whether `cause` already depends on `effect`, so that linking them would close a circle.
fn is_behind(links: &[Vec<(usize, String)>], effect: usize, cause: usize) -> bool {
    cause == effect || links[cause].iter().any(|&(next, _)| is_behind(links, effect, next))
}

impl Located<'_> {
    fn can_explain(&self) -> bool {
        self.finding.severity > Severity::Info
            && (self.signature.role == Role::Cause
                || self.signature.explains.entries().next().is_some())
    }

    /// Where the two meet, if they do. Text that doesn't say where it is from may be from anywhere.
    fn meets(&self, other: &Located, reach: Scope) -> Option<String> {
        let shared = self.owners.intersection(&other.owners).min_by_key(|id| id.kind == Kind::Pod);
        let shared_node = self.nodes.intersection(&other.nodes).next();
        let is_unplaced = |it: &Located| {
            it.finding.witness != Witness::Api
                || it.finding.subject.object.is_none()
                || reach == Scope::Node
        };
        let may_share_node = (self.nodes.is_empty() && is_unplaced(self))
            || (other.nodes.is_empty()
                && other.signature.effect != Effect::Scheduling
                && is_unplaced(other));
        match (reach, shared, shared_node) {
            (_, Some(owner), _) => Some(format!("both concern {}", owner.kind_and_name())),
            (Scope::Node, _, Some(node)) => Some(format!("both are on node {node}")),
            (Scope::Cluster, ..) => Some("it affects the whole cluster".into()),
            (Scope::Workload, ..) if !self.owners.is_empty() && !other.owners.is_empty() => None,
            (_, _, Some(node)) => Some(format!("both are on node {node}")),
            _ => may_share_node.then(|| "they were found together".into()),
        }
    }

    /// What any tenant could have written must not explain away the rest of the cluster.
    /// These are more namespaces than `is_system_namespace` has, on purpose: a wrong link only
    /// folds a row, while a wrong fix changes a node.
    fn reaches_far(&self) -> bool {
        let is_system = |id: &ObjectRef| {
            ["-system", "kube-", "openshift-", "calico", "cilium", "tigera"]
                .iter()
                .any(|it| id.namespace.contains(it))
        };
        self.finding.trust == Trust::Cluster
            || self.finding.subject.object.as_ref().is_some_and(is_system)
    }
}

/// A link that the cause's signature states.
fn declared(cause: &Located, effect: &Located) -> Option<String> {
    let (kind, is_vague) = (
        effect.signature.effect,
        effect.signature.generic || effect.signature.role == Role::Symptom,
    );
    // A specific cause is not explained away by its kind alone, unless all it says is that something else didn't answer.
    let is_by_kind = is_vague
        || (matches!(kind, Effect::Dns | Effect::Connection | Effect::ApiDown)
            && kind != cause.signature.effect);
    let is_strong_enough = cause.finding.severity >= Severity::Error
        || effect.finding.severity < Severity::Error
        || is_vague;
    let names_it =
        |name: &str| name == effect.finding.id || (is_by_kind && name.parse() == Ok(kind));
    let mut entries =
        cause.signature.explains.entries().filter(|&(_, name)| is_strong_enough && names_it(name));
    let place = entries.find_map(|(reach, _)| {
        cause.meets(effect, if cause.reaches_far() { reach } else { Scope::Workload })
    })?;
    Some(format!("a known effect of it, and {place}"))
}

/// What gives way on the same line also folds under it on the lines around.
fn refined(cause: &Located, effect: &Located) -> Option<String> {
    let is_exacter = cause.signature.role == Role::Cause
        && !cause.signature.generic
        && !effect.signature.generic
        && cause.finding.severity >= effect.finding.severity
        && cause.signature.supersedes.contains(&effect.finding.id);
    let place = cause.meets(effect, Scope::Workload).filter(|_| is_exacter)?;
    Some(format!("that tells the same failure more exactly, and {place}"))
}

/// A symptom beside a cause that could have led to it.
fn implied(cause: &Located, effect: &Located) -> Option<String> {
    if cause.signature.role != Role::Cause || same_line::is_stray_guess(cause, effect) {
        return None;
    }
    // A comparison tells why, where a message with the same effect tells only what.
    let is_refined =
        cause.signature.is_comparison() && !cause.signature.generic && effect.signature.generic;
    let is_symptom = effect.signature.role == Role::Symptom
        || effect.finding.id == unrecognized::ID
        || (effect.signature.is_last_resort()
            && cause.finding.is_alarm()
            && cause.finding.id != unrecognized::ID
            && declared(effect, cause).is_none());
    if !(is_symptom || is_refined) || !could_follow(cause.signature, effect.signature.effect) {
        return None;
    }
    let is_wide = cause.finding.severity >= Severity::Error
        && cause.reaches_far()
        && cause.finding.scope != Scope::Workload;
    // A node's fault stops pods from starting, but one that starts and then crashes has reasons of its own.
    let is_own_fault =
        matches!(effect.signature.effect, Effect::Crash | Effect::AppError | Effect::Image)
            && effect.signature.effect != cause.signature.effect;
    let reach = if is_wide && !is_own_fault { cause.finding.scope } else { Scope::Workload };
    Some(format!("it can follow from that, and {}", cause.meets(effect, reach)?))
}

fn could_follow(cause: &Signature, effect: Effect) -> bool {
    use Effect::*;
    let follows: &[Effect] = match cause.effect {
        None => &[],
        Scheduling | Image | Admission | Eviction => &[Unready, Routing, Controller],
        Sandbox => &[Unready, Routing, Controller, Teardown, NodeDown],
        Volume => &[Unready, Routing, Controller, Scheduling, ContainerStart, Teardown],
        Teardown => &[Sandbox, Volume],
        ContainerStart | Crash | Unready | AppError | Routing | Controller | Dns | Connection => {
            &[Crash, Unready, Routing, Controller, AppError]
        }
        Auth | Tls | ApiDown | Etcd => &[
            Crash,
            Unready,
            Routing,
            Controller,
            AppError,
            ApiDown,
            Connection,
            NodeDown,
            KubeletExit,
        ],
        NodeDown | KubeletExit | RuntimeDown | Resources => &[
            Crash,
            Unready,
            Routing,
            Controller,
            NodeDown,
            KubeletExit,
            RuntimeDown,
            Sandbox,
            ContainerStart,
            Teardown,
            Eviction,
            ApiDown,
        ],
    };
    effect == cause.effect
        || follows.contains(&effect)
        || (cause.fatal && matches!(effect, Crash | Unready))
}
