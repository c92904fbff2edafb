//! Keeps plain logs away from the line-by-line reading that pasted text needs.

use std::sync::LazyLock;

use memchr::{memchr, memmem, memrchr};
use regex::bytes::Regex;

use super::{command::Command, rejoin};
use crate::{
    model::{LogBlock, lossy_text},
    parse::{
        buffer::{Buffer, records},
        dump,
        input::Input,
        log::Parts,
        objects, table,
        time::Stamp,
        windows,
    },
};

/// Text up to this size is read as a whole. Longer text is read a block at a time.
pub const BATCH_BYTES: usize = 8 << 20;
/// Less than this is quick to read either way.
const SMALL_BYTES: usize = 32 << 10;
const SAMPLE_LINES: usize = 50;

/// Signs of commands, kubectl's output, node configs and keys.
const MARKS: &[&str] = &[
    "kubectl ",
    "k logs ",
    "oc logs ",
    "\"metadata\": {",
    "\nspec:",
    " <==",
    "K9s Rev:",
    "┌─",
    "\"cgroupDriver",
    "io.containerd.grpc.v1.cri\"]",
    "SystemdCgroup =",
    "-----BEGIN",
    "TimeCreated",
    "TimeGenerated",
    dump::START,
];

/// These count only outside the dated lines of a log. A kubelet's are full of `UniqueName: `.
const MARKS_OUTSIDE_LOGS: &[&str] =
    &["NAME ", "Name: ", "Events:", "apiVersion: ", "\"apiVersion\"", "cgroupDriver"];

/// What a line of a command's output begins with, and parts of the commands. No log is full of them,
/// so one pass rules out nearly every block of one.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r#"NAME|Name: |apiVersion: |Events:|LAST SEEN|==== |==> |\* ==> |┌─|```|\$ |-----BEGIN|\{\r?\n +"(?:apiVersion|kind)""#;
    let commands = r"~\$ |~# |\]\$ |\]# |ectl |nalctl |k get |k logs |k describe |oc get |oc logs |oc describe ";
    Regex::new(&format!(r"\n(?:{starts})|{commands}")).expect("the pattern is valid")
});

/// Whether the rest of the input may be more than one long log.
pub fn suits(buffer: &mut Buffer, input: &Input) -> bool {
    input.follow
        || input.origin.is_none()
        || begins_with_rows(buffer.peek_lines(LogBlock::TARGET_BYTES))
        || !is_long(buffer)
}

pub fn is_long(buffer: &mut Buffer) -> bool {
    buffer.look_ahead(BATCH_BYTES);
    !buffer.ended()
}

/// Whether a command, or what one prints, begins in this block of a long text.
pub fn has_output(block: &[u8]) -> bool {
    let line_at = |at: usize| {
        let start = memrchr(b'\n', &block[..at]).map_or(0, |end| end + 1);
        &block[start..memchr(b'\n', &block[at..]).map_or(block.len(), |end| at + end)]
    };
    // A log may speak of kubectl as well.
    let is_command = |at| Command::parse(&String::from_utf8_lossy(line_at(at))).is_some();
    let head = [b"\n", &block[..block.len().min(40)]].concat();
    SIGNS.find(&head).is_some_and(|found| found.start() == 0)
        || SIGNS.find_iter(block).any(|it| block[it.start()] == b'\n' || is_command(it.start()))
}

/// Where a document, a private key or a frame begins that goes on beyond this batch.
pub fn unfinished_start(batch: &[u8]) -> Option<usize> {
    let unclosed = |opening: &str, closing: &str| {
        let start = memmem::rfind(batch, opening.as_bytes())? + 1;
        memmem::find(&batch[start..], closing.as_bytes()).is_none().then_some(start)
    };
    (batch.len() >= SMALL_BYTES).then_some(())?;
    objects::unfinished_start(batch)
        .or_else(|| unclosed("\n-----BEGIN", "-----END"))
        .or_else(|| unclosed("\n┌", "└"))
}

pub fn is_plain_log(batch: &[u8]) -> bool {
    if batch.len() < SMALL_BYTES || memchr::memchr(b'\n', batch).is_none() {
        return false;
    }
    let sample: Vec<_> = records(batch).take(SAMPLE_LINES).map(String::from_utf8_lossy).collect();
    !begins_with_rows(batch)
        && !rejoin::is_wrapped(&sample.iter().map(AsRef::as_ref).collect::<Vec<_>>())
        && MARKS.iter().all(|mark| memmem::find(batch, mark.as_bytes()).is_none())
        && MARKS_OUTSIDE_LOGS.iter().all(|mark| is_only_in_log_lines(batch, mark))
}

fn is_only_in_log_lines(mut batch: &[u8], mark: &str) -> bool {
    let finder = memmem::Finder::new(mark);
    while let Some(at) = finder.find(batch) {
        let start = memrchr(b'\n', &batch[..at]).map_or(0, |end| end + 1);
        let end = memchr(b'\n', &batch[at..]).map_or(batch.len(), |end| at + end);
        let line = lossy_text(&batch[start..end]);
        // A table, a manifest or describe text has no line that begins with a time. One that is in
        // an envelope may, and a Secret that a log quotes must still be hidden.
        let Parts { text, .. } = Parts::of(&line);
        if Stamp::leading(&line).is_none() || text.len() < line.len() || line.contains("\"Secret") {
            return false;
        }
        batch = &batch[end..];
    }
    true
}

pub fn begins_with_rows(text: &[u8]) -> bool {
    records(text).take(SAMPLE_LINES).map(String::from_utf8_lossy).any(|line| {
        line.starts_with("Name: ")
            || table::Header::parse(&line).is_some()
            || table::is_row_by_shape(&line)
            || table::is_event_line(&line)
            || windows::begins_event(&line)
            || windows::is_table_header(&line)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_kubectl_count_anywhere_but_in_a_dated_line() {
        let start = "Mar 01 08:00:01 node-a kubelet[7]: ";
        let log: String = (0..900)
            .map(|n| format!("{start}mounted volume {} (UniqueName: a{n})\n", "x".repeat(n % 37)))
            .collect();
        assert!(is_plain_log(log.as_bytes()));
        for line in [
            "Name:         web".to_owned(),
            "2026-03-01T08:00:00.000000001Z stdout F NAME   READY".to_owned(),
            format!(
                r#"{start}applied {{"apiVersion":"v1","data":{{"a":"Yg=="}},"kind":"Secret"}}"#
            ),
            format!(r#"{start}config {{"cgroupDriver": "systemd"}}"#),
        ] {
            assert!(!is_plain_log(format!("{log}{line}\n").as_bytes()), "{line}");
        }
    }
}
