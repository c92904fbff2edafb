//! A pod's spec and status.

use super::*;

api_struct! {
    pub struct Pod {
        pub spec: PodSpec,
        pub status: PodStatus,
        /// The columns as a pasted table gave them, which is all that a row says.
        pub printed: Option<PodColumns>,
    }

    pub struct PodSpec {
        pub node_name: String,
        pub service_account_name: String,
        pub scheduler_name: String,
        pub priority_class_name: String,
        pub restart_policy: String,
        pub dns_policy: String,
        pub dns_config: Option<Box<DnsConfig>>,
        pub host_network: bool,
        pub init_containers: Vec<Container>,
        pub containers: Common<Vec<Container>>,
        pub ephemeral_containers: Vec<Container>,
        pub volumes: Vec<Volume>,
        pub node_selector: Labels,
        pub affinity: Option<Box<Affinity>>,
        pub tolerations: Common<Vec<Toleration>>,
        pub scheduling_gates: Vec<Named>,
        /// For the pod as a whole. An amount here replaces the sum of the containers'.
        pub resources: Option<Box<Resources>>,
        /// What its RuntimeClass adds to its requests.
        pub overhead: Quantities,
    }

    pub struct DnsConfig {
        pub nameservers: Vec<String>,
    }

    pub struct Container {
        pub name: String,
        pub image: String,
        pub command: Vec<String>,
        pub args: Vec<String>,
        pub ports: Vec<ContainerPort>,
        pub env: Vec<EnvVar>,
        pub env_from: Vec<EnvFrom>,
        pub volume_mounts: Vec<Mount>,
        pub resources: Resources,
        pub restart_policy: String,
        pub liveness_probe: Option<Box<Probe>>,
        pub readiness_probe: Option<Box<Probe>>,
        pub startup_probe: Option<Box<Probe>>,
    }

    pub struct ContainerPort {
        pub name: String,
        pub container_port: u16,
        pub host_port: u16,
        pub protocol: String,
    }

    /// Without its volume's name, which differs from pod to pod and would keep replicas from sharing their containers.
    pub struct Mount {
        pub mount_path: String,
    }

    pub struct EnvVar {
        pub name: String,
        pub value: String,
        pub value_from: Option<Box<EnvSource>>,
    }

    pub struct EnvSource {
        pub config_map_key_ref: Option<Reference>,
        pub secret_key_ref: Option<Reference>,
    }

    pub struct EnvFrom {
        pub prefix: String,
        pub config_map_ref: Option<Reference>,
        pub secret_ref: Option<Reference>,
    }

    /// A ConfigMap or Secret that a pod uses, or one key of it.
    pub struct Reference {
        #[serde(alias = "secretName")]
        pub name: String,
        pub key: String,
        pub optional: bool,
    }

    pub struct Resources {
        pub requests: Quantities,
        pub limits: Quantities,
    }

    pub struct Probe {
        pub http_get: Option<ProbeTarget>,
        pub tcp_socket: Option<ProbeTarget>,
        pub grpc: Option<ProbeTarget>,
        pub initial_delay_seconds: u32,
        pub period_seconds: u32,
        pub timeout_seconds: u32,
        pub failure_threshold: u32,
    }

    pub struct ProbeTarget {
        pub port: Option<Scalar>,
        pub path: String,
        pub scheme: String,
    }

    pub struct Volume {
        pub name: String,
        pub persistent_volume_claim: Option<ClaimUse>,
        pub config_map: Option<Box<Reference>>,
        pub secret: Option<Box<Reference>>,
        #[serde(deserialize_with = "projection_of_settings")]
        pub projected: Option<Box<Projection>>,
        pub empty_dir: Option<EmptyDir>,
    }

    pub struct Projection {
        #[serde(deserialize_with = "null_as_default")]
        pub sources: Vec<ProjectedSource>,
    }

    pub struct ProjectedSource {
        pub config_map: Option<Reference>,
        pub secret: Option<Reference>,
    }

    pub struct EmptyDir {}

    pub struct ClaimUse {
        pub claim_name: String,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        /// A pod says `requiredDuringScheduling…`, a volume `required`.
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution", alias = "required")]
        pub required: NodeSelector,
    }

    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeSelectorTerm>,
    }

    pub struct NodeSelectorTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodAffinityTerm>,
    }

    pub struct PodAffinityTerm {
        pub label_selector: Selector,
        pub namespaces: Vec<String>,
        /// It adds to `namespaces`, and an empty one selects all. With neither, the pod's own is meant.
        pub namespace_selector: Option<Selector>,
        pub topology_key: String,
    }

    pub struct Toleration {
        pub key: String,
        pub operator: String,
        pub value: String,
        pub effect: String,
    }

    pub struct PodStatus {
        pub phase: String,
        pub reason: String,
        pub message: String,
        #[serde(rename = "podIP")]
        pub pod_ip: String,
        pub start_time: Option<Time>,
        pub conditions: Vec<Condition>,
        pub init_container_statuses: Vec<ContainerStatus>,
        pub container_statuses: Vec<ContainerStatus>,
        pub ephemeral_container_statuses: Vec<ContainerStatus>,
    }

    pub struct ContainerStatus {
        pub name: String,
        #[serde(rename = "containerID")]
        pub container_id: String,
        pub ready: bool,
        pub started: Option<bool>,
        pub restart_count: u32,
        pub state: ContainerState,
        pub last_state: ContainerState,
    }

    pub struct ContainerState {
        pub waiting: Option<Waiting>,
        pub running: Option<Running>,
        pub terminated: Option<Box<Terminated>>,
    }

    pub struct Waiting {
        pub reason: String,
        pub message: String,
    }

    pub struct Running {
        pub started_at: Option<Time>,
    }

    pub struct Terminated {
        pub reason: String,
        pub message: String,
        pub exit_code: i32,
        pub signal: i32,
        #[serde(rename = "containerID")]
        pub container_id: String,
        pub started_at: Option<Time>,
        pub finished_at: Option<Time>,
    }
}

