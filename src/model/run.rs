//! When the run that wrote a container's log began and ended, by its pod's status.

use super::{Object, Origin, Run, Terminated, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RunTimes {
    pub started: Option<Time>,
    /// `None` while it runs.
    pub finished: Option<Time>,
}

impl RunTimes {
    /// `None` if the status doesn't go back to that run, or is of another pod of the same name.
    pub fn of(origin: &Origin, pod: &Object) -> Option<Self> {
        let Origin::Container { pod_uid, container, run, .. } = origin else { return None };
        if !pod_uid.is_empty() && *pod_uid != pod.meta.uid {
            return None;
        }
        let statuses = &pod.pod()?.status;
        let status = match &statuses.container_statuses[..] {
            [only] if container.is_empty() => only,
            _ => statuses.container(container)?,
        };
        let ended =
            |exit: &Terminated| Self { started: exit.started_at, finished: exit.finished_at };
        let running = status.state.running.as_ref();
        let current = running.map(|it| Self { started: it.started_at, finished: None }).or(status
            .state
            .terminated
            .as_deref()
            .map(ended));
        let last = status.last_state.terminated.as_deref().map(ended);
        // While a container waits to be restarted, both its logs are those of its last run.
        match *run {
            Run::Current => current.or(last),
            Run::Numbered(run) if run == status.restart_count => current.or(last),
            Run::Previous => last,
            Run::Numbered(run) if status.restart_count.checked_sub(1) == Some(run) => {
                current.and(last)
            }
            Run::Numbered(_) => None,
        }
    }
}
