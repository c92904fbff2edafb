//! The checks name signatures and fixes as text. A name that the catalogue lacks would make a check
//! report nothing, so these tests hold each side to the other.

use std::{collections::BTreeSet, fs, path::Path};

use regex::Regex;

use crate::signature::Catalogue;

/// Text that has the shape of an id, and is a name in Kubernetes or an English word.
const OTHER_NAMES: &[&str] = &[
    "anti-affinity",
    "cri-o",
    "default-scheduler",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-green",
    "kube-ovn",
    "kube-proxy",
    "kube-router",
    "kube-scheduler",
    "kube-system",
    "pod-index",
    "pod-name",
    "use-annotation",
    "virtual-kubelet",
];

/// Each string like `an-id` in the code under this path, without its tests.
fn names_in(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|it| names_in(&it.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let shape = Regex::new(r#""([a-z][a-z0-9]*(?:-[a-z0-9]+)+)""#).unwrap();
    shape.captures_iter(code).map(|found| found[1].to_owned()).collect()
}

fn names_under(folder: &str) -> BTreeSet<String> {
    names_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
}

#[test]
fn every_signature_and_fix_that_a_check_names_exists() {
    let (catalogue, _) = Catalogue::load(None);
    let fixes = || catalogue.signatures().iter().flat_map(|it| &it.fixes);
    let mut unknown = names_under("src/diagnosis/checks");
    assert!(unknown.contains("service-selector-mismatch"));
    unknown.retain(|name| {
        catalogue.get(name).is_none()
            && !fixes().any(|fix| fix.name == *name)
            && !OTHER_NAMES.contains(&&**name)
    });
    assert!(unknown.is_empty(), "not in the catalogue, nor in OTHER_NAMES: {unknown:?}");
}

#[test]
fn every_signature_without_a_pattern_is_reported_by_some_code() {
    let (catalogue, _) = Catalogue::load(None);
    let named = names_under("src/diagnosis");
    let unused = catalogue.signatures().iter().filter(|it| it.rules.is_empty());
    let unused: Vec<_> = unused.map(|it| &*it.id).filter(|id| !named.contains(*id)).collect();
    assert_eq!(unused, [""; 0]);
}
