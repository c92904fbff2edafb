//! The runs of one container, and which of them to read next.

use std::sync::Arc;

use super::cursor::Cursor;
use crate::model::*;

/// One run, as the pod's status tells of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub id: String,
    pub number: u32,
    pub is_running: bool,
    pub started: Option<Time>,
    pub finished: Option<Time>,
}

/// The runs whose logs the kubelet serves: one plainly, and one for `previous=true`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    pub current: Instance,
    pub previous: Option<Instance>,
}

impl Served {
    /// `None` for a container that has never run.
    pub fn of(status: &ContainerStatus) -> Option<Served> {
        let ended = |end: &Terminated, number| Instance {
            id: end.container_id.clone(),
            number,
            is_running: false,
            started: end.started_at,
            finished: end.finished_at,
        };
        let (last, count) = (status.last_state.terminated.as_deref(), status.restart_count);
        let current = match (&status.state.running, status.state.terminated.as_deref()) {
            (Some(running), _) => Instance {
                id: status.container_id.clone(),
                number: count,
                is_running: true,
                started: running.started_at,
                finished: None,
            },
            (None, Some(end)) => ended(end, count),
            // While it waits, both requests get the last run. The count is still that run's,
            // until the next container has been created.
            (None, None) => {
                let id = &status.container_id;
                let has_next = !id.is_empty() && *id != last?.container_id;
                let current = ended(last?, count.saturating_sub(has_next.into()));
                return Some(Served { current, previous: None });
            }
        };
        let last = last.filter(|last| count > 0 && last.container_id != current.id);
        Some(Served { previous: last.map(|last| ended(last, count - 1)), current })
    }

