//! Matches and object checks become ranked findings. Time is passed in, so the same input gives the same answer.
//!
//! Evidence is gathered as suspects, each is judged still active or not, suspects of one
//! signature in one place are grouped into a finding, findings are linked to their causes, and ranked.

pub mod changes;
mod checks;
mod excerpt;
mod gather;
mod graph;
mod group;
mod impacts;
mod input;
mod inspection;
mod late_starts;
mod link;
mod memo;
mod mitigation;
mod namespace_filter;
mod own_pod;
mod place;
mod rank;
mod recovery;
mod resources;
mod ruled_out;
mod statuses;
mod suspect;
mod trust;
mod unrecognized;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Finding, FindingState, Impact, Request, Skipped};
pub use checks::used_values;
pub use input::DiagnosisInput;
use namespace_filter::NamespaceFilter;

const MOST_REMEMBERED: usize = 200;

pub struct Diagnosis {
    /// The best answer to "what is wrong?" first.
    pub findings: Vec<Finding>,
    pub impacts: Vec<Impact>,
    /// Extra data to fetch.
    pub wants: BTreeSet<Request>,
    /// The checks that a limit cut short.
    pub limits: Vec<Skipped>,
}

#[derive(Default)]
pub struct Diagnostician {
    matches: gather::MatchCache,
    surroundings: mitigation::SurroundingsCache,
    tails: unrecognized::TailCache,
    secrets: excerpt::SecretCache,
    /// A finding about an object's state leaves no trace once the object recovers, except here.
    remembered: BTreeMap<String, Finding>,
}

impl Diagnostician {
    pub fn diagnose(&mut self, input: DiagnosisInput) -> Diagnosis {
        let mut suspects = gather::gather(input, &mut self.matches);
        resources::add(input, &mut suspects);
        suspects.iter_mut().for_each(|suspect| recovery::judge(input, suspect));
        mitigation::apply(input, &mut suspects, &mut self.surroundings);
        let pods = impacts::PodStates::new(input);
        let impacts = impacts::Impacts::of_objects(input, &pods);
        let mut graph = graph::Graph::new(input.state);
        for suspect in suspects.iter().filter(|it| it.is_active()) {
            let workload = suspect.subject.workload.iter();
            workload.for_each(|it| graph.note_errors(it, &suspect.evidence));
        }
        let mut inspection = inspection::Inspection::new(input);
        let mut limits = checks::run(&mut inspection, &suspects);
        let mut wants = inspection.finish(&mut suspects);
        wants.extend(suspects.iter().filter_map(|suspect| recovery::review_wanted(input, suspect)));

        let change_log =
            changes::ChangeLog::new(input.state, input.is_rewound.then_some(input.now));

        let filter = NamespaceFilter::new(input);
        filter.iter().for_each(|filter| filter.narrow_suspects(&mut suspects));
        let mut findings = group::group(input, suspects);
        link::link(input, &mut findings);
        let mut unknown = unrecognized::find(input, &findings, &mut self.tails);
        unknown.iter_mut().for_each(|suspect| trust::limit(input, suspect));
        limits.extend(unrecognized::lost_logs(&self.tails));
        if !unknown.is_empty() {
            findings.extend(group::group(input, unknown));
            link::link(input, &mut findings);
        }
        resources::link(input, &mut findings);
        link::name_inner_errors(input, &mut findings);
        ruled_out::drop_fixes(&mut findings);
        if let Some(filter) = &filter {
            filter.narrow(&mut findings);
            limits.extend(filter.unknown_namespace());
        }
        changes::note_recent(&change_log, &graph, &mut findings);
        if !input.is_rewound {
            self.recall(&mut findings);
        }
        rank::rank(input, &mut findings);
        excerpt::shorten(input, &mut findings, &mut self.secrets);
        Diagnosis { findings, impacts: impacts.all().to_vec(), wants, limits }
    }

    /// Keeps these findings, so that they show as resolved once their evidence is gone.
    pub fn remember(&mut self, findings: &[Finding]) {
        let active = findings.iter().filter(|finding| finding.is_active() && !finding.noise);
        let resolved =
            findings.iter().filter(|it| !it.is_active() && self.remembered.contains_key(&it.key));
        let kept = active.chain(resolved.take(MOST_REMEMBERED));
        self.remembered = kept.map(|finding| (finding.key.clone(), finding.clone())).collect();
    }

    fn recall(&self, findings: &mut Vec<Finding>) {
        let present: BTreeSet<_> = findings.iter().map(|finding| finding.key.as_str()).collect();
        let ailing: BTreeSet<_> =
            findings.iter().filter(|it| it.is_alarm()).map(|it| &it.subject.workload).collect();
        // An unknown failure that has since been named has not been resolved.
        let was_named =
            |old: &Finding| old.id == unrecognized::ID && ailing.contains(&old.subject.workload);
        let gone = self
            .remembered
            .values()
            .filter(|old| !present.contains(old.key.as_str()) && !was_named(old));
        let resolved = gone.map(|old| Finding {
            state: FindingState::Resolved,
            reasons: vec!["the objects no longer show it".into()],
            explained_by: Vec::new(),
            ..old.clone()
        });
        let resolved: Vec<_> = resolved.collect();
        findings.extend(resolved);
    }
}
