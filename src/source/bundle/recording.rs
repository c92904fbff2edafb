//! klaxon's own bundle: JSON lines, a header first. `docs/formats.md` describes it.

use std::{
    io::{BufRead, BufReader, Read},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{
    Flow, member::Reader, packing::reason_for, recording_causes::MissingCauses, sink::Sink,
};
use crate::model::{
    Access, Detail, Event, Kind, Level, Line, Link, Listing, LogBlock, NodeFact, Object, ObjectRef,
    Observation, SkipCause, Skipped, Status, Stream, Time, counted,
};

/// Version 1 differs only in having fewer kinds, so one reader serves both.
pub const VERSION: u32 = 2;
/// How every version of the header begins.
pub(super) const MAGIC: &[u8] = br#"{"klaxon":"recording""#;
const MAX_RECORD_BYTES: u64 = 64 << 20;

#[derive(Serialize)]
#[serde(tag = "klaxon", rename = "recording")]
pub struct Header {
    pub version: u32,
    /// The context, host or file that was recorded.
    pub source: String,
    pub written: Time,
    pub redacted: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    Object {
        at: Option<Time>,
        kind: Kind,
        detail: Detail,
        fields: Json,
    },
    Gone {
        at: Option<Time>,
        id: ObjectRef,
    },
    Listed(Listing),
    Event(Box<Event>),
    Log {
        stream: Stream,
        lines: Vec<RecordedLine>,
    },
    LogRead {
        stream: Stream,
        at: Time,
    },
    NodeFact(Box<NodeFact>),
    Access {
        at: Time,
        access: Access,
        allowed: bool,
    },
    Skipped(Skipped),
    Recovered {
        source: String,
    },
    Denied(Kind),
    Connected,
    Disconnected {
        reason: String,
    },
    /// The recorder was still running then.
    Clock(Time),
    /// The recorder finished. A recording without this was cut short.
    End {
        at: Time,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedLine {
    number: u64,
    time: Option<Time>,
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    guessed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    level: Option<Level>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    notice: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    resolved: bool,
}

impl From<Line> for RecordedLine {
    fn from(line: Line) -> Self {
        let Line {
            number,
            time,
            time_guessed,
            text,
            host,
            unit,
            level,
            is_notice,
            is_resolved,
            ..
        } = line;
        Self {
            number,
            time,
            text,
            guessed: time_guessed,
            host,
            unit,
            level,
            notice: is_notice,
            resolved: is_resolved,
        }
    }
}

impl From<RecordedLine> for Line {
    fn from(line: RecordedLine) -> Self {
        let RecordedLine { number, time, text, guessed, host, unit, level, notice, resolved } =
            line;
        Self {
            number,
            time,
            time_guessed: guessed,
            text,
            host,
            unit,
            level,
            is_notice: notice,
            is_resolved: resolved,
            omitted_bytes: 0,
        }
    }
}

impl Record {
    /// `None` for what only says how the source was doing at the time.
    pub fn of(observation: &Observation) -> Option<Record> {
        Some(match observation.clone() {
            Observation::Log(block) => Record::Log {
                stream: (*block.stream).clone(),
                lines: block.lines().map(Into::into).collect(),
            },
            Observation::LogRead { stream, at } => {
                Record::LogRead { stream: (*stream).clone(), at }
            }
            Observation::Object { object, at } => Record::Object {
                at,
                kind: object.id.kind,
                detail: object.detail,
                fields: object.to_json(),
            },
            Observation::Gone { id, at } => Record::Gone { at, id },
            Observation::Listed(listing) => Record::Listed(listing),
            Observation::Event(event) => Record::Event(Box::new((*event).clone())),
            Observation::NodeFact(fact) => Record::NodeFact(fact),
            Observation::Access { access, allowed, at } => Record::Access { at, access, allowed },
            Observation::Skipped(skipped) => Record::Skipped(skipped),
            Observation::Recovered { source } => Record::Recovered { source },
            Observation::Status(Status::Denied(kind)) => Record::Denied(kind),
            Observation::Status(Status::Link(Link::Up)) => Record::Connected,
            Observation::Status(Status::Link(Link::Down { reason, .. })) => {
                Record::Disconnected { reason }
            }
            Observation::Status(Status::Clock(time)) => Record::Clock(time),
            Observation::Status(_) | Observation::Answered(_) => return None,
        })
    }

    fn into_observation(self) -> serde_json::Result<Observation> {
        Ok(match self {
            Record::Object { at, kind, detail, fields } => {
                let object = Object { detail, ..Object::from_json(kind, &fields)? };
                Observation::Object { object: Arc::new(object), at }
            }
            Record::Gone { at, id } => Observation::Gone { id, at },
            Record::Listed(listing) => Observation::Listed(listing),
            Record::Event(event) => Observation::Event(event.into()),
            Record::Log { stream, lines } => {
                let lines: Vec<Line> = lines.into_iter().map(Into::into).collect();
                Observation::Log(LogBlock::from_lines(Arc::new(stream), &lines))
            }
            Record::LogRead { stream, at } => Observation::LogRead { stream: stream.into(), at },
            Record::NodeFact(fact) => Observation::NodeFact(fact),
            Record::Access { at, access, allowed } => Observation::Access { access, allowed, at },
            Record::Skipped(skipped) => Observation::Skipped(skipped),
            Record::Recovered { source } => Observation::Recovered { source },
            Record::Denied(kind) => Observation::Status(Status::Denied(kind)),
            Record::Connected => Observation::Status(Status::Link(Link::Up)),
            Record::Disconnected { reason } => {
                Observation::Status(Status::Link(Link::Down { heard: None, reason }))
            }
            Record::Clock(at) | Record::End { at } => Observation::Status(Status::Clock(at)),
        })
    }
}

/// Reads the header. The error says why the rest can't be read.
pub(super) fn check_header(reader: &mut dyn BufRead) -> Result<(), String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let mut line = Vec::new();
    reader
        .take(MAX_RECORD_BYTES)
        .read_until(b'\n', &mut line)
        .map_err(|error| reason_for(&error))?;
    match serde_json::from_slice(&line) {
        Ok(Versioned { version: 1..=VERSION }) => Ok(()),
        Ok(Versioned { version }) => Err(format!(
            "it is a recording in format {version}, and this klaxon reads formats up to {VERSION}; open it with a newer klaxon"
        )),
        Err(error) => Err(format!("it is a recording whose first line is damaged ({error})")),
    }
}

pub(super) fn replay(name: &str, reader: Reader, sink: &Sink) -> Flow {
    let mut reader = BufReader::with_capacity(64 * 1024, reader);
    if let Err(reason) = check_header(&mut reader) {
        return sink.skip(name, SkipCause::Unsupported, reason);
    }
    let (mut line, mut damaged, mut is_finished) = (Vec::new(), Vec::new(), false);
    let mut causes = MissingCauses::default();
    for number in 2_u64.. {
        line.clear();
        let length = (&mut reader).take(MAX_RECORD_BYTES).read_until(b'\n', &mut line).unwrap_or(0);
        match serde_json::from_slice::<Record>(&line) {
            Ok(record) => {
                is_finished = matches!(record, Record::End { .. });
                match record.into_observation() {
                    Ok(observation) => causes.emit(observation, sink)?,
                    Err(_) => damaged.push(number),
                }
            }
            Err(_) if line.ends_with(b"\n") || length as u64 == MAX_RECORD_BYTES => {
                damaged.push(number)
            }
            Err(_) => break,
        }
    }
    if let Some(first) = damaged.first() {
        let records = counted(damaged.len(), "damaged record");
        sink.skip(
            name,
            SkipCause::Damaged,
            format!("{records} left out, the first at line {first}"),
        )?;
    }
    if !is_finished {
        sink.skip(
            name,
            SkipCause::Damaged,
            "the recording was cut short; all that it holds was read",
        )?;
    }
    Flow::Continue(())
}
