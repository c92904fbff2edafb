//! Hands one log or one file of objects to the content parsers, with all that its place tells.

use std::{
    io::{self, Read},
    sync::Arc,
};

use super::{
    Flow,
    layout::Role,
    member::{Label, Member, Reader},
    packing::peel,
    plan::Known,
    rotation::Rotation,
    sink::Sink,
    site::Site,
    syslog::is_syslog,
};
use crate::{
    model::{FileSpan, Kind, Observation, Origin, SkipCause, one_line},
    parse,
    source::panic_if_asked,
};

/// File extensions.
const TEXT_OR_PACKED: &[&str] = &[
    "log", "txt", "json", "jsonl", "yaml", "yml", "evtx", "klaxon", "tar", "tgz", "zip", "gz",
    "zst", "xz", "bz2", "7z", "br", "lz4", "lzma", "snappy", "sz",
];

#[derive(Clone)]
pub struct Job {
    pub label: Label,
    pub role: Role,
    pub site: Site,
    /// Oldest first. There are none for bytes that are only passing.
    pub parts: Vec<Member>,
}

impl Job {
    fn input(&self, sink: &Sink) -> parse::Input {
        let (options, label) = (&sink.options, &self.label);
        let node = self.site.node.clone().or_else(|| options.node.clone());
        let of_node = |unit| Some(Origin::Node { node: node.clone(), unit });
        let mut input = parse::Input {
            node: node.clone(),
            follow: label.is_live,
            settings: parse::Settings {
                timezone: options.timezone.clone().or_else(|| self.site.zone.clone()),
                encoding: options.encoding,
                verbatim: options.verbatim,
                reference: self.site.collected.or(label.modified).filter(|_| !label.is_live),
                reference_is_exact: self.site.collected.is_some() && !label.is_live,
                original_bytes: Arc::clone(&sink.original_bytes),
            },
            ..parse::Input::named(&label.name)
        };
        match self.role.clone() {
            Role::Container(origin) | Role::ContainerCopy(origin) => input.origin = Some(origin),
            Role::NodeLog { unit } => input.origin = of_node(unit),
            Role::JournalExcerpt { unit } => input.origin = of_node(Some(unit)),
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
        let start = stored.as_ref().map_or(0, |stored| stored.offset);
        let input = parse::Input { path: stored.map(|stored| stored.path), ..self.input(sink) };
        let is_syslog = is_syslog(&Rotation::of(&self.label.route).base);
        let outcome = parse::read(input, reader, &mut |mut observation| {
            if let Observation::Log(block) = &mut observation
                && let Some(stored) = &mut block.stored
            {
                stored.offset += start;
            }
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
