//! The column encoder on a GPU, against the CPU's.

use anyhow::Result;
use warpfuse::column::{self, Column};
use warpfuse::cuda::{
    self, Compiler, DeviceBuffer, DeviceRows, DeviceSlice, DeviceSliceMut, Executor, Gpu, Graph,
    Stream,
};
use warpfuse_tests::column::encoding::{Case, Rows, cases};
use warpfuse_tests::query::tpch;

use super::{GPU, general_bundle};

type Buffers = (DeviceBuffer<u8>, Option<DeviceBuffer<u8>>);

fn upload(rows: &Rows, stream: &Stream) -> Result<Buffers> {
    let upload = |bytes: &Vec<u8>| DeviceBuffer::from_slice(stream, bytes);
    Ok((upload(&rows.values)?, rows.validity.as_ref().map(upload).transpose()?))
}

fn view<'a>(rows: &Rows, (values, validity): &'a Buffers) -> warpfuse::Result<DeviceRows<'a>> {
    let end = rows.n_skipped + rows.len;
    let all = match rows.ty {
        Some(ty) => DeviceRows::numbers(ty, values.view())?,
        None => DeviceRows::booleans(end, values.view())?,
    };
    validity
        .as_ref()
        .map_or(Ok(all), |bitmap| all.with_validity(bitmap.view()))?
        .slice(rows.n_skipped..end)
}

/// Encodes the cases as one batch, twice over, so that the second finds its scratch and its outputs used.
fn check(gpu: &Gpu, cases: &[Case]) -> Result<()> {
    let (stream, encoder) = (Stream::new(gpu.context())?, gpu.column_encoder());
    let buffers =
        cases.iter().map(|case| upload(&case.rows, &stream)).collect::<Result<Vec<_>>>()?;
    let columns = cases.iter().zip(&buffers).map(|(case, buffers)| view(&case.rows, buffers));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    for (case, recipe) in cases.iter().zip(encoder.choose(&columns, &stream)?) {
        assert_eq!(recipe, case.own_recipe, "seed {}", case.seed);
    }

    let room =
        |rows: &DeviceRows| DeviceBuffer::from_slice(&stream, &vec![0xa5u8; rows.max_frame_len()]);
    let mut outputs = columns.iter().map(room).collect::<Result<Vec<_>, _>>()?;
    let all = columns.iter().zip(cases).zip(&mut outputs);
    let mut batch = encoder.bind(
        all.map(|((rows, case), output)| (*rows, &case.recipe, output.view_mut())),
        &stream,
    )?;
    for _ in 0..2 {
        batch.enqueue(&stream)?;
        for (case, frame) in cases.iter().zip(batch.frames(&stream)?) {
            case.check(&stream.download_vec(&frame)?);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn random_columns_get_the_cpus_frames() -> Result<()> {
    check(&GPU, &[cases(0..1000, 6000), cases(1000..1300, 100_000)].concat())
}

/// These have enough chunks that a warp takes several, and that counts are summed at every level.
#[test]
#[ignore = "needs a GPU"]
fn long_columns_get_the_cpus_frames() -> Result<()> {
    check(&GPU, &cases(2000..2040, 5_000_000))
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_the_encoder() -> Result<()> {
    check(&GPU, &[cases(0..100, 6000), cases(1000..1020, 100_000)].concat())
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_encodes_later_rows_by_the_first_ones_recipe() -> Result<()> {
    let (stream, encoder) = (Stream::new(GPU.context())?, GPU.column_encoder());
    let batches =
        [1000, 1, 7919].map(|unit| Vec::from_iter((0..50_000i64).map(|row| row * 31 % 500 * unit)));
    let (recipe, values) =
        (column::choose(&batches[0], None)?, DeviceBuffer::from_slice(&stream, &batches[0])?);
    let rows = DeviceRows::new(values.view())?;
    let mut output = DeviceBuffer::uninit(GPU.context(), rows.max_frame_len())?;
    let mut batch = encoder.bind([(rows, &recipe, output.view_mut())], &stream)?;
    let graph = Graph::capture(&stream, || batch.enqueue(&stream))?;
    for later in &batches {
        // SAFETY: this is `values`, which nothing but this stream uses.
        stream.upload(later, &mut unsafe {
            cuda::DeviceViewMut::from_raw(values.device_ptr(), later.len())
        })?;
        // SAFETY: the batch and its buffers outlive the wait for the frame.
        unsafe { graph.replay(&stream) }?;
        let frame = stream.download_vec(&batch.frames(&stream)?[0])?;
        assert!(frame == column::encode_by(&recipe, later, None)?.to_frame()?);
        assert!(column::decode::<i64>(Column::from_frame(&frame)?.values())? == *later);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_wrong_recipe_or_a_short_output_is_refused() -> Result<()> {
    let stream = Stream::new(GPU.context())?;
    let values = DeviceBuffer::from_slice(&stream, &[7i32; 100])?;
    let (rows, mut output) =
        (DeviceRows::new(values.view())?, DeviceBuffer::uninit(GPU.context(), 1000)?);
    let (right, wrong) = (column::choose(&[7i32], None)?, column::choose(&[7f32], None)?);
    for (recipe, room, words) in [
        (wrong, 0..1000, "cannot encode"),
        (right, 0..400, "464 bytes"),
        (right, 4..1000, "aligned"),
    ] {
        let error = GPU
            .column_encoder()
            .bind([(rows, &recipe, output.slice_mut(room)?)], &stream)
            .unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_bundle_encodes_and_scans_without_nvrtc() -> Result<()> {
    let (context, cases, groups) =
        (GPU.context(), cases(0..8, 6000), [tpch::generate(0.01)[0].encode()]);
    let builder = Compiler::builder().disk_cache(None).nvrtc_path("/no/such/libnvrtc.so");
    let (bare, arch) = (Gpu::with_compiler(builder.for_context(context)?)?, [context.arch()]);
    bare.compiler().add_bundle(cuda::precompile_recipes(
        &arch,
        &Vec::from_iter(cases.iter().map(|case| case.recipe)),
    )?);
    check(&bare, &cases)?;

    bare.compiler().add_bundle(cuda::precompile_scan(
        &arch,
        &tpch::q6(),
        &groups,
        Executor::Interpreter,
    )?);
    bare.compiler().add_bundle(general_bundle()?);
    let [found, expected] = [bare.clone().into(), warpfuse::Device::cpu()]
        .map(|device| device.query(&tpch::q6(), &groups));
    assert_eq!(found?, expected?);
    assert!(!bare.compiler().is_nvrtc_loaded());
    Ok(())
}
