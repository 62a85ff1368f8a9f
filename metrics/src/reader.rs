//! Follows what one actor sees of one store, from frame to frame.

use std::collections::BTreeMap;
use std::mem;

use plugsync_workspace_model::{DVec3, EntityId, Store, Time, View, WorkspaceId};

use crate::{Frame, Sample};

/// The entities as their masters have them.
pub(crate) struct Truth {
    pub(crate) store: Store,
    /// Rises whenever an entity comes or goes.
    pub(crate) census: u64,
}

pub(crate) struct Reader {
    workspace: WorkspaceId,
    /// From its first read that waits, what the reader is shown is its last completed read.
    pub(crate) waits: bool,
    pub(crate) last_frame: Option<Time>,
    /// The shown ids and the census that the samples were matched for.
    matched: (Vec<EntityId>, u64),
    samples: Vec<Sample>,
    missing: usize,
}

impl Reader {
    pub(crate) fn new(workspace: WorkspaceId) -> Self {
        Self { workspace, waits: false, last_frame: None, matched: (Vec::new(), 0), samples: Vec::new(), missing: 0 }
    }

    /// How many entities its last frame counted.
    #[inline]
    pub(crate) fn watching(&self) -> usize {
        self.samples.len()
    }

    /// Whether the reader's frames count an entity.
    pub(crate) fn counts(&self, id: EntityId, truth: &Truth) -> bool {
        id.owner() != self.workspace && truth.store.row(id).is_some()
    }

    /// Sets a completed read against the truth and the last frame.
    #[inline]
    pub(crate) fn frame<'a>(
        &'a mut self,
        now: Time,
        shown: &'a View,
        truth: &'a Truth,
        warp_threshold: f64,
    ) -> Frame<'a> {
        if self.matched.1 != truth.census || self.matched.0 != shown.ids() {
            self.rematch(shown, truth);
        }
        let (shown_at, truly_at, teleports) = (shown.positions(), truth.store.view().positions(), shown.teleports());
        for sample in &mut self.samples {
            let position = |positions: &[DVec3], row: usize| positions.get(row).copied().unwrap_or_default();
            let (shown, truth) = (position(shown_at, sample.shown_row), position(truly_at, sample.true_row));
            let count = teleports[sample.shown_row];
            let earlier = sample.teleports.replace(count);
            (sample.continues, sample.teleported) = (earlier.is_some(), earlier != Some(count));
            if sample.continues {
                let step = shown - sample.shown;
                sample.step = step.length();
                sample.slip_squared = step.distance_squared(truth - sample.truth);
            }
            (sample.shown, sample.truth, sample.error) = (shown, truth, shown.distance(truth));
        }
        self.last_frame = Some(now);
        Frame { now, samples: &self.samples, missing: self.missing, warp_threshold, shown, truth: truth.store.view() }
    }

    fn rematch(&mut self, shown: &View, truth: &Truth) {
        let earlier: BTreeMap<_, _> =
            mem::take(&mut self.samples).into_iter().map(|sample| (sample.id, sample)).collect();
        let (mut foreign, mut near) = (0, usize::MAX);
        for (shown_row, &id) in shown.ids().iter().enumerate().filter(|(_, id)| id.owner() != self.workspace) {
            foreign += 1;
            let Some(true_row) = truth.store.row_near(id, near) else { continue };
            near = true_row;
            self.samples.push(Sample {
                shown_row,
                true_row,
                ..earlier.get(&id).copied().unwrap_or(Sample::unseen(id))
            });
        }
        let truly_foreign = truth.store.view().len() - truth.store.owned_by(self.workspace).count();
        self.missing = foreign + truly_foreign - 2 * self.samples.len();
        shown.ids().clone_into(&mut self.matched.0);
        self.matched.1 = truth.census;
    }
}
