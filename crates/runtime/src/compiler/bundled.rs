//! All the bundles of a compiler, searched as one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::packed::Packed;
use crate::{Arch, Binary, Bundle, Result, lock};

#[derive(Debug)]
pub(super) struct Bundled {
    /// The library's own and those that the environment names. They are unpacked as they are used.
    packed: Vec<Packed<'static>>,
    added: Mutex<Bundle>,
}

impl Bundled {
    pub(super) fn new(packed: Vec<Packed<'static>>) -> Self {
        Self { packed, added: Mutex::default() }
    }

    pub(super) fn add(&self, bundle: Bundle) {
        lock(&self.added).merge(bundle);
    }

    /// Of the cubins that serve `target` and are `usable`, the one for the newest architecture. Of
    /// equals, the last one given wins.
    pub(super) fn find(
        &self,
        source_hash: u128,
        target: Arch,
        usable: impl Fn(&Binary) -> bool,
    ) -> Result<Option<Arc<Binary>>> {
        let mut found = Vec::new();
        for packed in &self.packed {
            for label in packed.labels().filter(|label| label.answers(source_hash, target)) {
                found.extend(packed.binary(label)?);
            }
        }
        let answers = |binary: &&Arc<Binary>| binary.label().answers(source_hash, target);
        found.extend(lock(&self.added).shared_binaries().iter().filter(answers).cloned());
        Ok(found.into_iter().filter(|binary| usable(binary)).max_by_key(|binary| binary.arch()))
    }

    /// The number of different cubins for each architecture.
    pub(super) fn counts(&self) -> BTreeMap<Arch, usize> {
        let mut labels = BTreeSet::from_iter(self.packed.iter().flat_map(Packed::labels));
        labels.extend(lock(&self.added).binaries().map(Binary::label));
        let mut counts = BTreeMap::new();
        labels.iter().for_each(|label| *counts.entry(label.arch).or_default() += 1);
        counts
    }
}
