//! The rules that a node must meet, given children that meet theirs.

use super::{
    Buffer, Encoding, LINE_BYTES, MAX_DEPTH, MAX_ROWS, Reference, Tree, Type, Widths, alp,
};
use crate::{Result, error::invalid};

/// A broken rule, in words.
type Verdict = std::result::Result<(), String>;

macro_rules! require {
    ($holds:expr, $($message:tt)*) => { if $holds { Ok(()) } else { Err(format!($($message)*)) } };
}

/// Checks the root of `tree`. The error names the node.
pub(super) fn node<B: Buffer>(tree: &Tree<B>) -> Result<()> {
    let (ty, len) = (tree.ty(), tree.len());
    rules(tree).map_err(|why| invalid!("{}:{ty}[{len}]: {why}", tree.encoding().name()))
}

fn rules<B: Buffer>(node: &Tree<B>) -> Verdict {
    let (ty, len, n_chunks) = (node.ty(), node.len(), node.n_chunks());
    require!(len <= MAX_ROWS, "a node has at most {MAX_ROWS} rows")?;
    require!(node.depth() <= MAX_DEPTH, "a tree is at most {MAX_DEPTH} nodes deep")?;

    let integer = || require!(!ty.is_float(), "its type must be an integer");
    let scalar = |name, bits| require!(bits <= ty.mask(), "{name} {bits} does not fit its type");
    let like = |name, child: &Tree<B>, len| {
        Child(name, child).is_one_of(&[ty.unsigned(), ty.signed()])?;
        Child(name, child).has_rows(len)
    };
    let parts = |left: &Tree<B>, right: &Tree<B>| {
        Child("left", left).is_one_of(&[Type::U8, Type::U16])?;
        Child("left", left).has_rows(len).and(like("right", right, len))
    };
    let table = |values: &Tree<B>| {
        Child("values", values).is_one_of(&[ty])?;
        require!(len == 0 || !values.is_empty(), "`values` has no rows")
    };

    match node.encoding() {
        Encoding::Load { values } => holds("values", values, node.decoded_bytes()),
        Encoding::Constant { value } => scalar("the value", *value),
        Encoding::Sequence { start, step } => {
            integer().and(scalar("the start", *start)).and(scalar("the step", *step))
        }
        Encoding::BitPacked { packed, widths: Widths::Fixed(width) } => {
            integer()?;
            require!(u32::from(*width) <= ty.bits(), "the width {width} is over {}", ty.bits())?;
            holds("packed", packed, n_chunks * u64::from(*width) * LINE_BYTES)
        }
        Encoding::BitPacked { widths: Widths::PerChunk(offsets), .. } => {
            integer().and(holds("offsets", offsets, (n_chunks + 1) * 4))
        }
        Encoding::RunEnd { ends, values } => {
            table(values).and(Child("ends", ends).is_integers(values.len()))
        }
        Encoding::Delta { deltas, bases } => {
            integer().and(like("deltas", deltas, len)).and(like("bases", bases, n_chunks))
        }
        Encoding::AlpRd { left, right, right_bits } => {
            require!(ty.is_float(), "its type must be a float")?;
            let most = ty.bits() - 1;
            require!(u32::from(*right_bits) <= most, "{right_bits} right bits are over {most}")?;
            parts(left, right)
        }
        &Encoding::Weighted { ref left, ref right, weights: [a, b] } => {
            integer().and(scalar("the weight", a.max(b))).and(parts(left, right))
        }
        Encoding::For { child, reference } => {
            integer().and(like("child", child, len)).and(match reference {
                Reference::Fixed(value) => scalar("the reference", *value),
                Reference::PerChunk(references) => like("references", references, n_chunks),
            })
        }
        Encoding::ZigZag { child } => integer().and(like("child", child, len)),
        Encoding::Dict { codes, values } => {
            table(values).and(Child("codes", codes).is_integers(len))
        }
        Encoding::Alp { child, e, f } => {
            require!(ty.is_float() && ty.size() >= 4, "its type must be f32 or f64")?;
            let most =
                if ty == Type::F32 { alp::POWERS_F32.len() } else { alp::POWERS_F64.len() } - 1;
            let exponent = usize::from(*e.max(f));
            require!(exponent <= most, "the exponent {exponent} is over {most}")?;
            Child("child", child).is_one_of(&[ty.signed()]).and(Child("child", child).has_rows(len))
        }
        Encoding::Cast { child } => {
            let from = child.ty();
            let integers = !ty.is_float() && !from.is_float();
            require!(integers || from.size() == ty.size(), "{from} and {ty} differ in size")?;
            Child("child", child).has_rows(len)
        }
        Encoding::Patched { child, indices, values } => {
            Child("child", child).is_one_of(&[ty]).and(Child("child", child).has_rows(len))?;
            Child("values", values).is_one_of(&[ty])?;
            Child("indices", indices).is_integers(values.len())
        }
        Encoding::Slice { child, start } => {
            Child("child", child).is_one_of(&[ty])?;
            let (end, rows) = (start.saturating_add(len), child.len());
            require!(end <= rows, "it ends at row {end}, but `child` has {rows} rows")
        }
        Encoding::Widen { child } => {
            require!(ty == Type::F64, "its type must be f64")?;
            Child("child", child).is_one_of(&[Type::F32]).and(Child("child", child).has_rows(len))
        }
        Encoding::Scale { child, factor } => {
            integer().and(like("child", child, len)).and(scalar("the factor", *factor))
        }
        Encoding::Offsets { lengths, sizes, total } => {
            integer().and(require!(ty.size() >= 4 && len > 0, "it needs 32 bits and a row"))?;
            let most = (ty.mask() >> u32::from(ty.is_signed())).min(MAX_ROWS);
            require!(*total <= most, "the total {total} is over {most}")?;
            require!(lengths.ty().size() <= 4, "`lengths` has over 32 bits")?;
            Child("lengths", lengths).is_integers(len - 1).and(spans(lengths, sizes, *total))
        }
        Encoding::Tokens { codes, sizes, offsets, bytes, longest } => {
            require!(ty == Type::U8, "its type must be u8")?;
            require!(*longest < 1 << 32, "a token of {longest} bytes is too long")?;
            require!(offsets.len() > u64::from(!codes.is_empty()), "it has no tokens")?;
            Child("codes", codes).is_integers(codes.len()).and(spans(codes, sizes, len))?;
            Child("offsets", offsets).is_integers(offsets.len())?;
            Child("bytes", bytes).is_one_of(&[Type::U8])
        }
    }
}

