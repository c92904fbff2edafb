//! Where the API serves a kind.

use super::call::escaped;
use crate::model::{Kind, ObjectRef};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub kind: Kind,
    pub api_version: String,
    pub plural: String,
    pub is_namespaced: bool,
}

impl Resource {
    /// A custom kind has no such fixed place: see `Connection::resource`.
    pub fn built_in(kind: Kind) -> Self {
        debug_assert!(kind.is_built_in());
        Self {
            kind,
            api_version: kind.api_version().unwrap_or_default().into(),
            plural: kind.plural().into(),
            is_namespaced: kind.is_namespaced(),
        }
    }

    /// As kubectl takes it: `pods`, or `certificates.cert-manager.io`.
    pub fn name(&self) -> String {
        match self.kind.is_built_in() {
            true => self.plural.clone(),
            false => format!("{}.{}", self.plural, self.kind.group()),
        }
    }

    pub fn collection_path(&self, namespace: Option<&str>) -> String {
        let root = if self.kind.group().is_empty() { "api" } else { "apis" };
        let (version, plural) = (&self.api_version, escaped(&self.plural));
        match namespace.filter(|_| self.is_namespaced) {
            Some(name) => format!("/{root}/{version}/namespaces/{}/{plural}", escaped(name)),
            None => format!("/{root}/{version}/{plural}"),
        }
    }

    pub fn object_path(&self, id: &ObjectRef) -> String {
        format!("{}/{}", self.collection_path(Some(&id.namespace)), escaped(&id.name))
    }
}

/// For an object of a built-in kind.
pub fn object_path(id: &ObjectRef) -> String {
    Resource::built_in(id.kind).object_path(id)
}
