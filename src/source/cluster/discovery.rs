//! Asks the API server which custom kinds it serves.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use serde::Deserialize;
use tokio::time::timeout;

use super::{
    call::{Call, escaped},
    connection::{Connection, Error},
    resource::Resource,
};
use crate::model::Kind;

/// Since Kubernetes 1.27 one answer holds every group. An older server gives only their names.
const ACCEPT: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
/// An aggregated API whose server hangs must not hold up the rest for long.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(5);
pub const AT_ONCE: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Discovery {
    pub kinds: BTreeMap<Kind, Served>,
    /// Why each of these groups could not say what it serves.
    pub unavailable: BTreeMap<String, String>,
    /// Lets the server answer the next request with "not modified".
    pub etag: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub resource: Resource,
    /// It has `list` and `watch`. Kinds without them hold metrics or reviews, not state.
    pub is_watchable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupList {
    items: Vec<Group>,
    /// What an older server sends in their place.
    groups: Vec<NamedGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: GroupName,
    /// The preferred one is first.
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupName {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<VersionResource>,
    freshness: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VersionResource {
    resource: String,
    response_kind: Option<ResponseKind>,
    scope: String,
    verbs: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamedGroup {
    name: String,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceList {
    resources: Option<Vec<ListedResource>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListedResource {
    name: String,
    kind: String,
    namespaced: bool,
    verbs: Option<Vec<String>>,
}

impl From<ListedResource> for VersionResource {
    fn from(listed: ListedResource) -> Self {
        Self {
            resource: listed.name,
            response_kind: Some(ResponseKind { kind: listed.kind }),
            scope: if listed.namespaced { "Namespaced" } else { "Cluster" }.into(),
            verbs: listed.verbs,
        }
    }
}

impl Discovery {
    /// Asks the server whether the last answer still holds. If so, that same `Arc` is returned.
    pub async fn current(connection: &Connection) -> Result<Arc<Self>, Error> {
        let last = connection.discovery.borrow().clone();
        let call = Call::get("/apis").header("accept", ACCEPT);
        let Some((json, etag)) = connection.fetch_if_changed(call, last.etag.as_deref()).await?
        else {
            return Ok(last);
        };
        let list: GroupList = serde_json::from_slice(&json).map_err(Error::garbled)?;
        // The list of names stays the same when a group gains a kind.
        let mut found = Self { etag: etag.filter(|_| list.groups.is_empty()), ..Self::default() };
        for group in list.items {
            for version in group.versions {
                found.add(&group.metadata.name, version);
            }
        }
        found.ask_each(connection, list.groups).await;
        let found = Arc::new(found);
        connection.discovery.send_replace(found.clone());
        Ok(found)
    }

    async fn ask_each(&mut self, connection: &Connection, groups: Vec<NamedGroup>) {
        let mut wanted = Vec::new();
        for group in groups {
            wanted.extend(group.versions.into_iter().map(|it| (group.name.clone(), it.version)));
        }
        let ask = |(group, version): (String, String)| async move {
            let call = Call::get(format!("/apis/{}/{}", escaped(&group), escaped(&version)));
            let answer = timeout(ANSWER_WITHIN, connection.fetch(call)).await;
            let list = answer.unwrap_or(Err(Error::Timeout(ANSWER_WITHIN))).and_then(|json| {
                serde_json::from_slice::<ResourceList>(&json).map_err(Error::garbled)
            });
            (group, version, list)
        };
        let mut answers = stream::iter(wanted).map(ask).buffered(AT_ONCE);
        while let Some((group, version, list)) = answers.next().await {
            match list {
                Ok(list) => {
                    let resources = list.resources.into_iter().flatten().map(Into::into).collect();
                    self.add(&group, Version { version, resources, ..Version::default() });
                }
                Err(error) => _ = self.unavailable.insert(group, error.to_string()),
            }
        }
    }

    fn add(&mut self, group: &str, version: Version) {
        if version.freshness == "Stale" {
            let reason = format!("the server behind {group}/{} does not answer", version.version);
            self.unavailable.insert(group.to_owned(), reason);
            return;
        }
        // A name with a slash is a subresource, such as `certificates/status`.
        for served in version.resources.into_iter().filter(|it| !it.resource.contains('/')) {
            let kind = served.response_kind.and_then(|it| Kind::new(group, &it.kind));
            let Some(kind) = kind.filter(|kind| !kind.is_built_in()) else { continue };
            let allows = |verb: &str| served.verbs.iter().flatten().any(|it| it == verb);
            self.kinds.entry(kind).or_insert(Served {
                is_watchable: allows("list") && allows("watch"),
                resource: Resource {
                    kind,
                    api_version: format!("{group}/{}", escaped(&version.version)),
                    plural: served.resource,
                    is_namespaced: served.scope == "Namespaced",
                },
            });
        }
    }

    /// The server's name for a resource that was named by the usual plural of its kind.
    pub fn plural<'a>(&'a self, group: &str, usual: &'a str) -> &'a str {
        let mut resources = self.kinds.values().map(|it| &it.resource);
        let found = resources.find(|it| it.kind.group() == group && it.kind.plural() == usual);
        found.map_or(usual, |it| &it.plural)
    }

    /// A signature may name a kind by its plural, as kubectl allows.
    pub fn find(&self, kind: Kind) -> Result<Resource, Error> {
        let by_plural = || {
            let mut group =
                self.kinds.values().filter(|it| it.resource.kind.group() == kind.group());
            group.find(|it| it.resource.plural.eq_ignore_ascii_case(kind.name()))
        };
        match (self.kinds.get(&kind).or_else(by_plural), self.unavailable.get(kind.group())) {
            (Some(served), _) => Ok(served.resource.clone()),
            (None, Some(reason)) => Err(Error::Status { code: 503, message: reason.clone() }),
            (None, None) => {
                Err(Error::Status { code: 404, message: format!("the server has no kind {kind}") })
            }
        }
    }
}
