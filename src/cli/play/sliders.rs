//! The network of a game that is played, and the page's three sliders for it.

use std::sync::Arc;

use plugsync_links::{Network, decode_network, parse_network};
use plugsync_monitor::play::{SliderMove, Sliders};
use plugsync_testbed::{Topology, Trial};
use plugsync_workspace_model::document::{Diagnostics, Tree};
use plugsync_workspace_model::files::read_file;
use plugsync_workspace_model::{Assets, NodeId, Time};

const PINGS: u32 = 100_000;
/// The pings are far enough apart to meet many bursts. The period is not round, so that it cannot keep step with a
/// periodic outage.
const PING_GAP_MS: f64 = 37.3;

pub(super) struct AdjustableNetwork {
    /// The network as the user typed it.
    pub(super) name: String,
    pub(super) sliders: Sliders,
    pub(super) is_changed: bool,
    network: Network,
    /// Caches a delay model's file, so that it is not read again each time that a slider moves.
    assets: Assets,
}

impl AdjustableNetwork {
    pub(super) fn new(name: &str, trial: &Trial, player: NodeId) -> Self {
        let (sliders, network) = (sample_sliders(trial, player), trial.network.clone());
        Self { name: name.into(), sliders, is_changed: false, network, assets: Assets::new(read_file) }
    }

    /// Applies the sliders that have moved to every player's link, and leaves the rest of the network as it is.
    pub(super) fn adjust(&mut self, moved: SliderMove) -> Result<Network, Diagnostics> {
        let delay_ms = moved.delay_ms.unwrap_or(self.sliders.delay_ms);
        let jitter_ms = moved.jitter_ms.unwrap_or(self.sliders.jitter_ms);
        let loss = moved.loss.unwrap_or(self.sliders.loss);
        let wanted = parse_network(&format!(
            "Network(delay: Normal(mean_ms: {delay_ms:.3}, sd_ms: {jitter_ms:.3}), loss: {loss:.6})"
        ))?;
        let mut tree = Tree::encode(&self.network)?;
        for (field, has_moved) in
            [("delay", moved.delay_ms.or(moved.jitter_ms).is_some()), ("loss", moved.loss.is_some())]
        {
            if let Some(value) = wanted.get(&[field]).filter(|_| has_moved) {
                remove_everywhere(&mut tree, field);
                tree.insert(field, value.clone());
            }
        }
        self.network = decode_network(tree, &mut self.assets, |_| Vec::new())?;
        self.sliders = Sliders { delay_ms, jitter_ms, loss };
        self.is_changed = true;
        Ok(self.network.clone())
    }
}

/// Removes a field from a network, and from its parts for one direction or one player, which would override it.
fn remove_everywhere(network: &mut Tree, field: &str) {
    network.retain(|child| child.key() != Some(field));
    for child in network.children_mut() {
        match child.key() {
            Some("up" | "down") => remove_everywhere(child, field),
            Some("only") => {
                for entry in child.children_mut() {
                    remove_everywhere(entry, field);
                }
            }
            _ => {}
        }
    }
}

/// The sliders' positions for the link from the host to a node. A delay model can be any plug-in, so the link is
/// sampled with pings.
fn sample_sliders(trial: &Trial, node: NodeId) -> Sliders {
    let layout = Topology::new(Arc::clone(&trial.plan), trial.network.clone(), trial.seed);
    let link = layout.link(layout.host(), node);
    let times = (0..PINGS).map(|ping| Time::from_ms(f64::from(ping) * PING_GAP_MS));
    let delays = Vec::from_iter(times.filter_map(|sent| Some((link.ping(sent)? - sent).ms())));
    let count = delays.len().max(1) as f64;
    let mean = delays.iter().sum::<f64>() / count;
    let variance = delays.iter().map(|delay| (delay - mean) * (delay - mean)).sum::<f64>() / count;
    let loss = 1.0 - delays.len() as f64 / f64::from(PINGS);
    // A larger loss has a larger sampling error, which a coarser step hides.
    let steps = if loss < 0.1 { 200.0 } else { 100.0 };
    Sliders { delay_ms: mean.round(), jitter_ms: variance.sqrt().round(), loss: (loss * steps).round() / steps }
}
