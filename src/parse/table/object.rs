//! What each kind's row says of its object.

use super::{custom, row::Row};
use crate::{
    model::*,
    parse::{printed, time::Clock},
};

/// `None` if the cells don't fit the kind.
pub fn from_row(
    kind: Kind,
    namespace: &str,
    name: &str,
    row: &Row,
    clock: &Clock,
) -> Option<Object> {
    let mut meta = Meta {
        name: name.trim_end_matches(" (default)").to_owned(),
        namespace: if kind.is_namespaced() { namespace.to_owned() } else { String::new() },
        creation_timestamp: clock.ago(row.get("AGE")),
        labels: printed::labels(row.get("LABELS")).into(),
        ..Meta::default()
    };
    if meta.name != name {
        meta.annotations.insert(printed::DEFAULT_CLASS.into(), "true".into());
    }
    let body = match kind {
        Kind::Pod => Body::Pod(pod(row, clock)?.into()),
        Kind::Node => Body::Node(node(row)?.into()),
        Kind::Service => Body::Service(service(row)?.into()),
        Kind::Endpoints => {
            Body::Endpoints(printed::endpoints(row.cell("ENDPOINTS").unwrap_or_default())?)
        }
        Kind::EndpointSlice => Body::EndpointSlice(slice(row, &mut meta)),
        Kind::Ingress => Body::Ingress(ingress(row).into()),
        Kind::PersistentVolumeClaim => Body::Claim(claim(row).into()),
        Kind::PersistentVolume => Body::Volume(volume(row).into()),
        Kind::StorageClass => Body::StorageClass(StorageClass {
            provisioner: row.get("PROVISIONER").into(),
            volume_binding_mode: row.get("VOLUMEBINDINGMODE").into(),
        }),
        Kind::ResourceQuota => Body::Quota(quota(row)),
        Kind::ConfigMap => Body::ConfigMap(ConfigMap::default()),
        Kind::Lease => Body::Lease(Lease::default()),
        Kind::HorizontalPodAutoscaler => Body::Autoscaler(autoscaler(row).into()),
        Kind::Event => return None,
        kind if !kind.is_built_in() => return custom::object(kind, &meta, row),
        kind if kind.is_workload() => Body::Workload(workload(kind, row)?.into()),
        _ => Body::Other(other(kind, row)),
    };
    Some(Object::new(kind, meta, body, Detail::Row))
}

/// A healthy pod with a name like `web-xxxxx` shows what a guide's reader should see. It doesn't exist.
pub fn is_placeholder(object: &Object) -> bool {
    let is_filler = |part: &str| {
        part.len() >= 4 && ['x', 'y', 'z'].iter().any(|&c| part.trim_matches(c).is_empty())
    };
    object.pod_health() == Some(Health::Healthy) && object.id.name.split('-').any(is_filler)
}

pub fn fraction(cell: &str) -> Option<(u32, u32)> {
    let (part, whole) = cell.split_once('/')?;
    part.parse().ok().zip(whole.parse().ok())
}

fn pod(row: &Row, clock: &Clock) -> Option<Pod> {
    let (ready, containers) = fraction(row.get("READY"))?;
    let status =
        Some(row.get("STATUS")).filter(|status| status.starts_with(char::is_alphabetic))?;
    let mut restarts = row.get("RESTARTS").split([' ', '(']).filter(|part| !part.is_empty());
    let mut pod = Pod {
        printed: Some(PodColumns {
            ready,
            containers,
            status: status.to_owned(),
            restarts: restarts.next()?.parse().ok()?,
            last_restart: restarts.next().and_then(|age| clock.ago(age)),
        }),
        ..Pod::default()
    };
    // Without a header, other columns may stand where these are expected.
    if row.cell("IP").is_some_and(|ip| ip == "<none>" || printed::is_ip(ip)) {
        pod.status.pod_ip = row.get("IP").into();
        pod.spec.node_name = row.get("NODE").into();
    }
    pod.status.phase = match status {
        "Running" | "CrashLoopBackOff" => "Running",
        "Completed" => "Succeeded",
        "Evicted" => "Failed",
        "Pending" | "ContainerCreating" | "PodInitializing" => "Pending",
        _ => "",
    }
    .into();
    Some(pod)
}

