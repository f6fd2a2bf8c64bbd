//! Starts a target's corpus, mostly from the frozen archives. libFuzzer reads it after a target's `init`.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterVersion};
use warpfuse::column::{Column, Content, Tree, from_arrow};
use warpfuse::file::{ArrayLayout, Order, Reader};
use warpfuse::table::{Reading, Selection, Source};
use warpfuse::{Bound, Coder, Device, Element, Options, Predictor, StoredType, bf16, f16};
use warpfuse_formats::array::{self, Contents, NamedArray};
use warpfuse_formats::table::Format;

use crate::tables;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The array frames, and small ones of each coder and each kind of bound.
pub fn array() {
    write("array", array_frames());
}

fn array_frames() -> Vec<Vec<u8>> {
    let made = [
        packed(|x| x),
        packed(|x| x as f32),
        packed(f16::from_f64),
        packed(bf16::from_f64),
        packed(|x| x as u8),
        packed(|x| (x * 1e3) as i64),
        transformed(|x| x),
        transformed(|x| x as f32),
        transformed(f16::from_f64),
        transformed(bf16::from_f64),
    ];
    [frozen("wfar"), made.concat()].concat()
}

/// Frames of a wave, of whole numbers, and of mostly zeros, which lossless blocks hold in their own ways.
fn packed<T: Element>(narrow: fn(f64) -> T) -> Vec<Vec<u8>> {
    let signals: [fn(f64) -> f64; _] = [|x| x, f64::round, |x| (x - 90.0).max(0.0)];
    let pointwise = |abs| Bound::new(abs, None, Some(0.01)).unwrap();
    let mut frames = Vec::new();
    for (signal, shape) in signals.into_iter().zip([&[300][..], &[9, 33], &[5, 6, 9]]) {
        let wave = (0..shape.iter().product()).map(|i: usize| 99.0 * (i as f64 / 9.0).sin());
        let values = Vec::from_iter(wave.map(signal).map(narrow));
        for bound in [Bound::Lossless, Bound::Absolute(2.0), pointwise(None), pointwise(Some(0.5))]
        {
            for coder in [Coder::Fast, Coder::Tight] {
                frames.extend(warpfuse::compress(
                    &values,
                    shape,
                    &Options::new(bound).with_coder(coder),
                ));
            }
        }
    }
    frames
}

/// Frames of a wave with spikes, with and without masks, in whole and short tiles. Under the least
/// bound their blocks are raw, and under the greatest they are empty or flat.
fn transformed<T: Element>(narrow: fn(f64) -> T) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    for (predictor, shape) in [
        (Predictor::Transform2D, &[9, 7][..]),
        (Predictor::Transform2D, &[33, 66]),
        (Predictor::Transform3D, &[3, 4, 5]),
        (Predictor::Transform3D, &[16, 16, 17]),
    ] {
        for (bound, has_masks) in [(1e-9, false), (0.02, false), (0.3, true), (9.0, false)] {
            let row_len = shape[shape.len() - 1];
            let value = |i: usize| match i % 997 {
                10..14 if has_masks => f64::NAN,
                30..33 if has_masks => -9999.0,
                50 => 9.0,
                _ => 4.0 + 4.0 * ((i / row_len % 16 + i % row_len) as f64 / 9.0).sin(),
            };
            let values = Vec::from_iter((0..shape.iter().product()).map(value).map(narrow));
            let options = Options::new(Bound::Absolute(bound)).with_predictor(predictor.clone());
            let options =
                if has_masks { options.with_fill(-9999.0).with_exact_extremes() } else { options };
            frames.push(warpfuse::compress(&values, shape, &options).unwrap());
        }
    }
    frames.retain(|frame| frame.len() < 4096);
    frames
}

/// The array frames, each behind the HDF5 parameters of a user or of a dataset.
pub fn chunk() {
    let of_user = &[1, 0, 0x3fe0_0000, 0, 0][..];
    let of_dataset = &[0x0414_0101, 0, 0x3fe0_0000, 0, 0, 0, 0x3ff8_0000, 0, 0xc01c_0000, 4, 32];
    let seed = |(frame, words): (Vec<u8>, &[u32])| {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        [words.len() as u8].into_iter().chain(bytes).chain(frame).collect()
    };
    let (lossless, pointwise) = (&[0x0101, 0, 0, 0, 0], &[0x01_0201, 0, 0, 0, 0x3f80_0000]);
    let words = [of_user, of_dataset, lossless, pointwise, of_user].into_iter().cycle();
    write("chunk", array_frames().into_iter().zip(words).map(seed).collect());
}

/// The column frames, the fields of their structs, and each of their nodes as a frame and as text.
pub fn column() {
    fn add(tree: &Tree<&[u8]>, seeds: &mut Vec<Vec<u8>>) {
        seeds.extend([Column::from(tree.clone()).to_frame().unwrap(), tree.to_string().into()]);
        tree.encoding().children().into_iter().for_each(|child| add(child, seeds));
    }
    let mut seeds = frozen("wfcl");
    let small = lone_columns().into_iter().filter_map(|rows| from_arrow(rows.column(0)).unwrap());
    seeds.extend(small.map(|column| column.to_frame().unwrap()));
    for frame in seeds.clone() {
        let column = Column::from_frame(&frame).unwrap();
        column.trees().for_each(|tree| add(tree, &mut seeds));
        if let Content::Struct(fields) = column.content() {
            seeds.extend(fields.iter().map(|field| field.to_frame().unwrap()));
        }
    }
    write("column", seeds);
}

