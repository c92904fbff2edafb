//! Whether a fix has hurt more than was hurt before it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use super::{
    health,
    lines::{Reading, Symptom},
    verdict::Moment,
};
use crate::{engine::View, model::*};

/// How long harm must last once the fix's own restarts are over.
const LASTING: Duration = Duration::from_secs(10);
/// After a unit's restart, a node and its pods are not ready for a while.
const NODE_RESTART: Duration = Duration::from_secs(45);
const MOST_NAMED: usize = 3;

pub enum Harm {
    None,
    /// It may be only the fix's own restarts, or pass in a moment.
    Possible(ObjectRef),
    Lasting(String),
}

#[derive(Default)]
pub struct HarmWatch {
    /// What the fix wrote to, with each pod as its workload.
    pub changed: BTreeSet<ObjectRef>,
    /// Whether an object is changed, or depends on one that is.
    dependents: HashMap<ObjectRef, bool>,
    /// Workloads within the fix's reach whose logs the diagnosis has begun to report.
    pub to_read: BTreeSet<ObjectRef>,
    calm_since: Duration,
    harmed_since: BTreeMap<ObjectRef, Duration>,
}

impl HarmWatch {
    /// `watched` are the finding's own objects, and `started` is when the fix began.
    pub fn judge(
        &mut self,
        before: &View,
        watched: &BTreeSet<ObjectRef>,
        started: Time,
        moment: Moment,
    ) -> Harm {
        let Moment { view, lines, elapsed, .. } = moment;
        if self.is_restarting(before, watched, moment) {
            self.calm_since = elapsed;
        }
        let mut extents = HashMap::<_, Option<Extent>>::new();
        for impact in before.impacts.iter() {
            let extent = extents.entry(&impact.object).or_default();
            *extent = Some(impact.extent).max(*extent);
        }
        let window = [self.calm_since, elapsed];
        let failure = |id: &ObjectRef, symptom| match lines.get(id)?.read(
            symptom,
            &id.kind_and_name(),
            window,
            true,
        ) {
            Reading::Bad(failure) => Some(failure),
            _ => None,
        };
        let mut harmed = BTreeMap::new();
        for impact in view.impacts.iter() {
            let id = &impact.object;
            let has_grown = match extents.get(id) {
                Some(&extent) => Some(impact.extent) > extent,
                // What did not work before the fix has lost nothing, though it had no impact yet.
                None => {
                    impact.since.is_none_or(|it| it.as_second() >= started.as_second())
                        && health::unmet(&before.state, id).is_none()
                        && !was_between_crashes(before, id)
                        && !(id.kind.is_workload() && health::pods(&before.state, id).is_empty())
                }
            };
            if !has_grown || !(watched.contains(id) || self.reaches(impact, view)) {
                continue;
            }
            // The diagnosis may be counting lines from before the fix, or from during its restarts.
            let text = match Symptom::of(impact) {
                Some(symptom) => {
                    self.to_read.insert(id.clone());
                    failure(id, symptom).filter(|it| it.goes_on).map(|it| it.text)
                }
                None => Some(impact.text.clone()),
            };
            harmed.extend(text.map(|text| (id.clone(), text)));
        }
        for id in lines.keys() {
            let grown = failure(id, Symptom::FailingRequests).filter(|it| it.has_grown);
            harmed.extend(grown.map(|it| (id.clone(), it.text)));
        }
        self.conclude(harmed, elapsed)
    }

    fn conclude(&mut self, harmed: BTreeMap<ObjectRef, String>, elapsed: Duration) -> Harm {
        self.harmed_since.retain(|id, _| harmed.contains_key(id));
        let mut has_lasted = false;
        for id in harmed.keys() {
            let since = *self.harmed_since.entry(id.clone()).or_insert(elapsed);
            has_lasted |= elapsed >= since.max(self.calm_since) + LASTING;
        }
        let Some(first) = harmed.keys().next() else { return Harm::None };
        if !has_lasted {
            return Harm::Possible(first.clone());
        }
        let mut texts: Vec<_> = harmed.values().take(MOST_NAMED).cloned().collect();
        let more = harmed.len() - texts.len();
        texts.extend((more > 0).then(|| format!("and {more} more")));
        Harm::Lasting(texts.join("; "))
    }

    /// Whether the impact is on something that depends on a changed object.
    fn reaches(&mut self, impact: &Impact, view: &View) -> bool {
        let changed = &self.changed;
        let depends = || view.dependencies(&impact.object).iter().any(|it| changed.contains(it));
        // A finding knows of calls that only logs show.
        let is_blamed = |finding: &Finding| {
            finding.objects.first().is_some_and(|it| changed.contains(it))
                && finding.impact.iter().any(|it| it.object == impact.object)
        };
        *self.dependents.entry(impact.object.clone()).or_insert_with(depends)
            || view.findings.iter().filter(|it| it.is_active()).any(is_blamed)
    }

    /// Whether pods are still being replaced, or a node's units are starting.
    fn is_restarting(&self, before: &View, watched: &BTreeSet<ObjectRef>, moment: Moment) -> bool {
        let Moment { view, elapsed, .. } = moment;
        let is_new =
            |pod: &Object| before.state.get(&pod.id).is_none_or(|it| it.meta.uid != pod.meta.uid);
        let is_hurt = |pod: &Object| view.impacts.iter().any(|it| it.pods.contains(&pod.id));
        let is_moving = |pod: &Object| match pod.meta.deletion_timestamp {
            // That is the end of its grace period. One that stays longer is stuck.
            Some(deadline) => deadline > view.now,
            None => is_new(pod) && pod.pod_health() == Some(Health::Unready) && !is_hurt(pod),
        };
        let workloads = watched.union(&self.changed).filter(|id| health::may_have_pods(id));
        (elapsed < NODE_RESTART && self.changed.iter().any(|id| id.kind == Kind::Node))
            || workloads.flat_map(|id| view.state.pods_of(id)).any(|pod| is_moving(pod))
    }
}

/// A container that has crashed once and runs again is ready, and may be about to crash again.
fn was_between_crashes(before: &View, id: &ObjectRef) -> bool {
    let is_crash = |it: &&Finding| it.is_active() && health::time_to_crash(it).is_some();
    before.findings.iter().filter(is_crash).any(|it| it.subject.workload.as_ref() == Some(id))
}
