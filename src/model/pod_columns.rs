//! READY, STATUS and RESTARTS as `kubectl get pods` prints them, and what they say of health.

use super::*;

api_struct! {
    pub struct PodColumns {
        pub ready: u32,
        pub containers: u32,
        pub status: String,
        pub restarts: u32,
        pub last_restart: Option<Time>,
    }
}

/// Worst first, which is the order of the pods pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Broken,
    /// Starting, stopping or running without being ready: not wrong yet.
    Unready,
    Healthy,
    Completed,
}

impl PodColumns {
    pub fn health(&self) -> Health {
        let is_init_progress =
            |status: &str| status.strip_prefix("Init:").is_some_and(|rest| rest.contains('/'));
        match self.status.as_str() {
            "Completed" | "Succeeded" => Health::Completed,
            "Running" if self.ready >= self.containers => Health::Healthy,
            "" | "Running" | "NotReady" | "Pending" | "ContainerCreating" | "PodInitializing"
            | "Terminating" | "SchedulingGated" => Health::Unready,
            status if is_init_progress(status) => Health::Unready,
            _ => Health::Broken,
        }
    }

    fn count_restarts(&mut self, status: &ContainerStatus) {
        self.restarts = self.restarts.saturating_add(status.restart_count);
        self.last_restart = self
            .last_restart
            .max(status.last_state.terminated.as_ref().and_then(|end| end.finished_at));
    }
}

impl Object {
    /// `None` unless this is a pod.
    pub fn pod_columns(&self) -> Option<PodColumns> {
        let pod = self.pod()?;
        Some(pod.printed.clone().unwrap_or_else(|| columns(self, pod)))
    }

    /// `None` unless this is a pod.
    pub fn pod_health(&self) -> Option<Health> {
        let unschedulable =
            self.condition("PodScheduled").is_some_and(|c| c.reason == "Unschedulable");
        // A lost node's pods keep their containers' last states, and only this condition changes.
        let is_unready =
            self.detail == Detail::Whole && self.condition("Ready").is_some_and(|it| !it.is_true());
        Some(match self.pod_columns()?.health() {
            _ if unschedulable => Health::Broken,
            Health::Healthy if is_unready => Health::Unready,
            health => health,
        })
    }
}

fn exit_reason(end: &Terminated) -> String {
    match end {
        Terminated { reason, .. } if !reason.is_empty() => reason.clone(),
        Terminated { signal: 0, exit_code, .. } => format!("ExitCode:{exit_code}"),
        Terminated { signal, .. } => format!("Signal:{signal}"),
    }
}

fn waiting_reason(status: &ContainerStatus) -> Option<&str> {
    status
        .state
        .waiting
        .as_ref()
        .map(|waiting| waiting.reason.as_str())
        .filter(|reason| !reason.is_empty())
}

fn columns(object: &Object, pod: &Pod) -> PodColumns {
    let Pod { spec, status, .. } = pod;
    let holds = |condition| object.condition(condition).is_some_and(Condition::is_true);
    let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar()).count();
    let mut row = PodColumns {
        containers: (spec.containers.len() + sidecars) as u32,
        status: if status.reason.is_empty() { &status.phase } else { &status.reason }.clone(),
        ..PodColumns::default()
    };
    if object
        .condition("PodScheduled")
        .is_some_and(|condition| condition.reason == "SchedulingGated")
    {
        row.status = "SchedulingGated".into();
    }

    let mut of_sidecars = PodColumns::default();
    let mut initializing = false;
    for (index, init) in status.init_container_statuses.iter().enumerate() {
        let is_sidecar = spec.container(&init.name).is_some_and(Container::is_sidecar);
        row.count_restarts(init);
        if is_sidecar {
            of_sidecars.count_restarts(init);
        }
        row.status = match (&init.state.terminated, waiting_reason(init)) {
            (Some(end), _) if end.exit_code == 0 => continue,
            _ if is_sidecar && init.started == Some(true) => {
                row.ready += u32::from(init.ready);
                continue;
            }
            (Some(end), _) => format!("Init:{}", exit_reason(end)),
            (None, Some(reason)) if reason != "PodInitializing" => format!("Init:{reason}"),
            _ => format!("Init:{index}/{}", spec.init_containers.len()),
        };
        initializing = true;
        break;
    }

    if !initializing || holds("Initialized") {
        (row.restarts, row.last_restart) = (of_sidecars.restarts, of_sidecars.last_restart);
        let (mut has_running, mut failure) = (false, None);
        for container in status.container_statuses.iter().rev() {
            row.count_restarts(container);
            if let Some(reason) = waiting_reason(container) {
                row.status = reason.into();
            } else if let Some(end) = &container.state.terminated {
                row.status = exit_reason(end);
                if end.exit_code != 0 {
                    failure = Some(row.status.clone());
                }
            } else if container.ready && container.state.running.is_some() {
                has_running = true;
                row.ready += 1;
            }
        }
        if row.status == "Completed" {
            match failure {
                _ if has_running && holds("Ready") => row.status = "Running".into(),
                Some(reason) => row.status = reason,
                None if has_running => row.status = "NotReady".into(),
                None => {}
            }
        }
    }

    if object.meta.deletion_timestamp.is_some() {
        if status.reason == "NodeLost" {
            row.status = "Unknown".into();
        } else if !matches!(status.phase.as_str(), "Succeeded" | "Failed") {
            row.status = "Terminating".into();
        }
    }
    row
}

