//! The calls that fixes make.

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use http::Method;
use serde_json::{Value as Json, json, value::RawValue};

use super::{
    Options,
    call::{Call, Page, Shape},
    connection::{Connection, Error},
    exec,
    resource::Resource,
};
use crate::{
    model::{Access, Change, Kind, ObjectRef},
    source::{Api, ApiError, ClusterIdentity, ExecOutput, Mode},
};

const JSON: &str = "application/json";

pub struct ClusterApi {
    connection: Arc<Connection>,
    flags: Vec<String>,
}

impl ClusterApi {
    pub fn new(connection: Arc<Connection>, options: &Options) -> Self {
        let given = &options.overrides;
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let values = [
            ("--kubeconfig", path(&options.kubeconfig)),
            ("--context", options.context.clone()),
            ("--cluster", given.cluster.clone()),
            ("--user", given.user.clone()),
            ("--server", given.server.clone()),
            ("--tls-server-name", given.tls_server_name.clone()),
            ("--certificate-authority", path(&given.certificate_authority)),
            ("--client-certificate", path(&given.client_certificate)),
            ("--client-key", path(&given.client_key)),
            ("--as", given.as_user.clone()),
            ("--as-uid", given.as_uid.clone()),
        ];
        let groups = given.as_groups.iter().map(|group| ("--as-group", Some(group.clone())));
        let pairs =
            values.into_iter().chain(groups).filter_map(|(flag, it)| Some([flag.into(), it?]));
        let insecure = given.insecure_skip_tls_verify.then(|| "--insecure-skip-tls-verify".into());
        Self { connection, flags: pairs.flatten().chain(insecure).collect() }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error.code() {
            // Admission refuses with 403 too, and no role would change its mind.
            Some(403) if !message.contains("cannot ") && !message.contains("RBAC") => {
                ApiError::Refused(message)
            }
            Some(401 | 403) => ApiError::Denied(message),
            Some(404 | 409 | 410) => ApiError::Conflict(message),
            // A gateway or a timeout leaves it open whether the write was made.
            None | Some(502 | 504) => ApiError::NoAnswer(message),
            Some(500) if message.contains("request timed out") => ApiError::NoAnswer(message),
            Some(_) => ApiError::Refused(message),
        }
    }
}

/// Has the server leave a Secret's values out of its answer.
fn without_values(call: Call, kind: Kind, shape: Shape) -> Call {
    if kind == Kind::Secret { call.metadata_only(shape) } else { call }
}

/// Gives the object its kind, which the items of a list lack.
fn decode(resource: &Resource, json: &[u8]) -> Result<Json, Error> {
    let kind = resource.kind;
    let fields: serde_json::Map<String, Json> =
        serde_json::from_slice(json).map_err(Error::garbled)?;
    if fields.get("kind").is_some_and(|kind| kind == "Status") {
        return Ok(fields.into());
    }
    let mut object = json!({ "apiVersion": resource.api_version, "kind": kind.name() });
    let is_kept = |name: &str| match kind {
        Kind::Secret => name == "metadata",
        _ => !matches!(name, "apiVersion" | "kind"),
    };
    for (name, value) in fields.into_iter().filter(|(name, _)| is_kept(name)) {
        object[name] = value;
    }
    if let (Kind::Secret, Some(Json::Object(annotations))) =
        (kind, object.pointer_mut("/metadata/annotations"))
    {
        // kubectl and kapp keep a copy of the manifest here, values and all.
        annotations.retain(|name, _| !name.contains("last-applied") && !name.contains("original"));
    }
    Ok(object)
}

/// The groups that a user is sure to be in. A review that left them out would deny too much.
fn groups_of(user: &str) -> Vec<String> {
    let mut groups = vec!["system:authenticated".to_owned()];
    match user.split(':').collect::<Vec<_>>()[..] {
        ["system", "serviceaccount", namespace, _] => groups.extend([
            "system:serviceaccounts".into(),
            format!("system:serviceaccounts:{namespace}"),
        ]),
        ["system", "node", _] => groups.push("system:nodes".into()),
        ["system", "anonymous"] => groups = vec!["system:unauthenticated".into()],
        _ => {}
    }
    groups
}

