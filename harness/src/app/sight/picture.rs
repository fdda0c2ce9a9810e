//! A picture of a view, and what can be told from its pixels.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::Result;
use image::{ImageFormat, Rgb, RgbImage, imageops};
use serde::Deserialize;

/// How far a channel may differ, of 255, before a person would call it another colour.
const NOTICEABLE: u8 = 12;
/// Hosts round the corners of a frame, and draw lines along its edges.
const CORNER: u32 = 12;
const EDGE: u32 = 2;

#[derive(Clone, Copy, Default, Deserialize)]
pub(in crate::app) struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Clone)]
pub(in crate::app) struct Picture(RgbImage);

fn differ(left: &Rgb<u8>, right: &Rgb<u8>) -> bool {
    left.0.iter().zip(right.0).any(|(left, right)| left.abs_diff(right) > NOTICEABLE)
}

/// As WCAG defines it.
fn luminance(Rgb(channels): &Rgb<u8>) -> f64 {
    let linear = |channel: u8| match f64::from(channel) / 255.0 {
        dark if dark <= 0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    };
    channels.iter().zip([0.2126, 0.7152, 0.0722]).map(|(channel, weight)| linear(*channel) * weight).sum()
}

impl Picture {
    pub fn read(png: &[u8]) -> Result<Self> {
        Ok(Self(image::load_from_memory_with_format(png, ImageFormat::Png)?.into_rgb8()))
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        let mut png = Cursor::new(Vec::new());
        self.0.write_to(&mut png, ImageFormat::Png)?;
        Ok(png.into_inner())
    }

    pub fn size(&self) -> (u32, u32) {
        self.0.dimensions()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The part of `area` that is within the picture.
    pub(super) fn part(&self, area: Area) -> Self {
        let [left, top, right, bottom] =
            [area.x, area.y, area.x + area.width, area.y + area.height].map(|edge| edge.round() as u32);
        Self(
            imageops::crop_imm(&self.0, left, top, right.saturating_sub(left), bottom.saturating_sub(top))
                .to_image(),
        )
    }

    /// For a screen that has more than one pixel to each CSS pixel.
    pub(super) fn at_width(self, width: u32) -> Self {
        let (own_width, height) = self.size();
        if width == 0 || own_width.abs_diff(width) <= 1 {
            return self;
        }
        Self(imageops::thumbnail(
            &self.0,
            width,
            (u64::from(height) * u64::from(width) / u64::from(own_width)) as u32,
        ))
    }

    /// Whether it is all of one colour, but for its very edges.
    pub(super) fn is_plain(&self) -> bool {
        let (width, height) = self.size();
        let Some(middle) = self.0.get_pixel_checked(width / 2, height / 2) else { return false };
        self.0.enumerate_pixels().all(|(x, y, pixel)| {
            let (from_side, from_end) = (x.min(width - 1 - x), y.min(height - 1 - y));
            from_side.min(from_end) < EDGE || from_side.max(from_end) < CORNER || !differ(pixel, middle)
        })
    }

    /// The contrast between its lightest and its darkest pixel, from 1 to 21.
    pub(super) fn contrast(&self) -> Option<f64> {
        let levels = Vec::from_iter(self.0.pixels().map(luminance));
        let (darkest, lightest) =
            (levels.iter().copied().reduce(f64::min)?, levels.iter().copied().reduce(f64::max)?);
        Some((lightest + 0.05) / (darkest + 0.05))
    }

    /// In CSS.
    pub(super) fn commonest_colour(&self) -> String {
        let mut counts = HashMap::<_, usize>::new();
        self.0.pixels().step_by(97).for_each(|pixel| *counts.entry(pixel.0).or_default() += 1);
        let [red, green, blue] =
            counts.into_iter().max_by_key(|(_, count)| *count).map_or([255; 3], |(it, _)| it);
        format!("rgb({red}, {green}, {blue})")
    }

    fn differs_at(&self, other: &Self, x: u32, y: u32) -> bool {
        let both = self.0.get_pixel_checked(x, y).zip(other.0.get_pixel_checked(x, y));
        both.is_none_or(|(left, right)| differ(left, right))
    }

    fn size_with(&self, other: &Self) -> (u32, u32) {
        (self.0.width().max(other.0.width()), self.0.height().max(other.0.height()))
    }

    /// How many pixels differ, and of how many. A pixel that only one picture has differs.
    pub fn count_differing(&self, other: &Self) -> (usize, usize) {
        let (width, height) = self.size_with(other);
        let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        (places.filter(|&(x, y)| self.differs_at(other, x, y)).count(), width as usize * height as usize)
    }

    /// This picture, faded, with each pixel that differs in red.
    pub fn difference(&self, other: &Self) -> Self {
        let (width, height) = self.size_with(other);
        Self(RgbImage::from_fn(width, height, |x, y| match self.differs_at(other, x, y) {
            true => Rgb([230, 0, 40]),
            false => Rgb(self.0.get_pixel(x, y).0.map(|channel| 191 + channel / 4)),
        }))
    }
}
