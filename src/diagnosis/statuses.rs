//! Words the troubled parts of objects' statuses as lines, so that signatures can match them.

use super::{DiagnosisInput, resources};
use crate::model::*;

pub(super) struct StatusLine<'a> {
    pub text: String,
    pub container: Option<&'a str>,
    pub time: Option<Time>,
    /// It tells how something ended, not how it is.
    pub is_past: bool,
    /// A container wrote the message, and so could have written anything.
    pub quotes_container: bool,
}

pub(super) fn each_line(input: DiagnosisInput, mut visit: impl FnMut(&Object, StatusLine)) {
    let present = input.state.objects().map(|object| (object, false));
    for (object, is_gone) in
        present.chain(input.state.departed().map(|departed| (&departed.object, true)))
    {
        let is_over = is_gone || object.pod().is_some_and(|pod| pod.status.phase == "Failed");
        let mut visit = |line: StatusLine| {
            if line.time.is_none_or(|time| !input.is_rewound || time <= input.now) {
                visit(object, StatusLine { is_past: line.is_past || is_over, ..line });
            }
        };
        if let Some(pod) = object.pod() {
            of_pod(object, pod, &mut visit);
        }
        for signal in object.health_signals().iter().take(resources::MOST_SIGNALS) {
            visit(line(signal.line(), "", signal.since));
        }
        for condition in
            object.conditions().iter().filter(|condition| is_troubled(object, condition))
        {
            let Condition { kind, status, reason, message, .. } = condition;
            visit(line(
                format!("{kind}={status} {reason}"),
                message,
                condition.last_transition_time,
            ));
        }
    }
}

fn line<'a>(head: String, message: &str, time: Option<Time>) -> StatusLine<'a> {
    let text = if message.is_empty() { head } else { format!("{head}: {}", one_line(message)) };
    StatusLine { text, container: None, time, is_past: false, quotes_container: false }
}

fn is_troubled(object: &Object, condition: &Condition) -> bool {
    // A pod's readiness only repeats what its containers say.
    let is_an_echo = object.id.kind == Kind::Pod
        && !["PodScheduled", "DisruptionTarget"].contains(&&*condition.kind);
    // Checks read these, and know when they are no fault.
    let has_a_check = object.id.kind == Kind::APIService
        || condition.is_remaining_content()
        || (object.autoscaler().is_some() && condition.kind == "ScalingLimited");
    // A custom resource's conditions are among its health signals.
    object.id.kind.is_built_in() && !is_an_echo && !has_a_check && condition.is_troubled()
}

fn of_pod<'a>(object: &'a Object, pod: &'a Pod, visit: &mut impl FnMut(StatusLine<'a>)) {
    let status = &pod.status;
    let unready_since = object
        .condition("Ready")
        .filter(|ready| !ready.is_true())
        .and_then(|it| it.last_transition_time);
    if !status.reason.is_empty() {
        visit(line(
            format!("Phase {}: {}", status.phase, status.reason),
            &status.message,
            unready_since,
        ));
    }
    if let Some(row) = pod.printed.as_ref().filter(|row| row.health() == Health::Broken) {
        let text = format!(
            "{} {}/{} {} {}",
            object.id.name, row.ready, row.containers, row.status, row.restarts
        );
        visit(line(text, "", None));
    }
    for container in status.init_container_statuses.iter().chain(&status.container_statuses) {
        let name = Some(container.name.as_str());
        if let Some(waiting) = &container.state.waiting {
            let since = container.last_exit().and_then(|end| end.finished_at).or(unready_since);
            visit(StatusLine {
                container: name,
                ..line(format!("Waiting: {}", waiting.reason), &waiting.message, since)
            });
        }
        if let Some(end) = container.last_exit().filter(|end| end.failed()) {
            // What is told to stop often has to be killed, which is no failure of its own.
            // A sidecar is told to once the pod's other containers have ended.
            let is_sidecar = pod.spec.container(&container.name).is_some_and(Container::is_sidecar);
            let was_stopped = object.meta.deletion_timestamp.is_some()
                || status.phase == "Succeeded"
                || (is_sidecar && status.phase == "Failed");
            if was_stopped && container.state.terminated.is_some() {
                continue;
            }
            let head = format!("Terminated: {}, exit code {}", end.reason, end.exit_code);
            visit(StatusLine {
                container: name,
                is_past: container.state.terminated.is_none(),
                quotes_container: !["StartError", "ContainerCannotRun"].contains(&&*end.reason)
                    && !end.message.is_empty(),
                ..line(head, &end.message, end.finished_at)
            });
        }
    }
}
