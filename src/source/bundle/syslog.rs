//! Leaves out the lines of a syslog file that an export of the journal has already given.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use crate::{
    model::{Line, LogBlock},
    parse::JournalRecord,
};

/// The last is `systemctl status` as MicroK8s saves it, which ends with lines of the journal.
const FILE_NAMES: &[&str] = &["syslog", "messages", "kern.log", "daemon.log", "systemctl.log"];
/// About 35 MB. Any more lines of the journal count twice.
const MOST_REMEMBERED: usize = 1_500_000;
/// A block is taken for no journal's unless one of its first lines names a unit.
const SAMPLE_LINES: usize = 20;

/// `base` is a path without its rotation suffix.
pub fn is_syslog(base: &str) -> bool {
    let name = base.rsplit('/').next().unwrap_or_default();
    FILE_NAMES.contains(&name.trim_end_matches(".txt"))
}

/// How often the journal has had each record, by the record's hash.
#[derive(Default)]
pub struct JournalLines {
    counts: HashMap<u64, u32>,
    hasher: RandomState,
}

impl JournalLines {
    fn key(&self, line: &Line) -> Option<u64> {
        JournalRecord::of(line).map(|record| self.hasher.hash_one(record))
    }

    pub fn remember(&mut self, block: &LogBlock) {
        let is_journal = block.lines().take(SAMPLE_LINES).any(|line| line.unit.is_some());
        if !is_journal || self.counts.len() >= MOST_REMEMBERED {
            return;
        }
        for line in block.lines() {
            if let Some(key) = self.key(&line) {
                *self.counts.entry(key).or_default() += 1;
            }
        }
    }

    /// Each line of the journal cancels one here, so that a real repeat stays. `None` if no line is left.
    pub fn take_out_of(&mut self, block: LogBlock) -> Option<LogBlock> {
        if self.counts.is_empty() {
            return Some(block);
        }
        let new: Vec<Line> = block.lines().filter(|line| !self.cancels(line)).collect();
        match new.len() {
            0 => None,
            count if count == block.line_count as usize => Some(block),
            _ => Some(LogBlock::from_lines(block.stream, &new)),
        }
    }

    fn cancels(&mut self, line: &Line) -> bool {
        let count = self.key(line).and_then(|key| self.counts.get_mut(&key));
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}
