//! `cargo xtask codegen copy`.

use anyhow::{Context, Result, bail};
use warpfuse_codegen::copy::{
    Cache, Edge, Element, MemoryLayout, RegisterLayout, Scope, Split, Stride, Swizzle, Tile,
    TileCopy, Variant,
};
use warpfuse_runtime::Arch;

const SIDES: &str = "\
A side is a space, then its layout after commas:
  global | shared        row-major, and aligned only to an element, unless followed by
    strides=_x64x1       in elements; `_` is given at run time
    align=16             in bytes
    swizzle=3:4:3        bits, base and shift
    streaming            evict first, in global memory
  registers              followed by one of
    bricks=8x4           one brick of this shape for each thread
    fragments            the m8n8 fragments of an mma operand
    splits=t8:4xt4:1.r2:1
                         each axis's digits, slowest first, over threads or registers, as
                         extent:stride

Examples:
  cargo xtask codegen copy f32 32x32 global,strides=_x1,align=16 shared,align=16,swizzle=3:4:3
  cargo xtask codegen copy f16 16x16 shared,align=16 registers,fragments";

#[derive(clap::Args)]
#[command(after_help = SIDES)]
pub struct Args {
    /// The element type, such as u8, f16 or f32.
    #[arg(value_name = "TYPE")]
    element: Element,
    /// The tile's shape, slowest axis first, as in 8x8x16.
    shape: String,
    /// The side to copy from.
    src: String,
    /// The side to copy to.
    dst: String,
    /// thread, warp, warpgroup, or cta:N for a CTA of N threads.
    #[arg(long, default_value = "warp", value_parser = scope)]
    scope: Scope,
    /// Take run-time extents, and skip or zero-fill what lies beyond them.
    #[arg(long, value_name = "skip|zero-fill", value_parser = edge)]
    edge: Option<Edge>,
    /// Write out at most this many steps, and loop over the rest.
    #[arg(long, value_name = "STEPS")]
    max_unroll: Option<u32>,
    /// Use this variant: gmem_smem, ldstmatrix, reg or fallback.
    #[arg(long, value_name = "VARIANT")]
    force: Option<Variant>,
    /// The oldest GPU that the copy must run on.
    #[arg(long, default_value = "sm_90")]
    arch: Arch,
}

pub fn show(args: &Args) -> Result<String> {
    let shape = list(&args.shape, 'x', number).context("cannot read the shape")?;
    let side = |text: &str| {
        tile(args.element, &shape, text).with_context(|| format!("cannot read {text:?}"))
    };
    let mut copy = TileCopy::new(args.scope, side(&args.src)?, side(&args.dst)?);
    if let Some(edge) = args.edge {
        copy = copy.with_runtime_extents(edge);
    }
    if let Some(n_steps) = args.max_unroll {
        copy = copy.with_max_unroll(n_steps);
    }
    if let Some(variant) = args.force {
        copy = copy.force(variant);
    }
    Ok(copy.lower("copy", args.arch.capability())?.to_string())
}

fn tile(element: Element, shape: &[u32], text: &str) -> Result<Tile> {
    let (space, layout) = text.split_once(',').unwrap_or((text, ""));
    Ok(match space {
        "global" => Tile::global(element, shape, memory_layout(layout)?),
        "shared" => Tile::shared(element, shape, memory_layout(layout)?),
        "registers" => Tile::registers(element, shape, register_layout(shape, layout)?),
        _ => bail!("{space:?} is not global, shared or registers"),
    })
}

fn memory_layout(text: &str) -> Result<MemoryLayout> {
    let mut layout = match text.split(',').find_map(|option| option.strip_prefix("strides=")) {
        Some(strides) => MemoryLayout::strided(&list(strides, 'x', stride)?),
        None => MemoryLayout::row_major(),
    };
    for option in text.split_terminator(',') {
        layout = match option.split_once('=') {
            Some(("strides", _)) => layout,
            Some(("align", n_bytes)) => layout.aligned(number(n_bytes)?),
            Some(("swizzle", parts)) => match list(parts, ':', number)?[..] {
                [bits, base, shift] => layout.swizzled(Swizzle::new(bits, base, shift)),
                _ => bail!("a swizzle is BITS:BASE:SHIFT"),
            },
            None if option == "streaming" => layout.cached(Cache::Streaming),
            _ => bail!("{option:?} is not strides=, align=, swizzle= or streaming"),
        };
    }
    Ok(layout)
}

fn register_layout(shape: &[u32], text: &str) -> Result<RegisterLayout> {
    Ok(match (text.split_once('='), shape) {
        (Some(("bricks", brick)), _) => RegisterLayout::bricks(shape, &list(brick, 'x', number)?),
        (Some(("splits", axes)), _) => {
            RegisterLayout::new(list(axes, 'x', |axis| list(axis, '.', split))?)
        }
        (None, &[rows, columns]) if text == "fragments" => RegisterLayout::fragments(rows, columns),
        _ => bail!("registers need bricks=, splits= or, with two axes, fragments"),
    })
}

fn split(text: &str) -> Result<Split> {
    let parts = text.split_at_checked(1).and_then(|(over, n)| Some((over, n.split_once(':')?)));
    match parts {
        Some(("t", (extent, stride))) => Ok(Split::threads(number(extent)?, number(stride)?)),
        Some(("r", (extent, stride))) => Ok(Split::registers(number(extent)?, number(stride)?)),
        _ => bail!("{text:?} is not tEXTENT:STRIDE or rEXTENT:STRIDE"),
    }
}

fn stride(text: &str) -> Result<Stride> {
    match text {
        "_" => Ok(Stride::Runtime),
        _ => text.parse().map(Stride::Fixed).with_context(|| format!("bad stride {text:?}")),
    }
}

fn scope(text: &str) -> Result<Scope> {
    Ok(match (text, text.strip_prefix("cta:")) {
        (_, Some(n_threads)) => Scope::Cta(number(n_threads)?),
        ("thread", _) => Scope::Thread,
        ("warp", _) => Scope::Warp,
        ("warpgroup", _) => Scope::Warpgroup,
        _ => bail!("expected thread, warp, warpgroup or cta:N"),
    })
}

fn edge(text: &str) -> Result<Edge> {
    match text {
        "skip" => Ok(Edge::Skip),
        "zero-fill" => Ok(Edge::ZeroFill),
        _ => bail!("expected skip or zero-fill"),
    }
}

fn number(text: &str) -> Result<u32> {
    text.parse().with_context(|| format!("bad number {text:?}"))
}

fn list<T>(text: &str, separator: char, item: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    text.split(separator).map(item).collect()
}
