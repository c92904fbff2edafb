//! The pods pane.

use ratatui::{
    Frame,
    layout::{Position, Rect},
};

use super::{
    Chrome, ListCursor,
    pod_rows::{Grouping, PodQuery, PodRows, Row},
    pod_table::{self, Table},
};
use crate::{
    config::{Action, Role},
    model::{Kind, ObjectRef, Time},
    source::SourceKind,
    ui::{Host, derived::Derived, widgets},
};

#[derive(Default)]
pub struct PodsPane {
    query: PodQuery,
    list: Derived<PodRows>,
    cursor: ListCursor,
    /// Where the titles of the columns were drawn.
    header: Option<(Rect, Table)>,
    /// The selection follows the object, wherever its row goes.
    wanted: Option<ObjectRef>,
}

impl PodsPane {
    /// A pod, or the workload or node that heads a group.
    pub fn selected(&self) -> Option<&ObjectRef> {
        self.list.value.rows.get(self.cursor.selected).map(Row::id)
    }

    pub fn rows(&self) -> usize {
        self.list.value.rows.len()
    }

    pub fn filter(&self) -> &str {
        &self.query.filter
    }

    pub fn set_filter(&mut self, filter: &str) {
        self.query.filter = filter.into();
        self.list.redo();
    }

    /// `None` selects whichever row is first.
    pub fn select(&mut self, id: Option<&ObjectRef>) {
        self.wanted = id.cloned();
        let index = id.map_or(Some(0), |id| self.list.value.position(id));
        self.cursor.selected = index.unwrap_or(self.cursor.selected);
    }

    /// From now on the selection stays with its object.
    pub fn hold(&mut self) {
        self.wanted = self.selected().cloned();
    }

    pub fn outdate(&mut self) {
        self.list.outdate();
    }

    /// Returns whether the rows are new.
    pub fn update(&mut self, host: &Host, hides_findings: bool) -> bool {
        let size = host.view.coverage.pods.max(self.rows());
        let is_new = self.list.update(&host.waker, size, || {
            let namespace = host.session.info().namespace.clone();
            let (view, query) = (host.view.clone(), PodQuery { namespace, ..self.query.clone() });
            let logs = (host.session.info().kind != SourceKind::Cluster)
                .then(|| host.session.logs().clone());
            move || {
                let streams = logs.iter().flat_map(|logs| logs.streams());
                let begun =
                    streams.filter(|it| view.cursor.is_none() || it.first_time <= view.cursor);
                let logged = begun.filter_map(|it| it.stream.pod().cloned()).collect();
                PodRows::new(
                    &view.state,
                    if hides_findings { &[] } else { &view.findings },
                    logged,
                    &query,
                )
            }
        });
        if is_new {
            let index = self.wanted.as_ref().and_then(|id| self.list.value.position(id));
            self.cursor.selected = index.unwrap_or(0);
        }
        is_new
    }

    /// Whether the action was one of this pane's.
    pub fn perform(&mut self, action: Action) -> bool {
        let query = &mut self.query;
        match action {
            Action::Group => {
                query.grouping = match query.grouping {
                    Grouping::None => Grouping::Workload,
                    Grouping::Workload => Grouping::Node,
                    Grouping::Node => Grouping::None,
                }
            }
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

    /// A click on a column's title sorts by it.
    pub fn click(&mut self, position: Position) {
        let header = self.header.as_ref().filter(|(area, _)| area.contains(position));
        match header.and_then(|(area, table)| table.order_at((position.x - area.x).into())) {
            Some(order) => {
                self.query.sorting.choose(order);
                self.list.redo();
            }
            None => self.cursor.click(position.y),
        }
        self.hold();
    }

    pub fn group_by(&mut self, grouping: Grouping) {
        self.query.grouping = grouping;
        self.list.redo();
    }

    pub fn draw(&mut self, frame: &mut Frame, chrome: &Chrome, host: &Host, now: Time) {
        let (list, query, look) = (&self.list.value, &self.query, &host.look);
        let count = match (list.shown, list.broken) {
            _ if list.total == 0 => String::new(),
            (shown, _) if shown < list.total => format!("{shown} of {}", list.total),
            (shown, 0) => shown.to_string(),
            (shown, broken) => format!("{broken} of {shown} broken"),
        };
        let badges = super::badges(query.sorting.label(), &query.filter, look);
        let whereabouts = match list.rows.get(self.cursor.selected) {
            Some(Row::Pod(pod)) => [pod.object.id.namespace.as_str(), pod.node()].to_vec(),
            _ => Vec::new(),
        };
        let whereabouts: Vec<_> = whereabouts.into_iter().filter(|part| !part.is_empty()).collect();
        let footer =
            (!whereabouts.is_empty()).then(|| look.badge(Role::Muted, &whereabouts.join(" · ")));
        let mut room = chrome.draw(frame, host, &count, badges, footer.into_iter().collect());
        self.header = None;
        if list.rows.is_empty() {
            self.cursor.start_frame(room);
            return super::draw_absence(frame, room, Kind::Pod, &query.filter, host);
        }
        let cells = usize::from(room.width);
        let table = Table::new(cells.saturating_sub(1), list.widest);
        if room.height > 3 {
            widgets::put(frame, room, 0, table.header(query.sorting.by, look));
            self.header = Some((Rect { height: 1, ..room }, table));
            room = Rect { y: room.y + 1, height: room.height - 1, ..room };
        }
        self.cursor.draw(frame, (chrome, room), (list.rows.len(), 1), look, |index| {
            match &list.rows[index] {
                Row::Pod(pod) => vec![table.pod(pod, now, look)],
                Row::Group(group) => vec![pod_table::group(group, cells, look)],
            }
        });
    }
}
