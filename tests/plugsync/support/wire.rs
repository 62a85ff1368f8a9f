//! A server node and a client node, whose packets a test delivers itself.

use std::sync::LazyLock;

use plugsync_metrics::{Observer, Setup, stock_metrics};
use plugsync_runtime::{Delivery, Fault, Node, Outbox, PeerEvent};
use plugsync_workspace_model::{NodeId, Seed, Store, Time};

use super::Game;

static SETUP: LazyLock<Setup> =
    LazyLock::new(|| Setup { metrics: stock_metrics(), warmup: Time::ZERO, warp_threshold: 1.0 });

pub struct NodePair {
    nodes: [Node; 2],
    now: Time,
    outbox: Outbox,
    /// No test reads its metrics. It is here to check that nothing that the nodes report can crash it.
    observer: Observer<'static>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SentPacket {
    pub to: usize,
    pub delivery: Delivery,
    pub bytes: Vec<u8>,
}

impl NodePair {
    pub const SERVER: usize = 0;
    pub const CLIENT: usize = 1;

    pub fn new(game: &Game<'_>) -> Self {
        let plan = game.plan();
        let nodes = [0, 1].map(|side| Node::new(plan.clone(), id(side), Seed::new(1), Time::ZERO).unwrap());
        let mut pair = Self {
            nodes,
            now: Time::ZERO,
            outbox: Outbox::default(),
            observer: Observer::new(&plan, game.stays(0.0), &SETUP, None),
        };
        for side in [0, 1] {
            pair.nodes[side].peer(Time::ZERO, PeerEvent::Joined(id(1 - side)), &mut pair.outbox, None).unwrap();
        }
        pair
    }

    /// Runs both nodes until `ms`, and delivers nothing. Returns the packets that they sent.
    pub fn run_until(&mut self, ms: f64) -> Vec<SentPacket> {
        self.try_run_until(ms).unwrap()
    }

    pub fn try_run_until(&mut self, ms: f64) -> Result<Vec<SentPacket>, Fault> {
        let due = |pair: &Self| [0, 1].into_iter().filter_map(|side| Some((pair.nodes[side].next_tick()?, side))).min();
        while let Some((at, side)) = due(self).filter(|(at, _)| at.ms() < ms) {
            self.nodes[side].tick(at, &mut self.outbox, Some(&mut self.observer))?;
        }
        self.now = Time::from_ms(ms);
        let packets = self.outbox.packets().map(|packet| SentPacket {
            to: packet.to.workspace().index.into(),
            delivery: packet.delivery,
            bytes: packet.bytes.into(),
        });
        let packets = packets.collect();
        self.outbox.clear();
        Ok(packets)
    }

    pub fn deliver(&mut self, packet: &SentPacket) -> Result<(), Fault> {
        let probe = Some(&mut self.observer as _);
        self.nodes[packet.to].receive(self.now, id(1 - packet.to), &packet.bytes, &mut self.outbox, probe)
    }

    /// Runs both nodes until `ms`, and delivers all packets every 10 ms. Returns those packets.
    pub fn play_until(&mut self, ms: f64) -> Vec<SentPacket> {
        let mut delivered = Vec::new();
        while self.now.ms() < ms {
            let packets = self.run_until(self.now.ms() + 10.0);
            for packet in &packets {
                self.deliver(packet).unwrap();
            }
            delivered.extend(packets);
        }
        delivered
    }

    /// Every packet that the client of a game is sent in two seconds.
    pub fn packets_to_client(game: &Game<'_>) -> Vec<SentPacket> {
        Self::new(game).play_until(2000.0).into_iter().filter(|packet| packet.to == Self::CLIENT).collect()
    }

    /// Tells the client that the server is gone, and runs on until `ms`.
    pub fn lose_server_and_run_until(&mut self, ms: f64) -> Result<(), Fault> {
        self.nodes[Self::CLIENT].peer(self.now, PeerEvent::Left(id(Self::SERVER)), &mut self.outbox, None)?;
        self.try_run_until(ms).map(drop)
    }

    pub fn store(&self, side: usize) -> Option<&Store> {
        self.nodes[side].store("things")
    }
}

fn id(side: usize) -> NodeId {
    NodeId::from((side as u16, 0, 0))
}
