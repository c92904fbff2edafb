//! Finds the network policies that select a pod.

use std::collections::{HashMap, HashSet};

use crate::{model::*, timeline::State};

type Label<'a> = (&'a str, &'a str);
pub type Policy<'a> = (&'a Object, &'a PolicySpec);

#[derive(Default)]
pub struct PolicyIndex<'a> {
    /// By namespace and one label that the policy requires, or `None` if it requires no single one.
    policies: HashMap<(&'a str, Option<Label<'a>>), Vec<Policy<'a>>>,
    /// Namespaces with a policy that is known only by its name.
    unread: HashSet<&'a str>,
}

impl<'a> PolicyIndex<'a> {
    pub fn new(state: &'a State) -> Self {
        let mut index = Self::default();
        for object in state.of_kind(Kind::NetworkPolicy) {
            let namespace = object.id.namespace.as_str();
            let Some(policy) = object.network_policy().filter(|_| object.detail > Detail::Row)
            else {
                index.unread.insert(namespace);
                continue;
            };
            let Selector { match_labels, match_expressions } = &policy.spec.pod_selector;
            let single = match_expressions.iter().filter_map(|it| match &it.values[..] {
                [value] if it.operator == "In" => Some((&it.key, value)),
                _ => None,
            });
            // The least used label keeps the lists short.
            let label = (match_labels.iter().chain(single))
                .map(|(key, value)| (key.as_str(), value.as_str()))
                .min_by_key(|&it| index.policies.get(&(namespace, Some(it))).map_or(0, Vec::len));
            index.policies.entry((namespace, label)).or_default().push((object, &policy.spec));
        }
        index
    }

    /// Lists that hold every known policy that selects these labels, and others.
    pub fn candidates<'s>(
        &'s self,
        namespace: &'s str,
        labels: &'s Labels,
    ) -> Vec<&'s [Policy<'a>]> {
        let policies: &HashMap<(&str, Option<Label>), _> = &self.policies;
        let labels = labels.iter().map(|(key, value)| Some((key.as_str(), value.as_str())));
        let lists = labels.chain([None]).filter_map(|it| policies.get(&(namespace, it)));
        lists.map(Vec::as_slice).collect()
    }

    pub fn knows_all(&self, namespace: &str) -> bool {
        !self.unread.contains(namespace)
    }
}
