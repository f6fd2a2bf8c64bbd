//! A copy to test: its kernel, and the check of what that kernel leaves in memory.

use fastrand::Rng;
use warpfuse_codegen::copy::{Edge, Element, Lowered, Scope, TileCopy, Variant};

use super::Device;
use super::place::{IMAGE_ALIGN_BYTES, Image, Place, points};

/// One copy, described independently of the lowering.
#[derive(Clone, Debug)]
pub struct Case {
    /// The name of its kernel.
    pub name: String,
    /// Instructions that its machine code for `sm_90` must hold.
    pub instructions: Vec<String>,
    pub(super) element: Element,
    pub(super) shape: Vec<u32>,
    pub(super) scope: Scope,
    /// The source and the destination.
    pub(super) places: [Place; 2],
    pub(super) edge: Option<Edge>,
    pub(super) max_unroll: Option<u32>,
    pub(super) forced: Option<Variant>,
}

/// The kernels of all the cases.
pub fn source(cases: &[Case], sm: u32) -> String {
    let kernels: String = cases.iter().map(|case| case.kernel(sm)).collect();
    format!("{}\nnamespace warpfuse {{\n{kernels}}}\n", include_str!("harness.cuh"))
}

/// Runs each case on random data and checks every byte in and around both tiles.
pub fn check_cases<D: Device>(cases: &[Case]) {
    let device = D::build(&source(cases, D::sm()));
    let mut rng = Rng::with_seed(1);
    for case in cases {
        for extents in case.extents_to_try(&mut rng) {
            if let Err(problem) = case.check(&device, &extents, &mut rng) {
                panic!("{problem}, with extents {extents:?}\n{case:?}\n{}", case.lower(D::sm()));
            }
        }
    }
}

impl Case {
    /// Lowers the copy as a function named after the case.
    pub fn lower(&self, sm: u32) -> Lowered {
        let [src, dst] = self.places.each_ref().map(|place| place.tile(self.element, &self.shape));
        let mut copy = TileCopy::new(self.scope, src, dst);
        if let Some(edge) = self.edge {
            copy = copy.with_runtime_extents(edge);
        }
        if let Some(n_steps) = self.max_unroll {
            copy = copy.with_max_unroll(n_steps);
        }
        if let Some(variant) = self.forced {
            copy = copy.force(variant);
        }
        let lowered = copy.lower(&format!("copy_{}", self.name), sm);
        lowered.unwrap_or_else(|error| panic!("{error}\n{self:?}"))
    }

    fn kernel(&self, sm: u32) -> String {
        let (name, element, images) = (&self.name, self.element.cuda_type(), self.images());
        let shared_offsets = self.shared_offsets(&images);
        let [src, dst] = [0, 1].map(|side| {
            let Image { length, origin, .. } = images[side];
            match self.places[side] {
                Place::Global(_) => format!("InGlobal<{element}, {origin}>"),
                Place::Shared(_) => {
                    format!("InShared<{element}, {origin}, {length}, {}>", shared_offsets[side])
                }
                Place::Registers(_) => {
                    format!("InRegisters<{element}, {}>", length / self.scope.n_threads() as usize)
                }
            }
        });
        let n_arguments = self.arguments(&self.shape).len();
        let arguments: String = (0..n_arguments).map(|i| format!(", arguments[{i}]")).collect();
        format!(
            r#"{function}
extern "C" __global__ void __launch_bounds__({n_threads})
{name}({element}* src_image, {element}* dst_image, u32* totals, const i64* arguments) {{
  {src} src(src_image);
  {dst} dst(dst_image);
  before_copy();
  copy_{name}(src.tile, dst.tile, threadIdx.x{arguments});
  after_copy(totals);
  src.save(src_image);
  dst.save(dst_image);
}}
"#,
            function = self.lower(sm).function(),
            n_threads = self.scope.n_threads(),
        )
    }

