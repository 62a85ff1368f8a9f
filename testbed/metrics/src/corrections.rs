//! Turns the corrections that messages and timers make to a reader's view between two frames into warps.

use plugsync_runtime::Shifts;
use plugsync_workspace_model::loops::{MASK_LEN, mask, places, widened};
use plugsync_workspace_model::{DVec3, EntityId, Store, Time};

use crate::Warp;

/// The corrections above the warp threshold since a reader's last frame, each with the displacement of its entity.
#[derive(Default)]
pub(crate) struct Corrections(Vec<(Warp, DVec3)>);

impl Corrections {
    /// Records the corrections made by one message or timer.
    ///
    /// `on_correction` is called with each entity that moved further than `threshold`, and with the distance.
    #[inline]
    pub(crate) fn add(
        &mut self,
        now: Time,
        shifts: &Shifts,
        truth: &Store,
        threshold: f64,
        mut on_correction: impl FnMut(EntityId, f64),
    ) {
        let limit = threshold * threshold;
        let blocks = shifts.before.chunks(MASK_LEN).zip(shifts.after.chunks(MASK_LEN));
        for (block, (from, to)) in blocks.enumerate() {
            let far =
                widened!(from.len(), mask(from.iter().zip(to).map(|(from, to)| from.distance_squared(*to) > limit)));
            for index in places(far) {
                let entity = shifts.ids[block * MASK_LEN + index];
                if truth.row(entity).is_some() {
                    on_correction(entity, from[index].distance(to[index]));
                    self.0.push((Warp { now, entity, to: to[index] }, to[index] - from[index]));
                }
            }
        }
        // A reader may stop reading, so merge the corrections before they pile up.
        if self.0.len() > 2 * truth.view().len() + MASK_LEN {
            self.merge();
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// The warps that the next frame shows: at most one for each entity.
    pub(crate) fn drain(&mut self, threshold: f64) -> impl Iterator<Item = Warp> {
        self.merge();
        self.0.drain(..).filter(move |(_, shift)| shift.length() > threshold).map(|(warp, _)| warp)
    }

    fn merge(&mut self) {
        if !self.0.is_sorted_by(|(a, _), (b, _)| a.entity < b.entity) {
            self.0.sort_unstable_by_key(|(warp, _)| (warp.entity, warp.now));
            self.0.dedup_by(|(later, shift), (first, sum)| {
                let is_same = later.entity == first.entity;
                if is_same {
                    *first = *later;
                    *sum += *shift;
                }
                is_same
            });
        }
    }
}
