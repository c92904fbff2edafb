//! Every container that has a log, in the order in which they deserve to be read.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use tokio::time::Instant;

use super::{
    container::{Runs, Served},
    read::Signals,
};
use crate::{model::*, source::cluster::LogScope};

/// More replicas than this rarely say anything new, so they wait behind other workloads.
const TELLING_REPLICAS: usize = 20;
const RECENT_RESTART_SECONDS: i64 = 3600;

pub type Id = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    Focused,
    Wanted,
    Troubled,
    System,
    Ordinary,
}

impl Tier {
    pub fn is_urgent(self) -> bool {
        self <= Tier::Troubled
    }
}

/// Lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_surplus: bool,
    /// A healthy workload has a second pod read only after every other has had one.
    is_repeat: bool,
    tier: Tier,
    /// How many of the workload's pods were in the tier before this one.
    replica: usize,
}

/// A read that is under way.
pub struct Job {
    pub signals: Signals,
    pub is_follow: bool,
    pub is_previous: bool,
    /// It is the turn of a container beyond the cap.
    pub is_sample: bool,
    pub run: Arc<Stream>,
}

pub struct Entry {
    pub runs: Runs,
    pub node: Arc<str>,
    pub tier: Tier,
    pub job: Option<Job>,
    /// Its first reads are in, or have failed.
    pub was_tried: bool,
    /// The node or namespace that has kept it from being read, as the source of a `Skipped`.
    pub blocked_by: Option<String>,
    pub is_gone: bool,
    pub last_read: Option<Instant>,
    pub retry_at: Option<Instant>,
    /// Of the reads since the last good one.
    pub failures: u32,
    /// Follows in a row that were given up for their silence.
    pub quiet_spells: u32,
    rank: Option<Rank>,
}

struct Member {
    pod: Arc<Object>,
    rank: Rank,
    containers: Vec<Id>,
}

#[derive(Default)]
pub struct Roster {
    scope: LogScope,
    pods: HashMap<ObjectRef, Member>,
    pub entries: HashMap<Id, Entry>,
    queue: BTreeSet<(Rank, Id)>,
    /// How many in the queue are of an urgent tier.
    pub urgent: usize,
    replicas: HashMap<(ObjectRef, Tier), usize>,
    focus: HashSet<ObjectRef>,
    pub wanted: HashSet<ObjectRef>,
    /// The first list is in, so whatever appears now is new.
    pub is_listed: bool,
    next_id: Id,
}

fn is_system(pod: &Object) -> bool {
    let namespace = pod.id.namespace.as_str();
    let prefixes =
        ["kube-", "openshift-", "calico-", "tigera-", "cilium", "ingress-", "cert-manager"];
    namespace.ends_with("-system")
        || prefixes.iter().any(|prefix| namespace.starts_with(prefix))
        || pod.pod().is_some_and(|pod| pod.spec.priority_class_name.starts_with("system-"))
}

fn is_troubled(pod: &Object) -> bool {
    let is_recent =
        |time: Time| Time::now().duration_since(time).as_secs() < RECENT_RESTART_SECONDS;
    pod.pod_health() <= Some(Health::Unready)
        || pod.pod_columns().and_then(|columns| columns.last_restart).is_some_and(is_recent)
}

fn workload(pod: &Object) -> ObjectRef {
    pod.owner()
        .filter(|owner| owner.kind.is_workload() || !owner.kind.is_built_in())
        .unwrap_or_else(|| pod.id.clone())
}

impl Roster {
    pub fn new(scope: LogScope) -> Self {
        Self { scope, ..Self::default() }
    }

    pub fn in_order(&self) -> impl ExactSizeIterator<Item = Id> {
        self.queue.iter().map(|(_, id)| *id)
    }

    pub fn containers_of(&self, pod: &ObjectRef) -> &[Id] {
        self.pods.get(pod).map_or(&[], |member| &member.containers)
    }

