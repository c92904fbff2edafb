//! What the fix dialog says at each stage, and the keys that it offers.

use ratatui::text::Line;

use super::{dialog::Dialog, entry::Entry, form::Form, stage::Stage};
use crate::{
    config::{Action, Role},
    fix::{self, Outcome, Row, Tone},
    ui::{Hint, Host, Layer},
};

impl Dialog {
    pub(super) fn title(&self) -> String {
        let Some(proposal) = &self.proposal else {
            return match &self.stage {
                Stage::Previewed(preview, _) => preview.title.clone(),
                _ => "Undo".into(),
            };
        };
        let place = if self.fixes.len() > 1 {
            format!(" {} of {}", self.index + 1, self.fixes.len())
        } else {
            String::new()
        };
        let is_edited = proposal.typed.is_some() || !proposal.patches.is_empty();
        format!("Fix{place}: {}{}", proposal.title(), if is_edited { " (edited)" } else { "" })
    }

    pub(super) fn rows(&self, host: &Host) -> Vec<Row> {
        let mut rows = self.log.clone();
        match &self.stage {
            Stage::Running(..) | Stage::Verifying(_) | Stage::Ended => return rows,
            Stage::Previewed(preview, _) => {
                rows.extend(preview.obstacles.iter().flat_map(Row::of_problem));
                rows.extend(preview.rows());
                return rows;
            }
            Stage::Held(Some(problem)) => rows.extend(Row::of_problem(problem)),
            _ => {}
        }
        if let Some(proposal) = self.proposal.as_ref().filter(|_| self.refusal.is_none()) {
            let risk = proposal.risk(&host.view.state);
            let label = fix::risk_label(risk, &proposal.fix);
            rows.push(Row::labelled("Finding", Tone::Plain, &proposal.finding.title));
            rows.extend([Row::labelled("Risk", Tone::of_risk(risk), label), Row::blank()]);
            rows.extend(proposal.command_text().lines().map(|line| Row::new(Tone::Command, line)));
            let note = proposal
                .fix
                .note
                .iter()
                .map(|note| Row::new(Tone::Muted, note.fill(&proposal.values)));
            rows.extend(note.flat_map(|note| [Row::blank(), note]));
        }
        rows.pop_if(|last| last.text.is_empty());
        rows
    }

    pub(super) fn footer(&self, host: &Host) -> Vec<Line<'static>> {
        let said = |text: &str| vec![Line::from(host.look.span(Role::Muted, text))];
        let offer = |action, text: String| {
            Line::from(vec![
                host.look.span(Role::Key, host.keys.label(action)),
                host.look.span(Role::Text, format!("  {text}")),
            ])
        };
        match (&self.entry, &self.stage) {
            (Some(Entry::Values { form, .. } | Entry::Route(form)), _) => form.lines(host),
            (_, Stage::AskingToLook(gate) | Stage::Previewed(_, Some(gate))) => gate.lines(host),
            (_, Stage::Previewed(preview, _)) if preview.is_manual() => {
                vec![offer(Action::Copy, "Only a person can take these steps. Copy them.".into())]
            }
            (_, Stage::Previewed(..)) if self.proposal.is_none() => said(&format!(
                "It can't run as it is. After closing this, {} lists every fix.",
                host.keys.label(Action::History)
            )),
            (_, Stage::Previewed(..)) => said("It can't run as it is."),
            (_, Stage::Discovering(_) | Stage::Looking(_) | Stage::Planning(_)) => {
                said("Preparing the preview…")
            }
            (_, Stage::Running(..)) => vec![offer(Action::Back, "Cancel".into())],
            (_, Stage::Verifying(job)) => said(&format!(
                "Verifying, for {} s so far. Closing this does not stop it.",
                job.begun.elapsed().as_secs()
            )),
            (_, Stage::Ended) if matches!(self.outcome, Some(Outcome::Worse(_))) => match self
                .undoable
            {
                Some(_) => vec![offer(Action::Undo, "Undo it, to go back to how it was".into())],
                None => said("This fix can't be undone."),
            },
            (_, Stage::Ended) => {
                let next = self
                    .proposal
                    .as_ref()
                    .zip(self.fixes.get(self.index + 1))
                    .filter(|_| !self.outcome.as_ref().is_some_and(Outcome::has_cleared));
                let next = next.map(|(now, next)| {
                    offer(
                        Action::NextFix,
                        format!("Next fix: {}", next.title.fill(&now.finding.values)),
                    )
                });
                let blocker = self.blocker(host);
                next.into_iter()
                    .chain(
                        blocker.map(|it| {
                            offer(Action::Explain, format!("Fix this next: {}", it.title))
                        }),
                    )
                    .chain(self.undoable.iter().map(|_| offer(Action::Undo, "Undo it".into())))
                    .collect()
            }
            (_, Stage::Held(_)) => Vec::new(),
        }
    }

    pub(super) fn keys(&self) -> Vec<Hint> {
        let leave = Hint::new(Action::Back, "cancel");
        match (&self.entry, &self.stage) {
            (Some(Entry::Values { is_needed: true, .. }), _) => vec![
                Hint::new(Action::Explain, "preview"),
                Hint::new(Action::NextFix, "next"),
                leave,
            ],
            (Some(Entry::Values { .. }), _) => vec![
                Hint::new(Action::Explain, "preview"),
                Hint::new(Action::NextFix, "next field, patch or command"),
                leave,
            ],
            (Some(Entry::Route(_)), _) => Form::route_hints(),
            (Some(Entry::Text(_)), _) => vec![
                Hint::new(Action::Accept, "preview"),
                Hint::new(Action::NextFix, "values, patch or command"),
                leave,
            ],
            (_, Stage::Running(..)) => vec![leave],
            _ if self.takes_text() => vec![Hint::new(Action::Explain, "run"), leave],
            (_, stage) => {
                let offered = [
                    (
                        Action::Run,
                        matches!(stage, Stage::AskingToLook(_) | Stage::Previewed(_, Some(_))),
                    ),
                    (Action::Edit, self.is_editable()),
                    (Action::Copy, self.command_text().is_some()),
                    (Action::NextFix, self.fixes.len() > 1),
                    (Action::Route, self.uses_node()),
                    (Action::Undo, self.undoable.is_some()),
                ];
                let hints = offered
                    .into_iter()
                    .filter(|(_, applies)| *applies)
                    .map(|(action, _)| action.into());
                hints.chain([Hint::new(Action::Back, "close")]).collect()
            }
        }
    }
}