fn condition(kind: &str, status: &str) -> Condition {
    Condition { kind: kind.into(), status: status.into(), ..Condition::default() }
}

fn node(row: &Row) -> Option<Node> {
    let mut node = Node::default();
    let status = row.get("STATUS");
    let ready = match status.split(',').next()? {
        "Ready" => "True",
        "NotReady" => "False",
        "Unknown" => "Unknown",
        _ => return None,
    };
    node.status.conditions.push(condition("Ready", ready));
    node.spec.unschedulable = status.contains("SchedulingDisabled");
    node.status.node_info = NodeInfo {
        kubelet_version: row.get("VERSION").into(),
        container_runtime_version: row.get("CONTAINER-RUNTIME").into(),
        os_image: row.get("OS-IMAGE").into(),
        operating_system: if row.get("OS-IMAGE").starts_with("Windows") { "windows" } else { "" }
            .into(),
        ..NodeInfo::default()
    };
    for (title, kind) in [("INTERNAL-IP", "InternalIP"), ("EXTERNAL-IP", "ExternalIP")] {
        let address = Some(row.get(title)).filter(|address| !address.is_empty());
        node.status.addresses.extend(
            address.map(|address| NodeAddress { kind: kind.into(), address: address.into() }),
        );
    }
    Some(node)
}

fn service(row: &Row) -> Option<Service> {
    let port = |text: &str| {
        let (numbers, protocol) = text.split_once('/')?;
        let (port, node_port) = numbers.split_once(':').unwrap_or((numbers, "0"));
        let (port, node_port) = (port.parse().ok()?, node_port.parse().ok()?);
        Some(ServicePort { port, node_port, protocol: protocol.into(), ..ServicePort::default() })
    };
    let spec = ServiceSpec {
        kind: row.get("TYPE").into(),
        selector: printed::labels(row.get("SELECTOR")),
        ports: row.get("PORT(S)").split(',').filter_map(port).collect(),
        cluster_ip: row.get("CLUSTER-IP").into(),
        external_name: String::new(),
    };
    let mut service = Service { spec, ..Service::default() };
    match row.get("TYPE") {
        "ExternalName" => service.spec.external_name = row.get("EXTERNAL-IP").into(),
        "LoadBalancer" => service.status = printed::exposed(row.get("EXTERNAL-IP")),
        "ClusterIP" | "NodePort" | "" => {}
        _ => return None,
    }
    Some(service)
}

fn slice(row: &Row, meta: &mut Meta) -> EndpointSlice {
    if let Some((service, _)) = meta.name.rsplit_once('-') {
        meta.labels.entry("kubernetes.io/service-name".into()).or_insert_with(|| service.into());
    }
    let endpoint =
        |address: &str| Endpoint { addresses: vec![address.into()], ..Endpoint::default() };
    let port =
        |port: &str| Some(ServicePort { port: port.parse().ok()?, ..ServicePort::default() });
    EndpointSlice {
        endpoints: printed::items(row.get("ENDPOINTS")).map(endpoint).collect(),
        ports: printed::items(row.get("PORTS")).filter_map(port).collect(),
    }
}

fn ingress(row: &Row) -> Ingress {
    let rule = |host: &str| IngressRule {
        host: if host == "*" { "" } else { host }.into(),
        ..IngressRule::default()
    };
    Ingress {
        spec: IngressSpec {
            ingress_class_name: row.get("CLASS").into(),
            rules: printed::items(row.get("HOSTS")).map(rule).collect(),
            ..IngressSpec::default()
        },
        status: printed::exposed(row.get("ADDRESS")),
    }
}

fn claim(row: &Row) -> Claim {
    let spec = printed::claim_spec(|name| row.get(&name.to_ascii_uppercase()));
    Claim { spec, status: storage_status(row) }
}

fn volume(row: &Row) -> PersistentVolume {
    let spec = printed::volume_spec(|name| row.get(&name.to_ascii_uppercase()));
    PersistentVolume { spec, status: storage_status(row) }
}

fn storage_status(row: &Row) -> StorageStatus {
    StorageStatus { phase: row.get("STATUS").into(), ..StorageStatus::default() }
}

