//! The stages of a fix or an undo, and what moves it from each to the next.

use super::{check_present, dialog::Dialog, form::Form, gate::Gate, job::Job};
use crate::{
    fix::{
        self, Choice, Confirmation, NodeTarget, NotRun, Outcome, Preview, Proposal, Ran, Row, Tone,
        Verifier,
    },
    model::{Discovery, Problem},
    ui::Host,
};

pub enum Stage {
    /// It can be read, and not run, for that reason.
    Held(Option<Problem>),
    Discovering(Job<Vec<Vec<String>>>),
    /// Waits for the user's leave to read the node's resolvers.
    AskingToLook(Gate),
    Looking(Job<Result<Vec<String>, Problem>>),
    Planning(Job<Result<Preview, Problem>>),
    Previewed(Box<Preview>, Option<Gate>),
    Running(Job<Result<Ran, NotRun>>, Option<Box<Verifier>>),
    Verifying(Job<Outcome>),
    Ended,
}

impl Dialog {
    /// Why nothing can run here, whatever the plan.
    pub(super) fn check_may_run(&self, host: &Host) -> Result<(), Problem> {
        self.site.check_writable()?;
        check_present(host)?;
        match self.proposal.as_ref().is_some_and(|proposal| !proposal.finding.is_active()) {
            true => Err(Problem::new(
                "This finding is resolved.",
                "Its fix can still be read and copied.",
            )),
            false => Ok(()),
        }
    }

    /// Begins with the fix in hand.
    pub(super) fn start(&mut self, host: &Host) {
        self.log.clear();
        let may_discover = self.check_may_run(host).is_ok() && self.refusal.is_none();
        let Some(Proposal { finding, fix, .. }) =
            self.proposal.clone().filter(|it| may_discover && !it.fix.asks.is_empty())
        else {
            return self.plan(host);
        };
        let (site, view) = (self.site.clone(), host.view.clone());
        self.stage = Stage::Discovering(Job::start(&host.waker, async move |observer| {
            let mut offers = Vec::new();
            for ask in &fix.asks {
                let found = fix::discover(&site, &finding, ask, &view.state).await;
                offers.push(found.unwrap_or_else(|problem| {
                    observer.tell(fix::Progress::Output(problem.cause));
                    Vec::new()
                }));
            }
            offers
        }));
    }

    pub(super) fn plan(&mut self, host: &Host) {
        self.sheet.rewind();
        if let Err(problem) = self.refusal.clone().map_or_else(|| self.check_may_run(host), Err) {
            self.stage = Stage::Held(Some(problem));
            return;
        }
        if self
            .proposal
            .as_ref()
            .is_some_and(|it| it.typed.is_none() && it.unanswered().next().is_some())
        {
            self.stage = Stage::Held(None);
            return self.ask_for_values(true, host);
        }
        let (site, view, may_reach_node) =
            (self.site.clone(), host.view.clone(), self.may_reach_node);
        let proposal =
            self.proposal.clone().map(|proposal| Proposal { may_reach_node, ..proposal });
        let choice = self.choice.clone();
        self.stage = Stage::Planning(Job::start(&host.waker, async move |observer| {
            site.identify_if_reachable().await?;
            let choice = match (proposal, choice) {
                (Some(fix), _) => return fix::preview(&site, &fix, &view.state, &observer).await,
                (None, Some(choice)) => choice,
                (None, None) => Choice::last(&site).await?,
            };
            fix::preview_undo(&site, &choice, &view.state, may_reach_node, &observer).await
        }));
    }

    pub(super) fn node(&self, host: &Host) -> Option<NodeTarget> {
        match (&self.proposal, &self.stage) {
            (Some(proposal), _) => {
                NodeTarget::of(&self.site, &proposal.finding, &host.view.state).ok()
            }
            (None, Stage::Previewed(preview, _)) => {
                Some(NodeTarget::named(&preview.node.as_ref()?.name, &host.view.state))
            }
            (None, _) => None,
        }
    }

    /// Whether it took the form's empty resolver as a wish to look on the node.
    pub(super) fn offer_to_look(&mut self, form: &Form, host: &Host) -> bool {
        let asks = self.proposal.iter().flat_map(|proposal| &proposal.fix.asks);
        let is_wanted = asks
            .zip(form.texts())
            .any(|(ask, text)| text.is_empty() && ask.discover == Some(Discovery::NodeResolvers));
        let link = self.node(host).and_then(|node| node.link(&self.site).ok());
        let Some(link) = link.filter(|_| is_wanted && self.check_may_run(host).is_ok()) else {
            return false;
        };
        let question = format!("{}, for the resolvers that it names?", link.question());
        self.stage = Stage::AskingToLook(Gate::new(question, Confirmation::Once));
        true
    }

    pub(super) fn advance(&mut self, host: &Host) {
        match &mut self.stage {
            Stage::Held(_) | Stage::Ended => {}
            Stage::Discovering(job) => {
                if let Some(offers) = job.poll(&mut self.log) {
                    self.take_offers(offers, host);
                }
            }
            Stage::AskingToLook(gate) => {
                if gate.poll() {
                    self.look(host);
                }
            }
            Stage::Looking(job) => {
                if let Some(found) = job.poll(&mut self.log) {
                    self.take_resolvers(found, host);
                }
            }
            Stage::Planning(job) => match job.poll(&mut self.log) {
                Some(Ok(preview)) => self.show(preview),
                Some(Err(problem)) => self.stage = Stage::Held(Some(problem)),
                None => {}
            },
            Stage::Previewed(preview, gate) => {
                if gate.as_mut().is_some_and(Gate::poll) {
                    let preview = Preview::clone(preview);
                    self.confirmed(preview, host);
                }
            }
            Stage::Running(job, verifier) => {
                if let Some(result) = job.poll(&mut self.log) {
                    let verifier = verifier.take();
                    self.ran(result, verifier, host);
                }
            }
            Stage::Verifying(job) => {
                if let Some(outcome) = job.poll(&mut self.log) {
                    self.log.extend([Row::blank(), Row::of_outcome(&outcome)]);
                    self.outcome = Some(outcome);
                    self.stage = Stage::Ended;
                }
            }
        }
    }

