//! API objects as JSON documents: merging into them, comparing them, and patching them.

mod merge;
mod patch;
mod rebase;

pub use merge::{Lists, merge, overlay, remove};
pub use patch::{guarded_patch, shown_patch};
pub use rebase::{rebase, rebase_text};
use serde_json::Value as Json;

use crate::model::{Kind, ObjectRef};

/// The fields that tell one item of a list from the others, the most telling first.
const ITEM_KEYS: &[&str] = &["name", "port", "containerPort", "mountPath"];

/// A field that every item has, each with a value of its own.
fn item_key(lists: &[&[Json]]) -> Option<&'static str> {
    ITEM_KEYS.iter().copied().find(|key| {
        lists.iter().all(|items| {
            items.iter().enumerate().all(|(index, item)| {
                item.get(key).is_some()
                    && !items[..index].iter().any(|other| other[key] == item[key])
            })
        })
    })
}

/// An object without the parts that change by themselves.
pub fn essence(object: &Json) -> Json {
    let mut object = object.clone();
    for pointer in [
        "/status",
        "/metadata/resourceVersion",
        "/metadata/generation",
        "/metadata/managedFields",
        "/metadata/annotations/deployment.kubernetes.io~1revision",
    ] {
        remove(&mut object, pointer);
    }
    if object["metadata"]["annotations"].as_object().is_some_and(|table| table.is_empty()) {
        remove(&mut object, "/metadata/annotations");
    }
    object
}

/// A manifest that creates the object anew.
pub fn portable(target: &ObjectRef, object: &Json) -> Json {
    let mut manifest = essence(object);
    for field in ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        remove(&mut manifest, &format!("/metadata/{field}"));
    }
    if let Some(table) = manifest.as_object_mut() {
        table.extend(target.kind.api_version().map(|it| ("apiVersion".into(), it.into())));
        table.insert("kind".into(), target.kind.name().into());
    }
    if target.kind == Kind::Pod {
        remove(&mut manifest, "/spec/ephemeralContainers");
    }
    manifest
}

pub fn uid(object: &Json) -> Option<&str> {
    object["metadata"]["uid"].as_str()
}

/// The owner reference of whatever controls the object.
pub fn controller(object: &Json) -> Option<&Json> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    owners.iter().find(|owner| owner["controller"] == true)
}

pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn yaml(json: &Json) -> String {
    let mut sorted = json.clone();
    sorted.sort_all_objects();
    serde_saphyr::to_string(&sorted).unwrap_or_else(|_| format!("{sorted:#}"))
}
