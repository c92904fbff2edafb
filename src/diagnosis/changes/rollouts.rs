//! A workload's rollouts: from its revisions, or else from what klaxon saw, its pods and its writes.

use std::collections::BTreeMap;

use super::{
    ChangeLog,
    record::{Action, ObjectChange, Rollout},
    scaling,
    template::{self, RESTARTED_AT},
};
use crate::{model::*, timeline::State};

const REVISION_HASH: &str = "controller-revision-hash";
/// A controller acts on a new template within this many seconds.
pub(super) const REACTION: i64 = 10;
/// A pod is made once the one that it replaces has ended.
const REPLACEMENT: i64 = 180;

/// One time that a ReplicaSet or a ControllerRevision was made the current one.
struct Use<'a> {
    number: Option<u64>,
    holder: &'a Object,
    is_first: bool,
}

/// The oldest first.
pub(super) fn of(log: &ChangeLog, id: &ObjectRef) -> Vec<ObjectChange> {
    let workload = log.state.get(id).map(|it| &**it);
    let uses = uses(log.state, id);
    let mut found = from_revisions(log, id, &uses);
    for seen in witnessed(log.state, id) {
        if !found.iter().any(|it| it.is_near(seen.time, REACTION)) {
            found.push(seen);
        }
    }
    if id.kind == Kind::CronJob && found.is_empty() {
        found.extend(workload.map(|it| from_jobs(log.state, it)).unwrap_or_default());
    } else if uses.is_empty() && found.is_empty() && id.kind.is_built_in() {
        found.extend(from_pods(log.state, id, workload));
    }
    found.sort_by_key(|it| it.time);
    for change in &mut found {
        let writes = workload.into_iter().flat_map(Object::edits);
        let mut near = writes.filter(|(time, it)| sets_template(it) && change.is_near(*time, 2));
        change.by = near.next_back().map(|(_, it)| it.manager.to_string());
    }
    found
}

pub(super) fn sets_template(write: &FieldWrite) -> bool {
    write.covers("spec.template") || write.covers("spec.jobTemplate")
}

/// What holds the workload's pod templates, old and new.
pub(super) fn revisions<'a>(state: &'a State, id: &ObjectRef) -> Vec<&'a Object> {
    let kinds: &[Kind] = match id.kind {
        Kind::Deployment => &[Kind::ReplicaSet],
        Kind::StatefulSet | Kind::DaemonSet => &[Kind::ControllerRevision],
        kind if kind.is_built_in() => &[],
        _ => &[Kind::ReplicaSet, Kind::ReplicationController, Kind::ControllerRevision],
    };
    let prefix = format!("{}-", id.name);
    let named = kinds.iter().flat_map(|&kind| state.named_like(id.sibling(kind, &prefix)));
    let is_own = |it: &&Object| match it.owner() {
        Some(owner) => owner == *id,
        None => state.workload_of(&it.id) == *id,
    };
    named.map(|it| &**it).filter(is_own).collect()
}

fn template_of(holder: &Object) -> Option<&PodTemplate> {
    let stored = holder.controller_revision().map(|it| &it.data.spec.template);
    stored.or(holder.workload().map(|it| &it.spec.template))
}

/// Argo Rollouts has a Deployment's annotations, under its own prefix.
fn annotation<'a>(holder: &'a Object, end: &str) -> Option<&'a str> {
    let mut annotations = holder.meta.annotations.iter();
    annotations.find(|(key, _)| key.ends_with(end)).map(|(_, value)| value.as_str())
}

/// The oldest first.
fn uses<'a>(state: &'a State, id: &ObjectRef) -> Vec<Use<'a>> {
    let mut uses = Vec::new();
    for holder in revisions(state, id) {
        let annotated = || annotation(holder, ".io/revision")?.parse().ok();
        let number = holder.controller_revision().map(|it| it.revision).or_else(annotated);
        let history = annotation(holder, ".io/revision-history");
        let earlier =
            history.into_iter().flat_map(|it| it.split(',')).filter_map(|it| it.parse().ok());
        let earlier =
            earlier.enumerate().map(|(at, it)| Use { number: Some(it), holder, is_first: at == 0 });
        uses.extend(earlier);
        uses.push(Use { number, holder, is_first: history.is_none() });
    }
    let are_numbered = uses.iter().all(|it| it.number.is_some());
    uses.sort_by_key(|it| (it.number.filter(|_| are_numbered), it.holder.meta.creation_timestamp));
    // A ControllerRevision that is used again gets a new number, and keeps no list of its old ones.
    let mut newest = None;
    for it in uses.iter_mut().filter(|it| it.holder.id.kind == Kind::ControllerRevision) {
        it.is_first = it.holder.meta.creation_timestamp >= newest;
        newest = newest.max(it.holder.meta.creation_timestamp);
    }
    uses
}

