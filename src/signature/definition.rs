//! A signature as its file states it. `docs/signatures.md` describes the fields.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;

use super::pattern::Pattern;
use crate::model::{Confidence, Effect, Fix, Role, Scope, Severity, Template, ValueType};

pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    #[serde(skip)]
    pub id: Arc<str>,
    /// The folder that it is in.
    #[serde(skip)]
    pub family: String,
    pub version: u32,
    pub title: Template,
    pub label: String,
    pub severity: Severity,
    #[serde(default = "cause")]
    pub role: Role,
    #[serde(default = "confirmed")]
    pub confidence: Confidence,
    pub settle: Option<Template>,
    pub effect: Effect,
    #[serde(default = "workload")]
    pub scope: Scope,
    #[serde(default)]
    pub fatal: bool,
    #[serde(default)]
    pub generic: bool,
    #[serde(default)]
    pub noise: bool,
    #[serde(default)]
    pub lingers: bool,
    #[serde(default)]
    pub transient: bool,
    #[serde(default)]
    pub check: bool,
    #[serde(default)]
    pub supersedes: Vec<String>,
    #[serde(default)]
    pub server: Vec<String>,
    #[serde(default)]
    pub beside: Vec<String>,
    #[serde(default)]
    pub same_as: Vec<String>,
    #[serde(default)]
    pub explains: Explains,
    pub explanation: Template,
    #[serde(default)]
    pub checks: Vec<Template>,
    pub source: Option<String>,
    #[serde(default)]
    pub captures: BTreeMap<String, ValueType>,
    #[serde(default)]
    pub clears: Vec<Pattern>,
    #[serde(default)]
    pub examples: Vec<String>,
    #[serde(default)]
    pub lookalikes: Vec<String>,
    #[serde(default, rename = "match")]
    pub rules: Vec<Rule>,
    #[serde(default, rename = "fix")]
    pub fixes: Vec<Fix>,
}

/// Ids and effects, by how far the cause reaches.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Explains {
    pub workload: Vec<String>,
    pub node: Vec<String>,
    pub cluster: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub regex: Pattern,
    pub unless: Option<Pattern>,
    pub from: Option<Pattern>,
    #[serde(default)]
    pub on: Vec<Channel>,
    #[serde(default)]
    pub count: u32,
    /// Seconds.
    pub within: Option<u32>,
    pub confidence: Option<Confidence>,
    #[serde(default)]
    pub exact_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Log,
    Event,
    Status,
}

impl Explains {
    /// The nearest reach first.
    pub fn entries(&self) -> impl Iterator<Item = (Scope, &str)> {
        [
            (Scope::Workload, &self.workload),
            (Scope::Node, &self.node),
            (Scope::Cluster, &self.cluster),
        ]
        .into_iter()
        .flat_map(|(reach, names)| names.iter().map(move |name| (reach, name.as_str())))
    }
}

fn cause() -> Role {
    Role::Cause
}

fn confirmed() -> Confidence {
    Confidence::Confirmed
}

fn workload() -> Scope {
    Scope::Workload
}
