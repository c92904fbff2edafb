//! Changes to what a hurt object depends on: Services, policies, its operator's resource, and the
//! workloads that it calls.

use jiff::SignedDuration;

use super::{
    Candidate, Context, OBJECT_CHANGED,
    configuration::{self, is_after_install, is_always_rewritten, is_certain},
    rollout,
    trouble::{Callee, Trouble},
};
use crate::{
    diagnosis::{
        changes::{Action, ObjectChange, scaling},
        graph::{Edge, words},
        suspect::Basis,
    },
    model::*,
};

/// Proxies and network plugins apply a change within seconds. Open connections last a little longer.
pub(super) const ROUTING: SignedDuration = SignedDuration::from_secs(90);
/// An operator acts, and its pods then start and fail.
const RECONCILING: SignedDuration = SignedDuration::from_mins(5);
/// Queues take a while to fill.
const OVERLOAD: SignedDuration = SignedDuration::from_mins(5);
const FAILED_CALLS: &[Effect] = &[Effect::Connection, Effect::Dns, Effect::Routing];

pub(super) fn candidates(context: &Context, trouble: &Trouble) -> Vec<Candidate> {
    let id = &trouble.impact.object;
    let mut found = Vec::new();
    if !id.kind.is_workload() && id.kind != Kind::Pod {
        let window = if id.kind.is_built_in() { ROUTING } else { RECONCILING };
        let needs = context.graph.needs(id);
        let used = needs.iter().filter(|it| {
            matches!(it.edge, Edge::Reads | Edge::RoutesTo) && trouble.hurt.is_empty()
        });
        let objects = used.map(|it| &it.object).chain([id]);
        found.extend(objects.filter_map(|it| edited(context, trouble, it, window)));
    }
    found.extend(of_operator(context, trouble));
    if !trouble.has_run() {
        return found;
    }
    found.extend(scaled_down(
        context,
        trouble,
        id,
        trouble.is_from_logs() || id.kind == Kind::StatefulSet,
    ));
    let callees = trouble.callees(context);
    let cannot_connect =
        trouble.shows(FAILED_CALLS) || trouble.impact.kind == ImpactKind::SlowRequests;
    for need in context.graph.needs(id).iter().filter(|it| it.object.kind == Kind::Service) {
        if need.edge == Edge::Calls || (need.edge == Edge::MayCall && cannot_connect) {
            found.extend(edited(context, trouble, &need.object, ROUTING));
        }
    }
    found.extend(deleted_services(context, trouble));
    if cannot_connect || trouble.is_from_logs() {
        found.extend(policies(context, trouble, id, "Egress"));
    }
    for Callee { workload, is_named } in &callees {
        if cannot_connect || *is_named {
            found.extend(policies(context, trouble, workload, "Ingress"));
        }
        found.extend(scaled_down(context, trouble, workload, *is_named || cannot_connect));
        // One that is hurt itself has its own trouble looked into.
        if *is_named && context.impacts.on(workload).next().is_none() {
            found.extend(rollout::of_callee(context, trouble, workload));
            found.extend(configuration::of_other(context, trouble, workload));
        }
    }
    found
}

pub(super) fn words_of(change: &ObjectChange, when: String) -> Vec<(&'static str, String)> {
    let verb = match change.action {
        Action::Created if matches!(change.object.kind, Kind::ConfigMap | Kind::Secret) => {
            "replaced"
        }
        Action::Created => "created",
        Action::Deleted => "deleted",
        _ if is_certain(change) => "edited",
        _ => "written",
    };
    vec![("kind", change.object.kind.name().into()), ("verb", verb.into()), ("when", when)]
}

pub(super) fn edited(
    context: &Context,
    trouble: &Trouble,
    id: &ObjectRef,
    window: SignedDuration,
) -> Option<Candidate> {
    let changes = context.log.of(id);
    let is_edit = |it: &&ObjectChange| {
        matches!(it.action, Action::Created | Action::Deleted | Action::Edited(_))
    };
    let change = trouble.last_before(changes.iter().filter(is_edit))?;
    let counts = trouble.follows(change.time, window)
        && is_after_install(context, &trouble.impact.object, change)
        && !is_always_rewritten(context, id);
    let signature = if id.kind == Kind::ConfigMap { super::CONFIG_CHANGED } else { OBJECT_CHANGED };
    counts.then(|| Candidate {
        values: words_of(change, trouble.delay_after(change.time)),
        ..Candidate::new(signature, change, is_certain(change) && trouble.is_well_dated())
    })
}

