//! Follows failing calls down to the deepest thing that is hurt.

use super::{Context, Findings, Links, Located, Reason};
use crate::{
    diagnosis::{
        assessment::{Harm, Source},
        graph::{Edge, Need},
    },
    model::*,
};

pub(super) fn link(context: Context, findings: &Findings, links: &mut Links) {
    // What a line names outweighs what the settings allow.
    for edge in [Edge::Calls, Edge::MayCall] {
        for (at, effect) in findings.all.iter().filter(|(_, it)| it.finding.is_active()) {
            if is_about_a_call(effect)
                && (links.is_root(*at) || (edge == Edge::Calls && is_connection(effect)))
            {
                to_callee(context, findings, links, (*at, effect), edge);
            }
        }
    }
    for (at, client) in findings.all.iter().filter(|(_, it)| it.finding.is_alarm()) {
        to_client(context, findings, links, (*at, client));
    }
}

fn is_connection(it: &Located) -> bool {
    matches!(it.signature.effect, Effect::Connection | Effect::Dns | Effect::Routing)
}

/// Whether the fault could lie in something else that it calls.
fn is_about_a_call(it: &Located) -> bool {
    use Effect::*;
    let is_relayed =
        it.assessment.source == Source::Message && it.finding.witness == Witness::ContainerLog;
    match it.signature.effect {
        _ if it.assessment.source == Source::Change => false,
        Connection | Dns | Routing | Admission | Controller => true,
        // A client repeats its server's message, such as a database's that its disk is full.
        AppError | Resources | Volume | Tls | Auth => is_relayed || it.is_vague(),
        Crash | Unready => it.is_vague(),
        _ => false,
    }
}

/// What a finding's own lines name, and for a vague one whatever else its workload calls.
fn callees(context: Context, effect: &Located) -> Vec<Need> {
    let Some(home) = effect.home() else { return Vec::new() };
    let is_log =
        |line: &&Evidence| line.place.is_some() || effect.assessment.source == Source::Message;
    let lines = effect.finding.evidence.iter().filter(is_log).map(|line| line.text.as_str());
    let hosts = ["host", "address"].iter().filter_map(|&name| effect.finding.values.get(name));
    let mut named: Vec<_> = lines
        .chain(hosts.map(|it| it.text.as_str()))
        .flat_map(|text| context.graph.named_in(text, home))
        .collect();
    // A line that gives the address of one thing is not about another.
    if named.iter().all(|it| it.edge != Edge::Calls)
        && effect.assessment.source != Source::Comparison
    {
        let callees = context.graph.callees(home).into_iter();
        named.extend(callees.map(|object| Need { edge: Edge::MayCall, object }));
    }
    named
}

fn to_callee(
    context: Context,
    findings: &Findings,
    links: &mut Links,
    (at, effect): (usize, &Located),
    edge: Edge,
) {
    for callee in callees(context, effect).into_iter().filter(|it| it.edge == edge) {
        let places = context.graph.reached_by_call(&callee.object);
        let explains = |cause: &Located| {
            let is_hurt = cause.assessment.harm != Harm::None
                && (cause.finding.is_alarm() || cause.assessment.harm == Harm::Seen);
            // Its old pods still serve, so its callers notice nothing.
            let impacts = cause.assessment.impacts.iter().map(|&at| &context.impacts.all()[at]);
            let is_felt = cause.assessment.impacts.is_empty()
                || impacts.into_iter().any(|it| it.extent > Extent::HeldUp);
            let is_in_time = if edge == Edge::Calls {
                cause.comes_before(effect)
            } else {
                cause.began_with(effect)
            };
            let fits = effect.is_vague()
                || is_connection(effect)
                || effect.finding.id == cause.finding.id
                || (edge == Edge::Calls && effect.signature.effect != Effect::Auth);
            let is_elsewhere = cause.home().is_none() || cause.home() != effect.home();
            // Another client of the same server is a fellow sufferer.
            let is_there = cause.assessment.source != Source::Message
                || cause.home().is_none_or(|it| {
                    places.contains(it) || it.kind == Kind::Node || !it.kind.is_workload()
                });
            is_hurt && is_felt && is_in_time && fits && is_elsewhere && is_there
        };
        let mut causes: Vec<_> =
            places.iter().flat_map(|id| findings.on(id)).filter(|(_, it)| explains(it)).collect();
        // The callee's own finding comes first, so that the chain skips no step.
        let is_own = |it: &Located| it.home().is_some_and(|id| places.contains(id));
        causes.sort_by_key(|(at, it)| (!is_own(it), !links.is_root(*at)));
        if causes
            .into_iter()
            .any(|&(cause, _)| links.add(at, cause, Reason::Calls(callee.object.clone())))
        {
            return;
        }
    }
}

/// A healthy server that logs the same refusal as its hurt client has no fault of its own.
fn to_client(
    context: Context,
    findings: &Findings,
    links: &mut Links,
    (at, client): (usize, &Located),
) {
    let Some(home) = client.home() else { return };
    for server in context.graph.callees(home).iter().flat_map(|it| context.graph.behind(it)) {
        for (echo, it) in findings.on(&server) {
            if it.finding.id == client.finding.id
                && it.assessment.harm == Harm::None
                && links.is_root(*echo)
            {
                links.add(*echo, at, Reason::LogsClient(home.clone()));
            }
        }
    }
}
