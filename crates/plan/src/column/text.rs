//! The text form of a tree, which shows everything but the contents of its buffers.
//!
//! ```text
//! alp:f32[1000](e=2, f=0, for:i32(reference=-7, bitpacked:i32(width=12)))
//! ```
//!
//! A node is its encoding, type and length, then its scalars and its children. A child's length is
//! left out where it equals its parent's.

use std::fmt;

use super::parts::{Parts, Unit};
use super::{Column, Content, Tree};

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
        let (ty, Parts { layout, scalars, children, .. }) = (self.ty(), self.encoding().parts());
        let scalars = layout.scalars.iter().zip(scalars).map(|((name, unit), bits)| match unit {
            Unit::Value if ty.is_float() => format!("{name}={bits:#x}"),
            Unit::Value if ty.is_signed() => format!("{name}={}", ty.widen(bits) as i64),
            Unit::Value | Unit::Byte | Unit::Row => format!("{name}={bits}"),
        });
        let children = children.iter().map(|child| child.text(Some(self.len())));
        let parts: Vec<_> = scalars.chain(children).collect();
        if parts.is_empty() { text } else { format!("{text}({})", parts.join(", ")) }
    }
}

impl<B> Column<B> {
    /// The encodings of all but its own nulls, such as `list(offsets(bitpacked, load), bitpacked)`.
    pub fn outline(&self) -> String {
        let name = match self.content() {
            Content::Numbers(tree) | Content::Booleans(tree) => return tree.outline(),
            Content::Wide { .. } => "wide",
            Content::Text { .. } => "text",
            Content::Keyed { .. } => "keyed",
            Content::List { .. } => "list",
            Content::Struct(_) => "struct",
        };
        let trees = self.own_trees.iter().filter(|_| name != "struct").map(Tree::outline);
        let parts: Vec<_> = trees.chain(self.children.iter().map(Self::outline)).collect();
        format!("{name}({})", parts.join(", "))
    }
}

impl<B> fmt::Display for Tree<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text(None))
    }
}
