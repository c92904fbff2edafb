//! One log line or event, in full.

use super::Page;
use crate::{
    config::Role,
    model::Event,
    parse,
    ui::{clock, document::Document, logs::Row, syntax::Language},
};

pub fn line(row: &Row) -> Page {
    let (line, mut page) = (&row.line, Document::default());
    let guess = if line.time_guessed { " (guessed)" } else { "" };
    page.field("From", Role::Text, format!("{}, line {}", row.place.stream, line.number));
    page.field(
        "Time",
        Role::Text,
        line.time.map(|time| clock::in_full(time) + guess).unwrap_or_default(),
    );
    let is_whole = line.omitted_bytes == 0;
    if !is_whole {
        let omitted = line.omitted_bytes;
        let note =
            format!("{omitted} bytes of this line are not shown. `klaxon logs` prints it whole.");
        page.gap().text(Role::Warning, &note);
    }
    page.gap().quote(Role::Muted, vec![(Role::Text, line.text.clone())]);
    if let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_str(&line.text) {
        page.gap().code(&format!("{json:#}"), Language::Json, 0);
    } else if let Some(pretty) = parse::pretty(&line.text).filter(|_| is_whole) {
        page.gap().field("message", Role::Strong, pretty.message);
        pretty
            .fields
            .into_iter()
            .for_each(|(name, value)| _ = page.field(&name, Role::Text, value));
    }
    Page::new("Log line", page).copying(&line.text)
}

pub fn event(event: &Event, count: u64) -> Page {
    let (role, kind) =
        if event.warning { (Role::Warning, "Warning") } else { (Role::Text, "Normal") };
    let mut page = Document::default();
    page.field("Type", role, kind)
        .field("Object", Role::Text, &event.about_text)
        .field("Namespace", Role::Text, &event.namespace)
        .field("Container", Role::Text, event.container.clone().unwrap_or_default())
        .field("From", Role::Text, &event.reporter)
        .field("Node", Role::Text, event.node.clone().unwrap_or_default())
        .field("Count", Role::Text, count.to_string())
        .field("First", Role::Text, event.first.map(clock::in_full).unwrap_or_default())
        .field("Last", Role::Text, event.last.map(clock::in_full).unwrap_or_default());
    page.gap().quote(role, vec![(Role::Text, event.message.trim_end().into())]);
    Page::new(&event.reason, page).copying(event.text())
}
