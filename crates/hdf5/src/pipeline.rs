//! The filters of a dataset.

use std::ffi::{c_char, c_int, c_uint};
use std::ptr::null_mut;

use warpfuse::chunk::hdf5::FILTER_ID;

use crate::Result;
use crate::library::{Id, Library, call};

/// The filters that give back any bytes as they were, and so may follow ours.
const LOSSLESS: [(c_int, &str); 7] = [
    (1, "deflate"),
    (2, "shuffle"),
    (3, "fletcher32"),
    (307, "bzip2"),
    (32_000, "lzf"),
    (32_004, "lz4"),
    (32_015, "zstd"),
];
/// HDF5's other filters, which take their input for values.
const OTHERS: [(c_int, &str); 3] = [(4, "szip"), (5, "nbit"), (6, "scaleoffset")];
/// More than any version of our parameters has.
const MAX_WORDS: usize = 64;

/// One filter of a pipeline.
pub struct Stage {
    id: c_int,
    pub flags: c_uint,
    pub words: Vec<u32>,
}

/// Our stage of a dataset's pipeline, if no other stage would corrupt the values.
pub fn our_stage(library: Library, properties: Id) -> Result<Stage> {
    // SAFETY: the types are those of the header.
    let n_stages = unsafe { call!(library, H5Pget_nfilters(properties => Id) -> c_int) }?;
    let mut stages = (0..n_stages as c_uint).map(|idx| Stage::read(library, properties, idx));
    let first = stages.next().ok_or("the dataset has no filters")??;
    if first.id != c_int::from(FILTER_ID) {
        let name = first.name();
        let cause = "warpfuse must see the values themselves, and has its own checksum";
        return Err(format!("{name} comes first, but {cause}; turn {name} off").into());
    }
    for stage in stages {
        let stage = stage?;
        if !LOSSLESS.iter().any(|&(id, _)| id == stage.id) {
            let name = stage.name();
            let cause = "could take the compressed bytes for values, and change them";
            return Err(format!("{name} comes after warpfuse and {cause}; turn {name} off").into());
        }
    }
    Ok(first)
}

impl Stage {
    fn read(library: Library, properties: Id, idx: c_uint) -> Result<Self> {
        let (mut flags, mut n_words, mut words) = (0, MAX_WORDS, vec![0; MAX_WORDS]);
        // SAFETY: the types are those of the header, and `words` has room for `n_words`.
        let id = unsafe {
            call!(library, H5Pget_filter2(
                properties => Id, idx => c_uint, &mut flags => *mut c_uint,
                &mut n_words => *mut usize, words.as_mut_ptr() => *mut c_uint,
                0 => usize, null_mut() => *mut c_char, null_mut() => *mut c_uint
            ) -> c_int)
        }?;
        words.truncate(n_words);
        Ok(Self { id, flags, words })
    }

    fn name(&self) -> String {
        let known = LOSSLESS.iter().chain(&OTHERS).find(|&&(id, _)| id == self.id);
        known.map_or_else(|| format!("the filter {}", self.id), |&(_, name)| name.into())
    }
}
