//! Decides which containers' logs are followed, which are polled, and which must wait.

mod baseline;
mod container;
mod coverage;
mod cursor;
mod outcome;
mod read;
mod records;
mod roster;
mod sampling;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use self::{
    baseline::DeepReads,
    container::{Progress, RunLog},
    outcome::Obstacles,
    read::{End, Read, Signals},
    roster::{Id, Job, Roster, Tier},
    sampling::Sampler,
};
use super::{LogScope, Shared, Tail, catch_up::Outstanding, connection::Phase, pacing::spread};
use crate::model::*;

/// How many containers a diagnosis keeps reading. The others are sampled in turn.
const TRIAGE_CONTAINERS: usize = 300;
/// Each follow holds a connection, and one of the node's 128 or so inotify instances.
const FOLLOWS: usize = 120;
const FOLLOWS_PER_NODE: usize = 30;
/// Plain reads at one time. A dead node can hold up only its own share.
const READS: usize = 24;
const READS_PER_NODE: usize = 8;

const URGENT_POLL: Duration = Duration::from_secs(2);
const IDLE_POLL: Duration = Duration::from_secs(30);
/// Polls slow down rather than take more than 20 requests a second.
const POLL_SPACING: Duration = Duration::from_millis(50);
/// A follow has no heartbeat, and can hang at a rotation, so a quiet one is opened anew.
const FIRST_QUIET_LIMIT: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(250);

pub enum Input {
    Pod(Arc<Object>),
    Gone(ObjectRef),
    /// The first list of pods is in, or has failed.
    Listed,
    Focus(Vec<ObjectRef>),
    Wanted(ObjectRef),
}

/// Counts requests, in all and by node.
#[derive(Default)]
struct Tally {
    all: usize,
    by_node: HashMap<Arc<str>, usize>,
}

impl Tally {
    fn try_add(&mut self, node: &Arc<str>, most: usize, most_for_node: usize) -> bool {
        let on_node = self.by_node.entry(node.clone()).or_default();
        let fits = self.all < most && *on_node < most_for_node;
        self.all += usize::from(fits);
        *on_node += usize::from(fits);
        fits
    }

    fn remove(&mut self, node: &Arc<str>) {
        self.all -= 1;
        self.by_node.entry(node.clone()).and_modify(|count| *count -= 1);
    }
}

pub struct Reader {
    shared: Arc<Shared>,
    roster: Roster,
    jobs: JoinSet<(Id, RunLog, End)>,
    following: HashSet<Id>,
    follows: Tally,
    reads: Tally,
    obstacles: Obstacles,
    sampler: Sampler,
    deep_reads: DeepReads,
    first_reads: Option<Outstanding>,
    /// The pods were listed, and every chosen container was tried.
    has_tried_all: bool,
    /// Requests for a pod's logs that are still to be answered.
    asked: Vec<ObjectRef>,
    reported: (usize, usize),
    /// Something in the last pass was put off until a later time.
    is_waiting: bool,
}

impl Reader {
    pub fn new(shared: &Arc<Shared>) -> Self {
        Self {
            shared: shared.clone(),
            roster: Roster::new(shared.options.logs.clone()),
            jobs: JoinSet::new(),
            following: HashSet::new(),
            follows: Tally::default(),
            reads: Tally::default(),
            obstacles: Obstacles::default(),
            sampler: Sampler::new(&shared.options),
            deep_reads: DeepReads::default(),
            first_reads: Some(shared.catch_up.expect(coverage::FIRST_READS)),
            has_tried_all: false,
            asked: Vec::new(),
            reported: (0, 0),
            is_waiting: false,
        }
    }

    pub async fn run(mut self, mut inputs: mpsc::UnboundedReceiver<Input>) {
        let mut link = self.shared.connection.state.subscribe();
        let mut batch = Vec::new();
        loop {
            let turn = self.sampler.next_turn();
            tokio::select! {
                _ = inputs.recv_many(&mut batch, 4096) => {}
                Some(Ok((id, run, end))) = self.jobs.join_next() => self.conclude(id, run, end).await,
                _ = link.changed() => self.roster.entries.values_mut().for_each(|entry| entry.retry_at = None),
                () = sleep(TICK), if self.is_waiting => {}
                () = sleep_until(turn.unwrap_or_else(Instant::now)), if turn.is_some() => {}
            }
            while let Some(Ok((id, run, end))) = self.jobs.try_join_next() {
                self.conclude(id, run, end).await;
            }
            for input in batch.drain(..) {
                self.accept(input).await;
            }
            self.assign().await;
            self.sample();
            self.report_coverage(&inputs).await;
            self.answer().await;
        }
    }

