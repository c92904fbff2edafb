//! Merges what several parts of one text say about the same object.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value as Json;

use crate::{
    model::*,
    parse::{names::is_generated, sink::Sink},
};

const OOM_KILLED: &str = "OOMKilled";

struct Sighting {
    object: Object,
    is_reported: bool,
    /// A later table has other pods of its workload in its place.
    is_replaced: bool,
    /// The line on which a failing pod of this name was last deleted.
    deleted_at: Option<u64>,
}

#[derive(Default)]
pub struct Sightings {
    /// Objects of one name, one for each namespace.
    objects: BTreeMap<(Kind, String), Vec<Sighting>>,
    events: Vec<Event>,
}

impl Sightings {
    pub fn add(&mut self, object: Object) {
        let same_name = self.objects.entry((object.id.kind, object.id.name.clone())).or_default();
        let namespace = &object.id.namespace;
        let exact = same_name.iter().position(|seen| seen.object.id.namespace == *namespace);
        let only = matches!(&same_name[..], [seen] if seen.object.id.namespace.is_empty() || namespace.is_empty());
        let (object, deleted_at) = match exact.or(only.then_some(0)) {
            Some(index) => {
                let earlier = same_name.swap_remove(index);
                (merged(earlier.object, object), earlier.deleted_at)
            }
            None => (object, None),
        };
        same_name.push(Sighting { object, is_reported: false, is_replaced: false, deleted_at });
    }

    pub fn note_deleted(&mut self, pod: &ObjectRef, line: u64) {
        let same_name = self.objects.get_mut(&(pod.kind, pod.name.clone())).into_iter().flatten();
        for seen in same_name.filter(|it| may_share_namespace(&it.object.id, pod)) {
            if seen.object.pod_health().is_some_and(|it| it < Health::Healthy) {
                seen.deleted_at = Some(line);
            }
        }
    }

    /// The line on which a failing pod was deleted, if the one that now has its name works.
    pub fn fixed_at(&self, pod: &ObjectRef) -> Option<u64> {
        let same_name = self.objects.get(&(pod.kind, pod.name.clone()))?;
        let Sighting { object, deleted_at, .. } =
            same_name.iter().find(|it| it.object.id == *pod)?;
        deleted_at.filter(|_| {
            object.pod_health() >= Some(Health::Healthy)
                && object.pod_columns().is_some_and(|row| row.restarts == 0)
        })
    }

    pub fn add_event(&mut self, event: Event) {
        // A description that was cut down to its events may be all that gives the namespace.
        if let Some(about) = event.about.as_ref().filter(|it| !it.namespace.is_empty())
            && let Some(same_name) = self.objects.get_mut(&(about.kind, about.name.clone()))
            && let [seen] = &mut same_name[..]
            && seen.object.id.namespace.is_empty()
            && !seen.is_reported
        {
            seen.object.id.namespace.clone_from(&about.namespace);
            seen.object.meta.namespace.clone_from(&about.namespace);
        }
        self.events.push(event);
    }

    /// `table` has all the pods of its namespaces, and comes after all that was seen so far.
    pub fn note_replaced(&mut self, table: &BTreeSet<ObjectRef>) {
        let names: BTreeSet<_> = table.iter().map(|it| &it.name).collect();
        let workloads: BTreeSet<_> =
            table.iter().filter_map(|it| Some((&it.namespace, stem(&it.name)?))).collect();
        for seen in self.objects.values_mut().flatten().filter(|it| !it.is_replaced) {
            let ObjectRef { kind, namespace, name } = &seen.object.id;
            let has_successor =
                stem(name).is_some_and(|stem| workloads.contains(&(namespace, stem)));
            if *kind == Kind::Pod && has_successor && !names.contains(name) {
                (seen.is_replaced, seen.is_reported) = (true, false);
            }
        }
    }

    /// Fills in a missing namespace, if just one object has that name.
    pub fn complete(&self, id: &mut ObjectRef) {
        if id.namespace.is_empty()
            && let Some([seen]) = self.objects.get(&(id.kind, id.name.clone())).map(Vec::as_slice)
        {
            id.namespace.clone_from(&seen.object.id.namespace);
        }
    }

    /// The name of the workload's pod, if just one has been seen. It goes by how controllers name pods.
    pub fn only_pod_of(&self, workload: &ObjectRef) -> Option<&str> {
        let prefix = format!("{}-", workload.name);
        let parts = if workload.kind == Kind::Deployment { 2 } else { 1 };
        let named = self.objects.range((Kind::Pod, prefix.clone())..);
        let named =
            named.take_while(|((kind, name), _)| *kind == Kind::Pod && name.starts_with(&prefix));
        let mut pods = named.flat_map(|(_, seen)| seen).map(|it| &it.object.id).filter(|pod| {
            may_share_namespace(pod, workload)
                && pod.name[prefix.len()..].split('-').count() == parts
                && is_generated(&pod.name)
        });
        pods.next().filter(|_| pods.next().is_none()).map(|pod| pod.name.as_str())
    }

