//! Lists one kind of object, and then follows its changes.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures::StreamExt;
use kube::runtime::watcher::Event as Change;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep},
};

use super::{
    Shared,
    call::Call,
    catch_up::Outstanding,
    connection::Error,
    custom,
    logs::Input,
    pacing::{RETRY_DENIED_AFTER, back_off, spread},
    resource::{Resource, object_path},
    watcher::{self, Events, Interruption, PAGE, changes_source},
};
use crate::model::*;

/// A watch that ends sooner than this has failed.
const STEADY: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// For a user who may list and not watch.
const RELIST_EVERY: Duration = Duration::from_secs(10);
const TRIES_BEFORE_TELLING: u32 = 3;

/// Hashes of what tells whether an object has been replaced or changed.
#[derive(Clone, Copy)]
struct Identity {
    uid: u64,
    version: u64,
    /// Of the part that klaxon keeps.
    content: u64,
}

/// Enough of an object to name it.
#[derive(Deserialize)]
struct Header {
    metadata: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Name {
    namespace: String,
    name: String,
    uid: String,
    resource_version: String,
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

pub struct Watch {
    shared: Arc<Shared>,
    resource: Resource,
    namespace: Option<String>,
    known: HashMap<ObjectRef, Identity>,
    /// Objects of the latest list that could not be decoded.
    unreadable: usize,
    /// There was no room for some healthy objects.
    is_partial: bool,
    first_list: Option<Outstanding>,
}

impl Watch {
    pub fn new(shared: &Arc<Shared>, resource: Resource) -> Self {
        let kind = resource.kind;
        let namespace = match kind {
            // Where the scheduler and the controller manager hold theirs.
            Kind::Lease => Some("kube-system".into()),
            _ => shared.options.namespace.clone().filter(|_| resource.is_namespaced),
        };
        let first_list = kind.is_built_in().then(|| shared.catch_up.expect(kind.plural()));
        let known = HashMap::new();
        Self {
            shared: shared.clone(),
            resource,
            namespace,
            known,
            unreadable: 0,
            is_partial: false,
            first_list,
        }
    }

    pub fn kind(&self) -> Kind {
        self.resource.kind
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty() && !self.is_partial
    }

    /// Falls back to the context's namespace, for a user who may not list across the cluster.
    pub fn narrow(&mut self) -> bool {
        let can = self.namespace.is_none() && self.resource.is_namespaced;
        if can {
            self.namespace = Some(self.shared.connection.target.namespace.clone());
            self.shared.is_narrowed.fetch_or(self.kind() == Kind::Pod, Ordering::Relaxed);
        }
        can
    }

    /// For a built-in kind. Custom kinds share their watches, so `custom` drives theirs.
    pub async fn run(mut self) {
        let shared = self.shared.clone();
        let (connection, sink, source) = (&shared.connection, &shared.sink, self.kind().plural());
        self.wait_for_turn().await;
        let (mut failures, mut brief_watches) = (0, 0);
        loop {
            connection.until_up().await;
            let epoch = connection.epoch();
            let error = match self.list().await {
                Ok(events) => {
                    failures = 0;
                    self.end_first_list();
                    // Logs are read by the pods' present state, even when they are read once.
                    if shared.options.once && self.kind() != Kind::Pod {
                        return;
                    }
                    let began = Instant::now();
                    self.follow(events, epoch).await;
                    brief_watches = if began.elapsed() < STEADY { brief_watches + 1 } else { 0 };
                    if brief_watches > 0 {
                        connection.pause(back_off(brief_watches + 2, LONGEST_PAUSE)).await;
                    }
                    continue;
                }
                Err(error) => error,
            };
            failures += 1;
            let cause = SkipCause::of_list(self.kind(), error.code());
            match error.code() {
                Some(403) if self.narrow() => {}
                Some(code @ (400 | 403 | 404)) => {
                    if code == 403 {
                        sink.status(Status::Denied(self.kind())).await;
                    }
                    sink.skipped(source, cause, error.to_string()).await;
                    self.end_first_list();
                    sleep(spread(RETRY_DENIED_AFTER)).await;
                }
                code => {
                    if code == Some(429) {
                        // The page has been asked for eleven times already.
                        failures += TRIES_BEFORE_TELLING;
                    }
                    if failures >= TRIES_BEFORE_TELLING && connection.is_up() {
                        if self.kind() == Kind::Pod && code.is_some() {
                            sink.connection_line(&format!("Error from server: {error}")).await;
                        }
                        sink.skipped(source, cause, error.to_string()).await;
                        self.end_first_list();
                    }
                    connection.pause(back_off(failures, LONGEST_PAUSE)).await;
                }
            }
        }
    }

    /// Pods go first, as they fill the screen. Events and nodes keep them company, unless the
    /// events must wait to learn which pods were selected.
    async fn wait_for_turn(&self) {
        let is_early = match self.kind() {
            Kind::Pod | Kind::Node => true,
            Kind::Event => self.shared.selection.is_none(),
            _ => false,
        };
        if !is_early {
            self.shared.catch_up.until_done(Kind::Pod.plural()).await;
        }
    }

    fn end_first_list(&mut self) {
        if self.first_list.take().is_some() {
            self.tell_logs(|| Input::Listed);
        }
    }

    fn tell_logs(&self, input: impl FnOnce() -> Input) {
        if self.kind() == Kind::Pod {
            self.shared.tell_logs(input());
        }
    }

    fn selector(&self) -> Option<&str> {
        self.shared.options.selector.as_deref().filter(|_| self.kind() == Kind::Pod)
    }

    /// Returns the watcher, ready to follow what it has listed.
    pub async fn list(&mut self) -> Result<Events, Error> {
        let mut missing: HashSet<ObjectRef> = self.known.keys().cloned().collect();
        let namespace = self.namespace.as_deref();
        let mut events = watcher::events(&self.shared, &self.resource, namespace, self.selector());
        let ((sender, mut items), mut fetching) = (mpsc::channel(PAGE as usize), JoinSet::new());
        // In a task, so that the server makes the next page while this one is decoded.
        fetching.spawn(async move {
            while let Some(event) = events.next().await {
                match event? {
                    Change::InitApply(item) => _ = sender.send(item).await,
                    Change::InitDone => break,
                    _ => {}
                }
            }
            Ok::<_, Interruption>(events)
        });
        self.unreadable = 0;
        while let Some(item) = items.recv().await {
            let unchanged = (!missing.is_empty()).then(|| self.if_unchanged(&item.json)).flatten();
            let id = match unchanged {
                None => self.put(&item.json).await,
                id => id,
            };
            if let Some(id) = id {
                missing.remove(&id);
            }
        }
        let events = fetching.join_all().await.remove(0).map_err(Interruption::into_error)?;
        if self.unreadable == 0 {
            for id in missing {
                self.remove(id).await;
            }
        }
        self.report_list().await;
        Ok(events)
    }

    /// Most objects of a repeated list are as they were, and need not be decoded.
    fn if_unchanged(&self, json: &RawValue) -> Option<ObjectRef> {
        let Header { metadata } = serde_json::from_str(json.get()).ok()?;
        let id = ObjectRef::new(self.kind(), &metadata.namespace, &metadata.name);
        let (known, version) = (self.known.get(&id)?, &metadata.resource_version);
        // An aggregated API may give no version.
        (!version.is_empty() && known.version == hash(version) && known.uid == hash(&metadata.uid))
            .then_some(id)
    }

    async fn report_list(&self) {
        let (sink, source) = (&self.shared.sink, &self.resource.name());
        if self.kind() == Kind::Pod {
            sink.status(Status::Namespace(self.namespace.clone())).await;
        }
        if self.unreadable > 0 {
            return;
        }
        let was_narrowed = self.shared.options.namespace.is_none() && self.kind() != Kind::Lease;
        match self.namespace.as_ref().filter(|_| was_narrowed) {
            Some(only) if matches!(self.kind(), Kind::Pod | Kind::Event) => {
                let reason = format!("forbidden across the cluster, so read in {only} only");
                sink.skipped(source, SkipCause::Denied, reason).await;
            }
            _ => match self.why_no_pods().await {
                Some(reason) => sink.skipped(source, SkipCause::NoMatch, reason).await,
                None => sink.recovered(source).await,
            },
        }
        if self.selector().is_none() && !self.is_partial {
            let listing = Listing { kind: self.kind(), namespace: self.namespace.clone() };
            sink.send(Observation::Listed(listing)).await;
        }
    }

    /// A mistyped namespace or selector matches no pod, which must not pass for health.
    async fn why_no_pods(&self) -> Option<String> {
        if self.kind() != Kind::Pod || !self.known.is_empty() {
            return None;
        }
        if let Some(error) = self.missing_namespace().await {
            return Some(error.to_string());
        }
        match (self.selector(), &self.namespace) {
            (Some(selector), Some(name)) => Some(format!("no pod in {name} matches {selector}")),
            (Some(selector), None) => Some(format!("no pod matches {selector}")),
            (None, Some(name)) => Some(format!("the namespace {name} has no pods")),
            (None, None) => None,
        }
    }

    async fn missing_namespace(&self) -> Option<Error> {
        let name = self.namespace.as_ref()?;
        let call = Call::get(object_path(&ObjectRef::new(Kind::Namespace, "", name)));
        self.shared.connection.fetch(call).await.err().filter(|error| error.code() == Some(404))
    }

    /// Returns when a new list is needed.
    pub async fn follow(&mut self, mut events: Events, epoch: u64) {
        let shared = self.shared.clone();
        let (mut failures, mut refusals) = (0, 0);
        loop {
            shared.connection.until_up().await;
            // After an outage another cluster may answer, and would take this one's version in silence.
            if shared.connection.epoch() != epoch {
                return;
            }
            let began = Instant::now();
            let Some(interruption) = self.apply_changes(&mut events).await else { return };
            let was_steady = began.elapsed() > STEADY;
            failures = if was_steady { 0 } else { failures + 1 };
            match interruption {
                // A list is the last thing that a busy server needs.
                Interruption::Throttled(error, wait) => {
                    (failures, refusals) = (0, refusals + 1);
                    if !shared.options.once {
                        let source = changes_source(&self.resource);
                        shared.sink.skipped(source, SkipCause::Throttled, error.to_string()).await;
                    }
                    sleep(back_off(refusals + 3, LONGEST_PAUSE).max(wait)).await;
                }
                Interruption::Lost(_) => return,
                Interruption::Failed(error) if matches!(error.code(), Some(403 | 405)) => {
                    return sleep(RELIST_EVERY).await;
                }
                // A list will either work, or say what is wrong.
                _ if failures > TRIES_BEFORE_TELLING => return,
                _ if was_steady => refusals = 0,
                _ => shared.connection.pause(back_off(failures, STEADY)).await,
            }
        }
    }

    /// `None` asks for a new list.
    async fn apply_changes(&mut self, events: &mut Events) -> Option<Interruption> {
        loop {
            match events.next().await? {
                // No pod matched, and a new list will show that one does now.
                Ok(Change::Apply(_))
                    if self.known.is_empty()
                        && self.kind() == Kind::Pod
                        && self.shared.sink.is_skipped(self.kind().plural()) =>
                {
                    return None;
                }
                Ok(Change::Apply(item)) => _ = self.put(&item.json).await,
                // An event that expires is no sign of recovery.
                Ok(Change::Delete(item)) if self.kind() != Kind::Event => {
                    let Header { metadata } = serde_json::from_str(item.json.get()).ok()?;
                    self.remove(ObjectRef::new(self.kind(), &metadata.namespace, &metadata.name))
                        .await;
                }
                Ok(_) => {}
                Err(interruption) => return Some(interruption),
            }
        }
    }

    /// Reports an object or an event, and returns the object's name.
    async fn put(&mut self, json: &RawValue) -> Option<ObjectRef> {
        let outcome = match self.kind() {
            Kind::Event => self.put_event(json).await.map(|()| None),
            _ => self.put_object(json).await.map(Some),
        };
        if let Err(error) = &outcome {
            self.unreadable += 1;
            if self.unreadable == 1 {
                let reason = format!("at least one could not be decoded: {error}");
                self.shared.sink.skipped(self.resource.name(), SkipCause::Damaged, reason).await;
            }
        }
        outcome.ok()?
    }

    async fn put_event(&self, json: &RawValue) -> serde_json::Result<()> {
        let event: ApiEvent = serde_json::from_str(json.get())?;
        let event = Arc::new(Event::from(event));
        if let Some(about) = event.about.as_ref().filter(|about| !about.kind.is_built_in()) {
            self.shared.custom.wake(about.kind);
        }
        if self.shared.selection.as_ref().is_none_or(|selection| selection.admits(&event)) {
            self.shared.sink.send(Observation::Event(event)).await;
        }
        Ok(())
    }

    async fn put_object(&mut self, json: &RawValue) -> serde_json::Result<ObjectRef> {
        let mut object = Object::from_slice(self.kind(), json.get().as_bytes())?;
        let (uid, version) = (hash(&object.meta.uid), hash(&object.meta.resource_version));
        let content =
            if self.kind().is_built_in() { version } else { hash(&custom::trim(&mut object)) };
        let (id, identity) = (object.id.clone(), Identity { uid, version, content });
        match self.known.get_mut(&id) {
            Some(known) if known.uid == uid && known.content == content => {
                known.version = version;
                return Ok(id);
            }
            Some(known) if known.uid != uid => self.remove(id.clone()).await,
            _ => {}
        }
        if !self.known.contains_key(&id) && !self.shared.custom.admit(&object) {
            self.is_partial = true;
            self.shared
                .sink
                .skipped(custom::LEFT_OUT, SkipCause::Sampled, custom::WHY_LEFT_OUT)
                .await;
            return Ok(id);
        }
        self.known.insert(id.clone(), identity);
        self.shared.used.note(&object, &self.shared.options);
        let object = Arc::new(object);
        let sink = &self.shared.sink;
        sink.send(Observation::Object { object: object.clone(), at: Some(Time::now()) }).await;
        self.tell_logs(|| Input::Pod(object.clone()));
        if let Some(selection) = self.shared.selection.as_ref().filter(|_| self.kind() == Kind::Pod)
        {
            for event in selection.add(&object.id) {
                sink.send(Observation::Event(event)).await;
            }
        }
        Ok(id)
    }

    pub async fn remove_all(&mut self) {
        for id in Vec::from_iter(self.known.keys().cloned()) {
            self.remove(id).await;
        }
        self.shared.sink.recovered(&self.resource.name()).await;
        self.shared.sink.recovered(&changes_source(&self.resource)).await;
    }

    async fn remove(&mut self, id: ObjectRef) {
        if self.known.remove(&id).is_some() {
            self.shared.custom.release(id.kind);
        } else if self.is_partial {
            return;
        }
        if let Some(selection) = &self.shared.selection {
            selection.remove(&id);
        }
        self.tell_logs(|| Input::Gone(id.clone()));
        self.shared.sink.send(Observation::Gone { id, at: Some(Time::now()) }).await;
    }
}
