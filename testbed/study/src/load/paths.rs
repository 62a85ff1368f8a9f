//! Paths such as `server.game.rate_hz`, and where they lead in a tree whose defaults are spelt out.

use plugsync_refinery::Architecture;
use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::Tree;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The tree with every default spelt out. `None` if the tree cannot be decoded.
pub(super) fn defaults<T: Serialize + DeserializeOwned>(tree: &Tree) -> Option<Tree> {
    Tree::encode(&tree.clone().decode::<T>().value?).ok()
}

pub(super) fn architecture_defaults(tree: &Tree) -> Option<Tree> {
    defaults::<Architecture>(tree)
}

/// The index, name and tree of each sync connector. The index counts all connectors.
fn syncs(architecture: &Tree) -> impl Iterator<Item = (usize, &str, &Tree)> {
    let connectors = children(architecture, "connectors").iter().enumerate();
    connectors.filter_map(|(index, connector)| Some((index, connector.get(&["name"])?.text()?, connector)))
}

pub(super) fn connectors(architecture: &Tree) -> Vec<&str> {
    syncs(architecture).map(|(_, name, _)| name).collect()
}

pub(super) fn children<'t>(tree: &'t Tree, field: &str) -> &'t [Tree] {
    tree.get(&[field]).map(Tree::children).unwrap_or_default()
}

/// The tree steps to the value that a path names in an architecture, if that value exists.
fn in_architecture(architecture: &Tree, path: &str) -> Option<Vec<String>> {
    let (root, rest) = path.split_once('.')?;
    // Tables and paths identify a connector by its name, so the name cannot be varied.
    let connector = syncs(architecture).find(|(_, name, _)| *name == root && rest != "name");
    let connector = connector.map(|(index, ..)| format!("connectors.{index}.{rest}"));
    let others =
        [format!("workspaces.{path}"), format!("workspaces.{root}.components.{rest}"), format!("types.{path}")];
    let candidates = connector.into_iter().chain(others);
    candidates.map(|candidate| steps(&candidate)).find(|steps| architecture.get(steps).is_some())
}

/// Like [`in_architecture`], but a bare connector name means that connector's module.
pub(super) fn in_scheme(architecture: &Tree, key: &str) -> Option<Vec<String>> {
    in_architecture(architecture, &if key.contains('.') { key.into() } else { format!("{key}.cccm") })
}

pub(super) fn steps(path: &str) -> Vec<String> {
    path.split('.').map(String::from).collect()
}

/// Every path that an architecture has, for suggestions.
pub(super) fn of_architecture(architecture: &Tree) -> Vec<String> {
    let mut paths = Vec::new();
    for (_, name, connector) in syncs(architecture) {
        list_below(name, connector, &mut paths);
    }
    for workspace in children(architecture, "workspaces") {
        let name = workspace.key().unwrap_or_default();
        paths.extend(["count", "site", "messages_per_s"].map(|field| format!("{name}.{field}")));
        for component in children(workspace, "components") {
            list_below(&format!("{name}.{}", component.key().unwrap_or_default()), component, &mut paths);
        }
    }
    for declared in children(architecture, "types") {
        list_below(declared.key().unwrap_or_default(), declared, &mut paths);
    }
    paths
}

/// The error for a path that is not in `known`.
pub(super) fn unknown(path: &str, known: Vec<String>) -> Problem {
    let whole = path.rsplit_once('.').map(|(whole, _)| whole).filter(|whole| known.iter().any(|it| it == whole));
    let is_empty = |whole| !known.iter().any(|it| it.starts_with(&format!("{whole}.")));
    let example = whole.and_then(|whole| match whole.rsplit_once('.')?.1 {
        "quantize" => Some(format!(r#"{whole}={{"position": 0.1}}"#)),
        "visibility" => Some(format!(r#"{whole}={{"health": Owner}}"#)),
        "budget" if is_empty(whole) => Some(format!("{whole}=Budget(bytes_per_s: 2000)")),
        "interest" if is_empty(whole) => Some(format!("{whole}=Interest(radius: 100)")),
        _ => None,
    });
    match example {
        Some(example) => Problem::new(
            "this path names a value that is not there yet",
            format!("set the whole attribute, as in `{example}`"),
        ),
        None => Problem::unknown("path", path, known),
    }
}

pub(super) fn list_below(prefix: &str, tree: &Tree, paths: &mut Vec<String>) {
    for (key, child) in tree.children().iter().filter_map(|child| Some((child.key()?, child))) {
        paths.push(format!("{prefix}.{key}"));
        list_below(&format!("{prefix}.{key}"), child, paths);
    }
}