/// `pods: 3/10, requests.cpu: 1/2`
fn quota(row: &Row) -> Quota {
    let mut quota = Quota::default();
    for entry in [row.get("REQUEST"), row.get("LIMIT")].iter().flat_map(|cell| cell.split(", ")) {
        if let Some((resource, amounts)) = entry.split_once(": ")
            && let Some((used, hard)) = amounts.split_once('/')
        {
            quota.status.used.insert(resource.into(), Scalar::Text(used.into()));
            quota.status.hard.insert(resource.into(), Scalar::Text(hard.into()));
        }
    }
    quota
}

/// Its targets read `cpu: 95%/50%, memory: <unknown>/80%`. Old versions name no resource.
fn autoscaler(row: &Row) -> Autoscaler {
    let count = |title| row.get(title).parse::<u32>().ok();
    let mut autoscaler = Autoscaler::default();
    let Autoscaler { spec, status } = &mut autoscaler;
    let (kind, name) = row.get("REFERENCE").split_once('/').unwrap_or_default();
    spec.scale_target_ref = Owner { kind: kind.into(), name: name.into(), ..Owner::default() };
    spec.min_replicas = count("MINPODS");
    spec.max_replicas = count("MAXPODS").unwrap_or_default();
    status.current_replicas = count("REPLICAS").unwrap_or_default();
    let percent = |text: &str| Utilization {
        average_utilization: text
            .split_once('%')
            .and_then(|(number, _)| number.trim().parse().ok()),
    };
    for (place, entry) in row.get("TARGETS").split(", ").enumerate() {
        let named = entry.split_once(": ").map(|(name, amounts)| (name.to_owned(), amounts));
        let (name, amounts) = named.unwrap_or_else(|| (format!("metric {}", place + 1), entry));
        let Some((current, target)) = amounts.split_once('/') else { continue };
        let resource = ResourceMetric { name, current: percent(current), target: percent(target) };
        spec.metrics.push(Metric { resource: Some(resource), ..Metric::default() });
    }
    status.current_metrics.clone_from(&spec.metrics);
    autoscaler
}

fn workload(kind: Kind, row: &Row) -> Option<Workload> {
    let count = |title| row.get(title).parse::<u32>().ok();
    let mut workload = Workload::default();
    let Workload { spec, status } = &mut workload;
    match kind {
        Kind::CronJob => spec.suspend = row.get("SUSPEND") == "True",
        Kind::Job => {
            let is_ended = |status: &&str| ["Complete", "Failed"].contains(status);
            status
                .conditions
                .extend(row.cell("STATUS").filter(is_ended).map(|kind| condition(kind, "True")));
        }
        _ => {
            let (ready, desired) = fraction(row.get("READY")).or_else(|| {
                Some((
                    count("READY").or(count("AVAILABLE")).or(count("CURRENT"))?,
                    count("DESIRED")?,
                ))
            })?;
            let is_per_node = kind == Kind::DaemonSet;
            spec.replicas = Some(desired).filter(|_| !is_per_node);
            status.replicas = count("CURRENT").filter(|_| !is_per_node).unwrap_or(desired);
            status.ready_replicas = ready;
            status.updated_replicas = count("UP-TO-DATE").unwrap_or_default();
            status.available_replicas = count("AVAILABLE").unwrap_or(ready);
        }
    }
    spec.selector = printed::selector(row.get("SELECTOR"));
    spec.template.spec.node_selector = printed::labels(row.get("NODE SELECTOR"));
    let containers = printed::items(row.get("CONTAINERS")).zip(printed::items(row.get("IMAGES")));
    spec.template.spec.containers = containers
        .map(|(name, image)| Container {
            name: name.into(),
            image: image.into(),
            ..Container::default()
        })
        .collect();
    Some(workload)
}

/// `False (MissingEndpoints)` under a title that names a condition.
fn other(kind: Kind, row: &Row) -> Box<Other> {
    let (title, name) =
        if kind == Kind::APIService { ("AVAILABLE", "Available") } else { ("READY", "Ready") };
    let (status, reason) = row.get(title).split_once(" (").unwrap_or((row.get(title), ""));
    let stated =
        Condition { reason: reason.trim_end_matches(')').into(), ..condition(name, status) };
    let conditions = matches!(status, "True" | "False").then_some(stated).into_iter().collect();
    Other::with_conditions(conditions)
}
