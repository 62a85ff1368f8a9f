//! The recent states of one entity, which later states are predicted from.

use super::selection::Baselines;

/// A sender predicts from no state that is more frames old than this, so a receiver need keep no older one.
pub(crate) const MAX_BASELINE_AGE: u64 = 63;

/// Each state is a *record* of whole numbers, laid out by the [`StateCodec`](super::StateCodec). Both ends of a link hold
/// the same record for a frame, so their predictions agree.
#[derive(Debug, Default)]
pub(crate) struct History {
    /// The frame of each record, in no order.
    frames: Vec<u64>,
    records: Vec<i64>,
    /// The frame that was last inserted, which a sender asks to insert again for each further peer.
    last: Option<u64>,
}

impl History {
    #[inline]
    pub(crate) fn get(&self, frame: u64) -> Option<&[i64]> {
        let index = self.frames.iter().position(|known| *known == frame)?;
        let len = self.records.len() / self.frames.len();
        Some(&self.records[index * len..][..len])
    }

    /// The newer and the older baseline of a state in `frame`.
    #[inline]
    pub(super) fn baselines(&self, frame: u64, Baselines { newer, older, .. }: Baselines) -> [Option<&[i64]>; 2] {
        [newer, older].map(|age| frame.checked_sub(age.into()).filter(|_| age > 0).and_then(|frame| self.get(frame)))
    }

    /// Makes room for a frame's record of `len` numbers, and returns that room. It may reuse the room of a frame before
    /// `keep_from`. `None` if the frame is recorded already, or is too old to be a baseline.
    #[inline]
    pub(crate) fn insert(&mut self, frame: u64, keep_from: u64, len: usize) -> Option<&mut [i64]> {
        if self.last.replace(frame) == Some(frame) || self.frames.contains(&frame) {
            return None;
        }
        let keep_from = keep_from.max(frame.saturating_sub(MAX_BASELINE_AGE));
        let is_full = self.frames.len() as u64 > MAX_BASELINE_AGE;
        let oldest = self.frames.iter().copied().enumerate().min_by_key(|(_, frame)| *frame);
        let index = match oldest {
            Some((index, oldest)) if oldest < keep_from || (is_full && oldest < frame) => index,
            _ if is_full => return None,
            _ => {
                self.frames.push(frame);
                self.records.resize(self.frames.len() * len, 0);
                self.frames.len() - 1
            }
        };
        self.frames[index] = frame;
        Some(&mut self.records[index * len..][..len])
    }
}
