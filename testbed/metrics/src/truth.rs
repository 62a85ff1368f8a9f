//! The entities of one connector as they truly are, with how they have moved and when they have changed.

mod change_times;
mod motions;
mod paths;
mod recent_velocities;
mod world_space;

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use plugsync_workspace_model::architecture::{Sending, Visibility};
use plugsync_workspace_model::{
    EntityId, EntitySetVersion, FieldId, Master, NodeId, Store, Tick, Time, Turn, View, Write,
};

use change_times::ChangeTimes;
use motions::{LastPositions, TimeBase, WriteTime};
pub(crate) use motions::{Motions, odometer};
pub(crate) use paths::{PathId, TruePath, TruePaths};
use recent_velocities::RecentVelocities;
pub(crate) use recent_velocities::distance_to_segment;
use world_space::WorldTruth;

/// A change of velocity is remembered if it alters a step at 60 frames a second by a quarter of the warp threshold.
/// That is 15 thresholds a second.
const NOTABLE_CHANGE_IN_WARPS_PER_S: f64 = 15.0;

pub(crate) struct Truth {
    store: Store,
    /// `None` unless the type has parents.
    world: Option<Box<WorldTruth>>,
    /// The fields that every reader is sent, each with its quantization step.
    public_fields: Vec<(FieldId, f64)>,
    /// The version of the store's entity set when `histories` and `motions` were last aligned with its rows.
    entity_set: EntitySetVersion,
    histories: Vec<EntityHistory>,
    motions: Motions,
    /// The entities' past positions. `None` unless a metric needs them.
    paths: Option<TruePaths>,
    notable_change: f64,
    least_clock_error: Time,
}

/// What is remembered of one entity.
#[derive(Clone)]
struct EntityHistory {
    id: EntityId,
    changes: ChangeTimes,
    /// When the entity's position was last written, by its master's clock.
    moved: Time,
    teleports: u32,
    last_positions: Option<LastPositions>,
    velocities: RecentVelocities,
    path: Option<PathId>,
}

impl Truth {
    pub(crate) fn new(store: Store, sending: &Sending, warp_threshold: f64, keeps_paths: bool) -> Self {
        let mut truth = Self {
            world: WorldTruth::of(&store),
            store,
            public_fields: public_fields(sending),
            entity_set: EntitySetVersion::UNKNOWN,
            histories: Vec::new(),
            motions: Motions::default(),
            paths: keeps_paths.then(TruePaths::default),
            notable_change: warp_threshold * NOTABLE_CHANGE_IN_WARPS_PER_S,
            least_clock_error: Time::ZERO,
        };
        truth.note_all(Time::ZERO);
        truth
    }

    /// Takes on a connector's new attributes. All rows count as changed, since a new interest has seen none of them.
    pub(crate) fn follow(&mut self, sending: &Sending) {
        self.public_fields = public_fields(sending);
        for row in 0..self.store.view().len() {
            self.store.mark_changed(row);
        }
    }

    #[inline]
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// The store's rows, with their poses in the world.
    #[inline]
    pub(crate) fn world_view(&self) -> &View {
        self.world.as_ref().map_or(self.store.view(), |world| &world.view)
    }

    #[inline]
    pub(crate) fn motions(&self) -> &Motions {
        &self.motions
    }

    pub(crate) fn paths(&self) -> Option<&TruePaths> {
        self.paths.as_ref()
    }

    pub(crate) fn path_of(&self, id: EntityId) -> Option<PathId> {
        self.histories[self.store.row(id)?].path
    }

    pub(crate) fn public_fields(&self) -> &[(FieldId, f64)] {
        &self.public_fields
    }

    /// The public field that is likely to be written most often.
    pub(crate) fn busiest_public_field(&self) -> Option<FieldId> {
        let mut public = self.public_fields.iter().map(|(field, _)| *field);
        public.clone().find(|field| Some(*field) == self.store.view().schema().position()).or(public.next())
    }

    /// A lower bound of how far the true time has been ahead of any master's clock.
    pub(crate) fn least_clock_error(&self) -> Time {
        self.least_clock_error
    }

    /// An entity's row. It needs no search if it is `guess`.
    #[inline]
    pub(crate) fn row_near(&self, guess: usize, id: EntityId) -> Option<usize> {
        if self.store.view().ids().get(guess) == Some(&id) { Some(guess) } else { self.store.row(id) }
    }

