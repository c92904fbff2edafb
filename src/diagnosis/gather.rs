//! Collects suspects from logs, events and statuses.

use std::{ops::Range, sync::Arc};

use super::{
    DiagnosisInput,
    assessment::is_snapshot,
    memo::Memo,
    statuses::{self, StatusLine},
    suspect::{Basis, LogContext, Suspect, subject_of},
    trust, wording,
};
use crate::{
    model::*,
    signature::{Catalogue, Channel, Signature, Speaker},
    timeline::{Sample, Tally, TallyKey},
};

/// Events and statuses are matched anew in each diagnosis, but most of them haven't changed.
pub(super) type MatchCache = Memo<ApiText, Arc<[CachedMatch]>>;

/// The text of an event or a status.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ApiText {
    text: String,
    channel: Channel,
    quotes_container: bool,
}

pub(super) struct CachedMatch {
    id: Arc<str>,
    rule: usize,
    range: Range<usize>,
    values: Values,
}

impl ApiText {
    fn of_event(event: &Event) -> Self {
        let quotes_container =
            ["Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"]
                .contains(&&*event.reason);
        Self { text: event.text(), channel: Channel::Event, quotes_container }
    }

    /// Who vouches for it, as it may only be quoting a container.
    fn vouching(&self) -> (Witness, Provenance) {
        if self.quotes_container {
            (Witness::ContainerLog, Provenance::Line)
        } else {
            (Witness::Api, Provenance::Object)
        }
    }

    fn matches(&self, catalogue: &Catalogue) -> Arc<[CachedMatch]> {
        let speaker = Speaker { channel: Some(self.channel), names: String::new() };
        let cached =
            catalogue.match_line(&self.text, &speaker).into_iter().map(|found| CachedMatch {
                id: found.signature.id.clone(),
                values: found.signature.values(found.rule, &self.text, self.vouching().1),
                rule: found.rule,
                range: found.range,
            });
        cached.collect()
    }
}

pub(super) fn gather<'a>(input: DiagnosisInput<'a>, cache: &mut MatchCache) -> Vec<Suspect<'a>> {
    cache.next_round();
    let tallies = input.tallies.at(input.is_rewound.then_some(input.now));
    let mut suspects: Vec<_> =
        tallies.filter_map(|(stream, key, tally)| from_log(input, stream, key, &tally)).collect();
    let texts: Vec<_> = input.state.events().map(|event| ApiText::of_event(event)).collect();
    let catalogue = input.catalogue;
    cache.prepare(&texts, |text| text.matches(catalogue));
    for (event, text) in input.state.events().zip(texts) {
        from_event(input, event, &text, cache, &mut suspects);
    }
    statuses::each_line(input, |object, line| {
        from_status(input, object, line, cache, &mut suspects)
    });
    suspects.iter_mut().for_each(|suspect| trust::limit(input, suspect));
    suspects
}

/// An Event as evidence, with the namespace that it was written in. That may not be where it points.
pub(super) fn cite_event(event: &Event, matched: Option<Range<usize>>) -> Evidence {
    let evidence = event.cited.clone().unwrap_or_else(|| {
        let source = event.about.as_ref().map_or(event.about_text.clone(), ObjectRef::to_string);
        Evidence { source, time: event.last, text: event.text(), matched, ..Evidence::default() }
    });
    Evidence {
        event_namespace: Some(event.namespace.clone()).filter(|it| !it.is_empty()),
        ..evidence
    }
}

pub(super) fn cite(
    stream: &Arc<Stream>,
    position: u64,
    line: &Line,
    matched: Option<Range<usize>>,
) -> Evidence {
    Evidence {
        source: stream.to_string(),
        line: Some(line.number),
        time: line.time,
        text: line.text.clone(),
        time_guessed: line.time_guessed,
        event_namespace: None,
        matched,
        place: Some(Place { stream: stream.clone(), position }),
    }
}

