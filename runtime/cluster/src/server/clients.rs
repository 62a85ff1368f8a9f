//! How a zone server admits its clients, handles their messages, and removes them.

use std::collections::BTreeMap;
use std::mem;

use plugsync_cccm::wire::Malformed;
use plugsync_cccm::{Context, Delivery, Incoming, VerdictHistory};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{EntityId, Master, NodeId, Store, Time, WorkspaceId};
use serde::{Deserialize, Serialize};

use super::dirty_sets::ChangeUrgency;
use super::state::ServerState;
use super::{MasteredItem, ZoneServer};
use crate::messages::ClusterMessage;

/// No player submits this many operations, and counting on from it cannot overflow.
const MAX_OPERATIONS: u64 = 1 << 48;
/// After this long, every server is taken to have received a write.
const WRITES_KEPT: Time = Time::from_secs(30.0);

/// A client, as its server knows it.
pub(super) struct ServedClient {
    pub(super) node: NodeId,
    pub(super) home_epoch: u32,
    /// The zone of the client's first entity.
    pub(super) zone: usize,
    /// Whether the number of the client's next operation is known. After a crash, only the client can say.
    has_history: bool,
    /// Whether the client has said which entities it has. Until then, they are not saved from here, since
    /// some may be shadows of those that it has despawned.
    pub(super) has_arrived: bool,
    /// Whether the client may have yet to get its entities back, and so must stay here.
    pub(super) may_lack_own_entities: bool,
    /// The entities that the client's operations have recently written, each with the time of the write.
    pub(super) written: BTreeMap<EntityId, Time>,
}

impl ServedClient {
    pub(super) fn forget_old_writes(&mut self, now: Time) {
        self.written.retain(|_, at| now - *at < WRITES_KEPT);
    }
}

/// What goes with a player from one home server to the next.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ClientHandOver {
    history: VerdictHistory,
    /// The entities that the player's operations have recently written. The new home gives the player verdicts, and
    /// must then show their effects. Replication may be slower than the player, so each hand-over carries these
    /// entities' states.
    pub(super) written: BTreeMap<EntityId, Time>,
}

impl ZoneServer {
    pub(super) fn on_peer_joined(&mut self, node: NodeId, cx: &mut Context<'_>) {
        self.state.present.insert(node);
        let visit = cx.host().operations().first_number(node.workspace());
        if visit > 0 {
            self.state.visits.insert(node, visit);
            self.state.tombstones.remove(MasteredItem::Player(node));
            self.state.client_hand_overs.remove(&node);
        }
        self.assign_first_home(node, cx);
    }

    /// Gives a new player its first home. All servers learn of the player under the same shard map, so they agree
    /// without exchanging messages.
    pub(super) fn assign_first_home(&mut self, player: NodeId, cx: &mut Context<'_>) {
        let Some(default_home) = self.state.locator.default_home(player).filter(|_| !self.state.is_zone_server(player))
        else {
            return;
        };
        let default_home =
            self.state.disk_node().filter(|_| self.state.is_returning_owner(player)).unwrap_or(default_home);
        self.state.homes.insert(player, Master::first(default_home));
        self.state.redistribute(cx.store().owned_by(player.workspace()));
        if default_home == self.seat.node {
            self.admit_new_player(player, cx);
        }
    }

    /// Admits a player who has had no other home. Without the world, this server would show the player an empty one.
    pub(super) fn admit_new_player(&mut self, player: NodeId, cx: &mut Context<'_>) {
        if !self.state.has_world || !self.state.has_entities_of(player, cx.now()) {
            self.state.awaiting_admission.insert(player);
        } else if self.state.is_returning_owner(player) && !self.hand_back(player, cx) {
            // The admission is tried again once the player's entities are here.
        } else if self.state.present.contains(&player) {
            let history = (self.state.visit_of(player), Vec::new());
            self.admit_client(player, 0, Some(ClientHandOver { history, written: BTreeMap::new() }), cx);
        } else {
            self.handle_departure(player, cx);
        }
    }

    pub(super) fn admit_waiting_players(&mut self, cx: &mut Context<'_>) {
        for player in mem::take(&mut self.state.awaiting_admission) {
            self.admit_new_player(player, cx);
        }
    }

    pub(super) fn merge_home(
        &mut self,
        (player, home): (NodeId, Master),
        hand_over_data: Option<ClientHandOver>,
        from: NodeId,
        cx: &mut Context<'_>,
    ) {
        let is_new = self.state.homes.get(&player).is_none_or(|known| home.epoch > known.epoch);
        if is_new && !self.state.tombstones.has(MasteredItem::Player(player)) {
            self.relay(MasteredItem::Player(player), ChangeUrgency::Altered, from);
            self.set_home(player, home, hand_over_data.filter(|it| it.history.0 < MAX_OPERATIONS), cx);
        } else if hand_over_data.is_none() && self.state.homes.get(&player) == Some(&home) {
            self.state.client_hand_overs.remove(&player);
        }
    }

