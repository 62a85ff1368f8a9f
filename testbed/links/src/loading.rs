use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::Diagnostics;
use plugsync_workspace_model::files::read_file;

use crate::{Network, decode_network, expand_presets, parse_network};

/// Loads a network to emulate, from a preset's name or from RON. Warnings about its files go to the log.
pub fn load_network(text: &str) -> Result<Network, Diagnostics> {
    let (mut tree, mut errors) = (parse_network(text)?, Diagnostics::default());
    expand_presets(&mut tree, &mut errors);
    let mut assets = Assets::new(read_file);
    let network = decode_network(errors.finish(Some(tree))?, &mut assets, |_| Vec::new())?;
    for warning in assets.warnings() {
        tracing::warn!("{warning}");
    }
    Ok(network)
}
