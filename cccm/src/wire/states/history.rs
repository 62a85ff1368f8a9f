//! The recent states of one entity, which later states are predicted from.

use std::collections::VecDeque;

use super::selection::Baselines;

/// A sender predicts from no state that is more frames old than this, so a receiver need keep no older one.
pub(crate) const MAX_BASELINE_AGE: u64 = 63;

/// Each state is a *record* of whole numbers, laid out by the [`StateCodec`](super::StateCodec). Both ends of a link hold
/// the same record for a frame, so their predictions agree.
#[derive(Debug, Default)]
pub(crate) struct History {
    /// Each frame, in ascending order, with where its record starts.
    frames: VecDeque<(u64, usize)>,
    records: Vec<i64>,
    record_len: usize,
    /// The frame that was last inserted, which a sender asks to insert again for each further peer.
    last: Option<u64>,
}

impl History {
    #[inline]
    pub(crate) fn get(&self, frame: u64) -> Option<&[i64]> {
        let (_, start) = self.frames[self.find(frame).ok()?];
        Some(&self.records[start..][..self.record_len])
    }

    /// A binary search that first tries where the frame is if no later one is missing.
    #[inline]
    fn find(&self, frame: u64) -> Result<usize, usize> {
        let Some(age) = self.frames.back().and_then(|(newest, _)| newest.checked_sub(frame)) else {
            return Err(self.frames.len());
        };
        match usize::try_from(age).ok().and_then(|age| (self.frames.len() - 1).checked_sub(age)) {
            Some(index) if self.frames[index].0 == frame => Ok(index),
            _ => self.frames.binary_search_by_key(&frame, |(known, _)| *known),
        }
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
        if self.last.replace(frame) == Some(frame) { None } else { self.insert_new(frame, keep_from, len) }
    }

    fn insert_new(&mut self, frame: u64, keep_from: u64, len: usize) -> Option<&mut [i64]> {
        let mut index = self.find(frame).err()?;
        let keep_from = keep_from.max(frame.saturating_sub(MAX_BASELINE_AGE));
        let is_full = self.frames.len() as u64 > MAX_BASELINE_AGE;
        let start = match self.frames.pop_front_if(|(oldest, _)| *oldest < keep_from || (is_full && *oldest < frame)) {
            Some((_, start)) => {
                index = index.saturating_sub(1);
                start
            }
            None if is_full => return None,
            None => {
                self.records.resize(self.records.len() + len, 0);
                self.records.len() - len
            }
        };
        self.record_len = len;
        self.frames.insert(index, (frame, start));
        Some(&mut self.records[start..][..len])
    }
}
