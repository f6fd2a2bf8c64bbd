//! The addresses, loads and stores of one step.

use super::{Emitter, Lines, block, unrolled};
use crate::copy::check::{DST, Memory, SRC, Side};
use crate::copy::index::{Index, SIDE_NAMES, sum};
use crate::copy::partition::Method;
use crate::copy::{Cache, Space, Swizzle};

/// A longer address gets a line and a name of its own.
const MAX_INLINE_ADDRESS: usize = 48;
const ADDRESS_NAMES: [&str; 2] = ["from", "to"];

impl Emitter<'_> {
    /// Applies the thread's part of each offset in memory.
    pub(super) fn move_to_thread(&self) -> impl Iterator<Item = String> {
        self.copy.memories().filter_map(|(at, memory)| {
            let (name, offset) = (SIDE_NAMES[at], self.thread_offset(at));
            (!offset.is_zero()).then(|| match memory.swizzle {
                None if self.is_pinned(at) || self.n_global_strides(at) > 1 => {
                    format!("{name} = opaque({name} + {offset});")
                }
                None => format!("{name} += {offset};"),
                Some(_) => format!("const u32 {name}_origin = {offset};"),
            })
        })
    }

    /// Whether each address is computed ahead of its predicate. Left alone, the compiler puts all
    /// the arithmetic of a run-time stride under every predicate, which doubles the code.
    fn is_pinned(&self, side: usize) -> bool {
        self.copy.edge.is_some() && self.n_global_strides(side) > 0
    }

    /// The number of run-time strides that the steps take through global memory on one side.
    fn n_global_strides(&self, side: usize) -> usize {
        let is_global = self.copy.spaces()[side] == Space::Global;
        if is_global { self.outer_offset(side).n_strides() } else { 0 }
    }

    /// The type of what one access moves.
    pub(super) fn value_type(&self) -> String {
        match (self.copy.element.cuda_type(), self.plan.width()) {
            (element, 1) => element.into(),
            (element, width) => format!("tile::Vector<{element}, {width}>"),
        }
    }

    /// Reads one access and writes it.
    pub(super) fn transfer(&self) -> Lines {
        let width = self.plan.width();
        if width == 1 {
            return self.write(&self.read());
        }
        let mut lines = match self.copy.sides[SRC] {
            Side::Memory(_) => vec![format!("const auto vector = {};", self.read())],
            Side::Registers(_) => {
                let element = self.or_zero("j < n_inside", self.register(SRC));
                let gather = block(&unrolled("j", width), vec![format!("vector[j] = {element};")]);
                [vec![format!("{} vector;", self.value_type())], gather].concat()
            }
        };
        lines.extend(self.write("vector"));
        lines
    }

    /// The value of one access. A vector must come from memory, and the caller must skip a single
    /// element that is to be skipped.
    pub(super) fn read(&self) -> String {
        let Side::Memory(memory) = &self.copy.sides[SRC] else {
            return self.or_zero("inside", self.register(SRC));
        };
        let (width, address) = (self.plan.width(), self.address(SRC, memory));
        if width == 1 {
            let template = self.template(None, memory);
            return self.or_zero("inside", format!("tile::load{template}({address})"));
        }
        let count = if self.read_is_predicated() { ", n_inside" } else { "" };
        let template = self.template(Some(width), memory);
        format!("tile::load_{}{template}({address}{count})", self.vector_noun())
    }

    /// Writes `value`, which is one access.
    pub(super) fn write(&self, value: &str) -> Lines {
        let width = self.plan.width();
        match &self.copy.sides[DST] {
            Side::Registers(_) if width == 1 => {
                self.or_skip("inside", format!("{} = {value};", self.register(DST)))
            }
            Side::Registers(_) => {
                let scatter = format!("{} = {value}[j];", self.register(DST));
                block(&unrolled("j", width), self.or_skip("j < n_inside", scatter))
            }
            Side::Memory(memory) => {
                let (template, address) = (self.template(None, memory), self.address(DST, memory));
                if width == 1 {
                    return self
                        .or_skip("inside", format!("tile::store{template}({address}, {value});"));
                }
                let count = self.n_to_store().map(|n| format!(", {n}")).unwrap_or_default();
                let noun = self.vector_noun();
                vec![format!("tile::store_{noun}{template}({address}, {value}{count});")]
            }
        }
    }

    fn vector_noun(&self) -> &'static str {
        if let Method::Matrices { .. } = self.plan.method { "fragments" } else { "vector" }
    }

    /// The template arguments of a load or store, without those that are deduced or the default.
    fn template(&self, width: Option<u32>, memory: &Memory) -> String {
        let option = match (self.plan.method, memory.cache) {
            (Method::Matrices { transposed: true }, _) => Some("tile::TRANSPOSED".into()),
            (_, Cache::Streaming) => Some("tile::STREAMING".into()),
            (_, Cache::Default) => None,
        };
        let arguments: Vec<_> = width.map(|n| n.to_string()).into_iter().chain(option).collect();
        if arguments.is_empty() { String::new() } else { format!("<{}>", arguments.join(", ")) }
    }

    fn register(&self, side: usize) -> String {
        let within_vector = Index::offset("j", &self.plan.vector, side);
        format!("{}[{}]", SIDE_NAMES[side], sum(&[&self.outer_offset(side), &within_vector]))
    }

    /// Defines the step's address on one side, unless it is written where it is used.
    pub(super) fn name_address(&self, side: usize) -> Lines {
        let address = self.copy.sides[side].memory().map(|memory| self.full_address(side, memory));
        let named = address.filter(|address| self.has_name(side, address));
        Vec::from_iter(named.map(|address| format!("auto* {} = {address};", ADDRESS_NAMES[side])))
    }

    fn has_name(&self, side: usize, address: &str) -> bool {
        self.is_pinned(side) || address.len() > MAX_INLINE_ADDRESS
    }

    fn address(&self, side: usize, memory: &Memory) -> String {
        let address = self.full_address(side, memory);
        if self.has_name(side, &address) { ADDRESS_NAMES[side].into() } else { address }
    }

    fn full_address(&self, side: usize, memory: &Memory) -> String {
        let (name, outer) = (SIDE_NAMES[side], self.outer_offset(side));
        let Some(swizzle @ Swizzle { bits, base, shift }) = memory.swizzle else {
            let address = sum(&[&name, &outer]);
            return if self.is_pinned(side) { format!("opaque({address})") } else { address };
        };
        let thread = self.thread_offset(side);
        let shared_bits = thread.bits_used() & outer.bits_used();
        let shared_byte_bits = shared_bits * i64::from(self.copy.element.n_bytes());
        let offset = if thread.is_zero() {
            outer.to_string()
        } else if shared_byte_bits.trailing_zeros() >= swizzle.reach() && !outer.is_zero() {
            // No carry can reach the swizzle, so it can take the two parts one at a time.
            format!("{name}_origin, {outer}")
        } else {
            sum(&[&format_args!("{name}_origin"), &outer])
        };
        format!("tile::swizzle<{bits}, {base}, {shift}>({name}, {offset})")
    }
}
