//! A described workload, and a described quota.

use super::{fields::Fields, pod, shared::conditions};
use crate::{
    model::*,
    parse::{printed, time::Clock},
};

pub fn workload(kind: Kind, fields: Fields, clock: &Clock) -> Workload {
    let head = fields.until(&["Pod Template"]);
    let template = fields.after("Pod Template").until(&["Volume Claims", "Conditions"]);
    // `2 desired | 2 updated | 2 total`, `1 Running / 1 Waiting`
    let count = |key: &str, what: &str| {
        let mut parts = head.get(key).split(['|', '/']);
        parts.find_map(|part| part.trim().strip_suffix(what)?.trim().parse::<u32>().ok())
    };
    let number = |key: &str| head.get(key).parse::<u32>().ok();
    let available =
        count("Replicas", "available").or(number("Number of Nodes Scheduled with Available Pods"));
    // Where only phases are shown, a running pod is taken to be ready: that raises no false alarm.
    let ready = available
        .or(count("Pods Status", "Running"))
        .filter(|_| kind != Kind::Job)
        .unwrap_or_default();
    let total = count("Replicas", "total").or(count("Replicas", "current"));
    let labels = template.until(&["Containers", "Init Containers"]).labels("Labels");
    Workload {
        spec: WorkloadSpec {
            // Old versions print a StatefulSet's count as a memory address.
            replicas: count("Replicas", "desired").or(total),
            selector: printed::selector(head.get("Selector")),
            template: PodTemplate {
                metadata: Meta { labels: labels.into(), ..Meta::default() },
                spec: pod::spec(template),
            },
            suspend: head.get("Suspend").eq_ignore_ascii_case("true"),
            ..WorkloadSpec::default()
        },
        status: WorkloadStatus {
            replicas: total.or(number("Desired Number of Nodes Scheduled")).unwrap_or_default(),
            ready_replicas: ready,
            available_replicas: ready,
            updated_replicas: count("Replicas", "updated")
                .or(number("Number of Nodes Scheduled with Up-to-date Pods"))
                .unwrap_or_default(),
            conditions: conditions(fields, clock),
            ..WorkloadStatus::default()
        },
    }
}

/// Rows of `RESOURCE USED HARD`.
pub fn quota(fields: Fields) -> Quota {
    let mut quota = Quota::default();
    for field in fields.0 {
        if let [resource, used, hard] = field.words()[..]
            && [used, hard].iter().all(|amount| ValueType::Quantity.accepts(amount))
        {
            quota.status.used.insert(resource.into(), Scalar::Text(used.into()));
            quota.status.hard.insert(resource.into(), Scalar::Text(hard.into()));
        }
    }
    quota
}
