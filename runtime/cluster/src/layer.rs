//! Intercepts what a module asks of its node.

use plugsync_cccm::wire::Message;
use plugsync_cccm::{
    CommitLog, CommitReader, Committer, Context, Delivery, DiskRequest, EventScheduler, Host, Messenger,
    OperationTable, ProbeReporter, Seat, TurnDecision,
};
use plugsync_workspace_model::{Effect, NodeId, Store, Time, Turn, Verdict, WorkspaceId, Write};

/// What a layer observes of its module, or decides for it. Everything else goes straight to the node.
pub(crate) trait ModuleLayer {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message, node: &mut dyn Messenger);

    /// The node that gets the messages which the module addresses to `peer`.
    fn destination(&self, peer: NodeId) -> NodeId {
        peer
    }

    /// Returns whether a second server must have these writes before any player is told of them.
    fn on_writes(&mut self, _writes: &[Write], _now: Time) -> bool {
        false
    }

    fn on_turn(&mut self, _turn: &Turn, _writes: &[Write], _now: Time) {}

    fn on_settled(&mut self, _number: u64) {}

    fn decide_turn(
        &mut self,
        _turn: &Turn,
        _store: &Store,
        _now: Time,
        _reporter: &mut dyn ProbeReporter,
    ) -> TurnDecision {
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

impl<L: ModuleLayer> LayeredHost<'_, L> {
    /// Shows the layer the writes of the commit that has just been appended to the log.
    fn show_layer(&mut self, writes: &[Write]) {
        if self.layer.on_writes(writes, self.now) {
            self.node.commit_log().require(CommitReader::Backup);
        }
    }
}

impl<L: ModuleLayer> Host for LayeredHost<'_, L> {
    fn commit_log(&mut self) -> &mut CommitLog {
        self.node.commit_log()
    }

    fn events(&mut self) -> &mut dyn EventScheduler {
        self.node.events()
    }

    fn operations(&mut self) -> &mut dyn OperationTable {
        self.node.operations()
    }

    fn reporter(&mut self) -> &mut dyn ProbeReporter {
        self.node.reporter()
    }
}

impl<L: ModuleLayer> Messenger for LayeredHost<'_, L> {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        self.layer.send(to, delivery, message, self.node);
    }

    fn send_aside(&mut self, _: NodeId, _: &Message) {}

    fn allowance(&mut self, to: NodeId) -> usize {
        self.node.allowance(self.layer.destination(to))
    }
}

impl<L: ModuleLayer> Committer for LayeredHost<'_, L> {
    fn record_writes(&mut self, writes: &[Write]) {
        self.node.record_writes(writes);
        self.show_layer(writes);
    }

    fn record_turn(&mut self, turn: &Turn, effect: &Effect, is_adopted: bool, store: &Store) {
        self.node.record_turn(turn, effect, is_adopted, store);
        self.show_layer(if is_adopted { &effect.writes } else { &[] });
        self.layer.on_turn(turn, &effect.writes, self.now);
    }

    fn record_verdict(&mut self, number: u64, verdict: Verdict, is_final: bool) {
        if is_final {
            self.layer.on_settled(number);
        }
        self.node.record_verdict(number, verdict, is_final);
    }

    fn decide_turn(&mut self, turn: &Turn, store: &Store) -> TurnDecision {
        self.layer.decide_turn(turn, store, self.now, self.node.reporter())
    }

    /// Always gives a turn, because the player may have submitted operations to another server.
    fn departure(&self, player: WorkspaceId) -> Option<Turn> {
        Some(if self.may_return(player) { Turn::Pause(player) } else { Turn::Leave(player) })
    }

    fn may_return(&self, player: WorkspaceId) -> bool {
        self.node.may_return(player)
    }

    fn ask_disk(&mut self, request: DiskRequest<'_>) {
        self.node.ask_disk(request);
    }
}
