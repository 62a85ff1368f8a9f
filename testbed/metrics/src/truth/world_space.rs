//! The true poses and motions in the world, for a type whose entities can have parents.
//!
//! A child and its ancestors are written at different moments. Its velocity therefore cannot be taken from two
//! successive positions in the world, and is the sum of what each entity in the chain contributes.

use std::collections::BTreeMap;
use std::iter;
use std::mem;

use plugsync_workspace_model::{ChildIndex, DVec3, EntityId, Pose, Store, Time, View};

use super::Truth;
use super::motions::{LastPositions, TimeBase, WriteTime};

pub(super) struct WorldTruth {
    /// The store's rows, with their poses in the world.
    pub(super) view: View,
    children: ChildIndex,
    entities: BTreeMap<EntityId, TrueEntity>,
}

struct TrueEntity {
    /// The last pose that the entity has had in the world. An orphan stays there.
    world: Pose,
    local: Pose,
    teleports: u32,
    movement: LocalRate,
    /// The sum of the entity's turns, each as an axis whose length is the angle.
    turned: DVec3,
    turning: LocalRate,
}

/// How fast an entity moves or turns in its parent's frame.
struct LocalRate {
    written: Option<Time>,
    last: LastPositions,
    rate: DVec3,
    /// When the entity counts as stopped, unless it is written again.
    end: Time,
}

impl LocalRate {
    fn new(value: DVec3, rate: DVec3, written: Option<Time>, write_time: WriteTime) -> Self {
        let last = LastPositions::new(value, write_time);
        Self { written, last, rate, end: Self::end(&last, write_time) }
    }

    fn end(last: &LastPositions, write_time: WriteTime) -> Time {
        last.end(WriteTime { time_base: TimeBase::Clock, ..write_time })
    }

    /// Takes the field's value, and returns whether the field has been written since the last call.
    fn update(&mut self, value: DVec3, written: Option<Time>, write_time: WriteTime, has_teleported: bool) -> bool {
        let is_written = mem::replace(&mut self.written, written) != written;
        if is_written {
            self.rate = self.last.add(value, write_time, has_teleported).unwrap_or(self.rate);
            self.end = Self::end(&self.last, write_time);
        }
        is_written
    }

    fn at(&self, now: Time) -> DVec3 {
        if now < self.end { self.rate } else { DVec3::ZERO }
    }
}

impl WorldTruth {
    /// `None` if the store's type has no parents.
    pub(super) fn of(store: &Store) -> Option<Box<Self>> {
        let new = |_| Self { view: store.view().clone(), children: ChildIndex::default(), entities: BTreeMap::new() };
        store.view().schema().parent().map(new).map(Box::new)
    }

    /// Follows a change in the store's set of entities.
    pub(super) fn align(&mut self, store: &Store) {
        self.view.copy_all(store.view());
        self.entities.retain(|id, entity| {
            match store.row(*id) {
                Some(row) => self.view.set_pose(row, &entity.world),
                None => {
                    self.children.set_parent(*id, None);
                }
            }
            store.row(*id).is_some()
        });
    }

    /// Takes a row's writes. Returns `None` if its pose was not written, and otherwise whether it has jumped.
    fn note(&mut self, store: &Store, row: usize, write_time: WriteTime) -> Option<bool> {
        let (view, schema) = (store.view(), store.view().schema());
        let (id, local, teleports) = (view.ids()[row], view.entity(row).pose(), view.teleports()[row]);
        let [moved, turned] =
            [schema.position(), schema.orientation()].map(|field| Some(store.states().written[field?.0][row]));
        let has_new_parent = self.children.set_parent(id, view.entity(row).parent());
        let Some(entity) = self.entities.get_mut(&id).filter(|_| !has_new_parent) else {
            let entity = TrueEntity {
                world: self.entities.get(&id).map_or(local, |earlier| earlier.world),
                local,
                teleports,
                movement: LocalRate::new(local.position, local.velocity, moved, write_time),
                turned: DVec3::ZERO,
                turning: LocalRate::new(DVec3::ZERO, DVec3::ZERO, turned, write_time),
            };
            return Some(self.entities.insert(id, entity).is_some());
        };
        let has_teleported = mem::replace(&mut entity.teleports, teleports) != teleports;
        let turn = local.turn() * mem::replace(&mut entity.local, local).turn().conjugate();
        let turn = if turn.w < 0.0 { -turn } else { turn };
        entity.turned += turn.xyz().normalize_or_zero() * 2.0 * libm::atan2(turn.xyz().length(), turn.w);
        let has_moved = entity.movement.update(local.position, moved, write_time, has_teleported);
        let has_turned = entity.turning.update(entity.turned, turned, write_time, has_teleported);
        (has_moved || has_turned).then_some(has_teleported)
    }

    /// The velocity of a row's entity in the world, and when it counts as stopped.
    fn motion(&self, store: &Store, row: usize, now: Time) -> (DVec3, Time) {
        let chain = iter::once(store.view().ids()[row]).chain(store.ancestors(row));
        let mut chain = chain.map_while(|id| self.entities.get(&id)).peekable();
        let (mut velocity, mut end) = (DVec3::ZERO, now);
        while let Some(entity) = chain.next() {
            let frame = chain.peek().map(|parent| parent.world).unwrap_or_default().turn();
            let arm = self.view.entity(row).position() - entity.world.position;
            velocity += frame * entity.movement.at(now) + (frame * entity.turning.at(now)).cross(arm);
            end = end.max(entity.movement.end).max(if arm == DVec3::ZERO { now } else { entity.turning.end });
        }
        (velocity, end)
    }
}

impl Truth {
    /// Notes the writes to a row of a type with parents. They move the row's descendants too.
    #[cold]
    pub(super) fn note_in_world(&mut self, row: usize, write_time: WriteTime) {
        let (Some(world), store, now) = (&mut self.world, &self.store, write_time.now) else { return };
        let id = store.view().ids()[row];
        if !world.entities.contains_key(&id) {
            self.histories[row].path = self.paths.as_mut().and_then(|paths| paths.start());
        }
        let has_jumped = world.note(store, row, write_time);
        world.view.set_row(row, store.view().entity(row));
        let moved = if has_jumped.is_some() { world.children.with_descendants([id]) } else { [id].into() };
        let rows = Vec::from_iter(moved.into_iter().filter_map(|id| store.row(id)));
        for &row in &rows {
            let Some(entity) = world.entities.get_mut(&store.view().ids()[row]) else { continue };
            entity.world = store.world_pose(row).unwrap_or(entity.world);
            world.view.set_pose(row, &entity.world);
        }
        let Some(has_jumped) = has_jumped else { return };
        for row in rows {
            let (velocity, end) = world.motion(store, row, now);
            self.motions.set_velocity(row, now, Some(velocity), end);
            self.histories[row].velocities.add(now, velocity, self.notable_change);
            if let Some((paths, path)) = self.paths.as_mut().zip(self.histories[row].path) {
                paths.extend(path, now, world.view.entity(row).position(), has_jumped);
            }
        }
    }
}
