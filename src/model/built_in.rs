//! The kinds that every cluster has, with the names that the API gives them.

use super::kind::{Kind, Repr};

pub(super) struct BuiltIn {
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
    pub short: &'static str,
    pub is_namespaced: bool,
}

macro_rules! built_in {
    ($($name:ident $api_version:literal $plural:literal $short:literal $namespaced:literal,)*) => {
        enum Index { $($name,)* }

        pub(super) const TABLE: &[BuiltIn] = &[$(BuiltIn {
            name: stringify!($name),
            api_version: $api_version,
            plural: $plural,
            short: $short,
            is_namespaced: $namespaced,
        },)*];

        #[expect(non_upper_case_globals, reason = "spelled as in a manifest")]
        impl Kind {
            $(pub const $name: Kind = Kind(Repr::BuiltIn(Index::$name as u8));)*
            pub const BUILT_IN: &[Kind] = &[$(Kind::$name,)*];
        }
    };
}

built_in! {
    Pod "v1" "pods" "po" true,
    Node "v1" "nodes" "no" false,
    Namespace "v1" "namespaces" "ns" false,
    Event "v1" "events" "ev" true,
    Service "v1" "services" "svc" true,
    Endpoints "v1" "endpoints" "ep" true,
    ConfigMap "v1" "configmaps" "cm" true,
    Secret "v1" "secrets" "" true,
    ServiceAccount "v1" "serviceaccounts" "sa" true,
    PersistentVolumeClaim "v1" "persistentvolumeclaims" "pvc" true,
    PersistentVolume "v1" "persistentvolumes" "pv" false,
    ResourceQuota "v1" "resourcequotas" "quota" true,
    LimitRange "v1" "limitranges" "limits" true,
    ReplicationController "v1" "replicationcontrollers" "rc" true,
    Deployment "apps/v1" "deployments" "deploy" true,
    ReplicaSet "apps/v1" "replicasets" "rs" true,
    StatefulSet "apps/v1" "statefulsets" "sts" true,
    DaemonSet "apps/v1" "daemonsets" "ds" true,
    ControllerRevision "apps/v1" "controllerrevisions" "" true,
    Job "batch/v1" "jobs" "" true,
    CronJob "batch/v1" "cronjobs" "cj" true,
    EndpointSlice "discovery.k8s.io/v1" "endpointslices" "" true,
    Ingress "networking.k8s.io/v1" "ingresses" "ing" true,
    IngressClass "networking.k8s.io/v1" "ingressclasses" "" false,
    NetworkPolicy "networking.k8s.io/v1" "networkpolicies" "netpol" true,
    StorageClass "storage.k8s.io/v1" "storageclasses" "sc" false,
    VolumeAttachment "storage.k8s.io/v1" "volumeattachments" "" false,
    CSIDriver "storage.k8s.io/v1" "csidrivers" "" false,
    Role "rbac.authorization.k8s.io/v1" "roles" "" true,
    RoleBinding "rbac.authorization.k8s.io/v1" "rolebindings" "" true,
    ClusterRole "rbac.authorization.k8s.io/v1" "clusterroles" "" false,
    ClusterRoleBinding "rbac.authorization.k8s.io/v1" "clusterrolebindings" "" false,
    HorizontalPodAutoscaler "autoscaling/v2" "horizontalpodautoscalers" "hpa" true,
    PodDisruptionBudget "policy/v1" "poddisruptionbudgets" "pdb" true,
    PriorityClass "scheduling.k8s.io/v1" "priorityclasses" "pc" false,
    Lease "coordination.k8s.io/v1" "leases" "" true,
    ValidatingWebhookConfiguration "admissionregistration.k8s.io/v1" "validatingwebhookconfigurations" "" false,
    MutatingWebhookConfiguration "admissionregistration.k8s.io/v1" "mutatingwebhookconfigurations" "" false,
    APIService "apiregistration.k8s.io/v1" "apiservices" "" false,
}
