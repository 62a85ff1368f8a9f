//! From a network to the page's three sliders, and back.

use std::sync::Arc;

use plugsync_links::Network;
use plugsync_live::load_network;
use plugsync_monitor::play::Sliders;
use plugsync_testbed::{Layout, Trial};
use plugsync_workspace_model::document::Diagnostics;
use plugsync_workspace_model::{NodeId, Time};

const PINGS: u32 = 20_000;
/// Far enough apart to meet many bursts, and at no round period, which could keep step with an outage.
const PING_GAP_MS: f64 = 37.3;

/// Where the sliders stand for a node's link from the host. A network can be any plug-in, so this samples it.
pub(super) fn nearest(trial: &Trial, node: NodeId) -> Sliders {
    let layout = Layout::new(Arc::clone(&trial.plan), trial.network.clone(), trial.seed);
    let link = layout.link(layout.host(), node);
    let times = (0..PINGS).map(|ping| Time::from_ms(f64::from(ping) * PING_GAP_MS));
    let delays = Vec::from_iter(times.filter_map(|sent| Some((link.ping(sent)? - sent).ms())));
    let count = delays.len().max(1) as f64;
    let mean = delays.iter().sum::<f64>() / count;
    let variance = delays.iter().map(|delay| (delay - mean) * (delay - mean)).sum::<f64>() / count;
    let loss = 1.0 - delays.len() as f64 / f64::from(PINGS);
    Sliders { delay_ms: mean.round(), jitter_ms: variance.sqrt().round(), loss: (loss * 200.0).round() / 200.0 }
}

pub(super) fn network(Sliders { delay_ms, jitter_ms, loss }: Sliders) -> Result<Network, Diagnostics> {
    load_network(&format!("Network(delay: Normal(mean_ms: {delay_ms:.3}, sd_ms: {jitter_ms:.3}), loss: {loss:.6})"))
}
