//! One impact, and what the rules need to know of it.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::SignedDuration;

use super::{Context, Reading, span, started};
use crate::{
    diagnosis::{
        changes::{CLOCK_SKEW, ObjectChange, log::is_made_by_kubernetes},
        graph::Edge,
        suspect::Suspect,
    },
    model::*,
};

/// How long a fault that is there from a container's start may take to show.
pub const WARM_UP: SignedDuration = SignedDuration::from_mins(3);
/// A little more than the kubelet's longest wait between restarts.
const BACK_OFF: SignedDuration = SignedDuration::from_mins(6);
/// A container that lasts longer than this has shown that it can work.
const LONGEST_FAILED_RUN: SignedDuration = SignedDuration::from_mins(30);
/// How far back to look when the logs that were read begin with the errors.
const UNREAD_PAST: SignedDuration = SignedDuration::from_mins(30);

pub struct Trouble<'a, 'b> {
    pub impact: &'b Impact,
    pub hurt: Vec<&'a Object>,
    /// Its other pods that are ready.
    pub well: Vec<&'a Object>,
    /// When it began, as far as is known.
    pub onset: Option<Time>,
    /// The logs that were read begin with the errors, which may be older.
    is_onset_unseen: bool,
    /// What was reported of the workload since about then.
    pub reports: Vec<&'b Suspect<'a>>,
}

/// A workload that the hurt one calls.
pub struct Callee {
    pub workload: ObjectRef,
    /// Its errors give the address. Otherwise only its settings do.
    pub is_named: bool,
}

impl<'a, 'b> Trouble<'a, 'b> {
    /// `None` for what no change of an object is blamed for.
    pub(super) fn new(context: &Context<'a, 'b>, impact: &'b Impact) -> Option<Self> {
        use ImpactKind::*;
        if matches!(impact.kind, NodeDown | ControlPlaneDown | MissedSchedule | Blocked) {
            return None;
        }
        let (state, id) = (context.input.state, &impact.object);
        let listed: HashSet<_> = impact.pods.iter().collect();
        let has_pods =
            id.kind.is_workload() || (!id.kind.is_built_in() && impact.kind != NotReconciled);
        let own = has_pods.then(|| state.pods_of(id)).into_iter().flatten();
        let ready =
            own.filter(|it| it.pod_health() == Some(Health::Healthy) && !listed.contains(&it.id));
        let mut well: Vec<_> = ready.map(|it| &**it).collect();
        let mut hurt: Vec<_> =
            impact.pods.iter().filter_map(|id| Some(&**state.last_known(id)?)).collect();
        // Only some replicas' logs may have been read, or have had any requests.
        if impact.kind.is_seen_in_logs() && (hurt.is_empty() || impact.extent == Extent::Total) {
            hurt.append(&mut well);
        }
        let is_stranded = |pod: &&Object| {
            let node = pod.pod().and_then(|it| state.get(&ObjectRef::node(&it.spec.node_name)));
            node.is_some_and(|it| it.condition("Ready").is_some() && !it.is_ready())
        };
        if !hurt.is_empty() && hurt.iter().all(is_stranded) {
            return None;
        }
        let mut trouble = Self {
            impact,
            hurt,
            well,
            onset: impact.since,
            is_onset_unseen: false,
            reports: Vec::new(),
        };
        if impact.kind.is_seen_in_logs() {
            trouble.is_onset_unseen = trouble.are_logs_cut(context);
        } else if impact.kind != JobFailed {
            trouble.onset = trouble.first_failure(context);
        }
        let is_of_it = |it: &&Suspect| {
            !context.input.is_older(it.first, impact.since, SignedDuration::from_mins(1))
        };
        let reports = context.reports.get(id).into_iter().flatten().copied();
        trouble.reports =
            reports.filter(|it| !impact.kind.is_seen_in_logs() || is_of_it(it)).collect();
        Some(trouble)
    }

