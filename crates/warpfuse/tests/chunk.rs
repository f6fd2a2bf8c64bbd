//! The chunks of Zarr and HDF5, and the filter's parameters.

use warpfuse::chunk::hdf5::{Dataset, Parameters, Stored};
use warpfuse::chunk::{Codec, Contents, Writes};
use warpfuse::{ArrayView, Bound, Coder, DType, Device, Geometry, Memory, Options};

/// A chunk in host memory takes a shorter way than one on a GPU.
#[test]
fn a_chunk_has_the_same_bytes_if_its_contents_are_supplied() {
    let mut rng = fastrand::Rng::with_seed(0);
    for case in 0..200 {
        let scale = [1.0, 3e3, 3e5][rng.usize(..3)];
        // The sizes vary, so the room that is kept between chunks has old bytes in it.
        let (rows, columns) = (rng.usize(1..70), rng.usize(1..70));
        let mut values =
            Vec::from_iter((0..rows * columns).map(|i| (i as f32 / 40.0).sin() * scale));
        for special in [-999.0, -9999.0, -99999.0, 1e20, 0.0] {
            if rng.u8(..3) == 0 {
                values[rng.usize(..rows * columns)] = special;
            }
        }
        if rng.bool() {
            values[rows * columns - 1] = 0.0;
        }
        let mut usual_markers = Contents::markers_to_look_for(DType::F32);
        usual_markers.retain(|&marker| values.contains(&(marker as f32)));
        let contents = Contents { usual_markers, ends_in_zero: values.last() == Some(&0.0) };

        let strides = rng.bool().then(|| vec![1, rows as isize]);
        let geometry = Geometry::new(vec![rows, columns], strides).unwrap();
        let span = Memory::Host(bytemuck::cast_slice(&values));
        let view = ArrayView::new(DType::F32.into(), geometry, span).unwrap();
        let bound = Bound::new(Some(0.01), None, rng.bool().then_some(1e-3)).unwrap();
        let options = Options::new(bound).with_coder(Coder::ALL[rng.usize(..Coder::ALL.len())]);
        let codec = Codec::new(&options, Writes::Once).unwrap();

        let (cpu, store_fill) = (Device::cpu(), &[[0.0, -9999.0, f64::NAN][rng.usize(..3)]]);
        let supplied = codec.encode_with(&cpu, &view, store_fill, &contents).unwrap();
        assert!(codec.encode(&cpu, &view, store_fill).unwrap() == supplied, "case {case}");
    }
}

#[test]
fn a_copy_with_no_fill_keeps_the_originals_if_its_type_holds_that() {
    let dataset = |dtype, fill| Dataset {
        stored: Stored::Real(dtype),
        is_big_endian: false,
        extents: vec![9],
        fill,
    };
    let codec = Codec::new(&Options::new(Bound::Absolute(1.0)), Writes::Any).unwrap();
    let original =
        Parameters::new(codec).unwrap().for_dataset(dataset(DType::F32, Some(0.5))).unwrap();
    for (dtype, own, expected) in [
        (DType::F64, None, Some(0.5)),
        (DType::F32, Some(2.0), Some(2.0)),
        (DType::I16, None, None),
    ] {
        let copy = original.clone().for_dataset(dataset(dtype, own)).unwrap();
        assert_eq!(copy.dataset().unwrap().fill, expected);
    }
}
