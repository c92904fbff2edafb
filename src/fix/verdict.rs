//! Judges what a fix achieved from what the cluster shows afterwards. Pure: time is passed in.

use std::{collections::BTreeSet, fmt, time::Duration};

use jiff::SignedDuration;

use crate::{model::*, timeline::State};

const BASE_LIMIT: Duration = Duration::from_secs(150);
const LONGEST_LIMIT: Duration = Duration::from_secs(900);
/// Findings with one cause clear one after another, so one that remains is given this long to follow.
const SETTLING: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Recovered(String),
    /// It cleared, and these other findings stand: each one's key and title.
    Blocked(Vec<(String, String)>),
    Failed(String),
    Unverified(String),
}

impl Outcome {
    pub fn has_cleared(&self) -> bool {
        matches!(self, Outcome::Recovered(_) | Outcome::Blocked(_))
    }

    /// For the journal.
    pub fn word(&self) -> &'static str {
        match self {
            Outcome::Recovered(_) => "recovered",
            Outcome::Blocked(_) => "cleared, still blocked",
            Outcome::Failed(_) => "failed",
            Outcome::Unverified(_) => "unverified",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Outcome::Recovered(why) => write!(f, "Recovered: {why}."),
            Outcome::Blocked(others) => {
                let id = |key: &str| key.split('@').next().unwrap_or_default().to_owned();
                let named: Vec<_> =
                    others.iter().map(|(key, title)| format!("{title} ({})", id(key))).collect();
                write!(f, "Cleared, but the workload is still blocked: {}.", named.join("; "))
            }
            Outcome::Failed(why) => write!(f, "Failed: {why}."),
            Outcome::Unverified(why) => write!(f, "Unverified: {why}."),
        }
    }
}

/// What there is to see at one moment after the fix.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub findings: &'a [Finding],
    pub state: &'a State,
    pub now: Time,
    pub is_connected: bool,
    /// What could not be read.
    pub skipped: &'a [Skipped],
    pub elapsed: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Final(Outcome),
    /// What is being waited for.
    Pending(String),
}

pub struct Verifier {
    finding: Finding,
    earlier_pods: BTreeSet<String>,
    has_looked: bool,
    cleared_after: Option<Duration>,
    pub limit: Duration,
}

impl Verifier {
    /// To be made before the fix runs, from the state it ran against.
    pub fn new(finding: &Finding, state: &State) -> Self {
        let lifetime = finding.time_to_failure.unwrap_or_default().unsigned_abs();
        let pods = finding.subject.workload.iter().flat_map(|workload| state.pods_of(workload));
        let pods = pods.chain(finding.pods().filter_map(|pod| state.get(pod)));
        Self {
            finding: finding.clone(),
            earlier_pods: pods.map(|pod| pod.meta.uid.clone()).collect(),
            has_looked: false,
            cleared_after: None,
            limit: (BASE_LIMIT + lifetime * 2).min(LONGEST_LIMIT),
        }
    }

    pub fn judge(&mut self, sight: Sight) -> Verdict {
        if !std::mem::replace(&mut self.has_looked, true) {
            // One that keeps failing already was made while the fix was being read or run.
            let failing = self.pods(sight.state).into_iter().filter(|pod| keeps_failing(pod));
            self.earlier_pods.extend(failing.map(|pod| pod.meta.uid.clone()));
        }
        let is_late = sight.elapsed >= self.limit;
        let current = sight.findings.iter().find(|finding| finding.key == self.finding.key);
        if let Some(active) = current.filter(|finding| finding.is_active() && sight.is_connected) {
            self.cleared_after = None;
            return self.judge_active(active, sight, is_late);
        }
        let unmet = match sight.is_connected {
            true => self.unmet(sight).or_else(|| self.unread_log(sight)),
            false => Some("the API server to answer again".into()),
        };
        let cleared_for = sight.elapsed - *self.cleared_after.get_or_insert(sight.elapsed);
        let blockers = self.blockers(sight, unmet.is_some() && is_late);
        // One that has been silent since the fix may only be waiting for a young pod to prove itself.
        let is_current = |other: &&Finding| {
            let age = other.last_seen.map(|last| sight.now.duration_since(last).unsigned_abs());
            age.is_none_or(|age| age < sight.elapsed)
        };
        let patience = if blockers.iter().any(is_current) { SETTLING } else { SETTLING * 4 };
        // One that is merely absent has not been seen to clear until its pods outlast their failure.
        let is_proved =
            sight.is_connected && (current.is_some() || self.too_young(sight).is_none());
        match unmet {
            None if blockers.is_empty() => {
                let why = current.and_then(|finding| finding.reasons.first().cloned());
                Verdict::Final(Outcome::Recovered(
                    why.unwrap_or_else(|| "the objects no longer show the fault".into()),
                ))
            }
            _ if is_proved && !blockers.is_empty() && (cleared_for >= patience || is_late) => {
                let named = blockers.iter().map(|other| (other.key.clone(), other.title.clone()));
                Verdict::Final(Outcome::Blocked(named.collect()))
            }
            Some(unmet) if is_late => Verdict::Final(Outcome::Unverified(format!(
                "after {} s klaxon was still waiting for {unmet}",
                sight.elapsed.as_secs()
            ))),
            unmet => Verdict::Pending(format!(
                "for {}",
                unmet.as_deref().unwrap_or("the workload's other findings to clear")
            )),
        }
    }

