//! Takes observations into the timeline, matching every line on the way.

use std::{collections::BTreeMap, sync::Arc};

use rayon::prelude::*;

use super::{SourceStatus, pace::Change, undated::Neighbours};
use crate::{
    model::*,
    signature::{BlockMatch, Catalogue, Speaker},
    timeline::{Activity, EVENT_LIFETIME, History, Hit, Logs, Mark, Pulses, Tallies, Threshold},
};

/// How many changes of objects and events a live source can be rewound through.
const LIVE_HISTORY: usize = 6_000;
/// How far to look from each end of a block for a line with a time.
const LINES_TRIED_FOR_TIME: usize = 20;

pub(super) struct Intake {
    pub catalogue: Arc<Catalogue>,
    pub logs: Logs,
    pub history: History,
    pub tallies: Tallies,
    /// `None` for a bundle, which is diagnosed once it has been read.
    pulses: Option<Pulses>,
    pub activity: Activity,
    pub status: SourceStatus,
    pub skipped: BTreeMap<String, Skipped>,
    /// The time of the latest warning event that was forgotten to make room.
    forgotten_warning: Option<Time>,
    pub lines: u64,
    /// The latest time that anything was seen to happen.
    pub latest: LatestTime,
}

impl Intake {
    pub fn new(catalogue: Arc<Catalogue>, logs: Logs, is_live: bool) -> Self {
        Self {
            catalogue,
            logs,
            history: History::new(is_live.then_some(LIVE_HISTORY)),
            tallies: Tallies::default(),
            pulses: is_live.then(Pulses::default),
            activity: Activity::default(),
            status: SourceStatus::default(),
            skipped: BTreeMap::new(),
            forgotten_warning: None,
            lines: 0,
            latest: LatestTime::default(),
        }
    }

    /// Takes them in order, and says what the most demanding of them calls for.
    pub fn take_all(&mut self, observations: impl Iterator<Item = Observation>) -> Change {
        let (mut change, mut blocks) = (Change::Slight, Vec::new());
        for observation in observations {
            match observation {
                Observation::Log(block) => blocks.push(block),
                other => {
                    // Progress comes between all the blocks of a large file, and has no bearing on them.
                    if !matches!(other, Observation::Status(Status::Progress { .. })) {
                        change = change.max(self.take_blocks(std::mem::take(&mut blocks)));
                    }
                    change = change.max(self.take(other));
                }
            }
        }
        change.max(self.take_blocks(blocks))
    }

    fn take(&mut self, observation: Observation) -> Change {
        match observation {
            Observation::Log(block) => return self.take_blocks(vec![block]),
            Observation::LogRead { stream, at } => {
                self.logs.note_read(&stream, at);
                return Change::Slight;
            }
            Observation::Status(status) => return self.take_status(status),
            Observation::Skipped(skipped) => self.skip(skipped),
            Observation::Recovered { source } => {
                self.skipped.remove(&source);
                return Change::Telling;
            }
            Observation::Answered(_) => {}
            observation => return self.take_state(observation),
        }
        Change::Shown
    }

    /// A gap for as long as the API server would still have those events.
    pub fn forgotten_events(&self, now: Time) -> Option<Skipped> {
        self.forgotten_warning.filter(|&time| now.duration_since(time) < EVENT_LIFETIME)?;
        let reason = "there are more warnings in an hour than klaxon keeps";
        Some(Skipped::new("older events", SkipCause::Limit, reason))
    }

    /// A file can be skipped twice, and a harmless reason must not hide a gap.
    fn skip(&mut self, skipped: Skipped) {
        if skipped.is_gap() || !self.skipped.get(&skipped.source).is_some_and(Skipped::is_gap) {
            self.skipped.insert(skipped.source.clone(), skipped);
        }
    }

    fn take_state(&mut self, observation: Observation) -> Change {
        if let Observation::Listed(listing) = &observation {
            let was_denied = self.status.denied.remove(&listing.kind);
            // Custom kinds are listed five times a second.
            if !was_denied && self.history.current().has_listing(listing) {
                return Change::Slight;
            }
        }
        let (time, change) = match &observation {
            // Leases are renewed every few seconds, and only their going stale is news.
            Observation::Object { object, at } if object.id.kind == Kind::Lease => {
                (*at, Change::Slight)
            }
            Observation::Object { at, .. } | Observation::Gone { at, .. } => (*at, Change::Telling),
            Observation::Event(event) => (event.last, Change::Telling),
            _ => (None, Change::Telling),
        };
        match &observation {
            Observation::Object { object, at: None } => self.latest.note_object(object),
            _ => self.latest.note(time),
        }
        match (&observation, time) {
            (Observation::Event(_), Some(time)) => self.activity.add(time, 1),
            (
                Observation::Object { at: Some(at), .. } | Observation::Gone { at: Some(at), .. },
                _,
            ) => self.activity.add(*at, 0),
            _ => {}
        }
        let forgotten = self.history.record(observation);
        self.forgotten_warning = self.forgotten_warning.max(forgotten.warning);
        for pod in forgotten.pods {
            let streams = self.logs.forget(&pod.object.id, &pod.object.meta.uid);
            for stream in &streams {
                self.tallies.forget(stream);
                self.pulses.iter_mut().for_each(|pulses| pulses.forget(stream));
            }
        }
        change
    }

