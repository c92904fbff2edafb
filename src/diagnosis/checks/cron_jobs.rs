//! A CronJob that starts no Jobs: it is suspended, held up by its last run, or overdue.

use jiff::SignedDuration;

use super::{ClusterIndex, Flaw, Inspection, cron_schedule::Schedule};
use crate::model::*;

/// The controller acts within seconds, but its clock is not klaxon's.
const LIVE_SLACK: SignedDuration = SignedDuration::from_secs(30);
/// A collector may save the CronJob long before the bundle's last object.
const BUNDLE_SLACK: SignedDuration = SignedDuration::from_mins(30);
/// A run that lasts so many times as long as any earlier one has hung.
const HUNG_FACTOR: i64 = 3;
/// Short runs vary too much for that alone to make an error.
const HUNG_SECONDS: i64 = 1800;
/// One that has been suspended since it was made this long ago is a template for manual runs.
const TEMPLATE_SECONDS: i64 = 86_400;
const MOST_COUNTED: usize = 10;
const MISSED: &str = "cronjob-missed-schedule";

struct CronJob<'a> {
    object: &'a Object,
    spec: &'a WorkloadSpec,
    status: &'a WorkloadStatus,
    /// The first runs that should have started since the last one that did.
    skipped: Vec<Time>,
}

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    if cluster.state.of_kind(Kind::CronJob).next().is_none() {
        return;
    }
    let end = match inspection.is_live {
        true => cluster.now.checked_sub(LIVE_SLACK),
        false => saved_at(cluster).checked_sub(BUNDLE_SLACK),
    };
    let Ok(end) = end else { return };
    for object in cluster.state.of_kind(Kind::CronJob) {
        let workload = object.workload().filter(|_| object.meta.deletion_timestamp.is_none());
        let Some(Workload { spec, status }) = workload else { continue };
        let mut cron_job = CronJob { object, spec, status, skipped: Vec::new() };
        cron_job.skipped = cron_job.runs_due(end).unwrap_or_default();
        let flaw = if spec.suspend {
            Some(suspended(cluster, &cron_job))
        } else if cron_job.skipped.is_empty() {
            None
        } else if spec.concurrency_policy == "Forbid" && !status.active_jobs().is_empty() {
            held_up(cluster, &cron_job)
        } else {
            overdue(cluster, &cron_job)
        };
        flaw.into_iter().for_each(|flaw| inspection.report(flaw));
    }
}

/// When the objects were saved. A log may have been saved much later, or be in local time.
fn saved_at(cluster: &ClusterIndex) -> Time {
    let changes = cluster.state.objects().map(|object| object.last_change());
    let latest = changes.chain(cluster.state.events().map(|event| event.last)).max().flatten();
    latest.map_or(cluster.now, |latest| latest.min(cluster.now))
}

impl CronJob<'_> {
    fn runs_due(&self, end: Time) -> Option<Vec<Time>> {
        let last = self.status.last_schedule_time;
        // Until the spec was last written, the schedule may have been another.
        let start = last.or(self.object.meta.creation_timestamp).max(self.spec.written)?;
        let schedule = Schedule::parse(&self.spec.schedule, self.spec.time_zone.as_deref())?;
        let is_dated = self.object.detail == Detail::Whole;
        is_dated.then(|| schedule.due(start, last == Some(start), end, MOST_COUNTED))
    }

    fn jobs<'a>(&self, cluster: &ClusterIndex<'a>) -> impl Iterator<Item = &'a Object> {
        let id = &self.object.id;
        let jobs = cluster.state.named_like(id.sibling(Kind::Job, &id.name));
        jobs.map(|job| &**job).filter(move |job| job.owner().as_ref() == Some(id))
    }

    fn flaw(&self, cluster: &ClusterIndex, id: &'static str, setting: Option<String>) -> Flaw {
        let zone = self.spec.time_zone.as_ref().map(|zone| format!("Time zone: {zone}"));
        let schedule = Some(&self.spec.schedule).filter(|it| !it.is_empty());
        let settings = [schedule.map(|it| format!("Schedule: {it}")), zone, setting];
        let mut lines = vec![settings.into_iter().flatten().collect::<Vec<_>>().join("   ")];
        if let Some(first) = self.skipped.first() {
            let last = self.status.last_schedule_time;
            let last = last.map_or("never".into(), |it| format!("{} ago", age(it, cluster.now)));
            let more = if self.skipped.len() == MOST_COUNTED { "at least " } else { "" };
            let count = counted(self.skipped.len(), "run");
            lines
                .push(format!("Last schedule: {last}; it has skipped {more}{count} since {first}"));
        }
        Flaw {
            id,
            object: Some(self.object.id.clone()),
            evidence: lines.into_iter().map(|it| Evidence::about(&self.object.id, it)).collect(),
            since: self.skipped.first().copied(),
            ..Flaw::default()
        }
    }
}

