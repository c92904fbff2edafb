//! Puts members in order, joins rotations, and drops the second copy of a log.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::LazyLock,
};

use rayon::prelude::*;
use regex::Regex;

use super::{
    job::Job,
    layout::{NO_LOG_OR_OBJECT, Role, container, role_of, split_run},
    member::{Label, Member},
    rotation::{Age, Rotation},
    seen::Seen,
    shape::{HEAD_BYTES, Shape},
    site::Sites,
    syslog::{JournalLines, is_syslog},
    two_runs,
};
use crate::model::{Kind, Object, ObjectRef, Observation, Origin, Run};

/// Logs up to this size are read in the order of their names, larger ones after them by size.
const SMALL_BYTES: u64 = 4 << 20;
/// What the kubelet sends in place of a log whose container the runtime has removed.
const NO_SUCH_LOG: &str = "unable to retrieve container logs for ";
const CONTROL_PLANE_KUBELETS: &str = "host_service_logs/masters/kubelet_service.log";

/// What has been read so far from one folder or archive.
#[derive(Default)]
pub struct Known {
    /// Namespaces by the name of a pod in them.
    pods: HashMap<String, BTreeSet<String>>,
    pods_with_logs: HashSet<ObjectRef>,
    /// The runs that began with a line. Its time, to the nanosecond, is what tells a run.
    openings: HashMap<Opening, Vec<Origin>>,
    /// The pod, file name and size of each container's log.
    shapes: HashSet<(String, String, u64)>,
    /// Kept only once there is a syslog file to hold against them.
    pub journal: Option<JournalLines>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Opening {
    pod: ObjectRef,
    container: String,
    line: String,
}

impl Known {
    pub fn note(&mut self, observation: &Observation) {
        match observation {
            Observation::Object { object, .. } if object.id.kind == Kind::Pod => {
                let ObjectRef { namespace, name, .. } = object.id.clone();
                self.pods.entry(name).or_default().insert(namespace);
            }
            Observation::Log(block) => self.pods_with_logs.extend(block.stream.pod().cloned()),
            _ => {}
        }
    }

    fn only_namespace_of(&self, pod: &str) -> Option<&str> {
        self.pods.get(pod).filter(|namespaces| namespaces.len() == 1)?.first().map(String::as_str)
    }

    fn split(&self, joined: &str) -> Option<ObjectRef> {
        /// Longer names first, so that none is taken for the start of another.
        const SYSTEM_NAMESPACES: &[&str] = &[
            "cattle-fleet-local-system",
            "cattle-monitoring-system",
            "cattle-fleet-system",
            "longhorn-system",
            "tigera-operator",
            "calico-system",
            "cattle-system",
            "ingress-nginx",
            "kube-system",
        ];
        let halves = || joined.match_indices('-').map(|(at, _)| (&joined[..at], &joined[at + 1..]));
        let is_pod = |(namespace, pod): &(&str, &str)| {
            self.pods.get(*pod).is_some_and(|namespaces| namespaces.contains(*namespace))
        };
        let is_system = |(namespace, _): &(&str, &str)| SYSTEM_NAMESPACES.contains(namespace);
        let (namespace, pod) = halves().find(is_pod).or_else(|| halves().find(is_system))?;
        Some(ObjectRef::pod(namespace, pod))
    }
}

/// One log: a file, or the files that it was rotated through, oldest first.
#[derive(Clone)]
pub struct Group {
    base: String,
    pub role: Role,
    pub shape: Shape,
    parts: Vec<Member>,
}

pub struct Planner<'a> {
    pub bases: &'a HashSet<String>,
    pub sites: &'a Sites,
    pub known: &'a mut Known,
}

