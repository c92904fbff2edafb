//! The edges that label selectors make.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeSet, HashMap},
};

use super::Edge;
use crate::{
    diagnosis::{label_index::LabelIndex, policy_index::PolicyIndex},
    model::*,
    timeline::State,
};

pub(super) struct Selection<'a> {
    state: &'a State,
    /// Pods and pod templates. A namespace is indexed when it is first asked about.
    pods: RefCell<HashMap<String, LabelIndex<'a, &'a ObjectRef>>>,
    policies: OnceCell<PolicyIndex<'a>>,
}

impl<'a> Selection<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state, pods: RefCell::default(), policies: OnceCell::new() }
    }

    /// Those whose pods a Service's selector picks, or would pick if they had any.
    pub fn workloads(&self, namespace: &str, selector: &Labels) -> BTreeSet<ObjectRef> {
        if selector.is_empty() {
            return BTreeSet::new();
        }
        let mut indexes = self.pods.borrow_mut();
        let index =
            indexes.entry(namespace.to_owned()).or_insert_with(|| self.index_pods(namespace));
        index.selected(selector).into_iter().map(|id| self.state.workload_of(id)).collect()
    }

    /// The policies, webhooks and quotas that apply to pods with these labels.
    pub fn guards(
        &self,
        namespace: &str,
        labels: &'a Labels,
        add: &mut impl FnMut(Edge, ObjectRef),
    ) {
        let state = self.state;
        let policies = self.policies.get_or_init(|| PolicyIndex::new(state));
        for (policy, spec) in policies.candidates(namespace, labels).into_iter().flatten() {
            if spec.pod_selector.matches(labels) {
                add(Edge::GuardedBy, policy.id.clone());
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

    fn index_pods(&self, namespace: &str) -> LabelIndex<'a, &'a ObjectRef> {
        let state = self.state;
        let pods = state.in_namespace(Kind::Pod, namespace).map(|it| (&it.id, &*it.meta.labels));
        let kinds = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].into_iter();
        let templates = kinds.flat_map(|kind| state.in_namespace(kind, namespace));
        let templates = templates
            .filter_map(|it| Some((&it.id, &*it.workload()?.spec.template.metadata.labels)));
        let mut index = LabelIndex::default();
        pods.chain(templates).for_each(|(id, labels)| index.add(id, labels));
        index
    }
}
