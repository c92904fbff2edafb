//! Gives each node, object and event one identity, however many files hold it.

use std::{collections::BTreeMap, sync::Arc};

use super::seen_events::SeenEvents;
use crate::model::{
    Detail, Kind, LogBlock, Object, ObjectRef, Observation, Origin, Stream, node_of_host,
};

/// What all the files read so far have held, through every archive.
#[derive(Default)]
pub struct Seen {
    /// By kind, name and namespace, so that a name can be looked up without its namespace.
    objects: BTreeMap<(Kind, String, String), Arc<Object>>,
    events: SeenEvents,
}

impl Seen {
    /// The observation under the names that the rest of the bundle uses. `None` if a newer copy
    /// has been reported.
    pub fn admit(&mut self, observation: Observation) -> Option<Observation> {
        Some(match observation {
            Observation::Object { object, at } => {
                Observation::Object { object: self.admit_object(object)?, at }
            }
            Observation::Event(mut event) => {
                if let Some(about) = event.about.as_ref().and_then(|id| self.completed(id)) {
                    let event = Arc::make_mut(&mut event);
                    event.namespace.clone_from(&about.namespace);
                    event.about = Some(about);
                }
                Observation::Event(self.events.admit(event)?)
            }
            Observation::Log(block) => Observation::Log(self.renamed(block)),
            Observation::NodeFact(mut fact) => {
                fact.node = fact.node.map(|host| self.node_name(&host).unwrap_or(host));
                Observation::NodeFact(fact)
            }
            other => other,
        })
    }

    pub fn get(&self, id: &ObjectRef) -> Option<&Object> {
        self.objects.get(&key(id)).map(Arc::as_ref)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.from(kind, "").take_while(move |object| object.id.kind == kind)
    }

    pub fn node(&self, host: &str) -> Option<&Object> {
        self.get(&ObjectRef::node(host)).or_else(|| node_of_host(host, self.of_kind(Kind::Node)))
    }

    /// The object of that name, if only one namespace has one.
    pub fn only(&self, kind: Kind, name: &str) -> Option<&Object> {
        let mut named =
            self.from(kind, name).take_while(|it| it.id.kind == kind && it.id.name == name);
        named.next().filter(|_| named.next().is_none())
    }

    fn from(&self, kind: Kind, name: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.objects.range((kind, name.to_owned(), String::new())..).map(|(_, it)| it.as_ref())
    }

    fn node_name(&self, host: &str) -> Option<String> {
        self.node(host).map(|node| node.id.name.clone())
    }

    /// The same reference with its namespace, which `kubectl get` leaves out.
    fn completed(&self, id: &ObjectRef) -> Option<ObjectRef> {
        let known = id.namespace.is_empty().then(|| self.only(id.kind, &id.name))??;
        (known.id != *id).then(|| known.id.clone())
    }

    fn admit_object(&mut self, mut object: Arc<Object>) -> Option<Arc<Object>> {
        if object.detail == Detail::Row
            && let Some(id) = self.completed(&object.id)
        {
            let row = Arc::make_mut(&mut object);
            row.meta.namespace.clone_from(&id.namespace);
            row.id = id;
        }
        let known = self.objects.entry(key(&object.id)).or_insert_with(|| object.clone());
        if is_older(&object, known) {
            return None;
        }
        if object.detail >= known.detail {
            *known = object.clone();
        }
        Some(object)
    }

    fn renamed(&self, block: LogBlock) -> LogBlock {
        let origin = match &block.stream.origin {
            Origin::Node { node: Some(host), unit } => (self.node_name(host))
                .filter(|name| name != host)
                .map(|name| Origin::Node { node: Some(name), unit: unit.clone() }),
            Origin::Container { pod, pod_uid, container, run } => self.completed(pod).map(|pod| {
                let (pod_uid, container) = (pod_uid.clone(), container.clone());
                Origin::Container { pod, pod_uid, container, run: *run }
            }),
            _ => None,
        };
        let Some(origin) = origin else { return block };
        LogBlock { stream: Arc::new(Stream { origin, file: block.stream.file.clone() }), ..block }
    }
}

fn key(id: &ObjectRef) -> (Kind, String, String) {
    (id.kind, id.name.clone(), id.namespace.clone())
}

/// Whether the two copies themselves show that `copy` was saved first.
fn is_older(copy: &Object, known: &Object) -> bool {
    let (ours, theirs) = (&copy.meta, &known.meta);
    if !ours.uid.is_empty() && !theirs.uid.is_empty() && ours.uid != theirs.uid {
        return ours.creation_timestamp < theirs.creation_timestamp;
    }
    let version = |object: &Object| object.meta.resource_version.parse::<u64>().ok();
    if let Some((ours, theirs)) = version(copy).zip(version(known)).filter(|(a, b)| a != b) {
        return ours < theirs;
    }
    if copy.detail.min(known.detail) == Detail::Whole
        && let Some((ours, theirs)) = copy.last_change().zip(known.last_change())
        && ours != theirs
    {
        return ours < theirs;
    }
    let makes_up_names = known.controller().is_some_and(|owner| {
        [Kind::ReplicaSet, Kind::DaemonSet, Kind::Job].iter().any(|kind| kind.name() == owner.kind)
    });
    let may_be_recreated = !makes_up_names
        && (ours.creation_timestamp.zip(theirs.creation_timestamp)).is_none_or(|(a, b)| a > b);
    !may_be_recreated && progress(copy).zip(progress(known)).is_some_and(|(a, b)| a < b)
}

/// What only ever grows in the life of one pod.
fn progress(object: &Object) -> Option<(bool, u32)> {
    let phase = Some(&object.pod()?.status.phase).filter(|phase| !phase.is_empty())?;
    Some((phase != "Pending", object.pod_columns()?.restarts))
}
