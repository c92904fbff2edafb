//! Keeps the panes on one subject: selecting in one moves the others.

use super::Console;
use crate::{
    model::{Finding, Kind, ObjectRef, Place},
    ui::{Pane, logs::LogScope, panes::Interest},
};

/// The most objects whose events one selection asks for.
const MOST_IN_FOCUS: usize = 50;

/// The most telling line that the logs pane can show, of that pod if one is named.
fn place_of(finding: &Finding, pod: Option<&ObjectRef>) -> Option<Place> {
    let mut places = finding.evidence.iter().filter_map(|evidence| evidence.place.as_ref());
    places.find(|place| pod.is_none() || place.stream.pod() == pod).cloned()
}

impl Console {
    pub(super) fn update_panes(&mut self) {
        let has_new_pods = self.panes.pods.update(&self.host, self.hides_findings);
        if !self.panes.is_steered {
            self.open_on_the_worst();
        }
        let (pods, subject) = (&self.panes.pods, self.panes.subject.as_ref());
        let is_unmoved = subject.is_none() && self.panes.opened_on.is_none();
        let is_adrift = self.focus == Pane::Pods || (is_unmoved && !self.panes.has_chosen_logs);
        if has_new_pods && is_adrift && pods.selected() != subject {
            self.follow_pod();
        }
        self.leave_deleted_pod();
        self.panes.events.update(&self.host);
        if self.panes.logs.update(&mut self.host) {
            self.follow_line();
        }
        self.panes.priority.update(self.panes.logs.scope(), &self.host);
    }

    /// When the pod on screen is deleted or replaced, the logs go on with its workload's. They stay
    /// if the user is reading them.
    fn leave_deleted_pod(&mut self) {
        let (view, pod) = (&self.host.view, self.panes.logs.scope().pod().cloned());
        let present = pod.as_ref().and_then(|id| view.state.get(id));
        let present = present.map(|pod| (pod.id.clone(), pod.meta.uid.clone()));
        let earlier = std::mem::replace(&mut self.panes.logged_pod, present.clone());
        let Some((id, _)) =
            earlier.filter(|it| Some(&it.0) == pod.as_ref() && Some(it) != present.as_ref())
        else {
            return;
        };
        let is_being_read = self.focus == Pane::Logs && self.layers.is_empty();
        if !is_being_read && view.cursor.is_none() {
            let workload = view.state.workload_of(&id);
            self.panes.logs.show(LogScope::of(&workload), None);
        }
    }

    fn open_on_the_worst(&mut self) {
        self.panes.findings.select_first();
        let worst = self.panes.findings.selected().map(|it| (it.key.clone(), place_of(it, None)));
        self.focus = match () {
            _ if worst.is_some() => Pane::Findings,
            _ if self.panes.pods.rows() > 0 || self.cluster.is_some() => Pane::Pods,
            _ => Pane::Logs,
        };
        if worst != self.panes.opened_on {
            self.panes.opened_on = worst;
            self.follow_finding();
        }
    }

    /// From now on nothing moves by itself.
    pub(super) fn steer(&mut self) {
        if !std::mem::replace(&mut self.panes.is_steered, true) {
            self.panes.pods.hold();
        }
    }

    /// Moves the other panes to what is selected in that one.
    pub(super) fn follow(&mut self, pane: Pane) {
        match pane {
            Pane::Pods if self.panes.pods.selected() != self.panes.subject.as_ref() => {
                self.follow_pod()
            }
            Pane::Pods => {}
            Pane::Logs => self.follow_line(),
            Pane::Events => self.follow_event(),
            Pane::Findings => self.follow_finding(),
        }
    }

