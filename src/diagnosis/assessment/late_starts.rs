//! Pasted events often come without their pod, and then only they can show that it started after all.

use std::collections::HashMap;

use jiff::SignedDuration;

use super::{DiagnosisInput, Suspect};
use crate::model::*;

/// Probes that fail this soon after a start are only early.
const WARM_UP: SignedDuration = SignedDuration::from_secs(30);

const TURNED_DOWN: &str = "FailedScheduling";

/// The latest start and the latest trouble, by file and by what the events are about.
pub(super) struct LateStarts<'a>(HashMap<(&'a str, Option<&'a ObjectRef>), Latest>);

#[derive(Default)]
struct Latest {
    start: Option<Time>,
    trouble: Option<Time>,
    first_trouble: Option<Time>,
    /// A controller's report that it has done its work, such as `IPAllocated` or `EnsuredLoadBalancer`.
    done: Option<Time>,
    scheduled: Option<Time>,
    turned_down: Option<Time>,
    has_restarted: bool,
}

impl<'a> LateStarts<'a> {
    pub fn new(input: DiagnosisInput<'a>) -> Self {
        let mut pods = HashMap::<_, Latest>::new();
        for event in input.state.events() {
            let Some(row) = &event.cited else { continue };
            let latest = pods.entry((&*row.source, event.about.as_ref())).or_default();
            latest.has_restarted |= ["Killing", "BackOff"].contains(&&*event.reason);
            match &*event.reason {
                "Scheduled" => latest.scheduled = latest.scheduled.max(event.last),
                TURNED_DOWN => {
                    latest.turned_down = latest.turned_down.max(event.last.or(Some(Time::MAX)))
                }
                _ => {}
            }
            let is_done = ["Allocated", "Assigned", "Ensured", "Succe", "Issued"]
                .iter()
                .any(|it| event.reason.contains(it));
            if is_done
                && !event.warning
                && event
                    .about
                    .as_ref()
                    .is_some_and(|it| it.kind != Kind::Pod && !it.kind.is_workload())
            {
                latest.done = latest.done.max(event.last);
            }
            if event.reason == "Started" {
                latest.has_restarted |= event.count > 1;
                latest.start = latest.start.max(event.last);
            } else if event.warning || event.reason == "BackOff" {
                latest.first_trouble =
                    event.first.into_iter().chain(event.last).chain(latest.first_trouble).min();
                latest.trouble = latest.trouble.max(event.last.or(Some(Time::MAX)));
            }
        }
        Self(pods)
    }

    /// Whether an event kept a pod from a node and it has got one since, or kept it from starting
    /// and a container started after every warning beside it. For another object, whether its
    /// controller has reported success since.
    pub fn follow(&self, suspect: &Suspect) -> bool {
        use Effect::*;
        let holds_up_start = matches!(
            suspect.signature.effect,
            Scheduling | Image | Sandbox | Volume | ContainerStart
        );
        let is_the_scheduler_s = suspect.evidence.iter().all(|row| row.text.contains(TURNED_DOWN));
        self.beside(suspect).any(|it| {
            (holds_up_start && it.start > it.trouble)
                || it.done > it.trouble
                || (is_the_scheduler_s && it.scheduled > it.turned_down)
        })
    }

    /// Whether a probe failed only while its container, which has not restarted, was warming up.
    pub fn excuse(&self, suspect: &Suspect) -> bool {
        let is_early = |it: &Latest| {
            let times = it.start.zip(it.trouble).filter(|_| !it.has_restarted);
            times.is_some_and(|(start, trouble)| trouble.duration_since(start) <= WARM_UP)
        };
        suspect.signature.effect == Effect::Unready && self.beside(suspect).any(is_early)
    }

    /// How long the warnings about its object went on, taken together.
    pub fn span(&self, suspect: &Suspect) -> Option<SignedDuration> {
        let span = |it: &Latest| {
            Some(it.trouble.filter(|&last| last != Time::MAX)?.duration_since(it.first_trouble?))
        };
        self.beside(suspect).filter(|_| suspect.subject.object.is_some()).filter_map(span).max()
    }

    fn beside(&self, suspect: &'a Suspect) -> impl Iterator<Item = &Latest> {
        let about = suspect.subject.object.as_ref();
        suspect.evidence.iter().filter_map(move |row| self.0.get(&(&*row.source, about)))
    }
}
