//! The tables that `kubectl get` prints, with their columns aligned or not.

mod custom;
mod event;
mod object;
mod row;

pub use event::{event, is_event_line, lacks_message, object_in_message};
pub use object::is_placeholder;
use row::Row;

use super::{
    names::{is_label, is_name, offset_in, split_word},
    time::{Clock, is_age},
};
use crate::model::{Kind, Object};

const TWO_WORD_TITLES: &[&str] = &[
    "ACCESS MODES",
    "LAST SCHEDULE",
    "NODE SELECTOR",
    "NOMINATED NODE",
    "READINESS GATES",
    "RECLAIM POLICY",
    "MIN AVAILABLE",
    "MAX UNAVAILABLE",
    "ALLOWED DISRUPTIONS",
    "CREATED AT",
    "SYNC STATUS",
    "HEALTH STATUS",
];

/// The titles that tell a kind's table from the others. The first that fits counts.
const TELLING_TITLES: &[(Kind, &[&str])] = &[
    (Kind::Pod, &["READY", "STATUS", "RESTARTS"]),
    (Kind::Node, &["STATUS", "ROLES"]),
    (Kind::Service, &["CLUSTER-IP"]),
    (Kind::DaemonSet, &["DESIRED", "NODE SELECTOR"]),
    (Kind::Deployment, &["UP-TO-DATE", "AVAILABLE"]),
    (Kind::ReplicaSet, &["DESIRED", "CURRENT", "READY"]),
    (Kind::Job, &["COMPLETIONS"]),
    (Kind::CronJob, &["SCHEDULE", "SUSPEND"]),
    (Kind::EndpointSlice, &["ADDRESSTYPE"]),
    (Kind::Endpoints, &["ENDPOINTS"]),
    (Kind::Ingress, &["HOSTS", "ADDRESS"]),
    (Kind::PersistentVolumeClaim, &["STATUS", "VOLUME", "CAPACITY"]),
    (Kind::PersistentVolume, &["CAPACITY", "CLAIM"]),
    (Kind::StorageClass, &["PROVISIONER"]),
    (Kind::ResourceQuota, &["REQUEST", "LIMIT"]),
    (Kind::HorizontalPodAutoscaler, &["REFERENCE", "TARGETS"]),
    (Kind::Secret, &["TYPE", "DATA"]),
    (Kind::ConfigMap, &["DATA"]),
];

/// For rows that grep has parted from their header.
const USUAL_TITLES: &[(Kind, &str)] = &[
    (Kind::Pod, "NAME READY STATUS RESTARTS AGE IP NODE"),
    (Kind::Node, "NAME STATUS ROLES AGE VERSION"),
    (Kind::Service, "NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE SELECTOR"),
    (Kind::Deployment, "NAME READY UP-TO-DATE AVAILABLE AGE"),
    (Kind::StatefulSet, "NAME READY AGE"),
    (Kind::Endpoints, "NAME ENDPOINTS AGE"),
];

