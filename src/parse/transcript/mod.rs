//! Text that may hold anything: a terminal session, a chat message, a table, a config file.
//!
//! A line stays in the text's own stream unless it is in some log or manifest. Tables and describe
//! text become objects and events as well.

mod attribute;
mod command;
mod facts;
mod folded;
mod k9s;
mod layout;
mod manifest;
mod minikube;
mod mishaps;
mod plain;
mod rejoin;
mod retries;
mod section;
mod sightings;
mod structure;
mod triage;

use std::collections::{BTreeMap, BTreeSet};

use attribute::{Entry, Speaker};
use command::Command;
use layout::{Layout, Part};
use minikube::Minikube;
use plain::PlainLog;
use section::Section;
use sightings::Sightings;
use structure::{Context, Output};
use triage::BATCH_BYTES;
pub use triage::suits;

use super::{
    buffer::{Buffer, Chunk},
    encoding,
    log::{
        Parts, Stern, TextFormat, Unwrapper,
        record::{Record, is_fence},
        versions::versions_in_log,
    },
    objects, secrets,
    sink::Sink,
    time::{Clock, Stamp, latest_past},
    windows,
};
use crate::model::{
    Line, Listing, LogBlock, Observation, Origin, SkipCause, Status, counted, without_colour,
};

pub fn read(buffer: &mut Buffer, sink: &mut Sink) {
    let format = TextFormat { clock: Clock::new(&sink.input.settings), reads_journal: true };
    let mut transcript = Transcript {
        unwrapper: Unwrapper::new(format, sink.input.namespace.clone().unwrap_or_default()),
        speaker: Speaker::default(),
        output: Output::default(),
        seen: Sightings::default(),
        listings: Vec::new(),
        minikube: Minikube::default(),
    };
    let has_rows = triage::begins_with_rows(buffer.peek_lines(LogBlock::TARGET_BYTES));
    let is_long = !sink.input.follow && triage::is_long(buffer);
    let size = if is_long { LogBlock::TARGET_BYTES } else { BATCH_BYTES };
    let mut plain = PlainLog::default();
    while !sink.stopped() {
        let batch = buffer.peek_lines(size);
        let is_plain = match is_long {
            true => {
                transcript.is_in_log()
                    && !triage::has_output(batch)
                    && !(has_rows && triage::begins_with_rows(batch))
            }
            false => transcript.is_idle() && triage::is_plain_log(batch),
        };
        let length = batch.len();
        if length == 0 {
            break;
        } else if is_plain {
            plain.take(transcript.log_origin(sink), length, buffer, sink);
        } else {
            transcript.read_next(length, buffer, sink);
        }
    }
    plain.finish(sink);
    sink.lines(sink.input.own_origin(), &transcript.unwrapper.finish());
    if buffer.failure.is_none() {
        transcript.listings.extend(transcript.output.listings(sink));
        transcript.output.all_pods().into_iter().for_each(|it| transcript.seen.note_replaced(it));
        transcript.seen.report(sink);
    }
    transcript.listings.into_iter().for_each(|listing| sink.send(Observation::Listed(listing)));
}

struct Transcript {
    unwrapper: Unwrapper,
    speaker: Speaker,
    output: Output,
    seen: Sightings,
    listings: Vec<Listing>,
    minikube: Minikube,
}

impl Transcript {
    fn is_idle(&self) -> bool {
        self.output.is_idle()
            && !self.speaker.is_between_markers()
            && !self.minikube.is_in_section()
    }

    /// No table, description or section is under way.
    fn is_in_log(&self) -> bool {
        (self.speaker.origin().is_some() || !self.output.is_open())
            && !self.minikube.is_in_section()
    }

    fn log_origin(&self, sink: &Sink) -> Origin {
        let mut origin = self.speaker.origin().cloned().unwrap_or_else(|| sink.input.own_origin());
        if let Origin::Container { pod, .. } = &mut origin {
            self.seen.complete(pod);
        }
        origin
    }

