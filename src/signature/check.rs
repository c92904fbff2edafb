//! Tests signature files: their fields, their examples and their fixes.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value as Json;

use super::{
    Catalogue, Mistake, Signature, Speaker,
    file::{SignatureFile, read_folder},
    pattern::Haystack,
};
use crate::model::{
    Confidence, Effect, Fix, PLACE_NAMES, Role, Severity, Step, Template, ValueType, Values,
};

const LONGEST_LABEL: usize = 12;

pub struct CheckReport {
    pub files: usize,
    pub mistakes: Vec<Mistake>,
}

/// Checks each file beside the built-in signatures, as it would be used.
pub fn check_folder(folder: &Path) -> CheckReport {
    let (catalogue, mut mistakes) = Catalogue::load(Some(folder));
    mistakes.retain(|mistake| mistake.file.starts_with(folder));
    let files = read_folder(folder, &mut Vec::new());
    let mut ids = BTreeSet::new();
    for (path, text) in &files {
        let file = SignatureFile { path, text };
        if !ids.insert(file.id()) {
            mistakes.push(file.mistake("", "another file has this id: rename one"));
        }
        if let Ok(Some(loaded)) = file.load_or_mute() {
            let mut check = Check {
                catalogue: &catalogue,
                signature: &loaded.signature,
                file,
                mistakes: &mut mistakes,
            };
            check.fields();
            check.references();
            check.patterns();
            check.examples();
            check.words();
            loaded.signature.fixes.iter().for_each(|fix| check.fix(fix));
        }
    }
    CheckReport { files: files.len(), mistakes }
}

struct Check<'a> {
    catalogue: &'a Catalogue,
    signature: &'a Signature,
    file: SignatureFile<'a>,
    mistakes: &'a mut Vec<Mistake>,
}

