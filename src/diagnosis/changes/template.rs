//! What differs between two pod templates.

use super::difference::{Difference, Part, of_tables};
use crate::model::*;

/// `kubectl rollout restart` sets it to the time.
pub(super) const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// The differences, and whether they amount to no more than a restart.
pub(super) fn compare(old: &PodTemplate, new: &PodTemplate) -> (Vec<Difference>, bool) {
    // A table's row has no template.
    if old.spec.containers.is_empty() || new.spec.containers.is_empty() {
        return (Vec::new(), false);
    }
    let mut found = of_containers(&old.spec, &new.spec);
    found.extend(of_spec(&old.spec, &new.spec));
    if found.is_empty() && old.spec != new.spec {
        found.push(Difference::without_values(Part::PodSpec, "the pod's spec"));
    }
    let (old, new) = (&old.metadata, &new.metadata);
    let mut labels =
        of_tables(Part::Labels, [&old.labels, &new.labels], |key| format!("the label {key}"));
    labels.retain(|it| !it.key.ends_with("-hash") && it.key != "deployment");
    found.extend(labels);
    let (stamps, annotations): (Vec<_>, Vec<_>) =
        of_tables(Part::Annotations, [&old.annotations, &new.annotations], |key| {
            format!("the annotation {key}")
        })
        .into_iter()
        .partition(|it| is_restart_stamp(&it.key));
    found.extend(annotations.into_iter().map(|it| match is_checksum(&it.key) {
        true => Difference::without_values(Part::Checksum, it.field),
        false => it,
    }));
    let is_restart = found.is_empty() && !stamps.is_empty();
    (found, is_restart)
}

/// Dashboards and scripts have their own names for kubectl's annotation.
fn is_restart_stamp(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["restartedat", "restarted-at", "restartat", "redeploy"].iter().any(|it| key.contains(it))
}

fn is_checksum(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["checksum", "hash", "stakater"].iter().any(|it| key.contains(it))
}

/// Two pods of one workload differ in their nodes and claims, so only this is compared of them.
pub(super) fn of_containers(old: &PodSpec, new: &PodSpec) -> Vec<Difference> {
    let mut found = Vec::new();
    for after in new.all_containers() {
        match old.container(&after.name) {
            Some(before) if before == after => {}
            Some(before) => of_container(before, after, &mut found),
            None => found.extend(image(Part::Containers, &after.name, None, Some(after))),
        }
    }
    let removed = old.all_containers().filter(|it| new.container(&it.name).is_none());
    found.extend(removed.filter_map(|it| image(Part::Containers, &it.name, Some(it), None)));
    found
}

fn image(
    part: Part,
    name: &str,
    before: Option<&Container>,
    after: Option<&Container>,
) -> Option<Difference> {
    let [before, after] = [before, after].map(|it| it.map(|it| it.image.clone()));
    Difference::of(part, format!("the image of {name}"), before, after)
}

fn of_container(before: &Container, after: &Container, found: &mut Vec<Difference>) {
    let name = &after.name;
    found.extend(image(Part::Image, name, Some(before), Some(after)));
    let mut compare = |part, field: &str, show: &dyn Fn(&Container) -> String| {
        let [before, after] = [before, after].map(|it| Some(show(it)).filter(|it| !it.is_empty()));
        found.extend(Difference::of(part, format!("the {field} of {name}"), before, after));
    };
    compare(Part::Command, "command", &|it| joined(it.command.iter().chain(&it.args), " "));
    compare(Part::Resources, "requests", &|it| amounts(&it.resources.requests));
    compare(Part::Resources, "limits", &|it| amounts(&it.resources.limits));
    compare(Part::Ports, "ports", &|it| joined(it.ports.iter().map(|it| it.container_port), ","));
    compare(Part::Probes, "startup probe", &|it| probe(it.startup_probe.as_deref()));
    compare(Part::Probes, "liveness probe", &|it| probe(it.liveness_probe.as_deref()));
    compare(Part::Probes, "readiness probe", &|it| probe(it.readiness_probe.as_deref()));
    compare(Part::Volumes, "mounts", &|it| {
        joined(it.volume_mounts.iter().map(|it| &it.mount_path), ",")
    });
    compare(Part::Environment, "sources of variables", &|it| {
        let sources = it
            .env_from
            .iter()
            .filter_map(|it| source(it.config_map_ref.as_ref(), it.secret_ref.as_ref()));
        joined(sources, ", ")
    });
    let [old, new] = [before, after].map(variables);
    let variables =
        of_tables(Part::Environment, [&old, &new], |key| format!("the variable {key} of {name}"));
    found.extend(variables.into_iter().map(|it| match it.key.starts_with("STAKATER_") {
        true => Difference::without_values(Part::Checksum, it.field),
        false => it,
    }));
}

