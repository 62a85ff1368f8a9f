//! Several masters for one store: zones, migration, balancing and take-over.
//!
//! A *keeper* is a node that holds the whole world, and is the master of some of it. Any other copy is a *tenant* of one
//! keeper at a time. The connector's module runs unchanged between a keeper and its tenants, and this crate wraps it.
//! The keepers are *fellows* to each other. A [`ZoneAllocator`] tells them who they are, and who has which zone.

mod balancer;
mod balancers;
mod chart;
mod keeper;
mod layer;
mod note;
mod placement;
mod registrar;
mod routing;
mod tenant;
mod zones;

use plugsync_cccm::{Cccm, Replica, Seat};
use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{NodeId, Store};

pub use balancer::{Balancer, Zone};
pub use placement::Placement;
pub use registrar::{Standing, ZoneAllocator};
pub use routing::Routing;
pub use zones::Zones;

use chart::Atlas;
use keeper::Keeper;
use tenant::Tenant;

/// Whether a node that holds a copy on a connector is one of its keepers.
pub fn is_keeper(terms: &Terms, authority: NodeId, node: NodeId) -> bool {
    terms.masters == Masters::Everyone || node.workspace().index == authority.workspace().index
}

/// Starts a module in front of one copy, with what its connector's placement adds.
///
/// `first_state` gives what the store holds before anyone has changed it.
pub fn start(
    module: &dyn Cccm,
    (terms, placement, routing): (&Terms, &Placement, Option<Routing>),
    seat: &Seat,
    first_state: impl FnOnce() -> Store,
) -> Box<dyn Replica> {
    let keeps = is_keeper(terms, seat.authority, seat.node);
    // To its own tenants, each keeper is the authority.
    let inner_seat = Seat { authority: if keeps { seat.node } else { seat.authority }, ..*seat };
    let is_spread = terms.masters != Masters::Authority;
    match is_spread.then(|| module.start(terms, &inner_seat).into_movable()).flatten() {
        Some(module) if keeps => {
            let atlas = Atlas::new(terms, placement, routing.unwrap_or(Routing::Mesh));
            Box::new(Keeper::new(module, terms, (*seat, inner_seat), atlas, first_state()))
        }
        Some(module) => Box::new(Tenant::new(module)),
        None => module.start(terms, seat),
    }
}
