//! `klaxon changes`, as text or JSON. Fields may be added to the JSON, and never changed or removed.

use serde::Serialize;

use super::{Options, Redactor, json::to_safe_json};
use crate::{
    diagnosis::changes::{ChangeKind, ChangeLog, ObjectChange, Secrets},
    engine::{Coverage, View},
    model::*,
};

const SCHEMA: u32 = 1;

pub struct Changes {
    /// The newest first.
    changes: Vec<ObjectChange>,
    coverage: Coverage,
    secrets: Secrets,
    redactor: Redactor,
}

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    changes: Vec<ChangeReport<'a>>,
    coverage: &'a Coverage,
}

#[derive(Serialize)]
struct ChangeReport<'a> {
    time: Time,
    time_inferred: bool,
    kind: ChangeKind,
    object: &'a ObjectRef,
    by: Option<&'a str>,
    text: String,
    differences: Vec<DifferenceReport<'a>>,
}

#[derive(Serialize)]
struct DifferenceReport<'a> {
    field: &'a str,
    before: Option<String>,
    after: Option<String>,
}

impl Changes {
    pub fn of(view: &View, namespace: Option<&str>, options: Options) -> Self {
        let mut changes = ChangeLog::new(&view.state, None).all();
        changes.retain(|it| namespace.is_none_or(|namespace| concerns(&it.object, namespace)));
        let mut coverage = view.coverage.clone();
        let is_edited = |it: &&std::sync::Arc<Object>| it.id.kind.is_edited_by_people();
        let mut objects = view.state.objects().filter(is_edited).peekable();
        if objects.peek().is_some() && objects.all(|it| it.writes.is_empty()) {
            let reason = "no object has its managedFields; save them with `kubectl get -o json --show-managed-fields`";
            coverage.add(Skipped::new("the times of edits", SkipCause::NotCollected, reason));
        }
        let secrets = if options.redact { Secrets::Hidden } else { Secrets::Shown };
        Self { changes, coverage, secrets, redactor: Redactor::for_view(view, options) }
    }

    pub fn latest(&self) -> Option<Time> {
        self.changes.first().map(|it| it.time)
    }

    pub fn keep_since(&mut self, earliest: Time) {
        self.changes.retain(|it| it.time >= earliest);
    }

    pub fn json(&self) -> String {
        let changes = self.changes.iter().map(|change| {
            let differences = change.differences.iter().map(|it| {
                let [before, after] = it.values(self.secrets);
                DifferenceReport { field: &it.field, before, after }
            });
            ChangeReport {
                time: change.time,
                time_inferred: change.is_time_inferred,
                kind: change.kind(),
                object: &change.object,
                by: change.by.as_deref(),
                text: change.summary(),
                differences: differences.collect(),
            }
        });
        let report =
            Report { schema: SCHEMA, changes: changes.collect(), coverage: &self.coverage };
        to_safe_json(&report, &self.redactor)
    }

    pub fn text(&self) -> String {
        let width = self.changes.iter().map(|it| it.object.namespace.len()).max().unwrap_or(0);
        let mut lines = Vec::new();
        for change in &self.changes {
            let time = change.time.strftime("%Y-%m-%d %H:%M:%S UTC");
            let mark = if change.is_time_inferred { '~' } else { ' ' };
            let start = format!("{time}{mark} {:width$}  ", change.object.namespace);
            lines.push(format!("{start}{}", change.summary()));
            let margin = " ".repeat(start.len() + 2);
            lines.extend(
                change.differences.iter().map(|it| format!("{margin}{}", it.text(self.secrets))),
            );
        }
        if self.changes.is_empty() {
            lines.push("No changes found.".into());
        } else if self.changes.iter().any(|it| it.is_time_inferred) {
            lines.push("~ is the time of what followed the change, which may be older.".into());
        }
        let skipped = self.coverage.skipped.iter();
        lines.extend(skipped.map(|it| format!("Not read: {}: {}", it.source, it.reason)));
        lines.extend(self.coverage.next_steps().map(|step| format!("Next: {step}")));
        lines.iter().map(|line| format!("{}\n", printable(&self.redactor.text(line)))).collect()
    }
}

/// Of what has no namespace, nodes and webhooks bear on the pods of any.
fn concerns(id: &ObjectRef, namespace: &str) -> bool {
    match id.kind {
        Kind::Node | Kind::MutatingWebhookConfiguration | Kind::ValidatingWebhookConfiguration => {
            true
        }
        Kind::Namespace => id.name == namespace,
        // Pasted text may not say which namespace it is from.
        kind => id.namespace == namespace || (id.namespace.is_empty() && kind.is_workload()),
    }
}
