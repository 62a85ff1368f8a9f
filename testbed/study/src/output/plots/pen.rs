//! Shapes and text, as SVG. Lengths are in hundredths of the font's size, so whole numbers are fine enough for print.

use std::io;
use std::sync::Once;

use plotters::coord::Shift;
use plotters::element::{DashedPathElement, Drawable, PointCollection};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(super) const EM: i32 = 100;
/// From one line of text to the next.
pub(super) const LINE: i32 = 125;
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

pub(super) type Spot = (i32, i32);

/// The size of a text.
#[derive(Clone, Copy)]
pub(super) enum Size {
    Title = 110,
    Normal = 100,
    Small = 88,
}

impl Size {
    /// The font is built in, so that the layout is the same on every machine.
    fn font(self) -> FontDesc<'static> {
        static REGISTERED: Once = Once::new();
        REGISTERED
            .call_once(|| drop(plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular())));
        // The SVG backend divides by this.
        (FAMILY, 1.24 * f64::from(self as i32)).into_font()
    }

    /// It errs a little on the wide side, which leaves room for a viewer's other font.
    pub(super) fn width(self, text: &str) -> i32 {
        self.font().box_size(text).map_or(0, |(width, _)| width as i32)
    }

    pub(super) fn widest(self, lines: &[String]) -> i32 {
        lines.iter().map(|line| self.width(line)).max().unwrap_or(0)
    }

    /// Breaks a text into lines that fit, between words where it can.
    pub(super) fn wrap(self, text: &str, width: i32) -> Vec<String> {
        let (mut lines, mut line) = (Vec::new(), String::new());
        for letter in text.chars() {
            let last = line.len();
            line.push(letter);
            if last > 0 && letter != ' ' && self.width(&line) > width {
                let gap = line[..last].rfind(' ').or_else(|| line[..last].rfind(['(', '-', '.', '_', '=']));
                let rest = line.split_off(gap.map_or(last, |at| at + 1));
                lines.push(line);
                line = rest;
            }
        }
        lines.push(line);
        lines.iter().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
    }
}

pub(super) struct Pen<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    /// The first failure, which is reported at the end.
    outcome: io::Result<()>,
}

impl Pen<'_> {
    /// A white sheet of some units, `width_mm` wide in print, with what `draw` puts on it.
    pub(super) fn sheet((width, height): Spot, width_mm: f64, draw: impl FnOnce(&mut Pen<'_>)) -> io::Result<String> {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area();
        let mut pen = Pen { area, outcome: Ok(()) };
        pen.rectangle((0, 0), (width, height), WHITE);
        draw(&mut pen);
        pen.finish()?;
        // The backend repeats these on every element. No user's text matches them, since its quotes are escaped.
        let family = format!(" font-family=\"{FAMILY}\"");
        let repeated = [&family, " opacity=\"1\"", " stroke=\"none\" stroke-width=\"1\"", " stroke=\"none\""];
        let svg = repeated.into_iter().fold(svg, |svg, attribute| svg.replace(attribute, ""));
        let height_mm = width_mm * f64::from(height) / f64::from(width);
        let in_print = format!("width=\"{width_mm}mm\" height=\"{height_mm:.2}mm\"{family} stroke-linejoin=\"round\"");
        Ok(svg.replacen(&format!("width=\"{width}\" height=\"{height}\""), &in_print, 1))
    }

    fn finish(self) -> io::Result<()> {
        self.outcome.and(self.area.present().map_err(io::Error::other))
    }

    pub(super) fn line(&mut self, points: impl Into<Vec<Spot>>, colour: impl Color, width: u32) {
        self.draw(PathElement::new(points, colour.stroke_width(width)));
    }

    pub(super) fn dashes(&mut self, points: Vec<Spot>, colour: impl Color, width: u32) {
        self.draw(DashedPathElement::new(points, 55, 35, colour.stroke_width(width)));
    }

    pub(super) fn polygon(&mut self, corners: Vec<Spot>, colour: impl Color) {
        self.draw(Polygon::new(corners, colour.filled()));
    }

    pub(super) fn rectangle(&mut self, from: Spot, to: Spot, colour: impl Color) {
        self.draw(Rectangle::new([from, to], colour.filled()));
    }

    pub(super) fn circle(&mut self, centre: Spot, radius: i32, style: ShapeStyle) {
        self.draw(Circle::new(centre, radius, style));
    }

    /// Lines of text, the first of which has its middle at the height of `at`.
    pub(super) fn text(&mut self, lines: &[String], (x, y): Spot, size: Size, anchor: HPos, colour: RGBColor) {
        let style = size.font().color(&colour).pos(Pos::new(anchor, VPos::Center));
        lines.iter().zip(0..).for_each(|(line, row)| self.write(line, (x, y + row * LINE), &style));
    }

    /// The same, centred, to be read from the bottom up.
    pub(super) fn upright_text(&mut self, lines: &[String], (x, y): Spot, colour: RGBColor) {
        let font = Size::Normal.font().transform(FontTransform::Rotate270);
        let style = font.color(&colour).pos(Pos::new(HPos::Center, VPos::Center));
        lines.iter().zip(0..).for_each(|(line, row)| self.write(line, (x + row * LINE, y), &style));
    }

    fn write(&mut self, text: &str, at: Spot, style: &TextStyle<'_>) {
        // XML has no way to write these.
        let text = text.replace(|it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
        self.draw(Text::new(text, at, style.clone()));
    }
}

impl<'a> Pen<'a> {
    fn draw<E: Drawable<SVGBackend<'a>>>(&mut self, element: E)
    where
        for<'e> &'e E: PointCollection<'e, Spot>,
    {
        if self.outcome.is_ok() {
            self.outcome = self.area.draw(&element).map_err(io::Error::other);
        }
    }
}
