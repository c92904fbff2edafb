//! With `-n`, keeps the findings that bear on that namespace: those in it, those on a
//! cluster-scoped object that it depends on, and their causes.

use std::collections::HashSet;

use super::{
    DiagnosisInput,
    checks::is_in_play,
    suspect::Suspect,
    why::{is_cluster_down, with_causes},
};
use crate::{model::*, timeline::State};

pub(super) struct NamespaceFilter<'a> {
    name: &'a str,
    input: DiagnosisInput<'a>,
    /// The nodes that run its pods. `None` if any node may matter: a pod has none yet, or its
    /// pods' nodes are not known.
    nodes: Option<HashSet<&'a str>>,
    /// What its custom resources refer to, such as a route's Gateway.
    used: HashSet<&'a ObjectRef>,
}

impl<'a> NamespaceFilter<'a> {
    pub fn new(input: DiagnosisInput<'a>) -> Option<Self> {
        let (name, state) = (input.namespace?, input.state);
        let pods = state.in_namespace(Kind::Pod, name).filter(|pod| {
            // A pod that can't stop depends on its node as much as one that runs.
            is_in_play(pod) || pod.meta.deletion_timestamp.is_some()
        });
        let nodes: HashSet<_> = pods.filter_map(|it| Some(&*it.pod()?.spec.node_name)).collect();
        let is_known =
            !nodes.contains("") && (!nodes.is_empty() || state.is_listed(Kind::Pod, name));
        let used = state.objects().filter(|it| it.id.namespace == name).flat_map(|it| it.uses());
        Some(Self { name, input, nodes: is_known.then_some(nodes), used: used.collect() })
    }

    /// A cluster-wide signature makes one finding of all its suspects. If some are in the
    /// namespace, that finding must not speak of the others.
    pub fn narrow_suspects(&self, suspects: &mut Vec<Suspect>) {
        let is_inside = |it: &Suspect| {
            it.subject.object.as_ref().is_some_and(|object| object.namespace == self.name)
        };
        let is_elsewhere = |it: &Suspect| {
            it.log().is_none() && it.subject.object.as_ref().is_some_and(|id| !self.is_near(id))
        };
        let wide = suspects.iter().filter(|it| it.signature.scope == Scope::Cluster);
        let inside: HashSet<_> =
            wide.filter(|it| is_inside(it)).map(|it| it.signature.id.clone()).collect();
        suspects.retain(|it| !(inside.contains(&it.signature.id) && is_elsewhere(it)));
    }

    pub fn narrow(&self, findings: &mut Vec<Finding>) {
        let own: Vec<&Finding> = findings.iter().filter(|it| self.concerns(it)).collect();
        let is_named = |finding: &&Finding| {
            let object = finding.subject.object.as_ref();
            object.is_some_and(|id| id.is_cluster_scoped() && own.iter().any(|it| names(it, id)))
        };
        let near = findings.iter().filter(is_named).chain(own.clone());
        let shown = with_causes(findings, near.collect());
        findings.retain(|finding| shown.contains(&finding.key));
    }

    /// A mistyped name must not pass for a healthy namespace. A cluster says this itself.
    pub fn unknown_namespace(&self) -> Option<Skipped> {
        if self.input.is_live {
            return None;
        }
        let (state, logs) = (self.input.state, self.input.logs.streams());
        let objects =
            state.objects().map(|it| &it.id).chain(logs.iter().filter_map(|it| it.stream.pod()));
        let names =
            objects.map(|id| if id.kind == Kind::Namespace { &id.name } else { &id.namespace });
        let names = names.chain(state.events().map(|event| &event.namespace));
        let mut names = names.filter(|name| !name.is_empty()).peekable();
        (names.peek().is_some() && names.all(|name| name != self.name)).then(|| {
            let source = ObjectRef::new(Kind::Namespace, "", self.name).to_string();
            Skipped::new(source, SkipCause::NoMatch, "the files hold nothing of this namespace")
        })
    }

    fn concerns(&self, finding: &Finding) -> bool {
        is_cluster_down(finding)
            || finding.objects.is_empty()
            || finding.objects.iter().any(|id| self.is_near(id))
            || self.is_managed_by(finding)
    }

