//! In a divided world, keeps a server supplied with all that its clients see.
//!
//! A client's home follows only its first entity, so the home subscribes to the zones of the others. A new home serves a
//! client only once it has the client's whole view, since the client drops whatever its first snapshot lacks.

use plugsync_cccm::Context;
use plugsync_workspace_model::{EntityId, Store, Time, WorkspaceId};

use super::ZoneServer;
use super::state::ServerState;
use crate::messages::Topic;

/// After this long a client is served anyway. A peer that hangs would otherwise stop it until the time-out.
const MAX_WAIT: Time = Time::from_secs(1.0);

impl ServerState {
    /// Subscribes to the zone of an entity through which a client sees, unless that is the client's first or is near.
    pub(super) fn subscribe_to_zone_of(&mut self, id: EntityId, store: &Store, now: Time) {
        let owner = id.owner();
        let is_further_eye =
            self.clients.contains_key(&owner) && store.owned_by(owner).find(|it| it.is_of(owner)) != Some(id);
        if let Some(row) = store.row(id).filter(|_| is_further_eye)
            && let Some(zone) = self.locator.remote_zone_at(store.view().entity(row).position(), self.seat.node)
        {
            self.subscriptions.subscribe(Topic::Zone(zone), now);
        }
    }

    pub(super) fn subscribe_to_views(&mut self, store: &Store, now: Time) {
        for id in Vec::from_iter(self.clients.keys().flat_map(|player| store.owned_by(*player).skip(1))) {
            self.subscribe_to_zone_of(id, store, now);
        }
    }

    /// Has a client that has come from another home wait for its view. Returns whether it must.
    pub(super) fn await_view(&mut self, player: WorkspaceId, store: &Store, now: Time) -> bool {
        for id in store.owned_by(player) {
            self.subscribe_to_zone_of(id, store, now);
        }
        let must_wait = !self.has_view_of(player, store);
        self.awaiting_view.extend(must_wait.then_some((player, now + MAX_WAIT)));
        must_wait
    }

    fn has_view_of(&self, player: WorkspaceId, store: &Store) -> bool {
        let node = self.seat.node;
        let eyes = store.owned_by(player).filter(|id| id.is_of(player)).filter_map(|id| store.row(id));
        let is_held = |(index, row): (usize, usize)| {
            let position = store.view().entity(row).position();
            match self.locator.remote_zone_at(position, node) {
                // The client is about to be handed on, as after a failover.
                Some(_) if index == 0 => self.locator.destination(store, row, node).is_none(),
                Some(zone) => self.holds(Topic::Zone(zone)),
                None => !self.barrier.is_arriving(self.locator.zone_at(position)),
            }
        };
        self.holds(Topic::Everything) || eyes.enumerate().all(is_held)
    }
}

impl ZoneServer {
    /// Serves the clients whose views have arrived, or who have waited long enough.
    pub(super) fn serve_clients_with_views(&mut self, cx: &mut Context<'_>) {
        let waiting = self.state.awaiting_view.iter();
        let ready = waiting.filter(|(player, end)| **end <= cx.now() || self.state.has_view_of(**player, cx.store()));
        for player in Vec::from_iter(ready.map(|(player, _)| *player)) {
            self.state.awaiting_view.remove(&player);
            self.start_serving(player, cx);
        }
    }
}
