//! Follows what one actor sees of one store, from frame to frame.

use std::collections::BTreeMap;
use std::mem;

use plugsync_workspace_model::loops::widened;
use plugsync_workspace_model::{Census, DVec3, EntityId, Run, Store, Time, View, WorkspaceId};

use crate::Frame;
use crate::figures::Figures;

pub(crate) struct Reader {
    workspace: WorkspaceId,
    /// While its reads wait, what the reader is shown is its last completed read.
    pub(crate) waits: bool,
    pub(crate) last_frame: Option<Time>,
    matched: Matched,
    /// From rows of the shown view to rows of the truth, for the entities that count.
    runs: Vec<Run>,
    /// How many entities are shown, though they do not exist.
    ghosts: usize,
    /// Those, and the ones that are not shown though they should be.
    missing: usize,
    samples: Samples,
}

/// The entities that the runs were matched for.
struct Matched {
    shown_ids: Vec<EntityId>,
    /// The same in order.
    sorted_ids: Vec<EntityId>,
    shown: Census,
    truth: Census,
}

/// The last frame, with an item in each list for each entity of the runs.
#[derive(Default)]
struct Samples {
    ids: Vec<EntityId>,
    teleports: Vec<u32>,
    shown: Vec<DVec3>,
    truth: Vec<DVec3>,
}

impl Reader {
    pub(crate) fn new(workspace: WorkspaceId) -> Self {
        let matched =
            Matched { shown_ids: Vec::new(), sorted_ids: Vec::new(), shown: Census::UNKNOWN, truth: Census::UNKNOWN };
        let samples = Samples::default();
        Self { workspace, waits: false, last_frame: None, matched, runs: Vec::new(), ghosts: 0, missing: 0, samples }
    }

    /// How many entities its last frame counted.
    #[inline]
    pub(crate) fn watching(&self) -> usize {
        self.samples.ids.len()
    }

    /// Whether its last frame counted any, or missed one.
    #[inline]
    pub(crate) fn is_interested(&self) -> bool {
        self.watching() + self.missing > 0
    }

    /// Whether the reader's frames count an entity.
    pub(crate) fn counts(&self, id: EntityId, truth: &Store) -> bool {
        id.owner() != self.workspace && truth.row(id).is_some()
    }

    /// Whether every entity is still the reader's own, as at a server that owns all.
    #[inline]
    pub(crate) fn has_nothing_to_see(&self, view: &View, truth: &Store) -> bool {
        !self.is_interested() && self.is_matched(view, truth)
    }

    #[inline]
    fn is_matched(&self, view: &View, truth: &Store) -> bool {
        let Matched { shown_ids: ids, shown: shown_census, truth: true_census, .. } = &self.matched;
        true_census.matches(truth.view().census()) && (shown_census.matches(view.census()) || ids == view.ids())
    }

