//! Replicated's troubleshoot support bundle.

use super::{JOURNAL, NOT_EVIDENCE, Place, Role, objects, split_run};

pub fn role(place: &Place) -> Option<Role> {
    let Some(start) = place.parts.iter().rposition(|&part| part == "cluster-resources") else {
        return of_other_collector(place);
    };
    Some(match place.parts[start + 1..] {
        [.., file] if file.ends_with("-errors.json") || file.ends_with("-logs-errors.log") => {
            Role::CollectorError
        }
        ["pods", "logs", namespace, pod, file] => {
            let (name, run) = split_run(file.strip_suffix(".log")?);
            Role::log(namespace, pod, name, run)
        }
        ["custom-resource-definitions.json" | "groups.json" | "resources.json"]
        | ["auth-cani-list" | "image-pull-secrets", ..] => Role::Unread(NOT_EVIDENCE),
        [file] => objects(file.strip_suffix(".json")?, None),
        [resource, file] => objects(resource, Some(file.strip_suffix(".json")?)),
        _ => return None,
    })
}

fn of_other_collector(place: &Place) -> Option<Role> {
    Some(match place.parts[..] {
        [.., "analysis.json"] if place.has(1, "version.yaml") => {
            Role::Unread("the collector's own conclusions, not evidence")
        }
        [.., "version.yaml"] if place.has(1, "cluster-resources/namespaces.json") => {
            Role::Unread(NOT_EVIDENCE)
        }
        [.., "execution-data", "summary.txt"] if place.has(2, "version.yaml") => {
            Role::Unread(NOT_EVIDENCE)
        }
        [.., "collector-errors", _] | [.., _, "errors.json"] if place.has(2, "version.yaml") => {
            Role::CollectorError
        }
        [.., "secrets-errors" | "configmaps-errors", _, _] if place.has(3, "version.yaml") => {
            Role::CollectorError
        }
        [.., "error.txt" | "stderr.txt"] if (3..=5).any(|up| place.has(up, "version.yaml")) => {
            Role::CollectorError
        }
        [.., "postgres" | "mysql" | "mssql" | "redis" | "registry" | "certificates", file]
            if file.ends_with(".json") && place.has(2, "version.yaml") =>
        {
            Role::CollectorProbe
        }
        [.., "host-collectors", "journald", file] if file.ends_with(".txt") => JOURNAL,
        [.., "host-collectors", "journald", _] => Role::Unread(NOT_EVIDENCE),
        _ => return None,
    })
}
