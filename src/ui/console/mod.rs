//! The console's state. It takes input and draws frames, and leaves the terminal itself to `run`.

mod act;
mod bars;
mod commands;
mod draw;
mod header;
mod input;
mod layout;
mod lists;
mod node_units;
mod playback;
mod priority;
mod prompt;
mod selection;
mod strip;
#[cfg(test)]
mod tests;

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use crossterm::event::Event;
use tokio::sync::watch;

use self::{layout::Arrangement, playback::Playback, priority::Priority, prompt::Prompt};
use super::{
    Effect, Ending, Host, Layer, Options, Pane, PanelState, Reply, Seen, SidePanel, Task, Waker,
    appearance::Appearance,
    in_brief,
    logs::LogsPane,
    panes::{EventsPane, FindingsPane, PodsPane},
};
use crate::{
    config::{Action, Key, Role, Settings},
    engine::{Session, View},
    fix::journal::Journal,
    model::{ObjectRef, Place, Problem, Time},
    source::{SourceKind, cluster},
};

const MESSAGE_TIME: Duration = Duration::from_secs(6);

/// What only the holder of the terminal can do.
pub enum Errand {
    Copy(String),
    Mouse(bool),
    Redraw,
    Suspend,
    Shell(Box<cluster::Options>, ObjectRef, String),
    Login(Box<cluster::Options>),
    End(Ending),
}

/// All that belongs to one session, and starts afresh with another context or namespace.
#[derive(Default)]
struct Panes {
    pods: PodsPane,
    logs: LogsPane,
    events: EventsPane,
    findings: FindingsPane,
    playback: Playback,
    /// Until the user presses a key, the panes stay on the worst finding.
    is_steered: bool,
    /// The finding and the line that the panes were last moved to by themselves.
    opened_on: Option<(String, Option<Place>)>,
    /// The object that the logs and events were last moved to.
    subject: Option<ObjectRef>,
    /// The user has asked for certain logs, which the first pods to arrive must not replace.
    has_chosen_logs: bool,
    /// The pod whose logs are on screen, and its UID, if it was there at the last frame.
    logged_pod: Option<(ObjectRef, String)>,
    priority: Priority,
    half_done: Option<Task<Vec<String>>>,
}

struct Message {
    role: Role,
    text: String,
    until: Instant,
}

pub struct Console {
    host: Host,
    views: watch::Receiver<Arc<View>>,
    settings: Settings,
    appearance: Appearance,
    is_readonly: bool,
    cluster: Option<cluster::Options>,
    panes: Panes,
    focus: Pane,
    arrangement: Arrangement,
    layers: Vec<Box<dyn Layer>>,
    panel: Option<Box<dyn SidePanel>>,
    hides_findings: bool,
    prompt: Option<Prompt>,
    message: Option<Message>,
    /// They stay under the header until they are dismissed.
    notices: Vec<String>,
    last_key: Option<(Key, Instant)>,
    /// A key that acts on a log line which is still being read, and all typed after it.
    typed_ahead: VecDeque<(Event, Instant)>,
    /// The user was told why not to quit, and the next key may insist.
    is_warned: bool,
    /// For the side panel, which is told once the panes have caught up.
    performed: Vec<Action>,
    saving: Option<Task<Result<String, Problem>>>,
    errands: Vec<Errand>,
}

impl Console {
    pub fn new(
        session: Session,
        options: Options,
        settings: Settings,
        appearance: Appearance,
    ) -> Self {
        let host = Host {
            view: Arc::default(),
            look: appearance.look(None).0,
            keys: settings.keys.clone(),
            settings: Default::default(),
            waker: Waker::default(),
            practice_journal: Journal::in_memory(),
            first_identity: Arc::default(),
            effects: Vec::new(),
            session: session.clone(),
        };
        let mut console = Self {
            host,
            views: session.views(),
            settings,
            appearance,
            is_readonly: options.readonly,
            cluster: options.cluster,
            panes: Panes::default(),
            focus: Pane::Findings,
            arrangement: Arrangement::default(),
            layers: Vec::new(),
            panel: options.panel,
            hides_findings: false,
            prompt: None,
            message: None,
            notices: options.problems.iter().map(in_brief).collect(),
            last_key: None,
            typed_ahead: VecDeque::new(),
            is_warned: false,
            performed: Vec::new(),
            saving: None,
            errands: Vec::new(),
        };
        console.attach(session);
        console
    }

