//! Parses a network from a preset's name or from RON.

use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::{Assets, Problem};

use crate::presets::NO_IMPAIRMENTS;
use crate::{Network, PAPER_PRESETS, presets};

/// Parses the value of `--network`: a preset's name, or a network's RON.
pub fn parse_network(text: &str) -> Result<Tree, Diagnostic> {
    if text.contains('(') {
        Tree::parse(&Source::inline("--network", text))
    } else {
        Ok(Tree::string("--network", text))
    }
}

/// Decodes, checks and loads a network, from a tree whose presets have been expanded. `extra_checks` adds the caller's
/// own problems.
pub fn decode_network(
    tree: Tree,
    assets: &mut Assets,
    extra_checks: impl FnOnce(&Network) -> Vec<Problem>,
) -> Result<Network, Diagnostics> {
    let mut decoded = tree.decode::<Network>();
    if let Some(mut network) = decoded.value.take() {
        decoded.report(network.problems());
        decoded.report(network.load(assets));
        decoded.report(extra_checks(&network));
        decoded.value = Some(network);
    }
    decoded.into_result()
}

/// Replaces each preset's name with its RON, both for the network itself and for the entries of its `only`.
pub fn expand_presets(network: &mut Tree, errors: &mut Diagnostics) {
    if let Some(preset) = preset(network, errors) {
        network.replace(preset);
    }
    let Some(mut only) = network.get(&["only"]).cloned() else { return };
    for entry in only.children_mut() {
        let Some((preset, mut whole)) = preset(entry, errors).zip(errors.keep(parse(NO_IMPAIRMENTS))) else { continue };
        for field in preset.children() {
            whole.insert(field.key().unwrap_or_default(), field.clone());
        }
        entry.replace(whole);
    }
    network.insert("only", only);
}

/// The preset that a value names, or `None` if the value is not a name. An unknown name is reported, and the first
/// preset is used in its place so that checking can go on.
fn preset(value: &Tree, errors: &mut Diagnostics) -> Option<Tree> {
    let name = value.text()?;
    let preset = presets().find(|(preset, _)| *preset == name);
    if preset.is_none() {
        errors.push(value.blame(Problem::unknown("network preset", name, presets().map(|(name, _)| name))));
    }
    errors.keep(parse(preset.unwrap_or(PAPER_PRESETS[0]).1))
}

fn parse(ron: &str) -> Result<Tree, Diagnostic> {
    Tree::parse(&Source::inline("the presets", ron))
}
