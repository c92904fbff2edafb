//! Why a claim doesn't bind, and which pods wait for it.

use std::collections::HashMap;

use super::{ClusterIndex, Flaw, Inspection, volumes, words};
use crate::model::*;

const BINDING_SECONDS: i64 = 10;
const PROVISIONING_SECONDS: i64 = 120;
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
/// What the controller says of a claim, whatever it is that keeps the volumes from fitting.
const PLAIN_REASONS: &[&str] =
    &["storage-class-not-found", "claim-no-storage-class", "volume-binding-mismatch"];
/// Messages about a claim, which its waiting pods should be found under.
const CLAIM_MESSAGES: &[&str] =
    &["provisioner-not-running", "provisioning-failed", "volume-access-mode-unsupported"];

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    let mut users = HashMap::<ObjectRef, Vec<&Object>>::new();
    for &object in &cluster.troubled {
        let volumes = object.pod().into_iter().flat_map(|pod| &pod.spec.volumes);
        for claim in volumes.filter_map(|it| it.persistent_volume_claim.as_ref()) {
            users
                .entry(object.id.sibling(Kind::PersistentVolumeClaim, &claim.claim_name))
                .or_default()
                .push(object);
        }
    }
    for object in cluster.state.of_kind(Kind::PersistentVolumeClaim) {
        let Some(claim) = object.claim().filter(|it| it.status.phase == "Pending") else {
            continue;
        };
        if object.meta.deletion_timestamp.is_some()
            || cluster.is_within(BINDING_SECONDS, object.meta.creation_timestamp)
        {
            continue;
        }
        let users = users.get(&object.id).map_or(&[][..], Vec::as_slice);
        for mut flaw in explain(cluster, object, &claim.spec, users) {
            flaw.evidence.insert(0, claim_line(object, &claim.spec));
            flaw.affects.extend(users.iter().map(|pod| pod.id.clone()));
            inspection.report(Flaw {
                object: Some(object.id.clone()),
                since: object.meta.creation_timestamp,
                ..flaw
            });
        }
    }
}

fn claim_line(object: &Object, spec: &ClaimSpec) -> Evidence {
    let class = spec.storage_class_name.as_deref().filter(|it| !it.is_empty()).unwrap_or("<unset>");
    let parts = [
        Some(format!("Status: Pending   StorageClass: {class}")),
        spec.resources.requests.get("storage").map(|size| format!("Requests: {size}")),
        (!spec.access_modes.is_empty())
            .then(|| format!("Access Modes: {}", spec.access_modes.join(","))),
        spec.selector.as_ref().map(|it| format!("Selector: {}", words::selector(it))),
    ];
    Evidence::about(&object.id, words::or_none(parts.into_iter().flatten(), "   "))
}

fn explain(
    cluster: &ClusterIndex,
    object: &Object,
    spec: &ClaimSpec,
    users: &[&Object],
) -> Vec<Flaw> {
    let name = spec.storage_class_name.as_deref().unwrap_or_default();
    let class_id = ObjectRef::new(Kind::StorageClass, "", name);
    let class = cluster.state.get(&class_id).and_then(|it| it.storage_class());
    let was_said = |id: &str| cluster.suspects.about(&object.id).any(|it| *it.signature.id == *id);
    let is_class_missing = !name.is_empty()
        && (cluster.state.is_absent(&class_id) || was_said("storage-class-not-found"));

    // Such a claim rightly waits until a pod that uses it has a node.
    let is_late = class.is_some_and(|it| it.volume_binding_mode == "WaitForFirstConsumer");
    let is_turned_down = |pod: &&Object| {
        cluster.suspects.about(&pod.id).any(|it| &*it.signature.id == "no-volume-to-bind")
    };
    let has_node = object.meta.annotations.contains_key("volume.kubernetes.io/selected-node");
    if is_late && spec.volume_name.is_empty() && !has_node && !users.iter().any(is_turned_down) {
        return Vec::new();
    }
    let provisioner = class
        .map(|it| &it.provisioner)
        .filter(|it| *it != NO_PROVISIONER && spec.volume_name.is_empty());
    // Nothing will make a volume for it, so it needs one of those that exist.
    let is_static = name.is_empty()
        || is_class_missing
        || (class.is_some() && provisioner.is_none())
        || !spec.volume_name.is_empty();
    let misfit =
        is_static.then(|| volumes::misfit(cluster, object, spec, is_class_missing)).flatten();

    let flaw = |id| Flaw { id, values: vec![("storageclass", name.to_owned())], ..Flaw::default() };
    let with_classes = |id| {
        let classes = cluster.state.of_kind(Kind::StorageClass).map(|it| it.id.name.clone());
        let line = format!("the cluster's StorageClasses: {}", words::or_none(classes, ", "));
        let is_known = cluster.state.is_listed(Kind::StorageClass, "");
        Flaw {
            evidence: Vec::from_iter(is_known.then(|| Evidence::about(&object.id, line))),
            ..flaw(id)
        }
    };
    let may_be_default = |it: &Object| {
        it.detail == Detail::Row
            || it.meta.annotations.get(DEFAULT_CLASS).is_some_and(|it| it == "true")
    };
    let has_no_default = cluster.state.is_listed(Kind::StorageClass, "")
        && !cluster.state.of_kind(Kind::StorageClass).any(|it| may_be_default(it));
    let said = PLAIN_REASONS.iter().chain(CLAIM_MESSAGES).filter(|id| was_said(id));
    match (misfit, provisioner) {
        (Some(misfit), _) => vec![misfit],
        _ if is_class_missing && spec.volume_name.is_empty() => {
            vec![with_classes("storage-class-not-found")]
        }
        _ if cluster.suspects.has_cause(&object.id) => said.map(|id| flaw(id)).collect(),
        _ if name.is_empty() && has_no_default => vec![with_classes("claim-no-storage-class")],
        (_, Some(provisioner))
            if cluster.is_past(PROVISIONING_SECONDS, object.meta.creation_timestamp)
                && !is_late =>
        {
            vec![Flaw {
                id: "provisioner-not-running",
                values: vec![("provisioner", provisioner.clone())],
                evidence: vec![Evidence::about(&class_id, format!("Provisioner: {provisioner}"))],
                ..Flaw::default()
            }]
        }
        (_, None)
            if class.is_some()
                && cluster.state.is_listed(Kind::PersistentVolume, "")
                && !is_late =>
        {
            let line =
                format!("Provisioner: {NO_PROVISIONER}, and no volume of the class is available");
            vec![Flaw {
                evidence: vec![Evidence::about(&class_id, line)],
                ..flaw("no-volume-to-bind")
            }]
        }
        _ => Vec::new(),
    }
}
