//! The changes of any object, worked out when they are first asked for.

use std::{
    cell::{OnceCell, RefCell},
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use super::{ObjectChange, edits, nodes, rollouts, scaling};
use crate::{model::*, timeline::State};

/// The reasons of the events that tell of a change.
const REASONS: &[&str] = &[
    "ScalingReplicaSet",
    "SuccessfulDelete",
    "SuccessfulRescale",
    "Rebooted",
    "NodeNotSchedulable",
    "NodeSchedulable",
    "NodeNotReady",
    "NodeReady",
];

pub struct ChangeLog<'a> {
    pub(super) state: &'a State,
    /// When rewound, the objects may still date changes that are yet to come.
    until: Option<Time>,
    events: OnceCell<HashMap<&'a ObjectRef, Vec<&'a Event>>>,
    rescales: OnceCell<HashMap<ObjectRef, Vec<ObjectChange>>>,
    known: RefCell<HashMap<ObjectRef, Rc<[ObjectChange]>>>,
}

impl<'a> ChangeLog<'a> {
    pub fn new(state: &'a State, until: Option<Time>) -> Self {
        let (events, rescales, known) = Default::default();
        Self { state, until, events, rescales, known }
    }

    /// Every change that is known, the newest first.
    pub fn all(&self) -> Vec<ObjectChange> {
        let objects = self.state.objects().map(|it| &it.id);
        let others = self.state.edits().objects().chain(self.event_index().keys().copied());
        let ids = objects.chain(others).filter(|id| id.kind.is_edited_by_people());
        let ids: BTreeSet<_> = ids.chain(self.rescale_index().keys()).collect();
        let mut all: Vec<_> = ids.into_iter().flat_map(|id| self.work_out(id)).collect();
        all.reverse();
        all.sort_by_key(|change| Reverse(change.time));
        all
    }

    /// The oldest first.
    pub(in crate::diagnosis) fn of(&self, id: &ObjectRef) -> Rc<[ObjectChange]> {
        if let Some(known) = self.known.borrow().get(id) {
            return known.clone();
        }
        let changes: Rc<[_]> = self.work_out(id).into();
        self.known.borrow_mut().insert(id.clone(), changes.clone());
        changes
    }

    fn work_out(&self, id: &ObjectRef) -> Vec<ObjectChange> {
        let mut changes = Vec::new();
        if id.kind == Kind::Node {
            changes = nodes::of(self, id);
        } else if id.kind.is_edited_by_people() && !is_made_by_kubernetes(id) {
            if id.kind.is_workload() || !id.kind.is_built_in() {
                changes = rollouts::of(self, id);
                changes.extend(scaling::of(self, id, &changes));
            }
            changes.extend(edits::of(self.state, id, &changes));
        }
        changes.retain(|it| self.until.is_none_or(|until| it.time <= until));
        changes.sort_by_key(|it| it.time);
        changes
    }

    pub(super) fn events(&self, id: &ObjectRef) -> Vec<&'a Event> {
        self.event_index().get(id).cloned().unwrap_or_default()
    }

    fn event_index(&self) -> &HashMap<&'a ObjectRef, Vec<&'a Event>> {
        self.events.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for event in self.state.events().filter(|it| REASONS.contains(&it.reason.as_str())) {
                event.about.iter().for_each(|about| index.entry(about).or_default().push(&**event));
            }
            index
        })
    }

    /// What autoscalers have done to this workload.
    pub(super) fn rescales(&self, id: &ObjectRef) -> &[ObjectChange] {
        self.rescale_index().get(id).map_or(&[], Vec::as_slice)
    }

    fn rescale_index(&self) -> &HashMap<ObjectRef, Vec<ObjectChange>> {
        self.rescales.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            let events = self.event_index().values().flatten();
            for change in events.filter_map(|event| scaling::rescale(self, event)) {
                index.entry(change.object.clone()).or_default().push(change);
            }
            index
        })
    }
}

/// Kubernetes puts these into every namespace.
pub(super) fn is_made_by_kubernetes(id: &ObjectRef) -> bool {
    match id.kind {
        Kind::ConfigMap => is_cluster_ca(&id.name),
        Kind::ServiceAccount => id.name == "default",
        _ => false,
    }
}