    pub(super) fn set_home(
        &mut self,
        player: NodeId,
        home: Master,
        hand_over_data: Option<ClientHandOver>,
        cx: &mut Context<'_>,
    ) {
        self.state.homes.insert(player, home);
        self.state.redistribute(cx.store().owned_by(player.workspace()));
        self.state.client_hand_overs.remove(&player);
        if home.node != self.seat.node || player == self.seat.node {
            return self.state.client_hand_overs.extend(hand_over_data.map(|data| (player, data)));
        }
        self.state.dirty.announce(MasteredItem::Player(player));
        if !self.state.present.contains(&player) {
            self.handle_departure(player, cx);
        } else if !self.state.is_zone_server(player) {
            self.admit_client(player, home.epoch, hand_over_data, cx);
        }
    }

    fn admit_client(
        &mut self,
        player: NodeId,
        home_epoch: u32,
        hand_over_data: Option<ClientHandOver>,
        cx: &mut Context<'_>,
    ) {
        let (history, written) = hand_over_data.map(|data| (data.history, data.written)).unzip();
        let workspace = player.workspace();
        let has_history = history.is_some();
        let written = written.unwrap_or_default();
        let may_lack_own_entities =
            self.state.is_returning_owner(player) && self.state.disk_node() == Some(self.seat.node);
        let client = ServedClient {
            node: player,
            home_epoch,
            zone: 0,
            has_history,
            has_arrived: false,
            may_lack_own_entities,
            written,
        };
        self.state.clients.insert(workspace, client);
        self.state.place_entities_of(workspace, cx.store());
        self.state.delay_gathering(cx);
        if let Some(history) = history {
            cx.host().operations().insert(workspace, history);
        }
        if home_epoch == 0 || !self.state.await_view(workspace, cx.store(), cx.now()) {
            self.start_serving(workspace, cx);
        }
    }

    /// Tells a client that this is its home, and sends it a snapshot.
    pub(super) fn start_serving(&mut self, workspace: WorkspaceId, cx: &mut Context<'_>) {
        let Some(&ServedClient { node: player, home_epoch, has_history, .. }) = self.state.clients.get(&workspace)
        else {
            return;
        };
        let history = has_history.then(|| cx.host().operations().history(workspace));
        let (module_epoch, visit) = (self.state.module_epoch, self.state.visit_of(player));
        self.state.send_to_client(player, &ClusterMessage::Admit { home_epoch, module_epoch, visit, history }, cx);
        self.with_module(cx, |module, cx| {
            if home_epoch > 0 {
                cx.mark_rejoin();
            }
            module.start_serving(player, cx);
        });
        self.state.send_to_client(player, &ClusterMessage::SnapshotComplete { home_epoch }, cx);
    }

    /// Stops serving a client, and drops its undecided operations.
    pub(super) fn release_client(
        &mut self,
        player: WorkspaceId,
        cx: &mut Context<'_>,
    ) -> Option<(ServedClient, Option<ClientHandOver>)> {
        let mut client = self.state.clients.remove(&player)?;
        self.state.awaiting_view.remove(&player);
        self.module.stop_serving(client.node);
        self.state.transactions.cancel(player);
        for (id, ..) in self.entities_mastered_by(client.node, cx) {
            self.state.dirty.record_local_change(id, ChangeUrgency::Moved, cx.now());
        }
        let hand_over_data =
            ClientHandOver { history: cx.host().operations().remove(player), written: mem::take(&mut client.written) };
        let hand_over_data = client.has_history.then_some(hand_over_data);
        Some((client, hand_over_data))
    }

    /// Marks the entities that have stopped changing as at rest. A client reports this itself for its own entities, but
    /// a client that has moved to another server may have reported it too late for this one.
    pub(super) fn detect_rests(&mut self, cx: &mut Context<'_>) {
        for id in self.state.dirty.detect_rests(cx.now()) {
            let is_mastered_by_owner = |row: &usize| !self.state.is_zone_server(cx.store().masters()[*row].node);
            let row = cx
                .store()
                .row(id)
                .filter(is_mastered_by_owner)
                .filter(|_| !self.state.clients.contains_key(&id.owner()));
            if let Some(row) = row {
                self.with_module(cx, |module, cx| module.shadows().rest(row, cx));
            }
        }
    }

    pub(super) fn on_peer_left(&mut self, node: NodeId, cx: &mut Context<'_>) {
        self.state.present.remove(&node);
        if self.release_client(node.workspace(), cx).is_some() {
            self.handle_departure(node, cx);
        }
        let ownerless = cx.store().owned_by(node.workspace()).filter(|id| self.state.is_ownerless(*id));
        for id in Vec::from_iter(ownerless) {
            self.discard(id, cx);
        }
    }

    fn handle_departure(&mut self, player: NodeId, cx: &mut Context<'_>) {
        match self.seat.ownership {
            Ownership::Rules => self.with_module(cx, |module, cx| {
                if let Some(turn) = cx.departure(player.workspace()) {
                    module.play(&turn, cx);
                }
            }),
            _ => {
                if self.state.saves_players_entities() {
                    self.inherit_from(player, cx);
                }
                self.state.forget_player(player.workspace(), cx.now());
            }
        }
    }