impl Planner<'_> {
    /// In the order of reading.
    pub fn group(&self, members: Vec<Member>) -> Vec<Group> {
        let mut families = BTreeMap::<String, BTreeMap<Age, Vec<Member>>>::new();
        for member in members {
            let Rotation { base, age, is_temporary } = Rotation::of(&member.label.route);
            let is_finder_litter = member.label.file_name().starts_with("._");
            if member.label.is_named || !(is_temporary || is_finder_litter) {
                families.entry(base).or_default().entry(age).or_default().push(member);
            }
        }
        let mut groups = Vec::new();
        let bases = self.bases;
        let with_role = |(base, ages): (String, _)| (role_of(&base, bases), base, ages);
        for (role, base, ages) in families.into_par_iter().map(with_role).collect::<Vec<_>>() {
            let parts = ages.into_iter().flat_map(|(age, mut twins)| {
                twins.sort_by_key(|twin| twin.label.route.len());
                twins.dedup_by_key(|twin| (twin.label.route.clone(), twin.label.size));
                // While the kubelet compresses a rotated file, only the plain one is sure to be whole.
                twins.truncate(if matches!(age, Age::Dated(_)) { 1 } else { usize::MAX });
                twins
            });
            let group = |parts: Vec<Member>| {
                let shape = Shape::of(&parts[0].label, &role, || parts[0].content.head(HEAD_BYTES));
                let role = match &role {
                    Role::ObjectsIfAny if shape != Shape::Document => {
                        Role::Unread(NO_LOG_OR_OBJECT)
                    }
                    role => role.clone(),
                };
                Group { base: base.clone(), role, shape, parts }
            };
            match Rotation::of(&base).may_split_lines() {
                true => groups.push(group(parts.collect())),
                false => groups.extend(parts.map(|part| group(vec![part]))),
            }
        }
        // A syslog file comes after the journal that it repeats.
        groups.sort_by_key(|group| {
            let size: u64 = group.parts.iter().map(|part| part.label.size).sum();
            (
                group.shape,
                is_syslog(&group.base),
                size.max(SMALL_BYTES),
                group.parts[0].label.argument,
            )
        });
        groups
    }

    pub fn job(&self, label: Label, role: Role) -> Job {
        let site = self.sites.of(&label.route);
        Job { label, role, site, parts: Vec::new() }
    }

    pub fn job_for(&self, Group { role, parts, .. }: Group) -> Job {
        let mut label = parts.last().map(|last| last.label.clone()).unwrap_or_default();
        label.size = parts.iter().map(|part| part.label.size).sum();
        Job { parts, ..self.job(label, role) }
    }

    pub fn without_repeats(&mut self, groups: Vec<Group>, seen: &Seen) -> Vec<Job> {
        let mut groups: Vec<Option<Group>> = groups.into_iter().map(Some).collect();
        let mut first_held = HashMap::new();
        // Originals first, so that it is the copy that is dropped.
        for wants_originals in [true, false] {
            for index in 0..groups.len() {
                let is_due =
                    |group: &mut Group| matches!(group.role, Role::Container(_)) == wants_originals;
                let Some(group) = groups[index].take_if(is_due) else { continue };
                groups[index] = match group.role {
                    Role::Container(_) if holds_only(&group, NO_SUCH_LOG).is_some() => {
                        Some(Group { role: Role::CollectorError, ..group })
                    }
                    Role::Container(_) | Role::ContainerCopy(_) => {
                        self.unless_same_run(group, index, &mut groups, &mut first_held)
                    }
                    _ => self.placed(group, seen),
                };
            }
        }
        groups.into_iter().flatten().map(|group| self.job_for(group)).collect()
    }

    /// Of two copies of one file, the longer takes the place of the first.
    fn unless_same_run(
        &mut self,
        mut group: Group,
        index: usize,
        groups: &mut [Option<Group>],
        first_held: &mut HashMap<(Opening, Origin), (usize, usize)>,
    ) -> Option<Group> {
        let (Role::Container(origin) | Role::ContainerCopy(origin)) = &group.role else {
            return Some(group);
        };
        let is_copy = matches!(group.role, Role::ContainerCopy(_));
        let mut kept = Vec::new();
        for part in group.parts.drain(..) {
            let (pod, file) = (pod_of(origin)?.0.name.clone(), part.label.file_name().to_owned());
            self.known.shapes.insert((pod, file, part.label.size));
            let Some(opening) = opening_of(origin, &part) else {
                kept.push(part);
                continue;
            };
            let runs = self.known.openings.entry(opening.clone()).or_default();
            let twin = runs.iter().find(|&run| is_copy || run == origin).cloned();
            let held = twin.clone().and_then(|twin| first_held.get(&(opening.clone(), twin)));
            // Two files of one log are never copies, however alike they begin.
            if twin.is_none() || held.is_some_and(|&(holder, _)| holder == index) {
                runs.push(origin.clone());
                first_held.insert((opening, origin.clone()), (index, kept.len()));
                kept.push(part);
            } else if let Some(&(holder, position)) = held
                && let Some(first) = groups[holder].as_mut().map(|held| &mut held.parts[position])
                && first.label.size < part.label.size
                && Rotation::of(&first.label.route).age == Age::Current
            {
                *first = part;
            }
        }
        (!kept.is_empty()).then_some(Group { parts: kept, ..group })
    }

    /// Gives a log the pod that its name hints at, or drops it if another file has its lines.
    fn placed(&self, mut group: Group, seen: &Seen) -> Option<Group> {
        let (folder, file) = group.base.rsplit_once('/').unwrap_or(("", &group.base));
        group.role = match group.role {
            Role::JournalExcerpt { .. }
                if self.bases.contains(&format!("{folder}/journal.log")) =>
            {
                return None;
            }
            // must-gather saves the kubelets of the control plane a second time, for fewer hours.
            Role::NodeLog { node: Some(node), .. }
                if file.ends_with("_logs_kubelet")
                    && seen.node(&node).is_some_and(Object::is_control_plane)
                    && folder.rsplit_once("/nodes/").is_some_and(|(root, _)| {
                        self.bases.contains(&format!("{root}/{CONTROL_PLANE_KUBELETS}"))
                    }) =>
            {
                return None;
            }
            Role::CollectorProbe if group.parts[0].content.head(1000).contains("\"error") => {
                Role::CollectorError
            }
            Role::CollectorProbe => Role::Unread(NO_LOG_OR_OBJECT),
            Role::TwoRuns(origin)
                if !group.parts[0].content.head(256).starts_with(two_runs::NOTICE) =>
            {
                Role::Container(origin)
            }
            Role::ContainerOnNode { namespace, container, has_exited } => {
                let node = self.sites.of(&group.base).node;
                let origin =
                    node.and_then(|node| on_node(seen, &node, &namespace, &container, has_exited));
                origin.map_or(Role::NodeLog { node: None, unit: Some(container) }, Role::Container)
            }
            Role::JoinedPod { .. } if holds_only(&group, NO_SUCH_LOG).is_some() => {
                Role::CollectorError
            }
            Role::JoinedPod { .. } if let Some(error) = holds_only(&group, "Error from server") => {
                // Every pod is asked for a previous run, and most never had one.
                if error.contains("previous terminated container") {
                    return None;
                }
                Role::CollectorError
            }
            Role::JoinedPod { joined, run } => match self.known.split(&joined) {
                Some(pod) if run == Run::Current && self.known.pods_with_logs.contains(&pod) => {
                    return None;
                }
                Some(pod) => Role::Container(container(&pod.namespace, &pod.name, "", "", run)),
                None => Role::Other,
            },
            // troubleshoot's `<pod>/<container>.log` and `<pod>.log`, once a copy has made files of the links.
            Role::Other if let Some(stem) = file.strip_suffix(".log") => {
                let parent = folder.rsplit('/').next().unwrap_or_default();
                let (name, run) = split_run(stem);
                let size = group.parts[0].label.size;
                let is_copy =
                    self.known.shapes.contains(&(parent.to_owned(), file.to_owned(), size))
                        || (self.known.pods.contains_key(name)
                            && self
                                .known
                                .shapes
                                .iter()
                                .any(|shape| shape.0 == name && shape.2 == size));
                let of_pod = |pod, name| {
                    let namespace = self.known.only_namespace_of(pod)?;
                    Some(Role::Container(container(namespace, pod, "", name, run)))
                };
                if is_copy {
                    return None;
                }
                of_pod(parent, name).or_else(|| of_pod(name, "")).unwrap_or(Role::Other)
            }
            role => role,
        };
        Some(group)
    }
}

