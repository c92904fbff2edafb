//! Makes each cause stand for its whole incident: all that it hurts, and the calls that lead to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Assessed,
    assessment::{Context, Doubt, Harm, Source, Specificity},
    graph::words,
    group::MOST_EVIDENCE,
};
use crate::model::*;

const LONGEST_PREFIX: usize = 24;

pub(super) fn complete(context: Context, assessed: &Assessed, findings: &mut [Finding]) {
    let places: HashMap<_, _> =
        findings.iter().enumerate().map(|(at, it)| (it.key.clone(), at)).collect();
    let causes_of = |it: &Finding| {
        it.explained_by.iter().filter_map(|link| places.get(&link.key).copied()).collect()
    };
    let causes: Vec<Vec<usize>> = findings.iter().map(causes_of).collect();
    let own_impacts = |it: &Finding| assessed.get(&it.key).map_or(&[][..], |it| &it.impacts);

    let mut inherited = vec![BTreeSet::new(); findings.len()];
    for (at, finding) in findings.iter().enumerate().filter(|(_, it)| !own_impacts(it).is_empty()) {
        let (mut unvisited, mut seen) = (causes[at].clone(), HashSet::new());
        while let Some(cause) = unvisited.pop() {
            if seen.insert(cause) {
                inherited[cause].extend(own_impacts(finding));
                unvisited.extend(&causes[cause]);
            }
        }
    }
    let chains = chains(context, findings, &causes);
    for ((finding, mut inherited), chain) in findings.iter_mut().zip(inherited).zip(chains) {
        let own = own_impacts(finding);
        inherited.retain(|at| !own.contains(at));
        finding.impact =
            own.iter().chain(&inherited).map(|&at| context.impacts.all()[at].clone()).collect();
        finding.chain = chain;
        date_from_first_crash(context, finding);
    }
    raise_causes(assessed, findings, &causes);
    dismiss_coincidences(assessed, findings);
}

/// A message that is only a warning by itself is an error once it is why something is hurt.
/// A comparison gains the line in which the program tells of it.
fn raise_causes(assessed: &Assessed, findings: &mut [Finding], causes: &[Vec<usize>]) {
    for at in (0..findings.len()).filter(|&at| !causes[at].is_empty()) {
        let path = std::iter::successors(Some(at), |&at| causes[at].first().copied());
        let Ok([symptom, root]) = findings.get_disjoint_mut([at, path.last().unwrap_or(at)]) else {
            continue;
        };
        let Some(assessment) = assessed.get(&root.key).filter(|_| symptom.is_alarm()) else {
            continue;
        };
        // A comparison has weighed its own evidence, and so has a change.
        let is_message = matches!(assessment.source, Source::Message | Source::Deviation)
            && assessment.doubt.is_none();
        if is_message && assessment.harm == Harm::Seen && assessment.is_placed {
            root.severity = root.severity.max(Severity::Error);
        }
        let has_line = |it: &Finding| it.evidence.iter().any(|line| line.place.is_some());
        let is_named =
            assessed.get(&symptom.key).is_some_and(|it| it.specificity == Specificity::Specific);
        if assessment.source == Source::Comparison
            && is_named
            && symptom.effect == root.effect
            && !has_line(root)
            && root.evidence.len() < MOST_EVIDENCE
        {
            root.evidence
                .extend(symptom.evidence.iter().find(|line| line.place.is_some()).cloned());
        }
    }
}

/// For each cause, the longest path of hurt objects that leads to it, if that has more than one step.
fn chains(context: Context, findings: &[Finding], causes: &[Vec<usize>]) -> Vec<Vec<ObjectRef>> {
    let home = |at: usize| {
        let Subject { workload, object, node, .. } = &findings[at].subject;
        workload.clone().or_else(|| object.clone()).or_else(|| node.as_deref().map(ObjectRef::node))
    };
    let mut chains = vec![Vec::new(); findings.len()];
    for start in (0..findings.len()).filter(|&at| findings[at].is_alarm() && !causes[at].is_empty())
    {
        let path: Vec<_> =
            std::iter::successors(Some(start), |&at| causes[at].first().copied()).collect();
        let mut chain: Vec<ObjectRef> = Vec::new();
        for next in path.iter().filter_map(|&at| home(at)) {
            let leads_to = |from: &ObjectRef| {
                let needs = context.graph.needs(from);
                let is_next =
                    |id: &ObjectRef| *id == next || context.graph.behind(id).contains(&next);
                needs.iter().any(|it| is_next(&it.object))
            };
            match chain.last() {
                Some(last) if chain.contains(&next) || !leads_to(last) => {}
                _ => chain.push(next),
            }
        }
        let root = path[path.len() - 1];
        if chain.len() > chains[root].len().max(1) && chain.last() == home(root).as_ref() {
            chains[root] = chain;
        }
    }
    chains
}

/// Only a container's last two runs have logs, so its lines alone would start later at each restart.
fn date_from_first_crash(context: Context, finding: &mut Finding) {
    let pod = finding.subject.pod().and_then(|id| context.input.state.get(id));
    let has_lost_runs = pod.is_some_and(|it| {
        it.detail == Detail::Whole && it.pod_columns().is_some_and(|row| row.restarts > 1)
    });
    if has_lost_runs && finding.is_alarm() && finding.witness != Witness::Text {
        let own = finding.impact.iter().filter(|it| {
            !it.kind.is_seen_in_logs()
                && finding.subject.pod().is_some_and(|pod| it.pods.contains(pod))
        });
        finding.first_seen = own.filter_map(|it| it.since).chain(finding.first_seen).min();
    }
}

/// A change that explains nothing, beside an incident that another cause explains, only happened at that time.
fn dismiss_coincidences(assessed: &Assessed, findings: &mut [Finding]) {
    let is_change =
        |it: &Finding| assessed.get(&it.key).is_some_and(|it| it.source == Source::Change);
    let causes: HashSet<_> =
        findings.iter().flat_map(|it| &it.explained_by).map(|it| it.key.clone()).collect();
    let others = findings.iter().filter(|it| it.is_alarm() && it.explained_by.is_empty());
    let others = others.filter(|it| !is_change(it) || causes.contains(&it.key));
    let explained: HashSet<_> =
        others.flat_map(|it| &it.impact).map(|it| (it.kind, it.object.clone())).collect();
    for finding in findings.iter_mut().filter(|it| it.is_alarm() && is_change(it)) {
        let is_idle = finding.explained_by.is_empty() && !causes.contains(&finding.key);
        if is_idle
            && finding.impact.iter().all(|it| explained.contains(&(it.kind, it.object.clone())))
        {
            (finding.severity, finding.impact) = (Severity::Warning, Vec::new());
            finding.reasons.push(Doubt::Coincidence.to_string());
        }
    }
}

/// Two rows must not read the same, and a title must say whom it is about.
pub(super) fn name_objects(findings: &mut [Finding]) {
    for Finding { title, objects, .. } in findings {
        if let Some(name) = objects
            .first()
            .map(|it| &it.name)
            .filter(|&name| words(title).all(|(_, word)| !word.eq_ignore_ascii_case(name)))
        {
            // A long name in front would push the rest out of a row.
            *title = if name.len() <= LONGEST_PREFIX {
                format!("{name}: {title}")
            } else {
                format!("{title}: {name}")
            };
        }
    }
}
