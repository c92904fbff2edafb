//! Matches and object checks become ranked findings. Time is passed in, so the same input gives the same answer.
//!
//! Evidence is gathered as sightings, each is judged still active or not, sightings of one
//! signature in one place are grouped into a finding, findings are linked to their causes, and ranked.

mod checks;
mod excerpt;
mod gather;
mod group;
mod inspection;
mod late_starts;
mod link;
mod memo;
mod mitigation;
mod namespace_filter;
mod own_pod;
mod place;
mod rank;
mod recent_changes;
mod recovery;
mod resources;
mod scene;
mod sighting;
mod statuses;
mod trust;
mod unrecognized;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Finding, FindingState, Request, Skipped};
pub use checks::used_values;
use namespace_filter::NamespaceFilter;
pub use scene::Scene;

const MOST_REMEMBERED: usize = 200;

pub struct Diagnosis {
    /// The best answer to "what is wrong?" first.
    pub findings: Vec<Finding>,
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
    pub fn diagnose(&mut self, scene: Scene) -> Diagnosis {
        let mut sightings = gather::gather(scene, &mut self.matches);
        resources::add(scene, &mut sightings);
        sightings.iter_mut().for_each(|sighting| recovery::judge(scene, sighting));
        mitigation::apply(scene, &mut sightings, &mut self.surroundings);
        let mut inspection = inspection::Inspection::new(scene);
        let mut limits = checks::run(&mut inspection, &sightings);
        let mut wants = inspection.finish(&mut sightings);
        wants.extend(
            sightings.iter().filter_map(|sighting| recovery::review_wanted(scene, sighting)),
        );

        let filter = NamespaceFilter::new(scene);
        filter.iter().for_each(|filter| filter.narrow_sightings(&mut sightings));
        let mut findings = group::group(scene, sightings);
        link::link(scene, &mut findings);
        let mut unknown = unrecognized::find(scene, &findings, &mut self.tails);
        unknown.iter_mut().for_each(|sighting| trust::limit(scene, sighting));
        limits.extend(unrecognized::lost_logs(&self.tails));
        if !unknown.is_empty() {
            findings.extend(group::group(scene, unknown));
            link::link(scene, &mut findings);
        }
        resources::link(scene, &mut findings);
        link::name_inner_errors(scene, &mut findings);
        if let Some(filter) = &filter {
            filter.narrow(&mut findings);
            limits.extend(filter.unknown_namespace());
        }
        if !scene.is_rewound {
            self.recall(&mut findings);
        }
        rank::rank(scene, &mut findings);
        excerpt::shorten(scene, &mut findings, &mut self.secrets);
        Diagnosis { findings, wants, limits }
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
