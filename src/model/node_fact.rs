//! What a node's own files say.

use serde::{Deserialize, Serialize};

use super::{Evidence, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeFact {
    /// `None` for loose files, which are then taken to be from one node.
    pub node: Option<String>,
    pub fact: Fact,
    /// The line that says so.
    pub cited: Evidence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    KubeletCgroupDriver(CgroupDriver),
    RuntimeCgroupDriver(CgroupDriver),
    KubeletVersion(String),
    RuntimeVersion(String),
    /// What the kubelet logged: whether it took the runtime's cgroup driver, in place of its own.
    KubeletTookDriver(bool),
    /// The config has a form that only containerd 2.0 and later can read.
    Containerd2Config,
    /// The runtime's cgroup driver comes from CRI-O's config.
    CriOConfig,
    /// The kubelet's `resolvConf`.
    KubeletResolverFile(String),
    Nameservers {
        path: String,
        addresses: Vec<String>,
    },
    Certificate {
        path: String,
        not_after: Time,
    },
    /// From `subnet.env`: the cluster's pod range as Flannel has it, and this node's part.
    FlannelRanges {
        network: String,
        subnet: String,
    },
    /// Only a source that looked can say that a file is not there.
    File {
        path: String,
        exists: bool,
    },
    /// The cited file holds a Windows event log, with events of this provider.
    WindowsEvents(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CgroupDriver {
    Systemd,
    Cgroupfs,
}

impl NodeFact {
    /// What the fact is about. A later fact with the same key replaces this one.
    pub fn key(&self) -> String {
        let (topic, path) = match &self.fact {
            Fact::KubeletCgroupDriver(_) => ("kubelet-driver", ""),
            Fact::RuntimeCgroupDriver(_) => ("runtime-driver", ""),
            Fact::KubeletVersion(_) => ("kubelet-version", ""),
            Fact::RuntimeVersion(_) => ("runtime-version", ""),
            Fact::KubeletTookDriver(_) => ("kubelet-took-driver", ""),
            Fact::Containerd2Config | Fact::CriOConfig => ("runtime-config", ""),
            Fact::KubeletResolverFile(_) => ("resolver-file", ""),
            Fact::FlannelRanges { .. } => ("flannel-ranges", ""),
            Fact::Nameservers { path, .. } => ("nameservers", path.as_str()),
            Fact::Certificate { path, .. } => ("certificate", path.as_str()),
            Fact::File { path, .. } => ("file", path.as_str()),
            Fact::WindowsEvents(provider) => (self.cited.source.as_str(), provider.as_str()),
        };
        format!("{}/{topic}/{path}", self.node.as_deref().unwrap_or_default())
    }
}
