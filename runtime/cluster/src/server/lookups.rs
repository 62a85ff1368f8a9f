//! In a divided world, gets a turn the entities that it has asked for and that this server does not hold.

use std::collections::BTreeSet;

use plugsync_cccm::{Context, Delivery};
use plugsync_workspace_model::{EntityId, NodeId, ReadSet, Store, Time, WorkspaceId};

use super::state::ServerState;
use super::{MasteredItem, ZoneServer};
use crate::messages::{ClusterMessage, SubscriptionChange, Topic};

/// A turn that needs more topics than this is given the whole world.
const MAX_TOPICS: usize = 4096;

impl ServerState {
    /// Whether this server can lack an entity that exists.
    fn may_lack_entities(&self) -> bool {
        let is_alone = self.locator.shard_map.servers.len() == 1 && !self.is_failover_pending();
        self.locator.is_divided && !is_alone && self.disk_node() != Some(self.seat.node)
    }

    /// During a failover, the oldest server may learn that it is a player's home before it has that player's entities.
    fn holds_all_of(&self, owner: WorkspaceId) -> bool {
        let is_awaited =
            self.awaiting_admission.range(NodeId::new(owner, 0)..=NodeId::new(owner, u16::MAX)).next().is_some();
        self.home_of(owner) == Some(self.seat.node) && !is_awaited && !self.failover.is_collecting_reports()
    }

    /// The topics for those of some entities that are not here, and may be elsewhere.
    pub(super) fn topics_of_missing(&self, ids: impl Iterator<Item = EntityId>, store: &Store) -> BTreeSet<Topic> {
        if !self.may_lack_entities() {
            return BTreeSet::new();
        }
        let is_known = |id: &EntityId| {
            store.row(*id).is_some()
                || self.tombstones.has(MasteredItem::Entity(*id))
                || (id.is_of(id.owner()) && self.holds_all_of(id.owner()))
        };
        ids.filter(|id| !is_known(id)).map(Topic::Entity).collect()
    }

    /// The topics without which a run of the rules may have missed an entity.
    pub(super) fn topics_of_run(&mut self, read: &ReadSet, store: &Store, now: Time) -> BTreeSet<Topic> {
        if !self.may_lack_entities() {
            return BTreeSet::new();
        }
        // An operation that follows references is run again after each, and needs the earlier ones to stay.
        for id in read.entities.iter().filter(|_| !read.has_scanned) {
            self.subscriptions.extend(Topic::Entity(*id), now);
        }
        let mut topics = self.topics_of_missing(read.missing.iter().copied(), store);
        topics.extend(read.owners.iter().filter(|owner| !self.holds_all_of(**owner)).copied().map(Topic::Owner));
        if read.has_scanned || topics.len() > MAX_TOPICS { BTreeSet::from([Topic::Everything]) } else { topics }
    }

    /// Whether every entity of a topic is here.
    pub(super) fn holds(&self, topic: Topic) -> bool {
        !self.may_lack_entities() || [topic, Topic::Everything].into_iter().any(|it| self.subscriptions.is_complete(it))
    }

    pub(super) fn look_up(&mut self, topics: &BTreeSet<Topic>, now: Time) {
        for topic in topics {
            self.subscriptions.subscribe(*topic, now);
        }
    }

    /// Whether a player's entities are here. One who returns to a stored world may have them anywhere.
    pub(super) fn has_entities_of(&mut self, player: NodeId, now: Time) -> bool {
        if self.visit_of(player) == 0 || !self.may_lack_entities() {
            return true;
        }
        self.subscriptions.subscribe(Topic::Owner(player.workspace()), now);
        self.holds(Topic::Owner(player.workspace()))
    }

    pub(super) fn watch_whole_world(&mut self, now: Time) {
        if self.locator.is_divided && self.disk_node() != Some(self.seat.node) {
            self.subscriptions.subscribe(Topic::Everything, now);
        }
    }

