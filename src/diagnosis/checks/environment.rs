//! Reads the addresses of Services out of containers' environments.

use std::net::Ipv4Addr;

use super::{
    ClusterIndex, Member,
    variables::{self, Variable},
};
use crate::model::*;

/// Words in the name of a variable that holds an address.
const ADDRESS_WORDS: &[&str] = &[
    "ADDR",
    "ADDRESS",
    "ADDRESSES",
    "HOST",
    "HOSTS",
    "HOSTNAME",
    "URL",
    "URI",
    "DSN",
    "ENDPOINT",
    "SERVER",
    "SERVERS",
    "SERVICE",
    "BROKER",
    "BROKERS",
    "BACKEND",
    "UPSTREAM",
];
/// Words in the name of one that tells a program about itself, or is for a browser.
const OTHER_WORDS: &[&str] =
    &["LISTEN", "BIND", "ADVERTISE", "PUBLIC", "EXTERNAL", "ORIGIN", "PROXY", "IMAGE", "ALLOWED"];
const HOSTLESS_SCHEMES: &[&str] = &["file", "unix", "s3", "gs", "sqlite", "secret", "vault", "fd"];

/// A host in a variable, and the Service that it stands for.
pub struct Address<'a> {
    pub member: Member<'a>,
    pub container: &'a Container,
    pub variable: Variable<'a>,
    pub host: &'a str,
    pub service: ObjectRef,
    /// With the variable that gives it, which may be a second one.
    pub port: Option<(u16, Variable<'a>)>,
}

impl Address<'_> {
    /// Quotes only the host and port: the rest of a URL may hold a password.
    pub fn line(&self) -> Evidence {
        let (name, host) = (&self.variable.name, self.host);
        let text = match &self.port {
            Some((port, source)) if source.name != *name => {
                format!("{name}: {host}   {}: {port}", source.name)
            }
            Some((port, _)) => format!("{name}: {host}:{port}"),
            None => format!("{name}: {host}"),
        };
        let maps = self.config_maps();
        let from = if maps.is_empty() { "" } else { "   from ConfigMap " };
        let line = format!("Environment: {text}{from}{}", maps.join(" and "));
        Evidence::about(&self.member.object.id, line)
    }

    fn config_maps(&self) -> Vec<&str> {
        let sources = [&self.variable].into_iter().chain(self.port.iter().map(|(_, it)| it));
        let mut names: Vec<_> = sources.filter_map(|it| Some(it.entry?.config_map)).collect();
        names.dedup();
        names
    }

    fn is_complained_of(&self, cluster: &ClusterIndex) -> bool {
        let workload = Some(cluster.state.workload_of(&self.member.object.id));
        let complaints = match cluster.state.get(&self.service) {
            Some(service) => cluster.suspects.complaints_of(service),
            None => cluster.suspects.naming(&self.service.name).collect(),
        };
        complaints.iter().any(|it| it.suspect.subject.workload == workload)
    }

    pub fn call(&self) -> (ObjectRef, Evidence) {
        (self.service.clone(), self.line())
    }
}

pub fn addresses<'a>(cluster: &ClusterIndex<'a>) -> Vec<Address<'a>> {
    let mut addresses = read(cluster, |caller, _, host| service(cluster, caller, host));
    addresses.retain(|it| !it.variable.needs_complaint() || it.is_complained_of(cluster));
    addresses
}

/// Hosts that are not Services, in variables that are named after one: `CART_ADDR=localhost:7070`.
pub fn strays<'a>(cluster: &ClusterIndex<'a>) -> Vec<Address<'a>> {
    read(cluster, |caller, variable, host| {
        let stem = variable.name.rsplit_once('_')?.0.to_ascii_lowercase();
        let names = [stem.replace('_', "-"), stem.replace('_', "")];
        let meant =
            names.iter().find_map(|it| cluster.state.get(&caller.sibling(Kind::Service, it)))?;
        let is_its_ip = meant.service()?.spec.cluster_ip == host;
        (service(cluster, caller, host).is_none() && !is_its_ip).then(|| meant.id.clone())
    })
}

