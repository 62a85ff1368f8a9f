//! Intercepts what a module asks of its node.

use plugsync_cccm::wire::Message;
use plugsync_cccm::{
    Breakdown, CallId, Context, Delivery, Host, ReplicaEvent, Seat, Timer, TurnDecision, VerdictHistory,
};
use plugsync_workspace_model::{CallError, Effect, NodeId, Store, Tick, Time, Turn, Verdict, WorkspaceId, Write};

/// What a layer observes of its module, or decides for it. Everything else goes straight to the node.
pub(crate) trait ModuleLayer {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message, now: Time, node: &mut dyn Host);

    fn on_writes(&mut self, _writes: &[Write], _now: Time) {}

    fn on_turn(&mut self, _turn: &Turn, _writes: &[Write], _now: Time) {}

    fn on_settled(&mut self, _number: u64) {}

    fn rule(&mut self, _turn: &Turn, _store: &Store, _now: Time, _node: &mut dyn Host) -> TurnDecision {
        TurnDecision::Play
    }
}

/// Calls `handler` with a context that has the given seat, and that passes through `layer`.
pub(crate) fn with_layer<T>(
    layer: &mut impl ModuleLayer,
    seat: &Seat,
    cx: &mut Context<'_>,
    handler: impl FnOnce(&mut Context<'_>) -> T,
) -> T {
    let now = cx.now();
    let (store, node) = cx.parts();
    handler(&mut Context::new(now, seat, store, &mut LayeredHost { layer, node, now }))
}

struct LayeredHost<'a, L> {
    layer: &'a mut L,
    node: &'a mut dyn Host,
    now: Time,
}

impl<L: ModuleLayer> Host for LayeredHost<'_, L> {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        self.layer.send(to, delivery, message, self.now, self.node);
    }

    fn send_aside(&mut self, _: NodeId, _: &Message) {}

    fn committed(&mut self, writes: &[Write]) {
        self.layer.on_writes(writes, self.now);
        self.node.committed(writes);
    }

    fn decided(&mut self, turn: &Turn, effect: &Effect, is_adopted: bool, store: &Store) {
        self.layer.on_writes(if is_adopted { &effect.writes } else { &[] }, self.now);
        self.layer.on_turn(turn, &effect.writes, self.now);
        self.node.decided(turn, effect, is_adopted, store);
    }

    fn tell(&mut self, number: u64, verdict: Verdict, is_final: bool) {
        if is_final {
            self.layer.on_settled(number);
        }
        self.node.tell(number, verdict, is_final);
    }

    fn rule(&mut self, turn: &Turn, store: &Store) -> TurnDecision {
        self.layer.rule(turn, store, self.now, self.node)
    }

    /// Always gives a turn, because the player may have submitted operations to another server.
    fn departure(&self, player: WorkspaceId) -> Option<Turn> {
        Some(Turn::Leave(player))
    }

    fn set_timer(&mut self, at: Time, timer: Timer) {
        self.node.set_timer(at, timer);
    }

    fn answer(&mut self, call: CallId, outcome: Result<(), CallError>) {
        self.node.answer(call, outcome);
    }

    fn enrol(&mut self, player: WorkspaceId) -> Option<u64> {
        self.node.enrol(player)
    }

    fn pace(&mut self, player: WorkspaceId, tick: Tick, burst: Tick) -> bool {
        self.node.pace(player, tick, burst)
    }

    fn evaluated(&mut self, turn: &Turn, is_guess: bool) {
        self.node.evaluated(turn, is_guess);
    }

    fn remark(&mut self, remark: ReplicaEvent<'_>) {
        self.node.remark(remark);
    }

    fn close_account(&mut self, player: WorkspaceId) -> VerdictHistory {
        self.node.close_account(player)
    }

    fn open_account(&mut self, player: WorkspaceId, history: VerdictHistory) {
        self.node.open_account(player, history);
    }

    fn break_down(&mut self, why: Breakdown) {
        self.node.break_down(why);
    }
}