fn spans<B>(pieces: &Tree<B>, sizes: &Tree<B>, total: u64) -> Verdict {
    require!(total == 0 || !pieces.is_empty(), "it has nothing to fill {total} rows with")?;
    Child("sizes", sizes).is_integers(pieces.n_chunks())
}

fn holds(name: &str, buffer: &impl Buffer, needed: u64) -> Verdict {
    let available = buffer.byte_len();
    require!(available >= needed, "`{name}` has {available} bytes, but needs {needed}")
}

/// A child, and its name for messages.
struct Child<'a, B>(&'a str, &'a Tree<B>);

impl<B> Child<'_, B> {
    fn has_rows(&self, len: u64) -> Verdict {
        require!(self.1.len() == len, "`{}` has {} rows, but needs {len}", self.0, self.1.len())
    }

    fn is_one_of(&self, types: &[Type]) -> Verdict {
        let names = || types.iter().map(Type::to_string).collect::<Vec<_>>().join(" or ");
        let ty = self.1.ty();
        require!(types.contains(&ty), "`{}` is {ty}, but must be {}", self.0, names())
    }

    fn is_integers(&self, len: u64) -> Verdict {
        let ty = self.1.ty();
        require!(!ty.is_float(), "`{}` is {ty}, but must be an integer", self.0)?;
        self.has_rows(len)
    }
}
