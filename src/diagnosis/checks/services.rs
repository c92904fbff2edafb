//! What stands behind each Service: nothing, a workload with no replicas, or pods that aren't ready.

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet},
};

use super::{
    ClusterIndex, Flaw, Inspection, Member,
    cluster_index::distinct,
    selector_index::SelectorIndex,
    selectors,
    suspect_index::{self, Complaint},
    words,
};
use crate::model::*;

/// A manifest's objects are created one after another.
const SETTLING_SECONDS: i64 = 5;
const STARTING_SECONDS: i64 = 60;
/// Marks of the tools that idle a workload and wake it again.
const IDLERS: &[&str] =
    &["keda.sh", "knative.dev", "idling.", "downscaler/", "kube-green", "faas_"];

/// A Service, and what is known of both its sides.
pub struct Front<'a> {
    pub object: &'a Object,
    pub spec: &'a ServiceSpec,
    pub pods: Vec<Member<'a>>,
    pub templates: Vec<Member<'a>>,
    /// `None` if its endpoints weren't seen.
    pub endpoints: Option<Addresses>,
    pub complaints: Vec<Complaint<'a>>,
    /// The first thing that is set up to call it.
    pub caller: Option<Evidence>,
}

#[derive(Clone, Copy, Default)]
pub struct Addresses {
    pub ready: usize,
    pub all: usize,
}

pub(super) fn check(cluster: &ClusterIndex, fronts: &[Front], inspection: &mut Inspection) {
    let served = LazyCell::new(|| {
        fronts
            .iter()
            .flat_map(|it| it.pods.iter().chain(&it.templates))
            .map(|it| &it.object.id)
            .collect::<HashSet<_>>()
    });
    let mut indexes = HashMap::new();
    for front in fronts {
        let endpoints = front.endpoints.unwrap_or_default();
        let flaw = match (&front.pods[..], &front.templates[..]) {
            _ if endpoints.ready > 0
                || front.pods.iter().any(is_ready) && front.endpoints.is_none() =>
            {
                selectors::wrong_workload(cluster, front, &served)
                    .or_else(|| selectors::too_wide(cluster, front))
            }
            ([], []) if endpoints.all == 0 => {
                let namespace = &front.object.id.namespace;
                let index = indexes
                    .entry(namespace)
                    .or_insert_with(|| SelectorIndex::new(cluster, namespace, &served));
                selectors::mismatch(cluster, front, &served, index)
            }
            ([], templates) if !templates.is_empty() && templates.iter().all(wants_none) => {
                scaled_to_zero(cluster, front, templates)
            }
            _ => unready(cluster, front),
        };
        flaw.into_iter().for_each(|flaw| inspection.report(flaw));
    }
}

/// Services with no selector, which have endpoints only if something else writes them.
pub(super) fn check_unselecting(
    cluster: &ClusterIndex,
    fronts: &[Front],
    inspection: &mut Inspection,
) {
    let is_empty = |front: &&Front| match front.endpoints {
        Some(addresses) => addresses.all == 0,
        None => cluster.state.is_listed(Kind::EndpointSlice, &front.object.id.namespace),
    };
    // A table's row may only lack the column.
    for front in fronts.iter().filter(|it| it.object.detail > Detail::Row).filter(is_empty) {
        selectors::missing(cluster, front).into_iter().for_each(|flaw| inspection.report(flaw));
    }
}

