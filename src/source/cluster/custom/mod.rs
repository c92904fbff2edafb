//! Reads the objects of every custom kind that the server has, after the pods.
//!
//! A cluster can have hundreds of such kinds, most of them empty. So a few are watched, and the rest
//! are listed again in turn.

mod budget;
mod kind;
mod unread;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

pub use budget::Budget;
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::sync::CancellationToken;

use self::{kind::KindReader, unread::Unread};
use super::{
    Shared,
    catch_up::Outstanding,
    connection::Error,
    discovery::Discovery,
    pacing::{back_off, spread},
    resource::Resource,
};
use crate::model::{Kind, ManagedMark, Object, SkipCause};

pub const SOURCE: &str = "custom resources";
pub const LEFT_OUT: &str = "some healthy custom resources";
pub const WHY_LEFT_OUT: &str = "they were checked, but there are too many to keep";
/// While nothing changes, the server answers each such request with an empty 304.
const DISCOVER_EVERY: Duration = Duration::from_secs(10);
/// An older server must be asked about each group.
const DISCOVER_SLOWLY_EVERY: Duration = Duration::from_secs(120);
/// Kubernetes' own groups that have no built-in kind. They hold settings, not a controller's work.
const KUBERNETES_GROUPS: &[&str] = &[
    "apiextensions.k8s.io",
    "certificates.k8s.io",
    "events.k8s.io",
    "extensions",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "node.k8s.io",
    "resource.k8s.io",
    "storagemigration.k8s.io",
];

/// How one kind's latest list went.
type Report = (Kind, Result<(), Error>);

struct Running {
    resource: Resource,
    stop: CancellationToken,
    stopped: CancellationToken,
}

pub struct Reader {
    shared: Arc<Shared>,
    running: HashMap<Kind, Running>,
    tasks: JoinSet<()>,
    unread: Unread,
    first_lists: Option<Outstanding>,
}

impl Reader {
    pub fn new(shared: &Arc<Shared>) -> Self {
        Self {
            shared: shared.clone(),
            running: HashMap::new(),
            tasks: JoinSet::new(),
            unread: Unread::default(),
            first_lists: Some(shared.catch_up.expect(SOURCE)),
        }
    }

    pub async fn run(mut self) {
        let shared = self.shared.clone();
        shared.catch_up.until_done(Kind::Pod.plural()).await;
        let (reporter, mut reports) = mpsc::unbounded_channel();
        let (announcer, mut discoveries) = mpsc::channel(1);
        self.tasks.spawn(keep_discovering(shared.clone(), announcer));
        loop {
            tokio::select! {
                Some(found) = discoveries.recv() => match found {
                    Ok(discovery) => self.adopt(&discovery, &reporter).await,
                    Err(error) => self.unread.discovery_failed(error),
                },
                Some((kind, outcome)) = reports.recv() => self.unread.listed(kind, outcome),
            }
            while self.tasks.try_join_next().is_some() {}
            if self.unread.is_waiting() || !reports.is_empty() {
                continue;
            }
            self.unread.report(&shared.sink).await;
            self.first_lists = None;
        }
    }

    async fn adopt(&mut self, discovery: &Discovery, reporter: &mpsc::UnboundedSender<Report>) {
        let served = discovery.kinds.values().filter(|it| it.is_watchable);
        let wanted: BTreeMap<_, _> = served
            .map(|it| (it.resource.kind, it.resource.clone()))
            .filter(|it| is_read(it.0))
            .collect();
        // The objects of an API that is down are still there.
        let is_outdated = |kind: &Kind, running: &mut Running| match wanted.get(kind) {
            Some(resource) => *resource != running.resource,
            None => !discovery.unavailable.contains_key(kind.group()),
        };
        for (kind, running) in Vec::from_iter(self.running.extract_if(is_outdated)) {
            running.stop.cancel();
            running.stopped.cancelled().await;
            self.unread.forget(kind);
        }
        self.unread.discovered(discovery.unavailable.clone());
        self.shared.custom.set_kind_count(wanted.len());
        let new = wanted.into_values().filter(|it| !self.running.contains_key(&it.kind));
        for resource in across_groups(new) {
            let (stop, stopped) = (CancellationToken::new(), CancellationToken::new());
            let reader = KindReader::new(&self.shared, resource.clone(), reporter.clone());
            self.tasks.spawn(reader.run(stop.clone(), stopped.clone().drop_guard()));
            self.unread.expect(&resource);
            self.running.insert(resource.kind, Running { resource, stop, stopped });
        }
    }
}

fn is_read(kind: Kind) -> bool {
    let group = kind.group();
    kind.is_listed_on_live_clusters()
        && !KUBERNETES_GROUPS.contains(&group)
        && Kind::BUILT_IN.iter().all(|it| it.group() != group)
}

/// Drops what no finding will use, and returns the rest as text. Many controllers rewrite a status
/// every few seconds, so that text, not the resource version, tells whether there is news.
pub fn trim(object: &mut Object) -> String {
    object.meta.resource_version = String::new();
    if !object.resource_health().needs_attention() {
        // A mark links what the object owns to whatever applied it.
        object.meta.labels.retain(|key, _| ManagedMark::is_key(key));
        object.meta.annotations.retain(|key, _| ManagedMark::is_key(key));
    }
    object.to_json().to_string()
}

/// One kind of each group, then a second of each, so that a group that hangs can't take every turn.
fn across_groups(resources: impl Iterator<Item = Resource>) -> Vec<Resource> {
    let (mut resources, mut counts) = (Vec::from_iter(resources), HashMap::new());
    resources.sort_by_cached_key(|it| {
        *counts.entry(it.kind.group()).and_modify(|count| *count += 1).or_insert(0)
    });
    resources
}

async fn keep_discovering(
    shared: Arc<Shared>,
    announcer: mpsc::Sender<Result<Arc<Discovery>, Error>>,
) {
    let (connection, mut failures) = (&shared.connection, 0);
    loop {
        connection.until_up().await;
        let found = Discovery::current(connection).await;
        failures = if found.is_ok() { 0 } else { failures + 1 };
        let pause = match &found {
            Ok(discovery) if discovery.etag.is_some() => spread(DISCOVER_EVERY),
            Ok(_) => spread(DISCOVER_SLOWLY_EVERY),
            Err(_) => back_off(failures + 4, DISCOVER_SLOWLY_EVERY),
        };
        _ = announcer.send(found).await;
        if shared.options.once {
            return;
        }
        connection.pause(pause).await;
    }
}

/// A kind that is denied or down leaves a scan complete. A busy server hides what it would show.
fn cause_of(error: &Error) -> SkipCause {
    if error.code() == Some(429) { SkipCause::Throttled } else { SkipCause::Optional }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_healthy_resource_keeps_only_the_labels_that_say_who_applied_it() {
        let mark = "kustomize.toolkit.fluxcd.io/name";
        let json =
            serde_json::json!({ "metadata": { "labels": { mark: "apps", "team": "shop" } } });
        let mut object = Object::from_json(Kind::new("a.test", "Till").unwrap(), &json).unwrap();
        trim(&mut object);
        assert_eq!(Vec::from_iter(object.meta.labels.keys()), [mark]);
    }
}
