//! The line store. Memory holds only an index; lines stay in their file or go to the spool.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use bytes::Bytes;

use super::spool::{Segment, Spool, Spooled};
use crate::model::*;

/// Small blocks gather in memory up to this size, so that a trickle doesn't swell the index.
const GATHERED_BYTES: usize = 16 * 1024;
const MOST_GATHERED_BYTES: usize = 4 * 1024 * 1024;
/// The end of each log outlives the spool's cap, so that one pod's flood can't erase another's last words.
const KEPT_TAIL_BYTES: usize = 64 * 1024;
const MOST_MARKS_IN_CHUNK: usize = 32;
/// Only one very long line makes a block this large.
const HUGE_BYTES: usize = 4 * LogBlock::TARGET_BYTES;

#[derive(Clone)]
pub struct Logs(Arc<RwLock<Store>>);

#[derive(Clone, Debug, PartialEq)]
pub struct StreamSummary {
    pub stream: Arc<Stream>,
    /// The lines that can be read. It starts above zero once older ones have been given up.
    pub positions: Range<u64>,
    pub first_time: Option<Time>,
    pub last_time: Option<Time>,
    /// The latest time at which it was found to have no further lines.
    pub read_at: Option<Time>,
}

/// A matched line, for the scrollbar. Where matches are dense only some are marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub position: u64,
    pub severity: Severity,
}

struct Store {
    logs: BTreeMap<Arc<Stream>, Log>,
    spool: Spool,
    gathered: usize,
    /// The last huge block that was used. The diagnosis, the pane and each search would else hold a copy.
    huge: Option<HugeBlock>,
}

struct HugeBlock {
    stream: Arc<Stream>,
    start: u64,
    bytes: Bytes,
}

#[derive(Default)]
struct Log {
    chunks: VecDeque<Chunk>,
    end: u64,
    first_time: Option<Time>,
    last_time: Option<Time>,
    read_at: Option<Time>,
}

#[derive(Clone)]
struct Chunk {
    start: u64,
    first_number: u64,
    line_count: u32,
    length: usize,
    format: Arc<dyn LineFormat>,
    /// The latest time in the log up to this chunk's end, so that chunks can be searched by time.
    reached: Option<Time>,
    marks: Vec<Mark>,
    place: Storage,
}

#[derive(Clone)]
enum Storage {
    Memory(Vec<u8>),
    File(FileSpan),
    Spool(Spooled),
}

impl Logs {
    pub fn new(spool_cap: Option<u64>) -> Self {
        Self(Arc::new(RwLock::new(Store {
            logs: BTreeMap::new(),
            spool: Spool::new(spool_cap),
            gathered: 0,
            huge: None,
        })))
    }

    fn store(&self) -> RwLockReadGuard<'_, Store> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn store_mut(&self) -> RwLockWriteGuard<'_, Store> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The position that the stream's next line will have.
    pub fn end(&self, stream: &Stream) -> u64 {
        self.store().logs.get(stream).map_or(0, |log| log.end)
    }

