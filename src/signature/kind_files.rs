//! Reads and tests the user's descriptions of kinds, as it does their signatures.

use std::path::Path;

use serde_json::json;

use super::{
    Mistake,
    check::CheckReport,
    file::{SignatureFile, read_folder},
};
use crate::model::{Kind, KindDescription, KindExample, KindFile, Object, use_kind_files};

const FORMAT_VERSION: u32 = 1;
/// What a description's `checks` may name.
const NAMES: &[&str] = &["namespace", "name", "object"];

/// Puts the folder's descriptions to use. A file with a mistake is left out and reported.
pub fn load_kind_files(folder: &Path) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    let texts = if folder.exists() { read_folder(folder, &mut mistakes) } else { Vec::new() };
    let files = texts.iter().map(|(path, text)| read(&SignatureFile { path, text }));
    use_kind_files(files.filter_map(|file| file.map_err(|it| mistakes.push(it)).ok()).collect());
    mistakes
}

/// Takes the place of `load_kind_files`, as the examples are read like any object.
pub fn check_kind_files(folder: &Path) -> CheckReport {
    let mut mistakes = load_kind_files(folder);
    let texts = read_folder(folder, &mut Vec::new());
    for (path, text) in &texts {
        let file = SignatureFile { path, text };
        for description in read(&file).iter().flat_map(|it| &it.descriptions) {
            if !description.rules.is_empty() && description.examples.is_empty() {
                mistakes.push(file.mistake("rules", "give these rules `examples`"));
            }
            for kind in description.names.iter().filter_map(|name| name.sample()) {
                mistakes.extend(description.examples.iter().filter_map(|example| {
                    Some(file.mistake_at(example.health.span().start, fault(kind, example)?))
                }));
            }
        }
    }
    CheckReport { files: texts.len(), mistakes }
}

fn read(file: &SignatureFile) -> Result<KindFile, Mistake> {
    file.require_version(FORMAT_VERSION)?;
    let read: KindFile = file.read()?;
    for KindDescription { names, checks, .. } in &read.descriptions {
        if names.is_empty() {
            return Err(file.mistake("names", "name a kind, such as `Widget.example.com`"));
        }
        if let Some(name) = checks.iter().flat_map(|it| it.names()).find(|it| !NAMES.contains(it)) {
            let message = format!("`{{{name}}}` is not one of {}", NAMES.join(", "));
            return Err(file.mistake(&format!("{{{name}"), message));
        }
    }
    Ok(read)
}

fn fault(kind: Kind, example: &KindExample) -> Option<String> {
    let KindExample { health, says, labels, spec, status } = example;
    let json = json!({ "metadata": { "labels": labels }, "spec": spec, "status": status });
    let object = match Object::from_json(kind, &json) {
        Ok(object) => object,
        Err(error) => return Some(format!("this example can't be read: {error}")),
    };
    let found = object.resource_health();
    if found != *health.get_ref() {
        return Some(format!("as a {}, this example is {found}", kind.name()));
    }
    let lines: Vec<_> = object.health_signals().iter().map(|signal| signal.line()).collect();
    let unsaid = says.as_ref().filter(|text| lines.iter().all(|line| !line.contains(*text)))?;
    Some(format!("this example does not say `{unsaid}`; it says `{}`", lines.join("`, `")))
}
