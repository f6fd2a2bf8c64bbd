//! Feeds `ldmatrix` to a matrix multiply. A load and a store that share a mistake would still make
//! a round trip, but the product is right only if the fragments are the ones that `mma` expects.

use fastrand::Rng;
use warpfuse_codegen::copy::{
    Element, MemoryLayout, RegisterLayout, Scope, Stride, Swizzle, Tile, TileCopy, Variant,
};

use super::Device;

const M: usize = 16;
const N: usize = 8;
const K: usize = 16;

const KERNEL: &str = r#"
extern "C" __global__ void multiply(const u16* a, const u16* b, f32* product) {
  u16* shared_a = reinterpret_cast<u16*>(cta_shared_memory() + 16);  // past the tallies
  u16* shared_b = shared_a + 16 * 16;
  const u32 lane = threadIdx.x;
  stage_a(a, shared_a, lane);
  stage_b(b, shared_b, lane);
  __syncwarp();
  tile::Vector<u16, 8> a_halves;
  tile::Vector<u16, 4> b_halves;
  load_a(shared_a, a_halves.elements, lane);
  load_b(shared_b, b_halves.elements, lane);
  f32 sums[4] = {};
  multiply_matrices(tile::same_bits<tile::Vector<u32, 4>>(a_halves).elements,
                    tile::same_bits<tile::Vector<u32, 2>>(b_halves).elements, sums);
  store_product(sums, product, lane);
}
"#;

/// Checks `A × B` with both operands contiguous along `k`, then with both transposed in memory.
pub fn check_mma<D: Device>() {
    let mut rng = Rng::with_seed(1);
    for transposed in [false, true] {
        // Small integers make every sum exact, in whatever order it is formed.
        let [a, b] = [M, N].map(|n_rows| (0..n_rows * K).map(|_| rng.i16(-99..=99)).collect());
        let [a, b]: [Vec<i16>; 2] = [a, b];
        let at = |matrix: &[i16], row: usize, k: usize| {
            f32::from(matrix[if transposed { k * (matrix.len() / K) + row } else { row * K + k }])
        };
        let expected: Vec<f32> =
            (0..M * N).map(|i| (0..K).map(|k| at(&a, i / N, k) * at(&b, i % N, k)).sum()).collect();

        let mut buffers = [f16_bytes(&a), f16_bytes(&b), vec![0xff; M * N * 4]];
        let shared_bytes = (16 + (M + N) * K * 2) as u32;
        D::build(&source(transposed, D::sm())).run("multiply", 32, shared_bytes, &mut buffers);
        let product: Vec<f32> = bytemuck::pod_collect_to_vec(&buffers[2]);
        assert_eq!(product, expected, "transposed: {transposed}");
    }
}

fn source(transposed: bool, sm: u32) -> String {
    let lower = |name: &str, variant, src, dst| {
        let copy = TileCopy::new(Scope::Warp, src, dst).force(variant);
        copy.lower(name, sm).expect("the variant accepts the copy").source()
    };
    let mut source = String::new();
    for (operand, n_rows) in [("a", M as u32), ("b", N as u32)] {
        let shape = [n_rows, K as u32];
        let strides = if transposed { [1, n_rows.into()] } else { [K as i64, 1] };
        let layout = MemoryLayout::strided(&strides.map(Stride::Fixed)).aligned(16);
        let global = Tile::global(Element::F16, &shape, layout.clone());
        let shared = Tile::shared(Element::F16, &shape, layout.swizzled(Swizzle::new(1, 4, 3)));
        let held =
            Tile::registers(Element::F16, &shape, RegisterLayout::fragments(n_rows, K as u32));
        source += &lower(&format!("stage_{operand}"), Variant::GmemSmem, global, shared.clone());
        source += &lower(&format!("load_{operand}"), Variant::LdStMatrix, shared, held);
    }
    let shape @ [m, n] = [M as u32, N as u32];
    let sums = Tile::registers(Element::F32, &shape, RegisterLayout::fragments(m, n));
    let product = Tile::global(Element::F32, &shape, MemoryLayout::row_major().aligned(16));
    source += &lower("store_product", Variant::Reg, sums, product);
    format!("{source}namespace warpfuse {{{KERNEL}}}\n")
}

/// Exact for integers of up to 11 bits.
fn f16_bytes(values: &[i16]) -> Vec<u8> {
    let half = |value: i16| {
        // The scale turns an f32's exponent bias into an f16's.
        let magnitude = (f32::from(value.abs()) * 2f32.powi(-112)).to_bits() >> 13;
        magnitude as u16 | u16::from(value < 0) << 15
    };
    values.iter().flat_map(|&value| half(value).to_le_bytes()).collect()
}
