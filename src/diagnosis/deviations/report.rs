//! Turns a workload's deviations into impacts and suspects.

use std::collections::HashMap;

use super::{
    Deviations,
    cache::{Onset, Report},
    episode::{Count, FEWEST_BAD},
    errors, lines,
    measure::{self, Measure, time},
    requests::NEARLY_ALL,
    wording,
    workload::{Hurt, Replica, Workload, has_like_replicas, latest},
};
use crate::{
    diagnosis::{suspect::Suspect, wording::gist},
    model::*,
    timeline::Point,
};

/// Lines are quoted from this many of the hurt pods.
const MOST_QUOTED: usize = 3;
/// How much of the past before an impact is remembered while it lasts.
const REMEMBERED_POINTS: usize = 300;

pub(super) fn report<'a>(
    workload: &Workload<'a, '_>,
    onsets: &mut Vec<Onset>,
    found: &mut Deviations<'a>,
) {
    let input = workload.input;
    let mut is_noise = HashMap::new();
    let error = workload.error(|replica, measure| {
        let Measure::Error { template } = measure else { return false };
        !*is_noise.entry(template).or_insert_with(|| {
            let lines = lines::telling(input, replica, measure);
            lines::signatures(input, replica.log, &lines).iter().any(|it| it.noise)
        })
    });
    let requests = workload.requests();
    let is_failing =
        requests.as_ref().is_some_and(|it| !matches!(it.deviation.measure, Measure::Slow { .. }));
    // Without times, a quiet program's last errors may be hours old. Only in a paste is that presumed not to be.
    let is_current = |it: &Hurt| workload.id.is_none() || it.replicas.iter().all(|it| it.is_dated);
    let hurt = requests
        .as_ref()
        .or(error.as_ref().filter(|it| it.deviation.extent.is_some() && is_current(it)));
    let keeps_working = error.as_ref().is_some_and(|it| errors::keeps_working(&it.deviation));
    if hurt.is_none() && (keeps_working || workload.answers_well()) {
        found.serving.extend(workload.id.cloned());
    }
    if hurt.is_none() {
        onsets.iter().for_each(|onset| carry_over(workload, onset, found));
    }
    let mut hurt_since = None;
    if let Some(hurt) = hurt {
        let kind = match hurt.deviation.measure {
            Measure::Failing { .. } | Measure::Refused => ImpactKind::FailingRequests,
            Measure::Slow { .. } => ImpactKind::SlowRequests,
            Measure::Error { .. } => ImpactKind::FailingWork,
        };
        let since = remember(workload, hurt, kind, onsets);
        let is_odd = workload.is_odd_one_out(hurt);
        let summary = summary(workload, hurt, since, is_odd);
        let impact = impact(workload, hurt, kind, since, &summary);
        found.impacts.extend(impact.clone());
        let id = match kind {
            _ if is_odd => Some("replica-differs"),
            ImpactKind::FailingRequests => Some("requests-failing"),
            ImpactKind::SlowRequests => Some("requests-slow"),
            _ => None,
        };
        if let Some(id) = id {
            // The error beside a bare status says why, and whom the program called.
            let commonest =
                || Measure::of_errors(latest(hurt.replicas[0], hurt.all_since)).first().copied();
            let why = error
                .as_ref()
                .map(|it| it.deviation.measure)
                .or_else(|| commonest().filter(|_| is_failing));
            let suspects = suspects(workload, hurt, id, since, &summary, why);
            if let Some(onset) = onsets.iter_mut().find(|it| it.kind == kind) {
                let evidence = suspects.first().map(|it| it.evidence.clone()).unwrap_or_default();
                let measure = hurt.deviation.measure;
                let impact = impact.filter(|_| !is_odd);
                onset.report = impact.map(|impact| Report { id, measure, impact, evidence });
            }
            found.suspects.extend(suspects);
        }
        if is_odd {
            return;
        }
        hurt_since = Some(since);
    }
    // Text is presumed hurt, so there an error that shows no harm would be taken for an incident.
    let Some(error) = error.as_ref().filter(|_| workload.id.is_some() || hurt.is_some()) else {
        return;
    };
    let lines = lines::telling(input, error.replicas[0], error.deviation.measure);
    let Some(line) =
        lines.last().filter(|_| lines::signatures(input, error.replicas[0].log, &lines).is_empty())
    else {
        return;
    };
    let since = match hurt_since {
        Some(since) if requests.is_none() => since,
        _ => onset(workload, error),
    };
    let rate = |points: &[Point]| {
        let lines = Count::of(&error.deviation.measure.marks(points)).bad_lines;
        60.0 * (lines - 1.0).max(0.0) / measure::span(points).max(1.0)
    };
    let rates = error.replicas.iter().map(|it| rate(measure::recent(latest(it, error.all_since))));
    let which = wording::error(&error.deviation, since.map(|_| rates.sum()));
    let summary = format!("{} logs {which}: {}", name(workload), gist(&line.text));
    found.suspects.extend(
        suspects(workload, error, "new-error", since, &summary, None).into_iter().map(
            |mut suspect| {
                if hurt.is_none() {
                    suspect.severity = suspect.severity.min(Severity::Warning);
                }
                suspect
            },
        ),
    );
}