/// An age as kubectl prints it: `45s`, `3m38s`, `7h43m`, `2d`.
pub fn age(since: Time, now: Time) -> String {
    let seconds = now.duration_since(since).as_secs().max(0);
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    let pair = |large: i64, large_unit: char, small: i64, small_unit: char| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match () {
        _ if minutes < 2 => format!("{seconds}s"),
        _ if minutes < 10 => pair(minutes, 'm', seconds % 60, 's'),
        _ if hours < 3 => format!("{minutes}m"),
        _ if hours < 8 => pair(hours, 'h', minutes % 60, 'm'),
        _ if hours < 48 => format!("{hours}h"),
        _ if days < 8 => pair(days, 'd', hours % 24, 'h'),
        _ if days < 365 * 2 => format!("{days}d"),
        _ if days < 365 * 8 => pair(days / 365, 'y', days % 365, 'd'),
        _ => format!("{}y", days / 365),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn row(pod: Value) -> String {
        let row = Object::from_json(Kind::Pod, &pod).unwrap().pod_columns().unwrap();
        format!("{}/{} {} {}", row.ready, row.containers, row.status, row.restarts)
    }

    #[test]
    fn a_failing_init_container_decides_the_status() {
        let pod = json!({
            "spec": { "initContainers": [{ "name": "a" }, { "name": "b" }], "containers": [{ "name": "c" }] },
            "status": { "phase": "Pending", "initContainerStatuses": [
                { "name": "a", "restartCount": 1, "state": { "terminated": { "exitCode": 0 } } },
                { "name": "b", "restartCount": 2, "state": { "terminated": { "exitCode": 3 } } }] }
        });
        assert_eq!(row(pod), "0/1 Init:ExitCode:3 3");
    }

    #[test]
    fn a_started_sidecar_counts_and_a_finished_init_container_does_not() {
        let pod = json!({
            "spec": { "initContainers": [{ "name": "a" }, { "name": "s", "restartPolicy": "Always" }], "containers": [{ "name": "c" }] },
            "status": { "phase": "Running", "initContainerStatuses": [
                { "name": "a", "restartCount": 5, "state": { "terminated": { "exitCode": 0 } } },
                { "name": "s", "restartCount": 1, "started": true, "ready": true, "state": { "running": {} } }],
                "containerStatuses": [{ "name": "c", "restartCount": 2, "ready": true, "state": { "running": {} } }] }
        });
        assert_eq!(row(pod), "2/2 Running 3");
    }

    #[test]
    fn a_completed_container_hides_neither_a_failed_nor_a_running_one() {
        let with = |second: Value| {
            let first =
                json!({ "name": "a", "state": { "terminated": { "reason": "Completed" } } });
            row(
                json!({ "spec": { "containers": [{}, {}] }, "status": { "containerStatuses": [first, second] } }),
            )
        };
        assert_eq!(
            with(json!({ "state": { "terminated": { "reason": "Error", "exitCode": 1 } } })),
            "0/2 Error 0"
        );
        assert_eq!(with(json!({ "ready": true, "state": { "running": {} } })), "1/2 NotReady 0");
    }

    #[test]
    fn ages_change_unit_where_kubectl_does() {
        let ages = [119, 218, 600, 10_799, 27_780, 172_799, 180_000, 700_000]
            .map(|seconds| age(Time::UNIX_EPOCH, Time::from_second(seconds).unwrap()));
        assert_eq!(ages, ["119s", "3m38s", "10m", "179m", "7h43m", "47h", "2d2h", "8d"]);
    }
}
