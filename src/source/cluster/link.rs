//! Keeps a client that works: logs in, checks that the server still answers, and never gives up.

use std::{sync::Arc, time::Duration};

use http_body_util::BodyExt;
use kube::{Client, client::Body};
use tokio::{
    net::{TcpStream, lookup_host},
    time::{Instant, sleep, timeout},
};

use super::{
    Options,
    call::Call,
    config::Target,
    connection::{Connection, Phase, message_of},
    credentials::{self, Credentials, LOGGED_IN, Refusal},
    failure::{self, Stage},
    pacing::{back_off, no_sooner_than, wait_asked},
    proxy::host_and_port,
    sink::Sink,
    transport,
};
use crate::model::{Link, SkipCause, Status, Time};

// A link that goes silent is reported within the sum of these three.
const CHECK_EVERY: Duration = Duration::from_secs(4);
const SLOW_ANSWER: Duration = Duration::from_secs(2);
const SECOND_OPINION: Duration = Duration::from_secs(7);

/// client-go's limit for a handshake.
const HANDSHAKE: Duration = Duration::from_secs(10);
/// With no link to lose, a slow server is worth waiting for.
const FIRST_ANSWER: Duration = Duration::from_secs(15);
const SKIPPED_SOURCE: &str = "cluster";

enum Fault {
    Unreachable(String),
    Unauthorized,
    Credentials(Refusal),
}

pub struct Keeper {
    connection: Arc<Connection>,
    sink: Arc<Sink>,
    options: Options,
    /// As the kubeconfig has it now.
    target: Target,
    credentials: Option<Credentials>,
    heard: Option<Time>,
    failures: u32,
    /// The server has asked for no request before this.
    not_before: Instant,
}

impl Keeper {
    pub fn new(connection: Arc<Connection>, sink: Arc<Sink>, options: Options) -> Self {
        let target = connection.target.clone();
        Self {
            connection,
            sink,
            options,
            target,
            credentials: None,
            heard: None,
            failures: 0,
            not_before: Instant::now(),
        }
    }

    pub async fn run(mut self) {
        loop {
            self.wait_as_asked().await;
            let logged_in = LOGGED_IN.notified();
            tokio::pin!(logged_in);
            let checked = tokio::select! {
                checked = self.check() => checked,
                () = &mut logged_in => continue,
            };
            match checked {
                Ok(()) => {
                    self.report_up().await;
                    let doubted = timeout(CHECK_EVERY, self.connection.doubt.notified());
                    let _ = no_sooner_than(Duration::from_millis(200), doubted).await;
                }
                Err(fault) => {
                    let pause = self.report_down(fault).await;
                    let _ = timeout(pause, logged_in).await;
                    self.reload();
                }
            }
        }
    }

    /// Credentials that fall due meanwhile end the wait, as every other request needs them.
    async fn wait_as_asked(&self) {
        while let Some(left) = self.not_before.checked_duration_since(Instant::now())
            && !self.credentials.as_ref().is_some_and(Credentials::is_due)
        {
            sleep(left.min(CHECK_EVERY)).await;
        }
    }

    /// A server that forbids `/version`, or asks for patience, is there all the same.
    fn judge(&mut self, answer: Answer) -> Result<(), Fault> {
        let code = answer.status();
        if let Some(wait) = wait_asked(&http::Method::GET, code, answer.headers(), 1) {
            self.not_before = Instant::now() + wait;
        }
        match code.as_u16() {
            401 => Err(Fault::Unauthorized),
            200..300 | 403 | 404 | 429 => Ok(()),
            _ => {
                let message = message_of(code, answer.body());
                Err(Fault::Unreachable(failure::of_request(&self.target, &message)))
            }
        }
    }

    /// The user may mend the kubeconfig meanwhile. It must still lead to the same place.
    fn reload(&mut self) {
        let pinned = Options { context: Some(self.target.context.clone()), ..self.options.clone() };
        let same = |target: &Target| target.url == self.target.url;
        let target = Target::load(&pinned).or_else(|_| Target::load(&self.options));
        if let Some(target) = target.ok().filter(same) {
            self.target = target;
        }
    }

    async fn check(&mut self) -> Result<(), Fault> {
        let pooled = self.connection.state.borrow().client.clone();
        let is_current = self.credentials.as_ref().is_some_and(|held| !held.is_due());
        let outcome = match pooled.filter(|_| is_current && self.connection.is_up()) {
            Some((client, _)) => self.recheck(&client).await,
            None => self.connect(FIRST_ANSWER).await,
        };
        if !matches!(outcome, Err(Fault::Unauthorized)) {
            return outcome;
        }
        credentials::forget(&self.target);
        if !self.connection.is_up() && self.failures > 0 {
            return outcome;
        }
        // Credentials can be revoked before their time, and new ones may be there for the asking.
        self.reload();
        self.connect(FIRST_ANSWER).await
    }

    /// Asks on a connection that is already open, and if that is slow, on a new one as well.
    async fn recheck(&mut self, client: &Client) -> Result<(), Fault> {
        let asking = ask_version(client);
        tokio::pin!(asking);
        let outcome = match timeout(SLOW_ANSWER, &mut asking).await {
            Ok(Ok(answer)) => return self.judge(answer),
            Ok(Err(_)) => self.connect(SECOND_OPINION).await,
            Err(_) => tokio::select! {
                Ok(answer) = asking => return self.judge(answer),
                outcome = self.connect(SECOND_OPINION) => outcome,
            },
        };
        if outcome.is_ok() {
            // What broke the old connection, a new VPN address say, broke the streams too.
            self.connection.state.send_modify(|state| state.epoch += 1);
        }
        outcome
    }

