//! Orders findings by their evidence, and gives the reasons.

use std::{cmp::Reverse, collections::HashMap};

use jiff::SignedDuration;

use super::{DiagnosisInput, mitigation, unrecognized};
use crate::model::*;

const RECENT: SignedDuration = SignedDuration::from_mins(15);
const CHRONIC: SignedDuration = SignedDuration::from_hours(24);
/// A day's restarts at the kubelet's longest back-off, five minutes.
const CHRONIC_RESTARTS: u32 = 288;

/// The broad order. Weight decides only within one of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Cause,
    /// Something is failing, and nothing says why.
    Unexplained,
    Chronic,
    Symptom,
    Warning,
    ExplainedWarning,
    Advice,
    Noise,
    Resolved,
}

#[derive(Clone, Copy, Default)]
struct Consequences {
    count: usize,
    has_alarm: bool,
}

pub(super) fn rank(input: DiagnosisInput, findings: &mut Vec<Finding>) {
    let mut consequences = HashMap::<String, Consequences>::new();
    for (finding, link) in findings
        .iter()
        .flat_map(|finding| finding.explained_by.iter().map(move |link| (finding, link)))
    {
        let of_cause = consequences.entry(link.key.clone()).or_default();
        of_cause.count += 1;
        of_cause.has_alarm |= finding.is_alarm();
    }
    let ranked = findings.drain(..).map(|mut finding| {
        let consequences = consequences.get(&finding.key).copied().unwrap_or_default();
        finding.chronic = finding.is_active() && is_chronic(input, &finding);
        let (weight, reasons) = weight(input, &finding, consequences.count);
        if finding.is_active() && !finding.noise {
            finding.reasons.extend(reasons);
        }
        // Among equals, what came first is likelier to be the cause.
        let place = finding.evidence.first().and_then(|line| line.line);
        (
            (
                tier(&finding, consequences),
                Reverse(weight),
                finding.first_seen.unwrap_or(Time::MAX),
                place,
            ),
            finding,
        )
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by(|(one, first), (two, second)| (one, &first.key).cmp(&(two, &second.key)));
    findings.extend(ranked.into_iter().map(|(_, finding)| finding));
}

fn tier(finding: &Finding, consequences: Consequences) -> Tier {
    // A warning that is the only known reason for an outage matters as much as the outage.
    let is_serious = finding.is_alarm() || consequences.has_alarm;
    let is_explained = !finding.explained_by.is_empty();
    match () {
        _ if !finding.is_active() => Tier::Resolved,
        _ if finding.noise => Tier::Noise,
        _ if finding.severity == Severity::Info => Tier::Advice,
        _ if is_explained && is_serious => Tier::Symptom,
        _ if is_explained => Tier::ExplainedWarning,
        _ if !is_serious => Tier::Warning,
        _ if finding.chronic => Tier::Chronic,
        _ if finding.role == Role::Symptom => Tier::Unexplained,
        _ => Tier::Cause,
    }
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
    is_old(finding.first_seen) || has_long_crashed
}

/// How well a finding answers "what is wrong?". Its count has no say.
pub(super) fn weight(
    input: DiagnosisInput,
    finding: &Finding,
    consequences: usize,
) -> (i32, Vec<String>) {
    let (mut total, mut reasons) = (0, Vec::new());
    let mut add = |applies: bool, points: i32, reason: &str| {
        if applies {
            total += points;
            reasons.extend((!reason.is_empty()).then(|| reason.to_owned()));
        }
    };
    let is_vague = input.catalogue.get(&finding.id).is_some_and(|signature| signature.generic);
    let pods = finding.pods().count();
    let health = finding.subject.pod().and_then(|id| input.state.get(id)?.pod_health());
    let is_recent = finding.first_seen.is_some_and(|time| input.now.duration_since(time) < RECENT);

    add(finding.severity == Severity::Critical, 8, "it can take down a node or the cluster");
    add(finding.severity >= Severity::Error, 25, "");
    add(mitigation::lacks_only_proof(finding), 24, "");
    // Between catch-alls, the line that the program ended on is the best guess.
    let is_fatal_line = |line: &Evidence| Level::of(&line.text) == Some(Level::Fatal);
    add(
        is_vague && !finding.fatal && finding.evidence.iter().any(is_fatal_line),
        8,
        "the program ended on it",
    );
    add(finding.fatal, 12, "the program cannot run with it");
    add(!is_vague, 22, "");
    add(finding.id == unrecognized::ID, -20, "no signature knows these lines");
    add(finding.confidence == Confidence::Confirmed, 12, "the evidence proves it");
    add(finding.confidence == Confidence::Likely, 7, "the evidence points to it");
    add(
        consequences > 0,
        3 * consequences.min(3) as i32,
        &format!("it explains {}", counted(consequences, "other finding")),
    );
    add(pods > 1, 2 * pods.max(1).ilog2().min(6) as i32, &format!("it affects {pods} pods"));
    add(health.is_some_and(|health| health <= Health::Unready), 6, "its pod is not working");
    add(health.is_some_and(|health| health >= Health::Healthy), -8, "its pod is working");
    add(is_recent, 4, "it began recently");
    add(finding.chronic, 0, "it began more than a day ago");
    (total, reasons)
}