fn suspended(cluster: &ClusterIndex, cron_job: &CronJob) -> Flaw {
    let is_template = cron_job.status.last_schedule_time.is_none()
        && cluster.is_past(TEMPLATE_SECONDS, cron_job.object.meta.creation_timestamp);
    Flaw {
        severity: (is_template || cron_job.skipped.is_empty()).then_some(Severity::Info),
        ..cron_job.flaw(cluster, "cronjob-suspended", Some("Suspend: true".into()))
    }
}

fn held_up(cluster: &ClusterIndex, cron_job: &CronJob) -> Option<Flaw> {
    let id = cron_job.object.id.sibling(Kind::Job, &cron_job.status.active_jobs().first()?.name);
    let created = cluster.state.get(&id).and_then(|job| job.meta.creation_timestamp);
    let started = created.or(cron_job.status.last_schedule_time)?;
    let running = cluster.now.duration_since(started).as_secs();
    let lifetime = |job: &Object| {
        let ended = job.condition("Complete").filter(|it| it.is_true())?.last_transition_time;
        job.meta.creation_timestamp.zip(ended)
    };
    let longest = cron_job.jobs(cluster).filter_map(lifetime);
    let longest = longest.max_by_key(|&(start, end)| end.duration_since(start));
    let is_hung = match longest {
        Some((start, end)) => running > HUNG_FACTOR * end.duration_since(start).as_secs(),
        None => cron_job.skipped.len() > 1,
    };
    if !is_hung {
        return None;
    }
    let setting = Some("Concurrency policy: Forbid".into());
    let mut flaw = cron_job.flaw(cluster, "cronjob-still-running", setting);
    let mut line = format!("it has been running for {}", age(started, cluster.now));
    line.extend(
        longest.map(|(start, end)| format!("; the longest earlier run took {}", age(start, end))),
    );
    flaw.evidence.insert(0, Evidence::about(&id, line));
    let is_error = longest.is_some() && running > HUNG_SECONDS && cron_job.skipped.len() > 1;
    Some(Flaw {
        values: vec![("job", id.name.clone())],
        affects: vec![id],
        severity: is_error.then_some(Severity::Error),
        ..flaw
    })
}

fn overdue(cluster: &ClusterIndex, cron_job: &CronJob) -> Option<Flaw> {
    let first = cron_job.skipped.first().copied();
    // The Jobs may have been saved after the CronJob. One that was started by hand doesn't count.
    let is_scheduled = |job: &Object| {
        !job.meta.annotations.contains_key("cronjob.kubernetes.io/instantiate")
            && job.meta.creation_timestamp >= first
    };
    if cron_job.jobs(cluster).any(is_scheduled) {
        return None;
    }
    let deadline = cron_job.spec.starting_deadline_seconds;
    let setting = deadline.map(|seconds| format!("Starting deadline: {seconds}s"));
    // A deadline helps only a controller that has given up counting the missed runs.
    let has_given_up =
        cluster.suspects.about(&cron_job.object.id).any(|it| &*it.signature.id == MISSED);
    let is_helped = has_given_up && deadline.is_none();
    Some(Flaw {
        withheld_fixes: if is_helped { Vec::new() } else { vec!["set-starting-deadline"] },
        ..cron_job.flaw(cluster, MISSED, setting)
    })
}
