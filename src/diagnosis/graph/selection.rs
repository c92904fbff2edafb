//! The edges that label selectors make.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use super::Edge;
use crate::{model::*, timeline::State};

type Labelled<'a> = (&'a ObjectRef, &'a Labels);
type ByLabel<'a, T> = HashMap<(&'a str, &'a str), Vec<T>>;

/// A namespace is indexed when it is first asked about.
pub(super) struct Selection<'a> {
    state: &'a State,
    pods: RefCell<HashMap<String, ByLabel<'a, Labelled<'a>>>>,
    /// Each under one label that it requires, or else under an empty one.
    policies: RefCell<HashMap<String, ByLabel<'a, (&'a ObjectRef, &'a Selector)>>>,
}

impl<'a> Selection<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state, pods: RefCell::default(), policies: RefCell::default() }
    }

    /// Those whose pods a Service's selector picks, or would pick if they had any.
    pub fn workloads(&self, namespace: &str, selector: &'a Labels) -> BTreeSet<ObjectRef> {
        let mut indexes = self.pods.borrow_mut();
        let index =
            indexes.entry(namespace.to_owned()).or_insert_with(|| self.index_pods(namespace));
        let lists = selector.iter().map(|(key, value)| {
            index.get(&(key.as_str(), value.as_str())).map_or(&[][..], Vec::as_slice)
        });
        let shortest = lists.min_by_key(|list| list.len()).unwrap_or_default();
        let is_picked =
            |labels: &Labels| selector.iter().all(|(key, it)| labels.get(key) == Some(it));
        let picked = shortest.iter().filter(|(_, labels)| is_picked(labels));
        picked.map(|(id, _)| self.state.workload_of(id)).collect()
    }

    /// The policies, webhooks and quotas that apply to pods with these labels.
    pub fn guards(
        &self,
        namespace: &str,
        labels: &'a Labels,
        add: &mut impl FnMut(Edge, ObjectRef),
    ) {
        let state = self.state;
        let mut indexes = self.policies.borrow_mut();
        let index =
            indexes.entry(namespace.to_owned()).or_insert_with(|| self.index_policies(namespace));
        let keys =
            labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain([("", "")]);
        for (id, selector) in keys.filter_map(|key| index.get(&key)).flatten() {
            if selector.matches(labels) {
                add(Edge::GuardedBy, (*id).clone());
            }
        }
        for kind in [Kind::ResourceQuota, Kind::LimitRange] {
            state.in_namespace(kind, namespace).for_each(|it| add(Edge::AdmittedBy, it.id.clone()));
        }
        let home = state.get(&ObjectRef::new(Kind::Namespace, "", namespace)).map(|it| &**it);
        let admits = |webhook: &Webhook| {
            webhook.rules.iter().any(WebhookRule::covers_new_pods)
                && webhook.object_selector.matches(labels)
                && webhook.covers_namespace(namespace, home)
        };
        for kind in [Kind::MutatingWebhookConfiguration, Kind::ValidatingWebhookConfiguration] {
            let all = state.of_kind(kind);
            let called =
                all.filter(|it| it.webhooks().is_some_and(|it| it.webhooks.iter().any(admits)));
            called.for_each(|it| add(Edge::AdmittedBy, it.id.clone()));
        }
    }

    fn index_pods(&self, namespace: &str) -> ByLabel<'a, Labelled<'a>> {
        let state = self.state;
        let pods = state.in_namespace(Kind::Pod, namespace).map(|it| (&it.id, &*it.meta.labels));
        let kinds = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].into_iter();
        let templates = kinds.flat_map(|kind| state.in_namespace(kind, namespace));
        let templates = templates
            .filter_map(|it| Some((&it.id, &*it.workload()?.spec.template.metadata.labels)));
        let mut index = ByLabel::new();
        for (id, labels) in pods.chain(templates) {
            for (key, value) in labels {
                index.entry((key.as_str(), value.as_str())).or_default().push((id, labels));
            }
        }
        index
    }

    fn index_policies(&self, namespace: &str) -> ByLabel<'a, (&'a ObjectRef, &'a Selector)> {
        let mut index = ByLabel::new();
        for object in self.state.in_namespace(Kind::NetworkPolicy, namespace) {
            let Some(selector) = object.network_policy().map(|it| &it.spec.pod_selector) else {
                continue;
            };
            let required = selector.match_labels.iter().next();
            let key = required.map_or(("", ""), |(key, value)| (key.as_str(), value.as_str()));
            index.entry(key).or_default().push((&object.id, selector));
        }
        index
    }
}
