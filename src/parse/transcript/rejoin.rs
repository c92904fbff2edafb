//! Rejoins lines that a terminal, a pager or a mail program wrapped.
//! A join only removes a line break and its mark, so a wrong guess loses no word.

use std::collections::{BTreeMap, BTreeSet};

use unicode_width::UnicodeWidthStr;

use super::{command::Command, folded};
use crate::parse::{
    dump,
    log::{
        Parts,
        record::{Record, is_fence},
    },
    names::split_word,
    table,
    time::Stamp,
    windows,
};

const WIDTHS: std::ops::RangeInclusive<usize> = 60..=250;
const TERMINAL_WIDTHS: &[usize] = &[80, 100, 120, 132];
const USUAL_WIDTHS: &[usize] = &[60, 70, 72, 76, 78, 79, 80, 100, 120, 132, 160];

/// The keys of describe text that often come after a long line.
const DESCRIBE_KEYS: &[&str] = &[
    "Annotations",
    "Conditions",
    "Environment",
    "Events",
    "Exit Code",
    "Image ID",
    "Labels",
    "Last State",
    "Node-Selectors",
    "QoS Class",
    "Restart Count",
    "Tolerations",
    "Volumes",
];

const RECORD_STARTS: &[&str] = &[
    "{\"level\"",
    "time=\"",
    "[INFO]",
    "[ERROR]",
    "[WARN",
    "[FATAL]",
    "[pod/",
    "panic: ",
    "goroutine ",
    dump::START,
];

type Measure = fn(&str) -> usize;
/// Programs wrap by characters, by columns or by bytes.
const MEASURES: [Measure; 3] = [|text| text.chars().count(), |text| text.width(), str::len];

/// How a line and the next become one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joint {
    Touching,
    Space,
    /// The backslash that marked the break goes.
    Marked,
    /// So does the indentation after it, as in a manual or a shell command.
    MarkedAndIndented,
    /// The indentation becomes one space, as in YAML.
    Folded,
}

/// By the index of the line above the break.
type Joints = BTreeMap<usize, Joint>;

impl Joint {
    fn join(self, above: &mut String, next: &str) {
        match self {
            Joint::Touching => {}
            Joint::Space | Joint::Folded => above.push(' '),
            Joint::Marked | Joint::MarkedAndIndented => drop(above.pop()),
        }
        // To a shell, the indentation parts two words.
        if self == Joint::MarkedAndIndented
            && next.starts_with([' ', '\t'])
            && !above.ends_with(' ')
            && Command::parse(above).is_some()
        {
            above.push(' ');
        }
        let is_indented = matches!(self, Joint::MarkedAndIndented | Joint::Folded);
        above.push_str(if is_indented { next.trim_start() } else { next });
    }
}

fn joints(lines: &[&str]) -> Joints {
    let measures =
        if lines.iter().all(|line| line.is_ascii()) { &MEASURES[2..] } else { &MEASURES };
    let text = |&measure: &Measure| {
        // A character that was cut in two has no width that can be known.
        let width = |line: &&str| if line.contains('\u{fffd}') { 0 } else { measure(line) };
        Text { widths: lines.iter().map(width).collect(), lines, measure }
    };
    let texts: Vec<_> = measures.iter().map(text).collect();
    let best = |guess: fn(&Text) -> Joints| {
        texts.iter().map(guess).max_by_key(Joints::len).unwrap_or_default()
    };
    let (at_column, at_spaces) =
        (best(|text| text.broken_at_column()), best(|text| text.broken_at_spaces()));
    // Breaks at spaces fall in the last column now and then, by chance.
    let full_lines = at_column.values().filter(|joint| **joint == Joint::Touching).count();
    let is_at_column = !at_column.is_empty() && full_lines * 5 >= at_spaces.len() * 3;
    let mut joints = if is_at_column { at_column } else { at_spaces };
    // Where a column did the breaking, a backslash is a mark only if every break has one.
    let is_mark = |(&index, _): (&usize, _)| lines[index].ends_with('\\');
    if !is_at_column {
        let marked = lines.windows(2).enumerate().filter(|(_, pair)| is_marked(pair[0], pair[1]));
        joints.extend(marked.map(|(index, _)| (index, Joint::MarkedAndIndented)));
    } else if joints.iter().all(is_mark) && joints.keys().any(|&at| !is_escape(lines[at + 1])) {
        joints.values_mut().for_each(|joint| *joint = Joint::Marked);
    }
    joints
}

/// Whether a backslash before this text would be one of its own.
fn is_escape(rest: &str) -> bool {
    rest.starts_with(['"', '\\'])
}

/// Whether `line` ends in a backslash that says that it goes on, and not in a path or a drawing.
fn is_marked(line: &str, next: &str) -> bool {
    let Some(text) = line.strip_suffix('\\') else { return false };
    let last_word = text.rsplit(' ').next().unwrap_or_default();
    let is_path = last_word.contains(":\\") || last_word.ends_with([':', '\\']);
    let is_words = text.chars().filter(|c| c.is_alphanumeric()).count() * 2 > text.trim().len();
    (is_words || Command::parse(text).is_some())
        && !is_path
        && !is_escape(next)
        && !is_fence(next)
        && !is_record(next)
}