    /// Builds a new client, and hands it out if the server answers it.
    async fn connect(&mut self, limit: Duration) -> Result<(), Fault> {
        let prompted = |reason| self.sink.offer(Status::Link(Link::NeedsLogin { reason }));
        let was_prompted = std::sync::atomic::AtomicBool::new(false);
        let obtained = credentials::obtain(&self.target, |reason| {
            was_prompted.store(true, std::sync::atomic::Ordering::Relaxed);
            prompted(reason);
        });
        let credentials = obtained.await.map_err(Fault::Credentials)?;
        if was_prompted.into_inner() && self.connection.is_up() {
            self.sink.status(Status::Link(Link::Up)).await;
        }
        let user = credentials.user.clone();
        self.credentials = Some(credentials);
        let target = self.target.clone();
        let build = |handshake| build_client(&target, user.clone(), handshake);
        let hasty = limit <= HANDSHAKE;
        let client = build(if hasty { limit - Duration::from_secs(1) } else { HANDSHAKE });
        let mut client = client.await.map_err(Fault::Unreachable)?;
        self.judge(probe(&target, &client, limit).await?)?;
        if hasty {
            client = build(HANDSHAKE).await.map_err(Fault::Unreachable)?;
        }
        self.connection.state.send_modify(|state| {
            (state.client, state.target) = (Some((client, user)), Some(self.target.clone()));
        });
        Ok(())
    }

    async fn report_up(&mut self) {
        (self.heard, self.failures) = (Some(Time::now()), 0);
        if self.connection.is_up() {
            return;
        }
        self.sink.recovered(SKIPPED_SOURCE).await;
        self.sink.status(Status::Link(Link::Up)).await;
        self.connection.state.send_modify(|state| {
            state.epoch += u64::from(state.phase == Phase::Down);
            state.phase = Phase::Up;
        });
    }

    /// Returns how long to wait before the next try.
    async fn report_down(&mut self, fault: Fault) -> Duration {
        self.failures += 1;
        let pause = |seconds| back_off(self.failures, Duration::from_secs(seconds));
        let preface = match fault {
            Fault::Unauthorized => "",
            _ => "Unable to connect to the server: ",
        };
        let (reason, wants_terminal, pause) = match fault {
            Fault::Unreachable(reason) => (reason, false, pause(5)),
            Fault::Unauthorized => {
                let user = self.credentials.as_ref().map_or(&self.target.user, |held| &held.user);
                (failure::unauthorized(user), false, pause(4) * 4)
            }
            Fault::Credentials(Refusal { reason, wants_terminal, timed_out }) => {
                (reason, wants_terminal, if timed_out { pause(1) * 480 } else { pause(4) * 8 })
            }
        };
        let link = match wants_terminal {
            true => Link::NeedsLogin { reason: reason.clone() },
            false => Link::Down { heard: self.heard, reason: reason.clone() },
        };
        self.sink.status(Status::Link(link)).await;
        self.sink.connection_line(&format!("{preface}{reason}")).await;
        self.sink.skipped(SKIPPED_SOURCE, SkipCause::Failed, reason).await;
        self.connection.state.send_modify(|state| state.phase = Phase::Down);
        pause
    }
}

pub async fn build_client(
    target: &Target,
    user: kube::config::AuthInfo,
    handshake: Duration,
) -> Result<Client, String> {
    let mut config = target.client_config(user);
    config.connect_timeout = Some(handshake);
    match timeout(FIRST_ANSWER, tokio::task::spawn_blocking(move || transport::client(&config)))
        .await
    {
        Ok(Ok(Ok(client))) => Ok(client),
        Ok(Ok(Err(error))) => Err(format!("getting credentials: {error}")),
        _ => Err("getting credentials: the auth provider gave no answer".into()),
    }
}

type Answer = http::Response<bytes::Bytes>;

async fn ask_version(client: &Client) -> Result<Answer, kube::Error> {
    let request = Call::get("/version").into_request();
    let request = request.map_err(|error| kube::Error::Service(error.into()))?;
    let (head, body) = client.send(request.map(Body::from)).await?.into_parts();
    Ok(Answer::from_parts(head, body.collect().await?.to_bytes()))
}

async fn probe(target: &Target, client: &Client, limit: Duration) -> Result<Answer, Fault> {
    let mut stage = Stage::Lookup;
    let answer = tokio::select! {
        answer = timeout(limit, ask_version(client)) => answer,
        never = trace_dial(target, &mut stage) => match never {},
    };
    Err(Fault::Unreachable(match answer {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(error)) if failure::is_timeout(&error) => failure::of_timeout(target, stage),
        Ok(Err(error)) => failure::of_error(target, &error),
        Err(_) => failure::of_timeout(target, Stage::Answer),
    }))
}

/// The client has one timeout for lookup, dial and handshake. A bare connection tells them apart.
async fn trace_dial(target: &Target, stage: &mut Stage) -> std::convert::Infallible {
    sleep(SLOW_ANSWER).await;
    let first_hop = host_and_port(target.proxy.as_ref().unwrap_or(&target.url));
    if let Ok(addresses) = lookup_host(first_hop).await {
        *stage = Stage::Dial;
        if TcpStream::connect(addresses.collect::<Vec<_>>().as_slice()).await.is_ok() {
            *stage = Stage::Handshake;
        }
    }
    std::future::pending().await
}
