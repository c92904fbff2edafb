//! The name of one object.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::Kind;

/// Names one object. It is written `kind/namespace/name`, or `kind/name` if it has no namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ObjectRef {
    pub kind: Kind,
    /// Empty for a kind without namespaces, and when pasted text doesn't say.
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        let namespace = if kind.is_namespaced() { namespace } else { "" };
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn pod(namespace: &str, name: &str) -> Self {
        Self::new(Kind::Pod, namespace, name)
    }

    pub fn node(name: &str) -> Self {
        Self::new(Kind::Node, "", name)
    }

    /// Another object in the same namespace.
    pub fn sibling(&self, kind: Kind, name: &str) -> Self {
        Self::new(kind, &self.namespace, name)
    }

    /// An object of a custom kind that names no namespace is taken to have none.
    pub fn is_cluster_scoped(&self) -> bool {
        !self.kind.is_namespaced() || (!self.kind.is_built_in() && self.namespace.is_empty())
    }

    /// `kind/name`, as kubectl takes it beside `-n`.
    pub fn kind_and_name(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}/{}", self.kind, self.name),
            namespace => write!(f, "{}/{namespace}/{}", self.kind, self.name),
        }
    }
}

impl FromStr for ObjectRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, rest) =
            text.split_once('/').ok_or_else(|| format!("`{text}` is not KIND/NAMESPACE/NAME"))?;
        let kind = Kind::parse_any(kind).ok_or_else(|| {
            format!("`{kind}` is not a built-in kind; write any other as KIND.GROUP")
        })?;
        let (namespace, name) = rest.split_once('/').unwrap_or(("", rest));
        Ok(Self::new(kind, namespace, name))
    }
}

impl TryFrom<String> for ObjectRef {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ObjectRef> for String {
    fn from(id: ObjectRef) -> String {
        id.to_string()
    }
}
