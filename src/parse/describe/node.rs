//! A described node, and a described lease.

use super::{
    fields::Fields,
    shared::{conditions, taint},
};
use crate::{model::*, parse::time::Clock};

pub fn node(fields: Fields, clock: &Clock) -> Node {
    let addresses = fields.after("Addresses").until(&["Capacity"]).0.iter();
    let is_address = |key: &str| key == "Hostname" || key.ends_with("IP") || key.ends_with("DNS");
    let taints = fields.list("Taints").flat_map(str::split_whitespace).map(taint);
    Node {
        spec: NodeSpec {
            unschedulable: fields.get("Unschedulable") == "true",
            taints: taints.filter(|taint| taint.effect.contains("No")).collect(),
            pod_cidr: fields.get("PodCIDR").into(),
        },
        status: NodeStatus {
            conditions: conditions(fields, clock),
            allocatable: fields.quantities("Allocatable"),
            addresses: addresses
                .filter(|field| is_address(field.key))
                .map(|field| NodeAddress { kind: field.key.into(), address: field.value.into() })
                .collect(),
            node_info: NodeInfo {
                kubelet_version: fields.get("Kubelet Version").into(),
                container_runtime_version: fields.get("Container Runtime Version").into(),
                operating_system: fields.get("Operating System").into(),
                architecture: fields.get("Architecture").into(),
                os_image: fields.get("OS Image").into(),
            },
        },
    }
}

pub fn lease(fields: Fields, clock: &Clock) -> Lease {
    Lease {
        spec: LeaseSpec {
            holder_identity: fields.get("Holder Identity").into(),
            lease_duration_seconds: fields
                .get("Lease Duration Seconds")
                .parse()
                .unwrap_or_default(),
            renew_time: clock.read(fields.get("Renew Time")).map(|moment| moment.time),
        },
    }
}