    /// Flux and Argo CD apply objects from a namespace of their own. They say where to, mark what
    /// they applied, and name what they could not apply as `Kind/namespace/name`.
    fn is_managed_by(&self, finding: &Finding) -> bool {
        let manager = finding.subject.object.as_ref().filter(|id| !id.kind.is_built_in());
        let Some(manager) = manager else { return false };
        let (marks, place) = (&manager.kind.description().manages, format!("/{}/", self.name));
        let mut objects = self.input.state.objects().filter(|it| it.id.namespace == self.name);
        let names_it = self.input.state.get(manager).is_some_and(|it| it.applies_to(self.name));
        names_it
            || !marks.is_empty()
                && (finding.evidence.iter().any(|line| line.text.contains(&place))
                    || objects.any(|it| marks.iter().any(|mark| mark.names(&it.meta, manager))))
    }

    /// Whether the object is in the namespace, or is one that the namespace depends on.
    fn is_near(&self, id: &ObjectRef) -> bool {
        if self.used.contains(id) {
            return true;
        }
        if !id.is_cluster_scoped() {
            // Pasted text that names no namespace may be from this one.
            return id.namespace == self.name || id.namespace.is_empty();
        }
        let state = self.input.state;
        let object = state.get(id);
        let any = |kind, uses: &dyn Fn(&Object) -> bool| {
            state.in_namespace(kind, self.name).any(|it| uses(it))
        };
        let claims = |uses: &dyn Fn(&ClaimSpec) -> bool| {
            any(Kind::PersistentVolumeClaim, &|it| {
                it.claim().is_some_and(|claim| uses(&claim.spec))
            })
        };
        match id.kind {
            Kind::Namespace => id.name == self.name,
            Kind::Node => self.nodes.as_ref().is_none_or(|nodes| nodes.contains(&*id.name)),
            Kind::PersistentVolume => {
                let claim = object.and_then(|it| it.volume()?.spec.claim_ref.as_ref());
                claim.is_some_and(|it| it.namespace == self.name)
                    || claims(&|it| it.volume_name == id.name)
            }
            Kind::StorageClass => claims(&|it| it.storage_class_name.as_ref() == Some(&id.name)),
            Kind::IngressClass => any(Kind::Ingress, &|it| {
                it.ingress().is_some_and(|ingress| ingress.spec.ingress_class_name == id.name)
            }),
            Kind::MutatingWebhookConfiguration | Kind::ValidatingWebhookConfiguration => {
                let webhooks =
                    object.and_then(|it| it.webhooks()).into_iter().flat_map(|it| &it.webhooks);
                webhooks.into_iter().any(|webhook| {
                    self.serves(&webhook.client_config.service)
                        || webhook.covers_namespace(self.name, self.object())
                })
            }
            Kind::APIService => {
                let group = id.name.split_once('.').map_or("", |(_, group)| group);
                // The namespace controller finishes no deletion until it can list every API.
                self.object().is_some_and(|it| it.meta.deletion_timestamp.is_some())
                    || object
                        .and_then(|it| it.api_service())
                        .is_some_and(|it| self.serves(&it.spec.service))
                    || any(Kind::HorizontalPodAutoscaler, &|it| {
                        it.autoscaler().is_some_and(|autoscaler| autoscaler.reads_from(group))
                    })
            }
            _ => owns_something_in(state, id, self.name),
        }
    }

    fn object(&self) -> Option<&'a Object> {
        self.input.state.get(&ObjectRef::new(Kind::Namespace, "", self.name)).map(|it| &**it)
    }

    fn serves(&self, service: &Option<ServiceReference>) -> bool {
        service.as_ref().is_some_and(|it| it.namespace == self.name)
    }
}

fn owns_something_in(state: &State, id: &ObjectRef, namespace: &str) -> bool {
    let is_it = |owner: &Owner| {
        owner.name == id.name && Kind::from_api(&owner.api_version, &owner.kind) == Some(id.kind)
    };
    state
        .objects()
        .any(|it| it.id.namespace == namespace && it.meta.owner_references.iter().any(is_it))
}

/// Whether a line of the evidence gives the object's kind and name, as a controller's message
/// does for an issuer or a secret store that is not ready.
fn names(finding: &Finding, id: &ObjectRef) -> bool {
    // The scheduler's and the kubelet's messages name nodes in passing.
    !id.kind.is_built_in()
        && finding.evidence.iter().any(|line| {
            let words = || line.text.split(|c: char| !c.is_alphanumeric() && !"-.".contains(c));
            words().any(|word| word.trim_end_matches('.') == id.name)
                && words().any(|word| {
                    word.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case(id.kind.name()))
                })
        })
}
