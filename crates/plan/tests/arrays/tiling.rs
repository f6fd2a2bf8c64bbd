use warpfuse_plan::{Block, Slab, Tiling};

use crate::describe;

#[test]
fn short_axes_are_dropped_and_leading_ones_folded() {
    for (spec, shape, extents, counts) in [
        ("f32/none", &[][..], [1, 1, 1], [1, 1, 1]),
        ("f32/none", &[4, 256], [1, 1, 1024], [1, 1, 1]),
        ("f32/none", &[5, 205], [1, 1, 1025], [1, 1, 2]),
        ("f32/none/fast/2", &[129], [1, 1, 129], [1, 1, 3]),
        ("f32/lorenzo2d", &[3, 11, 1, 32, 1], [1, 33, 32], [1, 2, 1]),
        ("f32/lorenzo2d", &[33, 1], [1, 1, 33], [1, 1, 2]),
        ("f32/lorenzo3d", &[2, 4, 9, 16], [8, 9, 16], [1, 2, 1]),
        ("f32/lorenzo3d", &[9, 1, 17], [1, 9, 17], [1, 2, 2]),
        ("f32/lorenzo3d", &[9, 0, 17], [9, 0, 17], [2, 0, 2]),
    ] {
        let tiling = Tiling::of(&describe(spec, shape));
        assert_eq!((tiling.extents, tiling.counts), (extents, counts), "{spec} {shape:?}");
    }
}

#[test]
fn the_far_edges_clip_blocks() {
    let tiling = Tiling::of(&describe("f32/lorenzo3d", &[9, 15, 35]));
    assert_eq!(tiling.n_blocks(), 12);
    assert_eq!(tiling.block(0), Block { origin: [0, 0, 0], extents: [8, 8, 16], component: 0 });
    assert_eq!(tiling.block(2), Block { origin: [0, 0, 32], extents: [8, 8, 3], component: 0 });
    assert_eq!(tiling.block(4), Block { origin: [0, 8, 16], extents: [8, 7, 16], component: 0 });
    assert_eq!(tiling.block(11), Block { origin: [8, 8, 32], extents: [1, 7, 3], component: 0 });
}

/// The index in the flattened array of each block's first value, and the block's extents.
fn blocks(tiling: Tiling, first_value: usize) -> impl Iterator<Item = (usize, [usize; 3])> {
    let [_, ny, nx] = tiling.extents;
    (0..tiling.n_blocks()).map(move |block_idx| {
        let Block { origin: [z, y, x], extents, .. } = tiling.block(block_idx);
        (first_value + (z * ny + y) * nx + x, extents)
    })
}

#[test]
fn slabs_have_the_blocks_of_the_whole_array() {
    for spec in ["f32/none/fast/1", "f32/lorenzo1d", "f32/lorenzo2d", "f32/lorenzo3d"] {
        for shape in [&[][..], &[0, 9], &[2049], &[65, 40], &[17, 9, 33], &[3, 11, 2, 50]] {
            for max_values in [0, 1023, 1024, 5000, usize::MAX] {
                let descriptor = describe(spec, shape);
                let (mut n_values, mut found) = (0, Vec::new());
                for slab in Slab::cut(&descriptor, max_values) {
                    assert_eq!((slab.values.start, slab.blocks.start), (n_values, found.len()));
                    found.extend(blocks(Tiling::of(&slab.descriptor), n_values));
                    n_values += slab.descriptor.n_values();
                    assert_eq!((slab.values.end, slab.blocks.end), (n_values, found.len()));
                }
                assert_eq!(found, Vec::from_iter(blocks(Tiling::of(&descriptor), 0)));
            }
        }
    }
}

#[test]
fn a_slab_is_as_many_whole_layers_as_fit() {
    let descriptor = describe("f32/lorenzo3d", &[20, 10, 10]);
    let lens = |max| Vec::from_iter(Slab::cut(&descriptor, max).iter().map(|s| s.values.len()));
    assert_eq!(lens(0), [800, 800, 400]);
    assert_eq!(lens(1599), [800, 800, 400]);
    assert_eq!(lens(1600), [1600, 400]);
}
