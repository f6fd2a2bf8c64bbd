//! How to compress.

use warpfuse_cpu::in_default_float_mode;
use warpfuse_plan::{
    Access, Addressing, Fills, Layout, Tolerance, file::Segment, n_axes_of_points,
};

use super::choice::{self, OnHost, Sample};
use super::sampling;
use crate::{
    Bound, Coder, DType, Descriptor, Element, Meaning, Predictor, Result, StoredType,
    WarpFusionSpec, error::invalid, value_range,
};

/// How to compress. The default is lossless. Unless a predictor is named, a frame's is chosen from
/// the shape, and that of an array in a [file](crate::file) from a sample of the values. With
/// [`Coder::Max`], a sample also decides between that predictor and the transforms.
///
/// NaN, with its payload, and the infinities always come back bit for bit. Files and relative
/// bounds also keep [the extremes and any far markers](Self::with_exact_extremes).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    bound: Bound,
    range: Option<(f64, f64)>,
    fills: Vec<f64>,
    has_exact_extremes: bool,
    is_padded: bool,
    predictor: Option<Predictor>,
    coder: Coder,
    elems_per_lane: Option<usize>,
    n_components: Option<usize>,
    meaning: Option<Meaning>,
}

impl Options {
    /// Keeps every finite value within `bound` of its original, in exact arithmetic.
    pub fn new(bound: Bound) -> Self {
        Self { bound, ..Self::default() }
    }

    /// Replaces the bound.
    #[must_use]
    pub fn with_bound(self, bound: Bound) -> Self {
        Self { bound, ..self }
    }

    /// Makes a relative bound a fraction of `max − min`, whatever the values are. So the parts of
    /// one field can share a bound. Values outside it keep the bound too. Other kinds of bound
    /// ignore it.
    #[must_use]
    pub fn with_range(self, min: f64, max: f64) -> Self {
        Self { range: Some((min, max)), ..self }
    }

    /// Declares a value that marks missing data, which is rounded to the array's type. It comes
    /// back bit for bit and does not count toward a relative bound's range, and no other value
    /// decodes to it. Each call adds one, up to 8.
    #[must_use]
    pub fn with_fill(mut self, fill: f64) -> Self {
        self.fills.push(fill);
        self
    }

    /// Keeps the least and the greatest valid value exactly, and lets no other decode outside them.
    /// Markers of missing data that lie far outside, such as −9999, come back exactly too, without
    /// being declared.
    ///
    /// That costs a pass over the values. Files and relative bounds always do it, so this is for a
    /// frame with an absolute bound.
    #[must_use]
    pub fn with_exact_extremes(self) -> Self {
        Self { has_exact_extremes: true, ..self }
    }

    /// Says that zeros pad the array, as they do the last chunks of a chunked store. They come back
    /// exactly, and do not count as its least or greatest value, so positive values stay positive.
    #[must_use]
    pub fn with_zero_padding(self) -> Self {
        Self { is_padded: true, ..self }
    }

    /// Uses this predictor whatever the shape.
    #[must_use]
    pub fn with_predictor(self, predictor: Predictor) -> Self {
        Self { predictor: Some(predictor), ..self }
    }

    /// Uses this coder.
    #[must_use]
    pub fn with_coder(self, coder: Coder) -> Self {
        Self { coder, ..self }
    }

    /// Sets the block size, as [`WarpFusionSpec::with_elems_per_lane`] does. Below 32, the default
    /// predictor is [`Predictor::Adaptive1D`].
    #[must_use]
    pub fn with_elems_per_lane(self, elems_per_lane: usize) -> Self {
        Self { elems_per_lane: Some(elems_per_lane), ..self }
    }

    /// Says that the last axes hold `n_components` values for each point, such as its coordinates,
    /// which are then predicted apart. With 1, they are axes like any other.
    ///
    /// By default, a frame has [the components that its shape
    /// suggests](Descriptor::auto_components), and an array in a file has them unless a sample is
    /// smaller without.
    #[must_use]
    pub fn with_components(self, n_components: usize) -> Self {
        Self { n_components: Some(n_components), ..self }
    }

