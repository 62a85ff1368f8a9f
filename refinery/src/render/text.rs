use super::diagram::{Diagram, DiagramSymbol};
use crate::{PartId, Plan};

impl Plan {
    /// The plan as text: the nodes with their parts, what passes between nodes, and the steps of the refinement.
    pub fn to_text(&self) -> String {
        let diagram = Diagram::implementation(self);
        let mut lines = vec![format!("Plan for {}", self.architecture.name)];
        for group in &diagram.groups {
            lines.push(format!("\n{}", group.label));
            lines.extend(group.symbols.iter().map(|symbol| self.describe(symbol)));
        }
        if !diagram.links.is_empty() {
            lines.push("\nBetween nodes".into());
        }
        for link in &diagram.links {
            let node = |part: &PartId| self.roles[&self.parts[part].role].name.as_str();
            let spokes: Vec<_> = link.spokes.iter().map(node).collect();
            lines.push(format!("  {} <-> {}: {}", node(&link.hub), spokes.join(", "), link.label));
        }
        lines.push("\nSteps".into());
        let steps = self.steps.iter().zip(1..);
        lines.extend(steps.map(|(step, number)| format!("{number:>4}. {:<14} {}", step.rule, step.effect)));
        lines.join("\n") + "\n"
    }

    fn describe(&self, symbol: &DiagramSymbol) -> String {
        let callees: Vec<_> = self.parts[&symbol.id].kind.callees().iter().map(|id| format!("#{}", id.0)).collect();
        let calls = if callees.is_empty() { String::new() } else { format!(" -> {}", callees.join(", ")) };
        let kind = symbol.kind.name();
        let what = match symbol.name.eq_ignore_ascii_case(kind) {
            true => symbol.detail.clone(),
            false => format!("{} ({})", symbol.name, symbol.detail),
        };
        format!("  {:<4} {kind:<11} {what}{calls}", format!("#{}", symbol.id.0))
    }
}