    async fn accept(&mut self, input: Input) {
        match input {
            Input::Pod(pod) => self.roster.observe(pod),
            Input::Listed => self.roster.is_listed = true,
            Input::Focus(pods) => self.roster.set_focus(pods),
            Input::Gone(pod) => {
                for id in self.roster.remove(&pod) {
                    self.wind_up(id).await;
                }
            }
            Input::Wanted(pod) => {
                self.roster.wanted.insert(pod.clone());
                self.roster.rerank(&pod);
                for id in self.roster.containers_of(&pod).to_vec() {
                    if let Some(entry) = self.roster.entries.get_mut(&id) {
                        (entry.was_tried, entry.last_read) = (false, None);
                    }
                }
                self.asked.push(pod);
            }
        }
    }

    /// A deleted pod's last lines are often the telling ones, so a read under way may finish.
    async fn wind_up(&mut self, id: Id) {
        let Some(entry) = self.roster.entries.get_mut(&id) else { return };
        entry.is_gone = true;
        if let Some(job) = &entry.job {
            job.signals.drain.cancel();
        } else if let Some(entry) = self.roster.entries.remove(&id) {
            self.shared.sink.recovered(&outcome::source_of(&entry)).await;
            self.shared.sink.recovered(&outcome::previous_source(&entry)).await;
            if let Some(notice) = entry.runs.farewell() {
                self.shared.sink.send(notice).await;
            }
        }
    }

    fn is_triage(&self) -> bool {
        matches!(self.shared.options.logs, LogScope::Triage)
    }

    fn chosen(&self) -> impl ExactSizeIterator<Item = Id> {
        self.roster.in_order().take(if self.is_triage() { TRIAGE_CONTAINERS } else { usize::MAX })
    }

    /// Gives out the follows by rank, and starts each read that is due.
    async fn assign(&mut self) {
        let (once, is_up) = (self.shared.options.once, self.shared.connection.is_up());
        let chosen: Vec<Id> = self.chosen().collect();
        let (mut slots, mut followed) = (Tally::default(), HashSet::new());
        let mut polled = 0;
        for id in chosen.iter().filter(|_| !once) {
            let entry = &self.roster.entries[id];
            let most_for_node = self.obstacles.follow_limit(&entry.node).min(FOLLOWS_PER_NODE);
            if !entry.runs.served.current.is_running {
            } else if slots.try_add(&entry.node, FOLLOWS, most_for_node) {
                followed.insert(*id);
            } else {
                polled += u32::from(!self.is_triage() || entry.tier.is_urgent());
            }
        }
        for id in self.following.difference(&followed) {
            let job = self.roster.entries.get(id).and_then(|entry| entry.job.as_ref());
            if let Some(job) = job.filter(|job| !job.signals.drain.is_cancelled()) {
                job.signals.stop.cancel();
            }
        }
        self.is_waiting = false;
        for id in chosen.into_iter().filter(|_| is_up) {
            let tier = self.roster.entries[&id].tier;
            // Until the list is whole, the pods that most need reading may be still to come.
            let is_early = !self.roster.is_listed && !tier.is_urgent();
            let is_late = once && self.has_tried_all && tier > Tier::Wanted;
            if !is_early && !is_late {
                let is_idle = self.is_triage() && !tier.is_urgent();
                let poll = if is_idle { IDLE_POLL } else { URGENT_POLL.max(POLL_SPACING * polled) };
                self.advance(id, (!followed.contains(&id)).then_some(poll)).await;
            }
        }
    }

