//! What an archive holds, as text. Bytes and values are given by a digest.

use std::io::Cursor;

use bytemuck::{Pod, cast_slice};
use warpfuse::column::{Column, Tree};
use warpfuse::file::{Attributes, Entry, Reader};
use warpfuse::{Device, FrameInfo};
use warpfuse_plan::with_element;

use crate::Archive;

pub fn describe((name, bytes): &Archive) -> String {
    let lines = match name.rsplit('.').next() {
        Some("wfar") => frame(bytes),
        Some("wfcl") => column(bytes),
        _ => file(bytes),
    };
    format!("{name}: {}\n  {}", digest(bytes), lines.join("\n  "))
}

/// FNV-1a. A CRC would be the same for all small files, since they end with their own.
fn digest<T: Pod>(values: &[T]) -> String {
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = cast_slice(values).iter().fold(0xcbf2_9ce4_8422_2325, mix);
    format!("{} bytes, {hash:016x}", size_of_val(values))
}

fn frame(frame: &[u8]) -> Vec<String> {
    let info = FrameInfo::read(frame).unwrap();
    let (dtype, shape) = (info.descriptor().spec().dtype(), info.descriptor().shape());
    let values =
        with_element!(dtype, T => digest(&warpfuse::decompress::<T>(frame).unwrap().values));
    let fills = fills_text(&info.fills());
    let mut lines = vec![format!("{dtype} {shape:?}, bound {:?}, {fills}: {values}", info.bound())];
    lines.extend(info.pointwise_bound().map(|fraction| format!("pointwise {fraction}")));
    lines.extend(info.descriptor().meaning().map(|meaning| meaning.to_string()));
    lines
}

fn fills_text(fills: &[f64]) -> String {
    match fills {
        [] | [_] => format!("fill {:?}", fills.first()),
        _ => format!("fills {fills:?}"),
    }
}

fn column(frame: &[u8]) -> Vec<String> {
    let column = Column::from_frame(frame).unwrap();
    let rows = |tree: &Tree<&[u8]>| {
        format!("{}: {}", tree.ty(), digest(&warpfuse_cpu::column::decode_bytes(tree).unwrap()))
    };
    let size =
        format!("{} {}", column.len(), if column.is_boolean() { "booleans" } else { "rows" });
    [size].into_iter().chain(column.trees().map(rows)).collect()
}

/// A table's values are checked in `table.rs`.
fn file(bytes: &[u8]) -> Vec<String> {
    let mut reader = Reader::new(Cursor::new(bytes)).unwrap();
    let mut lines = attributes(reader.attributes());
    for entry @ Entry { name, .. } in &reader.entries().to_vec() {
        if let Some(array) = entry.as_array() {
            let (dtype, shape, order) = (array.dtype(), array.shape(), array.order());
            let bounds = (array.absolute_bound(), array.relative_bound());
            let values = with_element!(dtype, T => {
                digest(&reader.read_array::<T>(&Device::cpu(), name, 1 << 20).unwrap())
            });
            let (fills, n_segments) = (fills_text(&array.fills()), entry.segments.len());
            lines.push(format!("{name:?}: {dtype} {shape:?} {order:?} in {n_segments} segments"));
            lines.push(format!("  bounds {bounds:?}, {fills}: {values}"));
            lines.extend(array.pointwise_bound().map(|fraction| format!("  pointwise {fraction}")));
            let layout = reader.layout(name).unwrap();
            lines.extend(layout.ty.meaning().map(|_| format!("  {layout}")));
        } else if let Some(table) = entry.as_table() {
            lines.push(format!(
                "{name:?}: {} columns of {:?}",
                table.n_columns(),
                table.row_groups()
            ));
        }
        lines.extend(attributes(&entry.attributes).iter().map(|line| format!("  {line}")));
    }
    lines
}

fn attributes(attributes: &Attributes) -> Vec<String> {
    attributes.iter().map(|(key, value)| format!("{key:?} = {}", digest(value))).collect()
}
