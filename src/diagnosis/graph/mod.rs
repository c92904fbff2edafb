//! What each object depends on. A diagnosis walks from what is hurt to its causes, so an object's
//! edges are worked out only when they are asked for, and a healthy cluster costs nothing.

mod hosts;
mod selection;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    rc::Rc,
};

use crate::{model::*, timeline::State};
use hosts::Addresses;
pub(super) use hosts::words;
use selection::Selection;

/// How one object depends on another. Of two edges to one object, the earlier here is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edge {
    /// One of its errors gives the address of that Service, or of that workload's pod.
    Calls,
    /// Its settings give that Service's address, or one of its errors has the bare name.
    MayCall,
    /// A Service and a workload behind it.
    Selects,
    /// An Ingress, a webhook or an APIService, and its Service.
    RoutesTo,
    /// A ConfigMap, a Secret or a service account, or what a custom resource refers to.
    Reads,
    /// A claim, its volume, or their storage class.
    Mounts,
    RunsOn,
    /// A webhook or a quota that its new pods must pass.
    AdmittedBy,
    /// A network policy that selects its pods.
    GuardedBy,
    /// A custom resource and what it has made.
    Owns,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Need {
    pub edge: Edge,
    pub object: ObjectRef,
}

/// The object and all that it depends on, without the calls that only logs show.
pub fn dependencies(state: &State, id: &ObjectRef) -> Vec<ObjectRef> {
    Graph::new(state).closure(id)
}

/// A workload stands for its pods.
pub(super) struct Graph<'a> {
    state: &'a State,
    addresses: Addresses<'a>,
    selection: Selection<'a>,
    logged: HashMap<ObjectRef, BTreeMap<ObjectRef, Edge>>,
    owned: OnceCell<HashMap<ObjectRef, BTreeSet<ObjectRef>>>,
    known: RefCell<HashMap<ObjectRef, Rc<[Need]>>>,
}

