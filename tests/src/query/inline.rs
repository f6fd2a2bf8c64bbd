//! A kernel that shows every value that an inlined decoder hands it.

use fastrand::Rng;
use warpfuse::column::{self, Type};

pub use crate::column::Host;
use crate::column::random::tree;

/// The kernel `interleave`, which writes three words for each row.
pub const SOURCE: &str = r#"
#include "warpfuse_decoder.cuh"
namespace warpfuse {
extern "C" __global__ void interleave(const u8* plan, u64* words) {
  decode_columns(plan, [&](const Values0& a, const Values1& b, const Values2& c) {
    WF_UNROLL for (u32 i = 0; i < a.COUNT; i++) {
      if (!a.has(i)) continue;
      words[3 * a.row(i)] = a[i];
      words[3 * b.row(i) + 1] = __double_as_longlong(b[i]);
      words[3 * c.row(i) + 2] = c[i];
    }
  });
}
}
"#;

/// Three random trees for it.
pub fn trees(seed: u64) -> [Host; 3] {
    let rng = &mut Rng::with_seed(seed);
    let len = rng.u64(1..12_000);
    [Type::I16, Type::F64, Type::U32].map(|ty| tree(rng, ty, len))
}

/// What it must write.
pub fn rows([a, b, c]: &[Host; 3]) -> Vec<u64> {
    let a = column::decode::<i16>(a).unwrap().into_iter().map(|a| i64::from(a).cast_unsigned());
    let (b, c) = (column::decode::<f64>(b).unwrap(), column::decode::<u32>(c).unwrap());
    a.zip(b).zip(c).flat_map(|((a, b), c)| [a, b.to_bits(), c.into()]).collect()
}
