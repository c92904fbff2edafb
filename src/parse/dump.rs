//! `kubectl cluster-info dump`: its lists, and its logs, each between two marker lines.

use std::collections::BTreeSet;

use memchr::memmem;

use super::{
    buffer::{Buffer, records},
    log::{Log, container},
    objects::{Contents, Document},
    sink::Sink,
};
use crate::model::{Kind, Listing, LogBlock, Observation, Origin, Run, SkipCause, Skipped, Stream};

pub const START: &str = "==== START logs for container ";
pub const END: &str = "==== END logs for container ";

pub fn start_marker(line: &str) -> Option<Origin> {
    let names = line.trim().strip_prefix(START)?.strip_suffix(" ====")?;
    let (name, pod) = names.split_once(" of pod ")?;
    let (namespace, pod) = pod.split_once('/')?;
    Some(container(namespace, pod, name, Run::Current))
}

pub fn is_fetch_error(line: &str) -> bool {
    line.starts_with("Request log error: ") || line.starts_with("Create log request error: ")
}

/// What a dump lists for each namespace, after the nodes.
const LISTED: [Kind; 7] = [
    Kind::Event,
    Kind::ReplicationController,
    Kind::Service,
    Kind::DaemonSet,
    Kind::Deployment,
    Kind::ReplicaSet,
    Kind::Pod,
];

/// The last few lists. Any one of them might be filtered, but a run in a dump's order is not.
#[derive(Default)]
pub struct Lists(Vec<Contents>);

impl Lists {
    /// The lists that this document proves to be complete.
    pub fn note(&mut self, document: Document) -> Vec<Listing> {
        let Document::List(list) = document else { return Vec::new() };
        self.0.push(list);
        self.0.drain(..self.0.len().saturating_sub(LISTED.len() + 1));
        let (before, run) = self.0.split_at(self.0.len().saturating_sub(LISTED.len()));
        if !run.iter().map(|list| list.kind).eq(LISTED.map(Some)) {
            return Vec::new();
        }
        // An empty list doesn't name its namespace, but the others in its run do.
        let namespaces: BTreeSet<_> = run.iter().filter_map(|it| it.namespace.as_ref()).collect();
        let namespace = namespaces.first().filter(|_| namespaces.len() == 1);
        let nodes =
            before.iter().filter(|list| list.kind == Some(Kind::Node)).map(|list| (list, None));
        let placed = run.iter().filter_map(|list| Some((list, Some((*namespace?).clone()))));
        let whole = nodes.chain(placed).filter(|(list, _)| list.is_whole);
        whole
            .filter_map(|(list, namespace)| Some(Listing { kind: list.kind?, namespace }))
            .collect()
    }
}

/// The logs that a dump has given so far. It gives those of the current namespace twice.
#[derive(Default)]
pub struct Dump(BTreeSet<Origin>);

impl Dump {
    /// Reads one container's log, if its marker comes next.
    pub fn read_log(&mut self, buffer: &mut Buffer, sink: &mut Sink) -> bool {
        let Some(origin) = start_marker(&first_line(buffer)) else { return false };
        buffer.skip_line();
        let is_new = self.0.insert(origin.clone());
        let reason = first_line(buffer);
        if is_fetch_error(&reason) && !reason.contains(END) {
            buffer.skip_line();
            let source = Stream { origin: origin.clone(), file: None }.to_string();
            sink.send(Observation::Skipped(Skipped::new(source, SkipCause::NotCollected, reason)));
        }
        let mut log = Log::new(origin, sink);
        while !sink.stopped() {
            let lines = buffer.peek_lines(LogBlock::TARGET_BYTES);
            // A log that lacks its last line ending has the marker glued to it.
            let end = memmem::find(lines, END.as_bytes());
            let chunk = match end {
                Some(end) => Some(buffer.take(end)),
                None => buffer.take_lines(LogBlock::TARGET_BYTES),
            };
            let Some(chunk) = chunk else {
                sink.skipped(
                    SkipCause::Damaged,
                    "it ends in the middle of a container's log".into(),
                );
                break;
            };
            if is_new && !chunk.bytes.is_empty() {
                log.push(chunk, sink);
            }
            if end.is_some() {
                buffer.skip_line();
                break;
            }
        }
        log.finish(sink);
        true
    }
}

/// Reads a prompt or a warning that stands before the next part of a dump too long to be read as
/// pasted text.
pub fn read_interlude(buffer: &mut Buffer, sink: &mut Sink) -> bool {
    if buffer.ended() || sink.input.follow {
        return false;
    }
    let mut length = 0;
    let mut lines = buffer.ahead().split_inclusive(|&byte| byte == b'\n').take(5);
    let is_found = lines.any(|line| {
        let begins_part = line.trim_ascii_end() == b"{"
            || line.starts_with(b"apiVersion: ")
            || line.starts_with(START.as_bytes());
        length += if begins_part { 0 } else { line.len() };
        begins_part
    });
    if is_found && length > 0 {
        let mut log = Log::new(sink.input.own_origin(), sink);
        log.push(buffer.take(length), sink);
        log.finish(sink);
    }
    is_found && length > 0
}

fn first_line(buffer: &mut Buffer) -> String {
    let line = records(buffer.look_ahead(1024)).next().unwrap_or_default();
    String::from_utf8_lossy(&line[..line.len().min(1024)]).into_owned()
}
