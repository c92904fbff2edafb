//! Where something fails and no signature knows why, picks the most telling lines.

mod log_excerpt;

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use super::{
    Assessed, DiagnosisInput,
    assessment::{Context, Doubt},
    gather::{cite_event, speaker_of},
    suspect::{Basis, LogContext, Suspect, subject_of},
    trust,
    wording::Trouble,
};
use crate::{
    model::*,
    signature::{Signature, Speaker},
    timeline::StreamSummary,
};
pub(super) use log_excerpt::TailCache;

pub(super) const ID: &str = "unrecognized-error";

pub(super) fn find<'a>(
    Context { input, impacts, .. }: Context<'a, '_>,
    assessed: &Assessed,
    findings: &[Finding],
    cache: &mut TailCache,
) -> Vec<Suspect<'a>> {
    let Some(signature) = input.catalogue.get(ID) else { return Vec::new() };
    cache.next_round();
    // A last resort says where the fault lies and not what it is, so the lines are still worth reading.
    let tells_why = |key: &str| {
        let id = key.split('@').next().unwrap_or(key);
        input.catalogue.get(id).is_some_and(|it| it.role == Role::Cause && !it.is_last_resort())
    };
    let explained = findings.iter().filter(|it| {
        it.is_alarm()
            && ((it.role == Role::Cause && tells_why(&it.key))
                || it.explained_by.iter().any(|link| tells_why(&link.key)))
    });
    let hurt_by = |finding: &Finding| {
        let places = assessed.get(&finding.key).into_iter().flat_map(|it| &it.impacts);
        places.map(|&at| &impacts.all()[at].object)
    };
    let explained: BTreeSet<_> =
        explained.flat_map(|it| it.objects.iter().chain(hurt_by(it))).collect();
    let alarms = findings.iter().filter(|it| it.is_alarm());
    let named: HashSet<_> = alarms.flat_map(|it| it.objects.iter().chain(hurt_by(it))).collect();

    let unexplained =
        impacts.all().iter().filter(|it| is_of_pods(it) && !explained.contains(&it.object));
    let of_impact = |impact: &Impact| {
        let is_named = named.contains(&impact.object);
        let pods = impact.pods.iter().filter_map(|id| input.state.get(id));
        match pods.max_by_key(|pod| (has_failed(pod), std::cmp::Reverse(&pod.id))) {
            Some(pod) if explained.contains(&pod.id) => None,
            // A pasted pod that is merely not ready may be starting.
            Some(pod) if pod.detail != Detail::Whole && !has_failed(pod) => None,
            pod => {
                let logged = pod.and_then(|pod| of_pod(input, cache, signature, pod));
                logged.or_else(|| (!is_named).then(|| of_silent_workload(input, impact, pod))?)
            }
        }
    };
    let mut suspects: Vec<_> = unexplained.map(AsRef::as_ref).filter_map(of_impact).collect();

    // Errors in logs are everyday, so without a failing pod to point at one, they matter only when nothing else is known.
    if suspects.is_empty() && explained.is_empty() {
        let is_unplaced = |log: &StreamSummary| match &log.stream.origin {
            Origin::Container { pod, .. } => {
                input.state.last_known(pod).is_none_or(|pod| pod.detail != Detail::Whole)
            }
            origin => *origin != Origin::Connection,
        };
        let logs = input.logs.streams().into_iter().filter(is_unplaced);
        // Objects printed whole are full of words such as `failureThreshold`.
        let has_objects = input.state.of_kind(Kind::Pod).any(|pod| pod.detail > Detail::Row);
        let needs_level = has_objects || findings.iter().any(Finding::is_alarm);
        let cited: HashSet<_> =
            findings.iter().flat_map(|it| &it.evidence).map(|it| &it.text).collect();
        let adds_something = |it: &Suspect| {
            it.severity >= Severity::Error
                || it.evidence.iter().any(|line| !cited.contains(&line.text))
        };
        let found = logs.filter_map(|log| of_log(input, cache, signature, &log, needs_level));
        suspects.extend(found.filter(adds_something));
    }
    suspects.extend(of_events(input, signature, &explained));
    suspects
}

/// The logs whose end the last `find` needed and could not read back.
pub(super) fn lost_logs(cache: &TailCache) -> Option<Skipped> {
    let lost = cache.values().filter(|excerpt| excerpt.is_lost).count();
    let reason = "their lines were matched, but were gone before the search for unknown errors";
    let source = || format!("the end of {}", counted(lost, "log"));
    (lost > 0).then(|| Skipped::new(source(), SkipCause::Limit, reason))
}

fn is_of_pods(impact: &Impact) -> bool {
    use ImpactKind::*;
    matches!(impact.kind, PodsDown | Restarts | MissingPods | StuckRollout | JobFailed)
}

/// Between two crashes a container is running, and its pod does not look broken.
fn has_failed(pod: &Object) -> bool {
    let mut statuses = pod.pod().into_iter().flat_map(|pod| pod.status.all_containers());
    pod.pod_health() == Some(Health::Broken)
        || statuses.any(|it| it.last_exit().is_some_and(Terminated::failed))
}

