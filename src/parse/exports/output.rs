//! Sends an export's records on as logs, oldest first, and lists what was not understood.

use std::{collections::HashMap, io, sync::Arc};

use super::{
    record::Record,
    sort::{Entry, Sorter},
};
use crate::{
    model::{Line, LogBlock, Observation, Origin, SkipCause, Time, counted, without_colour},
    parse::{log::Parts, sink::Sink, time::Clock},
};

/// Where a reader puts what it finds.
pub trait Records {
    fn push(&mut self, record: Record, line: u64);
    /// Text that should have been a record.
    fn push_other(&mut self, text: &str, line: u64);
    fn stopped(&self) -> bool;
}

struct Log {
    origin: Origin,
    last_time: Option<Time>,
    lines_sent: u64,
}

/// How often something was wrong, and where first.
#[derive(Default)]
struct Faults {
    count: usize,
    first: Option<String>,
}

impl Faults {
    fn note(&mut self, place: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(place);
    }
}

pub struct Output<'a, 'b> {
    pub sink: &'a mut Sink<'b>,
    clock: Clock,
    logs: Vec<Log>,
    indexes: HashMap<Origin, usize>,
    sorter: Sorter,
    count: i64,
    others: Faults,
    bad_times: Faults,
    bad_names: Faults,
    failure: Option<io::Error>,
}

impl<'a, 'b> Output<'a, 'b> {
    pub fn new(sink: &'a mut Sink<'b>) -> Self {
        Self {
            clock: Clock::new(&sink.input.settings),
            sink,
            logs: Vec::new(),
            indexes: HashMap::new(),
            sorter: Sorter::default(),
            count: 0,
            others: Faults::default(),
            bad_times: Faults::default(),
            bad_names: Faults::default(),
            failure: None,
        }
    }

    /// Sends what has been gathered so far.
    pub fn flush(&mut self) {
        let (mut lines, mut bytes, mut log) = (Vec::new(), 0, 0);
        for entry in self.sorter.take_all() {
            let Some(entry) = entry.map_err(|error| self.failure = Some(error)).ok() else { break };
            if entry.log != log || bytes >= LogBlock::TARGET_BYTES / 2 {
                self.send(log, &mut lines);
                (bytes, log) = (0, entry.log);
            }
            if self.sink.stopped() {
                return;
            }
            bytes += entry.text.len() + 64;
            self.split(&entry, &mut lines);
        }
        self.send(log, &mut lines);
    }

    /// Lines are numbered within their log, because a whole export may be one line of its file.
    fn split(&mut self, entry: &Entry, lines: &mut Vec<Line>) {
        let log = &mut self.logs[entry.log];
        for text in entry.text.trim_end_matches(['\r', '\n']).split('\n') {
            let text = text.trim_end_matches('\r');
            let text = match self.sink.input.settings.verbatim {
                true => text.to_owned(),
                // A web page puts in no-break spaces.
                false => without_colour(text).replace('\u{a0}', " "),
            };
            log.lines_sent += 1;
            lines.push(Line {
                number: log.lines_sent,
                time: entry.place.filter(|_| entry.is_dated),
                time_guessed: entry.time_guessed,
                text,
                host: entry.node.clone(),
                unit: match &log.origin {
                    Origin::Node { unit, .. } => unit.clone(),
                    _ => None,
                },
                level: entry.level,
                ..Line::default()
            });
        }
    }

    fn send(&mut self, log: usize, lines: &mut Vec<Line>) {
        if !lines.is_empty() {
            self.sink.lines(self.logs[log].origin.clone(), lines);
            lines.clear();
        }
    }

    pub fn finish(mut self) {
        self.flush();
        if let Faults { count, first: Some(first) } = self.others {
            let reason = format!(
                "{} that no log store wrote went in as plain text, first at {first}",
                counted(count, "item")
            );
            self.sink.skipped(SkipCause::ReadAsText, reason);
        }
        if let Faults { count, first: Some(first) } = self.bad_times {
            let reason = format!(
                "the time of {} was not understood, first {first}; export times as ISO 8601",
                counted(count, "record")
            );
            self.sink.skipped(SkipCause::ReadAsText, reason);
        }
        if let Faults { count, first: Some(first) } = self.bad_names {
            let reason = format!(
                "the pod or namespace of {} is no Kubernetes name and was left out, first {first}",
                counted(count, "record")
            );
            self.sink.skipped(SkipCause::ReadAsText, reason);
        }
        if let Some(error) = self.failure {
            let reason = format!(
                "it cannot be sorted in the temporary folder ({error}); set TMPDIR to one with room"
            );
            self.sink.skipped(SkipCause::Failed, reason);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl Records for Output<'_, '_> {
    fn push(&mut self, record: Record, line: u64) {
        self.count += 1;
        if let Some(event) = record.event {
            return self.sink.send(Observation::Event(Arc::new(*event)));
        }
        // A collector that was set up without a parser leaves the runtime's prefix in the message.
        let parts = Parts::of(&record.text);
        let moment = record.time.or(parts.stamp).and_then(|stamp| self.clock.resolve(stamp));
        if let Some(time) = record.bad_time {
            self.bad_times.note(|| format!("{time:.60} at line {line}"));
        }
        if let Some(name) = record.source.bad_name() {
            self.bad_names.note(|| format!("\"{name:.60}\" at line {line}"));
        }
        let (origin, node) = record.source.place(self.sink.input);
        let index = *self.indexes.entry(origin).or_insert_with_key(|origin| {
            self.logs.push(Log { origin: origin.clone(), last_time: None, lines_sent: 0 });
            self.logs.len() - 1
        });
        let log = &mut self.logs[index];
        log.last_time = moment.map(|moment| moment.time).or(log.last_time);
        let entry = Entry {
            log: index,
            place: log.last_time,
            position: self.count,
            is_dated: moment.is_some(),
            time_guessed: moment.is_some_and(|moment| moment.guessed),
            level: record.level,
            node,
            text: parts.text.to_owned(),
        };
        if let Err(error) = self.sorter.push(entry) {
            self.failure = Some(error);
        }
    }

    fn push_other(&mut self, text: &str, line: u64) {
        // Empty rows and a chat's code fences hold nothing.
        if text.starts_with("```") || text.chars().all(|c| c.is_whitespace() || ",;\"".contains(c))
        {
            return;
        }
        self.others.note(|| format!("line {line}"));
        self.push(Record { text: text.to_owned(), ..Record::default() }, line);
    }

    fn stopped(&self) -> bool {
        self.sink.stopped() || self.failure.is_some()
    }
}

/// Counts the records at the start of a file, to tell whether it is an export.
#[derive(Default)]
pub struct Sample {
    pub records: usize,
    pub others: usize,
}

impl Sample {
    pub const SIZE: usize = 30;
}

impl Records for Sample {
    fn push(&mut self, _: Record, _: u64) {
        self.records += 1;
    }

    fn push_other(&mut self, _: &str, _: u64) {
        self.others += 1;
    }

    fn stopped(&self) -> bool {
        self.records > 0 || self.others >= Self::SIZE
    }
}
