//! Network policies that isolate pods whose connections fail.

use super::{
    ClusterIndex, Flaw, Inspection, Member,
    budget::Search,
    failed_calls,
    policy_rules::{self, Call, Verdict},
    services::Front,
    suspect_index::{self, Complaint},
    words,
};
use crate::model::*;

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Direction {
    Ingress,
    Egress,
}

pub(super) fn check<'a>(
    cluster: &ClusterIndex<'a>,
    fronts: &[Front<'a>],
    inspection: &mut Inspection,
) {
    if cluster.state.of_kind(Kind::NetworkPolicy).next().is_none() {
        return;
    }
    for front in fronts {
        let Some(member) = front.pods.first().filter(|it| !it.spec.host_network) else { continue };
        let Some((policy, spec)) = sealing(cluster, member, Direction::Ingress) else {
            filtering(cluster, front, member, inspection)
                .into_iter()
                .for_each(|flaw| inspection.report(flaw));
            continue;
        };
        // A default denial is good practice, and a network plugin's own policies may open it.
        let is_default = spec.pod_selector == Selector::default();
        let is_failing = !front.complaints.is_empty();
        if is_failing || !is_default {
            let lines = [policy_line(policy, spec, Direction::Ingress), labels_line(member)];
            let mut flaw = front.flaw("network-policy-denies-all", lines.into());
            flaw.affects.push(front.object.id.clone());
            inspection.report(Flaw {
                object: Some(policy.id.clone()),
                values: vec![("traffic", format!("to Service {}", front.object.id.name))],
                severity: (!front.is_needed()).then_some(Severity::Warning),
                ..flaw
            });
        }
    }
    for member in cluster
        .members
        .iter()
        .filter(|it| cluster.suspects.has_complaints() && !it.spec.host_network)
    {
        let workload = cluster.state.workload_of(&member.object.id);
        let complaints: Vec<_> = cluster.suspects.complaints_by(&workload).collect();
        let Some(complaint) = suspect_index::first_line(&complaints) else { continue };
        let Some((policy, spec)) = sealing(cluster, member, Direction::Egress) else {
            blocking_dns(cluster, member, &complaints)
                .into_iter()
                .for_each(|flaw| inspection.report(flaw));
            continue;
        };
        inspection.report(Flaw {
            id: "network-policy-denies-all",
            object: Some(policy.id.clone()),
            values: vec![("traffic", format!("from {}", workload.kind_and_name()))],
            evidence: vec![
                policy_line(policy, spec, Direction::Egress),
                labels_line(member),
                complaint,
            ],
            affects: vec![workload],
            ..Flaw::default()
        });
    }
}

/// The narrowest policy that isolates the pod, if none of those that do has a rule.
fn sealing<'a>(
    cluster: &ClusterIndex<'a>,
    member: &Member<'a>,
    direction: Direction,
) -> Option<(&'a Object, &'a PolicySpec)> {
    let policies = isolating(cluster, member, direction)?;
    let is_sealed = policies.iter().all(|(_, spec)| rules(spec, direction).is_empty());
    narrowest(policies, direction).filter(|_| is_sealed)
}

/// The one that was most likely written for this pod.
fn narrowest<'a>(
    policies: Vec<(&'a Object, &'a PolicySpec)>,
    direction: Direction,
) -> Option<(&'a Object, &'a PolicySpec)> {
    policies.into_iter().max_by_key(|(_, spec)| {
        (!rules(spec, direction).is_empty(), spec.pod_selector != Selector::default())
    })
}

fn rules(spec: &PolicySpec, direction: Direction) -> &[PolicyRule] {
    if direction == Direction::Ingress { &spec.ingress } else { &spec.egress }
}

/// `None` if a policy is unread, as that one may allow the traffic.
fn isolating<'a>(
    cluster: &ClusterIndex<'a>,
    member: &Member<'a>,
    direction: Direction,
) -> Option<Vec<(&'a Object, &'a PolicySpec)>> {
    let namespace = &member.object.id.namespace;
    let lists = cluster.policies.candidates(namespace, member.labels);
    if !cluster.policies.knows_all(namespace)
        || !cluster.budget.allows(Search::Policies, lists.iter().map(|list| list.len()).sum())
    {
        return None;
    }
    let name = direction.to_string();
    let isolates = |(_, spec): &(&Object, &PolicySpec)| {
        let by_default = spec.policy_types.is_empty()
            && (direction == Direction::Ingress || !spec.egress.is_empty());
        (by_default || spec.policy_types.contains(&name))
            && spec.pod_selector.matches(member.labels)
    };
    let mut found: Vec<_> = lists.into_iter().flatten().copied().filter(isolates).collect();
    found.sort_by_key(|(object, _)| &object.id.name);
    Some(found)
}

