//! A node's spec and status.

use super::*;

api_struct! {
    pub struct Node {
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
        #[serde(rename = "podCIDR")]
        pub pod_cidr: String,
    }

    pub struct Taint {
        pub key: String,
        pub value: String,
        pub effect: String,
    }

    pub struct NodeStatus {
        pub conditions: Vec<Condition>,
        pub allocatable: Quantities,
        pub addresses: Vec<NodeAddress>,
        pub node_info: NodeInfo,
    }

    pub struct NodeAddress {
        #[serde(rename = "type")]
        pub kind: String,
        pub address: String,
    }

    pub struct NodeInfo {
        pub kubelet_version: String,
        pub container_runtime_version: String,
        pub operating_system: String,
        pub architecture: String,
        pub os_image: String,
    }
}

/// The taints of a node that is being taken away on purpose, by how their keys start.
const LEAVING: &[&str] = &[
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "node.cloudprovider.kubernetes.io/shutdown",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
];

/// Whether a controller sets this taint while a node joins, fails or leaves. It says nothing about
/// which pods belong there.
pub fn is_lifecycle_taint(key: &str) -> bool {
    let others = [
        "node.kubernetes.io/",
        "node.cloudprovider.kubernetes.io/",
        "node.cluster.x-k8s.io/",
        "karpenter.sh/unregistered",
        "DeletionCandidateOfClusterAutoscaler",
    ];
    // Add-ons choose their own keys, and say in them what is going on.
    let words = ["not-ready", "drain", "reboot", "terminat", "InProgress"];
    LEAVING.iter().chain(&others).any(|start| key.starts_with(start))
        || words.iter().any(|word| key.contains(word))
}

/// Whether this label or taint marks a node of the control plane.
pub fn is_control_plane_key(key: &str) -> bool {
    let role = key.strip_prefix("node-role.kubernetes.io/");
    role.is_some_and(|role| ["control-plane", "controlplane", "master", "etcd"].contains(&role))
}

impl Object {
    pub fn is_control_plane(&self) -> bool {
        self.meta.labels.keys().any(|key| is_control_plane_key(key))
    }

    /// Whether this node is being taken away on purpose.
    pub fn is_leaving(&self) -> bool {
        let mut taints = self.node().into_iter().flat_map(|node| &node.spec.taints);
        self.meta.deletion_timestamp.is_some()
            || taints.any(|taint| LEAVING.iter().any(|start| taint.key.starts_with(start)))
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(Condition::is_true)
    }
}
