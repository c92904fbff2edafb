//! What a node runs: its system, its distribution of Kubernetes, its role and its runtime.

use crate::{model::*, timeline::State};

#[derive(Clone, Debug)]
pub struct Platform {
    pub windows: bool,
    pub distribution: Distribution,
    /// `None` if it is not known, as for the runtime.
    pub role: Option<NodeRole>,
    pub runtime: Option<Runtime>,
    /// The 33 of Kubernetes 1.33.
    pub minor_version: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Distribution {
    /// Also any node that shows no sign of another distribution.
    #[strum(to_string = "kubeadm")]
    Kubeadm,
    /// A cloud's or a vendor's image, with a kubelet unit and without kubeadm.
    #[strum(to_string = "a managed node image")]
    Managed,
    #[strum(to_string = "k3s")]
    K3s,
    #[strum(to_string = "RKE2")]
    Rke2,
    #[strum(to_string = "k0s")]
    K0s,
    MicroK8s,
    #[strum(to_string = "Canonical Kubernetes")]
    Canonical,
    /// Its kubelet is a Docker container.
    #[strum(to_string = "RKE")]
    Rke,
    Talos,
    Bottlerocket,
    /// Fargate or a virtual kubelet, with no machine to reach.
    #[strum(to_string = "a serverless platform")]
    Serverless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeRole {
    ControlPlane,
    Worker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    Containerd,
    /// The containerd that k3s and RKE2 start themselves.
    Embedded,
    CriO,
    Docker,
}

/// RKE2 comes before k3s, because it keeps k3s in some of its paths.
const MARKS: &[(&str, Distribution)] = &[
    ("rke2", Distribution::Rke2),
    ("k3s", Distribution::K3s),
    ("k0s", Distribution::K0s),
    ("microk8s", Distribution::MicroK8s),
    ("k8sd.io/", Distribution::Canonical),
    ("talos", Distribution::Talos),
    ("bottlerocket", Distribution::Bottlerocket),
];
/// In a kubelet's version, a node's image or the key of one of its labels.
const MANAGED_MARKS: &[&str] =
    &["-eks", "-gke", "kubernetes.azure.com/", "node.openshift.io/", "doks.digitalocean.com/"];
/// In a message, in lower case.
const DOCKER_MARKS: &[&str] =
    &["dockerd", "docker.sock", "dockershim", "docker://", "from docker", "response from daemon"];
const CONTROL_PLANE_PODS: &[&str] =
    &["kube-apiserver-", "kube-controller-manager-", "kube-scheduler-", "etcd-"];

impl Platform {
    pub fn of(finding: &Finding, state: &State) -> Self {
        let name = finding.subject.node.as_deref();
        let own = name.and_then(|name| state.get(&ObjectRef::node(name))).map(AsRef::as_ref);
        let is_from_here = |it: &&NodeFact| match (&it.node, name) {
            (Some(node), Some(name)) => node == name,
            (_, None) if matches!(it.fact, Fact::WindowsEvents(_)) => {
                finding.evidence.iter().any(|line| line.source == it.cited.source)
            }
            _ => true,
        };
        let clues =
            Clues { finding, state, own, facts: state.facts().filter(is_from_here).collect() };
        Self {
            windows: clues.is_windows(),
            distribution: clues.distribution(),
            role: clues.role(),
            runtime: clues.runtime(),
            minor_version: clues
                .reported(|it| &it.kubelet_version)
                .and_then(|version| version.split('.').nth(1)?.parse().ok()),
        }
    }
}

fn marked(text: &str) -> Option<Distribution> {
    let text = text.to_ascii_lowercase();
    let own = MARKS.iter().find(|(mark, _)| text.contains(mark)).map(|it| it.1);
    own.or(MANAGED_MARKS.iter().any(|mark| text.contains(mark)).then_some(Distribution::Managed))
}

/// `None` if too little of the node was seen.
fn distribution_of(node: &Object) -> Option<Distribution> {
    let (info, meta) = (&node.node()?.status.node_info, &node.meta);
    let has_label = |key: &str, value: &str| meta.labels.get(key).is_some_and(|it| it == value);
    if has_label("type", "virtual-kubelet")
        || has_label("eks.amazonaws.com/compute-type", "fargate")
    {
        return Some(Distribution::Serverless);
    }
    if meta.annotations.contains_key("rke.cattle.io/internal-ip") {
        return Some(Distribution::Rke);
    }
    // Rancher puts the same labels on k3s and RKE2, so the version and the image come first.
    let keys = meta.labels.keys().filter(|key| !key.contains("cattle.io"));
    let is_plain = !info.kubelet_version.is_empty();
    marked(&format!("{} {}", info.kubelet_version, info.os_image))
        .or_else(|| marked(&keys.map(String::as_str).collect::<Vec<_>>().join(" ")))
        .or(is_plain.then_some(Distribution::Kubeadm))
}

struct Clues<'a> {
    finding: &'a Finding,
    state: &'a State,
    own: Option<&'a Object>,
    facts: Vec<&'a NodeFact>,
}

impl Clues<'_> {
    /// What the node says. For an unknown node, what all nodes agree on.
    fn reported(&self, field: fn(&NodeInfo) -> &String) -> Option<&str> {
        fn read(node: &Object, field: fn(&NodeInfo) -> &String) -> Option<&str> {
            Some(field(&node.node()?.status.node_info).as_str()).filter(|it| !it.is_empty())
        }
        if let Some(node) = self.own {
            return read(node, field);
        }
        let mut all = self.state.of_kind(Kind::Node).map(|node| read(node, field));
        let first = all.next()??;
        all.all(|it| it == Some(first)).then_some(first)
    }

