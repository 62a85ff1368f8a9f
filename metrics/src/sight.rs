use plugsync_workspace_model::{DVec3, Entity, EntityId, Time, View};

/// Something that a metric can count.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Sight<'a> {
    /// A read completed.
    Frame(Frame<'a>),
    /// A message or a timer moved a shown entity by this distance, which is above the warp threshold.
    Warp(f64),
    /// A write took this long to show in the writer's own store.
    Feedback(Time),
    /// A message went to or from a replica.
    Traffic {
        /// Its encoded length.
        bytes: usize,
        /// How many entities' states it carried.
        states: usize,
    },
}

/// A completed read, set against the truth. It counts only the entities that another workspace owns.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// When the read completed.
    pub now: Time,
    /// The entities that are both shown and true.
    pub samples: &'a [Sample],
    /// How many are only one of the two.
    pub missing: usize,
    /// The experiment's `warp_threshold`.
    pub warp_threshold: f64,
    pub(crate) shown: &'a View,
    pub(crate) truth: &'a View,
}

impl<'a> Frame<'a> {
    /// All the fields of a sample's entity: as shown, and as they truly are.
    pub fn entities(&self, sample: &Sample) -> (Entity<'a>, Entity<'a>) {
        (self.shown.entity(sample.shown_row), self.truth.entity(sample.true_row))
    }
}

/// One entity in one frame. Its positions are at the origin if its type has none.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Sample {
    /// The entity.
    pub id: EntityId,
    /// Where it is shown.
    pub shown: DVec3,
    /// Where it is.
    pub truth: DVec3,
    /// The distance between the two.
    pub error: f64,
    /// Whether the reader's last frame had it too. If not, the two figures below are zero.
    pub continues: bool,
    /// How far it was shown to move since that frame.
    pub step: f64,
    /// The squared length of the shown step less the true step.
    pub slip_squared: f64,
    /// Whether it was shown to appear or teleport since that frame.
    pub teleported: bool,
    /// Its count of teleports at the last frame, if it has had one.
    pub(crate) teleports: Option<u32>,
    pub(crate) shown_row: usize,
    pub(crate) true_row: usize,
}

impl Sample {
    pub(crate) fn unseen(id: EntityId) -> Self {
        Self {
            id,
            shown: DVec3::ZERO,
            truth: DVec3::ZERO,
            error: 0.0,
            continues: false,
            step: 0.0,
            slip_squared: 0.0,
            teleported: false,
            teleports: None,
            shown_row: 0,
            true_row: 0,
        }
    }
}