    #[inline]
    pub(crate) fn changes(&self, row: usize) -> &ChangeTimes {
        &self.histories[row].changes
    }

    pub(crate) fn recent_velocities(&self, row: usize) -> &RecentVelocities {
        &self.histories[row].velocities
    }

    /// Puts the rows that have changed since the last call into `rows`.
    pub(crate) fn take_changed(&mut self, rows: &mut Vec<usize>) {
        self.store.changed().clone_into(rows);
        for row in rows {
            self.store.settle(*row);
        }
    }

    /// Applies writes that took effect at `master`, whose clock read `stamp`.
    #[inline]
    pub(crate) fn commit(&mut self, writes: &[Write], master: NodeId, now: Time, stamp: Time) {
        self.store.apply(writes, Master::first(master), stamp);
        self.note(writes, WriteTime { now, stamp, time_base: TimeBase::Clock });
    }

    /// Plays a turn that a master has decided at `tick`. If `adopted` writes are given, they are applied instead of
    /// running the rules.
    pub(crate) fn play(&mut self, turn: &Turn, adopted: Option<&[Write]>, tick: Tick, now: Time, stamp: Time) {
        match adopted {
            Some(writes) => {
                self.store.enact(turn, writes, stamp, drop);
                self.note_turn(turn, writes, tick, now, stamp);
            }
            None => {
                let effect = self.store.replay(turn, tick, stamp);
                self.note_turn(turn, &effect.writes, tick, now, stamp);
            }
        }
    }

    /// Applies the part of a turn that one of several masters has committed.
    pub(crate) fn adopt(&mut self, turn: &Turn, writes: &[Write], master: (NodeId, Tick), now: Time, stamp: Time) {
        self.store.apply(writes, Master::first(master.0), stamp);
        self.note_turn(turn, writes, master.1, now, stamp);
    }

