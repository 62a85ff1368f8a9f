//! What all plots share: font, colours, axes, and a heading with the legend, which lies outside the data.

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(super) type PlotError = DrawingAreaErrorKind<std::io::Error>;
pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
pub(super) const TEXT: u32 = 19;
pub(super) const LINE: i32 = 21;
pub(super) const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub(super) const TRUTH: RGBColor = RGBColor(0xaa, 0xaa, 0xaa);
pub(super) const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);
const MARGIN: i32 = 16;

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0xf0, 0xe4, 0x42),
    RGBColor(0x66, 0x66, 0x66),
];

/// A scheme's colour. Past the palette, its colours come again, paler.
pub(super) fn colour(scheme: usize) -> RGBAColor {
    PALETTE[scheme % PALETTE.len()].mix(1.0 / (1 + scheme / PALETTE.len()) as f64)
}

/// Text is measured with a font that is built in, so that the layout is the same on every machine.
pub(super) fn load_font() {
    let loaded = plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
    debug_assert!(loaded.is_ok());
}

pub(super) fn font(size: u32, anchor: (HPos, VPos)) -> TextStyle<'static> {
    (FAMILY, size).into_font().color(&INK).pos(Pos::new(anchor.0, anchor.1))
}

pub(super) fn text_width(text: &str, size: u32) -> i32 {
    // The SVG backend draws text a little smaller than it is measured, which leaves a safe margin.
    (FAMILY, size).into_font().box_size(text).map_or(0, |(width, _)| width as i32)
}

/// Breaks a name into lines that fit, at spaces where it can.
pub(super) fn wrap(text: &str, size: u32, width: i32) -> Vec<String> {
    let mut lines = vec![String::new()];
    for letter in text.chars() {
        let mut line = lines.pop().unwrap_or_default();
        line.push(letter);
        if text_width(&line, size) > width && line.chars().count() > 1 {
            let last = line.len() - letter.len_utf8();
            let rest = line.split_off(line[..last].rfind([' ', '(', '-']).map_or(last, |at| at + 1));
            lines.push(line);
            line = rest;
        }
        lines.push(line);
    }
    lines.iter().map(|line| line.trim().to_owned()).collect()
}

/// What stands beside a name in the legend.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Block(RGBAColor),
    Stroke(RGBAColor),
    Dashes(RGBAColor),
    Dot(RGBAColor),
    Diamond,
}

pub(super) const DIAMOND: [(i32, i32); 5] = [(0, -6), (6, 0), (0, 6), (-6, 0), (0, -6)];

/// Draws the title and the legend, and gives `body` an area of the given size below them.
pub(super) fn canvas(
    title: &str,
    legend: &[(Key, &str)],
    (width, height): (i32, i32),
    body: impl FnOnce(&Area<'_>) -> Result<(), PlotError>,
) -> Result<String, PlotError> {
    let title = wrap(title, TEXT + 3, width - 2 * MARGIN);
    let (mut x, mut y) = (MARGIN, MARGIN + title.len() as i32 * (LINE + 3) + LINE / 2 + 4);
    let mut entries = Vec::new();
    for (key, name) in legend {
        let lines = wrap(name, TEXT, width - 2 * MARGIN - 30);
        let needs = 30 + lines.iter().map(|line| text_width(line, TEXT)).max().unwrap_or(0);
        if x > MARGIN && x + needs > width - MARGIN {
            (x, y) = (MARGIN, y + LINE + 3);
        }
        let below = (lines.len() as i32 - 1) * LINE;
        entries.push((*key, lines, (x, y)));
        (x, y) = (if below > 0 { width } else { x + needs + MARGIN }, y + below);
    }
    let heading = y + LINE / 2 + 4;

    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, (width as u32, (heading + height) as u32)).into_drawing_area();
    root.fill(&WHITE)?;
    draw_lines(&root, &title, &font(TEXT + 3, (HPos::Left, VPos::Top)), (MARGIN, MARGIN))?;
    for (key, lines, (x, y)) in entries {
        match key {
            Key::Block(colour) => root.draw(&Rectangle::new([(x + 4, y - 8), (x + 20, y + 8)], colour.filled()))?,
            Key::Stroke(colour) => root.draw(&PathElement::new([(x, y), (x + 22, y)], colour.stroke_width(3)))?,
            Key::Dashes(colour) => [x, x + 14]
                .into_iter()
                .try_for_each(|x| root.draw(&PathElement::new([(x, y), (x + 8, y)], colour.stroke_width(3))))?,
            Key::Dot(colour) => root.draw(&Circle::new((x + 14, y), 4, colour.filled()))?,
            Key::Diamond => {
                root.draw(&PathElement::new(DIAMOND.map(|(dx, dy)| (x + 14 + dx, y + dy)), INK.stroke_width(2)))?
            }
        }
        draw_lines(&root, &lines, &font(TEXT, (HPos::Left, VPos::Center)), (x + 28, y))?;
    }
    body(&root.margin(heading, 0, 0, 0))?;
    root.present()?;
    drop(root);
    Ok(svg)
}

