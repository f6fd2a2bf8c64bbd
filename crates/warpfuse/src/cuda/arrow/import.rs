//! Arrays that another library has exported, read where they lie.

use std::ops::Range;

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::bit_util::get_bit;
use arrow_data::{ArrayData, BufferSpec};
use arrow_schema::DataType;
use warpfuse_plan::column::Kind;

use super::abi::{ArrowArray, ArrowDeviceArray};
use crate::column::arrow::{key_type, kind_for};
use crate::cuda::{DeviceRows, DeviceView, StreamRef};
use crate::{Result, error::invalid};

/// An Arrow array in device memory that has been taken over from its producer. Dropping it releases
/// it.
#[derive(Debug)]
pub struct DeviceArray {
    array: ArrowDeviceArray,
    data_type: DataType,
}

impl DeviceArray {
    /// Takes an array. A record batch is an array of structs. Each stream that reads it first waits
    /// for its event.
    ///
    /// # Safety
    ///
    /// It must be a valid array of `data_type`, as the interface specifies.
    pub unsafe fn new(array: ArrowDeviceArray, data_type: DataType) -> Self {
        Self { array, data_type }
    }

    /// The type of its rows.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.array.array().rows().len()
    }

    /// Makes `stream` wait until it is ready. It fails if it is on another device, or has been
    /// released.
    pub(crate) fn open(&self, stream: &StreamRef<'_>) -> Result<Node<'_>> {
        if let Some(event) = self.array.event_on(stream.context().ordinal()).map_err(invalid)? {
            // SAFETY: whoever imported the array vouched for it, and its event is live until it is
            // released.
            unsafe { stream.wait_for_raw_event(event) }?;
        }
        Ok(Node::whole(self.array.array(), &self.data_type))
    }
}

/// Some rows of an imported array, or of one inside it.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    array: &'a ArrowArray,
    pub data_type: &'a DataType,
    /// Its first row in its buffers.
    first: usize,
    pub len: usize,
}

impl<'a> Node<'a> {
    fn whole(array: &'a ArrowArray, data_type: &'a DataType) -> Self {
        Self { array, data_type, first: array.rows().start, len: array.rows().len() }
    }

    pub fn slice(self, rows: Range<usize>) -> Self {
        Self { first: self.first + rows.start, len: rows.len(), ..self }
    }

    /// Its columns, if it is a record batch: an array of structs with no nulls.
    pub fn columns(self, stream: &StreamRef<'_>) -> Result<Option<Vec<Self>>> {
        let rows = self.first..self.first + self.len;
        let is_batch = matches!(self.data_type, DataType::Struct(_))
            && self
                .validity(stream, 0)?
                .is_none_or(|bitmap| rows.clone().all(|row| get_bit(&bitmap, row)));
        Ok(is_batch
            .then(|| self.children().into_iter().map(|child| child.slice(rows.clone())).collect()))
    }

    /// A copy of its validity from a row that is a multiple of 8, unless it is known to have no
    /// nulls.
    fn validity(self, stream: &StreamRef<'_>, from: usize) -> Result<Option<Vec<u8>>> {
        let bytes = from / 8..(self.first + self.len).div_ceil(8);
        Ok(self
            .array
            .validity()
            .map(|_| stream.download_vec(&self.buffer(0, bytes)))
            .transpose()?)
    }

    /// The values of a dictionary.
    pub fn dictionary(self) -> Option<Self> {
        let DataType::Dictionary(_, values) = self.data_type else { return None };
        Some(Self::whole(self.array.dictionary()?, values))
    }

