//! Chosen cases: every variant in each direction, and the copies of the array codec.

use warpfuse_codegen::copy::{Edge, Element, Scope, Variant};

use super::Case;
use super::place::{Cut, Memory, Place};

/// Each case forces the variant that it is meant for, unless a target below `sm_90` may lack it.
pub fn catalogue(sm: u32) -> Vec<Case> {
    let mut cases = [global_and_shared(), registers(), matrices(), fallbacks()].concat();
    if sm < 90 {
        cases.iter_mut().for_each(|case| _ = case.forced.take_if(|v| *v == Variant::LdStMatrix));
    }
    cases
}

fn global_and_shared() -> Vec<Case> {
    use Element::{U8, U16, U32, U64};
    let pair = |name: &str, element, shape: &[u32], scope, global, shared| {
        let places = [Place::Global(global), Place::Shared(shared)];
        case(name, Variant::GmemSmem, element, shape, scope, places)
    };
    let wide = [["LDG.E.128", "STS.128"], ["LDS.128", "STG.E.128"]];
    let streamed = [["LDG.E.EF.128", "STS.128"], ["LDS.128", "STG.E.EF.128"]];
    let block = |strides: &[i64]| memory(strides, 16).swizzled([3, 4, 3]);
    let line = memory(&[1], 16).streaming();
    let array = memory(&[360, 20, 1], 16).runtime(&[0, 1]).streaming();
    let view = memory(&[-700, 50, 3], 4).runtime(&[0, 1, 2]);
    let (warp, cta) = (Scope::Warp, Scope::Cta(96));
    [
        pair("line", U32, &[1024], warp, line.clone(), block(&[1])).both_ways(streamed),
        pair("short_line", U32, &[32], warp, line, block(&[1])).both_ways(streamed),
        pair("block", U64, &[8, 8, 16], warp, array, block(&[128, 16, 1])).both_ways(streamed),
        pair("view", U32, &[8, 8, 16], warp, view.clone(), block(&[128, 16, 1]))
            .with_edge()
            .both_ways([[]; 2]),
        pair("rolled_view", U32, &[8, 8, 16], warp, view, block(&[128, 16, 1]))
            .with_edge()
            .rolled()
            .both_ways([[]; 2]),
        pair("byte_tile", U8, &[64, 64], Scope::Warpgroup, memory(&[80, 1], 16), block(&[64, 1]))
            .both_ways(wide),
        pair("straddled", U16, &[21, 40], cta, memory(&[48, 1], 16), memory(&[40, 1], 16))
            .both_ways(wide),
        pair("ragged", U32, &[9, 61], cta, memory(&[68, 1], 16), memory(&[64, 1], 16))
            .with_edge()
            .both_ways(wide),
        pair("padded", U32, &[16, 32], warp, memory(&[32, 1], 16), memory(&[34, 1], 16))
            .both_ways([["LDG.E.64", "STS.64"], ["LDS.64", "STG.E.64"]]),
        pair("transposing", U16, &[50, 45], warp, memory(&[45, 1], 2), memory(&[1, 51], 2))
            .both_ways([[]; 2]),
    ]
    .concat()
}

fn registers() -> Vec<Case> {
    let line = vec![vec![threads(32, 1), array(32, 1)]];
    let few_lanes = vec![vec![threads(4, 1), array(32, 1)]];
    let square = vec![vec![threads(4, 8), array(8, 4)], vec![threads(8, 1), array(4, 1)]];
    let cube = vec![
        vec![threads(4, 8), array(2, 16)],
        vec![threads(2, 4), array(4, 4)],
        vec![threads(4, 1), array(4, 1)],
    ];
    let pair = |name: &str, element, shape: &[u32], memory, axes: &Vec<Vec<Cut>>| {
        let places = [memory, Place::Registers(axes.clone())];
        case(name, Variant::Reg, element, shape, Scope::Warp, places)
    };
    let global = |strides: &[i64], runtime_axes: &[usize]| {
        Place::Global(memory(strides, 16).runtime(runtime_axes).streaming())
    };
    let shared = |strides: &[i64]| Place::Shared(memory(strides, 16).swizzled([3, 4, 3]));
    let (in_global, in_shared) = ([["LDG.E.EF.128"], ["STG.E.EF.128"]], [["LDS.128"], ["STS.128"]]);
    let (u32, u64) = (Element::U32, Element::U64);
    [
        pair("global_square", u32, &[32, 32], global(&[-40, 1], &[0]), &square)
            .both_ways(in_global),
        pair("global_cube", u64, &[8, 8, 16], global(&[200, 18, 1], &[0, 1]), &cube)
            .both_ways(in_global),
        pair("global_edge", u32, &[32, 32], global(&[36, 1], &[0]), &square)
            .with_edge()
            .both_ways(in_global),
        pair("shared_line", u32, &[1024], shared(&[1]), &line).both_ways(in_shared),
        pair("shared_few_lanes", u64, &[128], shared(&[1]), &few_lanes).both_ways(in_shared),
        pair("shared_cube", u32, &[8, 8, 16], shared(&[128, 16, 1]), &cube).both_ways(in_shared),
        pair("shared_bytes", Element::U8, &[1024], shared(&[1]), &line).both_ways(in_shared),
    ]
    .concat()
}

