//! Creations, edits and deletions of an object of any kind.

use super::{
    difference,
    record::{Action, Edited, ObjectChange},
    rollouts::{REACTION, sets_template},
};
use crate::{
    model::*,
    timeline::{Edit, State},
};

/// The manager's name of Kubernetes' own controllers.
pub(super) const CONTROLLERS: &str = "kube-controller-manager";

/// When an edit that klaxon saw was made, and its write if the object dates that.
pub(super) fn time_and_write(edit: &Edit) -> (Time, Option<&FieldWrite>) {
    let is_new = |&(_, write): &(Time, &FieldWrite)| !edit.before.writes.contains(write);
    match edit.after.as_ref().and_then(|it| it.edits().rfind(is_new)) {
        Some((time, write)) => (time, Some(write)),
        None => {
            let created = edit.after.as_ref().and_then(|it| it.meta.creation_timestamp);
            (
                created
                    .filter(|&it| Some(it) > edit.before.meta.creation_timestamp)
                    .unwrap_or(edit.seen),
                None,
            )
        }
    }
}

/// `known` are the object's rollouts and scalings, whose writes are not listed again.
pub(super) fn of(state: &State, id: &ObjectRef, known: &[ObjectChange]) -> Vec<ObjectChange> {
    let object = state.get(id);
    if let Some(revision) = object.and_then(|it| it.helm_revision()) {
        return release(revision).into_iter().collect();
    }
    let is_known = |time| known.iter().any(|it| it.is_near(time, REACTION));
    let seen = state.edits().of(id);
    let mut found: Vec<_> = seen.iter().filter_map(witnessed).collect();
    found.retain(|it| {
        let tells_more = id.kind.is_built_in() && !it.differences.is_empty();
        it.action == Action::Deleted || tells_more || !is_known(it.time)
    });
    let Some(object) = object else { return found };
    for (time, write) in object.edits() {
        let is_of_workload = sets_template(write) || write.covers("spec.replicas");
        let is_listed =
            (is_of_workload && is_known(time)) || found.iter().any(|it| it.time == time);
        if !is_listed && &*write.manager != CONTROLLERS {
            found.push(edited(id, time, Some(write)));
        }
    }
    // What a controller makes is part of a change of its owner.
    let created = object.meta.creation_timestamp.filter(|_| object.controller().is_none());
    let created = created
        .filter(|&time| !found.iter().any(|it| it.time == time && !it.differences.is_empty()));
    found.extend(
        created.map(|time| ObjectChange::new(id, time, Action::Created).by(object.creator())),
    );
    found
}

fn edited(id: &ObjectRef, time: Time, write: Option<&FieldWrite>) -> ObjectChange {
    let edited = write.map(|write| Edited {
        fields: write.fields().map(str::to_owned).collect(),
        may_be_metadata: write.may_be_metadata,
    });
    ObjectChange::new(id, time, Action::Edited(edited.unwrap_or_default()))
        .by(write.map(|it| &*it.manager))
}

fn witnessed(edit: &Edit) -> Option<ObjectChange> {
    let (id, (time, write)) = (&edit.before.id, time_and_write(edit));
    let Some(after) = &edit.after else {
        let is_own = edit.before.controller().is_none();
        return is_own.then(|| ObjectChange::new(id, time, Action::Deleted));
    };
    let mut change = edited(id, time, write);
    change.differences = difference::of_objects(&edit.before, after);
    if let Action::Edited(edited) = &mut change.action {
        // A generation counts only writes of the spec.
        let is_newer = after.meta.generation > edit.before.meta.generation;
        edited.may_be_metadata &= change.differences.is_empty() && !is_newer;
    }
    Some(change)
}

fn release(revision: HelmRevision) -> Option<ObjectChange> {
    let HelmRevision { stored_in, release, number, status, .. } = revision;
    let action = Action::Released { release: release.to_owned(), revision: number, status };
    Some(ObjectChange::new(&stored_in.id, stored_in.meta.creation_timestamp?, action))
}
