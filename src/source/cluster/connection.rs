//! Sends requests: paced, with a deadline, and again when the server asks for that or a read is cut off.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header::ETAG};
use http_body_util::BodyExt;
use kube::{Client, client::Body, config::AuthInfo};
use serde::Deserialize;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use super::{
    call::Call,
    config::Target,
    discovery::{ANSWER_WITHIN, Discovery},
    failure::{causes, is_hang_up, root_cause},
    pacing::{MOST_RETRIES, Pacer, back_off, wait_asked},
    resource::Resource,
};
use crate::model::{Kind, one_line};

pub const USER_AGENT: &str = concat!("klaxon/", env!("CARGO_PKG_VERSION"));
const MOST_ERROR_BYTES: usize = 64 << 10;
const MOST_BYTES: usize = 512 << 20;
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_HANG_UPS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Connecting,
    Up,
    Down,
}

#[derive(Clone, Default)]
pub struct LinkState {
    pub phase: Phase,
    /// The latest client, and the credentials that it was built with.
    pub client: Option<(Client, AuthInfo)>,
    /// What that client was built from. After an outage the kubeconfig may name another CA.
    pub target: Option<Target>,
    /// Goes up when streams that are open may have died without a sound.
    pub epoch: u64,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Status { code: u16, message: String },
    #[error("no answer in {0:?}")]
    Timeout(Duration),
    #[error("{0}")]
    Transport(String),
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Error::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn garbled(error: serde_json::Error) -> Self {
        Error::Transport(format!("the answer is not the API's JSON: {error}"))
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => {
                Error::Status { code: status.code, message: status.message }
            }
            kube::Error::SerdeError(error) => Error::garbled(error),
            _ => match causes(&error).find_map(|cause| cause.downcast_ref::<Error>()) {
                Some(own) => own.clone(),
                None => Error::Transport(root_cause(&error)),
            },
        }
    }
}

pub struct Connection {
    pub target: Target,
    pub state: watch::Sender<LinkState>,
    /// Asks for the link to be checked now.
    pub doubt: Notify,
    pub timeout: Duration,
    /// The latest that the server gave.
    pub discovery: watch::Sender<Arc<Discovery>>,
    /// For the first byte of a list of a custom kind.
    custom_timeout: Duration,
    pacer: Pacer,
    /// Hundreds of custom kinds must not use up the requests that logs need.
    custom_pacer: Pacer,
    was_throttled: AtomicBool,
}

impl Connection {
    pub fn new(target: Target, timeout: Option<Duration>) -> Self {
        Self {
            target,
            state: watch::Sender::default(),
            doubt: Notify::new(),
            discovery: watch::Sender::default(),
            timeout: timeout.unwrap_or(USUAL_TIMEOUT),
            custom_timeout: timeout.unwrap_or(ANSWER_WITHIN),
            pacer: Pacer::default(),
            custom_pacer: Pacer::default(),
            was_throttled: AtomicBool::new(false),
        }
    }

    pub fn is_up(&self) -> bool {
        self.state.borrow().phase == Phase::Up
    }

    /// Whether any request has been answered with 429.
    pub fn was_throttled(&self) -> bool {
        self.was_throttled.load(Ordering::Relaxed)
    }

    pub fn epoch(&self) -> u64 {
        self.state.borrow().epoch
    }

    pub async fn until(&self, holds: impl Fn(&LinkState) -> bool) {
        // The sender lives as long as `self`.
        let _ = self.state.subscribe().wait_for(holds).await;
    }

    pub async fn until_up(&self) {
        self.until(|state| state.phase == Phase::Up).await;
    }

    /// Waits before another try, but no longer than until an outage ends.
    pub async fn pause(&self, length: Duration) {
        let epoch = self.epoch();
        let _ = timeout(length, self.until(|state| state.epoch != epoch)).await;
    }

