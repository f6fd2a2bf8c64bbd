//! A machine with a driver and a bundle, but no NVRTC.

use warpfuse::cuda::{self, Bundle, Compiler, Gpu, Stream};
use warpfuse::file::{NewArray, Writer};
use warpfuse::{ArrayView, Bound, Coder, DType, Device, Error, Options, Result};
use warpfuse_tests::array::{Case, smooth};

use super::{Resident, gpu, views::Twin};

#[test]
#[ignore = "needs a GPU"]
fn a_bundle_writes_the_same_bytes_without_nvrtc() -> Result<()> {
    let context = gpu().context();
    let more = ["f32/adaptive1d/fast/4", "f32/transform3d", "f64/transform2d"];
    let bundle = cuda::precompile(&[context.arch()], &more.map(|spec| spec.parse().unwrap()))?;
    let builder = Compiler::builder().disk_cache(None).nvrtc_path("/no/such/libnvrtc.so");
    let bare = Gpu::with_compiler(builder.for_context(context)?)?;
    bare.compiler().add_bundle(Bundle::from_bytes(&bundle.to_bytes())?);

    let (backend, shape, bound) = (Resident::on(&bare), [20, 30, 50], Bound::Relative(1e-3));
    let case = Case::new(&smooth::<f32>(&shape), &shape, bound);
    case.check_all(&backend);
    case.with(|options| options.with_elems_per_lane(4)).check(&backend);
    case.with(|options| options.with_coder(Coder::Max)).check(&backend);
    Case::new(&smooth::<f64>(&shape), &shape, bound).check_all(&backend);
    every_type_is_saved(&bare)?;
    assert!(!bare.compiler().is_nvrtc_loaded());

    let left_out = bare.compressor::<f32>(&shape, &case.options.with_elems_per_lane(2));
    assert!(matches!(left_out, Err(Error::Cuda(cuda::Error::NoNvrtc { .. }))), "{left_out:?}");
    Ok(())
}

/// Writes a strided array of each type to a file, under each kind of bound that it takes.
fn every_type_is_saved(gpu: &Gpu) -> Result<()> {
    let file_of = |view: ArrayView, bound| {
        let mut writer = Writer::new(Vec::new())?.with_segment_len(16 << 10);
        let array = NewArray::of_view("a", &view, Options::new(bound))?;
        writer.write_arrays(&Device::cpu(), &[array], |_| Ok(()))?;
        writer.finish()
    };
    let stream = Stream::new(gpu.context())?;
    let pointwise = Bound::Pointwise { fraction: 0.1, absolute: 0.0 };
    for &dtype in DType::ALL {
        let array = Twin::noise(&stream, dtype, &[16, 64, 64], Some(&[5000, 70, 1]));
        for bound in [Bound::Lossless, Bound::Absolute(4.0), pointwise] {
            if bound.suits(dtype) {
                let expected = file_of(array.on_host(), bound)?;
                assert!(file_of(array.on_gpu(gpu, &stream), bound)? == expected, "{dtype}");
            }
        }
    }
    Ok(())
}
