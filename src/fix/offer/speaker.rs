//! Keeps a fix off a container that only reports the failure of something else.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::{Case, Refusal, write::Write};
use crate::model::*;

/// Words in the image or the name of a database or a broker, and the ports that they serve.
const SERVERS: &[&str] = &[
    "postgres",
    "postgresql",
    "postgis",
    "timescaledb",
    "spilo",
    "pgbouncer",
    "mysql",
    "mariadb",
    "percona",
    "mssql",
    "redis",
    "valkey",
    "mongo",
    "mongod",
    "mongodb",
    "elasticsearch",
    "opensearch",
    "rabbitmq",
    "kafka",
    "cassandra",
    "clickhouse",
];
const SERVER_PORTS: &[u16] = &[1433, 3306, 5432, 5672, 6379, 6432, 9042, 9092, 9200, 27017];
/// PostgreSQL starts its own lines with a process id, and its clients quote them without one.
static SERVER_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[\d+\]:? (?:\S*@\S* )?(?:FATAL|ERROR|LOG):  ").expect("a constant pattern")
});

pub fn check(case: &Case, fix: &Fix, values: &Values) -> Result<(), Refusal> {
    let finding = case.finding;
    let Some(speaker) = finding.subject.pod() else { return Ok(()) };
    if fix.requires.contains(&Precondition::Server) && !is_server(case) {
        return Err(Refusal::Misfit(format!("It is for the server, and {speaker} is a client.")));
    }
    if finding.witness != Witness::ContainerLog {
        return Ok(());
    }
    let is_own = |write: &Write| {
        let names_place =
            write.template.names().any(|it| ["workload", "serviceaccount"].contains(&it));
        names_place || write.target.as_ref().is_some_and(|target| case.is_subject(target))
    };
    let changes_speaker = case.writes(fix, values).iter().any(is_own);
    let changes_its_node = fix
        .steps
        .iter()
        .any(|step| step.is_on_node() || matches!(step, Step::Cordon | Step::Uncordon));
    let other = (changes_speaker.then(|| other_workload(case)).flatten())
        .or_else(|| changes_its_node.then(|| other_node(case))?);
    if let Some(other) = other {
        return Err(Refusal::Harmful(format!(
            "{speaker} only reports this. The fault is with {other}."
        )));
    }
    if changes_speaker && would_stop_it(finding) && has_outlived_it(case) {
        return Err(Refusal::Untrusted(format!(
            "{speaker} is still ready, so its line may be about another program."
        )));
    }
    Ok(())
}

/// Whether a container that had this fault itself would have ended, or lost its readiness.
fn would_stop_it(finding: &Finding) -> bool {
    use Effect::*;
    // The events of a probe quote the container too, and may well be about one that is ready again.
    let is_logged = finding.evidence.iter().all(|line| line.event_namespace.is_none());
    finding.fatal
        || matches!(finding.effect, ContainerStart | Sandbox)
        || (is_logged && matches!(finding.effect, Unready | Volume))
}

/// A container that logs has been admitted, scheduled and pulled, and has not been removed.
fn is_never_own(effect: Effect) -> bool {
    use Effect::*;
    matches!(effect, Admission | Scheduling | Image | Eviction | Teardown)
}

/// Whose failure the line tells of, if it is not the speaker's.
fn other_workload(case: &Case) -> Option<String> {
    use Effect::*;
    let finding = case.finding;
    let is_failed_call = matches!(finding.effect, Auth | Tls | Connection | Dns);
    if is_failed_call && !finding.fatal && is_server(case) {
        return Some("one of its clients".into());
    }
    // A failed call names the other side, and may still be the caller's fault.
    let named = (!is_failed_call).then(|| named_pod(case)).flatten();
    let is_other = is_never_own(finding.effect);
    named.map(|pod| pod.to_string()).or_else(|| is_other.then(|| "another pod or program".into()))
}

/// Only an agent speaks for the node that it runs on. A controller speaks of every node.
fn other_node(case: &Case) -> Option<String> {
    use Effect::*;
    let own = case.finding.subject.node.as_deref();
    let mut named = names_after(case, &["node", "nodename"]).map(ObjectRef::node);
    if let Some(node) = named.find(|it| Some(&*it.name) != own && case.state.get(it).is_some()) {
        return Some(node.to_string());
    }
    let workload = case.finding.subject.workload.as_ref();
    let is_agent = workload.is_some_and(|it| it.kind == Kind::DaemonSet);
    let effect = case.finding.effect;
    let is_about_any_node =
        is_never_own(effect) || matches!(effect, NodeDown | KubeletExit | RuntimeDown);
    (!is_agent && is_about_any_node).then(|| "a node that may not be its own".into())
}

/// The words of the first line, where `pod="shop/db-0"` is `pod` and `shop/db-0`.
fn words<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
    let line = case.finding.evidence.first().map_or("", |line| &line.text);
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"-./".contains(c));
    words.filter(|word| !word.is_empty())
}

fn names_after<'a>(case: &Case<'a>, keys: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let words = words(case);
    let pairs = words.clone().zip(words.skip(1));
    pairs.filter(|(key, _)| keys.iter().any(|it| key.eq_ignore_ascii_case(it))).map(|it| it.1)
}

/// A pod of another workload that the line names, unless it names one of its own too.
fn named_pod(case: &Case) -> Option<ObjectRef> {
    let names = words(case).filter_map(|word| word.rsplit('/').next());
    // A pod's name that is a plain word may be in any line by chance.
    let mut names: HashSet<_> = names.filter(|name| name.contains('-')).collect();
    names.extend(names_after(case, &["pod", "pods"]).filter_map(|word| word.rsplit('/').next()));
    if names.is_empty() {
        return None;
    }
    let pods = case.state.of_kind(Kind::Pod).map(|pod| &pod.id);
    let named: Vec<_> = pods.filter(|pod| names.contains(&*pod.name)).collect();
    let is_own =
        |pod: &&ObjectRef| Some(case.state.workload_of(pod)) == case.finding.subject.workload;
    named.first().copied().filter(|_| !named.iter().any(is_own)).cloned()
}

/// Whether the container is ready, and has run without a break since before the first such line.
fn has_outlived_it(case: &Case) -> bool {
    let name = case.container().map(|container| &container.name);
    let pod = case.pod.filter(|pod| pod.pod_health() == Some(Health::Healthy));
    let status = pod.zip(name).and_then(|(pod, name)| pod.pod()?.status.container(name));
    status.is_some_and(|status| {
        let started = status.state.running.as_ref().map(|it| it.started_at);
        let is_since =
            started.flatten().zip(case.finding.first_seen).is_some_and(|(it, seen)| it <= seen);
        started.is_some() && (status.restart_count == 0 || is_since)
    })
}

fn is_server(case: &Case) -> bool {
    let (container, subject) = (case.container(), &case.finding.subject);
    let image = image_name(container.map_or("", |it| &it.image));
    let is_named_so = |name: &str| is_server_name(name, |word| SERVERS.contains(&word));
    let mut ports = container.into_iter().flat_map(|it| &it.ports);
    is_named_so(image)
        || subject.container.as_deref().is_some_and(is_named_so)
        || ports.any(|port| SERVER_PORTS.contains(&port.container_port))
        || case.finding.evidence.iter().any(|line| SERVER_LINE.is_match(&line.text))
}
