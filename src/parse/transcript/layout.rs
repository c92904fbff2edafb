//! What a tool's own layout says about its lines, where no command line says it.

use std::collections::{BTreeMap, BTreeSet};

use super::command::Command;
use crate::model::Origin;

/// Both fields go by line number.
#[derive(Default)]
pub struct Layout {
    pub parts: BTreeMap<u64, Part>,
    /// Lines that are known to begin and end where they do, however wide they are.
    pub unbroken: BTreeSet<u64>,
}

pub enum Part {
    /// What follows is the same as this command would print.
    Heading(Command),
    Log(Origin),
}

impl Layout {
    pub fn heading(&mut self, number: u64, command: Command) {
        self.parts.insert(number, Part::Heading(command));
        self.unbroken.insert(number);
    }
}
