//! Timestamps that are stored as days, seconds and fractions of a second.

use vortex_array::extension::datetime::{TimeUnit, Timestamp};
use vortex_array::{ArrayView, dtype::DType};
use vortex_datetime_parts::{DateTimeParts, DateTimePartsArraySlotsExt};
use warpfuse::column::{Encoding, Type};

use super::{Attempt, Host, Mapper, Stop, cast, plus};

const SECONDS_PER_DAY: u64 = 86_400;

impl Mapper {
    /// There is a mapping if the days fit 16 bits, and the fractions do or are constant.
    pub(super) fn timestamps(&mut self, array: ArrayView<'_, DateTimeParts>) -> Attempt {
        let DType::Extension(extension) = array.dtype() else { return Err(Stop::Unmapped) };
        let ticks = match extension.metadata_opt::<Timestamp>().map(|options| options.unit) {
            Some(TimeUnit::Seconds) => 1,
            Some(TimeUnit::Milliseconds) => 1_000,
            Some(TimeUnit::Microseconds) => 1_000_000,
            Some(TimeUnit::Nanoseconds) => 1_000_000_000,
            Some(TimeUnit::Days) | None => return Err(Stop::Unmapped),
        };
        let seconds = cast(self.numbers(array.seconds())?, Type::I64)?;
        let whole =
            weighted(self.numbers(array.days())?, seconds, [SECONDS_PER_DAY * ticks, ticks])?;
        let fractions = self.numbers(array.subseconds())?;
        match *fractions.encoding() {
            Encoding::Constant { value } => plus(whole, fractions.ty().widen(value)),
            _ => weighted(fractions, whole, [1, 1]),
        }
    }
}

/// As [`Host::weighted`], but `left` may be signed.
fn weighted(left: Host, right: Host, weights: [u64; 2]) -> Attempt {
    let ty = left.ty();
    let bias = u64::from(ty.is_signed()) << (ty.bits() - 1);
    let sum = Host::weighted(cast(plus(left, bias)?, ty.unsigned())?, right, weights)?;
    plus(sum, bias.wrapping_mul(weights[0]).wrapping_neg())
}