    /// A pod's status dates only its latest failure, and says nothing of the pods before it.
    fn first_failure(&self, context: &Context<'a, '_>) -> Option<Time> {
        let looping = self.hurt.iter().filter(|pod| has_always_crashed(pod, self.impact.since));
        let mut onset =
            looping.filter_map(|pod| pod.meta.creation_timestamp).chain(self.impact.since).min()?;
        let state = context.input.state;
        let back_offs = context.back_offs.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for event in state.events().filter(|it| it.reason == "BackOff") {
                let pod = event.about.as_ref().filter(|it| it.kind == Kind::Pod);
                pod.into_iter()
                    .for_each(|it| index.entry(state.workload_of(it)).or_default().push(&**event));
            }
            index
                .values_mut()
                .for_each(|events| events.sort_by_key(|it| std::cmp::Reverse(it.last)));
            index
        });
        for event in back_offs.get(&self.impact.object).into_iter().flatten() {
            if !context.input.is_older(event.last, Some(onset), BACK_OFF) {
                onset = event.first.map_or(onset, |first| first.min(onset));
            }
        }
        Some(onset)
    }

    fn are_logs_cut(&self, context: &Context) -> bool {
        let input = context.input;
        let starts = self.hurt.iter().filter_map(|pod| {
            let first_line =
                input.logs.streams_of(&pod.id).iter().filter_map(|it| it.first_time).min()?;
            Some((started(pod), first_line))
        });
        let is_cut = |&(started, first_line): &(Option<Time>, Time)| {
            input.is_older(started, Some(first_line), WARM_UP)
                && !input.is_older(Some(first_line), self.onset, CLOCK_SKEW)
        };
        let starts: Vec<_> = starts.collect();
        !starts.is_empty() && starts.iter().all(is_cut)
    }

    pub fn is_from_logs(&self) -> bool {
        self.impact.kind.is_seen_in_logs()
    }

    /// Whether its program got as far as reading its configuration or making a call.
    pub fn has_run(&self) -> bool {
        let has_run = |it: &ContainerStatus| it.state.running.is_some() || it.last_exit().is_some();
        let mut statuses =
            self.hurt.iter().filter_map(|it| it.pod()).flat_map(|it| it.status.all_containers());
        self.is_from_logs() || statuses.any(has_run)
    }

    /// Whether it began after that time, and within `window` of it.
    pub fn follows(&self, time: Time, window: SignedDuration) -> bool {
        let window = if self.is_onset_unseen { window.max(UNREAD_PAST) } else { window };
        self.onset.is_some_and(|onset| (-CLOCK_SKEW..=window).contains(&onset.duration_since(time)))
    }

    /// The latest of the changes that came before it.
    pub fn last_before<'c>(
        &self,
        changes: impl DoubleEndedIterator<Item = &'c ObjectChange>,
    ) -> Option<&'c ObjectChange> {
        changes.rev().find(|it| self.follows(it.time, SignedDuration::MAX))
    }

    pub fn is_well_dated(&self) -> bool {
        !self.is_onset_unseen
    }

    /// `4 s before the errors began`
    pub fn delay_after(&self, time: Time) -> String {
        use ImpactKind::*;
        let name = &self.impact.object.name;
        let what = match self.impact.kind {
            _ if self.is_onset_unseen => "the first errors that were read".into(),
            FailingRequests | FailingWork => "the errors began".into(),
            SlowRequests => "the requests slowed down".into(),
            StalledWork => "work began to pile up in the queue".into(),
            Unreachable => format!("{name} became unreachable"),
            NotReconciled => format!("{name} stopped being ready"),
            JobFailed => format!("{name} failed"),
            _ => format!("the pods of {name} began to fail"),
        };
        format!("{} before {what}", span(time, self.onset.unwrap_or(time)))
    }

    /// Whether most of the pods that are picked are hurt.
    pub fn hurts_most(&self, is_picked: impl Fn(&Object) -> bool) -> bool {
        let count = |pods: &[&Object]| pods.iter().filter(|pod| is_picked(pod)).count();
        count(&self.hurt) > count(&self.well)
    }

    /// The ConfigMaps and Secrets that its hurt pods read.
    pub fn sources(&self) -> BTreeMap<ObjectRef, Reading<'a>> {
        let pods = self.hurt.iter().filter(|_| self.has_run()).copied();
        let mut sources = Reading::of_pods(pods);
        sources.retain(|id, _| !is_made_by_kubernetes(id));
        sources
    }

    pub(super) fn callees(&self, context: &Context) -> Vec<Callee> {
        let needs = context.graph.needs(&self.impact.object);
        let called = needs.iter().filter(|it| matches!(it.edge, Edge::Calls | Edge::MayCall));
        let callees = called.filter(|_| self.has_run()).flat_map(|need| {
            let workloads = match need.object.kind {
                Kind::Service => context.graph.behind(&need.object),
                _ => vec![need.object.clone()],
            };
            workloads
                .into_iter()
                .map(|workload| Callee { workload, is_named: need.edge == Edge::Calls })
        });
        // Every pod calls the cluster's DNS, and no setting or error names it.
        let servers = self.shows(&[Effect::Dns]).then(|| {
            context.dns_servers.get_or_init(|| {
                let state = context.input.state;
                let pods =
                    state.in_namespace(Kind::Pod, "kube-system").filter(|it| it.is_cluster_dns());
                pods.map(|it| state.workload_of(&it.id)).collect()
            })
        });
        let servers = servers.into_iter().flatten().filter(|&it| *it != self.impact.object);
        callees.chain(servers.map(|it| Callee { workload: it.clone(), is_named: true })).collect()
    }

    /// The lines of its logs that were found to be about it.
    pub fn lines(&self) -> impl Iterator<Item = &'b Evidence> {
        self.reports.iter().copied().flat_map(|it| &it.evidence).filter(|it| it.place.is_some())
    }

    pub fn shows(&self, effects: &[Effect]) -> bool {
        self.reports.iter().any(|it| effects.contains(&it.signature.effect))
    }
}

/// Whether its restarts account for all the time from its creation until `since`.
fn has_always_crashed(object: &Object, since: Option<Time>) -> bool {
    let Some((created, since)) = object.meta.creation_timestamp.zip(since) else { return false };
    let accounts_for_it = |status: &ContainerStatus| {
        let lifetime = status.last_exit()?.lifetime().filter(|&it| it <= LONGEST_FAILED_RUN)?;
        // The wait starts at ten seconds, and doubles.
        let waits = (0..status.restart_count.min(10_000))
            .map(|at| (10 << at.min(6)).min(BACK_OFF.as_secs()));
        let seconds: i64 = waits.map(|wait| wait + lifetime.as_secs()).sum();
        Some(since.duration_since(created).as_secs() <= seconds + lifetime.as_secs() + 30)
    };
    let mut statuses = object.pod().into_iter().flat_map(|it| it.status.all_containers());
    statuses.any(|it| it.restart_count > 0 && accounts_for_it(it) == Some(true))
}
