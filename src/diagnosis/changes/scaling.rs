//! Changes of a workload's replica count, by hand or by an autoscaler. The server does not date
//! `kubectl scale`, so most are known from events.

use super::{
    ChangeLog,
    record::{Action, ObjectChange},
    rollouts::{self, REACTION},
};
use crate::model::*;

/// The steps of one rollout, or of one StatefulSet's shrinking, are at most this many seconds apart.
const ONE_OPERATION: i64 = 600;
/// How many seconds the Recreate strategy may wait for the old pods to end.
const RECREATION: i64 = 120;

/// A Deployment's controller has resized one of its ReplicaSets.
pub(super) struct Step<'a> {
    pub time: Time,
    pub set: &'a str,
    is_down: bool,
    pub from: Option<u32>,
    to: u32,
}

/// From `Scaled down replica set web-5d8 from 2 to 0`, `… to 0 from 2` or `… to 0`.
pub(super) fn steps<'a>(log: &ChangeLog<'a>, id: &ObjectRef) -> Vec<Step<'a>> {
    let step = |event: &'a Event| {
        let after = |word| event.message.split(' ').skip_while(move |it| *it != word).nth(1);
        Some(Step {
            time: event.last?,
            set: after("set")?,
            is_down: after("Scaled")? == "down",
            from: after("from").and_then(|it| it.parse().ok()),
            to: after("to")?.parse().ok()?,
        })
    };
    log.events(id)
        .into_iter()
        .filter(|it| it.reason == "ScalingReplicaSet")
        .filter_map(step)
        .collect()
}

/// The autoscaler's target, and what it scaled that to. From `New size: 4; reason: …`.
pub(super) fn rescale(log: &ChangeLog, event: &Event) -> Option<ObjectChange> {
    let id = event.about.as_ref()?;
    let target = &log.state.get(id)?.autoscaler()?.spec.scale_target_ref;
    let target = id.sibling(Kind::from_api(&target.api_version, &target.kind)?, &target.name);
    let to = event.message.strip_prefix("New size: ")?.split(';').next()?.parse().ok()?;
    let change = ObjectChange::new(&target, event.last?, Action::Scaled { from: None, to });
    Some(change.by(Some(&id.kind_and_name())))
}

pub(super) fn of(log: &ChangeLog, id: &ObjectRef, rollouts: &[ObjectChange]) -> Vec<ObjectChange> {
    let object = log.state.get(id).map(|it| &**it);
    // The better witness of one change comes first, and the others add what it lacks.
    let reports = (witnessed(log, id).into_iter())
        .chain(of_deployment(log, id, object, rollouts))
        .chain(log.rescales(id).iter().cloned())
        .chain(object.and_then(written))
        .chain(object.and_then(|it| of_stateful_set(log, it)))
        .chain(object.and_then(|it| emptied_set(log, it)));
    let size = |it: &ObjectChange| match it.action {
        Action::Scaled { to, .. } => Some(to),
        _ => None,
    };
    let mut found = Vec::<ObjectChange>::new();
    for report in reports {
        let slack = if report.is_time_inferred { ONE_OPERATION } else { REACTION };
        match found
            .iter_mut()
            .find(|it| it.is_near(report.time, slack) && size(it) == size(&report))
        {
            Some(known) => known.by = known.by.take().or(report.by),
            None => found.push(report),
        }
    }
    found.sort_by_key(|it| it.time);
    let undated = object.and_then(|it| it.writes.iter().find(|write| write.time.is_none()));
    let by_hand = undated.map(|it| &*it.manager).filter(|&it| it != super::edits::CONTROLLERS);
    if let Some(latest) = found.last_mut().filter(|it| size(it) == object.and_then(replicas)) {
        latest.by = latest.by.take().or(by_hand.map(str::to_owned));
    }
    found
}

pub(super) fn replicas(object: &Object) -> Option<u32> {
    match &object.body {
        Body::Workload(workload) => workload.spec.replicas,
        Body::Other(other) => other.spec.replicas?.try_into().ok(),
        _ => None,
    }
}

