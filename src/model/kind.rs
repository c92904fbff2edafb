//! A kind of object: an API group and a name. The built-in ones are constants, such as `Kind::Pod`.

use std::{
    borrow::Cow,
    cmp::Ordering,
    collections::BTreeMap,
    fmt,
    hash::{Hash, Hasher},
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

use super::built_in::{BuiltIn, TABLE};

/// Two kinds are equal if their groups and names are, in upper or lower case.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Kind(pub(super) Repr);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Repr {
    /// An index into the table of built-in kinds.
    BuiltIn(u8),
    Custom(&'static Custom),
}

/// Allocated once and never freed, so that a `Kind` is as cheap to copy as a number.
pub(super) struct Custom {
    /// `kind.group` in lower case.
    qualified: String,
    name: String,
    plural: String,
}

/// Custom kinds that signatures, lessons and recordings may name without their group.
const WELL_KNOWN: &[(&str, &str, &str)] =
    &[("cert-manager.io", "Certificate", "cert"), ("metallb.io", "IPAddressPool", "")];
/// The longest that the API allows a name, or a group, to be.
const LONGEST_NAME: usize = 253;

impl Kind {
    /// `None` if these can't be a kind's names. The core group is empty, and has no custom kinds.
    pub fn new(group: &str, name: &str) -> Option<Kind> {
        let is_named = |kind: &Kind| kind.name().eq_ignore_ascii_case(name);
        // Much text leaves the group out, so without one the name decides.
        if group.is_empty() {
            return Kind::known().find(is_named);
        }
        let is_in_group = |kind: &Kind| kind.groups().any(|it| it == group);
        let built_in = Kind::BUILT_IN.iter().copied().filter(is_named).find(is_in_group);
        built_in.or_else(|| Kind::custom(group, name))
    }

    /// From the `apiVersion` and `kind` of a manifest, an owner or an event's object.
    pub fn from_api(api_version: &str, name: &str) -> Option<Kind> {
        let group = match api_version.split_once('/') {
            Some((group, _)) => group,
            // Some controllers give the group alone.
            None if api_version.contains('.') => api_version,
            None => "",
        };
        Kind::new(group, name)
    }

    /// A manifest in a fix or a lesson may leave out the `apiVersion` of a kind that klaxon knows.
    pub fn of_manifest(manifest: &serde_json::Value) -> Option<Kind> {
        let name = manifest["kind"].as_str()?;
        let version = manifest["apiVersion"].as_str().unwrap_or_default();
        Kind::from_api(version, name).or_else(|| Kind::parse(name))
    }

    /// Reads a kind that klaxon knows, spelled in any way that kubectl takes: `Deployment`,
    /// `deployments`, `deploy`, `deployment.apps`, `deployments.v1.apps`.
    pub fn parse(word: &str) -> Option<Kind> {
        let (name, suffix) = word.split_once('.').unwrap_or((word, ""));
        let group = without_version(suffix);
        Kind::known().find(|kind| {
            let names = [kind.name(), kind.plural(), kind.short_name()];
            !name.is_empty()
                && names.iter().any(|it| it.eq_ignore_ascii_case(name))
                && (group.is_empty() || kind.groups().any(|it| it.starts_with(group)))
        })
    }

    /// As `parse`, and any other kind as `kind.group`.
    pub fn parse_any(word: &str) -> Option<Kind> {
        Kind::parse(word).or_else(|| {
            let (name, suffix) = word.split_once('.')?;
            Kind::new(without_version(suffix), name)
        })
    }

    fn known() -> impl Iterator<Item = Kind> {
        let well_known = WELL_KNOWN.iter().filter_map(|(group, name, _)| Kind::custom(group, name));
        Kind::BUILT_IN.iter().copied().chain(well_known)
    }

    fn custom(group: &str, name: &str) -> Option<Kind> {
        static INTERNED: Mutex<BTreeMap<String, &'static Custom>> = Mutex::new(BTreeMap::new());
        let is_valid = |text: &str, marks: &[u8]| {
            (1..=LONGEST_NAME).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
        };
        if !is_valid(name, b"-") || !is_valid(group, b"-.") {
            return None;
        }
        let mut interned = INTERNED.lock().unwrap_or_else(PoisonError::into_inner);
        let custom = interned.entry(format!("{name}.{group}")).or_insert_with_key(|spelled| {
            let (qualified, plural) = (spelled.to_ascii_lowercase(), usual_plural(name));
            Box::leak(Box::new(Custom { qualified, name: name.to_owned(), plural }))
        });
        Some(Kind(Repr::Custom(custom)))
    }

    fn built_in(self) -> Result<&'static BuiltIn, &'static Custom> {
        match self.0 {
            Repr::BuiltIn(index) => Ok(&TABLE[usize::from(index)]),
            Repr::Custom(custom) => Err(custom),
        }
    }

    pub fn is_built_in(self) -> bool {
        self.built_in().is_ok()
    }

    /// As in a manifest's `kind`.
    pub fn name(self) -> &'static str {
        self.built_in().map_or_else(|custom| custom.name.as_str(), |it| it.name)
    }

    /// The API group; empty for the core group.
    pub fn group(self) -> &'static str {
        match self.built_in() {
            Ok(it) => it.api_version.split_once('/').map_or("", |(group, _)| group),
            Err(custom) => &custom.qualified[custom.name.len() + 1..],
        }
    }

    /// Its group, and the other one that serves it or once did.
    fn groups(self) -> impl Iterator<Item = &'static str> {
        let other = match self {
            Kind::Event => Some("events.k8s.io"),
            Kind::Deployment
            | Kind::ReplicaSet
            | Kind::DaemonSet
            | Kind::Ingress
            | Kind::NetworkPolicy => Some("extensions"),
            _ => None,
        };
        [self.group()].into_iter().chain(other)
    }

    /// Which versions of a custom kind are served differs from cluster to cluster.
    pub fn api_version(self) -> Option<&'static str> {
        self.built_in().ok().map(|it| it.api_version)
    }

    /// For a custom kind this is the usual plural. Requests use the one that discovery gives.
    pub fn plural(self) -> &'static str {
        self.built_in().map_or_else(|custom| custom.plural.as_str(), |it| it.plural)
    }

    fn short_name(self) -> &'static str {
        let well_known = || WELL_KNOWN.iter().find(|(_, name, _)| *name == self.name());
        self.built_in().map_or_else(|_| well_known().map_or("", |it| it.2), |it| it.short)
    }

    /// True of every custom kind: only its objects, or discovery, can tell that it is not.
    pub fn is_namespaced(self) -> bool {
        self.built_in().map_or(true, |it| it.is_namespaced)
    }

    /// Whether this is a built-in kind that makes pods from a template.
    pub fn is_workload(self) -> bool {
        matches!(
            self,
            Kind::Deployment
                | Kind::ReplicaSet
                | Kind::StatefulSet
                | Kind::DaemonSet
                | Kind::Job
                | Kind::CronJob
                | Kind::ReplicationController
        )
    }

    /// False for the kinds that controllers make and rewrite in the course of their work.
    pub fn is_edited_by_people(self) -> bool {
        !matches!(
            self,
            Kind::Pod
                | Kind::Event
                | Kind::Endpoints
                | Kind::EndpointSlice
                | Kind::Lease
                | Kind::ReplicaSet
                | Kind::ControllerRevision
                | Kind::PersistentVolume
                | Kind::VolumeAttachment
        )
    }

    /// Whether its `managedFields` are read. Those of a revision date a rollback.
    pub(super) fn keeps_writes(self) -> bool {
        self.is_edited_by_people() || matches!(self, Kind::ReplicaSet | Kind::ControllerRevision)
    }

    /// `Pod`, or `Certificate.cert-manager.io`.
    fn full_name(self) -> Cow<'static, str> {
        match self.built_in() {
            Ok(it) => it.name.into(),
            Err(custom) => format!("{}.{}", custom.name, self.group()).into(),
        }
    }
}

