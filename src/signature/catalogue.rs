//! The built-in signatures, and the user's own on top of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{
    built_in,
    definition::Signature,
    file::{Mistake, SignatureFile, read_folder},
    prefilter::{Literal, Prefilter},
};

pub struct Catalogue {
    /// Sorted by id.
    signatures: Vec<Signature>,
    /// What each of the prefilter's tags stands for.
    pub(super) targets: Vec<Target>,
    pub(super) prefilter: Prefilter,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub signature: usize,
    pub part: Part,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Part {
    Rule(usize),
    Clear(usize),
}

pub(super) struct Loaded {
    pub signature: Signature,
    /// The literals that nominate each pattern: the rules', then those of `clears`.
    pub literals: Vec<Vec<Vec<u8>>>,
}

impl Loaded {
    pub fn new(
        id: &str,
        family: &str,
        mut signature: Signature,
        literals: Vec<Vec<Vec<u8>>>,
    ) -> Self {
        (signature.id, signature.family) = (id.into(), family.into());
        signature.rules.iter_mut().for_each(|rule| rule.regex.exact_case = rule.exact_case);
        // Parsing leaves room for four of each, and most signatures have one or two.
        signature.rules.shrink_to_fit();
        signature.clears.shrink_to_fit();
        signature.fixes.shrink_to_fit();
        signature.fixes.iter_mut().for_each(|fix| fix.steps.shrink_to_fit());
        Self { signature, literals }
    }
}

impl Catalogue {
    /// A file with a mistake is left out and reported; the rest still load.
    pub fn load(user_folder: Option<&Path>) -> (Catalogue, Vec<Mistake>) {
        let mut by_id: BTreeMap<_, _> =
            built_in::load().into_iter().map(|it| (it.signature.id.clone(), it)).collect();
        let mut mistakes = Vec::new();
        let user_files = user_folder
            .filter(|folder| folder.exists())
            .map(|folder| read_folder(folder, &mut mistakes));
        for (path, text) in user_files.iter().flatten() {
            let file = SignatureFile { path, text };
            match file.load_or_mute() {
                Ok(Some(loaded)) => drop(by_id.insert(loaded.signature.id.clone(), loaded)),
                Ok(None) => drop(by_id.remove(file.id().as_str())),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        (Self::index(by_id.into_values()), mistakes)
    }

    fn index(loaded: impl Iterator<Item = Loaded>) -> Self {
        let (mut signatures, mut targets, mut all_literals) = (Vec::new(), Vec::new(), Vec::new());
        for Loaded { signature, literals } in loaded {
            let rules = (0..signature.rules.len()).map(Part::Rule);
            let parts = rules.chain((0..signature.clears.len()).map(Part::Clear));
            for (part, texts) in parts.zip(literals) {
                all_literals
                    .extend(texts.into_iter().map(|text| Literal { text, tag: targets.len() }));
                targets.push(Target { signature: signatures.len(), part });
            }
            signatures.push(signature);
        }
        explain_twins(&mut signatures);
        Self { signatures, targets, prefilter: Prefilter::new(all_literals) }
    }

    /// Sorted by id.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    pub fn get(&self, id: &str) -> Option<&Signature> {
        let index = self.signatures.binary_search_by(|signature| (*signature.id).cmp(id)).ok()?;
        self.signatures.get(index)
    }
}

/// Whatever explains a signature also explains the finding that it joins.
fn explain_twins(signatures: &mut [Signature]) {
    let twins = signatures.iter().filter(|it| !it.same_as.is_empty());
    let hosts: BTreeMap<_, _> = twins.map(|it| (it.id.to_string(), it.same_as.clone())).collect();
    for Signature { id, explains, .. } in signatures {
        for names in [&mut explains.workload, &mut explains.node, &mut explains.cluster] {
            let joined = names.iter().filter_map(|name| hosts.get(name));
            // Signatures that one twin may join are alternatives, and don't explain each other.
            let others = joined.filter(|hosts| hosts.iter().all(|host| **host != **id)).flatten();
            let added: BTreeSet<_> = others.filter(|it| !names.contains(it)).cloned().collect();
            names.extend(added);
        }
    }
}
