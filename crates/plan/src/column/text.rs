//! The text form of a tree, which shows everything but the contents of its buffers.
//!
//! ```text
//! alp:f32[1000](e=2, f=0, for:i32(reference=-7, bitpacked:i32(width=12)))
//! ```
//!
//! A node is its encoding, type and length, then its scalars and its children. A child's length is
//! left out where it equals its parent's.

use std::fmt;

use super::{Encoding, Reference, Tree, Widths};

impl<B> Tree<B> {
    /// The encodings alone, such as `dict(bitpacked, load)`.
    pub fn outline(&self) -> String {
        let children: Vec<_> = self.encoding().children().into_iter().map(Self::outline).collect();
        match self.encoding().name() {
            name if children.is_empty() => name.to_owned(),
            name => format!("{name}({})", children.join(", ")),
        }
    }

    fn text(&self, parent_len: Option<u64>) -> String {
        let mut text = format!("{}:{}", self.encoding().name(), self.ty());
        if parent_len != Some(self.len()) {
            text += &format!("[{}]", self.len());
        }
        let mut parts = self.scalars();
        let children = self.encoding().children();
        parts.extend(children.iter().map(|child| child.text(Some(self.len()))));
        if parts.is_empty() { text } else { format!("{text}({})", parts.join(", ")) }
    }

    fn scalars(&self) -> Vec<String> {
        let ty = self.ty();
        let value = |name: &str, bits: u64| match () {
            () if ty.is_float() => format!("{name}={bits:#x}"),
            () if ty.is_signed() => format!("{name}={}", ty.widen(bits) as i64),
            () => format!("{name}={bits}"),
        };
        match *self.encoding() {
            Encoding::Constant { value: bits } => vec![value("value", bits)],
            Encoding::Sequence { start, step } => vec![value("start", start), value("step", step)],
            Encoding::BitPacked { widths: Widths::Fixed(width), .. } => {
                vec![format!("width={width}")]
            }
            Encoding::AlpRd { right_bits, .. } => vec![format!("right_bits={right_bits}")],
            Encoding::Weighted { weights: [a, b], .. } => vec![value("left", a), value("right", b)],
            Encoding::For { reference: Reference::Fixed(bits), .. } => {
                vec![value("reference", bits)]
            }
            Encoding::Alp { e, f, .. } => vec![format!("e={e}"), format!("f={f}")],
            Encoding::Slice { start, .. } => vec![format!("start={start}")],
            _ => vec![],
        }
    }
}

impl<B> fmt::Display for Tree<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text(None))
    }
}