    fn images(&self) -> [Image; 2] {
        let n_threads = self.scope.n_threads();
        self.places.each_ref().map(|place| place.image(self.element, &self.shape, n_threads))
    }

    /// Where in shared memory each side starts, after the tallies, and where the last one ends.
    fn shared_offsets(&self, images: &[Image; 2]) -> [usize; 3] {
        let [src, dst] = [0, 1].map(|side| match self.places[side] {
            Place::Shared(_) => images[side].length * self.element.n_bytes() as usize,
            _ => 0,
        });
        let middle = (IMAGE_ALIGN_BYTES + src).next_multiple_of(IMAGE_ALIGN_BYTES);
        [IMAGE_ALIGN_BYTES, middle, middle + dst]
    }

    fn arguments(&self, extents: &[u32]) -> Vec<i64> {
        let strides =
            self.places.iter().filter_map(Place::memory).flat_map(|m| m.runtime_strides());
        let extents = extents.iter().filter(|_| self.edge.is_some());
        strides.chain(extents.map(|&extent| extent.into())).collect()
    }

    fn extents_to_try(&self, rng: &mut Rng) -> Vec<Vec<u32>> {
        let mut all = vec![self.shape.clone()];
        if self.edge.is_some() {
            let mut empty = self.shape.clone();
            empty[rng.usize(..self.shape.len())] = 0;
            all.extend([empty, vec![u32::MAX; self.shape.len()]]);
            all.push(self.shape.iter().map(|&length| (length - 1).max(1)).collect());
            all.extend((0..3).map(|_| self.shape.iter().map(|&n| rng.u32(1..=n)).collect()));
        }
        all
    }

    fn check<D: Device>(&self, device: &D, extents: &[u32], rng: &mut Rng) -> Result<(), String> {
        let (size, images) = (self.element.n_bytes() as usize, self.images());
        let [src, dst] = images.each_ref().map(|image| {
            let mut bytes = vec![0; image.length * size];
            rng.fill(&mut bytes);
            bytes
        });

        let (mut expected, mut n_read, mut n_written) = (dst.clone(), 0, 0);
        for (index, point) in points(&self.shape).enumerate() {
            let [from, to] = images.each_ref().map(|image| image.places[index] * size);
            if point.iter().zip(extents).all(|(at, extent)| at < extent) {
                expected[to..][..size].copy_from_slice(&src[from..][..size]);
                n_read += size;
                n_written += size;
            } else if self.edge == Some(Edge::ZeroFill) {
                expected[to..][..size].fill(0);
                n_written += size;
            }
        }

        // The extra argument keeps the buffer from being empty.
        let arguments = bytemuck::cast_slice(&[self.arguments(extents), vec![0]].concat()).to_vec();
        let mut buffers = [src.clone(), dst, vec![0; 8], arguments];
        let shared_bytes = self.shared_offsets(&images)[2] as u32;
        device.run(&self.name, self.scope.n_threads(), shared_bytes, &mut buffers);

        if let Some(at) = buffers[1].iter().zip(&expected).position(|(got, want)| got != want) {
            let element = images[1].places.iter().position(|&place| place == at / size);
            return Err(format!("byte {at} of the destination (element {element:?}) is wrong"));
        }
        if buffers[0] != src {
            return Err("the source changed".into());
        }
        // Everything is in place, so if no more was stored than that, each element landed once.
        let tallies: [u32; 2] = bytemuck::pod_read_unaligned(&buffers[2]);
        let due = [(0, n_read), (1, n_written)]
            .map(|(side, n_bytes)| self.places[side].memory().map_or(0, |_| n_bytes as u32));
        let read_whole = [(images[0].places.len() * size) as u32, due[1]];
        let may_read_whole = matches!(self.places[0], Place::Shared(_));
        if D::TALLIES && tallies != due && !(may_read_whole && tallies == read_whole) {
            return Err(format!("{tallies:?} bytes were loaded and stored, not {due:?}"));
        }
        Ok(())
    }
}