    fn judge_active(&self, active: &Finding, sight: Sight, is_late: bool) -> Verdict {
        let is_new = |pod: &&Object| !self.earlier_pods.contains(&pod.meta.uid);
        let pods = active.pods().filter_map(|id| sight.state.get(id)).map(AsRef::as_ref);
        let mut new_with_fault = pods
            .filter(|pod| is_new(pod) && !self.is_superseded(pod, sight.state))
            .filter(|pod| active.last_seen > pod.meta.creation_timestamp)
            .peekable();
        let is_in_new_pod = new_with_fault.peek().is_some();
        if let Some(pod) = new_with_fault.find(|pod| keeps_failing(pod)) {
            return Verdict::Final(Outcome::Failed(format!(
                "the new pod {} has the same fault",
                pod.id.name
            )));
        }
        if !is_late {
            return Verdict::Pending(format!("for “{}” to clear", active.title));
        }
        let seconds = sight.elapsed.as_secs();
        let has_recurred = active
            .last_seen
            .is_none_or(|last| sight.now.duration_since(last).unsigned_abs() < sight.elapsed / 2);
        let is_rolling_out = !is_in_new_pod && self.pods(sight.state).iter().any(is_new);
        let stands = (has_recurred
            && (active.last_seen.is_some() || active.witness == Witness::Api))
            || (active.witness == Witness::Api && self.unmet(sight).is_some());
        Verdict::Final(match () {
            _ if is_rolling_out && active.pods().count() > 0 => Outcome::Unverified(format!(
                "after {seconds} s only older pods show the fault, and they have not been replaced"
            )),
            _ if stands => Outcome::Failed(format!("the fault is still there after {seconds} s")),
            _ => Outcome::Unverified(format!(
                "in {seconds} s the fault did not recur, and nothing showed that it is over"
            )),
        })
    }

    /// Whether a rollout has moved on from the pod's template, so that it says nothing of the fix.
    fn is_superseded(&self, pod: &Object, state: &State) -> bool {
        self.pods(state).iter().any(|other| {
            other.owner() != pod.owner()
                && other.meta.creation_timestamp >= pod.meta.creation_timestamp
        })
    }

