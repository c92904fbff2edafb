//! The kubelet's log and pasted tables tell of pods by name. Such a line is about that pod, and the
//! pod can show that it is over.

use std::collections::HashMap;

use super::{DiagnosisInput, Suspect, own_pod::has_restarted_lately};
use crate::{diagnosis::graph::words, model::*};

pub(super) struct PodsByName<'a>(HashMap<&'a str, &'a Object>);

impl<'a> PodsByName<'a> {
    /// Whole objects need none of this: there, what is tied to no impact is no error.
    pub fn new(input: DiagnosisInput<'a>) -> Self {
        let pods =
            input.state.departed().map(|it| &it.object).chain(input.state.of_kind(Kind::Pod));
        Self(pods.filter(|it| it.detail < Detail::Whole).map(|it| (&*it.id.name, &**it)).collect())
    }

    /// Whether each of its lines tells why a pod was not running, and each of those runs now or was replaced.
    pub fn have_recovered(&self, input: DiagnosisInput, suspect: &Suspect) -> bool {
        use Effect::*;
        let holds_pod_back = matches!(
            suspect.signature.effect,
            Scheduling | Image | Sandbox | Volume | ContainerStart | Crash
        );
        let is_calm = |pod: &Object| {
            pod.pod_health() >= Some(Health::Healthy) && !has_restarted_lately(input, pod)
        };
        let works = |pod: &&Object| match input.state.get(&pod.id) {
            Some(pod) => is_calm(pod),
            Option::None => {
                let mut successors =
                    input.state.pods_of(&input.state.workload_of(&pod.id)).peekable();
                successors.peek().is_some() && successors.all(|it| is_calm(it))
            }
        };
        let is_over = |line: &Evidence| {
            let mut named =
                words(&line.text).filter_map(|(_, word)| self.0.get(word).copied()).peekable();
            named.peek().is_some() && named.all(|pod| works(&pod))
        };
        !self.0.is_empty()
            && holds_pod_back
            && suspect.log().is_some()
            && (suspect.subject.object.is_none() || suspect.witness != Witness::ContainerLog)
            && suspect.evidence.iter().all(is_over)
    }
}