    /// Subscribes to the zone of an entity through which a client sees. A client's home follows only its first entity.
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

    /// Extends the subscriptions that are still needed, and ends the others.
    pub(super) fn renew_subscriptions(&mut self, store: &Store, now: Time) {
        for id in Vec::from_iter(self.clients.keys().flat_map(|player| store.owned_by(*player).skip(1))) {
            self.subscribe_to_zone_of(id, store, now);
        }
        let of_players = self.awaiting_admission.iter().map(|player| Topic::Owner(player.workspace()));
        let of_zones = (!self.new_zones.0.is_empty()).then_some(Topic::ShardMap(self.new_zones.1));
        for topic in self.transactions.topics().chain(of_players).chain(of_zones) {
            self.subscriptions.extend(topic, now);
        }
        let ended = self.subscriptions.expire(now);
        // A shadow of a zone goes when its sender withdraws it.
        let by_id = ended.into_iter().filter(|topic| !matches!(topic, Topic::Zone(_)));
        self.shadows.to_review.extend(self.entities_of(by_id, store));
    }

    /// The entities here that belong to some topics. In a world that is not divided, no topic decides who holds what.
    fn entities_of(&self, topics: impl Iterator<Item = Topic>, store: &Store) -> Vec<EntityId> {
        let mut ids = Vec::new();
        for topic in topics.filter(|_| self.locator.is_divided) {
            match topic {
                Topic::Everything => return store.view().ids().into(),
                Topic::Zone(zone) => {
                    let near = store.view().entities().filter(|it| self.locator.is_near_zone(it.position(), zone));
                    ids.extend(near.map(|it| it.id()));
                }
                Topic::Owner(owner) => ids.extend(store.owned_by(owner)),
                Topic::Entity(id) => ids.extend(store.row(id).map(|_| id)),
                Topic::ShardMap(_) => {}
            }
        }
        ids
    }

    /// Notes the zones that a new shard map has added to those that this server `had`.
    pub(super) fn await_new_zones(&mut self, had: &BTreeSet<usize>, now: Time) {
        let gained = Vec::from_iter(self.locator.zones_of(self.seat.node).filter(|zone| !had.contains(zone)));
        if !gained.is_empty() && self.may_lack_entities() {
            self.new_zones.0.extend(gained);
            self.new_zones.1 = self.locator.shard_map.version;
            self.subscriptions.subscribe(Topic::ShardMap(self.new_zones.1), now);
        }
    }

    /// Tells all peers of this server's new subscriptions, and asks for the next round of answers.
    pub(super) fn send_subscriptions(&mut self, cx: &mut Context<'_>) {
        if let Some(change) = self.subscriptions.next_change() {
            self.message.begin(&ClusterMessage::Subscribe(change));
            for peer in self.dirty.neighbours() {
                cx.send(peer, Delivery::Reliable, &self.message);
            }
        }
    }

    pub(super) fn on_subscribe(&mut self, from: NodeId, change: &SubscriptionChange, cx: &mut Context<'_>) {
        self.subscriptions.apply(from, change);
        let topics = change.added.iter().chain(&change.removed).copied();
        self.redistribute(self.entities_of(topics, cx.store()).into_iter());
        if let Some(peer) = self.dirty.peer(from).filter(|peer| peer.last_request < change.request) {
            peer.last_request = change.request;
            self.send_changes(from, cx);
        }
    }
}

impl ZoneServer {
    /// Completes the subscriptions that all peers have answered, and admits the players who have waited for those.
    pub(super) fn complete_lookups(&mut self, cx: &mut Context<'_>) {
        if self.state.has_world && !self.state.is_failover_pending() && self.state.subscriptions.complete_answered() {
            if self.state.subscriptions.is_complete(Topic::ShardMap(self.state.new_zones.1)) {
                self.state.new_zones.0.clear();
            }
            self.admit_waiting_players(cx);
        }
    }
}