    /// `times` are the block's first and last. If the spool fails, the log's earlier lines are given up.
    pub fn append(
        &self,
        block: &LogBlock,
        times: Option<(Time, Time)>,
        marks: &[Mark],
    ) -> io::Result<()> {
        let store = &mut *self.store_mut();
        let log = store.logs.entry(block.stream.clone()).or_default();
        log.first_time = log.first_time.or(times.map(|(first, _)| first));
        log.last_time = log.last_time.max(times.map(|(_, last)| last));
        let marks = marks.iter().step_by(marks.len().div_ceil(MOST_MARKS_IN_CHUNK).max(1)).copied();
        let start = log.end;
        log.end += u64::from(block.line_count);

        if block.bytes.len() > HUGE_BYTES {
            let (stream, bytes) = (block.stream.clone(), block.bytes.clone());
            store.huge = Some(HugeBlock { stream, start, bytes });
        }
        let is_small = block.bytes.len() < GATHERED_BYTES;
        if let Some(last) = log.chunks.back_mut()
            && let Storage::Memory(bytes) = &mut last.place
            && is_small
            && block.continues(&last.format, last.first_number + u64::from(last.line_count))
        {
            bytes.extend_from_slice(&block.bytes);
            store.gathered += block.bytes.len();
            (last.length, last.reached) = (bytes.len(), log.last_time);
            last.line_count += block.line_count;
            last.marks.extend(marks);
            if last.length >= GATHERED_BYTES {
                log.spill(&mut store.spool, &mut store.gathered)?;
            }
        } else {
            log.spill(&mut store.spool, &mut store.gathered)?;
            let place = match &block.stored {
                Some(span) => Storage::File(span.clone()),
                None if is_small => {
                    store.gathered += block.bytes.len();
                    Storage::Memory(block.bytes.to_vec())
                }
                None => Storage::Spool(
                    store.spool.write(&block.bytes).inspect_err(|_| log.chunks.clear())?,
                ),
            };
            log.chunks.push_back(Chunk {
                start,
                first_number: block.first_number,
                line_count: block.line_count,
                length: block.bytes.len(),
                format: block.format.clone(),
                reached: log.last_time,
                marks: marks.collect(),
                place,
            });
        }
        store.make_room()
    }

    pub fn note_read(&self, stream: &Stream, at: Time) {
        if let Some(log) = self.store_mut().logs.get_mut(stream) {
            log.read_at = log.read_at.max(Some(at));
        }
    }

    /// Drops the logs of one pod, and returns which they were.
    pub fn forget(&self, pod: &ObjectRef, uid: &str) -> Vec<Arc<Stream>> {
        let is_its = |stream: &Arc<Stream>| matches!(&stream.origin, Origin::Container { pod_uid, .. } if pod_uid == uid);
        let streams: Vec<_> =
            self.streams_of(pod).into_iter().map(|summary| summary.stream).filter(is_its).collect();
        let mut store = self.store_mut();
        store.huge.take_if(|huge| streams.contains(&huge.stream));
        for stream in &streams {
            let last = store.logs.remove(stream).and_then(|mut log| log.chunks.pop_back());
            store.gathered -= last
                .filter(|chunk| matches!(chunk.place, Storage::Memory(_)))
                .map_or(0, |chunk| chunk.length);
        }
        streams
    }

    pub fn streams(&self) -> Vec<StreamSummary> {
        self.store().logs.iter().map(summary).collect()
    }

    pub fn summary(&self, stream: &Stream) -> Option<StreamSummary> {
        self.store().logs.get_key_value(stream).map(summary)
    }

    /// Sorted by container, earlier runs first.
    pub fn streams_of(&self, pod: &ObjectRef) -> Vec<StreamSummary> {
        let origin = Origin::Container {
            pod: pod.clone(),
            pod_uid: String::new(),
            container: String::new(),
            run: Run::Numbered(0),
        };
        let store = self.store();
        let from_first = store.logs.range(Arc::new(Stream { origin, file: None })..);
        from_first.take_while(|(stream, _)| stream.pod() == Some(pod)).map(summary).collect()
    }

    pub fn marks(&self, stream: &Stream) -> Vec<Mark> {
        let store = self.store();
        store
            .logs
            .get(stream)
            .iter()
            .flat_map(|log| &log.chunks)
            .flat_map(|chunk| &chunk.marks)
            .copied()
            .collect()
    }

    /// The block that holds a position, and the position of its first line.
    pub fn block_at(&self, stream: &Stream, position: u64) -> io::Result<Option<(u64, LogBlock)>> {
        self.first_block(stream, |chunk| chunk.start + u64::from(chunk.line_count) > position)
            .map(|found| found.filter(|&(start, _)| start <= position))
    }

