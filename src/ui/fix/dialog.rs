//! The dialog behind the fix and undo keys, and what each key does in it.

use futures::future::BoxFuture;
use ratatui::{Frame, layout::Rect};

use super::{entry::Entry, form::Form, gate::Gate, sheet::Sheet, stage::Stage};
use crate::{
    config::{Action, KeyScope},
    fix::{self, Choice, Outcome, Proposal, Row, Site},
    model::{Finding, Fix, Problem, Step},
    ui::{Hint, Host, Input, Layer, Reply},
};

pub struct Dialog {
    pub(super) site: Site,
    /// The fix in hand. An undo has none.
    pub(super) proposal: Option<Proposal>,
    /// Why that fix is not offered.
    pub(super) refusal: Option<Problem>,
    /// What was discovered for each of its asks.
    pub(super) offers: Vec<Vec<String>>,
    pub(super) may_reach_node: bool,
    pub(super) stage: Stage,
    pub(super) log: Vec<Row>,
    pub(super) sheet: Sheet,
    /// What an undo is for. `None` is the last fix.
    pub(super) choice: Option<Choice>,
    /// The entry of the fix that has just run, if it can be undone.
    pub(super) undoable: Option<String>,
    pub(super) outcome: Option<Outcome>,
    /// Those that are offered come first.
    pub(super) fixes: Vec<Fix>,
    pub(super) index: usize,
    pub(super) entry: Option<Entry>,
}

impl Dialog {
    fn new(site: Site, fixes: Vec<Fix>) -> Self {
        Self {
            site,
            proposal: None,
            refusal: None,
            offers: Vec::new(),
            may_reach_node: false,
            stage: Stage::Held(None),
            log: Vec::new(),
            sheet: Sheet::default(),
            choice: None,
            undoable: None,
            outcome: None,
            fixes,
            index: 0,
            entry: None,
        }
    }

    /// The finding must have a fix.
    pub fn fix(site: Site, finding: &Finding, host: &Host) -> Self {
        let offers = fix::offers(finding, &host.view.state);
        let mut dialog = Self::new(site, offers.into_iter().map(|offer| offer.fix).collect());
        dialog.take_up(finding, 0, host);
        dialog
    }

    pub fn undo(site: Site, choice: Option<Choice>, host: &Host) -> Self {
        let mut dialog = Self { choice, ..Self::new(site, Vec::new()) };
        dialog.start(host);
        dialog
    }

    fn take_up(&mut self, finding: &Finding, index: usize, host: &Host) {
        // The signature's own fix is fitted again, since the objects may have changed.
        let listed = &self.fixes[index];
        let fix = finding.fixes.iter().find(|fix| fix.name == listed.name).unwrap_or(listed);
        let offer = fix::Offer::new(finding, fix, &host.view.state);
        *self = Self {
            proposal: Some(Proposal::new(&offer)),
            refusal: offer
                .refusal
                .map(|it| Problem::new("This fix is not offered.", it.to_string())),
            index,
            ..Self::new(self.site.clone(), self.fixes.clone())
        };
        self.start(host);
    }

    /// The finding is the same one, as it now stands: an earlier fix may have replaced its pods.
    pub(super) fn turn(&mut self, is_forward: bool, host: &Host) {
        let Some(Proposal { finding, .. }) = self.proposal.clone() else { return };
        let current = host.view.findings.iter().find(|current| current.key == finding.key);
        let step = if is_forward { 1 } else { self.fixes.len() - 1 };
        self.take_up(current.unwrap_or(&finding), (self.index + step) % self.fixes.len(), host);
    }

