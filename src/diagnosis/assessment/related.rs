//! Ties each suspect to the impacts that it could be the cause or a sign of. A tie needs a path in
//! the graph, and times that fit.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::SignedDuration;

use super::{Context, Timing, is_snapshot};
use crate::{
    diagnosis::{
        graph::{self, Edge},
        suspect::{Basis, Suspect},
    },
    model::*,
};

/// A log shows the start of its own trouble to within this.
const LOG_LAG: SignedDuration = SignedDuration::from_secs(20);
/// Probes and the node controller take longer to notice.
const STATUS_LAG: SignedDuration = SignedDuration::from_mins(2);
/// The kubelet's longest back-off, in which a failing pod says nothing.
const BACK_OFF: SignedDuration = SignedDuration::from_mins(6);
/// A run's last few lines are why it ended, however long it had been logging them.
const LAST_WORDS: u64 = 3;

struct Index<'a, 'b> {
    context: Context<'a, 'b>,
    /// Pasted text mixes dates, and rounds ages.
    has_true_times: bool,
    /// The impacts whose objects mount it or are admitted by it.
    users: HashMap<ObjectRef, Vec<usize>>,
    /// The impacts whose objects call it.
    callers: HashMap<ObjectRef, Vec<usize>>,
    /// The hurt pods by node, each with its impact.
    by_node: HashMap<&'a str, Vec<(usize, &'a Object)>>,
    by_name: HashMap<&'b str, Vec<(usize, &'b ObjectRef)>>,
}

#[derive(Default)]
pub(super) struct Related {
    pub own: Vec<usize>,
    pub of_callers: Vec<usize>,
    /// If it has no impacts of its own, whether that is for its times.
    pub timing: Timing,
}

pub(super) fn find(context: Context, suspects: &[Suspect]) -> Vec<Related> {
    let index = Index::new(context);
    let is_live =
        |it: &Suspect| it.is_active() && !it.signature.noise && !context.impacts.all().is_empty();
    let mut found: Vec<_> = suspects
        .iter()
        .map(|it| if is_live(it) { index.of(it) } else { Default::default() })
        .collect();

    // Every pod depends on the cluster's own services, and its errors say which of them failed it.
    let mut victims = HashMap::<Effect, BTreeSet<usize>>::new();
    let is_shared = |effect| {
        matches!(effect, Effect::Dns | Effect::ApiDown | Effect::Admission | Effect::Sandbox)
    };
    for (suspect, Related { own: impacts, .. }) in
        suspects.iter().zip(&found).filter(|(it, _)| is_shared(it.signature.effect))
    {
        victims.entry(suspect.signature.effect).or_default().extend(impacts);
    }
    for (suspect, Related { own: impacts, timing, .. }) in suspects.iter().zip(&mut found) {
        if impacts.is_empty()
            && is_live(suspect)
            && suspect.trust == Trust::Cluster
            && suspect.is_ongoing(context.input)
        {
            let effects =
                suspect.signature.explains.cluster.iter().filter_map(|name| name.parse().ok());
            let hurt: BTreeSet<_> =
                effects.filter_map(|it: Effect| victims.get(&it)).flatten().collect();
            impacts
                .extend(hurt.into_iter().filter(|&&at| index.timing(suspect, at) == Timing::Fits));
        }
        if !impacts.is_empty() {
            *timing = Timing::Fits;
        }
    }
    found
}

