//! Entities that ride on others.
//!
//! If a type has a `Parent` field, stores and messages hold each entity's position, velocity and orientation in the
//! frame of its parent. An entity is an *orphan* if its chain of parents leads to an entity that is not there, runs in a
//! circle, or is longer than [`limits::PARENT_DEPTH`].

mod child_index;
mod glide;
mod world_space;

use std::collections::BTreeMap;
use std::{iter, ptr, slice};

use glam::DVec3;

use crate::{
    Entity, EntityId, FieldId, Master, News, Pose, Run, States, Store, Time, Value, World, Write, Writes, limits,
};
pub use child_index::ChildIndex;
pub use world_space::WorldSpace;

impl Entity<'_> {
    /// The entity that this one rides on. `None` if it has no parent, or its type has no `Parent` field.
    #[inline]
    pub fn parent(self) -> Option<EntityId> {
        if let Value::Entity(parent) = self.discrete(self.view.schema().parent()?)? { *parent } else { None }
    }

    /// The entity's pose in the frame of its parent, which is the frame that writes are in. Without a parent, this is
    /// its pose in the world.
    pub fn local_pose(self) -> Pose {
        let poses = &self.view.local_poses;
        poses.binary_search_by_key(&self.id(), |(id, _)| *id).map_or_else(|_| self.pose(), |index| poses[index].1)
    }
}

/// The world pose of a stored entity, whose ancestors `find` looks up. `None` for an orphan.
fn world_pose<'a>(mut entity: Entity<'a>, find: impl Fn(EntityId) -> Option<Entity<'a>>) -> Option<Pose> {
    let mut pose = entity.pose();
    for _ in 0..limits::PARENT_DEPTH {
        let Some(parent) = entity.parent() else { break };
        entity = find(parent)?;
        pose = entity.pose().to_world(&pose);
    }
    (entity.parent().is_none() && pose.is_finite()).then_some(pose)
}

impl Store {
    /// Where a row's entity is in the world. An orphan is taken to be at its stored position, and a type without a
    /// position at the origin.
    #[inline]
    pub fn world_position(&self, row: usize) -> DVec3 {
        self.known_position(row).unwrap_or_else(|| self.view().entity(row).position())
    }

    /// Like [`world_position`](Self::world_position), but `None` for an orphan.
    #[inline]
    pub fn known_position(&self, row: usize) -> Option<DVec3> {
        let entity = self.view().entity(row);
        if entity.parent().is_some() { Some(self.world_pose(row)?.position) } else { Some(entity.position()) }
    }

    /// The pose of a row's entity in the world. `None` if its chain of parents is broken, circular or too long.
    pub fn world_pose(&self, row: usize) -> Option<Pose> {
        world_pose(self.view().entity(row), |id| Some(self.view().entity(self.row(id)?)))
    }

