//! The description of a custom resource. kubectl has no layout for one, so it prints the whole
//! object with its keys spaced out, and only indentation shows what belongs to what.

use serde_json::{Map, Value as Json, json};

use super::fields::Field;
use crate::model::{Detail, Kind, Meta, Object};

const SECTIONS: &[&str] = &["Metadata", "Spec", "Status"];
const DEEPEST: usize = 8;

struct Entry<'a> {
    indent: usize,
    /// Empty for an item of a list of plain values.
    key: &'a str,
    value: String,
}

/// `None` if the status is missing, or has lost its indentation. `head` is from the first lines.
pub fn object(kind: Kind, head: &Meta, lines: &[&str]) -> Option<Object> {
    let mut json = Json::Object(maps(&entries(lines), 0).pop()?);
    json["status"].as_object()?;
    let mut metadata = json["metadata"].as_object().cloned().unwrap_or_default();
    let Meta { name, namespace, labels, annotations, .. } = head;
    let stated = json!({ "name": name, "namespace": namespace, "labels": labels, "annotations": annotations });
    metadata.extend(stated.as_object()?.clone());
    json["metadata"] = metadata.into();
    Some(Object { detail: Detail::Described, ..Object::from_json(kind, &json).ok()? })
}

/// The sections, and what is under them.
fn entries<'a>(lines: &[&'a str]) -> Vec<Entry<'a>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_section = |line: &str| {
        let field = Field::of(line);
        SECTIONS.contains(&field.key) && field.value.is_empty()
    };
    let lines = &lines[lines.iter().position(|line| is_section(line)).unwrap_or(lines.len())..];
    let (margin, mut entries) = (lines.first().map_or(0, |line| indent(line)), Vec::<Entry>::new());
    for &line in lines.iter().filter(|line| !line.trim().is_empty()) {
        let (Field { key, value, text }, indent) = (Field::of(line), indent(line));
        match entries.last_mut() {
            _ if indent <= margin && key == "Events" => break,
            // kubectl does not indent the later lines of a message.
            Some(last)
                if !last.value.is_empty()
                    && !last.key.is_empty()
                    && (key.is_empty() || indent > last.indent || indent <= margin)
                    && !is_section(line) =>
            {
                last.value.extend(["\n", text]);
            }
            _ => entries.push(Entry { indent, key, value: value.to_owned() }),
        }
    }
    entries
}

/// Nothing parts the items of a list. Keys are sorted, so one that comes again begins the next
/// item, and so does whatever follows a condition's `Type`.
fn maps(entries: &[Entry], depth: usize) -> Vec<Map<String, Json>> {
    let (mut maps, mut rest) = (Vec::<Map<_, _>>::new(), entries);
    while let Some((entry, after)) = rest.split_first() {
        let children;
        (children, rest) =
            after.split_at(after.iter().take_while(|it| it.indent > entry.indent).count());
        let key = camel_case(entry.key);
        let is_next = |map: &Map<_, _>| {
            depth > 1 && (map.contains_key(&key) || (map.contains_key("type") && &*key < "type"))
        };
        if maps.last().is_none_or(is_next) {
            maps.push(Map::new());
        }
        let value = value(entry, children, depth + 1);
        maps.last_mut().map(|map| map.insert(key, value));
    }
    maps
}

fn value(entry: &Entry, children: &[Entry], depth: usize) -> Json {
    if children.is_empty() || depth > DEEPEST {
        let plain = entry.value.parse().ok().filter(|it: &Json| it.is_boolean() || it.is_i64());
        return plain.unwrap_or_else(|| entry.value.as_str().into());
    }
    if children.iter().all(|child| child.key.is_empty()) {
        return children.iter().map(|child| child.value.as_str()).collect();
    }
    let mut maps = maps(children, depth);
    match maps.len() == 1 && !["Conditions", "Owner References"].contains(&entry.key) {
        true => maps.pop().into(),
        false => maps.into(),
    }
}

/// `apiVersion` from `API Version`.
fn camel_case(key: &str) -> String {
    let (first, rest) = key.split_once(' ').unwrap_or((key, ""));
    first.to_ascii_lowercase() + &rest.replace(' ', "")
}