    /// For kube's own calls. Its requests go through `send`.
    pub async fn client(self: &Arc<Self>) -> Result<Client, Error> {
        self.logged_in().await?;
        let connection = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let connection = connection.clone();
            async move {
                let (head, body) = request.into_parts();
                let request = Request::from_parts(head, body.collect_bytes().await?);
                connection.send(&request, &connection.pacer, connection.timeout).await
            }
        });
        Ok(Client::new(service, &self.target.namespace))
    }

    async fn logged_in(&self) -> Result<Client, Error> {
        let connected = self.until(|state| state.phase != Phase::Connecting);
        timeout(USUAL_TIMEOUT, connected).await.map_err(|_| Error::Timeout(USUAL_TIMEOUT))?;
        let client = self.state.borrow().client.as_ref().map(|(client, _)| client.clone());
        client.ok_or_else(|| Error::Transport("not logged in to the cluster".into()))
    }

    /// Waits and sends again while the server asks for that, up to ten times. `limit` is for each try.
    async fn send(
        &self,
        request: &Request<Bytes>,
        pacer: &Pacer,
        limit: Duration,
    ) -> Result<Response<Body>, Error> {
        let (mut refusals, mut hang_ups) = (0, 0);
        loop {
            pacer.until_ready().await;
            let client = self.logged_in().await?;
            let sent = timeout(limit, client.send(request.clone().map(Body::from))).await;
            let was_cut_off = matches!(&sent, Ok(Err(error)) if is_hang_up(error));
            let sent = sent.map_err(|_| Error::Timeout(limit)).and_then(|sent| Ok(sent?));
            if sent.as_ref().ok().is_none_or(|it| it.status() == StatusCode::UNAUTHORIZED) {
                self.doubt.notify_one();
            }
            // A write may have been made, so it is never repeated.
            if was_cut_off && request.method() == Method::GET && hang_ups < MOST_HANG_UPS {
                hang_ups += 1;
                sleep(back_off(hang_ups, limit)).await;
                continue;
            }
            let response = sent?;
            let (code, headers) = (response.status(), response.headers());
            refusals += 1;
            let Some(wait) = wait_asked(request.method(), code, headers, refusals) else {
                return Ok(response);
            };
            self.was_throttled.fetch_or(code == StatusCode::TOO_MANY_REQUESTS, Ordering::Relaxed);
            if refusals > MOST_RETRIES {
                pacer.hold(wait);
                return Ok(response);
            }
            // Read to its end, the answer leaves its connection fit for the next try.
            let _ = self.rest_of(&mut response.into_body(), MOST_ERROR_BYTES).await;
            sleep(wait).await;
        }
    }

    /// Returns once a successful answer begins.
    pub async fn open(&self, call: Call, limit: Duration) -> Result<Body, Error> {
        self.answer(call, &self.pacer, limit).await.map(Response::into_body)
    }

    async fn answer(
        &self,
        call: Call,
        pacer: &Pacer,
        limit: Duration,
    ) -> Result<Response<Body>, Error> {
        let mut response = self.send(&call.into_request()?, pacer, limit).await?;
        let code = response.status();
        if code.is_success() {
            return Ok(response);
        }
        let text = self.rest_of(response.body_mut(), MOST_ERROR_BYTES).await.unwrap_or_default();
        Err(Error::Status { code: code.as_u16(), message: message_of(code, &text) })
    }

    /// The next piece of a body, or `None` at its proper end.
    pub async fn next_chunk(&self, body: &mut Body) -> Result<Option<Bytes>, Error> {
        match body.frame().await {
            None => Ok(None),
            Some(Ok(frame)) => Ok(Some(frame.into_data().unwrap_or_default())),
            Some(Err(error)) => {
                self.doubt.notify_one();
                Err(Error::Transport(root_cause(&error)))
            }
        }
    }

    async fn rest_of(&self, body: &mut Body, most_bytes: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        loop {
            let chunk = timeout(self.timeout, self.next_chunk(body)).await;
            match chunk.map_err(|_| Error::Timeout(self.timeout))?? {
                None => return Ok(bytes),
                Some(chunk) if bytes.len() + chunk.len() <= most_bytes => {
                    bytes.extend_from_slice(&chunk);
                }
                Some(_) => {
                    return Err(Error::Transport(format!("the answer is over {most_bytes} bytes")));
                }
            }
        }
    }

    /// A whole answer.
    pub async fn fetch(&self, call: Call) -> Result<Vec<u8>, Error> {
        let mut body = self.open(call, self.timeout).await?;
        self.rest_of(&mut body, MOST_BYTES).await
    }

    /// One page of a list of that kind.
    pub async fn fetch_page(&self, kind: Kind, call: Call) -> Result<Vec<u8>, Error> {
        if kind.is_built_in() {
            return self.fetch(call).await;
        }
        let mut response = self.answer(call, &self.custom_pacer, self.custom_timeout).await?;
        self.rest_of(response.body_mut(), MOST_BYTES).await
    }

    /// The answer and its ETag, or `None` if it still has this one.
    pub async fn fetch_if_changed(
        &self,
        call: Call,
        etag: Option<&str>,
    ) -> Result<Option<(Vec<u8>, Option<String>)>, Error> {
        let call = etag.into_iter().fold(call, |call, etag| call.header("if-none-match", etag));
        let mut response = match self.answer(call, &self.pacer, self.timeout).await {
            Err(error) if error.code() == Some(304) => return Ok(None),
            answer => answer?,
        };
        let etag = response.headers().get(ETAG).and_then(|it| it.to_str().ok()).map(str::to_owned);
        Ok(Some((self.rest_of(response.body_mut(), MOST_BYTES).await?, etag)))
    }

    /// Where the server has this kind now.
    pub async fn resource(&self, kind: Kind) -> Result<Resource, Error> {
        if kind.is_built_in() {
            return Ok(Resource::built_in(kind));
        }
        Discovery::current(self).await?.find(kind)
    }
}

/// The message of the API's `Status` object, or else the start of whatever a proxy said.
pub fn message_of(code: http::StatusCode, body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Status {
        message: String,
    }
    serde_json::from_slice(body).map(|Status { message }| one_line(&message)).unwrap_or_else(|_| {
        if code == StatusCode::TOO_MANY_REQUESTS {
            // client-go's words, which a signature knows.
            return "the server has received too many requests and has asked us to try again later"
                .into();
        }
        let text = one_line(&String::from_utf8_lossy(&body[..body.len().min(200)]));
        if text.is_empty() { code.to_string() } else { format!("{code}: {text}") }
    })
}
