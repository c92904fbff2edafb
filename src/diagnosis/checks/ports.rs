//! A Service's ports against its pods'. A container may listen on a port that it doesn't declare,
//! so an undeclared port is a finding only with something else to show for it.

use std::collections::HashMap;

use super::{Flaw, Inspection, Member, cluster_index::distinct, services::Front, words};
use crate::model::*;

/// Words in the name of a port, or of a Service, that is not for the application's own traffic.
const SIDE_PORTS: &[&str] = &[
    "metric",
    "prom",
    "health",
    "probe",
    "admin",
    "debug",
    "status",
    "webhook",
    "telemetry",
    "jmx",
];

pub fn check(fronts: &[Front], inspection: &mut Inspection) {
    let behind: Vec<_> = fronts.iter().map(behind).collect();
    let mut aimed_at = HashMap::<_, Vec<_>>::new();
    for (front, members) in fronts.iter().zip(&behind) {
        for member in members {
            aimed_at.entry(&member.object.id).or_default().extend(&front.spec.ports);
        }
    }
    for (front, members) in fronts.iter().zip(&behind) {
        let Some(first) = members.first().filter(|_| front.object.detail > Detail::Row) else {
            continue;
        };
        if inspection.reported("service-selects-wrong-pods").any(|id| *id == front.object.id) {
            continue;
        }
        let taken = aimed_at.get(&first.object.id).map_or(&[][..], Vec::as_slice);
        for port in &front.spec.ports {
            let mut declared = members.iter().flat_map(|it| declared(it.spec)).map(|(_, it)| it);
            let flaw = match declared.any(|it| aims_at(port, it)) {
                true => wrong_protocol(front, port, members),
                false => wrong_target(front, port, members, taken),
            };
            flaw.into_iter().for_each(|flaw| inspection.report(flaw));
        }
    }
}

fn behind<'a>(front: &Front<'a>) -> Vec<Member<'a>> {
    let known = |members: &[Member<'a>]| distinct(members.iter().copied().filter(Member::has_spec));
    let pods = known(&front.pods);
    let runs = |it: &Member| it.object.workload().is_some_and(|it| it.status.ready_replicas > 0);
    if pods.is_empty() { known(&front.templates).into_iter().filter(runs).collect() } else { pods }
}

fn declared(spec: &PodSpec) -> impl Iterator<Item = (&Container, &ContainerPort)> {
    spec.all_containers()
        .flat_map(|container| container.ports.iter().map(move |port| (container, port)))
}

pub fn target(port: &ServicePort) -> Scalar {
    match &port.target_port {
        None | Some(Scalar::Number(0)) => Scalar::Number(port.port.into()),
        Some(target) => target.clone(),
    }
}

pub fn is_port(reference: &Scalar, port: &ContainerPort) -> bool {
    match reference {
        Scalar::Text(name) => *name == port.name || name.parse() == Ok(port.container_port),
        number => *number == Scalar::Number(port.container_port.into()),
    }
}

pub fn aims_at(port: &ServicePort, declared: &ContainerPort) -> bool {
    is_port(&target(port), declared)
}

pub fn is_side_port(name: &str) -> bool {
    SIDE_PORTS.iter().any(|word| name.contains(word))
}

/// The argument or variable that gives a container this port, which suggests that it listens there.
pub fn mention(container: &Container, port: &str) -> Option<String> {
    let has_it =
        |text: &str| text.split(|c: char| !c.is_ascii_digit()).any(|number| number == port);
    let line = || container.command.iter().chain(&container.args).map(String::as_str);
    if line().any(has_it) {
        return Some(format!("Command: {}", one_line(&line().collect::<Vec<_>>().join(" "))));
    }
    // `cache:6379` is somebody else's port.
    let is_own = |it: &&EnvVar| {
        let host = it.value.rsplit_once(':').map_or("", |(host, _)| host);
        has_it(&it.value) && (!host.ends_with(char::is_alphabetic) || it.name.contains("LISTEN"))
    };
    container.env.iter().find(is_own).map(|it| format!("Environment: {} holds {port}", it.name))
}

/// Whether its arguments, variables or probes name the port, declared or not.
pub fn uses(container: &Container, port: &str) -> bool {
    mention(container, port).is_some() || probed_ports(container).any(|it| it.to_string() == port)
}

pub fn probed_ports(container: &Container) -> impl Iterator<Item = &Scalar> {
    let probes = [&container.readiness_probe, &container.liveness_probe, &container.startup_probe];
    let targets =
        probes.into_iter().flatten().flat_map(|it| [&it.http_get, &it.tcp_socket, &it.grpc]);
    targets.flatten().filter_map(|it| it.port.as_ref())
}

fn port_line(front: &Front, port: &ServicePort) -> Evidence {
    let (protocol, target) = (words::protocol(&port.protocol), target(port));
    let name = if port.name.is_empty() { "<unset>" } else { &port.name };
    let text = format!("Port: {name} {}/{protocol}   TargetPort: {target}/{protocol}", port.port);
    Evidence::about(&front.object.id, text)
}

