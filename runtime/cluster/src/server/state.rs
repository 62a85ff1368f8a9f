//! Everything that a zone server knows besides its store, and the hooks through which it observes its module.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use plugsync_cccm::wire::Message;
use plugsync_cccm::{
    CommitIndex, Context, Delivery, Lifetimes, MasterExchange, Messenger, ProbeReporter, Seat, TurnDecision,
};
use plugsync_persistence::Persistence;
use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{EntityId, FieldKind, Master, NodeId, PlugIn, Store, Time, Turn, WorkspaceId, Write};

use super::backups::Backups;
use super::barrier::Barrier;
use super::clients::{ClientHandOver, ServedClient};
use super::departures::StoredDepartures;
use super::dirty_sets::{ChangeUrgency, DirtySets};
use super::failover::Failover;
use super::loading::Loading;
use super::recent::RecentFacts;
use super::shadows::{OVERLAP, ShadowTable};
use super::step_split::is_movement;
use super::subscriptions::Subscriptions;
use super::transactions::PendingTransactions;
use super::unsaved::UnsavedChanges;
use super::{MasteredItem, SCAN_LOCK};
use crate::Saving;
use crate::layer::{ModuleLayer, with_layer};
use crate::messages::ClusterMessage;
use crate::shard_map::ShardLocator;

/// How long after an entity was last sent to a peer it is remembered what that peer has of it.
const BASELINES_KEPT: Time = Time::from_secs(2.0);

pub(super) struct ServerState {
    pub(super) seat: Seat,
    pub(super) masters: Masters,
    pub(super) locator: ShardLocator,
    pub(super) saving: Saving,
    /// `None` unless the store is saved.
    pub(super) unsaved: Option<UnsavedChanges>,
    /// The index of the last batch that has had changes to save.
    pub(super) last_saving_batch: CommitIndex,
    /// `Some` once the server with the disk is about to stop. At that server, it has the peers that have yet to send all
    /// that is unsaved.
    pub(super) gathering: Option<BTreeSet<NodeId>>,
    /// Whether this server has received the world or, if that is divided, one peer's part. Until then, it writes nothing.
    pub(super) has_world: bool,
    pub(super) loading: Loading,
    pub(super) departures: StoredDepartures,
    /// How often the module has been swapped.
    pub(super) module_epoch: u32,
    pub(super) barrier: Barrier,
    /// The other copies that are in the game.
    pub(super) present: BTreeSet<NodeId>,
    /// For each player who has returned to a stored world, the number of the first operation since then. It tells news of
    /// this visit from news of an earlier one.
    pub(super) visits: BTreeMap<NodeId, u64>,
    /// Each player's home server. The epoch counts the player's hand-overs.
    pub(super) homes: BTreeMap<NodeId, Master>,
    /// The hand-over data of the players who are between two homes. The move may reach the new home by any route.
    pub(super) client_hand_overs: BTreeMap<NodeId, ClientHandOver>,
    pub(super) clients: BTreeMap<WorkspaceId, ServedClient>,
    /// The players whose first home this is, and who are admitted once it has the world and their entities.
    pub(super) awaiting_admission: BTreeSet<NodeId>,
    /// The clients that are not served yet, because this server lacks some of what they see, each with the end of its wait.
    pub(super) awaiting_view: BTreeMap<WorkspaceId, Time>,
    /// The items that are gone, so that a late message cannot bring one back.
    pub(super) tombstones: RecentFacts<MasteredItem, ()>,
    /// The master of the [scan lock](super::SCAN_LOCK).
    pub(super) scan_lock: Master,
    /// The first and last states, which the module records.
    pub(super) lifetimes: Rc<RefCell<Lifetimes>>,
    pub(super) dirty: DirtySets,
    pub(super) shadows: ShadowTable,
    pub(super) subscriptions: Subscriptions,
    pub(super) backups: Backups,
    pub(super) transactions: PendingTransactions,
    pub(super) failover: Failover,
    /// The entities that may now belong to another server, or lead their players there, each with its number of writes
    /// in this interval.
    pub(super) to_place: BTreeMap<EntityId, u32>,
    /// For each zone, the work since the last report.
    pub(super) loads: Vec<u32>,
    /// The earliest time at which a step may next be reported for the session log.
    pub(super) next_reported_step: Time,
    /// For each field, whether it is part of an entity's movement.
    pub(super) is_motion: Vec<bool>,
    pub(super) exchange: MasterExchange,
    /// Reusable buffers.
    pub(super) message: Message,
    pub(super) near: Vec<NodeId>,
}