/// Only an administrator puts pods or events in these. Anyone may call a namespace `shop-system`,
/// so a name that merely looks like a system's does not count.
pub fn is_system_namespace(name: &str) -> bool {
    ["kube-system", "kube-flannel", "calico-system"].contains(&name)
        || name.starts_with("openshift-")
}

impl Object {
    pub fn is_cluster_dns(&self) -> bool {
        const LABELS: &[(&str, &str)] = &[
            ("k8s-app", "kube-dns"),
            ("k8s-app", "coredns"),
            ("app.kubernetes.io/name", "coredns"),
            ("dns.operator.openshift.io/daemonset-dns", "default"),
        ];
        let has = |(key, value): &(&str, &str)| {
            self.meta.labels.get(*key).is_some_and(|found| found == value)
        };
        is_system_namespace(&self.id.namespace) && LABELS.iter().any(has)
    }
}

impl PodSpec {
    /// Init containers first, as they run.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&*self.containers).chain(&self.ephemeral_containers)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.all_containers().find(|container| container.name == name)
    }

    /// The ConfigMaps and Secrets that it mounts, then those that give it variables.
    pub fn configuration(&self) -> impl Iterator<Item = (Kind, &Reference)> {
        self.mounted_sources().chain(self.variable_sources())
    }

    pub fn mounted_sources(&self) -> impl Iterator<Item = (Kind, &Reference)> {
        self.volumes.iter().flat_map(|volume| {
            let projected = volume.projected.iter().flat_map(|it| &it.sources);
            let projected =
                projected.filter_map(|it| either(it.config_map.as_ref(), it.secret.as_ref()));
            either(volume.config_map.as_deref(), volume.secret.as_deref())
                .into_iter()
                .chain(projected)
        })
    }

    pub fn variable_sources(&self) -> impl Iterator<Item = (Kind, &Reference)> {
        let wholes = self.all_containers().flat_map(|it| &it.env_from);
        let wholes =
            wholes.filter_map(|it| either(it.config_map_ref.as_ref(), it.secret_ref.as_ref()));
        let keys = self.all_containers().flat_map(|it| &it.env).filter_map(|it| {
            let source = it.value_from.as_deref()?;
            either(source.config_map_key_ref.as_ref(), source.secret_key_ref.as_ref())
        });
        wholes.chain(keys)
    }
}

/// Every pod projects its token and the cluster's authority, and nothing is kept of that.
fn projection_of_settings<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<Projection>>, D::Error> {
    let mut projection: Projection = null_as_default(deserializer)?;
    projection.sources.retain(|it| {
        it.secret.is_some() || it.config_map.as_ref().is_some_and(|it| !is_cluster_ca(&it.name))
    });
    Ok((!projection.sources.is_empty()).then(|| projection.into()))
}

fn either<'a>(
    config_map: Option<&'a Reference>,
    secret: Option<&'a Reference>,
) -> Option<(Kind, &'a Reference)> {
    config_map.map(|it| (Kind::ConfigMap, it)).or(secret.map(|it| (Kind::Secret, it)))
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let numbers = taint.value.parse::<i64>().ok().zip(self.value.parse::<i64>().ok());
        let has_value = match &*self.operator {
            "Exists" => true,
            "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
            _ => self.value == taint.value,
        };
        has_value
            && (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
    }
}

impl Container {
    /// An init container that keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl PodStatus {
    /// Init containers first, as they run.
    pub fn all_containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses
            .iter()
            .chain(&self.container_statuses)
            .chain(&self.ephemeral_container_statuses)
    }

    pub fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.all_containers().find(|status| status.name == name)
    }
}

impl ContainerStatus {
    /// How the latest run to end, ended.
    pub fn last_exit(&self) -> Option<&Terminated> {
        self.state.terminated.as_deref().or(self.last_state.terminated.as_deref())
    }
}

impl Terminated {
    pub fn failed(&self) -> bool {
        self.exit_code != 0 || self.reason == "OOMKilled"
    }

    /// How long the run lasted. One that never started is dated 1970, and lasted no time.
    pub fn lifetime(&self) -> Option<jiff::SignedDuration> {
        let (started, finished) = self.started_at.zip(self.finished_at)?;
        Some(if started.as_second() <= 0 {
            jiff::SignedDuration::ZERO
        } else {
            finished.duration_since(started)
        })
    }
}
