//! An emulated network below QUIC, so that handshakes, acknowledgements and retransmissions are affected too.

mod delay_line;
mod incoming;
mod outgoing;
pub(super) mod socket;
mod traffic_count;

use plugsync_links::{Direction, Link, LocalClock, Network};
use plugsync_testbed::Topology;
use plugsync_workspace_model::{NodeId, Problem, Seed};

pub(crate) use self::traffic_count::TrafficCount;
use crate::epoch::Epoch;

/// Applies a network's conditions to every packet that one end sends or receives.
///
/// One end is enough for both directions. If both ends emulate, the delays add up. A packet's fate depends on the seed
/// and on when it is sent, so no two runs are the same.
#[derive(Debug, Clone)]
pub struct Emulation {
    outgoing: Link,
    incoming: Link,
    epoch: Epoch,
    pub(crate) clock: LocalClock,
    pub(crate) traffic: TrafficCount,
}

impl Emulation {
    /// For a host, which sends down to each client over a link of its own. Outages count from now.
    pub fn for_host(network: &Network, seed: Seed) -> Result<Self, Problem> {
        if network.clocks(&[]).is_some() {
            let message = "`clocks` cannot apply to a server, whose clock is the shared one";
            return Err(Problem::new(message, "move `clocks` to the network of a process that joins"));
        }
        Self::sending(Direction::Down, network, seed)
    }

    /// For a client, which sends up, and whose clock is off if the network has `clocks`. Outages count from now.
    pub fn for_guest(network: &Network, seed: Seed) -> Result<Self, Problem> {
        Self::sending(Direction::Up, network, seed)
    }

    /// For a client of a trial, with the links and the clock that it has in the testbed.
    pub(crate) fn in_trial(topology: &Topology, [client, far_end]: [NodeId; 2], epoch: Epoch) -> Self {
        let (outgoing, incoming) = (topology.link(client, far_end), topology.link(far_end, client));
        Self {
            outgoing,
            incoming,
            epoch,
            clock: topology.clock(client).unwrap_or_default(),
            traffic: TrafficCount::default(),
        }
    }

    fn sending(direction: Direction, network: &Network, seed: Seed) -> Result<Self, Problem> {
        if let Some(name) = network.only_keys().next() {
            let message =
                format!("`only` cannot single out `{name}` here, since a link is made before its player has a seat");
            return Err(Problem::new(message, "give those conditions to that player's `join`, or use `run --live`"));
        }
        let link = |direction, purpose| Link::new(network.conditions(direction, &[]), seed.named(purpose)).paired(seed);
        let (outgoing, incoming) = (link(direction, "outgoing"), link(direction.opposite(), "incoming"));
        let clock = network.clocks(&[]).map(|clocks| clocks.draw(seed.named("clock"))).unwrap_or_default();
        let epoch = Epoch::default();
        epoch.begin();
        Ok(Self { outgoing, incoming, epoch, clock, traffic: TrafficCount::default() })
    }
}
