//! The observations that built the state, kept so that it can be built again for an earlier moment.

use std::{collections::VecDeque, sync::Arc};

use super::{State, state::Forgotten};
use crate::model::*;

/// How many events a live source may add to those that it began with.
const MOST_NEW_EVENTS: usize = 20_000;

pub struct History {
    /// The state before the oldest entry.
    base: State,
    base_time: Option<Time>,
    entries: VecDeque<Observation>,
    most_entries: Option<usize>,
    most_events: usize,
    current: State,
}

impl History {
    /// With a limit, the oldest changes are folded into the starting state.
    pub fn new(most_entries: Option<usize>) -> Self {
        Self {
            base: State::default(),
            base_time: None,
            entries: VecDeque::new(),
            most_entries,
            most_events: usize::MAX,
            current: State::default(),
        }
    }

    pub fn current(&self) -> &State {
        &self.current
    }

    /// How far back the state can be rebuilt, once anything has been folded away.
    pub fn horizon(&self) -> Option<Time> {
        self.base_time
    }

    /// Until this is called no event is forgotten, so the first diagnosis sees them all.
    pub fn limit_events(&mut self) {
        self.most_events = self.current.events().len() + MOST_NEW_EVENTS;
    }

    /// Returns what was forgotten to make room.
    pub fn record(&mut self, observation: Observation) -> Forgotten {
        self.current.apply(&observation);
        self.entries.push_back(observation);
        let Some(most) = self.most_entries else { return Forgotten::default() };
        if let Some(oldest) =
            (self.entries.len() > most).then(|| self.entries.pop_front()).flatten()
        {
            self.base.apply(&oldest);
            self.base.forget_oldest(self.most_events);
            self.base_time = self.base_time.max(time_of(&oldest));
        }
        self.current.forget_oldest(self.most_events)
    }

    pub fn state_at(&self, moment: Time) -> State {
        let mut state = self.base.clone();
        for entry in &self.entries {
            match entry {
                Observation::Object { at: Some(at), .. } if *at <= moment => state.apply(entry),
                // The first sight of an object that already existed then.
                Observation::Object { object, at } => {
                    let existed =
                        object.meta.creation_timestamp.is_none_or(|created| created <= moment);
                    // A bundle may hold a second copy, which counts from its last change on.
                    let is_due = at.is_none() && object.last_change() <= Some(moment);
                    if existed && (is_due || state.last_known(&object.id).is_none()) {
                        state
                            .apply(&Observation::Object { object: as_of(object, moment), at: *at });
                    }
                }
                _ if time_of(entry).is_none_or(|time| time <= moment) => state.apply(entry),
                Observation::Event(event)
                    if event.first <= Some(moment) && !state.has_event(&event.key) =>
                {
                    state.apply(&Observation::Event(Arc::new(Event {
                        count: 1,
                        last: event.first,
                        ..(**event).clone()
                    })));
                }
                _ => {}
            }
        }
        state
    }

    pub fn observations(&self) -> Vec<Observation> {
        self.base.observations(self.base_time).chain(self.entries.iter().cloned()).collect()
    }
}

fn time_of(observation: &Observation) -> Option<Time> {
    match observation {
        Observation::Object { at, .. } | Observation::Gone { at, .. } => *at,
        Observation::Event(event) => event.last,
        Observation::Access { at, .. } => Some(*at),
        _ => None,
    }
}

/// Takes back what a later snapshot's own timestamps show had not happened yet.
fn as_of(object: &Arc<Object>, moment: Time) -> Arc<Object> {
    let is_later = |time: Option<Time>| time > Some(moment);
    let has_changed = |condition: &Condition| is_later(condition.last_transition_time);
    let has_exited = |pod: &Pod| {
        pod.status
            .all_containers()
            .any(|it| it.last_exit().is_some_and(|end| is_later(end.finished_at)))
    };
    if !object.conditions().iter().any(has_changed) && !object.pod().is_some_and(has_exited) {
        return object.clone();
    }
    let mut earlier = (**object).clone();
    earlier.meta.deletion_timestamp.take_if(|time| *time > moment);
    match &mut earlier.body {
        Body::Node(node) => node.status.conditions.retain(|condition| !has_changed(condition)),
        Body::Pod(pod) => {
            let status = &mut pod.status;
            status.conditions.retain(|condition| !has_changed(condition));
            for container in
                status.init_container_statuses.iter_mut().chain(&mut status.container_statuses)
            {
                let Some(end) = container
                    .last_exit()
                    .filter(|end| end.started_at <= Some(moment) && is_later(end.finished_at))
                else {
                    continue;
                };
                let running = Some(Running { started_at: end.started_at });
                container.restart_count = container
                    .restart_count
                    .saturating_sub(container.state.running.is_some().into());
                (container.state, container.last_state) =
                    (ContainerState { running, ..Default::default() }, Default::default());
                container.ready = true;
            }
        }
        _ => {}
    }
    Arc::new(earlier)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(second: i64) -> Time {
        Time::from_second(second).unwrap()
    }

    fn pod(phase: &str, second: i64) -> Observation {
        let json = json!({ "metadata": { "name": "a", "namespace": "n", "creationTimestamp": at(5) }, "status": { "phase": phase } });
        Observation::Object {
            object: Arc::new(Object::from_json(Kind::Pod, &json).unwrap()),
            at: Some(at(second)),
        }
    }

    fn phases(history: &History, seconds: &[i64]) -> Vec<String> {
        let phase = |state: State| {
            state.get(&ObjectRef::pod("n", "a")).map(|it| it.pod().unwrap().status.phase.clone())
        };
        seconds
            .iter()
            .map(|&second| phase(history.state_at(at(second))).unwrap_or_default())
            .collect()
    }

    #[test]
    fn a_pod_is_as_it_was_at_each_moment() {
        let mut history = History::new(None);
        for entry in [
            pod("Running", 10),
            pod("Failed", 20),
            Observation::Gone { id: ObjectRef::pod("n", "a"), at: Some(at(30)) },
        ] {
            history.record(entry);
        }
        assert_eq!(phases(&history, &[1, 7, 19, 20, 30]), ["", "Running", "Running", "Failed", ""]);
        assert_eq!(history.current().departed().count(), 1);
    }

    #[test]
    fn a_bounded_history_folds_its_oldest_changes_into_the_start() {
        let mut history = History::new(Some(1));
        for entry in [pod("Pending", 10), pod("Running", 20), pod("Failed", 30)] {
            history.record(entry);
        }
        assert_eq!(history.horizon(), Some(at(20)));
        assert_eq!(phases(&history, &[25, 30]), ["Running", "Failed"]);
    }
}