/// Those with a selector, and those without.
pub fn fronts<'a>(
    cluster: &ClusterIndex<'a>,
    callers: &HashMap<ObjectRef, Evidence>,
) -> (Vec<Front<'a>>, Vec<Front<'a>>) {
    let endpoints = endpoints(cluster);
    let front = |object: &'a Object| {
        let (spec, namespace) = (&object.service()?.spec, &object.id.namespace);
        let is_settled = object.meta.deletion_timestamp.is_none()
            && !cluster.is_within(SETTLING_SECONDS, object.meta.creation_timestamp);
        let selector = Some(&spec.selector).filter(|it| !it.is_empty());
        (is_settled && spec.kind != "ExternalName").then(|| Front {
            object,
            spec,
            pods: selector.map(|it| cluster.selected_pods(namespace, it)).unwrap_or_default(),
            templates: selector
                .map(|it| cluster.selected_templates(namespace, it))
                .unwrap_or_default(),
            endpoints: endpoints.get(&(namespace, &object.id.name)).copied(),
            complaints: cluster.suspects.complaints_of(object),
            caller: callers.get(&object.id).cloned(),
        })
    };
    let all = cluster.state.of_kind(Kind::Service).filter_map(|object| front(object));
    all.partition(|it| !it.spec.selector.is_empty())
}

fn endpoints<'a>(cluster: &ClusterIndex<'a>) -> HashMap<(&'a str, &'a str), Addresses> {
    let mut found = HashMap::<_, Addresses>::new();
    for object in cluster.state.of_kind(Kind::EndpointSlice) {
        let label = object.meta.labels.get("kubernetes.io/service-name").map(String::as_str);
        let service = label.or_else(|| Some(object.id.name.rsplit_once('-')?.0));
        let Some((slice, service)) = object.endpoint_slice().zip(service) else { continue };
        let addresses = found.entry((&*object.id.namespace, service)).or_default();
        addresses.all += slice.endpoints.len();
        addresses.ready +=
            slice.endpoints.iter().filter(|it| it.conditions.ready != Some(false)).count();
    }
    for object in cluster.state.of_kind(Kind::Endpoints) {
        let mut addresses = Addresses::default();
        for subset in object.endpoints().into_iter().flat_map(|it| &it.subsets) {
            addresses.ready += subset.addresses.len();
            addresses.all += subset.addresses.len() + subset.not_ready_addresses.len();
        }
        found.entry((&object.id.namespace, &object.id.name)).or_insert(addresses);
    }
    found
}

impl Front<'_> {
    pub fn is_needed(&self) -> bool {
        self.caller.is_some() || !self.complaints.is_empty()
    }

    /// Whether callers fail to connect though every pod is well, which leaves the Service to blame.
    pub fn turns_callers_away(&self) -> bool {
        self.complaints.iter().any(|it| it.suspect.signature.effect != Effect::Dns)
            && self.pods.iter().all(is_ready)
    }

    pub fn selector_line(&self) -> Evidence {
        let text = format!("Selector: {}   Endpoints: <none>", words::labels(&self.spec.selector));
        Evidence::about(&self.object.id, text)
    }

    /// A fault of this Service, with its callers' side of the story after `evidence`.
    pub fn flaw(&self, id: &'static str, mut evidence: Vec<Evidence>) -> Flaw {
        evidence.extend(self.caller.clone());
        evidence.extend(suspect_index::first_line(&self.complaints));
        Flaw {
            id,
            object: Some(self.object.id.clone()),
            evidence,
            affects: suspect_index::complainers(&self.complaints),
            ..Flaw::default()
        }
    }
}

pub fn is_ready(member: &Member) -> bool {
    member.object.pod_health() == Some(Health::Healthy)
}

pub fn wants_none(member: &Member) -> bool {
    member.object.workload().is_some_and(|it| it.spec.replicas == Some(0))
}

