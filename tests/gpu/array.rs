//! The array codec on a GPU, through the public API.

mod batches;
mod embedding;
mod files;
mod large;
mod precompiled;
mod threads;
mod views;

use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;
use warpfuse::cuda::{DeviceBuffer, DeviceSliceMut, Gpu, Status, Stream};
use warpfuse::{Bound, Descriptor, Device, Predictor, Result, WarpFusionSpec, bf16};
use warpfuse_codegen::array::{Kernel, Source, source};
use warpfuse_plan::Layout;
use warpfuse_tests::array::{
    Backend, Case, Number, Path, buffers, components, integers, lossless, pointwise, policies,
    regions, shapes, smooth, transform, values, view,
};

const GUARD_BYTES: usize = 260;
const GARBAGE: u8 = 0xa5;

/// One `Gpu` for all the tests, with the default specs compiled side by side. Nothing is launched
/// yet, so a sanitizer sees launches from one thread only.
fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| {
        let gpu = Gpu::new(0).unwrap();
        let transforms =
            ["f32/transform2d", "f32/transform3d", "f64/transform2d", "f64/transform3d"];
        let transforms = transforms.map(|spec| spec.parse().unwrap());
        let specs: Vec<_> = transforms.into_iter().chain(WarpFusionSpec::defaults()).collect();
        let kernels = specs.par_iter().flat_map(|spec| Kernel::ALL.map(|kernel| (spec, kernel)));
        kernels.filter(|(spec, kernel)| kernel.serves(spec)).for_each(|(spec, kernel)| {
            let Source { text, headers, .. } = source(spec, &[kernel], None).unwrap();
            gpu.compiler().build(&text, &headers, &[]).unwrap();
        });
        gpu
    });
    &GPU
}

/// The calls on device memory, with dirty scratch and guard bytes around the frame.
pub struct Resident<'a> {
    gpu: &'a Gpu,
    stream: Stream,
}

impl<'a> Resident<'a> {
    pub fn on(gpu: &'a Gpu) -> Self {
        Self { gpu, stream: Stream::new(gpu.context()).unwrap() }
    }
}

impl Backend for Resident<'_> {
    const PATHS: &'static [Path] = &[Path::OnePass, Path::TwoPass];

    fn compress<T: Number>(&self, case: &Case<T>, path: Path, frame: &mut [u8]) -> Result<usize> {
        let Self { gpu, stream } = self;
        let values = DeviceBuffer::from_slice(stream, &case.buffer)?;
        let values = view(&values, &case.layout);
        let predictor = gpu.best_predictor(values.clone(), &case.shape, &case.options, stream)?;
        let options = case.options.clone().with_predictor(predictor);
        let compressor = gpu.compressor::<T>(&case.shape, &options)?;
        let mut guarded =
            DeviceBuffer::from_slice(stream, &vec![GARBAGE; frame.len() + 2 * GUARD_BYTES])?;
        let inside = GUARD_BYTES..GUARD_BYTES + frame.len();
        let mut output = guarded.slice_mut(inside.clone())?;
        let result = match path {
            Path::OnePass => {
                let mut scratch =
                    DeviceBuffer::from_slice(stream, &vec![GARBAGE; compressor.scratch_len()])?;
                let mut status = DeviceBuffer::<Status>::uninit(gpu.context(), 1)?;
                stream.fill_bytes(&mut status, GARBAGE)?;
                compressor.enqueue(values, &mut output, &mut scratch, &mut status, stream)?;
                Status::wait(&status, stream)
            }
            Path::TwoPass => {
                let measured = compressor.measure(values, stream)?;
                measured.pack(&mut output).map(|()| measured.frame_len())
            }
        };
        let bytes = stream.download_vec(&guarded)?;
        let mut guards = bytes[..inside.start].iter().chain(&bytes[inside.end..]);
        assert!(guards.all(|&byte| byte == GARBAGE), "{case}: {path:?} wrote outside the frame");
        frame.copy_from_slice(&bytes[inside]);
        result
    }

    fn decompress<T: Number>(
        &self,
        descriptor: &Descriptor,
        frame: &[u8],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()> {
        let Self { gpu, stream } = self;
        let frame = DeviceBuffer::from_slice(stream, frame)?;
        let mut output = DeviceBuffer::from_slice(stream, values)?;
        gpu.decompressor::<T>(descriptor)?.decompress(&frame, view(&mut output, layout), stream)?;
        Ok(stream.download(&output, values)?)
    }

    fn decompress_region<T: Number>(
        &self,
        descriptor: &Descriptor,
        frame: &[u8],
        ranges: &[Range<usize>],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()> {
        let Self { gpu, stream } = self;
        let frame = DeviceBuffer::from_slice(stream, frame)?;
        let mut output = DeviceBuffer::from_slice(stream, values)?;
        let decompressor = gpu.decompressor::<T>(descriptor)?;
        decompressor.decompress_region(&frame, ranges, view(&mut output, layout), stream)?;
        Ok(stream.download(&output, values)?)
    }
}

mod resident {
    warpfuse_tests::array_cases!(super::Resident::on(super::gpu()), ignore = "needs a GPU");
}

mod from_host {
    warpfuse_tests::array_cases!(super::Device::from(super::gpu().clone()), ignore = "needs a GPU");
}

/// Every route through every kernel, in few enough launches for compute-sanitizer.
#[test]
#[ignore = "needs a GPU"]
fn sanitize_lossless_routes() {
    let backend = Resident::on(gpu());
    lossless::weights_come_near_their_entropy(&backend);
    lossless::blocks_notice_what_their_values_share(&backend);
    lossless::every_kind_of_wide_block_round_trips(&backend);
    // More tiles than CTAs, so that each CTA goes round several times.
    Case::line(&lossless::wide_blocks::<bf16>(&[16 << 20]), Bound::Lossless).check(&backend);
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_other_grids_and_components() {
    let backend = Resident::on(gpu());
    pointwise::zeros_and_scale_cost_little(&backend);
    pointwise::markers_are_exact_under_a_pointwise_bound(&backend);
    integers::integer_markers_and_extremes_are_exact(&backend);
    components::every_codec_and_view_takes_components(&backend);
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_every_route() {
    let backend = Resident::on(gpu());
    values::special_values_come_back_bit_for_bit(&backend);
    values::every_range_of_the_grid_holds_the_bound(&backend);
    values::a_real_field_keeps_each_bound(&backend);
    shapes::strided_views_round_trip(&backend);
    shapes::small_blocks_round_trip(&backend);
    values::masks_come_back_and_leave_the_range_alone(&backend);
    policies::each_coder_round_trips_every_mode(&backend);
    policies::integers_are_exact(&backend);
    transform::every_kind_of_block_round_trips(&backend);
    transform::a_mask_does_not_spoil_its_block(&backend);
    transform::stretches_of_empty_blocks_keep_their_places(&backend);
    transform::max_takes_the_smallest(&backend);
    regions::a_region_is_that_part_of_the_array(&backend);
    buffers::incompressible_data_fits_the_advertised_maximum(&backend);
    buffers::a_short_frame_buffer_is_an_error(&backend);
    // More tiles than CTAs, so that each CTA goes round several times.
    Case::line(&smooth::<f32>(&[12 << 20]), Bound::Absolute(0.1)).check(&backend);
    let shape = [64, 256, 256];
    let field = Case::new(&transform::resolved::<f32>(shape), &shape, Bound::Absolute(0.1));
    field.with(|options| options.with_predictor(Predictor::Transform3D)).check(&backend);
}
