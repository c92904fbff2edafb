//! Filters, sorts and groups the pods.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use super::{pod_filter::Filter, sorting::Sorting};
use crate::{
    model::{Body, Detail, Finding, Health, Kind, Meta, Object, ObjectRef, PodColumns},
    timeline::State,
    ui::text,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    None,
    Workload,
    Node,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum PodOrder {
    #[default]
    Health,
    Name,
    Namespace,
    Status,
    Restarts,
    Age,
    Node,
}

#[derive(Clone, Default)]
pub struct PodQuery {
    /// With `-n`, a bundle still holds the other namespaces' pods.
    pub namespace: Option<String>,
    pub filter: String,
    pub grouping: Grouping,
    pub sorting: Sorting<PodOrder>,
}

pub struct PodRow {
    pub object: Arc<Object>,
    pub columns: PodColumns,
    pub health: Health,
    pub is_deleted: bool,
    /// The rank of the first active error that names it.
    pub finding: Option<usize>,
}

pub struct GroupRow {
    pub id: ObjectRef,
    pub pods: usize,
    pub broken: usize,
    /// Of a node, its conditions as kubectl words them, and whether they are all good.
    pub conditions: Option<(String, bool)>,
}

pub enum Row {
    Pod(PodRow),
    Group(GroupRow),
}

/// The widest name, status, namespace and node. The namespace's is zero if all share one.
#[derive(Clone, Copy, Default)]
pub struct Widest {
    pub name: usize,
    pub status: usize,
    pub namespace: usize,
    pub node: usize,
    /// Otherwise the node tells no pod from another.
    pub has_many_nodes: bool,
}

#[derive(Default)]
pub struct PodRows {
    pub rows: Vec<Row>,
    /// A hash of each row's id: finding the selection among these takes no time.
    keys: Vec<u64>,
    pub widest: Widest,
    pub shown: usize,
    pub broken: usize,
    pub total: usize,
}

impl Row {
    pub fn id(&self) -> &ObjectRef {
        match self {
            Row::Pod(pod) => &pod.object.id,
            Row::Group(group) => &group.id,
        }
    }
}

impl PodRow {
    pub fn node(&self) -> &str {
        self.object.pod().map_or("", |pod| &pod.spec.node_name)
    }

    fn new(
        object: &Arc<Object>,
        is_deleted: bool,
        ranks: &HashMap<&ObjectRef, usize>,
    ) -> Option<Self> {
        let (mut columns, mut health) = (object.pod_columns()?, object.pod_health()?);
        if is_deleted {
            (columns.status, columns.ready, health) = ("Deleted".into(), 0, Health::Completed);
        }
        let finding = ranks.get(&object.id).copied().filter(|_| !is_deleted);
        Some(Self { object: object.clone(), columns, health, is_deleted, finding })
    }

    fn of_logs_alone(id: ObjectRef, ranks: &HashMap<&ObjectRef, usize>) -> Self {
        let finding = ranks.get(&id).copied();
        let meta = Meta { name: id.name, namespace: id.namespace, ..Meta::default() };
        let object = Arc::new(Object::new(Kind::Pod, meta, Body::Pod(Box::default()), Detail::Row));
        let columns = PodColumns { status: "logs only".into(), ..PodColumns::default() };
        Self { object, columns, health: Health::Completed, is_deleted: false, finding }
    }

    fn urgency(&self) -> impl Ord + use<> {
        let health =
            if self.finding.is_some() { self.health.min(Health::Unready) } else { self.health };
        (self.is_deleted, health, self.finding.unwrap_or(usize::MAX))
    }

    fn compare(&self, other: &Self, order: PodOrder) -> Ordering {
        let (own, theirs) = (&self.object, &other.object);
        match order {
            PodOrder::Health => self.urgency().cmp(&other.urgency()),
            PodOrder::Name => own.id.name.cmp(&theirs.id.name),
            PodOrder::Namespace => own.id.cmp(&theirs.id),
            PodOrder::Status => self.columns.status.cmp(&other.columns.status),
            PodOrder::Restarts => other.columns.restarts.cmp(&self.columns.restarts),
            PodOrder::Age => theirs.meta.creation_timestamp.cmp(&own.meta.creation_timestamp),
            PodOrder::Node => self.node().cmp(other.node()),
        }
    }
}

fn key(id: &ObjectRef) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}