    /// The units and files that the evidence came from, in lower case.
    fn origins(&self) -> impl Iterator<Item = String> {
        let providers = self.facts.iter().filter_map(|it| match &it.fact {
            Fact::WindowsEvents(provider) => Some(provider),
            _ => None,
        });
        let lines = self.finding.evidence.iter().flat_map(|line| {
            let unit = match line.place.as_ref().map(|place| &place.stream.origin) {
                Some(Origin::Node { unit, .. }) => unit.as_ref(),
                _ => None,
            };
            unit.into_iter().chain([&line.source])
        });
        providers.chain(lines).map(|text| text.to_ascii_lowercase())
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        self.finding.evidence.iter().map(|line| line.text.to_ascii_lowercase())
    }

    fn is_windows(&self) -> bool {
        if let Some(system) = self.reported(|it| &it.operating_system) {
            return system == "windows";
        }
        let shows_it = |line: String| {
            let mut words = line.split(|c: char| !c.is_ascii_alphanumeric());
            line.contains(r"c:\")
                || line.contains(r"\\.\pipe")
                || words.any(|it| ["exe", "win32", "windows", "hns", "hcsshim"].contains(&it))
        };
        self.facts.iter().any(|it| matches!(it.fact, Fact::WindowsEvents(_)))
            || self.finding.id.starts_with("windows-")
            || self.lines().any(shows_it)
    }

    fn distribution(&self) -> Distribution {
        let node = self.own.or_else(|| self.state.of_kind(Kind::Node).next().map(AsRef::as_ref));
        let logged = self.facts.iter().find_map(|it| match &it.fact {
            Fact::KubeletVersion(version) => marked(version),
            _ => None,
        });
        // The evidence's own words count only where no node says what it runs.
        let mentioned =
            || marked(&self.origins().chain(self.lines()).collect::<Vec<_>>().join(" "));
        node.and_then(distribution_of)
            .or(logged)
            .or_else(mentioned)
            .unwrap_or(Distribution::Kubeadm)
    }

    fn role(&self) -> Option<NodeRole> {
        if let Some(node) = self.own.filter(|node| node.detail > Detail::Row) {
            if node.is_control_plane() {
                return Some(NodeRole::ControlPlane);
            }
            if !self.runs_control_plane() {
                return Some(NodeRole::Worker);
            }
        }
        let is_from =
            |units: &[&str]| self.origins().any(|it| units.iter().any(|unit| it.contains(unit)));
        if self.runs_control_plane() || is_from(&["rke2-server", "k0scontroller"]) {
            return Some(NodeRole::ControlPlane);
        }
        is_from(&["rke2-agent", "k3s-agent", "k0sworker"]).then_some(NodeRole::Worker)
    }

    fn runs_control_plane(&self) -> bool {
        let has_its_file = |it: &&NodeFact| match &it.fact {
            Fact::Certificate { path, .. } => path.contains("apiserver") || path.contains("etcd"),
            _ => false,
        };
        let is_its_pod = |pod: &ObjectRef| {
            pod.namespace == "kube-system"
                && CONTROL_PLANE_PODS.iter().any(|start| pod.name.starts_with(start))
        };
        self.facts.iter().any(has_its_file) || self.finding.subject.pod().is_some_and(is_its_pod)
    }

    fn runtime(&self) -> Option<Runtime> {
        let logged = self.facts.iter().find_map(|it| match &it.fact {
            Fact::RuntimeVersion(version) => Some(version.as_str()),
            _ => None,
        });
        let Some(version) = self.reported(|it| &it.container_runtime_version).or(logged) else {
            let text = self.lines().collect::<Vec<_>>().join(" ");
            let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
            return match () {
                _ if mentions(&["cri-o", "crio.", "/crio"]) => Some(Runtime::CriO),
                _ if mentions(DOCKER_MARKS) => Some(Runtime::Docker),
                _ => None,
            };
        };
        match version.split_once("://")? {
            ("containerd", version) if version.contains("k3s") => Some(Runtime::Embedded),
            ("containerd", _) => Some(Runtime::Containerd),
            ("cri-o", _) => Some(Runtime::CriO),
            ("docker", _) => Some(Runtime::Docker),
            _ => None,
        }
    }
}
