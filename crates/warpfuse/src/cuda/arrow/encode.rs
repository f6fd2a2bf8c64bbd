//! Encodes Arrow arrays that are in device memory.

use super::import::{DeviceArray, Node};
use crate::column::from_arrow;
use crate::cuda::{AsStream, ColumnEncoder, DeviceBuffer, StreamRef};
use crate::{Result, error::invalid};

/// An array that has been encoded, and where that was done.
#[derive(Debug)]
#[non_exhaustive]
pub enum EncodedArray {
    /// The frame of numbers or booleans, which never left the device.
    Device(DeviceBuffer<u8>),
    /// A dictionary array, whose keys never left the device.
    Dictionary {
        /// The frame of its keys.
        keys: DeviceBuffer<u8>,
        /// The frame of its values, which the CPU encoded.
        values: Vec<u8>,
    },
    /// The frame of an array that was downloaded, because only the CPU encodes it: text that is not
    /// dictionary-coded, a nested type, or decimals that have values of over 64 bits.
    Host(Vec<u8>),
}

impl ColumnEncoder {
    /// Encodes each column of a record batch, or else the one array, as [`encode`](Self::encode)
    /// does.
    ///
    /// # Errors
    /// As for that. Also if the array is on another device or has been released, or if [no trees
    /// hold](from_arrow) a column.
    pub fn encode_arrow(
        &self,
        array: &DeviceArray,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Vec<EncodedArray>> {
        let stream = stream.as_stream()?;
        let root = array.open(&stream)?;
        let columns = root.columns(&stream)?.unwrap_or_else(|| vec![root]);
        let rows = columns.iter().map(|column| column.rows()).collect::<Result<Vec<_>>>()?;
        let mut frames = self
            .frames(&Vec::from_iter(rows.iter().flatten().copied()), false, &stream)?
            .into_iter();
        let encoded = columns.into_iter().zip(rows).map(|(column, rows)| {
            let Some((room, outcome)) = rows.and_then(|_| frames.next()?) else {
                return on_cpu(column, &stream).map(EncodedArray::Host);
            };
            let keys = self.trimmed(&room, &outcome, &stream)?;
            match column.dictionary() {
                Some(values) => {
                    Ok(EncodedArray::Dictionary { keys, values: on_cpu(values, &stream)? })
                }
                None => Ok(EncodedArray::Device(keys)),
            }
        });
        encoded.collect()
    }
}

fn on_cpu(array: Node, stream: &StreamRef<'_>) -> Result<Vec<u8>> {
    let column = from_arrow(&array.download(stream)?)?;
    Ok(column.ok_or_else(|| invalid(format!("no trees hold {}", array.data_type)))?.to_frame()?)
}
