//! Which workload a pod belongs to.

use std::sync::Arc;

use super::State;
use crate::model::{Detail, Kind, Object, ObjectRef};

/// Generated names are cut to leave room for their suffix, so only this much of the owner's name is sure to start them.
const SURE_PREFIX: usize = 40;

impl State {
    /// What makes an object's pods: a Deployment, a CronJob, an operator's resource. An object
    /// without such an owner is its own workload.
    pub fn workload_of(&self, id: &ObjectRef) -> ObjectRef {
        let Some(owner) = self.owner_of(id) else { return id.clone() };
        if self.get(&owner).is_none() && self.last_known(id).is_some_and(|it| has_foreign_hash(it))
        {
            return owner;
        }
        // Some operators wrap each pod in a resource of the same name, and own those in turn.
        let is_wrapper = !owner.kind.is_built_in() && owner.name == id.name;
        let above = if is_wrapper { self.custom_owner(&owner) } else { self.owner_of(&owner) };
        above.unwrap_or(owner)
    }

    /// The pods that exist, terminating ones included.
    pub fn pods_of<'a>(
        &'a self,
        workload: &ObjectRef,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        // An operator names its pods as it likes.
        let sure = if workload.kind.is_built_in() { SURE_PREFIX } else { 0 };
        let prefix = &workload.name[..workload.name.floor_char_boundary(sure)];
        let anywhere = workload.is_cluster_scoped().then(|| self.of_kind(Kind::Pod));
        let beside =
            anywhere.is_none().then(|| self.named_like(workload.sibling(Kind::Pod, prefix)));
        let (pods, workload) = (anywhere.into_iter().flatten(), workload.clone());
        pods.chain(beside.into_iter().flatten()).filter(move |pod| {
            self.workload_of(&pod.id) == workload || pod.owner().as_ref() == Some(&workload)
        })
    }

    /// The object's owner, of any kind. One that was seen without a namespace is named so.
    pub fn owner(&self, object: &Object) -> Option<ObjectRef> {
        let owner = object.owner()?;
        if owner.kind.is_built_in() {
            return Some(owner);
        }
        let cluster_scoped = ObjectRef::new(owner.kind, "", &owner.name);
        Some(if self.get(&cluster_scoped).is_some() { cluster_scoped } else { owner })
    }

    fn custom_owner(&self, id: &ObjectRef) -> Option<ObjectRef> {
        self.owner(self.get(id)?).filter(|owner| !owner.kind.is_built_in())
    }

    fn owner_of(&self, id: &ObjectRef) -> Option<ObjectRef> {
        if !matches!(
            id.kind,
            Kind::Pod | Kind::ReplicaSet | Kind::ReplicationController | Kind::Job
        ) {
            return None;
        }
        match self.last_known(id) {
            Some(object)
                if object.detail == Detail::Whole || !object.meta.owner_references.is_empty() =>
            {
                // A resource that starts a Job is not made of it, as a Rollout is of its ReplicaSets.
                let may_be_custom = id.kind != Kind::Job;
                let makes_pods =
                    |kind: Kind| kind.is_workload() || (may_be_custom && !kind.is_built_in());
                self.owner(object).filter(|owner| makes_pods(owner.kind))
            }
            _ => self.owner_by_name(id),
        }
    }

    /// For an object that is known only from a table or a path.
    fn owner_by_name(&self, id: &ObjectRef) -> Option<ObjectRef> {
        let (stem, suffix) = id.name.rsplit_once('-')?;
        let known = |kinds: &[Kind]| {
            kinds.iter().map(|&kind| id.sibling(kind, stem)).find(|owner| self.get(owner).is_some())
        };
        let ends_in_hash =
            |name: &str| name.rsplit_once('-').is_some_and(|(_, hash)| is_generated(hash, 6..=10));
        match id.kind {
            Kind::ReplicaSet => ends_in_hash(&id.name).then(|| id.sibling(Kind::Deployment, stem)),
            Kind::Job => known(&[Kind::CronJob]),
            Kind::ReplicationController => None,
            _ if !is_generated(suffix, 5..=5) => known(&[Kind::StatefulSet]),
            _ => known(&[Kind::DaemonSet, Kind::Job, Kind::ReplicaSet]).or_else(|| {
                let is_scheduled_job = stem
                    .rsplit('-')
                    .next()
                    .is_some_and(|tail| tail.len() == 8 && tail.parse::<u32>().is_ok());
                match () {
                    _ if is_scheduled_job => Some(id.sibling(Kind::Job, stem)),
                    _ if ends_in_hash(stem) => Some(id.sibling(Kind::ReplicaSet, stem)),
                    // Outside system namespaces, such a name is as likely to be a Job's.
                    _ => {
                        id.namespace.ends_with("-system").then(|| id.sibling(Kind::DaemonSet, stem))
                    }
                }
            }),
        }
    }
}

/// Other controllers name their ReplicaSets as a Deployment does, but label the pods differently.
fn has_foreign_hash(pod: &Object) -> bool {
    const LABEL: &str = "pod-template-hash";
    let labels = &pod.meta.labels;
    !labels.contains_key(LABEL) && labels.keys().any(|key| key.ends_with(LABEL))
}

/// Generated suffixes are mostly consonants and digits, which tells them from words.
fn is_generated(part: &str, length: std::ops::RangeInclusive<usize>) -> bool {
    let is_hex = part.bytes().all(|byte| byte.is_ascii_hexdigit())
        && part.contains(|c: char| c.is_ascii_digit());
    length.contains(&part.len()) && (is_hex || !part.contains(['a', 'e', 'i', 'o', 'u']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_known_only_by_name_gets_the_workload_that_its_name_shows() {
        let of = |namespace, name| {
            State::default().workload_of(&ObjectRef::pod(namespace, name)).to_string()
        };
        assert_eq!(of("shop", "cart-api-7d9f6c5b8d-x2k4q"), "deployment/shop/cart-api");
        assert_eq!(of("kube-system", "kube-proxy-x2k4q"), "daemonset/kube-system/kube-proxy");
        assert_eq!(of("shop", "report-29381234-x2k4q"), "job/shop/report-29381234");
        assert_eq!(of("shop", "cart-worker-audit"), "pod/shop/cart-worker-audit");
    }
}