/// Calls to ready pods vanish, and a policy at either end has no rule that is known to admit them.
fn filtering<'a>(
    cluster: &ClusterIndex<'a>,
    front: &Front,
    server: &Member<'a>,
    inspection: &Inspection,
) -> Option<Flaw> {
    let mut calls = failed_calls::unexplained_calls(inspection, front);
    calls.retain(Complaint::is_dropped);
    let ports = policy_rules::ports_behind(front, server);
    let judge = |call: &Complaint, direction| {
        let client = caller(cluster, call);
        let (own, peer) = match direction {
            Direction::Ingress => (*server, client),
            // A policy with no rule at all is reported as that.
            Direction::Egress => {
                (client.filter(|it| sealing(cluster, it, direction).is_none())?, Some(*server))
            }
        };
        let policies = isolating(cluster, &own, direction).filter(|_| !own.spec.host_network)?;
        let attempt = Call { namespace: &own.object.id.namespace, peer, ports: &ports };
        let all = policies.iter().flat_map(|(_, spec)| rules(spec, direction));
        let verdict = attempt.verdict(cluster, all);
        let (policy, spec) = narrowest(policies, direction)?;
        let mut evidence = vec![policy_line(policy, spec, direction)];
        evidence.extend(peer.as_ref().map(labels_line));
        evidence.push(Evidence::about(&front.object.id, policy_rules::ports_line(&ports)));
        evidence.push(call.line.clone());
        (verdict != Verdict::Allowed).then_some((verdict, policy, evidence))
    };
    let both_ends = |call| [Direction::Ingress, Direction::Egress].map(|it| judge(call, it));
    let (verdict, policy, evidence) =
        calls.iter().flat_map(both_ends).flatten().min_by_key(|(verdict, ..)| *verdict)?;
    Some(Flaw {
        id: "network-policy-drops-calls",
        object: Some(policy.id.clone()),
        values: vec![("service", front.object.id.name.clone())],
        evidence,
        affects: [suspect_index::complainers(&calls), vec![front.object.id.clone()]].concat(),
        confidence: (verdict == Verdict::Denied).then_some(Confidence::Likely),
        ..Flaw::default()
    })
}

/// `None` unless its labels are known. A pod on the host's network has the node's address, which no selector meets.
fn caller<'a>(cluster: &ClusterIndex<'a>, call: &Complaint) -> Option<Member<'a>> {
    let id = call.suspect.subject.object.as_ref()?;
    let pods = cluster.pods(&id.namespace);
    let pod = &pods[pods.binary_search_by(|it| it.object.id.cmp(id)).ok()?];
    Some(*pod).filter(|it| it.has_spec() && !it.spec.host_network)
}

/// Lookups fail, and no egress rule lets the pod send to port 53.
fn blocking_dns<'a>(
    cluster: &ClusterIndex<'a>,
    member: &Member<'a>,
    complaints: &[Complaint],
) -> Option<Flaw> {
    let is_lookup =
        |it: &&Complaint| it.suspect.signature.effect == Effect::Dns && it.has_gone_on_since(None);
    let lookup = complaints.iter().find(is_lookup)?;
    let policies = isolating(cluster, member, Direction::Egress)?;
    let namespace = &member.object.id.namespace;
    let all = policies.iter().flat_map(|(_, spec)| &spec.egress);
    let is_open = all.into_iter().any(|rule| policy_rules::may_admit_dns(cluster, namespace, rule));
    let (policy, spec) = narrowest(policies, Direction::Egress).filter(|_| !is_open)?;
    let workload = cluster.state.workload_of(&member.object.id);
    Some(Flaw {
        id: "network-policy-blocks-dns",
        object: Some(policy.id.clone()),
        values: vec![("client", workload.kind_and_name())],
        evidence: vec![
            policy_line(policy, spec, Direction::Egress),
            labels_line(member),
            lookup.line.clone(),
        ],
        affects: vec![workload],
        ..Flaw::default()
    })
}

fn policy_line(policy: &Object, spec: &PolicySpec, direction: Direction) -> Evidence {
    let (selector, allowed) =
        (words::selector(&spec.pod_selector), policy_rules::in_words(rules(spec, direction)));
    let direction = direction.to_string().to_lowercase();
    Evidence::about(
        &policy.id,
        format!("PodSelector: {selector}   Allowing {direction} traffic: {allowed}"),
    )
}

fn labels_line(member: &Member) -> Evidence {
    Evidence::about(&member.object.id, format!("Labels: {}", words::labels(member.labels)))
}
