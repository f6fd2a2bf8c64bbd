//! Each kind of node, on rows that are worked out here.

use bytemuck::cast_slice;
use warpfuse_plan::column::Type::*;

use super::*;

fn load(ty: Type, values: &[u64]) -> HostTree {
    Tree::load(ty, values.len() as u64, bytes_of(ty, values)).unwrap()
}

fn count(ty: Type, len: u64) -> HostTree {
    Tree::sequence(ty, len, 0, 1).unwrap()
}

/// Checks the rows, and those of slices that start and end on each side of a chunk's edge.
#[track_caller]
fn check(tree: warpfuse_plan::Result<HostTree>, row: impl Fn(u64) -> u64) {
    let tree = tree.unwrap();
    let edges = [0, 1, 1000, 1023, 1024, 1025, 2048, u64::MAX].map(|row| row.min(tree.len()));
    for (start, end) in edges.into_iter().flat_map(|start| edges.map(|end| (start, end))) {
        let Ok(slice) = tree.clone().slice(start..end) else { continue };
        let expected = bytes_of(tree.ty(), &(start..end).map(&row).collect::<Vec<_>>());
        assert!(decode_bytes(&slice).unwrap() == expected, "rows {start}..{end} of {tree}");
    }
}

#[test]
fn sources() {
    let squares: Vec<u64> = (0..2500).map(|i| i * i).collect();
    for &ty in Type::ALL {
        check(Ok(load(ty, &squares)), |i| i * i);
        check(Tree::constant(ty, 2500, 0x1234_5678_9abc), |_| 0x1234_5678_9abc);
        check(Tree::sequence(ty.signed(), 2500, 7, -3i64 as u64), |i| 7u64.wrapping_sub(3 * i));
    }
}

#[test]
fn bit_packing_is_that_of_fastlanes() {
    fn check_widths<W: Word + fastlanes::BitPacking>(ty: Type) {
        let mut rng = fastrand::Rng::with_seed(1);
        for width in 0..=W::BITS {
            let mask = u64::MAX.unbounded_shr(64 - width as u32);
            let rows: [W; CHUNK] = std::array::from_fn(|_| W::truncate(rng.u64(..) & mask));
            let mut packed = vec![W::zeroed(); width * CHUNK / W::BITS];
            // SAFETY: `rows` is one chunk, and `packed` is as long as a chunk of this width.
            unsafe { W::unchecked_pack(width, &rows, &mut packed) };
            let tree = Tree::bit_packed(ty, 2000, width as u8, cast_slice(&packed).repeat(2));
            check(tree, |i| rows[i as usize % CHUNK].to_u64());
        }
    }
    check_widths::<u8>(U8);
    check_widths::<u16>(I16);
    check_widths::<u32>(U32);
    check_widths::<u64>(I64);
}

#[test]
fn chunks_with_bad_offsets_are_zeros() {
    let offsets = bytes_of(U32, &[0, 8, 17, 15, 18, 19]);
    let tree = Tree::bit_packed_per_chunk(U8, 5 * 1024, offsets, vec![0xff; 19 * 128 - 1]);
    check(tree, |i| [255, 0, 0, 7, 0][i as usize / CHUNK]);
}

#[test]
fn runs() {
    let ends: Vec<u64> = (1..70).map(|run| run * run / 2 + run).collect();
    for len in [2000, 3000] {
        let tree = Tree::run_end(len, load(I16, &ends), count(U64, 69));
        check(tree, |i| ends.iter().position(|&end| end > i).unwrap_or(68) as u64);
    }
}