fn scaled_to_zero(cluster: &ClusterIndex, front: &Front, templates: &[Member]) -> Option<Flaw> {
    let workload =
        templates.iter().max_by_key(|it| it.object.id.name == front.object.id.name)?.object;
    let marks =
        [&*workload.meta.labels, &*workload.meta.annotations].into_iter().flat_map(Labels::keys);
    let autoscaler = format!("keda-hpa-{}", workload.id.name);
    let is_idled = marks.into_iter().any(|key| IDLERS.iter().any(|idler| key.contains(idler)))
        || cluster
            .state
            .named_like(workload.id.sibling(Kind::HorizontalPodAutoscaler, &autoscaler))
            .next()
            .is_some();
    if is_idled || is_idle_canary(cluster, front.object, workload) {
        return None;
    }
    let (scaling, former) = last_scaling_to_zero(cluster, workload);
    let mut evidence =
        vec![Evidence::about(&workload.id, "Replicas: 0 desired"), front.selector_line()];
    evidence.extend(scaling.map(|event| words::event(&workload.id, event)));
    // Callers from outside the cluster leave no trace in it.
    let may_hurt_outside_callers =
        scaling.is_some() && ["LoadBalancer", "NodePort"].contains(&&*front.spec.kind);
    let mut flaw = front.flaw("workload-scaled-to-zero", evidence);
    flaw.affects.push(front.object.id.clone());
    Some(Flaw {
        object: Some(workload.id.clone()),
        values: vec![("service", front.object.id.name.clone()), ("former", former.into())],
        since: scaling.and_then(|event| event.last),
        severity: (!front.is_needed() && !may_hurt_outside_callers).then_some(Severity::Warning),
        confidence: (!front.complaints.is_empty()).then_some(Confidence::Confirmed),
        ..flaw
    })
}

/// Flagger serves from a copy of the workload, and runs the original only while it tests a change.
fn is_idle_canary(cluster: &ClusterIndex, service: &Object, workload: &Object) -> bool {
    let copy = workload.id.sibling(workload.id.kind, &format!("{}-primary", workload.id.name));
    let is_flaggers =
        service.controller().is_some_and(|it| it.api_version.starts_with("flagger.app/"));
    service.id.name.ends_with("-canary") && (is_flaggers || cluster.state.get(&copy).is_some())
}

/// The event of it, and how many replicas the workload had before.
pub fn last_scaling_to_zero<'a>(
    cluster: &ClusterIndex<'a>,
    workload: &Object,
) -> (Option<&'a Event>, &'a str) {
    // Events last about an hour, so one that is still there is news.
    let scalings = cluster.suspects.events(&workload.id).filter(|event| {
        let has_emptied =
            event.message.starts_with("Scaled down") && event.message.contains(" to 0");
        has_emptied || event.reason == "SuccessfulDelete"
    });
    let scaling = scalings.max_by_key(|event| event.last);
    let mut parts = scaling.iter().flat_map(|event| event.message.split(' '));
    let former = parts.find(|&word| word == "from").and(parts.next()).unwrap_or("1");
    (scaling, former)
}

fn unready(cluster: &ClusterIndex, front: &Front) -> Option<Flaw> {
    let is_down = |member: &Member| match member.object.pod_health() {
        Some(Health::Broken) => true,
        Some(Health::Healthy | Health::Completed) => false,
        _ => !cluster.is_within(STARTING_SECONDS, member.object.meta.creation_timestamp),
    };
    let lacks_pods = |member: &Member| {
        matches!(member.object.id.kind, Kind::Deployment | Kind::StatefulSet)
            && member.object.workload().is_some_and(|it| it.status.ready_replicas == 0)
    };
    let behind = match &front.pods[..] {
        [] if front.endpoints.is_some() && front.templates.iter().all(lacks_pods) => {
            &front.templates
        }
        _ => &front.pods,
    };
    if behind.is_empty() || !behind.iter().all(is_down) {
        return None;
    }
    let behind = distinct(behind.iter().copied());
    Some(Flaw {
        id: "service-no-ready-endpoints",
        object: Some(front.object.id.clone()),
        evidence: [front.selector_line()]
            .into_iter()
            .chain(behind.iter().take(3).map(|it| words::pod_row(it.object)))
            .collect(),
        affects: behind.iter().map(|it| cluster.state.workload_of(&it.object.id)).collect(),
        ..Flaw::default()
    })
}
