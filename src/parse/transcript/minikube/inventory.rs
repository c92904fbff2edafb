//! The containers and pods that `minikube logs` lists in its tables.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    model::{Body, Detail, Kind, Meta, Object, Origin, Pod, PodColumns, Run},
    parse::{
        log::container,
        names::{is_label, is_name, split_word},
        time::{Clock, is_age},
    },
};

const STATIC_PODS: &[&str] =
    &["etcd", "kube-addon-manager", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/// A row of `crictl ps -a` or `docker ps -a`.
struct Container {
    id: String,
    name: String,
    attempt: u32,
    is_running: bool,
    /// As kubectl writes an age.
    age: String,
    /// These two are empty where crictl is too old to print them.
    pod: String,
    namespace: String,
}

/// A row under `Non-terminated Pods` in a node's description.
struct Placed {
    namespace: String,
    name: String,
    node: String,
    age: String,
}

#[derive(Default)]
pub struct Inventory {
    containers: Vec<Container>,
    placed: Vec<Placed>,
    nodes: Vec<String>,
    is_in_pod_table: bool,
    has_news: bool,
}

pub fn is_id(word: &str) -> bool {
    word.len() >= 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Container {
    fn parse(row: &str) -> Option<Self> {
        let words: Vec<_> = row.split_whitespace().collect();
        let id = words.first().filter(|word| is_id(word))?;
        let ago = words.iter().position(|word| *word == "ago")?;
        let (before, after) = (&words[..ago], &words[ago + 1..]);
        let of_docker =
            after.last()?.strip_prefix("k8s_").map(|it| it.split('_').collect::<Vec<_>>());
        let (name, attempt, pod, namespace) = match (of_docker.as_deref(), after) {
            (Some(&[name, pod, namespace, _, attempt]), _) => (name, attempt, pod, namespace),
            (None, &[_, name, attempt, _, ref rest @ ..]) => {
                let cell = |index| rest.get(index).copied().filter(|it| *it != "unknown");
                (name, attempt, cell(0).unwrap_or_default(), cell(1).unwrap_or_default())
            }
            _ => return None,
        };
        // Docker's name for a pod's sandbox, `POD`, is no label.
        is_label(name).then_some(Self {
            id: (*id).into(),
            name: name.into(),
            attempt: attempt.parse().ok()?,
            is_running: matches!(*after.first()?, "Running" | "Up"),
            age: age(before).unwrap_or_default(),
            pod: pod.into(),
            namespace: namespace.into(),
        })
    }
}

/// `4m` for words that end in `4 minutes`, and `1h` for `About an hour`.
fn age(words: &[&str]) -> Option<String> {
    let [.., count, unit] = words else { return None };
    let (times, unit) = match unit.trim_end_matches('s') {
        "second" => (1, 's'),
        "minute" => (1, 'm'),
        "hour" => (1, 'h'),
        "day" => (1, 'd'),
        "week" => (7, 'd'),
        "month" => (30, 'd'),
        "year" => (1, 'y'),
        _ => return None,
    };
    Some(format!("{}{unit}", u32::from(count.parse::<u16>().unwrap_or(1)) * times))
}

/// Where minikube puts the containers whose logs it prints.
fn usual_namespace(name: &str) -> Option<&'static str> {
    match name {
        "kubernetes-dashboard" => Some("kubernetes-dashboard"),
        "gcp-auth" => Some("gcp-auth"),
        "controller_ingress" => Some("ingress-nginx"),
        "coredns" | "kindnet" | "kindnet-cni" | "kube-proxy" | "storage-provisioner" => {
            Some("kube-system")
        }
        _ => STATIC_PODS.contains(&name).then_some("kube-system"),
    }
}

impl Inventory {
    pub fn note_container(&mut self, row: &str) {
        self.containers.extend(Container::parse(row));
        self.has_news = true;
    }

    pub fn note_description(&mut self, line: &str) {
        match split_word(line) {
            ("Name:", name) => self.nodes.push(name.trim().into()),
            ("Non-terminated", _) => self.is_in_pod_table = true,
            ("Allocated" | "Events:", _) => self.is_in_pod_table = false,
            (namespace, rest) if self.is_in_pod_table && is_label(namespace) => {
                let age = rest.split_whitespace().next_back().filter(|it| is_age(it));
                let name = Some(split_word(rest).0).filter(|name| is_name(name));
                self.placed.extend(name.map(|name| Placed {
                    namespace: namespace.into(),
                    name: name.into(),
                    node: self.nodes.last().cloned().unwrap_or_default(),
                    age: age.unwrap_or_default().into(),
                }));
                self.has_news = true;
            }
            _ => {}
        }
    }

    /// The node that the logs are of. All nodes are described, but only one is asked for its logs.
    pub fn node(&self) -> Option<String> {
        let of_container = |it: &Container| Some(self.placed_as(it)?.node.clone());
        let of_static_pod = |it: &Container| {
            let node = it.pod.strip_prefix(&it.name)?.strip_prefix('-')?;
            STATIC_PODS.contains(&it.name.as_str()).then(|| node.to_owned())
        };
        let by_container =
            self.containers.iter().find_map(|it| of_container(it).or_else(|| of_static_pod(it)));
        by_container.or_else(|| only(self.nodes.iter()).cloned())
    }

    fn placed_as(&self, container: &Container) -> Option<&Placed> {
        let Container { pod, namespace, .. } = container;
        let fits =
            |it: &&Placed| it.name == *pod && (namespace.is_empty() || it.namespace == *namespace);
        only(self.placed.iter().filter(fits))
    }

    fn namespace_of<'a>(&'a self, container: &'a Container) -> Option<&'a str> {
        let stated = Some(container.namespace.as_str()).filter(|it| !it.is_empty());
        stated
            .or_else(|| Some(&self.placed_as(container)?.namespace))
            .or_else(|| usual_namespace(&container.name))
    }

    /// Whose log is under the heading `NAME [ID]`. Without a pod to go by, the pod has that name too.
    pub fn origin(&self, name: &str, id: &str) -> Origin {
        let row = self.containers.iter().find(|it| match id {
            "" => it.name == name,
            id => it.id.starts_with(id) || id.starts_with(&it.id),
        });
        let namespace = row.and_then(|it| self.namespace_of(it)).or(usual_namespace(name));
        let name = row.map_or(name.split('_').next().unwrap_or(name), |it| &it.name);
        let is_its_pod = |it: &&Placed| {
            Some(it.namespace.as_str()) == namespace
                && it.name.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('-'))
        };
        let pod = row.map(|it| &it.pod).filter(|pod| !pod.is_empty());
        let pod = pod.or_else(|| Some(&only(self.placed.iter().filter(is_its_pod))?.name));
        let run = row.map_or(Run::Current, |it| Run::Numbered(it.attempt));
        container(namespace.unwrap_or_default(), pod.map_or(name, String::as_str), name, run)
    }

    /// The tables don't tell readiness or exit codes, so a container that runs counts as ready.
    pub fn take_pods(&mut self, clock: &Clock) -> Vec<Object> {
        let mut by_pod = BTreeMap::<(&str, &str), Vec<&Container>>::new();
        if !std::mem::take(&mut self.has_news) {
            return Vec::new();
        }
        for container in self.containers.iter().filter(|it| !it.pod.is_empty()) {
            let namespace = self.namespace_of(container).unwrap_or_default();
            by_pod.entry((namespace, &container.pod)).or_default().push(container);
        }
        let node = self.node().unwrap_or_default();
        if !by_pod.is_empty() {
            for placed in self.placed.iter().filter(|it| it.node == node) {
                by_pod.entry((&placed.namespace, &placed.name)).or_default();
            }
        }
        let pod = |((namespace, name), containers): ((&str, &str), Vec<&Container>)| {
            let placed = self.placed.iter().find(|it| it.namespace == namespace && it.name == name);
            let printed = columns(&containers, clock);
            // It has ended or been deleted, and the runtime still keeps its containers.
            (printed.ready > 0 || placed.is_some()).then_some(())?;
            let mut pod = Pod { printed: Some(printed), ..Pod::default() };
            pod.spec.node_name.clone_from(&node);
            pod.status.phase = if containers.is_empty() { "Pending" } else { "Running" }.into();
            let meta = Meta {
                name: name.into(),
                namespace: namespace.into(),
                creation_timestamp: placed.and_then(|it| clock.ago(&it.age)),
                ..Meta::default()
            };
            Some(Object::new(Kind::Pod, meta, Body::Pod(pod.into()), Detail::Row))
        };
        by_pod.into_iter().filter_map(pod).collect()
    }
}

fn columns(containers: &[&Container], clock: &Clock) -> PodColumns {
    let names: BTreeSet<_> = containers.iter().map(|it| &it.name).collect();
    let latest_run =
        |name| containers.iter().filter(|it| it.name == name).max_by_key(|it| it.attempt);
    let latest: Vec<_> = names.into_iter().filter_map(|name| latest_run(name.as_str())).collect();
    // Beside one that runs, one that has exited is taken for an init container.
    let running: Vec<_> = latest.iter().filter(|it| it.is_running).copied().collect();
    let counted = if running.is_empty() { &latest } else { &running };
    let restarted = counted.iter().filter(|it| it.attempt > 0);
    let status = match () {
        _ if latest.is_empty() => "Pending",
        _ if running.is_empty() => "NotReady",
        _ => "Running",
    };
    PodColumns {
        ready: running.len() as u32,
        containers: counted.len().max(1) as u32,
        status: status.into(),
        restarts: counted.iter().fold(0, |sum, it| it.attempt.saturating_add(sum)),
        last_restart: restarted.filter_map(|it| clock.ago(&it.age)).max(),
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
