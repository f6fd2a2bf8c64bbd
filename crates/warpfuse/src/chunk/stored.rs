//! The bytes of a chunk: a frame and its checksum.

use warpfuse_plan::{Frame, memory};

use crate::{CodecError, Descriptor, Result};

/// A stored chunk that has passed its checksum, and whose frame is all there. So its descriptor
/// cannot claim more values than a frame of its length could hold.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    frame: &'a [u8],
    descriptor: Descriptor,
}

impl<'a> Chunk<'a> {
    /// Checks the bytes that a [`Codec`](super::Codec) made.
    ///
    /// # Errors
    /// If they are damaged, or from a newer version.
    pub fn open(stored: &'a [u8]) -> Result<Self> {
        let intact = stored.split_last_chunk().filter(|(frame, sum)| checksum(frame) == **sum);
        let (frame, _) =
            intact.ok_or_else(|| CodecError::Corrupt("it fails its checksum".into()))?;
        Ok(Self { frame, descriptor: Frame::parse(frame)?.header().descriptor.clone() })
    }

    /// The frame, for any call that decodes one.
    pub fn frame(&self) -> &'a [u8] {
        self.frame
    }

    /// The type and the shape of the values. Compare them with the store's own before decoding.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }
}

/// Makes a chunk of a frame.
pub(super) fn seal(frame: &[u8]) -> Result<Vec<u8>> {
    let (mut chunk, sum) = (Vec::new(), checksum(frame));
    memory::reserve(&mut chunk, frame.len() + sum.len())?;
    chunk.extend_from_slice(frame);
    chunk.extend(sum);
    Ok(chunk)
}

fn checksum(frame: &[u8]) -> [u8; 4] {
    crc32c::crc32c(frame).to_le_bytes()
}
