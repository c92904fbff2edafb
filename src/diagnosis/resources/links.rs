//! Links a resource's state to its cause. That can only be a finding about the resource itself, or
//! about something that it owns or has applied.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{DEGRADED, DiagnosisInput, FAILED, PAUSED, PROGRESSING, STALE, chains};
use crate::model::*;

const MOST_CAUSES: usize = 3;

/// The other findings that bear on one resource's finding, by their places in the list.
#[derive(Default)]
struct Related {
    own: BTreeSet<usize>,
    below: BTreeSet<usize>,
}

pub(in crate::diagnosis) fn link(input: DiagnosisInput, findings: &mut [Finding]) {
    let is_state = |it: &Finding| [FAILED, DEGRADED, PROGRESSING, PAUSED, STALE].contains(&&*it.id);
    let states: Vec<_> = (0..findings.len()).filter(|&at| is_state(&findings[at])).collect();
    if states.is_empty() {
        return;
    }
    for &at in &states {
        let finding = &mut findings[at];
        finding.explained_by.clear();
        let checks = finding.subject.object.iter().flat_map(|id| &id.kind.description().checks);
        finding.checks.extend(checks.map(|check| check.command(&finding.values)));
    }
    let mut related = related(input, findings, &states);
    let keys = findings.iter().enumerate().map(|(at, it)| (it.key.clone(), at)).collect();
    let mut graph = Graph { findings, keys };
    for at in states {
        graph.explain(input, at, related.remove(&at).unwrap_or_default());
    }
}

fn related(
    input: DiagnosisInput,
    findings: &[Finding],
    states: &[usize],
) -> HashMap<usize, Related> {
    let (mut by_object, mut by_mark) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    let mut marks = BTreeMap::new();
    for &at in states {
        by_object.extend(findings[at].objects.iter().map(|id| (id, at)));
        let manager = findings[at].subject.object.as_ref().and_then(|id| input.state.get(id));
        let Some(manager) = manager else { continue };
        let signal = manager.health_signals().into_iter().next().unwrap_or_default();
        for mark in &manager.id.kind.description().manages {
            if mark.when.contains(&signal.reason) || mark.when.contains(&signal.value) {
                let managers = by_mark.entry((mark.name.as_str(), manager.id.name.as_str()));
                managers.or_default().push((at, mark, &manager.id));
                marks.insert(mark.name.as_str(), mark);
            }
        }
    }
    let managers_of = |Object { meta, .. }: &Object| -> Vec<usize> {
        let named =
            marks.iter().filter_map(|(&key, it)| by_mark.get(&(key, it.manager_name(meta)?)));
        named.flatten().filter(|(_, mark, id)| mark.names(meta, id)).map(|it| it.0).collect()
    };

    let mut related = HashMap::<usize, Related>::new();
    let can_bear = |it: &Finding| it.is_active() && it.severity > Severity::Info;
    for (other, finding) in findings.iter().enumerate().filter(|(_, it)| can_bear(it)) {
        let own = finding.subject.object.as_ref().and_then(|id| by_object.get(id)).copied();
        if let Some(at) = own.filter(|&at| at != other) {
            related.entry(at).or_default().own.insert(other);
        }
        let known = finding.objects.iter().filter_map(|id| input.state.last_known(id));
        for object in known.flat_map(|object| chains::lineage(input.state, object)) {
            let above = by_object.get(&object.id).copied().into_iter().chain(managers_of(object));
            for at in above.filter(|&at| at != other && Some(at) != own) {
                related.entry(at).or_default().below.insert(other);
            }
        }
    }
    related
}

struct Graph<'a> {
    findings: &'a mut [Finding],
    keys: HashMap<String, usize>,
}

impl Graph<'_> {
    fn explain(&mut self, input: DiagnosisInput, at: usize, Related { own, below }: Related) {
        let (state, findings) = (&self.findings[at], &*self.findings);
        let Some(name) = state.subject.object.as_ref().map(ObjectRef::kind_and_name) else {
            return;
        };
        // Nothing in a message or a pod is why someone paused it, or why its controller is silent.
        let can_follow = ![PAUSED, STALE].contains(&&*state.id);
        let below: Vec<_> = below
            .into_iter()
            .filter(|&other| can_follow && findings[other].severity >= state.severity)
            .collect();
        let tells_more = |other: &usize| {
            let other = &findings[*other];
            let is_vague = input.catalogue.get(&other.id).is_none_or(|it| it.generic);
            can_follow
                && match (other.role, is_vague) {
                    (Role::Cause, false) => true,
                    _ if !below.is_empty() || other.severity < state.severity => false,
                    (Role::Cause, true) => other.confidence > Confidence::Possible,
                    (Role::Symptom, _) => !is_vague || !other.explained_by.is_empty(),
                }
        };
        let (causes, echoes): (Vec<_>, Vec<_>) = own.into_iter().partition(tells_more);

        let (mut causes, reason) = match causes.is_empty() {
            true => (below, format!("it is about something that {name} depends on")),
            false => (causes, format!("it is what the controller of {name} reports")),
        };
        if causes.iter().any(|&cause| findings[cause].explained_by.is_empty()) {
            causes.retain(|&cause| findings[cause].explained_by.is_empty());
        }
        for cause in causes.into_iter().take(MOST_CAUSES) {
            self.link(at, cause, &reason);
        }
        for echo in echoes {
            if self.findings[echo].explained_by.is_empty()
                && self.link(echo, at, &format!("both concern {name}"))
            {
                // An event may say why, where the status only says that it failed.
                let line = self.findings[echo].evidence.first().cloned();
                let evidence = &mut self.findings[at].evidence;
                let line = line.filter(|line| evidence.iter().all(|it| it.text != line.text));
                evidence.extend(line);
            }
        }
    }

    /// False if it would close a circle.
    fn link(&mut self, effect: usize, cause: usize, reason: &str) -> bool {
        if self.follows_from(cause, effect) {
            return false;
        }
        let link = CauseLink { key: self.findings[cause].key.clone(), reason: reason.to_owned() };
        self.findings[effect].explained_by.push(link);
        self.findings[effect].role = Role::Symptom;
        true
    }

    fn follows_from(&self, effect: usize, cause: usize) -> bool {
        let links = self.findings[effect].explained_by.iter();
        effect == cause
            || links.filter_map(|it| self.keys.get(&it.key)).any(|&it| self.follows_from(it, cause))
    }
}
