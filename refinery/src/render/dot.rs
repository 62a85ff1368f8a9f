use super::diagram::{Diagram, SymbolKind};
use crate::Plan;

impl Plan {
    /// The conceptual and the implementation architecture, in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        let mut lines = vec![format!("digraph \"{}\" {{", escape(&self.architecture.name))];
        lines.extend(["graph", "node", "edge"].map(|kind| format!("  {kind} [fontname=\"sans-serif\"];")));
        for (diagram, prefix) in Diagram::both(self).iter().zip(["conceptual", "implementation"]) {
            lines.push(format!("  subgraph cluster_{prefix} {{"));
            lines.push(format!("    label=\"{}\"; color=white;", diagram.title));
            draw(diagram, prefix, &mut lines);
            lines.push("  }".into());
        }
        lines.join("\n") + "\n}\n"
    }
}

fn draw(diagram: &Diagram, prefix: &str, lines: &mut Vec<String>) {
    let style = if diagram.dashed { "dashed" } else { "solid" };
    for (index, group) in diagram.groups.iter().enumerate() {
        lines.push(format!("    subgraph cluster_{prefix}_{index} {{"));
        lines.push(format!("      label=\"{}\"; style={style}; color=black;", escape(&group.label)));
        for symbol in &group.symbols {
            let (shape, mark) = match symbol.kind {
                SymbolKind::Actor => ("box", "↻ "),
                SymbolKind::Store => ("cylinder", ""),
                SymbolKind::Cccm => ("box, style=rounded", ""),
                SymbolKind::Transmitter | SymbolKind::Receiver => ("component", ""),
            };
            let (id, name, detail) = (symbol.id.0, escape(&symbol.name), escape(&symbol.detail));
            lines.push(format!("      {prefix}_{id} [shape={shape}, label=\"{mark}{name}\\n{detail}\"];"));
            lines.extend(symbol.calls.iter().map(|callee| format!("      {prefix}_{id} -> {prefix}_{};", callee.0)));
        }
        lines.push("    }".into());
    }
    for link in &diagram.links {
        let attributes =
            if diagram.dashed { "dir=none, color=\"black:white:black\"" } else { "dir=both, style=dashed" };
        let (hub, label) = (link.hub.0, escape(&link.label));
        lines.extend(
            link.spokes
                .iter()
                .map(|spoke| format!("    {prefix}_{hub} -> {prefix}_{} [{attributes}, label=\" {label}\"];", spoke.0)),
        );
    }
}

/// Graphviz reads both backslash escapes and HTML entities in a quoted label.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
