//! Comparisons of objects, for the failures that print no error. A file for each subject.

mod addresses;
mod amounts;
mod api_services;
mod autoscalers;
mod budget;
mod cgroup_driver;
mod claims;
mod commands;
mod containers;
mod control_plane;
mod cron_jobs;
mod cron_schedule;
mod daemon_sets;
mod disruption_budgets;
mod environment;
mod failed_calls;
mod heard;
mod helm_releases;
mod ingresses;
mod kube_proxy;
mod lookalikes;
mod namespaces;
mod node_files;
mod nodes;
mod placement;
mod pod_names;
mod policies;
mod policy_index;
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
mod survey;
mod terminating;
pub mod used_values;
mod variables;
mod volumes;
mod waiting;
mod webhooks;
mod words;

use super::{
    inspection::{Flaw, Inspection},
    sighting::Sighting,
};
use crate::model::Skipped;
pub(super) use survey::is_in_play;
use survey::{Member, Survey};

/// `sightings` are what logs, events and statuses have shown. Returns the checks that were cut short.
pub(super) fn run(inspection: &mut Inspection, sightings: &[Sighting]) -> Vec<Skipped> {
    let survey = &Survey::new(inspection, sightings);
    let addresses = environment::addresses(survey);
    let callers =
        ingresses::routes(survey).chain(addresses.iter().map(environment::Address::call)).collect();
    let (fronts, unselecting) = services::fronts(survey, &callers);

    cgroup_driver::check(inspection);
    node_files::check(inspection);
    nodes::check(survey, inspection);
    control_plane::check(survey, inspection);
    kube_proxy::check(survey, inspection);
    scheduling::check(survey, inspection);
    claims::check(survey, inspection);
    references::check(survey, inspection);
    containers::check(survey, inspection);
    commands::check(survey, inspection);
    waiting::check(survey, inspection);
    probes::check(survey, inspection);
    rollouts::check(survey, inspection);
    terminating::check(survey, inspection);
    namespaces::check(survey, inspection);
    disruption_budgets::check(survey, inspection);
    cron_jobs::check(survey, inspection);
    autoscalers::check(survey, inspection);
    api_services::check(survey, inspection);
    webhooks::check(survey, [&fronts, &unselecting], inspection);
    services::check(survey, &fronts, inspection);
    services::check_unselecting(survey, &unselecting, inspection);
    daemon_sets::check(survey, &fronts, inspection);
    pod_names::check(survey, inspection);
    ports::check(&fronts, inspection);
    variables::want_config_maps(survey, inspection);
    addresses::check(survey, &addresses, inspection);
    stray_addresses::check(survey, &addresses, inspection);
    policies::check(survey, &fronts, inspection);
    failed_calls::check(survey, &fronts, inspection);
    ingresses::check(survey, inspection);
    // Late, as a full quota may be why an object that the others missed isn't there.
    quotas::check(survey, inspection);
    // A release is failing if any check has found fault with one of its objects.
    helm_releases::check(survey, inspection);
    survey.budget.overruns()
}
