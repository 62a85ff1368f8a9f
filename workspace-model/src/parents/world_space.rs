//! Turns what a module shows, in which poses are relative to parents, into what a reader gets.

use std::collections::BTreeSet;
use std::mem;

use super::glide::Glide;
use crate::{EntityId, Pose, RowIndex, Time, View, limits};

/// Puts one reader's successive views of a store into world space.
#[derive(Debug, Default)]
pub struct WorldSpace {
    index: RowIndex,
    /// How each row of `index` was shown in the last view. `None` if it was not.
    shown: Vec<Option<ShownEntity>>,
    last_read: Time,
    /// The next value of `shown`, kept to save allocations.
    spare: Vec<Option<ShownEntity>>,
}

#[derive(Debug, Clone, Copy)]
struct ShownEntity {
    pose: Pose,
    parent: Option<ShownParent>,
    /// The entity's own teleport count.
    teleports: u32,
    /// How often the entity has jumped because an ancestor teleported, as a wrapping count.
    carried_teleports: u32,
    glide: Option<Glide>,
}

#[derive(Debug, Clone, Copy)]
struct ShownParent {
    id: EntityId,
    pose: Pose,
    teleports: u32,
}

impl ShownEntity {
    fn shown_teleports(&self) -> u32 {
        self.teleports.wrapping_add(self.carried_teleports)
    }
}

impl WorldSpace {
    /// Puts each child where its parent, as the view shows it, carries it, and removes the orphans.
    ///
    /// If `glides`, an entity that changes parents moves smoothly to its new place. Entities that `is_exact` selects
    /// never glide, and stay in the view as orphans, where their parents were last shown, so that their writer can
    /// detach them.
    pub fn resolve(&mut self, view: &mut View, now: Time, glides: bool, is_exact: impl Fn(EntityId) -> bool) {
        self.align(view);
        let mut shown = mem::take(&mut self.spare);
        shown.clear();
        shown.resize(view.len(), None);
        // Each pass places the children of the entities that the pass before it placed.
        let mut waiting = Vec::from_iter(0..view.len());
        let mut placed = Vec::new();
        for _ in 0..=limits::PARENT_DEPTH {
            waiting.retain(|row| {
                let parent = view.entity(*row).parent().map(|id| self.shown_parent(id, &shown));
                if matches!(parent, Some(None)) {
                    return true;
                }
                let entity = self.show(view, *row, parent.flatten(), now, glides && !is_exact(view.ids()[*row]));
                let is_placed = parent.is_none() || entity.pose.is_finite();
                placed.extend(is_placed.then_some((*row, entity)));
                !is_placed
            });
            if placed.is_empty() {
                break;
            }
            for (row, entity) in placed.drain(..) {
                shown[row] = Some(entity);
            }
        }
        for row in waiting.into_iter().filter(|row| is_exact(view.ids()[*row])) {
            let last =
                self.shown[row].and_then(|last| last.parent).filter(|it| Some(it.id) == view.entity(row).parent());
            let stopped = last.map(|it| ShownParent { pose: Pose { velocity: Default::default(), ..it.pose }, ..it });
            shown[row] = Some(self.show(view, row, stopped, now, false));
        }
        self.spare = mem::replace(&mut self.shown, shown);
        self.last_read = now;
        self.write_into(view);
    }

    /// Moves what is remembered of each entity to the row that it has in `view`.
    fn align(&mut self, view: &View) {
        if !self.index.is_of(view) {
            self.shown = view.ids().iter().map(|id| self.shown[self.index.row(*id)?]).collect();
            self.index.update(view);
        }
    }

    fn shown_parent(&self, id: EntityId, shown: &[Option<ShownEntity>]) -> Option<ShownParent> {
        let parent = shown[self.index.row(id)?].as_ref()?;
        Some(ShownParent { id, pose: parent.pose, teleports: parent.shown_teleports() })
    }

    fn show(&self, view: &View, row: usize, parent: Option<ShownParent>, now: Time, glides: bool) -> ShownEntity {
        let (local, teleports) = (view.entity(row).pose(), view.teleports()[row]);
        let pose = parent.map_or(local, |parent| parent.pose.to_world(&local));
        let mut entity = ShownEntity { pose, parent, teleports, carried_teleports: 0, glide: None };
        let Some(last) = &self.shown[row] else { return entity };
        let has_same_parent = last.parent.map(|it| it.id) == parent.map(|it| it.id);
        let is_carried_off = has_same_parent && last.parent.map(|it| it.teleports) != parent.map(|it| it.teleports);
        entity.carried_teleports = last.carried_teleports.wrapping_add(is_carried_off.into());
        let elapsed = now - self.last_read;
        if !glides || is_carried_off || teleports != last.teleports || elapsed >= Glide::DURATION {
            return entity;
        }
        let glide = if has_same_parent {
            last.glide
        } else {
            let expected = Pose { position: last.pose.position + last.pose.velocity * elapsed.secs(), ..last.pose };
            Some(Glide::between(&expected, &pose, now))
        };
        match glide.and_then(|glide| glide.apply(&pose, now)) {
            Some(pose) => ShownEntity { pose, glide, ..entity },
            None => entity,
        }
    }

    fn write_into(&self, view: &mut View) {
        let mut orphans = BTreeSet::new();
        view.local_poses.clear();
        for (id, row) in self.index.by_id() {
            let Some(entity) = &self.shown[row] else {
                orphans.insert(id);
                continue;
            };
            if entity.parent.is_some() {
                view.local_poses.push((id, view.entity(row).pose()));
            }
            if entity.parent.is_some() || entity.glide.is_some() {
                view.set_pose(row, &entity.pose);
            }
            if entity.carried_teleports != 0 {
                view.set_teleports(row, entity.shown_teleports());
            }
        }
        if !orphans.is_empty() {
            view.retain(|id| !orphans.contains(&id));
        }
    }

    /// Puts what would be read just before and just after an event into world space, as successive reads would be.
    pub fn resolve_pair(views: [&mut View; 2], now: Time) {
        let mut space = Self::default();
        for view in views {
            space.resolve(view, now, true, |_| false);
        }
    }
}
