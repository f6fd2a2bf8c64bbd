//! A machine with a driver and a bundle, but no NVRTC.

use warpfuse::cuda::{self, Bundle, Compiler, Gpu};
use warpfuse::{Bound, Coder, Error, Result};
use warpfuse_tests::array::{Case, smooth};

use super::{Resident, gpu};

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
    assert!(!bare.compiler().is_nvrtc_loaded());

    let left_out = bare.compressor::<f32>(&shape, &case.options.with_elems_per_lane(2));
    assert!(matches!(left_out, Err(Error::Cuda(cuda::Error::NoNvrtc { .. }))), "{left_out:?}");
    Ok(())
}
