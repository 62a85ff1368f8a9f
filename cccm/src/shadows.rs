use std::cell::RefCell;
use std::rc::Rc;

use plugsync_workspace_model::{EntityId, Master, News, NodeId, States, Time, Verdict};

use crate::{Context, Lifetimes};

/// Changes a copy's *shadows*, which are the entities whose masters are other servers.
///
/// The cluster layer goes through these methods, not straight to the store, so that the follower stays in step.
pub trait Shadows {
    /// The first and last states that the other masters must be sent. From now on they are recorded even without peers.
    fn share_lifetimes(&mut self) -> Rc<RefCell<Lifetimes>>;

    /// Called for each message from another master, before the states in it are merged.
    fn on_message(&mut self, sent: Time, cx: &mut Context<'_>);

    /// Adds an entity that is not here yet, and returns its row. Its state must be merged next.
    fn insert(&mut self, id: EntityId, master: Master, cx: &mut Context<'_>) -> usize;

    /// Merges what is newer in one row of `states` into one row of the store. `rows` names them in that order.
    fn merge(&mut self, states: &States, rows: (usize, usize), cx: &mut Context<'_>) -> News;

    /// Marks a row as at rest: it is no longer being written.
    fn rest(&mut self, row: usize, cx: &mut Context<'_>);

    /// Called when this node has become a row's master.
    fn become_master(&mut self, row: usize, cx: &mut Context<'_>);

    /// Removes an entity that existed until `at`.
    fn remove(&mut self, id: EntityId, at: Time, cx: &mut Context<'_>);

    /// Removes an entity that still exists, but that this server no longer needs.
    fn evict(&mut self, id: EntityId, cx: &mut Context<'_>);

    /// Sends a player who has returned to a stored world some rows that it has been named the master of.
    fn return_to_owner(&mut self, player: NodeId, rows: &[usize], cx: &mut Context<'_>);

    /// Completes a player's switch of servers: drops the entities that the new server has not sent again, and takes the
    /// verdicts that the old server had reached.
    fn finish_switch(&mut self, sent: Time, verdicts: Vec<(u64, Verdict)>, cx: &mut Context<'_>);
}
