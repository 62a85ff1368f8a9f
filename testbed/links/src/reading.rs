//! From what a user has typed to a network.

use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::{Assets, Problem};

use crate::presets::NO_IMPAIRMENTS;
use crate::{Network, PAPER_PRESETS, presets};

/// The value of `--network`: a preset's name, or a network's RON.
pub fn parse_network(text: &str) -> Result<Tree, Diagnostic> {
    if text.contains('(') {
        Tree::parse(&Source::inline("--network", text))
    } else {
        Ok(Tree::string("--network", text))
    }
}

/// A network that is ready to be used, from a tree without presets. `misfits` finds what the caller has against it.
pub fn decode_network(
    tree: Tree,
    assets: &mut Assets,
    misfits: impl FnOnce(&Network) -> Vec<Problem>,
) -> Result<Network, Diagnostics> {
    let mut decoded = tree.decode::<Network>();
    if let Some(mut network) = decoded.value.take() {
        decoded.report(network.problems());
        decoded.report(network.load(assets));
        decoded.report(misfits(&network));
        decoded.value = Some(network);
    }
    decoded.into_result()
}

/// Puts each preset's RON in place of its name, in a network and in its `only`.
pub fn expand_presets(network: &mut Tree, errors: &mut Diagnostics) {
    if let Some(preset) = preset(network, errors) {
        network.replace(preset);
    }
    let Some(mut only) = network.get(&["only"]).cloned() else { return };
    for entry in only.children_mut() {
        let Some((preset, mut whole)) = preset(entry, errors).zip(errors.keep(parse(NO_IMPAIRMENTS))) else { continue };
        preset.children().iter().for_each(|field| whole.insert(field.key().unwrap_or_default(), field.clone()));
        entry.replace(whole);
    }
    network.insert("only", only);
}

/// The preset that a value names, if it is a name. The first stands in for one that is unknown.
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
