//! The public view of a frame's header.

use warpfuse_plan::Header;

use crate::{Descriptor, Result, error::invalid};

/// A frame's header.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameInfo(pub(crate) Header);

impl FrameInfo {
    /// Reads the header at the start of `frame`. Its first 512 bytes are enough.
    ///
    /// # Errors
    /// If the header is cut short, damaged, or from a newer version.
    pub fn read(frame: &[u8]) -> Result<Self> {
        if frame.starts_with(b"WFUS") {
            return Err(invalid(
                "these bytes are a .wf file, not a frame; load it as a file".into(),
            ));
        }
        Ok(Self(Header::parse(frame)?))
    }

    /// The spec and the shape.
    pub fn descriptor(&self) -> &Descriptor {
        &self.0.descriptor
    }

    /// The bytes in the whole frame.
    pub fn frame_len(&self) -> usize {
        self.0.frame_len
    }

    /// The absolute bound that the frame keeps, unless a pointwise one allows a value more. With
    /// neither, it is 0 and the frame is lossless.
    pub fn bound(&self) -> f64 {
        self.0.guarantee.bound
    }

    /// The fraction of its own magnitude by which a value may be off, if the bound is pointwise.
    pub fn pointwise_bound(&self) -> Option<f64> {
        self.descriptor().spec().is_pointwise().then_some(self.0.guarantee.pointwise)
    }

    /// The declared fill values, in the array's type.
    pub fn fills(&self) -> Vec<f64> {
        self.0.guarantee.fills.values(self.descriptor().spec().dtype())
    }
}
