//! Decides which lines of a pasted session are a container's.

use super::command::Command;
use crate::{
    model::{Kind, Level, Line, ObjectRef, Origin, Run},
    parse::{
        dump,
        log::{container, record::is_fence},
        names::{is_label, is_name, split_word},
        table,
    },
};

/// What kubectl prints in place of a log.
const KUBECTL_ERRORS: &[&str] = &[
    "Error from server",
    "error: a container name must be specified",
    "error: container ",
    "error: You must be logged in",
    "Unable to connect to the server",
    "The connection to the server",
    "unable to retrieve container logs",
];

pub fn is_kubectl_error(text: &str) -> bool {
    KUBECTL_ERRORS.iter().any(|error| text.starts_with(error))
}

pub struct Entry {
    pub line: Line,
    /// `None` for the text's own stream.
    pub origin: Option<Origin>,
    /// The workload whose log the line is from, if the pod is not known.
    pub workload: Option<ObjectRef>,
}

impl Entry {
    pub fn new(line: Line, origin: Option<Origin>) -> Self {
        Self { line, origin, workload: None }
    }
}

/// Whose log is running, if anyone's.
#[derive(Default)]
pub struct Speaker {
    origin: Option<Origin>,
    /// For a `logs` command whose output names the pod.
    asked: Option<Command>,
    /// For a `logs` command that names a workload, until kubectl says which pod it chose.
    workload: Option<ObjectRef>,
    has_spoken: bool,
    is_between_markers: bool,
}

impl Speaker {
    pub fn after(command: &Command) -> Self {
        if !matches!(command.verb(), Some("logs" | "log")) {
            return Self::default();
        }
        let pod = command.arguments.get(1).and_then(|target| match target.split_once('/') {
            Some((kind, name)) => (Kind::parse(kind) == Some(Kind::Pod)).then_some(name),
            None => Some(target.as_str()),
        });
        let origin = pod.and_then(|pod| origin_of(command, pod));
        let workload = command.arguments.get(1).and_then(|target| {
            let (kind, name) = target.split_once('/')?;
            let kind = Kind::parse(kind).filter(|kind| kind.is_workload())?;
            Some(ObjectRef::new(kind, command.namespace.as_deref().unwrap_or_default(), name))
        });
        Self { origin, workload, asked: Some(command.clone()), ..Self::default() }
    }

    pub fn is_between_markers(&self) -> bool {
        self.is_between_markers
    }

    /// Whose log the next lines are, unless something in them ends it.
    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    pub fn claim(&mut self, entry: &mut Entry) {
        if entry.origin.is_some() {
            return;
        }
        if let Some(origin) = dump::start_marker(&entry.line.text) {
            *self = Self { origin: Some(origin), is_between_markers: true, ..Self::default() };
        } else if self.is_between_markers {
            self.claim_marked(entry);
        } else if self.asked.is_some() && self.is_log(&entry.line) {
            entry.origin = self.origin.clone();
            entry.workload = self.workload.clone().filter(|_| self.origin.is_none());
            self.has_spoken = true;
        }
        if entry.origin.is_some() {
            (entry.line.host, entry.line.unit) = (None, None);
        }
    }

    fn claim_marked(&mut self, entry: &mut Entry) {
        let end = entry.line.text.find(dump::END);
        if end != Some(0) && !dump::is_fetch_error(&entry.line.text) {
            entry.origin = self.origin.clone();
            entry.line.text.truncate(end.unwrap_or(usize::MAX));
        }
        if end.is_some() {
            *self = Self::default();
        }
    }

    fn is_log(&mut self, line: &Line) -> bool {
        let text = line.text.trim();
        if self.learn_from_kubectl(text) || text.is_empty() && !self.has_spoken {
            return false;
        }
        let is_other_output = table::Header::parse(text).is_some()
            || text == "Events:"
            || table::is_event_line(text)
            || split_word(text).0 == "Name:"
            || line.host.is_some() && line.unit.as_deref().is_some_and(is_node_unit)
            // Once the log has begun, it is the pod that runs kubectl.
            || !self.has_spoken && is_kubectl_error(text);
        let is_aside = is_fence(text) || line.time.is_none() && is_prose(text);
        if is_other_output || is_aside && self.has_spoken {
            *self = Self::default();
        }
        !is_other_output && !is_aside
    }

    /// kubectl says which container or pod it chose.
    fn learn_from_kubectl(&mut self, text: &str) -> bool {
        let Some(command) = &self.asked else { return false };
        if let Some(rest) = text.strip_prefix("Defaulted container ") {
            let name = split_word(rest).0.trim_matches(|c: char| !c.is_ascii_alphanumeric());
            if let Some(Origin::Container { container, .. }) = &mut self.origin {
                name.clone_into(container);
            }
            return true;
        }
        let pod = text.strip_prefix("Found ").and_then(|rest| rest.split_once(" using pod/"));
        pod.map(|(_, pod)| self.origin = origin_of(command, pod)).is_some()
    }
}

pub fn origin_of(command: &Command, pod: &str) -> Option<Origin> {
    let positional = command.arguments.get(2).filter(|name| is_label(name));
    let name = command.container.as_ref().or(positional).map_or("", String::as_str);
    let run = if command.previous { Run::Previous } else { Run::Current };
    is_name(pod)
        .then(|| container(command.namespace.as_deref().unwrap_or_default(), pod, name, run))
}

fn is_node_unit(unit: &str) -> bool {
    ["kubelet", "containerd", "systemd", "kernel", "dockerd", "crio", "k3s", "rke2"].contains(&unit)
}

/// A person's words. A log line taken for prose is still matched, so doubt may fall this way.
fn is_prose(text: &str) -> bool {
    if Level::of(text).is_some() || text.starts_with(['{', '[']) {
        return false;
    }
    let foreign = text.chars().filter(|c| !c.is_ascii() && c.is_alphabetic()).count();
    let words: Vec<_> = text.split_whitespace().collect();
    let is_personal = |word: &&str| {
        ["I", "I'm", "I’m", "I've", "I’ve", "my", "My", "Thanks", "anyone"].contains(word)
    };
    let is_plain = |word: &&str| word.trim_end_matches([':', ',']).chars().all(char::is_alphabetic);
    let introduces = text.ends_with(':')
        && words.iter().all(is_plain)
        && ["output", "log", "here", "this", "following", "events", "describe"]
            .iter()
            .any(|word| text.to_lowercase().contains(word));
    foreign * 4 > text.chars().count()
        || words.len() > 2 && (words.iter().any(is_personal) || text.ends_with('?'))
        || introduces
        || text.starts_with("##") && words.len() > 1 && !text.ends_with('#')
}
