//! A client repeats what its server tells it, such as that it is out of memory. The fault is the server's.

use std::collections::{BTreeSet, HashMap};

use super::{DiagnosisInput, graph::Graph, suspect::Suspect};
use crate::{model::*, timeline::State};

/// The subject stays the client, since its line is no ground for a fix that changes another workload.
pub(super) fn blame(input: DiagnosisInput, graph: &Graph, suspects: &mut [Suspect]) {
    let mut by_namespace = HashMap::new();
    for suspect in suspects.iter_mut().filter(|it| !it.signature.server.is_empty()) {
        let Some(client) = suspect.subject.workload.as_ref().filter(|_| suspect.log().is_some())
        else {
            continue;
        };
        let is_server = |id: &ObjectRef| runs(input.state, id, &suspect.signature.server);
        if is_server(client) {
            continue;
        }
        let called: BTreeSet<_> = graph
            .callees(client)
            .iter()
            .flat_map(|it| graph.behind(it))
            .filter(is_server)
            .collect();
        // Its address may be in a Secret.
        let beside = by_namespace
            .entry((client.namespace.clone(), suspect.signature.id.clone()))
            .or_insert_with(|| {
                let services = input.state.in_namespace(Kind::Service, &client.namespace);
                services
                    .flat_map(|it| graph.behind(&it.id))
                    .filter(is_server)
                    .collect::<BTreeSet<_>>()
            });
        let servers = if called.is_empty() { &*beside } else { &called };
        suspect.about = servers.first().filter(|_| servers.len() == 1).cloned();
    }
}

/// Whether one of its images is named after one of these programs.
fn runs(state: &State, workload: &ObjectRef, programs: &[String]) -> bool {
    let pod = state.pods_of(workload).find_map(|it| it.pod());
    let mut images = pod.into_iter().flat_map(|it| it.spec.containers.iter()).map(|it| &it.image);
    let is_program = |word: &str| programs.iter().any(|program| word.starts_with(program));
    images.any(|image| is_server_name(image_name(image), is_program))
}