impl PodRows {
    /// `logged` are pods that have logs. Those of which nothing else is known get a row too.
    pub fn new(
        state: &State,
        findings: &[Finding],
        logged: BTreeSet<ObjectRef>,
        query: &PodQuery,
    ) -> Self {
        let alarms = findings.iter().enumerate().filter(|(_, finding)| finding.is_alarm()).rev();
        let ranks: HashMap<_, _> =
            alarms.flat_map(|(rank, finding)| finding.pods().map(move |pod| (pod, rank))).collect();
        let mut departed: Vec<_> = state
            .departed()
            .map(|it| &it.object)
            .filter(|it| state.get(&it.id).is_none())
            .collect();
        departed.dedup_by_key(|object| &object.id);
        let present = state.of_kind(Kind::Pod).filter_map(|pod| PodRow::new(pod, false, &ranks));
        let mut pods = Vec::with_capacity(state.pod_count() + departed.len());
        pods.extend(present);
        let unknown = logged.into_iter().filter(|id| state.last_known(id).is_none());
        pods.extend(unknown.map(|id| PodRow::of_logs_alone(id, &ranks)));
        // A cause may lie in another namespace, and pasted text may name none.
        let is_shown = |pod: &PodRow| {
            let id = &pod.object.id;
            query.namespace.as_ref().is_none_or(|only| {
                id.namespace == *only || id.namespace.is_empty() || ranks.contains_key(id)
            })
        };
        pods.retain(is_shown);
        let total = pods.len();
        let departed = departed.into_iter().filter_map(|pod| PodRow::new(pod, true, &ranks));
        pods.extend(departed.filter(is_shown));

        let filter = Filter::new(&query.filter);
        pods.retain(|pod| {
            let Object { id, meta, .. } = &*pod.object;
            filter.admits(&meta.labels, [&id.name, &id.namespace, &pod.columns.status, pod.node()])
        });
        let Sorting { by, is_reversed } = query.sorting;
        pods.sort_by(|a, b| if is_reversed { b.compare(a, by) } else { a.compare(b, by) });
        let widest = |part: fn(&PodRow) -> &str| {
            pods.iter().map(|pod| text::width(part(pod))).max().unwrap_or(0)
        };
        let is_mixed =
            pods.iter().any(|pod| pod.object.id.namespace != pods[0].object.id.namespace);
        let mut nodes = pods.iter().map(PodRow::node).filter(|node| !node.is_empty());
        let widest = Widest {
            name: widest(|pod| &pod.object.id.name),
            status: widest(|pod| &pod.columns.status),
            namespace: if is_mixed { widest(|pod| &pod.object.id.namespace) } else { 0 },
            node: widest(PodRow::node),
            has_many_nodes: nodes.next().is_some_and(|first| nodes.any(|node| node != first)),
        };
        let (shown, broken) =
            (pods.iter().filter(|pod| !pod.is_deleted).count(), count_broken(&pods));
        let rows = match query.grouping {
            Grouping::None => pods.into_iter().map(Row::Pod).collect(),
            _ => grouped(pods, state, query),
        };
        Self {
            keys: rows.iter().map(|row| key(row.id())).collect(),
            rows,
            widest,
            shown,
            broken,
            total,
        }
    }

    pub fn position(&self, id: &ObjectRef) -> Option<usize> {
        let wanted = key(id);
        self.keys.iter().position(|&key| key == wanted)
    }
}

fn count_broken(pods: &[PodRow]) -> usize {
    pods.iter().filter(|pod| pod.health == Health::Broken).count()
}

/// Pods without a workload are grouped by namespace.
/// Groups stand in the order of their first pods, after any node that is in trouble.
fn grouped(pods: Vec<PodRow>, state: &State, query: &PodQuery) -> Vec<Row> {
    let mut groups: BTreeMap<ObjectRef, (usize, Vec<PodRow>)> = BTreeMap::new();
    for (index, pod) in pods.into_iter().enumerate() {
        let id = match query.grouping {
            Grouping::Node => ObjectRef::node(pod.node()),
            _ => match state.workload_of(&pod.object.id) {
                own if own.kind == Kind::Pod => ObjectRef::new(Kind::Namespace, "", &own.namespace),
                workload => workload,
            },
        };
        groups.entry(id).or_insert((index, Vec::new())).1.push(pod);
    }
    if query.grouping == Grouping::Node && query.filter.is_empty() {
        for node in state.of_kind(Kind::Node) {
            groups.entry(node.id.clone()).or_insert((usize::MAX, Vec::new()));
        }
    }
    let headed = |(id, (first, pods)): (ObjectRef, (usize, Vec<PodRow>))| {
        let conditions = state.get(&id).and_then(|object| node_conditions(object));
        let count = pods.iter().filter(|pod| !pod.is_deleted).count();
        (first, GroupRow { id, pods: count, broken: count_broken(&pods), conditions }, pods)
    };
    let mut groups: Vec<_> = groups.into_iter().map(headed).collect();
    groups.sort_by_key(|(first, group, _)| {
        (group.conditions.as_ref().is_none_or(|(_, is_good)| *is_good), *first)
    });
    let rows = |(_, group, pods): (usize, GroupRow, Vec<PodRow>)| {
        [Row::Group(group)].into_iter().chain(pods.into_iter().map(Row::Pod))
    };
    groups.into_iter().flat_map(rows).collect()
}

fn node_conditions(object: &Object) -> Option<(String, bool)> {
    let node = object.node()?;
    let mut words = vec![match object.condition("Ready") {
        Some(ready) if ready.is_true() => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    }];
    let is_trouble = |kind: &str| kind.ends_with("Pressure") || kind.ends_with("Unavailable");
    words.extend(
        object
            .conditions()
            .iter()
            .filter(|it| it.is_true() && is_trouble(&it.kind))
            .map(|it| it.kind.as_str()),
    );
    words.extend(node.spec.unschedulable.then_some("SchedulingDisabled"));
    Some((words.join(","), words == ["Ready"]))
}
