//! Arrays that another library has exported, read where they lie.

use std::ops::Range;

use arrow_array::{ArrayRef, make_array};
use arrow_data::{ArrayData, BufferSpec};
use arrow_schema::DataType;
use warpfuse_plan::column::Kind;

use super::abi::{ArrowArray, ArrowDeviceArray};
use crate::column::arrow::kind_for;
use crate::cuda::{AsStream, DeviceRows, DeviceView, StreamRef};
use crate::{Result, error::invalid};

/// An Arrow array in device memory that has been taken over from its producer. Dropping it releases it.
#[derive(Debug)]
pub struct DeviceArray {
    array: ArrowDeviceArray,
    data_type: DataType,
}

impl DeviceArray {
    /// Takes an array, and makes `stream` wait until it is ready. Use it on that stream, or on one that waits for it.
    /// A record batch is an array of structs.
    ///
    /// # Errors
    /// If it is not on the stream's device, or has been released.
    ///
    /// # Safety
    ///
    /// It must be a valid array of `data_type`, as the interface specifies.
    pub unsafe fn new(
        array: ArrowDeviceArray,
        data_type: DataType,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Self> {
        let stream = stream.as_stream()?;
        if let Some(event) = array.event_on(stream.context().ordinal()).map_err(invalid)? {
            // SAFETY: the caller vouches for the array, whose event is live until it is released.
            unsafe { stream.wait_for_raw_event(event) }?;
        }
        Ok(Self { array, data_type })
    }

    /// The type of its rows.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.root().len
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node::whole(self.array.array(), &self.data_type)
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

    /// The columns of a record batch.
    pub fn columns(self) -> Result<Vec<Self>> {
        let is_batch =
            matches!(self.data_type, DataType::Struct(_)) && self.array.validity().is_none();
        if !is_batch {
            return Err(invalid(format!(
                "a record batch is an array of structs with no nulls, not of {}",
                self.data_type
            )));
        }
        Ok(self
            .children()
            .into_iter()
            .map(|child| child.slice(self.first..self.first + self.len))
            .collect())
    }

    /// The values of a dictionary.
    pub fn dictionary(self) -> Option<Self> {
        let DataType::Dictionary(_, values) = self.data_type else { return None };
        Some(Self::whole(self.array.dictionary()?, values))
    }

    /// Its rows for the encoder, if it has numbers or booleans. Those of a dictionary are its keys, and those of
    /// wide decimals are their low words.
    pub fn rows(self) -> Result<Option<DeviceRows<'a>>> {
        let data_type =
            if let DataType::Dictionary(keys, _) = self.data_type { keys } else { self.data_type };
        // Only the bits of a byte are left for `slice` to skip, so that the rows before these do not count.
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
        let fetch =
            |idx, len| Ok::<_, crate::Error>(stream.download_vec(&self.buffer(idx, 0..len))?);
        let mut buffers = Vec::<Vec<u8>>::new();
        for (idx, spec) in (usize::from(layout.can_contain_null_mask)..).zip(&layout.buffers) {
            let len = match spec {
                BufferSpec::FixedWidth { byte_width, .. } => {
                    (end + usize::from(has_offsets && end > 0)) * byte_width
                }
                BufferSpec::VariableWidth => {
                    let last = &buffers[0][buffers[0].len() / (end + 1) * end..];
                    last.iter().rfold(0, |high, &low| high << 8 | usize::from(low))
                }
                BufferSpec::BitMap | BufferSpec::AlwaysNull => end.div_ceil(8),
            };
            buffers.push(fetch(idx, len)?);
        }
        let has_nulls = layout.can_contain_null_mask && self.array.validity().is_some();
        let validity = has_nulls.then(|| fetch(0, end.div_ceil(8))).transpose()?;
        let children = self.children().into_iter().chain(self.dictionary());
        let children =
            children.map(|child| Ok(child.download(stream)?.to_data())).collect::<Result<_>>()?;
        let builder = ArrayData::builder(self.data_type.clone())
            .len(end)
            .align_buffers(true)
            .child_data(children);
        let builder = builder.buffers(buffers.into_iter().map(Into::into).collect());
        Ok(make_array(builder.null_bit_buffer(validity.map(Into::into)).build()?)
            .slice(self.first, self.len))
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
        // SAFETY: whoever imported the array vouched that its buffers hold its rows, and callers ask for no more.
        unsafe { DeviceView::from_raw(self.array.buffer(idx) + bytes.start as u64, bytes.len()) }
    }
}
