//! The path of a field in an object, such as `status.health.status`.

use serde::Deserialize;
use serde_json::Value as Json;

/// Keys with dots between them. A list stands for each of its items, and `*` for every key.
/// Case is ignored, as `kubectl describe` does not keep it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct FieldPath(String);

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let is_key = |key: &str| {
            key == "*"
                || !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        match path.split_once('.') {
            Some(("status" | "spec", rest)) if rest.split('.').all(is_key) => Ok(Self(path)),
            _ => Err(format!(
                "`{path}` is not a path like `status.sync.state`: begin with `status.` or `spec.`, \
                 and write a list's name without brackets"
            )),
        }
    }
}

impl FieldPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The key of the spec that it leads into.
    pub(in crate::model) fn spec_key(&self) -> Option<&str> {
        self.0.strip_prefix("spec.")?.split('.').next()
    }

    pub(in crate::model) fn values<'a>(&self, object: &'a Json) -> Vec<&'a Json> {
        let items = |json: &'a Json| json.as_array().map_or(std::slice::from_ref(json), |it| it);
        self.0.split('.').fold(vec![object], |found, key| {
            let maps = found.into_iter().filter_map(Json::as_object).flatten();
            let children = maps.filter(|(name, _)| key == "*" || key.eq_ignore_ascii_case(name));
            children.flat_map(|(_, child)| items(child)).collect()
        })
    }
}