/// The run of the only container of that name on the node.
fn on_node(
    seen: &Seen,
    host: &str,
    namespace: &str,
    name: &str,
    has_exited: bool,
) -> Option<Origin> {
    let node = seen.node(host).map_or(host, |node| &node.id.name);
    let mut owners = seen.of_kind(Kind::Pod).filter_map(|object| {
        let pod = object.pod().filter(|_| object.id.namespace == namespace)?;
        (pod.spec.node_name == node && pod.spec.container(name).is_some()).then_some((object, pod))
    });
    let (object, pod) = owners.next().filter(|_| owners.next().is_none())?;
    let is_running = pod.status.container(name).is_some_and(|it| it.state.running.is_some());
    let run = if has_exited && is_running { Run::Previous } else { Run::Current };
    Some(container(namespace, &object.id.name, "", name, run))
}

/// The text, if the log is no more than a few lines that start so: a failure to fetch it.
fn holds_only(group: &Group, start: &str) -> Option<String> {
    let [member] = &group.parts[..] else { return None };
    let text = (1..=2048).contains(&member.label.size).then(|| member.content.head(2048))?;
    (!text.is_empty() && text.lines().all(|line| line.starts_with(start))).then_some(text)
}

fn pod_of(origin: &Origin) -> Option<(&ObjectRef, &str)> {
    match origin {
        Origin::Container { pod, container, .. } => Some((pod, container)),
        _ => None,
    }
}

/// `None` unless the runtime dated the first line: equal text alone proves nothing.
fn opening_of(origin: &Origin, part: &Member) -> Option<Opening> {
    static DATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?:\{"log":|[0-9-]{10}T[0-9:]{8}\S* )"#).expect("a valid pattern")
    });
    let ((pod, container), head) = (pod_of(origin)?, part.content.head(256));
    let line = head.lines().next().filter(|line| DATED.is_match(line))?;
    Some(Opening { pod: pod.clone(), container: container.to_owned(), line: line.to_owned() })
}
