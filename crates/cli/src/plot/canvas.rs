//! An RGB picture that can be drawn on, lettered, and saved as a PNG.

use std::{convert::Infallible, io::Write};

use anyhow::Result;
use embedded_graphics::{
    mono_font::{MonoTextStyle, iso_8859_1::FONT_9X15},
    pixelcolor::Rgb888,
    prelude::*,
    text::{Alignment, Baseline, Text, TextStyleBuilder},
};

pub type Rgb = [u8; 3];

/// The pixels across one letter, and down one line of text.
pub const LETTER_WIDTH: usize = 9;
pub const LINE_HEIGHT: usize = 20;

pub struct Canvas {
    width: usize,
    height: usize,
    pixels: Vec<Rgb>,
}

impl Canvas {
    pub fn white(width: usize, height: usize) -> Self {
        Self { width, height, pixels: vec![[255; 3]; width * height] }
    }

    /// Gives each pixel of a framed box the colour `paint(x, y)`, counted from its top left corner.
    pub fn framed_box(
        &mut self,
        [left, top]: [usize; 2],
        [width, height]: [usize; 2],
        paint: impl Fn(usize, usize) -> Rgb,
    ) {
        for (y, x) in (0..height + 2).flat_map(|y| (0..width + 2).map(move |x| (y, x))) {
            let is_inside = (1..=width).contains(&x) && (1..=height).contains(&y);
            let colour = if is_inside { paint(x - 1, y - 1) } else { [0; 3] };
            self.set(left + x - 1, top + y - 1, colour);
        }
    }

    /// Writes a line of black text whose top is at `y`.
    pub fn text(&mut self, [x, y]: [usize; 2], alignment: Alignment, text: &str) {
        let letters = MonoTextStyle::new(&FONT_9X15, Rgb888::BLACK);
        let placing = TextStyleBuilder::new().alignment(alignment).baseline(Baseline::Top).build();
        let at = Point::new(x as i32, y as i32);
        let Ok(_) = Text::with_text_style(text, at, letters, placing).draw(self);
    }

    pub fn write_png(&self, out: impl Write) -> Result<()> {
        let mut encoder = png::Encoder::new(out, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }

    fn set(&mut self, x: usize, y: usize, colour: Rgb) {
        if x < self.width && y < self.height {
            self.pixels[y * self.width + x] = colour;
        }
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.width as u32, self.height as u32)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(at, colour) in pixels {
            if let (Ok(x), Ok(y)) = (at.x.try_into(), at.y.try_into()) {
                self.set(x, y, [colour.r(), colour.g(), colour.b()]);
            }
        }
        Ok(())
    }
}