    /// The same coder, predictor and blocks, for an array that must come back bit for bit.
    #[must_use]
    pub fn lossless(&self) -> Self {
        let Self { predictor, coder, elems_per_lane, n_components, .. } = self.clone();
        Self { predictor, coder, elems_per_lane, n_components, ..Self::default() }
    }

    /// The same options without the fills that `dtype` cannot hold, for when arrays of several
    /// types share one set of options.
    pub(crate) fn with_fills_of(&self, dtype: DType) -> Self {
        let is_held = |&fill: &f64| in_default_float_mode(|| Fills::accept(dtype, fill));
        Self { fills: self.fills.iter().copied().filter(is_held).collect(), ..self.clone() }
    }

    /// The bound.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// The predictor, if one was named.
    pub fn predictor(&self) -> Option<&Predictor> {
        self.predictor.as_ref()
    }

    /// The coder.
    pub fn coder(&self) -> Coder {
        self.coder
    }

    /// The least and greatest values, if they were supplied.
    pub fn range(&self) -> Option<(f64, f64)> {
        self.range
    }

    /// The fill values, as they were declared.
    pub fn fills(&self) -> &[f64] {
        &self.fills
    }

    /// Whether [`with_exact_extremes`](Self::with_exact_extremes) was called.
    pub fn has_exact_extremes(&self) -> bool {
        self.has_exact_extremes
    }

    /// Whether [`with_zero_padding`](Self::with_zero_padding) was called.
    pub fn has_zero_padding(&self) -> bool {
        self.is_padded
    }

    /// What these options choose for an array, and so the most that its frame can take. If
    /// [`Coder::Max`] has yet to choose, this is the descriptor of `tight`, whose worst case is
    /// largest.
    ///
    /// # Errors
    /// If the bound is out of range or does not suit the type, or has a range that is reversed or
    /// not finite; if a fill overflows the type, or there are more than 8; if the block size does
    /// not suit the predictor, or the components the shape; or if the shape is too large.
    pub fn descriptor(&self, ty: impl Into<StoredType>, shape: &[usize]) -> Result<Descriptor> {
        let ty = ty.into();
        Ok(self.for_frame(&ty)?.resolve(ty.dtype(), &ty.coded_shape(shape))?.0)
    }

    /// The most bytes that an array's frame can take under these options, whatever their bound
    /// becomes.
    ///
    /// # Errors
    /// As for [`descriptor`](Self::descriptor).
    pub fn max_frame_len(&self, ty: &StoredType, shape: &[usize]) -> Result<usize> {
        // A bound changes the blocks, and so the index.
        let pointwise = Bound::Pointwise { fraction: 0.5, absolute: 0.0 };
        let bounds = [Bound::Lossless, Bound::Absolute(1.0), pointwise];
        let bounds = bounds.into_iter().filter(|&it| ty.takes(it));
        let lens = bounds
            .map(|it| Ok(self.lossless().with_bound(it).descriptor(ty, shape)?.max_frame_len()));
        Ok(lens.collect::<Result<Vec<_>>>()?.into_iter().max().unwrap_or(0))
    }

    /// The same options, for a frame that says it holds `ty`.
    pub(crate) fn for_frame(&self, ty: &StoredType) -> Result<Self> {
        if !ty.is_number() && !ty.takes(self.bound) {
            return Err(invalid(format!(
                "{ty} values are always kept exactly, and take no error bound"
            )));
        }
        Ok(Self { meaning: ty.meaning(), ..self.clone() })
    }

