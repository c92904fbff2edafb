//! Tells an event that was saved again from another one with the same words.
//!
//! An API object has a key of its own. A row of a table or of `describe` has none, so it is taken
//! for a known event with its words and its object, unless another row of that table already was.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use crate::model::{Event, one_line};

/// A command and a header put two tables' rows at least this many lines apart.
const LINES_BETWEEN_TABLES: u64 = 3;

#[derive(Default)]
pub struct SeenEvents {
    events: Vec<Entry>,
    by_key: HashMap<String, usize>,
    /// By the hash of the reason and message, and then by the name of the object.
    by_words: BTreeMap<(u64, String), Vec<usize>>,
    hasher: RandomState,
    /// For each file, the line of its last row and the number of that row's table.
    last_rows: HashMap<String, (u64, usize)>,
    table_count: usize,
}

struct Entry {
    event: Arc<Event>,
    /// No API object has been seen for it.
    is_row: bool,
    /// The last table that had a row for it.
    table: Option<usize>,
}

impl SeenEvents {
    /// What to report, under the key of the first copy. `None` if this copy adds nothing.
    pub fn admit(&mut self, event: Arc<Event>) -> Option<Arc<Event>> {
        let table = self.table_of(&event);
        let is_row = table.is_some();
        let words = self.hasher.hash_one((&event.reason, one_line(&event.message)));
        let known = self.by_key.get(&event.key).copied();
        let index = known.or_else(|| self.twin(&event, words, table)).unwrap_or(self.events.len());
        if !is_row {
            self.by_key.insert(event.key.clone(), index);
        }
        let Some(entry) = self.events.get_mut(index) else {
            self.by_words.entry((words, name(&event).to_owned())).or_default().push(index);
            self.events.push(Entry { event: event.clone(), is_row, table });
            return Some(event);
        };
        entry.table = table.or(entry.table);
        let (copy, known) = (&*event, &*entry.event);
        let is_fuller = entry.is_row && !is_row;
        // An age is too rough to set against a timestamp, but a count is exact.
        let is_newer = match is_row == entry.is_row {
            true => (copy.count, copy.last) > (known.count, known.last),
            false => copy.count > known.count,
        };
        if !is_fuller && !is_newer {
            return None;
        }
        let says_less = is_row && (!entry.is_row || name(copy).is_empty());
        let (full, new) =
            (if says_less { known } else { copy }, if is_newer { copy } else { known });
        let last = if copy.count == known.count { full.last } else { new.last.max(full.last) };
        entry.event =
            Arc::new(Event { key: known.key.clone(), count: new.count, last, ..full.clone() });
        entry.is_row &= is_row;
        Some(entry.event.clone())
    }

    /// `None` for an API object. A row's key is its place in its file.
    fn table_of(&mut self, event: &Event) -> Option<usize> {
        let cited = event.cited.as_ref()?;
        let line: u64 = event.key.strip_prefix(&cited.source)?.strip_prefix(':')?.parse().ok()?;
        let last = self.last_rows.get(&cited.source);
        let same = last.filter(|(last, _)| line.abs_diff(*last) < LINES_BETWEEN_TABLES);
        let table = same.map_or(self.table_count, |&(_, table)| table);
        self.table_count = self.table_count.max(table + 1);
        self.last_rows.insert(cited.source.clone(), (line, table));
        Some(table)
    }

    fn twin(&self, event: &Event, words: u64, table: Option<usize>) -> Option<usize> {
        let about = name(event);
        let named = self.by_words.range((words, about.to_owned())..);
        let named =
            named.take_while(|(key, _)| key.0 == words && (about.is_empty() || key.1 == about));
        named.flat_map(|(_, indexes)| indexes).copied().find(|&index| {
            let known = &self.events[index];
            let (ours, theirs) = (&event.namespace, &known.event.namespace);
            let is_free = if table.is_some() { known.table != table } else { known.is_row };
            is_free && (ours.is_empty() || theirs.is_empty() || ours == theirs)
        })
    }
}

/// Empty where the text doesn't say what the event is about.
fn name(event: &Event) -> &str {
    event.about_text.rsplit('/').next().unwrap_or_default()
}