impl<'a, 'b> Index<'a, 'b> {
    fn new(context: Context<'a, 'b>) -> Self {
        let Context { input, graph, impacts, .. } = context;
        let mut index = Self {
            context,
            has_true_times: is_snapshot(input),
            users: HashMap::new(),
            callers: HashMap::new(),
            by_node: HashMap::new(),
            by_name: HashMap::new(),
        };
        for (at, impact) in impacts.all().iter().enumerate() {
            let lacks_pods =
                matches!(impact.kind, ImpactKind::MissingPods | ImpactKind::StuckRollout);
            for need in graph.needs(&impact.object).iter() {
                match need.edge {
                    Edge::Calls | Edge::MayCall => {
                        let called = graph.reached_by_call(&need.object).into_iter();
                        called.for_each(|it| index.callers.entry(it).or_default().push(at));
                    }
                    Edge::Mounts if !impact.pods.is_empty() => {
                        let below = graph.needs(&need.object);
                        let volumes =
                            below.iter().filter(|it| it.object.kind == Kind::PersistentVolume);
                        let storage = volumes.chain([need]).map(|it| it.object.clone());
                        storage.for_each(|it| index.users.entry(it).or_default().push(at));
                    }
                    Edge::AdmittedBy if lacks_pods && impact.pods.is_empty() => {
                        index.users.entry(need.object.clone()).or_default().push(at);
                    }
                    _ => {}
                }
            }
            for id in
                impact.pods.iter().chain(Some(&impact.object).filter(|it| it.kind != Kind::Pod))
            {
                index.by_name.entry(&id.name).or_default().push((at, id));
                let object = input.state.get(id);
                if let Some((object, pod)) = object.and_then(|it| Some((it, it.pod()?))) {
                    index.by_node.entry(&pod.spec.node_name).or_default().push((at, object));
                }
            }
        }
        index
    }

    fn of(&self, suspect: &Suspect) -> Related {
        let input = self.context.input;
        let mut candidates = self.own(suspect);
        candidates.extend(self.on_its_node(suspect));
        let is_message = matches!(suspect.basis, Basis::Log(_) | Basis::Event);
        if is_message && suspect.trust == Trust::Cluster && suspect.is_ongoing(input) {
            candidates.extend(self.named(suspect));
        }
        let timings: Vec<_> =
            candidates.into_iter().map(|at| (self.timing(suspect, at), at)).collect();
        Related {
            own: timings.iter().filter(|it| it.0 == Timing::Fits).map(|it| it.1).collect(),
            of_callers: self.of_callers(suspect),
            timing: timings.iter().map(|it| it.0).min().unwrap_or_default(),
        }
    }

    /// The impacts on its object, on what uses that, and on what it is known to affect.
    fn own(&self, suspect: &Suspect) -> BTreeSet<usize> {
        let Context { input, impacts, .. } = self.context;
        let Subject { object, workload, .. } = &suspect.subject;
        let affected =
            suspect.affects.iter().flat_map(|id| [id.clone(), input.state.workload_of(id)]);
        let mut own: BTreeSet<_> =
            affected.flat_map(|id| impacts.places_of(&id)).copied().collect();
        if let Some(id) = object {
            own.extend(
                impacts.places_of(id).iter().chain(self.users.get(id).into_iter().flatten()),
            );
        }
        // A pod that works says nothing of why its siblings don't. One that is gone may.
        let is_bystander = object.as_ref().is_some_and(|id| {
            let is_there =
                input.state.get(id).is_some_and(|it| it.meta.deletion_timestamp.is_none());
            id.kind == Kind::Pod && is_there && !matches!(suspect.basis, Basis::Comparison)
        });
        let of_workload = workload.iter().flat_map(|id| impacts.places_of(id));
        own.extend(of_workload.filter(|&&at| !is_bystander || impacts.all()[at].pods.is_empty()));
        own
    }

    /// A node's fault hurts the node, and the pods on it that such a fault can stop.
    fn on_its_node(&self, suspect: &Suspect) -> Vec<usize> {
        let Context { input, impacts, .. } = self.context;
        let is_the_node_s = suspect.subject.object.as_ref().is_none_or(|id| id.kind == Kind::Node);
        let node = suspect
            .subject
            .node
            .as_deref()
            .filter(|_| is_the_node_s || suspect.scope == Scope::Node);
        let Some(node) = node else { return Vec::new() };
        let own = impacts.places_of(&ObjectRef::node(node));
        let is_down = own.iter().any(|&at| impacts.all()[at].extent == Extent::Total);
        let can_stop = |pod: &Object| match suspect.signature.effect {
            Effect::NodeDown | Effect::KubeletExit | Effect::RuntimeDown => is_down,
            Effect::Resources | Effect::Eviction => !own.is_empty(),
            Effect::Sandbox | Effect::ContainerStart | Effect::Volume => {
                pod.pod_columns().is_some_and(|row| row.status == "ContainerCreating")
            }
            _ => false,
        };
        let reaches_pods =
            is_the_node_s && suspect.scope != Scope::Workload && suspect.is_ongoing(input);
        let pods = self.by_node.get(node).filter(|_| reaches_pods).into_iter().flatten();
        own.iter()
            .copied()
            .chain(pods.filter(|(_, pod)| can_stop(pod)).map(|&(at, _)| at))
            .collect()
    }

