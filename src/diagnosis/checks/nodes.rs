//! What a node's conditions say of its kubelet, its runtime and its resources.

use super::{ClusterIndex, Flaw, Inspection, words};
use crate::model::*;

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    for object in cluster.state.of_kind(Kind::Node).filter(|node| !node.is_leaving()) {
        for condition in object.conditions() {
            let id = match (&*condition.kind, &*condition.status) {
                ("Ready", "Unknown") if condition.reason == "NodeStatusUnknown" => {
                    "kubelet-stopped"
                }
                ("Ready", "False") if condition.message.contains("container runtime is down") => {
                    "runtime-not-running"
                }
                ("DiskPressure", "True") => "node-disk-pressure",
                ("MemoryPressure", "True") => "node-memory-pressure",
                ("PIDPressure", "True") => "node-pids-exhausted",
                _ => continue,
            };
            let heartbeat = condition.last_heartbeat_time.filter(|_| id == "kubelet-stopped");
            let heartbeat = heartbeat
                .map(|time| Evidence::about(&object.id, format!("LastHeartbeatTime: {time}")));
            inspection.report(Flaw {
                id,
                object: Some(object.id.clone()),
                evidence: [words::condition(&object.id, condition)]
                    .into_iter()
                    .chain(heartbeat)
                    .collect(),
                since: condition.last_transition_time,
                ..Flaw::default()
            });
        }
    }
}
