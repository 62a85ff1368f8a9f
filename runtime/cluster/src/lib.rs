//! Several masters for one store: zones, migration, balancing and failover.
//!
//! A *zone server* is a node that is the master of some of the world, and holds *shadows* of others' entities. Any other copy is a *client*
//! of one zone server at a time. The connector's module runs unchanged between a zone server and its clients, and this
//! crate wraps it. The zone servers are *peers* of each other. A [`ZoneAllocator`] tells them which servers exist, and
//! which has which zone.
//!
//! To swap the module, each server hands its clients over to itself. What passes between servers does not change.

mod allocator;
mod balancer;
mod balancers;
mod client;
mod layer;
mod messages;
mod placement;
mod routing;
mod server;
mod shard_map;
mod zones;

use plugsync_cccm::{Cccm, Movable, Replica, Seat, start_replica};
use plugsync_persistence::Persistence;
use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{NodeId, PlugIn, Store};

pub use allocator::{Standing, ZoneAllocator};
pub use balancer::{Balancer, Zone};
pub use placement::Placement;
pub use routing::Routing;
pub use zones::Zones;

use client::ZoneClient;
use server::ZoneServer;
use shard_map::ShardLocator;

/// Whether a cluster's store is saved. If so, the authority's node has the disk, and the other servers send it their changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Saving {
    /// It has no `persistence`.
    #[default]
    Never,
    /// Nothing waits for the disk.
    InBackground,
    /// No change is shown until it is on disk.
    Awaited,
}

impl Saving {
    /// How a cluster's store with this `persistence` is saved.
    pub fn by(strategy: Option<&PlugIn<dyn Persistence>>) -> Self {
        match strategy {
            Some(strategy) if strategy.is_awaited() => Self::Awaited,
            Some(_) => Self::InBackground,
            None => Self::Never,
        }
    }

    /// The node that saves the store, if any does.
    pub fn disk_node(self, seat: &Seat) -> Option<NodeId> {
        (self != Self::Never).then_some(seat.authority)
    }
}

/// Whether a node that holds a copy on a connector is one of its zone servers.
pub fn is_zone_server(terms: &Terms, authority: NodeId, node: NodeId) -> bool {
    terms.masters == Masters::Everyone || node.workspace().index == authority.workspace().index
}

/// Starts a module in front of one copy, wrapped in whatever its connector's placement needs. `epoch` counts the swaps.
///
/// `first_state` gives what the store holds before anyone has changed it. A store that is saved starts instead from what
/// the authority's copy holds, which the module must [take over](Replica::take_over), or [from the disk](Replica::load_from_disk).
pub fn start(
    (module, epoch): (&dyn Cccm, u32),
    (terms, placement, routing): (&Terms, &Placement, Option<Routing>),
    seat: &Seat,
    strategy: Option<&PlugIn<dyn Persistence>>,
    first_state: impl FnOnce() -> Store,
) -> Box<dyn Replica> {
    match start_wrapped(module, terms, seat) {
        Some(module) if is_zone_server(terms, seat.authority, seat.node) => {
            let locator = ShardLocator::new(terms, placement, routing.unwrap_or(Routing::Mesh));
            let first_state = strategy.is_none().then(first_state);
            let seats = (*seat, seat_of_module(terms, seat));
            Box::new(ZoneServer::new((module, epoch), terms, seats, locator, strategy, first_state))
        }
        Some(module) => Box::new(ZoneClient::new(module, epoch, terms)),
        None => start_replica(module, terms, seat),
    }
}

/// Starts a module for this crate's replicas to wrap. `None` unless the connector has several masters.
pub fn start_wrapped(module: &dyn Cccm, terms: &Terms, seat: &Seat) -> Option<Box<dyn Movable>> {
    let has_several_masters = terms.masters != Masters::Authority;
    has_several_masters.then(|| start_replica(module, terms, &seat_of_module(terms, seat)).into_movable())?
}

/// To its own clients, each zone server is the authority.
fn seat_of_module(terms: &Terms, seat: &Seat) -> Seat {
    let is_server = is_zone_server(terms, seat.authority, seat.node);
    Seat { authority: if is_server { seat.node } else { seat.authority }, ..*seat }
}