    /// The adaptive predictor whose block shape suits a row-major array best, a transform if
    /// [`Coder::Max`] finds one smaller, or the predictor that these options already fix. A
    /// [file](crate::file) chooses in the same way, but weighs the transforms for each segment.
    ///
    /// It compresses a sample on the CPU, and always gives the same answer for the same arguments.
    /// A relative bound with no [range](Self::with_range) also costs a pass over the values.
    ///
    /// ```
    /// use warpfuse::{Bound, Options, Predictor};
    ///
    /// // Eight signals that have nothing in common.
    /// let signal = |k: u16| (0..4096).map(move |t| (t as f32 / f32::from(20 + 7 * k)).sin());
    /// let values: Vec<f32> = (0..8).flat_map(signal).collect();
    ///
    /// let options = Options::new(Bound::Absolute(1e-4));
    /// let predictor = options.best_predictor(&values, &[8, 4096])?;
    /// assert_eq!(predictor, Predictor::Adaptive1D);
    /// let frame = warpfuse::compress(&values, &[8, 4096], &options.with_predictor(predictor))?;
    /// # Ok::<(), warpfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shape does not match the values, or the options are invalid.
    pub fn best_predictor<T: Element>(&self, values: &[T], shape: &[usize]) -> Result<Predictor> {
        let (descriptor, tolerance) = self.resolve(T::DTYPE, shape)?;
        Addressing::new(&descriptor, &Layout::Dense, values.len(), Access::Read)?;
        let is_relative = matches!(tolerance.bound(), Bound::Relative(_));
        let range = is_relative.then(|| value_range(values, self.fills.clone())).transpose()?;
        let options = self.clone().with_exact_extremes().absolute(range.flatten());
        let options = options.with_components(descriptor.spec().n_components());
        let adaptive = options.sampled::<T>(shape, |patch, copy| {
            for (first, run) in patch.runs() {
                copy[run.clone()].copy_from_slice(&values[first..][..run.len()]);
            }
            Ok(())
        })?;
        let plain = adaptive.resolve(T::DTYPE, shape)?;
        let (chosen, _) = options.choose(plain, &mut OnHost(values, &Layout::Dense))?;
        Ok(self.predictor_for(&chosen))
    }

    /// The predictor to name so that these options give `chosen`. A predictor that is named already
    /// is returned as it is. `chosen` may have replaced a named transform by another predictor and
    /// `tight`, and naming that predictor would not bring that coder with it.
    pub(crate) fn predictor_for(&self, chosen: &Descriptor) -> Predictor {
        self.predictor.as_ref().unwrap_or(chosen.spec().predictor()).clone()
    }

    /// The same options with a predictor and components filled in, which a sample of the values
    /// chooses. `source(patch, values)` gives the values of a box. The bound must not be relative.
    /// Transforms are weighed later, by [`choose`](Self::choose).
    pub(crate) fn sampled<T: Element>(
        &self,
        shape: &[usize],
        source: impl FnMut(Segment, &mut [T]) -> Result<()>,
    ) -> Result<Self> {
        let (descriptor, _) = self.resolve(T::DTYPE, shape)?;
        let fixed = self.clone().with_components(descriptor.spec().n_components());
        let (predictor, n_components) = match (&self.predictor, self.elems_per_lane) {
            (None, None | Some(32)) => in_default_float_mode(|| {
                sampling::best_blocks(&descriptor, &fixed, self.n_components.is_none(), source)
            })?,
            _ => (self.predictor_for(&descriptor), descriptor.spec().n_components()),
        };
        Ok(fixed.with_predictor(predictor).with_components(n_components))
    }

    /// The descriptor and the tolerance to write a frame with: those from
    /// [`resolve`](Self::resolve), unless `sample` shows that one of the [`rivals`](Self::rivals)
    /// is smaller.
    pub(crate) fn choose(
        &self,
        (descriptor, tolerance): (Descriptor, Tolerance),
        sample: &mut dyn Sample,
    ) -> Result<(Descriptor, Tolerance)> {
        let rivals = self.rivals(&descriptor, &tolerance);
        in_default_float_mode(|| choice::smallest(descriptor, rivals, tolerance, sample))
    }

