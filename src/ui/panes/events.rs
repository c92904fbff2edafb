//! The events pane.

use std::sync::{Arc, Mutex, PoisonError};

use ratatui::{
    Frame,
    text::{Line, Span},
};

use super::{
    Chrome, ListCursor,
    event_rows::{EventQuery, EventRow, EventRows, Interest, Matched},
};
use crate::{
    config::{Action, Role},
    model::{Event, Kind, Time, age, printable},
    ui::{Host, Look, derived::Derived, text},
};

/// From this width an event fits on one row.
const WIDE: usize = 96;

#[derive(Default)]
pub struct EventsPane {
    query: EventQuery,
    list: Derived<EventRows>,
    matched: Arc<Mutex<Matched>>,
    cursor: ListCursor,
    /// Once the user has chosen a row, the selection follows that event.
    wanted: Option<Arc<Event>>,
}

impl EventsPane {
    pub fn selected(&self) -> Option<&EventRow> {
        self.list.value.rows.get(self.cursor.selected)
    }

    #[cfg(test)]
    pub fn is_idle(&self) -> bool {
        self.list.is_current()
    }

    pub fn filter(&self) -> &str {
        &self.query.filter
    }

    pub fn set_filter(&mut self, filter: &str) {
        self.query.filter = filter.into();
        self.list.redo();
    }

    pub fn show(&mut self, interest: Interest) {
        if interest != self.query.interest {
            (self.query.interest, self.wanted) = (interest, None);
            self.list.redo();
        }
    }

    pub fn show_all(&mut self) {
        self.query.shows_all = true;
        self.list.redo();
    }

    fn hold(&mut self) {
        self.wanted = self.selected().map(|row| row.event.clone());
    }

    pub fn outdate(&mut self) {
        self.list.outdate();
    }

    pub fn update(&mut self, host: &Host) {
        // Matching may compile a pattern, so even a few events are not for the keyboard's thread.
        let size = if host.view.state.events().len() == 0 { 0 } else { usize::MAX };
        let is_new = self.list.update(&host.waker, size, || {
            let (view, session) = (host.view.clone(), host.session.clone());
            let namespace = session.info().namespace.clone();
            let query = EventQuery { namespace, ..self.query.clone() };
            let matched = self.matched.clone();
            move || {
                let mut matched = matched.lock().unwrap_or_else(PoisonError::into_inner);
                EventRows::new(&view.state, session.catalogue(), &query, &mut matched)
            }
        });
        if is_new {
            let find = |event: &Arc<Event>| {
                self.list.value.rows.iter().position(|row| row.says_the_same(event))
            };
            self.cursor.selected = self.wanted.as_ref().and_then(find).unwrap_or(0);
        }
    }

    /// Whether the action was one of this pane's.
    pub fn perform(&mut self, action: Action) -> bool {
        let query = &mut self.query;
        match action {
            Action::AllEvents => query.shows_all = !query.shows_all,
            _ if query.sorting.perform(action) => {}
            _ => {
                let has_moved = self.cursor.perform(action, self.list.value.rows.len());
                self.hold();
                return has_moved;
            }
        }
        self.list.redo();
        true
    }

    pub fn click(&mut self, screen_row: u16) {
        self.cursor.click(screen_row);
        self.hold();
    }

    pub fn draw(&mut self, frame: &mut Frame, chrome: &Chrome, host: &Host, now: Time) {
        let (list, query, look) = (&self.list.value, &self.query, &host.look);
        let subject = match query.interest.0.first() {
            _ if list.rows.is_empty() => "",
            Some(id) if list.is_selection => &id.name,
            Some(_) if !query.shows_all => "all: selection has none",
            _ => "all",
        };
        let badges = super::badges(query.sorting.label(), &query.filter, look);
        let room = chrome.draw(frame, host, subject, badges, Vec::new());
        if list.rows.is_empty() {
            self.cursor.start_frame(room);
            return super::draw_absence(frame, room, Kind::Event, &query.filter, host);
        }
        let cells = usize::from(room.width);
        let rows_each = match room.height {
            _ if cells >= WIDE => 1,
            height if usize::from(height) >= list.rows.len().min(8) * 3 => 3,
            _ => 2,
        };
        self.cursor.draw(frame, (chrome, room), (list.rows.len(), rows_each), look, |index| {
            let row = &list.rows[index];
            let is_obvious =
                list.is_selection && row.event.about.as_ref() == query.interest.0.first();
            lines(row, (cells, rows_each), is_obvious, chrome, now, look)
        });
    }
}

fn lines(
    row: &EventRow,
    (cells, rows): (usize, usize),
    is_object_obvious: bool,
    chrome: &Chrome,
    now: Time,
    look: &Look,
) -> Vec<Line<'static>> {
    let event = &row.event;
    let (mark, role) = if event.warning { ("▲", Role::Warning) } else { (" ", Role::Text) };
    let count = if row.count > 1 { format!(" ×{}", row.count) } else { String::new() };
    let age = row.last.map(|last| age(last, now)).unwrap_or_default();
    let object = printable(if is_object_obvious { "" } else { &event.about_text });
    let highlight = row.highlight.as_ref().filter(|_| !chrome.hides_findings);
    let mut message = vec![look.span(
        if event.warning { Role::Text } else { Role::Muted },
        text::head(&row.message, cells * 4),
    )];
    if let Some(highlight) = highlight {
        message = text::restyle(
            &message,
            highlight.range.clone(),
            look.style(if highlight.is_cause { highlight.role() } else { Role::Text }),
        );
    }
    let mut head =
        vec![look.span(role, format!(" {mark} {}", event.reason)), look.span(Role::Muted, count)];
    if rows == 1 {
        let mut line =
            text::spread(head, vec![look.span(Role::Muted, format!("{age} "))], 36).spans;
        line.extend(
            (!is_object_obvious)
                .then(|| look.span(Role::Muted, text::fit(&text::clip_middle(&object, 28), 29))),
        );
        line.extend(message);
        let label = highlight.map(|it| it.badge(false, look));
        return vec![text::spread(line, label.into_iter().collect(), cells)];
    }
    let left = cells.saturating_sub(text::width(&text::plain(&head)) + age.len() + 3);
    let name = object.split_once('/').map_or(&*object, |(_, name)| name);
    head.extend(
        (left >= 6).then(|| look.span(Role::Muted, format!(" {}", text::clip_middle(name, left)))),
    );
    message.insert(0, Span::raw("   "));
    let mut parts = if rows > 2 {
        text::wrap(&message.into(), cells.saturating_sub(1))
    } else {
        vec![message.into()]
    };
    if parts.len() >= rows {
        parts.truncate(rows - 1);
        parts[rows - 2].push_span(look.span(Role::Muted, "…"));
    }
    parts.insert(0, text::spread(head, vec![look.span(Role::Muted, format!("{age} "))], cells));
    parts
}
