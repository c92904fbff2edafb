//! The engine's loop.

use std::sync::Arc;

use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};

use super::{
    Coverage, Options, View,
    intake::Intake,
    pace::{Change, Pace},
    requests::Requests,
    session::Command,
};
use crate::{
    diagnosis::{Diagnosis, DiagnosisInput, Diagnostician},
    model::*,
    signature::Catalogue,
    source::{Source, SourceKind, panic_if_asked},
    timeline::{Logs, State},
};

const ACTIVITY_SLICES: usize = 240;
/// Observations taken before commands and timers get a turn.
const BATCH: usize = 32;

pub(super) struct Worker {
    observations: mpsc::Receiver<Observation>,
    has_ended: bool,
    kind: SourceKind,
    namespace: Option<String>,
    is_live: bool,
    options: Options,
    intake: Intake,
    requests: Requests,
    pace: Pace,
    diagnostician: Diagnostician,
    findings: Arc<[Finding]>,
    impacts: Arc<[Arc<Impact>]>,
    rewound: Option<Rewound>,
    /// What cut the last diagnosis short.
    limits: Vec<Skipped>,
    is_settled: bool,
    has_ever_settled: bool,
    /// A gap has closed since the last diagnosis, so the findings lack what filled it.
    has_recovered: bool,
    publisher: watch::Sender<Arc<View>>,
}

struct Rewound {
    cursor: Time,
    /// Built at the next view, so that a held key costs one rebuild and not one a step.
    seen: Option<Past>,
}

type Past = (State, Arc<[Finding]>, Arc<[Arc<Impact>]>);

impl Worker {
    pub fn new(
        source: Source,
        catalogue: Arc<Catalogue>,
        logs: Logs,
        publisher: watch::Sender<Arc<View>>,
        options: Options,
    ) -> Self {
        let is_live = source.info.kind != SourceKind::Bundle;
        Self {
            observations: source.observations,
            has_ended: false,
            kind: source.info.kind,
            namespace: source.info.namespace,
            is_live,
            options,
            intake: Intake::new(catalogue, logs, is_live),
            requests: Requests::new(source.requests),
            pace: Pace::new(is_live),
            diagnostician: Diagnostician::default(),
            findings: Arc::default(),
            impacts: Arc::default(),
            rewound: None,
            limits: Vec::new(),
            is_settled: false,
            has_ever_settled: false,
            has_recovered: false,
            publisher,
        }
    }

