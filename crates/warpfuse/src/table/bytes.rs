//! Bytes that were read from a file, and that many trees share.

use std::{ops::Range, sync::Arc};

use crate::column::Buffer;

/// A buffer in host memory, as it was read from a file. Clones share it.
#[derive(Clone, derive_more::Debug)]
#[debug("{} bytes", _1.len())]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>, Range<usize>);

impl Bytes {
    /// All the bytes of `owner`, which are not copied.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let len = owner.as_ref().len();
        Self(Arc::new(owner), 0..len)
    }

    /// Shares `part`, which must be a slice of these bytes.
    pub(crate) fn share(&self, part: &[u8]) -> Self {
        let start = part.as_ptr().addr() - (*self.0).as_ref().as_ptr().addr();
        Self(self.0.clone(), start..start + part.len())
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new(bytes)
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        &(*self.0).as_ref()[self.1.clone()]
    }
}

impl Buffer for Bytes {
    fn byte_len(&self) -> u64 {
        self.1.len() as u64
    }
}