    /// Reports what is new since the last call.
    pub fn report(&mut self, sink: &mut Sink) {
        for seen in self.objects.values_mut().flatten().filter(|seen| !seen.is_reported) {
            seen.is_reported = true;
            sink.send(Observation::Object { object: Arc::new(seen.object.clone()), at: None });
            if seen.is_replaced {
                sink.send(Observation::Gone { id: seen.object.id.clone(), at: None });
            }
        }
        for mut event in std::mem::take(&mut self.events) {
            if let Some(about) = &mut event.about {
                self.complete(about);
                if event.namespace.is_empty() {
                    event.namespace.clone_from(&about.namespace);
                }
            }
            sink.send(Observation::Event(Arc::new(event)));
        }
    }
}

fn may_share_namespace(one: &ObjectRef, other: &ObjectRef) -> bool {
    one.namespace == other.namespace || one.namespace.is_empty() || other.namespace.is_empty()
}

/// The name of a Deployment, from that of one of its pods.
fn stem(pod: &str) -> Option<&str> {
    let (stem, hash) = pod.rsplit_once('-').filter(|_| is_generated(pod))?.0.rsplit_once('-')?;
    (hash.len() >= 8 && hash.contains(|c: char| c.is_ascii_digit())).then_some(stem)
}

/// The later sighting has the last word on the status; the fuller one on all else.
fn merged(earlier: Object, later: Object) -> Object {
    let kind = later.id.kind;
    let namespace = earlier.id.namespace.clone().max(later.id.namespace.clone());
    let printed = |object: &Object| object.pod().and_then(|pod| pod.printed.clone());
    let knows_status = later.detail > Detail::Row
        && later.pod().is_some_and(|pod| {
            pod.status.container_statuses.iter().any(|status| !status.name.is_empty())
        });
    let row = printed(&later).or(printed(&earlier).filter(|_| !knows_status));
    let was_oom_killed = printed(&earlier).is_some_and(|row| row.status == OOM_KILLED);
    let is_newer_row = later.detail < earlier.detail && later.pod().is_none();
    let newer = is_newer_row.then(|| later.clone());
    let (mut object, other) =
        if later.detail >= earlier.detail { (later, earlier) } else { (earlier, later) };
    if object.detail < Detail::Whole && !matches!(kind, Kind::Endpoints | Kind::EndpointSlice) {
        object = filled(object, &other);
    }
    if let Some(newer) = newer {
        take_status(&mut object, newer);
    }
    if let Body::Pod(pod) = &mut object.body {
        // `get --watch` shows the kill for a moment, and then only the back-off that follows.
        let is_backing_off = row.as_ref().is_some_and(|row| row.status == "CrashLoopBackOff");
        if was_oom_killed && is_backing_off && pod.status.container_statuses.is_empty() {
            let end =
                Terminated { reason: OOM_KILLED.into(), exit_code: 137, ..Terminated::default() };
            let last_state =
                ContainerState { terminated: Some(end.into()), ..ContainerState::default() };
            pod.status
                .container_statuses
                .push(ContainerStatus { last_state, ..ContainerStatus::default() });
        }
        pod.printed = row;
    }
    object.meta.namespace.clone_from(&namespace);
    object.id.namespace = namespace;
    object
}

/// Adds what only the other sighting knows. Counts and flags are left: their absence means zero.
fn filled(object: Object, other: &Object) -> Object {
    fn fill(into: &mut Json, from: Json) {
        let (Json::Object(into), Json::Object(from)) = (into, from) else { return };
        for (key, value) in from {
            match into.get_mut(&key) {
                Some(known) => fill(known, value),
                None if value.is_number() || value.is_boolean() || key == "deletionTimestamp" => {}
                None if value.is_object() => {
                    fill(into.entry(key).or_insert(serde_json::json!({})), value)
                }
                None => drop(into.insert(key, value)),
            }
        }
    }
    let mut json = object.to_json();
    fill(&mut json, other.to_json());
    Object::from_json(object.id.kind, &json)
        .map_or_else(|_| object.clone(), |full| Object { detail: object.detail, ..full })
}

/// Brings a full sighting up to date with a later row.
fn take_status(object: &mut Object, row: Object) {
    match (&mut object.body, row.body) {
        (Body::Workload(full), Body::Workload(row)) if row.spec.replicas.is_some() => {
            full.spec.replicas = row.spec.replicas;
            full.status.ready_replicas = row.status.ready_replicas;
            full.status.available_replicas = row.status.available_replicas;
        }
        (Body::Claim(full), Body::Claim(row)) => full.status.phase = row.status.phase,
        (Body::Volume(full), Body::Volume(row)) => full.status.phase = row.status.phase,
        // While the two agree, the description has the reason and the message.
        (Body::Other(full), Body::Other(row))
            if row.health != ResourceHealth::Unknown
                && row.health.needs_attention() != full.health.needs_attention() =>
        {
            *full = row;
        }
        (Body::Node(full), Body::Node(row)) => {
            full.spec.unschedulable = row.spec.unschedulable;
            for newer in row.status.conditions {
                let known =
                    full.status.conditions.iter_mut().find(|known| known.kind == newer.kind);
                if let Some(known) = known.filter(|known| known.is_true() != newer.is_true()) {
                    *known = newer;
                }
            }
        }
        _ => {}
    }
}
