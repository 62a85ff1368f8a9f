//! What following adds where there are several masters: entities replicated from other masters, and players who switch
//! servers.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::{EntityId, Master, News, NodeId, Operation, Run, States, Time, Verdict};

use super::{Following, last_written, source};
use crate::{Context, Lifetimes, Movable, Shadows};

impl Shadows for Following {
    fn share_lifetimes(&mut self) -> Rc<RefCell<Lifetimes>> {
        self.sender.share_lifetimes()
    }

    fn on_message(&mut self, sent: Time, cx: &mut Context<'_>) {
        self.timeline.on_message(sent, cx.now());
        self.newest = self.newest.max((sent, cx.now()));
        self.sender.schedule_tick(None, cx);
    }

    fn insert(&mut self, id: EntityId, master: Master, cx: &mut Context<'_>) -> usize {
        self.add_row();
        cx.store_mut().insert(id, master)
    }

    fn merge(&mut self, states: &States, (source, row): (usize, usize), cx: &mut Context<'_>) -> News {
        let is_first = last_written(cx.store(), row) == Time::MIN;
        let now = cx.now();
        self.timeline.merge(cx.store_mut(), states, Run { source, row, len: 1 }, &mut self.news, now);
        if is_first {
            self.introduce(row, cx);
        }
        self.news[0]
    }

    fn rest(&mut self, row: usize, cx: &mut Context<'_>) {
        self.timeline.rest(cx.store(), row, cx.now());
        self.sender.relay_rest(row, cx);
        self.sender.schedule_tick(None, cx);
    }

    fn become_master(&mut self, row: usize, cx: &mut Context<'_>) {
        self.timeline.clear(row, cx.store().view().ids()[row]);
        // The entity's last update may have been lost, and its old master will no longer send the reliable state at
        // rest.
        cx.store_mut().mark_changed(row);
        self.sender.schedule_tick(None, cx);
    }

    fn remove(&mut self, id: EntityId, at: Time, cx: &mut Context<'_>) {
        self.apply_despawn(id, at, cx);
        self.sender.schedule_tick(None, cx);
    }

    fn evict(&mut self, id: EntityId, cx: &mut Context<'_>) {
        self.drop_row(id, cx.now(), cx);
        cx.store_mut().remove(id);
        self.sender.schedule_tick(None, cx);
    }

    fn return_to_owner(&mut self, player: NodeId, rows: &[usize], cx: &mut Context<'_>) {
        self.sender.publisher.send_returning(player, rows, cx);
    }

    fn finish_switch(&mut self, sent: Time, mut verdicts: Vec<(u64, Verdict)>, cx: &mut Context<'_>) {
        for id in mem::take(&mut self.unconfirmed) {
            self.remove(id, sent, cx);
        }
        verdicts.retain(|(number, _)| Some(*number) > self.held.last_received());
        if !verdicts.is_empty() {
            self.on_message(sent, cx);
            // A later update may have overtaken the state that first showed an operation's effect, so wait for the
            // newest write.
            let written = (0..cx.store().view().len()).map(|row| last_written(cx.store(), row)).fold(sent, Time::max);
            self.newest.0 = self.newest.0.max(written);
            self.held.add(verdicts, written, sent);
            self.release(cx);
        }
    }
}

impl Movable for Following {
    fn shadows(&mut self) -> &mut dyn Shadows {
        self
    }

    fn start_serving(&mut self, player: NodeId, cx: &mut Context<'_>) {
        for id in cx.store().owned_by(player.workspace()) {
            self.receiver.forget(id);
        }
        self.sender.start_serving(player, cx);
        self.sender.schedule_tick(None, cx);
    }

    fn stop_serving(&mut self, player: NodeId) {
        self.sender.remove_peer(player);
        self.receiver.remove_peer(player);
    }

    fn switch_server(&mut self, _: u64, _: &[Operation], cx: &mut Context<'_>) {
        let server = cx.seat().authority;
        let ids = cx.store().view().ids().iter().enumerate();
        self.unconfirmed = ids.filter(|(row, _)| source(*row, cx).is_some()).map(|(_, id)| *id).collect();
        for id in &self.unconfirmed {
            self.receiver.forget(*id);
        }
        self.stop_serving(server);
        self.start_serving(server, cx);
    }
}