fn read<'a>(
    cluster: &ClusterIndex<'a>,
    service: impl Fn(&ObjectRef, &Variable, &str) -> Option<ObjectRef>,
) -> Vec<Address<'a>> {
    let mut addresses = Vec::new();
    for &member in &cluster.members {
        for container in member.spec.all_containers() {
            let all = variables::of(cluster, &member, container);
            let is_last = |&(at, it): &(usize, &Variable)| {
                all[at + 1..].iter().all(|later| later.name != it.name)
            };
            for (_, variable) in
                all.iter().enumerate().filter(|(_, it)| holds_address(it)).filter(is_last)
            {
                addresses.extend(variable.value.split(',').filter_map(|item| {
                    let (host, port) = host_and_port(item.trim())?;
                    let port = port
                        .map(|port| (port, variable.clone()))
                        .or_else(|| paired_port(&all, variable));
                    let service = service(&member.object.id, variable, host)?;
                    Some(Address {
                        member,
                        container,
                        variable: variable.clone(),
                        host,
                        service,
                        port,
                    })
                }));
            }
        }
    }
    addresses
}

pub fn holds_address(variable: &Variable) -> bool {
    let name = variable.name.to_ascii_uppercase();
    let last = name.rsplit(['_', '.']).next().unwrap_or_default();
    // `SERVICE=cart` is a name and not an address; `SERVICE=cart:80` is one.
    let is_named = ADDRESS_WORDS.contains(&last)
        && (variable.value.contains(':') || last.starts_with("HOST") || last.starts_with("ADDR"));
    (is_named || variable.value.contains("://"))
        && name != "HOSTNAME"
        && !OTHER_WORDS.iter().any(|it| name.contains(it))
        // A whole file, which a ConfigMap may hold beside its variables.
        && !variable.value.trim_end().contains('\n')
}

pub fn host_and_port(text: &str) -> Option<(&str, Option<u16>)> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
    let rest = if scheme == "dns" { rest.trim_start_matches('/') } else { rest };
    let authority = rest.rsplit('@').next()?.split(['/', '?', ';']).next()?;
    let (host, port) = match authority.split_once(':') {
        Some((host, port)) => (host, Some(port.parse().ok()?)),
        None => (authority, None),
    };
    let is_name = (host.starts_with(|c: char| c.is_ascii_lowercase())
        || host.parse::<Ipv4Addr>().is_ok())
        && host.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    let is_remote = !["0.0.0.0", "true", "false", "none"].contains(&host)
        && !HOSTLESS_SCHEMES.contains(&scheme);
    (is_name && is_remote).then_some((host, port))
}

/// `DB_PORT` beside `DB_HOST`.
fn paired_port<'a>(all: &[Variable<'a>], host: &Variable) -> Option<(u16, Variable<'a>)> {
    let stem = host.name.strip_suffix("HOST").filter(|stem| !stem.is_empty())?;
    let variable = all.iter().rfind(|it| it.name.strip_suffix("PORT") == Some(stem))?;
    Some((variable.value.parse().ok()?, variable.clone()))
}

fn service(cluster: &ClusterIndex, caller: &ObjectRef, host: &str) -> Option<ObjectRef> {
    let is_namespace =
        |name: &str| cluster.state.in_namespace(Kind::Service, name).next().is_some();
    match host.split('.').collect::<Vec<_>>()[..] {
        ["localhost"] => None,
        [name] => Some(caller.sibling(Kind::Service, name)),
        [name, namespace] if is_namespace(namespace) => {
            Some(ObjectRef::new(Kind::Service, namespace, name))
        }
        [name, namespace, "svc"] | [name, namespace, "svc", "cluster", "local", ..] => {
            Some(ObjectRef::new(Kind::Service, namespace, name))
        }
        _ => None,
    }
}
