//! Tracks the entities on one reader's screen from frame to frame, and matches them with the true entities.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use plugsync_workspace_model::{DVec3, EntityId, EntitySetVersion, Run, Time, View, WorkspaceId};

use crate::figures::{FigureSums, FrameFigures, RunColumns};
use crate::truth::{Truth, distance_to_segment};
use crate::{Frame, Freeze};

/// Which entities a tracker counts.
#[derive(Clone, Copy)]
pub(crate) enum OwnerFilter {
    /// The entities that other workspaces own.
    NotOf(WorkspaceId),
    /// The entities that the workspace's own actors and operations have spawned.
    Of(WorkspaceId),
}

impl OwnerFilter {
    #[inline]
    pub(crate) fn includes(self, id: EntityId) -> bool {
        match self {
            Self::NotOf(reader) => id.owner() != reader,
            Self::Of(reader) => id.is_of(reader),
        }
    }
}

pub(crate) struct ScreenTracker {
    pub(crate) filter: OwnerFilter,
    matched: MatchedSets,
    /// Maps rows of the shown view to rows of the truth, for the entities that count.
    runs: Vec<Run>,
    /// Rows of the shown view whose entities do not exist.
    only_shown: Vec<usize>,
    /// Rows of the truth whose entities should be shown, and are not.
    only_true: Vec<usize>,
    /// The entities of `only_shown` and `only_true`, sorted by id, each with the first frame in which it was wrong.
    missing_since: Vec<(EntityId, Time)>,
    last: LastFrame,
    /// When the last frame was due, whether it showed a new read or repeated an old one.
    stepped_from: Time,
    /// The indices in the last frame of the entities that teleported in it.
    teleported: Vec<usize>,
}

/// The entity sets for which `runs` was computed.
struct MatchedSets {
    shown_ids: Vec<EntityId>,
    /// `shown_ids`, sorted.
    sorted_ids: Vec<EntityId>,
    shown: EntitySetVersion,
    truth: EntitySetVersion,
}

/// The last frame, in columns. Each column has an item for each entity that is both shown and true.
#[derive(Default)]
struct LastFrame {
    ids: Vec<EntityId>,
    teleports: Vec<u32>,
    shown: Vec<DVec3>,
    odometers: Vec<DVec3>,
    /// The shown velocities. They are kept up only under rules that step.
    velocities: Vec<DVec3>,
}

impl ScreenTracker {
    pub(crate) fn new(filter: OwnerFilter) -> Self {
        let matched = MatchedSets {
            shown_ids: Vec::new(),
            sorted_ids: Vec::new(),
            shown: EntitySetVersion::UNKNOWN,
            truth: EntitySetVersion::UNKNOWN,
        };
        Self {
            filter,
            matched,
            runs: Vec::new(),
            only_shown: Vec::new(),
            only_true: Vec::new(),
            missing_since: Vec::new(),
            last: LastFrame::default(),
            stepped_from: Time::default(),
            teleported: Vec::new(),
        }
    }

    /// The entities that the last frame both showed and counted.
    #[inline]
    pub(crate) fn ids(&self) -> &[EntityId] {
        &self.last.ids
    }

    /// Where the last frame showed the entities of [`Self::ids`].
    #[inline]
    pub(crate) fn shown(&self) -> &[DVec3] {
        &self.last.shown
    }

    /// Whether the last frame counted any entity, or missed one.
    #[inline]
    pub(crate) fn has_entities(&self) -> bool {
        self.ids().len() + self.missing_since.len() > 0
    }

    /// The earliest time since which any entity has been wrongly shown or wrongly absent.
    #[inline]
    pub(crate) fn missing_since(&self) -> Option<Time> {
        self.missing_since.iter().map(|(_, since)| *since).min()
    }

    /// Whether there is still no entity to count, as at a server that owns every entity.
    #[inline]
    pub(crate) fn is_still_empty(&self, view: &View, truth: &Truth) -> bool {
        !self.has_entities() && self.is_matched(view, truth)
    }