    pub fn wants_history(&self, tier: Tier) -> bool {
        match self.scope {
            LogScope::Triage => tier.is_urgent(),
            LogScope::Matching { .. } => false,
            LogScope::Everything => true,
        }
    }

    fn is_in_scope(&self, pod: &str, container: &str) -> bool {
        let LogScope::Matching { pod: pods, container: containers } = &self.scope else {
            return true;
        };
        pods.as_ref().is_none_or(|pattern| pattern.is_match(pod))
            && containers.as_ref().is_none_or(|pattern| pattern.is_match(container))
    }

    pub fn observe(&mut self, object: Arc<Object>) {
        let Some(pod) = object.pod() else { return };
        let mut containers = self.containers_of(&object.id).to_vec();
        for status in pod.status.all_containers() {
            let served =
                Served::of(status).filter(|_| self.is_in_scope(&object.id.name, &status.name));
            let Some(served) = served else { continue };
            let is_it = |id: &&Id| self.entries[id].runs.container == status.name;
            match containers.iter().find(is_it).and_then(|id| self.entries.get_mut(id)) {
                Some(entry) => entry.observe(served),
                None => {
                    let runs = Runs::new(&object, &status.name, served, self.is_listed);
                    self.next_id += 1;
                    self.entries.insert(self.next_id, Entry::new(runs, &pod.spec.node_name));
                    containers.push(self.next_id);
                }
            }
        }
        if !containers.is_empty() {
            self.place(object, containers);
        }
    }

    /// Returns the pod's containers, which stay among the entries until they are wound up.
    pub fn remove(&mut self, pod: &ObjectRef) -> Vec<Id> {
        let Some(member) = self.pods.remove(pod) else { return Vec::new() };
        self.leave_tier(&member);
        member.containers.iter().for_each(|id| self.requeue(*id, None));
        member.containers
    }

    pub fn set_focus(&mut self, pods: Vec<ObjectRef>) {
        let before = std::mem::replace(&mut self.focus, pods.into_iter().collect());
        let changed: Vec<_> = before.symmetric_difference(&self.focus).cloned().collect();
        changed.iter().for_each(|pod| self.rerank(pod));
    }

    pub fn rerank(&mut self, pod: &ObjectRef) {
        if let Some(member) = self.pods.get(pod) {
            self.place(member.pod.clone(), member.containers.clone());
        }
    }

    fn tier_of(&self, pod: &Object) -> Tier {
        match () {
            _ if self.focus.contains(&pod.id) => Tier::Focused,
            _ if self.wanted.contains(&pod.id) => Tier::Wanted,
            _ if is_troubled(pod) => Tier::Troubled,
            _ if is_system(pod) => Tier::System,
            _ => Tier::Ordinary,
        }
    }

    fn place(&mut self, pod: Arc<Object>, containers: Vec<Id>) {
        let tier = self.tier_of(&pod);
        let rank = match self.pods.remove(&pod.id) {
            Some(member) if member.rank.tier == tier && workload(&member.pod) == workload(&pod) => {
                member.rank
            }
            before => {
                before.inspect(|member| self.leave_tier(member));
                let count = self.replicas.entry((workload(&pod), tier)).or_default();
                let replica = std::mem::replace(count, *count + 1);
                Rank {
                    is_surplus: tier > Tier::Wanted && replica >= TELLING_REPLICAS,
                    is_repeat: !tier.is_urgent() && replica > 0,
                    tier,
                    replica,
                }
            }
        };
        let reads_finished = tier.is_urgent() || !matches!(self.scope, LogScope::Triage);
        for id in &containers {
            let entry = &self.entries[id];
            let is_read = reads_finished || entry.runs.served.current.is_running || entry.was_tried;
            self.requeue(*id, is_read.then_some(rank));
        }
        self.pods.insert(pod.id.clone(), Member { pod, rank, containers });
    }

    fn leave_tier(&mut self, member: &Member) {
        let key = (workload(&member.pod), member.rank.tier);
        match self.replicas.get_mut(&key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.replicas.remove(&key),
        }
    }

