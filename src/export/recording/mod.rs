//! Writes recordings. The format, and its reader, are in `source::bundle::recording`.

mod filter;
mod pasted;
mod settings;

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use filter::Filter;
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;

use super::{
    Options,
    file::{Draft, unwritable},
};
use crate::{
    engine::{Session, View},
    model::{Kind, ObjectRef, Observation, Problem, SkipCause, Skipped, Status, Time, counted},
    signature::Catalogue,
    source::bundle::recording::{Header, Record, VERSION},
};

/// Only ever appends, so that what has been flushed opens whatever becomes of the recorder.
pub struct Recorder {
    out: BufWriter<Output>,
    path: PathBuf,
    options: Options,
    filter: Option<Filter>,
    lines: u64,
    pods: HashSet<ObjectRef>,
    events: HashSet<String>,
}

impl Recorder {
    /// The draft is the caller's to publish: at once, or when all is written.
    pub fn create(
        path: &Path,
        options: Options,
        source: &str,
        catalogue: Arc<Catalogue>,
    ) -> Result<(Recorder, Draft), Problem> {
        let draft = Draft::new(path, options)?;
        let out =
            Output::for_name(path, draft.handle()?).map_err(|error| unwritable(path, &error))?;
        let mut recorder = Recorder {
            out: BufWriter::with_capacity(64 * 1024, out),
            path: path.to_owned(),
            options,
            filter: options.redact.then(|| Filter::new(catalogue)),
            lines: 0,
            pods: HashSet::new(),
            events: HashSet::new(),
        };
        let (source, written) = (source.to_owned(), Time::now());
        recorder.append(&Header { version: VERSION, source, written, redacted: options.redact })?;
        recorder.flush()?;
        Ok((recorder, draft))
    }

    pub fn write(&mut self, observation: &Observation) -> Result<(), Problem> {
        match observation {
            Observation::Log(block) => self.lines += u64::from(block.line_count),
            Observation::Event(event) => drop(self.events.insert(event.key.clone())),
            Observation::Object { object, .. } if object.id.kind == Kind::Pod => {
                self.pods.insert(object.id.clone());
            }
            _ => {}
        }
        let Some(mut record) = Record::of(observation) else { return Ok(()) };
        match (&mut self.filter, &mut record, observation) {
            (Some(filter), Record::Log { stream, lines }, _) => {
                filter.lines(stream, lines);
                return self.write_line(&record);
            }
            (Some(filter), Record::Object { fields, .. }, Observation::Object { object, .. }) => {
                filter.object(object, fields);
            }
            _ => {}
        }
        self.append(&record)
    }

    fn append(&mut self, record: &impl Serialize) -> Result<(), Problem> {
        let Some(filter) = &self.filter else { return self.write_line(record) };
        let record =
            filter.record(record).map_err(|error| unwritable(&self.path, &error.into()))?;
        self.write_line(&record)
    }

    fn write_line(&mut self, record: &impl Serialize) -> Result<(), Problem> {
        let written = serde_json::to_writer(&mut self.out, record).map_err(io::Error::from);
        written
            .and_then(|()| self.out.write_all(b"\n"))
            .map_err(|error| unwritable(&self.path, &error))
    }

    pub fn flush(&mut self) -> Result<(), Problem> {
        self.out.flush().map_err(|error| unwritable(&self.path, &error))
    }

    /// Returns a sentence on what was saved.
    pub fn finish(mut self, at: Time) -> Result<String, Problem> {
        self.append(&Record::End { at })?;
        let out = self.out.into_inner().map_err(io::IntoInnerError::into_error);
        out.and_then(Output::finish).map_err(|error| unwritable(&self.path, &error))?;
        Ok(format!(
            "Saved {}, {} and {} to {} ({}).",
            counted(self.pods.len(), "pod"),
            counted(self.events.len(), "event"),
            counted(self.lines, "line"),
            self.path.display(),
            self.options.redaction_note(),
        ))
    }
}

enum Output {
    Plain(File),
    Gzip(GzEncoder<File>),
    Zstd(zstd::Encoder<'static, File>),
}

impl Output {
    fn for_name(path: &Path, file: File) -> io::Result<Output> {
        Ok(match path.extension().and_then(|extension| extension.to_str()) {
            Some("gz" | "tgz") => Output::Gzip(GzEncoder::new(file, Compression::new(3))),
            Some("zst") => Output::Zstd(zstd::Encoder::new(file, 0)?),
            _ => Output::Plain(file),
        })
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Output::Plain(file) => file,
            Output::Gzip(encoder) => encoder,
            Output::Zstd(encoder) => encoder,
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Output::Plain(file) => file.sync_all(),
            Output::Gzip(encoder) => encoder.finish()?.sync_all(),
            Output::Zstd(encoder) => encoder.finish()?.sync_all(),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Writes all that a session holds, whether or not it is rewound. Returns a sentence on what was saved.
pub async fn save(session: &Session, path: &Path, options: Options) -> Result<String, Problem> {
    let (view, history) = (session.present().await, session.history().await);
    let (session, target) = (session.clone(), path.to_owned());
    let writing = tokio::task::spawn_blocking(move || {
        let catalogue = session.catalogue().clone();
        let (mut recorder, draft) =
            Recorder::create(&target, options, &session.info().name, catalogue)?;
        // In a bundle, a ConfigMap may come before the pods that read it.
        for seen in &history {
            if let (Some(filter), Observation::Object { object, .. }) = (&mut recorder.filter, seen)
            {
                filter.learn(object);
            }
        }
        history.iter().chain(&standing(&view)).try_for_each(|seen| recorder.write(seen))?;
        write_logs(&mut recorder, &session)?;
        let summary = recorder.finish(view.now)?;
        draft.publish().map(|()| summary)
    });
    writing.await.map_err(|error| unwritable(path, &error.into()))?
}

/// What the source has said about itself and still holds.
fn standing(view: &View) -> Vec<Observation> {
    let denied = view.status.denied.iter().copied().map(Status::Denied);
    let statuses = denied.chain([Status::Link(view.status.link.clone())]).map(Observation::Status);
    view.coverage.skipped.iter().cloned().map(Observation::Skipped).chain(statuses).collect()
}

fn write_logs(recorder: &mut Recorder, session: &Session) -> Result<(), Problem> {
    let logs = session.logs();
    for log in logs.streams() {
        let lost = |recorder: &mut Recorder, reason: String| {
            let source = log.stream.to_string();
            recorder.write(&Observation::Skipped(Skipped::new(source, SkipCause::Limit, reason)))
        };
        let mut position = log.positions.start;
        if position > 0 {
            lost(
                recorder,
                format!("its first {} had been given up for space", counted(position, "line")),
            )?;
        }
        while position < log.positions.end {
            match logs.block_at(&log.stream, position) {
                Ok(Some((start, block))) => {
                    position = start + u64::from(block.line_count);
                    recorder.write(&Observation::Log(block))?;
                }
                Ok(None) => {
                    lost(recorder, "some lines were given up for space while it was saved".into())?;
                    let held = logs.summary(&log.stream).map(|log| log.positions.start);
                    position = held.filter(|&held| held > position).unwrap_or(u64::MAX);
                }
                Err(error) => {
                    lost(recorder, format!("the rest could not be saved: {error}"))?;
                    break;
                }
            }
        }
        if let Some(at) = log.read_at {
            recorder.write(&Observation::LogRead { stream: log.stream.clone(), at })?;
        }
    }
    Ok(())
}
