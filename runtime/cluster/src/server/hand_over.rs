//! Hands entities and players over to the servers that they belong to.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_cccm::{Context, ReplicaEvent};
use plugsync_workspace_model::{EntityId, Master, NodeId, Rulebook, Store, WorkspaceId};

use super::state::ServerState;
use super::{MasteredItem, SCAN_LOCK, ZoneServer};

/// How much is handed over to one peer, in one batch.
#[derive(Default)]
pub(super) struct HandOverCount {
    pub(super) entities: usize,
    players: usize,
}

impl ZoneServer {
    pub(super) fn hand_over_misplaced(&mut self, cx: &mut Context<'_>) {
        let node = self.seat.node;
        let mut entities = BTreeSet::from_iter(mem::take(&mut self.state.to_place).into_keys());
        if cx.store().view().schema().parent().is_some() {
            // A parent can carry a child across a border without any write to the child.
            entities.extend(cx.store().view().entities().filter(|it| it.parent().is_some()).map(|it| it.id()));
        }
        for id in &entities {
            self.state.subscribe_to_zone_of(*id, cx.store(), cx.now());
        }
        let mut players = BTreeSet::from_iter(entities.iter().map(|id| id.owner()));
        if !self.state.locator.shard_map.serving.contains(&node) {
            players.extend(self.state.clients.keys());
        }
        let mut hand_overs = BTreeMap::<_, HandOverCount>::new();
        for player in players {
            let Some(to) = self.state.next_home(player, cx.store()) else { continue };
            self.hand_over_client(player, to, hand_overs.entry(to).or_default(), cx);
            for id in cx.store().owned_by(player) {
                self.state.transactions.unpin(id);
                self.state.dirty.add_entity(to, id);
                if self.state.locator.is_divided() && self.state.is_players(id) {
                    self.state.shadows.begin_overlap(id, cx.now());
                }
                if self.state.is_players(id) {
                    self.state.hand_over_saving(id, cx.store());
                }
                entities.insert(id);
            }
        }
        for id in entities {
            let store = cx.store();
            let row =
                store.row(id).filter(|row| store.masters()[*row].node == node && !self.state.must_stay(*row, store));
            let to = row.and_then(|row| self.state.locator.destination(store, row, node));
            if let Some(to) = to.filter(|to| self.state.dirty.knows(*to)) {
                hand_overs.entry(to).or_default().entities += self.state.hand_over_entity(id, to, cx);
            }
        }
        for (to, count) in hand_overs {
            self.state.send_hand_over(to, count, cx);
        }
    }

    fn hand_over_client(&mut self, player: WorkspaceId, to: NodeId, count: &mut HandOverCount, cx: &mut Context<'_>) {
        let Some((client, hand_over_data)) = self.release_client(player, cx) else { return };
        self.state.homes.insert(client.node, Master { node: to, epoch: client.home_epoch.saturating_add(1) });
        if let Some(peer) = self.state.dirty.peer(to) {
            peer.dirty_items.insert(MasteredItem::Player(client.node));
            peer.dirty_items
                .extend(hand_over_data.iter().flat_map(|it| it.written.keys()).copied().map(MasteredItem::Entity));
        }
        count.players += 1;
        self.state.client_hand_overs.extend(hand_over_data.map(|data| (client.node, data)));
    }
}

impl ServerState {
    /// Whether a row's entity stays here for now, wherever it belongs.
    fn must_stay(&self, row: usize, store: &Store) -> bool {
        let entity = store.view().entity(row);
        // Far from this server's zones, a step would find the entity without its surroundings.
        let is_out_of_context = self.locator.is_divided()
            && store.view().schema().rules().is_some_and(Rulebook::steps)
            && self.locator.remote_zone_at(entity.position(), self.seat.node).is_some();
        match is_out_of_context {
            true => self.transactions.wanted_since(entity.id()).is_some(),
            false => self.transactions.is_pinned(entity.id()),
        }
    }

    /// The server that a client must move to, if any. A client follows its first entity.
    fn next_home(&mut self, player: WorkspaceId, store: &Store) -> Option<NodeId> {
        let client = self.clients.get_mut(&player).filter(|client| !client.may_lack_own_entities)?;
        let node = self.seat.node;
        let first = store.owned_by(player).find(|id| id.is_of(player)).and_then(|id| store.row(id));
        let next = match first {
            Some(row) => {
                client.zone = self.locator.zone_at(store.world_position(row));
                self.locator.destination(store, row, node)
            }
            None => self.locator.default_home(client.node).filter(|_| !self.locator.shard_map.serving.contains(&node)),
        };
        next.filter(|next| self.dirty.knows(*next))
    }

    /// Names an entity's next master, which must then be [told](Self::send_hand_over). Returns how many entities moved:
    /// 0 or 1.
    pub(super) fn hand_over_entity(&mut self, id: EntityId, to: NodeId, cx: &mut Context<'_>) -> usize {
        let (now, store) = (cx.now(), cx.store_mut());
        if id == SCAN_LOCK {
            self.scan_lock = Master { node: to, epoch: self.scan_lock.epoch.saturating_add(1) };
            self.transactions.unpin(id);
            self.mark_all_dirty(to, store);
            return 0;
        }
        let Some(row) = store.row(id).filter(|_| self.dirty.knows(to)) else { return 0 };
        let is_saved = self.hand_over_saving(id, store);
        if let Some(peer) = self.dirty.peer(to) {
            peer.dirty_items.insert(MasteredItem::Entity(id));
            peer.saved_hand_overs.extend(is_saved.then_some(id));
        }
        self.transactions.unpin(id);
        self.dirty.set_moving(id);
        let next = Master { node: to, epoch: store.masters()[row].epoch.saturating_add(1) };
        if self.locator.is_divided() {
            self.shadows.await_arrival(id, next);
            self.shadows.successors.insert(id, next, now);
        }
        store.hand_over(row, next).into()
    }

    pub(super) fn send_hand_over(&mut self, to: NodeId, count: HandOverCount, cx: &mut Context<'_>) {
        cx.host().reporter().report(ReplicaEvent::HandedOver(count.entities + count.players));
        self.await_changes_in_flight(cx);
        // A new server that is not a neighbour may still be waiting for the world. It would show a player an empty
        // world, and after a crash it could hold one half of a trade whose other half is lost.
        if self.has_world && self.dirty.peer(to).is_some_and(|it| !it.has_world) {
            self.send_world(&[to], cx);
        }
        self.send_confirmed(to, cx);
    }
}
