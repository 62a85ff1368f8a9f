//! Draws diagrams in the notation of the workspace model.

mod layout;

use html_escape::encode_text;

use super::diagram::{Diagram, DiagramSymbol, SymbolKind};
use crate::Plan;
use layout::{MARGIN, PixelRect, SvgLayout, clip};

const TEXT_COLOUR: &str = "#222";
const LINK_COLOUR: &str = "#0072b2";

impl Plan {
    /// The conceptual architecture above the implementation architecture, as SVG.
    pub fn to_svg(&self) -> String {
        let mut body = Vec::new();
        let mut width = 0;
        let mut top = 0;
        for diagram in Diagram::both(self) {
            let layout = SvgLayout::of(&diagram, top + 2 * MARGIN);
            body.push(text(MARGIN, top + MARGIN + 6, "font-size=\"16\" font-weight=\"bold\"", diagram.title));
            draw(&diagram, &layout, &mut body);
            width = width.max(layout.right + MARGIN);
            top = layout.bottom + MARGIN / 2;
        }
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" viewBox=\"0 0 {width} {top}\" \
             font-family=\"DejaVu Sans, Verdana, sans-serif\" font-size=\"12\" fill=\"{TEXT_COLOUR}\">\n\
             <title>{}</title>\n\
             <defs><marker id=\"call\" viewBox=\"0 0 10 10\" refX=\"10\" refY=\"5\" markerWidth=\"9\" markerHeight=\"9\" \
             orient=\"auto\"><path d=\"M0 1L10 5L0 9z\"/></marker></defs>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}\n</svg>\n",
            encode_text(&self.architecture.name),
            body.join("\n"),
        )
    }
}

fn draw(diagram: &Diagram, layout: &SvgLayout, body: &mut Vec<String>) {
    let border = if diagram.dashed { "fill=\"none\" stroke-dasharray=\"7 5\"" } else { "fill=\"#f5f5f5\"" };
    for (group, rect) in diagram.groups.iter().zip(&layout.groups) {
        body.push(rectangle(*rect, &format!("stroke=\"#666\" {border}")));
        body.push(text(rect.x + 10, rect.y + 19, "font-weight=\"bold\"", &clip(&group.label)));
    }
    for route in &layout.links {
        let stroke = |attributes: &str| format!("<path d=\"{}\" fill=\"none\" {attributes}/>", route.path);
        if diagram.dashed {
            body.push(stroke(&format!("stroke=\"{LINK_COLOUR}\" stroke-width=\"5\"")));
            body.push(stroke("stroke=\"#fff\" stroke-width=\"2\""));
        } else {
            body.push(stroke(&format!("stroke=\"{LINK_COLOUR}\" stroke-width=\"2\" stroke-dasharray=\"5 3\"")));
        }
    }
    // Labels are drawn after all links, with a white outline, since a later link may cross a label on its way down.
    for (link, route) in diagram.links.iter().zip(&layout.links) {
        let attributes = format!(
            "fill=\"{LINK_COLOUR}\" stroke=\"#fff\" stroke-width=\"7\" stroke-linejoin=\"round\" paint-order=\"stroke\""
        );
        body.push(text(route.label.0, route.label.1, &attributes, &clip(&link.label)));
    }
    for symbol in diagram.groups.iter().flat_map(|group| &group.symbols) {
        let from = layout.symbols[&symbol.id];
        draw_symbol(symbol, from, body);
        body.extend(symbol.calls.iter().map(|callee| layout.symbols[callee]).map(|to| {
            let (start, end) = (format!("{} {}", from.middle(), from.bottom()), format!("{} {}", to.middle(), to.y));
            format!("<path d=\"M{start}L{end}\" stroke=\"{TEXT_COLOUR}\" marker-end=\"url(#call)\"/>")
        }));
    }
}

fn draw_symbol(symbol: &DiagramSymbol, rect: PixelRect, body: &mut Vec<String>) {
    let PixelRect { x, y, width, height } = rect;
    let outline = |fill: &str| format!("stroke=\"{TEXT_COLOUR}\" fill=\"{fill}\"");
    match symbol.kind {
        SymbolKind::Actor => {
            body.push(rectangle(rect, &outline("#fff")));
            let arrow = format!("M{} {}a6 6 0 1 1 -6 -6", x + 21, y + 16);
            body.push(format!("<path d=\"{arrow}\" {} stroke-width=\"1.5\"/>", outline("none")));
            body.push(format!("<path d=\"M{} {}l6 3.5l-6 3.5z\"/>", x + 14, f64::from(y) + 6.5));
        }
        SymbolKind::Store => {
            let rim = |sweep: u8, by: i32| format!("a{} 6 0 0 {sweep} {by} 0", width / 2);
            let cylinder =
                format!("M{x} {}{}v{}{}z{}", y + 6, rim(1, width), height - 12, rim(1, -width), rim(0, width));
            body.push(format!("<path d=\"{cylinder}\" {}/>", outline("#fff")));
        }
        SymbolKind::Cccm => body.push(rectangle(rect, &format!("rx=\"12\" {}", outline("#fdebc8")))),
        SymbolKind::Transmitter | SymbolKind::Receiver => body.push(rectangle(rect, &outline("#dcedf8"))),
    }
    let text_offset = if symbol.kind == SymbolKind::Store { 5 } else { 0 };
    let (middle, centred) = (rect.middle(), "text-anchor=\"middle\"");
    body.push(text(middle, y + 23 + text_offset, &format!("{centred} font-weight=\"bold\""), &clip(&symbol.name)));
    body.push(text(middle, y + 41 + text_offset, centred, &clip(&symbol.detail)));
}

fn rectangle(PixelRect { x, y, width, height }: PixelRect, attributes: &str) -> String {
    format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" {attributes}/>")
}

fn text(x: i32, y: i32, attributes: &str, content: &str) -> String {
    format!("<text x=\"{x}\" y=\"{y}\" {attributes}>{}</text>", encode_text(content))
}
