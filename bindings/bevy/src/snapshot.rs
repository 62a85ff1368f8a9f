//! The simulation world of one tick, as plugsync's state.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use bevy_math::Quat;
use bevy_transform::components::Transform;
use plugsync::game::WorldTypes;
use plugsync::prelude::State;

use crate::{NetworkId, PlayerInput};

/// The replicated entities and resources of one tick, in a game whose input is `I`.
#[derive(Default, State)]
pub struct Snapshot<I>(pub(crate) SavedWorld, PhantomData<I>);

impl<I: PlayerInput> WorldTypes for Snapshot<I> {
    type Input = I;
    type Event = Encoded;
}

#[derive(Clone, Default, State)]
pub(crate) struct SavedWorld {
    /// The next [`NetworkId::serial`] of each kind and owner.
    pub(crate) serials: BTreeMap<(u16, Option<usize>), u64>,
    pub(crate) resources: Vec<Encoded>,
    /// The entities that have a `Transform`. The modules blend these, and the metrics measure them.
    pub(crate) placed: BTreeMap<NetworkId, Placed>,
    pub(crate) unplaced: BTreeMap<NetworkId, SavedEntity>,
}

/// An entity with a `Transform`. Its pose is in world space, which interest management and the metrics need.
#[derive(Clone, State)]
pub(crate) struct Placed {
    #[state(position)]
    pub(crate) translation: [f32; 3],
    #[state(rotation)]
    pub(crate) rotation: [f32; 4],
    /// `None` for no scaling, to save bytes.
    pub(crate) scale: Option<[f32; 3]>,
    /// A child's own `Transform`, which its pose in the world gives only up to rounding.
    pub(crate) local: Option<([f32; 3], [f32; 4], [f32; 3])>,
    #[state(kind)]
    pub(crate) kind: u16,
    /// The owner of the entity, or else of its nearest ancestor that has one.
    #[state(owner)]
    pub(crate) predictor: Option<usize>,
    #[state(predicted)]
    pub(crate) is_predicted: bool,
    pub(crate) entity: SavedEntity,
}

/// All of an entity but its `Transform`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, State)]
pub(crate) struct SavedEntity {
    pub(crate) parent: Option<NetworkId>,
    pub(crate) owner: Option<usize>,
    pub(crate) is_interpolated: bool,
    /// In the order of registration.
    pub(crate) components: Vec<Encoded>,
}

/// A component, a resource, an event or a message.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, State)]
pub struct Encoded {
    /// Its type's index among the registered ones of its sort.
    pub(crate) index: u16,
    /// In the bytes, each `Entity` is an index into this.
    pub(crate) references: Vec<Option<NetworkId>>,
    #[state(serde)]
    pub(crate) bytes: Vec<u8>,
}

fn transform(translation: [f32; 3], rotation: [f32; 4], scale: [f32; 3]) -> Transform {
    Transform { translation: translation.into(), rotation: Quat::from_array(rotation), scale: scale.into() }
}

impl Placed {
    pub(crate) fn in_world(&self) -> Transform {
        transform(self.translation, self.rotation, self.scale.unwrap_or([1.0; 3]))
    }

    /// The `Transform` that was saved.
    pub(crate) fn exact(&self) -> Transform {
        self.local
            .map_or_else(|| self.in_world(), |(translation, rotation, scale)| transform(translation, rotation, scale))
    }
}

impl SavedWorld {
    pub(crate) fn contains(&self, id: NetworkId) -> bool {
        self.placed.contains_key(&id) || self.unplaced.contains_key(&id)
    }

    pub(crate) fn entities(&self) -> impl Iterator<Item = (NetworkId, &SavedEntity, Option<&Placed>)> {
        let placed = self.placed.iter().map(|(id, placed)| (*id, &placed.entity, Some(placed)));
        placed.chain(self.unplaced.iter().map(|(id, entity)| (*id, entity, None)))
    }

    /// The `Transform` that puts an entity at its blended pose, under its parent's.
    pub(crate) fn blended(&self, placed: &Placed) -> Transform {
        let own = placed.in_world();
        let Some(parent) = placed.entity.parent.and_then(|id| self.placed.get(&id)).map(Placed::in_world) else {
            return own;
        };
        let turned_back = parent.rotation.conjugate();
        let translation = turned_back * (own.translation - parent.translation) / parent.scale;
        let blended = Transform { translation, rotation: turned_back * own.rotation, ..placed.exact() };
        if blended.is_finite() { blended } else { placed.exact() }
    }
}
