//! One field before and after a change.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value as Json;

use crate::{
    model::*,
    secret::{self, REDACTED},
};

const LONGEST_VALUE: usize = 160;

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub(super) part: Part,
    /// For people: `the image of app`, `spec.selector`.
    pub field: String,
    /// The name of the variable or the entry, which may show that its value is a secret.
    pub(super) key: String,
    /// `None` where the field is not set. Both are `None` if only the fact of a change is known.
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Part {
    Image,
    Command,
    Environment,
    Resources,
    Probes,
    Ports,
    Containers,
    Volumes,
    Placement,
    #[strum(serialize = "pod spec")]
    PodSpec,
    /// What a tool sets to renew the pods when their configuration changes.
    #[strum(serialize = "configuration checksum")]
    Checksum,
    Labels,
    Annotations,
    /// An entry of a ConfigMap.
    Data,
    Spec,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Hidden,
    Shown,
}

impl Difference {
    /// `None` if they are equal.
    pub(super) fn of(
        part: Part,
        field: impl Into<String>,
        before: Option<String>,
        after: Option<String>,
    ) -> Option<Self> {
        (before != after).then(|| Self {
            part,
            field: field.into(),
            key: String::new(),
            before,
            after,
        })
    }

    pub(super) fn without_values(part: Part, field: impl Into<String>) -> Self {
        Self { part, field: field.into(), key: String::new(), before: None, after: None }
    }

    /// The two values, short enough to show. Of a file, only the lines that differ.
    pub fn values(&self, secrets: Secrets) -> [Option<String>; 2] {
        let sides = [&self.before, &self.after];
        let is_secret = |it: &String| secret::is_secret_setting(&self.key, it);
        let hides_all = secrets == Secrets::Hidden && sides.into_iter().flatten().any(is_secret);
        // Whole values are redacted first: a secret can span lines, or be cut in two.
        let [before, after] = sides.map(|value| {
            value.as_ref().map(|value| match secrets {
                Secrets::Hidden if hides_all => REDACTED.to_owned(),
                Secrets::Hidden => secret::redact(value),
                Secrets::Shown => value.clone(),
            })
        });
        let is_file = [&before, &after].into_iter().flatten().any(|it| it.trim().contains('\n'));
        [(&before, &after), (&after, &before)].map(|(own, other)| {
            let shared: HashSet<_> =
                other.iter().filter(|_| is_file).flat_map(|it| it.lines()).collect();
            let lines = own.as_ref()?.lines().filter(|line| !shared.contains(line));
            Some(shortened(lines.map(str::trim).collect::<Vec<_>>().join(" | ")))
        })
    }

    pub fn text(&self, secrets: Secrets) -> String {
        let field = &self.field;
        let shown = |value: String| if value.is_empty() { "nothing".into() } else { value };
        match self.values(secrets) {
            [before, after] if before == after => format!("{field} changed"),
            [Some(before), Some(after)] => {
                format!("{field} went from {} to {}", shown(before), shown(after))
            }
            [Some(before), None] => format!("{field} was removed; it was {}", shown(before)),
            [None, after] => format!("{field} was set to {}", shown(after.unwrap_or_default())),
        }
    }
}

fn shortened(mut text: String) -> String {
    if text.len() > LONGEST_VALUE {
        text.truncate(text.floor_char_boundary(LONGEST_VALUE));
        text.push('…');
    }
    text
}

/// For two tables of names and values. `describe` makes the field's words from a name.
pub(super) fn of_tables(
    part: Part,
    [before, after]: [&Labels; 2],
    describe: impl Fn(&str) -> String,
) -> Vec<Difference> {
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed = keys.into_iter().filter(|&key| before.get(key) != after.get(key));
    let difference = |key: &String| Difference {
        part,
        field: describe(key),
        key: key.clone(),
        before: before.get(key).cloned(),
        after: after.get(key).cloned(),
    };
    changed.map(difference).collect()
}

/// Of the fields that klaxon keeps, but for a workload's replicas and pod template.
pub(super) fn of_objects(before: &Object, after: &Object) -> Vec<Difference> {
    if let Some((old, new)) = before.config_map().zip(after.config_map()) {
        return of_tables(Part::Data, [&old.data, &new.data], |key| format!("the entry {key}"));
    }
    let content = |object: &Object| {
        let mut json = serde_json::to_value(&object.body).unwrap_or_default();
        if object.quota().is_some() {
            return serde_json::json!({ "spec": { "hard": json["status"]["hard"] } });
        }
        if let Some(fields) = json.as_object_mut() {
            fields.retain(|key, _| !["status", "klaxon"].contains(&key.as_str()));
        }
        if let Some(Json::Object(spec)) =
            json.get_mut("spec").filter(|_| object.workload().is_some())
        {
            spec.retain(|key, _| {
                !["replicas", "template", "klaxonWritten"].contains(&key.as_str())
            });
        }
        json
    };
    let mut differences = Vec::new();
    compare("", &content(before), &content(after), &mut differences);
    differences
}

fn compare(path: &str, before: &Json, after: &Json, found: &mut Vec<Difference>) {
    let is_table = |it: &Json| it.is_object() || it.is_null();
    match (before, after) {
        _ if before == after => {}
        (Json::Array(old), Json::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&format!("{path}[{index}]"), old, new, found);
            }
        }
        _ if is_table(before) && is_table(after) => {
            let tables = [before, after].into_iter().filter_map(Json::as_object);
            for key in tables.flat_map(|it| it.keys()).collect::<BTreeSet<_>>() {
                let dot = if path.is_empty() { "" } else { "." };
                compare(&format!("{path}{dot}{key}"), &before[key], &after[key], found);
            }
        }
        _ => {
            let text = |json: &Json| match json {
                Json::Null => None,
                Json::String(text) => Some(text.clone()),
                other => Some(other.to_string()),
            };
            found.extend(Difference::of(Part::Spec, path, text(before), text(after)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(key: &str, values: [&str; 2]) -> String {
        let [before, after] = values.map(|it| Labels::from([(key.to_owned(), it.to_owned())]));
        of_tables(Part::Data, [&before, &after], str::to_owned)[0].text(Secrets::Hidden)
    }

    #[test]
    fn a_file_shows_only_the_lines_that_differ() {
        let files = ["port = 80\nworkers = 4\n", "port = 80\nworkers = 0\n"];
        assert_eq!(text("app.ini", files), "app.ini went from workers = 4 to workers = 0");
    }

    #[test]
    fn a_secret_is_told_by_its_name_or_inside_its_value() {
        assert_eq!(text("DB_PASSWORD", ["tulip-77", "aster-12"]), "DB_PASSWORD changed");
        let urls = ["postgres://app:tulip-77@db/shop", "postgres://app:aster-12@db2/shop"];
        let shown = text("DB", urls);
        assert!(
            shown.contains("@db2/shop") && !shown.contains("tulip") && !shown.contains("aster")
        );
    }
}