    /// Lets `edit` remove entities or change the rules. It must not write values, because they would not be tracked.
    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut Store)) {
        edit(&mut self.store);
        self.align_rows();
    }

    /// Takes the store back to what has survived a crash. The histories start again, so that no reader counts as stale
    /// for lacking a change that was lost.
    pub(crate) fn rewind(&mut self, now: Time, rewind: impl FnOnce(&mut Store)) {
        rewind(&mut self.store);
        self.world = WorldTruth::of(&self.store);
        self.entity_set = EntitySetVersion::UNKNOWN;
        self.histories = Vec::new();
        self.motions = Motions::default();
        self.note_all(now);
    }

    /// Starts tracking every entity in the store. Each copy gets these entities as it joins, so their current values do
    /// not count as changes.
    fn note_all(&mut self, now: Time) {
        self.align_rows();
        for row in 0..self.histories.len() {
            self.note_run(row..row + 1, WriteTime { now, stamp: now, time_base: TimeBase::Clock });
            self.histories[row].changes = ChangeTimes::default();
            self.motions.stop(row, now);
        }
    }

    fn note_turn(&mut self, turn: &Turn, writes: &[Write], tick: Tick, now: Time, stamp: Time) {
        let Some(rules) = self.store.view().schema().rules().filter(|rules| rules.steps()) else {
            return self.note(writes, WriteTime { now, stamp, time_base: TimeBase::Clock });
        };
        let game_time = Time::from_nanos(rules.period().nanos().saturating_mul(tick as i64));
        self.note(writes, WriteTime { now, stamp, time_base: TimeBase::Ticks(game_time) });
        if matches!(turn, Turn::Step(_)) {
            for (row, history) in self.histories.iter().enumerate() {
                if history.last_positions.is_some_and(|last_positions| last_positions.is_overdue(game_time)) {
                    self.motions.stop(row, now);
                }
            }
        }
    }

    #[inline]
    fn note(&mut self, writes: &[Write], write_time: WriteTime) {
        if !self.is_aligned() {
            // Spawns only add rows, so a large world need not be searched for each.
            let has_despawn = writes.iter().any(|write| matches!(write, Write::Despawn(_)));
            self.move_rows(if has_despawn { 0 } else { self.histories.len() });
        }
        // Writes mostly come in the order of the rows, so collect them into runs.
        let mut run = 0..0;
        for id in writes.iter().map(Write::entity) {
            match self.row_near(run.end, id) {
                Some(row) if row == run.end => run.end += 1,
                Some(row) if !run.contains(&row) => self.note_run(mem::replace(&mut run, row..row + 1), write_time),
                _ => {}
            }
        }
        self.note_run(run, write_time);
    }

    fn note_run(&mut self, rows: Range<usize>, write_time: WriteTime) {
        let (written, clock_error) = (&self.store.states().written, write_time.now - write_time.stamp);
        self.least_clock_error = self.least_clock_error.min(clock_error);
        for (history, row) in self.histories[rows.clone()].iter_mut().zip(rows.clone()) {
            let stamps = self.public_fields.iter().map(|(field, _)| written[field.0][row]);
            history.changes.add(stamps.fold(Time::MIN, Time::max), clock_error);
        }
        if self.world.is_none() {
            return self.note_movement(rows, write_time);
        }
        for row in rows {
            self.note_in_world(row, write_time);
        }
    }

    #[inline(always)]
    fn note_movement(&mut self, rows: Range<usize>, write_time: WriteTime) {
        let (view, now) = (self.store.view(), write_time.now);
        let Some(field) = view.schema().position() else { return };
        let (positions, teleports) = (&view.positions()[rows.clone()], &view.teleports()[rows.clone()]);
        let moved = &self.store.states().written[field.0][rows.clone()];
        for (at, history) in self.histories[rows.clone()].iter_mut().enumerate() {
            let (row, position, is_new) = (rows.start + at, positions[at], history.last_positions.is_none());
            if mem::replace(&mut history.moved, moved[at]) == moved[at] && !is_new {
                continue;
            }
            let has_teleported = mem::replace(&mut history.teleports, teleports[at]) != teleports[at];
            let last_positions = history.last_positions.get_or_insert_with(|| LastPositions::new(position, write_time));
            let velocity = last_positions.add(position, write_time, has_teleported);
            let velocity = if is_new { Some(view.entity(row).velocity()) } else { velocity };
            self.motions.set_velocity(row, now, velocity, last_positions.end(write_time));
            if let Some(velocity) = velocity {
                history.velocities.add(now, velocity, self.notable_change);
            }
            if let Some(paths) = &mut self.paths {
                if is_new {
                    history.path = paths.start();
                }
                if let Some(path) = history.path {
                    paths.extend(path, now, position, has_teleported);
                }
            }
        }
    }

    #[inline]
    fn is_aligned(&self) -> bool {
        self.entity_set.matches(self.store.view().entity_set_version())
    }

    fn align_rows(&mut self) {
        if !self.is_aligned() {
            self.move_rows(0);
        }
    }

    /// Moves each history to the row that its entity now has in the store. No row before `first` has changed.
    #[cold]
    fn move_rows(&mut self, first: usize) {
        let ids = self.store.view().ids();
        let has_moved = |row: &usize| self.histories.get(*row).map(|history| &history.id) != ids.get(*row);
        let moved = Vec::from_iter((first..ids.len().max(self.histories.len())).filter(has_moved));
        let earlier = moved.iter().filter_map(|row| Some((self.histories.get(*row)?, self.motions.get(*row))));
        let mut earlier = BTreeMap::from_iter(earlier.map(|(history, motion)| (history.id, (history.clone(), motion))));
        self.histories.truncate(ids.len());
        self.motions.resize(ids.len());
        for row in moved.into_iter().filter(|row| *row < ids.len()) {
            let (history, motion) =
                earlier.remove(&ids[row]).unwrap_or_else(|| (EntityHistory::new(ids[row]), Default::default()));
            self.motions.set(row, motion);
            match self.histories.get_mut(row) {
                Some(slot) => *slot = history,
                None => self.histories.push(history),
            }
        }
        if let Some(world) = &mut self.world {
            world.align(&self.store);
        }
        self.entity_set = self.store.view().entity_set_version();
    }
}

fn public_fields(sending: &Sending) -> Vec<(FieldId, f64)> {
    let fields = sending.visibility.iter().zip(&sending.steps).zip(0..);
    let public = fields.filter(|((audience, _), _)| **audience == Visibility::Everyone);
    public.map(|((_, step), field)| (FieldId(field), step.unwrap_or(0.0))).collect()
}

impl EntityHistory {
    fn new(id: EntityId) -> Self {
        Self {
            id,
            changes: ChangeTimes::default(),
            moved: Time::MIN,
            teleports: 0,
            last_positions: None,
            velocities: RecentVelocities::default(),
            path: None,
        }
    }
}
