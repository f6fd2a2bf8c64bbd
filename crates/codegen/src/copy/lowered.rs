//! The choice among the variants, and its result.

use std::{cmp::Reverse, fmt};

use super::check::{Checked, SRC};
use super::partition::{Method, Partition};
use super::{CopyError, Decline, Space, Variant, emit};

/// A copy written as a CUDA device function.
///
/// The function is `name(src, dst, thread, strides..., extents...)`. A tile in memory is a pointer,
/// and one in registers is a reference to the thread's array. `thread` is the caller's index in
/// the scope. Then come the run-time strides as `i64`, the source's first, and any run-time extents
/// as `u32`, each slowest axis first. An extent may exceed the tile's.
///
/// The tiles must not overlap. The function holds no barrier, so synchronise the scope before one
/// thread uses memory that another has copied.
///
/// It displays as a report: each variant's verdict, the partition and the CUDA.
#[derive(Clone, Debug)]
pub struct Lowered {
    variant: Variant,
    /// What each variant made of the copy, in the order of trial.
    verdicts: Vec<(Variant, String)>,
    partition: [u32; 3],
    access: String,
    function: String,
}

impl Lowered {
    pub(super) fn new(
        name: &str,
        copy: &Checked,
        forced: Option<Variant>,
    ) -> Result<Self, CopyError> {
        let mut answers: Vec<_> = Variant::ALL.iter().map(|&v| (v, v.partition(copy))).collect();
        answers.sort_by_key(|(variant, _)| Reverse(variant.priority()));
        let (variant, partition) = choose(&answers, forced)?;
        let verdicts = answers.iter().map(|&(other, ref answer)| match *answer {
            Ok(_) if other == variant => (other, "chosen".into()),
            Ok(_) => (other, "accepts, but was passed over".into()),
            Err(reason) => (other, format!("declines: {reason}")),
        });
        let lowered = Self {
            variant,
            verdicts: verdicts.collect(),
            partition: partition.shape(),
            access: describe_access(copy, partition),
            function: emit::function(name, copy, variant, partition),
        };
        if let Some(warning) = lowered.warning() {
            tracing::warn!(function = name, "{warning}");
        }
        Ok(lowered)
    }

    /// The variant that lowered the copy.
    pub fn variant(&self) -> Variant {
        self.variant
    }

    /// `[outer, threads, vec]`: the steps, the threads that take them and the elements that one
    /// thread moves in one step.
    pub fn partition(&self) -> [u32; 3] {
        self.partition
    }

    /// Says that the copy is slow, if it is. Lowering also logs this through `tracing`.
    pub fn warning(&self) -> Option<&str> {
        (self.variant == Variant::Fallback)
            .then_some("this copy uses the fallback, which moves one element at a time")
    }

    /// The function alone. It belongs in `namespace warpfuse`, after `#include "copy.cuh"`.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The function with its `#include` and namespace, to compile with warpfuse's kernel headers.
    pub fn source(&self) -> String {
        format!(
            "#include \"copy.cuh\"\n\nnamespace warpfuse {{\n\n{}\n}}  // namespace warpfuse\n",
            self.function
        )
    }
}

fn choose(
    answers: &[(Variant, Result<Partition, Decline>)],
    forced: Option<Variant>,
) -> Result<(Variant, &Partition), CopyError> {
    let mut reasons = Vec::new();
    for &(variant, ref answer) in answers {
        match *answer {
            _ if forced.is_some_and(|forced| forced != variant) => {}
            Ok(ref partition) => return Ok((variant, partition)),
            Err(reason) if forced.is_some() => {
                return Err(CopyError::ForcedVariantDeclined { variant, reason });
            }
            Err(reason) => reasons.push((variant, reason)),
        }
    }
    Err(CopyError::NoVariant(reasons))
}

fn describe_access(copy: &Checked, partition: &Partition) -> String {
    let Method::Matrices { transposed } = partition.method else {
        return format!("{}-byte accesses", partition.width() * copy.element.n_bytes());
    };
    let instruction = if copy.spaces()[SRC] == Space::Shared { "ldmatrix" } else { "stmatrix" };
    format!("{instruction}.x{}{}", partition.width() / 2, if transposed { ".trans" } else { "" })
}

impl fmt::Display for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (variant, verdict) in &self.verdicts {
            writeln!(f, "{variant:<10}  priority {:<2}  {verdict}", variant.priority())?;
        }
        writeln!(f, "\n[outer, threads, vec] = {:?}, with {}", self.partition, self.access)?;
        if let Some(warning) = self.warning() {
            writeln!(f, "warning: {warning}")?;
        }
        write!(f, "\n{}", self.function)
    }
}