/// Whose a log's line is, and how far it can be believed.
pub(super) fn speaker_of(
    input: DiagnosisInput,
    stream: &Stream,
    host: Option<&str>,
) -> (Subject, Witness) {
    let on_node = |names: [Option<&str>; 2]| {
        let mut names = names.into_iter().flatten();
        // Early in its boot, each of a cluster's machines is called this.
        let has_nodes = input.state.of_kind(Kind::Node).next().is_some();
        let is_name = |name: &&str| !(has_nodes && *name == "localhost");
        let known = names.clone().find_map(|name| node_of(input, name));
        Subject {
            node: known.or_else(|| names.find(is_name).map(str::to_owned)),
            ..Subject::default()
        }
    };
    match &stream.origin {
        Origin::Container { pod, container, .. } => {
            (subject_of(input, pod, Some(container)), Witness::ContainerLog)
        }
        Origin::Node { node, .. } => (on_node([node.as_deref(), host]), Witness::NodeLog),
        Origin::Text => (on_node([None, host]), Witness::Text),
        Origin::Connection => (Subject::default(), Witness::Api),
    }
}

/// A journal gives the machine's host name, which may be shorter or longer than its Node's.
fn node_of(input: DiagnosisInput, host: &str) -> Option<String> {
    let nodes = || input.state.of_kind(Kind::Node).map(Arc::as_ref);
    let named = input.state.get(&ObjectRef::node(host)).map(Arc::as_ref);
    named.or_else(|| node_of_host(host, nodes())).map(|node| node.id.name.clone())
}

fn from_log<'a>(
    input: DiagnosisInput<'a>,
    stream: &Arc<Stream>,
    key: &TallyKey,
    tally: &Tally,
) -> Option<Suspect<'a>> {
    let signature = input.catalogue.get(&key.signature)?;
    let summary = input.logs.summary(stream)?;
    let (run, pod_uid) = match &stream.origin {
        Origin::Container { run, pod_uid, .. } => (Some(*run), pod_uid.clone()),
        _ => (None, String::new()),
    };
    let basis = match stream.origin {
        Origin::Connection => {
            Basis::Connection { is_latest: tally.last.position + 1 == summary.positions.end }
        }
        _ => Basis::Log(LogContext {
            run,
            lines_after: summary.positions.end.saturating_sub(tally.last.position + 1),
            lines_since_first: summary
                .positions
                .end
                .saturating_sub(tally.samples.first()?.position),
            reached: summary.last_time.map(|time| time.min(input.now)),
            level: tally.last.line.level(),
            is_cleared: tally.is_cleared()
                || tally.samples.iter().chain([&tally.last]).all(|it| it.line.is_resolved),
        }),
    };
    let (subject, witness) = speaker_of(input, stream, key.host.as_deref());
    let is_new =
        |last: &&Sample| tally.samples.iter().all(|sample| sample.position != last.position);
    let is_output = |it: &&Sample| {
        witness != Witness::Text || !wording::is_in_script(&it.line.text, it.range.start)
    };
    let samples = tally.samples.iter().chain(Some(&tally.last).filter(is_new));
    let samples: Vec<_> = samples.filter(is_output).collect();
    let subject = match named_pod(input, signature, &samples).filter(|_| subject.object.is_none()) {
        Some(pod) => {
            let of_pod = subject_of(input, &pod, None);
            Subject { node: subject.node.or(of_pod.node.clone()), ..of_pod }
        }
        None => subject,
    };
    // One line's captures belong together, so they come from the latest line that has the most.
    let mut values = None::<Values>;
    for Sample { rule, line, .. } in samples.iter().rev() {
        let most = values.as_ref().map(Values::len);
        // Looking for secrets among the captures is slow, and the latest line mostly has them all.
        if Some(signature.most_values(*rule)) > most {
            let found = signature.values(*rule, &line.text, Provenance::Line);
            values = Some(found).filter(|found| Some(found.len()) > most).or(values);
        }
    }
    Some(Suspect {
        pod_uid,
        confidence: samples.iter().map(|sample| confidence(signature, sample.rule)).max()?,
        count: tally.count,
        first: tally.first_time(),
        last: tally.last_time(),
        values: values?,
        evidence: samples
            .iter()
            .map(|it| cite(stream, it.position, &it.line, Some(it.range.clone())))
            .collect(),
        ..Suspect::new(signature, basis, subject, witness)
    })
}