    fn first_block(
        &self,
        stream: &Stream,
        is_reached: impl Fn(&Chunk) -> bool,
    ) -> io::Result<Option<(u64, LogBlock)>> {
        let found = self.store().logs.get_key_value(stream).and_then(|(stream, log)| {
            Some((
                stream.clone(),
                log.chunks.get(log.chunks.partition_point(|chunk| !is_reached(chunk)))?.clone(),
            ))
        });
        // The lock is released by now, so a slow disk holds up no one else.
        let Some((stream, chunk)) = found else { return Ok(None) };
        let bytes = self.bytes_of(&stream, &chunk)?;
        let block = LogBlock::new(stream, bytes, chunk.format, chunk.first_number);
        if block.line_count != chunk.line_count {
            return Err(io::Error::other("the file has changed since it was opened"));
        }
        Ok(Some((chunk.start, block)))
    }

    fn bytes_of(&self, stream: &Arc<Stream>, chunk: &Chunk) -> io::Result<Bytes> {
        if chunk.length <= HUGE_BYTES {
            return chunk.bytes().map(Bytes::from);
        }
        let is_it = |huge: &&HugeBlock| huge.stream == *stream && huge.start == chunk.start;
        if let Some(huge) = self.store().huge.as_ref().filter(is_it) {
            return Ok(huge.bytes.clone());
        }
        self.store_mut().huge = None;
        let bytes = Bytes::from(chunk.bytes()?);
        self.store_mut().huge =
            Some(HugeBlock { stream: stream.clone(), start: chunk.start, bytes: bytes.clone() });
        Ok(bytes)
    }

    /// The lines at those positions, up to the first that isn't held. Of a very long one, its start.
    pub fn read(&self, stream: &Stream, positions: Range<u64>) -> io::Result<Vec<Line>> {
        let (mut lines, mut next) = (Vec::new(), positions.start);
        while next < positions.end
            && let Some((start, block)) = self.block_at(stream, next)?
        {
            let wanted = block
                .records()
                .zip(0..)
                .skip((next - start) as usize)
                .take((positions.end - next) as usize);
            lines.extend(wanted.map(|(record, index)| block.decode_start(record, index)));
            next = start + u64::from(block.line_count);
        }
        Ok(lines)
    }

    /// The position of the first line later than a moment, or the log's end if there is none.
    pub fn position_at(&self, stream: &Stream, moment: Time) -> io::Result<u64> {
        let Some((start, block)) =
            self.first_block(stream, |chunk| chunk.reached > Some(moment))?
        else {
            return Ok(self.end(stream));
        };
        let times = block.records().map(|record| block.decode_start(record, 0).time);
        Ok(start + times.take_while(|&time| time <= Some(moment)).count() as u64)
    }
}

fn summary((stream, log): (&Arc<Stream>, &Log)) -> StreamSummary {
    let positions = log.chunks.front().map_or(log.end, |chunk| chunk.start)..log.end;
    StreamSummary {
        stream: stream.clone(),
        positions,
        first_time: log.first_time,
        last_time: log.last_time,
        read_at: log.read_at,
    }
}

impl Store {
    fn make_room(&mut self) -> io::Result<()> {
        if self.gathered > MOST_GATHERED_BYTES {
            self.logs
                .values_mut()
                .try_for_each(|log| log.spill(&mut self.spool, &mut self.gathered))?;
        }
        if let Some(segment) = self.spool.take_overflow() {
            let mut budget = self.spool.segment_bytes() / 2;
            self.logs
                .values_mut()
                .for_each(|log| log.vacate(&segment, &mut self.spool, &mut budget));
        }
        Ok(())
    }
}

impl Log {
    /// Moves what has gathered in memory to the spool.
    fn spill(&mut self, spool: &mut Spool, gathered: &mut usize) -> io::Result<()> {
        let Some(chunk) = self.chunks.back_mut() else { return Ok(()) };
        let Storage::Memory(bytes) = &chunk.place else { return Ok(()) };
        *gathered -= bytes.len();
        spool
            .write(bytes)
            .map(|spooled| chunk.place = Storage::Spool(spooled))
            .inspect_err(|_| self.chunks.clear())
    }

