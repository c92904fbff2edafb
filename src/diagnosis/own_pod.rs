//! The pod that a suspect is from, and how its containers have fared.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{DiagnosisInput, recovery::STALE, suspect::Suspect};
use crate::model::*;

/// The very pod that the suspect is from, though it may be deleted, and whether it still exists.
pub(super) fn find<'a>(
    input: DiagnosisInput<'a>,
    suspect: &Suspect,
) -> Option<(&'a Arc<Object>, bool)> {
    let id = suspect.subject.pod()?;
    if let Some(departed) =
        input.state.departed_pod(id, &suspect.pod_uid).filter(|_| !suspect.pod_uid.is_empty())
    {
        return Some((&departed.object, false));
    }
    input.state.last_known(id).map(|pod| (pod, input.state.get(id).is_some()))
}

pub(super) fn containers<'a>(
    pod: &'a Object,
    suspect: &'a Suspect,
) -> impl Iterator<Item = &'a ContainerStatus> {
    let all = pod.pod().into_iter().flat_map(|pod| pod.status.all_containers());
    all.filter(|status| suspect.subject.container.as_ref().is_none_or(|name| status.name == *name))
}

pub(super) fn time_to_failure(input: DiagnosisInput, suspect: &Suspect) -> Option<SignedDuration> {
    let (pod, _) = find(input, suspect)?;
    // The run that a deletion ended says nothing of how long the container lasts.
    let is_deleted = pod.meta.deletion_timestamp.is_some();
    let exit = |status: &ContainerStatus| {
        if is_deleted {
            status.last_state.terminated.as_deref()?.lifetime()
        } else {
            status.last_exit()?.lifetime()
        }
    };
    containers(pod, suspect).filter_map(exit).max()
}

pub(super) fn has_restarted_lately(input: DiagnosisInput, pod: &Object) -> bool {
    pod.pod_columns()
        .is_some_and(|row| row.restarts > 0 && !input.is_older(row.last_restart, None, STALE))
}
