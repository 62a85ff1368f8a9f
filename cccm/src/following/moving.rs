//! What following adds where there are several masters: entities that other masters tell of, and players who move.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::{EntityId, Master, News, NodeId, Run, States, Time, Verdict};

use super::{Following, Lifetimes, last_written, source};
use crate::{Context, Movable};

/// Changes a copy in ways that its follower keeps up with.
pub struct Shadows<'a>(&'a mut Following);

impl<'a> Shadows<'a> {
    pub(crate) fn of(following: &'a mut Following) -> Self {
        Self(following)
    }

    /// The first and last states that the other masters are to be sent. From now on, they are kept even without peers.
    pub fn share_lifetimes(&mut self) -> Rc<RefCell<Lifetimes>> {
        self.0.sender.share_lifetimes()
    }

    /// Learns of a message from another master, before the states in it.
    pub fn hear(&mut self, sent: Time, cx: &mut Context<'_>) {
        self.0.timeline.hear(sent, cx.now());
        self.0.newest = self.0.newest.max((sent, cx.now()));
        self.0.sender.wake(None, cx);
    }

    /// Adds an entity that is not here yet, and returns its row. Its state must follow.
    pub fn insert(&mut self, id: EntityId, master: Master, cx: &mut Context<'_>) -> usize {
        self.0.add_row();
        cx.store_mut().insert(id, master)
    }

    /// Takes what is newer in one of the states.
    pub fn merge(&mut self, states: &States, (source, row): (usize, usize), cx: &mut Context<'_>) -> News {
        let (is_first, now) = (last_written(cx.store(), row) == Time::MIN, cx.now());
        self.0.timeline.merge(cx.store_mut(), states, Run { source, row, len: 1 }, &mut self.0.news, now);
        if is_first {
            self.0.introduce(row, cx);
        }
        self.0.news[0]
    }

    /// Learns that a row is no longer written.
    pub fn rest(&mut self, row: usize, cx: &mut Context<'_>) {
        self.0.timeline.rest(cx.store(), row, cx.now());
        self.0.sender.pass_rest_on(row, cx);
        self.0.sender.wake(None, cx);
    }

    /// Learns that this node has become a row's master.
    pub fn claim(&mut self, row: usize, cx: &mut Context<'_>) {
        self.0.timeline.clear(row, cx.store().view().ids()[row]);
        // Its last update may have been lost, and the master that would have said that it rests no longer will.
        cx.store_mut().stir(row);
        self.0.sender.wake(None, cx);
    }

    /// Removes an entity that was there until `at`.
    pub fn remove(&mut self, id: EntityId, at: Time, cx: &mut Context<'_>) {
        self.0.take_despawn(id, at, cx);
        self.0.sender.wake(None, cx);
    }

    /// At a player, drops what its new server has not sent again, and takes the verdicts that the last one had reached.
    pub fn settle_in(&mut self, sent: Time, mut verdicts: Vec<(u64, Verdict)>, cx: &mut Context<'_>) {
        mem::take(&mut self.0.unconfirmed).into_iter().for_each(|id| self.remove(id, sent, cx));
        verdicts.retain(|(number, _)| Some(*number) > self.0.held.last_taken());
        if !verdicts.is_empty() {
            self.hear(sent, cx);
            // A later update may have overtaken the state that first showed an operation's effect.
            let written = (0..cx.store().view().len()).map(|row| last_written(cx.store(), row)).fold(sent, Time::max);
            self.0.newest.0 = self.0.newest.0.max(written);
            self.0.held.add(verdicts, written, sent);
            self.0.release(cx);
        }
    }
}

impl Following {
    pub(crate) fn take_in(&mut self, player: NodeId, cx: &mut Context<'_>) {
        cx.store().owned_by(player.workspace()).for_each(|id| self.intake.forget(id));
        self.sender.take_in(player, cx);
        self.sender.wake(None, cx);
    }

    pub(crate) fn let_go(&mut self, player: NodeId) {
        self.sender.leave(player);
        self.intake.leave(player);
    }

    pub(crate) fn move_house(&mut self, cx: &mut Context<'_>) {
        let (server, ids) = (cx.seat().authority, cx.store().view().ids().iter().enumerate());
        self.unconfirmed = ids.filter(|(row, _)| source(*row, cx).is_some()).map(|(_, id)| *id).collect();
        self.unconfirmed.iter().for_each(|id| self.intake.forget(*id));
        self.let_go(server);
        self.take_in(server, cx);
    }
}

impl Movable for Following {
    fn following(&mut self) -> &mut Following {
        self
    }
}
