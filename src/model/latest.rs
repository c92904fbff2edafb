//! Works out when saved objects and logs were collected, from the times that they hold.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::SignedDuration;

use super::{Object, Time};

/// Logs are fetched after objects, and clocks differ. A line later still gives a date to come.
const MOST_AHEAD: SignedDuration = SignedDuration::from_hours(24);
/// More than the five minutes between a node's heartbeats, and no more than any zone's offset.
const MOST_AHEAD_IF_GUESSED: SignedDuration = SignedDuration::from_mins(30);
const MOST_LINE_TIMES: usize = 4_096;

/// The "now" of a bundle. The order in which times are noted makes no difference.
#[derive(Clone, Debug, Default)]
pub struct LatestTime {
    /// The latest time that an object, an event or the source itself gives as past.
    stated: Option<Time>,
    has_heartbeat: bool,
    /// Each with whether it was guessed.
    lines: BTreeSet<(Time, bool)>,
}

impl LatestTime {
    pub fn note(&mut self, time: Option<Time>) {
        self.stated = self.stated.max(time);
    }

    pub fn note_object(&mut self, object: &Object) {
        self.note(object.last_change());
        let ready = object.node().and(object.condition("Ready"));
        self.has_heartbeat |=
            ready.is_some_and(|it| it.is_true() && it.last_heartbeat_time.is_some());
    }

    pub fn note_line(&mut self, time: Time, is_guessed: bool) {
        if Some(time) > self.stated {
            self.lines.insert((time, is_guessed));
        }
        if self.lines.len() > MOST_LINE_TIMES {
            self.lines.pop_first();
        }
    }

    /// A ready node reports every few minutes, so the time is then known that closely.
    /// Otherwise the collection may have been any time later.
    pub fn has_heartbeat(&self) -> bool {
        self.has_heartbeat
    }

    pub fn get(&self) -> Option<Time> {
        let (heartbeat, today) = (self.stated.filter(|_| self.has_heartbeat), Time::now());
        let is_past = |&&(time, is_guessed): &&(Time, bool)| match heartbeat {
            Some(stated) if is_guessed => time.duration_since(stated) < MOST_AHEAD_IF_GUESSED,
            stated => time.duration_since(stated.unwrap_or(today)) < MOST_AHEAD,
        };
        let time = |&(time, _): &(Time, bool)| time;
        let past = self.lines.iter().rev().find(is_past).map(time).max(self.stated);
        // If every time lies ahead, it is this machine's clock that is wrong.
        past.or_else(|| self.lines.last().map(time))
    }
}

/// Clones share it, so one clock covers a bundle.
#[derive(Clone, Debug, Default)]
pub struct SharedTime(Arc<Mutex<LatestTime>>);

impl SharedTime {
    pub fn lock(&self) -> MutexGuard<'_, LatestTime> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct LineTime {
    pub time: Time,
    pub is_guessed: bool,
    pub has_year: bool,
}

impl Object {
    /// The latest time that the object gives as past. Deadlines, expiries and schedules are not.
    pub fn last_change(&self) -> Option<Time> {
        let conditions = self.conditions().iter();
        let conditions =
            conditions.flat_map(|it| [it.last_transition_time, it.last_heartbeat_time]);
        let statuses = self.pod().into_iter().flat_map(|pod| pod.status.all_containers());
        let runs = statuses.flat_map(|status| {
            [
                status.state.running.as_ref().and_then(|it| it.started_at),
                status.last_exit().and_then(|it| it.finished_at),
            ]
        });
        let renewed = self.lease().and_then(|lease| lease.spec.renew_time);
        conditions.chain(runs).chain([self.meta.creation_timestamp, renewed]).max().flatten()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Kind;

    fn at(time: &str) -> Time {
        format!("{time}:00Z").parse().unwrap()
    }

    fn node(ready: &str) -> Object {
        let beat = at("2021-05-04T10:00");
        let conditions = json!([{ "type": "Ready", "status": ready, "lastHeartbeatTime": beat }]);
        Object::from_json(Kind::Node, &json!({ "status": { "conditions": conditions } })).unwrap()
    }

    fn with_lines(lines: &[(&str, bool)]) -> LatestTime {
        let mut latest = LatestTime::default();
        lines.iter().for_each(|&(time, is_guessed)| latest.note_line(at(time), is_guessed));
        latest
    }

    #[test]
    fn a_heartbeat_rules_out_expiries_and_local_times() {
        let lines =
            [("2021-05-04T10:04", false), ("2021-05-04T18:04", true), ("2022-05-04T10:00", false)];
        for (ready, now) in [("True", "2021-05-04T10:04"), ("Unknown", "2022-05-04T10:00")] {
            let mut latest = with_lines(&lines);
            latest.note_object(&node(ready));
            assert_eq!(latest.get(), Some(at(now)), "{ready}");
        }
    }

    #[test]
    fn a_date_to_come_counts_only_if_there_is_no_other() {
        let (past, future) = ("2021-05-04T10:04", "2999-01-01T00:00");
        assert_eq!(with_lines(&[(future, false), (past, true)]).get(), Some(at(past)));
        assert_eq!(with_lines(&[(future, false)]).get(), Some(at(future)));
    }
}