    fn take_status(&mut self, status: Status) -> Change {
        match status {
            Status::Reading { followed, containers } => {
                self.status.reading = Some((followed, containers))
            }
            Status::Progress { done, total } => self.status.progress = Some((done, total)),
            Status::Denied(kind) => drop(self.status.denied.insert(kind)),
            Status::Namespace(namespace) => self.status.namespace = namespace,
            Status::Clock(time) => {
                self.latest.note(Some(time));
                return Change::Telling;
            }
            Status::Link(link) => {
                self.status.link = link;
                return Change::Telling;
            }
            Status::CaughtUp => {
                (self.status.caught_up, self.status.progress) = (true, None);
                self.history.limit_events();
                return Change::Telling;
            }
        }
        Change::Shown
    }

    /// Matching is most of the cost of a large file, so a long run of blocks is shared between the cores.
    fn take_blocks(&mut self, blocks: Vec<LogBlock>) -> Change {
        let (catalogue, state) = (self.catalogue.clone(), self.history.current());
        let is_long = blocks.iter().map(|block| block.bytes.len()).sum::<usize>()
            > 2 * LogBlock::TARGET_BYTES;
        let matches = |block: &LogBlock| {
            let pod = block.stream.pod().and_then(|id| state.last_known(id)?.pod());
            catalogue.match_block(block, &Speaker::of_stream(&block.stream, pod))
        };
        let found: Vec<_> = if is_long {
            blocks.par_iter().map(matches).collect()
        } else {
            blocks.iter().map(matches).collect()
        };
        blocks
            .iter()
            .zip(found)
            .map(|(block, found)| self.take_block(block, found))
            .max()
            .unwrap_or(Change::Slight)
    }

    fn take_block(&mut self, block: &LogBlock, mut found: Vec<BlockMatch>) -> Change {
        let stream = &block.stream;
        let pod = stream.pod().and_then(|id| self.history.current().last_known(id));
        let mut neighbours =
            Neighbours::new(block, pod.and_then(|pod| RunTimes::of(&stream.origin, pod)));
        found.iter_mut().for_each(|found| neighbours.date(&mut found.line, found.index));
        let (start, mut marks) = (self.logs.end(stream), Vec::new());
        for found in &found {
            let position = start + u64::from(found.index);
            found
                .clears
                .iter()
                .for_each(|signature| self.tallies.clear(stream, &signature.id, &found.line));
            for matched in &found.matches {
                let (signature, rule) = (matched.signature, &matched.signature.rules[matched.rule]);
                let threshold = Threshold { count: rule.count, within: rule.within };
                let range = matched.range.clone();
                self.tallies.hit(
                    stream,
                    Hit {
                        signature: &signature.id,
                        rule: matched.rule,
                        threshold,
                        line: &found.line,
                        position,
                        range,
                    },
                );
            }
            let severity = found.matches.iter().map(|matched| matched.signature.severity).max();
            marks.extend(severity.map(|severity| Mark { position, severity }));
            found
                .line
                .time
                .into_iter()
                .for_each(|time| self.note_line(time, found.line.time_guessed));
        }

        let ends = times(block);
        ends.into_iter().flatten().for_each(|(time, is_guessed)| self.note_line(time, is_guessed));
        let times = ends.map(|[(first, _), (last, _)]| (first, last));
        if let Some((first, last)) = times {
            let half = u64::from(block.line_count / 2);
            self.activity.add(first, half);
            self.activity.add(last, u64::from(block.line_count) - half);
        }
        self.lines += u64::from(block.line_count);
        if let Err(error) = self.logs.append(block, times, &marks) {
            let reason = format!(
                "lines were matched but could not be kept for reading: {error}; free space or set TMPDIR"
            );
            self.skip(Skipped::new("the spool", SkipCause::Failed, reason));
        }
        let is_from_failing_pod = stream
            .pod()
            .and_then(|id| self.history.current().get(id)?.pod_health())
            .is_none_or(|it| it < Health::Healthy);
        let is_turning = self.pulses.as_mut().is_some_and(|pulses| pulses.is_turning(block));
        match () {
            _ if !found.is_empty() || is_from_failing_pod => Change::Telling,
            _ if is_turning => Change::Gradual,
            _ => Change::Shown,
        }
    }

    fn note_line(&mut self, time: Time, is_guessed: bool) {
        match self.status.caught_up {
            // A line that is written while klaxon watches is as late as it says.
            true => self.latest.note(Some(time)),
            false => self.latest.note_line(time, is_guessed),
        }
    }
}

/// The earliest and the latest time near a block's two ends, and whether each was guessed.
fn times(block: &LogBlock) -> Option<[(Time, bool); 2]> {
    let time = |record| {
        let line = block.decode_start(record, 0);
        Some((line.time?, line.time_guessed))
    };
    let first = block.records().take(LINES_TRIED_FOR_TIME).find_map(time);
    let last = block.records().rev().take(LINES_TRIED_FOR_TIME).find_map(time);
    let (first, last) = match (first, last) {
        (Some(first), Some(last)) => (first, last),
        // Prose around a pasted log has no times, and such blocks are small.
        _ if block.bytes.len() < LogBlock::TARGET_BYTES / 2 => {
            (block.records().find_map(time)?, block.records().rev().find_map(time)?)
        }
        _ => first.or(last).map(|time| (time, time))?,
    };
    Some([first.min(last), first.max(last)])
}
