//! Orders findings by what they hurt and how well they are known, and gives the reasons.

use std::{cmp::Reverse, collections::HashMap};

use jiff::SignedDuration;

use super::{
    Assessed, DiagnosisInput,
    assessment::{Assessment, Harm, Position, Specificity},
};
use crate::model::*;

const CHRONIC: SignedDuration = SignedDuration::from_hours(24);
/// A day's restarts at the kubelet's longest back-off, five minutes.
const CHRONIC_RESTARTS: u32 = 288;
/// A fault that was last seen this long before another began belongs to an earlier attempt.
const EARLIER_ATTEMPT: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Incident,
    Chronic,
    Symptom,
    Warning,
    ExplainedWarning,
    Advice,
    Noise,
    Resolved,
}

/// How much an incident hurts, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Size {
    HeldUp,
    Partial,
    Outage,
    /// A node or the control plane.
    Wide,
}

/// How well a finding says what is wrong. The fields are compared in this order, and its count has no say.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Strength {
    is_failure: bool,
    is_known: bool,
    is_specific: bool,
    is_fatal: bool,
    /// The program did not log it as a mere warning.
    is_logged_as_error: bool,
    confidence: Confidence,
    severity: Severity,
    /// A full disk tells more than a missing file, which healthy programs log too.
    specificity: Specificity,
}

#[derive(Clone, Copy, Default)]
struct Symptoms {
    count: usize,
    has_alarm: bool,
}

pub(super) fn strength(finding: &Finding, assessment: &Assessment) -> Strength {
    let is_specific = assessment.specificity == Specificity::Specific;
    // Between catch-alls, the line that the program ended on is the best guess.
    let ended_it =
        || finding.evidence.iter().any(|line| Level::of(&line.text) == Some(Level::Fatal));
    Strength {
        is_failure: finding.severity >= Severity::Error
            || assessment.doubt.is_some_and(|it| it.lacks_only_proof()),
        is_known: assessment.specificity != Specificity::Unknown,
        is_specific,
        is_fatal: finding.fatal || (!is_specific && ended_it()),
        is_logged_as_error: assessment.position != Position::BelowError,
        confidence: finding.confidence,
        severity: finding.severity,
        specificity: assessment.specificity,
    }
}

