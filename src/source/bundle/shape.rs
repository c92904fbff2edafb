//! What the start of a file says about when to read it.

use std::sync::LazyLock;

use regex::Regex;

use super::{layout::Role, member::Label};
use crate::parse;

pub const HEAD_BYTES: u64 = 2048;

/// In the order of reading: each kind of file may need what those before it tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// JSON or YAML objects, which give the date.
    Document,
    /// `describe` text or a table that names its namespaces. Its ages count from the date.
    Namespaced,
    Table,
    /// Logs, whose owners the others name, and all else.
    Other,
}

impl Shape {
    /// `head` is called only if the name and the place leave it open.
    pub fn of(label: &Label, role: &Role, head: impl FnOnce() -> String) -> Shape {
        let name = label.file_name();
        let is_manifest = [".json", ".yaml", ".yml"].iter().any(|it| name.ends_with(it));
        match role {
            Role::Objects(_) if is_manifest => Shape::Document,
            Role::ObjectsOf(_) | Role::InsightsEvents => Shape::Document,
            Role::Objects(_) => Shape::of_text(&head()).min(Shape::Table),
            Role::Other if !name.ends_with(".log") => Shape::of_text(&head()),
            Role::ObjectsIfAny if Shape::of_text(&head()) == Shape::Document => Shape::Document,
            _ => Shape::Other,
        }
    }

    fn of_text(head: &str) -> Shape {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            let document = r#"(?:- )?(?:apiVersion|kind|metadata|items):|\[?\s*\{\s*"(?:apiVersion|kind|metadata|items)""#;
            let start = format!(r"(?m)^(?:({document})|(NAMESPACE  |Name:  )|NAME  |LAST SEEN  )");
            Regex::new(&start).expect("a valid pattern")
        });
        // In UTF-16 each of these letters has a zero beside it.
        let head = head.replace(['\0', '\u{feff}', char::REPLACEMENT_CHARACTER], "");
        match START.captures(&head) {
            Some(found) if found.get(1).is_some() => Shape::Document,
            Some(found) if found.get(2).is_some() => Shape::Namespaced,
            Some(_) => Shape::Table,
            None => Shape::Other,
        }
    }
}

/// Whether the rest of its archive may still give the file its date, its pod or its meaning.
pub fn needs_others(label: &Label, role: &Role, head: &str, is_huge: bool) -> bool {
    let is_dated = || {
        let times = parse::Settings::default().line_times(head);
        !times.is_empty() && times.iter().all(|time| time.has_year)
    };
    match role {
        _ if !role.is_read() || head.is_empty() => false,
        Role::Container(_) => !is_dated(),
        _ if is_huge && is_dated() => false,
        _ => Shape::of(label, role, || head.to_owned()) != Shape::Document,
    }
}