pub fn is_wrapped(lines: &[&str]) -> bool {
    !joints(lines).is_empty()
}

/// The lines whose numbers are in `unbroken` are joined to no other, unless their writer marked the break.
pub fn rejoin(records: Vec<Record>, unbroken: &BTreeSet<u64>) -> Vec<Record> {
    let lines: Vec<_> = records.iter().map(|record| record.text.as_str()).collect();
    let mut joints = joints(&lines);
    for index in folded::open_lines(&lines) {
        joints.entry(index).or_insert(Joint::Folded);
    }
    let marked: BTreeSet<_> = folded::open_klog_lines(&lines).into_iter().collect();
    joints.extend(marked.iter().map(|&index| (index, Joint::Folded)));
    let mut joined: Vec<Record> = Vec::with_capacity(records.len());
    for (index, record) in records.into_iter().enumerate() {
        let may_join = |above: &&mut Record| {
            marked.contains(&(index - 1))
                || !unbroken.contains(&above.number) && !unbroken.contains(&record.number)
        };
        let Some(above) = joined.last_mut().filter(may_join) else {
            joined.push(record);
            continue;
        };
        // A row that broke in the padding before its message is short once that is trimmed.
        // The kubelet's `volume "name" : reason` never ends at its colon.
        let is_cut = || table::lacks_message(&above.text) || above.text.ends_with("\" :");
        let is_message = || is_cut() && !begins_line(&record.text, &above.text);
        match joints.get(&(index - 1)).copied().or_else(|| is_message().then_some(Joint::Space)) {
            Some(joint) => joint.join(&mut above.text, &record.text),
            None => joined.push(record),
        }
    }
    joined
}

struct Text<'a> {
    lines: &'a [&'a str],
    widths: Vec<usize>,
    measure: Measure,
}

impl Text<'_> {
    /// The lines of about this width that the next line might continue.
    fn open_lines(&self, fits: impl Fn(usize) -> bool) -> impl Iterator<Item = usize> {
        (0..self.lines.len().saturating_sub(1)).filter(move |&index| {
            fits(index) && !begins_line(self.lines[index + 1], self.lines[index])
        })
    }

    /// Lines that repeat are as wide as each other without any wrapping, so they count once.
    fn distinct(&self, indexes: impl Iterator<Item = usize>) -> usize {
        let ending = |index: usize| -> String {
            self.lines[index].chars().rev().filter(|c| !c.is_ascii_digit()).take(8).collect()
        };
        indexes.map(ending).collect::<BTreeSet<_>>().len()
    }

    fn broken_at_column(&self) -> Joints {
        let mut counts = BTreeMap::<usize, usize>::new();
        self.widths.iter().for_each(|&width| *counts.entry(width).or_default() += 1);
        // The prose around wrapped output may be wider than it.
        let mut wider = 0;
        let full = counts.iter().rev().find_map(|(&width, &count)| {
            let is_edge = WIDTHS.contains(&width) && count > wider * 4;
            wider += count;
            let open = || self.open_lines(move |index| self.widths[index] == width);
            // One long message in a terminal of a common width needs no second.
            let is_message = |index: usize| self.lines[index].split_whitespace().count() > 5;
            let is_in_word = |index: usize| {
                self.lines[index].ends_with(char::is_alphabetic)
                    && self.lines[index + 1].starts_with(char::is_lowercase)
            };
            let needed = match width {
                _ if TERMINAL_WIDTHS.contains(&width)
                    && wider == count
                    && open().any(is_message) =>
                {
                    1
                }
                _ if USUAL_WIDTHS.contains(&width) => 2,
                _ if wider == count && open().count() == count && open().any(is_in_word) => 2,
                _ => 3,
            };
            (is_edge && open().count() * 2 > count && self.distinct(open()) >= needed)
                .then_some(width)
        });
        let Some(full) = full else { return Joints::new() };
        // A space in the last column is often trimmed.
        let was_trimmed = !self.lines.iter().any(|line| line.ends_with(' '));
        let is_full = |index: usize| self.widths[index] == full;
        self.open_lines(|index| {
            is_full(index)
                || was_trimmed
                    && self.widths[index] + 1 == full
                    && !is_structure(self.lines[index + 1])
        })
        .map(|index| (index, if is_full(index) { Joint::Touching } else { Joint::Space }))
        .collect()
    }

    /// For each line, whether it is a log's dated record or an event, or follows on from one.
    fn within_records(&self) -> Vec<bool> {
        let (mut is_within, mut above) = (false, "");
        let judge = |&line| {
            if above.is_empty() || begins_line(line, above) {
                is_within = is_record(line) || table::is_event_line(line);
            }
            above = line;
            is_within
        };
        self.lines.iter().map(judge).collect()
    }

    fn broken_at_spaces(&self) -> Joints {
        // A word that is longer than a line is often left whole, on a line of its own.
        let widths = self.lines.iter().zip(&self.widths);
        let breakable = widths.filter(|(line, _)| line.trim().contains(' '));
        let full = breakable.map(|(_, width)| *width).max().unwrap_or_default();
        if !(60..=160).contains(&full) {
            return Joints::new();
        }
        let first_word = |index: usize| (self.measure)(split_word(self.lines[index + 1]).0);
        let within_records = self.within_records();
        let overflows = |index: usize| {
            let (line, next) = (self.lines[index], self.lines[index + 1]);
            // What would begin a line of YAML or JSON is, in a message, only its next word.
            let is_word = within_records[index]
                && (next.starts_with(['[', ']', '}'])
                    || next.starts_with("- ")
                    || first_word(index) > full / 3);
            self.widths[index] + 1 + first_word(index) > full
                && (line.contains(' ') || self.widths[index].max(first_word(index)) > full / 2)
                && !next.starts_with([' ', '\t'])
                && (is_word || !is_structure(next))
        };
        let open: Vec<_> = self.open_lines(overflows).collect();
        let goes_on = |&index: &usize| {
            self.lines[index].ends_with(' ')
                || !self.lines[index + 1].starts_with(char::is_uppercase)
        };
        let is_near_usual = USUAL_WIDTHS.iter().any(|usual| (full..full + 6).contains(usual));
        // A lone break shows by the space that it kept, or that was trimmed from the last column.
        let is_lone_break = matches!(open[..], [index] if self.lines[index].ends_with(' ')
            || TERMINAL_WIDTHS.contains(&(self.widths[index] + 1)));
        let needed = match () {
            _ if is_near_usual && is_lone_break => 1,
            _ if is_near_usual => 2,
            _ => 3,
        };
        if self.distinct(open.iter().copied().filter(goes_on)) < needed {
            return Joints::new();
        }
        let splits_words = self.widths.iter().all(|width| *width <= full);
        let gap = |index: usize| {
            let line = self.lines[index];
            let last_word = line.rsplit(' ').next().unwrap_or_default();
            let is_split_word = splits_words
                && self.widths[index] == full
                && (self.measure)(last_word) + first_word(index) > full;
            let is_hyphenated = last_word.len() > 2 && last_word.ends_with('-');
            if line.ends_with(' ') || is_split_word || is_hyphenated {
                Joint::Touching
            } else {
                Joint::Space
            }
        };
        open.into_iter().map(|index| (index, gap(index))).collect()
    }
}

