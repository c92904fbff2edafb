//! Hands one log or one file of objects to the content parsers, with all that its place tells.

use std::{
    io::{self, BufReader, Read},
    sync::Arc,
};

use super::{
    Flow, insights_events,
    layout::Role,
    member::{Label, Member, Reader},
    packing::peel,
    plan::Known,
    rotation::Rotation,
    sink::Sink,
    site::Site,
    syslog::is_syslog,
    two_runs::CurrentRun,
};
use crate::{
    model::{FileSpan, Kind, LogBlock, Observation, Origin, Run, RunTimes, SkipCause, one_line},
    parse,
    source::panic_if_asked,
};

/// File extensions.
const TEXT_OR_PACKED: &[&str] = &[
    "log", "txt", "json", "jsonl", "yaml", "yml", "evtx", "klaxon", "tar", "tgz", "zip", "gz",
    "zst", "xz", "bz2", "7z", "br", "lz4", "lzma", "snappy", "sz",
];

const READ_AS_TEXT: &str = "no Kubernetes objects found; read as plain lines";

#[derive(Clone)]
pub struct Job {
    pub label: Label,
    pub role: Role,
    pub site: Site,
    /// Oldest first. There are none for bytes that are only passing.
    pub parts: Vec<Member>,
}

impl Job {
    pub fn settings(&self, sink: &Sink) -> parse::Settings {
        let (options, label) = (&sink.options, &self.label);
        let settings = parse::Settings {
            timezone: options.timezone.clone().or_else(|| self.site.zone.clone()),
            encoding: options.encoding,
            verbatim: options.verbatim,
            drops_originals: options.drops_originals,
            original_bytes: Arc::clone(&sink.original_bytes),
            ..parse::Settings::default()
        };
        if label.is_live {
            return settings;
        }
        parse::Settings {
            reference: self.site.collected.or(label.modified),
            reference_is_exact: self.site.collected.is_some(),
            latest: sink.latest.clone(),
            run_started: self.run(sink).and_then(|run| run.started),
            ..settings
        }
    }

    fn run(&self, sink: &Sink) -> Option<RunTimes> {
        let Role::Container(origin @ Origin::Container { pod, .. }) = &self.role else {
            return None;
        };
        RunTimes::of(origin, sink.seen().get(pod)?)
    }

    pub fn input(&self, sink: &Sink) -> parse::Input {
        let (options, label) = (&sink.options, &self.label);
        let node = self.site.node.clone().or_else(|| options.node.clone());
        let of_node = |unit| Some(Origin::Node { node: node.clone(), unit });
        let mut input = parse::Input {
            node: node.clone(),
            follow: label.is_live,
            settings: self.settings(sink),
            ..parse::Input::named(&label.name)
        };
        match self.role.clone() {
            Role::Container(origin) | Role::ContainerCopy(origin) | Role::TwoRuns(origin) => {
                input.origin = Some(origin);
            }
            Role::NodeLog { node: named, unit } => {
                input.node = named.or(input.node);
                input.origin = Some(Origin::Node { node: input.node.clone(), unit });
            }
            Role::JournalExcerpt { unit } | Role::ContainerOnNode { container: unit, .. } => {
                input.origin = of_node(Some(unit));
            }
            Role::ObjectsOf(kind) => input.kind = Some(kind),
            Role::Objects(Some(listing)) => {
                (input.kind, input.namespace) = (Some(listing.kind), listing.namespace.clone());
                input.complete = Some(listing);
            }
            Role::Objects(None) if label.folder().ends_with("/kubectl") => {
                input.kind = label.file_name().split('.').next().and_then(Kind::parse);
            }
            Role::Other if options.node.is_some() => {
                input.origin = of_node(label.file_name().strip_suffix(".log").map(str::to_owned));
            }
            _ => {}
        }
        input
    }

