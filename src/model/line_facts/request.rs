//! The request that a line records, from its fields or from the places of its words.

use std::{sync::LazyLock, time::Duration};

use memchr::memmem::Finder;

use super::{access, fields::Fields, units, words};

/// How many parts of a path tell one route from another.
const ROUTE_DEPTH: usize = 3;

#[derive(Default)]
pub(super) struct Served {
    pub status: Option<u16>,
    pub duration: Option<Duration>,
    pub is_probe: bool,
    pub route: u64,
}

pub(super) fn read(text: &str, fields: &Fields) -> Served {
    if is_call(fields) || fields.is_of_error_log {
        return Served::default();
    }
    let (mut method, mut path) = (fields.method, fields.path.or(fields.url));
    let names_request = path.is_some() || fields.method.is_some();
    let code = fields.code.filter(|_| names_request);
    let is_grpc = fields
        .method
        .is_some_and(|it| it.contains(|c: char| c.is_ascii_lowercase()) && it.contains('/'));
    let named_code = code.or(fields.status).filter(|_| is_grpc);
    let mut status = (fields.status.or(code).and_then(units::http_status))
        .or_else(|| units::grpc_status(fields.grpc_code.or(named_code)?));
    let mut duration =
        fields.duration.or_else(|| fields.implied_unit?.times(fields.bare_duration?));
    let prose = fields.message.or((!text.starts_with('{')).then_some(text));
    if (status.is_none() || path.is_none())
        && let Some(access) = prose.and_then(access::read)
    {
        method = method.or(access.method);
        (status, path, duration) =
            (Some(access.status), access.path.or(path), duration.or(access.duration));
    }
    let path = path.or(fields.method.filter(|_| is_grpc));
    if status.is_none() && !path.is_some_and(|it| it.starts_with('/') && duration.is_some()) {
        return Served::default();
    }
    // A watch or a WebSocket lasts for as long as its client likes.
    let is_stream = status == Some(101) || path.is_some_and(|it| it.contains("watch=true"));
    Served {
        status,
        duration: duration.filter(|_| !is_stream),
        is_probe: path.is_some_and(is_probe_path) || names_prober(text),
        route: path.map_or(0, |path| route(method.unwrap_or_default(), path)),
    }
}

/// Whether the line is of a request that the program sent.
fn is_call(fields: &Fields) -> bool {
    let is_whole_address = fields.path.or(fields.url).is_some_and(|it| it.starts_with("http"));
    let is_access_log = fields.message.is_some_and(|message| {
        ["request", "access", "http_request", "request completed", "request handled"]
            .iter()
            .any(|it| message.eq_ignore_ascii_case(it))
    });
    fields.is_of_client || (is_whole_address && !fields.is_of_server && !is_access_log)
}

fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    let path = path.split(['?', ' ']).next().unwrap_or_default();
    let path =
        path.split_once("://").map_or(path, |(_, rest)| rest.split_once('/').map_or("", |it| it.1));
    path.split('/').filter(|part| !part.is_empty())
}

fn route(method: &str, path: &str) -> u64 {
    let is_name = |part: &&str| part.len() <= 2 || !part.bytes().any(|it| it.is_ascii_digit());
    let names = parts(path).take(ROUTE_DEPTH).filter(|it| is_name(it) && it.parse::<u8>().is_err());
    names.fold(words::add(words::EMPTY, method), words::add)
}

fn is_probe_path(path: &str) -> bool {
    const NAMES: [&str; 16] = [
        "health",
        "healthz",
        "healthy",
        "healthcheck",
        "health-check",
        "health_check",
        "livez",
        "readyz",
        "live",
        "ready",
        "liveness",
        "readiness",
        "ping",
        "metrics",
        "prometheus",
        "grpc.health.v1.Health",
    ];
    let is_named = |part: &str| NAMES.contains(&part.trim_start_matches('_'));
    parts(path).next_back().is_some_and(is_named)
        || parts(path).next().is_some_and(|it| it.contains("health") && is_named(it))
}

fn names_prober(text: &str) -> bool {
    static AGENTS: LazyLock<[Finder; 4]> = LazyLock::new(|| {
        ["kube-probe/", "ELB-HealthChecker", "GoogleHC/", "Prometheus/"].map(Finder::new)
    });
    AGENTS.iter().any(|agent| agent.find(text.as_bytes()).is_some())
}