fn of_spec(old: &PodSpec, new: &PodSpec) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut compare = |part, field: &str, show: &dyn Fn(&PodSpec) -> String| {
        let [before, after] = [old, new].map(|it| Some(show(it)).filter(|it| !it.is_empty()));
        found.extend(Difference::of(part, field, before, after));
    };
    compare(Part::PodSpec, "the service account", &|it| it.service_account_name.clone());
    compare(Part::PodSpec, "the DNS policy", &|it| it.dns_policy.clone());
    compare(Part::Placement, "the node selector", &|it| {
        joined(it.node_selector.iter().map(|(key, value)| format!("{key}={value}")), ",")
    });
    if old.affinity != new.affinity {
        found.push(Difference::without_values(Part::Placement, "the affinity"));
    }
    if old.tolerations != new.tolerations {
        found.push(Difference::without_values(Part::Placement, "the tolerations"));
    }
    let [old, new] = [old, new].map(volumes);
    found.extend(of_tables(Part::Volumes, [&old, &new], |key| format!("the volume {key}")));
    // A volume's name says nothing of whether its source's name is a secret.
    found.iter_mut().for_each(|it| it.key.clear());
    found
}

fn variables(container: &Container) -> Labels {
    let value = |it: &EnvVar| {
        let from = it.value_from.as_deref();
        from.and_then(|it| source(it.config_map_key_ref.as_ref(), it.secret_key_ref.as_ref()))
            .unwrap_or_else(|| it.value.clone())
    };
    container.env.iter().map(|it| (it.name.clone(), value(it))).collect()
}

fn volumes(spec: &PodSpec) -> Labels {
    let text = |it: &Volume| {
        let claim =
            it.persistent_volume_claim.as_ref().map(|it| format!("claim {}", it.claim_name));
        source(it.config_map.as_deref(), it.secret.as_deref())
            .or(claim)
            .unwrap_or("a volume".into())
    };
    spec.volumes.iter().map(|it| (it.name.clone(), text(it))).collect()
}

fn source(config_map: Option<&Reference>, secret: Option<&Reference>) -> Option<String> {
    let (kind, it) = config_map.map(|it| ("ConfigMap", it)).or(secret.map(|it| ("Secret", it)))?;
    Some(match it.key.as_str() {
        "" => format!("{kind} {}", it.name),
        key => format!("{key} of {kind} {}", it.name),
    })
}

fn probe(probe: Option<&Probe>) -> String {
    let Some(it) = probe else { return String::new() };
    let target = it.http_get.as_ref().or(it.tcp_socket.as_ref()).or(it.grpc.as_ref());
    let port = target.and_then(|it| it.port.as_ref()).map(|it| format!(":{it}"));
    format!(
        "{}{} delay={}s timeout={}s period={}s failures={}",
        port.unwrap_or("exec".into()),
        target.map_or("", |it| &it.path),
        it.initial_delay_seconds,
        it.timeout_seconds,
        it.period_seconds,
        it.failure_threshold,
    )
}

fn amounts(amounts: &Quantities) -> String {
    joined(amounts.iter().map(|(name, amount)| format!("{name}={amount}")), ",")
}

fn joined(items: impl Iterator<Item = impl ToString>, separator: &str) -> String {
    items.map(|it| it.to_string()).collect::<Vec<_>>().join(separator)
}
