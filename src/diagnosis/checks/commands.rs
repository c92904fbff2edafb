//! A command that doesn't reach the container as it was meant: under a mount, or with `$(NAME)` left in it.

use super::{ClusterIndex, Flaw, Inspection, Member, services::is_ready, variables};
use crate::model::*;

/// The signatures that miss the program itself, whose place is in the image.
const PROGRAM_MISSING: &[&str] = &["command-not-found", "entry-script-missing"];

pub(super) fn check(cluster: &ClusterIndex, inspection: &mut Inspection) {
    for &object in &cluster.troubled {
        hidden_program(cluster, object).into_iter().for_each(|flaw| inspection.report(flaw));
    }
    let mut suspects = Vec::new();
    for member in cluster.members.iter().filter(|it| it.object.id.kind == Kind::Pod) {
        for container in member.spec.all_containers() {
            let names = undefined_names(cluster, member, container);
            if !names.is_empty() && (!is_ready(member) || cluster.complains(member)) {
                suspects.push((&member.object.id, container, names));
            }
        }
    }
    for (pod, container, names) in suspects {
        let lines = inspection.last_lines(pod, &container.name);
        let flaw = names.iter().find_map(|name| unexpanded(pod, container, name, &lines));
        flaw.into_iter().for_each(|flaw| inspection.report(flaw));
    }
}

fn hidden_program(cluster: &ClusterIndex, object: &Object) -> Option<Flaw> {
    let spec = &object.pod()?.spec;
    let misses = cluster.suspects.about(&object.id);
    misses.filter(|it| PROGRAM_MISSING.contains(&&*it.signature.id)).find_map(|miss| {
        let container = match (&miss.subject.container, &spec.containers[..]) {
            (Some(name), _) => spec.container(name)?,
            (None, [only]) => only,
            (None, _) => return None,
        };
        let line = miss.evidence.first()?;
        // An interpreter begins the line with its own path.
        let mut words = line.text.split_once(' ')?.1.rsplit([' ', '"', '\'', '`', ':', '\\']);
        let program = words.find(|word| word.starts_with('/'))?;
        let mounts = container.volume_mounts.iter().map(|it| it.mount_path.trim_end_matches('/'));
        let covers =
            |mount: &&str| program.strip_prefix(mount).is_some_and(|it| it.starts_with('/'));
        let mount = mounts.filter(covers).max_by_key(|mount| mount.len())?;
        Some(Flaw {
            id: "mount-hides-program",
            object: Some(object.id.clone()),
            container: Some(container.name.clone()),
            values: vec![("program", program.into()), ("mount", mount.into())],
            evidence: vec![Evidence::about(&object.id, format!("Mounts: {mount}")), line.clone()],
            since: miss.first,
            ..Flaw::default()
        })
    })
}

/// A variable sees only those before it, and the command sees them all.
fn undefined_names<'a>(
    cluster: &ClusterIndex<'a>,
    member: &Member<'a>,
    container: &'a Container,
) -> Vec<&'a str> {
    let command = || container.command.iter().chain(&container.args);
    if !command().chain(container.env.iter().map(|it| &it.value)).any(|it| it.contains("$(")) {
        return Vec::new();
    }
    let all = variables::of(cluster, member, container);
    let own = all.iter().enumerate().filter(|(_, it)| it.entry.is_none());
    let texts = own.map(|(at, it)| (at, it.value)).chain(command().map(|it| (all.len(), &**it)));
    let undefined = |(at, text): (usize, &'a str)| {
        let known = &all[..at];
        references(text).filter(move |name| known.iter().all(|it| it.name != *name))
    };
    texts.flat_map(undefined).collect()
}

/// Only capitals count, as `$(date)` is for a shell. `$$(NAME)` is meant to stay.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("$(").filter_map(|(at, _)| {
        let name = text[at + 2..].split_once(')')?.0;
        let is_name = name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        (is_name && !text[..at].ends_with('$')).then_some(name)
    })
}

/// The log must quote it, since a Secret may define it, or the program expand it.
fn unexpanded(
    pod: &ObjectRef,
    container: &Container,
    name: &str,
    lines: &[Evidence],
) -> Option<Flaw> {
    let reference = format!("$({name})");
    let quote = lines.iter().rfind(|line| line.text.contains(&reference))?;
    let line = format!("its spec uses {reference}, and no variable before that is named so");
    Some(Flaw {
        id: "variable-not-expanded",
        object: Some(pod.clone()),
        container: Some(container.name.clone()),
        values: vec![("variable", name.into())],
        evidence: vec![Evidence::about(pod, line), quote.clone()],
        ..Flaw::default()
    })
}
