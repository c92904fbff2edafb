//! An HTTP server on loopback that a test scripts: as an API server, or as an identity provider.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    pub method: String,
    /// With its query.
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn read(stream: &TcpStream) -> Option<Request> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let mut words = head.first()?.split(' ').map(str::to_owned);
        let fields = head.iter().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> =
            fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let (method, path) = (words.next()?, words.next()?);
        Some(Request { at: Instant::now(), method, path, headers, body })
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// From the query, or from a form in the body.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let query = self.path.split_once('?').map_or(&self.body[..], |(_, query)| query.as_bytes());
        form_urlencoded::parse(query).find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    pub fn is_watch(&self) -> bool {
        self.parameter("watch").is_some()
    }

    pub fn is_for_pods(&self) -> bool {
        self.path.starts_with("/api/v1/pods?")
    }

    pub fn lists_pods(&self) -> bool {
        self.is_for_pods() && !self.is_watch()
    }

    pub fn is_for_a_log(&self) -> bool {
        self.path.contains("/log?")
    }
}

const HANG_UP: u16 = 0;

pub struct Reply {
    code: u16,
    headers: String,
    body: Vec<u8>,
    stays_open: bool,
}

impl Reply {
    pub fn new(code: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { code, headers: String::new(), body: body.into(), stays_open: false }
    }

    pub fn json(code: u16, body: Value) -> Self {
        Self::new(code, body.to_string()).with("content-type", "application/json")
    }

    /// A stream that goes quiet after this text.
    pub fn stream(text: impl Into<Vec<u8>>) -> Self {
        Self { stays_open: true, ..Self::new(200, text) }
    }

    /// The connection is closed without a word.
    pub fn hang_up() -> Self {
        Self::new(HANG_UP, "")
    }

    pub fn throttled(seconds: u32) -> Self {
        Self::new(429, "Too many requests").with("retry-after", seconds)
    }

    pub fn list(items: &[Value], next_page: Option<&str>) -> Self {
        let metadata = json!({ "resourceVersion": "7", "continue": next_page.unwrap_or_default() });
        Self::json(200, json!({ "metadata": metadata, "items": items }))
    }

    /// What a cluster with these pods and nothing else says. Their logs are empty.
    pub fn of_cluster(request: &Request, pods: &[Value]) -> Self {
        match () {
            _ if request.is_watch() || request.parameter("follow").is_some() => Self::stream(""),
            _ if request.is_for_a_log() => Self::new(200, ""),
            _ if request.path.contains("/pods?") => Self::list(pods, None),
            _ => Self::list(&[], None),
        }
    }

    pub fn with(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn gzipped(mut self) -> Self {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(&self.body).unwrap();
        self.body = encoder.finish().unwrap();
        self.with("content-encoding", "gzip")
    }

    fn send(mut self, mut stream: &TcpStream) -> io::Result<()> {
        if self.code == HANG_UP {
            return Ok(());
        }
        if !self.stays_open {
            let length = self.body.len();
            self = self.with("content-length", length);
        }
        let head = format!("HTTP/1.1 {} -\r\nconnection: close\r\n{}\r\n", self.code, self.headers);
        stream.write_all(&[head.as_bytes(), &self.body].concat())?;
        stream.read(&mut [0]).map(drop)
    }
}

/// Handles each connection to a new loopback port on a thread of its own, and returns the port.
pub fn listen(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, handle) = (listener.local_addr().unwrap().port(), Arc::new(handle));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            thread::spawn(move || handle(stream));
        }
    });
    port
}

pub struct Server {
    pub port: u16,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` also gets the requests that came before.
    pub fn start(answer: impl Fn(&Request, &[Request]) -> Reply + Send + Sync + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let kept = seen.clone();
        let port = listen(move |stream| {
            let Some(request) = Request::read(&stream) else { return };
            let earlier = {
                let mut seen = kept.lock().unwrap();
                seen.push(request.clone());
                seen[..seen.len() - 1].to_vec()
            };
            answer(&request, &earlier).send(&stream).ok();
        });
        Self { port, seen }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn requests(&self, is_wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.seen.lock().unwrap().iter().filter(|it| is_wanted(it)).cloned().collect()
    }
}

/// One context, `staging`, of this cluster and the user `me`.
pub fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "staging",
        "clusters": [{ "name": "staging", "cluster": cluster }],
        "users": [{ "name": "me", "user": user }],
        "contexts": [{ "name": "staging", "context": { "cluster": "staging", "user": "me" } }],
    })
}

/// A healthy pod in `shop`, with the container `app`.
pub fn running_pod(name: &str) -> Value {
    let state = json!({ "running": { "startedAt": "2020-01-01T00:00:00Z" } });
    json!({
        "metadata": { "namespace": "shop", "name": name, "uid": name, "resourceVersion": "8" },
        "spec": { "nodeName": "node-a", "containers": [{ "name": "app" }] },
        "status": {
            "phase": "Running",
            "containerStatuses": [{ "name": "app", "ready": true, "state": state }],
        },
    })
}

/// An unsigned ID token that expires at this Unix time.
pub fn id_token(expiry: i64) -> String {
    format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(json!({ "exp": expiry }).to_string()))
}

/// An identity provider that takes each refresh token once: `refresh-0`, then `refresh-1`, and so
/// on. It is asked at `scheme://` and the host of the request, and hands out `next_id_token`. With a
/// secret, the client `cli` must be named in a header; with none, in the form.
pub fn identity_provider(
    scheme: &'static str,
    secret: Option<&'static str>,
    next_id_token: impl Fn() -> String + Send + Sync + 'static,
) -> Server {
    let issued = Mutex::new(0);
    Server::start(move |request, _| {
        if request.path == "/.well-known/openid-configuration" {
            let endpoint = format!("{scheme}://{}/token", request.header("host"));
            return Reply::json(200, json!({ "token_endpoint": endpoint }));
        }
        let is_client = match secret.map(|secret| STANDARD.encode(format!("cli:{secret}"))) {
            Some(login) => request.header("authorization") == format!("Basic {login}"),
            None => request.parameter("client_id").as_deref() == Some("cli"),
        };
        if !is_client {
            return Reply::json(401, json!({ "error": "invalid_client" }));
        }
        let mut issued = issued.lock().unwrap();
        if request.parameter("refresh_token") != Some(format!("refresh-{issued}")) {
            return Reply::json(400, json!({ "error": "invalid_grant" }));
        }
        *issued += 1;
        let next = format!("refresh-{issued}");
        let tokens =
            json!({ "access_token": "a", "refresh_token": next, "id_token": next_id_token() });
        Reply::json(200, tokens)
    })
}
