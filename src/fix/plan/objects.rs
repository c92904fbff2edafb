//! The steps that patch, edit, create and grant.

use serde_json::{Value as Json, json};

use super::{Planner, draft::check_not_paused, replaced};
use crate::{
    fix::{
        document::{self, Lists, items},
        grant::{Account, Grant},
        shell::join,
        site::api_problem,
        text::pod_spec_pointer,
    },
    model::*,
    source::ApiError,
};

const PROBES: &[&str] = &["livenessProbe", "readinessProbe", "startupProbe"];

impl Planner<'_> {
    /// Every change to an object passes here, where the user's own patch may take its place.
    pub(super) fn change(
        &mut self,
        target: &ObjectRef,
        title: String,
        mut command: Option<String>,
        before: Json,
        mut after: Json,
    ) -> Result<(), Problem> {
        if let Some(edited) = self.proposal.patches.get(target) {
            (after, command) = (before.clone(), None);
            document::merge(&mut after, edited, Lists::Replace);
            self.draft.raise(Risk::Disruptive, "The patch was edited by hand.");
        }
        self.draft.change(target, title, command, before, after)
    }

    /// `base` points at the part of the object that `merge` and `remove` speak of.
    pub(super) async fn patch(
        &mut self,
        target: ObjectRef,
        base: &str,
        merge: &Option<Json>,
        remove: &[Template],
    ) -> Result<(), Problem> {
        let before = self.draft.get(&target).await?;
        let mut after = before.clone();
        let part = after.pointer_mut(base).ok_or_else(|| {
            Problem::new(format!("{target} has no pod spec."), "Choose another fix.")
        })?;
        for pointer in self.fill.texts(remove)? {
            document::remove(part, &pointer);
        }
        if let Some(merge) = merge {
            let mut merge = self.fill.json(merge)?;
            aim_probe_ports(part, &mut merge);
            document::merge(part, &merge, Lists::Extend);
        }
        if before["spec"]["template"] != after["spec"]["template"] {
            check_not_paused(&target, &after)?;
        }
        self.change(&target, format!("Patch {target}"), None, before, after)
    }

    pub(super) async fn patch_pod(
        &mut self,
        merge: &Option<Json>,
        remove: &[Template],
    ) -> Result<(), Problem> {
        let target = self.fill.workload()?;
        let base = pod_spec_pointer(target.kind);
        self.patch(target, base, merge, remove).await
    }

    pub(super) async fn patch_container(
        &mut self,
        merge: &Option<Json>,
        remove: &[Template],
    ) -> Result<(), Problem> {
        let target = self.fill.workload()?;
        let base = pod_spec_pointer(target.kind);
        let workload = self.draft.get(&target).await?;
        let spec = workload.pointer(base).unwrap_or(&Json::Null);
        let name = match (self.fill.container(), items(&spec["containers"])) {
            (Err(_), [only]) => only["name"].as_str().unwrap_or_default().to_owned(),
            (name, _) => name?,
        };
        let place = ["containers", "initContainers"].iter().find_map(|list| {
            let index =
                items(&spec[list]).iter().position(|container| container["name"] == name)?;
            Some(format!("{base}/{list}/{index}"))
        });
        let place = place.ok_or_else(|| {
            Problem::new(
                format!("{target} has no container {name}."),
                "If a webhook injects it, change the injector's settings.",
            )
        })?;
        self.patch(target, &place, merge, remove).await
    }

    pub(super) async fn edit_text(
        &mut self,
        target: ObjectRef,
        key: &str,
        find: &str,
        replacement: &str,
    ) -> Result<(), Problem> {
        let target = self.config_in_use(target, key).await?;
        let before = self.draft.get(&target).await?;
        let text = before["data"][key].as_str().ok_or_else(|| {
            Problem::new(
                format!("{target} has no entry {key}."),
                "Edit the command, or choose another fix.",
            )
        })?;
        let place = format!("{key} in {target}");
        let mut after = before.clone();
        let edited = match self.proposal.fix.requires.contains(&Precondition::ClusterDns) {
            true => edit_root_zone(text, find, replacement, &place)?,
            false => replaced(text, find, replacement, &place)?,
        };
        after["data"][key] = edited.into();
        self.change(&target, format!("Edit {place}"), None, before, after)
    }

    /// Distributions name CoreDNS's ConfigMap differently. The one that counts is the one it mounts.
    async fn config_in_use(&mut self, named: ObjectRef, key: &str) -> Result<ObjectRef, Problem> {
        let is_dns = self.proposal.fix.requires.contains(&Precondition::ClusterDns);
        let Some(pod) = self.case.pod.filter(|_| is_dns) else { return Ok(named) };
        let volumes = pod.pod().into_iter().flat_map(|pod| &pod.spec.volumes);
        for mounted in volumes.filter_map(|volume| volume.config_map.as_deref()) {
            let id = pod.id.sibling(Kind::ConfigMap, &mounted.name);
            if self.draft.find(&id).await?.is_some_and(|config| config["data"].get(key).is_some()) {
                return Ok(id);
            }
        }
        Err(Problem::new(
            format!("{} mounts no ConfigMap with a {key}.", pod.id),
            "Edit its configuration where it is kept.",
        ))
    }

    pub(super) async fn create(&mut self, mut manifest: Json) -> Result<(), Problem> {
        let kind = Kind::of_manifest(&manifest);
        let (Some(kind), Some(name)) = (kind, manifest["metadata"]["name"].as_str()) else {
            return Err(Problem::new(
                "The manifest needs a name, and a kind that klaxon knows.",
                "Copy the command and run it yourself.",
            ));
        };
        let namespace = match manifest["metadata"]["namespace"].as_str() {
            None if kind.is_namespaced() => self.fill.namespace()?,
            given => given.unwrap_or_default().to_owned(),
        };
        let target = ObjectRef::new(kind, &namespace, name);
        if self.draft.find(&target).await?.is_some() {
            return Err(Problem::new(
                format!("{target} exists already."),
                "Read it, or choose another fix.",
            ));
        }
        manifest = self.edited_manifest(&target).unwrap_or(manifest);
        self.draft.create(&target, named(&target, manifest), None);
        Ok(())
    }

    fn edited_manifest(&mut self, target: &ObjectRef) -> Option<Json> {
        let edited = self.proposal.patches.get(target)?;
        let is_rbac = target.kind.group() == Kind::Role.group();
        let risk = if is_rbac { Risk::Destructive } else { Risk::Disruptive };
        self.draft.raise(risk, "The patch was edited by hand.");
        Some(edited.clone())
    }

    pub(super) async fn cordon(&mut self, closed: bool) -> Result<(), Problem> {
        let node = ObjectRef::node(&self.fill.node()?);
        let before = self.draft.get(&node).await?;
        let mut after = before.clone();
        document::merge(
            &mut after,
            &json!({ "spec": { "unschedulable": closed.then_some(true) } }),
            Lists::Extend,
        );
        let verb = if closed { "Cordon" } else { "Uncordon" };
        let command = join(["kubectl", &verb.to_lowercase(), &node.name]);
        self.change(&node, format!("{verb} {node}"), Some(command), before, after)
    }

    pub(super) async fn grant(
        &mut self,
        verbs: Vec<String>,
        group: String,
        resource: String,
        namespace: String,
    ) -> Result<(), Problem> {
        let account = self.case.pod.and_then(Account::of_pod).ok_or_else(|| {
            Problem::new(
                "There is no pod to check the claim against.",
                "Confirm it with the finding's checks.",
            )
        })?;
        let grant = Grant::new(account, verbs, group, resource, namespace);
        self.check_denied(&grant).await?;
        for ((target, mut body), command) in
            grant.objects().into_iter().zip(grant.bodies()).zip(grant.commands())
        {
            let existing = self.draft.find(&target).await?;
            let is_same = |found: &Json| {
                body.as_object().into_iter().flatten().all(|(key, value)| found[key] == *value)
            };
            match (existing, self.edited_manifest(&target)) {
                (Some(found), _) if is_same(&found) => {}
                (Some(_), _) => {
                    return Err(Problem::new(
                        format!("{target} exists already, and says something else."),
                        "Read it, and delete it if it is a leftover.",
                    ));
                }
                (None, Some(edited)) => self.draft.create(&target, named(&target, edited), None),
                (None, None) => {
                    body["metadata"] =
                        json!({ "labels": { "app.kubernetes.io/managed-by": "klaxon" } });
                    self.draft.create(&target, named(&target, body), Some(command));
                }
            }
        }
        Ok(())
    }

    async fn check_denied(&self, grant: &Grant) -> Result<(), Problem> {
        let user = grant.account.user();
        for access in grant.accesses() {
            match self.draft.site.api()?.may(&access).await {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(error @ ApiError::Denied(_)) => {
                    return Err(Problem::new(
                        format!("Cannot check the claim that {user} is refused: {error}"),
                        "Nothing is granted on a log line alone. Ask for `create` on subjectaccessreviews, or give the command to an administrator.",
                    ));
                }
                Err(error) => return Err(api_problem("check the claim", &error)),
            }
        }
        Err(Problem::new(
            format!(
                "The API says that {user} may already {} {}.",
                grant.verbs.join(" and "),
                grant.resource
            ),
            "There is nothing to grant. If the pod still fails, restart it.",
        ))
    }
}

