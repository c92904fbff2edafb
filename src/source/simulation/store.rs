//! The simulated API server's objects and events.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use serde_json::{Value as Json, json};

use crate::model::*;

const MOST_REPLICAS: u32 = 50;

#[derive(Default)]
pub(super) struct Store {
    objects: BTreeMap<ObjectRef, Json>,
    events: BTreeMap<(ObjectRef, String, String), Event>,
    changed: BTreeSet<ObjectRef>,
    /// Grows with every write.
    pub revision: u64,
    pub outbox: Vec<Observation>,
}

pub(super) fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

pub(super) fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The API's times are whole seconds.
pub(super) fn stamp(time: Time) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub(super) fn hash(seed: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish()
}

/// A suffix for a name, from the letters that Kubernetes uses.
pub(super) fn suffix(seed: impl Hash, length: u32) -> String {
    const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let (number, base) = (hash(seed), LETTERS.len() as u64);
    (0..length).map(|place| LETTERS[(number / base.pow(place) % base) as usize] as char).collect()
}

/// Whether the labels have every pair of the selector.
pub(super) fn selects(selector: &Json, labels: &Json) -> bool {
    selector.as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
}

pub(super) fn is_ready(object: &Json) -> bool {
    let conditions = items(&object["status"]["conditions"]);
    conditions.iter().any(|it| it["type"] == "Ready" && it["status"] == "True")
}

/// Refuses what the controllers could not work with.
pub(super) fn validate(id: &ObjectRef, manifest: &Json) -> Result<(), String> {
    let invalid = |why: &str| format!("{id} is invalid: {why}");
    let object = Object::from_json(id.kind, manifest).map_err(|it| invalid(&it.to_string()))?;
    let is_table = |pointer| manifest.pointer(pointer).is_none_or(Json::is_object);
    let tables = ["", "/metadata", "/spec", "/status", "/spec/template", "/spec/template/metadata"];
    if !tables.into_iter().all(is_table) || object.id.name != id.name {
        return Err(invalid("its name or shape has changed"));
    }
    let workload = object.workload().map(|workload| &workload.spec);
    let spec = workload.map(|it| &it.template.spec).or(object.pod().map(|pod| &pod.spec));
    let Some(spec) = spec else { return Ok(()) };
    let [container] = &spec.containers[..] else {
        return Err(invalid("a simulated pod has exactly one container"));
    };
    if workload.is_some_and(|it| it.replicas > Some(MOST_REPLICAS)) {
        return Err(invalid(&format!("the simulation runs at most {MOST_REPLICAS} replicas")));
    }
    let Resources { requests, limits } = &container.resources;
    let number = |quantity: &Scalar| amount(&quantity.to_string());
    for (name, request) in requests {
        if let Some(limit) = limits.get(name).filter(|limit| number(limit) < number(request)) {
            return Err(invalid(&format!(
                "resources.requests: Invalid value: \"{request}\": must be less than or equal to {name} limit of {limit}"
            )));
        }
    }
    Ok(())
}

impl Store {
    pub fn get(&self, id: &ObjectRef) -> Option<&Json> {
        self.objects.get(id)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&ObjectRef, &Json)> {
        self.objects
            .range(ObjectRef::new(kind, "", "")..)
            .take_while(move |(id, _)| id.kind == kind)
    }

    pub fn ids(&self, kind: Kind) -> Vec<ObjectRef> {
        self.of_kind(kind).map(|(id, _)| id.clone()).collect()
    }

