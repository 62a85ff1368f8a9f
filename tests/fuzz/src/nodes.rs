//! A game's nodes, linked directly.

use std::sync::Arc;

use plugsync_runtime::{Fault, Node, Outbox, PeerEvent, Probe, Registry};
use plugsync_storage::LogWriter;
use plugsync_workspace_model::{NodeId, Seed, Time};

use crate::games::FuzzGame;
use crate::script::{FuzzNetwork, Traffic};

/// Every node of a game. A node stays usable after a fault, so no fault stops a node or drops its peer.
pub struct NodeNetwork {
    game: &'static FuzzGame,
    /// The server comes first.
    nodes: Vec<Node>,
    registry: Registry,
    traffic: Traffic<(NodeId, NodeId)>,
    outbox: Outbox,
    /// The server's probe.
    log: Option<LogWriter>,
    has_swapped: bool,
}

impl NodeNetwork {
    /// Starts a game, whose server may write a log.
    pub fn with_log(game: &'static FuzzGame, mut log: Option<LogWriter>) -> Self {
        let plan = &game.plan;
        let mut registry = Registry::new(Arc::clone(plan));
        let mut nodes = Vec::new();
        let mut pairs = Vec::new();
        for id in plan.instances().flat_map(|instance| plan.nodes_of(instance)) {
            let probe = probe_of(nodes.len(), &mut log);
            nodes.push(Node::start(Arc::clone(plan), id, Seed::new(1), Time::ZERO, None, probe).unwrap());
            pairs.extend(registry.enter(id));
        }
        let (traffic, outbox) = (Traffic::default(), Outbox::default());
        let mut network = Self { game, nodes, registry, traffic, outbox, log, has_swapped: false };
        network.publish();
        for (node, peer) in pairs.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]) {
            let place = network.place_of(node).unwrap();
            network.call(place, |node, now, outbox, probe| node.peer(now, PeerEvent::Joined(peer), outbox, probe));
        }
        network
    }

    /// Ends the server's log in good order.
    pub fn finish_log(self) {
        if let Some(log) = self.log {
            log.finish(Some((self.traffic.now, &self.nodes[0]))).unwrap();
        }
    }

    fn place_of(&self, id: NodeId) -> Option<usize> {
        self.nodes.iter().position(|node| node.id() == id)
    }

    /// Calls a node, puts its messages in flight, and returns its fault.
    fn call(
        &mut self,
        place: usize,
        call: impl FnOnce(&mut Node, Time, &mut Outbox, Option<&mut dyn Probe>) -> Result<(), Fault>,
    ) -> Option<Fault> {
        let outcome = call(&mut self.nodes[place], self.traffic.now, &mut self.outbox, probe_of(place, &mut self.log));
        self.send_from(self.nodes[place].id());
        outcome.err()
    }

    fn publish(&mut self) {
        self.registry.publish(self.traffic.now, &mut self.outbox);
        self.send_from(NodeId::REGISTRY);
    }

    fn send_from(&mut self, from: NodeId) {
        for packet in self.outbox.packets() {
            self.traffic.send((from, packet.to), packet.bytes);
        }
        self.outbox.clear();
    }

    fn checksums(&self, place: usize) -> Vec<u64> {
        self.nodes[place].stores().map(|(_, store)| store.checksum()).collect()
    }
}

fn probe_of(place: usize, log: &mut Option<LogWriter>) -> Option<&mut dyn Probe> {
    log.as_mut().filter(|_| place == 0).map(|log| log as _)
}

impl FuzzNetwork for NodeNetwork {
    type Route = (NodeId, NodeId);

    fn start(game: &'static FuzzGame) -> Self {
        Self::with_log(game, None)
    }

    fn traffic(&mut self) -> &mut Traffic<Self::Route> {
        &mut self.traffic
    }

    fn next_tick(&self) -> Option<(Time, usize)> {
        self.nodes.iter().enumerate().filter_map(|(place, node)| Some((node.next_tick()?, place))).min()
    }

    fn tick(&mut self, place: usize) {
        self.call(place, |node, now, outbox, probe| node.tick(now, outbox, probe));
    }

    fn deliver(&mut self, (from, to): Self::Route, bytes: &[u8]) {
        if to == NodeId::REGISTRY && self.registry.hear(from, bytes).is_ok() {
            self.publish();
        }
        let Some(place) = self.place_of(to) else { return };
        let before = self.checksums(place);
        let fault = self.call(place, |node, now, outbox, probe| node.receive(now, from, bytes, outbox, probe));
        if let Some(Fault::Malformed(why)) = fault {
            assert_eq!(self.checksums(place), before, "a refused message has changed a store: {why}");
        }
    }

    fn swap(&mut self) {
        let Some(plan) = self.game.swapped.as_ref().filter(|_| !self.has_swapped) else { return };
        self.has_swapped = true;
        for place in 0..self.nodes.len() {
            self.call(place, |node, now, outbox, probe| node.evolve(now, Arc::clone(plan), outbox, probe));
        }
    }

    fn leave(&mut self) {
        let Some(gone) = self.nodes.pop().map(|node| node.id()) else { return };
        for place in 0..self.nodes.len() {
            self.call(place, |node, now, outbox, probe| node.peer(now, PeerEvent::Left(gone), outbox, probe));
        }
        self.registry.leave(gone);
        self.publish();
    }
}
