//! Whether one pod is hurt.

use std::collections::{HashMap, HashSet};

use jiff::SignedDuration;

use super::{DiagnosisInput, nodes};
use crate::model::*;

/// How long a pod may take to start, beyond what its probes allow for.
const STARTING: SignedDuration = SignedDuration::from_secs(60);
/// Pulling a large image takes longer.
const PULLING: SignedDuration = SignedDuration::from_mins(5);
/// How long an autoscaler may take to bring a node.
const SCALING_UP: SignedDuration = SignedDuration::from_mins(10);
/// A pod that ended this long ago is history.
pub(super) const NEWS: SignedDuration = SignedDuration::from_hours(1);
/// A container that lasts less than this, again and again, is in a crash loop.
const SHORT_RUN: SignedDuration = SignedDuration::from_mins(2);
/// After one crash, this long shows whether a second follows.
const SECOND_TRY: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::diagnosis) enum PodState {
    Serving,
    /// It is too soon to say.
    Starting,
    /// It waits for a node that is on its way, or is on one that is coming or going.
    AwaitingNode,
    Down {
        since: Option<Time>,
    },
    /// It is ready between crashes.
    Restarting {
        since: Option<Time>,
    },
    /// It has ended in failure. Its owner decides whether that matters.
    Failed {
        at: Option<Time>,
    },
    /// It has completed, or is being deleted.
    Over,
}

/// What the events say of one pod.
#[derive(Default)]
struct PodEvents {
    first_back_off: Option<Time>,
    /// The last time that an autoscaler promised it a node, and that one gave up.
    promised: Option<Time>,
    refused: Option<Time>,
    pulling: Option<Time>,
    pulled: Option<Time>,
}

/// The state of every pod that is not plainly serving.
pub(in crate::diagnosis) struct PodStates<'a> {
    others: HashMap<&'a ObjectRef, PodState>,
    /// The same pods, in the order of their names.
    pub(super) troubled: Vec<(&'a Object, PodState)>,
    nodes_in_transit: HashSet<&'a str>,
}

impl<'a> PodStates<'a> {
    pub fn new(input: DiagnosisInput<'a>) -> Self {
        let in_transit =
            input.state.of_kind(Kind::Node).filter(|it| nodes::is_in_transit(input, it));
        let nodes_in_transit: HashSet<_> = in_transit.map(|it| it.id.name.as_str()).collect();
        let (events, none) = (events(input), PodEvents::default());
        let pods = input.state.of_kind(Kind::Pod).filter_map(|object| {
            let pod = object.pod().filter(|pod| !is_plainly_serving(object, pod))?;
            let events = events.get(&object.id).unwrap_or(&none);
            let is_in_transit = nodes_in_transit.contains(&*pod.spec.node_name);
            Some((&**object, state(input, object, pod, events, is_in_transit)))
        });
        let troubled: Vec<_> = pods.filter(|(_, state)| *state != PodState::Serving).collect();
        let others = troubled.iter().map(|&(object, state)| (&object.id, state)).collect();
        Self { others, troubled, nodes_in_transit }
    }

    /// For a pod that exists.
    pub fn of(&self, pod: &ObjectRef) -> PodState {
        self.others.get(pod).copied().unwrap_or(PodState::Serving)
    }

    pub fn is_node_in_transit(&self, name: &str) -> bool {
        self.nodes_in_transit.contains(name)
    }
}

fn events<'a>(input: DiagnosisInput<'a>) -> HashMap<&'a ObjectRef, PodEvents> {
    let mut pods = HashMap::<_, PodEvents>::new();
    for event in input.state.events() {
        let Some(pod) = event.about.as_ref().filter(|it| it.kind == Kind::Pod) else { continue };
        let latest: fn(&mut PodEvents) -> &mut Option<Time> = match &*event.reason {
            "TriggeredScaleUp" | "Nominated" => |it| &mut it.promised,
            "NotTriggerScaleUp" | "FailedScaleUp" => |it| &mut it.refused,
            "Pulling" => |it| &mut it.pulling,
            "Pulled" | "Failed" => |it| &mut it.pulled,
            // The longest back-off is five minutes, so an older event is of an earlier outage.
            "BackOff" if !input.is_older(event.last, None, SCALING_UP) => {
                let first = &mut pods.entry(pod).or_default().first_back_off;
                *first = earliest(*first, event.first.or(event.last));
                continue;
            }
            _ => continue,
        };
        let time = latest(pods.entry(pod).or_default());
        *time = event.last.max(*time);
    }
    pods
}

pub(in crate::diagnosis) fn earliest(one: Option<Time>, two: Option<Time>) -> Option<Time> {
    one.into_iter().chain(two).min()
}

