//! A screen copied from k9s. Each view becomes what kubectl would print for it.

mod logs;
mod rows;
mod title;
mod wrapping;

use title::Title;
use unicode_width::UnicodeWidthStr;
use wrapping::unwrapped;

use super::{command::Command, layout::Layout};
use crate::parse::{log::record::Record, sink::Sink, time::Stamp};

/// The frame is double in old releases.
const SIDES: [char; 2] = ['│', '║'];
const BOTTOM_CORNERS: [char; 2] = ['└', '╚'];
/// The lines above the frame, which go on with the keys and the logo.
const INFO_KEYS: &[&str] =
    &["Context:", "Cluster:", "User:", "K9s Rev:", "K8s Rev:", "CPU:", "MEM:"];

/// Takes the frames off, and notes what each view shows.
pub fn unframe(records: Vec<Record>, layout: &mut Layout, sink: &mut Sink) -> Vec<Record> {
    let mut kept: Vec<Record> = Vec::with_capacity(records.len());
    let mut records = records.into_iter().peekable();
    while let Some(first) = records.next() {
        if first.text.trim_start().starts_with("K9s Rev:") {
            while kept.pop_if(|above| is_info(above)).is_some() {}
            while records.next_if(is_info).is_some() {}
            continue;
        }
        let title = Title::parse(&first.text);
        // A selection made with the mouse often leaves the title out, or the frame as well.
        let is_table = rows::is_header(&first.text) || rows::is_pod(&first.text);
        let is_text = title.is_none()
            && !is_table
            && is_text_line(&first.text)
            && records
                .peek()
                .is_some_and(|next| is_text_line(&next.text) && has_both_sides(&next.text));
        if title.is_none() && !is_table && !is_text {
            kept.push(first);
            continue;
        }
        let has_frame = title.is_some() || first.text.contains(SIDES);
        let mut lines = Vec::new();
        match &title {
            Some(title) => {
                layout.heading(first.number, title.command());
                kept.push(Record { number: first.number, text: title.written.clone() });
            }
            None => lines.push(first),
        }
        let is_inside = |next: &Record| match has_frame {
            true => is_framed(&next.text),
            false => rows::could_be_row(&next.text),
        };
        lines.extend(std::iter::from_fn(|| records.next_if(is_inside)));
        let (lines, width) = without_sides(lines);
        let lines = match &title {
            Some(title) if title.is_log() => logs::read(lines, width, title, layout),
            Some(title) if !title.is_table => as_text(lines, width),
            None if is_text => as_text(lines, width),
            _ => rows::as_kubectl(lines, width, title.as_ref(), sink),
        };
        layout.unbroken.extend(lines.iter().map(|line| line.number));
        kept.extend(lines);
        if let Some(end) = records.next_if(|it| it.text.trim_start().starts_with(BOTTOM_CORNERS)) {
            layout.heading(end.number, Command::default());
            kept.push(Record { text: String::new(), ..end });
        }
    }
    kept
}

fn is_info(record: &Record) -> bool {
    INFO_KEYS.iter().any(|key| record.text.trim_start().starts_with(key))
}

fn is_framed(text: &str) -> bool {
    let text = text.trim();
    text.starts_with(SIDES) || text.ends_with(SIDES)
}

/// A line of a frame that has one column. Other tools draw tables with the same bars.
fn is_text_line(text: &str) -> bool {
    let inner = text.trim().strip_suffix(SIDES);
    inner.is_some_and(|inner| !inner.trim_start_matches(SIDES).contains(SIDES))
}

fn has_both_sides(text: &str) -> bool {
    text.trim().starts_with(SIDES) && text.trim().ends_with(SIDES)
}

/// A description, a manifest or a log without its title.
fn as_text(lines: Vec<Record>, width: Option<usize>) -> Vec<Record> {
    let begins_line = |text: &str| {
        let key =
            text.split_once(':').filter(|(_, value)| value.is_empty() || value.starts_with("  "));
        text.starts_with("  ") || key.is_some() || Stamp::leading(text).is_some()
    };
    match width {
        Some(width) => unwrapped(lines, width, begins_line),
        None => lines,
    }
}

/// The lines that hold something, and the frame's inner width if it shows.
fn without_sides(mut lines: Vec<Record>) -> (Vec<Record>, Option<usize>) {
    let inner = |text: &str| {
        let text = text.trim_end();
        let right = text.strip_suffix(SIDES).map(|it| it.strip_suffix(' ').unwrap_or(it));
        let text = right.unwrap_or(text);
        let left =
            text.trim_start().strip_prefix(SIDES).map(|it| it.strip_prefix(' ').unwrap_or(it));
        (left.unwrap_or(text).to_owned(), left.is_some(), right.is_some())
    };
    let whole =
        lines.iter().map(|line| inner(&line.text)).filter(|(_, left, right)| *left && *right);
    let width = whole.map(|(text, ..)| text.width()).max();
    for line in &mut lines {
        let (text, has_left, has_right) = inner(&line.text);
        // The selection began inside this line, so only its end is in place.
        let lost =
            width.filter(|_| has_right && !has_left).unwrap_or(0).saturating_sub(text.width());
        line.text = " ".repeat(lost) + text.trim_end();
    }
    lines.retain(|line| !line.text.trim().is_empty());
    (lines, width)
}
