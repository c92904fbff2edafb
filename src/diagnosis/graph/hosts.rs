//! Finds the Services and pods whose addresses a text gives.

use std::{cell::OnceCell, collections::HashMap};

use super::{Edge, Need};
use crate::{model::*, timeline::State};

/// What programs write just before a host that has no port after it.
const BEFORE_HOST: &[&str] = &[
    "://",
    "@",
    "lookup ",
    "host ",
    "host=",
    "host: ",
    "host name ",
    "server at ",
    "server ",
    "connect to ",
    "connecting to ",
    "ENOTFOUND ",
    "EAI_AGAIN ",
    "UnknownHostException: ",
];
/// What servers write just before the address of a client.
const BEFORE_CLIENT: &[&str] = &["from ", "client", "remote", "peer"];
/// A longer text is a dump of data, and its start says what it is.
const MOST_BYTES: usize = 16 * 1024;

pub(super) struct Addresses<'a> {
    state: &'a State,
    by_ip: OnceCell<HashMap<&'a str, &'a ObjectRef>>,
}

/// The runs of characters that names and addresses are made of, each with its offset.
pub(in crate::diagnosis) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let text = &text[..text.floor_char_boundary(MOST_BYTES)];
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '-' | '.')));
    let placed = words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word));
    placed.map(|(at, word)| (at, word.trim_end_matches('.'))).filter(|(_, word)| !word.is_empty())
}

impl<'a> Addresses<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state, by_ip: OnceCell::new() }
    }

    /// `namespace` is where a name without one is looked up.
    pub fn named_in(&self, text: &str, namespace: &str) -> Vec<Need> {
        let need = |(at, word): (usize, &str)| {
            let (before, after) = (&text[..at], &text[at + word.len()..]);
            let has_port =
                after.strip_prefix(':').is_some_and(|it| it.starts_with(char::is_numeric));
            if word.parse::<std::net::Ipv4Addr>().is_ok() {
                return self.of_ip(word, before, has_port);
            }
            let object = self.service(word, namespace)?;
            let opening = before.trim_end_matches(['"', '\'', '\\']);
            let is_address = has_port
                || word.contains('.')
                || BEFORE_HOST.iter().any(|it| opening.ends_with(it));
            match is_address {
                true => Some(Need { edge: Edge::Calls, object }),
                // A part of a path or of a longer name.
                false if before.ends_with(['/', '_']) || after.starts_with('_') => None,
                false => Some(Need { edge: Edge::MayCall, object }),
            }
        };
        words(text).filter_map(need).collect()
    }

    /// The workloads whose pods a server's line gives as its client.
    pub fn clients_in(&self, text: &str) -> Vec<ObjectRef> {
        let pods = words(text).filter(|&(at, _)| precedes_client(&text[..at]));
        let pods = pods.filter_map(|(_, word)| self.by_ip().get(word));
        pods.filter(|id| id.kind == Kind::Pod).map(|id| self.state.workload_of(id)).collect()
    }

    fn service(&self, host: &str, namespace: &str) -> Option<ObjectRef> {
        if !host.starts_with(|c: char| c.is_ascii_lowercase()) {
            return None;
        }
        let known = |namespace, name| {
            Some(ObjectRef::new(Kind::Service, namespace, name))
                .filter(|it| self.state.get(it).is_some())
        };
        let labels: Vec<_> = host.split('.').take_while(|&label| label != "svc").take(4).collect();
        match labels[..] {
            [name] => known(namespace, name),
            // The second form is one pod of a headless Service.
            [first, second] => known(second, first).or_else(|| known(namespace, second)),
            [_, name, namespace] => known(namespace, name),
            _ => None,
        }
    }

    fn of_ip(&self, ip: &str, before: &str, has_port: bool) -> Option<Need> {
        let id = *self.by_ip().get(ip)?;
        if id.kind == Kind::Service {
            return Some(Need { edge: Edge::Calls, object: id.clone() });
        }
        (has_port && !precedes_client(before))
            .then(|| Need { edge: Edge::Calls, object: self.state.workload_of(id) })
    }

    fn by_ip(&self) -> &HashMap<&'a str, &'a ObjectRef> {
        self.by_ip.get_or_init(|| {
            let state = self.state;
            // A later entry wins, and a new pod may have a deleted one's address.
            let pods = state.departed().map(|it| &it.object).chain(state.of_kind(Kind::Pod));
            let pods = pods.filter_map(|object| {
                let pod = object.pod().filter(|it| !it.spec.host_network)?;
                Some((pod.status.pod_ip.as_str(), &object.id))
            });
            let services = state.of_kind(Kind::Service);
            let services =
                services.filter_map(|it| Some((it.service()?.spec.cluster_ip.as_str(), &it.id)));
            pods.chain(services).collect()
        })
    }
}

/// An access log begins with the client's address, at most after a level.
fn precedes_client(before: &str) -> bool {
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(16))..];
    ["", "INFO:"].contains(&before.trim()) || BEFORE_CLIENT.iter().any(|it| near.contains(it))
}
