//! Makes one suspect of two signatures that are one failure, such as a controller's message and the
//! comparison of objects that finds the same fault. The one that has `same_as` joins the other as evidence.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use super::suspect::Suspect;
use crate::model::*;

/// Something that two suspects have in common if they are about the same thing.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Anchor {
    Object(ObjectRef),
    Node(String),
    Cluster,
    /// A text or a node's log, for lines that belong to no object.
    Source(String),
    Line(String),
    /// An object as a line names it. The namespace is empty if the line leaves it out.
    Name {
        namespace: String,
        name: String,
    },
}

pub(super) fn join(suspects: &mut Vec<Suspect>) {
    let wanted: HashSet<&str> =
        suspects.iter().flat_map(|it| &it.signature.same_as).map(String::as_str).collect();
    // What is over must not join what is still wrong, nor the reverse.
    let mut hosts = HashMap::new();
    for (index, host) in suspects.iter().enumerate() {
        let id = &*host.signature.id;
        if wanted.contains(id) && host.signature.same_as.is_empty() {
            for anchor in host_anchors(host) {
                hosts.entry((id, host.is_active(), anchor)).or_insert(index);
            }
        }
    }

    let mut emptied = HashSet::new();
    for index in 0..suspects.len() {
        let (signature, is_active) = (suspects[index].signature, suspects[index].is_active());
        if signature.same_as.is_empty() {
            continue;
        }
        let find = |anchors: Vec<Anchor>| {
            anchors.into_iter().find_map(|anchor| {
                let mut ids = signature.same_as.iter();
                ids.find_map(|id| hosts.get(&(id.as_str(), is_active, anchor.clone())).copied())
            })
        };
        let of_whole = find(own_anchors(&suspects[index]));
        // A controller's log speaks of many objects, so each line goes to the one that it names.
        let lines = mem::take(&mut suspects[index].evidence);
        let had_lines = !lines.is_empty();
        for line in lines {
            let host = find(line_anchors(&line.text)).or(of_whole);
            match host.and_then(|host| suspects.get_disjoint_mut([host, index]).ok()) {
                Some([host, twin]) => absorb(host, twin, line),
                None => suspects[index].evidence.push(line),
            }
        }
        if had_lines && suspects[index].evidence.is_empty() {
            emptied.insert(index);
        }
    }
    let mut indices = 0..;
    suspects.retain(|_| indices.next().is_some_and(|index| !emptied.contains(&index)));
}

fn absorb<'a>(host: &mut Suspect<'a>, twin: &Suspect<'a>, line: Evidence) {
    if twin.severity > host.severity {
        (host.severity, host.assessment.doubt) = (twin.severity, twin.assessment.doubt);
    }
    let (own, other) = (&mut host.assessment, &twin.assessment);
    own.harm = own.harm.max(other.harm);
    own.impacts.extend(&other.impacts);
    own.impacts.sort_unstable();
    own.impacts.dedup();
    host.joined.insert(&twin.signature.id);
    host.evidence.push(line);
}

/// Where a suspect is, as far as its scope reaches.
fn own_anchors(suspect: &Suspect) -> Vec<Anchor> {
    let Subject { object, workload, node, .. } = &suspect.subject;
    let mut anchors: Vec<_> = object.iter().chain(workload).cloned().map(Anchor::Object).collect();
    if object.is_none() {
        anchors.extend(suspect.evidence.first().map(|it| Anchor::Source(it.source.clone())));
    }
    match suspect.scope {
        Scope::Workload => {}
        Scope::Node => anchors.extend(node.clone().map(Anchor::Node)),
        Scope::Cluster => anchors.push(Anchor::Cluster),
    }
    anchors
}

fn host_anchors(host: &Suspect) -> Vec<Anchor> {
    let mut anchors = own_anchors(host);
    anchors.extend(host.subject.node.clone().map(Anchor::Node));
    anchors.extend(host.evidence.iter().map(|it| Anchor::Line(it.text.clone())));
    if let Some(object) = &host.subject.object {
        let name = |namespace: &str| Anchor::Name {
            namespace: namespace.to_owned(),
            name: object.name.clone(),
        };
        anchors.extend([name(&object.namespace), name("")]);
    }
    anchors
}

/// The line itself, and what it names as `namespace/name` or `"name"`. Bare words are too often not names.
fn line_anchors(text: &str) -> Vec<Anchor> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "-./".contains(c);
    let mut anchors = vec![Anchor::Line(text.to_owned())];
    let mut is_quoted = false;
    for piece in text.split_inclusive(|c| !is_name(c)) {
        let word = piece.trim_end_matches(|c| !is_name(c));
        let named = word.split_once('/').or(is_quoted.then_some(("", word)));
        anchors.extend(named.map(|(namespace, name)| Anchor::Name {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }));
        is_quoted = piece.ends_with('"');
    }
    anchors
}
