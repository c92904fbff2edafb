//! A change is the cause of what began after it, unless a finding says just what it broke.

use super::{Findings, Links, Located, Reason};
use crate::{
    diagnosis::assessment::{Harm, Source},
    model::*,
};

pub(super) fn link(findings: &Findings, links: &mut Links) {
    let is_change = |it: &Located| it.assessment.source == Source::Change;
    let mut changes: Vec<_> =
        findings.all.iter().filter(|(_, it)| is_change(it) && it.finding.is_active()).collect();
    // Of two changes, the later is nearer to the trouble.
    changes.sort_by_key(|(_, it)| {
        std::cmp::Reverse((it.finding.severity, it.finding.confidence, it.finding.first_seen))
    });
    let mut earlier: Vec<(usize, &Located)> = Vec::new();
    for (at, change) in changes {
        let Some(changed) = change.home() else { continue };
        let mut hurt: Vec<_> = change.owners.iter().flat_map(|id| findings.on(id)).collect();
        hurt.retain(|(at, it)| {
            links.is_root(*at) && !is_change(it) && it.assessment.harm != Harm::None
        });
        hurt.retain(|(_, it)| it.finding.severity > Severity::Info);
        if let Some((fault, _)) = hurt.iter().find(|(_, it)| says_what_broke(it, change)) {
            links.add(*at, *fault, Reason::BroughtIn);
            continue;
        }
        let mut explains = false;
        for (effect, _) in hurt.into_iter().filter(|(_, it)| could_follow(it, change)) {
            explains |= links.add(*effect, *at, Reason::Changed(changed.clone()));
        }
        let shares_impact = |it: &Located| {
            it.assessment.impacts.iter().any(|at| change.assessment.impacts.contains(at))
        };
        match earlier.iter().find(|(_, it)| !explains && shares_impact(it)) {
            Some(&(other, _)) => drop(links.add(*at, other, Reason::SameImpact)),
            None => earlier.push((*at, change)),
        }
    }
}

/// A missing image or a selector that matches nothing is a better answer than "it was changed".
/// For a ConfigMap or a Secret it is not, since the message doesn't say where to look, unless
/// its own fix corrects that text.
fn says_what_broke(it: &Located, change: &Located) -> bool {
    let mut steps = it.signature.fixes.iter().flat_map(|fix| &fix.steps);
    let corrects_it = change.home().is_some_and(|id| id.kind == Kind::ConfigMap)
        && steps.any(|step| matches!(step, Step::EditText { .. }));
    let is_on_it =
        it.home() == change.home() || it.assessment.source == Source::Comparison || corrects_it;
    it.finding.is_alarm() && !it.is_vague() && it.assessment.source != Source::Deviation && is_on_it
}

fn could_follow(it: &Located, change: &Located) -> bool {
    use Effect::*;
    let is_from_the_program = matches!(
        it.signature.effect,
        Crash
            | Unready
            | AppError
            | Connection
            | Dns
            | Auth
            | Tls
            | Routing
            | Controller
            | ContainerStart
            | Resources
    );
    let is_of_the_cluster =
        it.finding.scope != Scope::Workload && it.home().is_none_or(|id| id.kind == Kind::Node);
    (is_from_the_program || it.is_vague())
        && !is_of_the_cluster
        && change.finding.severity >= it.finding.severity.min(Severity::Error)
}
