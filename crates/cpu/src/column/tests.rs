mod decoding;
mod encoding;

use warpfuse_plan::column::{Tree, Type};

use super::{word::*, *};

type HostTree = Tree<Vec<u8>>;

fn bytes_of(ty: Type, values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(ty.size())).collect()
}