pub(super) fn rank(input: DiagnosisInput, assessed: &Assessed, findings: &mut Vec<Finding>) {
    let mut symptoms = HashMap::<String, Symptoms>::new();
    for finding in findings.iter() {
        for link in &finding.explained_by {
            let of_cause = symptoms.entry(link.key.clone()).or_default();
            of_cause.count += 1;
            of_cause.has_alarm |= finding.is_alarm();
        }
    }
    let (latest, unknown) = (latest_start(assessed, findings), Assessment::default());
    let ranked = findings.drain(..).map(|mut finding| {
        let assessment = assessed.get(&finding.key).unwrap_or(&unknown);
        let symptoms = symptoms.get(&finding.key).copied().unwrap_or_default();
        finding.chronic = finding.is_active() && is_chronic(input, &finding);
        let (tier, strength) = (tier(&finding, symptoms), strength(&finding, assessment));
        let is_earlier = latest.is_some_and(|(time, latest)| {
            latest >= (strength.is_known, strength.is_specific)
                && !assessment.is_placed
                && finding.is_alarm()
                && input.is_older(finding.last_seen, Some(time), EARLIER_ATTEMPT)
        });
        if finding.is_active() && !finding.noise {
            finding.reasons.extend(reasons(&finding, strength, symptoms, is_earlier));
        }
        // What has been broken for days is not urgent, whatever its size.
        let size = (tier == Tier::Incident).then(|| size(&finding, assessment));
        let is_unexplained = tier <= Tier::Chronic && finding.role == Role::Symptom;
        let reach =
            (finding.impact.len(), symptoms.count.min(3), finding.pods().count().max(1).ilog2());
        let claim = Reverse((strength, assessment.harm == Harm::Seen, reach));
        // Among equals, what came first is likelier to be the cause.
        let start = (
            finding.first_seen.unwrap_or(Time::MAX),
            finding.evidence.first().and_then(|it| it.line),
        );
        ((tier, Reverse(size), is_unexplained, is_earlier, claim, start), finding)
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by(|(one, first), (two, second)| (one, &first.key).cmp(&(two, &second.key)));
    findings.extend(ranked.into_iter().map(|(_, finding)| finding));
}

fn tier(finding: &Finding, symptoms: Symptoms) -> Tier {
    // A warning that is the only known reason for an outage matters as much as the outage.
    let is_serious = finding.is_alarm() || symptoms.has_alarm;
    let is_explained = !finding.explained_by.is_empty();
    match () {
        _ if !finding.is_active() => Tier::Resolved,
        _ if finding.noise => Tier::Noise,
        _ if finding.severity == Severity::Info => Tier::Advice,
        _ if is_explained && is_serious => Tier::Symptom,
        _ if is_explained => Tier::ExplainedWarning,
        _ if !is_serious => Tier::Warning,
        _ if finding.chronic => Tier::Chronic,
        _ => Tier::Incident,
    }
}

/// Pasted text shows only a part of what is hurt, so there all incidents count as one size.
fn size(finding: &Finding, assessment: &Assessment) -> Size {
    let of = |impact: &Impact| match (impact.kind, impact.extent) {
        (ImpactKind::NodeDown | ImpactKind::ControlPlaneDown, Extent::Total) => Size::Wide,
        (_, Extent::Total) => Size::Outage,
        (_, Extent::Partial) => Size::Partial,
        (_, Extent::HeldUp) => Size::HeldUp,
    };
    let is_cluster_down = finding.severity == Severity::Critical && finding.scope == Scope::Cluster;
    match assessment.is_in_snapshot {
        true if is_cluster_down => Size::Wide,
        true => finding.impact.iter().map(|it| of(it)).max().unwrap_or(Size::Partial),
        false => Size::Partial,
    }
}

/// Someone who pastes several attempts is stuck on the last. This is when its fault began, and how exact it is.
fn latest_start(assessed: &Assessed, findings: &[Finding]) -> Option<(Time, (bool, bool))> {
    let causes = findings.iter().filter(|it| it.is_alarm() && it.role == Role::Cause);
    let logged = causes
        .filter(|it| it.evidence.iter().all(|line| line.place.is_some() && !line.time_guessed));
    let starts = logged.filter_map(|finding| {
        let Strength { is_known, is_specific, .. } = strength(finding, assessed.get(&finding.key)?);
        Some((finding.first_seen?, (is_known, is_specific)))
    });
    starts.max()
}

/// Pasted text often mixes dates, so only whole objects can show that a failure is old.
fn is_chronic(input: DiagnosisInput, finding: &Finding) -> bool {
    let known = finding.subject.object.as_ref().and_then(|id| input.state.get(id));
    let Some(object) = known.filter(|object| object.detail == Detail::Whole) else { return false };
    let is_old = |time| input.is_older(time, None, CHRONIC);
    // A crashing container's log and events go back only minutes, but its restarts add up.
    let has_long_crashed = object.pod_health() == Some(Health::Broken)
        && is_old(object.meta.creation_timestamp)
        && object.pod_columns().is_some_and(|row| row.restarts >= CHRONIC_RESTARTS);
    // An old fault that has just begun to hurt is news.
    let latest = finding.impact.iter().filter_map(|it| it.since).chain(finding.first_seen).max();
    is_old(latest.or_else(|| object.last_change().filter(|_| !object.id.kind.is_built_in())))
        || has_long_crashed
}

fn reasons(
    finding: &Finding,
    strength: Strength,
    symptoms: Symptoms,
    is_earlier: bool,
) -> Vec<String> {
    let pods = finding.pods().count();
    let reasons = [
        (
            finding.severity == Severity::Critical,
            "it can take down a node or the cluster".to_owned(),
        ),
        (finding.fatal, "the program cannot run with it".into()),
        (strength.is_fatal && !finding.fatal, "the program ended on it".into()),
        (!strength.is_known, "no signature knows these lines".into()),
        (finding.confidence == Confidence::Confirmed, "the evidence proves it".into()),
        (finding.confidence == Confidence::Likely, "the evidence points to it".into()),
        (symptoms.count > 0, format!("it explains {}", counted(symptoms.count, "other finding"))),
        (pods > 1, format!("it affects {pods} pods")),
        (is_earlier, "another fault began after it was last seen".into()),
        (finding.chronic, "it began more than a day ago".into()),
    ];
    reasons.into_iter().filter_map(|(applies, reason)| applies.then_some(reason)).collect()
}
