//! Everything known at one moment, except log lines. A clone shares its memory with the original.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use jiff::SignedDuration;

use super::edits::Edits;
use crate::model::*;

/// Past this, the oldest tenth is forgotten, so that churn can't grow a live console.
const MOST_DEPARTED: usize = 1_000;
/// The API server drops an event after an hour, unless it is set up otherwise.
pub const EVENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Default)]
pub struct State {
    objects: OrdMap<ObjectRef, Arc<Object>>,
    departed: OrdMap<(ObjectRef, String), Departed>,
    absent: OrdSet<ObjectRef>,
    listed: OrdSet<Listing>,
    events: OrdMap<String, Arc<Event>>,
    facts: OrdMap<String, NodeFact>,
    answers: OrdMap<Access, Answer>,
    edits: Edits,
    pod_count: usize,
}

/// A pod as it last was before it was deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct Departed {
    pub object: Arc<Object>,
    pub at: Option<Time>,
}

#[derive(Default)]
pub struct Forgotten {
    pub pods: Vec<Departed>,
    /// The time of the latest warning that had to go, if it was not yet an hour old.
    pub warning: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    pub allowed: bool,
    pub at: Time,
}

impl State {
    pub fn apply(&mut self, observation: &Observation) {
        match observation {
            Observation::Object { object, at } => {
                self.absent.remove(&object.id);
                let object = &super::detail::fuller(self.get(&object.id), object);
                let replaced = self.objects.insert(object.id.clone(), object.clone());
                self.pod_count += usize::from(object.id.kind == Kind::Pod && replaced.is_none());
                if let Some((before, at)) = replaced.as_ref().zip(*at) {
                    self.edits.note(before, Some(object), at);
                }
                let is_another =
                    |old: &Arc<Object>| ![&object.meta.uid, ""].contains(&old.meta.uid.as_str());
                // Of two saved copies the older may never be read, so it leaves no trace if it is.
                let is_successor = at.is_some() && !object.meta.uid.is_empty();
                self.depart(replaced.filter(is_another).filter(|_| is_successor), *at);
            }
            Observation::Gone { id, at } => {
                let removed = self.objects.remove(id);
                self.pod_count -= usize::from(id.kind == Kind::Pod && removed.is_some());
                if let Some((before, at)) = removed.as_ref().zip(*at) {
                    self.edits.note(before, None, at);
                }
                self.depart(removed, *at);
                if !self.is_listed(id.kind, &id.namespace) {
                    self.absent.insert(id.clone());
                }
            }
            Observation::Listed(listing) => drop(self.listed.insert(listing.clone())),
            Observation::Event(event) => drop(self.events.insert(event.key.clone(), event.clone())),
            Observation::NodeFact(fact) => drop(self.facts.insert(fact.key(), (**fact).clone())),
            Observation::Access { access, allowed, at } => {
                self.answers.insert(access.clone(), Answer { allowed: *allowed, at: *at });
            }
            _ => {}
        }
    }

    fn depart(&mut self, object: Option<Arc<Object>>, at: Option<Time>) {
        if let Some(object) = object.filter(|object| object.id.kind == Kind::Pod) {
            self.departed
                .insert((object.id.clone(), object.meta.uid.clone()), Departed { object, at });
        }
    }

    /// Bounds what a live source can pile up. Warnings of the last hour are the last events to go.
    pub fn forget_oldest(&mut self, most_events: usize) -> Forgotten {
        let pods = evict(&mut self.departed, MOST_DEPARTED, |departed| departed.at);
        if self.events.len() <= most_events {
            return Forgotten { pods, warning: None };
        }
        let newest = self.events().filter_map(|event| event.last).max();
        let hour_ago = newest.and_then(|time| time.checked_sub(EVENT_LIFETIME).ok());
        let is_needed = |event: &Event| event.warning && event.last > hour_ago;
        let events = evict(&mut self.events, most_events, |event| (is_needed(event), event.last));
        let needed = events.iter().filter(|event| is_needed(event));
        Forgotten { pods, warning: needed.filter_map(|event| event.last).max() }
    }

    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    pub fn get(&self, id: &ObjectRef) -> Option<&Arc<Object>> {
        self.objects.get(id)
    }

