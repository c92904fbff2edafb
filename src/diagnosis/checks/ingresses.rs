//! An Ingress against its backends, its class and its TLS Secrets, and load balancers without an address.

use super::{ClusterIndex, Flaw, Inspection, words};
use crate::model::*;

const SETTLING_SECONDS: i64 = 5;
const PROVISIONING_SECONDS: i64 = 300;
const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";
const DEFAULT_CLASS: &str = "ingressclass.kubernetes.io/is-default-class";

fn backends(object: &Object) -> impl Iterator<Item = (&BackendService, Evidence)> {
    let spec = object.ingress().map(|it| &it.spec);
    let rules = spec.into_iter().flat_map(|it| &it.rules);
    let paths = rules.flat_map(|rule| {
        rule.http.paths.iter().map(|it| (format!("{}{}", rule.host, it.path), &it.backend))
    });
    let default =
        spec.and_then(|it| it.default_backend.as_ref()).map(|it| ("Default backend:".into(), it));
    paths.chain(default).filter_map(|(route, backend)| {
        let service @ BackendService { name, port } = backend.service.as_ref()?;
        let port = if port.name.is_empty() { port.number.to_string() } else { port.name.clone() };
        // The AWS controller's way of naming an action in place of a Service.
        (port != "use-annotation")
            .then(|| (service, Evidence::about(&object.id, format!("{route}   {name}:{port}"))))
    })
}

/// The Services that Ingresses send to, each with the rule that says so.
pub fn routes<'a>(
    cluster: &ClusterIndex<'a>,
) -> impl Iterator<Item = (ObjectRef, Evidence)> + use<'a> {
    cluster.state.of_kind(Kind::Ingress).flat_map(|object| {
        backends(object)
            .map(|(service, line)| (object.id.sibling(Kind::Service, &service.name), line))
    })
}

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    for object in cluster.state.of_kind(Kind::Ingress) {
        let Some(ingress) = object.ingress() else { continue };
        if cluster.is_within(SETTLING_SECONDS, object.meta.creation_timestamp) {
            continue;
        }
        let broken =
            backends(object).filter_map(|(service, line)| backend(cluster, object, service, line));
        broken.chain(class(cluster, object, ingress)).for_each(|flaw| inspection.report(flaw));
        for tls in ingress.spec.tls.iter().filter(|it| !it.secret_name.is_empty()) {
            let secret = object.id.sibling(Kind::Secret, &tls.secret_name);
            if cluster.state.is_absent(&secret) {
                let line = format!("TLS: {}, and there is no such Secret", secret.name);
                inspection.report(Flaw {
                    id: "ingress-tls-secret-missing",
                    object: Some(object.id.clone()),
                    evidence: vec![Evidence::about(&object.id, line)],
                    ..Flaw::default()
                });
            }
            inspection.want(Request::Object(secret));
        }
    }
    let pending =
        cluster.state.of_kind(Kind::Service).filter_map(|it| pending_balancer(cluster, it));
    pending.for_each(|flaw| inspection.report(flaw));
}

fn backend(
    cluster: &ClusterIndex,
    ingress: &Object,
    backend: &BackendService,
    rule: Evidence,
) -> Option<Flaw> {
    let id = ingress.id.sibling(Kind::Service, &backend.name);
    let line = match cluster.state.get(&id) {
        None => cluster.lacks_service(&id).map(|_| "there is no such Service".into())?,
        Some(object) => {
            let (spec, wanted) = (&object.service()?.spec, &backend.port);
            let is_it = |it: &ServicePort| match &*wanted.name {
                "" => it.port == wanted.number,
                name => it.name == name || object.detail == Detail::Row,
            };
            if spec.kind == "ExternalName" || spec.ports.is_empty() || spec.ports.iter().any(is_it)
            {
                return None;
            }
            let ports =
                spec.ports.iter().map(|it| format!("{} {}", it.name, it.port).trim().to_owned());
            format!("Ports: {}", words::or_none(ports, ", "))
        }
    };
    Some(Flaw {
        id: "ingress-service-not-found",
        object: Some(ingress.id.clone()),
        values: vec![("backend", backend.name.clone())],
        evidence: vec![rule, Evidence::about(&id, line)],
        confidence: cluster.lacks_service(&id),
        ..Flaw::default()
    })
}

fn class(cluster: &ClusterIndex, object: &Object, ingress: &Ingress) -> Option<Flaw> {
    let is_served = !ingress.status.load_balancer.ingress.is_empty();
    if is_served
        || object.meta.annotations.contains_key(CLASS_ANNOTATION)
        || !cluster.state.is_listed(Kind::IngressClass, "")
    {
        return None;
    }
    let (wanted, classes) =
        (&ingress.spec.ingress_class_name, || cluster.state.of_kind(Kind::IngressClass));
    let takes_it = |class: &Object| match &**wanted {
        "" => {
            class.detail == Detail::Row
                || class.meta.annotations.get(DEFAULT_CLASS).is_some_and(|it| it == "true")
        }
        wanted => class.id.name == wanted,
    };
    // With no classes at all, a controller that needs none may be serving it.
    let other = classes().next();
    if classes().any(|it| takes_it(it)) || (wanted.is_empty() && other.is_none()) {
        return None;
    }
    let names = words::or_none(classes().map(|it| it.id.name.clone()), ", ");
    let shown = if wanted.is_empty() { "<none>" } else { wanted };
    let mut values =
        vec![("own_namespace", object.id.namespace.clone()), ("own_name", object.id.name.clone())];
    values.extend(other.map(|it| ("known_class", it.id.name.clone())));
    Some(Flaw {
        id: "ingress-class-mismatch",
        object: Some(object.id.clone()),
        values,
        evidence: vec![Evidence::about(
            &object.id,
            format!("Ingress Class: {shown}   Address: <none>; the cluster's classes: {names}"),
        )],
        severity: (wanted.is_empty() || other.is_none()).then_some(Severity::Warning),
        ..Flaw::default()
    })
}

fn pending_balancer(cluster: &ClusterIndex, object: &Object) -> Option<Flaw> {
    let Service { spec, status } = object.service()?;
    let is_pending = spec.kind == "LoadBalancer" && status.load_balancer.ingress.is_empty();
    (is_pending && cluster.is_past(PROVISIONING_SECONDS, object.meta.creation_timestamp)).then(
        || Flaw {
            id: "load-balancer-pending",
            object: Some(object.id.clone()),
            evidence: vec![Evidence::about(
                &object.id,
                "TYPE LoadBalancer   EXTERNAL-IP <pending>",
            )],
            ..Flaw::default()
        },
    )
}
