//! Blames a change for an impact that followed it. A coincidence is worse than no answer, so each
//! rule says what else must hold, and an impact gets at most one change.

mod configuration;
mod dependencies;
mod neighbours;
mod readers;
mod rollout;
mod stale;
mod trouble;

use std::{
    cell::OnceCell,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use jiff::SignedDuration;

use super::{ChangeLog, ObjectChange, Secrets, log::is_made_by_kubernetes};
use crate::{
    diagnosis::{
        DiagnosisInput,
        graph::{Edge, Graph},
        impacts::Impacts,
        suspect::{Basis, Suspect, subject_of},
    },
    model::*,
};
pub(super) use readers::{Reading, has_stale_variables, started};
use trouble::Trouble;

pub(super) const CONFIG_CHANGED: &str = "config-changed";
pub(super) const OBJECT_CHANGED: &str = "object-changed";
pub(super) const STALE: &str = "secret-newer-than-pods";
/// When thousands of workloads fail at once, the configuration of each is not why.
const MOST_WANTED: usize = 60;
const MOST_DIFFERENCES: usize = 5;

/// What the rules look things up in.
struct Context<'a, 'b> {
    input: DiagnosisInput<'a>,
    log: &'b ChangeLog<'a>,
    graph: &'b Graph<'a>,
    impacts: &'b Impacts,
    /// What messages, comparisons and deviations have shown of each workload.
    reports: HashMap<&'b ObjectRef, Vec<&'b Suspect<'a>>>,
    back_offs: OnceCell<HashMap<ObjectRef, Vec<&'a Event>>>,
    dns_servers: OnceCell<BTreeSet<ObjectRef>>,
    readers: readers::Index<'a>,
    new_pods: neighbours::NewPods<'a>,
}

/// A change that may be the cause of one impact.
struct Candidate {
    id: &'static str,
    change: ObjectChange,
    /// Of several candidates the latest wins. A rule may move its own forward or back.
    standing: Time,
    confidence: Confidence,
    values: Vec<(&'static str, String)>,
    /// Besides the change and the impact.
    evidence: Vec<Evidence>,
    /// Besides the impact's object and pods.
    affects: Vec<ObjectRef>,
    withheld_fixes: Vec<&'static str>,
}

impl Candidate {
    fn new(id: &'static str, change: &ObjectChange, is_well_founded: bool) -> Self {
        Self {
            id,
            change: change.clone(),
            standing: change.time,
            confidence: if is_well_founded { Confidence::Likely } else { Confidence::Possible },
            values: Vec::new(),
            evidence: Vec::new(),
            affects: Vec::new(),
            withheld_fixes: Vec::new(),
        }
    }

    fn moved(mut self, by: SignedDuration) -> Self {
        self.standing = self.standing.saturating_add(by).unwrap_or(self.standing);
        self
    }
}

/// Adds the changes that are to blame to `found`. Returns the ConfigMaps and Secrets to ask for.
pub(in crate::diagnosis) fn suspects<'a>(
    input: DiagnosisInput<'a>,
    log: &ChangeLog<'a>,
    graph: &Graph<'a>,
    impacts: &Impacts,
    found: &mut Vec<Suspect<'a>>,
) -> BTreeSet<Request> {
    if impacts.all().is_empty() {
        return BTreeSet::new();
    }
    let mut reports = HashMap::<_, Vec<_>>::new();
    for suspect in found.iter().filter(|it| it.is_active() && !it.signature.noise) {
        let home = suspect.subject.workload.as_ref().or(suspect.subject.object.as_ref());
        home.into_iter().for_each(|id| reports.entry(id).or_default().push(suspect));
    }
    let (back_offs, dns_servers) = Default::default();
    let readers = readers::Index::new(input.state);
    let new_pods = neighbours::NewPods::default();
    let context =
        Context { input, log, graph, impacts, reports, back_offs, dns_servers, readers, new_pods };
    let mut troubles: Vec<_> =
        impacts.all().iter().filter_map(|it| Trouble::new(&context, it)).collect();
    troubles.sort_by_key(|it| Reverse(it.impact.extent));

    let mut blamed = BTreeMap::<ObjectRef, Vec<(Candidate, &Impact)>>::new();
    for trouble in &troubles {
        if let Some(best) = best(&context, trouble) {
            blamed.entry(best.change.object.clone()).or_default().push((best, trouble.impact));
        }
    }
    let wants = wants(&context, &troubles);
    let suspects: Vec<_> = blamed.into_values().filter_map(|all| suspect(input, all)).collect();
    found.extend(suspects);
    wants
}

fn best(context: &Context, trouble: &Trouble) -> Option<Candidate> {
    let mut candidates = dependencies::candidates(context, trouble);
    candidates.extend(rollout::own(context, trouble));
    for (source, reading) in trouble.sources() {
        let stale = stale::candidate(context, trouble, &source, &reading);
        candidates
            .extend(stale.or_else(|| configuration::own(context, trouble, &source, &reading)));
    }
    let latest = |all: Vec<Candidate>| all.into_iter().max_by_key(|it| it.standing);
    latest(candidates).or_else(|| latest(neighbours::candidates(context, trouble)))
}

/// One suspect for each changed object, however much it hurts. The largest impact words it.
fn suspect<'a>(
    input: DiagnosisInput<'a>,
    mut all: Vec<(Candidate, &Impact)>,
) -> Option<Suspect<'a>> {
    // That some readers hold the old value says more than that it was edited.
    all.sort_by_key(|(it, _)| (it.id != STALE, Reverse(it.confidence)));
    let (lead, _) = all.first()?;
    let (signature, change) = (input.catalogue.get(lead.id)?, &lead.change);
    let mut subject = subject_of(input, &change.object, None);
    if !change.object.kind.is_built_in() && lead.id != OBJECT_CHANGED {
        subject.workload = Some(change.object.clone());
    }
    let dated =
        |text| Evidence { time: Some(change.time), ..Evidence::about(&change.object, text) };
    let differences = change.differences.iter().take(MOST_DIFFERENCES);
    let mut evidence = vec![dated(change.summary())];
    evidence.extend(differences.map(|it| dated(it.text(Secrets::Hidden))));
    evidence.extend(lead.evidence.iter().cloned());
    let mut affects = BTreeSet::new();
    for (candidate, impact) in &all {
        evidence
            .push(Evidence { time: impact.since, ..Evidence::about(&impact.object, &impact.text) });
        affects
            .extend(impact.pods.iter().chain([&impact.object]).chain(&candidate.affects).cloned());
    }
    let typed = |(name, text): &(&str, String)| {
        let value = Value::checked(text, *signature.captures.get(*name)?, Provenance::Object)?;
        Some(((*name).to_owned(), value))
    };
    Some(Suspect {
        confidence: lead.confidence,
        first: Some(change.time),
        values: lead.values.iter().filter_map(typed).collect(),
        evidence,
        affects: affects.into_iter().collect(),
        withheld_fixes: lead.withheld_fixes.clone(),
        ..Suspect::new(signature, Basis::Change, subject, Witness::Api)
    })
}

/// ConfigMaps and Secrets are not watched, so those of hurt workloads and of what they call are asked for.
fn wants(context: &Context, troubles: &[Trouble]) -> BTreeSet<Request> {
    let mut wanted = BTreeSet::new();
    for trouble in troubles.iter().filter(|it| it.has_run()) {
        let callees = trouble.callees(context).into_iter().map(|it| it.workload);
        for reader in callees
            .chain(neighbours::refused_callers(context, trouble))
            .chain([trouble.impact.object.clone()])
        {
            let needs = context.graph.needs(&reader);
            let read = needs.iter().filter(|it| it.edge == Edge::Reads).map(|it| &it.object);
            let read = read.filter(|id| matches!(id.kind, Kind::ConfigMap | Kind::Secret));
            wanted
                .extend(read.filter(|id| !is_made_by_kubernetes(id)).cloned().map(Request::Object));
        }
        if wanted.len() >= MOST_WANTED {
            break;
        }
    }
    wanted
}

/// `4 s`, `12 min`, `3 h`
fn span(from: Time, to: Time) -> String {
    match to.duration_since(from).as_secs().max(1) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
