//! What the API server calls out to: admission webhooks and aggregated APIs.

use super::*;

/// The API server gives every namespace this label.
const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

api_struct! {
    /// A validating or a mutating one.
    pub struct WebhookConfiguration {
        #[serde(deserialize_with = "null_as_default")]
        pub webhooks: Vec<Webhook>,
    }

    pub struct Webhook {
        pub name: String,
        pub client_config: WebhookClient,
        pub failure_policy: String,
        pub rules: Vec<WebhookRule>,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
        pub match_conditions: Vec<Named>,
    }

    pub struct WebhookClient {
        /// `None` for a webhook that is called by URL. The URL is not kept: it may hold a token.
        pub service: Option<ServiceReference>,
    }

    pub struct WebhookRule {
        pub operations: Vec<String>,
        pub api_groups: Vec<String>,
        pub resources: Vec<String>,
        pub scope: String,
    }

    pub struct ServiceReference {
        pub namespace: String,
        pub name: String,
        pub port: Option<u16>,
    }

    pub struct ApiService {
        pub spec: ApiServiceSpec,
        pub status: ApiServiceStatus,
    }

    pub struct ApiServiceSpec {
        /// `None` if the API server serves the group itself.
        pub service: Option<ServiceReference>,
    }

    pub struct ApiServiceStatus {
        #[serde(deserialize_with = "null_as_default")]
        pub conditions: Vec<Condition>,
    }
}

impl ServiceReference {
    pub fn id(&self) -> ObjectRef {
        ObjectRef::new(Kind::Service, &self.namespace, &self.name)
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(443)
    }
}

impl Webhook {
    /// Whether a request goes through when the call fails.
    pub fn fails_open(&self) -> bool {
        self.failure_policy == "Ignore"
    }

    /// Whether it is called for requests in a namespace. `object` is that Namespace, if it is known.
    pub fn covers_namespace(&self, name: &str, object: Option<&Object>) -> bool {
        let mut selector = self.namespace_selector.clone();
        let known = object.filter(|it| it.detail > Detail::Row).map(|it| &*it.meta.labels);
        if known.is_none() {
            // Labels that were not seen can't rule the namespace out.
            selector.match_labels.retain(|key, _| key == NAMESPACE_NAME);
            selector.match_expressions.retain(|it| it.key == NAMESPACE_NAME);
        }
        let mut labels = known.cloned().unwrap_or_default();
        labels.insert(NAMESPACE_NAME.into(), name.into());
        selector.matches(&labels) && !self.rules.iter().all(WebhookRule::is_cluster_scoped)
    }
}

impl WebhookRule {
    /// Whether it is known to name only kinds that have no namespace.
    pub fn is_cluster_scoped(&self) -> bool {
        let has_no_namespace = |resource: &String| {
            let plural = resource.split('/').next().unwrap_or_default();
            let is_it = |kind: &&Kind| kind.plural() == plural && self.covers_group(kind.group());
            Kind::BUILT_IN.iter().find(is_it).is_some_and(|kind| !kind.is_namespaced())
        };
        self.scope == "Cluster" || self.resources.iter().all(has_no_namespace)
    }

    pub fn covers_new_pods(&self) -> bool {
        self.covers_group("")
            && self.scope != "Cluster"
            && self.operations.iter().any(|it| ["*", "CREATE"].contains(&it.as_str()))
            && self.resources.iter().any(|it| ["*", "*/*", "pods"].contains(&it.as_str()))
    }

    pub fn covers_group(&self, group: &str) -> bool {
        self.api_groups.iter().any(|it| it == "*" || it == group)
    }
}