    pub fn instance(&self, previous: bool) -> Option<&Instance> {
        if previous { self.previous.as_ref() } else { Some(&self.current) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Unread,
    Begun,
    /// A follow reached its end, so nothing is likely to be left.
    Drained,
    Done,
}

#[derive(Clone)]
pub struct RunLog {
    pub id: String,
    pub number: u32,
    pub stream: Arc<Stream>,
    pub cursor: Cursor,
    pub lines: u64,
    /// How many of them the latest read brought.
    pub latest_lines: u64,
    pub progress: Progress,
    /// When it was seen to begin. `None` for a run that was there before klaxon.
    pub appeared: Option<tokio::time::Instant>,
    /// An empty read has shown that whatever comes is new.
    pub was_empty: bool,
    /// Many of the last lines that were sampled are errors or slow requests.
    pub looks_bad: bool,
    /// When the latest read ended, if that was the one of its last lines.
    pub tail_read: Option<tokio::time::Instant>,
}

impl RunLog {
    pub fn is(&self, instance: &Instance) -> bool {
        // The ID decides, because a node's reboot can reset the count.
        self.id == instance.id && (!self.id.is_empty() || self.number == instance.number)
    }

    pub fn notice(&self, time: Option<Time>, text: String) -> Observation {
        let line = Line { number: self.lines + 1, time, text, is_notice: true, ..Line::default() };
        Observation::Log(LogBlock::from_lines(self.stream.clone(), [&line]))
    }
}

pub struct Runs {
    pub pod: ObjectRef,
    pub pod_uid: String,
    pub container: String,
    pub served: Served,
    logs: Vec<RunLog>,
    /// Runs that came and went between two reports of the pod.
    missed: u32,
}

impl Runs {
    pub fn new(pod: &Object, container: &str, served: Served, is_new: bool) -> Self {
        let mut runs = Self {
            pod: pod.id.clone(),
            pod_uid: pod.meta.uid.clone(),
            container: container.into(),
            served: served.clone(),
            logs: Vec::new(),
            missed: 0,
        };
        runs.observe(served, is_new);
        runs
    }

    pub fn observe(&mut self, served: Served, is_new: bool) {
        for instance in served.previous.iter().chain([&served.current]) {
            if self.logs.iter().any(|log| log.is(instance)) {
                continue;
            }
            let next = self.logs.iter().map(|log| log.number + 1).max();
            self.missed += instance.number.saturating_sub(next.unwrap_or(instance.number));
            let origin = Origin::Container {
                pod: self.pod.clone(),
                pod_uid: self.pod_uid.clone(),
                container: self.container.clone(),
                run: Run::Numbered(instance.number),
            };
            // A run can come into view late, as the previous one, and yet be an old one.
            let is_new = is_new && next.is_none_or(|next| instance.number + 1 >= next);
            self.logs.push(RunLog {
                id: instance.id.clone(),
                number: instance.number,
                stream: Arc::new(Stream { origin, file: None }),
                cursor: Cursor::default(),
                lines: 0,
                latest_lines: 0,
                progress: Progress::Unread,
                appeared: is_new.then(tokio::time::Instant::now),
                was_empty: false,
                looks_bad: false,
                tail_read: None,
            });
        }
        self.served = served;
    }

    pub fn log(&self, previous: bool) -> Option<&RunLog> {
        let instance = self.served.instance(previous)?;
        self.logs.iter().find(|log| log.is(instance))
    }

    /// The run that a read of this one could be mistaken for.
    pub fn neighbour(&self, run: &RunLog) -> Option<&RunLog> {
        self.logs.iter().rev().find(|log| log.stream != run.stream && log.lines > 0)
    }

    pub fn update(&mut self, run: RunLog) {
        let same = |log: &&mut RunLog| log.id == run.id && log.number == run.number;
        if let Some(log) = self.logs.iter_mut().find(same) {
            *log = run;
        }
    }

    /// Whether the next read is of the previous run, or `None` if there is nothing to read.
    pub fn next_is_previous(&self, wants_history: bool) -> Option<bool> {
        let is_owed = |log: &RunLog| match log.progress {
            Progress::Unread => wants_history || log.appeared.is_some(),
            progress => progress != Progress::Done,
        };
        if self.log(true).is_some_and(is_owed) {
            return Some(true);
        }
        self.log(false).filter(|log| log.progress != Progress::Done).map(|_| false)
    }

    /// Forgets runs that the kubelet no longer serves, and returns a notice if lines went with them.
    pub fn prune(&mut self) -> Option<Observation> {
        let Served { current, previous } = &self.served;
        let was_read = self.logs.iter().any(|log| log.progress != Progress::Unread);
        // The run before the current one stays until that is read, for `neighbour`.
        let mut lost = std::mem::take(&mut self.missed);
        self.logs.retain_mut(|log| {
            if log.is(current) || previous.as_ref().is_some_and(|previous| log.is(previous)) {
                return true;
            }
            let was_owed = log.progress == Progress::Unread && log.appeared.is_some();
            lost += u32::from(was_owed || log.progress == Progress::Begun);
            log.progress = Progress::Done;
            log.number + 1 == current.number
        });
        if lost == 0 || !was_read {
            return None;
        }
        let next = self.log(true).filter(|log| log.progress == Progress::Unread);
        let runs = counted(lost, "earlier run");
        let text = format!("Possible gap: the node dropped {runs} before klaxon had read it all.");
        let started = self.served.instance(next.is_some())?.started;
        Some(next.or(self.log(false))?.notice(started.filter(|time| time.as_second() > 0), text))
    }

    /// For a pod that was deleted.
    pub fn farewell(&self) -> Option<Observation> {
        let log = self.log(false).filter(|log| log.progress == Progress::Begun)?;
        let text = "Possible gap: the pod was deleted before its last lines were read.";
        Some(log.notice(log.cursor.last_time(), text.into()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn served(count: u32, id: &str, state: Json, last: Option<&str>) -> Option<Served> {
        let last = last.map(|id| json!({ "containerID": id }));
        let status = json!({ "restartCount": count, "containerID": id, "state": state, "lastState": { "terminated": last } });
        Served::of(&serde_json::from_value(status).unwrap())
    }

    fn running(count: u32) -> Served {
        let last = count.checked_sub(1).map(|last| last.to_string());
        served(count, &count.to_string(), json!({ "running": {} }), last.as_deref()).unwrap()
    }

    fn runs_of(served: Served) -> Runs {
        let pod = Object::from_json(Kind::Pod, &json!({ "metadata": { "name": "web" } })).unwrap();
        Runs::new(&pod, "app", served, false)
    }

    fn mark(runs: &mut Runs, progress: Progress) {
        runs.update(RunLog { progress, ..runs.log(false).unwrap().clone() });
    }

    #[test]
    fn a_waiting_container_serves_its_last_run_once() {
        let waiting = || json!({ "waiting": {} });
        assert_eq!(served(0, "", waiting(), None), None);
        let backing_off = served(3, "c", waiting(), Some("c")).unwrap();
        assert_eq!((backing_off.current.number, backing_off.previous), (3, None));
        assert_eq!(served(4, "d", waiting(), Some("c")).unwrap().current.number, 3);
    }

    #[test]
    fn an_old_previous_run_is_read_only_when_wanted() {
        let runs = runs_of(running(2));
        assert_eq!(runs.next_is_previous(false), Some(false));
        assert_eq!(runs.next_is_previous(true), Some(true));
    }

    #[test]
    fn a_run_that_was_being_read_is_finished_after_a_restart() {
        let mut runs = runs_of(running(0));
        mark(&mut runs, Progress::Begun);
        runs.observe(running(1), true);
        assert!(runs.prune().is_none());
        assert_eq!(runs.next_is_previous(false), Some(true));
    }

    #[test]
    fn runs_that_went_unread_are_owned_up_to() {
        let mut runs = runs_of(running(0));
        mark(&mut runs, Progress::Begun);
        runs.observe(running(3), true);
        let Some(Observation::Log(block)) = runs.prune() else { panic!("no notice") };
        let line = block.lines().next().unwrap();
        assert!(line.is_notice && line.text.contains("2 earlier runs"), "{line:?}");
        assert!(runs.prune().is_none());
    }
}
