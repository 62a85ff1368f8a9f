//! A server and a client whose messages a test carries by hand.

use std::sync::LazyLock;

use plugsync_metrics::{Observer, Setup, stock_metrics};
use plugsync_runtime::{Delivery, Fault, Node, Outbox, PeerEvent};
use plugsync_workspace_model::{NodeId, Seed, Store, Time};

use super::Game;

static SETUP: LazyLock<Setup> =
    LazyLock::new(|| Setup { metrics: stock_metrics(), warmup: Time::ZERO, warp_threshold: 1.0 });

pub struct Pair {
    nodes: [Node; 2],
    now: Time,
    outbox: Outbox,
    /// Nothing asks it for numbers, but what the nodes show it must not crash it.
    observer: Observer<'static>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Letter {
    pub to: usize,
    pub delivery: Delivery,
    pub bytes: Vec<u8>,
}

impl Pair {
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

    /// Runs both nodes until a time, and delivers nothing. Returns the mail.
    pub fn run_until(&mut self, ms: f64) -> Vec<Letter> {
        self.try_run_until(ms).unwrap()
    }

    pub fn try_run_until(&mut self, ms: f64) -> Result<Vec<Letter>, Fault> {
        let due = |pair: &Self| [0, 1].into_iter().filter_map(|side| Some((pair.nodes[side].next_tick()?, side))).min();
        while let Some((at, side)) = due(self).filter(|(at, _)| at.ms() < ms) {
            self.nodes[side].tick(at, &mut self.outbox, Some(&mut self.observer))?;
        }
        self.now = Time::from_ms(ms);
        let letters = self.outbox.packets().map(|packet| Letter {
            to: packet.to.workspace().index.into(),
            delivery: packet.delivery,
            bytes: packet.bytes.into(),
        });
        let letters = letters.collect();
        self.outbox.clear();
        Ok(letters)
    }

    pub fn deliver(&mut self, letter: &Letter) -> Result<(), Fault> {
        let probe = Some(&mut self.observer as _);
        self.nodes[letter.to].receive(self.now, id(1 - letter.to), &letter.bytes, &mut self.outbox, probe)
    }

    /// Runs until a time, and delivers all the mail every 10 ms. Returns that mail.
    pub fn play_until(&mut self, ms: f64) -> Vec<Letter> {
        let mut delivered = Vec::new();
        while self.now.ms() < ms {
            let letters = self.run_until(self.now.ms() + 10.0);
            letters.iter().for_each(|letter| self.deliver(letter).unwrap());
            delivered.extend(letters);
        }
        delivered
    }

    /// Every byte that the client of a game is sent in two seconds.
    pub fn client_mail(game: &Game<'_>) -> Vec<Letter> {
        Self::new(game).play_until(2000.0).into_iter().filter(|letter| letter.to == Self::CLIENT).collect()
    }

    pub fn store(&self, side: usize) -> Option<&Store> {
        self.nodes[side].store("things")
    }
}

fn id(side: usize) -> NodeId {
    NodeId::from((side as u16, 0, 0))
}