    /// Reads up to `length` bytes, and stops before whatever would be cut in two there.
    fn read_next(&mut self, length: usize, buffer: &mut Buffer, sink: &mut Sink) {
        let is_last = buffer.ended() && length == buffer.ahead().len();
        let start = triage::unfinished_start(&buffer.ahead()[..length]).filter(|_| !is_last);
        // A list may be of any size, so it is read an item at a time.
        if start == Some(0)
            && self.speaker.origin().is_none()
            && !self.output.command.has_heredoc
            && let Some(document) = objects::read_document(buffer, sink)
        {
            return self.output.note(document);
        }
        let chunk = match start.filter(|start| *start > 0) {
            Some(start) => Some(buffer.take(start)),
            None => buffer.take_lines(length),
        };
        chunk.into_iter().for_each(|chunk| self.read_batch(&chunk, sink));
    }

    fn read_batch(&mut self, chunk: &Chunk, sink: &mut Sink) {
        let mut layout = Layout::default();
        let records = self.minikube.sort(clean_records(chunk), &mut layout, sink);
        let records = k9s::unframe(records, &mut layout, sink);
        let mut records =
            rejoin::rejoin(windows::take_printed_events(records, sink), &layout.unbroken);
        secrets::hide(&mut records);
        let records = windows::take_events(records, sink);
        let clock = &mut self.unwrapper.format.clock;
        let stamps = records.iter().filter_map(|record| {
            Parts::of(&record.text).stamp.or_else(|| stated_time(&record.text))
        });
        let stamps = stamps.chain(self.minikube.started.take());
        let dated = stamps.filter(|it| it.year.is_some()).filter_map(|it| clock.resolve(it));
        if let Some(dated) = latest_past(dated.map(|moment| moment.time)) {
            clock.take_year_from(dated);
        }
        let mut sections = self.sections(&records, &layout);
        retries::mark(&mut sections);
        let mut clock = self.unwrapper.format.clock.clone();
        let entries = sections.iter().flat_map(|section| &section.entries);
        let stated =
            |line: &Line| Some(self.unwrapper.format.clock.resolve(stated_time(&line.text)?)?.time);
        clock.count_ages_from(entries.filter_map(|it| it.line.time.or_else(|| stated(&it.line))));
        let pods = self.minikube.take_pods(&clock);
        let (has_ages, manifest_lines) = (&mut !pods.is_empty(), &mut BTreeSet::new());
        pods.into_iter().for_each(|pod| self.seen.add(pod));
        for section in &sections {
            if let Some(command) = &section.command {
                self.listings.extend(self.output.listings(sink));
                self.output.all_pods().into_iter().for_each(|it| self.seen.note_replaced(it));
                self.output = Output::new(command.clone());
            }
            let entries = section.entries.iter().skip(usize::from(section.command.is_some()));
            let own: Vec<&Line> =
                entries.filter(|entry| entry.origin.is_none()).map(|entry| &entry.line).collect();
            facts::read(&own, &self.output.command, &clock, sink);
            let of_node =
                section.entries.iter().filter(|it| matches!(it.origin, Some(Origin::Node { .. })));
            versions_in_log(of_node.map(|entry| entry.line.clone()), sink);
            let seen = &mut self.seen;
            self.output
                .read(&own, &mut Context { clock: &clock, seen, sink, has_ages, manifest_lines });
        }
        if *has_ages {
            sink.send(Observation::Status(Status::Clock(clock.reference())));
        }
        self.seen.report(sink);
        let mut streams = BTreeMap::<Origin, Vec<Line>>::new();
        let left_out = manifest_lines;
        let mishaps = mishaps::lines(&sections);
        if let Some(first) = mishaps.first().filter(|_| !sink.input.settings.verbatim) {
            let count = counted(mishaps.len(), "error");
            let reason =
                format!("{count} of the shell in which the commands were typed, from line {first}");
            sink.skipped(SkipCause::Irrelevant, reason);
        }
        left_out.extend(mishaps);
        for Section { command, entries } in sections {
            let workload = entries.iter().find_map(|entry| entry.workload.as_ref());
            let pod = workload.and_then(|workload| self.seen.only_pod_of(workload));
            let of_pod = command.zip(pod).and_then(|(it, pod)| attribute::origin_of(&it, pod));
            for Entry { mut line, origin, workload } in entries {
                if left_out.contains(&line.number) && !sink.input.settings.verbatim {
                    continue;
                }
                let mut origin = origin.or_else(|| workload.and(of_pod.clone()));
                if let Some(Origin::Container { pod, .. }) = &mut origin {
                    self.seen.complete(pod);
                    line.is_resolved = self.seen.fixed_at(pod) > Some(line.number);
                }
                let origin = origin.unwrap_or_else(|| sink.input.own_origin());
                streams.entry(origin).or_default().push(line);
            }
        }
        streams.into_iter().for_each(|(origin, lines)| sink.lines(origin, &lines));
    }

