//! The refinery's drawing of each scheme's architecture.

use html_escape::encode_text;
use indexmap::IndexMap;

use super::html::{Allowance, paragraph};
use crate::Study;

pub(super) fn section(study: &Study, mut allowance: Allowance) -> String {
    let mut drawings: IndexMap<String, Vec<&str>> = IndexMap::new();
    study.schemes.iter().for_each(|scheme| drawings.entry(scheme.plan.to_svg()).or_default().push(&scheme.name));
    let admitted = drawings.iter().enumerate().map_while(|(place, (svg, schemes))| {
        let (open, names) = (if place == 0 { " open" } else { "" }, schemes.join(", "));
        allowance.admit(format!(
            "<details{open}>\n<summary>{}</summary>\n<div class=\"drawing\" tabindex=\"0\">{}</div>\n</details>\n",
            encode_text(&names),
            with_own_ids(svg, place),
        ))
    });
    let admitted = Vec::from_iter(admitted);
    let unswept = if study.grid.axes.is_empty() { "" } else { " They are without workloads and swept values." };
    let rest =
        if admitted.len() < drawings.len() { " `plugsync refine` draws those that find no room here." } else { "" };
    let note = format!("For each scheme: the game as it is declared, and what runs.{unswept}{rest}");
    paragraph("note", &note) + &admitted.concat()
}

/// Ids are shared by the whole page, and a marker in a folded drawing would not show in the others.
fn with_own_ids(svg: &str, place: usize) -> String {
    svg.replace("<marker id=\"call\"", &format!("<marker id=\"call-{place}\""))
        .replace("\"url(#call)\"/>", &format!("\"url(#call-{place})\"/>"))
}
