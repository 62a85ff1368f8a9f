//! The page's scripts.

pub(super) fn of_tables() -> String {
    inline(&[include_str!("dom.js"), include_str!("tables.js")])
}

pub(super) fn of_replay() -> String {
    inline(&[
        include_str!("dom.js"),
        include_str!("replay/clip.js"),
        include_str!("replay/field.js"),
        include_str!("replay/panel.js"),
        include_str!("replay/player.js"),
    ])
}

/// Concatenates modules into one inline script, since the page may load no files. Each module must come after those
/// that it imports, each import must be on one line, and no two modules may declare the same name.
fn inline(modules: &[&str]) -> String {
    let lines = modules.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    format!("<script type=\"module\">\n{}\n</script>\n", Vec::from_iter(lines).join("\n"))
}
