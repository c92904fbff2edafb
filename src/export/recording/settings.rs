//! Leaves out of an object the values of variables, ConfigMap entries and annotations, but for the
//! parts that the diagnosis uses. Nothing in a name or a value need show that it is a secret.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
};

use serde_json::Value as Json;

use crate::{
    diagnosis::used_values::{self, Source},
    export::fields,
    model::{Kind, ObjectRef, PodSpec},
    secret::{self, Known, REDACTED},
};

#[derive(Default)]
pub struct Settings {
    readers: HashMap<ObjectRef, Readers>,
    /// For each name, the hashes of its values, numbered as they were first seen.
    seen: HashMap<String, HashMap<u64, usize>>,
    hasher: RandomState,
}

/// How containers take their variables from one ConfigMap.
#[derive(Default)]
struct Readers {
    /// Of those that take every entry.
    prefixes: BTreeSet<String>,
    /// An entry's key, and the name of a variable that it fills.
    entries: BTreeSet<(String, String)>,
}

impl Settings {
    pub fn note_readers(&mut self, id: &ObjectRef, spec: &PodSpec) {
        for container in spec.all_containers() {
            for whole in &container.env_from {
                let Some(map) = &whole.config_map_ref else { continue };
                self.readers_of(id, &map.name).prefixes.insert(whole.prefix.clone());
            }
            for variable in &container.env {
                let map =
                    variable.value_from.as_ref().and_then(|it| it.config_map_key_ref.as_ref());
                let Some(map) = map else { continue };
                let entry = (map.key.clone(), variable.name.clone());
                self.readers_of(id, &map.name).entries.insert(entry);
            }
        }
    }

    fn readers_of(&mut self, reader: &ObjectRef, config_map: &str) -> &mut Readers {
        self.readers.entry(reader.sibling(Kind::ConfigMap, config_map)).or_default()
    }

    pub fn withhold(&mut self, id: &ObjectRef, json: &mut Json, known: &Known) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(|item| self.withhold(id, item, known)),
            Json::Object(_) => {
                self.command(json, known);
                for (field, value) in json.as_object_mut().into_iter().flatten() {
                    match field.as_str() {
                        "env" => self.variables(value),
                        "data" if id.kind == Kind::ConfigMap => self.entries(id, value),
                        "annotations" => self.annotations(value),
                        _ => self.withhold(id, value, known),
                    }
                }
            }
            _ => {}
        }
    }

    fn variables(&mut self, list: &mut Json) {
        for variable in list.as_array_mut().into_iter().flatten() {
            let name = variable["name"].as_str().unwrap_or_default().to_owned();
            if let Some(Json::String(value)) = variable.get_mut("value") {
                let stand_in = self.stand_in(&name, value);
                *value = used_values::of_variable(&name, value, Source::Spec, &stand_in);
            }
        }
    }

    fn annotations(&mut self, annotations: &mut Json) {
        for (key, value) in annotations.as_object_mut().into_iter().flatten() {
            if let Json::String(value) = value
                && !used_values::ANNOTATIONS.contains(&key.as_str())
            {
                *value = self.stand_in(key, value);
            }
        }
    }

    fn entries(&mut self, id: &ObjectRef, data: &mut Json) {
        for (key, value) in data.as_object_mut().into_iter().flatten() {
            let Json::String(value) = value else { continue };
            let stand_in = self.stand_in(&format!("{id}/{key}"), value);
            let readers = self.readers.get(id);
            let prefixed =
                readers.iter().flat_map(|it| &it.prefixes).map(|it| format!("{it}{key}"));
            let entries = readers.iter().flat_map(|it| &it.entries).filter(|it| it.0 == *key);
            let names = prefixed.chain(entries.map(|(_, name)| name.clone()));
            let mut used = names
                .map(|name| used_values::of_variable(&name, value, Source::ConfigMap, &stand_in));
            *value = used.find(|part| *part != stand_in).unwrap_or_else(|| stand_in.clone());
        }
    }

    /// A rollout that changed only a password in the command must still show as a change.
    fn command(&mut self, container: &mut Json, known: &Known) {
        if container.get("command").or(container.get("args")).is_none() {
            return;
        }
        let name = container["name"].to_string();
        let mut line = Json::Object(Default::default());
        for part in ["command", "args"] {
            line[part] = container[part].take();
        }
        fields::visit(&mut line, known, &fields::Clean::default(), &mut |word, secrets| {
            if !secrets.is_empty() {
                let stand_in = self.stand_in(&name, word);
                *word = secret::replace(word, &secrets, &stand_in);
            }
        });
        for (part, words) in line.as_object_mut().into_iter().flatten() {
            container[part] = words.take();
        }
        container.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
    }

    /// `REDACTED`, then `REDACTED-B` for the next value of that name, and so on: the diagnosis
    /// compares a rollout's settings with the last one's. A digit might be taken for a port.
    fn stand_in(&mut self, name: &str, value: &str) -> String {
        let values = self.seen.entry(name.to_owned()).or_default();
        let count = values.len();
        match *values.entry(self.hasher.hash_one(value)).or_insert(count) {
            0 => REDACTED.to_owned(),
            number => {
                let digits = number.to_string().into_bytes();
                let letters = digits.iter().map(|digit| char::from(digit - b'0' + b'A'));
                format!("{REDACTED}-{}", letters.collect::<String>())
            }
        }
    }
}