fn of_pod<'a>(
    input: DiagnosisInput<'a>,
    cache: &mut TailCache,
    signature: &'a Signature,
    pod: &Object,
) -> Option<Suspect<'a>> {
    let crashed = pod
        .pod()?
        .status
        .all_containers()
        .filter(|status| status.last_exit().is_some_and(|exit| exit.failed() || !status.ready))
        .min_by_key(|status| status.ready);
    let excerpt = input
        .last_runs(&pod.id, crashed.map(|status| status.name.as_str()))
        .iter()
        .map(|log| log_excerpt::of(input, cache, log))
        .max_by_key(|excerpt| (excerpt.worst, !excerpt.lines.is_empty()));
    let excerpt =
        excerpt.filter(|it| !it.lines.is_empty() && (it.worst.is_some() || has_failed(pod)))?;
    let evidence = excerpt.lines.clone();
    let times = evidence.iter().filter_map(|line| line.time);
    let subject = subject_of(input, &pod.id, crashed.map(|status| status.name.as_str()));
    Some(Suspect {
        first: times.clone().min(),
        last: times.max(),
        time_to_failure: crashed
            .and_then(ContainerStatus::last_exit)
            .and_then(Terminated::lifetime),
        evidence,
        values: excerpt.values(),
        ..Suspect::new(signature, Basis::Status, subject, Witness::ContainerLog)
    })
}

/// What is hurt is a finding even where nothing at all is said of it.
fn of_silent_workload<'a>(
    input: DiagnosisInput<'a>,
    impact: &Impact,
    pod: Option<&Arc<Object>>,
) -> Option<Suspect<'a>> {
    let id = pod.map_or(&impact.object, |pod| &pod.id);
    let row = pod.and_then(|pod| pod.pod_columns());
    let line = row.map_or(impact.text.clone(), |row| {
        format!("{} {}/{} {}", id.name, row.ready, row.containers, row.status)
    });
    let summary = Value::checked(&impact.text, ValueType::Text, Provenance::Object);
    let signature = input.catalogue.get("workload-down")?;
    Some(Suspect {
        first: impact.since,
        values: summary.map(|it| ("summary".to_owned(), it)).into_iter().collect(),
        evidence: vec![Evidence::about(id, line)],
        ..Suspect::new(signature, Basis::Status, subject_of(input, id, None), Witness::Api)
    })
}

fn of_log<'a>(
    input: DiagnosisInput<'a>,
    cache: &mut TailCache,
    signature: &'a Signature,
    log: &StreamSummary,
    needs_level: bool,
) -> Option<Suspect<'a>> {
    let excerpt = log_excerpt::of(input, cache, log);
    let worst = excerpt.worst.filter(|&worst| !needs_level || worst > Trouble::Worded)?;
    let (subject, witness) = speaker_of(input, &log.stream, excerpt.host.as_deref());
    let context = LogContext {
        run: None,
        lines_after: 0,
        lines_since_first: 0,
        reached: log.last_time,
        level: None,
        is_cleared: false,
    };
    let times = excerpt.lines.iter().filter_map(|line| line.time);
    let is_fatal = worst == Trouble::Fatal && !excerpt.has_gone_on;
    let mut suspect = Suspect {
        count: excerpt.count,
        first: times.clone().min(),
        last: times.max(),
        evidence: excerpt.lines.clone(),
        values: excerpt.values(),
        ..Suspect::new(signature, Basis::Log(context), subject, witness)
    };
    if !is_fatal {
        suspect.lower(Severity::Warning, Doubt::Unproven);
    }
    Some(suspect)
}

/// Warning events that no signature claims, about pods that aren't working.
fn of_events<'a>(
    input: DiagnosisInput<'a>,
    signature: &'a Signature,
    explained: &BTreeSet<&ObjectRef>,
) -> Vec<Suspect<'a>> {
    let is_unwell = |id: &ObjectRef| {
        input
            .state
            .get(id)
            .and_then(|pod| pod.pod_health())
            .is_some_and(|health| health <= Health::Unready)
    };
    let warnings = input.state.events().filter(|event| event.warning);
    let warnings = warnings.filter_map(|event| {
        Some((event, event.about.as_ref().filter(|id| is_unwell(id) && !explained.contains(id))?))
    });
    let unknown = warnings.filter(|(event, _)| {
        input.catalogue.match_line(&event.text(), &Speaker::default()).is_empty()
    });
    let suspects = unknown.map(|(event, id)| Suspect {
        severity: if event.count >= 3 { signature.severity } else { Severity::Warning },
        count: event.count.into(),
        first: event.first,
        last: event.last,
        evidence: vec![cite_event(event, None)],
        trust: trust::of_event(input, event).trust,
        ..Suspect::new(
            signature,
            Basis::Event,
            subject_of(input, id, event.container.as_deref()),
            Witness::Api,
        )
    });
    suspects.collect()
}
