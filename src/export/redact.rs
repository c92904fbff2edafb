//! What every report and message passes through on its way out.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value as Json;

use super::{
    Options,
    fields::{self, Clean},
};
use crate::{
    engine::View,
    fix::{Row, Tone},
    secret::{self, Known, REDACTED, Scanner},
};

pub enum Redactor {
    Off,
    On(Known, Clean),
}

impl Redactor {
    pub fn new(is_on: bool) -> Self {
        if is_on { Self::On(Known::default(), Clean::default()) } else { Self::Off }
    }

    /// One line of evidence may repeat what another line, or the pod's spec, shows to be a secret.
    pub fn for_view(view: &View, options: Options) -> Self {
        if !options.redact {
            return Self::Off;
        }
        let pods: BTreeSet<_> = view.findings.iter().filter_map(|it| it.subject.pod()).collect();
        let pods = pods.par_iter().filter_map(|id| view.state.last_known(id)?.pod());
        let specs = pods.map(|pod| serde_json::to_value(&pod.spec.containers));
        let evidence = view.findings.par_iter().map(|it| serde_json::to_value(&it.evidence));
        let clean = Clean::default();
        let secrets: Vec<_> = (evidence.chain(specs))
            .flat_map_iter(|json| fields::certain_secrets(&mut json.unwrap_or_default(), &clean))
            .collect();
        let mut known = Known::default();
        secrets.iter().for_each(|secret| known.learn(secret));
        Self::On(known, clean)
    }

    /// From now on, the secrets in `data` are redacted where they stand without their names too.
    pub fn learn(&mut self, data: &impl Serialize) {
        if let (Self::On(known, _), Ok(mut json)) = (self, serde_json::to_value(data)) {
            fields::learn(&mut json, known);
        }
    }

    pub fn text(&self, text: &str) -> String {
        let Self::On(known, _) = self else { return text.to_owned() };
        secret::replace(text, &Scanner::default().scan(text, known), REDACTED)
    }

    pub fn json(&self, json: &mut Json) {
        let Self::On(known, clean) = self else { return };
        fields::visit(json, known, clean, &mut |text, secrets| {
            *text = secret::replace(text, &secrets, REDACTED);
        });
    }

    pub fn rows(&self, rows: &[Row]) -> Vec<Row> {
        let Self::On(known, _) = self else { return rows.to_vec() };
        let (mut scanner, mut field) = (Scanner::default(), "");
        let mut redacted = Vec::new();
        for row in rows {
            // In a diff, a field's name stands only in the path above its values.
            let changed = row.text.split_at_checked(2);
            let changed = changed.filter(|_| matches!(row.tone, Tone::Added | Tone::Removed));
            if changed.is_none() {
                field = row.text.trim_start().strip_prefix("@ ").map_or("", field_name);
            }
            // The answer to a question, such as a variable's value.
            let answer = row.text.split_once(": ").filter(|_| !row.label.is_empty());
            let text = match (changed, answer) {
                (_, Some((question, value))) if known.has(value) => {
                    format!("{}: {REDACTED}", self.text(question))
                }
                (Some((sign, value)), _) if secret::is_secret_setting(field, value) => {
                    format!("{sign}{REDACTED}")
                }
                _ => secret::replace(&row.text, &scanner.scan(&row.text, known), REDACTED),
            };
            redacted.push(Row { text, ..row.clone() });
        }
        redacted
    }
}

/// `API_KEY` from `spec.containers[app].env[API_KEY].value`, `db.password` from `data.db.password`.
fn field_name(path: &str) -> &str {
    match path.strip_suffix("].value") {
        Some(start) => start.rsplit('[').next().unwrap_or(start),
        None => path.strip_prefix("data.").or(path.rsplit('.').next()).unwrap_or(path),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn variables_flags_and_config_entries_are_told_by_their_names() {
        let object = |secret: &str| {
            json!({
                "env": [{ "name": "STRIPE_KEY", "value": secret }, { "name": "MODE", "value": "fast" }],
                "command": ["mysql"],
                "args": ["--db-password", secret, format!("-p{secret}"), "--port", "80"],
                "data": { "admin.password": secret, "app.ini": format!("user = a\npassword = {secret}\n") },
                "secretKeyRef": { "name": "db-password", "key": "password" },
                "labels": { "auth": "proxy" },
                "manifest": { "kind": "Secret", "data": { "anything": secret } },
            })
        };
        let mut fields = object("let me in");
        Redactor::new(true).json(&mut fields);
        assert_eq!(fields, object(REDACTED));
    }

    #[test]
    fn a_text_that_looked_clean_loses_a_secret_that_is_learnt_later() {
        let (mut redactor, line) = (Redactor::new(true), json!("tried x7Qp2Lm9Zk4w"));
        let redacted = |redactor: &Redactor| {
            let mut line = line.clone();
            redactor.json(&mut line);
            line
        };
        assert_eq!(redacted(&redactor), line);
        redactor.learn(&json!({ "password": "x7Qp2Lm9Zk4w" }));
        assert_eq!(redacted(&redactor), "tried REDACTED");
    }

    #[test]
    fn a_diff_hides_a_value_whose_name_is_above_it_or_out_of_sight() {
        let mut redactor = Redactor::new(true);
        redactor.learn(&json!([{ "name": "PGPASSWORD", "value": "postgres" }]));
        let rows = [
            (Tone::Heading, "Patch deployment/shop/postgres", "Patch deployment/shop/postgres"),
            (Tone::Muted, "@ env[API_KEY].value", "@ env[API_KEY].value"),
            (Tone::Added, "+ sesame", "+ REDACTED"),
            (Tone::Muted, "@ env", "@ env"),
            (Tone::Muted, "    value: postgres", "    value: REDACTED"),
            (Tone::Added, "+ - name: MODE", "+ - name: MODE"),
            (Tone::Command, r#"[{"value":"postgres"}]"#, r#"[{"value":"REDACTED"}]"#),
        ];
        assert_eq!(
            redactor.rows(&rows.map(|(tone, text, _)| Row::new(tone, text))),
            rows.map(|(tone, _, text)| Row::new(tone, text))
        );
    }
}