impl ServerState {
    pub(super) fn new(
        terms: &Terms,
        (seat, module_epoch): (Seat, u32),
        locator: ShardLocator,
        strategy: Option<&PlugIn<dyn Persistence>>,
        lifetimes: Rc<RefCell<Lifetimes>>,
    ) -> Self {
        use FieldKind::{Acceleration, Angle, Position, Rotation, Velocity};
        let is_motion = |kind: &_| matches!(kind, Position | Velocity | Acceleration | Angle | Rotation);
        Self {
            seat,
            masters: terms.masters,
            loads: vec![0; locator.zone_count()],
            locator,
            saving: Saving::by(strategy),
            unsaved: strategy.map(|strategy| UnsavedChanges::new(strategy.clone(), &terms.schema, seat.seed)),
            last_saving_batch: CommitIndex::default(),
            gathering: None,
            has_world: false,
            loading: Loading::new(strategy.is_some()),
            departures: StoredDepartures::default(),
            module_epoch,
            barrier: Barrier::default(),
            visits: BTreeMap::new(),
            present: BTreeSet::new(),
            homes: BTreeMap::new(),
            client_hand_overs: BTreeMap::new(),
            clients: BTreeMap::new(),
            awaiting_admission: BTreeSet::new(),
            awaiting_view: BTreeMap::new(),
            tombstones: RecentFacts::default(),
            scan_lock: Master::first(seat.authority),
            lifetimes,
            dirty: DirtySets::default(),
            shadows: ShadowTable::default(),
            subscriptions: Subscriptions::default(),
            backups: Backups::default(),
            transactions: PendingTransactions::default(),
            failover: Failover::default(),
            to_place: BTreeMap::new(),
            next_reported_step: Time::MIN,
            is_motion: terms.schema.fields().iter().map(|field| is_motion(&field.kind)).collect(),
            near: Vec::new(),
            exchange: MasterExchange::new(terms, &seat),
            message: Message::default(),
        }
    }

    /// The node that saves the store, if any does.
    pub(super) fn disk_node(&self) -> Option<NodeId> {
        self.saving.disk_node(&self.seat)
    }

    /// Whether only a server's backup holds all of that server's entities.
    pub(super) fn relies_on_backups(&self) -> bool {
        self.locator.is_divided() && self.saving == Saving::Never
    }

    /// Whether only the disk holds all of a server's entities besides that server.
    pub(super) fn relies_on_disk(&self) -> bool {
        self.locator.is_divided() && self.saving != Saving::Never
    }

    /// Whether output must wait until the backup has a change.
    pub(super) fn needs_backup(&self, is_only_movement: bool) -> bool {
        match self.saving {
            Saving::Never => !is_only_movement && self.locator.confirms,
            Saving::InBackground => !is_only_movement,
            Saving::Awaited => true,
        }
    }

    pub(super) fn visit_of(&self, player: NodeId) -> u64 {
        self.visits.get(&player).copied().unwrap_or_default()
    }

    pub(super) fn master_of(&self, id: EntityId, store: &Store) -> Option<Master> {
        if id == SCAN_LOCK { Some(self.scan_lock) } else { store.row(id).map(|row| store.masters()[row]) }
    }

    /// Whether nothing needs to be fetched for an entity: its master is here, or it does not exist.
    pub(super) fn is_local(&self, id: EntityId, store: &Store) -> bool {
        self.master_of(id, store).is_none_or(|master| master.node == self.seat.node)
    }

    pub(super) fn is_server_workspace(&self, workspace: WorkspaceId) -> bool {
        workspace.index == self.seat.authority.workspace().index
    }

    /// Whether a node is of the kind that acts as a zone server, alive or not.
    pub(super) fn is_zone_server(&self, node: NodeId) -> bool {
        self.masters == Masters::Everyone || self.is_server_workspace(node.workspace())
    }

    /// Whether an entity is written by the player who owns it, and has gone with that player.
    pub(super) fn is_ownerless(&self, id: EntityId) -> bool {
        let owner = id.owner();
        let first_node = NodeId::new(id.owner(), 0);
        self.is_players(id)
            && self.saving == Saving::Never
            && owner != self.seat.node.workspace()
            && self.present.range(first_node..).next().is_none_or(|node| node.workspace() != owner)
    }

    /// A number that changes whenever anything but the entity's movement does. A teleport does not count as movement.
    pub(super) fn non_motion_stamp(&self, store: &Store, row: usize) -> i64 {
        let times = store.states().written.iter().zip(&self.is_motion).filter(|(_, is_motion)| !**is_motion);
        times.fold(store.view().teleports()[row].into(), |sum: i64, (times, _)| sum.wrapping_add(times[row].nanos()))
    }