    pub fn owned<'a>(
        &'a self,
        kind: Kind,
        owner: &'a ObjectRef,
    ) -> impl Iterator<Item = (&'a ObjectRef, &'a Json)> {
        self.of_kind(kind).filter(move |(id, object)| {
            let reference = &object["metadata"]["ownerReferences"][0];
            id.namespace == owner.namespace
                && reference["name"] == owner.name
                && reference["kind"] == owner.kind.name()
        })
    }

    /// The manifest as the server would store it.
    pub fn admitted(&self, id: &ObjectRef, mut manifest: Json, now: Time) -> Json {
        let digits =
            format!("{:016x}{:016x}", hash((id, self.revision)), hash((self.revision, id)));
        let uid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]).join("-");
        if let Some(version) = id.kind.api_version() {
            manifest["apiVersion"] = version.into();
        }
        manifest["kind"] = id.kind.name().into();
        let meta = &mut manifest["metadata"];
        (meta["name"], meta["uid"]) = (id.name.clone().into(), uid.into());
        (meta["creationTimestamp"], meta["generation"]) = (stamp(now).into(), 1.into());
        if id.kind.is_namespaced() {
            meta["namespace"] = id.namespace.clone().into();
        }
        manifest
    }

    pub fn create(&mut self, id: &ObjectRef, manifest: Json, owner: Option<&ObjectRef>, now: Time) {
        let mut object = self.admitted(id, manifest, now);
        if let Some((owner, whole)) = owner.and_then(|owner| Some((owner, self.get(owner)?))) {
            object["metadata"]["ownerReferences"] = json!([{
                "apiVersion": whole["apiVersion"], "kind": owner.kind.name(),
                "name": owner.name, "uid": whole["metadata"]["uid"], "controller": true,
            }]);
        }
        self.put(id, object);
    }

    pub fn put(&mut self, id: &ObjectRef, mut object: Json) {
        if let Some(before) = self.get(id) {
            if *before == object {
                return;
            }
            let generation = before["metadata"]["generation"].as_i64().unwrap_or_default();
            let step = i64::from(before["spec"] != object["spec"]);
            object["metadata"]["generation"] = (generation + step).into();
        }
        self.revision += 1;
        object["metadata"]["resourceVersion"] = self.revision.to_string().into();
        self.objects.insert(id.clone(), object);
        self.changed.insert(id.clone());
    }

    /// Puts a value at a JSON pointer, making the tables on the way.
    pub fn set(&mut self, id: &ObjectRef, pointer: &str, value: Json) {
        let object = self.get(id).filter(|object| object.pointer(pointer) != Some(&value));
        let Some(mut object) = object.cloned() else { return };
        let pointer = json_patch::jsonptr::Pointer::parse(pointer);
        if pointer.is_ok_and(|pointer| pointer.assign(&mut object, value).is_ok()) {
            self.put(id, object);
        }
    }

    /// What it owns goes with it.
    pub fn remove(&mut self, id: &ObjectRef) {
        if self.objects.remove(id).is_none() {
            return;
        }
        self.revision += 1;
        self.changed.insert(id.clone());
        let kinds = [Kind::ReplicaSet, Kind::Pod, Kind::EndpointSlice].into_iter();
        let owned: Vec<_> =
            kinds.flat_map(|kind| self.owned(kind, id)).map(|(id, _)| id.clone()).collect();
        owned.iter().for_each(|id| self.remove(id));
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.values()
    }

    pub fn forget_events(&mut self) {
        self.events.clear();
        self.outbox.retain(|observation| !matches!(observation, Observation::Event(_)));
    }

    /// Records an event, or counts it once more.
    pub fn record(&mut self, about: &ObjectRef, what: Event, now: Time) {
        let key = (about.clone(), what.reason.clone(), what.message.clone());
        let fresh = Event {
            key: format!("{:016x}", hash(&key)),
            about: Some(about.clone()),
            about_text: about.kind_and_name(),
            namespace: if about.kind.is_namespaced() { &about.namespace } else { "default" }.into(),
            first: Some(now),
            ..what
        };
        let event = self.events.entry(key).or_insert(fresh);
        (event.count, event.last) = (event.count + 1, Some(now));
        let event = Observation::Event(Arc::new(event.clone()));
        self.outbox.push(event);
    }

    pub fn observation(&self, id: &ObjectRef, now: Time) -> Observation {
        match self.get(id).and_then(|json| Object::from_json(id.kind, json).ok()) {
            Some(object) => Observation::Object { object: Arc::new(object), at: Some(now) },
            None => Observation::Gone { id: id.clone(), at: Some(now) },
        }
    }

    pub fn report_changes(&mut self, now: Time) {
        let changed = std::mem::take(&mut self.changed);
        // Owners come before their pods, so that no pod is ever seen without its workload.
        let observations: Vec<_> =
            changed.iter().rev().map(|id| self.observation(id, now)).collect();
        self.outbox.extend(observations);
    }
}

pub(super) fn normal(reporter: &str, reason: &str, message: String) -> Event {
    Event { reporter: reporter.into(), reason: reason.into(), message, ..Event::default() }
}

pub(super) fn warning(reporter: &str, reason: &str, message: String) -> Event {
    Event { warning: true, ..normal(reporter, reason, message) }
}

/// A list of conditions, in which one that keeps its status keeps its time.
pub(super) fn with_times(mut conditions: Vec<Json>, before: &Json, now: Time) -> Json {
    for condition in &mut conditions {
        let earlier = items(&before["status"]["conditions"])
            .iter()
            .find(|it| it["type"] == condition["type"] && it["status"] == condition["status"]);
        condition["lastTransitionTime"] =
            earlier.map_or_else(|| stamp(now).into(), |it| it["lastTransitionTime"].clone());
    }
    conditions.into()
}

pub(super) fn truth(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}
