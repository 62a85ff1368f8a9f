use super::figure::{Figure, Glyph};
use crate::Plan;

impl Plan {
    /// Both architectures, for Graphviz.
    pub fn to_dot(&self) -> String {
        let mut lines = vec![format!("digraph \"{}\" {{", escape(&self.architecture.name))];
        lines.extend(["graph", "node", "edge"].map(|kind| format!("  {kind} [fontname=\"sans-serif\"];")));
        for (figure, prefix) in Figure::both(self).iter().zip(["conceptual", "implementation"]) {
            lines.push(format!("  subgraph cluster_{prefix} {{"));
            lines.push(format!("    label=\"{}\"; color=white;", figure.title));
            draw(figure, prefix, &mut lines);
            lines.push("  }".into());
        }
        lines.join("\n") + "\n}\n"
    }
}

fn draw(figure: &Figure, prefix: &str, lines: &mut Vec<String>) {
    let style = if figure.dashed { "dashed" } else { "solid" };
    for (place, group) in figure.groups.iter().enumerate() {
        lines.push(format!("    subgraph cluster_{prefix}_{place} {{"));
        lines.push(format!("      label=\"{}\"; style={style}; color=black;", escape(&group.label)));
        for symbol in &group.symbols {
            let (shape, mark) = match symbol.glyph {
                Glyph::Actor => ("box", "↻ "),
                Glyph::Store => ("cylinder", ""),
                Glyph::Cccm => ("box, style=rounded", ""),
                Glyph::Transmitter | Glyph::Receiver => ("component", ""),
            };
            let (id, name, detail) = (symbol.id.0, escape(&symbol.name), escape(&symbol.detail));
            lines.push(format!("      {prefix}_{id} [shape={shape}, label=\"{mark}{name}\\n{detail}\"];"));
            lines.extend(symbol.calls.iter().map(|callee| format!("      {prefix}_{id} -> {prefix}_{};", callee.0)));
        }
        lines.push("    }".into());
    }
    for channel in &figure.channels {
        let look = if figure.dashed { "dir=none, color=\"black:white:black\"" } else { "dir=both, style=dashed" };
        let (hub, label) = (channel.hub.0, escape(&channel.label));
        lines.extend(
            channel
                .spokes
                .iter()
                .map(|spoke| format!("    {prefix}_{hub} -> {prefix}_{} [{look}, label=\" {label}\"];", spoke.0)),
        );
    }
}

/// Graphviz reads both backslash escapes and HTML entities in a quoted label.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