#[derive(Clone, Debug)]
pub struct Header {
    /// Each title, and the column where it begins.
    titles: Vec<(String, usize)>,
    is_aligned: bool,
    kind: Option<Kind>,
}

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
        if !matches!(split_word(line).0, "NAME" | "NAMESPACE") || line.contains(char::is_lowercase)
        {
            return None;
        }
        let mut titles: Vec<(String, usize)> = Vec::new();
        for (start, word) in words(line) {
            match titles.last_mut() {
                Some((title, _)) if is_two_word_title(title, word) => title.extend([" ", word]),
                _ => titles.push((word.to_owned(), start)),
            }
        }
        let is_aligned = line.trim().contains("   ") && !line.contains('\t');
        (titles.len() > 1).then_some(Self { titles, is_aligned, kind: None })
    }

    /// Settles the kind, given what was asked for. `None` unless the table lists objects.
    pub fn of_kind(self, asked: Option<Kind>) -> Option<Self> {
        let has = |title: &&str| self.titles.iter().any(|(known, _)| known == title);
        // A custom resource's columns may be any, even those of a built-in kind.
        if asked.is_some_and(|kind| !kind.is_built_in()) {
            return has(&"NAME").then_some(Self { kind: asked, ..self });
        }
        let told =
            TELLING_TITLES.iter().find(|(_, titles)| titles.iter().all(has)).map(|(kind, _)| *kind);
        let kind = match (told, asked) {
            (Some(Kind::ReplicaSet), Some(Kind::ReplicationController)) | (None, _) => asked,
            _ => told,
        };
        let is_custom = kind == Some(Kind::Pod) && told.is_none();
        (has(&"NAME")
            && !is_custom
            && (has(&"AGE") || has(&"CREATED AT") || told == Some(Kind::Pod)))
        .then_some(Self { kind, ..self })
    }

    /// For a kind that klaxon doesn't know. Only rows that state their kind are read.
    pub fn of_stated_kinds(self) -> Self {
        Self { kind: None, ..self }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    pub fn row(&self, line: &str, namespace: &str, clock: &Clock) -> Option<Object> {
        let read = |row: Row| {
            let name = row.cell("NAME")?;
            let (kind, name) = match name.split_once('/') {
                Some((kind, name)) => {
                    (Kind::parse_described(kind).or_else(|| Kind::parse_any(kind))?, name)
                }
                None => (self.kind?, name),
            };
            let namespace = row.cell("NAMESPACE").unwrap_or(namespace);
            let is_dated = match row.cell("AGE") {
                Some(age) => is_age(age),
                None if !kind.is_built_in() => true,
                None => kind == Kind::Pod || clock.read(row.get("CREATED AT")).is_some(),
            };
            let is_rbac_name = kind.group().starts_with("rbac") && !name.contains(' ');
            let is_named = is_name(name.trim_end_matches(" (default)")) || is_rbac_name;
            (is_dated && is_named && (namespace.is_empty() || is_label(namespace)))
                .then(|| object::from_row(kind, namespace, name, &row, clock))?
        };
        self.by_position(line).and_then(read).or_else(|| read(self.by_order(line)))
    }

    fn by_position<'a>(&'a self, line: &'a str) -> Option<Row<'a>> {
        if !self.is_aligned {
            return None;
        }
        let ends = self.titles.iter().skip(1).map(|(_, start)| *start).chain([usize::MAX]);
        let cells = self.titles.iter().zip(ends).map(|((title, start), end)| {
            let cell = line.get((*start).min(line.len())..end.min(line.len()))?;
            let is_apart = end >= line.len() || cell.ends_with("  ");
            let is_flush = !cell.starts_with(' ') || cell.trim().is_empty();
            (is_apart && is_flush).then_some((title.as_str(), cell.trim()))
        });
        cells.collect::<Option<_>>().map(Row)
    }

    fn by_order<'a>(&'a self, line: &'a str) -> Row<'a> {
        let mut spans = cell_spans(line);
        let mut titles: Vec<&str> = self.titles.iter().map(|(title, _)| title.as_str()).collect();
        let says = |word: &str| spans.iter().any(|span| line[span.clone()] == *word);
        let unbound: &[&str] = match () {
            _ if says("Pending") => &["VOLUME", "CAPACITY", "ACCESS MODES"],
            _ if says("Available") => &["CLAIM"],
            _ => &[],
        };
        let often_empty = ["STORAGECLASS", "ADDRESS", "ENDPOINTS", "LIMIT", "REQUEST", "DURATION"];
        for empty in ["REASON"].iter().chain(unbound).chain(&often_empty) {
            if titles.len() > spans.len() {
                titles.retain(|title| title != empty);
            }
        }
        let spaced =
            titles.iter().position(|title| ["OS-IMAGE", "SCHEDULE", "SELECTOR"].contains(title));
        if let Some((index, extra)) = spaced.zip(spans.len().checked_sub(titles.len())) {
            spans[index].end = spans[index + extra].end;
            spans.drain(index + 1..=index + extra);
        }
        Row(titles.into_iter().zip(spans.into_iter().map(|span| &line[span])).collect())
    }
}

pub fn is_two_word_title(first: &str, second: &str) -> bool {
    TWO_WORD_TITLES.iter().any(|title| title.split_once(' ') == Some((first, second)))
}

fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    line.split_ascii_whitespace().map(move |word| (offset_in(line, word), word))
}

/// Words, with those that make up one cell kept together: `4 (86s ago)`, `80, 443`, `a + 3 more...`.
fn cell_spans(line: &str) -> Vec<std::ops::Range<usize>> {
    let mut spans: Vec<std::ops::Range<usize>> = Vec::new();
    for (start, word) in words(line) {
        match spans.last_mut() {
            Some(span)
                if word.starts_with(['(', '+'])
                    || ["ago)", "more..."].contains(&word)
                    || line[span.clone()].ends_with([',', ':', '+']) =>
            {
                span.end = start + word.len();
            }
            _ => spans.push(start..start + word.len()),
        }
    }
    spans
}

/// Whether the line is a pod's or a node's row, which are known without their header.
pub fn is_row_by_shape(line: &str) -> bool {
    kind_by_shape(line).is_some()
}

fn kind_by_shape(line: &str) -> Option<Kind> {
    let mut words = line.split_ascii_whitespace();
    let [_, second, third, fourth, fifth] =
        std::array::from_fn(|_| words.next().unwrap_or_default());
    let is_pod = |ready, status: &str, restarts: &str| {
        object::fraction(ready).is_some()
            && status.starts_with(char::is_uppercase)
            && restarts.parse::<u32>().is_ok()
    };
    if is_pod(second, third, fourth) || is_pod(third, fourth, fifth) {
        return Some(Kind::Pod);
    }
    (second.trim_start_matches("Not").starts_with("Ready")
        && is_age(fourth)
        && fifth.starts_with("v1."))
    .then_some(Kind::Node)
}

pub fn row_without_header(
    line: &str,
    asked: Option<Kind>,
    namespace: &str,
    clock: &Clock,
) -> Option<Object> {
    let kind = kind_by_shape(line).or(asked)?;
    let (_, titles) = USUAL_TITLES.iter().find(|(known, _)| *known == kind)?;
    ["", "NAMESPACE "].iter().find_map(|first| {
        let header = Header { kind: Some(kind), ..Header::parse(&format!("{first}{titles}"))? };
        header.row(line, namespace, clock)
    })
}
