//! The kernels of `tile_copy_bench`: each scope takes one tile of a row-major `u32` array from
//! global memory to shared memory, and from there to a second array.

use std::fmt;

use warpfuse_codegen::copy::{
    Cache, Element, MemoryLayout, Scope, Stride, Swizzle, Tile, TileCopy,
};

const MIN_CTA_THREADS: u32 = 128;

/// One way to copy an array tile by tile.
#[derive(Clone, Copy, Debug)]
pub struct RoundTrip {
    tile: [u32; 2],
    scope: Scope,
    swizzle: Option<Swizzle>,
    cache: Cache,
}

impl RoundTrip {
    /// The kernel's name. It takes the source and the destination.
    pub const ENTRY: &str = "round_trip";

    /// Every configuration. Each tile divides an array of 64 × 4,096.
    pub const ALL: &[Self] = &[
        Self::new([1, 1024], Scope::Cta(256)),
        Self::new([1, 2048], Scope::Cta(256)),
        Self::new([1, 4096], Scope::Cta(256)),
        Self::new([1, 4096], Scope::Cta(256)).streaming(),
        Self::new([64, 128], Scope::Cta(512)).swizzled(),
        Self::new([16, 128], Scope::Warpgroup),
        Self::new([16, 128], Scope::Warpgroup).swizzled(),
        Self::new([16, 128], Scope::Warpgroup).swizzled().streaming(),
        Self::new([1, 256], Scope::Warp),
        Self::new([1, 1024], Scope::Warp).swizzled().streaming(),
        Self::new([32, 32], Scope::Warp).swizzled().streaming(),
    ];

    const fn new(tile: [u32; 2], scope: Scope) -> Self {
        Self { tile, scope, swizzle: None, cache: Cache::Default }
    }

    const fn swizzled(self) -> Self {
        Self { swizzle: Some(Swizzle::new(3, 4, 3)), ..self }
    }

    const fn streaming(self) -> Self {
        Self { cache: Cache::Streaming, ..self }
    }

    /// The kernel for arrays whose rows have `row_length` values.
    pub fn source(&self, row_length: u32) -> String {
        let strided = MemoryLayout::strided(&[Stride::Fixed(row_length.into()), Stride::Fixed(1)]);
        let global = Tile::global(Element::U32, &self.tile, strided.aligned(16).cached(self.cache));
        let dense = MemoryLayout::row_major().aligned(16);
        let layout = self.swizzle.into_iter().fold(dense, MemoryLayout::swizzled);
        let shared = Tile::shared(Element::U32, &self.tile, layout);
        let lower = |name, src: &Tile, dst: &Tile| {
            let copy = TileCopy::new(self.scope, src.clone(), dst.clone());
            copy.lower(name, 80).expect("the copy is valid").source()
        };
        let [height, width] = self.tile;
        format!(
            r#"{load}{store}
using namespace warpfuse;
extern "C" __global__ void __launch_bounds__({n_threads}) {entry}(const u32* src, u32* dst) {{
  const u32 scope = threadIdx.x / {scope_threads}, thread = threadIdx.x % {scope_threads};
  const u32 tile_idx = blockIdx.x * {n_scopes} + scope, across = {row_length} / {width};
  const u64 origin = u64(tile_idx / across) * {height} * {row_length} + tile_idx % across * {width};
  u32* tile = reinterpret_cast<u32*>(cta_shared_memory()) + scope * {height} * {width};
  load_tile(src + origin, tile, thread);
  {barrier}();
  store_tile(tile, dst + origin, thread);
}}
"#,
            load = lower("load_tile", &global, &shared),
            store = lower("store_tile", &shared, &global),
            entry = Self::ENTRY,
            n_threads = self.n_threads(),
            n_scopes = self.n_scopes(),
            scope_threads = self.scope.n_threads(),
            barrier = if self.scope == Scope::Warp { "__syncwarp" } else { "__syncthreads" },
        )
    }

    /// The CTAs that copy `n_values`.
    pub fn n_ctas(&self, n_values: u32) -> u32 {
        n_values / self.cta_values()
    }

    /// The threads of a CTA.
    pub fn n_threads(&self) -> u32 {
        self.scope.n_threads().max(MIN_CTA_THREADS)
    }

    /// The shared memory of a CTA.
    pub fn shared_bytes(&self) -> u32 {
        self.cta_values() * Element::U32.n_bytes()
    }

    fn n_scopes(&self) -> u32 {
        self.n_threads() / self.scope.n_threads()
    }

    fn cta_values(&self) -> u32 {
        self.n_scopes() * self.tile[0] * self.tile[1]
    }
}

impl fmt::Display for RoundTrip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tile: [height, width], scope, .. } = self;
        let swizzle = if self.swizzle.is_some() { ", swizzled" } else { "" };
        let cache = if self.cache == Cache::Streaming { ", streaming" } else { "" };
        f.pad(&format!("{height} x {width}, {scope}{swizzle}{cache}"))
    }
}
