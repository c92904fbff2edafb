//! Changes of a workload that looks well and that no error names: one that the hurt workload calls,
//! or one whose requests it refuses. They are looked at only if no nearer change is to blame.

use std::{cell::OnceCell, collections::HashMap};

use jiff::SignedDuration;

use super::{
    Candidate, Context, configuration,
    dependencies::{ROUTING, edited},
    rollout,
    trouble::Trouble,
};
use crate::{
    diagnosis::{changes::CLOCK_SKEW, deviations::answers_during_requests, graph::Edge},
    model::*,
};

/// A new pod has been given requests within this time.
const FIRST_REQUESTS: SignedDuration = SignedDuration::from_secs(90);
/// Where more workloads roll out at once, the timing does not show which one it was.
const MOST_RENEWED: usize = 5;
const MOST_INGRESSES: usize = 50;
/// Errors that say what is wrong, and that no other workload's answer would cause.
const OWN_FAULTS: &[Effect] =
    &[Effect::Connection, Effect::Dns, Effect::Tls, Effect::Resources, Effect::Volume];

/// Each namespace's pods in the order of their creation.
#[derive(Default)]
pub struct NewPods<'a>(OnceCell<HashMap<&'a str, Vec<(Time, &'a ObjectRef)>>>);

pub(super) fn candidates(context: &Context, trouble: &Trouble) -> Vec<Candidate> {
    if !trouble.is_from_logs() || !trouble.is_well_dated() {
        return Vec::new();
    }
    match refusals(trouble).next() {
        Some(_) => of_callers(context, trouble),
        None => of_callees(context, trouble),
    }
}

/// A 4xx status says that the request was wrong, and the caller made the request.
fn of_callers(context: &Context, trouble: &Trouble) -> Vec<Candidate> {
    let id = &trouble.impact.object;
    let mut found = Vec::new();
    for caller in refused_callers(context, trouble) {
        found.extend(rollout::of_caller(context, trouble, &caller));
        found.extend(configuration::of_other(context, trouble, &caller));
    }
    let ingresses = context.input.state.in_namespace(Kind::Ingress, &id.namespace);
    let routes = ingresses.take(MOST_INGRESSES).filter(|it| leads_to(context, &it.id, id));
    found.extend(routes.filter_map(|it| edited(context, trouble, &it.id, ROUTING)));
    found
}

/// The clients that its refusals name, and the callers that got new pods just before.
pub(super) fn refused_callers(context: &Context, trouble: &Trouble) -> Vec<ObjectRef> {
    let id = &trouble.impact.object;
    let mut callers: Vec<_> =
        refusals(trouble).flat_map(|line| context.graph.clients_in(&line.text)).collect();
    if callers.is_empty() && refusals(trouble).next().is_some() {
        callers = renewed(context, trouble);
        callers.retain(|caller| leads_to(context, caller, id));
    }
    callers.retain(|caller| caller != id);
    callers
}

fn refusals<'b>(trouble: &Trouble<'_, 'b>) -> impl Iterator<Item = &'b Evidence> {
    let is_refusal = |line: &&Evidence| {
        LineFacts::of(&line.text).status.is_some_and(|it| LineFacts::REFUSALS.contains(&it))
    };
    let is_of_requests = trouble.impact.kind == ImpactKind::FailingRequests;
    trouble.lines().filter(move |_| is_of_requests).filter(is_refusal)
}

/// A release may change its answers, and then only its callers fail.
fn of_callees(context: &Context, trouble: &Trouble) -> Vec<Candidate> {
    let id = &trouble.impact.object;
    let names_another = context.graph.needs(id).iter().any(|it| it.edge == Edge::Calls);
    let Some(onset) = trouble.onset.filter(|_| !names_another && !trouble.shows(OWN_FAULTS)) else {
        return Vec::new();
    };
    let is_called = |other: &ObjectRef| {
        let pods = context.input.state.pods_of(other).map(|it| &**it);
        leads_to(context, id, other)
            || answers_during_requests(
                context.input,
                &pods.collect::<Vec<_>>(),
                &trouble.hurt,
                onset,
            )
    };
    let blame = |other: ObjectRef| {
        let is_well = context.impacts.on(&other).next().is_none();
        rollout::of_callee(context, trouble, &other).filter(|_| is_well && is_called(&other))
    };
    renewed(context, trouble).into_iter().filter_map(blame).collect()
}

fn leads_to(context: &Context, from: &ObjectRef, workload: &ObjectRef) -> bool {
    let needs = context.graph.needs(from);
    let mut calls =
        needs.iter().filter(|it| matches!(it.edge, Edge::Calls | Edge::MayCall | Edge::RoutesTo));
    calls.any(|it| context.graph.reached_by_call(&it.object).contains(workload))
}

/// The other workloads that got new pods just before it began: those that its settings name, and
/// those of its namespace.
fn renewed(context: &Context, trouble: &Trouble) -> Vec<ObjectRef> {
    let (state, id) = (context.input.state, &trouble.impact.object);
    let Some(onset) = trouble.onset else { return Vec::new() };
    let is_new =
        |created: Time| (-CLOCK_SKEW..=FIRST_REQUESTS).contains(&onset.duration_since(created));
    let by_namespace = context.new_pods.0.get_or_init(|| {
        let mut index = HashMap::<_, Vec<_>>::new();
        for pod in state.of_kind(Kind::Pod) {
            let created = pod.meta.creation_timestamp.map(|time| (time, &pod.id));
            index.entry(&*pod.id.namespace).or_default().extend(created);
        }
        index.values_mut().for_each(|pods| pods.sort());
        index
    });
    let pods = by_namespace.get(&*id.namespace).map_or(&[][..], Vec::as_slice);
    let first = pods.partition_point(|it| onset.duration_since(it.0) > FIRST_REQUESTS);
    let mut found = Vec::new();
    for (_, pod) in pods[first..].iter().take_while(|it| is_new(it.0)) {
        let workload = state.workload_of(pod);
        let is_batch = matches!(workload.kind, Kind::Job | Kind::CronJob);
        if workload != *id && !is_batch && !found.contains(&workload) {
            found.push(workload);
        }
        if found.len() > MOST_RENEWED {
            found.clear();
            break;
        }
    }
    let has_new_pod = |workload: &ObjectRef| {
        state.pods_of(workload).any(|pod| pod.meta.creation_timestamp.is_some_and(is_new))
    };
    let callees = trouble.callees(context).into_iter().map(|it| it.workload);
    found.extend(callees.filter(has_new_pod));
    found.sort();
    found.dedup();
    found
}
