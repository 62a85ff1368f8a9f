//! A Rust project with a game and a module of its own.

use std::path::{self, Path};

use plugsync_workspace_model::document::Diagnostic;

use super::output::NewFiles;

/// Package names to avoid: Cargo refuses a program with some of them, and the others clash with the project's
/// dependencies.
const RESERVED: [&str; 8] = ["build", "deps", "examples", "incremental", "plugsync", "serde", "test", "typetag"];

/// The project's files, and the TOML of its dependency on plugsync.
pub(super) fn files(folder: &Path, source: Option<&Path>) -> Result<(NewFiles, String), Diagnostic> {
    let dependency = dependency(source)?;
    let manifest = format!(
        include_str!("project/manifest.toml"),
        name = package_name(folder),
        rust = env!("CARGO_PKG_RUST_VERSION"),
        plugsync = dependency,
    );
    let own_scheme = r#"schemes: {
        "damped": {"ring": Damped},"#;
    let experiment = include_str!("../../../examples/sumo/experiment.ron").replace("schemes: {", own_scheme);
    let sources = [
        ("src/main.rs", include_str!("project/main.rs")),
        ("src/game.rs", include_str!("../../../examples/sumo/game.rs")),
        ("src/network.rs", include_str!("../../../examples/sumo/network.rs")),
        ("src/main_loop.rs", include_str!("../../../examples/sumo/main_loop.rs")),
        ("src/damped.rs", include_str!("../../../examples/plugins/damped.rs")),
        (".gitignore", "/results\n/target\n"),
    ];
    let mut files = vec![("experiment.ron", experiment), ("Cargo.toml", manifest)];
    files.extend(sources.map(|(name, text)| (name, text.into())));
    Ok((files, dependency))
}

fn package_name(folder: &Path) -> String {
    let folder = path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = Vec::from_iter(name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty())).join("-");
    let is_fit = name.starts_with(|it: char| it.is_ascii_alphabetic()) && !RESERVED.contains(&name.as_str());
    if is_fit { name } else { format!("my-{}", if name.is_empty() { "game" } else { &name }) }
}

/// The TOML that finds plugsync: a checkout if there is one, and otherwise this version in a registry.
fn dependency(source: Option<&Path>) -> Result<String, Diagnostic> {
    let checkout = path::absolute(source.unwrap_or(Path::new(env!("CARGO_MANIFEST_DIR")))).ok();
    let checkout = checkout.filter(|it| it.join("workspace-model/Cargo.toml").is_file());
    match (checkout.as_deref().and_then(Path::to_str), source) {
        // A JSON string is also a valid TOML string.
        (Some(path), _) => Ok(format!("{{ path = {} }}", serde_json::Value::from(path))),
        (None, None) => Ok(format!("{:?}", env!("CARGO_PKG_VERSION"))),
        (None, Some(source)) => Err(Diagnostic::new(
            format!("{} is not a checkout of plugsync", source.display()),
            "give --source the folder that has plugsync's README.md and workspace-model",
        )),
    }
}
