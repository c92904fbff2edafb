//! Whatever makes pods from a template, and the quotas that limit them.

use super::*;

api_struct! {
    pub struct Workload {
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<u32>,
        pub selector: Selector,
        pub template: PodTemplate,
        pub service_name: String,
        pub paused: bool,
        pub suspend: bool,
        pub update_strategy: UpdateStrategy,
        pub strategy: Strategy,
        /// This and the next four are a CronJob's.
        pub schedule: String,
        pub time_zone: Option<String>,
        pub concurrency_policy: String,
        pub starting_deadline_seconds: Option<i64>,
        #[serde(rename = "klaxonWritten")]
        pub written: Option<Time>,
    }

    pub struct Strategy {
        #[serde(rename = "type")]
        pub kind: String,
    }

    pub struct UpdateStrategy {
        pub rolling_update: RollingUpdate,
    }

    pub struct RollingUpdate {
        /// A StatefulSet's pods below this ordinal keep their old template.
        pub partition: u32,
    }

    pub struct PodTemplate {
        pub metadata: Meta,
        pub spec: PodSpec,
    }

    pub struct WorkloadStatus {
        pub observed_generation: i64,
        #[serde(alias = "desiredNumberScheduled")]
        pub replicas: u32,
        #[serde(alias = "numberReady")]
        pub ready_replicas: u32,
        #[serde(alias = "updatedNumberScheduled")]
        pub updated_replicas: u32,
        #[serde(alias = "numberAvailable")]
        pub available_replicas: u32,
        /// The revision that a StatefulSet last rolled out in full.
        pub current_revision: String,
        pub update_revision: String,
        pub last_schedule_time: Option<Time>,
        pub active: Option<Active>,
        pub conditions: Vec<Condition>,
    }

    /// A pod template that a StatefulSet or a DaemonSet has, or once had.
    pub struct ControllerRevision {
        pub revision: u64,
        pub data: RevisionData,
    }

    pub struct RevisionData {
        pub spec: RevisionSpec,
    }

    pub struct RevisionSpec {
        pub template: PodTemplate,
    }

    pub struct Quota {
        pub status: QuotaStatus,
    }

    pub struct QuotaStatus {
        pub hard: Quantities,
        pub used: Quantities,
    }
}

/// A Job counts its running pods, and a CronJob lists its running Jobs.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum Active {
    Pods(u32),
    Jobs(Vec<Named>),
}

impl WorkloadStatus {
    pub fn active_jobs(&self) -> &[Named] {
        match &self.active {
            Some(Active::Jobs(jobs)) => jobs,
            _ => &[],
        }
    }
}

impl Object {
    /// Whether this StatefulSet's partition keeps that pod on its old template, also if it is deleted.
    pub fn holds_back(&self, pod: &ObjectRef) -> bool {
        let partition =
            self.workload().map_or(0, |it| it.spec.update_strategy.rolling_update.partition);
        let ordinal = pod.name.strip_prefix(&self.id.name).and_then(|it| it.strip_prefix('-'));
        ordinal.and_then(|it| it.parse::<u32>().ok()).is_some_and(|ordinal| ordinal < partition)
    }
}
