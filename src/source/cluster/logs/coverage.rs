//! Tells the engine which logs have not been read.

use std::collections::HashSet;

use tokio::sync::mpsc;

use super::{Input, Reader, sampling};
use crate::model::{Kind, SkipCause, Status, counted};

pub const FIRST_READS: &str = "container logs";
const OVER_THE_CAP: &str = "other containers' logs";

impl Reader {
    pub(super) async fn report_coverage(&mut self, inputs: &mpsc::UnboundedReceiver<Input>) {
        let counts @ (followed, containers) = (self.chosen().len(), self.roster.in_order().len());
        if std::mem::replace(&mut self.reported, counts) != counts {
            self.shared.sink.status(Status::Reading { followed, containers }).await;
        }
        self.clear_obstacles().await;
        if self.roster.is_listed {
            self.report_cap(followed, containers).await;
            self.report_first_reads(inputs).await;
        }
    }

    /// A node or a namespace stands as unread until the last of its containers has been read.
    async fn clear_obstacles(&mut self) {
        if self.obstacles.reported.is_empty() {
            return;
        }
        let blockers: HashSet<String> =
            self.chosen().filter_map(|id| self.roster.entries[&id].blocked_by.clone()).collect();
        let cleared: Vec<_> =
            self.obstacles.reported.extract_if(|source| !blockers.contains(source)).collect();
        for source in cleared {
            self.shared.sink.recovered(&source).await;
        }
    }

    /// klaxon sets out to read a sample of the healthy containers, and every broken one.
    async fn report_cap(&self, chosen: usize, containers: usize) {
        let sink = &self.shared.sink;
        if chosen == containers {
            return sink.recovered(OVER_THE_CAP).await;
        }
        let urgent = self.chosen().filter(|id| self.roster.entries[id].tier.is_urgent()).count();
        let (broken, others) = (self.roster.urgent - urgent, containers - chosen);
        let unread = others.saturating_sub(self.sampler.read_in_scan());
        let (cause, what) = match broken {
            1.. => (
                SkipCause::Limit,
                format!(
                    "{others} of {containers} were not read, {broken} of them of broken or restarted pods"
                ),
            ),
            _ if !self.shared.options.once => {
                let minutes = counted(sampling::round(others).as_secs().div_ceil(60), "minute");
                (
                    SkipCause::Sampled,
                    format!(
                        "{others} of {containers}, all of healthy pods, are sampled in turn, each within {minutes}"
                    ),
                )
            }
            _ if unread == 0 => return sink.recovered(OVER_THE_CAP).await,
            _ => (
                SkipCause::Sampled,
                format!("{unread} of {containers} were not read, all of healthy pods"),
            ),
        };
        let reason = match self.shared.options.once && broken == 0 {
            true => format!(
                "{what}: past {chosen} containers, klaxon reads as many as it has time for. Narrow it with -n or -l, or raise --deadline"
            ),
            false => {
                format!("{what}: klaxon reads up to {chosen} containers. Narrow it with -n or -l")
            }
        };
        sink.skipped(OVER_THE_CAP, cause, reason).await;
    }

    async fn report_first_reads(&mut self, inputs: &mpsc::UnboundedReceiver<Input>) {
        let was_tried = |id| self.roster.entries[&id].was_tried;
        if self.has_tried_all || self.sampler.holds_up_scan() || !self.chosen().all(was_tried) {
            return;
        }
        let sink = &self.shared.sink;
        match sink.cause(Kind::Pod.plural()) {
            // A later list may work, and its pods' logs are then still to be read.
            Some(cause @ (SkipCause::Failed | SkipCause::Throttled | SkipCause::Unfinished)) => {
                sink.skipped(FIRST_READS, cause, "the list of pods came late or not at all").await;
                self.is_waiting = true;
            }
            _ if !inputs.is_empty() => return,
            _ => {
                sink.recovered(FIRST_READS).await;
                self.has_tried_all = true;
            }
        }
        self.first_reads = None;
    }
}