    fn pods<'a>(&self, state: &'a State) -> Vec<&'a Object> {
        let pods =
            self.finding.subject.workload.iter().flat_map(|workload| state.pods_of(workload));
        let is_in_service = |pod: &&Object| {
            pod.meta.deletion_timestamp.is_none()
                && pod.pod().is_some_and(|pod| pod.status.phase != "Failed")
        };
        pods.map(AsRef::as_ref).filter(is_in_service).collect()
    }

    /// What is still lacking for the finding's subject to count as healthy.
    fn unmet(&self, sight: Sight) -> Option<String> {
        let Subject { object, workload, node, .. } = &self.finding.subject;
        let state = sight.state;
        let is_ready = |object: &Object| object.condition("Ready").is_some_and(Condition::is_true);
        let node =
            node.as_deref().filter(|_| self.finding.scope == Scope::Node || workload.is_none());
        if let Some(node) =
            node.and_then(|name| state.get(&ObjectRef::node(name))).filter(|node| !is_ready(node))
        {
            return Some(format!("{} to be ready", node.id));
        }
        if let Some(service) =
            object.as_ref().and_then(|id| state.get(id)).filter(|it| it.id.kind == Kind::Service)
        {
            let selector = Selector {
                match_labels: service.service()?.spec.selector.clone(),
                ..Selector::default()
            };
            let mut pods = state.in_namespace(Kind::Pod, &service.id.namespace);
            let is_served = selector.match_labels.is_empty()
                || pods.any(|pod| selector.matches(&pod.meta.labels) && is_ready(pod));
            return (!is_served).then(|| format!("{} to have a ready pod", service.id));
        }
        let pods = self.pods(state);
        let healthy: Vec<_> =
            pods.iter().map(|pod| pod.pod_health() >= Some(Health::Healthy)).collect();
        if let Some(index) = healthy.iter().position(|is_healthy| !is_healthy) {
            return Some(format!("{} to be ready", pods[index].id.kind_and_name()));
        }
        let owner = workload.as_ref().and_then(|id| state.get(id));
        let wanted =
            owner.and_then(|owner| owner.workload()).and_then(|workload| workload.spec.replicas);
        let is_unseen = owner.is_some_and(|owner| {
            owner.workload().is_some_and(|it| {
                it.spec.replicas.is_some()
                    && it.status.observed_generation != 0
                    && it.status.observed_generation < owner.meta.generation
            })
        });
        if is_unseen || wanted.is_some_and(|wanted| pods.len() < wanted as usize) {
            return Some("the workload's pods to be created".into());
        }
        self.too_young(sight)
    }

    /// A message that has stopped proves nothing while the log that held it can't be read.
    fn unread_log(&self, sight: Sight) -> Option<String> {
        let gaps = sight.skipped.iter().filter(|it| it.is_gap());
        let unread: Vec<UnreadLogs> = gaps.filter_map(|it| it.source.parse().ok()).collect();
        let container = self.finding.subject.container.as_deref();
        let is_unread = |pod: &&Object| unread.iter().any(|logs| logs.includes(pod, container));
        let pod = self.pods(sight.state).into_iter().find(is_unread)?;
        let is_from_log = self.finding.witness == Witness::ContainerLog;
        is_from_log.then(|| format!("the log of {} to be readable", pod.id.kind_and_name()))
    }

    fn too_young(&self, sight: Sight) -> Option<String> {
        let finding = &self.finding;
        let lifetime =
            finding.time_to_failure.filter(|_| finding.fatal || finding.effect == Effect::Crash)?;
        let needed = lifetime + SignedDuration::from_secs(2);
        let pods = self.pods(sight.state);
        let statuses =
            pods.iter().filter_map(|pod| pod.pod()).flat_map(|pod| pod.status.all_containers());
        let mut own = statuses.filter(|status| {
            finding.subject.container.as_ref().is_none_or(|name| status.name == *name)
        });
        let has_outlived =
            |status: &ContainerStatus| match (&status.state.running, &status.state.terminated) {
                (Some(running), _) => {
                    running.started_at.is_some_and(|start| sight.now.duration_since(start) > needed)
                }
                (None, exit) => exit.as_ref().is_some_and(|exit| !exit.failed()),
            };
        (!own.all(has_outlived)).then(|| {
            format!(
                "the container to outlive the {} s in which it used to fail",
                lifetime.as_secs()
            )
        })
    }

    /// The other findings on the same workload, or on the node if that is the subject.
    fn blockers<'a>(&self, sight: Sight<'a>, with_symptoms: bool) -> Vec<&'a Finding> {
        let Subject { object, workload, node, .. } = &self.finding.subject;
        let node = node.as_deref().map(ObjectRef::node);
        let Some(own) = workload.as_ref().or(object.as_ref()).or(node.as_ref()) else {
            return Vec::new();
        };
        // A webhook's own pods may be well while it still refuses the same workloads.
        let is_refused_again = |other: &Finding| {
            let is_refused = |id: &ObjectRef| id.kind.is_workload() && other.objects.contains(id);
            [&self.finding, other].iter().all(|it| it.effect == Effect::Admission)
                && self.finding.objects.iter().any(is_refused)
        };
        let others = sight.findings.iter().filter(|other| {
            other.key != self.finding.key
                && other.is_alarm()
                && (other.objects.contains(own) || is_refused_again(other))
        });
        let (causes, symptoms): (Vec<_>, Vec<_>) =
            others.partition(|other| other.role == Role::Cause);
        if causes.is_empty() && with_symptoms { symptoms } else { causes }
    }
}

fn keeps_failing(pod: &Object) -> bool {
    let stuck = ["ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError"];
    pod.pod().into_iter().flat_map(|pod| pod.status.all_containers()).any(|status| {
        let is_stuck =
            status.state.waiting.as_ref().is_some_and(|waiting| stuck.contains(&&*waiting.reason));
        is_stuck || (status.restart_count >= 2 && !status.ready)
    })
}
