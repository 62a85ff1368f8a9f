use plugsync_workspace_model::{NodeId, Operation, Turn};

use crate::{Context, Following, Replica, Shadows};

/// A replica whose entities can change masters, and whose players can change servers.
///
/// It still takes itself for the hub or a spoke of one star. What lies between the hubs is not its concern.
pub trait Movable: Replica {
    /// The layer that it sends and shows states through.
    fn following(&mut self) -> &mut Following;

    /// The way in for entities whose masters are elsewhere.
    fn shadows(&mut self) -> Shadows<'_> {
        Shadows::of(self.following())
    }

    /// At a server, plays a turn now.
    fn play(&mut self, _turn: &Turn, _cx: &mut Context<'_>) {}

    /// At a server, sends a player all that it is to have, and goes on serving it. Its copy need not be empty.
    fn take_in(&mut self, player: NodeId, cx: &mut Context<'_>) {
        self.following().take_in(player, cx);
    }

    /// At a server, forgets a player and its undecided operations, and keeps its entities.
    fn let_go(&mut self, player: NodeId) {
        self.following().let_go(player);
    }

    /// At a player, starts afresh with another server, which has `decided` so many operations, and needs the rest.
    fn move_house(&mut self, _decided: u64, _undecided: &[Operation], cx: &mut Context<'_>) {
        self.following().move_house(cx);
    }
}