/// A manifest that can only create that very object.
fn named(target: &ObjectRef, mut manifest: Json) -> Json {
    let namespace = Some(&target.namespace).filter(|namespace| !namespace.is_empty());
    let identity = json!({ "metadata": { "name": target.name, "namespace": namespace } });
    document::merge(&mut manifest, &identity, Lists::Extend);
    document::portable(target, &manifest)
}

/// Moves a probe's `port` into the kind of probe that the container really has.
fn aim_probe_ports(container: &Json, merge: &mut Json) {
    for probe in PROBES {
        let handlers = ["httpGet", "tcpSocket", "grpc"];
        let handler = handlers.into_iter().find(|handler| container[probe].get(handler).is_some());
        if let Some((handler, wanted)) =
            handler.zip(merge.get_mut(probe).and_then(Json::as_object_mut))
            && let Some(port) = wanted.remove("port")
        {
            wanted.insert(handler.into(), json!({ "port": port }));
        }
    }
}

/// A Corefile's other zones forward to their own resolvers, and must go on doing so.
fn edit_root_zone(
    corefile: &str,
    find: &str,
    replacement: &str,
    place: &str,
) -> Result<String, Problem> {
    let (mut depth, mut offset, mut start) = (0, 0, None);
    for line in corefile.split_inclusive('\n') {
        let code = line.split('#').next().unwrap_or_default();
        let is_root = |zone: &str| zone.trim_start_matches("dns://").split(':').next() == Some(".");
        if depth == 0 && code.split([' ', '\t', ',', '{']).any(is_root) {
            start = Some(offset);
        }
        depth += code.matches('{').count().cast_signed() - code.matches('}').count().cast_signed();
        offset += line.len();
        if let Some(start) = start.filter(|_| depth == 0) {
            let zone = replaced(&corefile[start..offset], find, replacement, place)?;
            return Ok([&corefile[..start], &zone, &corefile[offset..]].concat());
        }
    }
    replaced(corefile, find, replacement, place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stub_zone_keeps_its_own_resolver() {
        let corefile = "corp.test:53 {\n  forward . 10.9.9.9\n}\n.:53 {\n  health {\n  }\n  forward . /etc/resolv.conf\n}\n";
        let edited = edit_root_zone(corefile, r"(forward \.) \S+", "${1} 10.0.0.2", "it").unwrap();
        assert_eq!(edited, corefile.replace("/etc/resolv.conf", "10.0.0.2"));
    }
}
