//! Where observations go.

use std::{ops::ControlFlow, sync::Arc};

use super::input::Input;
use crate::model::{
    Detail, Evidence, Fact, Line, LogBlock, NodeFact, Observation, Origin, SkipCause, Skipped,
};

pub struct Sink<'a> {
    pub input: &'a Input,
    emit: &'a mut dyn FnMut(Observation) -> ControlFlow<()>,
    stopped: bool,
}

impl<'a> Sink<'a> {
    pub fn new(input: &'a Input, emit: &'a mut dyn FnMut(Observation) -> ControlFlow<()>) -> Self {
        Self { input, emit, stopped: false }
    }

    /// The receiver wants no more.
    pub fn stopped(&self) -> bool {
        self.stopped
    }

    pub fn send(&mut self, observation: Observation) {
        // The times in a table are themselves worked out from the date.
        let latest = &self.input.settings.latest;
        match &observation {
            Observation::Object { object, .. } if object.detail == Detail::Whole => {
                latest.lock().note_object(object);
            }
            Observation::Event(event) if event.cited.as_ref().is_none_or(|it| !it.time_guessed) => {
                latest.lock().note(event.last);
            }
            _ => {}
        }
        self.stopped = self.stopped || (self.emit)(observation).is_break();
    }

    pub fn lines(&mut self, origin: Origin, mut lines: &[Line]) {
        let stream = self.input.stream(origin);
        while !lines.is_empty() {
            let mut bytes = 0;
            let fills_block = |line: &Line| {
                bytes += line.text.len() + 32;
                bytes >= LogBlock::TARGET_BYTES
            };
            let count = lines.iter().position(fills_block).map_or(lines.len(), |last| last + 1);
            let (block, rest) = lines.split_at(count);
            self.send(Observation::Log(LogBlock::from_lines(Arc::clone(&stream), block)));
            lines = rest;
        }
    }

    pub fn skipped(&mut self, cause: SkipCause, reason: String) {
        self.send(Observation::Skipped(Skipped::new(&self.input.name, cause, reason)));
    }

    pub fn cite(&self, line: &Line) -> Evidence {
        Evidence {
            source: self.input.name.clone(),
            line: Some(line.number),
            time: line.time,
            time_guessed: line.time_guessed,
            text: line.text.clone(),
            ..Evidence::default()
        }
    }

    pub fn fact(&mut self, fact: Fact, line: &Line) {
        let node = self.input.node.clone().or_else(|| line.host.clone());
        self.send(Observation::NodeFact(NodeFact { node, fact, cited: self.cite(line) }.into()));
    }
}
