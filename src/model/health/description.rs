//! Descriptions of kinds that depart from the conventions. `docs/kinds.md` gives the format.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{LazyLock, OnceLock},
};

use include_dir::{Dir, include_dir};
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{FieldPath, ResourceHealth};
use crate::model::{Condition, Kind, Meta, ObjectRef, Other, Template};

/// Parsed when the first custom kind is met, so that other runs pay nothing.
static BUILT_IN: LazyLock<Vec<KindFile>> = LazyLock::new(|| {
    static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/kinds");
    // A test checks every file, so none is left out here.
    FOLDER.files().filter_map(|file| toml::from_slice(file.contents()).ok()).collect()
});

/// Objects are slimmed as they are read, on any thread and from any source, so the descriptions
/// belong to the process, as kinds themselves do.
static USERS: OnceLock<Vec<KindFile>> = OnceLock::new();

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindFile {
    /// Checked before the rest is read.
    #[serde(rename = "version")]
    _version: u32,
    /// For whoever maintains the file.
    #[serde(rename = "source")]
    _source: Option<String>,
    /// The kinds that pasted commands may name without their group, each with its short names.
    #[serde(default)]
    short_names: BTreeMap<Kind, Vec<String>>,
    #[serde(default, rename = "kind")]
    pub descriptions: Vec<KindDescription>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindDescription {
    pub names: Vec<KindPattern>,
    #[serde(default)]
    pub never_list: bool,
    #[serde(default)]
    pub never_fails: bool,
    pub one_off: Option<bool>,
    /// How long progress may take.
    pub patience: Option<SignedDuration>,
    #[serde(default)]
    pub ignore: Vec<Convention>,
    /// Lists of conditions besides `status.conditions`.
    #[serde(default)]
    pub conditions: Vec<FieldPath>,
    #[serde(default, deserialize_with = "status_paths")]
    pub messages: Vec<FieldPath>,
    #[serde(default)]
    pub checks: Vec<Template>,
    #[serde(default)]
    pub manages: Vec<ManagedMark>,
    /// Names the namespace that it applies objects to.
    pub applies_to: Option<FieldPath>,
    #[serde(default)]
    pub uses: Vec<UsedObject>,
    #[serde(default)]
    pub rules: Vec<HealthRule>,
    #[serde(default)]
    pub examples: Vec<KindExample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Convention {
    Conditions,
    Generation,
    Phase,
    Replicas,
    Suspension,
}

/// `Kind.group`, or `*.group` for every kind of a group and of the groups under it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum KindPattern {
    Exact(Kind),
    Group(String),
}

/// How a controller marks what it applies, where it sets no owner.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManagedMark {
    /// The label or annotation that holds the manager's name, up to any colon.
    pub name: String,
    /// The one that holds its namespace.
    pub namespace: Option<String>,
    /// The reasons and values with which the manager reports on the health of what it applied.
    pub when: Vec<String>,
}

/// Where it refers to an object that it needs: by a `name`, and perhaps a `namespace` and a `kind`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsedObject {
    pub field: FieldPath,
    pub kind: Kind,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "RuleFields")]
pub struct HealthRule {
    pub subject: RuleSubject,
    /// Empty for any.
    pub values: Vec<String>,
    pub reasons: Vec<String>,
    pub means: ResourceHealth,
    pub messages: Vec<FieldPath>,
    pub since: Option<FieldPath>,
    /// A field that sets the rule aside when it is true.
    pub unless: Option<FieldPath>,
}