fn witnessed(log: &ChangeLog, id: &ObjectRef) -> Vec<ObjectChange> {
    let scaling = |edit: &crate::timeline::Edit| {
        let (from, to) = (replicas(&edit.before)?, replicas(edit.after.as_ref()?)?);
        let (time, write) = super::edits::time_and_write(edit);
        let change = ObjectChange::new(id, time, Action::Scaled { from: Some(from), to });
        (from != to).then(|| change.by(write.map(|it| &*it.manager)))
    };
    log.state.edits().of(id).iter().filter_map(scaling).collect()
}

/// A rollout resizes ReplicaSets too, and those steps are left out.
fn of_deployment(
    log: &ChangeLog,
    id: &ObjectRef,
    object: Option<&Object>,
    rollouts: &[ObjectChange],
) -> Vec<ObjectChange> {
    let steps = steps(log, id);
    let seconds = |from: Time, to: Time| to.duration_since(from).as_secs();
    let recreates =
        object.and_then(Object::workload).is_some_and(|it| it.spec.strategy.kind == "Recreate");
    let created = object.and_then(|it| it.meta.creation_timestamp);
    let is_scaling = |step: &&Step| {
        let begun = rollouts.iter().rfind(|it| seconds(it.time, step.time) >= -2);
        let current = begun.and_then(|it| it.rollout()?.name.as_deref());
        let others =
            || steps.iter().filter(|it| it.set != step.set).map(|it| seconds(it.time, step.time));
        let is_ahead = |it: &ObjectChange| (0..=RECREATION).contains(&seconds(step.time, it.time));
        match () {
            _ if current.is_some_and(|it| it != step.set) => false,
            // With no revisions to go by, any work on another set may be a rollout's.
            _ if rollouts.is_empty() && others().any(|it| it.abs() <= ONE_OPERATION) => false,
            _ if step.is_down => !(recreates && rollouts.iter().any(is_ahead)),
            _ => {
                let is_start = |time: Time| seconds(time, step.time).abs() <= REACTION;
                !(created.map_or(step.from.is_none_or(|it| it == 0), is_start)
                    || begun.is_some_and(|it| is_start(it.time))
                    || others().any(|it| it.abs() <= REACTION))
            }
        }
    };
    let change =
        |it: &Step| ObjectChange::new(id, it.time, Action::Scaled { from: it.from, to: it.to });
    steps.iter().filter(is_scaling).map(change).collect()
}

/// A patch of nothing but the count.
fn written(object: &Object) -> Option<ObjectChange> {
    let (time, write) = object.edits().rfind(|(_, it)| it.fields().eq(["spec.replicas"]))?;
    let action = Action::Scaled { from: None, to: replicas(object)? };
    Some(ObjectChange::new(&object.id, time, action).by(Some(&write.manager)))
}

/// Its controller reports each pod that it deletes. One past the count was not replaced.
fn of_stateful_set(log: &ChangeLog, object: &Object) -> Option<ObjectChange> {
    let to = replicas(object).filter(|_| object.id.kind == Kind::StatefulSet)?;
    let prefix = format!("{}-", object.id.name);
    let surplus = |event: &Event| {
        let mut words = event.message.split(' ');
        let ordinal: u32 = words.find_map(|word| word.strip_prefix(&prefix)?.parse().ok())?;
        (event.reason == "SuccessfulDelete" && ordinal >= to).then_some((event.last?, ordinal))
    };
    let mut deletions: Vec<_> = log.events(&object.id).into_iter().filter_map(surplus).collect();
    let latest = deletions.iter().map(|&(time, _)| time).max()?;
    deletions.retain(|&(time, _)| latest.duration_since(time).as_secs() <= ONE_OPERATION);
    let time = deletions.iter().map(|&(time, _)| time).min()?;
    let from = deletions.iter().map(|&(_, ordinal)| ordinal.saturating_add(1)).max();
    Some(ObjectChange::new(&object.id, time, Action::Scaled { from, to }))
}

/// Events last an hour. After that, the last write of a ReplicaSet still dates a scaling to zero.
fn emptied_set(log: &ChangeLog, object: &Object) -> Option<ObjectChange> {
    replicas(object).filter(|&count| count == 0 && object.id.kind == Kind::Deployment)?;
    let sets = rollouts::revisions(log.state, &object.id);
    let time = sets.iter().flat_map(|it| it.edits()).map(|(time, _)| time).max()?;
    let change = ObjectChange::new(&object.id, time, Action::Scaled { from: None, to: 0 });
    Some(ObjectChange { is_time_inferred: true, ..change })
}