    /// Its rows for the encoder, if it has numbers or booleans. Those of a dictionary are its keys,
    /// and those of wide decimals are their low words.
    pub fn rows(self) -> Result<Option<DeviceRows<'a>>> {
        let data_type = key_type(self.data_type);
        // The buffers are cut at the multiple of 8 rows before the first, which is a whole byte of
        // a bitmap. So the rows before that do not count toward the encoder's limit on rows.
        let (skipped, end) = (self.first / 8 * 8, self.first + self.len);
        let bitmap = |idx| self.buffer(idx, skipped / 8..end.div_ceil(8));
        let rows = match (kind_for(data_type), data_type.primitive_width()) {
            (Some(Kind::Numbers(ty)), Some(width)) => {
                DeviceRows::strided(ty, width, self.buffer(1, skipped * width..end * width))?
            }
            (Some(Kind::Booleans), _) => DeviceRows::booleans(end - skipped, bitmap(1))?,
            _ => return Ok(None),
        };
        let rows =
            if self.array.validity().is_some() { rows.with_validity(bitmap(0))? } else { rows };
        rows.slice(self.first - skipped..end - skipped).map(Some)
    }

    /// A checked copy in host memory. Waits for the stream.
    pub fn download(self, stream: &StreamRef<'_>) -> Result<ArrayRef> {
        use DataType::*;
        let (layout, end) = (arrow_data::layout(self.data_type), self.first + self.len);
        if layout.variadic {
            return Err(invalid(format!(
                "{} cannot be read from a device; give it plain offsets",
                self.data_type
            )));
        }
        let has_offsets = matches!(
            self.data_type,
            Utf8 | LargeUtf8 | Binary | LargeBinary | List(_) | LargeList(_) | Map(..)
        );
        // A parent refers to its children's rows from the start of its buffers, so an array that
        // has children is copied from row 0.
        let skipped = if self.children().is_empty() { self.first / 8 * 8 } else { 0 };
        let mut buffers = Vec::<Vec<u8>>::new();
        for (idx, spec) in (usize::from(layout.can_contain_null_mask)..).zip(&layout.buffers) {
            let bytes = match spec {
                BufferSpec::FixedWidth { byte_width, .. } => {
                    skipped * byte_width..(end + usize::from(has_offsets && end > 0)) * byte_width
                }
                BufferSpec::VariableWidth => {
                    let last =
                        &buffers[0][buffers[0].len() / (end - skipped + 1) * (end - skipped)..];
                    0..last.iter().rfold(0, |high, &low| high << 8 | usize::from(low))
                }
                BufferSpec::BitMap | BufferSpec::AlwaysNull => skipped / 8..end.div_ceil(8),
            };
            buffers.push(stream.download_vec(&self.buffer(idx, bytes))?);
        }
        let validity =
            if layout.can_contain_null_mask { self.validity(stream, skipped)? } else { None };
        let children = self.children().into_iter().chain(self.dictionary());
        let children =
            children.map(|child| Ok(child.download(stream)?.to_data())).collect::<Result<_>>()?;
        let builder = ArrayData::builder(self.data_type.clone())
            .len(end - skipped)
            .align_buffers(true)
            .child_data(children);
        let builder = builder.buffers(buffers.into_iter().map(Into::into).collect());
        Ok(make_array(builder.null_bit_buffer(validity.map(Into::into)).build()?)
            .slice(self.first - skipped, self.len))
    }

    fn children(self) -> Vec<Self> {
        use DataType::*;
        let fields = match self.data_type {
            List(item)
            | LargeList(item)
            | ListView(item)
            | LargeListView(item)
            | FixedSizeList(item, _)
            | Map(item, _) => vec![item],
            RunEndEncoded(ends, values) => vec![ends, values],
            Struct(fields) => fields.iter().collect(),
            Union(fields, _) => fields.iter().map(|(_, field)| field).collect(),
            _ => Vec::new(),
        };
        self.array
            .children()
            .zip(fields)
            .map(|(child, field)| Self::whole(child, field.data_type()))
            .collect()
    }

    fn buffer(self, idx: usize, bytes: Range<usize>) -> DeviceView<'a, u8> {
        // SAFETY: whoever imported the array vouched that its buffers hold its rows, and callers
        // ask for no more.
        unsafe { DeviceView::from_raw(self.array.buffer(idx) + bytes.start as u64, bytes.len()) }
    }
}
