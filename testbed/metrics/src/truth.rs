//! The entities of one connector as they truly are, with how they have moved and when they have changed.

mod change_times;
mod motions;
mod paths;
mod recent_velocities;
mod world_space;

use std::collections::BTreeMap;
use std::mem;

use plugsync_workspace_model::architecture::{Sending, Visibility};
use plugsync_workspace_model::{
    DVec3, EntityId, EntitySetVersion, FieldId, Master, NodeId, Store, Tick, Time, Turn, View, Write,
};

use change_times::ChangeTimes;
use motions::{LastPositions, TimeBase, WriteTime};
pub(crate) use motions::{Motions, odometer};
pub(crate) use paths::{PathId, TruePath, TruePaths};
use recent_velocities::RecentVelocities;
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
            self.note_row(row, WriteTime { now, stamp: now, time_base: TimeBase::Clock });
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
        self.align_rows();
        // Writes mostly come in the order of the rows, so try the next row before searching.
        let mut next = 0;
        for id in writes.iter().map(Write::entity) {
            let is_next = self.store.view().ids().get(next) == Some(&id);
            if let Some(row) = if is_next { Some(next) } else { self.store.row(id) } {
                self.note_row(row, write_time);
                next = row + 1;
            }
        }
    }

    #[inline]
    fn note_row(&mut self, row: usize, write_time: WriteTime) {
        let (history, view, written) = (&mut self.histories[row], self.store.view(), &self.store.states().written);
        if let Some(stamp) = self.public_fields.iter().map(|(field, _)| written[field.0][row]).max() {
            history.changes.add(stamp, write_time.now - write_time.stamp);
        }
        if self.world.is_some() {
            return self.note_in_world(row, write_time);
        }
        let Some(moved) = view.schema().position().map(|field| written[field.0][row]) else { return };
        if mem::replace(&mut history.moved, moved) == moved && history.last_positions.is_some() {
            return;
        }
        let (position, teleports) = (view.positions()[row], view.teleports()[row]);
        let has_teleported = mem::replace(&mut history.teleports, teleports) != teleports;
        let is_new = history.last_positions.is_none();
        let last_positions = history.last_positions.get_or_insert_with(|| LastPositions::new(position, write_time));
        let velocity: Option<DVec3> = last_positions.add(position, write_time, has_teleported);
        let stated = is_new.then(|| view.entity(row).velocity());
        self.motions.set_velocity(row, write_time.now, velocity.or(stated), last_positions.end(write_time));
        if let Some(velocity) = velocity.or(stated) {
            history.velocities.add(write_time.now, velocity, self.notable_change);
        }
        if let Some(paths) = &mut self.paths {
            if is_new {
                history.path = paths.start();
            }
            if let Some(path) = history.path {
                paths.extend(path, write_time.now, position, has_teleported);
            }
        }
    }

    #[inline]
    fn align_rows(&mut self) {
        if !self.entity_set.matches(self.store.view().entity_set_version()) {
            self.move_rows();
        }
    }

    /// Moves each history to the row that its entity now has in the store.
    #[cold]
    fn move_rows(&mut self) {
        let ids = self.store.view().ids();
        let has_moved = |row: &usize| self.histories.get(*row).map(|history| &history.id) != ids.get(*row);
        let moved = Vec::from_iter((0..ids.len().max(self.histories.len())).filter(has_moved));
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