fn from_revisions(log: &ChangeLog, id: &ObjectRef, uses: &[Use]) -> Vec<ObjectChange> {
    let mut found = Vec::new();
    for (at, new) in uses.iter().enumerate() {
        let old = at.checked_sub(1).map(|at| &uses[at]);
        // The first revision is the workload's creation.
        if old.is_none() && new.number.is_none_or(|it| it <= 1) {
            continue;
        }
        let dated = match new.is_first {
            true => new.holder.meta.creation_timestamp.map(|time| (time, false)),
            false if at + 1 == uses.len() => {
                let earlier = uses.iter().filter_map(|it| it.holder.meta.creation_timestamp).max();
                earlier.and_then(|earlier| time_of_reuse(log, id, new.holder, earlier))
            }
            false => None,
        };
        let Some((time, is_time_inferred)) = dated else { continue };
        let templates = old.and_then(|it| template_of(it.holder)).zip(template_of(new.holder));
        let (differences, is_restart) =
            templates.map(|(old, new)| template::compare(old, new)).unwrap_or_default();
        let rollout = Rollout {
            revision: new.number,
            is_rollback: !new.is_first,
            is_restart,
            name: Some(new.holder.id.name.clone()),
        };
        let change = ObjectChange::new(id, time, Action::RolledOut(rollout));
        found.push(ObjectChange { differences, is_time_inferred, ..change });
    }
    found
}

/// A rollback creates nothing, so its time comes from what else it touched after `earlier`.
fn time_of_reuse(
    log: &ChangeLog,
    id: &ObjectRef,
    holder: &Object,
    earlier: Time,
) -> Option<(Time, bool)> {
    let is_later = |time: &Time| *time > earlier;
    let seen = witnessed(log.state, id).last().map(|it| it.time).filter(is_later);
    let edits = log.state.get(id).into_iter().flat_map(|it| it.edits());
    let written = edits.filter(|(_, it)| sets_template(it)).map(|(time, _)| time).next_back();
    // Either may have been written again since, for another reason.
    let written = written.into_iter().chain(holder.edits().next_back().map(|(time, _)| time));
    let revived = scaling::steps(log, id)
        .into_iter()
        .filter(|it| it.set == holder.id.name && it.from == Some(0));
    let revived = revived.map(|it| it.time).max();
    let exact = seen.or(written.chain(revived).filter(is_later).min());
    let pods = log.state.pods_of(id).filter(|pod| is_made_from(pod, &holder.id.name));
    let first_pod = pods.filter_map(|it| it.meta.creation_timestamp).min().filter(is_later);
    match exact {
        Some(time) if first_pod.is_none_or(|pod| time <= pod) || seen.is_some() => {
            Some((time, false))
        }
        _ => first_pod.map(|time| (time, true)),
    }
}

/// `revision` is as in `Rollout::name`.
pub(super) fn is_made_from(pod: &Object, revision: &str) -> bool {
    match (pod.meta.labels.get(REVISION_HASH), pod.meta.owner_references.first()) {
        // A StatefulSet's pods have the revision's whole name, and a DaemonSet's only its hash.
        (Some(hash), _) => revision.ends_with(hash.as_str()),
        (None, Some(owner)) => owner.name == revision,
        (None, None) => pod.id.name.rsplit_once('-').is_some_and(|(set, _)| set == revision),
    }
}

fn witnessed(state: &State, id: &ObjectRef) -> Vec<ObjectChange> {
    let rollout = |edit: &crate::timeline::Edit| {
        let (old, new) = (edit.before.workload()?, edit.after.as_ref()?.workload()?);
        if old.spec.template == new.spec.template || new.spec.paused {
            return None;
        }
        let (differences, is_restart) = template::compare(&old.spec.template, &new.spec.template);
        let action = Action::RolledOut(Rollout { is_restart, ..Rollout::default() });
        let (time, _) = super::edits::time_and_write(edit);
        Some(ObjectChange { differences, ..ObjectChange::new(id, time, action) })
    };
    state.edits().of(id).iter().filter_map(rollout).collect()
}

