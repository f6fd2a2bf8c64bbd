//! Starts a target's corpus from the frozen archives. libFuzzer reads it after a target's `init`.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use warpfuse::column::{Column, Tree};
use warpfuse::file::Reader;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The array frames.
pub fn array() {
    write("array", frozen("wfar"));
}

/// The column frames, and each of their nodes as a frame and as text.
pub fn column() {
    fn add(tree: &Tree<&[u8]>, seeds: &mut Vec<Vec<u8>>) {
        seeds.extend([Column::from(tree.clone()).to_frame().unwrap(), tree.to_string().into()]);
        tree.encoding().children().into_iter().for_each(|child| add(child, seeds));
    }
    let mut seeds = frozen("wfcl");
    for frame in seeds.clone() {
        add(Column::from_frame(&frame).unwrap().values(), &mut seeds);
    }
    write("column", seeds);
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