    fn discard(&mut self, id: EntityId, cx: &mut Context<'_>) {
        self.state.dirty.set_resting(id);
        self.state.exchange.forget(id);
        self.state.redistribute([id].into_iter());
        self.with_module(cx, |module, cx| module.shadows().remove(id, cx.now(), cx));
    }

    pub(super) fn on_client_message(
        &mut self,
        header: ClusterMessage,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let player = message.from.workspace();
        match (header, self.state.clients.get_mut(&player)) {
            (ClusterMessage::Module { home_epoch }, Some(client))
                if client.home_epoch == home_epoch && client.has_arrived =>
            {
                self.on_module_message(message, cx)
            }
            (ClusterMessage::Arrived { home_epoch, next, mut mastered, awaits_own }, Some(client))
                if client.home_epoch == home_epoch =>
            {
                if client.has_arrived
                    || self.state.awaiting_view.contains_key(&player)
                    || next >= MAX_OPERATIONS
                    || !message.bytes.is_empty()
                {
                    return Err(Malformed("an arrival that cannot be"));
                } else if !client.has_history {
                    cx.host().operations().insert(player, (next, Vec::new()));
                }
                client.has_history = true;
                client.has_arrived = true;
                client.may_lack_own_entities &= awaits_own;
                mastered.sort_unstable();
                if awaits_own {
                    self.send_own_entities(message.from, home_epoch, &mastered, cx);
                } else {
                    self.drop_despawned(message.from, &mastered, cx);
                }
                Ok(())
            }
            (ClusterMessage::OwnEntitiesArrived { home_epoch }, Some(client)) if client.home_epoch == home_epoch => {
                client.may_lack_own_entities = false;
                self.state.place_entities_of(player, cx.store());
                Ok(())
            }
            (
                ClusterMessage::Module { .. }
                | ClusterMessage::Arrived { .. }
                | ClusterMessage::OwnEntitiesArrived { .. },
                _,
            ) => Ok(()),
            _ => Err(Malformed("a message that only a server may send")),
        }
    }

    /// Despawns a client's entities that are not among those that it has `mastered`. It may have told its last server too
    /// late.
    fn drop_despawned(&mut self, player: NodeId, mastered: &[EntityId], cx: &mut Context<'_>) {
        for (id, ..) in self.entities_mastered_by(player, cx) {
            if mastered.binary_search(&id).is_err() {
                self.discard(id, cx);
                self.state.add_tombstone(MasteredItem::Entity(id), cx.now());
                self.state.commit_clients_change(ChangeUrgency::Altered, cx);
            } else {
                // If the client's last server has died, no other server will tell the peers when the entity is at rest.
                self.state.record_local_change(id, ChangeUrgency::Moved, cx.now());
            }
        }
    }

    /// Passes a client's message to the module. A client that is the master of its own entities changes them this way,
    /// so the changes are marked for the peers.
    fn on_module_message(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let before = self.entities_mastered_by(message.from, cx);
        self.with_module(cx, |module, cx| module.receive(message, cx))?;
        for (id, ..) in &before {
            if cx.store().row(*id).is_none() {
                self.state.add_tombstone(MasteredItem::Entity(*id), cx.now());
                self.state.commit_clients_change(ChangeUrgency::Altered, cx);
            }
        }
        for (id, revision, stamp) in self.entities_mastered_by(message.from, cx) {
            let change = match before.binary_search_by_key(&id, |(id, ..)| *id).map(|index| before[index]) {
                Ok((_, earlier, _)) if earlier == revision => continue,
                Ok((.., earlier)) if earlier == stamp => ChangeUrgency::Moved,
                _ => ChangeUrgency::Altered,
            };
            self.state.record_local_change(id, change, cx.now());
            self.state.commit_clients_change(change, cx);
        }
        Ok(())
    }

    /// The entities that a client is the master of, each with its revision and its non-motion stamp.
    fn entities_mastered_by(&self, player: NodeId, cx: &Context<'_>) -> Vec<(EntityId, u64, i64)> {
        let store = cx.store();
        let owned = (self.seat.ownership == Ownership::Spawner).then(|| store.owned_by(player.workspace()));
        let rows = owned.into_iter().flatten().filter_map(|id| Some((id, store.row(id)?)));
        rows.map(|(id, row)| (id, store.revision_of(row), self.state.non_motion_stamp(store, row))).collect()
    }
}

impl ServerState {
    /// Has the next interval check where a player and its entities belong.
    fn place_entities_of(&mut self, player: WorkspaceId, store: &Store) {
        for id in store.owned_by(player) {
            self.to_place.entry(id).or_default();
        }
    }

    pub(super) fn send_to_client(&mut self, player: NodeId, header: &ClusterMessage, cx: &mut Context<'_>) {
        cx.send(player, Delivery::Reliable, self.message.begin(header));
    }

    /// Forgets a player whose departure has been handled.
    pub(super) fn forget_player(&mut self, player: WorkspaceId, now: Time) {
        for (node, _) in Vec::from_iter(self.homes.extract_if(player.nodes(), |_, _| true)) {
            self.client_hand_overs.remove(&node);
            self.add_tombstone(MasteredItem::Player(node), now);
        }
    }
}