    /// Records a change that originates at this server.
    pub(super) fn record_local_change(&mut self, id: EntityId, change: ChangeUrgency, now: Time) {
        self.dirty.record_local_change(id, change, now);
        *self.to_place.entry(id).or_default() += 1;
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.record(id, change);
        }
    }

    pub(super) fn add_tombstone(&mut self, item: MasteredItem, now: Time) {
        self.tombstones.insert(item, (), now);
        self.dirty.announce(item);
        if let (MasteredItem::Entity(id), Some(unsaved)) = (item, &mut self.unsaved) {
            unsaved.record(id, ChangeUrgency::Altered);
        }
    }

    /// Adds this interval's writes to their zones' loads.
    pub(super) fn count_load(&mut self, store: &Store) {
        for (id, writes) in &self.to_place {
            let Some(row) = store.row(*id) else { continue };
            let load = &mut self.loads[self.locator.zone_at(store.world_position(row))];
            *load = load.saturating_add(*writes);
        }
    }

    /// Calls the exchange, with a context that marks its messages as movement.
    pub(super) fn with_movement<T>(
        &mut self,
        cx: &mut Context<'_>,
        handler: impl FnOnce(&mut MasterExchange, &mut Context<'_>) -> T,
    ) -> T {
        let mut header = MovementHeader { module_epoch: self.module_epoch, message: &mut self.message };
        with_layer(&mut header, &self.seat, cx, |cx| handler(&mut self.exchange, cx))
    }

    pub(super) fn expire(&mut self, now: Time, store: &Store) {
        self.exchange.expire(|peer| self.dirty.knows(peer), now - BASELINES_KEPT, store);
        self.tombstones.expire(now);
        if self.locator.forget_former_servers(now - OVERLAP) {
            self.shadows.to_review.extend(store.view().ids());
        }
        for client in self.clients.values_mut() {
            client.forget_old_writes(now);
        }
        if self.locator.is_divided() {
            // A claim is dropped by a server that no longer knows the entity's master.
            self.transactions.reset_claims();
        }
        for id in self.transactions.unpin_unused(now) {
            self.to_place.entry(id).or_default();
        }
    }
}

impl ModuleLayer for ServerState {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message, node: &mut dyn Messenger) {
        let Some(client) = self.clients.get(&to.workspace()) else { return };
        self.loads[client.zone] = self.loads[client.zone].saturating_add(1);
        let message = self.message.begin(&ClusterMessage::Module { home_epoch: client.home_epoch }).enclose(message);
        node.send(to, delivery, message);
    }

    fn on_writes(&mut self, writes: &[Write], now: Time) -> bool {
        let mut is_only_movement = true;
        for write in writes {
            let is_move = is_movement(write, &self.is_motion);
            match write {
                Write::Despawn(id) => self.add_tombstone(MasteredItem::Entity(*id), now),
                _ => self.record_local_change(
                    write.entity(),
                    if is_move { ChangeUrgency::Moved } else { ChangeUrgency::Altered },
                    now,
                ),
            }
            is_only_movement &= is_move;
        }
        !writes.is_empty() && self.needs_backup(is_only_movement) && self.dirty.backup().is_some()
    }

    fn on_turn(&mut self, turn: &Turn, writes: &[Write], now: Time) {
        if let Some(unsaved) = self.unsaved.as_mut().filter(|_| !matches!(turn, Turn::Step(_))) {
            unsaved.keep_together(writes);
        }
        if let Turn::Leave(player) | Turn::Pause(player) = turn {
            if let Some(node) = self.departures.on_run_here(*player).filter(|_| !self.is_disk_node()) {
                self.add_tombstone(MasteredItem::Player(node), now);
            }
            self.forget_player(*player, now);
        } else if let Some(client) = turn.decides().and_then(|id| self.clients.get_mut(&id.player)) {
            client.written.extend(writes.iter().map(|write| (write.entity(), now)));
        }
    }

    fn decide_turn(&mut self, turn: &Turn, store: &Store, now: Time, reporter: &mut dyn ProbeReporter) -> TurnDecision {
        self.evaluate_or_defer(turn, store, now, reporter)
    }
}

/// Puts [`ClusterMessage::Movement`] in front of each message.
struct MovementHeader<'a> {
    module_epoch: u32,
    message: &'a mut Message,
}

impl ModuleLayer for MovementHeader<'_> {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message, node: &mut dyn Messenger) {
        node.send(
            to,
            delivery,
            self.message.begin(&ClusterMessage::Movement { module_epoch: self.module_epoch }).enclose(message),
        );
    }
}
