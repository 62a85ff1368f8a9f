//! Measures the traffic that a game offers its links, so that a case can make the links too slow for it.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Time};

/// About what IP, UDP and QUIC add to a message.
const HEADER_BYTES: usize = 60;

/// The bytes sent, by sender and receiver.
#[derive(Default)]
pub(crate) struct OfferedTraffic(BTreeMap<(NodeId, NodeId), usize>);

/// The mean rates of the busiest player link and of the busiest link between servers, in kbit/s.
#[derive(Clone, Copy, Default)]
pub(crate) struct OfferedRates {
    pub(crate) of_players: f64,
    pub(crate) of_backbone: f64,
}

impl OfferedTraffic {
    pub(crate) fn count(&mut self, from: NodeId, to: NodeId, bytes: usize) {
        *self.0.entry((from, to)).or_default() += bytes + HEADER_BYTES;
    }

    pub(crate) fn rates(&self, duration: Time) -> OfferedRates {
        let (mut rates, is_server) = (OfferedRates::default(), |node: NodeId| node.workspace().index == 0);
        for (&(from, to), &bytes) in self.0.iter().filter(|((_, to), _)| *to != NodeId::REGISTRY) {
            let rate = if is_server(from) && is_server(to) { &mut rates.of_backbone } else { &mut rates.of_players };
            *rate = rate.max(bytes as f64 * 8.0 / duration.ms());
        }
        rates
    }
}
