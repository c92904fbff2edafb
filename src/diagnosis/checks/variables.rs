//! A container's variables: its own, and those that it takes from ConfigMaps.

use std::{borrow::Cow, collections::BTreeSet};

use super::{ClusterIndex, Flaw, Inspection, Member};
use crate::model::*;

/// The fixes, in the signatures of wrong addresses, for each place where a value is kept.
const SPEC_FIX: &str = "set-address";
const CONFIG_MAP_FIX: &str = "set-config-entry";

#[derive(Clone)]
pub struct Variable<'a> {
    pub name: Cow<'a, str>,
    /// Empty where it isn't known, as for a Secret's.
    pub value: &'a str,
    pub entry: Option<Entry<'a>>,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub config_map: &'a str,
    pub key: &'a str,
}

impl Variable<'_> {
    /// A ConfigMap may be shared, changed since the pod began, or overridden by a Secret. So a
    /// value from one counts only when a failing call is heard that fits it.
    pub fn needs_complaint(&self) -> bool {
        self.entry.is_some()
    }

    /// Names it in a finding, and leaves the fix that changes it where it is kept.
    pub fn blame(&self, flaw: &mut Flaw) {
        flaw.values.push(("variable", self.name.to_string()));
        if let Some(Entry { config_map, key }) = self.entry {
            flaw.values.extend([("configmap", config_map.into()), ("entry", key.into())]);
        }
        flaw.withheld_fixes.push(if self.entry.is_some() { SPEC_FIX } else { CONFIG_MAP_FIX });
    }
}

/// In the kubelet's order, so of two with one name the later counts.
pub fn of<'a>(
    cluster: &ClusterIndex<'a>,
    member: &Member<'a>,
    container: &'a Container,
) -> Vec<Variable<'a>> {
    let data = |map: &Reference| {
        let object = cluster.state.get(&member.object.id.sibling(Kind::ConfigMap, &map.name))?;
        Some(&object.config_map()?.data)
    };
    let mut variables = Vec::new();
    for EnvFrom { prefix, config_map_ref, .. } in &container.env_from {
        let Some(map) = config_map_ref else { continue };
        variables.extend(data(map).into_iter().flatten().map(|(key, value)| Variable {
            name: if prefix.is_empty() { key.into() } else { format!("{prefix}{key}").into() },
            value,
            entry: Some(Entry { config_map: &map.name, key }),
        }));
    }
    for own in &container.env {
        let map = own.value_from.as_deref().and_then(|it| it.config_map_key_ref.as_ref());
        variables.push(Variable {
            name: own.name.as_str().into(),
            value: map.and_then(|map| data(map)?.get(&map.key)).unwrap_or(&own.value),
            entry: map.map(|map| Entry { config_map: &map.name, key: &map.key }),
        });
    }
    variables
}

/// ConfigMaps aren't watched, so those of the workloads whose calls fail are asked for.
pub(super) fn want_config_maps(cluster: &ClusterIndex, inspection: &mut Inspection) {
    if !cluster.suspects.has_complaints() {
        return;
    }
    let mut wanted = BTreeSet::new();
    for Member { object, spec, .. } in cluster.members.iter().filter(|it| cluster.complains(it)) {
        let maps = spec.variable_sources().filter(|&(kind, _)| kind == Kind::ConfigMap);
        wanted.extend(maps.map(|(kind, map)| object.id.sibling(kind, &map.name)));
    }
    for id in wanted {
        inspection.want(Request::Object(id));
    }
}
