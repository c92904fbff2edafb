//! The workloads of one namespace that a Service's selector could have been meant for.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    ClusterIndex, Member, budget::Search, cluster_index::distinct, lookalikes::Lookalikes, ports,
    services::Front,
};
use crate::model::*;

type Label<'a> = (&'a str, &'a str);

/// The maps hold positions in `members`. All but `by_workload` leave out what a Service selects.
pub struct SelectorIndex<'a> {
    /// No pod is known only as a table's row without labels.
    pub knows_all_labels: bool,
    members: Vec<Member<'a>>,
    by_workload: HashMap<String, Vec<usize>>,
    by_label: HashMap<Label<'a>, Vec<usize>>,
    by_value: HashMap<&'a str, Vec<usize>>,
    values_by_key: HashMap<&'a str, Lookalikes<'a>>,
    /// One member for a port's name or number, alone and with each label. A template if there is one.
    by_port: HashMap<(String, Option<Label<'a>>), usize>,
}

impl<'a> SelectorIndex<'a> {
    /// `served` holds the pods and workloads that some Service selects.
    pub fn new(cluster: &ClusterIndex<'a>, namespace: &str, served: &HashSet<&ObjectRef>) -> Self {
        let (pods, templates) = (cluster.pods(namespace), cluster.templates(namespace));
        let mut members = distinct(pods.iter().copied());
        members.extend(templates);
        members.retain(could_serve);
        let knows_labels = |it: &Member| it.object.detail > Detail::Row || !it.labels.is_empty();
        let mut index = Self {
            knows_all_labels: pods.iter().all(knows_labels),
            members: Vec::new(),
            by_workload: HashMap::new(),
            by_label: HashMap::new(),
            by_value: HashMap::new(),
            values_by_key: HashMap::new(),
            by_port: HashMap::new(),
        };
        for (at, member) in members.iter().enumerate() {
            let workload = cluster.state.workload_of(&member.object.id);
            index.by_workload.entry(workload.name).or_default().push(at);
            if !served.contains(&member.object.id) && !member.labels.is_empty() {
                index.add_unserved(at, member);
            }
        }
        let mut values = HashMap::<_, Vec<_>>::new();
        index.by_label.keys().for_each(|&(key, value)| values.entry(key).or_default().push(value));
        let values_by_key = values.into_iter().map(|(key, all)| (key, Lookalikes::new(all)));
        Self { members, values_by_key: values_by_key.collect(), ..index }
    }

    fn add_unserved(&mut self, at: usize, member: &Member<'a>) {
        let labels = || member.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        for label @ (_, value) in labels() {
            self.by_label.entry(label).or_default().push(at);
            self.by_value.entry(value).or_default().push(at);
        }
        for port in member.spec.all_containers().flat_map(|it| &it.ports) {
            for label in labels().map(Some).chain([None]) {
                self.by_port.insert((port.container_port.to_string(), label), at);
                self.by_port.insert((port.name.clone(), label), at);
            }
        }
    }

    /// A few members, among which is the one that is most like what the Service asks for.
    pub fn candidates(&self, cluster: &ClusterIndex, front: &Front) -> Vec<Member<'a>> {
        let (name, selector) = (front.object.id.name.as_str(), &front.spec.selector);
        let named = [name, stem(name)].into_iter().filter_map(|name| self.by_workload.get(name));
        let mut found: BTreeSet<usize> = named.flatten().copied().collect();
        for port in &front.spec.ports {
            let labels = selector.iter().map(|(key, value)| Some((key.as_str(), value.as_str())));
            let member = |label| self.by_port.get(&(ports::target(port).to_string(), label));
            found.extend(labels.chain([None]).filter_map(member).copied());
        }
        // A member must come close to every label of the selector, so the rarest of them is enough.
        let size = |lists: &Vec<&Vec<usize>>| lists.iter().map(|list| list.len()).sum::<usize>();
        let rarest = selector.iter().map(|(key, value)| self.close_to(key, value)).min_by_key(size);
        let rarest = rarest.filter(|lists| cluster.budget.allows(Search::Selectors, size(lists)));
        found.extend(rarest.into_iter().flatten().flatten());
        found.into_iter().map(|at| self.members[at]).collect()
    }

    /// Those with a like value under that key, or the same value under any key.
    fn close_to(&self, key: &str, value: &str) -> Vec<&Vec<usize>> {
        let alike = self.values_by_key.get_key_value(key).into_iter().flat_map(|(&key, values)| {
            values.of(value).into_iter().filter_map(move |value| self.by_label.get(&(key, value)))
        });
        alike.chain(self.by_value.get(value)).collect()
    }
}

/// A Service's name, less an ending that says only that it is one.
pub fn stem(name: &str) -> &str {
    ["-svc", "-service"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

pub fn could_serve(member: &Member) -> bool {
    let kind = member.object.id.kind;
    let is_idle = member.object.workload().is_some_and(|it| it.spec.replicas == Some(0));
    !matches!(kind, Kind::Job | Kind::CronJob)
        && !is_idle
        && (kind == Kind::Pod || !member.labels.is_empty())
}