#[test]
fn deltas_and_references() {
    let per_chunk = || load(I32, &[10, -20i64 as u64, 30]);
    let base = |i: u64| [10, -20i64 as u64, 30][i as usize / CHUNK];
    let twos = Tree::constant(U32, 2500, 2).unwrap();
    check(twos.delta(per_chunk()), |i| base(i).wrapping_add(2 * (i % 1024 + 1)));
    check(count(U32, 2500).offset_per_chunk(per_chunk()), |i| base(i).wrapping_add(i));
    check(count(U8, 2500).offset_by(200), |i| i + 200);
    check(count(U16, 2500).zigzag(), |i| if i % 2 == 0 { i / 2 } else { !(i / 2) });
}

#[test]
fn codes_past_a_dictionary_take_its_last_value() {
    for &ty in Type::ALL.iter().filter(|ty| !ty.is_float()) {
        let tree = count(ty, 2500).dict(load(F32, &[5, 6, 7]));
        check(tree, |i| 5 + (i & ty.mask()).min(2));
    }
}

#[test]
fn floats() {
    let digits = |ty| count(ty, 2500).offset_by(-99i64 as u64).unwrap();
    check(digits(I32).alp(5, 3), |i| ((i as f32 - 99.0) * 1e3 * 1e-5).to_bits().into());
    check(digits(I64).alp(14, 12), |i| ((i as f64 - 99.0) * 1e12 * 1e-14).to_bits());
    check(Tree::alp_rd(count(U8, 2500), count(U64, 2500), 52), |i| (i % 256) << 52 | i);
    check(Tree::alp_rd(count(U16, 2500), count(I16, 2500), 9), |i| i << 9 | i);
}

#[test]
fn weighted_sums_wrap() {
    check(Tree::weighted(count(U8, 2500), count(I64, 2500), [1 << 40, 7]), |i| {
        ((i % 256) << 40) + 7 * i
    });
    check(Tree::weighted(count(U16, 2500), count(U16, 2500), [u64::MAX, 1001]), |i| 1000 * i);
}

#[test]
fn casts() {
    let integers = || Type::ALL.iter().copied().filter(|ty| !ty.is_float());
    for (from, to) in integers().flat_map(|from| integers().map(move |to| (from, to))) {
        let step = 0x0123_4567_89ab_cdef;
        let tree = Tree::sequence(from, 1100, 0, step).unwrap().cast(to);
        check(tree, |i| from.widen(i.wrapping_mul(step)));
    }
    check(count(I16, 1100).cast(F16), |i| i);
}

#[test]
fn patches() {
    let indices = [999, 1023, 1024, 2499, 2500, 60_000];
    let tree = count(U32, 2500).patched(load(U16, &indices), Tree::constant(U32, 6, 0).unwrap());
    check(tree, |i| if indices.contains(&i) { 0 } else { i });
}

#[test]
fn unsorted_ends_and_indices_stay_in_bounds() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..100 {
        let positions: Vec<u64> = (0..50).map(|_| rng.u64(..) >> rng.u32(45..64)).collect();
        let runs = Tree::run_end(5000, load(U64, &positions), count(U8, 50)).unwrap();
        let tree = runs.patched(load(U64, &positions), count(U8, 50)).unwrap();
        assert!(decode::<u8>(&tree).unwrap().iter().all(|&row| row < 50));
    }
}

#[test]
fn a_slice_decodes_only_its_own_chunks() {
    let len = 1 << 50;
    let tree = count(U64, len).offset_per_chunk(count(U64, len / 1024)).unwrap();
    check(tree.clone().slice(len - 1500..len), |i| len - 1500 + i + (len - 1500 + i) / 1024);
    assert!(decode::<u64>(&tree).is_err());
}

#[test]
fn outputs_have_the_size_of_the_rows() {
    let (tree, mut out) = (count(U16, 3), [9; 8]);
    assert_eq!(decode::<i16>(&tree), Ok(vec![0, 1, 2]));
    assert!(decode::<u32>(&tree).is_err());
    assert!(decode_into(&tree, &mut out[1..]).is_err());
    decode_into(&tree, &mut out[1..7]).unwrap();
    assert_eq!(out, [9, 0, 0, 1, 0, 2, 0, 9]);
}