#[derive(Debug)]
pub enum RuleSubject {
    Condition(String),
    Field(FieldPath),
    Label(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFields {
    condition: Option<String>,
    field: Option<FieldPath>,
    label: Option<String>,
    #[serde(default)]
    is: Vec<String>,
    #[serde(default)]
    reasons: Vec<String>,
    means: ResourceHealth,
    #[serde(default, deserialize_with = "status_paths")]
    messages: Vec<FieldPath>,
    since: Option<FieldPath>,
    unless: Option<FieldPath>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindExample {
    pub health: toml::Spanned<ResourceHealth>,
    /// Text that the evidence must hold.
    pub says: Option<String>,
    #[serde(default)]
    pub labels: Json,
    #[serde(default)]
    pub spec: Json,
    #[serde(default)]
    pub status: Json,
}

fn status_paths<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<FieldPath>, D::Error> {
    let paths = Vec::<FieldPath>::deserialize(from)?;
    match paths.iter().any(|path| path.spec_key().is_some()) {
        true => Err(serde::de::Error::custom("a message comes from the status, never the spec")),
        false => Ok(paths),
    }
}

impl TryFrom<RuleFields> for HealthRule {
    type Error = &'static str;

    fn try_from(fields: RuleFields) -> Result<Self, Self::Error> {
        let RuleFields { condition, field, label, is, reasons, means, messages, since, unless } =
            fields;
        let subject = match (condition, field, label) {
            (Some(_), None, None) if !messages.is_empty() || since.is_some() => {
                return Err(
                    "a condition has its own message and time: remove `messages` and `since`",
                );
            }
            (Some(name), None, None) => RuleSubject::Condition(name),
            _ if !reasons.is_empty() => return Err("`reasons` needs `condition`"),
            (None, Some(path), None) => RuleSubject::Field(path),
            (None, None, Some(key)) => RuleSubject::Label(key),
            _ => return Err("give one of `condition`, `field` and `label`"),
        };
        if matches!(means, ResourceHealth::Stale | ResourceHealth::Deleting) {
            return Err("`stale` and `deleting` come from the metadata, so no rule can mean them");
        }
        Ok(Self { subject, values: is, reasons, means, messages, since, unless })
    }
}

impl ManagedMark {
    /// The name of the manager that has marked the object.
    pub fn manager_name<'a>(&self, meta: &'a Meta) -> Option<&'a str> {
        label_or_annotation(meta, &self.name)?.split(':').next()
    }

    pub fn names(&self, meta: &Meta, manager: &ObjectRef) -> bool {
        self.manager_name(meta) == Some(&manager.name)
            && (self.namespace.as_ref())
                .is_none_or(|key| label_or_annotation(meta, key) == Some(&manager.namespace))
    }

    /// Whether any kind marks what it applies with this label or annotation.
    pub fn is_key(key: &str) -> bool {
        static KEYS: LazyLock<BTreeSet<&String>> = LazyLock::new(|| {
            let descriptions = kind_files().into_iter().flatten().flat_map(|it| &it.descriptions);
            let marks = descriptions.flat_map(|it| &it.manages);
            marks.flat_map(|mark| mark.namespace.iter().chain([&mark.name])).collect()
        });
        KEYS.iter().any(|it| *it == key)
    }
}

fn label_or_annotation<'a>(meta: &'a Meta, key: &str) -> Option<&'a str> {
    meta.labels.get(key).or(meta.annotations.get(key)).map(String::as_str)
}

impl HealthRule {
    pub(super) fn is_set_aside(&self, body: &Other) -> bool {
        self.unless.iter().flat_map(|path| body.field(path.as_str())).any(|it| it == "true")
    }

    pub(super) fn matches_value(&self, value: &str) -> bool {
        self.values.is_empty() || self.values.iter().any(|it| it.eq_ignore_ascii_case(value))
    }

    pub(super) fn matches_condition(&self, condition: &Condition) -> bool {
        matches!(&self.subject, RuleSubject::Condition(name) if *name == condition.kind)
            && self.matches_value(&condition.status)
            && (self.reasons.is_empty() || self.reasons.contains(&condition.reason))
    }
}

impl TryFrom<String> for KindPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (name, group) = text.split_once('.').unwrap_or((&text, ""));
        // The API refuses a custom resource whose group has no dot.
        match Kind::new(group, &name.replace('*', "Any")).filter(|_| group.contains('.')) {
            Some(_) if name == "*" => Ok(Self::Group(group.to_owned())),
            Some(kind) if kind.is_built_in() => Err(format!("`{text}` is built in")),
            Some(kind) if !name.contains('*') => Ok(Self::Exact(kind)),
            _ => Err(format!("`{text}` is neither `Kind.example.com` nor `*.example.com`")),
        }
    }
}

