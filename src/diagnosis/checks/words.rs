//! Values as kubectl prints them, and likeness between names.

use crate::model::*;

/// `app=web,tier=front`
pub fn labels(labels: &Labels) -> String {
    or_none(labels.iter().map(|(key, value)| format!("{key}={value}")), ",")
}

pub fn or_none(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    let text = items.into_iter().collect::<Vec<_>>().join(separator);
    if text.is_empty() { "<none>".into() } else { text }
}

/// The API leaves out the default.
pub fn protocol(protocol: &str) -> &str {
    if protocol.is_empty() { "TCP" } else { protocol }
}

/// `Ports: 8080/TCP (http), 9090/TCP`
pub fn container_ports(container: &Container) -> String {
    let port = |port: &ContainerPort| {
        let name = if port.name.is_empty() { String::new() } else { format!(" ({})", port.name) };
        format!("{}/{}{name}", port.container_port, protocol(&port.protocol))
    };
    format!(
        "container {}: Ports: {}",
        container.name,
        or_none(container.ports.iter().map(port), ", ")
    )
}

/// Whether one could be a slip for the other: a letter or two apart, or with a part added.
pub fn are_alike(one: &str, other: &str) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let slips = if short.len() < 6 { 1 } else { 2 };
    short.len() >= 3
        && (long.starts_with(short)
            || long.ends_with(short)
            || (long.len() - short.len() <= slips && strsim::osa_distance(short, long) <= slips))
}

/// `web-0 0/1 CrashLoopBackOff`
pub fn pod_row(object: &Object) -> Evidence {
    let text = object.pod_columns().map_or("it has no ready pod".into(), |row| {
        format!("{} {}/{} {}", object.id.name, row.ready, row.containers, row.status)
    });
    Evidence::about(&object.id, text)
}

pub fn event(about: &ObjectRef, event: &Event) -> Evidence {
    let worded = || Evidence { time: event.last, ..Evidence::about(about, event.text()) };
    event.cited.clone().unwrap_or_else(worded)
}

/// `disk in (ssd,nvme)`
pub fn requirement(Requirement { key, operator, values }: &Requirement) -> String {
    match &**operator {
        "In" if values.len() == 1 => format!("{key}={}", values.concat()),
        "Exists" => key.clone(),
        "DoesNotExist" => format!("!{key}"),
        _ => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
    }
}

pub fn selector(selector: &Selector) -> String {
    let pairs = selector.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
    or_none(pairs.chain(selector.match_expressions.iter().map(requirement)), ",")
}

/// `dedicated=batch:NoSchedule`
pub fn taint(Taint { key, value, effect }: &Taint) -> String {
    if value.is_empty() { format!("{key}:{effect}") } else { format!("{key}={value}:{effect}") }
}

pub fn condition(about: &ObjectRef, condition: &Condition) -> Evidence {
    let Condition { kind, status, reason, message, .. } = condition;
    let text = format!("{kind}={status} {reason}: {}", one_line(message));
    let text = text.trim_end_matches([':', ' ']);
    Evidence { time: condition.last_transition_time, ..Evidence::about(about, text) }
}
