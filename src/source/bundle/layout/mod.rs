//! What a file's place in a collector's layout says about it.

mod istio;
mod microk8s;
mod openshift;
mod talos;
mod troubleshoot;

use std::collections::HashSet;

use super::rotation::restart_count;
use crate::model::{Kind, Listing, ObjectRef, Origin, Run};

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// API objects. With a listing, the layout says that these are all there were.
    Objects(Option<Listing>),
    /// Some objects of this kind, which they may not name themselves.
    ObjectsOf(Kind),
    /// Objects, or else one of the collector's own reports, which is not read.
    ObjectsIfAny,
    InsightsEvents,
    Container(Origin),
    /// A container's current log, perhaps followed by its previous one.
    TwoRuns(Origin),
    /// Talos names only the container. Its pod is the one on that node that has it.
    ContainerOnNode {
        namespace: String,
        container: String,
        has_exited: bool,
    },
    /// A file of `/var/log/containers`, which repeats one of `/var/log/pods` if that is there too.
    ContainerCopy(Origin),
    /// Rancher's `<namespace>-<pod>`, which only the list of pods can split.
    JoinedPod {
        joined: String,
        run: Run,
    },
    NodeLog {
        /// If the file's own path names it.
        node: Option<String>,
        unit: Option<String>,
    },
    /// One unit's part of a journal that the bundle also has whole.
    JournalExcerpt {
        unit: String,
    },
    /// The collector's own word on what it could not get.
    CollectorError,
    /// What the collector found when it tried a database, a registry or a certificate itself.
    CollectorProbe,
    Unread(&'static str),
    /// Only its content can tell.
    Other,
}

impl Role {
    pub fn is_read(&self) -> bool {
        !matches!(self, Role::Unread(_) | Role::CollectorError | Role::CollectorProbe)
    }

    pub fn holds_objects(&self) -> bool {
        use Role::*;
        matches!(self, Objects(_) | ObjectsOf(_) | ObjectsIfAny | InsightsEvents)
    }

    fn unit(name: &str) -> Role {
        Role::NodeLog { node: None, unit: Some(name.to_owned()) }
    }

    fn log(namespace: &str, pod: &str, name: &str, run: Run) -> Role {
        Role::Container(container(namespace, pod, "", name, run))
    }
}

const JOURNAL: Role = Role::NodeLog { node: None, unit: None };

// Files with one reason are listed together, so each must suit one file or many.
const NOT_EVIDENCE: &str = "about the API or the collector, not the cluster's state";
pub const NO_LOG_OR_OBJECT: &str = "settings, metrics or tools' output, not logs or objects";

/// `base` is a path with any rotation suffix taken off. `bases` holds those of the whole bundle.
pub fn role_of(base: &str, bases: &HashSet<String>) -> Role {
    let place = Place { parts: base.split('/').collect(), bases };
    let rules = [
        pod_logs,
        troubleshoot::role,
        openshift::must_gather,
        openshift::insights,
        talos::role,
        istio::role,
        microk8s::role,
        cluster_info,
        rancher,
        node_logs,
        loose,
    ];
    rules.iter().find_map(|rule| rule(&place)).unwrap_or(Role::Other)
}

struct Place<'a> {
    parts: Vec<&'a str>,
    bases: &'a HashSet<String>,
}

impl Place<'_> {
    /// Whether the bundle has this path, from the folder that is `up` levels above the file.
    fn has(&self, up: usize, path: &str) -> bool {
        let folder = &self.parts[..self.parts.len().saturating_sub(up)];
        self.bases.contains(&format!("{}/{path}", folder.join("/")))
    }

    /// The file's path from the nearest folder that has one of these files, within `depth` levels.
    fn below(&self, markers: &[&str], depth: usize) -> Option<&[&str]> {
        let mut levels = 1..=depth.min(self.parts.len());
        let up = levels.find(|&up| markers.iter().any(|marker| self.has(up, marker)))?;
        Some(&self.parts[self.parts.len() - up..])
    }
}

pub fn container(namespace: &str, pod: &str, uid: &str, container: &str, run: Run) -> Origin {
    let (pod_uid, container) = (uid.to_owned(), container.to_owned());
    Origin::Container { pod: ObjectRef::pod(namespace, pod), pod_uid, container, run }
}

/// Splits `app-previous` into `app` and which run that is.
pub fn split_run(stem: &str) -> (&str, Run) {
    stem.strip_suffix("-previous").map_or((stem, Run::Current), |name| (name, Run::Previous))
}

fn three_names(text: &str) -> Option<[&str; 3]> {
    let is_name = |name: &&str| {
        let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
        !name.is_empty() && name.chars().all(is_allowed)
    };
    let names: [&str; 3] = text.split('_').collect::<Vec<_>>().try_into().ok()?;
    names.iter().all(is_name).then_some(names)
}

