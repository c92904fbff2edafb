//! Who wrote a record: a container, or a program on a node.

use serde_json::Value;

use super::fields::{Field, Fields, Object};
use crate::{
    model::{ObjectRef, Origin, Run},
    parse::{
        input::Input,
        names::{is_label, is_name},
    },
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    pub pod: Option<String>,
    pub namespace: Option<String>,
    pub container: Option<String>,
    pub node: Option<String>,
    pub host: Option<String>,
    pub unit: Option<String>,
    /// What stood for the pod or the namespace, if it can be neither.
    bad_pod: Option<String>,
    bad_namespace: Option<String>,
}

impl Source {
    /// `plain` says that names such as `pod` are the store's, and not the program's own.
    pub fn of(fields: &Fields, plain: bool) -> Self {
        let name = |field, plain, is_valid: fn(&str) -> bool| {
            fields.texts(field, plain).find(|text| is_valid(text)).map(str::to_owned)
        };
        let is_word = |text: &str| !text.contains(char::is_whitespace);
        let named = Self {
            pod: name(Field::Pod, plain, is_name),
            namespace: name(Field::Namespace, plain, is_label),
            container: name(Field::Container, plain, is_label),
            node: name(Field::Node, plain, is_word),
            host: name(Field::Host, true, is_word),
            unit: name(Field::Unit, plain, is_word),
            bad_pod: name(Field::Pod, plain, |text| !is_name(text)),
            bad_namespace: name(Field::Namespace, plain, |text| !is_label(text)),
        };
        named.or(&fields.texts(Field::Path, plain).find_map(Self::of_path).unwrap_or_default())
    }

    /// Labels as a store writes them: an object, `{a="b"}`, or Datadog's `a:b` tags.
    pub fn of_labels(labels: &Value) -> Self {
        let tag = |tag: &str| {
            let (name, value) = tag.trim_matches([' ', '"', '[', ']']).split_once(':')?;
            Some((name.to_owned(), value.into()))
        };
        let parsed: Object = match labels {
            Value::Object(labels) => return Self::of(&Fields::of(labels), true),
            Value::Array(tags) => tags.iter().filter_map(Value::as_str).filter_map(tag).collect(),
            Value::String(text) => serde_json::from_str(&text.replace('\u{a0}', " "))
                .ok()
                .or_else(|| Some(loki_labels(text)?.0))
                .unwrap_or_else(|| text.split(',').filter_map(tag).collect()),
            _ => Object::new(),
        };
        Self::of(&Fields::of(&parsed), true)
    }

    /// The kubelet's name for a log file, also with dots for slashes, as a tag or a stream has it.
    pub fn of_path(path: &str) -> Option<Self> {
        let (pod, namespace, container) = match path.split_once("/pods/") {
            Some((_, rest)) => {
                let (folder, rest) = rest.split_once('/')?;
                let mut names = folder.split('_');
                let (namespace, pod) = (names.next()?, names.next()?);
                (pod, namespace, rest.split_once('/')?.0)
            }
            None => {
                let folders = ["/containers/", ".containers."];
                let (_, file) = folders.iter().find_map(|folder| path.split_once(folder))?;
                let (pod, rest) = file.split_once('_')?;
                let (namespace, rest) = rest.split_once('_')?;
                (pod, namespace, rest.rsplit_once('-')?.0)
            }
        };
        (is_name(pod) && is_label(namespace) && is_label(container)).then(|| Self {
            pod: Some(pod.to_owned()),
            namespace: Some(namespace.to_owned()),
            container: Some(container.to_owned()),
            ..Self::default()
        })
    }

    /// Fills what this one lacks, unless the other is about another pod.
    pub fn or(self, other: &Self) -> Self {
        if self.pod.is_some() && other.pod.is_some() && self.pod != other.pod {
            return self;
        }
        let or = |own: Option<String>, other: &Option<String>| own.or_else(|| other.clone());
        Self {
            pod: or(self.pod, &other.pod),
            namespace: or(self.namespace, &other.namespace),
            container: or(self.container, &other.container),
            node: or(self.node, &other.node),
            host: or(self.host, &other.host),
            unit: or(self.unit, &other.unit),
            bad_pod: or(self.bad_pod, &other.bad_pod),
            bad_namespace: or(self.bad_namespace, &other.bad_namespace),
        }
    }

    /// A name that was refused, with no good one in its place.
    pub fn bad_name(&self) -> Option<&str> {
        match (&self.pod, &self.namespace) {
            (None, _) => self.bad_pod.as_deref(),
            (Some(_), None) => self.bad_namespace.as_deref(),
            _ => None,
        }
    }

    /// The log that its lines go to, and the node that they name.
    pub fn place(self, input: &Input) -> (Origin, Option<String>) {
        match (self.pod, self.unit) {
            (Some(pod), _) => {
                let namespace = self.namespace.or_else(|| input.namespace.clone());
                let origin = Origin::Container {
                    pod: ObjectRef::pod(&namespace.unwrap_or_default(), &pod),
                    pod_uid: String::new(),
                    container: self.container.unwrap_or_default(),
                    run: Run::Current,
                };
                (origin, self.node)
            }
            (None, Some(unit)) => {
                let node = self.node.or(self.host).or_else(|| input.node.clone());
                let unit = unit.strip_suffix(".service").unwrap_or(&unit).to_owned();
                (Origin::Node { node: node.clone(), unit: Some(unit) }, node)
            }
            // To name the node here would blame it for what some pod on it said.
            (None, None) => (input.own_origin(), None),
        }
    }
}

/// The `{a="b", c="d"}` that the text begins with, and what follows it.
pub fn loki_labels(text: &str) -> Option<(Object, &str)> {
    let (mut labels, mut rest) = (Object::new(), text.strip_prefix('{')?);
    loop {
        if let Some(rest) = rest.strip_prefix('}') {
            return Some((labels, rest));
        }
        let (name, quoted) = rest.split_once("=\"")?;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return None;
        }
        let mut is_escaped = false;
        let (value, after) = quoted.split_once(|c| {
            let is_end = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        })?;
        labels.insert(name.to_owned(), value.into());
        rest = after.trim_start_matches([',', ' ']);
    }
}
