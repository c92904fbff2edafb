//! Reads the ends of the logs beyond the cap, one after another.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use tokio::time::Instant;

use super::{IDLE_POLL, READS, READS_PER_NODE, Reader, TRIAGE_CONTAINERS, read::Read, roster::Id};
use crate::source::cluster::{Options, USUAL_PATIENCE};

/// A console reads so many logs at each turn, which keeps it idle in between.
const LOGS_IN_A_TURN: usize = 10;
const TURN: Duration = Duration::from_secs(5);
/// So many logs that looked bad are read again as often as a polled one, until they look well.
const MOST_WATCHED: usize = 20;
/// The other reads come first, and keep the rest of the room.
const MOST_AT_ONCE: usize = READS * 2 / 3;
/// For `--since`, which sets no tail.
const USUAL_TAIL: u64 = 500;

/// How long a console takes to get round that many containers.
pub fn round(containers: usize) -> Duration {
    (TURN * containers.div_ceil(LOGS_IN_A_TURN) as u32).max(IDLE_POLL)
}

pub struct Sampler {
    /// When a scan stops sampling, so that its other reads end in time. `None` in a console.
    deadline: Option<Instant>,
    /// Those that have yet to have their turn in this round, the most deserving first.
    round: VecDeque<Id>,
    next_round: Option<Instant>,
    /// Those whose turn has come.
    due: VecDeque<Id>,
    next_turn: Instant,
    under_way: usize,
    read: usize,
    watched: HashSet<Id>,
    next_watch: Instant,
    is_needed: bool,
}

impl Sampler {
    pub fn new(options: &Options) -> Self {
        let now = Instant::now();
        Self {
            deadline: options.once.then(|| now + options.patience.unwrap_or(USUAL_PATIENCE) / 2),
            round: VecDeque::new(),
            next_round: Some(now),
            due: VecDeque::new(),
            next_turn: now + TURN,
            under_way: 0,
            read: 0,
            watched: HashSet::new(),
            next_watch: now,
            is_needed: false,
        }
    }

    /// When the reader must look again, if nothing else wakes it.
    pub fn next_turn(&self) -> Option<Instant> {
        Some(self.deadline.unwrap_or(self.next_turn)).filter(|_| self.is_needed)
    }

    pub fn holds_up_scan(&self) -> bool {
        self.deadline.is_some() && self.is_needed
    }

    pub fn read_in_scan(&self) -> usize {
        self.deadline.map_or(0, |_| self.read)
    }

    pub fn note(&mut self, id: Id, was_read: bool, looks_bad: bool) {
        self.under_way -= 1;
        self.read += usize::from(was_read);
        if looks_bad && self.watched.len() < MOST_WATCHED {
            self.watched.insert(id);
        }
    }

    /// Moves on to those that are due now. A scan has one round, all of which is due at once.
    fn advance(&mut self, now: Instant, beyond_cap: impl Iterator<Item = Id>) {
        if self.round.is_empty() && self.next_round.is_some_and(|at| at <= now) {
            self.round.extend(beyond_cap);
            self.next_round = self.deadline.is_none().then(|| now + IDLE_POLL);
        }
        if self.deadline.is_some() {
            self.due.append(&mut self.round);
        } else if self.next_turn <= now {
            self.next_turn = now + TURN;
            if self.next_watch <= now {
                self.next_watch = now + IDLE_POLL;
                self.due.extend(self.watched.drain());
            }
            let room = if self.due.len() > MOST_WATCHED { 0 } else { LOGS_IN_A_TURN };
            self.due.extend(self.round.drain(..room.min(self.round.len())));
        }
    }
}

impl Reader {
    pub(super) fn sample(&mut self) {
        let now = Instant::now();
        let is_over_cap = self.is_triage() && self.roster.in_order().len() > TRIAGE_CONTAINERS;
        let is_in_time = self.sampler.deadline.is_none_or(|deadline| now < deadline);
        self.sampler.is_needed =
            is_over_cap && is_in_time && self.roster.is_listed && self.shared.connection.is_up();
        if !self.sampler.is_needed {
            return;
        }
        self.sampler.advance(now, self.roster.in_order().skip(TRIAGE_CONTAINERS));
        let mut on_busy_nodes = Vec::new();
        while self.reads.all < MOST_AT_ONCE && on_busy_nodes.len() < TRIAGE_CONTAINERS {
            let Some(id) = self.sampler.due.pop_front() else { break };
            let Some(entry) = self.roster.entries.get_mut(&id) else { continue };
            let is_free = entry.job.is_none() && !entry.tier.is_urgent() && !entry.is_gone;
            if !is_free || self.obstacles.blocker(entry).is_some() {
                continue;
            }
            let node = entry.node.clone();
            let Some(read) = self.plain_read(id, false) else { continue };
            if self.reads.try_add(&node, MOST_AT_ONCE, READS_PER_NODE / 2) {
                self.sampler.under_way += 1;
                self.start(
                    id,
                    Read { is_sample: true, tail: read.tail.or(Some(USUAL_TAIL)), ..read },
                );
            } else {
                on_busy_nodes.push(id);
            }
        }
        let sampler = &mut self.sampler;
        on_busy_nodes.into_iter().rev().for_each(|id| sampler.due.push_front(id));
        sampler.is_needed = sampler.deadline.is_none() || sampler.under_way + sampler.due.len() > 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_console_gets_round_every_log_and_comes_back_sooner_to_a_bad_one() {
        let (mut sampler, mut reads) = (Sampler::new(&Options::default()), [0; 200]);
        let start = sampler.next_turn;
        for turn in 0..round(reads.len()).as_secs() / TURN.as_secs() {
            sampler.advance(start + TURN * turn as u32, 0..200);
            assert!(sampler.due.len() <= LOGS_IN_A_TURN + 1);
            while let Some(id) = sampler.due.pop_front() {
                reads[id as usize] += 1;
                sampler.under_way += 1;
                sampler.note(id, true, id == 7);
            }
        }
        assert_eq!(reads[7], 4);
        assert_eq!(reads.iter().filter(|&&count| count == 1).count(), 199);
    }
}
