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

    /// The cubin for the newest architecture that serves `target`. Of equals, the last one given wins.
    pub(super) fn find(&self, source_hash: u128, target: Arch) -> Result<Option<Arc<Binary>>> {
        let added = (lock(&self.added).shared_binaries().iter())
            .rfind(|binary| binary.label().answers(source_hash, target))
            .cloned();
        let packed = (self.packed.iter())
            .flat_map(|packed| packed.labels().map(move |label| (packed, label)))
            .filter(|(_, label)| label.answers(source_hash, target))
            .max_by_key(|(_, label)| label.arch);
        match packed {
            Some((packed, label)) if added.as_ref().is_none_or(|it| it.arch() < label.arch) => {
                packed.binary(label)
            }
            _ => Ok(added),
        }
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
