//! Draws figures in the notation of the workspace model.

mod layout;

use html_escape::encode_text;

use super::figure::{Figure, Glyph, Symbol};
use crate::Plan;
use layout::{Frame, Layout, MARGIN, clip};

const INK: &str = "#222";
const CHANNEL: &str = "#0072b2";

impl Plan {
    /// Both architectures, one above the other.
    pub fn to_svg(&self) -> String {
        let (mut body, mut width, mut top) = (Vec::new(), 0, 0);
        for figure in Figure::both(self) {
            let layout = Layout::of(&figure, top + 2 * MARGIN);
            body.push(text(MARGIN, top + MARGIN + 6, "font-size=\"16\" font-weight=\"bold\"", figure.title));
            draw(&figure, &layout, &mut body);
            (width, top) = (width.max(layout.right + MARGIN), layout.bottom + MARGIN / 2);
        }
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" viewBox=\"0 0 {width} {top}\" \
             font-family=\"DejaVu Sans, Verdana, sans-serif\" font-size=\"12\" fill=\"{INK}\">\n\
             <title>{}</title>\n\
             <defs><marker id=\"call\" viewBox=\"0 0 10 10\" refX=\"10\" refY=\"5\" markerWidth=\"9\" markerHeight=\"9\" \
             orient=\"auto\"><path d=\"M0 1L10 5L0 9z\"/></marker></defs>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}\n</svg>\n",
            encode_text(&self.architecture.name),
            body.join("\n"),
        )
    }
}

fn draw(figure: &Figure, layout: &Layout, body: &mut Vec<String>) {
    let border = if figure.dashed { "fill=\"none\" stroke-dasharray=\"7 5\"" } else { "fill=\"#f5f5f5\"" };
    for (group, frame) in figure.groups.iter().zip(&layout.groups) {
        body.push(rectangle(*frame, &format!("stroke=\"#666\" {border}")));
        body.push(text(frame.x + 10, frame.y + 19, "font-weight=\"bold\"", &clip(&group.label)));
    }
    for route in &layout.channels {
        let stroke = |look: &str| format!("<path d=\"{}\" fill=\"none\" {look}/>", route.path);
        if figure.dashed {
            body.push(stroke(&format!("stroke=\"{CHANNEL}\" stroke-width=\"5\"")));
            body.push(stroke("stroke=\"#fff\" stroke-width=\"2\""));
        } else {
            body.push(stroke(&format!("stroke=\"{CHANNEL}\" stroke-width=\"2\" stroke-dasharray=\"5 3\"")));
        }
    }
    // A later channel may pass behind a label on its way down.
    for (channel, route) in figure.channels.iter().zip(&layout.channels) {
        let look = format!(
            "fill=\"{CHANNEL}\" stroke=\"#fff\" stroke-width=\"7\" stroke-linejoin=\"round\" paint-order=\"stroke\""
        );
        body.push(text(route.label.0, route.label.1, &look, &clip(&channel.label)));
    }
    for symbol in figure.groups.iter().flat_map(|group| &group.symbols) {
        let from = layout.symbols[&symbol.id];
        draw_symbol(symbol, from, body);
        body.extend(symbol.calls.iter().map(|callee| layout.symbols[callee]).map(|to| {
            let (start, end) = (format!("{} {}", from.middle(), from.bottom()), format!("{} {}", to.middle(), to.y));
            format!("<path d=\"M{start}L{end}\" stroke=\"{INK}\" marker-end=\"url(#call)\"/>")
        }));
    }
}

fn draw_symbol(symbol: &Symbol, frame: Frame, body: &mut Vec<String>) {
    let Frame { x, y, width, height } = frame;
    let outline = |fill: &str| format!("stroke=\"{INK}\" fill=\"{fill}\"");
    match symbol.glyph {
        Glyph::Actor => {
            body.push(rectangle(frame, &outline("#fff")));
            let arrow = format!("M{} {}a6 6 0 1 1 -6 -6", x + 21, y + 16);
            body.push(format!("<path d=\"{arrow}\" {} stroke-width=\"1.5\"/>", outline("none")));
            body.push(format!("<path d=\"M{} {}l6 3.5l-6 3.5z\"/>", x + 14, f64::from(y) + 6.5));
        }
        Glyph::Store => {
            let rim = |sweep: u8, by: i32| format!("a{} 6 0 0 {sweep} {by} 0", width / 2);
            let can = format!("M{x} {}{}v{}{}z{}", y + 6, rim(1, width), height - 12, rim(1, -width), rim(0, width));
            body.push(format!("<path d=\"{can}\" {}/>", outline("#fff")));
        }
        Glyph::Cccm => body.push(rectangle(frame, &format!("rx=\"12\" {}", outline("#fdebc8")))),
        Glyph::Transmitter | Glyph::Receiver => body.push(rectangle(frame, &outline("#dcedf8"))),
    }
    let lowered = if symbol.glyph == Glyph::Store { 5 } else { 0 };
    let (middle, centred) = (frame.middle(), "text-anchor=\"middle\"");
    body.push(text(middle, y + 23 + lowered, &format!("{centred} font-weight=\"bold\""), &clip(&symbol.name)));
    body.push(text(middle, y + 41 + lowered, centred, &clip(&symbol.detail)));
}

fn rectangle(Frame { x, y, width, height }: Frame, look: &str) -> String {
    format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" {look}/>")
}

fn text(x: i32, y: i32, look: &str, content: &str) -> String {
    format!("<text x=\"{x}\" y=\"{y}\" {look}>{}</text>", encode_text(content))
}
