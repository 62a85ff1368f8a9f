//! What both games share: the players' pieces, and the stamps on operations.
//!
//! Each operation carries a stamp, one more than its player's previous stamp, and writes it to the lasting entities
//! that it changes. So a view reveals which of a player's operations it includes, whatever else it has predicted.

use plugsync_workspace_model::{Entity, EntityId, FieldId, Logic, Outcome, Random, Value, View, WorkspaceId, World};
use serde::{Deserialize, Serialize};

/// For each player, the stamp of their last operation on the entity.
pub(super) const STAMPS: FieldId = FieldId(0);
pub(super) const COUNT: FieldId = FieldId(1);
pub(super) const ITEMS: FieldId = FieldId(2);
/// The longest list of stamps. Any further players share its last item.
const MAX_STAMPS: usize = 256;

#[derive(Serialize, Deserialize)]
pub(super) struct Stamped<A> {
    pub(super) stamp: i64,
    /// The player's action. `None` enters the game, which spawns the player's piece.
    pub(super) act: Option<A>,
}

/// Rules that can also choose a random action for a player.
pub(super) trait Playable: Logic<Operation = Stamped<Self::Act>> {
    type Act: Serialize;

    fn choose(piece: EntityId, view: &View, random: &mut Random) -> Option<Self::Act>;
}

/// A player's index in a list of stamps. Servers have the even indices, and clients the odd ones.
fn stamp_index(player: WorkspaceId) -> usize {
    usize::from(player.index).saturating_add((player.instance as usize).saturating_mul(2)).min(MAX_STAMPS - 1)
}

/// Whether an entity has the stamp of a player's operation `number`, or of a later operation of that player.
pub(crate) fn has_stamp(entity: Entity<'_>, player: WorkspaceId, number: u64) -> bool {
    matches!(entity.list(STAMPS).get(stamp_index(player)), Some(Value::Int(stamp)) if stamp.unsigned_abs() > number)
}

pub(super) fn write_stamp(entity: EntityId, player: WorkspaceId, stamp: i64, world: &mut World<'_>) {
    let mut stamps = world.get(entity).map_or(Vec::new(), |entity| entity.list(STAMPS).to_vec());
    stamps.resize(stamps.len().max(stamp_index(player) + 1), Value::Int(0));
    stamps[stamp_index(player)] = Value::Int(stamp);
    world.set(entity, STAMPS, stamps);
}

pub(super) fn enter(player: WorkspaceId, stamp: i64, world: &mut World<'_>) -> Outcome {
    let piece = world.spawn();
    write_stamp(piece, player, stamp, world);
    Outcome::Done
}

/// Whether the entity is a piece: the avatar that a player spawned on entering the game.
pub(super) fn is_piece(entity: Entity<'_>) -> bool {
    entity.id().spawner.part() == 0 && !entity.list(STAMPS).is_empty()
}
