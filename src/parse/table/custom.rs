//! A custom resource's row. Its definition chooses the columns, and most name a condition or a phase.

use serde_json::json;

use super::row::Row;
use crate::model::{Condition, Detail, Kind, Meta, Object};

/// `None` if nothing in the cells shows that they are a row.
pub fn object(kind: Kind, meta: &Meta, row: &Row) -> Option<Object> {
    let mut conditions: Vec<_> =
        row.0.iter().filter_map(|&(title, cell)| condition(title, cell)).collect();
    let first =
        |titles: &[&str]| titles.iter().map(|title| row.get(title)).find(|it| !it.is_empty());
    let mut status = json!({ "message": first(&["MESSAGE", "REASON"]) });
    if conditions.is_empty() {
        status["phase"] = first(&["PHASE", "STATUS"]).into();
    }
    // A single word is the reason, and a sentence is the message.
    let words = first(&["MESSAGE", "STATUS", "REASON"]).unwrap_or_default();
    if let Some(condition) = conditions.iter_mut().find(|it| it.is_troubled()) {
        *(if words.contains(' ') { &mut condition.message } else { &mut condition.reason }) =
            words.into();
    }
    let health = first(&["HEALTH STATUS"]);
    if row.cell("AGE").is_none() && conditions.is_empty() && health.or(first(&["PHASE"])).is_none()
    {
        return None;
    }
    status["health"] = health.map_or(row.get("HEALTH").into(), |it| json!({ "status": it }));
    (status["state"], status["conditions"]) = (row.get("STATE").into(), json!(conditions));
    let object = Object::from_json(kind, &json!({ "metadata": meta, "status": status })).ok()?;
    Some(Object { detail: Detail::Row, ..object })
}

fn condition(title: &str, cell: &str) -> Option<Condition> {
    let is_state = |it: &&str| ["STATUS", "STATE", "PHASE", "HEALTH"].contains(it);
    let (initial, rest) =
        Some(title).filter(|it| !is_state(it) && !it.contains(' '))?.split_at_checked(1)?;
    ["True", "False", "Unknown"].contains(&cell).then(|| Condition {
        kind: format!("{initial}{}", rest.to_ascii_lowercase()),
        status: cell.into(),
        ..Condition::default()
    })
}
