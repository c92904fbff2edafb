//! Puts a frame together. It does no I/O.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    widgets::Clear,
};

use super::{Console, layout::Needs, strip};
use crate::{
    config::Role,
    model::Link,
    ui::{Pane, document::Document, pages, panes::Chrome, terminal, widgets},
};

/// From this width the side panel stands beside the panes. Under it, it lies below them.
const WIDTH_FOR_SIDE: u16 = 150;
const SIDE_WIDTH: u16 = 52;

impl Console {
    pub fn draw(&mut self, frame: &mut Frame) {
        let (screen, look) = (frame.area(), &self.host.look);
        let cells = usize::from(screen.width);
        frame.buffer_mut().set_style(screen, look.style(Role::Screen));
        let mut top = vec![self.header(cells)];
        top.extend(self.banners(cells));
        let strip_height = u16::from(self.host.view.span.is_some());
        let heights = [
            Constraint::Length(top.len() as u16),
            Constraint::Fill(1),
            Constraint::Length(strip_height),
            Constraint::Length(1),
        ];
        let [header, body, strip, bar] = Layout::vertical(heights).areas(screen);
        top.into_iter().enumerate().for_each(|(row, line)| widgets::put(frame, header, row, line));

        let body = self.draw_panel(frame, body);
        self.draw_panes(frame, body);
        strip::draw(frame, strip, &mut self.panes.playback, &self.host, self.hides_findings);
        if let Some(layer) = self.layers.last_mut() {
            let faded = Style::reset()
                .patch(self.host.look.style(Role::Screen))
                .patch(self.host.look.style(Role::Border));
            if layer.fades_panes() {
                frame.buffer_mut().set_style(body, faded);
            }
            layer.draw(frame, body, &self.host);
        }
        self.draw_message(frame, bar);
        match &mut self.prompt {
            Some(prompt) => prompt.draw(frame, bar, &self.host.look),
            None => widgets::put(frame, bar, 0, self.key_bar(cells)),
        }
        if self.appearance.is_ascii {
            terminal::to_ascii(frame.buffer_mut());
        }
    }

    /// Returns the room that is left.
    fn draw_panel(&mut self, frame: &mut Frame, body: Rect) -> Rect {
        let Some(panel) = &mut self.panel else { return body };
        let [rest, own] = match body.width >= WIDTH_FOR_SIDE {
            true => Layout::horizontal([Constraint::Fill(1), Constraint::Length(SIDE_WIDTH)])
                .areas(body),
            false => {
                let height = panel.height().min(body.height / 2);
                Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(body)
            }
        };
        panel.draw(frame, own, &self.host);
        rest
    }

    fn draw_panes(&mut self, frame: &mut Frame, body: Rect) {
        let (view, now) = (self.host.view.clone(), self.now());
        let (pod_rows, has_events) = (self.panes.pods.rows(), view.coverage.events > 0);
        let has_no_pods =
            pod_rows == 0 && view.coverage.pods == 0 && self.panes.pods.filter().is_empty();
        let needs = Needs {
            focus: self.focus,
            finding_rows: self.panes.findings.height(body.width),
            pod_rows,
            pods: view.coverage.pods.max(pod_rows),
            has_events: has_events || self.cluster.is_some(),
            is_only_text: self.cluster.is_none() && has_no_pods && !has_events,
        };
        let pointer = self.panel.as_ref().and_then(|panel| panel.pointer());
        let is_stale = matches!(view.status.link, Link::Down { heard: Some(_), .. });
        for (pane, area) in self.arrangement.place(body, needs) {
            let pointer = pointer.as_ref().filter(|pointer| pointer.pane == pane);
            let is_focused = pane == self.focus;
            let chrome = Chrome {
                pane,
                area,
                is_focused,
                is_pointed_at: pointer.is_some(),
                hides_findings: self.hides_findings,
            };
            match pane {
                Pane::Pods => self.panes.pods.draw(frame, &chrome, &self.host, now),
                Pane::Logs => {
                    let evidence = self.evidence_without_logs();
                    self.panes.logs.draw(frame, &chrome, &self.host, evidence)
                }
                Pane::Events => self.panes.events.draw(frame, &chrome, &self.host, now),
                Pane::Findings => self.panes.findings.draw(frame, &chrome, &self.host, now),
            }
            if is_stale && matches!(pane, Pane::Pods | Pane::Events) {
                frame.buffer_mut().set_style(area, Style::new().dim().italic());
            }
            if let Some(text) = pointer.and_then(|pointer| pointer.text.as_deref()) {
                self.point_at(frame, area, text);
            }
        }
    }

    /// A pod that never started has no log, so the logs pane shows what its finding rests on.
    fn evidence_without_logs(&self) -> Document {
        let mut document = Document::default();
        let is_about_subject = |it: &&crate::model::Finding| {
            self.panes.subject.as_ref().is_none_or(|id| it.objects.contains(id))
        };
        let finding =
            self.panes.findings.selected().filter(|_| self.panes.logs.selected().is_none());
        if let Some(finding) = finding.filter(is_about_subject) {
            document
                .line(vec![(Role::Heading, "Evidence".into())])
                .append(pages::evidence(finding));
        }
        document
    }

    fn point_at(&self, frame: &mut Frame, area: Rect, text: &str) {
        let buffer = frame.buffer_mut();
        let shows = |row: &Rect| {
            row.positions().map(|it| buffer[it].symbol()).collect::<String>().contains(text)
        };
        if let Some(row) = area.rows().skip(1).find(shows) {
            widgets::put(
                frame,
                Rect { width: 1, ..row },
                0,
                self.host.look.span(Role::BorderPointed, "▶").into(),
            );
        }
    }

    /// Over the strip, and over the panes' last rows if it is long.
    fn draw_message(&self, frame: &mut Frame, bar: Rect) {
        let rows = self.message_rows(bar.width.into());
        let height = bar.y.min(rows.len() as u16);
        let area = Rect { y: bar.y - height, height, ..bar };
        frame.render_widget(Clear, area);
        frame.buffer_mut().set_style(area, self.host.look.style(Role::Screen));
        rows.into_iter().enumerate().for_each(|(row, line)| widgets::put(frame, area, row, line));
    }
}
