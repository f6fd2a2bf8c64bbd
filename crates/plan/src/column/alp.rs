//! The factors of [`Encoding::Alp`](super::Encoding::Alp): the floats nearest to powers of ten.

/// `10^k` as `f32`.
pub const POWERS_F32: [f32; 11] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];

/// `10^-k` as `f32`.
pub const INVERSES_F32: [f32; 11] =
    [1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10];

/// `10^k` as `f64`.
pub const POWERS_F64: [f64; 24] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23,
];

/// `10^-k` as `f64`.
pub const INVERSES_F64: [f64; 24] = [
    1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14,
    1e-15, 1e-16, 1e-17, 1e-18, 1e-19, 1e-20, 1e-21, 1e-22, 1e-23,
];

/// The bits of four factors of type `ty`, which is `f32` or `f64`. The first two, 10^`e` and
/// 10^-`f`, turn a float into its digits. The last two, 10^`f` and 10^-`e`, turn the digits back.
pub fn encoding_factors(ty: super::Type, e: u8, f: u8) -> [u64; 4] {
    let pair = |up: usize, down: usize| match ty == super::Type::F32 {
        true => [POWERS_F32[up], INVERSES_F32[down]].map(|factor| factor.to_bits().into()),
        false => [POWERS_F64[up], INVERSES_F64[down]].map(f64::to_bits),
    };
    let ([up, down], [back_up, back_down]) = (pair(e.into(), f.into()), pair(f.into(), e.into()));
    [up, down, back_up, back_down]
}