    /// The world pose of an entity in this store's view, or in an earlier one. It uses only the ancestors that
    /// `is_allowed` selects.
    pub(crate) fn world_pose_in_view(
        &self,
        entity: Entity<'_>,
        is_allowed: impl Fn(Entity<'_>) -> bool,
    ) -> Option<Pose> {
        let view = entity.view;
        world_pose(entity, |id| {
            // In an earlier view, most entities are in the rows that they have now.
            let row = self.row(id).filter(|row| view.ids().get(*row) == Some(&id));
            let moved = || (!ptr::eq(view, self.view())).then(|| view.find(id)).flatten();
            row.map(|row| view.entity(row)).or_else(moved).filter(|ancestor| is_allowed(*ancestor))
        })
    }

    /// The world positions of the children that `writes` spawn. The writes need not have been checked.
    pub(crate) fn spawned_children(&self, writes: &[Write]) -> BTreeMap<EntityId, DVec3> {
        let schema = self.view().schema();
        if schema.parent().is_none() {
            return BTreeMap::new();
        }
        let mut spawned = self.emptied();
        for write in writes.iter().filter(|write| write.check(schema).is_ok()) {
            spawned.apply(slice::from_ref(write), Master::first(write.entity().spawner), Time::ZERO);
        }
        let find = |id| [&spawned, self].into_iter().find_map(|store| Some(store.view().entity(store.row(id)?)));
        let children = spawned.view().entities().filter(|entity| entity.parent().is_some());
        children.filter_map(|child| Some((child.id(), world_pose(child, find)?.position))).collect()
    }

    /// The parent of a row's entity, that entity's parent, and so on up to the limit on depth. If an ancestor is not in
    /// the store, it is the last item.
    pub fn ancestors(&self, row: usize) -> impl Iterator<Item = EntityId> {
        let next = |id: &EntityId| self.view().entity(self.row(*id)?).parent();
        iter::successors(self.view().entity(row).parent(), next).take(limits::PARENT_DEPTH)
    }

    /// Reports a change of parent that `incoming` is about to make as a teleport, so that no module interpolates or
    /// extrapolates from one frame into the other. The teleport count stays, since the entity has not jumped.
    pub(crate) fn note_new_parents(&self, FieldId(field): FieldId, incoming: &States, run: Run, news: &mut [News]) {
        for ((source, row), news) in run.sources().zip(run.rows()).zip(news) {
            let is_newer = incoming.written[field][source] > self.states().written[field][row];
            if is_newer && incoming.view.entity(source).parent() != self.view().entity(row).parent() {
                *news = News::Teleported;
            }
        }
    }
}

impl Writes {
    /// Makes `child` ride on `parent`, from where it is now. Both must come from the same read of an actor, and their
    /// type must have a `Parent` field. Later moves of the child are in the parent's frame.
    pub fn attach(&mut self, child: Entity<'_>, parent: Entity<'_>) {
        self.place(child, Some(parent.id()), &parent.pose().to_local(&child.pose()));
    }

    /// Takes `child`, which must come from an actor's read, off its parent, and leaves it where it is in the world.
    pub fn detach(&mut self, child: Entity<'_>) {
        self.place(child, None, &child.pose());
    }

    fn place(&mut self, child: Entity<'_>, parent: Option<EntityId>, pose: &Pose) {
        let schema = child.view.schema();
        // If the type has no such field, the store refuses the batch as it does any write to an unknown field.
        self.set(child.id(), schema.parent().unwrap_or(FieldId(schema.fields().len())), Value::Entity(parent));
        self.move_to(child.id(), pose.position, pose.velocity);
        if let Some((field, value)) = schema.orientation().zip(pose.orientation_value(schema)) {
            self.set(child.id(), field, value);
        }
    }
}

impl World<'_> {
    /// The pose in the world of an entity from [`get`](Self::get), [`entities`](Self::entities) or
    /// [`seen`](Self::seen). `None` if its chain of parents is broken, circular or too long, or leaves the operation's
    /// footprint.
    pub fn world_pose(&self, entity: Entity<'_>) -> Option<Pose> {
        self.store.world_pose_in_view(entity, |ancestor| self.filter.allows(ancestor))
    }

    /// Makes `child` ride on `parent`, from where it is now. Later moves of the child are in the parent's frame.
    ///
    /// Writes nothing and returns `None` if either has no [world pose](Self::world_pose), or if the child's own chain of
    /// parents would be circular or too long.
    pub fn attach(&mut self, child: Entity<'_>, parent: Entity<'_>) -> Option<()> {
        let pose = self.world_pose(parent)?.to_local(&self.world_pose(child)?);
        let chain = Vec::from_iter(iter::once(parent.id()).chain(self.store.ancestors(self.store.row(parent.id())?)));
        let is_valid = chain.len() <= limits::PARENT_DEPTH && !chain.contains(&child.id());
        is_valid.then(|| self.writes.place(child, Some(parent.id()), &pose))
    }

    /// Takes `child` off its parent, and leaves it where it is in the world. Writes nothing and returns `None` if the
    /// child has no [world pose](Self::world_pose).
    pub fn detach(&mut self, child: Entity<'_>) -> Option<()> {
        self.world_pose(child).map(|pose| self.writes.place(child, None, &pose))
    }
}
