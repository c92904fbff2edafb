//! Joins the lines that k9s has wrapped.

use unicode_width::UnicodeWidthStr;

use crate::parse::log::record::Record;

/// k9s breaks a line in the last column, even inside a word.
pub fn unwrapped(lines: Vec<Record>, width: usize, begins_line: fn(&str) -> bool) -> Vec<Record> {
    let mut joined: Vec<Record> = Vec::new();
    let mut room = usize::MAX;
    for line in lines {
        let goes_on = room <= 1 && !begins_line(&line.text);
        // A space in the last column has been trimmed.
        let gap = if room == 1 { " " } else { "" };
        room = width.saturating_sub(line.text.width());
        match joined.last_mut().filter(|_| goes_on) {
            Some(above) => above.text.extend([gap, &line.text]),
            None => joined.push(line),
        }
    }
    joined
}
