//! The refinery's drawing of each scheme's architecture.

use html_escape::encode_text;
use indexmap::IndexMap;

use super::html::{SizeBudget, paragraph};
use crate::Study;

pub(super) fn section(study: &Study, mut budget: SizeBudget) -> String {
    // The architecture of a measured game is not known.
    if study.measured.is_some() {
        return String::new();
    }
    let mut drawings: IndexMap<String, Vec<&str>> = IndexMap::new();
    for scheme in &study.schemes {
        drawings.entry(scheme.plan.to_svg()).or_default().push(&scheme.name);
    }
    let admitted = drawings.iter().enumerate().map_while(|(index, (svg, schemes))| {
        let (open, names) = (if index == 0 { " open" } else { "" }, schemes.join(", "));
        budget.charge(format!(
            "<details{open}>\n<summary>{}</summary>\n<div class=\"drawing\" tabindex=\"0\">{}</div>\n</details>\n",
            encode_text(&names),
            with_own_ids(svg, index),
        ))
    });
    let admitted = Vec::from_iter(admitted);
    let unswept = if study.grid.axes.is_empty() { "" } else { " They are without workloads and swept values." };
    let rest =
        if admitted.len() < drawings.len() { " `plugsync refine` draws those that find no room here." } else { "" };
    let note = format!("For each scheme: the game as it is declared, and what runs.{unswept}{rest}");
    paragraph("note", &note) + &admitted.concat()
}

/// Gives a drawing's marker a unique id. Ids are global to the page, and a marker defined in a collapsed drawing would
/// not render in the others.
fn with_own_ids(svg: &str, index: usize) -> String {
    svg.replace("<marker id=\"call\"", &format!("<marker id=\"call-{index}\""))
        .replace("\"url(#call)\"/>", &format!("\"url(#call-{index})\"/>"))
}
