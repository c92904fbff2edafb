//! How far a bundle may go, and the meter that holds it to that. `docs/replay.md` lists the same.

use std::{
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::model::SkipCause;

/// Layers of packing around one file. A `.tar.gz` is two.
pub const MAX_LAYERS: usize = 16;
pub const MAX_MEMBERS: usize = 500_000;
pub const MAX_MEMBER_BYTES: u64 = 256 << 30;
/// A tar member's name and attributes, which are held in memory.
pub const MAX_HEADER_BYTES: u64 = 1 << 20;
/// `xz -9` needs 65 MiB, but a file may ask for up to 4 GiB.
pub const MAX_XZ_MEMORY_BYTES: u64 = 256 << 20;
/// One layer of zstd packs a log of one repeated line about 10,000 to 1.
const MAX_EXPANSION: u64 = 20_000;
const FREE_EXPANSION_BYTES: u64 = 256 << 20;

/// klaxon itself stopped the reading, for a reason that is already put into words.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct Refusal(SkipCause, String);

pub fn refusal(cause: SkipCause, reason: impl Into<String>) -> io::Error {
    io::Error::other(Refusal(cause, reason.into()))
}

/// `None` for an error that is not a refusal.
pub fn refusal_cause(error: &io::Error) -> Option<SkipCause> {
    Some(error.get_ref()?.downcast_ref::<Refusal>()?.0)
}

/// Counts the bytes that were read from the user's files, and those that unpacking made of them.
#[derive(Clone, Default)]
pub struct Meter(Arc<Counts>);

#[derive(Default)]
struct Counts {
    read: AtomicU64,
    expanded: AtomicU64,
}

impl Meter {
    pub fn bytes_read(&self) -> u64 {
        self.0.read.load(Relaxed)
    }

    pub fn count_read(&self, bytes: u64) {
        self.0.read.fetch_add(bytes, Relaxed);
    }

    pub fn is_spent(&self) -> bool {
        let earned = self.bytes_read().saturating_mul(MAX_EXPANSION);
        self.0.expanded.load(Relaxed) > earned.saturating_add(FREE_EXPANSION_BYTES)
    }

    pub fn reading<R: Read>(&self, reader: R) -> Metered<R> {
        Metered { reader, meter: self.clone(), expands: false }
    }

    pub fn expanding<R: Read>(&self, reader: R) -> Metered<R> {
        Metered { reader, meter: self.clone(), expands: true }
    }
}

pub struct Metered<R> {
    reader: R,
    meter: Meter,
    expands: bool,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.expands && self.meter.is_spent() {
            return Err(refusal(
                SkipCause::Limit,
                format!(
                    "it unpacks to over {MAX_EXPANSION} times its size; if you trust it, unpack it and open the result"
                ),
            ));
        }
        let count = self.reader.read(buffer)?;
        let Counts { read, expanded } = &*self.meter.0;
        if self.expands { expanded } else { read }.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