    pub async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let mut batch = Vec::new();
        loop {
            let wake = [self.next_diagnosis(), self.pace.next_view()].into_iter().flatten().min();
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    None | Some(Command::Close) => return,
                    Some(command) => self.obey(command),
                },
                count = self.observations.recv_many(&mut batch, BATCH), if !self.has_ended => {
                    if count == 0 {
                        self.note_end(&mut batch);
                    }
                    self.take(&mut batch);
                }
                () = tokio::time::sleep_until(wake.unwrap_or_else(Instant::now)), if wake.is_some() => {}
            }
            let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
            if is_due(self.next_diagnosis()) {
                self.diagnose();
                self.publish();
            } else if is_due(self.pace.next_view()) {
                self.publish();
            }
        }
    }

    fn note_end(&mut self, batch: &mut Vec<Observation>) {
        self.has_ended = true;
        if !self.intake.status.caught_up {
            let gap = Skipped::new("the rest", SkipCause::Failed, "the reading ended early");
            batch.extend([Observation::Skipped(gap), Observation::Status(Status::CaughtUp)]);
        }
    }

    fn next_diagnosis(&self) -> Option<Instant> {
        let caught_up = self.intake.status.caught_up;
        let is_awaited = caught_up && !self.is_settled && self.requests.are_answered();
        self.pace.next_diagnosis(is_awaited).filter(|_| caught_up || !self.options.headless)
    }

    fn take(&mut self, batch: &mut Vec<Observation>) {
        for observation in batch.iter() {
            if matches!(observation, Observation::Answered(request) if self.requests.note_answer(request))
            {
                self.pace.note(Change::Telling);
            }
        }
        self.has_recovered |= batch.iter().any(|it| matches!(it, Observation::Recovered { .. }));
        self.pace.note(self.intake.take_all(batch.drain(..)));
    }

    fn obey(&mut self, command: Command) {
        // A reply that no one waits for any more is simply dropped.
        match command {
            Command::Request(request) => self.requests.send(request),
            Command::SetCursor(cursor) => {
                self.rewound = cursor.map(|cursor| Rewound { cursor, seen: None });
                self.pace.note(Change::Shown);
            }
            Command::Diagnose(reply) => {
                panic_if_asked("fresh-diagnosis");
                self.diagnose();
                self.pace.note(Change::Shown);
                let mut view = self.present();
                if !self.has_ever_settled {
                    let (cause, reason) = (SkipCause::Unfinished, "klaxon did not wait for it");
                    view.coverage.add(Skipped::new(Coverage::STILL_READING, cause, reason));
                }
                drop(reply.send(Arc::new(view)));
            }
            Command::History(reply) => drop(reply.send(self.intake.history.observations())),
            Command::Close => {}
        }
    }

    fn now(&self) -> Time {
        (!self.is_live).then(|| self.intake.latest.get()).flatten().unwrap_or_else(Time::now)
    }

    fn diagnosis(&mut self, state: &State, cursor: Option<Time>) -> Diagnosis {
        let Intake { catalogue, tallies, logs, status, .. } = &self.intake;
        let now = cursor.unwrap_or_else(|| self.now());
        let is_connected = status.link == Link::Up;
        self.diagnostician.diagnose(DiagnosisInput {
            catalogue,
            state,
            tallies,
            logs,
            now,
            is_rewound: cursor.is_some(),
            is_live: self.is_live,
            is_connected,
            namespace: self.namespace.as_deref(),
        })
    }

    fn diagnose(&mut self) {
        panic_if_asked("diagnosis");
        let start = Instant::now();
        let Diagnosis { findings, impacts, wants, mut limits } =
            self.diagnosis(&self.intake.history.current().clone(), None);
        limits.extend(self.intake.forgotten_events(self.now()));
        (self.limits, self.impacts) = (limits, impacts.into());
        self.requests.want(wants, &self.intake.skipped);
        self.is_settled = self.intake.status.caught_up && self.requests.are_answered();
        self.has_ever_settled |= self.is_settled;
        self.has_recovered = false;
        // While loading, a finding may come and go only because half the objects are in.
        if self.is_live && self.is_settled {
            self.diagnostician.remember(&findings);
        }
        if *self.findings != *findings {
            self.findings = findings.into();
        }
        if let Some(rewound) = self.rewound.as_mut().filter(|_| !self.intake.status.caught_up) {
            rewound.seen = None;
        }
        self.pace.diagnosed_since(start);
    }

    fn present(&self) -> View {
        let (intake, now) = (&self.intake, self.now());
        let state = intake.history.current();
        let span = intake
            .activity
            .span()
            .map(|(start, _)| (start.max(intake.history.horizon().unwrap_or(start)).min(now), now));
        let is_diagnosed = self.has_ever_settled && !self.has_recovered;
        View {
            findings: self.findings.clone(),
            impacts: self.impacts.clone(),
            now,
            cursor: None,
            span,
            activity: span
                .map(|span| intake.activity.histogram(span, ACTIVITY_SLICES))
                .unwrap_or_default(),
            coverage: Coverage::of(intake, self.kind, &self.limits, is_diagnosed),
            status: intake.status.clone(),
            settled: self.is_settled && !self.has_recovered,
            state: state.clone(),
        }
    }

    fn publish(&mut self) {
        let mut view = self.present();
        if let Some(Rewound { cursor, seen }) = self.rewound.take() {
            let seen = seen.unwrap_or_else(|| {
                let state = self.intake.history.state_at(cursor);
                let Diagnosis { findings, impacts, .. } = self.diagnosis(&state, Some(cursor));
                (state, findings.into(), impacts.into())
            });
            (view.state, view.findings, view.impacts) = seen.clone();
            (view.now, view.cursor) = (cursor, Some(cursor));
            self.rewound = Some(Rewound { cursor, seen: Some(seen) });
        }
        self.publisher.send_replace(Arc::new(view));
        self.pace.published();
    }
}