    /// An offer that is only a guess waits in the form. The others go into the preview, which shows them.
    fn take_offers(&mut self, offers: Vec<Vec<String>>, host: &Host) {
        if let Some(proposal) = &mut self.proposal {
            for (ask, offers) in proposal.fix.asks.clone().iter().zip(&offers) {
                let is_sure = ask.discover.is_some_and(|it| {
                    it == Discovery::NodeResolvers || (it.is_conclusive() && offers.len() == 1)
                });
                if let Some(first) =
                    offers.first().filter(|_| is_sure && !proposal.values.contains_key(&ask.key))
                {
                    proposal.set(&ask.key, first).ok();
                }
            }
        }
        self.offers = offers;
        self.plan(host);
    }

    fn look(&mut self, host: &Host) {
        let Some(Proposal { finding, .. }) = self.proposal.clone() else { return };
        let (site, view) = (self.site.clone(), host.view.clone());
        self.may_reach_node = true;
        self.stage = Stage::Looking(Job::start(&host.waker, async move |observer| {
            fix::resolvers_on_node(&site, &finding, &view.state, &observer).await
        }));
    }

    fn take_resolvers(&mut self, found: Result<Vec<String>, Problem>, host: &Host) {
        self.log.clear();
        let none = || {
            Problem::new(
                "The node names no resolver but a local one.",
                "Type your network's resolver.",
            )
        };
        match found.and_then(|found| if found.is_empty() { Err(none()) } else { Ok(found) }) {
            Ok(found) => {
                let asks = self.proposal.iter().flat_map(|proposal| &proposal.fix.asks);
                let offers = asks.zip(&self.offers).map(|(ask, earlier)| match ask.discover {
                    Some(Discovery::NodeResolvers) => found.clone(),
                    _ => earlier.clone(),
                });
                self.take_offers(offers.collect(), host);
            }
            Err(problem) => {
                self.log = Row::of_problem(&problem);
                self.plan(host);
            }
        }
    }

    fn show(&mut self, preview: Preview) {
        self.log.retain(|row| row.tone != Tone::Muted);
        let run =
            || Gate::new(format!("Run it on {}?", preview.cluster.context), preview.confirmation());
        let look = preview.node_question().map(|question| Gate::new(question, Confirmation::Once));
        let gate = look.or_else(|| preview.can_run().then(run));
        self.stage = Stage::Previewed(Box::new(preview), gate);
    }

    fn confirmed(&mut self, preview: Preview, host: &Host) {
        self.log.clear();
        if preview.awaits_node || self.check_may_run(host).is_err() {
            self.may_reach_node = true;
            return self.plan(host);
        }
        let verifier = self
            .proposal
            .as_ref()
            .map(|proposal| Box::new(Verifier::new(&proposal.finding, host.view.clone())));
        let site = self.site.clone();
        self.sheet.follow();
        let job = Job::start(&host.waker, async move |observer| {
            fix::run(&site, &preview, &observer).await
        });
        self.stage = Stage::Running(job, verifier);
    }

    fn ran(&mut self, result: Result<Ran, NotRun>, verifier: Option<Box<Verifier>>, host: &Host) {
        self.stage = Stage::Ended;
        let Ran { entry, problem } = match result {
            Ok(ran) => ran,
            Err(NotRun::Stale(what)) => {
                self.log = vec![
                    Row::new(
                        Tone::Warning,
                        format!("{what} changed after the preview, so here it is again."),
                    ),
                    Row::blank(),
                ];
                return self.plan(host);
            }
            Err(NotRun::Stopped(problem)) => {
                self.log.extend(Row::of_problem(&problem));
                return self.log.push(Row::new(Tone::Plain, "Nothing was changed."));
            }
        };
        self.undoable = (!entry.is_undo() && entry.is_undoable()).then(|| entry.id.clone());
        let manual =
            entry.steps.iter().filter(|record| record.state == fix::journal::StepState::Manual);
        for record in manual {
            self.log.push(Row::new(Tone::Plain, format!("For you: {}", record.step.title)));
            self.log.extend(record.step.command.lines().map(|line| Row::new(Tone::Command, line)));
        }
        match (problem, verifier) {
            (Some(problem), _) => {
                self.log.extend([Row::blank(), Row::new(Tone::Bad, "It stopped short:")]);
                self.log
                    .extend(entry.step_lines().into_iter().map(|line| Row::new(Tone::Plain, line)));
                self.log.extend([Row::blank()].into_iter().chain(Row::of_problem(&problem)));
            }
            (None, Some(verifier)) => {
                let (site, session) = (self.site.clone(), host.session.clone());
                let mut job = Job::start(&host.waker, async move |observer| {
                    fix::verify(&session, *verifier, &site, &entry, &observer).await
                });
                // The journal gets the outcome even if the user has moved on to the next finding.
                job.detach();
                self.stage = Stage::Verifying(job);
            }
            (None, None) => {
                self.log.extend([Row::blank()].into_iter().chain(fix::undo_result(&entry)))
            }
        }
    }
}
