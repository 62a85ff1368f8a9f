//! Admits clients, gives each its links, and keeps the count of its traffic.

use std::iter::Sum;
use std::net::SocketAddr;
use std::sync::Mutex;

use plugsync_links::{Direction, Instance, Link, Network, Transmission};
use plugsync_workspace_model::Seed;

use crate::{MAX_CLIENTS, lock};

/// The traffic of all later clients is added to that of the last of this many.
const MAX_LISTED: usize = 10_000;

/// What one direction of a link has carried.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The packets that were sent on, whether or not they were then lost.
    pub packets: u64,
    /// Their bytes, with the headers of IPv4 and of UDP or TCP.
    pub bytes: u64,
    /// How many of them the link lost.
    pub lost: u64,
    /// How many more packets a full queue dropped.
    pub dropped: u64,
}

/// One client's traffic.
#[derive(Debug, Clone, Copy)]
pub struct ClientTraffic {
    /// Where the client's packets came from.
    pub address: SocketAddr,
    /// Towards the server, and from it.
    pub up_and_down: [Traffic; 2],
}

impl Traffic {
    pub(crate) const DROPPED: Self = Self { packets: 0, bytes: 0, lost: 0, dropped: 1 };

    pub(crate) fn of_packet(bytes: usize, transmission: Transmission) -> Self {
        Self { packets: 1, bytes: bytes as u64, lost: transmission.arrivals.first().is_none().into(), dropped: 0 }
    }
}

impl Sum for Traffic {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, it| Self {
            packets: sum.packets + it.packets,
            bytes: sum.bytes + it.bytes,
            lost: sum.lost + it.lost,
            dropped: sum.dropped + it.dropped,
        })
    }
}

/// The links up and down of the client that `only` calls `client[number]`.
pub fn links_of(network: &Network, seed: Seed, number: usize) -> [Link; 2] {
    let ends = [Instance { workspace: "server", number: 0 }, Instance { workspace: "client", number: number as u32 }];
    let pair = seed.named("proxy").numbered(number as u64);
    [Direction::Up, Direction::Down]
        .map(|direction| Link::new(network.conditions(direction, &ends), pair.numbered(direction as u64)).paired(pair))
}

pub(crate) struct ClientList {
    links: Box<dyn Fn(usize) -> [Link; 2] + Send + Sync>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    listed: Vec<ClientTraffic>,
    admitted: usize,
    active: usize,
    refusals: u64,
}

/// One of the [`MAX_CLIENTS`] places. Dropping it frees the place.
pub(crate) struct Admission<'l> {
    list: &'l ClientList,
    index: usize,
}

impl ClientList {
    pub(crate) fn new(links: Box<dyn Fn(usize) -> [Link; 2] + Send + Sync>) -> Self {
        Self { links, counts: Mutex::default() }
    }

    pub(crate) fn admit(&self, address: SocketAddr) -> Option<(Admission<'_>, [Link; 2])> {
        let mut counts = lock(&self.counts);
        if counts.active == MAX_CLIENTS {
            counts.refusals += 1;
            return None;
        }
        if counts.listed.len() < MAX_LISTED {
            counts.listed.push(ClientTraffic { address, up_and_down: Default::default() });
        }
        let links = (self.links)(counts.admitted);
        counts.admitted += 1;
        counts.active += 1;
        Some((Admission { list: self, index: counts.listed.len() - 1 }, links))
    }

    pub(crate) fn traffic(&self) -> Vec<ClientTraffic> {
        lock(&self.counts).listed.clone()
    }

    pub(crate) fn refusals(&self) -> u64 {
        lock(&self.counts).refusals
    }
}

impl Admission<'_> {
    pub(crate) fn count(&self, direction: Direction, traffic: Traffic) {
        let total = &mut lock(&self.list.counts).listed[self.index].up_and_down[direction as usize];
        *total = [*total, traffic].into_iter().sum();
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        lock(&self.list.counts).active -= 1;
    }
}