    #[inline]
    fn is_matched(&self, view: &View, truth: &Truth) -> bool {
        let MatchedSets { shown_ids, shown, truth: true_version, .. } = &self.matched;
        true_version.matches(truth.store().view().entity_set_version())
            && (shown.matches(view.entity_set_version()) || shown_ids == view.ids())
    }

    /// Accounts for the `frames` that were due before this one, in which the last read stayed on the screen.
    #[cold]
    pub(crate) fn freeze(&mut self, now: Time, frames: u64, truth: &Truth, warp_threshold: f64) -> Freeze {
        let mut freeze = Freeze { frames, entities: 0, slips_squared: 0.0, jumps: 0 };
        for (id, last) in self.last.ids.iter().zip(&mut self.last.odometers) {
            let Some(row) = truth.store().row(*id) else { continue };
            let true_step = (truth.motions().odometer(row, now) - *last) / (frames + 1) as f64;
            *last += true_step * frames as f64;
            freeze.entities += 1;
            freeze.slips_squared += true_step.length_squared();
            freeze.jumps += usize::from(true_step.length() > warp_threshold);
        }
        self.stepped_from = now - Time::from_nanos((now - self.stepped_from).nanos() / (frames as i64 + 1));
        freeze
    }

    /// Compares a completed read with the truth and with the last frame. If `in_sight` is given, only its entities can
    /// count as missing.
    #[inline]
    pub(crate) fn frame<'a>(
        &'a mut self,
        now: Time,
        (view, truth, in_sight): (&'a View, &'a Truth, Option<&[EntityId]>),
        warp_threshold: f64,
        figures: &'a mut FrameFigures,
    ) -> Frame<'a> {
        let is_matched = self.is_matched(view, truth);
        let continuing = if is_matched { self.ids().len() } else { self.rematch(now, view, truth) };
        let mut due = self.ids().len() + self.only_true.len();
        if !is_matched || in_sight.is_some() {
            due = self.find_missing(now, view, truth, in_sight);
        }
        self.teleported.clear();
        if !self.matched.shown.matches(view.entity_set_version()) {
            self.find_teleports(view);
        }
        self.matched.shown = view.entity_set_version();
        self.matched.truth = truth.store().view().entity_set_version();
        let elapsed = now - self.stepped_from;
        let sums = self.measure(now, view, truth, warp_threshold, figures);
        Frame {
            now,
            elapsed: if continuing > 0 { elapsed } else { Time::ZERO },
            ids: &self.last.ids,
            shown: &self.last.shown,
            truth: self.true_positions(truth.world_view(), &mut figures.truth),
            errors: &figures.errors,
            steps: &figures.steps,
            slips_squared: &figures.slips_squared,
            continuing,
            missing: self.missing_since.len(),
            due: due + self.only_shown.len(),
            warp_threshold,
            sums,
            views: (view, truth.world_view()),
            runs: &self.runs,
            unmatched_rows: (&self.only_shown, &self.only_true),
        }
    }

    /// Updates the lists of missing entities. Returns how many entities should be shown.
    fn find_missing(&mut self, now: Time, view: &View, truth: &Truth, in_sight: Option<&[EntityId]>) -> usize {
        let store = truth.store();
        let (filter, sorted_ids) = (self.filter, &self.matched.sorted_ids);
        let has_rules = store.view().schema().rules().is_some();
        let is_in_world = |id| !has_rules || store.row(id).is_none_or(|row| store.view().entity(row).is_in_world());
        let wanted =
            in_sight.unwrap_or(store.view().ids()).iter().filter(|id| filter.includes(**id) && is_in_world(**id));
        let due = wanted.clone().count();
        self.only_true.clear();
        if in_sight.is_some() || due > self.last.ids.len() {
            let absent = wanted.filter(|id| sorted_ids.binary_search(id).is_err());
            self.only_true.extend(absent.filter_map(|id| store.row(*id)));
        }

        let known = self.missing_since.len();
        let ghosts = self.only_shown.iter().map(|row| view.ids()[*row]);
        for id in ghosts.chain(self.only_true.iter().map(|row| store.view().ids()[*row])) {
            let earlier = self.missing_since[..known].binary_search_by_key(&id, |(id, _)| *id);
            self.missing_since.push((id, earlier.map_or(now, |index| self.missing_since[index].1)));
        }
        self.missing_since.drain(..known);
        self.missing_since.sort_unstable();
        due
    }

    fn find_teleports(&mut self, view: &View) {
        let counts = self.runs.iter().flat_map(|run| &view.teleports()[run.sources()]);
        for (index, (earlier, count)) in self.last.teleports.iter_mut().zip(counts).enumerate() {
            if mem::replace(earlier, *count) != *count {
                self.teleported.push(index);
            }
        }
    }

    /// Fills in `figures`, and makes this frame the last one.
    #[inline]
    fn measure(
        &mut self,
        now: Time,
        view: &View,
        truth: &Truth,
        warp_threshold: f64,
        figures: &mut FrameFigures,
    ) -> FigureSums {
        let shown = view.positions();
        let can_predict = view.schema().rules().is_some_and(|rules| rules.steps());
        let (mut sums, frame) = (FigureSums::default(), mem::replace(&mut self.stepped_from, now)..now);
        if figures.errors.len() != self.ids().len() || shown.is_empty() {
            figures.reset(self.ids().len());
        }
        if shown.is_empty() {
            return sums;
        }
        let (mut first, positions) = (0, truth.world_view().positions());
        let limit = warp_threshold * warp_threshold;
        for run in &self.runs {
            let (shown, places) = (&shown[run.sources()], first..first + run.len);
            let last_shown = &mut self.last.shown[places.clone()];
            let (motions, odometers) = (truth.motions().of(run.rows()), &mut self.last.odometers[places.clone()]);
            let columns = RunColumns { shown, truth: &positions[run.rows()], motions, last_shown, odometers };
            figures.measure(first, now.secs(), columns, &mut sums);
            if sums.max_slip_squared > limit {
                let steps = shown.iter().zip(&*last_shown).zip(run.rows());
                let slips_squared = &mut figures.slips_squared[places.clone()];
                discount_lateness(slips_squared, steps, frame.clone(), truth, warp_threshold);
            }
            if let Some(velocities) = view.velocities().get(run.sources()).filter(|_| can_predict) {
                let last_velocities = &mut self.last.velocities[places.clone()];
                let motions = shown.iter().zip(&*last_shown).zip(last_velocities.iter().zip(velocities));
                let seconds = (frame.end - frame.start).secs();
                discount_prediction(&mut figures.slips_squared[places], motions, seconds, warp_threshold);
                last_velocities.copy_from_slice(velocities);
            }
            last_shown.copy_from_slice(shown);
            first += run.len;
        }
        if sums.max_slip_squared > limit || !self.teleported.is_empty() {
            for index in &self.teleported {
                figures.slips_squared[*index] = 0.0;
            }
            figures.recount_slips(warp_threshold, &mut sums);
        }
        sums
    }

    /// Where the entities of [`Self::ids`] truly are. They are copied to `scratch` only if they are not one run.
    #[inline]
    fn true_positions<'a>(&self, truth: &'a View, scratch: &'a mut Vec<DVec3>) -> &'a [DVec3] {
        if let [run] = self.runs[..]
            && let Some(positions) = truth.positions().get(run.rows())
        {
            return positions;
        }
        scratch.clear();
        scratch.extend(self.runs.iter().flat_map(|run| run.rows()).map(|row| truth.entity(row).position()));
        scratch
    }

    /// The entity, the destination and the length of each step in the last frame, except for teleports.
    pub(crate) fn steps<'a>(&'a self, figures: &'a FrameFigures) -> impl Iterator<Item = (EntityId, DVec3, f64)> {
        let travelled = (0..self.ids().len()).filter(|index| self.teleported.binary_search(index).is_err());
        travelled.map(|index| (self.last.ids[index], self.last.shown[index], figures.steps[index]))
    }

    /// Matches the shown entities with the true ones again. Returns how many of them were also in the last frame.
    fn rematch(&mut self, now: Time, view: &View, truth: &Truth) -> usize {
        self.runs.clear();
        self.only_shown.clear();
        let (mut first, filter) = (0, self.filter);
        let counts = |row: usize| filter.includes(view.ids()[row]) && view.entity(row).is_in_world();
        while first < view.len() {
            let end = (first..view.len()).find(|row| counts(*row) != counts(first)).unwrap_or(view.len());
            let ids = &view.ids()[first..end];
            if counts(first) {
                let mut next = first;
                truth.store().locate(
                    ids.len(),
                    |index| ids[index],
                    |run| {
                        let run = Run { source: first + run.source, ..run };
                        self.only_shown.extend(mem::replace(&mut next, run.sources().end)..run.source);
                        self.runs.push(run);
                    },
                );
                self.only_shown.extend(next..first + ids.len());
            }
            first += ids.len();
        }

        let earlier = mem::take(&mut self.last);
        let places: BTreeMap<_, usize> = earlier.ids.iter().zip(0..).collect();
        let mut continuing = 0;
        for (shown_row, true_row) in self.runs.iter().flat_map(|run| run.sources().zip(run.rows())) {
            let (id, last) = (view.ids()[shown_row], &mut self.last);
            let index = places.get(&id).copied();
            // A new entity starts from where it is shown, so that its first step is zero.
            last.ids.push(id);
            last.teleports.push(index.map_or(view.teleports()[shown_row], |index| earlier.teleports[index]));
            last.shown.push(index.map_or(view.entity(shown_row).position(), |index| earlier.shown[index]));
            last.velocities.push(index.map_or(DVec3::ZERO, |index| earlier.velocities[index]));
            last.odometers
                .push(index.map_or(truth.motions().odometer(true_row, now), |index| earlier.odometers[index]));
            continuing += usize::from(index.is_some());
        }
        view.ids().clone_into(&mut self.matched.shown_ids);
        view.ids().clone_into(&mut self.matched.sorted_ids);
        self.matched.sorted_ids.sort_unstable();
        continuing
    }
}