    fn follow_finding(&mut self) {
        let panes = &mut self.panes;
        let Some(finding) = panes.findings.selected() else { return };
        let place = place_of(finding, None);
        let logged = place.as_ref().and_then(|place| place.stream.pod());
        let pod = logged.or(finding.subject.pod()).or(finding.pods().next()).cloned();
        let subject = pod.clone().or(finding.objects.first().cloned());
        let scope = match (&place, &subject) {
            (Some(place), _) if logged.is_none() => LogScope::Stream(place.stream.clone()),
            (_, Some(subject)) => LogScope::of(subject),
            (_, None) => LogScope::Everything,
        };
        panes.events.show(Interest(
            subject.iter().chain(&finding.objects).take(MOST_IN_FOCUS).cloned().collect(),
        ));
        panes.logs.favour(&finding.id);
        panes.logs.show(scope, place);
        if pod.is_some() {
            panes.pods.select(pod.as_ref());
        }
        panes.subject = subject;
    }

    fn follow_pod(&mut self) {
        let Some(id) = self.panes.pods.selected().cloned() else { return };
        self.panes.events.show(Interest(vec![id.clone()]));
        self.follow_object(id);
    }

    fn follow_event(&mut self) {
        let Some(row) = self.panes.events.selected() else { return };
        let Some(id) = row.event.about.clone() else { return };
        let signature = row.highlight.as_ref().map(|it| it.id.clone());
        if self.panes.subject.as_ref() != Some(&id) {
            self.panes.pods.select(Some(&id));
            self.follow_object(id.clone());
        }
        if let Some(key) =
            signature.and_then(|it| Some(self.finding_with(&it, Some(&id))?.key.clone()))
        {
            self.panes.findings.select(&key);
        }
    }

    fn follow_object(&mut self, id: ObjectRef) {
        let finding = self.finding_about(&id);
        let place = finding
            .filter(|it| it.is_active() && id.kind == Kind::Pod)
            .and_then(|it| place_of(it, Some(&id)));
        if let Some(key) = finding.map(|it| it.key.clone()) {
            self.panes.findings.select(&key);
        }
        self.panes.logs.show(LogScope::of(&id), place);
        self.panes.subject = Some(id);
    }

    fn follow_line(&mut self) {
        if let Some(key) = self.finding_of_line().map(|it| it.key.clone()) {
            self.panes.findings.select(&key);
        }
    }

    /// The best-ranked finding that names the object.
    pub(super) fn finding_about(&self, id: &ObjectRef) -> Option<&Finding> {
        self.panes
            .findings
            .all()
            .iter()
            .find(|finding| !finding.noise && finding.objects.contains(id))
    }

    /// That signature's finding on the object. If no object is named, its best-ranked one.
    pub(super) fn finding_with(&self, signature: &str, id: Option<&ObjectRef>) -> Option<&Finding> {
        let is_near = |finding: &Finding| {
            id.is_none_or(|id| finding.objects.contains(id) || finding.pods().next().is_none())
        };
        self.panes.findings.all().iter().find(|finding| finding.id == signature && is_near(finding))
    }

    pub(super) fn finding_of_line(&self) -> Option<&Finding> {
        let row = self.panes.logs.selected()?;
        let cites = |finding: &&Finding| {
            finding.evidence.iter().any(|it| it.place.as_ref() == Some(&row.place))
        };
        let by_signature =
            || self.finding_with(&row.highlight.as_ref()?.id, row.place.stream.pod());
        by_signature().or_else(|| self.panes.findings.all().iter().find(cites))
    }

    /// The object that the focused pane is on.
    pub(super) fn object(&self) -> Option<ObjectRef> {
        let panes = &self.panes;
        match self.focus {
            Pane::Pods => panes.pods.selected().cloned(),
            Pane::Events => panes.events.selected()?.event.about.clone(),
            Pane::Logs => panes
                .logs
                .selected()
                .and_then(|row| row.place.stream.pod())
                .or(panes.subject.as_ref())
                .cloned(),
            Pane::Findings => panes.subject.clone(),
        }
    }

    pub(super) fn pod(&self) -> Option<ObjectRef> {
        self.object().filter(|id| id.kind == Kind::Pod)
    }
}
