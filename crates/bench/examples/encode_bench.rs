//! Times the encoding of columns that are in device memory. It fails if a frame is not the CPU's.
//!
//! Its arguments are Parquet files. The numeric columns of each are repeated until they take 1 GiB, with their
//! nulls, and are encoded as one batch.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use arrow_array::{Array, ArrayRef, Int32Array};
use rayon::prelude::*;
use warpfuse::column::{Column, from_arrow};
use warpfuse::cuda::{DeviceBuffer, DeviceRows, DeviceSlice, DeviceSliceMut, Gpu, Stream};
use warpfuse_bench::timing::{N_GPU_CALLS, device_time, gbps, wall_time};
use warpfuse_formats::table::{Format, Input};

const GROWN_BYTES: usize = 1 << 30;

fn main() -> Result<()> {
    let gpu = Gpu::new(0)?;
    let stream = Stream::new(gpu.context())?;
    println!("{}: median of {N_GPU_CALLS} runs, in GB/s of plain values", gpu.context().name());
    println!(
        "{:28}{:>10}{:>14}{:>14}{:>12}",
        "", "ratio", "with choice", "recipe given", "choice, µs"
    );

    let mut rng = fastrand::Rng::with_seed(1);
    let packed =
        Int32Array::from_iter_values((0..1_000_003).map(|_| rng.i32(1000..1000 + (1 << 12))));
    measure(&gpu, &stream, "for(bitpacked 12), i32", &[("", std::sync::Arc::new(packed))])?;

    let mut speeds = Vec::new();
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let (names, columns) = numeric_columns(&path)?;
        let columns = Vec::from_iter(names.iter().map(String::as_str).zip(columns));
        speeds.push(measure(
            &gpu,
            &stream,
            &path.file_stem().unwrap_or_default().to_string_lossy(),
            &columns,
        )?);
    }
    if !speeds.is_empty() {
        let mean = speeds.iter().product::<f64>().powf(1.0 / speeds.len() as f64);
        println!("The tables' geometric mean with the choice is {mean:.0} GB/s.");
    }
    Ok(())
}

fn numeric_columns(path: &Path) -> Result<(Vec<String>, Vec<ArrayRef>)> {
    let reader = Input::open(Format::Parquet, path, File::open(path)?, u64::MAX)?;
    let schema = reader.schema().clone();
    let table =
        arrow_select::concat::concat_batches(&schema, &reader.collect::<Result<Vec<_>, _>>()?)?;
    let columns = schema
        .fields()
        .iter()
        .map(|field| field.name().clone())
        .zip(table.columns().iter().cloned());
    Ok(columns
        .filter(|(_, array)| array.data_type().primitive_width().is_some_and(|width| width <= 8))
        .unzip())
}

/// Prints the speeds of a table and of each of its columns, and gives the table's with the choice.
fn measure(gpu: &Gpu, stream: &Stream, title: &str, columns: &[(&str, ArrayRef)]) -> Result<f64> {
    let plain_bytes =
        |array: &ArrayRef| array.len() * array.data_type().primitive_width().unwrap_or(0);
    let n_copies = GROWN_BYTES.div_ceil(columns.iter().map(|(_, array)| plain_bytes(array)).sum());
    let grow = |(_, array): &(&str, ArrayRef)| {
        let grown = arrow_select::concat::concat(&vec![&**array; n_copies])?;
        let frame = from_arrow(&grown)?.expect("trees hold numbers").to_frame()?;
        let upload = |bytes: &[u8]| DeviceBuffer::from_slice(stream, bytes);
        let validity = grown.nulls().map(|nulls| upload(nulls.validity())).transpose()?;
        let values = upload(&grown.to_data().buffers()[0])?;
        stream.synchronize()?;
        anyhow::Ok((values, validity, frame))
    };
    let resident = columns.par_iter().map(grow).collect::<Result<Vec<_>>>()?;
    let mut all = Vec::new();
    for (values, validity, frame) in &resident {
        let rows = DeviceRows::numbers(Column::from_frame(frame)?.values().ty(), values.view())?;
        all.push((
            validity.as_ref().map_or(Ok(rows), |bitmap| rows.with_validity(bitmap.view()))?,
            &frame[..],
        ));
    }
    let speed = time(gpu, stream, title, &all)?;
    for ((name, _), column) in columns.iter().zip(&all).filter(|_| columns.len() > 1) {
        time(gpu, stream, &format!("  {name}"), &[*column])?;
    }
    Ok(speed)
}

/// With the choice, the time is the wall clock's from the call until the frames' lengths are known.
fn time(gpu: &Gpu, stream: &Stream, title: &str, columns: &[(DeviceRows, &[u8])]) -> Result<f64> {
    let (encoder, (rows, expected)): (_, (Vec<_>, Vec<_>)) =
        (gpu.column_encoder(), columns.iter().copied().unzip());
    let outputs = rows.iter().map(|rows| DeviceBuffer::uninit(gpu.context(), rows.max_frame_len()));
    let mut outputs = outputs.collect::<Result<Vec<_>, _>>()?;
    let mut encode = |then: &mut dyn FnMut(&mut warpfuse::cuda::EncodeBatch) -> Result<()>| {
        let recipes = encoder.choose(&rows, stream)?;
        let all = rows.iter().zip(&recipes).zip(&mut outputs);
        let mut batch = encoder
            .bind(all.map(|((rows, recipe), output)| (*rows, recipe, output.view_mut())), stream)?;
        batch.enqueue(stream)?;
        then(&mut batch).map(|()| recipes)
    };
    let mut given = Default::default();
    let recipes = encode(&mut |batch| {
        given = device_time(stream, N_GPU_CALLS, || batch.enqueue(stream))?;
        for (frame, expected) in batch.frames(stream)?.iter().zip(&expected) {
            ensure!(
                stream.download_vec(frame)? == *expected,
                "a frame of {title} is not the CPU's"
            );
        }
        Ok(())
    })?;
    let chosen = wall_time(N_GPU_CALLS, || {
        encode(&mut |batch| Ok(batch.frames(stream).map(drop)?)).map(drop)
    })?;

    let choice = wall_time(N_GPU_CALLS, || encoder.choose(&rows, stream).map(drop))?.as_micros();
    let n_bytes =
        rows.iter().map(|rows| (rows.len() * rows.ty().map_or(0, |ty| ty.size())) as u64).sum();
    let ratio = n_bytes as f64 / expected.iter().map(|frame| frame.len()).sum::<usize>() as f64;
    let recipe = if let [only] = &recipes[..] { only.to_string() } else { String::new() };
    println!(
        "{title:28}{ratio:10.2}{:14.0}{:14.0}{choice:12}  {recipe}",
        gbps(n_bytes, chosen),
        gbps(n_bytes, given)
    );
    Ok(gbps(n_bytes, chosen))
}