impl<'a> Graph<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            state,
            addresses: Addresses::new(state),
            selection: Selection::new(state),
            logged: HashMap::new(),
            owned: OnceCell::new(),
            known: RefCell::default(),
        }
    }

    /// Adds the calls that a workload's error lines show.
    pub fn note_errors(&mut self, workload: &ObjectRef, lines: &[Evidence]) {
        let lines = lines.iter().filter(|line| line.place.is_some());
        let needs: Vec<_> = lines.flat_map(|line| self.named_in(&line.text, workload)).collect();
        for Need { edge, object } in needs {
            let calls = self.logged.entry(workload.clone()).or_default();
            calls.entry(object).and_modify(|known| *known = edge.min(*known)).or_insert(edge);
        }
        self.known.get_mut().remove(workload);
    }

    /// The Services and workloads that a text of the caller's names, other than its own.
    pub fn named_in(&self, text: &str, caller: &ObjectRef) -> Vec<Need> {
        let mut named = self.addresses.named_in(text, &caller.namespace);
        named.retain(|it| it.object != *caller && !self.behind(&it.object).contains(caller));
        named
    }

    /// The workloads that a server's line gives as its client.
    pub fn clients_in(&self, text: &str) -> Vec<ObjectRef> {
        self.addresses.clients_in(text)
    }

    /// The workloads behind a Service. Nothing else has any.
    pub fn behind(&self, service: &ObjectRef) -> Vec<ObjectRef> {
        match service.kind {
            Kind::Service => self.needs(service).iter().map(|it| it.object.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// All that a call to this object reaches: the workloads behind it, and then itself.
    pub fn reached_by_call(&self, id: &ObjectRef) -> Vec<ObjectRef> {
        self.behind(id).into_iter().chain([id.clone()]).collect()
    }

    /// The Services and workloads that it calls, or may call.
    pub fn callees(&self, id: &ObjectRef) -> Vec<ObjectRef> {
        let needs = self.needs(id);
        let calls = needs.iter().filter(|it| matches!(it.edge, Edge::Calls | Edge::MayCall));
        calls.map(|it| it.object.clone()).collect()
    }

    /// What it depends on directly. Those objects need not exist.
    pub fn needs(&self, id: &ObjectRef) -> Rc<[Need]> {
        if let Some(known) = self.known.borrow().get(id) {
            return known.clone();
        }
        let mut needs = self.work_out(id);
        needs.sort_by(|one, two| (&one.object, one.edge).cmp(&(&two.object, two.edge)));
        needs.dedup_by(|later, earlier| later.object == earlier.object);
        needs.retain(|it| it.object != *id && !it.object.name.is_empty());
        self.known.borrow_mut().entry(id.clone()).or_insert(needs.into()).clone()
    }

    /// The object and all that it depends on, the nearest first.
    pub fn closure(&self, id: &ObjectRef) -> Vec<ObjectRef> {
        let (mut found, mut seen) = (Vec::new(), HashSet::from([id.clone()]));
        let mut queue = VecDeque::from([id.clone()]);
        while let Some(next) = queue.pop_front() {
            let needs = self.needs(&next);
            queue.extend(
                needs.iter().map(|it| it.object.clone()).filter(|it| seen.insert(it.clone())),
            );
            found.push(next);
        }
        found
    }

    fn work_out(&self, id: &ObjectRef) -> Vec<Need> {
        let mut needs = Vec::new();
        let mut add = |edge, object| needs.push(Need { edge, object });
        let object = self.state.get(id);
        if let Some(service) = object.and_then(|it| it.service()) {
            let behind = self.selection.workloads(&id.namespace, &service.spec.selector);
            behind.into_iter().for_each(|it| add(Edge::Selects, it));
        } else if let Some(Ingress { spec, .. }) = object.and_then(|it| it.ingress()) {
            let paths = spec.rules.iter().flat_map(|rule| &rule.http.paths);
            let backends = paths.map(|path| &path.backend).chain(&spec.default_backend);
            for service in backends.filter_map(|it| it.service.as_ref()) {
                add(Edge::RoutesTo, id.sibling(Kind::Service, &service.name));
            }
            spec.tls
                .iter()
                .for_each(|it| add(Edge::Reads, id.sibling(Kind::Secret, &it.secret_name)));
        } else if let Some(Claim { spec, .. }) = object.and_then(|it| it.claim()) {
            add(Edge::Mounts, id.sibling(Kind::PersistentVolume, &spec.volume_name));
            let class = spec.storage_class_name.as_deref().unwrap_or_default();
            add(Edge::Mounts, id.sibling(Kind::StorageClass, class));
        } else if let Some(configuration) = object.and_then(|it| it.webhooks()) {
            let services = configuration.webhooks.iter().flat_map(|it| &it.client_config.service);
            services.for_each(|it| add(Edge::RoutesTo, it.id()));
        } else if let Some(api) = object.and_then(|it| it.api_service()) {
            api.spec.service.iter().for_each(|it| add(Edge::RoutesTo, it.id()));
        } else if id.kind == Kind::Pod || id.kind.is_workload() || !id.kind.is_built_in() {
            self.of_workload(id, &mut add);
        }
        if !id.kind.is_built_in() {
            object.into_iter().flat_map(|it| it.uses()).for_each(|it| add(Edge::Reads, it.clone()));
            self.owned().get(id).into_iter().flatten().for_each(|it| add(Edge::Owns, it.clone()));
        }
        needs
    }

    fn of_workload(&self, id: &ObjectRef, add: &mut impl FnMut(Edge, ObjectRef)) {
        let own = self.state.get(id).map(|it| &**it);
        let pods: Vec<&Object> = match id.kind {
            Kind::Pod => own.into_iter().collect(),
            _ => self.state.pods_of(id).map(|it| &**it).collect(),
        };
        let mut owners = HashSet::new();
        let template = own.and_then(|it| it.workload()).map(|it| &it.spec.template);
        let mut kinds: Vec<_> =
            template.map(|it| (&*it.metadata.labels, &it.spec)).into_iter().collect();
        for (object, pod) in pods.iter().filter_map(|it| Some((it, it.pod()?))) {
            add(Edge::RunsOn, ObjectRef::node(&pod.spec.node_name));
            for claim in pod.spec.volumes.iter().flat_map(|it| &it.persistent_volume_claim) {
                add(Edge::Mounts, id.sibling(Kind::PersistentVolumeClaim, &claim.claim_name));
            }
            if owners.insert(object.controller().map(|it| &it.name)) {
                kinds.push((&object.meta.labels, &pod.spec));
            }
        }
        for (labels, spec) in kinds {
            self.of_spec(id, spec, add);
            self.selection.guards(&id.namespace, labels, add);
        }
        self.logged.get(id).into_iter().flatten().for_each(|(it, &edge)| add(edge, it.clone()));
    }

    fn of_spec(&self, id: &ObjectRef, spec: &PodSpec, add: &mut impl FnMut(Edge, ObjectRef)) {
        add(Edge::Reads, id.sibling(Kind::ServiceAccount, &spec.service_account_name));
        let mut settings: Vec<&str> = Vec::new();
        for (kind, reference) in spec.configuration() {
            let source = id.sibling(kind, &reference.name);
            let data = self.state.get(&source).and_then(|it| it.config_map());
            let entries = data.into_iter().flat_map(|it| &it.data);
            let read =
                entries.filter(|(key, _)| reference.key.is_empty() || **key == reference.key);
            settings.extend(read.map(|(_, value)| value.as_str()));
            add(Edge::Reads, source);
        }
        for container in spec.all_containers() {
            settings.extend(container.env.iter().map(|it| it.value.as_str()));
            settings.extend(container.command.iter().chain(&container.args).map(String::as_str));
        }
        for setting in settings {
            // In a file or a script, a Service's bare name is as likely to be a word.
            let is_address = |it: &Need| it.edge == Edge::Calls || it.object.name == setting;
            let named = self.named_in(setting, id).into_iter().filter(is_address);
            named.for_each(|it| add(Edge::MayCall, it.object));
        }
    }

    fn owned(&self) -> &HashMap<ObjectRef, BTreeSet<ObjectRef>> {
        self.owned.get_or_init(|| {
            let mut owned = HashMap::<_, BTreeSet<_>>::new();
            for object in self.state.objects() {
                if let Some(owner) = self.state.owner(object).filter(|it| !it.kind.is_built_in()) {
                    owned.entry(owner).or_default().insert(self.state.workload_of(&object.id));
                }
            }
            owned
        })
    }
}