    pub fn parse(
        &self,
        sink: &Sink,
        reader: Reader,
        stored: Option<FileSpan>,
        known: &mut Known,
    ) -> Flow {
        panic_if_asked("file");
        match self.role {
            Role::InsightsEvents => self.parse_insights_events(sink, reader),
            Role::TwoRuns(_) => self.parse_two_runs(sink, reader, known),
            _ => self.parse_as(self.input(sink), sink, reader, stored, known),
        }
    }

    fn parse_insights_events(&self, sink: &Sink, reader: Reader) -> Flow {
        let events = match insights_events::read(&self.label.name, reader) {
            Ok(events) => events,
            Err(error) => {
                let reason = parse::Error::Damaged(error.to_string()).to_string();
                return sink.skip(&self.label.name, SkipCause::Damaged, reason);
            }
        };
        events.into_iter().try_for_each(|event| {
            sink.latest.lock().note(event.last);
            let admitted = sink.seen().admit(Observation::Event(event));
            admitted.map_or(Flow::Continue(()), |event| sink.emit(event))
        })
    }

    fn parse_two_runs(&self, sink: &Sink, reader: Reader, known: &mut Known) -> Flow {
        let mut reader = BufReader::new(reader);
        let mut current = CurrentRun::new(&mut reader);
        self.parse_as(self.input(sink), sink, Box::new(&mut current), None, known)?;
        let mut input = parse::Input { first_number: current.line_count + 1, ..self.input(sink) };
        if let Some(Origin::Container { run, .. }) = &mut input.origin {
            *run = Run::Previous;
        }
        self.parse_as(input, sink, Box::new(reader), None, known)
    }

    fn parse_as(
        &self,
        input: parse::Input,
        sink: &Sink,
        reader: Reader,
        stored: Option<FileSpan>,
        known: &mut Known,
    ) -> Flow {
        let start = stored.as_ref().map_or(0, |stored| stored.offset);
        let input = parse::Input { path: stored.map(|stored| stored.path), ..input };
        // Stays `Some(true)` if a file that should hold objects gives nothing but plain lines.
        let mut is_only_text = (!self.role.holds_objects() || self.label.is_named).then_some(false);
        // Those of such a file give way to one entry for all of them.
        let mut notices = Vec::new();
        let is_syslog = is_syslog(&Rotation::of(&self.label.route).base);
        let outcome = parse::read(input, reader, &mut |mut observation| {
            if let Observation::Log(block) = &mut observation
                && let Some(stored) = &mut block.stored
            {
                stored.offset += start;
            }
            if is_only_text != Some(false) {
                if matches!(&observation, Observation::Skipped(it) if it.cause == SkipCause::ReadAsText)
                {
                    notices.push(observation);
                    return Flow::Continue(());
                }
                is_only_text =
                    Some(matches!(&observation, Observation::Log(it) if is_plain_text(it)));
            }
            let Some(observation) = sink.seen().admit(observation) else {
                return Flow::Continue(());
            };
            known.note(&observation);
            match (observation, &mut known.journal) {
                (Observation::Log(block), Some(journal)) if is_syslog => journal
                    .take_out_of(block)
                    .map_or(Flow::Continue(()), |new| sink.emit(Observation::Log(new))),
                (Observation::Log(block), Some(journal)) if block.stream.pod().is_none() => {
                    journal.remember(&block);
                    sink.emit(Observation::Log(block))
                }
                (observation, _) => sink.emit(observation),
            }
        });
        if is_only_text == Some(true) {
            sink.skip_grouped(&self.label.name, SkipCause::ReadAsText, READ_AS_TEXT);
        } else {
            notices.into_iter().try_for_each(|notice| sink.emit(notice))?;
        }
        match outcome {
            Err(parse::Error::Io(error)) => sink.fail(&self.label.name, &error),
            Err(parse::Error::Empty) if !self.label.is_named => Flow::Continue(()),
            Err(error) => sink.skip(&self.label.name, self.cause_of(&error), error.to_string()),
            Ok(()) if sink.is_closed() => Flow::Break(()),
            Ok(()) => Flow::Continue(()),
        }
    }