/// Whether `line` begins as a line of a log does.
fn is_record(line: &str) -> bool {
    Stamp::leading(line.trim_start()).is_some_and(|(stamp, _)| stamp.month > 0)
        || RECORD_STARTS.iter().any(|start| line.starts_with(start))
}

/// Whether `line` is surely a line of its own.
fn begins_line(line: &str, above: &str) -> bool {
    let text = line.trim_start();
    let starts_alike = line.get(..10).is_some_and(|start| {
        !start.trim().is_empty() && !start.starts_with('"') && above.starts_with(start)
    });
    let is_toml_table = above.trim_start().starts_with("[plugins.") && above.ends_with(']');
    let ends_go_frame = above.rsplit(' ').next().is_some_and(|word| word.starts_with("+0x"))
        && !text.chars().all(|c| c.is_ascii_hexdigit());
    // After a journal's header, or inside a field, a message begins just as a line does.
    let awaits_message = || {
        above.trim_end().ends_with("]:")
            || above.ends_with('=')
            || above.ends_with("=\"")
            || Parts::of(above).speaker.is_some_and(|speaker| speaker.message.is_empty())
    };
    // Without a prompt, `docker` or `tail` may as well be a word in a message.
    let is_typed = |it: Command| it.verb().is_some() || !text.starts_with(&it.program);
    line.is_empty()
        || starts_alike
        || is_toml_table
        || ends_go_frame
        || is_fence(text)
        || is_record(line) && !awaits_message()
        || text.split_once(':').is_some_and(|(key, _)| DESCRIBE_KEYS.contains(&key))
        || table::is_event_line(text)
        || table::is_row_by_shape(text)
        || table::Header::parse(text).is_some()
        || windows::begins_event(text)
        || Command::parse(text).is_some_and(is_typed)
}

/// Whether `line` looks like a line of YAML, JSON, describe text or a stack trace.
fn is_structure(line: &str) -> bool {
    let text = line.trim_start();
    let is_key = |(key, _): (&str, &str)| {
        key.starts_with(char::is_uppercase) && key.split(' ').count() <= 2 && line.contains(":  ")
    };
    text.ends_with(':') && !text.contains(' ')
        || text.split_once(':').is_some_and(is_key)
        || ["- ", "at ", "File \"", "Caused by", "---", "}", "]"]
            .iter()
            .any(|start| text.starts_with(start))
        || line.starts_with(['\t', '['])
        || line.starts_with("  ")
}
