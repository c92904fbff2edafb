//! Reads ConfigMaps and Secrets' metadata, which are not watched, to tell what has changed.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures::{StreamExt, stream};

use super::{Shared, api::ClusterApi, catch_up::Outstanding, metadata};
use crate::{
    model::*,
    source::{Api, ApiError},
};

const AT_ONCE: usize = 8;
/// A console keeps copies of this many ConfigMaps, and of this much of their data.
const MOST_COPIES: usize = 200;
const MOST_BYTES: usize = 2 << 20;
const BETWEEN_REFRESHES: Duration = Duration::from_secs(1);
const SHORTEST_ROUND: Duration = Duration::from_secs(10);
const LISTED: &[Kind] = &[
    Kind::ConfigMap,
    Kind::Secret,
    Kind::Role,
    Kind::RoleBinding,
    Kind::ClusterRole,
    Kind::ClusterRoleBinding,
];

/// The ConfigMaps and Secrets that pods use.
#[derive(Default)]
pub struct Used(Mutex<BTreeSet<ObjectRef>>);

impl Used {
    pub fn note(&self, pod: &Object, options: &super::Options) {
        let Some(Pod { spec, .. }) = pod.pod().filter(|_| options.only_changes || !options.once)
        else {
            return;
        };
        let mut used = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (kind, reference) in spec.configuration().filter(|(_, it)| !is_cluster_ca(&it.name)) {
            if options.only_changes || (kind == Kind::ConfigMap && used.len() < MOST_COPIES) {
                used.insert(pod.id.sibling(kind, &reference.name));
            }
        }
    }

    fn of_kind(&self, kind: Kind) -> Vec<ObjectRef> {
        let used = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        used.iter().filter(|id| id.kind == kind && !id.name.is_empty()).cloned().collect()
    }
}

async fn get(api: &ClusterApi, id: &ObjectRef) -> Result<Option<Object>, ApiError> {
    let decoded = api.get(id).await?.map(|json| Object::from_json(id.kind, &json)).transpose();
    decoded.map_err(|error| ApiError::Refused(format!("it could not be decoded: {error}")))
}

async fn report(shared: &Shared, object: Object) {
    shared.sink.send(Observation::Object { object: Arc::new(object), at: Some(Time::now()) }).await;
}

/// For `klaxon changes`: the metadata of all that may be listed, and else of what pods use.
pub async fn read_once(shared: Arc<Shared>, _reading: Outstanding) {
    shared.catch_up.until_done(Kind::Pod.plural()).await;
    let is_wanted = |kind: &&Kind| kind.is_namespaced() || shared.options.namespace.is_none();
    for &kind in LISTED.iter().filter(is_wanted) {
        match metadata::list_in_scope(&shared, kind, None).await {
            Ok(objects) => {
                for object in objects {
                    report(&shared, object).await;
                }
            }
            Err(error) => {
                let mut reason = error.to_string();
                if error.code() == Some(403) && get_used(&shared, kind).await {
                    reason = format!("only those that pods use were read: {reason}");
                }
                let cause = SkipCause::of_list(kind, error.code());
                shared.sink.skipped(kind.plural(), cause, reason).await;
            }
        }
    }
}

/// Whether any could be read.
async fn get_used(shared: &Shared, kind: Kind) -> bool {
    let api = ClusterApi::new(shared.connection.clone(), &shared.options);
    let answers = stream::iter(shared.used.of_kind(kind)).map(|id| {
        let api = &api;
        async move { (get(api, &id).await, id) }
    });
    let mut answers = answers.buffered(AT_ONCE);
    let (mut has_read, mut denials) = (false, 0);
    while let Some((answer, id)) = answers.next().await {
        match answer {
            Ok(None) => {}
            Ok(Some(object)) => {
                has_read = true;
                report(shared, object).await;
            }
            Err(ApiError::Denied(_)) if !has_read && denials >= 2 * AT_ONCE => break,
            Err(ApiError::Denied(_)) if !has_read => denials += 1,
            Err(error) => {
                let is_denied = matches!(error, ApiError::Denied(_));
                let cause = if is_denied { SkipCause::Optional } else { SkipCause::Failed };
                shared.sink.skipped(id.to_string(), cause, error.to_string()).await;
            }
        }
    }
    has_read
}

/// For a console or a recording. An edit has a diff only if klaxon holds the values from before it,
/// so the ConfigMaps that pods use are read in turn. A failure is not reported here: the diagnosis
/// asks for each ConfigMap that it needs, and reports that.
pub async fn keep_copies(shared: Arc<Shared>) {
    shared.catch_up.until_all_done().await;
    let api = ClusterApi::new(shared.connection.clone(), &shared.options);
    // The version that was reported, or `None` for one that is denied or too large.
    let (mut versions, mut bytes) = (HashMap::<ObjectRef, Option<String>>::new(), 0);
    loop {
        let round = tokio::time::sleep(SHORTEST_ROUND);
        for id in shared.used.of_kind(Kind::ConfigMap) {
            let known = versions.get(&id).cloned();
            match known {
                Some(None) => continue,
                Some(Some(_)) => tokio::time::sleep(BETWEEN_REFRESHES).await,
                None => {}
            }
            shared.connection.until_up().await;
            match get(&api, &id).await {
                Ok(Some(object)) => {
                    let data = object.config_map().into_iter().flat_map(|it| it.data.values());
                    let size = if known.is_none() { data.map(String::len).sum() } else { 0 };
                    let version =
                        (bytes + size <= MOST_BYTES).then(|| object.meta.resource_version.clone());
                    let is_news = versions.insert(id, version.clone()).flatten() != version;
                    if is_news {
                        bytes += size;
                        report(&shared, object).await;
                    }
                }
                Ok(None) => {
                    if versions
                        .insert(id.clone(), Some(String::new()))
                        .flatten()
                        .is_some_and(|it| !it.is_empty())
                    {
                        shared.sink.send(Observation::Gone { id, at: Some(Time::now()) }).await;
                    }
                }
                Err(ApiError::Denied(_)) => drop(versions.insert(id, None)),
                Err(_) => tokio::time::sleep(BETWEEN_REFRESHES).await,
            }
        }
        round.await;
    }
}
