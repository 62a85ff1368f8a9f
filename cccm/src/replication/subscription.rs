//! What one peer has of one entity.

use plugsync_workspace_model::{EntityId, Time};

use super::messages::MessageKind;
use crate::wire::{Baselines, MAX_BASELINE_AGE};

/// An entity that is unchanged for this long is taken to be at rest. With a longer wait, a lost last update would be
/// visible.
pub const REST_AFTER: Time = Time::from_ms(200.0);

/// Stands for the round of a spawn that has not been sent yet.
const UNSENT: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub(super) struct Subscription {
    pub(super) id: EntityId,
    /// Where the entity was last found in the state table.
    pub(super) row: usize,
    pub(super) pending: Option<MessageKind>,
    /// Accumulates while a message is pending.
    pub(super) priority: f64,
    /// Whether the peer knows that the entity is at rest in the last state that was sent.
    pub(super) has_rested: bool,
    /// When a state was last sent, and in which round.
    pub(super) sent_at: Time,
    pub(super) sent_round: u64,
    /// The rounds of the entity's last spawn and of its last state at rest. Both are sent reliably.
    spawn_round: u64,
    rest_round: u64,
    /// The round of the newest update that the peer has acknowledged.
    acked_round: u64,
    frames: AckedFrames,
}

/// The frames in which the peer is known to have recorded the entity's state.
#[derive(Clone, Copy, Default)]
struct AckedFrames {
    newest: u64,
    /// The rounds in which the first and the newest were sent.
    first_round: u64,
    round: u64,
    /// A bit for each frame from the newest backwards. With no bit set, there is no frame.
    mask: u64,
}

impl Subscription {
    /// For an entity whose spawn the peer is owed.
    pub(super) fn owed(id: EntityId, row: usize) -> Self {
        Self { pending: Some(MessageKind::Spawn), spawn_round: UNSENT, has_rested: false, ..Self::current(id, row, 0) }
    }

    /// For an entity that the peer has, at rest, as it was in a round.
    pub(super) fn current(id: EntityId, row: usize, round: u64) -> Self {
        Self {
            id,
            row,
            pending: None,
            priority: 0.0,
            has_rested: true,
            sent_at: Time::MIN,
            sent_round: round,
            spawn_round: 0,
            rest_round: 0,
            acked_round: round,
            frames: AckedFrames::default(),
        }
    }

    #[inline]
    pub(super) fn mark_pending(&mut self, kind: MessageKind) {
        if self.pending != Some(MessageKind::Spawn) {
            self.pending = Some(kind);
        }
    }

    pub(super) fn is_announced(&self) -> bool {
        self.spawn_round != UNSENT
    }

    /// Whether the peer is sure to have the entity, if it has the reliable packets up to `reliable_round`.
    #[inline]
    pub(super) fn is_known(&self, reliable_round: u64) -> bool {
        self.spawn_round <= reliable_round
    }

    /// The newest round whose state the peer is sure to have, or 0 if it may have none.
    #[inline]
    pub(super) fn since(&self, reliable_round: u64) -> u64 {
        let rest_round = if self.rest_round <= reliable_round { self.rest_round } else { 0 };
        if self.is_known(reliable_round) { self.acked_round.max(self.spawn_round).max(rest_round) } else { 0 }
    }

    #[inline]
    pub(super) fn on_sent(&mut self, kind: MessageKind, round: u64, now: Time) {
        match kind {
            MessageKind::Spawn => {
                self.spawn_round = round;
                self.frames = AckedFrames::default();
            }
            MessageKind::Rest => self.rest_round = round,
            _ => {}
        }
        self.has_rested = kind == MessageKind::Rest;
        self.pending = None;
        self.priority = 0.0;
        self.sent_at = now;
        self.sent_round = round;
    }

    /// Learns that an update has arrived, with the frame under which the peer has recorded it, if it has.
    #[inline]
    pub(super) fn on_arrived(&mut self, round: u64, frame: Option<u64>) {
        // An update from before the entity's last spawn says nothing of what the peer has now.
        if round <= self.spawn_round || round <= self.acked_round {
            return;
        }
        self.acked_round = round;
        if let Some(newest) = frame {
            let ahead = u32::try_from(newest.saturating_sub(self.frames.newest)).unwrap_or(u32::MAX);
            let first_round = if self.frames.mask == 0 { round } else { self.frames.first_round };
            self.frames = AckedFrames { newest, first_round, round, mask: self.frames.mask.unbounded_shl(ahead) | 1 };
        }
    }

    /// Records a state that is sure to arrive, and that needs no state at rest after it.
    pub(super) fn on_mirrored(&mut self, round: u64, frame: Option<u64>, now: Time) {
        self.spawn_round = 0;
        self.on_sent(MessageKind::Update, round, now);
        self.on_arrived(round, frame);
        self.has_rested = true;
    }

    pub(super) fn has_baseline(&self, frame: u64) -> bool {
        self.frames.mask != 0 && frame.saturating_sub(self.frames.newest) <= MAX_BASELINE_AGE
    }

    /// Chooses the baselines for a state in `frame`, and returns them with the round of the newer, or 0 if there is none.
    ///
    /// The two are about as far apart as the newer is old. A shorter gap would magnify their rounding errors, and a
    /// longer one would miss a curve. The choice depends only on which frames have arrived, so peers with the same
    /// round trip make the same choice, and share their bytes.
    #[inline]
    pub(super) fn choose_baselines(&mut self, frame: u64, history_since: u64) -> (Baselines, u64) {
        if self.frames.first_round < history_since {
            self.frames = AckedFrames::default();
        }
        let age = frame.saturating_sub(self.frames.newest);
        if !self.has_baseline(frame) || age == 0 {
            return (Baselines { is_recorded: true, newer: 0, older: 0 }, 0);
        }
        let usable = self.frames.mask & (u64::MAX >> age);
        let gap = match usable >> age {
            0 => usable.ilog2(),
            far_enough => age as u32 + far_enough.trailing_zeros(),
        };
        // The peer drops the states before the older baseline.
        self.frames.mask &= u64::MAX >> (u64::BITS - 1 - gap);
        let older = if gap == 0 { 0 } else { age as u8 + gap as u8 };
        (Baselines { is_recorded: true, newer: age as u8, older }, self.frames.round)
    }
}
