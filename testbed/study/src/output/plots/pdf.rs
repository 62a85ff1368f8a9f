//! Writes a parsed plot as a one-page PDF, with selectable text in an embedded subset of the font.
//!
//! This covers only the SVG that `canvas.rs` produces: paths and text in solid colours, with round line joins. A general
//! converter needs a font compiler and image decoders, which take longer to build than the rest of the plotting.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str};
use resvg::tiny_skia::{PathSegment, Point, Transform};
use resvg::usvg::{Group, Node, Paint, Path, Text, Tree};
use subsetter::GlyphRemapper;
use ttf_parser::{Face, GlyphId};
use xxhash_rust::xxh3::xxh3_64;

const CATALOG: Ref = Ref::new(1);
const PAGES: Ref = Ref::new(2);
const PAGE: Ref = Ref::new(3);
const CONTENT: Ref = Ref::new(4);
const FONT: Ref = Ref::new(5);
const CID_FONT: Ref = Ref::new(6);
const FONT_DESCRIPTOR: Ref = Ref::new(7);
const FONT_FILE: Ref = Ref::new(8);
const TO_UNICODE: Ref = Ref::new(9);

const FONT_NAME: Name<'_> = Name(b"F");
/// Says that the codes in a string are glyph ids, not characters.
const IDENTITY: SystemInfo<'_> = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
/// PDF gives font metrics in thousandths of the font size.
const METRIC_UNITS_PER_EM: f32 = 1000.0;
/// A typical stem width for a regular face. PDF requires one, but only a viewer that ignores the font file uses it.
const STEM_WIDTH: f32 = 95.0;

/// The page's drawing commands, and the resources that they refer to.
struct PdfPage<'f> {
    content: Content,
    face: Face<'f>,
    /// Numbers the glyphs in use consecutively, as they are in the embedded subset.
    glyphs: GlyphRemapper,
    /// The text that each glyph stands for, so that a viewer can search and copy it.
    to_unicode: UnicodeCmap,
    /// Each opacity in use. PDF sets an opacity through a named graphics state.
    opacities: Vec<f32>,
}

/// `tree` must be measured in points, and must have been laid out with `font` alone.
pub(super) fn encode(tree: &Tree, font: &[u8]) -> io::Result<Vec<u8>> {
    let (width, height) = (tree.size().width(), tree.size().height());
    let mut page = PdfPage {
        content: Content::new(),
        face: Face::parse(font, 0).map_err(io::Error::other)?,
        glyphs: GlyphRemapper::new(),
        to_unicode: UnicodeCmap::new(Name(b"Custom"), IDENTITY),
        opacities: Vec::new(),
    };
    // The y axis points down in SVG, and up in PDF.
    page.content.transform([1.0, 0.0, 0.0, -1.0, 0.0, height]).set_line_join(LineJoinStyle::RoundJoin);
    page.draw_group(tree.root())?;

    let mut pdf = Pdf::new();
    pdf.catalog(CATALOG).pages(PAGES);
    pdf.pages(PAGES).kids([PAGE]).count(1);
    page.write_page(&mut pdf, Rect::new(0.0, 0.0, width, height));
    page.write_font(&mut pdf, font)?;
    pdf.stream(TO_UNICODE, &page.to_unicode.finish());
    pdf.stream(CONTENT, &deflate(&page.content.finish())?).filter(Filter::FlateDecode);
    Ok(pdf.finish())
}

