//! Finds the troubled resources, and gathers each under its topmost troubled owner.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    iter,
};

use super::{DiagnosisInput, severity};
use crate::{model::*, timeline::State};

/// Owner references can form a circle.
const DEEPEST: usize = 8;

pub(super) struct Troubled<'a> {
    pub object: &'a Object,
    /// The weightiest first.
    pub signals: Vec<HealthSignal>,
    /// `None` while it is no news.
    pub severity: Option<Severity>,
}

impl Troubled<'_> {
    /// Unlike the object's own, this allows for its age.
    pub fn health(&self) -> ResourceHealth {
        self.signals.first().map(|signal| signal.health).unwrap_or_default()
    }
}

/// Never empty. Owners come before what they own.
pub(super) struct Chain<'a> {
    pub members: Vec<Troubled<'a>>,
}

impl<'a> Chain<'a> {
    pub fn top(&self) -> &Troubled<'a> {
        &self.members[0]
    }

    /// Of equals, the topmost.
    pub fn worst(&self) -> &Troubled<'a> {
        let weight = |it: &&Troubled| Reverse((it.severity, it.health()));
        self.members.iter().min_by_key(weight).unwrap_or(self.top())
    }
}

pub(super) fn find(input: DiagnosisInput<'_>) -> Vec<Chain<'_>> {
    let troubled = input.state.objects().filter(|it| it.resource_health().needs_attention());
    let mut runs = Runs { state: input.state, latest: HashMap::new() };
    let mut by_top = BTreeMap::<&ObjectRef, Vec<(usize, Troubled)>>::new();
    for object in troubled {
        let line: Vec<&Object> = lineage(input.state, object).collect();
        let is_past = |it: &&Object| {
            it.resource_health() == ResourceHealth::Inactive || runs.is_superseded(it)
        };
        if object.resource_health() != ResourceHealth::Deleting && line.iter().any(is_past) {
            continue;
        }
        let depth = line.windows(2).take_while(|pair| is_one_fault(pair[0], pair[1])).count();
        let signals = severity::signals(input, object);
        let severity = severity::of(input, &line, &signals);
        let member = Troubled { object, signals, severity };
        by_top.entry(&line[depth].id).or_default().push((depth, member));
    }
    let chain = |mut members: Vec<(usize, _)>| {
        members.sort_by_key(|(depth, _)| *depth);
        Chain { members: members.into_iter().map(|(_, member)| member).collect() }
    };
    by_top.into_values().map(chain).collect()
}

/// The object, its owner, and so on up.
pub(super) fn lineage<'a>(
    state: &'a State,
    object: &'a Object,
) -> impl Iterator<Item = &'a Object> {
    iter::successors(Some(object), |it| Some(&**state.get(&state.owner(it)?)?)).take(DEEPEST)
}

fn is_one_fault(owned: &Object, owner: &Object) -> bool {
    use ResourceHealth::*;
    match (owned.resource_health(), owner.resource_health()) {
        (Progressing | Degraded | Failed, Progressing | Degraded | Failed) => true,
        (Paused, Paused) | (Stale, Stale) => true,
        // Each deletion is held by finalizers of its own.
        _ => false,
    }
}

/// The runs of one thing: a namespace, an owner, and a name without its serial number.
type Series<'a> = (&'a str, Option<&'a str>, &'a str);

/// When the latest finished run of each series was created. A kind is indexed once it is asked for.
struct Runs<'a> {
    state: &'a State,
    latest: HashMap<Kind, HashMap<Series<'a>, Time>>,
}

impl<'a> Runs<'a> {
    fn is_superseded(&mut self, object: &Object) -> bool {
        let Some(created) = object.meta.creation_timestamp.filter(|_| object.is_one_off()) else {
            return false;
        };
        let state = self.state;
        let latest = self.latest.entry(object.id.kind).or_insert_with(|| {
            let mut latest = HashMap::new();
            for run in state.of_kind(object.id.kind).filter(|run| has_ended(run)) {
                let created = run.meta.creation_timestamp.unwrap_or(Time::MIN);
                let time = latest.entry(series(run)).or_insert(created);
                *time = created.max(*time);
            }
            latest
        });
        let Some(object) = state.get(&object.id) else { return false };
        has_ended(object) && latest.get(&series(object)).is_some_and(|&time| time > created)
    }
}

fn has_ended(run: &Object) -> bool {
    use ResourceHealth::*;
    matches!(run.resource_health(), Healthy | Degraded | Failed)
}

fn series(object: &Object) -> Series<'_> {
    let is_serial = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_digit())
            || part.len() >= 5 && !part.contains(['a', 'e', 'i', 'o', 'u'])
            || part.len() >= 8 && part.bytes().filter(u8::is_ascii_digit).count() >= 4
    };
    let mut stem = object.id.name.as_str();
    while let Some((start, _)) = stem.rsplit_once(['-', '.']).filter(|(_, end)| is_serial(end)) {
        stem = start;
    }
    let owner = object.controller().or(object.meta.owner_references.first());
    (&object.id.namespace, owner.map(|owner| owner.name.as_str()), stem)
}
