//! Files to and from device memory, against the same calls on the host.

use std::io::{Cursor, Write};
use std::ops::Range;

use warpfuse::Bound::{Absolute, Pointwise, Relative};
use warpfuse::cuda::{Gpu, Stream};
use warpfuse::file::{NewArray, Reader, Wanted, Writer};
use warpfuse::{ArrayView, Coder, DType, Device, Options, Predictor, Result, bf16};

use super::{gpu, views::Twin};

/// Small enough that most arrays have several segments, and that some layers of blocks are cut.
const SEGMENT_LEN: usize = 48 << 10;

fn arrays(stream: &Stream) -> Vec<(Twin, Options)> {
    let max = Options::new(Relative(1e-2)).with_coder(Coder::Max);
    let apart = Options::new(Pointwise { fraction: 0.01, absolute: 0.0 });
    vec![
        (Twin::smooth::<f32>(stream, &[20, 40, 70], None), Options::new(Relative(1e-3))),
        (
            Twin::smooth::<f32>(stream, &[3, 9, 20, 33], Some(&[9000, -900, 40, 1])),
            Options::new(Absolute(0.1)),
        ),
        (Twin::smooth::<f64>(stream, &[90, 130], Some(&[1, 90])), Options::new(Relative(1e-4))),
        (Twin::smooth::<f32>(stream, &[32, 32, 48], None), max),
        (Twin::smooth::<bf16>(stream, &[300, 100], Some(&[201, 2])), Options::default()),
        (Twin::noise(stream, DType::U8, &[5, 20_001], Some(&[20_003, 1])), Options::default()),
        (
            Twin::smooth::<f32>(stream, &[18, 40, 70, 3], None),
            apart.with_predictor(Predictor::Adaptive3D),
        ),
        (
            Twin::smooth::<i16>(stream, &[20_000, 2], None),
            Options::new(Relative(0.02)).with_components(2),
        ),
        (Twin::smooth::<f32>(stream, &[4, 0], None), Options::new(Relative(0.1))),
        (Twin::smooth::<f32>(stream, &[], None), Options::default()),
    ]
}

fn file_of<'a>(
    device: &Device,
    arrays: &'a [(Twin, Options)],
    view: impl Fn(&'a Twin) -> ArrayView<'a>,
) -> Vec<u8> {
    let names = Vec::from_iter((0..arrays.len()).map(|idx| idx.to_string()));
    let new = names.iter().zip(arrays).map(|(name, (array, options))| {
        NewArray::of_view(name, &view(array), options.clone()).unwrap()
    });
    let mut writer = Writer::new(Vec::new()).unwrap().with_segment_len(SEGMENT_LEN);
    writer.write_arrays(device, &Vec::from_iter(new), |_| Ok(())).unwrap();
    writer.finish().unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_a_file_has_the_same_bytes_wherever_its_values_lie() -> Result<()> {
    let (gpu, stream) = (gpu(), &Stream::new(gpu().context())?);
    let arrays = arrays(stream);
    let expected = file_of(&Device::cpu(), &arrays, Twin::on_host);
    assert!(file_of(&Device::cpu(), &arrays, |array| array.on_gpu(gpu, stream)) == expected);
    assert!(file_of(&gpu.clone().into(), &arrays, Twin::on_host) == expected);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_cpu_saves_what_a_full_gpu_holds() -> Result<()> {
    let full = Gpu::new(0)?;
    full.pool().set_limit(Some(0));
    let stream = &Stream::new(full.context())?;
    let arrays = arrays(stream);
    let expected = file_of(&Device::cpu(), &arrays, Twin::on_host);
    assert!(file_of(&Device::cpu(), &arrays, |array| array.on_gpu(&full, stream)) == expected);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_arrays_and_boxes_are_read_into_device_memory_as_into_the_hosts() -> Result<()> {
    let (gpu, stream, cpu) = (gpu(), &Stream::new(gpu().context())?, &Device::cpu());
    let arrays = arrays(stream);
    let mut file = tempfile::tempfile()?;
    file.write_all(&file_of(cpu, &arrays, Twin::on_host))?;
    let mut reader = Reader::open(file)?;

    let mut rng = fastrand::Rng::with_seed(5);
    let (mut boxes, mut outs) = (Vec::new(), Vec::new());
    for (idx, (array, _)) in arrays.iter().enumerate() {
        // All of it, whole layers, and boxes. Every other output has gaps, and runs backwards.
        for (n_cut, is_strided) in [(0, false), (0, true), (1, false), (9, true), (9, false)] {
            let range = |(axis, &extent): (usize, &usize)| match rng.usize(0..=extent / 2) {
                start if axis < n_cut => start..rng.usize(start..=extent),
                _ => 0..extent,
            };
            let region = Vec::from_iter(array.geometry.shape.iter().enumerate().map(range));
            let shape = Vec::from_iter(region.iter().map(Range::len));
            let stride = |axis| -2 * shape[axis + 1..].iter().product::<usize>() as isize;
            let strides = is_strided.then(|| Vec::from_iter((0..shape.len()).map(stride)));
            outs.push(Twin::noise(stream, array.dtype, &shape, strides.as_deref()));
            boxes.push((idx.to_string(), region));
        }
    }
    let wanted = boxes.iter().map(|(name, region)| Wanted { name, region: Some(region) });
    let (on_host, on_gpu): (Vec<_>, Vec<_>) =
        outs.iter_mut().map(|it| it.outputs(gpu, stream)).unzip();
    reader.read_views(cpu, wanted.clone().zip(on_host), |_| Ok(()))?;
    reader.read_views(cpu, wanted.zip(on_gpu), |_| Ok(()))?;
    boxes.iter().zip(outs).for_each(|(wanted, out)| assert!(out.agrees(stream), "{wanted:?}"));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn frames_longer_than_the_pinned_memory_cross_the_bus_whole_and_checked() -> Result<()> {
    let (gpu, stream, cpu) = (gpu(), &Stream::new(gpu().context())?, &Device::cpu());
    let mut array = Twin::noise(stream, DType::F32, &[(9 << 20) + 7], None);
    let write = |view: ArrayView| {
        let mut writer = Writer::new(Vec::new())?;
        writer
            .write_arrays(cpu, &[NewArray::of_view("a", &view, Options::default())?], |_| Ok(()))?;
        writer.finish()
    };
    let mut bytes = write(array.on_gpu(gpu, stream))?;
    assert!(bytes == write(array.on_host())?);

    let mut read = |bytes: &[u8]| {
        array.clear_on_gpu(stream);
        let views = [(Wanted { name: "a", region: None }, array.outputs(gpu, stream).1)];
        Reader::new(Cursor::new(bytes))?
            .read_views(cpu, views, |_| Ok(()))
            .map(|()| array.agrees(stream))
    };
    assert!(read(&bytes)?);
    bytes[20 << 20] ^= 1;
    assert!(read(&bytes).unwrap_err().to_string().contains("checksum"));
    Ok(())
}
