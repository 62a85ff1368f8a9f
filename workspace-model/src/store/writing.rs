use std::collections::BTreeMap;

use super::Store;
use crate::{CallError, EntityId, FieldId, Master, NodeId, Time, Value, Write, limits};

impl Store {
    /// Whether all of `writes` can be applied, in order, by the word of `master`.
    pub fn check(&self, writes: &[Write], master: NodeId) -> Result<(), CallError> {
        let schema = &**self.view().schema();
        let mut present_by_now: BTreeMap<EntityId, bool> = BTreeMap::new();
        let (mut population, mut cursor) = (self.view().len(), Cursor::default());
        for write in writes {
            let id = write.entity();
            let earlier = if present_by_now.is_empty() { None } else { present_by_now.get(&id).copied() };
            let row = if earlier.is_some() { None } else { cursor.seek(self.view().ids(), &self.rows, id) };
            if row.is_some_and(|row| self.masters[row].node != master) {
                return Err(CallError::NotMaster);
            }
            let present = earlier.unwrap_or(row.is_some());
            match write {
                Write::Set(..) | Write::Move(..) | Write::Teleport(..) if present => write.check(schema)?,
                Write::Spawn(_) if present || earlier.is_some() => return Err(CallError::AlreadySpawned),
                Write::Spawn(_) if population >= limits::ENTITIES => return Err(CallError::Full),
                Write::Spawn(_) => {
                    present_by_now.insert(id, true);
                    population += 1;
                }
                Write::Despawn(_) if present => {
                    present_by_now.insert(id, false);
                    population -= 1;
                }
                _ => return Err(CallError::NoSuchEntity),
            }
        }
        Ok(())
    }

    /// Applies writes that [`check`](Self::check) has passed. Entities that they spawn get `master`.
    pub fn apply(&mut self, mut writes: &[Write], master: Master, now: Time) {
        while let Some(write) = writes.first() {
            let mut done = 1;
            match write {
                Write::Spawn(id) => {
                    let row = self.insert(*id, master);
                    self.states.written.iter_mut().for_each(|times| times[row] = now);
                }
                Write::Set(id, field, value) => {
                    self.row(*id).into_iter().for_each(|row| self.set(row, *field, value, now));
                }
                Write::Move(..) => done = self.apply_moves(writes, now),
                Write::Teleport(id, position) => {
                    if let (Some(row), Some(field)) = (self.row(*id), self.view().schema().position()) {
                        self.set(row, field, &Value::Vector(*position), now);
                        self.states.view.set_teleports(row, self.view().teleports()[row].wrapping_add(1));
                    }
                }
                Write::Despawn(id) => {
                    self.remove(*id);
                }
            }
            writes = &writes[done..];
        }
    }

    fn set(&mut self, row: usize, FieldId(field): FieldId, value: &Value, now: Time) {
        self.states.view.cells_mut().1[field].set(row, value);
        stamp(&mut self.states.written[field][row], now);
        self.changes.mark(row);
    }

    /// Applies the moves that `writes` starts with, in one tight loop. Returns how many there are.
    #[inline]
    fn apply_moves(&mut self, writes: &[Write], now: Time) -> usize {
        let (ids, [mut positions, mut velocities]) = self.states.motion_mut();
        let mut cursor = Cursor::default();
        for (done, write) in writes.iter().enumerate() {
            let Write::Move(id, position, velocity) = write else { return done };
            let Some(row) = cursor.seek(ids, &self.rows, *id) else { continue };
            for ((cells, times), vector) in [(&mut positions, position), (&mut velocities, velocity)] {
                if let (Some(cell), Some(time)) = (cells.get_mut(row), times.get_mut(row)) {
                    *cell = *vector;
                    stamp(time, now);
                }
            }
            self.changes.mark(row);
        }
        writes.len()
    }
}

/// Two writes in one instant still get rising times, so that a copy can tell which is newer.
#[inline]
fn stamp(written: &mut Time, now: Time) {
    if *written < now { *written = now } else { stamp_again(written) }
}

#[cold]
fn stamp_again(written: &mut Time) {
    *written = *written + Time::from_nanos(1);
}

/// Finds rows without a search while writes come in the order of the rows, as they mostly do.
#[derive(Default)]
struct Cursor(usize);

impl Cursor {
    #[inline(always)]
    fn seek(&mut self, ids: &[EntityId], rows: &BTreeMap<EntityId, usize>, id: EntityId) -> Option<usize> {
        if ids.get(self.0) != Some(&id) {
            self.0 = if ids.get(self.0 + 1) == Some(&id) { self.0 + 1 } else { *rows.get(&id)? };
        }
        Some(self.0)
    }
}