    /// The kubelet and the controllers log the trouble of other objects, by name.
    fn named(&self, suspect: &Suspect) -> Vec<usize> {
        let is_a_pod_s_own =
            matches!(suspect.basis, Basis::Event) && suspect.subject.pod().is_some();
        let mut named = Vec::new();
        for line in suspect.evidence.iter().filter(|_| !is_a_pod_s_own) {
            let words: HashSet<_> = graph::words(&line.text).map(|(_, word)| word).collect();
            let hurt = words.iter().filter_map(|word| self.by_name.get(word)).flatten();
            let is_meant = |id: &ObjectRef| match id.kind {
                Kind::Node => false,
                Kind::Pod => words.contains(&*id.namespace) || id.namespace.is_empty(),
                _ => line.text.contains(&format!("{}/{}", id.namespace, id.name)),
            };
            named.extend(hurt.filter(|(_, id)| is_meant(id)).map(|&(at, _)| at));
        }
        named
    }

    /// A server may stay ready and log no requests, so that only its clients show that it is sick.
    fn of_callers(&self, suspect: &Suspect) -> Vec<usize> {
        let Context { input, impacts, .. } = self.context;
        let Some(callers) = suspect.subject.workload.as_ref().and_then(|id| self.callers.get(id))
        else {
            return Vec::new();
        };
        // A refused login is the client's mistake, which the server only reports.
        let is_its_own_fault =
            suspect.signature.role == Role::Cause && suspect.signature.effect != Effect::Auth;
        let is_logged = matches!(suspect.basis, Basis::Log(_) | Basis::Deviation);
        if !is_its_own_fault || !is_logged || !suspect.is_ongoing(input) {
            return Vec::new();
        }
        let began_with = |&&at: &&usize| {
            let impact = &impacts.all()[at];
            let lead =
                suspect.first.zip(impact.since).map(|(first, since)| since.duration_since(first));
            lead.is_some_and(|lead| (-LOG_LAG..=lag(impact)).contains(&lead))
        };
        callers.iter().filter(began_with).copied().collect()
    }

    fn timing(&self, suspect: &Suspect, at: usize) -> Timing {
        let (input, impact) = (self.context.input, &self.context.impacts.all()[at]);
        let is_message = matches!(suspect.basis, Basis::Log(_) | Basis::Event | Basis::PastStatus);
        if !self.has_true_times || !is_message || impact.since.is_none() {
            return Timing::Fits;
        }
        let lag = lag(impact);
        let silence = if lag == LOG_LAG { lag } else { BACK_OFF };
        let ended_a_run = |it: &Suspect| {
            lag != LOG_LAG
                && (it.signature.fatal || it.log().is_some_and(|log| log.lines_after <= LAST_WORDS))
        };
        let is_routine = suspect.log().is_some() && suspect.count >= 3 && !ended_a_run(suspect);
        match () {
            _ if input.is_older(suspect.last, impact.since, silence) => Timing::Over,
            _ if is_routine && input.is_older(suspect.first, impact.since, lag) => {
                Timing::Background
            }
            _ => Timing::Fits,
        }
    }
}

fn lag(impact: &Impact) -> SignedDuration {
    if impact.kind.is_seen_in_logs() { LOG_LAG } else { STATUS_LAG }
}