    /// Leaves a segment: the log's tail moves on, and anything older is given up with all before it.
    fn vacate(&mut self, segment: &Arc<Segment>, spool: &mut Spool, budget: &mut u64) {
        let mut later_bytes = 0;
        let last_lost = self.chunks.iter_mut().rposition(|chunk| {
            let is_tail = later_bytes < KEPT_TAIL_BYTES && chunk.length as u64 <= *budget;
            later_bytes += chunk.length;
            if !matches!(&chunk.place, Storage::Spool(it) if Arc::ptr_eq(&it.segment, segment)) {
                return false;
            }
            let moved =
                is_tail.then(|| chunk.bytes().and_then(|bytes| spool.write(&bytes)).ok()).flatten();
            let Some(spooled) = moved else { return true };
            *budget -= chunk.length as u64;
            chunk.place = Storage::Spool(spooled);
            false
        });
        self.chunks.drain(..last_lost.map_or(0, |index| index + 1));
    }
}

impl Chunk {
    fn bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length];
        match &self.place {
            Storage::Memory(held) => bytes.copy_from_slice(held),
            Storage::Spool(spooled) => spooled.read(&mut bytes)?,
            Storage::File(span) => {
                let mut file = File::open(&span.path)?;
                file.seek(SeekFrom::Start(span.offset))?;
                file.read_exact(&mut bytes)?;
            }
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream(name: &str) -> Arc<Stream> {
        Arc::new(Stream { origin: Origin::Text, file: Some(name.into()) })
    }

    fn append(logs: &Logs, stream: &Arc<Stream>, numbers: Range<u64>) {
        let time = |number: u64| Time::from_second(number as i64).unwrap();
        let line = |number| Line {
            number,
            time: Some(time(number)),
            text: format!("{number:0100}"),
            ..Line::default()
        };
        let lines: Vec<_> = numbers.clone().map(line).collect();
        logs.append(
            &LogBlock::from_lines(stream.clone(), &lines),
            Some((time(numbers.start), time(numbers.end - 1))),
            &[],
        )
        .unwrap();
    }

    fn numbers(logs: &Logs, stream: &Stream, positions: Range<u64>) -> Vec<u64> {
        logs.read(stream, positions).unwrap().iter().map(|line| line.number).collect()
    }

    #[test]
    fn lines_come_back_across_memory_and_spool_and_can_be_found_by_time() {
        let (logs, stream) = (Logs::new(None), stream("a"));
        (0..300).for_each(|number| append(&logs, &stream, number..number + 1));
        append(&logs, &stream, 300..900);
        append(&logs, &stream, 900..903);
        assert_eq!(numbers(&logs, &stream, 7..2_000), (7..903).collect::<Vec<_>>());
        let at = |second| logs.position_at(&stream, Time::from_second(second).unwrap()).unwrap();
        assert_eq!([-1, 150, 600, 5_000].map(at), [0, 151, 601, 903]);
    }

    #[test]
    fn a_flood_gives_up_its_own_oldest_lines_and_not_a_quiet_log() {
        let (logs, quiet, flood) = (Logs::new(Some(1 << 20)), stream("quiet"), stream("flood"));
        append(&logs, &quiet, 0..200);
        (0..200).for_each(|block| append(&logs, &flood, block * 200..(block + 1) * 200));
        assert_eq!(numbers(&logs, &quiet, 0..200).len(), 200);
        let held = logs.summary(&flood).unwrap().positions;
        assert!(held.start > 25_000 && held.end == 40_000, "{held:?}");
        assert_eq!(numbers(&logs, &flood, held.clone()), held.collect::<Vec<_>>());
    }
}
