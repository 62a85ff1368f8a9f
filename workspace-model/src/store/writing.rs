use std::collections::BTreeMap;

use glam::DVec3;

use super::Store;
use crate::loops::widened;
use crate::{CallError, Column, EntityId, FieldId, Master, NodeId, Schema, Time, Value, Write, limits};

impl Store {
    /// Checks that `writes` can all be applied in order, and that `master` is the master of every entity that they
    /// write.
    pub fn check(&self, writes: &[Write], master: NodeId) -> Result<(), CallError> {
        self.check_by(writes, Some(master))
    }

    /// Like [`check`](Self::check), but skips the test of mastership if `master` is `None`.
    #[inline]
    pub(super) fn check_by(&self, writes: &[Write], master: Option<NodeId>) -> Result<(), CallError> {
        let schema = &**self.view().schema();
        let mut present_by_now: BTreeMap<EntityId, bool> = BTreeMap::new();
        let mut entity_count = self.view().len();
        let mut cursor = RowCursor::default();
        for write in writes {
            let id = write.entity();
            let earlier = if present_by_now.is_empty() { None } else { present_by_now.get(&id).copied() };
            let row = if earlier.is_some() { None } else { cursor.seek(self.view().ids(), &self.rows, id) };
            if row.zip(master).is_some_and(|(row, master)| self.masters[row].node != master) {
                return Err(CallError::NotMaster);
            }
            let present = earlier.unwrap_or(row.is_some());
            match write {
                Write::Set(..) | Write::Move(..) | Write::Teleport(..) if present => write.check(schema)?,
                Write::Spawn(_) if present || earlier.is_some() => return Err(CallError::AlreadySpawned),
                Write::Spawn(_) if entity_count >= limits::ENTITIES => return Err(CallError::Full),
                Write::Spawn(_) => {
                    present_by_now.insert(id, true);
                    entity_count += 1;
                }
                Write::Despawn(_) if present => {
                    present_by_now.insert(id, false);
                    entity_count -= 1;
                }
                _ => return Err(CallError::NoSuchEntity),
            }
        }
        Ok(())
    }

    /// Applies writes that [`check`](Self::check) has passed. Entities that they spawn get `master`.
    pub fn apply(&mut self, mut writes: &[Write], master: Master, now: Time) {
        while let [write, rest @ ..] = writes {
            writes = match self.apply_moves(writes, now) {
                Some(done @ 1..) => &writes[done..],
                _ => {
                    self.apply_one(write, master, now);
                    rest
                }
            };
        }
    }

    #[inline(never)]
    fn apply_one(&mut self, write: &Write, master: Master, now: Time) {
        let position = self.view().schema().position();
        let velocity = self.view().schema().velocity();
        match (write, self.row(write.entity())) {
            (Write::Spawn(id), _) => {
                let row = self.insert(*id, master);
                for times in &mut self.states.written {
                    times[row] = now;
                }
            }
            (_, None) => {}
            (Write::Set(_, field, value), Some(row)) => self.set(row, *field, value, now),
            (Write::Move(_, to, new_velocity), Some(row)) => {
                if let Some(field) = position {
                    self.set(row, field, &Value::Vector(*to), now);
                }
                if let Some(field) = velocity {
                    self.set(row, field, &Value::Vector(*new_velocity), now);
                }
            }
            (Write::Teleport(_, to), Some(row)) => {
                let Some(field) = position else { return };
                self.set(row, field, &Value::Vector(*to), now);
                self.states.view.set_teleports(row, self.view().teleports()[row].wrapping_add(1));
            }
            (Write::Despawn(id), _) => {
                self.remove(*id);
            }
        }
    }

    /// Marks all of a row's fields as written now, so that they replace whatever any other copy holds.
    #[doc(hidden)]
    pub fn restamp(&mut self, row: usize, now: Time) {
        for times in &mut self.states.written {
            stamp(&mut times[row], now);
        }
        self.dirty_rows.mark(row);
    }

    fn set(&mut self, row: usize, FieldId(field): FieldId, value: &Value, now: Time) {
        self.states.view.cells_mut().1[field].set(row, value);
        stamp(&mut self.states.written[field][row], now);
        self.dirty_rows.mark(row);
    }

