//! Described claims, volumes, storage classes and ConfigMaps.

use super::{fields::Fields, shared::conditions};
use crate::{
    model::*,
    parse::{printed, time::Clock},
};

fn phase(fields: Fields) -> String {
    fields.get("Status").split(' ').next().unwrap_or_default().into()
}

pub fn claim(fields: Fields, clock: &Clock) -> Claim {
    Claim {
        spec: printed::claim_spec(|key| fields.get(key)),
        status: StorageStatus { phase: phase(fields), conditions: conditions(fields, clock) },
    }
}

pub fn volume(fields: Fields) -> PersistentVolume {
    let term = |group: Fields| NodeSelectorTerm {
        match_expressions: group.list(group.0[0].key).map(printed::requirement).collect(),
        match_fields: Vec::new(),
    };
    let terms = fields.groups(|fields| fields[0].key.starts_with("Term ")).into_iter().map(term);
    PersistentVolume {
        spec: VolumeSpec {
            node_affinity: NodeAffinity {
                required: NodeSelector { node_selector_terms: terms.collect() },
            },
            ..printed::volume_spec(|key| fields.get(key))
        },
        status: StorageStatus { phase: phase(fields), conditions: Vec::new() },
    }
}

pub fn class(fields: Fields, meta: &mut Meta) -> StorageClass {
    if fields.get("IsDefaultClass") == "Yes" {
        meta.annotations.insert(printed::DEFAULT_CLASS.into(), "true".into());
    }
    StorageClass {
        provisioner: fields.get("Provisioner").into(),
        volume_binding_mode: fields.get("VolumeBindingMode").into(),
    }
}

/// Each entry is its key, a line of dashes, and its text.
pub fn config_map(lines: &[&str]) -> ConfigMap {
    let is_data = |line: &&&str| line.trim() != "BinaryData" && !line.starts_with("Events:");
    let lines = &lines[..lines.iter().take_while(is_data).count()];
    let starts: Vec<_> = (1..lines.len())
        .filter(|&index| {
            lines[index].trim() == "----" && lines[index - 1].trim_end().ends_with(':')
        })
        .collect();
    let ends = starts.iter().skip(1).map(|next| next - 1).chain([lines.len()]);
    let entry = |(&start, end): (&usize, usize)| {
        let key = lines[start - 1].trim().trim_end_matches(':');
        (key.to_owned(), lines[start + 1..end].join("\n").trim_end().to_owned())
    };
    ConfigMap { data: starts.iter().zip(ends).map(entry).collect() }
}
