//! Starts a target's corpus, mostly from the frozen archives. libFuzzer reads it after a target's `init`.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use warpfuse::column::{Column, Content, Tree};
use warpfuse::file::Reader;
use warpfuse::{Bound, Element, Options, Predictor, bf16, f16};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The array frames, and small ones of `max` for each type and block shape.
pub fn array() {
    let made = [
        transformed(|x| x),
        transformed(|x| x as f32),
        transformed(f16::from_f64),
        transformed(bf16::from_f64),
    ];
    write("array", [frozen("wfar"), made.concat()].concat());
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
    let words = [of_user, of_dataset].into_iter().cycle();
    write("chunk", frozen("wfar").into_iter().zip(words).map(seed).collect());
}

/// The column frames, the fields of their structs, and each of their nodes as a frame and as text.
pub fn column() {
    fn add(tree: &Tree<&[u8]>, seeds: &mut Vec<Vec<u8>>) {
        seeds.extend([Column::from(tree.clone()).to_frame().unwrap(), tree.to_string().into()]);
        tree.encoding().children().into_iter().for_each(|child| add(child, seeds));
    }
    let mut seeds = frozen("wfcl");
    for frame in seeds.clone() {
        let column = Column::from_frame(&frame).unwrap();
        column.trees().for_each(|tree| add(tree, &mut seeds));
        if let Content::Struct(fields) = column.content() {
            seeds.extend(fields.iter().map(|field| field.to_frame().unwrap()));
        }
    }
    write("column", seeds);
}

/// Conditions of each form, on the columns of the frozen table of text.
pub fn condition() {
    let seeds = [
        "half between 1.5 and 1e2",
        "wide > 1e9 or not (half = 'nan' and map is not null)",
        "keyed not in ('é', '', x'00', null, category)",
        "remark like '12%' and starts_with(\"category\", 'a')",
        "wide in (0.0000000001, -5) or half >= date '2020-01-01' or keyed <= remark",
    ];
    write("condition", seeds.map(Vec::from).into());
}

/// The files, and the Arrow data of their tables without its compression.
pub fn file() {
    let mut seeds = frozen("wf");
    for file in seeds.clone() {
        let reader = Reader::new(Cursor::new(&file)).unwrap();
        let segments = reader.entries().iter().flat_map(|entry| &entry.segments);
        let segments = segments.map(|place| &file[place.start as usize..place.end as usize]);
        seeds.extend(segments.filter_map(|segment| zstd::decode_all(segment).ok()));
    }
    write("file", seeds);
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
