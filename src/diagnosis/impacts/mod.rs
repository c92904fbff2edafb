//! What is hurt now, as the objects show it. Logs and comparisons add their own impacts.

mod calls;
mod compared;
mod jobs;
mod nodes;
mod pods;
mod workloads;

use std::{collections::HashMap, sync::Arc};

use super::DiagnosisInput;
use crate::model::*;
pub(super) use calls::failing_calls;
pub(super) use compared::shown_by_comparisons;
pub(super) use pods::{PodState, PodStates};

/// All that is hurt, and an index of it.
#[derive(Default)]
pub(super) struct Impacts {
    /// Shared with the findings, which may list thousands.
    all: Vec<Arc<Impact>>,
    /// Under their object and each of their pods.
    by_object: HashMap<ObjectRef, Vec<usize>>,
}

impl Impacts {
    pub fn of_objects(input: DiagnosisInput, pods: &PodStates) -> Self {
        let mut impacts = Self::default();
        impacts.extend(nodes::find(input));
        impacts.extend(workloads::find(input, pods));
        impacts.extend(jobs::find(input, pods));
        impacts
    }

    /// One object has at most one impact of a kind: the first.
    pub fn extend(&mut self, impacts: impl IntoIterator<Item = Impact>) {
        for impact in impacts {
            if self
                .on(&impact.object)
                .any(|it| it.kind == impact.kind && it.object == impact.object)
            {
                continue;
            }
            let pods = impact.pods.iter().filter(|&pod| *pod != impact.object);
            for id in pods.chain([&impact.object]) {
                self.by_object.entry(id.clone()).or_default().push(self.all.len());
            }
            self.all.push(impact.into());
        }
    }

    pub fn all(&self) -> &[Arc<Impact>] {
        &self.all
    }

    pub fn into_all(self) -> Vec<Arc<Impact>> {
        self.all
    }

    /// The impacts on an object, or that a pod has a part in.
    pub fn on(&self, id: &ObjectRef) -> impl Iterator<Item = &Impact> + use<'_> {
        self.places_of(id).iter().map(|&at| &*self.all[at])
    }

    /// The same, as places in `all`.
    pub fn places_of(&self, id: &ObjectRef) -> &[usize] {
        self.by_object.get(id).map_or(&[], Vec::as_slice)
    }
}

/// `Deployment cart`
pub(super) fn full_name(id: &ObjectRef) -> String {
    format!("{} {}", id.kind.name(), id.name)
}
