//! Draws shapes and text as SVG. Lengths are in hundredths of the font size, so integer coordinates are fine enough for
//! print.

use std::io;
use std::sync::Once;

use plotters::coord::Shift;
use plotters::element::{DashedPathElement, Drawable, PointCollection};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// The distance from one line of text to the next.
pub(super) const LINE_HEIGHT: i32 = 125;
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

pub(super) type PagePoint = (i32, i32);

/// The size of a text.
#[derive(Clone, Copy)]
pub(super) enum FontSize {
    Title = 110,
    Normal = 100,
    Small = 88,
}

impl FontSize {
    /// The font is embedded, so that the layout is the same on every machine.
    fn font(self) -> FontDesc<'static> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            // This fails only for invalid font data, and the embedded font is valid.
            let _ = plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
        });
        // plotters' SVG backend divides the font size by 1.24.
        (FAMILY, 1.24 * f64::from(self as i32)).into_font()
    }

    /// The width of a text. It errs a little on the wide side, which leaves room for a viewer that substitutes another
    /// font.
    pub(super) fn width(self, text: &str) -> i32 {
        self.font().box_size(text).map_or(0, |(width, _)| width as i32)
    }

    pub(super) fn widest(self, lines: &[String]) -> i32 {
        lines.iter().map(|line| self.width(line)).max().unwrap_or(0)
    }

    /// Breaks a text into lines that fit `width`, between words where possible.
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

pub(super) struct SvgCanvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    /// The first failure, which is reported at the end.
    outcome: io::Result<()>,
}

impl SvgCanvas<'_> {
    /// Returns the SVG of what `draw` puts on a white page. The page's size is in drawing units, and it prints
    /// `width_mm` wide.
    pub(super) fn render(
        (width, height): PagePoint,
        width_mm: f64,
        draw: impl FnOnce(&mut SvgCanvas<'_>),
    ) -> io::Result<String> {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area();
        let mut canvas = SvgCanvas { area, outcome: Ok(()) };
        canvas.rectangle((0, 0), (width, height), WHITE);
        draw(&mut canvas);
        canvas.finish()?;
        // The backend repeats these attributes on every element. A user's text cannot match them, since its quotes are
        // escaped.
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

    pub(super) fn line(&mut self, points: impl Into<Vec<PagePoint>>, colour: impl Color, width: u32) {
        self.draw(PathElement::new(points, colour.stroke_width(width)));
    }

    pub(super) fn dashes(&mut self, points: Vec<PagePoint>, colour: impl Color, width: u32) {
        self.draw(DashedPathElement::new(points, 55, 35, colour.stroke_width(width)));
    }

    pub(super) fn polygon(&mut self, corners: Vec<PagePoint>, colour: impl Color) {
        self.draw(Polygon::new(corners, colour.filled()));
    }

    pub(super) fn rectangle(&mut self, from: PagePoint, to: PagePoint, colour: impl Color) {
        self.draw(Rectangle::new([from, to], colour.filled()));
    }

    pub(super) fn circle(&mut self, centre: PagePoint, radius: i32, style: ShapeStyle) {
        self.draw(Circle::new(centre, radius, style));
    }

    /// Draws lines of text. The vertical middle of the first line is at `y`.
    pub(super) fn text(&mut self, lines: &[String], (x, y): PagePoint, size: FontSize, anchor: HPos, colour: RGBColor) {
        let style = size.font().color(&colour).pos(Pos::new(anchor, VPos::Center));
        for (line, row) in lines.iter().zip(0..) {
            self.write(line, (x, y + row * LINE_HEIGHT), &style);
        }
    }

    /// Draws centred lines of text, rotated to read from the bottom up.
    pub(super) fn rotated_text(&mut self, lines: &[String], (x, y): PagePoint, colour: RGBColor) {
        let font = FontSize::Normal.font().transform(FontTransform::Rotate270);
        let style = font.color(&colour).pos(Pos::new(HPos::Center, VPos::Center));
        for (line, row) in lines.iter().zip(0..) {
            self.write(line, (x + row * LINE_HEIGHT, y), &style);
        }
    }

    fn write(&mut self, text: &str, at: PagePoint, style: &TextStyle<'_>) {
        // XML cannot represent these characters, even as escapes.
        let text = text.replace(|it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
        self.draw(Text::new(text, at, style.clone()));
    }
}

impl<'a> SvgCanvas<'a> {
    fn draw<E: Drawable<SVGBackend<'a>>>(&mut self, element: E)
    where
        for<'e> &'e E: PointCollection<'e, PagePoint>,
    {
        if self.outcome.is_ok() {
            self.outcome = self.area.draw(&element).map_err(io::Error::other);
        }
    }
}
