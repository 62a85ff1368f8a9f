use std::collections::BTreeMap;

use super::Store;
use crate::{CallError, EntityId, FieldId, Master, Time, Write, limits};

impl Store {
    /// Whether all of `writes` can be applied, in order.
    pub fn check(&self, writes: &[Write]) -> Result<(), CallError> {
        let schema = &**self.view().schema();
        let mut present_by_now: BTreeMap<EntityId, bool> = BTreeMap::new();
        let (mut population, mut cursor) = (self.view().len(), Cursor::default());
        for write in writes {
            let id = write.entity();
            let earlier = if present_by_now.is_empty() { None } else { present_by_now.get(&id).copied() };
            let present = earlier.unwrap_or_else(|| cursor.seek(self.view().ids(), &self.rows, id).is_some());
            match write {
                Write::Set(..) | Write::Teleport(..) if present => write.check(schema)?,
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
        while let Some((write, rest)) = writes[self.apply_sets(writes, now)..].split_first() {
            match *write {
                Write::Spawn(id) => {
                    let row = self.insert(id, master);
                    self.states.written.iter_mut().for_each(|times| times[row] = now);
                }
                Write::Teleport(id, position) => {
                    if let (Some(row), Some(field)) = (self.row(id), self.view().schema().position()) {
                        self.apply_sets(&[Write::Set(id, field, position.into())], now);
                        self.states.view.set_teleports(row, self.view().teleports()[row].wrapping_add(1));
                    }
                }
                Write::Despawn(id) => {
                    self.remove(id);
                }
                Write::Set(..) => {}
            }
            writes = rest;
        }
    }

    /// Applies the sets that `writes` starts with, which move no row. Returns how many there are.
    #[inline]
    fn apply_sets(&mut self, writes: &[Write], now: Time) -> usize {
        let (ids, columns) = self.states.view.cells_mut();
        let (written, mut cursor, mut marked) = (self.states.written.as_mut_slice(), Cursor::default(), None);
        for (done, write) in writes.iter().enumerate() {
            let Write::Set(id, FieldId(field), value) = write else { return done };
            let Some(row) = cursor.seek(ids, &self.rows, *id) else { continue };
            columns[*field].set(row, value);
            // Two writes in one instant still get rising times, so that a copy can tell which is newer.
            let time = &mut written[*field][row];
            *time = if *time < now { now } else { *time + Time::from_nanos(1) };
            if marked.replace(row) != Some(row) {
                self.changes.mark(row);
            }
        }
        writes.len()
    }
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
