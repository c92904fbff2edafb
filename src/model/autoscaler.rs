//! A HorizontalPodAutoscaler.

use super::*;

api_struct! {
    pub struct Autoscaler {
        pub spec: AutoscalerSpec,
        pub status: AutoscalerStatus,
    }

    pub struct AutoscalerSpec {
        pub scale_target_ref: Owner,
        /// `None` means 1.
        pub min_replicas: Option<u32>,
        pub max_replicas: u32,
        #[serde(deserialize_with = "null_as_default")]
        pub metrics: Vec<Metric>,
        /// Only `autoscaling/v1` has it.
        #[serde(rename = "targetCPUUtilizationPercentage")]
        pub target_cpu_percent: Option<u32>,
    }

    pub struct AutoscalerStatus {
        pub current_replicas: u32,
        #[serde(deserialize_with = "null_as_default")]
        pub current_metrics: Vec<Metric>,
        /// Only `autoscaling/v1` has it.
        #[serde(rename = "currentCPUUtilizationPercentage")]
        pub current_cpu_percent: Option<u32>,
        #[serde(deserialize_with = "null_as_default")]
        pub conditions: Vec<Condition>,
    }

    pub struct Metric {
        #[serde(rename = "type")]
        pub kind: String,
        pub resource: Option<ResourceMetric>,
    }

    pub struct ResourceMetric {
        pub name: String,
        pub target: Utilization,
        pub current: Utilization,
    }

    pub struct Utilization {
        pub average_utilization: Option<u32>,
    }
}

/// How much of their requests for one resource the pods use, in percent.
pub struct Usage<'a> {
    pub resource: &'a str,
    pub current: u32,
    pub target: u32,
}

impl Autoscaler {
    pub fn usage(&self) -> Vec<Usage<'_>> {
        let (spec, status) = (&self.spec, &self.status);
        let of_v1 = status.current_cpu_percent.zip(spec.target_cpu_percent);
        let targets = spec.metrics.iter().filter_map(|metric| metric.resource.as_ref());
        let of_v2 = targets.filter_map(|wanted| {
            let mut measured = status.current_metrics.iter().filter_map(|it| it.resource.as_ref());
            Some(Usage {
                resource: &wanted.name,
                current: measured.find(|it| it.name == wanted.name)?.current.average_utilization?,
                target: wanted.target.average_utilization?,
            })
        });
        of_v2
            .chain(of_v1.map(|(current, target)| Usage { resource: "cpu", current, target }))
            .collect()
    }

    /// Whether it gets a metric from this API group. With none named, it scales on CPU.
    pub fn reads_from(&self, group: &str) -> bool {
        let group_of = |kind: &str| match kind {
            "Pods" | "Object" => "custom.metrics.k8s.io",
            "External" => "external.metrics.k8s.io",
            _ => "metrics.k8s.io",
        };
        match &self.spec.metrics[..] {
            [] => group_of("Resource") == group,
            metrics => metrics.iter().any(|metric| group_of(&metric.kind) == group),
        }
    }
}
