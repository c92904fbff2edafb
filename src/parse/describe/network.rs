//! Described Services, endpoints, Ingresses and network policies.

use super::fields::Fields;
use crate::{model::*, parse::printed};

/// The name, number and protocol in `web  80/TCP`.
fn port_parts(text: &str) -> (&str, &str, &str) {
    let (name, port) = text.rsplit_once([' ', '\t']).unwrap_or(("", text));
    let (number, protocol) = port.split_once('/').unwrap_or((port, ""));
    (if name.starts_with('<') { "" } else { name.trim() }, number, protocol)
}

pub fn service(fields: Fields) -> Service {
    let port = |group: Fields| {
        let (name, number, protocol) = port_parts(group.raw("Port")?);
        Some(ServicePort {
            name: name.into(),
            port: number.parse().ok()?,
            target_port: group.raw("TargetPort").map(|text| printed::port(port_parts(text).1)),
            node_port: port_parts(group.get("NodePort")).1.parse().unwrap_or_default(),
            protocol: protocol.into(),
        })
    };
    Service {
        spec: ServiceSpec {
            kind: fields.get("Type").into(),
            selector: fields.labels("Selector"),
            ports: fields
                .groups(|fields| fields[0].key == "Port")
                .into_iter()
                .filter_map(port)
                .collect(),
            cluster_ip: fields.get("IP").into(),
            external_name: fields.get("External Name").into(),
        },
        status: printed::exposed(fields.get("LoadBalancer Ingress")),
    }
}

/// A Service lists the ready addresses under each of its ports.
pub fn service_endpoints(fields: Fields) -> Option<Endpoints> {
    let lists = fields.0.iter().filter(|field| field.key == "Endpoints");
    let lists: Vec<_> =
        lists.map(|field| printed::endpoints(field.value)).collect::<Option<_>>()?;
    (!lists.is_empty())
        .then(|| Endpoints { subsets: lists.into_iter().flat_map(|list| list.subsets).collect() })
}

/// Rows of `NAME PORT PROTOCOL`.
fn port_table(fields: Fields) -> Vec<ServicePort> {
    let port = |words: Vec<&str>| {
        let [name, number, protocol] = words[..] else { return None };
        let name = if name.starts_with('<') { "" } else { name }.into();
        Some(ServicePort {
            name,
            port: number.parse().ok()?,
            protocol: protocol.into(),
            ..ServicePort::default()
        })
    };
    fields.under("Ports").iter().filter_map(|field| port(field.words())).collect()
}

pub fn endpoints(fields: Fields) -> Endpoints {
    let subset = |group: Fields| {
        let addresses = |key| printed::items(group.get(key)).map(printed::address).collect();
        EndpointSubset {
            addresses: addresses("Addresses"),
            not_ready_addresses: addresses("NotReadyAddresses"),
            ports: port_table(group),
        }
    };
    Endpoints {
        subsets: fields
            .groups(|fields| fields[0].key == "Addresses")
            .into_iter()
            .map(subset)
            .collect(),
    }
}

pub fn slice(fields: Fields) -> EndpointSlice {
    let endpoint = |group: Fields| Endpoint {
        addresses: printed::items(group.get("- Addresses")).map(str::to_owned).collect(),
        conditions: EndpointConditions { ready: group.get("Ready").parse().ok() },
        target_ref: Named {
            name: group.get("TargetRef").rsplit('/').next().unwrap_or_default().into(),
        },
    };
    let endpoints = fields.groups(|fields| fields[0].key == "- Addresses");
    EndpointSlice {
        endpoints: endpoints.into_iter().map(endpoint).collect(),
        ports: port_table(fields),
    }
}

/// `SERVICE:PORT`
fn backend(text: &str) -> Option<IngressBackend> {
    let (name, port) = text
        .split_once(':')
        .filter(|(name, port)| crate::parse::names::is_label(name) && !port.is_empty())?;
    let port = match port.parse() {
        Ok(number) => BackendPort { name: String::new(), number },
        Err(_) => BackendPort { name: port.into(), number: 0 },
    };
    Some(IngressBackend { service: Some(BackendService { name: name.into(), port }) })
}

pub fn ingress(fields: Fields) -> Ingress {
    let mut rules: Vec<IngressRule> = Vec::new();
    for words in fields.under("Rules").iter().map(|field| field.words()) {
        if let [host] = words[..] {
            rules.push(IngressRule {
                host: if host == "*" { "" } else { host }.into(),
                ..IngressRule::default()
            });
        } else if let Some(rule) = rules.last_mut()
            && let Some(backend) = words.iter().take(2).find_map(|word| backend(word))
        {
            let path =
                words.first().filter(|word| word.starts_with('/')).copied().unwrap_or_default();
            rule.http.paths.push(IngressPath { path: path.into(), backend });
        }
    }
    let secrets = fields.list("TLS").filter_map(|text| text.split_once(" terminates"));
    // Old versions print this name when there is no default backend.
    let default = fields
        .get("Default backend")
        .split(' ')
        .next()
        .filter(|name| *name != "default-http-backend:80");
    Ingress {
        spec: IngressSpec {
            ingress_class_name: fields.get("Ingress Class").into(),
            default_backend: default.and_then(backend),
            rules,
            tls: secrets.map(|(name, _)| IngressTls { secret_name: name.into() }).collect(),
        },
        status: printed::exposed(fields.get("Address")),
    }
}

pub fn policy(fields: Fields) -> NetworkPolicy {
    let rules = |heading: &str| {
        let lines = fields.after(heading).until(&["Allowing egress traffic", "Policy Types"]).0;
        let is_sealed = lines.first().is_none_or(|it| it.text.starts_with("<none>"));
        let rules = lines.split(|it| it.text.starts_with("-----")).filter(|_| !is_sealed);
        rules.map(|lines| policy_rule(Fields(lines))).collect()
    };
    NetworkPolicy {
        spec: PolicySpec {
            pod_selector: printed::selector(fields.get("PodSelector")),
            policy_types: printed::items(fields.get("Policy Types")).map(str::to_owned).collect(),
            ingress: rules("Allowing ingress traffic"),
            egress: rules("Allowing egress traffic"),
        },
    }
}

fn policy_rule(fields: Fields) -> PolicyRule {
    let peers = fields.groups(|it| ["From", "To"].contains(&it[0].key) && it[0].value.is_empty());
    let peer = |peer: Fields| PolicyPeer {
        pod_selector: peer.raw("PodSelector").map(printed::selector),
        namespace_selector: peer.raw("NamespaceSelector").map(printed::selector),
    };
    let ports = fields.0.iter().filter(|it| it.key.starts_with("To Port")).filter_map(|field| {
        let (ports, protocol) = field.value.split_once('/')?;
        let range = ports.split_once('-').filter(|_| field.key.ends_with("Range"));
        let (first, last) = range.unwrap_or((ports, ""));
        Some(PolicyPort {
            port: (first != "<nil>").then(|| printed::port(first)),
            end_port: last.parse().ok(),
            protocol: protocol.into(),
        })
    });
    PolicyRule { peers: peers.into_iter().map(peer).collect(), ports: ports.collect() }
}
