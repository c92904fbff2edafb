//! Puts each log's lines in the order of their times. What doesn't fit in memory waits on disk.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
    io::{self, BufRead, BufReader, BufWriter, Seek, Write},
    mem,
};

use serde::{Deserialize, Serialize};

use crate::model::{Level, Time};

const BATCH_BYTES: usize = 16 << 20;
/// Each one is an open file.
const MOST_RUNS: usize = 64;

/// The order of the fields is the order of the entries.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub log: usize,
    /// Its own time, or else that of the entry before it in its log.
    pub place: Option<Time>,
    /// Its position in the file. It counts down in a file that is newest first.
    pub position: i64,
    pub is_dated: bool,
    pub time_guessed: bool,
    pub level: Option<Level>,
    pub node: Option<String>,
    pub text: String,
}

type Run = Box<dyn Iterator<Item = io::Result<Entry>>>;

pub struct Sorter {
    batch: Vec<Entry>,
    bytes: usize,
    batch_limit: usize,
    runs: Vec<Run>,
    /// Settled by the first batch. It says how to order entries of the same time.
    is_newest_first: Option<bool>,
}

impl Default for Sorter {
    fn default() -> Self {
        Self {
            batch: Vec::new(),
            bytes: 0,
            batch_limit: BATCH_BYTES,
            runs: Vec::new(),
            is_newest_first: None,
        }
    }
}

impl Sorter {
    pub fn push(&mut self, entry: Entry) -> io::Result<()> {
        self.bytes += entry.text.len() + 2 * size_of::<Entry>();
        self.batch.push(entry);
        if self.bytes >= self.batch_limit {
            let run = if self.runs.len() < MOST_RUNS { self.take_batch() } else { self.take_all() };
            self.runs.push(spill(run)?);
        }
        Ok(())
    }

    /// All that was pushed, in order.
    pub fn take_all(&mut self) -> Run {
        let mut runs = mem::take(&mut self.runs);
        runs.push(self.take_batch());
        merge(runs)
    }

    fn take_batch(&mut self) -> Run {
        let mut batch = mem::take(&mut self.batch);
        self.bytes = 0;
        if *self.is_newest_first.get_or_insert_with(|| is_newest_first(&batch)) {
            batch.iter_mut().for_each(|entry| entry.position = -entry.position);
        }
        batch.sort_unstable();
        Box::new(batch.into_iter().map(Ok))
    }
}

/// A collector writes each log in order but not all of them together, so each is judged alone.
fn is_newest_first(batch: &[Entry]) -> bool {
    let mut last_times = HashMap::new();
    let steps_back = batch.iter().filter_map(|entry| {
        let time = entry.place?;
        Some(last_times.insert(entry.log, time)?.cmp(&time) as i64)
    });
    steps_back.sum::<i64>() > 0
}

fn spill(run: Run) -> io::Result<Run> {
    let mut writer = BufWriter::new(tempfile::tempfile()?);
    for entry in run {
        serde_json::to_writer(&mut writer, &entry?)?;
        writer.write_all(b"\n")?;
    }
    let mut file = writer.into_inner()?;
    file.rewind()?;
    Ok(Box::new(BufReader::new(file).lines().map(|line| Ok(serde_json::from_str(&line?)?))))
}

fn merge(mut runs: Vec<Run>) -> Run {
    let mut heads = BinaryHeap::new();
    let mut to_refill: Vec<usize> = (0..runs.len()).collect();
    Box::new(std::iter::from_fn(move || {
        while let Some(index) = to_refill.pop() {
            match runs[index].next() {
                Some(Ok(entry)) => heads.push(Reverse((entry, index))),
                Some(Err(error)) => return Some(Err(error)),
                None => {}
            }
        }
        let Reverse((entry, index)) = heads.pop()?;
        to_refill.push(index);
        Some(Ok(entry))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_runs_than_can_be_open_come_back_in_order() {
        let mut sorter = Sorter { batch_limit: 2_000, ..Sorter::default() };
        for (position, number) in (0..).zip((0..3_000_i64).rev()) {
            let place = Time::from_second(number / 6).ok();
            let (log, text) = (number as usize % 2, number.to_string());
            sorter.push(Entry { log, place, position, text, ..Entry::default() }).unwrap();
            assert!(sorter.runs.len() <= MOST_RUNS && sorter.batch.len() < 20);
        }
        let texts: Vec<_> = sorter.take_all().map(|entry| entry.unwrap().text).collect();
        let expected = (0..3_000).step_by(2).chain((1..3_000).step_by(2));
        assert_eq!(texts, expected.map(|number| number.to_string()).collect::<Vec<_>>());
    }
}
