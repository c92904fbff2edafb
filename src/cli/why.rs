//! `klaxon why`: the diagnosis, narrowed to one object and what it depends on.

use std::{collections::BTreeSet, sync::Arc};

use super::{Global, Outcome, scan};
use crate::{
    diagnosis,
    engine::View,
    model::{Kind, ObjectRef, Problem},
};

#[derive(clap::Args)]
#[command(after_help = "Exits as `scan` does, counting only the findings that it shows.\n
Examples:
  klaxon why deploy/web -n shop
  klaxon why service/shop/cart support-bundle.tar.gz")]
#[group(skip)]
pub struct Args {
    /// KIND/NAME or KIND/NAMESPACE/NAME
    object: String,
    #[command(flatten)]
    scan: scan::Args,
}

pub async fn run(Args { object, scan }: Args, global: &Global) -> Outcome {
    let parts: Vec<_> = object.split('/').collect();
    let (kind, namespace, name) = match parts[..] {
        [kind, name] if !name.is_empty() => (kind, None, name),
        [kind, namespace, name] if !name.is_empty() => (kind, Some(namespace), name),
        _ => {
            let cause = format!("`{object}` does not name an object.");
            return Err(Problem::new(cause, "Write KIND/NAME, such as `deploy/web`."));
        }
    };
    let namespace = namespace.map(str::to_owned).or(global.cluster.options().namespace);
    scan::report(scan, global, |view| {
        let id = find(view, kind, namespace.as_deref(), name)?;
        let view = Arc::make_mut(view);
        view.findings = diagnosis::findings_about(&view.state, &view.findings, &id).into();
        Ok(())
    })
    .await
}

/// A mistyped name must not pass for a healthy object.
fn find(
    view: &View,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
) -> Result<ObjectRef, Problem> {
    let built_in = Kind::parse_any(kind);
    let is_its_kind = |it: Kind| {
        Some(it) == built_in || (!it.is_built_in() && it.name().eq_ignore_ascii_case(kind))
    };
    let is_it = |id: &&ObjectRef| {
        let is_there = id.namespace.is_empty() || namespace.is_none_or(|it| it == id.namespace);
        id.name == name && is_there && is_its_kind(id.kind)
    };
    let known = view
        .state
        .objects()
        .map(|it| &it.id)
        .chain(view.findings.iter().flat_map(|it| &it.objects));
    let found: Vec<_> = known.filter(is_it).collect::<BTreeSet<_>>().into_iter().collect();
    match found[..] {
        [id] => Ok(id.clone()),
        [] => {
            let place = namespace.map(|it| format!(" in namespace {it}")).unwrap_or_default();
            let gaps = view
                .coverage
                .gap_summary()
                .map(|it| format!(" It could not read {it}."))
                .unwrap_or_default();
            let cause = format!("klaxon found no {kind}/{name}{place}.{gaps}");
            Err(Problem::new(cause, "Check the kind, the name and the namespace."))
        }
        _ => {
            let names: Vec<_> = found.iter().map(ToString::to_string).collect();
            Err(Problem::new(
                format!("{kind}/{name} could be {}.", names.join(" or ")),
                "Give one of those names.",
            ))
        }
    }
}