    /// The fast path for moves: applies the leading `Move` writes in one tight loop, for as long as they follow the
    /// order of the rows. Returns how many it applied, or `None` if it cannot be used, as for a type without both a
    /// position and a velocity.
    #[inline]
    fn apply_moves(&mut self, writes: &[Write], now: Time) -> Option<usize> {
        let [Write::Move(id, ..), ..] = writes else { return None };
        let schema = self.view().schema();
        let fields = [schema.position()?.0, schema.velocity()?.0];
        let first = self.row(*id)?;
        let (ids, columns) = self.states.view.cells_mut();
        let Ok([Column::Vectors(positions), Column::Vectors(velocities)]) = columns.get_disjoint_mut(fields) else {
            return None;
        };
        let [position_times, velocity_times] = self.states.written.get_disjoint_mut(fields).ok()?;
        let mut row = first;
        for write in writes {
            let Write::Move(id, position, velocity) = write else { break };
            if ids.get(row) != Some(id) {
                break;
            }
            positions[row] = *position;
            velocities[row] = *velocity;
            stamp(&mut position_times[row], now);
            stamp(&mut velocity_times[row], now);
            row += 1;
        }
        let dirty_rows = &mut self.dirty_rows;
        widened!(row - first, dirty_rows.mark_all(first..row));
        Some(row - first)
    }
}

impl Write {
    /// Checks that the type has the field, and that the value fits it.
    #[inline]
    pub fn check(&self, schema: &Schema) -> Result<(), CallError> {
        let fits = match self {
            Self::Spawn(_) | Self::Despawn(_) => true,
            Self::Set(_, field, value) => schema.fields().get(field.0).is_some_and(|field| value.fits(&field.kind)),
            // Zero times a finite number is zero, and times anything else is NaN. This tests six numbers with one
            // branch.
            Self::Move(_, position, velocity) => {
                schema.position().is_some() && (*position * 0.0 + *velocity * 0.0).element_sum() == 0.0
            }
            Self::Teleport(_, position) => schema.position().is_some() && position.is_finite(),
        };
        if fits { Ok(()) } else { Err(CallError::BadValue) }
    }

    /// Keeps only the writes to the entities that `is_kept` selects. For an entity that these writes spawn, `is_kept`
    /// also gets its final position.
    pub fn retain(writes: &mut Vec<Self>, schema: &Schema, is_kept: impl Fn(EntityId, Option<DVec3>) -> bool) {
        let mut spawned = BTreeMap::new();
        for write in &*writes {
            match write {
                Self::Spawn(id) => {
                    spawned.insert(*id, DVec3::ZERO);
                }
                Self::Set(_, field, _) if Some(*field) != schema.position() => {}
                Self::Move(id, to, _) | Self::Teleport(id, to) | Self::Set(id, _, Value::Vector(to)) => {
                    spawned.entry(*id).and_modify(|position| *position = *to);
                }
                Self::Set(..) | Self::Despawn(_) => {}
            }
        }
        writes.retain(|write| is_kept(write.entity(), spawned.get(&write.entity()).copied()));
    }
}

/// Updates a field's write time. Two writes in the same instant get increasing times, so that a copy can tell which is
/// newer.
#[inline]
fn stamp(written: &mut Time, now: Time) {
    if *written < now { *written = now } else { advance_stamp(written) }
}

#[cold]
fn advance_stamp(written: &mut Time) {
    *written = *written + Time::from_nanos(1);
}

/// Finds rows without a search while writes arrive in row order, as they usually do.
#[derive(Default)]
struct RowCursor(usize);

impl RowCursor {
    #[inline(always)]
    fn seek(&mut self, ids: &[EntityId], rows: &BTreeMap<EntityId, usize>, id: EntityId) -> Option<usize> {
        if ids.get(self.0) != Some(&id) {
            self.0 = if ids.get(self.0 + 1) == Some(&id) { self.0 + 1 } else { *rows.get(&id)? };
        }
        Some(self.0)
    }
}
