//! The usual tail of a busy log is only seconds long. If it looks bad, a longer one is read in its
//! place, so that the diagnosis can see how the program did before.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use crate::{model::*, source::cluster::Shared};

const WANTED_SECONDS: f64 = 900.0;
/// About a second's work for a kubelet.
const LONGEST_TAIL: u64 = 20_000;
/// A wide outage makes every log look bad, and is no time to load the nodes.
const MOST_DEEP_READS: u32 = 24;
const MOST_HELD_BYTES: usize = 1 << 20;
/// How many of a tail's last lines say how it looks.
const LINES_JUDGED: usize = 200;

/// Clones share the count of those that have been made.
#[derive(Clone, Default)]
pub struct DeepReads(Arc<AtomicU32>);

impl DeepReads {
    pub fn take_one(&self) -> bool {
        self.0.fetch_add(1, Relaxed) < MOST_DEEP_READS
    }
}

/// A tail that has been read and not yet passed on.
#[derive(Default)]
pub struct Held(Vec<LogBlock>);

impl Held {
    pub fn push(&mut self, block: LogBlock) {
        self.0.push(block);
    }

    pub fn is_full(&self) -> bool {
        self.0.iter().map(|block| block.bytes.len()).sum::<usize>() > MOST_HELD_BYTES
    }

    pub async fn send(self, shared: &Shared) {
        for block in self.0 {
            shared.sink.send(Observation::Log(block)).await;
        }
    }

    fn records(&self) -> impl DoubleEndedIterator<Item = (&LogBlock, &[u8])> {
        self.0.iter().flat_map(|block| block.records().map(move |record| (block, record)))
    }

    /// Whether a tenth of its last lines are notable. `None` if it has none that count.
    pub fn looks_bad(&self) -> Option<bool> {
        let lines = self.records().rev().take(LINES_JUDGED);
        let facts = lines.map(|(block, record)| LineFacts::of(&block.decode_start(record, 0).text));
        let counted = facts.filter(|it| !it.is_continuation && !it.is_probe);
        let (notable, all) =
            counted.fold((0, 0), |sum, it| (sum.0 + u32::from(it.is_notable()), sum.1 + 1));
        (all > 0).then_some(10 * notable >= all)
    }

    /// How many lines to ask for, if the `tail` that brought these was too few.
    pub fn longer_tail(&self, tail: u64) -> Option<u64> {
        let lines: u64 = self.0.iter().map(|block| u64::from(block.line_count)).sum();
        let time = |(block, record): (&LogBlock, &[u8])| block.decode_start(record, 0).time;
        let span =
            self.records().rev().find_map(time)?.duration_since(self.records().find_map(time)?);
        let wanted = (lines as f64 * WANTED_SECONDS / span.as_secs_f64().max(1.0)) as u64;
        (lines >= tail && wanted >= 2 * tail && self.looks_bad()?).then(|| wanted.min(LONGEST_TAIL))
    }
}