/// Most pods are, and this takes no allocation.
fn is_plainly_serving(object: &Object, pod: &Pod) -> bool {
    let is_steady = |it: &ContainerStatus| it.ready && it.restart_count == 0;
    object.meta.deletion_timestamp.is_none()
        && object.is_ready()
        && pod.printed.is_none()
        && pod.status.container_statuses.iter().all(is_steady)
        && pod.status.init_container_statuses.iter().all(|it| it.restart_count == 0)
}

fn state(
    input: DiagnosisInput,
    object: &Object,
    pod: &Pod,
    events: &PodEvents,
    is_node_in_transit: bool,
) -> PodState {
    let health = object.pod_health().unwrap_or(Health::Unready);
    let is_terminating = object.meta.deletion_timestamp.is_some()
        || pod.printed.as_ref().is_some_and(|row| row.status == "Terminating");
    let unready = object.condition("Ready").filter(|it| !it.is_true());
    let created = object.meta.creation_timestamp;
    let since = earliest(unready.and_then(|it| it.last_transition_time), events.first_back_off);
    let is_unscheduled = pod.spec.node_name.is_empty() && object.detail > Detail::Row;
    let is_promised_a_node = events.promised > events.refused
        && !input.is_older(created.or(events.promised), None, SCALING_UP);
    match health {
        _ if is_terminating || pod.status.phase == "Succeeded" => PodState::Over,
        _ if pod.status.phase == "Failed" => {
            let ends = pod.status.all_containers().filter_map(|it| it.last_exit()?.finished_at);
            PodState::Failed { at: ends.max().or(since).or(created) }
        }
        Health::Completed if pod.status.all_containers().all(|it| it.restart_count == 0) => {
            PodState::Over
        }
        Health::Healthy => restarts(input, object, pod, events),
        _ if is_node_in_transit || (is_unscheduled && is_promised_a_node) => PodState::AwaitingNode,
        Health::Unready if is_starting(input, object, pod, events) => PodState::Starting,
        _ => PodState::Down { since: since.or(created) },
    }
}

fn is_starting(input: DiagnosisInput, object: &Object, pod: &Pod, events: &PodEvents) -> bool {
    let statuses = || pod.status.all_containers();
    let started = statuses().filter_map(|it| it.state.running.as_ref()?.started_at).max();
    let unready = object.condition("Ready").and_then(|it| it.last_transition_time);
    let has_been_ready =
        started.is_some() && input.is_older(started, unready, SignedDuration::from_secs(2));
    let has_crashed = statuses().any(|it| !it.ready && it.restart_count > 0);
    if (has_been_ready && unready.is_some()) || has_crashed {
        return false;
    }
    // A gate holds a pod back on purpose, and a table's row doesn't say what it waits for.
    if !pod.spec.scheduling_gates.is_empty() || object.detail == Detail::Row {
        return true;
    }
    let allowed = |container: &Container| {
        let startup = container.startup_probe.as_deref().map(|probe| {
            let tries = probe.period_seconds.saturating_mul(probe.failure_threshold);
            probe.initial_delay_seconds.saturating_add(tries)
        });
        startup.max(container.readiness_probe.as_ref().map(|it| it.initial_delay_seconds))
    };
    let probes = pod.spec.all_containers().filter_map(allowed).max().filter(|_| started.is_some());
    let patience = match events.pulling > events.pulled {
        true => PULLING,
        false => STARTING + SignedDuration::from_secs(probes.unwrap_or(0).into()),
    };
    !input.is_older(started.or(object.meta.creation_timestamp), None, patience)
}

/// For a pod that is ready.
fn restarts(input: DiagnosisInput, object: &Object, pod: &Pod, events: &PodEvents) -> PodState {
    let mut state = PodState::Serving;
    for status in pod.status.all_containers() {
        let started = status.state.running.as_ref().and_then(|it| it.started_at);
        let Some((exit, started)) = status.last_state.terminated.as_deref().zip(started) else {
            continue;
        };
        let Some(lifetime) = exit.lifetime().map(|it| it.clamp(SignedDuration::ZERO, NEWS)) else {
            continue;
        };
        let running = input.now.duration_since(started);
        // Runs vary in length, so the margin is 1.5 times as long, and a few seconds.
        if running > lifetime + lifetime / 2 + SignedDuration::from_secs(4) || running > NEWS {
            continue;
        }
        let age = object.meta.creation_timestamp.map(|it| input.now.duration_since(it).as_secs());
        // A leak kills at a steady pace. A restart of the node or of the control plane does not.
        let is_regular =
            age.is_some_and(|age| age <= 3 * lifetime.as_secs() * i64::from(status.restart_count));
        let is_repeating = match status.restart_count {
            0 | 1 => false,
            _ if lifetime < SHORT_RUN || exit.reason == "OOMKilled" => true,
            count => count >= 6 && is_regular,
        };
        if is_repeating {
            return PodState::Restarting {
                since: earliest(exit.finished_at, events.first_back_off),
            };
        }
        if exit.failed() && running < SECOND_TRY {
            state = PodState::Starting;
        }
    }
    state
}