/// `apps` for `v1.apps`.
fn without_version(suffix: &str) -> &str {
    let (first, rest) = suffix.split_once('.').unwrap_or((suffix, ""));
    let digits =
        first.strip_prefix('v').map(|it| it.replacen("alpha", "", 1).replacen("beta", "", 1));
    if digits.is_some_and(|it| it.parse::<u32>().is_ok()) { rest } else { suffix }
}

fn usual_plural(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    match name.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "ch", "sh"].iter().any(|end| name.ends_with(end)) => name + "es",
        None => name + "s",
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        self.qualified == other.qualified
    }
}

impl Eq for Custom {}

impl PartialOrd for Custom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Custom {
    fn cmp(&self, other: &Self) -> Ordering {
        self.qualified.cmp(&other.qualified)
    }
}

impl Hash for Custom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.qualified.hash(state);
    }
}

/// `pod`, or `certificate.cert-manager.io`, as kubectl writes them.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.full_name().to_ascii_lowercase())
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.full_name())
    }
}

impl From<Kind> for String {
    fn from(kind: Kind) -> String {
        kind.full_name().into_owned()
    }
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (name, group) = text.split_once('.').unwrap_or((&text, ""));
        Kind::new(group, name).ok_or_else(|| format!("`{text}` is not a kind of object"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ObjectRef;

    #[test]
    fn a_namesake_in_another_group_is_another_kind() {
        let of = |version, name| Kind::from_api(version, name).unwrap();
        assert_eq!(of("v1", "Service"), Kind::Service);
        assert_eq!(of("extensions/v1beta1", "Deployment"), Kind::Deployment);
        assert_eq!(of("", "Deployment"), Kind::Deployment);
        assert_eq!(
            of("serving.knative.dev/v1", "Service").to_string(),
            "service.serving.knative.dev"
        );
        assert_eq!(of("longhorn.io", "Node").to_string(), "node.longhorn.io");
        assert_eq!(Kind::parse("services.serving.knative.dev"), None);
        assert_eq!(Kind::parse("deploy.v1.apps"), Some(Kind::Deployment));
    }

    #[test]
    fn a_custom_kind_is_read_back_from_what_is_written() {
        let kind = Kind::new("mesh.example.com", "TrafficPolicy").unwrap();
        assert_eq!((kind.name(), kind.plural()), ("TrafficPolicy", "trafficpolicies"));
        let id = ObjectRef::new(kind, "shop", "web");
        assert_eq!(id.to_string(), "trafficpolicy.mesh.example.com/shop/web");
        assert_eq!(id.to_string().parse(), Ok(id));
        assert_eq!(Kind::try_from(String::from(kind)).map(Kind::name), Ok("TrafficPolicy"));
    }

    #[test]
    fn files_of_the_first_release_name_two_custom_kinds_without_their_group() {
        let certificate = Kind::new("cert-manager.io", "Certificate");
        assert_eq!(Kind::try_from("Certificate".to_owned()).ok(), certificate);
        assert_eq!("cert/shop/tls".parse().map(|id: ObjectRef| id.kind).ok(), certificate);
        assert_eq!(Kind::parse("ipaddresspools").map(Kind::group), Some("metallb.io"));
    }

    #[test]
    fn text_that_would_change_a_path_or_a_command_is_no_kind() {
        for (group, name) in [("a.io", "x/y"), ("a.io/..", "X"), ("a.io", "X; rm"), ("", "Widget")]
        {
            assert_eq!(Kind::new(group, name), None, "{name}.{group}");
        }
    }
}
