//! The lines of a description that say what someone asked for, and not what happened.

use super::fields::Field;
use crate::model::Kind;

/// The indexes of the annotations' lines, and of all that a custom resource has before its status.
pub fn declared_lines(lines: &[&str]) -> Vec<usize> {
    let fields: Vec<_> = lines.iter().map(|line| Field::of(line)).collect();
    let indent = |at: usize| lines[at].len() - lines[at].trim_start().len();
    let find = |key: &str| fields.iter().position(|field| field.key == key);
    let with_children = |at: usize| {
        let children = (at + 1..lines.len()).take_while(|&next| indent(next) > indent(at));
        at..at + 1 + children.count()
    };
    let annotations = (0..lines.len()).filter(|&at| fields[at].key == "Annotations");
    let mut declared: Vec<_> = annotations.flat_map(with_children).collect();
    let Some((version, kind)) = find("API Version").zip(find("Kind")) else { return declared };
    if Kind::from_api(fields[version].value, fields[kind].value).is_some_and(|it| it.is_built_in())
    {
        return declared;
    }
    let ends = |&at: &usize| {
        let Field { key, value, .. } = fields[at];
        indent(at) <= indent(version) && (key == "Events" || key == "Status" && value.is_empty())
    };
    match (version..lines.len()).find(ends) {
        // kubectl does not indent the later lines of a value.
        Some(end) => declared.extend(find("Annotations").unwrap_or(version).min(version)..end),
        // It is cut short, so what is not indented may be other text.
        None => declared.extend(find("Spec").into_iter().flat_map(with_children)),
    }
    declared
}
