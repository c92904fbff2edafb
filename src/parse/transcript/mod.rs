//! Text that may hold anything: a terminal session, a chat message, a table, a config file.
//!
//! Every line stays in the text's own stream unless it is some container's. Tables and describe
//! text become objects and events as well.

mod attribute;
mod command;
mod facts;
mod folded;
mod rejoin;
mod sightings;
mod structure;
mod triage;

use std::collections::BTreeMap;

use attribute::{Entry, Speaker};
use command::Command;
use sightings::Sightings;
use structure::{Context, Output};
use triage::BATCH_BYTES;
pub use triage::suits;

use super::{
    buffer::{Buffer, Chunk},
    encoding,
    log::{
        Log, Parts, Stern, TextFormat, Unwrapper,
        record::{Record, is_fence},
    },
    secrets,
    sink::Sink,
    time::{Clock, Stamp, latest_past},
    windows,
};
use crate::model::{Line, Listing, LogBlock, Observation, Origin, Status, without_colour};

/// A command's line and its output. The first of a batch has no command: it goes on from before.
struct Section {
    command: Option<Command>,
    entries: Vec<Entry>,
}

pub fn read(buffer: &mut Buffer, sink: &mut Sink) {
    let format = TextFormat { clock: Clock::new(&sink.input.settings), reads_journal: true };
    let mut transcript = Transcript {
        unwrapper: Unwrapper::new(format, sink.input.namespace.clone().unwrap_or_default()),
        speaker: Speaker::default(),
        output: Output::default(),
        seen: Sightings::default(),
        listings: Vec::new(),
    };
    let mut log = Log::new(sink.input.own_origin(), sink);
    while !sink.stopped() {
        let batch = buffer.peek_lines(BATCH_BYTES);
        if transcript.output.is_idle()
            && !transcript.speaker.is_between_markers()
            && triage::is_plain_log(batch)
        {
            let mut left = batch.len();
            while left > 0
                && let Some(chunk) = buffer.take_lines(left.min(LogBlock::TARGET_BYTES))
            {
                left = left.saturating_sub(chunk.bytes.len());
                log.push(chunk, sink);
            }
        } else if let Some(chunk) = buffer.take_lines(BATCH_BYTES) {
            transcript.read_batch(&chunk, sink);
        } else {
            break;
        }
    }
    log.finish(sink);
    sink.lines(sink.input.own_origin(), &transcript.unwrapper.finish());
    if buffer.failure.is_none() {
        transcript.listings.extend(transcript.output.listings(sink));
    }
    transcript.listings.into_iter().for_each(|listing| sink.send(Observation::Listed(listing)));
}

struct Transcript {
    unwrapper: Unwrapper,
    speaker: Speaker,
    output: Output,
    seen: Sightings,
    listings: Vec<Listing>,
}

impl Transcript {
    fn read_batch(&mut self, chunk: &Chunk, sink: &mut Sink) {
        let mut records = rejoin::rejoin(windows::take_printed_events(clean_records(chunk), sink));
        secrets::hide(&mut records);
        let records = windows::take_events(records, sink);
        let clock = &mut self.unwrapper.format.clock;
        let stamps = records.iter().filter_map(|record| {
            Parts::of(&record.text).stamp.or_else(|| stated_time(&record.text))
        });
        let dated = stamps.filter(|it| it.year.is_some()).filter_map(|it| clock.resolve(it));
        if let Some(dated) = latest_past(dated.map(|moment| moment.time)) {
            clock.take_year_from(dated);
        }
        let sections = self.sections(&records);
        let mut clock = self.unwrapper.format.clock.clone();
        let entries = sections.iter().flat_map(|section| &section.entries);
        let stated =
            |line: &Line| Some(self.unwrapper.format.clock.resolve(stated_time(&line.text)?)?.time);
        clock.count_ages_from(entries.filter_map(|it| it.line.time.or_else(|| stated(&it.line))));
        let has_ages = &mut false;
        for section in &sections {
            if let Some(command) = &section.command {
                self.listings.extend(self.output.listings(sink));
                self.output = Output::new(command.clone());
            }
            let entries = section.entries.iter().skip(usize::from(section.command.is_some()));
            let own: Vec<&Line> =
                entries.filter(|entry| entry.origin.is_none()).map(|entry| &entry.line).collect();
            facts::read(&own, &self.output.command, &clock, sink);
            self.output
                .read(&own, &mut Context { clock: &clock, seen: &mut self.seen, sink, has_ages });
        }
        if *has_ages {
            sink.send(Observation::Status(Status::Clock(clock.reference())));
        }
        self.seen.report(sink);
        let mut streams = BTreeMap::<Origin, Vec<Line>>::new();
        for Entry { line, mut origin } in sections.into_iter().flat_map(|section| section.entries) {
            if let Some(Origin::Container { pod, .. }) = &mut origin {
                self.seen.complete(pod);
            }
            streams
                .entry(origin.unwrap_or_else(|| sink.input.own_origin()))
                .or_default()
                .push(line);
        }
        streams.into_iter().for_each(|(origin, lines)| sink.lines(origin, &lines));
    }

    fn sections(&mut self, records: &[Record]) -> Vec<Section> {
        let commands: Vec<_> = records.iter().map(|record| Command::parse(&record.text)).collect();
        let mut sections = vec![Section { command: None, entries: Vec::new() }];
        for (index, (record, command)) in records.iter().zip(&commands).enumerate() {
            if let Some(command) = command.as_ref().filter(|_| !self.speaker.is_between_markers()) {
                self.speaker = Speaker::after(command);
                self.unwrapper.namespace = command.namespace.clone().unwrap_or_default();
                self.unwrapper.stern = stern_layout(&records[index + 1..], &commands[index + 1..]);
                let line = self.unwrapper.format.line(&record.text, record.number);
                let entries = vec![Entry { line, origin: None }];
                sections.push(Section { command: Some(command.clone()), entries });
                continue;
            }
            if index == 0 && self.unwrapper.stern.is_none() {
                self.unwrapper.stern = stern_layout(records, &commands);
            }
            if let Some((origin, line)) = self.unwrapper.push(record.text.as_bytes(), record.number)
                && let Some(section) = sections.last_mut()
            {
                let mut entry = Entry { line, origin };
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
