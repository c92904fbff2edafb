//! Runs kube's watcher over klaxon's connection, so that its requests are paced, wait when the server
//! asks, and move to a new client after an outage.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::{StreamExt, TryStreamExt, future::ready, stream::BoxStream};
use http::{Request, Response};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody, combinators::UnsyncBoxBody};
use kube::{
    Api, Client,
    api::ObjectMeta,
    client::Body,
    core::DynamicResourceScope,
    runtime::watcher::{self, Config, Event},
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{
    Shared, call::Call, connection::Error, failure::causes, pacing::spread, resource::Resource,
};

/// Small, so that the first rows are on screen at once.
const FIRST_PAGE: u32 = 100;
pub const PAGE: u32 = 500;
/// The server is asked to end each watch, so one that outlives this is known to be dead.
const WATCH_LENGTH: Duration = Duration::from_secs(120);

pub type Events = BoxStream<'static, Result<Event<Item>, Interruption>>;

/// Why the watcher has no next event. It goes on from where it was if it is polled again.
#[derive(Debug)]
pub enum Interruption {
    /// A watch that was open has ended or broken off.
    Ended,
    /// The server has refused or ended a request with 429, and may have said how long to wait.
    Throttled(Error, Duration),
    /// What the watch missed can only be had from a new list.
    Lost(Error),
    Failed(Error),
}

impl Interruption {
    pub fn into_error(self) -> Error {
        match self {
            Self::Ended => Error::Transport(WatchEnded.to_string()),
            Self::Throttled(error, _) | Self::Lost(error) | Self::Failed(error) => error,
        }
    }
}

/// What stands as skipped while the server refuses a watch.
pub fn changes_source(resource: &Resource) -> String {
    format!("changes to {}", resource.name())
}

/// An object as its JSON. It is decoded later, so that a bad one doesn't fail its whole page.
#[derive(Clone, Debug)]
pub struct Item {
    pub json: Box<RawValue>,
    /// Only the version, which the watcher needs of changes and not of listed objects.
    meta: OnceLock<Box<ObjectMeta>>,
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { json: Deserialize::deserialize(deserializer)?, meta: OnceLock::new() })
    }
}

impl kube::Resource for Item {
    type DynamicType = Resource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &Resource) -> Cow<'_, str> {
        resource.kind.name().into()
    }

    fn group(resource: &Resource) -> Cow<'_, str> {
        resource.kind.group().into()
    }

    fn version(resource: &Resource) -> Cow<'_, str> {
        resource.api_version.rsplit('/').next().unwrap_or_default().into()
    }

    fn plural(resource: &Resource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn url_path(resource: &Resource, namespace: Option<&str>) -> String {
        resource.collection_path(namespace)
    }

    fn meta(&self) -> &ObjectMeta {
        #[derive(Deserialize)]
        struct Versioned {
            metadata: Version,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            resource_version: String,
        }
        self.meta.get_or_init(|| {
            let versioned = serde_json::from_str::<Versioned>(self.json.get()).ok();
            let resource_version = versioned.map(|object| object.metadata.resource_version);
            Box::new(ObjectMeta { resource_version, ..ObjectMeta::default() })
        })
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.meta();
        self.meta.get_mut().expect("it was set just now")
    }
}

/// Starts with a list. Nothing is asked of the server until it is polled.
pub fn events(
    shared: &Arc<Shared>,
    resource: &Resource,
    namespace: Option<&str>,
    selector: Option<&str>,
) -> Events {
    let (shared, own) = (shared.clone(), resource.clone());
    let service = tower::service_fn(move |request| forward(shared.clone(), own.clone(), request));
    let client = Client::new(service, "default");
    let api = match namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, resource),
        None => Api::all_with(client, resource),
    };
    let config = Config { label_selector: selector.map(Into::into), ..Config::default() };
    let config = config.page_size(PAGE).timeout(spread(WATCH_LENGTH).as_secs() as u32);
    watcher::watcher(api, config).map_err(Interruption::from).boxed()
}

#[derive(Debug, thiserror::Error)]
#[error("the watch has ended")]
struct WatchEnded;

type Answer = Response<UnsyncBoxBody<bytes::Bytes, WatchEnded>>;

async fn forward(
    shared: Arc<Shared>,
    resource: Resource,
    request: Request<Body>,
) -> Result<Answer, Error> {
    let (connection, path) = (shared.connection.clone(), request.uri().to_string());
    if !path.contains("watch=true") {
        // The watcher has one size for all pages.
        let limit = if path.contains("continue=") { PAGE } else { FIRST_PAGE };
        let path = path.replace(&format!("limit={PAGE}"), &format!("limit={limit}"));
        let page = Full::from(connection.fetch_page(resource.kind, Call::get(path)).await?);
        return Ok(Response::new(page.map_err(|never| match never {}).boxed_unsync()));
    }
    let (epoch, waiting) = (connection.epoch(), connection.clone());
    let mut outdated = Box::pin(async move { waiting.until(|link| link.epoch != epoch).await });
    let body = tokio::select! {
        body = connection.open(Call::get(path).uncompressed(), connection.timeout) => body?,
        () = &mut outdated => return Err(Error::Transport("the connection was lost".into())),
    };
    shared.sink.recovered(&changes_source(&resource)).await;
    let frames = BodyStream::new(body.inspect_err(move |_| connection.doubt.notify_one()));
    let frames = frames.take_while(|frame| ready(frame.is_ok())).map_err(|_| WatchEnded);
    // The watcher would open the next watch at once, however soon this one ended. An error lets
    // its caller pause first.
    let frames = frames.take_until(outdated).chain(futures::stream::iter([Err(WatchEnded)]));
    Ok(Response::new(StreamBody::new(frames).boxed_unsync()))
}

impl From<watcher::Error> for Interruption {
    fn from(error: watcher::Error) -> Self {
        use watcher::Error::*;
        let (cause, is_open) = match error {
            NoResourceVersion => return Self::Lost(Error::Transport(error.to_string())),
            WatchError(status) => (kube::Error::Api(status), true),
            WatchFailed(cause) => (cause, true),
            InitialListFailed(cause) | WatchStartFailed(cause) => (cause, false),
        };
        if causes(&cause).any(|it| it.is::<WatchEnded>()) {
            return Self::Ended;
        }
        let wait = match &cause {
            kube::Error::Api(status) => status.details.as_ref().map(|it| it.retry_after_seconds),
            _ => None,
        };
        let (error, wait) = (Error::from(cause), Duration::from_secs(wait.unwrap_or(0).into()));
        match error.code() {
            Some(429) => Self::Throttled(error, wait),
            Some(410) => Self::Lost(error),
            _ if is_open => Self::Lost(error),
            _ => Self::Failed(error),
        }
    }
}
