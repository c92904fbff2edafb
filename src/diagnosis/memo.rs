//! Keeps an answer for as long as each diagnosis asks for it again.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use rayon::prelude::*;

pub(super) struct Memo<K, V> {
    current: HashMap<K, V>,
    previous: HashMap<K, V>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { current: HashMap::new(), previous: HashMap::new() }
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// Forgets what the last round did not ask for.
    pub fn next_round(&mut self) {
        self.previous = std::mem::take(&mut self.current);
    }

    /// What this round has asked for.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.current.values()
    }

    pub fn get(&mut self, key: K, work_out: impl FnOnce() -> V) -> V {
        let entry = self.current.entry(key);
        entry.or_insert_with_key(|key| self.previous.remove(key).unwrap_or_else(work_out)).clone()
    }
}

impl<K: Eq + Hash + Clone + Send + Sync, V: Send> Memo<K, V> {
    /// Works out on every core the answers that `get` is about to be asked for.
    pub fn prepare(&mut self, keys: &[K], work_out: impl Fn(&K) -> V + Sync) {
        let is_new = |key: &&K| !self.previous.contains_key(key) && !self.current.contains_key(key);
        let new: HashSet<_> = keys.iter().filter(is_new).collect();
        self.previous.par_extend(new.into_par_iter().map(|key| (key.clone(), work_out(key))));
    }
}
