//! A PodDisruptionBudget.

use super::*;

api_struct! {
    pub struct DisruptionBudget {
        pub spec: DisruptionBudgetSpec,
        pub status: DisruptionBudgetStatus,
    }

    pub struct DisruptionBudgetSpec {
        /// `None` selects no pod.
        pub selector: Option<Selector>,
        pub min_available: Option<Scalar>,
        pub max_unavailable: Option<Scalar>,
        pub unhealthy_pod_eviction_policy: String,
    }

    pub struct DisruptionBudgetStatus {
        pub disruptions_allowed: i32,
        pub current_healthy: i32,
        pub desired_healthy: i32,
        pub expected_pods: i32,
        #[serde(deserialize_with = "null_as_default")]
        pub conditions: Vec<Condition>,
    }
}

impl DisruptionBudget {
    /// Whether the API refuses to evict a running pod that this budget selects.
    pub fn refuses_eviction(&self, is_ready: bool) -> bool {
        let status = &self.status;
        // An unready pod does not count as healthy, so evicting it takes nothing from the budget.
        let lets_unready_go = self.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
            || (status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy);
        status.disruptions_allowed <= 0 && (is_ready || !lets_unready_go)
    }
}
