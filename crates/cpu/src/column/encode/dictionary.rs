//! The distinct values of a stream, and the code of each.

use foldhash::HashMap;
use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::{Dictionary, hashed_capacity};

use super::chunk::Chunk;

/// A dictionary that takes in chunks, and is then finished.
pub(super) struct Lookup {
    ty: Type,
    codes: Codes,
}

enum Codes {
    /// The codes are indexed by a value's distance from `first`. Until the dictionary is finished,
    /// an entry is 1 if its value has been seen, and otherwise 0.
    Dense {
        first: u64,
        codes: Vec<u16>,
    },
    Hashed {
        capacity: usize,
        codes: HashMap<u64, u16>,
    },
}

impl Lookup {
    pub fn new(dictionary: Dictionary, ty: Type, n_rows: usize) -> Self {
        let codes = match dictionary {
            Dictionary::Dense { first, span, known } => {
                let mut codes = vec![0; span as usize];
                codes[known as usize] = 1;
                Codes::Dense { first, codes }
            }
            Dictionary::Hashed => Codes::Hashed {
                capacity: hashed_capacity(n_rows as u64) as usize,
                codes: HashMap::with_capacity_and_hasher(n_rows.min(4096), Default::default()),
            },
        };
        Self { ty, codes }
    }

    pub fn add(&mut self, chunk: &Chunk) {
        let mask = self.ty.mask();
        match &mut self.codes {
            Codes::Dense { first, codes } => chunk.for_each_value(|value| {
                if let Some(code) = codes.get_mut((value.wrapping_sub(*first) & mask) as usize) {
                    *code = 1;
                }
            }),
            Codes::Hashed { capacity, codes } if codes.len() <= *capacity => {
                chunk.for_each_value(|value| _ = codes.insert(value, 0));
            }
            Codes::Hashed { .. } => {}
        }
    }

    /// Gives each value its code, and returns the values in that order. The list is empty if there
    /// are no values or too many, and the stream then has no dictionary.
    pub fn finish(&mut self) -> Vec<u64> {
        let (ty, mut values) = (self.ty, Vec::new());
        match &mut self.codes {
            Codes::Dense { first, codes } => {
                for (distance, code) in (0..).zip(codes).filter(|(_, code)| **code == 1) {
                    *code = values.len() as u16;
                    values.push(first.wrapping_add(distance) & ty.mask());
                }
            }
            Codes::Hashed { capacity, codes } if codes.len() <= *capacity => {
                values.extend(codes.keys());
                values.sort_unstable_by_key(|&value| value ^ ty.sign_bit());
                codes.extend(values.iter().copied().zip(0..=u16::MAX));
            }
            Codes::Hashed { .. } => {}
        }
        values
    }

    pub fn make_codes(&self, chunk: &mut Chunk) {
        let mask = self.ty.mask();
        match &self.codes {
            Codes::Dense { first, codes } => chunk.convert(|value| {
                let code = codes.get((value.wrapping_sub(*first) & mask) as usize);
                code.map_or((0, false), |&code| (code.into(), true))
            }),
            Codes::Hashed { codes, .. } => {
                chunk
                    .values
                    .iter_mut()
                    .for_each(|value| *value = codes.get(value).map_or(0, |&it| it.into()));
            }
        }
    }
}
