//! Interest management: keeps each feed's subscriptions to the entities that its player is interested in.

use plugsync_workspace_model::{EntityId, Matcher, MatcherFactory, Store, WorkspaceId};

use super::feed::PeerFeed;
use super::messages::Removal;
use super::state_table::StateTable;
use super::subscription::Subscription;
use crate::Seat;

pub(super) struct Relevance {
    pub(super) matcher: Box<dyn Matcher>,
    /// Whether the players' eyes are on another connector, so that they can move with no change here.
    pub(super) has_lent_eyes: bool,
    seat: Seat,
    /// A reusable buffer for a feed's earlier subscriptions.
    earlier: Vec<Subscription>,
}

impl Relevance {
    pub(super) fn new(interest: &dyn MatcherFactory, seat: &Seat) -> Self {
        Self { matcher: interest.matcher(), has_lent_eyes: interest.eyes().is_some(), seat: *seat, earlier: Vec::new() }
    }

    /// Tells the matcher where a player's eyes on another connector are, if that is where they are.
    pub(super) fn update_eyes(&mut self, player: WorkspaceId, store: &Store) {
        if self.has_lent_eyes {
            self.matcher.set_eyes(player, &mut store.eyes(player));
        }
    }

    /// Subscribes a feed to its player's entities of interest, and queues the removal of all others. Entities that have
    /// been published after the round `since` become pending.
    pub(super) fn apply(
        &mut self,
        (feed, since): (&mut PeerFeed, u64),
        removal_of: impl Fn(EntityId) -> Removal,
        table: &mut StateTable,
        store: &Store,
    ) {
        let (player, peer) = (feed.player(), Some(feed.peer));
        let source = |id| store.row(id).and_then(|row| self.seat.towards(store.masters()[row].node));
        let entities = self.matcher.entities_for(player, store).iter().copied();
        let PeerFeed { subscriptions, removals, .. } = feed;
        std::mem::swap(subscriptions, &mut self.earlier);
        let mut earlier = self.earlier.drain(..).peekable();
        let mut lose = |lost: Subscription| removals.extend(lost.is_announced().then(|| removal_of(lost.id)));
        for id in entities.filter(|id| id.owner() != player || source(*id) != peer) {
            while let Some(lost) = earlier.next_if(|it| it.id < id) {
                lose(lost);
            }
            let Some(mut subscription) = earlier.next_if(|it| it.id == id) else {
                subscriptions.extend(table.refresh_one(store, id).map(|row| Subscription::owed(id, row)));
                continue;
            };
            if let Some(row) = table.row(id, subscription.row) {
                subscription.row = row;
                let (round, kind) = table.published[row];
                if round > since {
                    subscription.mark_pending(kind);
                }
            }
            subscriptions.push(subscription);
        }
        for lost in earlier {
            lose(lost);
        }
    }
}