/// An operator rolls its workload out because its resource was edited, and would undo a rollback.
fn of_operator(context: &Context, trouble: &Trouble) -> Option<Candidate> {
    let (state, id) = (context.input.state, &trouble.impact.object);
    let owner = state.owner(state.get(id)?).filter(|it| !it.kind.is_built_in())?;
    let candidate = edited(context, trouble, &owner, RECONCILING)
        .filter(|it| it.change.action != Action::Created)?;
    let changes = context.log.of(id);
    let follows = |it: &&ObjectChange| {
        it.time >= candidate.change.time && it.is_near(candidate.change.time, ROUTING.as_secs())
    };
    match changes.iter().rfind(follows) {
        Some(effect) => Some(Candidate { standing: effect.time, ..candidate }.moved(ROUTING)),
        // With no effect on the workload's spec, the edit may have been of anything.
        None => trouble
            .follows(candidate.change.time, ROUTING)
            .then_some(Candidate { confidence: Confidence::Possible, ..candidate }),
    }
}

/// The objects of a kind in the namespace that klaxon saw edited or deleted, as they were before.
fn former<'a>(context: &Context<'a, '_>, kind: Kind, namespace: &str) -> Vec<&'a Object> {
    let edits = context.input.state.edits();
    let ids = edits.objects().filter(|it| it.kind == kind && it.namespace == namespace);
    ids.filter_map(|id| Some(&*edits.of(id).last()?.before)).collect()
}

/// The graph no longer leads to these, but the errors still name them.
fn deleted_services(context: &Context, trouble: &Trouble) -> Vec<Candidate> {
    let is_named = |it: &&Object| {
        let names = |word: &str| {
            word.split('.').next() == Some(&it.id.name)
                || it.service().is_some_and(|it| it.spec.cluster_ip == word)
        };
        context.input.state.get(&it.id).is_none()
            && trouble.lines().any(|line| words(&line.text).any(|(_, word)| names(word)))
    };
    let services = former(context, Kind::Service, &trouble.impact.object.namespace);
    services
        .into_iter()
        .filter(is_named)
        .filter_map(|it| edited(context, trouble, &it.id, ROUTING))
        .collect()
}

/// The policies that limit, or limited, one direction of a workload's traffic.
fn policies(
    context: &Context,
    trouble: &Trouble,
    workload: &ObjectRef,
    direction: &str,
) -> Vec<Candidate> {
    let state = context.input.state;
    let needs = context.graph.needs(workload);
    let present = needs
        .iter()
        .filter(|it| it.edge == Edge::GuardedBy)
        .filter_map(|it| Some(&**state.get(&it.object)?));
    let labels =
        state.get(workload).and_then(|it| Some(&*it.workload()?.spec.template.metadata.labels));
    let selects = |it: &&Object| {
        it.network_policy()
            .zip(labels)
            .is_some_and(|(it, labels)| it.spec.pod_selector.matches(labels))
    };
    let limits = |it: &&Object| {
        it.network_policy().is_some_and(|it| {
            let types = &it.spec.policy_types;
            types.iter().any(|it| it == direction) || (types.is_empty() && direction == "Ingress")
        })
    };
    let all = present.chain(
        former(context, Kind::NetworkPolicy, &workload.namespace).into_iter().filter(selects),
    );
    all.filter(limits).filter_map(|it| edited(context, trouble, &it.id, ROUTING)).collect()
}

/// `is_felt`: the trouble is of a kind that too few replicas could cause.
fn scaled_down(
    context: &Context,
    trouble: &Trouble,
    workload: &ObjectRef,
    is_felt: bool,
) -> Option<Candidate> {
    let changes = context.log.of(workload);
    let change = changes.iter().rfind(|it| matches!(it.action, Action::Scaled { .. }))?;
    let Action::Scaled { from, to } = change.action else { return None };
    let is_in_force =
        context.input.state.get(workload).and_then(|it| scaling::replicas(it)) == Some(to);
    // An autoscaler follows the load down all day.
    let is_routine = context.log.rescales(workload).iter().any(|it| it.is_near(change.time, 10));
    let is_large = to == 0 || from.is_some_and(|from| 3 * u64::from(to) <= 2 * u64::from(from));
    // A Service or a webhook with nothing behind it has a finding that says so.
    let is_reported = to == 0
        && context
            .reports
            .get(workload)
            .into_iter()
            .flatten()
            .any(|it| matches!(it.basis, Basis::Comparison) && it.severity >= Severity::Error);
    if !(is_felt && is_in_force && is_large && trouble.follows(change.time, OVERLOAD))
        || is_routine
        || is_reported
    {
        return None;
    }
    let mut candidate = Candidate::new("scaled-down", change, to == 0);
    let size = from.map_or(format!("to {to}"), |from| format!("from {from} to {to}"));
    candidate.values = vec![("size", size), ("when", trouble.delay_after(change.time))];
    candidate.values.extend(from.map(|it| ("former", it.to_string())));
    Some(candidate)
}
