//! Archives that every version must decode. `README.md` says how to add one.

mod arrays;
mod columns;
mod contents;
#[path = "../../crates/warpfuse/examples/custom_predictor/interleaved.rs"]
mod interleaved;
mod table;
mod text;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use warpfuse::{Coder, DType, FrameInfo, Predictor};

const CONTENTS: &str = "contents.txt";

/// A file's name and its bytes.
type Archive = (String, Vec<u8>);

fn path_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("frozen").join(name)
}

/// The archives with one of these extensions, by name.
fn frozen(extensions: &[&str]) -> Vec<Archive> {
    let entries = fs::read_dir(path_of("")).unwrap();
    let names: BTreeSet<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    let is_wanted = |name: &String| extensions.iter().any(|extension| name.ends_with(extension));
    let read = |name: String| (name.clone(), fs::read(path_of(&name)).unwrap());
    names.into_iter().filter(is_wanted).map(read).collect()
}

/// What this version makes of each archive, as a paragraph that starts with its name.
fn described() -> Vec<String> {
    interleaved::register().unwrap();
    frozen(&[".wfar", ".wfcl", ".wf"]).iter().map(contents::describe).collect()
}

fn recorded() -> Vec<String> {
    let text = fs::read_to_string(path_of(CONTENTS)).unwrap_or_default();
    text.split_terminator("\n\n").map(str::to_owned).collect()
}

#[test]
fn each_archive_decodes_to_what_was_recorded() {
    let (found, mut expected) = (described(), recorded());
    expected.sort();
    for (found, expected) in found.iter().zip(&expected) {
        assert!(found == expected, "found:\n{found}\nrecorded:\n{expected}");
    }
    assert_eq!(found.len(), expected.len());
}

#[test]
fn every_type_predictor_and_coder_is_frozen() {
    let spec = |(_, frame): &Archive| FrameInfo::read(frame).unwrap().descriptor().spec().clone();
    let specs: Vec<_> = frozen(&[".wfar"]).iter().map(spec).collect();
    for dtype in DType::ALL {
        assert!(specs.iter().any(|spec| spec.dtype() == *dtype), "{dtype}");
    }
    for predictor in Predictor::BUILT_IN {
        assert!(specs.iter().any(|spec| spec.predictor() == predictor), "{predictor}");
    }
    for &coder in Coder::ALL {
        assert!(specs.iter().any(|spec| spec.coder() == coder), "{coder}");
    }
}

#[test]
fn every_column_encoding_is_frozen() {
    let mut ids = BTreeSet::new();
    for (_, frame) in frozen(&[".wfcl"]) {
        let n_nodes = u16::from_le_bytes([frame[6], frame[7]]).into();
        ids.extend(frame.chunks(32).skip(1).take(n_nodes).map(|node| node[0]));
    }
    // The ids from 128 on describe columns.
    assert_eq!(ids, (0..=20).chain(128..=134).collect());
}

#[test]
#[ignore = "writes to the source tree"]
fn write_what_is_missing() {
    let archives = [arrays::archives(), columns::archives(), table::archives(), text::archives()];
    for (name, bytes) in archives.concat() {
        if !path_of(&name).exists() {
            fs::write(path_of(&name), bytes).unwrap();
        }
    }
    let name_of = |paragraph: &str| paragraph.split(':').next().unwrap().to_owned();
    let known: Vec<_> = recorded().iter().map(|paragraph| name_of(paragraph)).collect();
    let mut contents = File::options().create(true).append(true).open(path_of(CONTENTS)).unwrap();
    for paragraph in described().iter().filter(|paragraph| !known.contains(&name_of(paragraph))) {
        write!(contents, "{paragraph}\n\n").unwrap();
    }
}
