//! A C game's entities and input, and the state that they are kept as.

use std::collections::BTreeMap;

use plugsync::game::{Buttons, WorldTypes};
use plugsync::prelude::State;

/// The entity belongs to the player `owner`. Under `ClientPrediction`, only that player predicts it.
pub const PLUGSYNC_OWNED: u32 = 1;
/// Under `ClientPrediction`, nobody predicts the entity, unless it is owned.
pub const PLUGSYNC_INTERPOLATED: u32 = 2;
/// In `plugsync_write`: the entity has jumped, and must not be shown gliding.
pub const PLUGSYNC_TELEPORTED: u32 = 4;

/// One entity. Its further data is at the same index of a second array.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Entity {
    /// Its name on every machine. In a game without a step, each owner has ids of their own.
    pub id: u32,
    /// Its index in the config's `kinds`, up to 65,535.
    pub kind: u32,
    /// Any of `PLUGSYNC_OWNED`, `PLUGSYNC_INTERPOLATED` and `PLUGSYNC_TELEPORTED`.
    pub flags: u32,
    /// A player's number, if it is `PLUGSYNC_OWNED`.
    pub owner: u32,
    /// Blended and smoothed in the shown world.
    pub position: [f32; 3],
    /// A unit quaternion, as x, y, z and w. Four zeros count as no rotation.
    pub rotation: [f32; 4],
}

/// What one player does in one tick. All zeros is doing nothing. A player can send any values, so clamp them.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Input {
    /// A bit that is set in any frame of a tick is set in the tick, so no tap is lost.
    pub buttons: u32,
    /// Sticks and angles. An input with a NaN or an infinity is ignored.
    pub axes: [f32; 8],
    /// Whole numbers, such as the id of a target.
    pub values: [i32; 4],
}

/// An [`Input`] without its unused end, which is how it travels.
#[derive(Debug, Default, State)]
pub struct SentInput {
    buttons: Buttons,
    axes: Vec<f32>,
    values: [i32; 4],
}

impl From<Input> for SentInput {
    fn from(Input { buttons, axes, values }: Input) -> Self {
        let used = axes.iter().rposition(|axis| *axis != 0.0).map_or(0, |last| last + 1);
        Self { buttons: Buttons(buttons), axes: axes[..used].into(), values }
    }
}

impl From<&SentInput> for Input {
    fn from(sent: &SentInput) -> Self {
        let axes = std::array::from_fn(|index| sent.axes.get(index).copied().unwrap_or_default());
        Self { buttons: sent.buttons.0, axes, values: sent.values }
    }
}

/// The world of one tick.
#[derive(Debug, Default, State)]
pub struct World {
    pub(crate) next_id: u32,
    #[state(serde)]
    pub(crate) data: Vec<u8>,
    pub(crate) entities: BTreeMap<u32, Record>,
}

impl WorldTypes for World {
    type Input = SentInput;
    type Event = Vec<u8>;
}

#[derive(Debug, State)]
pub(crate) struct Record {
    #[state(position)]
    position: [f32; 3],
    #[state(rotation)]
    rotation: [f32; 4],
    #[state(kind)]
    kind: u16,
    #[state(owner)]
    pub(crate) owner: Option<u32>,
    #[state(predicted)]
    is_predicted: bool,
    #[state(serde)]
    pub(crate) data: Vec<u8>,
}

impl Record {
    pub(crate) fn new(entity: &Entity, data: &[u8]) -> Result<Self, String> {
        let Entity { id, kind, flags, owner, position, rotation } = *entity;
        Ok(Self {
            position,
            rotation: if rotation == [0.0; 4] { [0.0, 0.0, 0.0, 1.0] } else { rotation },
            kind: kind.try_into().map_err(|_| format!("entity {id} has the kind {kind}; the limit is {}", u16::MAX))?,
            owner: (flags & PLUGSYNC_OWNED != 0).then_some(owner),
            is_predicted: flags & PLUGSYNC_INTERPOLATED == 0,
            data: data.into(),
        })
    }

    pub(crate) fn entity(&self, id: u32) -> Entity {
        let flags =
            self.owner.map_or(0, |_| PLUGSYNC_OWNED) | if self.is_predicted { 0 } else { PLUGSYNC_INTERPOLATED };
        let (position, rotation) = (self.position, self.rotation);
        Entity { id, kind: self.kind.into(), flags, owner: self.owner.unwrap_or_default(), position, rotation }
    }
}

/// Copies as much as fits, and zeroes the rest. The lengths differ only if a peer has another version of the game.
pub(crate) fn copy_padded(to: &mut [u8], from: &[u8]) {
    let (copied, rest) = to.split_at_mut(from.len().min(to.len()));
    copied.copy_from_slice(&from[..copied.len()]);
    rest.fill(0);
}

/// The bytes of the item at an index, in an array of items of one size.
pub(crate) fn item(index: usize, size: usize) -> std::ops::Range<usize> {
    index * size..(index + 1) * size
}
