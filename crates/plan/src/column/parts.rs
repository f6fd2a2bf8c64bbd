//! Every node in one form: an id, some buffers, some scalars and some children.
//!
//! Frames, the text form and [`Tree::try_map`] work on this form, so they know no encoding. The
//! table in `encoding.rs` is the only place that takes a node apart or puts one together.

use super::Tree;

/// What all the nodes with one id have.
#[derive(Debug, PartialEq, Eq)]
pub struct NodeLayout {
    /// Its number in a frame, which is also its position in [`LAYOUTS`](super::LAYOUTS).
    pub id: u8,
    /// Its name in text. If two layouts share a name, only the first has scalars, which is how the
    /// parser tells them apart.
    pub name: &'static str,
    pub(super) buffers: &'static [&'static str],
    pub(super) scalars: &'static [(&'static str, Unit)],
    pub(super) children: &'static [&'static str],
}

/// What a scalar is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    /// The bits of a value of the node's type.
    Value,
    /// A count of up to 255.
    Byte,
    /// A row number, or a number of rows.
    Row,
}

/// The fields of a node, with as many of each sort as its layout has.
pub(super) struct Parts<B, C = Tree<B>> {
    pub layout: &'static NodeLayout,
    pub buffers: Vec<B>,
    pub scalars: Vec<u64>,
    pub children: Vec<C>,
}

/// Defines `LAYOUTS`, and the conversions between an `Encoding` and its [`Parts`]. Each row ends in
/// a variant, which serves both as a pattern and as an expression. So a variant without a row, or a
/// row that leaves out a field, does not compile.
macro_rules! layouts {
    ($(
        $id:literal $name:literal [$($buffer:ident),*] [$($scalar:ident: $unit:ident),*]
        [$($child:ident),*] => $variant:ident $fields:tt
    )*) => {
        /// The layout of each id.
        pub static LAYOUTS: &[NodeLayout] = &[$(NodeLayout {
            id: $id,
            name: $name,
            buffers: &[$(stringify!($buffer)),*],
            scalars: &[$((stringify!($scalar), Unit::$unit)),*],
            children: &[$(stringify!($child)),*],
        }),*];

        impl<B> Encoding<B> {
            pub(super) fn parts(&self) -> Parts<&B, &Tree<B>> {
                match self {$(
                    Self::$variant $fields => Parts {
                        layout: &LAYOUTS[$id],
                        buffers: vec![$($buffer),*],
                        scalars: vec![$(u64::from(*$scalar)),*],
                        children: vec![$($child),*],
                    },
                )*}
            }

            /// A scalar that is too large for its field is cut.
            pub(super) fn from_parts(parts: Parts<B>) -> Self {
                const FULL: &str = "parts have what their layout lists";
                let (mut buffers, mut scalars, mut children) =
                    (parts.buffers.into_iter(), parts.scalars.into_iter(), parts.children.into_iter());
                match parts.layout.id {
                    $($id => {
                        $(let $buffer = buffers.next().expect(FULL);)*
                        $(let $scalar = scalars.next().expect(FULL) as _;)*
                        $(let $child = children.next().expect(FULL).into();)*
                        Self::$variant $fields
                    })*
                    id => unreachable!("no layout has the id {id}"),
                }
            }
        }
    };
}
pub(super) use layouts;