impl KindPattern {
    /// How closely it names the kind, if it does.
    fn closeness(&self, kind: Kind) -> Option<usize> {
        match self {
            Self::Exact(exact) => (*exact == kind).then_some(usize::MAX),
            Self::Group(group) => {
                let above = kind.group().strip_suffix(group.as_str())?;
                (above.is_empty() || above.ends_with('.')).then_some(group.len())
            }
        }
    }

    /// A kind that it names.
    pub fn sample(&self) -> Option<Kind> {
        match self {
            Self::Exact(kind) => Some(*kind),
            Self::Group(group) => Kind::new(group, "Sample"),
        }
    }
}

impl KindDescription {
    pub(super) fn follows(&self, convention: Convention) -> bool {
        !self.ignore.contains(&convention)
    }

    pub(in crate::model) fn labels(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().filter_map(|rule| match &rule.subject {
            RuleSubject::Label(key) => Some(key.as_str()),
            _ => None,
        })
    }

    /// The fields that must be kept for it.
    pub(in crate::model) fn fields(&self) -> impl Iterator<Item = &FieldPath> {
        let of_rules = self.rules.iter().flat_map(|rule| {
            let field =
                if let RuleSubject::Field(path) = &rule.subject { Some(path) } else { None };
            field.into_iter().chain(&rule.messages).chain(&rule.since).chain(&rule.unless)
        });
        self.messages.iter().chain(of_rules)
    }

    pub(in crate::model) fn reads_spec_key(&self, key: &str) -> bool {
        let references = self.uses.iter().map(|it| &it.field).chain(&self.applies_to);
        self.fields().chain(references).any(|path| path.spec_key() == Some(key))
    }
}

/// Puts the user's descriptions before the built-in ones. Call it once, before any object is read.
pub fn use_kind_files(files: Vec<KindFile>) {
    USERS.get_or_init(|| files);
}

/// The user's, then the built-in ones.
fn kind_files() -> [&'static [KindFile]; 2] {
    [USERS.get().map_or(&[], Vec::as_slice), BUILT_IN.as_slice()]
}

impl Kind {
    /// An empty one, if the conventions hold for this kind.
    pub fn description(self) -> &'static KindDescription {
        static CONVENTIONAL: LazyLock<KindDescription> = LazyLock::new(Default::default);
        let closest = |files: &'static [KindFile]| {
            let named = files.iter().flat_map(|file| &file.descriptions).filter_map(|it| {
                Some((it.names.iter().filter_map(|name| name.closeness(self)).max()?, it))
            });
            named.max_by_key(|(closeness, _)| *closeness).map(|(_, description)| description)
        };
        let described = (!self.is_built_in()).then(|| kind_files().into_iter().find_map(closest));
        described.flatten().unwrap_or(&CONVENTIONAL)
    }

    /// As `parse`, and any kind that a description names: `ks`, `backups.velero.io`.
    pub fn parse_described(word: &str) -> Option<Kind> {
        let (name, group) = word.split_once('.').unwrap_or((word, ""));
        let is_it = |kind: Kind, short_names: &[String]| {
            let names = [kind.name(), kind.plural()].into_iter();
            let mut names = names.chain(short_names.iter().map(String::as_str));
            kind.group().starts_with(group) && names.any(|it| it.eq_ignore_ascii_case(name))
        };
        let in_file = |file: &KindFile| {
            let mut known = file.short_names.iter().filter(|(kind, short)| is_it(**kind, short));
            let mut named = file.descriptions.iter().flat_map(|it| &it.names);
            known.next().map(|(kind, _)| *kind).or_else(|| {
                named.find_map(|pattern| match pattern {
                    KindPattern::Exact(kind) if !group.is_empty() && is_it(*kind, &[]) => {
                        Some(*kind)
                    }
                    _ => None,
                })
            })
        };
        Kind::parse(word).or_else(|| kind_files().into_iter().flatten().find_map(in_file))
    }

    /// False for a bulky kind that says nothing about health, such as a scanner's reports.
    pub fn is_listed_on_live_clusters(self) -> bool {
        !self.description().never_list
    }
}