    /// Takes out a container that has ended well and been read, to make room for another.
    pub fn retire(&mut self, id: Id) {
        self.requeue(id, None);
    }

    fn requeue(&mut self, id: Id, rank: Option<Rank>) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        if let Some(before) = std::mem::replace(&mut entry.rank, rank) {
            self.queue.remove(&(before, id));
            self.urgent -= usize::from(before.tier.is_urgent());
        }
        if let Some(rank) = rank {
            entry.tier = rank.tier;
            self.queue.insert((rank, id));
            self.urgent += usize::from(rank.tier.is_urgent());
        }
    }
}

impl Entry {
    fn new(runs: Runs, node: &str) -> Self {
        Self {
            runs,
            node: node.into(),
            tier: Tier::Ordinary,
            job: None,
            was_tried: false,
            blocked_by: None,
            is_gone: false,
            last_read: None,
            retry_at: None,
            failures: 0,
            quiet_spells: 0,
            rank: None,
        }
    }

    fn observe(&mut self, served: Served) {
        if served == self.runs.served {
            return;
        }
        let has_ended = served.current != self.runs.served.current;
        if let Some(job) = self.job.as_ref().filter(|job| job.is_follow && has_ended) {
            job.signals.drain.cancel();
        }
        self.runs.observe(served, true);
        (self.last_read, self.retry_at, self.failures) = (None, None, 0);
        if !self.was_tried && self.job.is_none() {
            // A container beyond the caps is never read, and must not pile up runs.
            self.runs.prune();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(namespace: &str, name: &str, owner: &str, ready: bool) -> Arc<Object> {
        let status = json!({ "name": "app", "ready": ready, "state": { "running": {} } });
        let owners = [json!({ "kind": "ReplicaSet", "name": owner })];
        let pod = json!({
            "metadata": { "namespace": namespace, "name": name, "ownerReferences": owners },
            "spec": { "containers": [{ "name": "app" }] },
            "status": { "phase": "Running", "containerStatuses": [status] },
        });
        Arc::new(Object::from_json(Kind::Pod, &pod).unwrap())
    }

    fn order(roster: &Roster) -> Vec<&str> {
        roster.in_order().map(|id| roster.entries[&id].runs.pod.name.as_str()).collect()
    }

    #[test]
    fn the_focus_comes_first_then_trouble_then_the_system() {
        let mut roster = Roster::default();
        roster.observe(pod("shop", "web", "web", true));
        roster.observe(pod("shop", "cart", "cart", true));
        roster.observe(pod("kube-system", "dns", "dns", true));
        roster.observe(pod("shop", "sick", "sick", false));
        roster.set_focus(vec![ObjectRef::pod("shop", "cart")]);
        assert_eq!(order(&roster), ["cart", "sick", "dns", "web"]);
        roster.set_focus(Vec::new());
        roster.observe(pod("shop", "sick", "sick", true));
        roster.remove(&ObjectRef::pod("shop", "web"));
        assert_eq!(order(&roster), ["dns", "cart", "sick"]);
    }

    #[test]
    fn each_healthy_workload_has_one_pod_read_before_any_has_two() {
        let mut roster = Roster::default();
        (0..3).for_each(|n| roster.observe(pod("kube-system", &format!("cni-{n}"), "cni", true)));
        roster.observe(pod("shop", "web", "web", true));
        assert_eq!(order(&roster), ["cni-0", "web", "cni-1", "cni-2"]);
    }

    #[test]
    fn one_broken_workload_does_not_crowd_out_the_rest() {
        let mut roster = Roster::default();
        (0..500).for_each(|n| roster.observe(pod("shop", &format!("web-{n}"), "web", false)));
        roster.observe(pod("shop", "db", "db", false));
        roster.observe(pod("kube-system", "dns", "dns", true));
        let order = order(&roster);
        assert_eq!((order[1], order[TELLING_REPLICAS + 1]), ("db", "dns"));
    }
}
