use super::figure::{Figure, Symbol};
use crate::{PartId, Plan};

impl Plan {
    /// The nodes with their parts, what passes between nodes, and the steps that led here.
    pub fn to_text(&self) -> String {
        let figure = Figure::implementation(self);
        let mut lines = vec![format!("Plan for {}", self.architecture.name)];
        for group in &figure.groups {
            lines.push(format!("\n{}", group.label));
            lines.extend(group.symbols.iter().map(|symbol| self.describe(symbol)));
        }
        if !figure.channels.is_empty() {
            lines.push("\nBetween nodes".into());
        }
        for channel in &figure.channels {
            let node = |part: &PartId| self.roles[&self.parts[part].role].name.as_str();
            let spokes: Vec<_> = channel.spokes.iter().map(node).collect();
            lines.push(format!("  {} <-> {}: {}", node(&channel.hub), spokes.join(", "), channel.label));
        }
        lines.push("\nSteps".into());
        let steps = self.steps.iter().zip(1..);
        lines.extend(steps.map(|(step, number)| format!("{number:>4}. {:<14} {}", step.rule, step.effect)));
        lines.join("\n") + "\n"
    }

    fn describe(&self, symbol: &Symbol) -> String {
        let callees: Vec<_> = self.parts[&symbol.id].kind.callees().iter().map(|id| format!("#{}", id.0)).collect();
        let calls = if callees.is_empty() { String::new() } else { format!(" -> {}", callees.join(", ")) };
        let kind = symbol.glyph.name();
        let what = match symbol.name.eq_ignore_ascii_case(kind) {
            true => symbol.detail.clone(),
            false => format!("{} ({})", symbol.name, symbol.detail),
        };
        format!("  {:<4} {kind:<11} {what}{calls}", format!("#{}", symbol.id.0))
    }
}
