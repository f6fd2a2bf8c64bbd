//! The stored form of a [`Column`]. `docs/column-format.md` is the specification.
//!
//! ```text
//! | header | node | node | … | buffer | buffer | … |
//! |<------- head --------->|
//! ```
//!
//! The head is all that the host needs. It gives a column whose buffers are ranges of the frame, so
//! the rest is decoded where it lies, in host or device memory.

mod column;
mod node;

use std::ops::Range;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_read_unaligned};

use self::node::{Node, NodeReader};
use super::{Column, Kind};
use crate::{
    Error, Result,
    error::{corrupt, invalid},
};

pub(super) const MAGIC: [u8; 4] = *b"WFCL";
pub(super) const VERSION: u8 = 1;
pub(super) const FLAG_VALIDITY: u8 = 1;
pub(super) const FLAG_BOOLEAN: u8 = 2;
/// The column is neither numbers nor booleans, and its first node says what it is. No other flag is
/// set then.
const FLAG_DESCRIBED: u8 = 4;
/// The most nodes of numbers or booleans. Other columns have as many as a header can count.
const MAX_PLAIN_NODES: usize = 255;

/// Each buffer starts at a multiple of this, and so does the end of the frame.
pub(super) const ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 4],
    version: u8,
    flags: u8,
    n_nodes: u16,
    frame_len: u64,
    n_rows: u64,
    reserved: u64,
}

impl<B: AsRef<[u8]>> Column<B> {
    /// The column as a frame.
    ///
    /// # Errors
    /// If it has too many nodes: over 255 for numbers or booleans, and otherwise over 65,535.
    pub fn to_frame(&self) -> Result<Vec<u8>> {
        let mut nodes = Vec::new();
        let validity_flag = u8::from(self.validity().is_some()) * FLAG_VALIDITY;
        let flags = match Kind::of(self) {
            Kind::Numbers(_) => validity_flag,
            Kind::Booleans => validity_flag | FLAG_BOOLEAN,
            Kind::Wide | Kind::Text | Kind::List | Kind::Struct => FLAG_DESCRIBED,
        };
        match flags {
            FLAG_DESCRIBED => column::write(self, &mut nodes),
            _ => self.trees().for_each(|tree| node::write(tree, &mut nodes)),
        }
        if nodes.len() > max_nodes(flags) {
            return Err(invalid!("a frame holds {} nodes, not {}", max_nodes(flags), nodes.len()));
        }
        let buffers: Vec<_> = self.trees().flat_map(|tree| tree.buffers()).collect();
        let padded = |buffer: &B| buffer.as_ref().len().next_multiple_of(ALIGNMENT as usize);
        let frame_len = head_len(nodes.len()) + buffers.iter().copied().map(padded).sum::<usize>();
        let header = Header {
            magic: MAGIC,
            version: VERSION,
            flags,
            n_nodes: nodes.len() as u16,
            frame_len: frame_len as u64,
            n_rows: self.len(),
            reserved: 0,
        };

        let mut frame = Vec::with_capacity(frame_len);
        frame.extend(bytes_of(&header));
        frame.extend(cast_slice::<Node, u8>(&nodes));
        for buffer in buffers {
            let end = frame.len() + padded(buffer);
            frame.extend(buffer.as_ref());
            frame.resize(end, 0);
        }
        Ok(frame)
    }
}

impl<'a> Column<&'a [u8]> {
    /// The column in the frame at the start of `bytes`, which may lie at any address.
    ///
    /// # Errors
    /// If the frame is cut short, damaged or too new.
    pub fn from_frame(bytes: &'a [u8]) -> Result<Self> {
        let (column, frame_len) = Column::from_head(bytes)?;
        let frame = prefix(bytes, frame_len)?;
        column.try_map(&mut |place| Ok(&frame[place.start as usize..place.end as usize]))
    }

    /// Like [`from_frame`](Self::from_frame), with a limit for untrusted input. A small frame can
    /// declare any number of rows.
    ///
    /// # Errors
    /// Also if [decoding would take](Self::decoding_bytes) more than `max_len` bytes.
    pub fn from_frame_within(bytes: &'a [u8], max_len: u64) -> Result<Self> {
        let column = Self::from_frame(bytes)?;
        Error::check_limit(column.decoding_bytes(), max_len).map(|()| column)
    }
}

impl Column<Range<u64>> {
    /// The most bytes of a frame that [`from_head`](Self::from_head) needs for numbers or booleans.
    /// If another column needs more, [`Error::Truncated`] says how many.
    pub const MAX_HEAD_LEN: usize = head_len(MAX_PLAIN_NODES);

    /// Reads only the start of a frame. It gives the frame's length, and a column whose buffers are
    /// ranges of the frame that start at multiples of 16.
    ///
    /// # Errors
    /// If the head is cut short, damaged or too new.
    pub fn from_head(bytes: &[u8]) -> Result<(Self, u64)> {
        let header = Header::parse(bytes)?;
        let head_len = head_len(header.n_nodes.into()) as u64;
        let mut nodes = NodeReader::new(&prefix(bytes, head_len)?[size_of::<Header>()..], head_len);
        let column = header.column(&mut nodes).map_err(|error| {
            if let Error::InvalidArgument(why) = error { Error::Corrupt(why) } else { error }
        })?;
        match nodes.finish()? {
            end if end == header.frame_len => Ok((column, end)),
            end => Err(corrupt!("its buffers end at byte {end}, not {}", header.frame_len)),
        }
    }
}

impl Header {
    fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.iter().zip(MAGIC).any(|(&found, magic)| found != magic) {
            return Err(corrupt!("it does not start with \"WFCL\", as a column does"));
        }
        let header: Self = pod_read_unaligned(prefix(bytes, size_of::<Self>() as u64)?);
        let Self { version, flags, n_nodes, reserved, .. } = header;
        if version != VERSION {
            return Err(Error::Unsupported(format!("column frame version {version}")));
        }
        let known = if flags == FLAG_DESCRIBED { flags } else { FLAG_VALIDITY | FLAG_BOOLEAN };
        if let unknown @ 1.. = u64::from(flags & !known) | reserved {
            return Err(Error::Unsupported(format!("column flag {unknown:#x}")));
        }
        if usize::from(n_nodes) > max_nodes(flags) {
            return Err(corrupt!("it has {n_nodes} nodes, where {} are allowed", max_nodes(flags)));
        }
        Ok(header)
    }

    fn column(&self, nodes: &mut NodeReader<'_>) -> Result<Column<Range<u64>>> {
        let column = match self.flags & !FLAG_VALIDITY {
            FLAG_DESCRIBED => column::read(nodes, 0)?,
            FLAG_BOOLEAN => Column::booleans(self.n_rows, nodes.tree()?)?,
            _ => nodes.tree()?.into(),
        };
        if column.len() != self.n_rows {
            return Err(corrupt!("it has {} rows, but {} values", self.n_rows, column.len()));
        }
        match self.flags & FLAG_VALIDITY {
            0 => Ok(column),
            _ => column.with_validity(nodes.tree()?),
        }
    }
}

fn max_nodes(flags: u8) -> usize {
    if flags == FLAG_DESCRIBED { u16::MAX.into() } else { MAX_PLAIN_NODES }
}

const fn head_len(n_nodes: usize) -> usize {
    size_of::<Header>() + n_nodes * size_of::<Node>()
}

fn prefix(bytes: &[u8], needed: u64) -> Result<&[u8]> {
    let prefix = usize::try_from(needed).ok().and_then(|needed| bytes.get(..needed));
    prefix.ok_or(Error::Truncated { needed, available: bytes.len() as u64 })
}
