//! Chooses, folds and sorts the events.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use super::sorting::Sorting;
use crate::{
    model::{Event, Kind, ObjectRef, Time, one_line, printable},
    signature::{Catalogue, Channel, Speaker},
    timeline::State,
    ui::{logs::Highlight, pattern::Pattern},
};

/// The objects whose events are wanted. A workload stands for its ReplicaSets and pods too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interest(pub Vec<ObjectRef>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum EventOrder {
    /// Warnings first, and the latest of each first.
    #[default]
    Severity,
    Time,
    Count,
    Reason,
    Object,
}

#[derive(Clone, Default)]
pub struct EventQuery {
    /// With `-n`, a bundle still holds the other namespaces' events.
    pub namespace: Option<String>,
    pub interest: Interest,
    pub shows_all: bool,
    pub filter: String,
    pub sorting: Sorting<EventOrder>,
}

/// Events that say the same of the same object.
pub struct EventRow {
    pub event: Arc<Event>,
    pub count: u64,
    pub last: Option<Time>,
    /// On one line, and safe to show.
    pub message: String,
    /// Its range is in `message`.
    pub highlight: Option<Highlight>,
}

#[derive(Default)]
pub struct EventRows {
    pub rows: Vec<EventRow>,
    /// Whether these are the selection's events. If it has none, all are shown.
    pub is_selection: bool,
}

/// What each event's text matches. The rows are made again at every change, and this is kept.
#[derive(Default)]
pub struct Matched(HashMap<String, Option<Highlight>>);

impl Matched {
    fn highlight(&mut self, row: &EventRow, catalogue: &Catalogue) -> Option<Highlight> {
        let Event { warning, reason, .. } = &*row.event;
        let lead = Event { warning: *warning, reason: reason.clone(), ..Event::default() }.text();
        let find = |text: &String| {
            let speaker = Speaker { channel: Some(Channel::Event), ..Speaker::default() };
            let found = Highlight::find(text, &speaker, catalogue, None)?;
            let [start, end] =
                [found.range.start, found.range.end].map(|it| it.saturating_sub(lead.len()));
            Some(Highlight { range: start..end, ..found })
        };
        self.0.entry(format!("{lead}{}", row.message)).or_insert_with_key(find).clone()
    }
}

impl Interest {
    fn covers(&self, event: &Event, state: &State) -> bool {
        let Some(about) = &event.about else { return false };
        self.0.iter().any(|id| {
            // Pasted events often leave out their namespace.
            let is_near = about.namespace == id.namespace
                || about.namespace.is_empty()
                || id.namespace.is_empty();
            let is_same = about.kind == id.kind && about.name == id.name;
            // Comparing names first saves most lookups. An operator names its pods as it likes.
            let may_own = |owner: &ObjectRef, owned: &ObjectRef| {
                !owner.kind.is_built_in()
                    || (owner.kind.is_workload() && owned.name.starts_with(&owner.name))
            };
            let is_owned = || may_own(id, about) && state.workload_of(about) == *id;
            let is_owner = || {
                id.kind == Kind::Pod
                    && may_own(about, id)
                    && state.workload_of(about) == state.workload_of(id)
            };
            is_near && (is_same || is_owned() || is_owner())
        })
    }
}

impl EventRow {
    pub fn says_the_same(&self, other: &Event) -> bool {
        sameness(&self.event) == sameness(other)
    }
}

fn sameness(event: &Event) -> [&str; 4] {
    [&event.namespace, &event.about_text, &event.reason, &event.message]
}

impl EventRows {
    pub fn new(
        state: &State,
        catalogue: &Catalogue,
        query: &EventQuery,
        matched: &mut Matched,
    ) -> Self {
        // Then most of it is about events that are no longer held.
        if matched.0.len() > 2 * state.events().len() {
            matched.0.clear();
        }
        let own =
            state.events().filter(|event| !query.shows_all && query.interest.covers(event, state));
        let mut events: Vec<_> = own.collect();
        let is_selection = !events.is_empty();
        if !is_selection {
            let is_shown = |event: &&Arc<Event>| {
                let namespace = &event.namespace;
                query
                    .namespace
                    .as_ref()
                    .is_none_or(|only| namespace == only || namespace.is_empty())
            };
            events = state.events().filter(is_shown).collect();
        }
        let filter = Pattern::filter(&query.filter);
        events.retain(|event| {
            filter.as_ref().is_none_or(|filter| filter.matches_any(sameness(event)))
        });

        let (mut rows, mut places) = (Vec::<EventRow>::new(), HashMap::new());
        for event in events {
            let place = *places.entry(sameness(event)).or_insert(rows.len());
            if place == rows.len() {
                let message = printable(&one_line(&event.message)).into_owned();
                rows.push(EventRow {
                    event: event.clone(),
                    count: 0,
                    last: None,
                    message,
                    highlight: None,
                });
            }
            rows[place].count += u64::from(event.count.max(1));
            rows[place].last = rows[place].last.max(event.last);
        }
        rows.sort_by_key(|row| Reverse(row.last));
        match query.sorting.by {
            EventOrder::Severity => rows.sort_by_key(|row| !row.event.warning),
            EventOrder::Time => {}
            EventOrder::Count => rows.sort_by_key(|row| Reverse(row.count)),
            EventOrder::Reason => rows.sort_by(|a, b| a.event.reason.cmp(&b.event.reason)),
            EventOrder::Object => rows.sort_by(|a, b| a.event.about_text.cmp(&b.event.about_text)),
        }
        if query.sorting.is_reversed {
            rows.reverse();
        }
        rows.iter_mut().for_each(|row| row.highlight = matched.highlight(row, catalogue));
        Self { rows, is_selection }
    }
}
