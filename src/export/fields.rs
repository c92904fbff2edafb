//! Finds the secrets in every string of a JSON value. A field's name, or the flag before an
//! argument, can mark a string that gives nothing away by itself.

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError},
};

use serde_json::{Map, Value as Json};

use crate::secret::{self, Known, Scanner, Secret};

/// These hold names, which other objects refer to.
const NAMES: &[&str] = &["name", "key", "labels", "matchLabels", "selector", "nodeSelector"];
/// Lists that are a whole command line. A container's is in two, `command` and `args`.
const COMMAND_LINES: &[&str] = &["argv", "undo", "ssh"];

type Act<'a> = dyn FnMut(&mut String, Vec<Secret>) + 'a;

#[derive(Clone, Copy)]
enum Under<'a> {
    Field(&'a str),
    Names,
    SecretData,
}

/// The strings in which no secret was found. A report repeats half of its text, and is read twice.
#[derive(Default)]
pub struct Clean(Mutex<HashSet<String>>);

impl Clean {
    fn scan(&self, text: &str, known: &Known) -> Vec<Secret> {
        let texts = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if texts().contains(text) {
            // More secrets may have become known since.
            return known.secrets_in(text);
        }
        let secrets = Scanner::default().scan(text, known);
        if secrets.is_empty() {
            texts().insert(text.to_owned());
        }
        secrets
    }
}

/// Calls `act` with each string and the secrets in it.
pub fn visit(json: &mut Json, known: &Known, clean: &Clean, act: &mut Act) {
    Visitor { known, clean, act }.value(json, Under::Field(""));
}

pub fn learn(json: &mut Json, known: &mut Known) {
    certain_secrets(json, &Clean::default()).iter().for_each(|secret| known.learn(secret));
}

pub fn certain_secrets(json: &mut Json, clean: &Clean) -> Vec<String> {
    let mut found = Vec::new();
    visit(json, &Known::default(), clean, &mut |text, secrets| {
        let certain = secrets.into_iter().filter(|secret| secret.is_certain);
        found.extend(certain.map(|secret| text[secret.range].to_owned()));
    });
    found
}

struct Visitor<'a, 'b> {
    known: &'a Known,
    clean: &'a Clean,
    act: &'a mut Act<'b>,
}

impl Visitor<'_, '_> {
    fn value(&mut self, json: &mut Json, under: Under) {
        match json {
            Json::String(text) => {
                let is_whole = match under {
                    Under::Field(name) => secret::is_secret_setting(name, text),
                    Under::Names => false,
                    Under::SecretData => true,
                };
                let secrets = match is_whole {
                    true => vec![Secret::certain(0..text.len())],
                    false => self.clean.scan(text, self.known),
                };
                (self.act)(text, secrets);
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.value(item, under)),
            Json::Object(fields) => self.object(fields, under),
            _ => {}
        }
    }

    fn object(&mut self, fields: &mut Map<String, Json>, under: Under) {
        let text = |key| fields.get(key).and_then(Json::as_str).unwrap_or_default().to_owned();
        let (name, is_secret) = (text("name"), text("kind") == "Secret");
        let is_words =
            |json: &Json| json.as_array().is_some_and(|it| it.iter().all(Json::is_string));
        let mut container_command = Vec::new();
        for (key, value) in fields {
            match (under, key.as_str()) {
                (Under::Names | Under::SecretData, _) => self.value(value, under),
                (_, "data" | "stringData") if is_secret => self.value(value, Under::SecretData),
                (_, "command") if is_words(value) => container_command.insert(0, value),
                (_, "args") if is_words(value) => container_command.push(value),
                (_, key) if COMMAND_LINES.contains(&key) && is_words(value) => {
                    self.command_line(vec![value]);
                }
                (_, "value") => self.value(value, Under::Field(&name)),
                (_, key) if NAMES.contains(&key) => self.value(value, Under::Names),
                (_, key) => self.value(value, Under::Field(key)),
            }
        }
        self.command_line(container_command);
    }

    fn command_line(&mut self, lists: Vec<&mut Json>) {
        let items = lists.into_iter().filter_map(Json::as_array_mut).flatten();
        let words: Vec<_> = items
            .filter_map(|it| if let Json::String(word) = it { Some(word) } else { None })
            .collect();
        let line = words.iter().map(|word| word.as_str()).collect::<Vec<_>>().join(" ");
        let (in_line, mut start) = (Scanner::default().scan(&line, self.known), 0);
        for word in words {
            let mut secrets = secret::within(&in_line, start..start + word.len());
            start += word.len() + 1;
            // No shell splits an argument, so a flag's value goes on past a space.
            if let Some(Secret { range, .. }) = secrets.first_mut()
                && (range.start == 0 || word.starts_with('-') && !word[..range.start].contains(' '))
                && word[range.end..].starts_with(' ')
            {
                range.end = word.len();
                secrets.truncate(1);
            }
            (self.act)(word, secrets);
        }
    }
}