fn objects(resource: &str, namespace: Option<&str>) -> Role {
    let resource = resource.split('.').next().unwrap_or_default().replace('-', "");
    let kind = Kind::parse(&resource).or_else(|| Kind::parse(resource.strip_suffix('s')?));
    let kind = kind.filter(|kind| kind.is_namespaced() == namespace.is_some());
    Role::Objects(kind.map(|kind| Listing { kind, namespace: namespace.map(str::to_owned) }))
}

fn manifest_stem(file: &str) -> Option<&str> {
    [".json", ".yaml", ".yml"].iter().find_map(|extension| file.strip_suffix(extension))
}

/// The kubelet's own files, under any folder: kind, EKS and Rancher each keep them elsewhere.
fn pod_logs(place: &Place) -> Option<Role> {
    if let [.., folder, name, file] = place.parts[..]
        && let (Some([namespace, pod, uid]), Some(run)) = (three_names(folder), restart_count(file))
    {
        return Some(Role::Container(container(namespace, pod, uid, name, Run::Numbered(run))));
    }
    let [pod, namespace, rest] = three_names(place.parts.last()?.strip_suffix(".log")?)?;
    let (name, id) = rest.rsplit_once('-')?;
    let is_id = id.len() >= 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| Role::ContainerCopy(container(namespace, pod, "", name, Run::Current)))
}

/// A lone `pods.json` may be any selection of pods. Beside these two files it is a dump's.
fn cluster_info(place: &Place) -> Option<Role> {
    let [.., namespace, file] = place.parts[..] else { return None };
    let (resource, extension) = (manifest_stem(file)?, file.rsplit('.').next()?);
    let (nodes, marker) =
        (format!("nodes.{extension}"), format!("replication-controllers.{extension}"));
    if file == nodes && place.has(1, &format!("kube-system/{marker}")) {
        return Some(objects(resource, None));
    }
    (place.has(1, &marker) && place.has(2, &nodes)).then(|| objects(resource, Some(namespace)))
}

fn rancher(place: &Place) -> Option<Role> {
    let everywhere = |kind| Role::Objects(Some(Listing { kind, namespace: None }));
    Some(match place.parts[..] {
        [.., "podlogs", file] if !file.ends_with(".log") => {
            let (joined, run) = split_run(file);
            Role::JoinedPod { joined: joined.to_owned(), run }
        }
        [.., "kubectl", "pods"] if place.has(1, "nodesdescribe") => everywhere(Kind::Pod),
        [.., "kubectl", "nodes.json"] if place.has(1, "nodesdescribe") => everywhere(Kind::Node),
        [.., "kubectl", _] | [.., "kubectl", "poddescribe", _] => Role::Objects(None),
        _ => return None,
    })
}

fn node_logs(place: &Place) -> Option<Role> {
    let unit = Role::unit;
    let is_kind_node = || place.has(1, "kubernetes-version.txt") || place.has(1, "serial.log");
    Some(match place.parts[..] {
        [.., "journal.log"] if is_kind_node() => JOURNAL,
        [.., "serial.log"] if place.has(1, "kubernetes-version.txt") => JOURNAL,
        [.., "inspect.json" | "images.log" | "alternatives.log"] if is_kind_node() => {
            Role::Unread(NO_LOG_OR_OBJECT)
        }
        [.., "docker-info.txt" | "podman-info.txt"] if place.has(1, "kind-version.txt") => {
            Role::Unread(NO_LOG_OR_OBJECT)
        }
        [.., file @ ("kubelet.log" | "containerd.log")] if is_kind_node() => {
            Role::JournalExcerpt { unit: file.trim_end_matches(".log").to_owned() }
        }
        [.., "journald", name] => unit(name),
        [.., "kubelet" | "components" | "agent-logs", "kubelet.log"] => unit("kubelet"),
        [.., "components", "kube-proxy.log"] => unit("kube-proxy"),
        [.., "containerd", "containerd-log.txt" | "containerd.log"] => unit("containerd"),
        [.., "nodeadm", file] => unit(file.strip_suffix(".log")?),
        [.., "kernel", "dmesg.current"] if place.has(1, "dmesg.human.current") => {
            Role::Unread("dmesg.human.current has the same lines, with dates")
        }
        [.., "kernel" | "systeminfo", file] if file.starts_with("dmesg") => unit("kernel"),
        [.., "var_log" | "systemlogs", "messages" | "syslog"] => JOURNAL,
        _ => return None,
    })
}

fn loose(place: &Place) -> Option<Role> {
    manifest_stem(place.parts.last()?).map(|_| Role::Objects(None))
}