impl PdfPage<'_> {
    fn draw_group(&mut self, group: &Group) -> io::Result<()> {
        self.content.save_state().transform(matrix(group.transform()));
        // A translucent group holds a single filled shape, so its opacity can apply to the fill directly.
        if group.opacity().get() < 1.0 {
            self.set_opacity(group.opacity().get());
        }
        for node in group.children() {
            match node {
                Node::Group(group) => self.draw_group(group)?,
                Node::Path(path) => self.draw_path(path)?,
                Node::Text(text) => self.draw_text(text)?,
                Node::Image(_) => return Err(unsupported()),
            }
        }
        self.content.restore_state();
        Ok(())
    }

    fn set_opacity(&mut self, opacity: f32) {
        let index = self.opacities.iter().position(|known| *known == opacity).unwrap_or(self.opacities.len());
        if index == self.opacities.len() {
            self.opacities.push(opacity);
        }
        self.content.set_parameters(Name(opacity_name(index).as_bytes()));
    }

    fn draw_path(&mut self, path: &Path) -> io::Result<()> {
        if let Some(fill) = path.fill() {
            self.set_fill(fill.paint())?;
        }
        if let Some(stroke) = path.stroke() {
            let [red, green, blue] = rgb(stroke.paint())?;
            self.content.set_stroke_rgb(red, green, blue).set_line_width(stroke.width().get());
        }
        for segment in path.data().segments() {
            match segment {
                PathSegment::MoveTo(Point { x, y }) => self.content.move_to(x, y),
                PathSegment::LineTo(Point { x, y }) => self.content.line_to(x, y),
                PathSegment::CubicTo(a, b, end) => self.content.cubic_to(a.x, a.y, b.x, b.y, end.x, end.y),
                PathSegment::QuadTo(..) => return Err(unsupported()),
                PathSegment::Close => self.content.close_path(),
            };
        }
        match (path.fill(), path.stroke()) {
            (Some(_), Some(_)) => self.content.fill_nonzero_and_stroke(),
            (Some(_), None) => self.content.fill_nonzero(),
            (None, Some(_)) => self.content.stroke(),
            (None, None) => self.content.end_path(),
        };
        Ok(())
    }

    /// Places each glyph where the SVG's layout has it, which keeps kerning and right-to-left text as in the PNG.
    fn draw_text(&mut self, text: &Text) -> io::Result<()> {
        let em = f32::from(self.face.units_per_em());
        self.content.begin_text().set_font(FONT_NAME, 1.0);
        for span in text.layouted() {
            let Some(fill) = &span.fill else { continue };
            self.set_fill(fill.paint())?;
            for glyph in &span.positioned_glyphs {
                let is_new = self.glyphs.get(glyph.id.0).is_none();
                let id = self.glyphs.remap(glyph.id.0);
                if is_new && !glyph.text.is_empty() {
                    self.to_unicode.pair_with_multiple(id, glyph.text.chars());
                }
                // The outline's transform is for font units, and PDF draws a glyph at a size of one em.
                self.content.set_text_matrix(matrix(glyph.outline_transform().pre_scale(em, em)));
                self.content.show(Str(&id.to_be_bytes()));
            }
        }
        self.content.end_text();
        Ok(())
    }

    fn set_fill(&mut self, paint: &Paint) -> io::Result<()> {
        let [red, green, blue] = rgb(paint)?;
        self.content.set_fill_rgb(red, green, blue);
        Ok(())
    }

    fn write_page(&self, pdf: &mut Pdf, media_box: Rect) {
        let mut page = pdf.page(PAGE);
        page.media_box(media_box).parent(PAGES).contents(CONTENT);
        let mut resources = page.resources();
        resources.fonts().pair(FONT_NAME, FONT);
        let mut states = resources.ext_g_states();
        for (index, opacity) in self.opacities.iter().enumerate() {
            states.insert(Name(opacity_name(index).as_bytes())).dict().pair(Name(b"ca"), *opacity);
        }
    }

    fn write_font(&self, pdf: &mut Pdf, font: &[u8]) -> io::Result<()> {
        let subset = subsetter::subset(font, 0, &self.glyphs).map_err(io::Error::other)?;
        // PDF asks for a prefix of six capitals that tells this subset from others in the same document.
        let hash = xxh3_64(&subset).to_le_bytes();
        let name = String::from_iter(hash[..6].iter().map(|byte| char::from(b'A' + byte % 26))) + "+DejaVuSans";
        let name = Name(name.as_bytes());
        let face = &self.face;
        let scale = METRIC_UNITS_PER_EM / f32::from(face.units_per_em());
        let metric = |units: i16| f32::from(units) * scale;
        let width = |glyph: u16| f32::from(face.glyph_hor_advance(GlyphId(glyph)).unwrap_or(0)) * scale;

        pdf.type0_font(FONT)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(CID_FONT)
            .to_unicode(TO_UNICODE);
        let mut cid_font = pdf.cid_font(CID_FONT);
        cid_font
            .subtype(CidFontType::Type2)
            .base_font(name)
            .system_info(IDENTITY)
            .font_descriptor(FONT_DESCRIPTOR)
            .cid_to_gid_map_predefined(Name(b"Identity"));
        cid_font.widths().consecutive(0, self.glyphs.remapped_gids().map(width));
        cid_font.finish();

        let bounds = face.global_bounding_box();
        pdf.font_descriptor(FONT_DESCRIPTOR)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(metric(bounds.x_min), metric(bounds.y_min), metric(bounds.x_max), metric(bounds.y_max)))
            .italic_angle(0.0)
            .ascent(metric(face.ascender()))
            .descent(metric(face.descender()))
            .cap_height(metric(face.capital_height().unwrap_or(face.ascender())))
            .stem_v(STEM_WIDTH)
            .font_file2(FONT_FILE);
        pdf.stream(FONT_FILE, &deflate(&subset)?)
            .filter(Filter::FlateDecode)
            .pair(Name(b"Length1"), subset.len() as i32);
        Ok(())
    }
}

fn opacity_name(index: usize) -> String {
    format!("G{index}")
}

fn rgb(paint: &Paint) -> io::Result<[f32; 3]> {
    match paint {
        Paint::Color(colour) => Ok([colour.red, colour.green, colour.blue].map(|part| f32::from(part) / 255.0)),
        _ => Err(unsupported()),
    }
}

fn matrix(Transform { sx, ky, kx, sy, tx, ty }: Transform) -> [f32; 6] {
    [sx, ky, kx, sy, tx, ty]
}

fn deflate(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

fn unsupported() -> io::Error {
    io::Error::other("a plot cannot be drawn as a PDF")
}
