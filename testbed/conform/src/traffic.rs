//! What a game offers its links, so that a case can make them too slow for it.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Time};

/// About what IP, UDP and QUIC add to a message.
const HEADER_BYTES: usize = 60;

/// The bytes that each node has sent each other.
#[derive(Default)]
pub(crate) struct Traffic(BTreeMap<(NodeId, NodeId), usize>);

/// The mean rate of the busiest link of each sort, in kbit/s.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rates {
    pub(crate) of_players: f64,
    pub(crate) of_backbone: f64,
}

impl Traffic {
    pub(crate) fn count(&mut self, from: NodeId, to: NodeId, bytes: usize) {
        *self.0.entry((from, to)).or_default() += bytes + HEADER_BYTES;
    }

    pub(crate) fn rates(&self, duration: Time) -> Rates {
        let (mut rates, is_server) = (Rates::default(), |node: NodeId| node.workspace().index == 0);
        for (&(from, to), &bytes) in self.0.iter().filter(|((_, to), _)| *to != NodeId::REGISTRY) {
            let rate = if is_server(from) && is_server(to) { &mut rates.of_backbone } else { &mut rates.of_players };
            *rate = rate.max(bytes as f64 * 8.0 / duration.ms());
        }
        rates
    }
}
