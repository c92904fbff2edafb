//! Comparisons of objects, for the failures that print no error. A file for each subject.

mod addresses;
mod amounts;
mod api_services;
mod autoscalers;
mod budget;
mod cgroup_driver;
mod claims;
mod cluster_index;
mod commands;
mod containers;
mod control_plane;
mod cron_jobs;
mod cron_schedule;
mod daemon_sets;
mod disruption_budgets;
mod environment;
mod failed_calls;
mod helm_releases;
#[cfg(test)]
mod ids;
mod ingresses;
mod kube_proxy;
mod lookalikes;
mod namespaces;
mod node_files;
mod nodes;
mod placement;
mod pod_names;
mod policies;
mod policy_rules;
mod ports;
mod probes;
mod quotas;
mod references;
mod rollouts;
mod scheduling;
mod selector_index;
mod selectors;
mod services;
mod stray_addresses;
mod suspect_index;
mod terminating;
pub mod used_values;
mod variables;
mod volumes;
mod waiting;
mod webhooks;
mod words;

use super::{
    inspection::{Flaw, Inspection},
    suspect::Suspect,
};
use crate::model::Skipped;
pub(super) use cluster_index::is_in_play;
use cluster_index::{ClusterIndex, Member};

/// `suspects` are what logs, events and statuses have shown. Returns the checks that were cut short.
pub(super) fn run(inspection: &mut Inspection, suspects: &[Suspect]) -> Vec<Skipped> {
    let cluster = &ClusterIndex::new(inspection, suspects);
    let addresses = environment::addresses(cluster);
    let callers = ingresses::routes(cluster)
        .chain(addresses.iter().map(environment::Address::call))
        .collect();
    let (fronts, unselecting) = services::fronts(cluster, &callers);

    cgroup_driver::check(inspection);
    node_files::check(inspection);
    nodes::check(cluster, inspection);
    control_plane::check(cluster, inspection);
    kube_proxy::check(cluster, inspection);
    scheduling::check(cluster, inspection);
    claims::check(cluster, inspection);
    references::check(cluster, inspection);
    containers::check(cluster, inspection);
    commands::check(cluster, inspection);
    waiting::check(cluster, inspection);
    probes::check(cluster, inspection);
    rollouts::check(cluster, inspection);
    terminating::check(cluster, inspection);
    namespaces::check(cluster, inspection);
    disruption_budgets::check(cluster, inspection);
    cron_jobs::check(cluster, inspection);
    autoscalers::check(cluster, inspection);
    api_services::check(cluster, inspection);
    webhooks::check(cluster, [&fronts, &unselecting], inspection);
    services::check(cluster, &fronts, inspection);
    services::check_unselecting(cluster, &unselecting, inspection);
    daemon_sets::check(cluster, &fronts, inspection);
    pod_names::check(cluster, inspection);
    ports::check(&fronts, inspection);
    variables::want_config_maps(cluster, inspection);
    addresses::check(cluster, &addresses, inspection);
    stray_addresses::check(cluster, &addresses, inspection);
    policies::check(cluster, &fronts, inspection);
    failed_calls::check(cluster, &fronts, inspection);
    ingresses::check(cluster, inspection);
    // Late, as a full quota may be why an object that the others missed isn't there.
    quotas::check(cluster, inspection);
    // A release is failing if any check has found fault with one of its objects.
    helm_releases::check(cluster, inspection);
    cluster.budget.overruns()
}