/// Compares each step that would count as a jump with the entity's recent true velocities. If the step clearly matches
/// one of them, the view is merely late, and the slip is measured against that velocity instead.
#[inline(never)]
fn discount_lateness<'a>(
    slips_squared: &mut [f64],
    steps: impl Iterator<Item = ((&'a DVec3, &'a DVec3), usize)>,
    frame: Range<Time>,
    truth: &Truth,
    warp_threshold: f64,
) {
    let seconds = (frame.end - frame.start).secs();
    let jumps = slips_squared.iter_mut().zip(steps).filter(|(slip, _)| **slip > warp_threshold * warp_threshold);
    for (slip_squared, ((shown, last_shown), true_row)) in jumps {
        let step = shown - last_shown;
        let slip =
            truth.recent_velocities(true_row).distance_to(step / seconds, frame.end).map(|speed| speed * seconds);
        if let Some(slip) = slip.filter(|slip| *slip <= warp_threshold / 2.0) {
            *slip_squared = slip * slip;
        }
    }
}

/// A predicted entity can make a step that the true one has not made yet. So a step that would count as a jump is also
/// compared with the entity's shown velocity, in the last frame and in this one.
#[inline(never)]
fn discount_prediction<'a>(
    slips_squared: &mut [f64],
    motions: impl Iterator<Item = ((&'a DVec3, &'a DVec3), (&'a DVec3, &'a DVec3))>,
    seconds: f64,
    warp_threshold: f64,
) {
    let jumps = slips_squared.iter_mut().zip(motions).filter(|(slip, _)| **slip > warp_threshold * warp_threshold);
    for (slip_squared, ((shown, last_shown), (last_velocity, velocity))) in jumps {
        let slip = distance_to_segment(shown - last_shown, last_velocity * seconds, velocity * seconds);
        *slip_squared = slip_squared.min(slip * slip);
    }
}
