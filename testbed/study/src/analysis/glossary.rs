//! Explains the metrics and terms that the output uses, for someone who is new to them.

use indexmap::IndexSet;
use plugsync_metrics::Definition;

use crate::Results;
use crate::formatting::capitalized;

/// For example: Mean error (`fidelity`, world units): The mean distance from shown to true position.
pub(crate) fn meaning(Definition { name, label, unit, about, .. }: &Definition) -> String {
    let unit = if unit.is_empty() { String::new() } else { format!(", {unit}") };
    format!("{} (`{name}`{unit}): {about}", capitalized(label))
}

impl Results<'_> {
    /// A line for each of `metrics`, and then for each term that those lines or the `context` use.
    pub(crate) fn glossary(&self, metrics: impl IntoIterator<Item = usize>, context: &str) -> Vec<String> {
        let metrics = IndexSet::<_>::from_iter(metrics);
        let mut lines = Vec::from_iter(metrics.into_iter().map(|metric| meaning(&self.metrics[metric])));
        let text = format!("{} {context}", lines.join(" ")).to_lowercase();
        let thresholds = IndexSet::<_>::from_iter(self.cells.iter().map(|it| it.params.warp_threshold.to_string()));
        let threshold = format!("{} world units (the `warp_threshold`)", Vec::from_iter(thresholds).join(" or "));
        let terms = [
            ("warp", format!("A warp is a correction that moves an entity by more than {threshold} at once.")),
            ("jump", format!("An entity visibly jumps if its step in one frame is off by more than {threshold}.")),
            ("reader", "A reader is the game code that draws the entities, usually for one player.".into()),
            ("replica", "A replica is one machine's copy of the entities.".into()),
        ];
        lines.extend(terms.into_iter().filter(|(term, _)| text.contains(term)).map(|(_, line)| line));
        lines
    }

    /// The glossary for the metrics that `text` names.
    pub(crate) fn glossary_of(&self, text: &str) -> Vec<String> {
        let is_named = |metric: &usize| {
            let name = &self.metrics[*metric].name;
            text.contains(&format!("`{name}`")) || text.contains(&format!(".{name}`"))
        };
        self.glossary((0..self.metrics.len()).filter(is_named), text)
    }
}