fn fingerprint(certificate: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, certificate);
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn names_secrets(path: &str) -> bool {
    let path = path.split('?').next().unwrap_or_default();
    let segments: Vec<_> = path.split('/').filter(|s| !matches!(*s, "" | "watch")).collect();
    matches!(segments[..], ["api", _, "secrets", ..] | ["api", _, "namespaces", _, "secrets", ..])
}

#[async_trait]
impl Api for ClusterApi {
    fn identity(&self) -> ClusterIdentity {
        let state = self.connection.state.borrow();
        let target = state.target.as_ref().unwrap_or(&self.connection.target);
        let config = target.client_config(Default::default());
        let is_verified = !config.accept_invalid_certs && target.url.scheme_str() == Some("https");
        let authorities = config.root_cert.iter().flatten().filter(|_| is_verified);
        ClusterIdentity {
            ca_sha256: authorities.map(|certificate| fingerprint(certificate)).collect(),
            ..ClusterIdentity::new(&target.context, target.server())
        }
    }

    fn flags(&self) -> Vec<String> {
        self.flags.clone()
    }

    fn pinned_kubeconfig(&self) -> Option<String> {
        let state = self.connection.state.borrow();
        let target = state.target.as_ref().unwrap_or(&self.connection.target);
        Some(target.to_kubeconfig(state.client.as_ref().map_or(&target.user, |(_, user)| user)))
    }