/// Conditions of each form, on [each kind of column](tables::of_each_kind).
pub fn condition() {
    let seeds = [
        "f32 between 1.5 and 1e2",
        "zoned >= 1970-01-02 17:30",
        "\"price\" <> '0.07'",
        "wide > 1e9 or not (f32 = 'nan' and list is not null)",
        "keyed not in ('é', '', x'00', null, category)",
        "text like '01%' and starts_with(\"category\", 'a')",
        "wide in (0.0000000001, -5) or day >= date '1970-01-09' or keyed <= text",
        "int in (1, 2, 30) and u64 < 18446744073709551615 and f64 != -0.0 and not flag",
        "local < timestamp '1970-01-20 00:00:00.5' or zoned = '1970-03-29T02:30+01:00'",
        "clock not between '03:00:00'::time and cast('24:00:00' as time) or span > 1500",
        "day < local and price >= int and f32 = f64 or flag = true or day = 'infinity'",
    ];
    write("condition", seeds.map(Vec::from).into());
}

/// The files, the Arrow data of their tables without its compression, and small tables.
pub fn file() {
    let mut seeds = frozen("wf");
    for file in seeds.clone() {
        let reader = Reader::new(Cursor::new(&file)).unwrap();
        let segments = reader.entries().iter().flat_map(|entry| &entry.segments);
        let segments = segments.map(|place| &file[place.start as usize..place.end as usize]);
        seeds.extend(segments.filter_map(|segment| zstd::decode_all(segment).ok()));
    }
    seeds.extend(lone_columns().iter().map(|rows| tables::file_of(rows, 16, Default::default())));
    for table in frozen("wf").into_iter().filter_map(tables::open) {
        let mut attributes = table.attributes().unwrap().clone();
        attributes.values_mut().for_each(uncompress);
        seeds.push(tables::file_of(&tables::head(&table), 16, attributes));
    }
    write("file", seeds);
}

/// Turns a zstd frame into one of a single raw block, whose content mutations can reach.
fn uncompress(frame: &mut Vec<u8>) {
    let Ok(content) = zstd::decode_all(&frame[..]) else { return };
    let block_head = ((content.len() as u32) << 3 | 1).to_le_bytes();
    *frame = [&frame[..4], &[0, 0x50], &block_head[..3], &content].concat();
}

/// Each column of the tables, as Arrow in both formats and as Parquet in both versions.
pub fn table_input() {
    let mut seeds = Vec::new();
    let columns = lone_columns();
    let files = columns.iter().map(|rows| tables::file_of(rows, 16, Default::default()));
    for table in files.chain(frozen("wf")).filter_map(tables::open) {
        for format in [Format::Parquet, Format::Arrow, Format::ArrowStream] {
            let (mut seed, rows) = (Vec::new(), Selection::new().rows(..24));
            let reading = Reading { device: &Device::cpu(), max_len: u64::MAX };
            let written = warpfuse_formats::table::write(format, &mut seed, &table, &rows, reading);
            seeds.extend(written.map(|_| seed));
        }
    }
    // Mutations could not reach the pages of those through zstd.
    for rows in &columns {
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            let properties = WriterProperties::builder().set_writer_version(version);
            let properties =
                properties.set_dictionary_enabled(version == WriterVersion::PARQUET_1_0);
            let writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties.build()));
            seeds.extend(writer.and_then(|mut writer| {
                writer.write(rows)?;
                writer.into_inner()
            }));
        }
    }
    write("table_input", seeds);
}

/// A few rows of each column of the tables, as a table of its own.
fn lone_columns() -> Vec<RecordBatch> {
    let heads = frozen("wf").into_iter().filter_map(tables::open).map(|it| tables::head(&it));
    let columns_of =
        |rows: RecordBatch| (0..rows.num_columns()).map(move |idx| rows.project(&[idx]).unwrap());
    heads.chain([tables::of_each_kind()]).flat_map(columns_of).collect()
}

/// The checkpoints, a small array of each type in both formats, and text of each kind.
pub fn array_input() {
    let mut seeds = frozen("safetensors");
    for (ty, order) in StoredType::all().zip([Order::RowMajor, Order::ColumnMajor].iter().cycle()) {
        seeds.push(ty.to_string().into());
        for (format, order) in
            [(array::Format::Npy, *order), (array::Format::Safetensors, Order::RowMajor)]
        {
            let layout = ArrayLayout::new(ty.clone(), vec![2, 3], order);
            let values = Vec::from_iter(0..layout.raw_len().unwrap() as u8);
            let arrays = vec![NamedArray { name: "a".into(), layout }];
            let header = format.header(&Contents { arrays, ..Contents::default() });
            seeds.extend(header.map(|header| [header, values].concat()));
        }
    }
    let texts = [
        "f32/lorenzo3d/tight/8/pointwise/x3",
        "datetime64[25ns]",
        "cuda:1",
        "*.bia?=exact\nlayer.bias",
        "a.*=pointwise:1e-3,abs:2",
    ];
    write("array_input", [seeds, texts.map(Vec::from).into()].concat());
}

fn frozen(extension: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(Path::new(ROOT).join("../tests/frozen")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn write(target: &str, seeds: Vec<Vec<u8>>) {
    let corpus = Path::new(ROOT).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (idx, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{idx}")), seed).unwrap();
    }
}