impl Check<'_> {
    fn require(&mut self, holds: bool, near: &str, message: impl Into<String>) {
        if !holds {
            self.mistakes.push(self.file.mistake(near, message));
        }
    }

    fn fields(&mut self) {
        let it = self.signature;
        let is_id = it.id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        self.require(
            is_id,
            "",
            "name the file in lower case, digits and dashes: the name is the id",
        );
        let label_fits = (1..=LONGEST_LABEL).contains(&it.label.chars().count());
        self.require(
            label_fits,
            "label",
            format!("the label must be 1 to {LONGEST_LABEL} characters"),
        );
        self.require(
            !it.explanation.0.trim().is_empty(),
            "explanation",
            "the explanation is empty",
        );
        let is_sure = it.confidence == Confidence::Confirmed;
        self.require(
            is_sure || it.settle.is_some(),
            "confidence",
            "say what would settle it, in `settle`",
        );
        if it.noise {
            let is_quiet = it.severity == Severity::Info && it.fixes.is_empty();
            self.require(is_quiet, "noise", "noise has `severity = \"info\"` and no fix");
        } else {
            self.require(
                !it.checks.is_empty(),
                "checks",
                "give a command that confirms it, in `checks`",
            );
            self.require(!it.fixes.is_empty(), "", "give a `[[fix]]`; a manual step will do");
        }
        self.require(it.check || !it.rules.is_empty(), "", "give a `[[match]]`");
        self.require(
            it.rules.is_empty() || !it.lookalikes.is_empty(),
            "",
            "give a near miss in `lookalikes`",
        );
        let names: BTreeSet<_> = it.fixes.iter().map(|fix| &fix.name).collect();
        self.require(names.len() == it.fixes.len(), "[[fix]]", "two fixes have the same name");
    }

    fn references(&mut self) {
        let it = self.signature;
        for id in &it.same_as {
            self.require(
                self.catalogue.get(id).is_none_or(|other| other.same_as.is_empty()),
                &format!("{id}\""),
                format!("`{id}` has a `same_as` of its own: name the signature that it joins"),
            );
        }
        for id in it.supersedes.iter().chain(&it.beside).chain(&it.same_as) {
            self.require(
                self.catalogue.get(id).is_some(),
                &format!("{id}\""),
                format!("no signature has the id `{id}`"),
            );
        }
        for (_, name) in self.signature.explains.entries() {
            let is_known = name.parse::<Effect>().is_ok() || self.catalogue.get(name).is_some();
            self.require(
                is_known,
                &format!("{name}\""),
                format!("`{name}` is neither an effect nor a signature's id"),
            );
        }
    }

    fn patterns(&mut self) {
        let it = self.signature;
        for rule in &it.rules {
            for pattern in
                [Some(&rule.regex), rule.unless.as_ref(), rule.from.as_ref()].into_iter().flatten()
            {
                let error = pattern.parse().err().unwrap_or_else(|| "it is too large".into());
                self.require(pattern.compiles(), &pattern.source, format!("bad regex: {error}"));
            }
            for name in rule.regex.group_names() {
                let message = format!("give the group `{name}` a type under `[captures]`");
                self.require(it.captures.contains_key(name), &rule.regex.source, message);
            }
            let has_example = it
                .examples
                .iter()
                .any(|text| rule.find(&Haystack::new(text), &Speaker::default()).is_some());
            self.require(has_example, &rule.regex.source, "no example matches this pattern");
        }
        for name in it.captures.keys().filter(|name| PLACE_NAMES.contains(&name.as_str())) {
            self.require(
                false,
                "[captures]",
                format!("`{name}` is reserved: give the capture another name"),
            );
        }
    }

    fn examples(&mut self) {
        let it = self.signature;
        let matches = |text: &str| {
            it.rules
                .iter()
                .any(|rule| rule.find(&Haystack::new(text), &Speaker::default()).is_some())
        };
        for text in &it.lookalikes {
            self.require(!matches(text), text, "this lookalike matches");
        }
        for text in &it.examples {
            let claims = self.catalogue.match_line(text, &Speaker::default());
            let (own, others): (Vec<_>, Vec<_>) =
                claims.iter().map(|found| found.signature).partition(|other| other.id == it.id);
            let ids = others.iter().map(|other| &*other.id).collect::<Vec<_>>().join(", ");
            if own.is_empty() {
                let message = if matches(text) {
                    format!("this example gives way to {ids}")
                } else {
                    "this example does not match".into()
                };
                self.require(false, text, message);
                continue;
            }
            for other in others {
                let lists = |one: &Signature, two: &Signature| {
                    one.beside.iter().chain(&one.same_as).any(|id| **id == *two.id)
                };
                let is_specific_cause = |one: &Signature| one.role == Role::Cause && !one.generic;
                let is_contested = (is_specific_cause(it) && is_specific_cause(other))
                    || (it.noise && other.severity >= Severity::Error);
                let message = format!(
                    "`{}` claims this example too: name one in the other's `supersedes` or `beside`",
                    other.id
                );
                self.require(!is_contested || lists(it, other) || lists(other, it), text, message);
            }
        }
    }

    fn words(&mut self) {
        let it = self.signature;
        let is_whole = it.check || it.title.fill_strictly(&Values::new()).is_ok();
        self.require(
            is_whole,
            "title",
            "give each name in the title words for when it is unknown: `{name|words}`",
        );
        for template in [&it.title, &it.explanation].into_iter().chain(&it.settle) {
            self.names(template, None, false);
        }
        for check in &it.checks {
            self.names(check, None, true);
            let words = shlex::split(&check.fill(&Values::new())).unwrap_or_default();
            let is_plain = !words.is_empty()
                && !words.iter().any(|word| ["|", "&&", "||", ";", ">"].contains(&word.as_str()));
            self.require(
                is_plain,
                &check.0,
                "a check is one plain command, with its quotes closed and no pipe",
            );
        }
    }

    fn fix(&mut self, fix: &Fix) {
        self.require(!fix.steps.is_empty(), &fix.name, "this fix has no steps");
        let defaults = fix.asks.iter().filter_map(|ask| ask.default.as_ref());
        for template in [&fix.title].into_iter().chain(&fix.note).chain(defaults) {
            self.names(template, Some(fix), false);
        }
        for step in &fix.steps {
            match step {
                Step::Manual { text, command } => {
                    self.names(text, Some(fix), false);
                    command.iter().for_each(|command| self.names(command, Some(fix), true));
                }
                _ => self.step_fields("", &serde_json::to_value(step).unwrap_or_default(), fix),
            }
        }
    }

    fn step_fields(&mut self, field: &str, json: &Json, fix: &Fix) {
        match json {
            Json::String(regex) if field == "find" => {
                self.require(
                    regex::Regex::new(regex).is_ok(),
                    regex,
                    "`find` is not a valid regex",
                );
            }
            Json::String(text) => self.names(&text.as_str().into(), Some(fix), true),
            Json::Array(items) => items.iter().for_each(|item| self.step_fields(field, item, fix)),
            Json::Object(fields) => {
                fields.iter().for_each(|(field, value)| self.step_fields(field, value, fix))
            }
            _ => {}
        }
    }

    fn names(&mut self, template: &Template, fix: Option<&Fix>, is_command: bool) {
        for name in template.names().filter(|name| !PLACE_NAMES.contains(name)) {
            let asked =
                fix.and_then(|fix| fix.asks.iter().find(|ask| ask.key == name)).map(|ask| ask.kind);
            let (kind, near) =
                (asked.or(self.signature.captures.get(name).copied()), format!("{{{name}"));
            self.require(
                kind.is_some(),
                &near,
                format!("`{{{name}}}` is not a capture, an ask or a reserved name"),
            );
            let is_free_text = is_command && kind == Some(ValueType::Text);
            self.require(
                !is_free_text,
                &near,
                format!("`{{{name}}}` is free text, which no command may hold"),
            );
        }
    }
}