/// The one pod whose crashes a kubelet's lines tell of. Where there are whole objects, its status tells that.
fn named_pod(
    input: DiagnosisInput,
    signature: &Signature,
    samples: &[&Sample],
) -> Option<ObjectRef> {
    let pod_of = |sample: &&Sample| {
        let (_, rest) = sample.line.text.rsplit_once(" pod=\"")?;
        let (namespace, name) = rest.split_once('"')?.0.split_once('/')?;
        let is_name = |it| Value::checked(it, ValueType::Name, Provenance::Line).is_some();
        (is_name(namespace) && is_name(name)).then(|| ObjectRef::pod(namespace, name))
    };
    if (signature.role, signature.effect) != (Role::Symptom, Effect::Crash) {
        return None;
    }
    let mut pods = samples.iter().map(pod_of);
    let first = pods.next()??;
    (pods.all(|it| it.as_ref() == Some(&first)) && !is_snapshot(input)).then_some(first)
}

fn confidence(signature: &Signature, rule: usize) -> Confidence {
    signature.rules.get(rule).and_then(|rule| rule.confidence).unwrap_or(signature.confidence)
}

/// An event or a status has no one speaker: the kubelet passes on what runtimes, plugins and probes print.
fn from_event<'a>(
    input: DiagnosisInput<'a>,
    event: &Event,
    text: &ApiText,
    cache: &mut MatchCache,
    suspects: &mut Vec<Suspect<'a>>,
) {
    let (witness, _) = text.vouching();
    for found in cache.get(text.clone(), || text.matches(input.catalogue)).iter() {
        let Some(signature) = input.catalogue.get(&found.id) else { continue };
        if signature.rules.get(found.rule).is_some_and(|rule| event.count < rule.count) {
            continue;
        }
        let claim = trust::of_event(input, event);
        let mut suspect = Suspect {
            trust: claim.trust,
            confidence: confidence(signature, found.rule),
            count: event.count.max(1).into(),
            first: event.first.or(event.last),
            last: event.last,
            values: found.values.clone(),
            evidence: vec![cite_event(event, Some(found.range.clone()))],
            ..Suspect::new(signature, Basis::Event, claim.subject, witness)
        };
        if claim.is_foreign {
            suspect.severity = suspect.severity.min(Severity::Warning);
            trust::confine(&mut suspect);
        }
        suspects.push(suspect);
    }
}

fn from_status<'a>(
    input: DiagnosisInput<'a>,
    object: &Object,
    line: StatusLine,
    cache: &mut MatchCache,
    suspects: &mut Vec<Suspect<'a>>,
) {
    let quotes_container = line.quotes_container;
    let text = ApiText { text: line.text.clone(), channel: Channel::Status, quotes_container };
    let (witness, _) = text.vouching();
    for found in cache.get(text.clone(), || text.matches(input.catalogue)).iter() {
        let Some(signature) = input.catalogue.get(&found.id) else { continue };
        let basis = if line.is_past { Basis::PastStatus } else { Basis::Status };
        let evidence = Evidence {
            time: line.time,
            matched: Some(found.range.clone()),
            ..Evidence::about(&object.id, &line.text)
        };
        suspects.push(Suspect {
            pod_uid: object.meta.uid.clone(),
            confidence: confidence(signature, found.rule),
            first: line.time,
            last: line.time,
            values: found.values.clone(),
            evidence: vec![evidence],
            ..Suspect::new(signature, basis, subject_of(input, &object.id, line.container), witness)
        });
    }
}