pub(super) fn draw_lines(
    area: &Area<'_>,
    lines: &[String],
    style: &TextStyle<'_>,
    (x, y): (i32, i32),
) -> Result<(), PlotError> {
    lines.iter().zip(0..).try_for_each(|(line, row)| area.draw_text(line, style, (x, y + row * LINE)))
}

/// The room that a chart keeps round its data: left, top, right, bottom.
pub(super) const PADDING: [i32; 4] = [104, 10, 24, 66];
/// The part of that room which is left blank outside the axis labels.
const EDGE: i32 = 14;

/// A chart with a light grid and labelled axes. Without `x_ticks`, the caller labels the x axis.
pub(super) fn chart<'a, 'b>(
    area: &'a Area<'b>,
    ranges: [std::ops::Range<f64>; 2],
    labels: [&str; 2],
    x_ticks: usize,
) -> Result<Chart<'a, 'b>, PlotError> {
    chart_with(area, ranges, labels, x_ticks, &tick)
}

/// The same with other texts at the ticks of the x axis.
pub(super) fn chart_with<'a, 'b>(
    area: &'a Area<'b>,
    [x, y]: [std::ops::Range<f64>; 2],
    [x_label, y_label]: [&str; 2],
    x_ticks: usize,
    x_tick: &dyn Fn(&f64) -> String,
) -> Result<Chart<'a, 'b>, PlotError> {
    let [left, top, right, bottom] = PADDING;
    let mut chart = ChartBuilder::on(area)
        .margin_top(top)
        .margin_right(right)
        .margin_left(EDGE)
        .margin_bottom(EDGE)
        .y_label_area_size(left - EDGE)
        .x_label_area_size(bottom - EDGE)
        .build_cartesian_2d(x, y)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(GRID).axis_style(INK).x_labels(x_ticks).y_labels(7);
    mesh.label_style((FAMILY, TEXT - 1).into_font().color(&INK))
        .axis_desc_style((FAMILY, TEXT).into_font().color(&INK));
    mesh.x_label_formatter(x_tick).y_label_formatter(&tick).x_desc(x_label).y_desc(y_label).draw()?;
    Ok(chart)
}

fn tick(value: &f64) -> String {
    // Ticks are sums of decimal steps, so their last digits are noise.
    let rounded = format!("{value:.8e}").parse::<f64>().unwrap_or(*value) + 0.0;
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

/// The least and the greatest of some values, moved apart if an axis could not tell them from each other.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let (low, high) = values
        .filter(|value| value.is_finite())
        .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    match high - low {
        _ if low > high => (0.0, 1.0),
        span if span > 1e-9 * low.abs().max(1.0) => (low, high),
        _ => (low, low + (1e-3 * low.abs()).max(1.0)),
    }
}
