//! The kind of an object that doesn't state it. Go's typed clients leave `kind` out of what they save.

use serde_json::Value as Json;

use crate::model::Kind;

/// A kind, and fields that no other kind has all of. The first that fits counts.
const TELLING_FIELDS: &[(Kind, &[&str])] = &[
    (Kind::Event, &["/involvedObject"]),
    (Kind::Event, &["/regarding"]),
    (Kind::Pod, &["/spec/containers", "/spec/restartPolicy"]),
    (Kind::Pod, &["/spec/containers", "/status/phase"]),
    (Kind::Pod, &["/status/containerStatuses", "/status/phase"]),
    (Kind::Pod, &["/status/qosClass"]),
    (Kind::Node, &["/status/nodeInfo", "/status/allocatable"]),
    (Kind::Node, &["/status/nodeInfo", "/status/daemonEndpoints"]),
    (Kind::Service, &["/spec/clusterIP"]),
    (Kind::Service, &["/spec/externalName", "/spec/type"]),
    (Kind::DaemonSet, &["/spec/template", "/status/numberMisscheduled"]),
    (Kind::StatefulSet, &["/spec/template", "/spec/podManagementPolicy"]),
    (
        Kind::Deployment,
        &["/spec/template/spec/containers", "/spec/strategy/type", "/spec/selector/matchLabels"],
    ),
    (Kind::CronJob, &["/spec/jobTemplate", "/spec/schedule"]),
    (Kind::Job, &["/spec/template/spec/containers", "/spec/backoffLimit"]),
    (Kind::ReplicaSet, &["/spec/template", "/metadata/labels/pod-template-hash"]),
    (Kind::ReplicaSet, &["/spec/selector/matchLabels", "/status/fullyLabeledReplicas"]),
    (Kind::ReplicationController, &["/spec/template", "/status/fullyLabeledReplicas"]),
    (Kind::Endpoints, &["/subsets"]),
    (Kind::EndpointSlice, &["/addressType"]),
    (Kind::Ingress, &["/spec/rules", "/status/loadBalancer"]),
    (Kind::NetworkPolicy, &["/spec/podSelector", "/spec/policyTypes"]),
    (Kind::PersistentVolume, &["/spec/persistentVolumeReclaimPolicy", "/spec/capacity"]),
    (Kind::PersistentVolumeClaim, &["/spec/accessModes", "/spec/resources", "/status/phase"]),
    (Kind::StorageClass, &["/provisioner"]),
    (Kind::VolumeAttachment, &["/spec/attacher"]),
    (Kind::ResourceQuota, &["/spec/hard"]),
    (Kind::HorizontalPodAutoscaler, &["/spec/scaleTargetRef", "/status/desiredReplicas"]),
    (Kind::PodDisruptionBudget, &["/status/disruptionsAllowed"]),
    (Kind::Lease, &["/spec/leaseDurationSeconds"]),
    (Kind::APIService, &["/spec/groupPriorityMinimum"]),
    (Kind::Namespace, &["/spec/finalizers", "/status/phase"]),
    (Kind::MutatingWebhookConfiguration, &["/webhooks/0/reinvocationPolicy"]),
    (Kind::ValidatingWebhookConfiguration, &["/webhooks/0/sideEffects"]),
    (Kind::ControllerRevision, &["/data", "/revision"]),
    // A server gives every Secret a type, so what it stored without one is no Secret.
    (Kind::Secret, &["/data", "/type"]),
    (Kind::ConfigMap, &["/data", "/metadata/uid"]),
];

pub fn by_fields(json: &[u8]) -> Option<Kind> {
    let json: Json = serde_json::from_slice(json).ok()?;
    let has = |field: &&str| json.pointer(field).is_some_and(|value| !value.is_null());
    if ["/spec/group", "/spec/names/plural"].iter().all(has) {
        return Kind::new("apiextensions.k8s.io", "CustomResourceDefinition");
    }
    TELLING_FIELDS.iter().find(|(_, fields)| fields.iter().all(has)).map(|(kind, _)| *kind)
}

/// The `selfLink` that servers before 1.20 gave each object and list.
pub struct SelfLink<'a> {
    group: &'a str,
    plural: &'a str,
    pub namespace: Option<&'a str>,
}

impl<'a> SelfLink<'a> {
    pub fn parse(link: &'a str) -> Option<Self> {
        let parts: Vec<_> = link.split('?').next()?.split('/').collect();
        let (group, rest) = match parts[..] {
            ["", "api", _, ref rest @ ..] => ("", rest),
            ["", "apis", group, _, ref rest @ ..] => (group, rest),
            _ => return None,
        };
        match *rest {
            // These two are parts of a Namespace, and no kinds in it.
            ["namespaces", namespace, plural, ..] if !["status", "finalize"].contains(&plural) => {
                Some(Self { group, plural, namespace: Some(namespace) })
            }
            [plural, ..] => Some(Self { group, plural, namespace: None }),
            [] => None,
        }
    }

    /// The link has only the plural, so a custom kind's name is the usual singular of that.
    pub fn kind(&self) -> Option<Kind> {
        let plural = self.plural;
        let built_in = Kind::BUILT_IN.iter().find(|kind| kind.plural() == plural);
        let name = match (built_in, plural.strip_suffix("ies"), plural.strip_suffix("es")) {
            (Some(kind), ..) => kind.name().to_owned(),
            (_, Some(stem), _) => format!("{stem}y"),
            (.., Some(stem))
                if ["ss", "us", "x", "sh", "dns"].iter().any(|it| stem.ends_with(it)) =>
            {
                stem.to_owned()
            }
            _ => plural.strip_suffix('s').unwrap_or(plural).to_owned(),
        };
        Kind::new(self.group, &name)
    }
}
