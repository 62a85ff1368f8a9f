//! What a batch is to say about which entities.

use plugsync_workspace_model::loops::every;
use serde::{Deserialize, Serialize};

/// Which parts a batch has.
#[derive(Serialize, Deserialize)]
pub(super) enum BatchLayout {
    /// Every field of every entity, exactly.
    Whole,
    /// The fields of a [`Selection`], quantized as the connector says.
    Selected,
    /// Like `Selected`, in this frame, and with baselines.
    Predicted(u64),
}

/// How much of one field of one entity a batch carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Presence {
    /// Nothing: the receiver has the field already, or may not see it.
    Absent,
    /// The field has been written again with the value that the receiver has.
    TimeOnly,
    Value,
}

impl Presence {
    pub(super) const ALL: [Self; 3] = [Self::Absent, Self::TimeOnly, Self::Value];
}

/// The earlier states of an entity that its numbers are predicted from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Baselines {
    /// Whether both ends keep this state, to predict later ones from.
    pub(crate) is_recorded: bool,
    /// How many frames back the newer baseline is. With 0, there is no baseline.
    pub(crate) newer: u8,
    /// How many frames back the older baseline is. With 0, the prediction is the newer baseline itself.
    pub(crate) older: u8,
}

/// Everything that decides a batch's bytes, other than the states. Peers with equal selections share one encoding.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    pub(crate) rows: Vec<usize>,
    /// A column of `rows.len()` items for each field, and a last one for the teleport counts.
    pub(crate) presence: Vec<Presence>,
    /// The number of this batch's states in the entities' histories. `None` if nothing is predicted or recorded.
    pub(crate) frame: Option<u64>,
    /// One for each row, if there is a frame.
    pub(crate) baselines: Vec<Baselines>,
}

impl PartialEq for Selection {
    /// This runs for every peer, and mostly finds the two equal, so the presences are compared with no early exit.
    fn eq(&self, other: &Self) -> bool {
        let Self { rows, presence, frame, baselines } = self;
        (rows, frame, baselines, presence.len()) == (&other.rows, &other.frame, &other.baselines, other.presence.len())
            && every(presence.iter().zip(&other.presence).map(|(ours, theirs)| ours == theirs))
    }
}

impl Selection {
    /// Becomes equal to another selection, in the memory that it has.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.rows.clone_from(&other.rows);
        self.presence.clone_from(&other.presence);
        self.frame = other.frame;
        self.baselines.clone_from(&other.baselines);
    }

    pub(super) fn column(&self, index: usize) -> &[Presence] {
        &self.presence[index * self.rows.len()..][..self.rows.len()]
    }
}
