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
        self.locator.is_divided() && !is_alone
    }

    /// During a failover, the oldest server may learn that it is a player's home before it has that player's entities.
    fn holds_all_of(&self, owner: WorkspaceId) -> bool {
        let is_awaited = match self.is_server_workspace(owner) {
            true => !self.loading.is_complete,
            false => self.awaiting_admission.range(owner.nodes()).next().is_some(),
        };
        self.home_of(owner) == Some(self.seat.node) && !is_awaited && !self.failover.is_leading()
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
        if self.locator.is_divided() {
            self.subscriptions.subscribe(Topic::Everything, now);
        }
    }

    /// Extends the subscriptions that are still needed, and ends the others.
    pub(super) fn renew_subscriptions(&mut self, store: &Store, now: Time) {
        self.subscribe_to_views(store, now);
        let of_players = self.awaiting_admission.iter().map(|player| Topic::Owner(player.workspace()));
        for topic in self.transactions.topics().chain(of_players).chain(self.barrier.pending()) {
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
        for topic in topics.filter(|_| self.locator.is_divided()) {
            match topic {
                Topic::Everything => return store.view().ids().into(),
                Topic::Zone(zone) => {
                    let near = store.view().entities().filter(|it| self.locator.is_near_zone(it.position(), zone));
                    ids.extend(near.map(|it| it.id()));
                }
                Topic::Owner(owner) => ids.extend(store.owned_by(owner)),
                Topic::Entity(id) => ids.extend(store.row(id).map(|_| id)),
                Topic::Barrier(_) => {}
            }
        }
        ids
    }

    /// Waits for all peers to act on the newest shard map and plan, and so to send what some zones of this server's need.
    pub(super) fn start_barrier(&mut self, arriving_zones: Vec<usize>, now: Time) {
        if self.may_lack_entities() {
            self.subscriptions.subscribe(self.barrier.start(arriving_zones), now);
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
            if self.state.barrier.pending().is_some_and(|barrier| self.state.subscriptions.is_complete(barrier)) {
                self.state.barrier.complete();
            }
            self.admit_waiting_players(cx);
            self.serve_clients_with_views(cx);
        }
    }
}