    fn cause_of(&self, error: &parse::Error) -> SkipCause {
        match error {
            parse::Error::Binary if self.should_be_text() && !self.is_empty_tar() => {
                SkipCause::Unsupported
            }
            parse::Error::Binary | parse::Error::Empty => SkipCause::Irrelevant,
            parse::Error::TooLarge { .. } => SkipCause::Limit,
            parse::Error::Damaged(_) | parse::Error::Io(_) => SkipCause::Damaged,
        }
    }

    /// An archive without members has no header to be known by: it is one record of zeros at most.
    fn is_empty_tar(&self) -> bool {
        const RECORD_BYTES: u64 = 10_240;
        let [part] = &self.parts[..] else { return false };
        let head = part.content.head(RECORD_BYTES + 1);
        let mut extensions = self.label.file_name().split('.').skip(1);
        extensions.any(|it| matches!(it, "tar" | "tgz"))
            && head.len() as u64 <= RECORD_BYTES
            && head.bytes().all(|byte| byte == 0)
    }

    /// Binary data with the place or the name of a log or an archive is damaged, or packed in an unknown way.
    fn should_be_text(&self) -> bool {
        let name = self.label.file_name().to_ascii_lowercase();
        self.role != Role::Other || name.split('.').skip(1).any(|it| TEXT_OR_PACKED.contains(&it))
    }

    /// Reads the parts as one text. `growing` stands in for the last of them.
    pub fn read_parts(&self, sink: &Sink, growing: Option<Reader>, known: &mut Known) -> Flow {
        let finished = self.parts.len().saturating_sub(growing.is_some().into());
        let parts = Parts { sink, left: &self.parts[..finished], open: None, is_mid_line: false };
        let reader = parts.chain(growing.unwrap_or_else(|| Box::new(io::empty())));
        self.parse(sink, Box::new(reader), None, known)
    }

    pub fn report_collector_error(&self, sink: &Sink) -> Flow {
        let text: String = self.parts.iter().map(|part| part.content.head(1000)).collect();
        match one_line(&text).trim_matches(['[', ']', '{', '}', '"', ' ']) {
            "" | "null" => Flow::Continue(()),
            said => sink.skip(
                &self.label.name,
                SkipCause::NotCollected,
                format!("the collector failed: {said}"),
            ),
        }
    }
}

/// Not even a log in JSON, whose lines have times.
fn is_plain_text(block: &LogBlock) -> bool {
    block.stream.origin == Origin::Text && block.lines().take(3).all(|line| line.time.is_none())
}

/// Files one after another. One that is damaged is reported, and the next is read.
struct Parts<'a> {
    sink: &'a Sink,
    left: &'a [Member],
    open: Option<Reader<'static>>,
    is_mid_line: bool,
}

impl Parts<'_> {
    fn read_from(&mut self, part: &Member, buffer: &mut [u8]) -> io::Result<usize> {
        let meter = &self.sink.meter;
        match &mut self.open {
            Some(reader) => reader.read(buffer),
            None => {
                self.open.insert(peel(part.content.open(meter)?, meter, 0)?.reader).read(buffer)
            }
        }
    }
}

impl Read for Parts<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let ([part, rest @ ..], false) = (self.left, buffer.is_empty()) {
            match self.read_from(part, buffer) {
                Ok(0) => {}
                Ok(count) => {
                    self.is_mid_line = buffer[count - 1] != b'\n';
                    return Ok(count);
                }
                Err(error) => drop(self.sink.fail(&part.label.name, &error)),
            }
            (self.left, self.open) = (rest, None);
            if std::mem::take(&mut self.is_mid_line) {
                buffer[0] = b'\n';
                return Ok(1);
            }
        }
        Ok(0)
    }
}