    /// The transforms that may replace what `resolve` gave, by rising number of axes.
    pub(crate) fn rivals(&self, descriptor: &Descriptor, tolerance: &Tolerance) -> Vec<Descriptor> {
        let is_open = self.predictor.is_none() && descriptor.spec().elems_per_lane() == 32;
        let is_uniform = tolerance.bound() != Bound::Lossless && self.bound.pointwise() == 0.0;
        let may_choose = self.coder == Coder::Max
            && is_open
            && is_uniform
            && descriptor.spec().dtype().is_float();
        if may_choose { choice::rivals(descriptor) } else { Vec::new() }
    }

    /// The same options with a relative bound made absolute. It uses the range that the caller
    /// supplied, or else the one that was `found` in the values.
    pub(crate) fn absolute(self, found: Option<(f64, f64)>) -> Self {
        let Bound::Relative(_) = self.bound else { return self };
        let bound = in_default_float_mode(|| self.bound.resolve(self.range.or(found)));
        self.with_bound(Bound::Absolute(bound))
    }

    /// Checks the bound, the range and the fills for `dtype`. If a range was supplied, a relative
    /// bound comes back as an absolute one.
    pub(crate) fn tolerance(&self, dtype: DType) -> Result<Tolerance> {
        if let Some((min, max)) = self.range
            && !(min.is_finite() && max.is_finite() && min <= max)
        {
            let message = format!("the range is {min} to {max}, but must be finite and rising");
            return Err(invalid(message));
        }
        in_default_float_mode(|| {
            let mut tolerance = Tolerance::new(dtype, self.bound, &self.fills)?;
            if self.has_exact_extremes {
                tolerance = tolerance.with_exact_extremes();
            }
            if self.is_padded {
                tolerance = tolerance.with_padding();
            }
            Ok(if self.range.is_some() { tolerance.with_range(self.range) } else { tolerance })
        })
    }

    /// The descriptor and the tolerance that follow from the type and the shape, without looking at
    /// the values.
    pub(crate) fn resolve(&self, dtype: DType, shape: &[usize]) -> Result<(Descriptor, Tolerance)> {
        let (elems_per_lane, tolerance) =
            (self.elems_per_lane.unwrap_or(32), self.tolerance(dtype)?);
        let (bound, meaning) = (tolerance.bound(), self.meaning);
        let n_components = self.n_components.unwrap_or_else(|| self.suggested_components(shape));
        let predictor = match &self.predictor {
            Some(predictor) => predictor.clone(),
            None if elems_per_lane != 32 => Predictor::Adaptive1D,
            None => {
                let auto =
                    Descriptor::auto_with(dtype, shape, n_components, bound == Bound::Lossless)?;
                auto.spec().predictor().clone()
            }
        };
        let spec = WarpFusionSpec::new(dtype, predictor)
            .with_coder(self.coder)
            .with_elems_per_lane(elems_per_lane)?
            .with_components(n_components)?;
        // The tolerance turns a pointwise bound that is finer than the type into an absolute one.
        // Zeros and signs must still be kept then, which a transform does not promise.
        let spec = if self.bound.pointwise() > 0.0 { spec.without_transform() } else { spec };
        Ok((Descriptor::new(spec.under(bound), shape)?.with_meaning(meaning)?, tolerance))
    }

    /// The components that the shape suggests. It is 1 if the named predictor is neither adaptive
    /// nor a transform, or if its blocks have more axes than the components would leave.
    fn suggested_components(&self, shape: &[usize]) -> usize {
        let n_components = Descriptor::auto_components(shape);
        let suits = |predictor: &Predictor| {
            (predictor.is_adaptive() || predictor.is_transform())
                && predictor.block_shape().rank() <= n_axes_of_points(shape, n_components)
        };
        if self.predictor.as_ref().is_none_or(suits) { n_components } else { 1 }
    }
}
