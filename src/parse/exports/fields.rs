//! The one table of field names, for every store and every format.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// What the program wrote: a line, or the object that the store parsed it into.
    Message,
    /// Kept apart from the message by the program, but needed to diagnose it.
    Error,
    Level,
    Time,
    Pod,
    Namespace,
    Container,
    Node,
    /// A node's name in a journal's record. In others it may be a pod's, or a web site's.
    Host,
    Unit,
    /// The name of a log file or a stream, which may hold the pod's.
    Path,
    /// More fields, as an object or in a string.
    Labels,
    /// A store's own bookkeeping.
    Other,
}

/// For each field, best first: the names that only a collector or a store gives it, and the plain
/// names that a program may also use for what it is talking about.
///
/// Only letters, digits and a leading `_` or `@` count, in any case. So `kubernetes.pod_name` also
/// stands for the column `kubernetes.pod.name`, the label `kubernetes_pod_name`, and `pod_name`
/// inside `kubernetes`.
const NAMES: &[(Field, &str, &str)] = &[
    (
        Field::Message,
        "textPayload jsonPayload protoPayload _entry",
        "log line @message message log_processed structured msg content body _source",
    ),
    (
        Field::Error,
        "",
        "err error error.message attributes.error attributes.error.message exception \
         stack_trace error.stack_trace attributes.error.stack",
    ),
    (Field::Level, "", "level log.level severity"),
    (Field::Time, "tsNs", "@timestamp timestamp time date ts"),
    (
        Field::Pod,
        "kubernetes.pod_name resource.labels.pod_name resource.labels.pod_id k8s.pod.name \
         resource.k8s.pod.name resource.attributes.k8s.pod.name",
        "pod_name pod",
    ),
    (
        Field::Namespace,
        "kubernetes.namespace_name kubernetes.namespace kubernetes.pod_namespace \
         resource.labels.namespace_name resource.labels.namespace_id k8s.namespace.name \
         resource.k8s.namespace.name resource.attributes.k8s.namespace.name",
        "kube_namespace namespace_name namespace",
    ),
    (
        Field::Container,
        "kubernetes.container_name resource.labels.container_name k8s.container.name \
         resource.k8s.container.name resource.attributes.k8s.container.name",
        "kube_container_name container container_name",
    ),
    (
        Field::Node,
        "kubernetes.host kubernetes.node.name kubernetes.pod_node_name resource.labels.node_name \
         labels.compute.googleapis.com/resource_name k8s.node.name resource.k8s.node.name \
         resource.attributes.k8s.node.name",
        "kube_node node_name node",
    ),
    (Field::Host, "", "_HOSTNAME hostname host"),
    (
        Field::Unit,
        "SYSLOG_IDENTIFIER _SYSTEMD_UNIT systemd_unit jsonPayload.SYSLOG_IDENTIFIER \
         jsonPayload._SYSTEMD_UNIT systemd.u.SYSLOG_IDENTIFIER systemd.t.SYSTEMD_UNIT",
        "unit ident",
    ),
    (Field::Path, "logStreamName logStream @logStream log.file.path", "filename tag"),
    (Field::Labels, "ddtags", "structuredMetadata labels fields tags stream"),
    (Field::Other, "receiveTimestamp ingestionTime", "id service status labelTypes"),
];

/// A field that is not in the table holds an error if its name has one of these in it.
const ERROR_WORDS: &[&str] =
    &["err", "exc", "stack", "trace", "cause", "throw", "reason", "detail"];

/// No name in the table has more parts.
const DEEPEST: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub field: Field,
    pub is_plain: bool,
    rank: usize,
}

static BY_KEY: LazyLock<HashMap<String, Name>> = LazyLock::new(|| {
    let mut names = HashMap::new();
    for &(field, qualified, plain) in NAMES {
        for (list, is_plain) in [(qualified, false), (plain, true)] {
            for name in list.split_whitespace() {
                let mut key = String::new();
                push_key(&mut key, name);
                names.insert(key, Name { field, is_plain, rank: names.len() });
            }
        }
    }
    names
});

fn push_key(key: &mut String, name: &str) {
    // Elasticsearch indexes most text twice, and Kibana offers both as columns.
    let name = name.strip_suffix(".keyword").unwrap_or(name);
    // CloudWatch's `@log` is a log group, and the `_source` of a hit is no `source`.
    if key.is_empty() && name.starts_with(['_', '@']) {
        key.push_str(&name[..1]);
    }
    key.extend(name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()));
}

impl Name {
    pub fn of(name: &str) -> Option<Name> {
        let mut key = String::new();
        push_key(&mut key, name);
        BY_KEY.get(&key).copied()
    }
}

const ERROR: Name = Name { field: Field::Error, is_plain: true, rank: usize::MAX };

/// Each logging library has its own name for the error beside a message. Ids and counts have no space.
fn is_error(key: &str, value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(' '))
        && ERROR_WORDS.iter().any(|word| key.contains(word))
        && !key.starts_with("kubernetes")
}

/// The known fields of one object, best first.
pub struct Fields<'a>(Vec<(Name, &'a Value)>);

impl<'a> Fields<'a> {
    pub fn of(object: &'a Object) -> Self {
        let mut fields = Self(Vec::new());
        fields.collect(object, &mut String::new(), 1);
        fields.0.sort_by_key(|(name, _)| name.rank);
        fields
    }

    fn collect(&mut self, object: &'a Object, key: &mut String, depth: usize) {
        let start = key.len();
        for (name, value) in object {
            push_key(key, name);
            // Elasticsearch's `fields` puts every value in a list.
            let value = match value.as_array().map(Vec::as_slice) {
                Some([only]) => only,
                _ => value,
            };
            let name = BY_KEY.get(key).copied().or_else(|| is_error(key, value).then_some(ERROR));
            self.0.extend(name.map(|name| (name, value)));
            if let Some(inner) = value.as_object().filter(|_| depth < DEEPEST) {
                self.collect(inner, key, depth + 1);
            }
            key.truncate(start);
        }
    }

    pub fn all(&self, field: Field) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |(name, _)| name.field == field).map(|(_, value)| *value)
    }

    /// The values that are not blank. Plain names are left out unless `plain` is set.
    pub fn texts(&self, field: Field, plain: bool) -> impl Iterator<Item = &'a str> {
        let named =
            self.0.iter().filter(move |(it, _)| it.field == field && (plain || !it.is_plain));
        // Datadog puts quotes inside the quotes of some cells.
        named
            .filter_map(|(_, value)| Some(value.as_str()?.trim().trim_matches('"')))
            .filter(|text| !text.is_empty())
    }

    /// Whether the field is there under a name that no program would choose.
    pub fn has_qualified(&self, field: Field) -> bool {
        self.0.iter().any(|(name, _)| name.field == field && !name.is_plain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_stands_for_two_things() {
        let lists = NAMES.iter().flat_map(|(_, qualified, plain)| [qualified, plain]);
        assert_eq!(lists.flat_map(|list| list.split_whitespace()).count(), BY_KEY.len());
    }
}
