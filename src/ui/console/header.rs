//! The top of the screen: what is open and how fresh it is, and what needs attention.

use ratatui::text::{Line, Span};

use super::Console;
use crate::{
    config::{Action, Role},
    model::{self, Link, age, counted},
    source::SourceKind,
    ui::{clock, text},
};

/// The most rows that one notice may take from the panes.
const NOTICE_ROWS: usize = 3;

impl Console {
    pub(super) fn header(&self, cells: usize) -> Line<'static> {
        let (look, info, view) = (&self.host.look, self.host.session.info(), &self.host.view);
        let mut left = vec![
            look.badge(Role::Brand, "klaxon"),
            look.span(Role::Strong, format!(" {} ", text::clip_middle(&info.name, cells / 3))),
        ];
        let namespace = match info.kind {
            SourceKind::Cluster => view.status.namespace.as_deref().or(Some("all namespaces")),
            _ => info.namespace.as_deref(),
        };
        if let Some(namespace) = namespace {
            left.push(
                look.span(Role::Muted, format!("· {} ", text::clip(namespace, 14.max(cells / 6)))),
            );
        }
        let (role, mode) = self.mode();
        left.push(look.badge(role, &mode));
        if self.host.settings.readonly && info.kind != SourceKind::Bundle {
            left.extend([Span::raw(" "), look.badge(Role::BadgeInfo, "READ-ONLY")]);
        }
        // Each fact has a long and a short wording. From the last, they are shortened and then dropped.
        let (mut facts, spare) =
            (self.facts(), cells.saturating_sub(text::width(&text::plain(&left)) + 1));
        let length = |facts: &[(Role, [String; 2])]| {
            facts.iter().map(|(_, [words, _])| text::width(words) + 3).sum::<usize>()
        };
        for index in (0..facts.len()).rev() {
            if length(&facts) > spare + 2 {
                facts[index].1.swap(0, 1);
            }
        }
        while length(&facts) > spare + 2 {
            facts.pop();
        }
        let mut right = Vec::new();
        for (role, [words, _]) in facts {
            right.extend((!right.is_empty()).then(|| look.span(Role::Muted, "· ")));
            right.push(look.span(role, words + " "));
        }
        text::spread(left, right, cells)
    }

    fn mode(&self) -> (Role, String) {
        let (view, playback) = (&self.host.view, &self.panes.playback);
        match (self.host.session.info().kind, &view.status.link, playback.speed(), view.cursor) {
            (.., Some(speed), _) => (Role::BadgeWarning, format!("PLAYING {speed}×")),
            (.., Some(cursor)) => {
                (Role::BadgeWarning, format!("REWOUND {}", clock::time_of_day(cursor)))
            }
            (SourceKind::Bundle, ..) => (Role::BadgeInfo, "REPLAY".into()),
            (SourceKind::Node, ..) => (Role::BadgeGood, "NODE".into()),
            (SourceKind::Simulation, ..) => (Role::BadgeInfo, "SIMULATED".into()),
            (_, Link::Up, ..) => (Role::BadgeGood, "LIVE".into()),
            (_, Link::Connecting, ..) => (Role::BadgeInfo, "CONNECTING".into()),
            (_, Link::Down { heard: Some(heard), .. }, ..) => {
                (Role::BadgeError, format!("STALE {}", age(*heard, self.now())))
            }
            (_, Link::Down { .. }, ..) => (Role::BadgeError, "OFFLINE".into()),
            (_, Link::NeedsLogin { .. }, ..) => (Role::BadgeWarning, "LOGIN".into()),
        }
    }

    fn facts(&self) -> Vec<(Role, [String; 2])> {
        let (view, mut facts) = (&self.host.view, Vec::new());
        let same = |words: String| [words.clone(), words];
        let findings = self.panes.findings.all().iter();
        let roots = findings.filter(|it| it.is_alarm() && it.explained_by.is_empty());
        let count = |role| roots.clone().filter(|it| it.role == role).count();
        if let causes @ 1.. = count(model::Role::Cause) {
            facts.push((Role::Critical, same(counted(causes, "cause"))));
        }
        if let symptoms @ 1.. = count(model::Role::Symptom) {
            let words =
                [counted(symptoms, "unexplained symptom"), format!("{symptoms} unexplained")];
            facts.push((Role::Error, words));
        }
        match view.status.progress {
            _ if view.status.caught_up => {}
            Some((done, total)) if done < total => {
                facts.push((Role::Accent, same(format!("loading {}%", done * 100 / total))))
            }
            _ => facts.push((Role::Accent, same("loading…".into()))),
        }
        if let skipped @ 1.. = view.coverage.skipped.len() {
            let key = self.host.keys.label(Action::Coverage);
            facts.push((
                if view.coverage.gaps().next().is_some() { Role::Warning } else { Role::Muted },
                [format!("{skipped} not read ({key})"), format!("{skipped} unread")],
            ));
        }
        facts.push(match view.status.reading {
            Some((read, all)) => (
                Role::Muted,
                [
                    format!("reading {read} of {}", counted(all, "container")),
                    format!("reading {read} of {all}"),
                ],
            ),
            None => (Role::Muted, same(counted(view.coverage.lines, "line"))),
        });
        facts
    }

    /// The rows under the header: a lost connection, and the first notice.
    pub(super) fn banners(&self, cells: usize) -> Vec<Line<'static>> {
        let (look, keys) = (&self.host.look, &self.host.keys);
        let mut rows = Vec::new();
        match &self.host.view.status.link {
            Link::Down { heard, reason } => {
                let age =
                    heard.map(|heard| format!("Data is {} old. ", age(heard, model::Time::now())));
                let words = format!(" ✖ {}Retrying: {reason}", age.unwrap_or_default());
                rows.push(look.span(Role::Error, words).into());
            }
            Link::NeedsLogin { reason } => {
                rows.push(
                    look.span(
                        Role::Warning,
                        format!(" ▲ Press {} to log in: {reason}", keys.label(Action::Login)),
                    )
                    .into(),
                );
            }
            Link::Connecting | Link::Up => {}
        }
        if let [notice, others @ ..] = &self.notices[..] {
            let more = if others.is_empty() {
                "dismisses".into()
            } else {
                format!("for {} more", others.len())
            };
            let dismiss = look.span(Role::Muted, format!(" ({} {more})", keys.label(Action::Back)));
            let line = Line::from(vec![look.span(Role::Warning, format!(" ▲ {notice}")), dismiss]);
            rows.extend(text::wrap_hanging(&line, cells, 3).into_iter().take(NOTICE_ROWS));
        }
        rows
    }
}