    fn attach(&mut self, session: Session) {
        let info = session.info();
        let context = if info.kind == SourceKind::Cluster { info.name.as_str() } else { "" };
        self.host.settings = self.settings.for_context(context);
        // Nothing real can be harmed in a simulation, so only the flag makes it read-only.
        self.host.settings.readonly &= info.kind != SourceKind::Simulation;
        self.host.settings.readonly |= self.is_readonly;
        self.host.practice_journal = Journal::in_memory();
        (self.host.session, self.host.first_identity) = (session.clone(), Arc::default());
        let leftovers = super::fix::leftovers(super::fix::site(&self.host));
        let half_done = Some(self.host.waker.spawn(leftovers));
        self.panes = Panes { half_done, ..Panes::default() };
        self.panes.logs.outdate();
        (self.views, self.host.view) = (session.views(), Arc::default());
        self.restyle();
    }

    fn restyle(&mut self) {
        let (look, problem) = self.appearance.look(self.host.settings.theme.as_deref());
        self.host.look = look;
        self.notices.extend(problem.as_ref().map(in_brief).filter(|it| !self.notices.contains(it)));
    }

    pub fn set_background(&mut self, is_light: bool) {
        self.appearance.is_light = is_light;
        self.restyle();
    }

    pub fn session(&self) -> &Session {
        &self.host.session
    }

    pub fn say(&mut self, role: Role, text: impl Into<String>) {
        self.message =
            Some(Message { role, text: text.into(), until: Instant::now() + MESSAGE_TIME });
    }

    pub fn report(&mut self, problem: &Problem) {
        self.say(Role::Error, in_brief(problem));
    }

    /// For when the screen has been given back.
    pub async fn wind_up(&mut self) {
        for work in std::mem::take(&mut self.layers).into_iter().filter_map(Layer::wind_up) {
            work.await;
        }
    }

    pub fn take_errands(&mut self) -> Vec<Errand> {
        std::mem::take(&mut self.errands)
    }

    /// Ages go on growing while a quiet cluster has nothing to report.
    fn now(&self) -> Time {
        let view = &self.host.view;
        if self.host.is_live() && view.cursor.is_none() { Time::now() } else { view.now }
    }

    /// Returns when there may be something new to show.
    pub async fn changed(&mut self) {
        let ticks = [
            self.host.is_live().then_some(Duration::from_secs(1)),
            self.panes.playback.next_tick(),
            self.message
                .as_ref()
                .map(|message| message.until.saturating_duration_since(Instant::now())),
        ];
        let tick = ticks.into_iter().flatten().min();
        tokio::select! {
            Ok(()) = self.views.changed() => {}
            () = self.host.waker.woken() => {}
            () = tokio::time::sleep(tick.unwrap_or_default()), if tick.is_some() => {}
        }
    }

    /// Takes in the engine's latest view and whatever background work has finished.
    pub fn update(&mut self) {
        self.catch_up();
        while let Some((event, at)) = self.next_typed_ahead() {
            self.take_input(event, at);
            self.catch_up();
        }
    }

    fn catch_up(&mut self) {
        self.take_view();
        self.update_layers();
        self.apply_effects();
        self.panes.playback.advance(&self.host);
        self.update_panes();
        self.update_panel();
        self.apply_effects();
        self.message.take_if(|message| message.until <= Instant::now());
        self.notices.extend(Task::finished(&mut self.panes.half_done).unwrap_or_default());
        match Task::finished(&mut self.saving) {
            Some(Ok(summary)) => self.say(Role::Good, summary),
            Some(Err(problem)) => self.report(&problem),
            None => {}
        }
    }