    async fn get(&self, id: &ObjectRef) -> Result<Option<Json>, ApiError> {
        let resource = match self.connection.resource(id.kind).await {
            Err(error) if error.code() == Some(404) => return Ok(None),
            resource => resource?,
        };
        // An empty name would ask for the whole collection.
        if id.name.is_empty() || (resource.is_namespaced && id.namespace.is_empty()) {
            return Err(ApiError::Refused(format!("{id} lacks a name or a namespace")));
        }
        let call = Call::get(resource.object_path(id));
        let call = without_values(call, id.kind, Shape::Object);
        match self.connection.fetch(call).await {
            Ok(json) => Ok(Some(decode(&resource, &json)?)),
            Err(error) if error.code() == Some(404) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn list(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        labels: Option<&str>,
    ) -> Result<Vec<Json>, ApiError> {
        let resource = self.connection.resource(kind).await?;
        let (mut objects, mut next) = (Vec::new(), None);
        loop {
            let call = Call::get(resource.collection_path(namespace)).with("limit", 500);
            let call = call.with_some("labelSelector", labels).with_some("continue", next);
            let bytes = self.connection.fetch(without_values(call, kind, Shape::List)).await?;
            let page: Page<&RawValue> = serde_json::from_slice(&bytes).map_err(Error::garbled)?;
            for item in page.items.unwrap_or_default() {
                objects.push(decode(&resource, item.get().as_bytes())?);
            }
            if page.metadata.next.is_empty() {
                return Ok(objects);
            }
            next = Some(page.metadata.next);
        }
    }

    async fn apply(&self, change: &Change, mode: Mode) -> Result<Json, ApiError> {
        let target = change.target();
        let dry_run = (mode == Mode::DryRun).then_some("All");
        // A delete with no name would take the whole collection.
        if target.name.is_empty() && !matches!(change, Change::Create { .. }) {
            return Err(ApiError::Refused(format!("the {} has no name", target.kind)));
        }
        let resource = self.connection.resource(target.kind).await?;
        let call = match change {
            Change::Create { manifest, .. } => {
                Call::new(Method::POST, resource.collection_path(Some(&target.namespace)))
                    .with("fieldManager", "klaxon")
                    .with("fieldValidation", "Strict")
                    .body(JSON, manifest)
            }
            Change::Patch { patch, .. } => Call::new(Method::PATCH, resource.object_path(target))
                .with("fieldManager", "klaxon")
                .with("fieldValidation", "Strict")
                .body("application/json-patch+json", &json!(patch)),
            Change::Delete { uid, .. } => {
                // With a body, the server reads a delete's options from it and not from the query.
                let options = json!({
                    "apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background",
                    "preconditions": { "uid": uid }, "dryRun": Vec::from_iter(dry_run),
                });
                Call::new(Method::DELETE, resource.object_path(target)).body(JSON, &options)
            }
        };
        let call = call.with_some("dryRun", dry_run);
        match self.connection.fetch(without_values(call, target.kind, Shape::Object)).await {
            Ok(json) => Ok(decode(&resource, &json)?),
            // All that the server says of a patch that doesn't fit the object, as when a test fails.
            Err(Error::Status { code: 422, message })
                if matches!(change, Change::Patch { .. })
                    && message.starts_with("the server rejected our request") =>
            {
                Err(ApiError::Conflict(format!("{target} is not as the patch expects")))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn may(&self, access: &Access) -> Result<bool, ApiError> {
        let (resource, subresource) =
            access.resource.split_once('/').unwrap_or((&access.resource, ""));
        let discovery = self.connection.discovery.borrow().clone();
        let resource = discovery.plural(&access.group, resource);
        let mut spec = json!({ "resourceAttributes": {
            "verb": access.verb, "group": access.group, "resource": resource,
            "subresource": subresource, "namespace": access.namespace, "name": access.name,
        }});
        let kind = match &access.user {
            Some(user) => {
                (spec["user"], spec["groups"]) = (json!(user), json!(groups_of(user)));
                "SubjectAccessReview"
            }
            None => "SelfSubjectAccessReview",
        };
        let review = json!({ "apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec });
        let path = format!("/apis/authorization.k8s.io/v1/{}s", kind.to_lowercase());
        let answer =
            self.connection.fetch(Call::new(Method::POST, path).body(JSON, &review)).await?;
        let answer: Json = serde_json::from_slice(&answer).map_err(Error::garbled)?;
        Ok(answer["status"]["allowed"] == true)
    }

    async fn read(&self, path: &str) -> Result<Vec<u8>, ApiError> {
        if names_secrets(path) {
            return Err(ApiError::Refused("klaxon never reads the values of Secrets".into()));
        }
        Ok(self.connection.fetch(Call::get(path)).await?)
    }

    async fn exec(
        &self,
        pod: &ObjectRef,
        container: &str,
        argv: &[String],
        stdin: &[u8],
        limit: Duration,
    ) -> Result<ExecOutput, ApiError> {
        let running = exec::run(self.connection.client().await?, pod, container, argv, stdin);
        Ok(tokio::time::timeout(limit, running).await.unwrap_or(Err(Error::Timeout(limit)))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_keeps_no_values_even_if_the_server_sends_them() {
        let copy = "kubectl.kubernetes.io/last-applied-configuration";
        let secret = json!({
            "metadata": { "name": "login", "annotations": { copy: "aHVudGVyMg==", "team": "shop" } },
            "data": { "password": "aHVudGVyMg==" },
        });
        let kept =
            decode(&Resource::built_in(Kind::Secret), secret.to_string().as_bytes()).unwrap();
        let metadata = json!({ "name": "login", "annotations": { "team": "shop" } });
        assert_eq!(kept, json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata }));
    }

    #[test]
    fn plain_reads_stay_away_from_secrets_but_not_from_their_namesakes() {
        assert!(names_secrets("/api/v1/namespaces/shop/secrets/login"));
        assert!(names_secrets("/api/v1/secrets?limit=1"));
        assert!(!names_secrets("/api/v1/namespaces/secrets/pods/secrets/log"));
    }
}
