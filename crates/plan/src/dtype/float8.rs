//! What the bits of the 8-bit floats mean.

/// An 8-bit float that has a sign bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float8 {
    /// The bits of the exponent. The mantissa has the rest.
    pub exponent_bits: u32,
    bias: i32,
    specials: Specials,
}

/// Which bit patterns are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Specials {
    /// The greatest exponent holds the infinities and NaN, as in IEEE 754.
    Ieee,
    /// Only the greatest magnitude is NaN. Such types are called `fn`.
    Greatest,
    /// NaN takes the place of −0. Such types are called `fnuz`.
    NegativeZero,
}

impl Float8 {
    pub(super) const fn new(exponent_bits: u32, bias: i32, specials: Specials) -> Self {
        Self { exponent_bits, bias, specials }
    }

    pub(super) fn value_of(self, bits: u8) -> f64 {
        let n_mantissa = 7 - self.exponent_bits;
        let (exponent, mantissa) = ((bits & 0x7f) >> n_mantissa, bits % (1 << n_mantissa));
        let is_top = exponent == 0x7f >> n_mantissa;
        let magnitude = match self.specials {
            Specials::Ieee if is_top && mantissa == 0 => f64::INFINITY,
            Specials::Ieee if is_top => f64::NAN,
            Specials::Greatest if bits & 0x7f == 0x7f => f64::NAN,
            Specials::NegativeZero if bits == 0x80 => f64::NAN,
            Specials::Ieee | Specials::Greatest | Specials::NegativeZero => {
                let steps = mantissa | u8::from(exponent != 0) << n_mantissa;
                let scale = i32::from(exponent.max(1)) - self.bias - n_mantissa as i32;
                f64::from(steps) * power_of_two(scale)
            }
        };
        if bits & 0x80 != 0 { -magnitude } else { magnitude }
    }

    /// The bits of the finite value that is nearest to a number, or those of a NaN.
    pub(super) fn nearest(self, value: f64) -> u8 {
        let (greatest, nan) = match self.specials {
            Specials::Ieee => (0x7f - (0x80 >> self.exponent_bits), 0x7f),
            Specials::Greatest => (0x7e, 0x7f),
            Specials::NegativeZero => (0x7f, 0x80),
        };
        if value.is_nan() {
            return nan;
        }
        let magnitude = nearest_of(greatest, value.abs(), |bits| self.value_of(bits));
        let signed = magnitude | u8::from(value.is_sign_negative()) << 7;
        if signed == nan { 0 } else { signed }
    }
}

/// The value of an `f8_e8m0`, which is only an exponent.
pub(super) fn scale_of(bits: u8) -> f64 {
    if bits == u8::MAX { f64::NAN } else { power_of_two(i32::from(bits) - 127) }
}

pub(super) fn nearest_scale(value: f64) -> u8 {
    if value.is_nan() { u8::MAX } else { nearest_of(u8::MAX - 1, value, scale_of) }
}

/// Searches the bit patterns up to `greatest`, whose values rise. A tie goes to the even one.
fn nearest_of(greatest: u8, value: f64, value_of: impl Fn(u8) -> f64) -> u8 {
    let (mut low, mut high) = (0, greatest);
    while low < high {
        let bits = low.midpoint(high);
        let halfway = value_of(bits).midpoint(value_of(bits + 1));
        if value < halfway || (value == halfway && bits % 2 == 0) {
            high = bits;
        } else {
            low = bits + 1;
        }
    }
    low
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
