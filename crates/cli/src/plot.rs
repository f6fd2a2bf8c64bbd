//! Draws a slice of an original, its decoded values and their difference, side by side.

mod canvas;
mod slice;

use std::io::Write;

use anyhow::Result;
use colorous::{Gradient, RED_BLUE, VIRIDIS};
use embedded_graphics::text::Alignment::{Center, Left, Right};
use warpfuse::{Accuracy, file::ArrayInfo};

use self::canvas::{Canvas, LETTER_WIDTH, LINE_HEIGHT, Rgb};
pub use self::slice::Slice;
use crate::report::Bounds;

const MARGIN: usize = 16;
/// The space between a box and its labels.
const PADDING: usize = 5;
const BAR_HEIGHT: usize = 12;
/// Room for a colour bar's three labels.
const MIN_BAR_WIDTH: usize = 32 * LETTER_WIDTH;
const PANEL_TOP: usize = MARGIN + 7 * LINE_HEIGHT / 2;
const MISSING: Rgb = [160; 3];

/// Writes the picture of `slice`, which is a part of `array`, as a PNG.
pub fn write(
    slice: &Slice,
    title: &str,
    array: &ArrayInfo,
    accuracy: &Accuracy,
    out: impl Write,
) -> Result<()> {
    let shown =
        |&pixel: &(f64, f64)| if accuracy.is_valid(pixel.0) { pixel } else { (f64::NAN, f64::NAN) };
    let (original, decoded): (Vec<f64>, Vec<f64>) = slice.pixels.iter().map(shown).unzip();
    let errors: Vec<f64> = decoded.iter().zip(&original).map(|(a, b)| a - b).collect();

    let (min, max) = finite_range(&original);
    let values = Scale { gradient: VIRIDIS, min, max, is_reversed: false };
    let (least, greatest) = finite_range(&errors);
    let max = array.absolute_bound().max(greatest).max(-least);
    let differences = Scale { gradient: RED_BLUE, min: -max, max, is_reversed: true };
    let panels = [
        Panel { title: "original", values: &original, scale: &values },
        Panel { title: "decoded", values: &decoded, scale: &values },
        Panel { title: "error (decoded - original)", values: &errors, scale: &differences },
    ];

    let mut subtitle = format!("{}, {}", slice.caption, Bounds::of(array));
    if original.iter().any(|value| !value.is_finite()) {
        subtitle += ", grey: no value";
    }
    let [height, width] = slice.size;
    let gutter = slice.spans[0].end.to_string().len() * LETTER_WIDTH + PADDING;
    let column_width = gutter + width.max(MIN_BAR_WIDTH) + MARGIN;
    let text_width = title.chars().count().max(subtitle.len()) * LETTER_WIDTH + MARGIN;
    let mut canvas = Canvas::white(
        MARGIN + text_width.max(panels.len() * column_width),
        PANEL_TOP + height + 3 * PADDING + 2 * LINE_HEIGHT + BAR_HEIGHT + MARGIN / 2,
    );
    canvas.text([MARGIN, MARGIN], Left, title);
    canvas.text([MARGIN, MARGIN + LINE_HEIGHT], Left, &subtitle);
    for (i, panel) in panels.iter().enumerate() {
        panel.draw(&mut canvas, MARGIN + i * column_width + gutter, slice);
    }
    canvas.write_png(out)
}

struct Panel<'a> {
    title: &'a str,
    values: &'a [f64],
    scale: &'a Scale,
}

impl Panel<'_> {
    /// Draws the title, the values with their first and last indices, and the colour bar.
    fn draw(&self, canvas: &mut Canvas, left: usize, slice: &Slice) {
        let ([height, width], [rows, columns]) = (slice.size, &slice.spans);
        let bottom = PANEL_TOP + height;
        canvas.text([left, PANEL_TOP - LINE_HEIGHT], Left, self.title);
        canvas.framed_box([left, PANEL_TOP], [width, height], |x, y| {
            self.scale.colour(self.values[y * width + x])
        });
        for (at, alignment, index) in [
            ([left - PADDING, PANEL_TOP], Right, rows.start),
            ([left - PADDING, bottom + PADDING - LINE_HEIGHT], Right, rows.end - 1),
            ([left, bottom + PADDING], Left, columns.start),
            ([left + width, bottom + PADDING], Right, columns.end - 1),
        ] {
            canvas.text(at, alignment, &index.to_string());
        }
        self.scale.draw(
            canvas,
            [left, bottom + 2 * PADDING + LINE_HEIGHT],
            width.max(MIN_BAR_WIDTH),
        );
    }
}

/// Maps values to colours.
struct Scale {
    gradient: Gradient,
    is_reversed: bool,
    min: f64,
    max: f64,
}

impl Scale {
    fn colour(&self, value: f64) -> Rgb {
        if !value.is_finite() {
            return MISSING;
        }
        // Each term is halved, so that the differences cannot overflow.
        let along = (value / 2.0 - self.min / 2.0) / (self.max / 2.0 - self.min / 2.0);
        let along = if along.is_nan() { 0.5 } else { along.clamp(0.0, 1.0) };
        self.gradient.eval_continuous(if self.is_reversed { 1.0 - along } else { along }).as_array()
    }

    fn draw(&self, canvas: &mut Canvas, [left, top]: [usize; 2], width: usize) {
        let value_at = |along: f64| self.min * (1.0 - along) + self.max * along;
        canvas.framed_box([left, top], [width, BAR_HEIGHT], |x, _| {
            self.colour(value_at(x as f64 / (width - 1) as f64))
        });
        for (along, alignment) in [(0.0, Left), (0.5, Center), (1.0, Right)] {
            let at = [left + (along * width as f64) as usize, top + BAR_HEIGHT + PADDING];
            canvas.text(at, alignment, &number_text(value_at(along)));
        }
    }
}

fn finite_range(values: &[f64]) -> (f64, f64) {
    let finite = values.iter().filter(|value| value.is_finite()).map(|&value| (value, value));
    finite.reduce(|(min, max), (value, _)| (min.min(value), max.max(value))).unwrap_or_default()
}

/// A number with about four significant digits.
fn number_text(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 0.01..1e7 => format!("{value:.*}", (3.0 - size.log10().floor()) as usize),
        _ => format!("{value:.2e}"),
    }
}
