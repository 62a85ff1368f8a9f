//! Converts a plot's SVG to PNG and PDF. Only the embedded font is used, so the files do not depend on the system's
//! fonts.

use std::io;
use std::sync::{Arc, LazyLock};

use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::fontdb::{Database, Source};
use resvg::usvg::{Options, Tree};

use super::pdf;
use crate::experiment::plots::PlotFormat;

/// A PNG that would be larger gets a lower resolution. Each pixel takes four bytes of memory while it is drawn.
const MAX_PIXELS: f32 = 50e6;
const POINTS_PER_INCH: f32 = 72.0;
const METRES_PER_INCH: f32 = 0.0254;

static FONTS: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_font_source(Source::Binary(Arc::new(dejavu::sans::regular())));
    Arc::new(fonts)
});

/// The content of a plot's file in each format.
pub(in crate::output) fn encode(svg: &str, formats: &[PlotFormat], dpi: u32) -> io::Result<Vec<Vec<u8>>> {
    let options = || Options { dpi: POINTS_PER_INCH, fontdb: Arc::clone(&FONTS), ..Options::default() };
    let is_converted = formats.iter().any(|format| *format != PlotFormat::Svg);
    let tree = is_converted.then(|| Tree::from_str(svg, &options())).transpose().map_err(io::Error::other)?;
    let encode = |format: &PlotFormat| match (format, &tree) {
        (PlotFormat::Png, Some(tree)) => png(tree, dpi),
        (PlotFormat::Pdf, Some(tree)) => pdf::encode(tree, dejavu::sans::regular()),
        _ => Ok(svg.into()),
    };
    formats.iter().map(encode).collect()
}

fn png(tree: &Tree, dpi: u32) -> io::Result<Vec<u8>> {
    let (width, height) = (tree.size().width(), tree.size().height());
    let scale = (dpi as f32 / POINTS_PER_INCH).min((MAX_PIXELS / width / height).sqrt());
    let [across, down] = [width, height].map(|points| ((points * scale).round() as u32).max(1));
    let mut pixmap = Pixmap::new(across, down).ok_or_else(|| io::Error::other("a plot is too large for a PNG"))?;
    pixmap.fill(Color::WHITE);
    resvg::render(tree, Transform::from_scale(scale, scale), &mut pixmap.as_mut());

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, across, down);
    encoder.set_color(png::ColorType::Rgba);
    // The pixel density lets a word processor place the picture at its true size.
    let per_metre = (scale * POINTS_PER_INCH / METRES_PER_INCH).round() as u32;
    encoder.set_pixel_dims(Some(png::PixelDimensions { xppu: per_metre, yppu: per_metre, unit: png::Unit::Meter }));
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixmap.data())?;
    writer.finish()?;
    Ok(file)
}
