//! A transcript's text, command by command.

use super::{attribute::Entry, command::Command};

/// A command's line and its output. The first of a batch has no command: it goes on from before.
pub struct Section {
    pub command: Option<Command>,
    pub entries: Vec<Entry>,
}
