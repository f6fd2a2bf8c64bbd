//! One array, its options, and the check that every case goes through.

use std::fmt;

use bytemuck::{bytes_of, cast_slice};
use warpfuse::{Bound, Descriptor, Device, Element, FrameInfo, Options, Predictor, bf16, f16};
use warpfuse_plan::Layout;

use super::{Backend, Path};

/// Any element type.
pub trait Number: Element + fmt::Debug {
    /// The nearest value.
    fn from_f64(value: f64) -> Self;

    /// The nearest `f64`.
    fn to_f64(self) -> f64 {
        Self::DTYPE.value_of(self.bits())
    }

    /// Its bits, under zeros.
    fn bits(self) -> u64 {
        let mut bits = [0; 8];
        bits[..size_of::<Self>()].copy_from_slice(bytes_of(&self));
        u64::from_le_bytes(bits)
    }
}

macro_rules! numbers {
    ($($type:ty),* => $nearest:expr) => {$(
        impl Number for $type {
            fn from_f64(value: f64) -> Self {
                $nearest(value)
            }
        }
    )*};
}
numbers!(f32, f64, u8, i8, u16, i16, u32, i32, u64, i64 => |value| value as Self);
numbers!(f16, bf16, warpfuse::Bool => Self::from_f64);
numbers!(warpfuse::F8E4M3, warpfuse::F8E4M3Fnuz, warpfuse::F8E4M3Ieee => Self::from_f64);
numbers!(warpfuse::F8E5M2, warpfuse::F8E5M2Fnuz, warpfuse::F8E4M3B11Fnuz => Self::from_f64);
numbers!(warpfuse::F8E8M0, warpfuse::F8E3M4 => Self::from_f64);

/// An array in a buffer, and how to compress it.
#[derive(Clone)]
pub struct Case<T> {
    /// The memory that holds the array.
    pub buffer: Vec<T>,
    /// Where its values lie. It is decoded into the same layout.
    pub layout: Layout,
    /// Its extents.
    pub shape: Vec<usize>,
    /// How to compress it.
    pub options: Options,
}

/// What a checked case gave.
pub struct Outcome<T> {
    /// The frame.
    pub frame: Vec<u8>,
    /// The decoded values, in row-major order.
    pub decoded: Vec<T>,
}

impl<T: Number> Case<T> {
    /// A row-major array.
    pub fn new(values: &[T], shape: &[usize], bound: Bound) -> Self {
        let (buffer, shape) = (values.to_vec(), shape.to_vec());
        Self { buffer, layout: Layout::Dense, shape, options: Options::new(bound) }
    }

    /// An array of one axis.
    pub fn line(values: &[T], bound: Bound) -> Self {
        Self::new(values, &[values.len()], bound)
    }

    /// The same array with other options.
    #[must_use]
    pub fn with(&self, change: impl FnOnce(Options) -> Options) -> Self {
        Self { options: change(self.options.clone()), ..self.clone() }
    }

    /// The same array, once for each built-in predictor.
    pub fn for_each_predictor(&self) -> impl Iterator<Item = Self> {
        let with = |predictor: &Predictor| self.with(|o| o.with_predictor(predictor.clone()));
        Predictor::BUILT_IN.iter().map(with)
    }

    /// The spec and the shape.
    pub fn descriptor(&self) -> Descriptor {
        self.options.descriptor(T::DTYPE, &self.shape).unwrap()
    }

    /// The CPU twin's frame.
    pub fn reference_frame(&self) -> Vec<u8> {
        self.frame_from(&Device::cpu(), Path::OnePass)
    }

    /// Checks the case with each built-in predictor.
    pub fn check_all(&self, backend: &impl Backend) {
        for case in self.for_each_predictor() {
            case.check(backend);
        }
    }

    /// Checks that `backend` agrees with the CPU twin, and that they keep every promise.
    pub fn check<B: Backend>(&self, backend: &B) -> Outcome<T> {
        let frame = self.reference_frame();
        for &path in B::PATHS {
            let context = format_args!("{self}: the frame of {path:?}");
            assert_same(&self.frame_from(backend, path), &frame, context);
        }
        let decoded = warpfuse::decompress::<T>(&frame).unwrap();
        assert_eq!(decoded.shape, self.shape, "{self}");
        let info = FrameInfo::read(&frame).unwrap();
        self.check_values(&decoded.values, &info);

        let mut buffer =
            vec![bytemuck::pod_read_unaligned(&[0xff; 8][..size_of::<T>()]); self.buffer.len()];
        let mut expected: Vec<T> = buffer.clone();
        self.positions().zip(&decoded.values).for_each(|(at, &value)| expected[at] = value);
        let result = backend.decompress(info.descriptor(), &frame, &mut buffer, &self.layout);
        result.unwrap_or_else(|error| panic!("{self}: {error}"));
        assert_same(cast_slice(&buffer), cast_slice(&expected), format_args!("{self}: the output"));
        Outcome { frame, decoded: decoded.values }
    }

