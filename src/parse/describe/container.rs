//! One container of a described pod or template.

use super::fields::{Field, Fields};
use crate::{
    model::*,
    parse::{names::split_word, printed, time::Clock},
};

const QUOTES: [char; 3] = ['\'', '‘', '’'];
const AFTER_STATE: &[&str] = &["Last State", "Ready", "Restart Count", "Limits", "Requests"];

pub fn spec(name: &str, all: Fields) -> Container {
    // A variable may be named like any heading.
    let fields = all.until(&["Environment"]);
    let probe = |key| fields.raw(key).map(|text| Box::new(probe(text)));
    let env_from = all.after("Environment Variables from").until(&["Environment", "Mounts"]);
    let variables = all.after("Environment").until(&["Mounts"]).0.iter();
    Container {
        name: name.into(),
        image: fields.get("Image").into(),
        command: fields.list("Command").map(str::to_owned).collect(),
        args: fields.list("Args").map(str::to_owned).collect(),
        ports: ports(fields),
        env: variables
            .filter(|field| !field.key.is_empty() && !field.key.contains(' '))
            .map(variable)
            .collect(),
        env_from: env_from.0.iter().filter_map(source).collect(),
        volume_mounts: all.after("Mounts").0.iter().filter_map(mount).collect(),
        resources: Resources {
            requests: fields.quantities("Requests"),
            limits: fields.quantities("Limits"),
        },
        liveness_probe: probe("Liveness"),
        readiness_probe: probe("Readiness"),
        startup_probe: probe("Startup"),
        ..Container::default()
    }
}

/// `8080/TCP (http), 53/UDP`
fn ports(fields: Fields) -> Vec<ContainerPort> {
    let list = |one, many| printed::items(fields.raw(one).or(fields.raw(many)).unwrap_or_default());
    let mut host_ports =
        list("Host Port", "Host Ports").map(|text| text.split('/').next()?.parse().ok());
    let port = |text: &str| {
        let host_port = host_ports.next().flatten().unwrap_or_default();
        let (port, name) = split_word(text);
        let (number, protocol) = port.split_once('/')?;
        let name = name.trim_matches(['(', ')']).into();
        Some(ContainerPort {
            name,
            container_port: number.parse().ok()?,
            host_port,
            protocol: protocol.into(),
        })
    };
    list("Port", "Ports").filter_map(port).collect()
}

/// `http-get http://:8080/healthz delay=5s timeout=1s period=10s #success=1 #failure=3`
fn probe(text: &str) -> Probe {
    let number = |key: &str| {
        let value = text.rsplit(' ').find_map(|word| word.strip_prefix(key));
        value.and_then(|value| value.trim_end_matches('s').parse().ok()).unwrap_or_default()
    };
    let (method, rest) = split_word(text);
    let address = split_word(rest).0;
    let (scheme, address) = address.split_once("://").unwrap_or(("", address));
    let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let target = |wanted: &str| {
        (method == wanted).then(|| ProbeTarget {
            port: host.rsplit_once(':').map(|(_, port)| printed::port(port)),
            path: path.into(),
            scheme: scheme.to_ascii_uppercase(),
        })
    };
    Probe {
        http_get: target("http-get"),
        tcp_socket: target("tcp-socket"),
        grpc: target("grpc"),
        initial_delay_seconds: number("delay="),
        period_seconds: number("period="),
        timeout_seconds: number("timeout="),
        failure_threshold: number("#failure="),
    }
}

fn variable(field: &Field) -> EnvVar {
    let name = field.key.into();
    let mut source = EnvSource::default();
    let parts: Vec<_> = field.value.split(QUOTES).collect();
    if let ["<set to the key ", key, place, object, rest] = parts[..] {
        let reference = Some(Reference {
            name: object.into(),
            key: key.into(),
            optional: rest.ends_with("true"),
        });
        *if place.contains("secret") {
            &mut source.secret_key_ref
        } else {
            &mut source.config_map_key_ref
        } = reference;
    } else if !["(v1:", "(limits.", "(requests."].iter().any(|path| field.value.contains(path)) {
        return EnvVar { name, value: field.value.into(), value_from: None };
    }
    EnvVar { name, value: String::new(), value_from: Some(source.into()) }
}

/// `NAME  ConfigMap with prefix 'DB_'  Optional: false`, where the prefix may be left out.
fn source(field: &Field) -> Option<EnvFrom> {
    let (name, rest) = split_word(field.text);
    let reference =
        Some(Reference { name: name.into(), key: String::new(), optional: rest.ends_with("true") });
    let prefix = rest.split(QUOTES).nth(1).unwrap_or_default().into();
    match split_word(rest).0 {
        "ConfigMap" => Some(EnvFrom { prefix, config_map_ref: reference, secret_ref: None }),
        "Secret" => Some(EnvFrom { prefix, config_map_ref: None, secret_ref: reference }),
        _ => None,
    }
}

/// `/data from store (rw)`
fn mount(field: &Field) -> Option<Mount> {
    let (path, _) = field.text.split_once(" from ").filter(|(path, _)| path.starts_with('/'))?;
    Some(Mount { mount_path: path.into() })
}

/// `None` for a container that has no status yet.
pub fn status(name: &str, fields: Fields, clock: &Clock) -> Option<ContainerStatus> {
    let fields = fields.until(&["Environment"]);
    (fields.has("State") || fields.has("Last State")).then(|| ContainerStatus {
        name: name.into(),
        container_id: fields.get("Container ID").into(),
        ready: fields.get("Ready") == "True",
        started: None,
        restart_count: fields.get("Restart Count").parse().unwrap_or_default(),
        state: state(fields, "State", clock),
        last_state: state(fields, "Last State", clock),
    })
}

fn state(container: Fields, key: &str, clock: &Clock) -> ContainerState {
    let fields = container.after(key).until(AFTER_STATE);
    let time = |key| clock.read(fields.get(key)).map(|moment| moment.time);
    let reason = fields.get("Reason").to_owned();
    // The message is the container's own words, which may look like headings.
    let more = fields.after("Message").until(&["Exit Code"]).0.iter().map(|field| field.text);
    let message = fields.raw("Message").into_iter().chain(more).collect::<Vec<_>>().join("\n");
    let mut state = ContainerState::default();
    match container.get(key) {
        "Waiting" => state.waiting = Some(Waiting { reason, message }),
        "Running" => state.running = Some(Running { started_at: time("Started") }),
        "Terminated" => {
            state.terminated = Some(Box::new(Terminated {
                reason,
                message,
                exit_code: fields.get("Exit Code").parse().unwrap_or_default(),
                signal: fields.get("Signal").parse().unwrap_or_default(),
                container_id: String::new(),
                started_at: time("Started"),
                finished_at: time("Finished"),
            }));
        }
        _ => {}
    }
    state
}