/// A CronJob keeps no revisions, but each of its Jobs has the template of its time.
fn from_jobs(state: &State, cron_job: &Object) -> Vec<ObjectChange> {
    let id = &cron_job.id;
    let jobs = state.named_like(id.sibling(Kind::Job, &id.name));
    let jobs = jobs.filter(|it| it.owner().as_ref() == Some(id));
    let mut jobs: Vec<_> = jobs
        .filter_map(|it| Some((it.meta.creation_timestamp?, &it.workload()?.spec.template)))
        .collect();
    jobs.sort_by_key(|&(created, _)| created);
    let rollout = |pair: &[(Time, &PodTemplate)]| {
        let &[(earlier, old), (later, new)] = pair else { return None };
        // Each Job labels its template with its own name.
        let bare = |it: &PodTemplate| PodTemplate { spec: it.spec.clone(), ..Default::default() };
        let (differences, _) =
            (old.spec != new.spec).then(|| template::compare(&bare(old), &bare(new)))?;
        let mut writes = cron_job.edits().filter(|(_, it)| sets_template(it)).map(|(time, _)| time);
        let written = writes.rfind(|time| (earlier..=later).contains(time));
        let change =
            ObjectChange::new(id, written.unwrap_or(later), Action::RolledOut(Rollout::default()));
        Some(ObjectChange { differences, is_time_inferred: written.is_none(), ..change })
    };
    jobs.windows(2).filter_map(rollout).collect()
}

/// The latest rollout of a StatefulSet or a DaemonSet whose revisions may not be read.
fn from_pods(state: &State, id: &ObjectRef, workload: Option<&Object>) -> Option<ObjectChange> {
    let mut oldest = BTreeMap::<&str, &Object>::new();
    for pod in state.pods_of(id) {
        let Some(hash) = pod.meta.labels.get(REVISION_HASH) else { continue };
        let known = oldest.entry(hash).or_insert(pod);
        if pod.meta.creation_timestamp < known.meta.creation_timestamp {
            *known = pod;
        }
    }
    let status = workload.and_then(Object::workload).map(|it| &it.status);
    let mut revisions: Vec<_> = oldest.into_iter().collect();
    revisions.sort_by_key(|&(hash, pod)| {
        let generation = pod.meta.labels.get("pod-template-generation");
        let is_wanted = status.is_some_and(|it| it.update_revision == hash);
        (is_wanted, generation.and_then(|it| it.parse::<u64>().ok()), pod.meta.creation_timestamp)
    });
    let (hash, new) = revisions.pop()?;
    let (first_pod, old) = (new.meta.creation_timestamp?, revisions.last().map(|&(_, pod)| pod));
    // After a rollback, the newest pod is of a template that is no longer wanted.
    if status.is_some_and(|it| !it.update_revision.is_empty() && it.update_revision != hash) {
        return None;
    }
    let writes = workload.into_iter().flat_map(Object::edits).filter(|(_, it)| sets_template(it));
    let precedes =
        |time: &Time| (-1..=REPLACEMENT).contains(&first_pod.duration_since(*time).as_secs());
    let written = writes.map(|(time, _)| time).rfind(precedes);
    let is_under_way =
        status.is_some_and(|it| !it.current_revision.is_empty() && it.current_revision != hash);
    if old.is_none() && written.is_none() && !is_under_way {
        return None;
    }
    let time = written.unwrap_or(first_pod);
    let specs = old.and_then(Object::pod).zip(new.pod());
    let differences = specs.map(|(old, new)| template::of_containers(&old.spec, &new.spec));
    let differences = differences.unwrap_or_default();
    let stamp = |pod: &Object| pod.meta.annotations.get(RESTARTED_AT).cloned();
    let is_stamped = match old {
        Some(old) => stamp(old) != stamp(new),
        None => (stamp(new).and_then(|it| it.parse::<Time>().ok()))
            .is_some_and(|it| time.duration_since(it).as_secs().abs() <= REPLACEMENT),
    };
    let is_restart = differences.is_empty() && is_stamped;
    let rollout = Rollout { is_restart, name: Some(hash.to_owned()), ..Rollout::default() };
    let change = ObjectChange::new(id, time, Action::RolledOut(rollout));
    Some(ObjectChange { differences, is_time_inferred: written.is_none(), ..change })
}
