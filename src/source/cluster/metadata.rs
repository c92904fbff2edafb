//! Reads the metadata of a few objects whose kinds are too large or too secret to watch: Helm's
//! releases, and what is left in a namespace that is being deleted.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{
    Shared,
    call::{Call, Page, Shape},
    catch_up::Outstanding,
    connection::Error,
    pacing::{RETRY_DENIED_AFTER, spread},
    resource::Resource,
};
use crate::model::*;

const POLL_EVERY: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub enum Wanted {
    /// Stored in Secrets, or in ConfigMaps.
    HelmReleases(Kind),
    /// Of the built-in kinds other than these, which are watched.
    Leftovers(&'static [Kind]),
}

pub struct Poll {
    shared: Arc<Shared>,
    wanted: Wanted,
    /// The resource version of each object that has been reported.
    known: HashMap<ObjectRef, String>,
    first_list: Option<Outstanding>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Meta,
    #[serde(default)]
    status: NamespaceStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamespaceStatus {
    conditions: Vec<Condition>,
}

impl Wanted {
    fn source(self) -> &'static str {
        match self {
            Self::HelmReleases(Kind::Secret) => "Helm releases in secrets",
            Self::HelmReleases(_) => "Helm releases in configmaps",
            Self::Leftovers(_) => "objects left in deleted namespaces",
        }
    }
}

impl Poll {
    pub fn new(shared: &Arc<Shared>, wanted: Wanted) -> Self {
        let first_list = Some(shared.catch_up.expect(wanted.source()));
        Self { shared: shared.clone(), wanted, known: HashMap::new(), first_list }
    }

    pub async fn run(mut self) {
        let (shared, source) = (self.shared.clone(), self.wanted.source());
        shared.catch_up.until_done(Kind::Pod.plural()).await;
        loop {
            shared.connection.until_up().await;
            let mut found = Vec::new();
            let outcome = match self.wanted {
                Wanted::HelmReleases(kind) => {
                    list_in_scope(&shared, kind, Some(HELM_SELECTOR)).await.map(|it| found = it)
                }
                Wanted::Leftovers(watched) => self.leftovers(watched, &mut found).await,
            };
            let cause =
                outcome.as_ref().err().map(|it| SkipCause::of_list(Kind::Secret, it.code()));
            // After a failure, an object that was not found may still be there.
            if !cause.is_some_and(SkipCause::is_gap) {
                self.report(found).await;
            }
            match outcome.err().zip(cause) {
                Some((error, cause)) => shared.sink.skipped(source, cause, error.to_string()).await,
                None => shared.sink.recovered(source).await,
            }
            self.first_list = None;
            match cause {
                Some(cause) if cause.is_gap() => shared.connection.pause(POLL_EVERY / 3).await,
                _ if shared.options.once => return,
                Some(_) => tokio::time::sleep(spread(RETRY_DENIED_AFTER)).await,
                None => tokio::time::sleep(spread(POLL_EVERY)).await,
            }
        }
    }

    /// A kind that can't be listed does not keep the others from being read.
    async fn leftovers(&self, watched: &[Kind], found: &mut Vec<Object>) -> Result<(), Error> {
        let call = Call::get(Resource::built_in(Kind::Namespace).collection_path(None));
        let namespaces = match fetch::<Item>(
            &self.shared,
            call.with("fieldSelector", "status.phase=Terminating"),
        )
        .await
        {
            // The watch of namespaces reports that.
            Err(error) if matches!(error.code(), Some(403 | 404)) => Vec::new(),
            outcome => outcome?,
        };
        let (only, mut outcome) = (self.shared.options.namespace.as_ref(), Ok(()));
        for Item { metadata: Meta { name, .. }, status } in namespaces {
            let kinds = remaining_kinds(&status.conditions).filter(|it| !watched.contains(it));
            let kinds: Vec<_> = kinds.filter(|_| only.is_none_or(|only| *only == name)).collect();
            for kind in kinds {
                match list(&self.shared, kind, Some(&name), None).await {
                    Ok(objects) => found.extend(objects),
                    Err(error) => outcome = Err(error),
                }
            }
        }
        found.retain(|object| !object.meta.finalizers.is_empty());
        outcome
    }

    async fn report(&mut self, found: Vec<Object>) {
        let (sink, at) = (&self.shared.sink, Some(Time::now()));
        let mut earlier = std::mem::take(&mut self.known);
        for object in found {
            let version = object.meta.resource_version.clone();
            let is_new = earlier.remove(&object.id).as_ref() != Some(&version);
            self.known.insert(object.id.clone(), version);
            if is_new {
                sink.send(Observation::Object { object: Arc::new(object), at }).await;
            }
        }
        for id in earlier.into_keys() {
            sink.send(Observation::Gone { id, at }).await;
        }
    }
}

/// In the namespaces that klaxon reads.
pub async fn list_in_scope(
    shared: &Shared,
    kind: Kind,
    selector: Option<&str>,
) -> Result<Vec<Object>, Error> {
    let may_narrow = || kind.is_namespaced() && shared.is_narrowed.load(Relaxed);
    match list(shared, kind, shared.options.namespace.as_deref(), selector).await {
        Err(error) if error.code() == Some(403) && may_narrow() => {
            list(shared, kind, Some(&shared.connection.target.namespace), selector).await
        }
        outcome => outcome,
    }
}

async fn list(
    shared: &Shared,
    kind: Kind,
    namespace: Option<&str>,
    selector: Option<&str>,
) -> Result<Vec<Object>, Error> {
    #[derive(Deserialize)]
    struct Unparsed {
        metadata: Box<RawValue>,
    }
    let call = Call::get(Resource::built_in(kind).collection_path(namespace))
        .with_some("labelSelector", selector);
    let items = fetch::<Unparsed>(shared, call.metadata_only(Shape::List)).await?;
    items
        .iter()
        .map(|it| Object::from_metadata(kind, &it.metadata).map_err(Error::garbled))
        .collect()
}

/// Version 0 is served from the API server's cache, so it costs etcd nothing. It comes in one page.
async fn fetch<T: DeserializeOwned>(shared: &Shared, call: Call) -> Result<Vec<T>, Error> {
    let body = shared.connection.fetch(call.with("resourceVersion", 0)).await?;
    let list: Page<T> = serde_json::from_slice(&body).map_err(Error::garbled)?;
    Ok(list.items.unwrap_or_default())
}

/// From `Some resources are remaining: configmaps. has 1 resource instances, roles.rbac.authorization.k8s.io has 2 …`.
fn remaining_kinds(conditions: &[Condition]) -> impl Iterator<Item = Kind> {
    let content =
        conditions.iter().find(|it| it.kind == "NamespaceContentRemaining" && it.is_true());
    let message = content.map_or("", |it| &it.message);
    let is_named =
        move |kind: &Kind| message.contains(&format!(" {}.{} has ", kind.plural(), kind.group()));
    Kind::BUILT_IN.iter().copied().filter(|&kind| kind != Kind::Pod).filter(is_named)
}