    /// Sets a completed read against the truth and the last frame. Only what is `in_sight`, if that is given, can be missed.
    #[inline]
    pub(crate) fn frame<'a>(
        &'a mut self,
        now: Time,
        (view, truth, in_sight): (&'a View, &'a Store, Option<&[EntityId]>),
        warp_threshold: f64,
        figures: &'a mut Figures,
    ) -> Frame<'a> {
        let continuing = if self.is_matched(view, truth) { self.watching() } else { self.rematch(view, truth) };
        (self.matched.shown, self.matched.truth) = (view.census(), truth.view().census());
        let due = in_sight.map_or(self.watching() + self.missing, |in_sight| self.count_missing(in_sight));
        let (reader, room) = (&mut *self, &mut *figures);
        let totals = widened!(reader.watching(), {
            reader.measure(view.positions(), truth.view().positions(), room);
            room.totals(warp_threshold)
        });
        self.last_frame = Some(now);
        Frame {
            now,
            ids: &self.samples.ids,
            shown: &self.samples.shown,
            truth: &self.samples.truth,
            errors: &figures.errors,
            steps: &figures.steps,
            slips_squared: &figures.slips_squared,
            continuing,
            missing: self.missing,
            due,
            warp_threshold,
            totals,
            views: (view, truth.view()),
            runs: &self.runs,
        }
    }

    /// Returns how many entities are in sight, or wrongly shown.
    fn count_missing(&mut self, in_sight: &[EntityId]) -> usize {
        let foreign = in_sight.iter().filter(|id| id.owner() != self.workspace);
        self.missing =
            self.ghosts + foreign.clone().filter(|id| self.matched.sorted_ids.binary_search(id).is_err()).count();
        self.ghosts + foreign.count()
    }

    #[inline(always)]
    fn measure(&mut self, shown: &[DVec3], truth: &[DVec3], figures: &mut Figures) {
        if figures.errors.len() != self.watching() || shown.is_empty() {
            figures.reset(self.watching());
        }
        let mut first = 0;
        for run in self.runs.iter().filter(|_| !shown.is_empty()) {
            let last = [self.samples.shown.as_mut_slice(), &mut self.samples.truth];
            figures.measure(first, [&shown[run.sources()], &truth[run.rows()]], last);
            first += run.len;
        }
    }

    /// The steps of the last frame, which showed `view`, but for teleports: whose each was, where to, and how long.
    pub(crate) fn travels<'a>(
        &'a mut self,
        view: &'a View,
        figures: &'a Figures,
    ) -> impl Iterator<Item = (EntityId, DVec3, f64)> {
        let counts = self.runs.iter().flat_map(|run| &view.teleports()[run.sources()]);
        let Samples { ids, teleports, shown, .. } = &mut self.samples;
        let steps = ids.iter().zip(&*shown).zip(&figures.steps).map(|((id, to), step)| (*id, *to, *step));
        let entities = teleports.iter_mut().zip(counts).zip(steps);
        entities.filter_map(|((earlier, count), step)| (mem::replace(earlier, *count) == *count).then_some(step))
    }

    /// Pairs shown entities with true ones again. Returns how many of them the last frame had too.
    fn rematch(&mut self, view: &View, truth: &Store) -> usize {
        self.runs.clear();
        let (mut first, mut foreign) = (0, 0);
        let is_own = |id: &EntityId| id.owner() == self.workspace;
        for ids in view.ids().chunk_by(|a, b| is_own(a) == is_own(b)) {
            if !is_own(&ids[0]) {
                truth.locate(
                    ids.len(),
                    |place| ids[place],
                    |run| self.runs.push(Run { source: first + run.source, ..run }),
                );
                foreign += ids.len();
            }
            first += ids.len();
        }

        let earlier = mem::take(&mut self.samples);
        let places: BTreeMap<_, _> = earlier.ids.iter().zip(0..).collect();
        let mut continuing = 0;
        for (shown_row, true_row) in self.runs.iter().flat_map(|run| run.sources().zip(run.rows())) {
            let id = view.ids()[shown_row];
            let place = places.get(&id);
            // A newcomer starts from where it is, so that its first step is zero.
            let (teleports, shown, truly) = match place {
                Some(&place) => (earlier.teleports[place], earlier.shown[place], earlier.truth[place]),
                None => (
                    view.teleports()[shown_row],
                    view.entity(shown_row).position(),
                    truth.view().entity(true_row).position(),
                ),
            };
            continuing += usize::from(place.is_some());
            self.samples.push(id, teleports, shown, truly);
        }
        let truly_foreign = truth.view().len() - truth.owned_by(self.workspace).count();
        self.ghosts = foreign - self.watching();
        self.missing = self.ghosts + truly_foreign.saturating_sub(self.watching());
        view.ids().clone_into(&mut self.matched.shown_ids);
        view.ids().clone_into(&mut self.matched.sorted_ids);
        self.matched.sorted_ids.sort_unstable();
        continuing
    }
}

impl Samples {
    fn push(&mut self, id: EntityId, teleports: u32, shown: DVec3, truth: DVec3) {
        self.ids.push(id);
        self.teleports.push(teleports);
        self.shown.push(shown);
        self.truth.push(truth);
    }
}