fn matrices() -> Vec<Case> {
    let mut cases = Vec::new();
    for (name, [n_warps, down, across], count) in [
        ("x1", [1, 1, 1], ""),
        ("x2", [1, 1, 2], ".2"),
        ("x4", [1, 2, 2], ".4"),
        ("warpgroup", [4, 2, 4], ".4"),
    ] {
        let shape = [n_warps * down * 8, across * 8];
        let fragments = Place::Registers(vec![
            vec![threads(n_warps, 32), array(down, 2), threads(8, 4)],
            vec![array(across, 2 * down), threads(4, 1), array(2, 1)],
        ]);
        for (orientation, strides, form) in
            [("plain", [shape[1].into(), 1], "M88"), ("transposed", [1, shape[0].into()], "MT88")]
        {
            let shared = Place::Shared(memory(&strides, 16).swizzled([3, 4, 3]));
            let (name, scope) = (format!("matrix_{name}_{orientation}"), Scope::Cta(32 * n_warps));
            let places = [shared, fragments.clone()];
            let [load, store] = ["LDSM", "STSM"].map(|op| format!("{op}.16.{form}{count}"));
            let case = case(&name, Variant::LdStMatrix, Element::F16, &shape, scope, places);
            cases.extend(case.both_ways([[&load], [&store]]));
        }
    }
    cases
}

fn fallbacks() -> Vec<Case> {
    let (rows, columns) = (memory(&[6, 1], 4), memory(&[1, 9], 4));
    let by_row = Place::Registers(vec![vec![threads(4, 1), array(2, 6)], vec![array(6, 1)]]);
    let by_column = Place::Registers(vec![vec![threads(4, 1), array(2, 1)], vec![array(6, 2)]]);
    [
        ("fallback_global", [Place::Global(rows.clone()), Place::Global(columns.clone())]),
        ("fallback_shared", [Place::Shared(rows.clone()), Place::Shared(columns.clone())]),
        ("fallback_registers", [by_row.clone(), by_column]),
        ("fallback_global_shared", [Place::Global(rows.clone()), Place::Shared(columns.clone())]),
        ("fallback_global_registers", [Place::Global(rows), by_row.clone()]),
        ("fallback_shared_registers", [Place::Shared(columns), by_row]),
    ]
    .into_iter()
    .flat_map(|(name, places)| {
        case(name, Variant::Fallback, Element::F32, &[8, 6], Scope::Warp, places).both_ways([[]; 2])
    })
    .collect()
}

fn case(
    name: &str,
    variant: Variant,
    element: Element,
    shape: &[u32],
    scope: Scope,
    places: [Place; 2],
) -> Case {
    let (name, shape, instructions) = (name.into(), shape.into(), Vec::new());
    let (edge, max_unroll, forced) = (None, None, Some(variant));
    Case { name, instructions, element, shape, scope, places, edge, max_unroll, forced }
}

impl Case {
    fn with_edge(self) -> Self {
        Self { edge: Some(Edge::ZeroFill), ..self }
    }

    fn rolled(self) -> Self {
        Self { max_unroll: Some(4), ..self }
    }

    /// The case and its reverse, each with the instructions that it needs. The reverse skips what
    /// lies beyond an edge, as a store back into an array would.
    fn both_ways<const N: usize>(self, instructions: [[&str; N]; 2]) -> [Self; 2] {
        let [there, back] = instructions.map(|names| names.map(String::from).to_vec());
        let [src, dst] = self.places.clone();
        let reverse = Self {
            name: format!("{}_back", self.name),
            instructions: back,
            places: [dst, src],
            edge: self.edge.and(Some(Edge::Skip)),
            ..self.clone()
        };
        [Self { instructions: there, ..self }, reverse]
    }
}

fn memory(strides: &[i64], align_bytes: u32) -> Memory {
    Memory { strides: strides.into(), align_bytes, ..Memory::default() }
}

impl Memory {
    fn runtime(self, axes: &[usize]) -> Self {
        Self { runtime_axes: axes.into(), ..self }
    }

    fn swizzled(self, swizzle: [u32; 3]) -> Self {
        Self { swizzle: Some(swizzle), ..self }
    }

    fn streaming(self) -> Self {
        Self { streaming: true, ..self }
    }
}

pub fn threads(extent: u32, stride: u32) -> Cut {
    Cut { over_threads: true, extent, stride }
}

pub fn array(extent: u32, stride: u32) -> Cut {
    Cut { over_threads: false, extent, stride }
}