    /// The finding that still stands after this one has cleared.
    pub(super) fn blocker<'a>(&self, host: &'a Host) -> Option<&'a Finding> {
        let Some(Outcome::Blocked(others)) = &self.outcome else { return None };
        let active =
            |key: &String| host.view.findings.iter().find(|it| it.key == *key && it.is_active());
        others.iter().find_map(|(key, _)| active(key))
    }

    fn gate(&mut self) -> Option<&mut Gate> {
        match &mut self.stage {
            Stage::AskingToLook(gate) | Stage::Previewed(_, Some(gate)) => Some(gate),
            _ => None,
        }
    }

    pub(super) fn command_text(&self) -> Option<String> {
        let proposal = self.proposal.as_ref().filter(|_| self.refusal.is_none());
        match &self.stage {
            Stage::Previewed(preview, _)
                if !preview.awaits_node && proposal.is_none_or(|it| it.typed.is_none()) =>
            {
                Some(preview.command_text())
            }
            _ => proposal.map(Proposal::command_text),
        }
    }

    pub(super) fn is_editable(&self) -> bool {
        let is_at_rest = matches!(self.stage, Stage::Held(_) | Stage::Previewed(..));
        is_at_rest && self.proposal.is_some() && self.refusal.is_none()
    }

    pub(super) fn uses_node(&self) -> bool {
        let has_node_step = |proposal: &Proposal| proposal.fix.steps.iter().any(Step::is_on_node);
        match &self.stage {
            Stage::Previewed(preview, _) => preview.node.is_some(),
            Stage::AskingToLook(_) => true,
            Stage::Held(_) => {
                self.refusal.is_none()
                    && self.site.check_writable().is_ok()
                    && self.proposal.as_ref().is_some_and(has_node_step)
            }
            _ => false,
        }
    }
}

impl Layer for Dialog {
    fn scope(&self) -> KeyScope {
        KeyScope::Fix
    }

    fn takes_text(&self) -> bool {
        self.entry.is_some()
            || matches!(&self.stage, Stage::Previewed(_, Some(gate)) if gate.takes_text())
    }

    fn fades_panes(&self) -> bool {
        !matches!(self.stage, Stage::Running(..) | Stage::Verifying(_) | Stage::Ended)
    }

    fn objection_to_quit(&self) -> Option<String> {
        matches!(self.stage, Stage::Running(..))
            .then(|| "A fix is running, and would be left half done.".into())
    }

    fn wind_up(self: Box<Self>) -> Option<BoxFuture<'static, ()>> {
        let Stage::Running(job, _) = self.stage else { return None };
        Some(Box::pin(super::wind_up::stop_fix(job, self.site)))
    }

    fn handle(&mut self, input: Input, host: &mut Host) -> Reply {
        if let Some(entry) = self.entry.take() {
            return self.handle_entry(entry, &input, host);
        }
        if self.gate().is_some_and(|gate| gate.handle(&input, host)) {
            return Reply::Stay;
        }
        let Some(action) = input.action() else { return Reply::Ignored };
        if let Some(finding) = self.blocker(host).filter(|_| action == Action::Explain) {
            return Reply::Replace(super::open_fix(finding, host));
        }
        let (is_editable, uses_node) = (self.is_editable(), self.uses_node());
        match (action, &mut self.stage) {
            _ if self.sheet.perform(action) => {}
            (Action::Back, Stage::Running(job, _)) => job.cancel(),
            (_, Stage::Running(..)) => return Reply::Ignored,
            (Action::NextFix | Action::PreviousFix, _) if self.fixes.len() > 1 => {
                self.turn(action == Action::NextFix, host)
            }
            (Action::Undo, Stage::Verifying(_) | Stage::Ended) if self.undoable.is_some() => {
                let choice = self.undoable.as_deref().map(Choice::named);
                return Reply::Replace(Box::new(Self::undo(self.site.clone(), choice, host)));
            }
            (Action::Copy, _) => self.command_text().into_iter().for_each(|text| host.copy(text)),
            (Action::Edit, _) if is_editable => self.edit(0, host),
            (Action::EditCommand, _) if is_editable => self.edit(2, host),
            (Action::Route, _) if uses_node => {
                self.entry =
                    self.node(host).map(|node| Entry::Route(Form::of_route(&self.site, &node)));
            }
            _ => return Reply::Ignored,
        }
        Reply::Stay
    }

    fn update(&mut self, host: &mut Host) -> Reply {
        self.advance(host);
        Reply::Stay
    }

    fn hints(&self) -> Vec<Hint> {
        self.keys()
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, host: &Host) {
        if let Some(Entry::Text(editor)) = &mut self.entry {
            return editor.draw(frame, area, host);
        }
        let (title, rows, footer) = (self.title(), self.rows(host), self.footer(host));
        let footer = self.sheet.draw(frame, area, &title, &rows, &footer, host);
        if let Some(Entry::Values { form, .. } | Entry::Route(form)) = &mut self.entry {
            form.draw(frame, footer, host);
        } else if let Some(gate) = self.gate() {
            gate.drawn(frame, footer, host);
        }
    }
}
