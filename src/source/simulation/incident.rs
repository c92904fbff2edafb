//! An incident as its file states it: what the cluster holds, and what its programs do.

use std::collections::BTreeMap;

use json_patch::jsonptr::Pointer;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value as Json;

use super::condition::When;
use crate::model::{Kind, Labels, ObjectRef};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Incident {
    pub version: u32,
    /// The name in the header.
    pub cluster: String,
    /// Built-in parts to start from. What this file defines comes first.
    pub include: Vec<toml::Spanned<String>>,
    /// Conditions that several rules share, by name.
    pub(super) conditions: BTreeMap<String, When>,
    #[serde(rename = "node")]
    pub(super) nodes: Vec<Machine>,
    pub(super) objects: Manifests,
    #[serde(rename = "program")]
    pub(super) programs: Vec<Program>,
    pub(super) not_ready: Vec<NotReady>,
    #[serde(rename = "change")]
    pub(super) changes: Vec<Happening>,
    #[serde(rename = "command")]
    pub(super) commands: Vec<Reply>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Machine {
    pub name: String,
    pub address: String,
    pub version: String,
    pub runtime: String,
    pub windows: bool,
    pub control_plane: bool,
    pub cpu: String,
    pub memory: String,
    pub labels: Labels,
    /// Until this holds, the cluster has no Node for it.
    pub joined: When,
    pub files: BTreeMap<String, String>,
}

/// What an image does in a container, or a unit on a node.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Program {
    /// The registry holds these images and no others.
    pub images: Vec<String>,
    pub unit: Option<String>,
    /// Printed in every run.
    pub lines: Vec<Output>,
    #[serde(rename = "run")]
    pub runs: Vec<Behaviour>,
}

/// One way that a run can go. The first whose condition holds at the start is taken.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Behaviour {
    pub name: String,
    pub when: When,
    pub ready: When,
    pub exit: Option<Exit>,
    pub lines: Vec<Output>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Exit {
    pub after: Seconds,
    pub code: i32,
    pub reason: Option<String>,
    /// The run goes on while this does not hold.
    #[serde(default)]
    pub when: When,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Output {
    /// Since the run began.
    #[serde(default)]
    pub at: Seconds,
    pub every: Option<Seconds>,
    #[serde(default)]
    pub when: When,
    pub text: String,
    /// With a reason, the text is an event about the pod and not a log line.
    pub warning: Option<String>,
    pub normal: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NotReady {
    pub when: When,
    /// The kubelet's words. Without any, it has stopped reporting.
    pub message: Option<String>,
}

/// Something that was done shortly before the console opened.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Happening {
    pub ago: Seconds,
    pub node: Option<String>,
    #[serde(rename = "do")]
    pub deeds: Vec<Deed>,
}

/// What a command, or a step for a person, prints and does.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reply {
    pub matches: Pattern,
    #[serde(default)]
    pub when: When,
    #[serde(default)]
    pub output: String,
    #[serde(default)]
    pub code: i32,
    #[serde(default, rename = "do")]
    pub deeds: Vec<Deed>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Deed {
    /// Puts a value at a JSON pointer.
    Set {
        object: ObjectRef,
        at: String,
        to: Json,
    },
    Write {
        node: String,
        file: String,
        text: String,
    },
    Flag(String),
    Run(String),
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Seconds {
    pub millis: i64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern(pub Regex);

/// YAML documents, as kubectl would apply them.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Manifests(pub Vec<(ObjectRef, Json)>);

impl Incident {
    pub fn extend(&mut self, part: Incident) {
        let is_new = |node: &Machine| self.nodes.iter().all(|own| own.name != node.name);
        let nodes: Vec<_> = part.nodes.into_iter().filter(is_new).collect();
        self.nodes.extend(nodes);
        if self.cluster.is_empty() {
            self.cluster = part.cluster;
        }
        self.conditions = part.conditions.into_iter().chain(self.conditions.clone()).collect();
        self.objects.0.extend(part.objects.0);
        self.programs.extend(part.programs);
        self.not_ready.extend(part.not_ready);
        self.changes.extend(part.changes);
        self.commands.extend(part.commands);
    }

    /// The pointer of a `set` that would leave one of the incident's objects unfit to simulate, and why.
    pub fn unfit_deed(&self) -> Option<(&str, String)> {
        let changes = self.changes.iter().flat_map(|change| &change.deeds);
        changes.chain(self.commands.iter().flat_map(|reply| &reply.deeds)).find_map(|deed| {
            let Deed::Set { object, at, to } = deed else { return None };
            let mut manifest = self.objects.0.iter().find(|(id, _)| id == object)?.1.clone();
            let outcome =
                match Pointer::parse(at).map(|pointer| pointer.assign(&mut manifest, to.clone())) {
                    Ok(Ok(_)) => super::store::validate(object, &manifest),
                    _ => Err(format!("`{at}` is no JSON pointer into {object}")),
                };
            Some((at.as_str(), outcome.err()?))
        })
    }

    /// A name that a rule uses and that is not defined. Named conditions may use none, so that
    /// they can't go round in a circle.
    pub fn unknown_condition(&self) -> Option<&str> {
        let runs = || self.programs.iter().flat_map(|program| &program.runs);
        let outputs =
            self.programs.iter().flat_map(|it| &it.lines).chain(runs().flat_map(|it| &it.lines));
        let rules = (outputs.map(|output| &output.when))
            .chain(runs().flat_map(|run| [&run.when, &run.ready]))
            .chain(runs().filter_map(|run| Some(&run.exit.as_ref()?.when)))
            .chain(self.nodes.iter().map(|node| &node.joined))
            .chain(self.not_ready.iter().map(|fault| &fault.when))
            .chain(self.commands.iter().map(|command| &command.when));
        let undefined = rules.flat_map(When::names).filter(|it| !self.conditions.contains_key(*it));
        self.conditions.values().flat_map(When::names).chain(undefined).next()
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            name: "worker".into(),
            address: "10.20.0.20".into(),
            version: "v1.34.1".into(),
            runtime: "containerd://1.7.24".into(),
            windows: false,
            control_plane: false,
            cpu: "4".into(),
            memory: "8Gi".into(),
            labels: Labels::new(),
            joined: When::default(),
            files: BTreeMap::new(),
        }
    }
}

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        (0.0..=3600.0)
            .contains(&seconds)
            .then_some(Self { millis: (seconds * 1000.0) as i64 })
            .ok_or("a time is from 0 to 3600 seconds")
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Regex::new(&pattern).map(Self)
    }
}

impl TryFrom<String> for Manifests {
    type Error = String;

    fn try_from(yaml: String) -> Result<Self, String> {
        let documents: Vec<Json> = serde_saphyr::from_multiple(&yaml).map_err(|error| {
            format!("in this YAML, {}", error.to_string().lines().next().unwrap_or_default())
        })?;
        documents.into_iter().map(identified).collect::<Result<_, _>>().map(Self)
    }
}

fn identified(mut manifest: Json) -> Result<(ObjectRef, Json), String> {
    let text = |pointer| manifest.pointer(pointer).and_then(Json::as_str);
    let kind = Kind::of_manifest(&manifest).ok_or("an object has no known kind")?;
    let name = text("/metadata/name").ok_or_else(|| format!("a {kind} has no name"))?;
    let id = ObjectRef::new(kind, text("/metadata/namespace").unwrap_or("default"), name);
    super::store::validate(&id, &manifest)?;
    if let Some(version) = kind.api_version() {
        manifest["apiVersion"] = version.into();
    }
    Ok((id, manifest))
}
