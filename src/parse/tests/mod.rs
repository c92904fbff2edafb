//! Each format, read through `parse::read`.

mod bad_input;
mod documents;
mod evtx;
mod exports;
mod facts;
mod kubectl;
mod logs;
mod mishaps;
mod objects;
mod screens;
mod session;
mod windows;

use std::{collections::BTreeMap, ops::ControlFlow, sync::Arc};

use super::{Error, Input, Settings, read};
use crate::model::*;

macro_rules! sample {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/", $name))
    };
}
use sample;

#[derive(Debug, Default)]
struct Found {
    blocks: Vec<LogBlock>,
    /// The last sighting of each, by `kind/namespace/name`.
    objects: BTreeMap<String, Arc<Object>>,
    events: Vec<Arc<Event>>,
    listed: Vec<Listing>,
    facts: Vec<Fact>,
    skipped: Vec<String>,
    now: Option<Time>,
    error: Option<Error>,
}

fn input() -> Input {
    let settings =
        Settings { reference: "2026-01-10T00:00:00Z".parse().ok(), ..Settings::default() };
    Input { settings, ..Input::named("in") }
}

fn found(bytes: impl AsRef<[u8]>) -> Found {
    found_in(input(), bytes.as_ref())
}

fn found_in(input: Input, reader: impl std::io::Read) -> Found {
    let mut found = Found::default();
    let outcome = read(input, reader, &mut |observation| {
        match observation {
            Observation::Log(block) => found.blocks.push(block),
            Observation::Object { object, .. } => {
                drop(found.objects.insert(object.id.to_string(), object))
            }
            Observation::Event(event) => found.events.push(event),
            Observation::Listed(listing) => found.listed.push(listing),
            Observation::NodeFact(fact) => found.facts.push(fact.fact),
            Observation::Skipped(skipped) => found.skipped.push(skipped.reason),
            Observation::Status(Status::Clock(now)) => found.now = Some(now),
            other => panic!("a file gave {other:?}"),
        }
        ControlFlow::Continue(())
    });
    Found { error: outcome.err(), ..found }
}

impl Found {
    fn lines(&self) -> Vec<Line> {
        self.blocks.iter().flat_map(LogBlock::lines).collect()
    }

    fn texts(&self) -> Vec<String> {
        self.lines().into_iter().map(|line| line.text).collect()
    }

    fn texts_of(&self, stream: &str) -> Vec<String> {
        let blocks = self.blocks.iter().filter(|block| block.stream.to_string() == stream);
        blocks.flat_map(LogBlock::lines).map(|line| line.text).collect()
    }

    fn ids(&self) -> Vec<&str> {
        self.objects.keys().map(String::as_str).collect()
    }

    #[track_caller]
    fn get(&self, id: &str) -> &Object {
        self.objects.get(id).unwrap_or_else(|| panic!("no {id} in {:?}", self.ids()))
    }

    #[track_caller]
    fn row(&self, pod: &str) -> String {
        let row = self.get(pod).pod_columns().unwrap();
        format!("{}/{} {} {}", row.ready, row.containers, row.status, row.restarts)
    }
}

/// `TIME[?] HOST UNIT`, with a question mark for a guess.
fn heading(line: &Line) -> String {
    let time = line.time.map_or("-".into(), |time| time.to_string());
    let name = |name: &Option<String>| name.clone().unwrap_or("-".into());
    format!(
        "{time}{} {} {}",
        if line.time_guessed { "?" } else { "" },
        name(&line.host),
        name(&line.unit)
    )
}

/// As a web page shows it: no indentation, and one space between words.
fn flattened(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// Gives a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8], usize);

impl std::io::Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let count = out.len().min(self.1);
        self.0.read(&mut out[..count])
    }
}
