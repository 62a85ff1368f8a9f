//! Measures the traffic that a game offers its links, so that a case can make the links too slow for it.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Time};

/// About what IP, UDP and QUIC add to a message.
const HEADER_BYTES: usize = 60;

/// The bytes offered to each client's link to the host, by the client and by whether they go to the host.
#[derive(Default)]
pub(crate) struct OfferedTraffic(BTreeMap<(NodeId, bool), usize>);

/// The mean rates of the busiest player link and of the busiest link between servers, in kbit/s.
#[derive(Clone, Copy, Default)]
pub(crate) struct OfferedRates {
    pub(crate) of_players: f64,
    pub(crate) of_backbone: f64,
}

impl OfferedTraffic {
    /// Counts a message. One between two clients crosses the links of both.
    pub(crate) fn count(&mut self, [from, to]: [NodeId; 2], host: NodeId, bytes: usize) {
        for (client, is_up) in [(from, true), (to, false)] {
            if client != host && client != NodeId::REGISTRY {
                *self.0.entry((client, is_up)).or_default() += bytes + HEADER_BYTES;
            }
        }
    }

    pub(crate) fn rates(&self, duration: Time) -> OfferedRates {
        let (mut rates, is_server) = (OfferedRates::default(), |node: NodeId| node.workspace().index == 0);
        for (&(client, _), &bytes) in &self.0 {
            let rate = if is_server(client) { &mut rates.of_backbone } else { &mut rates.of_players };
            *rate = rate.max(bytes as f64 * 8.0 / duration.ms());
        }
        rates
    }
}