/// New pods need some seconds to show that they fail too. The impact stays while most of their lines are bad.
fn carry_over<'a>(workload: &Workload<'a, '_>, onset: &Onset, found: &mut Deviations<'a>) {
    let Some(Report { id, measure, impact, evidence }) = &onset.report else { return };
    let is_new = |it: &Replica| {
        it.log.summary.stream.pod().is_some_and(|pod| !impact.pods.contains(pod))
            || it.log.started > Some(onset.last_seen)
    };
    let latest = workload
        .replicas
        .iter()
        .flat_map(|it| measure.marks(&it.points).into_iter().rev().take(FEWEST_BAD));
    let count = Count::of(&latest.collect::<Vec<_>>());
    let Some(first) = workload.replicas.first() else { return };
    if !workload.replicas.iter().all(is_new) || 2 * count.bad_points < count.points.max(1) {
        return;
    }
    let pods = workload.replicas.iter().filter_map(|it| it.log.summary.stream.pod().cloned());
    found.impacts.push(Impact { pods: pods.collect(), ..impact.clone() });
    let suspect = first.log.suspect(workload.input, id, &impact.text);
    found.suspects.extend(suspect.map(|it| Suspect {
        first: onset.since,
        evidence: evidence.clone(),
        ..it
    }));
}

fn name<'w>(workload: &'w Workload) -> &'w str {
    workload.id.map_or("The program", |id| &id.name)
}

fn onset(workload: &Workload, hurt: &Hurt) -> Option<Time> {
    let first = Some(hurt.replicas[0]).filter(|it| it.is_dated)?;
    time(match hurt.is_pooled {
        true => hurt.deviation.since(),
        false => lines::onset(workload.input, first.log, &hurt.deviation),
    })
}

/// The impact's start as it was first found.
fn remember(
    workload: &Workload,
    hurt: &Hurt,
    kind: ImpactKind,
    onsets: &mut Vec<Onset>,
) -> Option<Time> {
    let (input, deviation) = (workload.input, &hurt.deviation);
    // Good lines of its own between the two show that it ended and has begun again.
    let is_same = |known: &Onset| {
        let is_later = |it: &&Point| time(it.time) > Some(known.last_seen);
        known.kind == kind
            && !deviation
                .before
                .iter()
                .filter(is_later)
                .any(|it| deviation.measure.is_bad(it) == Some(false) && it.status > 0)
    };
    // A saved log is not new at each diagnosis, only longer.
    if let Some(known) = onsets.iter_mut().find(|it| input.is_live && is_same(it)) {
        known.last_seen = input.now;
        return known.since;
    }
    let since = onset(workload, hurt);
    if input.is_live {
        let before = deviation.baseline.map_or(&[][..], |it| it.points);
        let before = before[before.len().saturating_sub(REMEMBERED_POINTS)..].into();
        onsets.retain(|it| it.kind != kind);
        onsets.push(Onset { kind, since, before, last_seen: input.now, report: None });
    }
    since
}

fn summary(workload: &Workload, hurt: &Hurt, since: Option<Time>, is_odd: bool) -> String {
    let deviation = &hurt.deviation;
    if !is_odd {
        return format!(
            "{} {}",
            name(workload),
            wording::predicate(deviation, workload.share(hurt), since)
        );
    }
    let share = Count::of(&deviation.measure.marks(measure::recent(deviation.during))).share();
    let pod = hurt.replicas[0].log.summary.stream.pod().map_or("", |it| &it.name);
    let (one, predicate) =
        (wording::one_of(workload.size()), wording::predicate(deviation, share, since));
    format!("{one} of {}, {pod}, {predicate}", name(workload))
}

fn impact(
    workload: &Workload,
    hurt: &Hurt,
    kind: ImpactKind,
    since: Option<Time>,
    text: &str,
) -> Option<Impact> {
    let is_total = match hurt.deviation.measure {
        Measure::Error { .. } => {
            hurt.deviation.extent == Some(Extent::Total) && hurt.replicas.len() == workload.size()
        }
        measure => measure.route().is_none() && workload.share(hurt) >= NEARLY_ALL,
    };
    Some(Impact {
        kind,
        object: workload.id?.clone(),
        since,
        text: text.into(),
        extent: if is_total { Extent::Total } else { Extent::Partial },
        pods: hurt.replicas.iter().filter_map(|it| it.log.summary.stream.pod().cloned()).collect(),
    })
}

/// One for each hurt pod. There are none if the user has muted the signature.
fn suspects<'a>(
    workload: &Workload<'a, '_>,
    hurt: &Hurt,
    id: &str,
    since: Option<Time>,
    summary: &str,
    why: Option<Measure>,
) -> Vec<Suspect<'a>> {
    let (input, measure) = (workload.input, hurt.deviation.measure);
    let suspects = hurt.replicas.iter().enumerate().filter_map(|(at, replica)| {
        let mut suspect = replica.log.suspect(input, id, summary)?;
        let points = latest(replica, hurt.deviation.since());
        let quoted = [Some(measure), why.filter(|&it| it != measure)]
            .into_iter()
            .flatten()
            .filter(|_| at < MOST_QUOTED);
        suspect.count = Count::of(&measure.marks(points)).bad_lines as u64;
        suspect.first = since;
        suspect.last = since.and(measure.bad(points).next_back()).and_then(|it| time(it.time));
        suspect.evidence = quoted.flat_map(|it| lines::telling(input, replica, it)).collect();
        suspect.withheld_fixes = withheld_from_replica(workload.id);
        Some(suspect)
    });
    suspects.collect()
}

/// A StatefulSet's pod comes back with the same data, and may be the primary.
pub(super) fn withheld_from_replica(workload: Option<&ObjectRef>) -> Vec<&'static str> {
    let is_replaceable =
        workload.is_some_and(|id| has_like_replicas(id) || id.kind == Kind::DaemonSet);
    if is_replaceable { Vec::new() } else { vec!["replace-pod"] }
}