/// `taken` are the ports of every Service that selects these pods.
fn wrong_target(
    front: &Front,
    port: &ServicePort,
    members: &[Member],
    taken: &[&ServicePort],
) -> Option<Flaw> {
    let (target, member) = (target(port).to_string(), members.first()?);
    let is_named = target.parse::<u16>().is_err();
    let containers = || members.iter().flat_map(|it| it.spec.all_containers());
    if !is_named && containers().any(|it| uses(it, &target)) {
        return None;
    }
    let support = |(container, it): (&Container, &ContainerPort)| {
        usize::from(probed_ports(container).any(|probed| is_port(probed, it)))
            + usize::from(mention(container, &it.container_port.to_string()).is_some())
            + 2 * usize::from(
                it.container_port == port.port || (!it.name.is_empty() && it.name == port.name),
            )
    };
    let is_spare = |&(_, it): &(&Container, &ContainerPort)| {
        !taken.iter().any(|port| aims_at(port, it)) && !is_side_port(&it.name)
    };
    let is_called = front.turns_callers_away();
    let spare = declared(member.spec).filter(is_spare).max_by_key(|&it| support(it));
    let meant = spare.or_else(|| declared(member.spec).find(|&it| support(it) >= 2 || is_called));
    if meant.is_none() && !is_named {
        return None;
    }

    let is_sole = front.spec.ports.len() == 1;
    let is_aside = is_side_port(&port.name) || is_side_port(&front.object.id.name);
    let support = meant.map_or(0, support);
    let (severity, confidence) = match () {
        _ if is_named && (is_sole || is_called) && !is_aside => {
            (Severity::Error, Confidence::Confirmed)
        }
        _ if is_named => (Severity::Warning, Confidence::Confirmed),
        _ if is_aside => return None,
        _ if is_called && spare.is_some() => (Severity::Error, Confidence::Confirmed),
        _ if support >= 2 || (is_sole && (support > 0 || is_called)) => {
            (Severity::Error, Confidence::Likely)
        }
        // With its only port wrong, a Service would be of no use, so that much is worth a look.
        _ if is_sole => (Severity::Warning, Confidence::Possible),
        _ => return None,
    };
    let container = meant.map(|(container, _)| container).or(member.spec.containers.first())?;
    let listening = meant.map(|(_, it)| it.container_port.to_string());
    let lines = [
        Some(words::container_ports(container)),
        listening.as_ref().and_then(|it| mention(container, it)),
    ];
    let lines = lines.into_iter().flatten().map(|line| Evidence::about(&member.object.id, line));
    let mut values = vec![("port", port.port.to_string()), ("target", target)];
    values.extend(listening.map(|port| ("listening", port)));
    Some(Flaw {
        values,
        severity: Some(severity),
        confidence: Some(confidence),
        // If the pods do listen there, a new target would cut off every caller.
        withheld_fixes: Vec::from_iter(
            (confidence == Confidence::Possible).then_some("set-target-port"),
        ),
        ..front.flaw(
            "service-target-port-mismatch",
            [port_line(front, port)].into_iter().chain(lines).collect(),
        )
    })
}

fn wrong_protocol(front: &Front, port: &ServicePort, members: &[Member]) -> Option<Flaw> {
    let protocol = words::protocol(&port.protocol);
    let aimed = || {
        let all =
            members.iter().flat_map(|member| declared(member.spec).map(move |it| (member, it)));
        all.filter(|(_, (_, it))| aims_at(port, it))
    };
    let (member, (container, declared)) = aimed().next()?;
    let expected = words::protocol(&declared.protocol);
    // DNS and others serve both on one port, and often declare only one.
    let has_twin =
        |it: &ServicePort| aims_at(it, declared) && words::protocol(&it.protocol) == expected;
    if aimed().any(|(_, (_, it))| words::protocol(&it.protocol) == protocol)
        || front.spec.ports.iter().any(has_twin)
    {
        return None;
    }
    // TCP is also what a container's port says when nobody thought about it.
    let speaks_tcp = |name: &str| ["http", "grpc", "tcp"].iter().any(|word| name.contains(word));
    let is_shown = expected != "TCP"
        || probed_ports(container).any(|probed| is_port(probed, declared))
        || speaks_tcp(&port.name)
        || speaks_tcp(&declared.name)
        || target(port).to_string() == declared.name
        || front.turns_callers_away();
    let evidence = vec![
        port_line(front, port),
        Evidence::about(&member.object.id, words::container_ports(container)),
    ];
    Some(Flaw {
        values: vec![
            ("port", port.port.to_string()),
            ("protocol", protocol.into()),
            ("expected", expected.into()),
        ],
        severity: (!is_shown).then_some(Severity::Warning),
        confidence: (!is_shown).then_some(Confidence::Possible),
        ..front.flaw("service-protocol-mismatch", evidence)
    })
}