    /// Sorted by kind, namespace and name. The built-in kinds come first.
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values()
    }

    pub fn pod_count(&self) -> usize {
        self.pod_count
    }

    /// Sorted by namespace and name.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Arc<Object>> {
        self.from(ObjectRef::new(kind, "", "")).take_while(move |object| object.id.kind == kind)
    }

    pub fn in_namespace<'a>(
        &'a self,
        kind: Kind,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        self.named_like(ObjectRef::new(kind, namespace, ""))
    }

    /// The objects of that kind and namespace whose names start with that name.
    pub fn named_like(&self, prefix: ObjectRef) -> impl Iterator<Item = &Arc<Object>> {
        self.from(prefix.clone()).take_while(move |object| {
            let id = &object.id;
            id.kind == prefix.kind
                && id.namespace == prefix.namespace
                && id.name.starts_with(&prefix.name)
        })
    }

    fn from(&self, start: ObjectRef) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.range(start..).map(|(_, object)| object)
    }

    pub fn has_listing(&self, listing: &Listing) -> bool {
        self.listed.contains(listing)
    }

    /// Whether every object of the kind in that namespace is known.
    pub fn is_listed(&self, kind: Kind, namespace: &str) -> bool {
        let has = |namespace| self.has_listing(&Listing { kind, namespace });
        has(None) || has(Some(namespace.to_owned()))
    }

    /// Whether the object is known not to exist, as opposed to not having been seen.
    pub fn is_absent(&self, id: &ObjectRef) -> bool {
        let is_placed = !id.kind.is_namespaced() || !id.namespace.is_empty();
        self.get(id).is_none()
            && (self.absent.contains(id) || (is_placed && self.is_listed(id.kind, &id.namespace)))
    }

    pub fn edits(&self) -> &Edits {
        &self.edits
    }

    pub fn departed(&self) -> impl Iterator<Item = &Departed> {
        self.departed.values()
    }

    /// An object as it is, or a deleted pod as it last was.
    pub fn last_known(&self, id: &ObjectRef) -> Option<&Arc<Object>> {
        self.get(id).or_else(|| {
            let namesakes = self
                .departed
                .range((id.clone(), String::new())..)
                .take_while(|((other, _), _)| other == id);
            namesakes
                .map(|(_, departed)| departed)
                .max_by_key(|departed| departed.at)
                .map(|departed| &departed.object)
        })
    }

    /// The deleted pod that had this name and UID.
    pub fn departed_pod(&self, id: &ObjectRef, uid: &str) -> Option<&Departed> {
        self.departed.get(&(id.clone(), uid.to_owned()))
    }

    pub fn events(&self) -> impl ExactSizeIterator<Item = &Arc<Event>> {
        self.events.values()
    }

    pub(super) fn has_event(&self, key: &str) -> bool {
        self.events.contains_key(key)
    }

    pub fn facts(&self) -> impl Iterator<Item = &NodeFact> {
        self.facts.values()
    }

    pub fn answer(&self, access: &Access) -> Option<Answer> {
        self.answers.get(access).copied()
    }

    /// True only if no object has changed between the two. It takes no time.
    pub fn same_objects(&self, other: &State) -> bool {
        self.objects.ptr_eq(&other.objects)
    }

    pub fn same_events(&self, other: &State) -> bool {
        self.events.ptr_eq(&other.events)
    }

    /// Observations that would build this state again, deleted pods aside.
    pub(super) fn observations(&self, at: Option<Time>) -> impl Iterator<Item = Observation> {
        let objects = self
            .objects
            .values()
            .map(move |object| Observation::Object { object: object.clone(), at });
        let answer = |(access, answer): (&Access, &Answer)| Observation::Access {
            access: access.clone(),
            allowed: answer.allowed,
            at: answer.at,
        };
        (self.edits.observations())
            .chain(objects)
            .chain(self.absent.iter().map(move |id| Observation::Gone { id: id.clone(), at }))
            .chain(self.listed.iter().cloned().map(Observation::Listed))
            .chain(self.events().cloned().map(Observation::Event))
            .chain(self.facts().map(|fact| Observation::NodeFact(fact.clone().into())))
            .chain(self.answers.iter().map(answer))
    }
}

pub(super) fn evict<K: Ord + Clone, V: Clone, R: Ord>(
    map: &mut OrdMap<K, V>,
    most: usize,
    rank: impl Fn(&V) -> R,
) -> Vec<V> {
    if map.len() <= most {
        return Vec::new();
    }
    let mut keys: Vec<_> = map.iter().map(|(key, value)| (rank(value), key.clone())).collect();
    keys.sort_unstable();
    keys.truncate(map.len() - most * 9 / 10);
    keys.iter().filter_map(|(_, key)| map.remove(key)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_warnings_are_forgotten_last_and_never_in_silence() {
        let mut state = State::default();
        for second in 0..20 {
            let (key, last) = (second.to_string(), Time::from_second(10_000 + second).ok());
            let event = Event { key, last, warning: second < 5, ..Event::default() };
            state.apply(&Observation::Event(event.into()));
        }
        assert_eq!(state.forget_oldest(10).warning, None);
        assert_eq!(state.events().filter(|event| event.warning).count(), 5);
        assert_eq!(state.forget_oldest(4).warning, Time::from_second(10_001).ok());
    }
}