    /// `poll` is the time between reads of a running container, or `None` to follow it.
    async fn advance(&mut self, id: Id, poll: Option<Duration>) {
        let (once, is_triage) = (self.shared.options.once, self.is_triage());
        let wants_history = self.roster.wants_history(self.roster.entries[&id].tier);
        let Some(entry) = self.roster.entries.get_mut(&id) else { return };
        if let Some(job) = entry.job.as_ref() {
            let owed = entry.runs.next_is_previous(wants_history) == Some(true);
            let is_other = entry.runs.log(true).is_some_and(|log| log.stream != job.run);
            match job.is_follow {
                true if owed && is_other => job.signals.stop.cancel(),
                true => entry.was_tried = true,
                false => {}
            }
            return;
        }
        if let Some(notice) = entry.runs.prune() {
            self.shared.sink.send(notice).await;
        }
        let Some(previous) = entry.runs.next_is_previous(wants_history) else {
            (entry.was_tried, entry.blocked_by) = (true, None);
            if is_triage && !once && !entry.tier.is_urgent() {
                self.roster.retire(id);
            }
            return;
        };
        let (Some(instance), Some(run)) =
            (entry.runs.served.instance(previous), entry.runs.log(previous))
        else {
            return;
        };
        let now = Instant::now();
        let next_poll = entry.last_read.zip(poll).map(|(last, poll)| last + poll);
        let blocker = self.obstacles.blocker(entry);
        let is_blocked = blocker.is_some();
        entry.blocked_by = blocker.or(entry.blocked_by.take());
        if is_blocked || entry.retry_at.max(next_poll.filter(|_| instance.is_running)) > Some(now) {
            entry.was_tried |= is_blocked;
            self.is_waiting = true;
            return;
        }
        let is_fresh = |appeared: Instant| !is_triage || appeared.elapsed().as_secs() < 60;
        let is_whole = run.appeared.is_some_and(is_fresh);
        // A plain read comes first, as only its end says that the backlog is in.
        let has_backlog =
            (run.progress == Progress::Unread && !is_whole) || entry.blocked_by.is_some();
        let is_follow = poll.is_none() && instance.is_running && !has_backlog;
        let has_room = match is_follow {
            true => self.follows.try_add(&entry.node, FOLLOWS, FOLLOWS_PER_NODE),
            false => self.reads.try_add(&entry.node, READS, READS_PER_NODE),
        };
        if !has_room {
            return;
        }
        let quiet_limit = spread(FIRST_QUIET_LIMIT * 2u32.pow(entry.quiet_spells.min(3)));
        let follow = is_follow.then_some(quiet_limit);
        if is_follow {
            entry.was_tried = true;
            self.following.insert(id);
        }
        if let Some(read) = self.plain_read(id, previous) {
            self.start(id, Read { follow, tail: read.tail.filter(|_| !is_whole), ..read });
        }
    }

    fn plain_read(&self, id: Id, previous: bool) -> Option<Read> {
        let (entry, options) = (self.roster.entries.get(&id)?, &self.shared.options);
        let (instance, run) = (entry.runs.served.instance(previous)?, entry.runs.log(previous)?);
        let may_go_deeper = self.is_triage() && options.tail == Tail::Recent && instance.is_running;
        Some(Read {
            pod: entry.runs.pod.clone(),
            pod_uid: entry.runs.pod_uid.clone(),
            container: entry.runs.container.clone(),
            instance: instance.clone(),
            neighbour: entry.runs.neighbour(run).map(|log| log.cursor.clone()),
            run: run.clone(),
            previous,
            follow: None,
            tail: options.tail_lines(),
            is_sample: false,
            deep_reads: may_go_deeper.then(|| self.deep_reads.clone()),
            is_sceptical: entry.failures < outcome::TRIES - 1,
            signals: Signals::default(),
        })
    }

    fn start(&mut self, id: Id, read: Read) {
        let Some(entry) = self.roster.entries.get_mut(&id) else { return };
        entry.job = Some(Job {
            signals: read.signals.clone(),
            is_follow: read.follow.is_some(),
            is_previous: read.previous,
            is_sample: read.is_sample,
            run: read.run.stream.clone(),
        });
        let shared = self.shared.clone();
        self.jobs.spawn(async move {
            let (run, end) = read.run(&shared).await;
            (id, run, end)
        });
    }

    async fn conclude(&mut self, id: Id, run: RunLog, end: End) {
        let Some(entry) = self.roster.entries.get_mut(&id) else { return };
        let Some(job) = entry.job.take() else { return };
        self.following.remove(&id);
        if job.is_follow { &mut self.follows } else { &mut self.reads }.remove(&entry.node);
        let follows_on_node = self.follows.by_node.get(&entry.node).copied().unwrap_or_default();
        if job.is_sample {
            // A sample that fails is no gap. Its container stays among those that were not read.
            self.sampler.note(id, matches!(end, End::Complete), run.looks_bad);
            entry.runs.update(run);
        } else {
            let outcome = outcome::Outcome { job, run, end, follows_on_node };
            outcome.settle(entry, &mut self.obstacles, &self.shared).await;
        }
        if entry.is_gone {
            self.wind_up(id).await;
        }
    }

    /// Answers the requests whose pods have been read.
    async fn answer(&mut self) {
        let sink = self.shared.sink.clone();
        let was_tried = |id: &Id| self.roster.entries[id].was_tried;
        let is_down = self.shared.connection.state.borrow().phase == Phase::Down;
        let is_served = |pod: &ObjectRef| {
            is_down || self.roster.is_listed && self.roster.containers_of(pod).iter().all(was_tried)
        };
        let answered: Vec<_> = self.asked.extract_if(.., |pod| is_served(pod)).collect();
        for pod in answered {
            self.roster.wanted.remove(&pod);
            self.roster.rerank(&pod);
            sink.send(Observation::Answered(Request::Logs(pod))).await;
        }
    }
}
