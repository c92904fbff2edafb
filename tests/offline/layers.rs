//! Imports run one way, as `docs/architecture.md` says.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;

/// Each module, and those that it may use.
const LAYERS: &[(&str, &str)] = &[
    ("model", ""),
    ("secret", ""),
    ("parse", "model"),
    ("signature", "model secret"),
    ("timeline", "model"),
    ("config", "model"),
    ("source", "model parse"),
    ("diagnosis", "model secret signature timeline"),
    ("engine", "model signature source timeline diagnosis"),
    ("fix", "model signature source timeline engine"),
    ("export", "model secret parse signature source timeline diagnosis engine fix"),
    ("lesson", "model parse signature source timeline engine fix config"),
    ("ui", "model parse signature source timeline engine fix export config lesson"),
    ("cli", "model parse signature source timeline diagnosis engine fix export config lesson ui"),
];

/// Each crate, and the only folder that may use it.
const CONFINED: &[(&str, &str)] = &[("kube", "source/cluster"), ("ratatui", "ui")];

#[test]
fn no_module_uses_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (from_crate, word) = (
        Regex::new(r"\buse crate::[^;]+;|\bcrate::\w+").unwrap(),
        Regex::new(r"(?:crate::|[{,]\s*)(\w+)").unwrap(),
    );
    let mut breaches = Vec::new();
    for entry in walkdir::WalkDir::new(&source)
        .min_depth(2)
        .into_iter()
        .map(Result::unwrap)
        .filter(|it| it.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&source).unwrap();
        if path.extension().is_none_or(|extension| extension != "rs")
            || path.iter().any(|part| part == "tests" || part == "tests.rs")
        {
            continue;
        }
        let text = fs::read_to_string(entry.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let (module, allowed) = LAYERS
            .iter()
            .find(|(module, _)| path.starts_with(module))
            .expect("a module missing from LAYERS");
        for import in from_crate.find_iter(code).map(|found| top_level(found.as_str())) {
            let used = word.captures_iter(&import).map(|found| found[1].to_owned());
            let is_forbidden = |used: &String| {
                used != module && !allowed.split(' ').any(|allowed| allowed == used)
            };
            breaches.extend(
                used.filter(is_forbidden).map(|used| format!("{} uses {used}", path.display())),
            );
        }
        for (name, home) in CONFINED.iter().filter(|(_, home)| !path.starts_with(home)) {
            if code.contains(&format!(" {name}::")) {
                breaches.push(format!("{} uses {name}, which belongs in {home}", path.display()));
            }
        }
    }
    assert_eq!(breaches, [""; 0]);
}

/// An import without what is nested inside its modules.
fn top_level(import: &str) -> String {
    let deepest = usize::from(import.starts_with("use crate::{"));
    let mut depth = 0;
    let is_kept = |c: &char| {
        depth += usize::from(*c == '{');
        let is_kept = depth <= deepest;
        depth -= usize::from(*c == '}');
        is_kept
    };
    import.chars().filter(is_kept).collect()
}

/// A file leads to each module that it declares or names. So a file can't use its parent's
/// `mod.rs`: what siblings share needs a file of its own.
#[test]
fn parse_has_no_circle_of_imports() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(source.join("parse")).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&source).unwrap().with_extension("");
        let module: Vec<_> =
            path.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
        if entry.file_type().is_file() && !module.contains(&"tests") {
            files.insert(module.join("::"), fs::read_to_string(entry.path()).unwrap());
        }
    }
    assert!(files.contains_key("parse::log::cri"));
    assert_eq!(circle(&files), None, "import from the file that defines the name");
}

#[test]
fn a_circle_is_found_in_each_way_of_naming_a_module() {
    let circle_with = |code: &str| {
        let files = [("p", "mod a;\nmod b;"), ("p::a", "use super::b::B;"), ("p::b", code)];
        circle(&files.map(|(module, code)| (module.to_owned(), code.to_owned())).into())
    };
    assert_eq!(circle_with("use crate::model::{a, p};"), None);
    for code in ["use crate::{m::M, p::{\n    a::{self, A},\n}};", "fn f() { super::a::f() }"] {
        assert_eq!(circle_with(code).unwrap(), "p::a -> p::b -> p::a");
    }
    assert_eq!(circle_with("use super::Shared;").unwrap(), "p -> p::a -> p::b -> p");
}

/// The first circle among these modules, given the code of each.
fn circle(files: &BTreeMap<String, String>) -> Option<String> {
    let uses: BTreeMap<_, _> =
        files.keys().map(|module| (module.as_str(), modules_used(module, files))).collect();
    // Whatever is left once the modules that use nothing are peeled off leads to a circle.
    let mut left: BTreeSet<&str> = uses.keys().copied().collect();
    while let Some(leaf) = left.iter().copied().find(|module| uses[module].is_disjoint(&left)) {
        left.remove(leaf);
    }
    let mut walk = vec![*left.first()?];
    loop {
        let next = *uses[walk.last()?].intersection(&left).next()?;
        if let Some(start) = walk.iter().position(|module| *module == next) {
            return Some(format!("{} -> {next}", walk[start..].join(" -> ")));
        }
        walk.push(next);
    }
}

fn modules_used<'a>(module: &str, files: &'a BTreeMap<String, String>) -> BTreeSet<&'a str> {
    static NAMING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\bmod (\w+);|\buse ([^;]+);|\b((?:crate|super)(?:::\w+)+)").unwrap()
    });
    let code = files[module].split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let trees = NAMING.captures_iter(&code).filter_map(|found| found.iter().flatten().last());
    let file_of = |path: String| {
        let mut whole: Vec<_> = module.split("::").collect();
        for part in path.split("::") {
            match part {
                "crate" => whole.clear(),
                "super" => drop(whole.pop()),
                part => whole.push(part),
            }
        }
        (1..=whole.len()).rev().find_map(|count| files.get_key_value(&whole[..count].join("::")))
    };
    let found = trees.flat_map(|tree| paths(tree.as_str())).filter_map(file_of);
    found.map(|(used, _)| used.as_str()).filter(|used| *used != module).collect()
}

/// `a::b` and `a::c` for `a::{b, c}`.
fn paths(tree: &str) -> Vec<String> {
    let (mut paths, mut open, mut word) = (Vec::new(), Vec::new(), String::new());
    for c in tree.chars().chain([',']).filter(|c| !c.is_whitespace()) {
        match c {
            '{' => open.push(std::mem::take(&mut word)),
            ',' | '}' if !word.is_empty() => paths.push(open.concat() + &std::mem::take(&mut word)),
            ',' | '}' => {}
            c => word.push(c),
        }
        if c == '}' {
            open.pop();
        }
    }
    paths
}
