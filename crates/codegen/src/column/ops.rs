//! The calls of an op's device functions, in a specialised kernel and in the interpreter.

use warpfuse_plan::column::{Argument, Code};

/// The text that stands for each thing that an op may take, in one place of a kernel.
pub(super) struct Site<'a> {
    pub word: &'a str,
    pub op: &'a str,
    pub bits: &'a str,
    /// `shared`, `global`, or `any` if that is known only at run time.
    pub memory: &'a str,
    pub slot: &'a str,
}

impl Site<'_> {
    /// What the op does at the start of a chunk, if anything, and what it does to rows.
    pub fn calls(&self, code: Code) -> (Option<String>, String) {
        let (Self { word, op, bits, memory, slot }, name) = (self, code.name());
        let text = |argument: &Argument| match argument {
            Argument::Op => op.to_string(),
            Argument::Bits => bits.to_string(),
            Argument::Table => format!("{memory}_table<{word}>({op})"),
            Argument::Slot => slot.to_string(),
            Argument::Chunk => "chunk".to_owned(),
            Argument::Held => "held".to_owned(),
        };
        let [begin, mut read] = code.arguments().map(|all| Vec::from_iter(all.iter().map(text)));
        read.push("rows".to_owned());
        let begin =
            (!begin.is_empty()).then(|| format!("begin_{name}<{word}>({});", begin.join(", ")));
        (begin, format!("{name}<{word}>({});", read.join(", ")))
    }
}

/// Whether the interpreter of bytes has the op. It has no registers for rows that are set aside, or
/// for the indices of runs.
pub(super) fn is_for_bytes(code: Code) -> bool {
    !code.takes(Argument::Held) && code != Code::Runs
}

/// The interpreter's functions that choose an op at run time.
pub(super) fn dispatch() -> String {
    let site = Site { word: "Word", op: "op", bits: "op.n", memory: "any", slot: "*slot++" };
    let (mut begins, mut reads, mut byte_reads) = <(String, String, String)>::default();
    for &code in Code::ALL {
        let (begin, read) = site.calls(code);
        let begin = begin.or_else(|| code.takes(Argument::Slot).then(|| "slot++;".to_owned()));
        begins.extend(begin.map(|begin| format!("    case Code::{code:?}: {begin} break;\n")));
        let case = format!("    case Code::{code:?}: {read} break;\n");
        reads += &case;
        if is_for_bytes(code) {
            byte_reads += &case;
        }
    }
    format!(
        "// Each of these moves `slot` past the one that the op takes.
template <class Word> WF_DEVICE void begin_op(const Op& op, Slot*& slot, const Chunk& chunk) {{
  switch (Code(op.code)) {{
{begins}    default: break;
  }}
}}

template <class Word, u32 N>
WF_DEVICE void read_op(const Op& op, Slot*& slot, const Chunk& chunk, Held<N>& held, Rows<N>& rows) {{
  switch (Code(op.code)) {{
{reads}  }}
}}

template <u32 N, class Word = u8>
WF_DEVICE void read_byte_op(const Op& op, Slot*& slot, const Chunk& chunk, Rows<N>& rows) {{
  switch (Code(op.code)) {{
{byte_reads}    default: break;
  }}
}}
"
    )
}