    fn sections(&mut self, records: &[Record], layout: &Layout) -> Vec<Section> {
        let command = |record: &Record| match layout.parts.get(&record.number) {
            Some(Part::Heading(command)) => Some(command.clone()),
            Some(Part::Log(_)) => None,
            None => Command::parse(&record.text),
        };
        let commands: Vec<_> = records.iter().map(command).collect();
        let mut sections = vec![Section { command: None, entries: Vec::new() }];
        for (index, (record, command)) in records.iter().zip(&commands).enumerate() {
            if let Some(command) = command.as_ref().filter(|_| !self.speaker.is_between_markers()) {
                self.speaker = Speaker::after(command);
                self.unwrapper.namespace = command.namespace.clone().unwrap_or_default();
                self.unwrapper.stern = stern_layout(&records[index + 1..], &commands[index + 1..]);
                let line = self.unwrapper.format.line(&record.text, record.number);
                let entries = vec![Entry::new(line, None)];
                sections.push(Section { command: Some(command.clone()), entries });
                continue;
            }
            if let Some(Part::Log(origin)) = layout.parts.get(&record.number)
                && let Some(section) = sections.last_mut()
            {
                let mut line = self.unwrapper.format.line(&record.text, record.number);
                if matches!(origin, Origin::Container { .. }) {
                    (line.host, line.unit) = (None, None);
                }
                section.entries.push(Entry::new(line, Some(origin.clone())));
                continue;
            }
            if index == 0 && self.unwrapper.stern.is_none() {
                self.unwrapper.stern = stern_layout(records, &commands);
            }
            if let Some((origin, line)) = self.unwrapper.push(record.text.as_bytes(), record.number)
                && let Some(section) = sections.last_mut()
            {
                let mut entry = Entry::new(line, origin);
                self.speaker.claim(&mut entry);
                section.entries.push(entry);
            }
        }
        sections
    }
}

fn stern_layout(records: &[Record], commands: &[Option<Command>]) -> Option<Stern> {
    let output = records.iter().zip(commands).take_while(|(_, command)| command.is_none());
    Stern::detect(output.map(|(record, _)| record.text.as_str()).filter(|text| !is_fence(text)))
}

/// The lines as UTF-8, without what only a terminal or a web page needed.
fn clean_records(chunk: &Chunk) -> Vec<Record> {
    let mut text = encoding::to_text(&chunk.bytes);
    if chunk.line_endings == 0 && text.contains('\r') {
        text = text.replace('\r', "\n").into();
    }
    let clean = |line: &str| {
        without_colour(line.trim_end_matches('\r').trim_start_matches('\u{feff}'))
            .replace('\u{a0}', " ")
    };
    text.lines()
        .zip(chunk.first_number..)
        .map(|(line, number)| Record { number, text: clean(line) })
        .collect()
}

/// A time in describe text, a manifest or `systemctl status` that can't be in the future.
fn stated_time(text: &str) -> Option<Stamp> {
    let (key, value) = text.split_once(':')?;
    let value = match key.trim().trim_start_matches("- ").trim_matches('"') {
        "Started" | "Finished" | "Start Time" | "RenewTime" | "CreationTimestamp" => value,
        "creationTimestamp" | "lastTransitionTime" | "lastHeartbeatTime" | "lastTimestamp"
        | "startedAt" | "finishedAt" | "renewTime" => value,
        "Active" => value.split_once(" since ")?.1,
        _ => return None,
    };
    Some(Stamp::leading(value.trim().trim_start_matches('"'))?.0)
}
