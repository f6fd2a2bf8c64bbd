//! `docs/transform.md`: the blocks of `max`.

mod basis;
mod coded;
mod decode;
mod encode;
mod list;
mod reals;
mod tiles;

pub use basis::unrounded_basis;
pub use coded::Coded;
pub use decode::decode_block;
pub use encode::{Choice, WhyRaw, choose, encode_block};
pub use list::{List, Run};
pub use reals::Reals;
pub use tiles::Tiles;
