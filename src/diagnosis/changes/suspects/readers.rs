//! How pods read a ConfigMap or a Secret, and whether they have its latest values.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use crate::{
    diagnosis::{
        changes::{Action, ObjectChange},
        impacts::Impacts,
    },
    model::*,
    timeline::State,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading<'a> {
    /// The kubelet brings its files up to date. Variables are set once, when a container starts.
    pub is_mounted: bool,
    takes_all: bool,
    /// The entries that fill one variable each.
    keys: BTreeSet<&'a str>,
}

impl<'a> Reading<'a> {
    pub fn of_pods(pods: impl IntoIterator<Item = &'a Object>) -> BTreeMap<ObjectRef, Self> {
        let mut readings = BTreeMap::<_, Self>::new();
        for (object, pod) in pods.into_iter().filter_map(|it| Some((it, it.pod()?))) {
            let mounted = pod.spec.mounted_sources().map(|it| (true, it));
            for (is_mounted, (kind, source)) in
                mounted.chain(pod.spec.variable_sources().map(|it| (false, it)))
            {
                let reading = readings.entry(object.id.sibling(kind, &source.name)).or_default();
                reading.is_mounted |= is_mounted;
                reading.takes_all |= source.key.is_empty();
                reading.keys.extend(Some(source.key.as_str()).filter(|it| !it.is_empty()));
            }
        }
        readings
    }

    /// False only if the change is known to be of other entries.
    pub fn may_see(&self, change: &ObjectChange) -> bool {
        self.takes_all
            || changed_keys(change).is_none_or(|keys| keys.iter().any(|it| self.keys.contains(it)))
    }
}

/// The entries that may have changed. `None` if any may have.
pub fn changed_keys(change: &ObjectChange) -> Option<Vec<&str>> {
    match &change.action {
        _ if !change.differences.is_empty() => {
            Some(change.differences.iter().map(|it| &*it.key).collect())
        }
        Action::Edited(edited) if !edited.fields.is_empty() => {
            edited.fields.iter().map(|it| it.strip_prefix("data.")).collect()
        }
        _ => None,
    }
}

/// When the newest of its containers last started.
pub fn started(object: &Object) -> Option<Time> {
    let statuses = object.pod().into_iter().flat_map(|it| it.status.all_containers());
    statuses.filter_map(start_of).max().or(object.meta.creation_timestamp)
}

fn start_of(status: &ContainerStatus) -> Option<Time> {
    let running = status.state.running.as_ref().and_then(|it| it.started_at);
    running.or_else(|| status.last_exit()?.started_at)
}

/// Whether a container that takes variables from the source has been running since before `time`.
pub fn has_stale_variables(object: &Object, source: &ObjectRef, time: Time) -> bool {
    let Some(Pod { spec, status, .. }) = object.pod() else { return false };
    let names_it = |config_map: &Option<Reference>, secret: &Option<Reference>| {
        let own = if source.kind == Kind::Secret { secret } else { config_map };
        own.as_ref().is_some_and(|it| it.name == source.name)
    };
    spec.all_containers().any(|container| {
        let mut singles = container.env.iter().filter_map(|it| it.value_from.as_deref());
        let reads =
            container.env_from.iter().any(|it| names_it(&it.config_map_ref, &it.secret_ref))
                || singles.any(|it| names_it(&it.config_map_key_ref, &it.secret_key_ref));
        let running = status.container(&container.name).and_then(|it| it.state.running.as_ref());
        reads && running.and_then(|it| it.started_at).is_some_and(|started| started < time)
    })
}

/// A workload that reads a source, and its ready pods.
pub struct Reader<'a> {
    pub workload: ObjectRef,
    pub reading: Reading<'a>,
    pods: Vec<&'a Object>,
}

impl Reader<'_> {
    /// Whether it runs on what the source has held since `time`.
    pub fn has_taken_in(&self, time: Time) -> bool {
        self.reading.is_mounted || self.pods.iter().any(|pod| started(pod) > Some(time))
    }
}

/// The same of one pod, which need not read the source at all.
pub fn has_taken_in(pod: &Object, source: &ObjectRef, time: Time) -> bool {
    let reading = Reading::of_pods([pod]).remove(source);
    reading.is_some_and(|it| it.is_mounted || started(pod) > Some(time))
}

type BySource<'a> = HashMap<ObjectRef, Rc<[Reader<'a>]>>;

/// The readers that are not hurt. A namespace is indexed when it is first asked about.
pub struct Index<'a> {
    state: &'a State,
    namespaces: RefCell<HashMap<String, BySource<'a>>>,
}

impl<'a> Index<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state, namespaces: RefCell::default() }
    }

    pub fn of(&self, source: &ObjectRef, impacts: &Impacts) -> Rc<[Reader<'a>]> {
        let mut namespaces = self.namespaces.borrow_mut();
        let index = namespaces
            .entry(source.namespace.clone())
            .or_insert_with(|| self.index(&source.namespace, impacts));
        index.get(source).cloned().unwrap_or_default()
    }

    fn index(&self, namespace: &str, impacts: &Impacts) -> BySource<'a> {
        let mut workloads = BTreeMap::<_, Vec<&Object>>::new();
        let pods = self.state.in_namespace(Kind::Pod, namespace);
        for pod in pods.filter(|it| it.pod_health() == Some(Health::Healthy)) {
            workloads.entry(self.state.workload_of(&pod.id)).or_default().push(pod);
        }
        workloads.retain(|id, _| impacts.on(id).next().is_none());
        let mut index = HashMap::<_, Vec<_>>::new();
        for (workload, pods) in workloads {
            for (source, reading) in Reading::of_pods(pods.iter().copied()) {
                let reader = Reader { workload: workload.clone(), reading, pods: pods.clone() };
                index.entry(source).or_default().push(reader);
            }
        }
        index.into_iter().map(|(source, readers)| (source, readers.into())).collect()
    }
}
