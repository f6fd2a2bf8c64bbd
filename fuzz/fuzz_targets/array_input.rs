//! `.npy` and `.safetensors` files, and the names and rules that say how to compress them.

#![no_main]

use std::fmt::{Debug, Display};
use std::io::Cursor;
use std::str::FromStr;

use warpfuse::file::{BoundRule, Checkpoint, NewArray, Reader, Wanted, Writer};
use warpfuse::{Bound, Device, DeviceChoice, Meaning, Options, StoredType, WarpFusionSpec};
use warpfuse_formats::array::{ArrayFile, Format};
use warpfuse_fuzz::{file_of, seeds};

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::array_input();
    },
    |input: &[u8]| {
        for format in [Format::Npy, Format::Safetensors] {
            if let Some(file) = open(format, input) {
                rewrite(format, &file, &store(&file));
            }
        }
        if let Ok(text) = str::from_utf8(input) {
            read_text(text);
        }
    }
);

fn open(format: Format, bytes: &[u8]) -> Option<ArrayFile> {
    let open = if format == Format::Npy { ArrayFile::npy } else { ArrayFile::safetensors };
    open(file_of(bytes)).ok()
}

/// Gives the values of all the arrays, and requires that a `.wf` file keeps them if it takes them.
fn store(file: &ArrayFile) -> Vec<u8> {
    let (arrays, device, mut values) = (&file.contents.arrays, &Device::cpu(), Vec::new());
    let (mut new, mut wanted) = (Vec::new(), Vec::new());
    for (idx, array) in arrays.iter().enumerate() {
        let start = values.len();
        values.resize(start + array.layout.raw_len().unwrap() as usize, 0);
        file.read(idx, 0, &mut values[start..]).unwrap();
        let read = move |at, bytes: &mut [u8]| file.read(idx, at, bytes);
        let options = Options::new(Bound::Lossless);
        new.push(NewArray::with_source(&array.name, array.layout.clone(), options, read));
        wanted.push(Wanted { name: &array.name, region: None });
    }
    let mut writer = Writer::new(Vec::new()).unwrap();
    if writer.write_arrays(device, &new, |_| Ok(())).is_ok() {
        let mut reader = Reader::new(Cursor::new(writer.finish().unwrap())).unwrap();
        let mut decoded = Vec::new();
        let keep = |_, _, run: &[u8]| {
            decoded.extend_from_slice(run);
            Ok(())
        };
        reader.read_bytes_with(device, &wanted, keep).unwrap();
        assert!(decoded == values);
    }
    values
}

/// A header that is written for the same arrays reads as those.
fn rewrite(format: Format, file: &ArrayFile, values: &[u8]) {
    let Ok(header) = format.header(&file.contents) else { return };
    let again = open(format, &[&header, values].concat()).unwrap();
    let layouts = |it: &ArrayFile| {
        let mut layouts = Vec::from_iter(it.contents.arrays.iter().map(|it| it.layout.to_string()));
        layouts.sort();
        layouts
    };
    assert_eq!(layouts(&again), layouts(file));
}

fn read_text(text: &str) {
    fn check<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(text: &str) {
        if let Ok(parsed) = text.parse::<T>() {
            assert_eq!(parsed.to_string().parse::<T>().unwrap(), parsed);
        }
    }
    check::<WarpFusionSpec>(text);
    check::<Meaning>(text);
    check::<DeviceChoice>(text);
    for ty in StoredType::from_numpy_name(text).into_iter().chain([StoredType::named(text)]) {
        // In lower case, a foreign name such as `DATETIME64` is that of a time. A file tells them apart.
        let again = StoredType::named(&ty.to_string());
        assert!(again == ty || ty.is_foreign() && again.to_string() == ty.to_string(), "{ty:?}");
    }
    let (rule, name) = text.split_once('\n').unwrap_or((text, "a.weight"));
    if let Ok(rule) = rule.parse::<BoundRule>() {
        let checkpoint =
            Checkpoint::new(Options::new(Bound::Lossless), std::slice::from_ref(&rule), [name]);
        assert_eq!(checkpoint.is_ok(), rule.matches(name));
    }
}
