//! The array codec's test cases, which every back end runs through `array_cases!`.
//!
//! The CPU twin is the reference. A case passes if both launch paths write its bytes, decoding gives
//! its bits, the bound holds in exact arithmetic, and nothing outside the buffers changes.

pub mod buffers;
mod check;
pub mod components;
pub mod damage;
mod data;
pub mod integers;
pub mod lossless;
pub mod markers;
pub mod mutants;
pub mod pointwise;
pub mod policies;
pub mod regions;
pub mod shapes;
pub mod transform;
pub mod values;

use std::ops::Range;

pub use check::{Case, Number, Outcome, is_within};
pub use data::{noise, relief, smooth, varied};
use warpfuse::{Coder, Descriptor, Device, Element, Result, View};
use warpfuse_plan::Layout;

/// A way to launch compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// The single pass.
    OnePass,
    /// Rate, scan and pack.
    TwoPass,
}

/// Something that compresses and decodes, seen through host memory.
pub trait Backend {
    /// The launch paths that it has.
    const PATHS: &[Path];

    /// Compresses into `frame`, or into a copy that has its length and is copied back.
    fn compress<T: Number>(&self, case: &Case<T>, path: Path, frame: &mut [u8]) -> Result<usize>;

    /// Decodes a frame that should be of `descriptor`.
    fn decompress<T: Number>(
        &self,
        descriptor: &Descriptor,
        frame: &[u8],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()>;

    /// Decodes a box of it.
    fn decompress_region<T: Number>(
        &self,
        descriptor: &Descriptor,
        frame: &[u8],
        ranges: &[Range<usize>],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()>;
}

impl Backend for Device {
    const PATHS: &[Path] = &[Path::OnePass];

    fn compress<T: Number>(&self, case: &Case<T>, _: Path, frame: &mut [u8]) -> Result<usize> {
        self.compress_into(view(&case.buffer, &case.layout), &case.shape, &case.options, frame)
    }

    fn decompress<T: Element>(
        &self,
        _: &Descriptor,
        frame: &[u8],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()> {
        self.decompress_into(frame, view(values, layout))
    }

    fn decompress_region<T: Element>(
        &self,
        _: &Descriptor,
        frame: &[u8],
        ranges: &[Range<usize>],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()> {
        self.decompress_region_into(frame, ranges, view(values, layout))
    }
}

/// Every coder but `max`, which has [cases of its own](transform).
fn coders_of_bricks() -> impl Iterator<Item = Coder> {
    Coder::ALL.iter().copied().filter(|&coder| coder != Coder::Max)
}

/// A layout, as the public API spells it.
pub fn view<B: Into<View<B>>>(buffer: B, layout: &Layout) -> View<B> {
    match layout {
        Layout::Dense => buffer.into(),
        Layout::Strided { offset, strides } => View::strided(buffer, *offset, strides),
    }
}

/// Declares a test for each case, on the back end that an expression gives, with an attribute.
#[macro_export]
macro_rules! array_cases {
    ($backend:expr $(, $attribute:meta)?) => {
        $crate::array_cases! { @each [$backend $(, $attribute)?]
            values::rounding_never_breaks_the_bound,
            values::codes_never_overflow,
            values::a_large_offset_with_a_fine_bound_still_compresses,
            values::a_second_generation_decodes_to_the_same_bits,
            values::extreme_bounds_hold,
            values::every_range_of_the_grid_holds_the_bound,
            values::special_values_come_back_bit_for_bit,
            values::masks_come_back_and_leave_the_range_alone,
            values::an_undeclared_fill_costs_no_more_than_a_declared_one,
            values::a_constant_array_is_exact_and_tiny,
            values::nonsense_bounds_are_refused,
            values::a_real_field_keeps_each_bound,
            markers::far_markers_are_exact_and_leave_the_range_alone,
            markers::ordinary_values_are_not_markers,
            markers::extremes_are_exact_and_nothing_lies_outside_them,
            markers::padding_is_not_an_extreme,
            markers::no_valid_value_becomes_a_fill,
            markers::round_trips_under_a_relative_bound_do_not_drift,
            markers::random_mixtures_keep_every_promise,
            pointwise::every_half_keeps_each_fraction,
            pointwise::every_binade_keeps_each_fraction,
            pointwise::the_larger_of_two_bounds_applies,
            pointwise::zeros_and_scale_cost_little,
            pointwise::markers_are_exact_under_a_pointwise_bound,
            integers::every_narrow_integer_keeps_each_bound,
            integers::wide_integers_do_not_wrap,
            integers::integer_markers_and_extremes_are_exact,
            components::points_take_about_the_bytes_of_their_transpose,
            components::every_codec_and_view_takes_components,
            policies::each_block_finds_its_axes,
            policies::exact_weights_count_down_from_their_peak,
            policies::each_coder_round_trips_every_mode,
            policies::every_half_keeps_each_bound,
            policies::integers_are_exact,
            lossless::weights_come_near_their_entropy,
            lossless::blocks_notice_what_their_values_share,
            lossless::every_kind_of_wide_block_round_trips,
            transform::every_kind_of_block_round_trips,
            transform::edges_waste_nothing_on_padding,
            transform::large_offsets_and_tiny_values_keep_the_bound,
            transform::no_value_turns_negative,
            transform::stretches_of_empty_blocks_keep_their_places,
            transform::zeros_that_pad_stay_zero,
            transform::a_mask_does_not_spoil_its_block,
            transform::max_takes_the_smallest,
            regions::a_region_is_that_part_of_the_array,
            shapes::tiny_and_odd_shapes_round_trip,
            shapes::long_thin_and_four_axis_shapes_round_trip,
            shapes::small_blocks_round_trip,
            shapes::strided_views_round_trip,
            shapes::mismatched_views_are_refused,
            buffers::incompressible_data_fits_the_advertised_maximum,
            buffers::a_short_frame_buffer_is_an_error,
            buffers::misaligned_values_round_trip,
            damage::a_frame_cut_at_any_length_is_an_error,
            damage::a_flipped_bit_gives_an_error_or_the_references_values,
        }
    };
    (@each $arguments:tt $($module:ident::$case:ident,)*) => {
        $($crate::array_cases! { @one $arguments $module::$case })*
    };
    (@one [$backend:expr $(, $attribute:meta)*] $module:ident::$case:ident) => {
        #[test]
        $(#[$attribute])*
        fn $case() {
            $crate::array::$module::$case(&$backend);
        }
    };
}
