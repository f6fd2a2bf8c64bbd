//! The ops of a plan: what each does with its operands, and how a kernel calls it.

use std::fmt::{self, Display, Formatter};

use super::wire::Op;

/// What a kernel passes to the device function of an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The [`Op`], for its operands.
    Op,
    /// The operand `n` alone, which a specialised kernel has as a constant.
    Bits,
    /// A pointer to the op's table, in shared or global memory.
    Table,
    /// The slot in which the op keeps its state.
    Slot,
    /// The chunk that is being decoded.
    Chunk,
    /// The rows that were set aside.
    Held,
}

macro_rules! codes {
    ($(
        $(#[doc = $doc:literal])*
        $code:ident: $name:ident($($argument:ident),*) $(after begin($($first:ident),*))?;
    )*) => {
        /// What an [`Op`] does. Rows and chunks are counted from row 0 of the stage's first chunk.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Code {
            $($(#[doc = $doc])* $code,)*
        }

        impl Code {
            /// Every code, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            /// The name of the device function that does it.
            pub const fn name(self) -> &'static str {
                [$(stringify!($name)),*][self as usize]
            }

            /// What `begin_NAME` takes at the start of a chunk, which is nothing if there is no
            /// such function. Then what `NAME` takes before the rows.
            pub const fn arguments(self) -> [&'static [Argument]; 2] {
                match self {
                    $(Self::$code => [&[$($(Argument::$first),*)?], &[$(Argument::$argument),*]],)*
                }
            }
        }
    };
}

codes! {
    /// Yields the values at `a`, of which those before row `n` may not be read.
    Load: load(Op, Chunk);
    /// Yields `a`.
    Constant: constant(Op);
    /// Yields `a + row × b`.
    Sequence: sequence(Op, Chunk);
    /// Yields fields of `n` bits from the chunks at `a`.
    Unpack: unpack(Op, Chunk) after begin(Op, Chunk);
    /// Yields fields from the `n` lines at `a`, by the chunk offsets at `b`.
    UnpackPerChunk: unpack_per_chunk(Op, Chunk) after begin(Op, Chunk);
    /// Yields how many of a table's `n` ends are at most `b + row`. `size` is that of an end.
    Runs: runs(Slot) after begin(Op, Table, Slot, Chunk);
    /// Adds `a`.
    Add: add(Op);
    /// Adds the chunk's row of a table.
    AddPerChunk: add_per_chunk(Table, Chunk);
    /// Sums along the chunk, from its row of a table.
    Delta: delta(Table, Slot, Chunk);
    /// Undoes the zigzag form.
    ZigZag: zigzag();
    /// Looks up in a table of `n` rows.
    Gather: gather(Op, Table);
    /// Converts to a float, and multiplies by those whose bits are `a` and `b`.
    Alp: alp(Op);
    /// Extends the sign bit `n - 1`, and cuts to size.
    Cast: cast(Bits);
    /// Sets the rows aside. The next step is a source.
    Hold: hold(Held);
    /// Puts the rows that were set aside above the low `n` bits.
    Join: join(Op, Held);
    /// Multiplies by `b`, and adds `a` times the rows that were set aside.
    Weigh: weigh(Op, Held);
    /// Multiplies by `a`.
    Scale: scale(Op);
    /// Makes `f64` of `f32`.
    Widen: widen();
}

impl Code {
    /// Whether either of its device functions takes `argument`.
    pub fn takes(self, argument: Argument) -> bool {
        self.arguments().iter().any(|arguments| arguments.contains(&argument))
    }
}

impl Op {
    /// What it does.
    ///
    /// # Panics
    /// If `code` has been set to no code's number.
    pub fn code(&self) -> Code {
        Code::ALL[usize::from(self.code)]
    }

    /// Whether it reads a table in shared memory.
    pub fn reads_shared(&self) -> bool {
        self.code().takes(Argument::Table) && self.a == 0
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Op { a, b, n, shared, size, .. } = *self;
        let table = match self.reads_shared() {
            true => format!("{n} at shared {shared}"),
            false => format!("{n} at {a:#x}"),
        };
        write!(f, "{}:u{}", self.code().name(), 8 * size)?;
        match self.code() {
            Code::Load => write!(f, " {a:#x} from row {n}"),
            Code::Constant | Code::Add | Code::Scale => write!(f, " {a:#x}"),
            Code::Sequence => write!(f, " {a:#x} by {b:#x}"),
            Code::Unpack => write!(f, " {n} bits at {a:#x}"),
            Code::UnpackPerChunk => write!(f, " {n} lines at {a:#x}, offsets at {b:#x}"),
            Code::Runs => write!(f, " {table}, from row {}", b as i64),
            Code::AddPerChunk | Code::Delta | Code::Gather => write!(f, " {table}"),
            Code::Alp if size == 4 => {
                write!(f, " × {:e} × {:e}", f32::from_bits(a as u32), f32::from_bits(b as u32))
            }
            Code::Alp => write!(f, " × {:e} × {:e}", f64::from_bits(a), f64::from_bits(b)),
            Code::Cast => write!(f, " from i{n}"),
            Code::Join => write!(f, " above {n} bits"),
            Code::Weigh => write!(f, " {a:#x} × held + {b:#x} × rows"),
            Code::ZigZag | Code::Hold | Code::Widen => Ok(()),
        }
    }
}