    fn take_view(&mut self) {
        let view = self.views.borrow_and_update().clone();
        let hides = self.panel.as_ref().is_some_and(|panel| panel.hides_findings());
        let is_unveiled = std::mem::replace(&mut self.hides_findings, hides) != hides;
        if Arc::ptr_eq(&view, &self.host.view) && !is_unveiled {
            return;
        }
        let (old, panes) = (std::mem::replace(&mut self.host.view, view.clone()), &mut self.panes);
        let has_new_findings = is_unveiled || !Arc::ptr_eq(&old.findings, &view.findings);
        if has_new_findings {
            panes.findings.show(if hides { Arc::default() } else { view.findings.clone() });
            panes.playback.note_onsets(&view);
        }
        // Outside a cluster, a pod may be known from its logs alone.
        let may_have_pods = self.cluster.is_none()
            && (old.coverage.lines, old.cursor) != (view.coverage.lines, view.cursor);
        if has_new_findings || may_have_pods || !old.state.same_objects(&view.state) {
            panes.pods.outdate();
        }
        if !old.state.same_objects(&view.state) {
            panes.priority.outdate();
        }
        if !old.state.same_events(&view.state) {
            panes.events.outdate();
        }
        if old.cursor != view.cursor {
            panes.logs.follow();
        }
        panes.logs.outdate();
        // It may be the last holder of a large state, which takes time to free.
        if old.cursor != view.cursor {
            tokio::task::spawn_blocking(move || drop(old));
        }
    }

    fn update_layers(&mut self) {
        for index in (0..self.layers.len()).rev() {
            let reply = self.layers[index].update(&mut self.host);
            self.obey(index, reply);
        }
    }

    fn obey(&mut self, index: usize, reply: Reply) {
        match reply {
            Reply::Stay | Reply::Ignored => {}
            Reply::Close => drop(self.layers.remove(index)),
            Reply::Replace(layer) => {
                self.layers[index] = layer;
                self.host.waker.wake();
            }
        }
    }

    fn update_panel(&mut self) {
        let performed = std::mem::take(&mut self.performed);
        let Some(panel) = &mut self.panel else { return };
        let panes = &self.panes;
        let seen = Seen {
            focus: self.focus,
            pod: panes.pods.selected().filter(|pod| panes.subject.as_ref() == Some(pod)),
            finding: panes.findings.selected(),
            line: panes.logs.selected().map(|row| row.line.text.as_str()),
            event: panes.events.selected().map(|row| row.event.reason.as_str()),
            dialog: self.layers.last().map(|layer| layer.scope()),
            is_typing: self.layers.last().is_some_and(|layer| layer.takes_text()),
        };
        performed.into_iter().for_each(|action| panel.performed(action, &seen, &mut self.host));
        match panel.update(&seen, &mut self.host) {
            PanelState::Open => {}
            PanelState::Closed => self.panel = None,
            PanelState::Finished => self.errands.push(Errand::End(Ending::Finished)),
        }
        if self.panel.as_ref().is_some_and(|panel| panel.hides_findings()) != self.hides_findings {
            self.host.waker.wake();
        }
    }

    fn apply_effects(&mut self) {
        while !self.host.effects.is_empty() {
            for effect in std::mem::take(&mut self.host.effects) {
                match effect {
                    Effect::Say(role, text) => self.say(role, text),
                    Effect::Copy(text) => self.errands.push(Errand::Copy(text)),
                    Effect::Open(mut layer) => {
                        let reply = layer.update(&mut self.host);
                        self.layers.push(layer);
                        self.obey(self.layers.len() - 1, reply);
                    }
                    Effect::Chosen(choice) => self.choose(choice),
                    Effect::OnFinding(action, finding) => self.act_on_finding(action, &finding),
                }
            }
        }
    }
}