    fn frame_from(&self, backend: &impl Backend, path: Path) -> Vec<u8> {
        let mut frame = vec![0xa5; self.descriptor().max_frame_len()];
        let result = backend.compress(self, path, &mut frame);
        frame.truncate(result.unwrap_or_else(|error| panic!("{self}, {path:?}: {error}")));
        frame
    }

    fn check_values(&self, decoded: &[T], info: &FrameInfo) {
        let fills = Vec::from_iter(self.options.fills().iter().map(|&x| T::from_f64(x).to_f64()));
        let is_fill = |value: T| fills.contains(&value.to_f64());
        let fraction = self.options.bound().pointwise();
        let is_special = |value: T| !value.to_f64().is_finite() || is_fill(value);
        let originals = || self.positions().map(|at| self.buffer[at]);
        let bound = match self.options.bound() {
            Bound::Absolute(bound) | Bound::Pointwise { absolute: bound, .. } => bound,
            Bound::Relative(fraction) => {
                let ordinary = || originals().filter(|&value| !is_special(value)).map(T::to_f64);
                let range =
                    ordinary().fold(f64::MIN, f64::max) - ordinary().fold(f64::MAX, f64::min);
                fraction * range.clamp(0.0, f64::MAX)
            }
            _ => 0.0,
        };
        assert!(info.bound() <= bound, "{self}: the frame's bound is {}", info.bound());
        for (idx, (original, &decoded)) in originals().zip(decoded).enumerate() {
            let holds = if bound == 0.0 && fraction == 0.0 || is_special(original) {
                bytes_of(&original) == bytes_of(&decoded)
            } else if T::DTYPE.is_integer() {
                let [x, y] = [original, decoded].map(|it| T::DTYPE.integer_of(it.bits()));
                (x - y).abs() <= info.bound() as i128 && !is_fill(decoded)
            } else if fraction > 0.0 {
                let [x, y] = [original, decoded].map(T::to_f64);
                let keeps_sign =
                    x.is_sign_negative() == y.is_sign_negative() || y == 0.0 && bound > 0.0;
                let is_near =
                    is_within_fraction(x, y, fraction) || x != 0.0 && is_within(x, y, bound);
                keeps_sign && is_near && !is_fill(decoded)
            } else {
                is_within(original.to_f64(), decoded.to_f64(), info.bound()) && !is_fill(decoded)
            };
            assert!(holds, "{self}: value {idx} is {original:?} but decodes to {decoded:?}");
        }
    }

    /// Where each value lies in the buffer, in row-major order.
    fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.iter().product()).map(|mut rest: usize| {
            let Layout::Strided { offset, strides } = &self.layout else { return rest };
            let mut position = *offset as isize;
            for (extent, stride) in self.shape.iter().zip(strides).rev() {
                position += (rest % extent) as isize * stride;
                rest /= extent;
            }
            position as usize
        })
    }
}

impl<T: Number> fmt::Display for Case<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (descriptor, bound) = (self.descriptor(), self.options.bound());
        write!(f, "{} {:?} {bound:?} {:?}", descriptor.spec(), self.shape, self.layout)
    }
}

/// Whether `|a − b| ≤ bound` in exact arithmetic.
pub fn is_within(a: f64, b: f64, bound: f64) -> bool {
    // Knuth's two-sum: `difference + lost` is exactly `a − b`.
    let difference = a - b;
    let from_b = difference - a;
    let lost = (a - (difference - from_b)) - (b + from_b);
    difference.abs() < bound || (difference.abs() == bound && lost * difference.signum() <= 0.0)
}

/// Whether `|x − y| ≤ fraction × |x|`, in the arithmetic of integers.
fn is_within_fraction(x: f64, y: f64, fraction: f64) -> bool {
    // A magnitude is the first number times 2 to the second, in units of the least `f64`.
    let parts = |value: f64| match (value.abs().to_bits() >> 52, value.to_bits() % (1 << 52)) {
        (0, mantissa) => (u128::from(mantissa), 0),
        (exponent, mantissa) => (u128::from(mantissa + (1 << 52)), exponent as u32 - 1),
    };
    let [(x, x_shift), (y, y_shift), (fraction, shift)] = [x, y, fraction].map(parts);
    let least = x_shift.min(y_shift);
    if x_shift.max(y_shift) > least + 1 {
        return false;
    }
    let (x, y) = (x << (x_shift - least), y << (y_shift - least));
    x.abs_diff(y) <= (x * fraction).unbounded_shr(1074 - shift)
}

fn assert_same(actual: &[u8], expected: &[u8], context: fmt::Arguments) {
    if actual != expected {
        let at = actual.iter().zip(expected).take_while(|(a, b)| a == b).count();
        let near = |bytes: &[u8]| {
            format!("{:02x?} of {}", &bytes[at..bytes.len().min(at + 16)], bytes.len())
        };
        panic!("{context} differs from byte {at}: {}, not {}", near(actual), near(expected));
    }
}
