//! What a row's `place` field says: where its entity is in the game's structs, and how it is treated.

/// A field of an entity that has a column of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    /// `#[state(position)]`.
    Position,
    /// `#[state(velocity)]`.
    Velocity,
    /// `#[state(rotation)]`.
    Rotation,
}

impl Motion {
    pub(crate) const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Who predicts an entity under `ClientPrediction`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Predictors {
    #[default]
    Everyone,
    Nobody,
    Owner(u16),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Place {
    /// The number of the entity's collection, in the order of encoding. A field that is an entity counts as one.
    pub(crate) collection: u32,
    /// The index in a list, or a hash of the key in a map.
    pub(crate) index: u32,
    /// Whether the world cannot be decoded without the entity.
    pub(crate) is_required: bool,
    pub(crate) predictors: Predictors,
    /// A [bit](Motion::bit) for each motion that is in the row's bytes, because a column holds only finite numbers.
    pub(crate) in_bytes: u8,
}

/// The bits of an index and of a collection's number. They cover the limit on a store's entities.
const NUMBER_BITS: u32 = 20;
pub(crate) const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;

impl Place {
    /// The order in which a decoder needs the rows.
    pub(crate) fn key(self) -> (u32, u32) {
        (self.collection, self.index)
    }

    pub(crate) fn pack(self) -> i64 {
        let predictors = match self.predictors {
            Predictors::Everyone => 0,
            Predictors::Nobody => 1,
            Predictors::Owner(player) => i64::from(player) + 2,
        };
        let flags = predictors << 4 | i64::from(self.in_bytes) << 1 | i64::from(self.is_required);
        (flags << NUMBER_BITS | i64::from(self.collection & NUMBER_MASK)) << NUMBER_BITS
            | i64::from(self.index & NUMBER_MASK)
    }

    pub(crate) fn unpack(packed: i64) -> Self {
        let flags = packed >> (2 * NUMBER_BITS);
        Self {
            collection: (packed >> NUMBER_BITS) as u32 & NUMBER_MASK,
            index: packed as u32 & NUMBER_MASK,
            is_required: flags & 1 == 1,
            in_bytes: (flags >> 1) as u8 & 0b111,
            predictors: match flags >> 4 {
                0 => Predictors::Everyone,
                1 => Predictors::Nobody,
                owner => Predictors::Owner((owner - 2) as u16),
            },
        }
    }
}
