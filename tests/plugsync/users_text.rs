//! Names that users choose are escaped in every output.

use crate::support::{Game, Sandbox};

const MARKUP: &str = "<script>&\\\"";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let architecture = Game::default()
        .ron()
        .replace("client", &format!("@{MARKUP}"))
        .replace("Thing", MARKUP)
        .replace("name: \"things\"", "name: \"-/<script>\"");
    let schemes = format!("{{\"=1+1\": {{}}, \"{MARKUP}\": {{}}}}");
    let networks = format!("{{\"+{MARKUP}\": \"low\", \"../../x\": \"none\", \"..X\": \"none\"}}");
    sandbox.write("e.ron", format!("Experiment(name: \"../{MARKUP}\", duration_s: 7, architecture: {architecture}, schemes: {schemes}, networks: {networks})"));
    sandbox
}

#[test]
fn no_name_becomes_markup_a_formula_or_a_path() {
    let sandbox = sandbox();
    sandbox.ok("run e.ron --frames");
    let files = sandbox.files("results/script");
    assert_eq!(sandbox.files("").len(), files.len() + 1);
    assert!(files.contains_key("plots/path-x.svg") && files.contains_key("plots/path-X-2.svg"));
    for (name, text) in &files {
        if name.ends_with(".csv") {
            let rows = sandbox.rows(&format!("results/script/{name}"));
            assert!(
                rows.iter()
                    .flatten()
                    .all(|cell| !cell.starts_with(['=', '+', '-', '@']) || cell.parse::<f64>().is_ok()),
                "{name}"
            );
            assert_eq!(rows[0][0], "'=1+1");
        } else if name.ends_with(".md") || name.ends_with(".tex") {
            let escaped =
                if name.ends_with(".md") { "&lt;script&gt;&amp;" } else { r"\textless{}script\textgreater{}\&" };
            assert!(!text.contains("<script") && text.contains(escaped), "{name}");
        } else if name.ends_with(".svg") || name.ends_with(".html") {
            assert!(!text.contains("<script>") && text.contains("&lt;script&gt;"), "{name}");
        }
    }
}

#[test]
fn drawings_escape_names() {
    let sandbox = sandbox();
    let svg = sandbox.ok("refine e.ron --format svg");
    assert!(!svg.contains("<script") && svg.contains("&lt;script&gt;&amp;\""));
    assert!(sandbox.ok("refine e.ron --format dot").contains("label=\"workspace @<script>&amp;\\\"\";"));
}
